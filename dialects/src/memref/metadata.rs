//! Asking a memref for its sizes, strides and address.

use terrace_ir::prelude::*;

use super::buffer::Buffer;
use super::{Alloc, Alloca, View, memref_type, strided};

/// The size of one dimension.
#[op(
    "memref.dim",
    format = "attr-dict $source `,` $index `:` type($source)",
    is(Pure, MayTrap)
)]
pub struct Dim {
    source: Operand<impl AnyBuffer>,
    index: Operand<Index>,
    result: Def<Index>,
}

#[eval]
impl Eval for Dim {
    fn eval(source: Datum, index: Int) -> Result<Int, Trap> {
        let sizes = &source.downcast::<Buffer>()?.sizes;
        let dim = index.signed();
        match usize::try_from(dim) {
            Ok(dim) if dim < sizes.len() => Ok(index.with_value(sizes[dim])),
            _ => Err(Trap::fault(format_args!(
                "is out of bounds: dimension {dim} of {}",
                sizes.len()
            ))),
        }
    }
}

/// The size of each dimension that is `?`, if the op that made `memref` was given those.
fn dynamic_sizes(ir: &Ir, memref: Value) -> Option<&[Value]> {
    if let Some(alloc) = ir.defined_by::<Alloc>(memref) {
        return Some(alloc.sizes(ir));
    }
    if let Some(alloca) = ir.defined_by::<Alloca>(memref) {
        return Some(alloca.sizes(ir));
    }
    Some(ir.defined_by::<View>(memref)?.sizes(ir))
}

/// It is what the type says, or what the memref was made with.
impl Fold for Dim {
    fn fold(&self, ir: &Ir) -> Option<Folded> {
        let source = self.source(ir);
        let dim = usize::try_from(ir.constant_int(self.index(ir))?).ok()?;
        let shape = &ir.ty(source).as_memref()?.shape;
        if let Some(size) = *shape.get(dim)? {
            return Some(Attr::index(size).into());
        }
        let position = shape[..dim].iter().filter(|size| size.is_none()).count();
        Some(dynamic_sizes(ir, source)?[position].into())
    }
}

impl Speculate for Dim {
    fn cannot_trap(&self, ir: &Ir) -> bool {
        let Some(ty) = ir.ty(self.source(ir)).as_memref() else {
            return false;
        };
        let dim = ir.constant_int(self.index(ir));
        dim.is_some_and(|dim| (0..ty.rank() as i64).contains(&dim))
    }
}

impl Canonicalize for Dim {
    fn canonicalize(&self, builder: &mut Builder<'_>) -> Result<bool> {
        Ok(super::access::bypass_cast(builder, *self, 0))
    }
}

impl NameHint for Dim {
    fn name_hint(&self, _: &Ir) -> String {
        "dim".to_owned()
    }
}

/// The number of dimensions.
#[op(
    "memref.rank",
    format = "$source attr-dict `:` type($source)",
    is(Pure)
)]
pub struct Rank {
    source: Operand<impl AnyBuffer>,
    result: Def<Index>,
}

#[eval]
impl Eval for Rank {
    fn eval(source: Datum, result: Width) -> Result<Int, Trap> {
        Ok(Int::new(
            source.downcast::<Buffer>()?.sizes.len() as i64,
            result.0,
        ))
    }
}

impl Fold for Rank {
    fn fold(&self, ir: &Ir) -> Option<Folded> {
        Some(Attr::index(ir.ty(self.source(ir)).as_memref()?.rank() as i64).into())
    }
}

/// The address from which a memref's offset counts.
#[op(
    "memref.extract_aligned_pointer_as_index",
    format = "$source `:` type($source) `->` type($result) attr-dict",
    is(Pure)
)]
pub struct ExtractAlignedPointerAsIndex {
    source: Operand<impl AnyBuffer>,
    result: Def<Index>,
}

#[eval]
impl Eval for ExtractAlignedPointerAsIndex {
    fn eval(source: Datum, result: Width) -> Result<Int, Trap> {
        Ok(Int::new(source.downcast::<Buffer>()?.address, result.0))
    }
}

/// Takes a memref apart.
#[op("memref.extract_strided_metadata", is(Pure))]
pub struct ExtractStridedMetadata {
    source: Operand<impl AnyMemRef>,
    /// A memref of no dimensions, at the address from which the offset counts.
    base: Def<impl AnyMemRef>,
    offset: Def<Index>,
    sizes: Vec<Def<Index>>,
    strides: Vec<Def<Index>>,
}

fn base_type(source: &MemRefType) -> Type {
    MemRefType {
        shape: Vec::new(),
        layout: None,
        ..source.clone()
    }
    .into()
}

impl ExtractStridedMetadata {
    /// Inserts the op, with the result types that follow from the ranked memref `source`.
    pub fn create(builder: &mut Builder<'_>, source: Value) -> Self {
        let ty = memref_type(builder, source);
        let indices = vec![Type::index(); ty.rank()];
        Self::build(builder, source, base_type(ty), &indices, &indices)
    }
}

impl Verify for ExtractStridedMetadata {
    fn verify(&self, ir: &Ir) -> Result {
        let source = memref_type(ir, self.source(ir));
        let expected = [
            vec![base_type(source)],
            vec![Type::index(); 1 + 2 * source.rank()],
        ]
        .concat();
        strided(ir, *self, self.source(ir))?;
        crate::common::verify_types(ir, *self, "its results", ir.results(*self), &expected)
    }
}

#[eval]
impl Eval for ExtractStridedMetadata {
    fn eval(source: Datum, offset: Width) -> Result<Vec<Datum>, Trap> {
        let buffer = source.downcast::<Buffer>()?;
        let index = |number: i64| Datum::from(Int::new(number, offset.0));
        let base = Datum::object(Buffer::dense(buffer.address, &[]));
        let mut results = vec![base, index(buffer.offset)];
        results.extend(buffer.sizes.iter().copied().map(index));
        results.extend(buffer.strides.iter().copied().map(index));
        Ok(results)
    }
}

/// What the type says is a constant.
impl Canonicalize for ExtractStridedMetadata {
    fn canonicalize(&self, builder: &mut Builder<'_>) -> Result<bool> {
        let source = self.source(builder);
        let shape = &memref_type(builder, source).shape;
        let layout = strided(builder, *self, source)?;
        let numbers = [layout.offset]
            .into_iter()
            .chain(shape.iter().copied())
            .chain(layout.strides);
        let mut changed = false;
        for (position, number) in numbers.enumerate() {
            // The first result is the base.
            let result = builder.results(*self)[1 + position];
            if let Some(number) = number
                && builder.is_used(result)
            {
                let constant = crate::arith::index(builder, number);
                builder.replace_uses(result, constant);
                changed = true;
            }
        }
        changed |= super::access::bypass_cast(builder, *self, 0);
        Ok(changed)
    }
}

impl Syntax for ExtractStridedMetadata {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        state.add_operands(&parser.typed_values()?);
        parser.expect("->")?;
        state.result_types.extend(parser.separated(Parser::ty)?);
        parser.attr_dict(state)
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        printer.text(" ");
        printer.typed_values(ir.operands(self));
        printer.text(" -> ");
        printer.types_of(ir.results(self));
        printer.attr_dict(self, &[]);
    }
}
