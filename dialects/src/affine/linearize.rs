//! Between a position in a row-major box and its coordinates.

use terrace_ir::prelude::*;

use super::applied::bad_divisor;
use crate::mixed::{self, MixedIndex};

fn verify_basis(ir: &Ir, op: Op, basis: (&[i64], &[Value]), coordinates: usize) -> Result {
    let sizes = mixed::join(basis.0, basis.1);
    let given = basis.0.len();
    ensure!(ir, op, coordinates > 0, "needs at least one coordinate");
    mixed::verify(
        ir,
        op,
        "sizes",
        basis,
        if given + 1 == coordinates {
            given
        } else {
            coordinates
        },
    )?;
    ensure!(
        ir,
        op,
        sizes
            .iter()
            .all(|size| size.as_static().is_none_or(|size| size > 0)),
        "needs positive sizes"
    );
    Ok(())
}

/// The sizes of all dimensions but the outermost, which does not matter and may be left out.
fn inner_sizes(numbers: &[i64], values: &[Value], coordinates: usize) -> Vec<MixedIndex> {
    mixed::join(numbers, values).split_off(numbers.len() + 1 - coordinates)
}

/// The coordinates of a position.
#[op("affine.delinearize_index", is(Pure, MayTrap))]
pub struct DelinearizeIndex {
    position: Operand<Index>,
    dynamic_basis: Vec<Operand<Index>>,
    static_basis: Box<[i64]>,
    coordinates: Vec<Def<Index>>,
}

impl DelinearizeIndex {
    /// The sizes of all dimensions but the outermost.
    pub fn inner_sizes(self, ir: &Ir) -> Vec<MixedIndex> {
        inner_sizes(
            &self.static_basis(ir),
            self.dynamic_basis(ir),
            self.coordinates(ir).len(),
        )
    }
}

impl Verify for DelinearizeIndex {
    fn verify(&self, ir: &Ir) -> Result {
        verify_basis(
            ir,
            (*self).into(),
            (&self.static_basis(ir), self.dynamic_basis(ir)),
            self.coordinates(ir).len(),
        )
    }
}

impl Interpret for DelinearizeIndex {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let mut coordinates = vec![frame.int(self.position(frame.ir()))?];
        for size in mixed::evaluate(frame, &self.inner_sizes(frame.ir()))?
            .into_iter()
            .rev()
        {
            if size <= 0 {
                return Err(frame.trap(bad_divisor()));
            }
            let rest = coordinates[0].signed();
            coordinates.splice(
                ..1,
                [rest.div_euclid(size), rest.rem_euclid(size)].map(|part| frame.index(part)),
            );
        }
        frame.finish(coordinates)
    }
}

impl Syntax for DelinearizeIndex {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        state.add_operands(&[parser.value(Type::index())?]);
        parser.expect("into")?;
        let basis = mixed::parse_between(parser, state, "static_basis", ["(", ")"])?;
        state.add_operands(&basis);
        parser.attr_dict(state)?;
        parser.expect(":")?;
        state.result_types.extend(parser.separated(Parser::ty)?);
        Ok(())
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        printer.values(" ", "", &[self.position(ir)]);
        mixed::print_between(
            printer,
            [" into (", ")"],
            &mixed::join(&self.static_basis(ir), self.dynamic_basis(ir)),
        );
        printer.attr_dict(self, &["static_basis"]);
        printer.op_list(" : ", "", [self.coordinates(ir)], OpPrinter::types_of);
    }
}

/// The position of coordinates.
#[op("affine.linearize_index", is(Pure))]
pub struct LinearizeIndex {
    coordinates: Vec<Operand<Index>>,
    dynamic_basis: Vec<Operand<Index>>,
    static_basis: Box<[i64]>,
    /// Promises that each coordinate is below its size, and not negative.
    disjoint: Option<Flag>,
    position: Def<Index>,
}

impl LinearizeIndex {
    /// The sizes of all dimensions but the outermost.
    pub fn inner_sizes(self, ir: &Ir) -> Vec<MixedIndex> {
        inner_sizes(
            &self.static_basis(ir),
            self.dynamic_basis(ir),
            self.coordinates(ir).len(),
        )
    }
}

impl Verify for LinearizeIndex {
    fn verify(&self, ir: &Ir) -> Result {
        verify_basis(
            ir,
            (*self).into(),
            (&self.static_basis(ir), self.dynamic_basis(ir)),
            self.coordinates(ir).len(),
        )
    }
}

impl Interpret for LinearizeIndex {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let coordinates = frame.signed_all(self.coordinates(ir))?;
        let sizes = mixed::evaluate(frame, &self.inner_sizes(ir))?;
        let step = |position: i64, (&size, &coordinate): (&i64, &i64)| {
            position.wrapping_mul(size).wrapping_add(coordinate)
        };
        frame.finish([frame.index(
            sizes
                .iter()
                .zip(&coordinates[1..])
                .fold(coordinates[0], step),
        )])
    }
}

impl Syntax for LinearizeIndex {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        if parser.eat("disjoint") {
            state.add_attr("disjoint", Flag);
        }
        state.add_operands(&parser.op_list("[", "]", |parser| parser.value(Type::index()))?);
        parser.expect("by")?;
        let basis = mixed::parse_between(parser, state, "static_basis", ["(", ")"])?;
        state.add_operands(&basis);
        parser.attr_dict(state)?;
        state.result_types.push(parser.colon_type()?);
        Ok(())
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        printer.values(
            if self.disjoint(ir).is_some() {
                " disjoint ["
            } else {
                " ["
            },
            "]",
            self.coordinates(ir),
        );
        mixed::print_between(
            printer,
            [" by (", ")"],
            &mixed::join(&self.static_basis(ir), self.dynamic_basis(ir)),
        );
        printer.attr_dict(self, &["static_basis", "disjoint"]);
        printer.text(" : index");
    }
}
