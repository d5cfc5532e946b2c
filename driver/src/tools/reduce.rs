//! Shrinking a module while a test still accepts it.
//!
//! Edits need not keep the program's meaning, only its validity, and the verifier judges that. They know ops through
//! traits alone. Many edits are tried at once, then half as many, down to one at a time.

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

/// Lists some of the edits that apply to an op.
type Strategy = fn(&Ir, Op) -> Vec<Edit>;

/// The boldest come first.
const STRATEGIES: [Strategy; 9] = [
    |ir, op| {
        Vec::from_iter(
            ir.symbol_name(op)
                .filter(|_| op != ir.root())
                .map(|_| Edit::Zero),
        )
    },
    |ir, op| Vec::from_iter(is_erasable(ir, op).then_some(Edit::Bypass)),
    |ir, op| Vec::from_iter(is_erasable(ir, op).then_some(Edit::Zero)),
    |ir, op| {
        ir.regions(op)
            .iter()
            .filter(|_| op != ir.root())
            .map(|&region| Edit::Unwrap(region))
            .collect()
    },
    |ir, op| {
        (0..ir.successors(op).len())
            .filter(|_| ir.successors(op).len() > 1)
            .map(Edit::Jump)
            .collect()
    },
    |ir, op| Vec::from_iter(ir.has_trait(op, Trait::Jump).then_some(Edit::Merge)),
    |ir, op| {
        (0..ir.operands(op).len())
            .filter(|&at| is_computed(ir, ir.operands(op)[at]))
            .map(Edit::ZeroOperand)
            .collect()
    },
    |ir, op| match ir
        .body()
        .filter(|_| op == ir.root() && ir.signature(op).is_some())
    {
        Some(entry) => ir
            .args(entry)
            .iter()
            .map(|&arg| Edit::DropArgument(arg))
            .chain([Edit::DropResult])
            .collect(),
        None => Vec::new(),
    },
    |ir, op| {
        let names = ir.attrs(op).entries().iter().map(|(name, _)| name.as_str());
        names
            .filter(|name| ir.kind(op).attr_spec(name).is_none_or(|spec| spec.optional))
            .map(Edit::DropAttribute)
            .collect()
    },
];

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
        for strategy in STRATEGIES {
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
            let applied = batch
                .iter()
                .filter_map(|candidate| candidate.apply(&mut smaller))
                .count();
            if applied > 0
                && smaller.verify().is_ok()
                && size(&smaller) < size(module)
                && is_interesting(&smaller)
            {
                *module = smaller;
            }
        }
    }
}

/// Every accepted edit lowers this, so the search ends. A constant is simpler than any other op.
fn size(ir: &Ir) -> (usize, usize) {
    let own = |op| {
        let computed = ir
            .operands(op)
            .iter()
            .filter(|&&operand| is_computed(ir, operand))
            .count();
        let weight = usize::from(!ir.implements::<dyn ConstantLike>(op))
            + computed
            + ir.successors(op).len();
        (
            weight,
            1 + ir.operands(op).len() + ir.attrs(op).entries().len(),
        )
    };
    let arguments = (0, ir.body().map_or(0, |entry| ir.args(entry).len()));
    let parts = with_stack(|| {
        ir.descendants(ir.root())
            .map(own)
            .chain(ir.children().map(size))
            .collect::<Vec<_>>()
    });
    parts
        .into_iter()
        .chain([own(ir.root())])
        .fold(arguments, |sum, part| (sum.0 + part.0, sum.1 + part.1))
}

fn collect(ir: &Ir, path: &[Op], strategy: Strategy, candidates: &mut Vec<Candidate>) {
    for op in std::iter::once(ir.root()).chain(ir.descendants(ir.root())) {
        candidates.extend(strategy(ir, op).into_iter().map(|edit| Candidate {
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
        let ir = self.path.iter().try_fold(module, |ir, &op| {
            if ir.is_erased(op) {
                None
            } else {
                ir.nested_mut(op)
            }
        })?;
        let op = Some(self.op).filter(|&op| !ir.is_erased(op))?;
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
        let replacement = stand_in(ir, op, ir.ty(result), &choices)
            .filter(|_| !ir.implements::<dyn ConstantLike>(op))?;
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
