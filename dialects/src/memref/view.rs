//! The same memory under another type, or with a promise about it.

use terrace_ir::prelude::*;

use super::buffer::{Buffer, element_size, sizes_of};
use super::{follows, may_agree, memref_type, verify_alignment};

/// The offset, the sizes and the strides, as far as the type gives them.
fn extents(ty: &MemRefType) -> Option<Vec<Extent>> {
    ty.strided()
        .map(|layout| [&[layout.offset], ty.shape.as_slice(), &layout.strides].concat())
}

/// Forgets sizes, strides, the offset or the rank, or claims them.
#[op(
    "memref.cast",
    format = "$source attr-dict `:` type($source) `to` type($result)",
    is(Pure, MayTrap)
)]
pub struct Cast {
    source: Operand<impl AnyBuffer>,
    result: Def<impl AnyBuffer>,
}

impl Cast {
    /// Whether both types are ranked and `relation` holds between each extent of the result and that of the source.
    fn relates(self, ir: &Ir, relation: fn(Extent, Extent) -> bool) -> bool {
        let ranked = ir
            .ty(self.result(ir))
            .as_memref()
            .zip(ir.ty(self.source(ir)).as_memref());
        let Some((result, source)) =
            ranked.filter(|(result, source)| result.rank() == source.rank())
        else {
            return false;
        };
        let same_layout = || {
            (result.layout == source.layout).then(|| (result.shape.clone(), source.shape.clone()))
        };
        let pairs = extents(result).zip(extents(source)).or_else(same_layout);
        pairs.is_some_and(|(result, source)| {
            result
                .into_iter()
                .zip(source)
                .all(|(to, from)| relation(to, from))
        })
    }

    /// Whether the source's type says all that the result's does, so that the source serves as well.
    pub fn only_forgets(self, ir: &Ir) -> bool {
        self.relates(ir, follows)
    }
}

impl Verify for Cast {
    fn verify(&self, ir: &Ir) -> Result {
        let (source, result) = (ir.ty(self.source(ir)), ir.ty(self.result(ir)));
        let changes_rankedness = source.as_memref().is_some() != result.as_memref().is_some();
        let fits = source.element() == result.element()
            && (changes_rankedness || self.relates(ir, may_agree));
        ensure!(ir, *self, fits, "cannot make '{source}' into '{result}'");
        Ok(())
    }
}

#[eval]
impl Eval for Cast {
    fn eval(source: Datum, result: Type) -> Result<Datum, Trap> {
        let (Ok(buffer), Some(ty)) = (source.downcast::<Buffer>(), result.as_memref()) else {
            return Ok(source);
        };
        let layout = ty
            .strided()
            .unwrap_or_else(|| StridedLayout::row_major(&ty.shape));
        // Along a dimension of one element, the stride does not matter.
        let dimension_fits = |dim: usize| {
            let size = buffer.sizes[dim];
            follows(ty.shape[dim], Some(size))
                && (size <= 1 || follows(layout.strides[dim], Some(buffer.strides[dim])))
        };
        if ty.rank() == buffer.sizes.len()
            && (0..ty.rank()).all(dimension_fits)
            && follows(layout.offset, Some(buffer.offset))
        {
            return Ok(source);
        }
        let Buffer {
            sizes,
            strides,
            offset,
            ..
        } = buffer;
        Err(Trap::fault(format_args!(
            "claims '{result}' of sizes {sizes:?}, strides {strides:?} and offset {offset}"
        )))
    }
}

impl Speculate for Cast {
    fn cannot_trap(&self, ir: &Ir) -> bool {
        self.only_forgets(ir)
    }
}

/// A cast to the type that a memref has, or had before another cast, is that memref.
impl Fold for Cast {
    fn fold(&self, ir: &Ir) -> Option<Folded> {
        let earlier = ir
            .defined_by::<Self>(self.source(ir))
            .map(|cast| cast.source(ir));
        [self.source(ir)]
            .into_iter()
            .chain(earlier)
            .find(|&value| ir.ty(value) == ir.ty(self.result(ir)))
            .map(Folded::from)
    }
}

impl NameHint for Cast {
    fn name_hint(&self, _: &Ir) -> String {
        "cast".to_owned()
    }
}

/// Part of a buffer of bytes, as a dense memref of any shape and element type.
#[op(
    "memref.view",
    format = "$source `[` $byte_shift `]` `` `[` $sizes `]` attr-dict `:` type($source) `to` type($result)",
    is(Pure)
)]
pub struct View {
    source: Operand<impl AnyMemRef>,
    byte_shift: Operand<Index>,
    /// The size of each dimension that is `?`.
    sizes: Vec<Operand<Index>>,
    result: Def<impl AnyMemRef>,
}

impl Verify for View {
    fn verify(&self, ir: &Ir) -> Result {
        let (source, result) = (
            memref_type(ir, self.source(ir)),
            memref_type(ir, self.result(ir)),
        );
        ensure!(
            ir,
            *self,
            source.rank() == 1 && source.element == Type::i8(),
            "needs a source of one dimension of 'i8'"
        );
        ensure!(
            ir,
            *self,
            source.layout.is_none() && result.layout.is_none(),
            "needs memrefs without layouts"
        );
        let dynamic = result.dynamic_dims();
        ensure!(
            ir,
            *self,
            self.sizes(ir).len() == dynamic,
            "needs a size for each of its {dynamic} '?'"
        );
        Ok(())
    }
}

impl Interpret for View {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        element_size(frame, self.result(ir))?;
        let address = Buffer::of(frame, self.source(ir))?
            .address
            .wrapping_add_signed(frame.int(self.byte_shift(ir))?.signed());
        Buffer::dense(
            address,
            &sizes_of(frame, memref_type(ir, self.result(ir)), self.sizes(ir))?,
        )
        .finish(frame)
    }
}

/// The same memref, with the promise that `alignment` divides its address.
#[op(
    "memref.assume_alignment",
    format = "$source `,` $alignment attr-dict `:` type($source)",
    is(Pure)
)]
pub struct AssumeAlignment<M: AnyMemRef> {
    source: Operand<M>,
    alignment: i32,
    result: Def<M>,
}

impl Verify for AssumeAlignment {
    fn verify(&self, ir: &Ir) -> Result {
        verify_alignment(ir, *self, Some(self.alignment(ir).into()))
    }
}

#[eval]
impl Eval for AssumeAlignment {
    fn eval(source: Datum) -> Datum {
        source
    }
}

/// The same memrefs, with the promise that what is written through one result is not accessed through another.
#[op("memref.distinct_objects", is(Pure, DistinctResults))]
pub struct DistinctObjects {
    sources: Vec<Operand<impl AnyMemRef>>,
    results: Vec<Def>,
}

impl Verify for DistinctObjects {
    fn verify(&self, ir: &Ir) -> Result {
        ensure!(
            ir,
            *self,
            !self.sources(ir).is_empty(),
            "needs at least one memref"
        );
        crate::common::verify_types(
            ir,
            *self,
            "its results",
            self.results(ir),
            &ir.types(self.sources(ir)),
        )
    }
}

#[eval]
impl Eval for DistinctObjects {
    fn eval(sources: Vec<Datum>) -> Vec<Datum> {
        sources
    }
}

impl Syntax for DistinctObjects {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let sources = parser.operands()?;
        parser.attr_dict(state)?;
        parser.expect(":")?;
        let types = parser.separated(Parser::ty)?;
        state.add_operands(&parser.resolve_each(&sources, &types)?);
        state.result_types.extend(types);
        Ok(())
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let sources = self.sources(printer.ir());
        printer.values(" ", "", sources);
        printer.attr_dict(self, &[]);
        printer.op_list(" : ", "", [sources], OpPrinter::types_of);
    }
}

/// The same memref, said to lie in another memory space. Terrace's targets have only one.
#[op(
    "memref.memory_space_cast",
    format = "$source attr-dict `:` type($source) `to` type($result)",
    is(Pure)
)]
pub struct MemorySpaceCast {
    source: Operand<impl AnyBuffer>,
    result: Def<impl AnyBuffer>,
}

impl Verify for MemorySpaceCast {
    fn verify(&self, ir: &Ir) -> Result {
        let describe = |memref| {
            (
                ir.ty(memref).element(),
                ir.ty(memref).as_memref().map(|ty| (&ty.shape, ty.layout)),
            )
        };
        ensure!(
            ir,
            *self,
            describe(self.source(ir)) == describe(self.result(ir)),
            "may change only the memory space"
        );
        Ok(())
    }
}

#[eval]
impl Eval for MemorySpaceCast {
    fn eval(source: Datum) -> Datum {
        source
    }
}
