//! Loads and stores whose subscripts are a map.

use terrace_ir::prelude::*;

use super::applied;
use crate::memref::access;
use crate::prefetch::{parse_hints, prefetch};

/// Reads an element.
#[op("affine.load", is(ScopedOperands))]
pub struct Load<M: AnyMemRef> {
    #[reads]
    memref: Operand<M>,
    inputs: Vec<Operand<Index>>,
    map: AffineMap,
    result: Def<ElementOf<M>>,
}

/// Writes an element.
#[op("affine.store", is(ScopedOperands))]
pub struct Store<M: AnyMemRef> {
    value: Operand<ElementOf<M>>,
    #[writes]
    memref: Operand<M>,
    inputs: Vec<Operand<Index>>,
    map: AffineMap,
}

/// Reads neighbouring elements of the last dimension.
#[op("affine.vector_load", is(ScopedOperands))]
pub struct VectorLoad {
    #[reads]
    memref: Operand<impl AnyMemRef>,
    inputs: Vec<Operand<Index>>,
    map: AffineMap,
    result: Def<impl AnyVector>,
}

/// Writes neighbouring elements of the last dimension.
#[op("affine.vector_store", is(ScopedOperands))]
pub struct VectorStore {
    value: Operand<impl AnyVector>,
    #[writes]
    memref: Operand<impl AnyMemRef>,
    inputs: Vec<Operand<Index>>,
    map: AffineMap,
}

/// Any of the four ops that read or write at affine subscripts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArrayRef {
    /// The op.
    pub op: Op,
    /// The buffer.
    pub memref: Value,
    /// One result for each of its dimensions.
    pub subscripts: AppliedMap,
    /// What is loaded or stored.
    pub value: Value,
    /// Whether it writes.
    pub is_store: bool,
}

impl ArrayRef {
    /// What `op` accesses, if it is one of these ops.
    pub fn of(ir: &Ir, op: impl Into<Op>) -> Option<Self> {
        let op = op.into();
        let is_store = ir.is::<Store>(op) || ir.is::<VectorStore>(op);
        if !(is_store || ir.is::<Load>(op) || ir.is::<VectorLoad>(op)) {
            return None;
        }
        let (&memref, inputs) = ir.operands(op)[usize::from(is_store)..].split_first()?;
        let value = if is_store {
            ir.operands(op)[0]
        } else {
            ir.results(op)[0]
        };
        Some(Self {
            op,
            memref,
            subscripts: AppliedMap::new(ir.attr(op, "map")?.get()?, inputs),
            value,
            is_store,
        })
    }

    /// Inserts a load of an element or, if `ty` is not the element type, of a vector.
    pub fn load(
        builder: &mut Builder<'_>,
        memref: Value,
        subscripts: &AppliedMap,
        ty: Type,
    ) -> Value {
        match builder.ty(memref).element() == Some(ty) {
            true => Load::build(builder, memref, &subscripts.operands, subscripts.map),
            false => VectorLoad::build(builder, memref, &subscripts.operands, subscripts.map, ty),
        }
    }

    /// Inserts a store of an element or of a vector of elements.
    pub fn store(
        builder: &mut Builder<'_>,
        value: Value,
        memref: Value,
        subscripts: &AppliedMap,
    ) -> Op {
        match builder.ty(memref).element() == Some(builder.ty(value)) {
            true => {
                Store::build(builder, value, memref, &subscripts.operands, subscripts.map).into()
            }
            false => {
                VectorStore::build(builder, value, memref, &subscripts.operands, subscripts.map)
                    .into()
            }
        }
    }
}

/// Whether an access reads or writes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Load,
    Store,
}

/// What an access moves.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Moved {
    Element,
    Vector,
}

fn parse_access(
    parser: &mut OpParser<'_>,
    state: &mut OpState,
    direction: Direction,
    moved: Moved,
) -> Result {
    let mut stored = None;
    if direction == Direction::Store {
        stored = Some(parser.operand()?);
        parser.expect(",")?;
    }
    let memref = parser.operand()?;
    let (map, inputs) = parser.applied_map("[", "]")?;
    state.add_attr("map", map);
    parser.attr_dict(state)?;
    parser.expect(":")?;
    let location = parser.location();
    let ty = parser.ty()?;
    let element = ty
        .as_memref()
        .ok_or_else(|| Diagnostic::error(location, "expected a ranked memref"))?
        .element;
    let accessed = match moved {
        Moved::Element => element,
        Moved::Vector => {
            parser.expect(",")?;
            parser.ty()?
        }
    };
    match stored {
        Some(value) => state.add_operands(&[parser.resolve(value, accessed)?]),
        None => state.result_types.push(accessed),
    }
    state.add_operands(&[parser.resolve(memref, ty)?]);
    state.add_operands(&parser.resolve_all(&inputs, Type::index())?);
    Ok(())
}

fn print_access(printer: &mut OpPrinter<'_>, op: Op, moved: Moved) {
    let access = ArrayRef::of(printer.ir(), op).expect("a verified access has its map");
    if access.is_store {
        printer.values(" ", "", &[access.value, access.memref]);
    } else {
        printer.values(" ", "", &[access.memref]);
    }
    printer.applied_map("[", "]", access.subscripts.map, &access.subscripts.operands);
    printer.attr_dict(op, &["map"]);
    printer.text(" : ");
    match moved {
        Moved::Element => printer.types_of(&[access.memref]),
        Moved::Vector => printer.types_of(&[access.memref, access.value]),
    }
}

macro_rules! accesses {
    ($($op:ident: $value:ident, $run:ident, $direction:expr, $moved:expr;)*) => {$(
        impl Verify for $op {
            fn verify(&self, ir: &Ir) -> Result {
                applied::verify_inputs(ir, *self, self.map(ir), self.inputs(ir))?;
                access::verify(ir, *self, self.memref(ir), self.map(ir).results().len(), self.$value(ir))
            }
        }

        impl MemoryAccess for $op {
            fn access(&self, ir: &Ir) -> Option<Access> {
                if !access::has_distinct_elements(ir, self.memref(ir)) {
                    return None;
                }
                self.access_in_any_layout(ir)
            }

            fn access_in_any_layout(&self, ir: &Ir) -> Option<Access> {
                access::describe(ir, self.memref(ir), self.map(ir), self.inputs(ir), self.$value(ir))
            }
        }

        impl Interpret for $op {
            fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
                let ir = frame.ir();
                let subscripts = applied::evaluate(frame, self.map(ir), self.inputs(ir))?;
                access::$run(frame, self.memref(ir), &subscripts, self.$value(ir))
            }
        }

        impl Canonicalize for $op {
            fn canonicalize(&self, builder: &mut Builder<'_>) -> Result<bool> {
                // A store's value comes before its memref.
                let memref = usize::from($direction == Direction::Store);
                let composed = applied::compose_in_place(builder, *self, "map", memref + 1);
                let bypassed = access::bypass_cast(builder, *self, memref);
                Ok(composed || bypassed)
            }
        }

        impl Syntax for $op {
            fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
                parse_access(parser, state, $direction, $moved)
            }

            fn print(self, printer: &mut OpPrinter<'_>) {
                print_access(printer, self.into(), $moved);
            }
        }
    )*};
}

accesses! {
    Load: result, load, Direction::Load, Moved::Element;
    Store: value, store, Direction::Store, Moved::Element;
    VectorLoad: result, load, Direction::Load, Moved::Vector;
    VectorStore: value, store, Direction::Store, Moved::Vector;
}

prefetch!("affine.prefetch", { map: AffineMap, });

impl Verify for Prefetch {
    fn verify(&self, ir: &Ir) -> Result {
        applied::verify_inputs(ir, *self, self.map(ir), self.indices(ir))?;
        self.verify_hints(ir, self.map(ir).results().len())
    }
}

impl Syntax for Prefetch {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let memref = parser.operand()?;
        let (map, inputs) = parser.applied_map("[", "]")?;
        state.add_attr("map", map);
        parse_hints(parser, state, memref, &inputs)
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        printer.values(" ", "", &[self.memref(ir)]);
        printer.applied_map("[", "]", self.map(ir), self.indices(ir));
        self.print_hints(printer);
    }
}
