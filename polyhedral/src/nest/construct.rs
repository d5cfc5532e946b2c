//! The part that an op plays in a loop nest, as its interfaces tell it.

use terrace_ir::prelude::*;

use super::Reference;

/// An op, reduced to what the loop optimiser needs to know of it.
#[non_exhaustive]
pub enum Construct {
    /// An affine [`CountedLoop`].
    Loop {
        /// One for each counter, the outermost first. Their steps are constants.
        ranges: Vec<LoopRange>,
        /// The block that repeats.
        body: Block,
        /// What the first iteration receives.
        initial: Vec<Value>,
    },
    /// A [`RegionBranch`] on an affine condition.
    Condition {
        /// Where the first branch is taken.
        set: IntegerSet,
        /// The expression of each constraint of `set`.
        sides: AppliedMap,
        /// The first branch.
        then: Option<Block>,
        /// The second.
        otherwise: Option<Block>,
    },
    /// A [`RegionBranch`] on a flag, of which nothing is known before the program runs.
    DataBranch,
    /// A [`MemoryAccess`] to one element of a memref, with its subscripts as the op states them.
    Access(Reference),
    /// An [`AffineValue`].
    Index(AppliedMap),
    /// Any other op without effects or regions.
    Pure,
}

/// Why an op is no [`Construct`]. Its text completes a sentence that starts with the op's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unmodelled {
    /// It is a parallel loop that combines what its iterations give.
    #[error("has reductions")]
    Reductions,
    /// It loads or stores a vector of elements.
    #[error("touches several elements at once")]
    SeveralElements,
    /// It has regions or ends a block, in a way that is not affine.
    #[error("is not affine control flow")]
    ControlFlow,
    /// It does something else to memory, or does not say what it does.
    #[error("has effects that are not those of an affine load or store")]
    Effects,
}

impl Construct {
    /// What `op` is.
    pub fn of(ir: &Ir, op: Op) -> Result<Self, Unmodelled> {
        if ir.has_trait(op, Trait::Terminator) {
            return Err(Unmodelled::ControlFlow);
        }
        if let Some(counted) = ir.interface::<dyn CountedLoop>(op) {
            return Self::of_loop(ir, op, &*counted);
        }
        if let Some(branch) = ir.interface::<dyn RegionBranch>(op) {
            return Self::of_branch(ir, op, branch.region_choice(ir));
        }
        if !ir.regions(op).is_empty() {
            return Err(Unmodelled::ControlFlow);
        }
        if !ir.has_trait(op, Trait::Pure) {
            return Reference::as_written(ir, op).map(Self::Access);
        }
        Ok(match ir.interface::<dyn AffineValue>(op) {
            Some(index) => Self::Index(index.affine_value(ir)),
            None => Self::Pure,
        })
    }

    fn of_loop(ir: &Ir, op: Op, counted: &dyn CountedLoop) -> Result<Self, Unmodelled> {
        if !counted.is_affine(ir) {
            return Err(Unmodelled::ControlFlow);
        }
        let ranges = counted.loop_ranges(ir).ok_or(Unmodelled::ControlFlow)?;
        if ranges
            .iter()
            .any(|range| range.step.as_constant().is_none())
        {
            return Err(Unmodelled::ControlFlow);
        }
        let initial = counted.initial_values(ir);
        if initial.len() != ir.results(op).len() {
            return Err(Unmodelled::Reductions);
        }
        Ok(Self::Loop {
            ranges,
            body: counted.loop_body(ir),
            initial,
        })
    }

    fn of_branch(ir: &Ir, op: Op, choice: RegionChoice) -> Result<Self, Unmodelled> {
        let regions = ir.regions(op);
        let has_several_blocks = |&region: &Region| ir.blocks(region).nth(1).is_some();
        if regions.iter().any(has_several_blocks) {
            return Err(Unmodelled::ControlFlow);
        }
        let block = |position: usize| ir.entry_block(*regions.get(position)?);
        match choice {
            RegionChoice::Affine { set, operands } => Ok(Self::Condition {
                set,
                sides: AppliedMap::new(set.to_map(), &operands),
                then: block(0),
                otherwise: block(1),
            }),
            RegionChoice::Flag(_) => Ok(Self::DataBranch),
            _ => Err(Unmodelled::ControlFlow),
        }
    }
}
