//! The ops that a region may hold, reduced to what scheduling needs to know of them.

use terrace_dialects::affine::{self, AppliedMap, Range};
use terrace_dialects::memref::{self, alias};
use terrace_ir::{Block, Ir, LoopLike, Op, Trait, Value};

pub(super) enum Construct {
    /// Nested loops, one for each range, whose variables are the first arguments of `body`.
    Loop {
        ranges: Vec<Range>,
        body: Block,
        initial: Vec<Value>,
    },
    Branch {
        sides: AppliedMap,
        equalities: Vec<bool>,
        then: Block,
        otherwise: Option<Block>,
    },
    Access {
        buffer: Value,
        subscripts: AppliedMap,
        stored: Option<Value>,
    },
    Apply(AppliedMap),
    /// Any other op without effects or regions.
    Pure,
}

impl Construct {
    /// What `op` is, or the end of a sentence about it that says why it cannot be in a region.
    pub(super) fn of(ir: &Ir, op: Op) -> Result<Self, &'static str> {
        let block = |region: usize| ir.entry_block(ir.regions(op)[region]);
        let body = || block(0).ok_or("has no body");
        let access = |buffer, subscripts, stored| {
            Ok(Self::Access {
                buffer,
                subscripts,
                stored,
            })
        };
        if let Some(counted) = ir.cast::<affine::For>(op) {
            let range = Range {
                lower: counted.lower(ir),
                upper: counted.upper(ir),
                step: counted.step(ir),
            };
            Ok(Self::Loop {
                ranges: vec![range],
                body: body()?,
                initial: counted.inits(ir).to_vec(),
            })
        } else if let Some(parallel) = ir.cast::<affine::Parallel>(op) {
            let ranges = ir
                .results(op)
                .is_empty()
                .then(|| parallel.ranges(ir))
                .ok_or("has reductions")?;
            Ok(Self::Loop {
                ranges,
                body: body()?,
                initial: Vec::new(),
            })
        } else if let Some(branch) = ir.cast::<affine::If>(op) {
            let equalities = branch
                .condition(ir)
                .constraints()
                .iter()
                .map(|row| row.is_equality)
                .collect();
            Ok(Self::Branch {
                sides: branch.applied(ir),
                equalities,
                then: body()?,
                otherwise: block(1),
            })
        } else if let Some(found) = affine::ArrayRef::of(ir, op) {
            if ir.ty(found.memref).element() != Some(ir.ty(found.value)) {
                return Err("touches several elements at once");
            }
            access(
                found.memref,
                found.subscripts,
                found.is_store.then_some(found.value),
            )
        } else if let Some(load) = ir.cast::<memref::Load>(op) {
            access(
                load.memref(ir),
                AppliedMap::identity(load.indices(ir)),
                None,
            )
        } else if let Some(store) = ir.cast::<memref::Store>(op) {
            access(
                store.memref(ir),
                AppliedMap::identity(store.indices(ir)),
                Some(store.value(ir)),
            )
        } else if let Some(apply) = ir.cast::<affine::Apply>(op) {
            Ok(Self::Apply(apply.applied(ir)))
        } else if !ir.regions(op).is_empty() || ir.has_trait(op, Trait::Terminator) {
            Err("is not affine control flow")
        } else if ir.has_trait(op, Trait::Pure) {
            Ok(Self::Pure)
        } else {
            Err("has effects that are not those of an affine load or store")
        }
    }
}

/// Whether `op` is a loop or has one within it.
pub(crate) fn holds_loop(ir: &Ir, op: Op) -> bool {
    [op].into_iter()
        .chain(ir.descendants(op))
        .any(|op| ir.implements::<dyn LoopLike>(op))
}

/// Whether different subscripts of `buffer` are sure to be different addresses.
pub(super) fn has_distinct_cells(ir: &Ir, buffer: Value) -> bool {
    // A slice whose steps are not zero has the property if its source has, even where its type cannot show it.
    let source = |&view: &Value| match ir.defined_by::<memref::SubView>(view) {
        Some(slice) => {
            let advances = slice
                .strides(ir)
                .iter()
                .all(|step| step.as_static().is_some_and(|step| step != 0));
            advances.then(|| slice.source(ir))
        }
        None => ir
            .defined_by::<memref::Cast>(view)
            .map(|cast| cast.source(ir)),
    };
    std::iter::successors(Some(buffer), source).any(|view| {
        ir.ty(view)
            .as_memref()
            .is_some_and(alias::has_distinct_elements)
    })
}
