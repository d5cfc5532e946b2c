//! Whether memrefs share memory: proofs where the IR gives one, and tests at run time where it does not.

use terrace_ir::prelude::*;

use super::{DistinctObjects, ExtractAlignedPointerAsIndex, ExtractStridedMetadata};
use crate::arith::{self, AddI, AndI, CmpI, IntPredicate, MaxSI, MinSI, MulI, OrI, SubI};
use crate::scf;

/// Where a buffer that is no view comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Allocation,
    Global(SymbolRef),
    Argument { is_unaliased: bool },
    Unknown,
}

fn origin(ir: &Ir, buffer: Value) -> Origin {
    let allocated = Effect { kind: EffectKind::Allocate, on: Some(buffer) };
    match ir.def(buffer) {
        ValueDef::Result(op, _) if ir.has_trait(op, Trait::AddressOfSymbol) => ir
            .kind(op)
            .attrs
            .first()
            .and_then(|spec| ir.attr(op, spec.name)?.get())
            .map_or(Origin::Unknown, Origin::Global),
        ValueDef::Result(op, _) if ir.own_effects(op).is_some_and(|all| all.contains(&allocated)) => Origin::Allocation,
        ValueDef::Argument(block, index) if ir.body() == Some(block) => {
            let all = ir.attr(ir.root(), "arg_attrs").and_then(Attr::get::<Vec<Dictionary>>);
            let attrs = all.and_then(|all| all.get(index as usize).copied());
            Origin::Argument { is_unaliased: attrs.is_some_and(|attrs| attrs.get("llvm.noalias").is_some()) }
        }
        _ => Origin::Unknown,
    }
}

/// The buffer under `memref`, then, if that is a result of `distinct_objects`, the one under its operand, and so on.
fn ancestry(ir: &Ir, memref: Value) -> Vec<Value> {
    let promised_of = |&buffer: &Value| match ir.def(buffer) {
        ValueDef::Result(op, index) if ir.has_trait(op, Trait::DistinctResults) => {
            Some(ir.underlying_buffer(ir.operands(op)[index as usize]))
        }
        _ => None,
    };
    std::iter::successors(Some(ir.underlying_buffer(memref)), promised_of).collect()
}

/// Whether a write through one of two memrefs or pointers may be seen through the other. It knows ops by their
/// traits and interfaces, so it serves for the buffers of any dialect.
pub fn may_overlap(ir: &Ir, first: Value, second: Value) -> bool {
    let (first, second) = (ancestry(ir, first), ancestry(ir, second));
    let promised_apart = |a: Value, b: Value| {
        a != b
            && ir
                .defining_op(a)
                .is_some_and(|op| ir.has_trait(op, Trait::DistinctResults) && ir.defining_op(b) == Some(op))
    };
    if first.iter().any(|&a| second.iter().any(|&b| promised_apart(a, b))) {
        return false;
    }
    let (first, second) = (first[first.len() - 1], second[second.len() - 1]);
    match (origin(ir, first), origin(ir, second)) {
        _ if first == second => true,
        (Origin::Unknown, _) | (_, Origin::Unknown) => true,
        (Origin::Global(first), Origin::Global(second)) => first == second,
        (first, second) => {
            let stands_alone = |origin| matches!(origin, Origin::Allocation | Origin::Argument { is_unaliased: true });
            !stands_alone(first) && !stands_alone(second)
        }
    }
}

/// Whether the type proves that different subscripts reach different elements. Strides such as `[0]` or `[1, 1]` do not.
pub fn has_distinct_elements(ty: &MemRefType) -> bool {
    if ty.layout.is_none() {
        return true;
    }
    let Some(layout) = ty.strided() else { return false };
    let dims = layout.strides.iter().zip(&ty.shape).filter(|(_, size)| size.is_none_or(|size| size > 1));
    let Some(mut dims) = dims.map(|(&stride, &size)| Some((stride?.unsigned_abs(), size))).collect::<Option<Vec<_>>>()
    else {
        return false;
    };
    dims.sort_unstable();
    // Each stride has to step over all that the smaller ones reach.
    let mut reach = Some(0u64);
    dims.into_iter().all(|(stride, size)| {
        let clears = reach.is_some_and(|reach| stride > reach);
        reach = reach.zip(size).and_then(|(reach, size)| reach.checked_add(stride.checked_mul(size as u64 - 1)?));
        clears
    })
}

/// The addresses, as `index` values, between which some memory lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteRange {
    /// The first byte.
    pub start: Value,
    /// One past the last.
    pub end: Value,
}

impl ByteRange {
    /// Whether [`build`](Self::build) works for memrefs of type `ty`.
    pub fn can_build(context: &Context, ty: Type) -> bool {
        ty.as_memref().is_some_and(|ty| ty.strided().is_some() && context.size_of(ty.element).is_some())
    }

    /// Builds the range of all elements of `memref`, unless it is unranked or has no strides.
    pub fn build(builder: &mut Builder<'_>, memref: Value) -> Option<Self> {
        let ty = builder.ty(memref);
        let size = builder.context().size_of(ty.element()?).filter(|_| Self::can_build(builder.context(), ty))?;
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
    pub fn build_disjoint(self, builder: &mut Builder<'_>, other: Self) -> Value {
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
