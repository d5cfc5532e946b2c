//! Testing at run time that memrefs share no memory.

use terrace_ir::prelude::*;

use super::alias::may_overlap;
use super::{DistinctObjects, ExtractAlignedPointerAsIndex, ExtractStridedMetadata};
use crate::arith::{self, AddI, AndI, CmpI, IntPredicate, MaxSI, MinSI, MulI, OrI, SubI};
use crate::scf;

/// The addresses, as `index` values, between which some memory lies.
#[derive(Clone, Copy)]
struct ByteRange {
    start: Value,
    /// One past the last.
    end: Value,
}

impl ByteRange {
    /// Whether [`build`](Self::build) works for memrefs of type `ty`.
    fn can_build(context: &Context, ty: Type) -> bool {
        ty.as_memref().is_some_and(|ty| ty.strided().is_some() && context.size_of(ty.element).is_some())
    }

    /// Builds the range of all elements of `memref`, unless it is unranked or has no strides.
    fn build(builder: &mut Builder<'_>, memref: Value) -> Option<Self> {
        let ty = builder.ty(memref);
        let size = super::element_bytes(builder.context(), ty.element()?)
            .filter(|_| Self::can_build(builder.context(), ty))?;
        let [zero, one, size] = [0, 1, size as i64].map(|number| arith::index(builder, number));
        let parts = ExtractStridedMetadata::create(builder, memref);
        let mut first = parts.offset(builder);
        let mut past = AddI::build(builder, first, one);
        for (extent, stride) in parts.sizes(builder).to_vec().into_iter().zip(parts.strides(builder).to_vec()) {
            let last = SubI::build(builder, extent, one);
            let mut forwards = MulI::build(builder, last, stride);
            if super::memref_type(builder, memref).layout.is_some() {
                let backwards = MinSI::build(builder, forwards, zero);
                first = AddI::build(builder, first, backwards);
                forwards = MaxSI::build(builder, forwards, zero);
            }
            past = AddI::build(builder, past, forwards);
        }
        let base = ExtractAlignedPointerAsIndex::build(builder, memref);
        let [start, end] = [first, past].map(|elements| {
            let bytes = MulI::build(builder, elements, size);
            AddI::build(builder, base, bytes)
        });
        Some(Self { start, end })
    }

    /// Builds the `i1` that says whether the two share no byte.
    fn build_disjoint(self, builder: &mut Builder<'_>, other: Self) -> Value {
        let is_before = CmpI::build(builder, IntPredicate::Ule, self.end, other.start);
        let is_after = CmpI::build(builder, IntPredicate::Ule, other.end, self.start);
        OrI::build(builder, is_before, is_after)
    }
}

/// What has to be tested at run time before some memrefs can be taken to be distinct.
#[derive(Clone, Debug)]
pub struct OverlapTest {
    memrefs: Vec<Value>,
    /// The positions of those that may overlap while one is written.
    pairs: Vec<(usize, usize)>,
}

/// An `scf.if` on an [`OverlapTest`], whose branches are still to be filled.
#[derive(Clone, Debug)]
pub struct Versions {
    /// The op.
    pub choice: scf::If,
    /// The end of the branch for distinct memrefs, which yields nothing yet.
    pub checked: Op,
    /// The same for the other branch.
    pub fallback: Op,
    /// Each memref, and the one that stands for it in the first branch.
    pub distinct: Vec<(Value, Value)>,
}

impl OverlapTest {
    /// The test for code that makes these `accesses`: each a memref, and whether it is written.
    pub fn new(ir: &Ir, accesses: impl IntoIterator<Item = (Value, bool)>) -> Self {
        let (mut memrefs, mut written) = (Vec::new(), Vec::new());
        for (memref, writes) in accesses {
            if let Some(position) = memrefs.iter().position(|&known| known == memref) {
                written[position] |= writes;
            } else {
                memrefs.push(memref);
                written.push(writes);
            }
        }
        let pairs = (0..memrefs.len())
            .flat_map(|second| (0..second).map(move |first| (first, second)))
            .filter(|&(a, b)| (written[a] || written[b]) && may_overlap(ir, memrefs[a], memrefs[b]))
            .collect();
        Self { memrefs, pairs }
    }

    /// The memrefs, each once.
    pub fn memrefs(&self) -> &[Value] {
        &self.memrefs
    }

    /// How many pairs it compares. With none, no test is needed.
    pub fn pairs(&self) -> usize {
        self.pairs.len()
    }

    /// Whether the layouts allow it.
    pub fn can_build(&self, ir: &Ir) -> bool {
        let mut tested = self.pairs.iter().flat_map(|&(first, second)| [first, second]);
        tested.all(|position| ByteRange::can_build(ir.context(), ir.ty(self.memrefs[position])))
    }

    /// Builds the test and a choice with these `results`, unless no test is needed or possible.
    pub fn build(&self, builder: &mut Builder<'_>, results: &[Type]) -> Option<Versions> {
        if !self.can_build(builder) {
            return None;
        }
        let (mut ranges, mut all_apart) = (vec![None; self.memrefs.len()], None);
        for &(first, second) in &self.pairs {
            for position in [first, second] {
                ranges[position] = ranges[position].or_else(|| ByteRange::build(builder, self.memrefs[position]));
            }
            let apart = ranges[first]?.build_disjoint(builder, ranges[second]?);
            all_apart = Some(all_apart.map_or(apart, |others| AndI::build(builder, others, apart)));
        }
        let choice = scf::If::build(builder, all_apart?, results);
        let [checked, fallback] = [true, false].map(|holds| Op::from(choice.add_branch(builder, holds)));
        let types = builder.types(&self.memrefs);
        let promise = DistinctObjects::build(&mut builder.at(InsertPoint::Before(checked)), &self.memrefs, &types);
        let distinct = self.memrefs.iter().copied().zip(promise.results(builder).iter().copied()).collect();
        Some(Versions { choice, checked, fallback, distinct })
    }
}

/// Whether `op` runs only after an [`OverlapTest`] has failed. Such code is rarely worth optimising.
pub fn is_overlap_fallback(ir: &Ir, op: Op) -> bool {
    ir.ancestors(op).filter_map(|outer| ir.cast::<scf::If>(outer)).any(|choice| {
        let checked = || ir.entry_block(choice.then_region(ir)).into_iter().flat_map(|block| ir.ops(block));
        checked().any(|inner| ir.is::<DistinctObjects>(inner)) && !checked().any(|inner| ir.is_within(op, inner))
    })
}
