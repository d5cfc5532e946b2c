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
        let size = usize::try_from(index.signed())
            .ok()
            .and_then(|dim| Some(*source.downcast::<Buffer>().ok()?.sizes.get(dim)?));
        let rank = source.downcast::<Buffer>()?.sizes.len();
        let missing = || {
            Trap::fault(format_args!(
                "is out of bounds: dimension {} of {rank}",
                index.signed()
            ))
        };
        size.map(|size| index.with_value(size)).ok_or_else(missing)
    }
}

/// It is what the type says, or what the memref was made with.
impl Fold for Dim {
    fn fold(&self, ir: &Ir) -> Option<Folded> {
        let (source, dim) = (
            self.source(ir),
            usize::try_from(ir.constant_int(self.index(ir))?).ok()?,
        );
        let shape = &ir.ty(source).as_memref()?.shape;
        if let Some(size) = *shape.get(dim)? {
            return Some(Attr::index(size).into());
        }
        let sizes = (ir.defined_by::<Alloc>(source).map(|alloc| alloc.sizes(ir)))
            .or_else(|| {
                ir.defined_by::<Alloca>(source)
                    .map(|alloca| alloca.sizes(ir))
            })
            .or_else(|| ir.defined_by::<View>(source).map(|view| view.sizes(ir)))?;
        Some(sizes[shape[..dim].iter().filter(|size| size.is_none()).count()].into())
    }
}

impl Speculate for Dim {
    fn cannot_trap(&self, ir: &Ir) -> bool {
        let known = ir
            .ty(self.source(ir))
            .as_memref()
            .zip(ir.constant_int(self.index(ir)));
        known.is_some_and(|(ty, dim)| (0..ty.rank() as i64).contains(&dim))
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
        let numbers = [buffer.offset]
            .into_iter()
            .chain(buffer.sizes.iter().chain(&buffer.strides).copied());
        let base = Datum::object(Buffer::dense(buffer.address, &[]));
        Ok([base]
            .into_iter()
            .chain(numbers.map(|number| Int::new(number, offset.0).into()))
            .collect())
    }
}

/// What the type says is a constant.
impl Canonicalize for ExtractStridedMetadata {
    fn canonicalize(&self, builder: &mut Builder<'_>) -> Result<bool> {
        let source = self.source(builder);
        let (shape, layout) = (
            &memref_type(builder, source).shape,
            strided(builder, *self, source)?,
        );
        let numbers = [layout.offset]
            .into_iter()
            .chain(shape.iter().copied())
            .chain(layout.strides);
        let results = builder.results(*self)[1..].iter().copied();
        let known: Vec<_> = results
            .zip(numbers)
            .filter_map(|(result, number)| {
                number.filter(|_| builder.is_used(result)).zip(Some(result))
            })
            .collect();
        for &(number, result) in &known {
            let constant = crate::arith::index(builder, number);
            builder.replace_uses(result, constant);
        }
        Ok(!known.is_empty() | super::access::bypass_cast(builder, *self, 0))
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
        printer.op_list(" ", " -> ", [ir.operands(self)], OpPrinter::typed_values);
        printer.types_of(ir.results(self));
        printer.attr_dict(self, &[]);
    }
}
