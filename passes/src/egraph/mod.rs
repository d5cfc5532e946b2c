//! Rewriting by equality saturation.
//!
//! ```text
//! t = x + y; r = t - y; s = r divsi 4     (where x >= 0)     =>     s = x divui 4
//! ```
//!
//! Each op gets a small e-graph of its own, a *window* on the pure ops that it is computed from.
//! All of those dominate it, so whatever is extracted may stand in its place, and the ranges that
//! hold there hold throughout. A window is opened only where some rule matches the IR as it is, so
//! ordinary code pays for one quick test an op.

mod cost;
mod extract;
mod matching;
mod window;

use std::cell::OnceCell;
use std::sync::Arc;

use terrace_dialects::cfg::WEIGHTS_ATTR;
use terrace_dialects::{arith, cfg};
use terrace_ir::prelude::*;

use self::cost::CostModel;
use self::window::{Saturation, Window};
use crate::analysis::{Interval, LocalRanges, Ranges};
use crate::rules::RuleSet;
use crate::walk;

/// Replaces pure scalar ops by the cheapest equivalent that the rules of the rule files lead to.
///
/// `--remarks` names the rules that fired.
#[pass("egraph", on = function)]
pub struct EGraphRewrite {
    /// The target whose costs count, or a name that rule files give costs on. Without one, typical
    /// costs do.
    target: Option<String>,
    /// The target's processor.
    cpu: Option<String>,
    /// Through how many ops a window looks back.
    #[default(4)]
    depth: usize,
    /// How many nodes a window may grow to.
    #[default(200)]
    max_nodes: usize,
    /// How many times the rules are applied to a window.
    #[default(8)]
    max_rounds: usize,
}

impl Pass for EGraphRewrite {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let shared = ir.context().clone();
        let rules = RuleSet::of(&shared)?;
        let rewriter = Rewriter {
            options: self,
            rules,
            costs: CostModel::new(
                shared.registry(),
                rules,
                self.target.as_deref(),
                self.cpu.as_deref(),
            )?,
            ranges: RangeSource::Function(OnceCell::new()),
        };
        let mut improved_branches = Vec::new();
        for op in walk::ops_by_dominance(ir) {
            if ir.is_erased(op) {
                continue;
            }
            if let Some(branch) = ir.cast::<cfg::CmpIBr>(op) {
                improved_branches.extend(rewriter.improve_fused(ir, branch, context)?);
            } else {
                rewriter.replace_if_cheaper(ir, op, context)?;
            }
        }
        // Only now, because the ranges refer to the branches.
        for improved in improved_branches {
            rewriter.replace_branch(ir, improved)?;
        }
        Ok(())
    }

    fn check_options(&self, context: &Context) -> Result<(), OptionError> {
        let registry = context.registry();
        let target = self.target.as_deref();
        let cpu = self.cpu.as_deref();
        // The rule files are read only if the answer depends on them.
        if registry.target_of_pass(target, cpu).is_err()
            && let Ok(rules) = RuleSet::of(context)
        {
            CostModel::new(registry, rules, target, cpu)?;
        }
        Ok(())
    }
}

/// Rewrites the ops within `scope` by `rules`, to what is cheapest in the lanes of a vector.
pub(crate) fn rewrite_for_lanes(
    ir: &mut Ir,
    scope: Op,
    rules: &RuleSet,
    context: &mut PassContext,
) -> Result {
    let rewriter = Rewriter {
        options: &EGraphRewrite::default(),
        rules,
        costs: CostModel::for_lanes(rules),
        ranges: RangeSource::Expressions(LocalRanges::default()),
    };
    for op in ir.descendants(scope).collect::<Vec<_>>() {
        if !ir.is_erased(op) && !shares_choice(ir, op) {
            rewriter.replace_if_cheaper(ir, op, context)?;
        }
    }
    Ok(())
}

/// Whether `op` is a select whose condition also chooses between other values. The search for the
/// position of a maximum is one whole, of which no half may change its form.
fn shares_choice(ir: &Ir, op: Op) -> bool {
    let Some(select) = ir.cast::<arith::Select>(op) else {
        return false;
    };
    let is_alike = |user| {
        ir.operands(user)
            .iter()
            .all(|it| ir.operands(op).contains(it))
    };
    !ir.users(select.condition(ir)).all(is_alike)
}

/// Where the conditions of rules get their ranges.
enum RangeSource {
    /// Computed once: a rewrite changes no value, and a new one is just not known.
    Function(OnceCell<Arc<Ranges>>),
    Expressions(LocalRanges),
}

impl RangeSource {
    fn at(&self, ir: &Ir, value: Value, anchor: Op) -> Option<Interval> {
        match self {
            Self::Function(ranges) => ranges.get_or_init(|| ir.analysis()).at(ir, value, anchor),
            Self::Expressions(ranges) => ranges.of(ir, value),
        }
    }
}

/// A branch with a fused compare, for which a cheaper condition has been built.
struct ImprovedBranch {
    branch: Op,
    /// An op whose operand is that condition, so that later rewrites keep it up to date.
    holder: Op,
}

struct Rewriter<'a> {
    options: &'a EGraphRewrite,
    rules: &'a RuleSet,
    costs: CostModel<'a>,
    ranges: RangeSource,
}

impl Rewriter<'_> {
    fn replace_if_cheaper(&self, ir: &mut Ir, op: Op, context: &mut PassContext) -> Result {
        let Some(better) = self.improve(ir, op, op, context) else {
            return Ok(());
        };
        ir.replace_uses(ir.results(op)[0], better);
        self.erase_unused(ir, op)
    }

    /// Builds something cheaper than `op`, by what is known just before `anchor`.
    fn improve(&self, ir: &mut Ir, op: Op, anchor: Op, context: &mut PassContext) -> Option<Value> {
        let mut rules = self.rules.rooted_at(ir.kind(op));
        if !rules.any(|rule| matching::may_match(ir, rule, op)) || !self.is_node(ir, op) {
            return None;
        }
        context.count("windows opened", 1);
        let mut window = Window::open(ir, self, op, &|value| self.ranges.at(ir, value, anchor));
        let Saturation { fired, is_complete } = window.saturate(self);
        if !is_complete {
            context.remark(
                ir.location(op),
                "stopped rewriting this op: its e-graph is at its limit",
            );
        }
        let better = window.extract(self, &mut Builder::before(ir, op))?;
        context.count("ops rewritten", 1);
        let means = if fired.is_empty() {
            "folding".to_owned()
        } else {
            fired.join(", ")
        };
        context.remark(
            ir.location(op),
            format_args!("rewrote '{}' by {means}", ir.name(op)),
        );
        Some(better)
    }

    /// Improves the compare within a branch.
    fn improve_fused(
        &self,
        ir: &mut Ir,
        branch: cfg::CmpIBr,
        context: &mut PassContext,
    ) -> Result<Option<ImprovedBranch>> {
        let predicate = branch.predicate(ir);
        let lhs = branch.lhs(ir);
        let rhs = branch.rhs(ir);
        if !ir.ty(lhs).is_signless_or_index() {
            return Ok(None);
        }
        let mut builder = Builder::before(ir, branch);
        let flag = arith::CmpI::build(&mut builder, predicate, lhs, rhs);
        let compare = builder.defining_op(flag).expect("it was just built");
        let better = self.improve(&mut builder, compare, branch.into(), context);
        builder.erase_op(compare)?;
        let Some(condition) = better else {
            return Ok(None);
        };
        let holder = builtin::UnrealizedConversionCast::build(&mut builder, &[condition], &[]);
        Ok(Some(ImprovedBranch {
            branch: branch.into(),
            holder: holder.into(),
        }))
    }

    fn replace_branch(
        &self,
        ir: &mut Ir,
        ImprovedBranch { branch, holder }: ImprovedBranch,
    ) -> Result {
        let condition = ir.operands(holder)[0];
        let if_true = ir.successor(branch, 0);
        let if_false = ir.successor(branch, 1);
        let plain = cfg::CondBr::build(
            &mut Builder::before(ir, branch),
            condition,
            if_true,
            if_false,
        );
        ir.set_attr(plain, WEIGHTS_ATTR, ir.attr(branch, WEIGHTS_ATTR));
        ir.erase_op(holder)?;
        self.erase_unused(ir, branch)
    }

    /// Whether `op` can be a node of an e-graph.
    fn is_node(&self, ir: &Ir, op: Op) -> bool {
        let is_scalar = |&value: &Value| ir.ty(value).scalar() == ir.ty(value);
        self.rules.is_pure(ir.kind(op))
            && matches!(ir.results(op), [result] if is_scalar(result))
            && ir.regions(op).is_empty()
            && ir.operands(op).len() == ir.kind(op).operands.len()
            && ir
                .kind(op)
                .operands
                .iter()
                .all(|spec| spec.arity == definition::Arity::One)
    }

    /// Erases `op`, and the pure ops that only it needed.
    fn erase_unused(&self, ir: &mut Ir, op: Op) -> Result {
        let mut pending = vec![op];
        while let Some(op) = pending.pop() {
            if !ir.is_erased(op) && !ir.results(op).iter().any(|&result| ir.is_used(result)) {
                let sources = ir
                    .operands(op)
                    .iter()
                    .filter_map(|&operand| ir.defining_op(operand));
                pending.extend(sources.filter(|&source| self.is_node(ir, source)));
                ir.erase_op(op)?;
            }
        }
        Ok(())
    }
}
