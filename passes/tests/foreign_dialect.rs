//! The general passes and the conversion framework, on a dialect that they have never heard of.

use terrace_dialects::arith;
use terrace_ir::prelude::*;
use terrace_ir::rewrite::{Conversion, Converter};

/// Multiplies a number by itself.
#[op("toy.square", format = "$input attr-dict", is(Pure))]
pub struct Square {
    input: Operand<I64>,
    result: Def<I64>,
}

#[eval]
impl Eval for Square {
    fn eval(input: Int) -> Int {
        input.wrapping_mul(input)
    }
}

/// Makes a cell.
#[op("toy.cell", format = "attr-dict")]
pub struct Cell {
    #[allocates]
    result: Def<Index>,
}

/// Reads a cell.
#[op("toy.get", format = "$cell attr-dict")]
pub struct Get {
    #[reads]
    cell: Operand<Index>,
    value: Def<I64>,
}

/// Writes a cell.
#[op("toy.set", format = "$cell `,` $value attr-dict")]
pub struct Set {
    #[writes]
    cell: Operand<Index>,
    value: Operand<I64>,
}

fn whole_cell(buffer: Value, value: Value) -> Option<Access> {
    Some(Access {
        buffer,
        map: AffineMap::constant(0),
        operands: Vec::new(),
        length: 1,
        value,
    })
}

impl MemoryAccess for Get {
    fn access(&self, ir: &Ir) -> Option<Access> {
        whole_cell(self.cell(ir), self.value(ir))
    }
}

impl MemoryAccess for Set {
    fn access(&self, ir: &Ir) -> Option<Access> {
        whole_cell(self.cell(ir), self.value(ir))
    }
}

/// The cell ends as `n^4 + n^2`, by way of a loop whose body computes `n^2` twice.
const PROGRAM: &str = "
    func.func @f(%n: i64) -> i64 {
      %cell = toy.cell
      toy.set %cell, %n
      cf.br ^loop
    ^loop:
      %old = toy.get %cell
      %grown = toy.square %old
      toy.set %cell, %grown
      %limit = toy.square %n
      %more = arith.cmpi sle, %grown, %limit : i64
      cf.cond_br %more, ^loop, ^end
    ^end:
      %last = toy.get %cell
      %again = toy.square %n
      %sum = arith.addi %last, %again : i64
      return %sum : i64
    }";

fn transformed(pipeline: &str) -> Result<Ir> {
    let mut registry = Registry::default();
    terrace_dialects::register(&mut registry);
    terrace_passes::register(&mut registry);
    registry.add_dialect(Dialect::new("toy", "").with_ops(ops![Square, Cell, Get, Set]));
    let context = Context::new(registry);
    let mut module = Ir::parse(&context, &Source::new("toy.mlir", PROGRAM))?;
    Pipeline::parse(&context, pipeline)?.run(&mut module)?;
    Ok(module)
}

fn function(module: &Ir) -> &Ir {
    module.children().next().expect("one function")
}

fn result_for_three(module: &Ir) -> Result<Datum> {
    Ok(Interpreter::new(module)
        .call("f", &[Int::new(3, 64).into()])?
        .swap_remove(0))
}

fn lower_squares<'a>() -> Conversion<'a> {
    Conversion::default()
        .illegal_dialect("toy")
        .with(|square: Square, converter| {
            let input = square.input(converter);
            let product = arith::MulI::build(converter, input, input);
            converter.replace(square, &[product])
        })
}

#[test]
fn cells_become_values_and_the_invariant_square_is_computed_once() -> Result {
    let module = transformed("mem2reg,cse,loop-invariant-code-motion")?;
    let function = function(&module);
    let is_before_loop = |&square: &Square| function.parent_block(square) == function.body();
    assert_eq!(
        function
            .find_all::<Square>()
            .iter()
            .map(is_before_loop)
            .collect::<Vec<_>>(),
        [true, false]
    );
    assert_eq!(result_for_three(&module)?, Int::new(90, 64).into());
    Ok(())
}

#[test]
fn loads_are_forwarded_out_of_and_round_the_loop() -> Result {
    let mut module = transformed("forward-loads,forward-loads")?;
    assert!(function(&module).find_all::<Get>().is_empty());
    let erase = |op: Op, converter: &mut Converter<'_>| converter.replace(op, &[]);
    let zero_for_cell = |cell: Cell, converter: &mut Converter<'_>| {
        let zero = arith::index(converter, 0);
        converter.replace(cell, &[zero])
    };
    lower_squares()
        .with(|set: Set, converter| erase(set.into(), converter))
        .with(zero_for_cell)
        .apply(&mut module)?;
    assert_eq!(result_for_three(&module)?, Int::new(90, 64).into());
    Ok(())
}

#[test]
fn a_conversion_names_every_op_that_stays_illegal() -> Result {
    let error = lower_squares()
        .apply(&mut transformed("dce")?)
        .expect_err("cells have no lowering");
    assert_eq!(error.message(), "'toy.cell' op has no lowering");
    assert_eq!(
        error.location().position().map(|position| position.line),
        Some(3)
    );
    let others: Vec<&str> = error.notes().iter().map(Diagnostic::message).collect();
    assert_eq!(
        others,
        [
            "'toy.set' op has no lowering",
            "'toy.get' op has no lowering"
        ]
        .repeat(2)
    );
    Ok(())
}
