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
                let [offsets, sizes, strides] = lists.map(mixed::split);
                Self::build(builder, source, &offsets.1, &sizes.1, &strides.1, offsets.0, sizes.0, strides.0, ty)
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

    fn match_dims(self, ir: &Ir) -> Option<Vec<usize>> {
        let (source, result) = (
            memref_type(ir, self.source(ir)).strided()?,
            memref_type(ir, self.result(ir)),
        );
        let claimed: Vec<_> = result
            .shape
            .iter()
            .copied()
            .zip(result.strided()?.strides)
            .collect();
        let mut kept = Vec::new();
        for (dim, (size, step)) in self.sizes(ir).into_iter().zip(self.strides(ir)).enumerate() {
            let (size, stride) = (
                size.as_static(),
                product(source.strides[dim], step.as_static()),
            );
            match claimed.get(kept.len()) {
                Some(&next) if next.0 == size && follows(next.1, stride) => kept.push(dim),
                _ if size == Some(1) => {}
                _ => return None,
            }
        }
        (kept.len() == claimed.len()).then_some(kept)
    }
}

impl Verify for SubView {
    fn verify(&self, ir: &Ir) -> Result {
        let (op, source, result) = (*self, self.source(ir), self.result(ir));
        let (shape, layout) = (&memref_type(ir, source).shape, strided(ir, op, source)?);
        self.verify_lists(ir, shape.len(), shape.len())?;
        verify_same_elements(ir, op, source, result)?;
        let (starts, sizes, steps) = (self.offsets(ir), self.sizes(ir), self.strides(ir));
        for (dim, &extent) in shape.iter().enumerate() {
            let last = || {
                let distance = (sizes[dim].as_static().filter(|&size| size > 0)? - 1)
                    .saturating_mul(steps[dim].as_static()?);
                Some(starts[dim].as_static()?.saturating_add(distance))
            };
            let within = last()
                .zip(extent)
                .is_none_or(|(last, extent)| (0..extent).contains(&last));
            ensure!(ir, op, within, "is out of bounds in dimension {dim}");
        }
        let mut shifts = starts
            .iter()
            .zip(layout.strides)
            .map(|(start, stride)| product(start.as_static(), stride));
        let offset = layout
            .offset
            .and_then(|offset| shifts.try_fold(offset, |sum, shift| sum.checked_add(shift?)));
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
        let (source, kept) = (Buffer::of(frame, self.source(ir))?, self.kept_dims(ir));
        let (sizes, steps) = (
            mixed::evaluate(frame, &self.sizes(ir))?,
            mixed::evaluate(frame, &self.strides(ir))?,
        );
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
        let (op, result) = (*self, self.result(ir));
        let (ty, layout) = (memref_type(ir, result), strided(ir, op, result)?);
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
        let (source, mut fields) = (parser.operand()?, Vec::new());
        for (name, before) in LIST_NAMES.into_iter().zip([
            ["to", "offset", ":"],
            [",", "sizes", ":"],
            [",", "strides", ":"],
        ]) {
            before
                .into_iter()
                .try_for_each(|token| parser.expect(token))?;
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
