//! Views that are given by offsets, sizes and strides.

use terrace_ir::prelude::*;

use super::buffer::Buffer;
use super::{follows, may_agree, memref_type, strided, verify_same_elements};
use crate::mixed::{self, MixedIndex};

const LIST_NAMES: [&str; 3] = ["static_offsets", "static_sizes", "static_strides"];

macro_rules! slices {
    ($($(#[$doc:meta])* $op:ident $name:literal $source:ident;)*) => {$(
        $(#[$doc])*
        #[op($name, is(Pure))]
        pub struct $op {
            source: Operand<impl $source>,
            dynamic_offsets: Vec<Operand<Index>>,
            dynamic_sizes: Vec<Operand<Index>>,
            dynamic_strides: Vec<Operand<Index>>,
            static_offsets: Box<[i64]>,
            static_sizes: Box<[i64]>,
            static_strides: Box<[i64]>,
            result: Def<impl AnyMemRef>,
        }

        impl $op {
            /// Inserts the op, given its offsets, sizes and strides, and returns its result.
            pub fn create(builder: &mut Builder<'_>, source: Value, lists: [&[MixedIndex]; 3], ty: Type) -> Value {
                let [offsets, sizes, strides] = lists;
                let (static_offsets, dynamic_offsets) = mixed::split(offsets);
                let (static_sizes, dynamic_sizes) = mixed::split(sizes);
                let (static_strides, dynamic_strides) = mixed::split(strides);
                Self::build(
                    builder,
                    source,
                    &dynamic_offsets,
                    &dynamic_sizes,
                    &dynamic_strides,
                    static_offsets,
                    static_sizes,
                    static_strides,
                    ty,
                )
            }

            /// The offsets.
            pub fn offsets(self, ir: &Ir) -> Vec<MixedIndex> {
                mixed::join(&self.static_offsets(ir), self.dynamic_offsets(ir))
            }

            /// The sizes.
            pub fn sizes(self, ir: &Ir) -> Vec<MixedIndex> {
                mixed::join(&self.static_sizes(ir), self.dynamic_sizes(ir))
            }

            /// The strides.
            pub fn strides(self, ir: &Ir) -> Vec<MixedIndex> {
                mixed::join(&self.static_strides(ir), self.dynamic_strides(ir))
            }

            fn verify_lists(self, ir: &Ir, offsets: usize, rank: usize) -> Result {
                let op = self.into();
                mixed::verify(ir, op, "offsets", (&self.static_offsets(ir), self.dynamic_offsets(ir)), offsets)?;
                mixed::verify(ir, op, "sizes", (&self.static_sizes(ir), self.dynamic_sizes(ir)), rank)?;
                mixed::verify(ir, op, "strides", (&self.static_strides(ir), self.dynamic_strides(ir)), rank)
            }
        }
    )*};
}

slices! {
    /// A box of elements, with a start, a size and a step in each dimension. Dimensions of size 1 may be dropped.
    SubView "memref.subview" AnyMemRef;
    /// The memory of a memref under a new offset, sizes and strides, which do not count from its own.
    ReinterpretCast "memref.reinterpret_cast" AnyBuffer;
}

fn product(first: Extent, second: Extent) -> Extent {
    if [first, second].contains(&Some(0)) {
        Some(0)
    } else {
        first?.checked_mul(second?)
    }
}

impl SubView {
    /// For each dimension of the result, the dimension of the source that it is.
    pub fn kept_dims(self, ir: &Ir) -> Vec<usize> {
        self.match_dims(ir)
            .expect("a verified subview has a fitting type")
    }

    /// [`kept_dims`](Self::kept_dims), or `None` if the result's type does not fit.
    fn match_dims(self, ir: &Ir) -> Option<Vec<usize>> {
        let source = memref_type(ir, self.source(ir)).strided()?;
        let result = memref_type(ir, self.result(ir));
        let claimed: Vec<_> = result
            .shape
            .iter()
            .copied()
            .zip(result.strided()?.strides)
            .collect();
        let mut kept = Vec::new();
        for (dim, (size, step)) in self.sizes(ir).into_iter().zip(self.strides(ir)).enumerate() {
            let size = size.as_static();
            let stride = product(source.strides[dim], step.as_static());
            match claimed.get(kept.len()) {
                Some(&(claimed_size, claimed_stride))
                    if claimed_size == size && follows(claimed_stride, stride) =>
                {
                    kept.push(dim)
                }
                _ if size == Some(1) => {}
                _ => return None,
            }
        }
        (kept.len() == claimed.len()).then_some(kept)
    }
}

/// The last index that a slice of one dimension reaches, if that is known and it is not empty.
fn last_index(start: MixedIndex, size: MixedIndex, step: MixedIndex) -> Option<i64> {
    let size = size.as_static().filter(|&size| size > 0)?;
    let distance = (size - 1).saturating_mul(step.as_static()?);
    Some(start.as_static()?.saturating_add(distance))
}

/// Where the element at `indices` lies, if that is known.
fn offset_of(layout: &StridedLayout, indices: &[MixedIndex]) -> Extent {
    let mut offset = layout.offset?;
    for (index, &stride) in indices.iter().zip(&layout.strides) {
        offset = offset.checked_add(product(index.as_static(), stride)?)?;
    }
    Some(offset)
}

impl Verify for SubView {
    fn verify(&self, ir: &Ir) -> Result {
        let op = *self;
        let source = self.source(ir);
        let result = self.result(ir);
        let shape = &memref_type(ir, source).shape;
        let layout = strided(ir, op, source)?;
        self.verify_lists(ir, shape.len(), shape.len())?;
        verify_same_elements(ir, op, source, result)?;
        let starts = self.offsets(ir);
        let sizes = self.sizes(ir);
        let steps = self.strides(ir);
        for (dim, &extent) in shape.iter().enumerate() {
            if let Some(extent) = extent
                && let Some(last) = last_index(starts[dim], sizes[dim], steps[dim])
            {
                let is_within = (0..extent).contains(&last);
                ensure!(ir, op, is_within, "is out of bounds in dimension {dim}");
            }
        }
        let offset = offset_of(&layout, &starts);
        let fits =
            follows(strided(ir, op, result)?.offset, offset) && self.match_dims(ir).is_some();
        ensure!(
            ir,
            op,
            fits,
            "does not give the sizes, strides and offset of '{}'",
            ir.ty(result)
        );
        Ok(())
    }
}

impl Interpret for SubView {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let source = Buffer::of(frame, self.source(ir))?;
        let kept = self.kept_dims(ir);
        let sizes = mixed::evaluate(frame, &self.sizes(ir))?;
        let steps = mixed::evaluate(frame, &self.strides(ir))?;
        let view = Buffer {
            address: source.address,
            offset: source.position(&mixed::evaluate(frame, &self.offsets(ir))?),
            sizes: kept.iter().map(|&dim| sizes[dim]).collect(),
            strides: kept
                .iter()
                .map(|&dim| source.strides[dim].wrapping_mul(steps[dim]))
                .collect(),
        };
        view.finish(frame)
    }
}

impl NameHint for SubView {
    fn name_hint(&self, _: &Ir) -> String {
        "subview".to_owned()
    }
}

impl Syntax for SubView {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let source = parser.operand()?;
        let fields = LIST_NAMES
            .iter()
            .map(|name| mixed::parse(parser, state, name))
            .collect::<Result<Vec<_>>>()?;
        mixed::parse_conversion(parser, state, source, &fields, "to")
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        printer.values(" ", "", &[self.source(ir)]);
        mixed::print(printer, "", &self.offsets(ir));
        mixed::print(printer, " ", &self.sizes(ir));
        mixed::print(printer, " ", &self.strides(ir));
        mixed::print_conversion(printer, self.into(), &LIST_NAMES, "to");
    }
}

impl Verify for ReinterpretCast {
    fn verify(&self, ir: &Ir) -> Result {
        let op = *self;
        let result = self.result(ir);
        let ty = memref_type(ir, result);
        let layout = strided(ir, op, result)?;
        self.verify_lists(ir, 1, ty.rank())?;
        ensure!(
            ir,
            op,
            ir.ty(self.source(ir)).element() == Some(ty.element),
            "cannot change the element type"
        );
        let claimed = [&[layout.offset], ty.shape.as_slice(), &layout.strides].concat();
        let given = [self.offsets(ir), self.sizes(ir), self.strides(ir)].concat();
        let fits = claimed
            .into_iter()
            .zip(given)
            .all(|(claimed, given)| may_agree(claimed, given.as_static()));
        ensure!(
            ir,
            op,
            fits,
            "does not give the sizes, strides and offset of '{}'",
            ir.ty(result)
        );
        Ok(())
    }
}

impl Interpret for ReinterpretCast {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let view = Buffer {
            address: Buffer::of(frame, self.source(ir))?.address,
            offset: mixed::evaluate(frame, &self.offsets(ir))?[0],
            sizes: mixed::evaluate(frame, &self.sizes(ir))?,
            strides: mixed::evaluate(frame, &self.strides(ir))?,
        };
        view.finish(frame)
    }
}

impl Syntax for ReinterpretCast {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let source = parser.operand()?;
        let mut fields = Vec::new();
        let introductions = [
            ["to", "offset", ":"],
            [",", "sizes", ":"],
            [",", "strides", ":"],
        ];
        for (name, introduction) in LIST_NAMES.into_iter().zip(introductions) {
            for token in introduction {
                parser.expect(token)?;
            }
            fields.push(mixed::parse(parser, state, name)?);
        }
        mixed::parse_conversion(parser, state, source, &fields, "to")
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        printer.values(" ", "", &[self.source(ir)]);
        mixed::print(printer, " to offset: ", &self.offsets(ir));
        mixed::print(printer, ", sizes: ", &self.sizes(ir));
        mixed::print(printer, ", strides: ", &self.strides(ir));
        mixed::print_conversion(printer, self.into(), &LIST_NAMES, "to");
    }
}
