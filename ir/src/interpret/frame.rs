//! One activation of a function.

use std::fmt::Display;
use std::rc::Rc;

use super::{Flow, Interpret, Interpreter, Memory, Storage};
use crate::eval::datum::check_lanes;
use crate::{
    ConstantLike, Data, Datum, Diagnostic, Float, Int, Ir, Name, Op, Region, Result, SideTable,
    SymbolRef, Symbols, Trait, Trap, Value, with_stack,
};

/// How to run one op, decided once for each function.
#[derive(Default)]
pub(super) enum Step {
    #[default]
    Unsupported,
    Refused(Box<str>),
    Constant(Datum),
    Custom(Box<dyn Interpret>),
    Evaluate,
    Yield,
}

pub(super) type Plan = Rc<SideTable<Op, Step>>;

fn plan(ir: &Ir) -> Plan {
    let mut steps = SideTable::<Op, Step>::default();
    for op in ir.descendants(ir.root()) {
        if let Err(why) = ir
            .results(op)
            .iter()
            .try_for_each(|&result| check_lanes(ir.ty(result)))
        {
            steps[op] = Step::Refused(why.into());
            continue;
        }
        let constant = ir
            .interface::<dyn ConstantLike>(op)
            .map(|constant| constant.constant_value(ir));
        steps[op] = if let Some(custom) = ir.interface::<dyn Interpret>(op) {
            Step::Custom(custom)
        } else if ir.kind(op).has_eval() {
            Step::Evaluate
        } else if let Some(datum) = constant.and_then(|value| Datum::from_attr(value, ir.context()))
        {
            Step::Constant(datum)
        } else if ir.has_trait(op, Trait::Yields) {
            Step::Yield
        } else {
            Step::Unsupported
        };
    }
    Rc::new(steps)
}

/// The values of a running function, and its way to the rest of the program.
pub struct Frame<'run, 'ir> {
    interpreter: &'run mut Interpreter<'ir>,
    module: &'ir Ir,
    ir: &'ir Ir,
    plan: Plan,
    values: SideTable<Value, Datum>,
    op: Op,
    stack: Vec<u64>,
}

impl<'run, 'ir> Frame<'run, 'ir> {
    pub(super) fn run_function(
        interpreter: &'run mut Interpreter<'ir>,
        module: &'ir Ir,
        ir: &'ir Ir,
        args: &[Datum],
    ) -> Result<Data> {
        let plan = Rc::clone(interpreter.plans.entry(ir).or_insert_with(|| plan(ir)));
        let mut frame = Self {
            interpreter,
            module,
            ir,
            plan,
            values: SideTable::default(),
            op: ir.root(),
            stack: Vec::new(),
        };
        frame.with_stack_scope(|frame| frame.run_region(ir.body_region(), args))
    }

    /// The function.
    pub fn ir(&self) -> &'ir Ir {
        self.ir
    }

    /// The symbols of the function's module.
    pub fn symbols(&self) -> Symbols<'ir> {
        self.module.symbols()
    }

    /// The program's memory.
    pub fn memory(&mut self) -> &mut Memory {
        &mut self.interpreter.memory
    }

    /// What `value` holds.
    #[inline]
    pub fn get(&self, value: Value) -> &Datum {
        &self.values[value]
    }

    /// What each of `values` holds.
    pub fn get_all(&self, values: &[Value]) -> Data {
        values
            .iter()
            .map(|&value| self.get(value).clone())
            .collect()
    }

    /// The integer that `value` holds; poison is an error.
    #[inline]
    pub fn int(&self, value: Value) -> Result<Int> {
        self.get(value).int().map_err(|trap| self.trap(trap))
    }

    /// The integer that each of `values` holds, read as signed; poison is an error.
    pub fn signed_all(&self, values: &[Value]) -> Result<smallvec::SmallVec<[i64; 4]>> {
        values
            .iter()
            .map(|&value| self.int(value).map(Int::signed))
            .collect()
    }

    /// The float that `value` holds; poison is an error.
    pub fn float(&self, value: Value) -> Result<Float> {
        self.get(value).float().map_err(|trap| self.trap(trap))
    }

    /// `value` as an `index`.
    pub fn index(&self, value: impl Into<i128>) -> Int {
        Int::new(value, self.ir.context().index_width())
    }

    /// Makes `value` hold `datum`.
    #[inline]
    pub fn set(&mut self, value: Value, datum: impl Into<Datum>) {
        self.values[value] = datum.into();
    }

    /// Sets the results of the running op and goes on to the next.
    pub fn finish<D: Into<Datum>>(&mut self, results: impl IntoIterator<Item = D>) -> Result<Flow> {
        self.ir
            .results(self.op)
            .iter()
            .zip(results)
            .for_each(|(&result, datum)| self.set(result, datum));
        Ok(Flow::Next)
    }

    /// An error at the running op, which starts with its name.
    pub fn error(&self, message: impl Display) -> Diagnostic {
        self.ir.error(self.op, message)
    }

    /// As [`error`](Self::error), for what the interpreter cannot do though the program may be right.
    pub fn unsupported(&self, message: impl Display) -> Diagnostic {
        self.interpreter.give_up(self.error(message))
    }

    /// The error for a trap in the running op.
    #[cold]
    pub fn trap(&self, trap: Trap) -> Diagnostic {
        if let Trap::Unsupported(message) = trap {
            self.unsupported(message)
        } else {
            self.error(trap)
        }
    }

    /// Calls a function of the module.
    pub fn call(&mut self, callee: SymbolRef, args: &[Datum]) -> Result<Data> {
        self.interpreter
            .call_in(self.module, callee, args, self.ir.location(self.op))
    }

    /// The datum of the module's global `name`, which `initialize` makes when the program first asks for it.
    pub fn global(
        &mut self,
        name: Name,
        initialize: impl FnOnce(&mut Self) -> Result<Datum>,
    ) -> Result<Datum> {
        let key = (std::ptr::from_ref(self.module), name);
        if let Some(datum) = self.interpreter.globals.get(&key) {
            return Ok(datum.clone());
        }
        let datum = initialize(self)?;
        self.interpreter.globals.insert(key, datum.clone());
        Ok(datum)
    }

    /// Allocates memory and returns its address. [`Storage::Stack`] lasts until the function returns.
    pub fn allocate(&mut self, size: u64, alignment: u64, storage: Storage) -> Result<u64> {
        let address = self
            .memory()
            .allocate(size, alignment, storage)
            .map_err(|trap| self.trap(trap))?;
        if storage == Storage::Stack {
            self.stack.push(address);
        }
        Ok(address)
    }

    /// Runs `body`, and then releases the stack memory that it allocated.
    pub fn with_stack_scope<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.stack.len();
        let result = body(self);
        self.release_stack_above(outer.min(self.stack.len()));
        result
    }

    /// Releases the stack memory that this function allocated at `address`.
    pub fn release_stack_buffer(&mut self, address: u64) {
        if let Ok(position) = self.stack.binary_search(&address) {
            self.stack.remove(position);
            self.interpreter.memory.release(address);
        }
    }

    /// Releases the stack memory that this function allocated at `address`, and all that it allocated later.
    pub fn release_stack_from(&mut self, address: u64) {
        self.release_stack_above(self.stack.partition_point(|&earlier| earlier < address));
    }

    fn release_stack_above(&mut self, height: usize) {
        self.stack
            .drain(height..)
            .for_each(|address| self.interpreter.memory.release(address));
    }

    /// Runs `region` from its entry, and returns the values that leave it. An empty region gives none.
    pub fn run_region(&mut self, region: Region, args: &[Datum]) -> Result<Data> {
        let outer = self.op;
        let results = with_stack(|| self.run_blocks(region, args));
        self.op = outer;
        results
    }

    fn run_blocks(&mut self, region: Region, args: &[Datum]) -> Result<Data> {
        let (ir, plan) = (self.ir, Rc::clone(&self.plan));
        let Some(entry) = ir.entry_block(region) else {
            return Ok(Data::new());
        };
        ir.args(entry)
            .iter()
            .zip(args)
            .for_each(|(&arg, datum)| self.set(arg, datum.clone()));
        let mut next = ir.first_op(entry);
        while let Some(op) = next {
            self.op = op;
            next = match self.step(&plan[op])? {
                Flow::Next => ir.next_op(op),
                Flow::Exit(results) => return Ok(results),
                Flow::Branch(index) => {
                    let (target, passed) = (
                        ir.successors(op)[index],
                        self.get_all(ir.successor_args(op, index)),
                    );
                    ir.args(target)
                        .iter()
                        .zip(passed)
                        .for_each(|(&arg, datum)| self.set(arg, datum));
                    ir.first_op(target)
                }
            };
        }
        Ok(Data::new())
    }

    fn step(&mut self, step: &Step) -> Result<Flow> {
        if self.interpreter.steps_left == 0 {
            return Err(self.unsupported("is past the interpreter's step limit"));
        }
        self.interpreter.steps_left -= 1;
        let operands = |frame: &Self| frame.get_all(frame.ir.operands(frame.op));
        match step {
            Step::Custom(custom) => custom.interpret(self),
            Step::Constant(datum) => self.finish([datum.clone()]),
            Step::Yield => Ok(Flow::Exit(operands(self))),
            Step::Evaluate if let Some(outcome) = self.ir.evaluate(self.op, &operands(self)) => {
                let results = outcome.map_err(|trap| self.trap(trap))?;
                self.finish(results)
            }
            Step::Refused(why) => Err(self.unsupported(why)),
            Step::Evaluate | Step::Unsupported => Err(self.unsupported("cannot be interpreted")),
        }
    }
}
