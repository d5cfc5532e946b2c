//! Making vectors of numbers, and moving lanes about.

use terrace_ir::prelude::*;

use super::{Row, vector_type};
use crate::mixed::{self, MixedIndex};

/// A vector with one number in every lane.
#[op(
    "vector.broadcast",
    format = "$source attr-dict `:` type($source) `to` type($result)",
    is(Pure)
)]
pub struct Broadcast<V: AnyVector> {
    source: Operand<ElementOf<V>>,
    result: Def<V>,
}

#[eval]
impl Eval for Broadcast {
    fn eval(source: Datum, result: Type) -> Datum {
        Datum::Vector(std::iter::repeat_n(source, result.lanes()).collect())
    }
}

/// A vector of the given numbers.
#[op(
    "vector.from_elements",
    format = "$elements attr-dict `:` type($result)",
    is(Pure)
)]
pub struct FromElements<V: AnyVector> {
    elements: Vec<Operand<ElementOf<V>>>,
    result: Def<V>,
}

impl Verify for FromElements {
    fn verify(&self, ir: &Ir) -> Result {
        let lanes = vector_type(ir, self.result(ir)).lanes();
        ensure!(
            ir,
            *self,
            self.elements(ir).len() == lanes,
            "needs a value for each of {lanes} lanes"
        );
        Ok(())
    }
}

#[eval]
impl Eval for FromElements {
    fn eval(elements: Vec<Datum>) -> Datum {
        Datum::Vector(elements.into())
    }
}

/// The vector of indices 0, 1, 2 and so on.
#[op("vector.step", format = "attr-dict `:` type($result)", is(Pure))]
pub struct Step {
    result: Def<impl Row>,
}

impl Verify for Step {
    fn verify(&self, ir: &Ir) -> Result {
        ensure!(
            ir,
            *self,
            ir.ty(self.result(ir)).scalar().is_index(),
            "gives a vector of 'index'"
        );
        // Its constant is spelled out whenever a pass asks for it.
        let limit = VectorType::MAX_EVALUATED_LANES;
        ensure!(
            ir,
            *self,
            ir.ty(self.result(ir)).lanes() <= limit,
            "has more than {limit} lanes, its limit"
        );
        Ok(())
    }
}

impl ConstantLike for Step {
    fn constant_value(&self, ir: &Ir) -> Attr {
        let ty = ir.ty(self.result(ir));
        Attr::dense(ty, (0..ty.lanes() as u64).collect())
    }
}

/// Checks the position of one lane of `vector`. The number -1 stands for an undefined one.
fn verify_position(ir: &Ir, op: Op, vector: Value, numbers: &[i64], values: &[Value]) -> Result {
    mixed::verify(ir, op, "indices", (numbers, values), 1)?;
    let lanes = vector_type(ir, vector).lanes() as i64;
    if let MixedIndex::Static(lane) = mixed::join(numbers, values)[0] {
        ensure!(
            ir,
            op,
            (-1..lanes).contains(&lane),
            "needs a position below {lanes}"
        );
    }
    Ok(())
}

/// The lane that a position names, unless it is out of bounds.
fn lane_at(numbers: &[i64], values: &[Int], lanes: usize) -> Option<usize> {
    let position = values.first().map_or(numbers[0], |value| value.signed());
    usize::try_from(position).ok().filter(|&lane| lane < lanes)
}

/// One lane. Out of bounds, it is undefined.
#[op("vector.extract", is(Pure))]
pub struct Extract<V: Row> {
    source: Operand<V>,
    dynamic_position: Vec<Operand<Index>>,
    static_position: Box<[i64]>,
    result: Def<ElementOf<V>>,
}

impl Extract {
    /// Inserts the op for a known lane, and returns its result.
    pub fn create(builder: &mut Builder<'_>, source: Value, lane: usize) -> Value {
        Self::build(builder, source, &[], [lane as i64].into())
    }

    /// The lane.
    pub fn position(self, ir: &Ir) -> MixedIndex {
        mixed::join(&self.static_position(ir), self.dynamic_position(ir))[0]
    }
}

impl Verify for Extract {
    fn verify(&self, ir: &Ir) -> Result {
        verify_position(
            ir,
            (*self).into(),
            self.source(ir),
            &self.static_position(ir),
            self.dynamic_position(ir),
        )
    }
}

#[eval]
impl Eval for Extract {
    fn eval(source: Datum, dynamic_position: Vec<Int>, static_position: Box<[i64]>) -> Datum {
        let Datum::Vector(lanes) = source else {
            return Datum::Poison;
        };
        match lane_at(&static_position, &dynamic_position, lanes.len()) {
            Some(lane) => lanes[lane].clone(),
            None => Datum::Poison,
        }
    }
}

/// A lane of a vector that was made of numbers is one of those.
impl Fold for Extract {
    fn fold(&self, ir: &Ir) -> Option<Folded> {
        let source = self.source(ir);
        if let Some(broadcast) = ir.defined_by::<Broadcast>(source) {
            return Some(broadcast.source(ir).into());
        }
        let lane = usize::try_from(self.position(ir).as_static()?).ok()?;
        Some(ir.defined_by::<FromElements>(source)?.elements(ir)[lane].into())
    }
}

impl Syntax for Extract {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let source = parser.operand()?;
        let position = mixed::parse(parser, state, "static_position")?;
        parser.attr_dict(state)?;
        state.result_types.push(parser.colon_type()?);
        parser.expect("from")?;
        let ty = parser.ty()?;
        state.add_operands(&[parser.resolve(source, ty)?]);
        state.add_operands(&position);
        Ok(())
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        printer.values(" ", "", &[self.source(ir)]);
        mixed::print(printer, "", &[self.position(ir)]);
        printer.attr_dict(self, &["static_position"]);
        write!(
            printer,
            " : {} from {}",
            ir.ty(self.result(ir)),
            ir.ty(self.source(ir))
        );
    }
}

/// A vector with one lane replaced. Out of bounds, it is undefined.
#[op("vector.insert", is(Pure))]
pub struct Insert<V: Row> {
    value: Operand<ElementOf<V>>,
    target: Operand<V>,
    dynamic_position: Vec<Operand<Index>>,
    static_position: Box<[i64]>,
    result: Def<V>,
}

impl Insert {
    /// Inserts the op for a known lane, and returns its result.
    pub fn create(builder: &mut Builder<'_>, value: Value, target: Value, lane: usize) -> Value {
        Self::build(builder, value, target, &[], [lane as i64].into())
    }

    /// The lane.
    pub fn position(self, ir: &Ir) -> MixedIndex {
        mixed::join(&self.static_position(ir), self.dynamic_position(ir))[0]
    }
}

impl Verify for Insert {
    fn verify(&self, ir: &Ir) -> Result {
        verify_position(
            ir,
            (*self).into(),
            self.target(ir),
            &self.static_position(ir),
            self.dynamic_position(ir),
        )
    }
}

#[eval]
impl Eval for Insert {
    fn eval(
        value: Datum,
        target: Datum,
        dynamic_position: Vec<Int>,
        static_position: Box<[i64]>,
        result: Type,
    ) -> Datum {
        let mut lanes: Vec<Datum> = (0..result.lanes())
            .map(|lane| target.lane(lane).clone())
            .collect();
        let Some(lane) = lane_at(&static_position, &dynamic_position, lanes.len()) else {
            return Datum::Poison;
        };
        lanes[lane] = value;
        Datum::Vector(lanes.into())
    }
}

impl Syntax for Insert {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let value = parser.operand()?;
        parser.expect(",")?;
        let target = parser.operand()?;
        let position = mixed::parse(parser, state, "static_position")?;
        mixed::parse_conversion(parser, state, value, &[], "into")?;
        state.add_operands(&[parser.resolve(target, state.result_types[0])?]);
        state.add_operands(&position);
        Ok(())
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        printer.values(" ", "", &[self.value(ir), self.target(ir)]);
        mixed::print(printer, " ", &[self.position(ir)]);
        mixed::print_conversion(printer, self.into(), &["static_position"], "into");
    }
}

/// A vector of lanes picked from two others.
#[op("vector.shuffle", is(Pure))]
pub struct Shuffle {
    first: Operand<impl Row>,
    second: Operand<impl Row>,
    /// For each lane of the result, its position among the lanes of both, or -1 for an undefined one.
    mask: Box<[i64]>,
    result: Def<impl Row>,
}

impl Verify for Shuffle {
    fn verify(&self, ir: &Ir) -> Result {
        let first = vector_type(ir, self.first(ir));
        let second = vector_type(ir, self.second(ir));
        let result = vector_type(ir, self.result(ir));
        let mask = self.mask(ir);
        let lanes = (first.lanes() + second.lanes()) as i64;
        ensure!(
            ir,
            *self,
            second.element == first.element && result.element == first.element,
            "needs vectors of one element type"
        );
        ensure!(
            ir,
            *self,
            mask.len() == result.lanes(),
            "needs a position for each of {} lanes",
            result.lanes()
        );
        ensure!(
            ir,
            *self,
            mask.iter().all(|lane| (-1..lanes).contains(lane)),
            "needs positions below {lanes}"
        );
        Ok(())
    }
}

impl Interpret for Shuffle {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let first = frame.get(self.first(ir));
        let second = frame.get(self.second(ir));
        let split = ir.ty(self.first(ir)).lanes();
        let pick = |&lane: &i64| match usize::try_from(lane) {
            Ok(lane) if lane < split => first.lane(lane).clone(),
            Ok(lane) => second.lane(lane - split).clone(),
            Err(_) => Datum::Poison,
        };
        let result = Datum::Vector(self.mask(ir).iter().map(pick).collect());
        frame.finish([result])
    }
}

impl Syntax for Shuffle {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let operands = parser.operands()?;
        let location = parser.location();
        let mask = <Box<[i64]>>::parse(parser)?;
        if mask.is_empty() {
            return Err(Diagnostic::error(
                location,
                "expected at least one position",
            ));
        }
        parser.attr_dict(state)?;
        let first_type = parser.colon_type()?;
        parser.expect(",")?;
        let second_type = parser.ty()?;
        for operand in parser.resolve_each(&operands, &[first_type, second_type])? {
            state.add_operands(&[operand]);
        }
        let Some(&VectorType { element, .. }) = first_type.as_vector() else {
            return Err(Diagnostic::error(location, "only vectors can be shuffled"));
        };
        state
            .result_types
            .push(Type::vector(&[mask.len() as i64], element));
        state.add_attr("mask", mask);
        Ok(())
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        printer.values(" ", " ", ir.operands(self));
        self.mask(ir).print(printer);
        printer.attr_dict(self, &["mask"]);
        printer.text(" : ");
        printer.types_of(ir.operands(self));
    }
}
