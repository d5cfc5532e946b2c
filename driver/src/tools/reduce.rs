//! Shrinking a module while a test still accepts it.
//!
//! Edits need not keep the program's meaning, only its validity, and the verifier judges that. They
//! know ops through traits alone. Many edits are tried at once, then half as many, down to one at a
//! time.

use terrace_ir::{
    Attr, AttrKind, AttrValue, Builder, ConstantLike, ControlFlow, InsertPoint, Ir, Op, Region,
    Trait, Type, Value, with_stack,
};
use terrace_passes::transforms::remove_unreachable_blocks;

#[derive(Clone, Copy)]
enum Edit {
    /// Erases the op. Its users get an operand of it, or failing that a zero.
    Bypass,
    /// Erases the op. Its users get a zero.
    Zero,
    /// Puts the contents of a region in the op's place.
    Unwrap(Region),
    /// Makes a branch always take the successor at that position.
    Jump(usize),
    /// Puts the target of a jump in the jump's place, if nothing else goes there.
    Merge,
    /// Makes the operand at that position a zero.
    ZeroOperand(usize),
    /// Takes an unused argument from a function.
    DropArgument(Value),
    /// Takes the last result from a function.
    DropResult,
    DropAttribute(&'static str),
}

/// An edit and its op. Handles mean the same in a copy of the module.
struct Candidate {
    /// The stand-ins that lead to the op's storage.
    path: Vec<Op>,
    op: Op,
    edit: Edit,
}

/// A family of edits that are tried together.
#[derive(Clone, Copy)]
enum Strategy {
    EraseSymbols,
    BypassOps,
    ZeroOps,
    UnwrapRegions,
    FixBranches,
    MergeBlocks,
    ZeroOperands,
    ShrinkSignatures,
    DropAttributes,
}

impl Strategy {
    /// The boldest come first.
    const ALL: [Self; 9] = [
        Self::EraseSymbols,
        Self::BypassOps,
        Self::ZeroOps,
        Self::UnwrapRegions,
        Self::FixBranches,
        Self::MergeBlocks,
        Self::ZeroOperands,
        Self::ShrinkSignatures,
        Self::DropAttributes,
    ];

    /// Its edits that apply to `op`.
    fn edits(self, ir: &Ir, op: Op) -> Vec<Edit> {
        let is_root = op == ir.root();
        let successors = ir.successors(op).len();
        match self {
            Self::EraseSymbols if !is_root && ir.symbol_name(op).is_some() => vec![Edit::Zero],
            Self::BypassOps if is_erasable(ir, op) => vec![Edit::Bypass],
            Self::ZeroOps if is_erasable(ir, op) => vec![Edit::Zero],
            Self::UnwrapRegions if !is_root => {
                ir.regions(op).iter().copied().map(Edit::Unwrap).collect()
            }
            Self::FixBranches if successors > 1 => (0..successors).map(Edit::Jump).collect(),
            Self::MergeBlocks if ir.has_trait(op, Trait::Jump) => vec![Edit::Merge],
            Self::ZeroOperands => {
                let operands = ir.operands(op);
                let computed = (0..operands.len()).filter(|&at| is_computed(ir, operands[at]));
                computed.map(Edit::ZeroOperand).collect()
            }
            Self::ShrinkSignatures
                if is_root
                    && ir.signature(op).is_some()
                    && let Some(entry) = ir.body() =>
            {
                let arguments = ir.args(entry).iter().copied().map(Edit::DropArgument);
                arguments.chain([Edit::DropResult]).collect()
            }
            Self::DropAttributes => {
                let is_optional =
                    |name: &&str| ir.kind(op).attr_spec(name).is_none_or(|spec| spec.optional);
                let names = ir.attrs(op).entries().iter().map(|(name, _)| name.as_str());
                names.filter(is_optional).map(Edit::DropAttribute).collect()
            }
            _ => Vec::new(),
        }
    }
}

fn is_computed(ir: &Ir, value: Value) -> bool {
    ir.constant(value).is_none()
}

fn is_erasable(ir: &Ir, op: Op) -> bool {
    op != ir.root() && !ir.has_trait(op, Trait::Terminator)
}

/// The smallest valid module that could be made from `module` and that `is_interesting` accepts.
pub fn reduce(mut module: Ir, mut is_interesting: impl FnMut(&Ir) -> bool) -> Ir {
    loop {
        let start = size(&module);
        for strategy in Strategy::ALL {
            shrink(&mut module, strategy, &mut is_interesting);
        }
        if size(&module) == start {
            return module;
        }
    }
}

fn shrink(module: &mut Ir, strategy: Strategy, is_interesting: &mut impl FnMut(&Ir) -> bool) {
    let mut count = usize::MAX;
    while count > 1 {
        let mut candidates = Vec::new();
        collect(module, &[], strategy, &mut candidates);
        count = count.min(2 * candidates.len()).div_ceil(2);
        // From the end, so that users go before what they use.
        candidates.reverse();
        for batch in candidates.chunks(count.max(1)) {
            let mut smaller = module.clone();
            let mut has_changed = false;
            for candidate in batch {
                has_changed |= candidate.apply(&mut smaller).is_some();
            }
            if has_changed
                && smaller.verify().is_ok()
                && size(&smaller) < size(module)
                && is_interesting(&smaller)
            {
                *module = smaller;
            }
        }
    }
}

/// Every accepted edit lowers this, so the search ends. The second field only breaks ties.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Size {
    /// Ops and operands that are no constants, and edges.
    complexity: usize,
    /// All ops, operands, attributes and arguments.
    parts: usize,
}

fn size(ir: &Ir) -> Size {
    let mut total = Size::default();
    total.parts += ir.body().map_or(0, |entry| ir.args(entry).len());
    for op in ir.descendants(ir.root()).chain([ir.root()]) {
        let operands = ir.operands(op);
        total.complexity += usize::from(!ir.implements::<dyn ConstantLike>(op));
        total.complexity += operands.iter().filter(|&&it| is_computed(ir, it)).count();
        total.complexity += ir.successors(op).len();
        total.parts += 1 + operands.len() + ir.attrs(op).entries().len();
    }
    for child in ir.children() {
        let inner = with_stack(|| size(child));
        total.complexity += inner.complexity;
        total.parts += inner.parts;
    }
    total
}

fn collect(ir: &Ir, path: &[Op], strategy: Strategy, candidates: &mut Vec<Candidate>) {
    for op in std::iter::once(ir.root()).chain(ir.descendants(ir.root())) {
        candidates.extend(strategy.edits(ir, op).into_iter().map(|edit| Candidate {
            path: path.to_vec(),
            op,
            edit,
        }));
        if let Some(nested) = ir.nested(op) {
            collect(nested, &[path, &[op]].concat(), strategy, candidates);
        }
    }
}

impl Candidate {
    fn apply(&self, module: &mut Ir) -> Option<()> {
        let mut ir = module;
        for &stand_in in &self.path {
            if ir.is_erased(stand_in) {
                return None;
            }
            ir = ir.nested_mut(stand_in)?;
        }
        let op = self.op;
        if ir.is_erased(op) {
            return None;
        }
        match self.edit {
            Edit::Bypass => replace(ir, op, ir.operands(op).to_vec()),
            Edit::Zero => replace(ir, op, Vec::new()),
            Edit::Unwrap(region) => unwrap(ir, op, region),
            Edit::Jump(position) => jump(ir, op, position),
            Edit::Merge => merge(ir, op),
            Edit::ZeroOperand(position) => {
                let zero = stand_in(ir, op, ir.ty(ir.operands(op)[position]), &[])?;
                ir.set_operand(op, position, zero);
                Some(())
            }
            Edit::DropArgument(arg) => {
                let position = ir.args(ir.body()?).iter().position(|&other| other == arg)?;
                ir.remove_arg(ir.body()?, position).ok()?;
                retype(ir, &ir.signature(op)?.results)
            }
            Edit::DropResult => drop_result(ir),
            Edit::DropAttribute(name) => {
                ir.set_attr(op, name, None);
                Some(())
            }
        }
    }
}

/// One of `choices` that has type `ty`, or else a zero built before `op`.
fn stand_in(ir: &mut Ir, op: Op, ty: Type, choices: &[Value]) -> Option<Value> {
    choices
        .iter()
        .copied()
        .find(|&choice| ir.ty(choice) == ty)
        .or_else(|| Builder::before(ir, op).zero(ty))
}

fn replace(ir: &mut Ir, op: Op, choices: Vec<Value>) -> Option<()> {
    let used: Vec<Value> = ir
        .results(op)
        .iter()
        .copied()
        .filter(|&result| ir.is_used(result))
        .collect();
    for result in used {
        let replacement = stand_in(ir, op, ir.ty(result), &choices)?;
        // One constant for another is no progress.
        if ir.implements::<dyn ConstantLike>(op) {
            return None;
        }
        ir.replace_uses(result, replacement);
    }
    ir.erase_op(op).ok()
}

fn unwrap(ir: &mut Ir, op: Op, region: Region) -> Option<()> {
    let block = ir
        .entry_block(region)
        .filter(|&entry| ir.next_block(entry).is_none())?;
    let terminator = ir.terminator(block)?;
    let operands = ir.operands(op).to_vec();
    let args: Option<Vec<Value>> = ir
        .types(ir.args(block))
        .into_iter()
        .map(|ty| stand_in(ir, op, ty, &operands))
        .collect();
    ir.inline_block(block, InsertPoint::Before(op), &args?);
    let yielded = ir.operands(terminator).to_vec();
    ir.erase_op(terminator).ok()?;
    if ir.types(&yielded) == ir.types(ir.results(op)) {
        ir.replace_op(op, &yielded).ok()
    } else {
        replace(ir, op, yielded)
    }
}

fn jump(ir: &mut Ir, op: Op, position: usize) -> Option<()> {
    let dialect = ir.context().registry().dialect(ir.kind(op).dialect())?;
    let kind = *dialect
        .ops
        .iter()
        .find(|kind| kind.has_trait(Trait::Jump))?;
    let target = ir.successor(op, position);
    Builder::before(ir, op).jump(kind, target);
    ir.erase_op(op).ok()?;
    remove_unreachable_blocks(ir).ok().map(drop)
}

fn merge(ir: &mut Ir, jump: Op) -> Option<()> {
    let block = ir.parent_block(jump)?;
    let target = ir.successor(jump, 0);
    if target.block == block
        || ir
            .analysis::<ControlFlow>()
            .predecessors(target.block)
            .len()
            > 1
    {
        return None;
    }
    ir.erase_op(jump).ok()?;
    ir.inline_block(target.block, InsertPoint::End(block), &target.args);
    Some(())
}

fn drop_result(function: &mut Ir) -> Option<()> {
    let (_, results) = function.signature(function.root())?.results.split_last()?;
    let terminators = function
        .blocks(function.body_region())
        .filter_map(|block| function.terminator(block));
    let returns: Vec<Op> = terminators
        .filter(|&op| function.has_trait(op, Trait::Yields))
        .collect();
    for op in returns {
        let kept = function.operands(op).get(..results.len())?.to_vec();
        function.set_operand_group(op, 0, &kept);
    }
    retype(function, results)
}

/// Gives a function the type that its entry block and `results` make.
fn retype(function: &mut Ir, results: &[Type]) -> Option<()> {
    let ty = Type::function(&function.types(function.args(function.body()?)), results);
    let holds_signature =
        |attr: Attr| matches!(attr.kind(), AttrKind::Type(ty) if ty.as_function().is_some());
    let (name, _) = function
        .attrs(function.root())
        .entries()
        .iter()
        .find(|(_, attr)| holds_signature(*attr))?;
    function.set_attr(function.root(), name, ty.to_attr());
    Some(())
}
