//! The same memory under another type, or with a promise about it.

use terrace_ir::prelude::*;

use super::buffer::{Buffer, element_size, sizes_of};
use super::{all_pairs, follows, may_agree, memref_type, verify_alignment};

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
    /// Whether both types are ranked and `relation` holds between each extent of the result and
    /// that of the source.
    fn relates(self, ir: &Ir, relation: fn(Extent, Extent) -> bool) -> bool {
        let Some(result) = ir.ty(self.result(ir)).as_memref() else {
            return false;
        };
        let Some(source) = ir.ty(self.source(ir)).as_memref() else {
            return false;
        };
        if result.rank() != source.rank() {
            return false;
        }
        match (extents(result), extents(source)) {
            (Some(to), Some(from)) => all_pairs(&to, &from, relation),
            // A layout without strides can only stay as it is.
            _ => {
                result.layout == source.layout && all_pairs(&result.shape, &source.shape, relation)
            }
        }
    }

    /// Whether the source's type says all that the result's does, so that the source serves as
    /// well.
    pub(super) fn only_forgets(self, ir: &Ir) -> bool {
        self.relates(ir, follows)
    }
}

impl Verify for Cast {
    fn verify(&self, ir: &Ir) -> Result {
        let source = ir.ty(self.source(ir));
        let result = ir.ty(self.result(ir));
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
        // Poison passes through, and an unranked type claims nothing.
        let Ok(buffer) = source.downcast::<Buffer>() else {
            return Ok(source);
        };
        let Some(ty) = result.as_memref() else {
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
        let ty = ir.ty(self.result(ir));
        let source = self.source(ir);
        if ir.ty(source) == ty {
            return Some(source.into());
        }
        let original = ir.defined_by::<Self>(source)?.source(ir);
        (ir.ty(original) == ty).then_some(original.into())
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
        let source = memref_type(ir, self.source(ir));
        let result = memref_type(ir, self.result(ir));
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
        // This refuses elements that the interpreter cannot keep in memory.
        element_size(frame, self.result(ir))?;
        let base = Buffer::of(frame, self.source(ir))?.address;
        let shift = frame.int(self.byte_shift(ir))?.signed();
        let sizes = sizes_of(frame, memref_type(ir, self.result(ir)), self.sizes(ir))?;
        Buffer::dense(base.wrapping_add_signed(shift), &sizes).finish(frame)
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
        printer.text(" : ");
        printer.types_of(sources);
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
        let source = ir.ty(self.source(ir));
        let result = ir.ty(self.result(ir));
        let shape_and_layout = |ty: Type| ty.as_memref().map(|ty| (&ty.shape, ty.layout));
        let is_same = source.element() == result.element()
            && shape_and_layout(source) == shape_and_layout(result);
        ensure!(ir, *self, is_same, "may change only the memory space");
        Ok(())
    }
}

#[eval]
impl Eval for MemorySpaceCast {
    fn eval(source: Datum) -> Datum {
        source
    }
}
