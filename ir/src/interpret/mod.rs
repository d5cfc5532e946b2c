//! The interpreter's engine. It knows no op: pure ones bring an [`Eval`](crate::Eval), the others an [`Interpret`].

mod frame;
mod memory;

use std::cell::Cell;

pub use frame::Frame;
pub use memory::{Memory, Storage};
use rustc_hash::FxHashMap;

use crate::{
    Context, Data, Datum, Diagnostic, Ir, Location, Name, Result, SymbolRef, Trap, Type, counted,
    did_you_mean, interface,
};

/// Deep enough for real recursion, and shallow enough that a runaway one fails quickly.
const MAX_CALL_DEPTH: usize = 50_000;

/// Where control goes after an op.
#[derive(Clone, Debug)]
pub enum Flow {
    /// To the next op.
    Next,
    /// To the op's successor at that position.
    Branch(usize),
    /// Out of the region, with these values.
    Exit(Data),
}

/// The meaning of an op that has effects, regions or successors.
#[interface]
pub trait Interpret {
    /// Runs the op and sets its results in `frame`.
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow>;
}

/// The implementation of a function that a module only declares.
pub type External = fn(&mut Memory, &[Datum]) -> Result<Data, Trap>;

/// The [registry extension](crate::Registry::extension) that holds an [`External`] for each name.
#[derive(Default)]
pub struct Externals(FxHashMap<Name, External>);

impl Externals {
    /// Makes calls of the declared function `name` run `implementation`.
    pub fn define(&mut self, name: &str, implementation: External) {
        self.0.insert(Name::new(name), implementation);
    }
}

/// A running program: a module, and the memory that outlives a call.
pub struct Interpreter<'ir> {
    module: &'ir Ir,
    memory: Memory,
    /// Keyed by the address of the module too, since nested modules may use one name.
    globals: FxHashMap<(*const Ir, Name), Datum>,
    plans: FxHashMap<*const Ir, frame::Plan>,
    steps_left: u64,
    depth: usize,
    gave_up: Cell<bool>,
}

impl<'ir> Interpreter<'ir> {
    /// An interpreter for a verified module.
    pub fn new(module: &'ir Ir) -> Self {
        Self {
            module,
            memory: Memory::new(module.context()),
            globals: FxHashMap::default(),
            plans: FxHashMap::default(),
            steps_left: u64::MAX,
            depth: 0,
            gave_up: Cell::new(false),
        }
    }

    /// Makes the program fail once it has run `steps` ops.
    #[must_use]
    pub fn with_step_limit(self, steps: u64) -> Self {
        Self {
            steps_left: steps,
            ..self
        }
    }

    /// Whether the [step limit](Self::with_step_limit) has been reached.
    pub fn is_out_of_steps(&self) -> bool {
        self.steps_left == 0
    }

    /// Whether the last call failed at a limit, or at something that cannot be interpreted. That says nothing of the
    /// program.
    pub fn gave_up(&self) -> bool {
        self.gave_up.get()
    }

    fn give_up(&self, error: Diagnostic) -> Diagnostic {
        self.gave_up.set(true);
        error
    }

    /// The program's memory.
    pub fn memory(&mut self) -> &mut Memory {
        &mut self.memory
    }

    /// Runs the function called `name`.
    pub fn call(&mut self, name: &str, args: &[Datum]) -> Result<Data> {
        let module = self.module;
        self.gave_up.set(false);
        if module.symbols().get(Name::new(name)).is_none() {
            let names = module
                .children()
                .filter_map(|child| child.symbol_name(child.root()))
                .map(Name::as_str);
            let message = format!("there is no function '{name}'{}", did_you_mean(name, names));
            return Err(Diagnostic::error(module.location(module.root()), message));
        }
        let inputs = module
            .symbols()
            .resolve(Name::new(name))
            .and_then(|(function, op)| function.signature(op));
        let mut pairs = args
            .iter()
            .zip(inputs.iter().flat_map(|signature| &signature.inputs))
            .enumerate();
        if let Some((position, (arg, ty))) =
            pairs.find(|&(_, (arg, &ty))| !can_be(arg, ty, module.context()))
        {
            let message =
                format!("'{name}' takes '{ty}' as argument #{position}, which {arg} is not");
            return Err(Diagnostic::error(module.location(module.root()), message));
        }
        self.call_in(
            module,
            Name::new(name).into(),
            args,
            module.location(module.root()),
        )
    }

    fn call_in(
        &mut self,
        mut module: &'ir Ir,
        mut callee: SymbolRef,
        args: &[Datum],
        site: Location,
    ) -> Result<Data> {
        let error = |message: String| Diagnostic::error(site, message);
        let find =
            |module: &'ir Ir, name| module.symbols().get(name).and_then(|op| module.nested(op));
        while let Some((inner, rest)) =
            find(module, callee.root).zip(callee.nested.and_then(|rest| rest.get()))
        {
            (module, callee) = (inner, rest);
        }
        let name = callee.root;
        let found = find(module, name)
            .and_then(|function| Some((function, function.signature(function.root())?)));
        let (function, signature) =
            found.ok_or_else(|| error(format!("'{name}' is not a function")))?;
        if signature.inputs.len() != args.len() {
            return Err(error(format!(
                "'{name}' takes {}, not {}",
                counted(signature.inputs.len(), "argument"),
                args.len()
            )));
        }
        if function.body().is_none() {
            let externals = module.context().registry().extension::<Externals>();
            let external = externals.and_then(|externals| externals.0.get(&name));
            let external = external.ok_or_else(|| {
                self.give_up(error(format!("the interpreter has no body for '{name}'")))
            })?;
            return external(&mut self.memory, args).or_else(|trap| match trap {
                Trap::Poison => Ok(signature.results.iter().map(|_| Datum::Poison).collect()),
                Trap::Fault(message) => Err(error(format!("'{name}' {message}"))),
                Trap::Unsupported(message) => {
                    Err(self.give_up(error(format!("'{name}' {message}"))))
                }
            });
        }
        if self.depth == MAX_CALL_DEPTH {
            let message =
                format!("calls nest more than {MAX_CALL_DEPTH} deep, the interpreter's limit");
            return Err(self.give_up(error(message)));
        }
        self.depth += 1;
        let results = Frame::run_function(self, module, function, args);
        self.depth -= 1;
        results
    }
}

/// Whether a caller may pass `datum` as a `ty`. Only its dialect knows what any type but a number or vector holds.
fn can_be(datum: &Datum, ty: Type, context: &Context) -> bool {
    match (datum, ty.as_vector()) {
        (Datum::Poison, _) => true,
        (Datum::Vector(lanes), Some(vector)) => {
            lanes.len() == vector.lanes()
                && lanes
                    .iter()
                    .all(|lane| can_be(lane, vector.element, context))
        }
        (_, Some(_)) => false,
        (_, None) => Datum::from_bits(datum.bits().unwrap_or(0), ty, context)
            .is_none_or(|typed| typed == *datum),
    }
}
