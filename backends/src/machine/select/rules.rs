//! Tables of selection rules, and how they are matched.

use rustc_hash::FxHashMap;
use terrace_ir::prelude::*;

use super::{Select, VReg};

/// Selects an op, or gives `None` without adding anything if it does not match.
pub type Rule<S> = fn(&mut S, Op) -> Option<Result>;

/// A rule and the ops that it is for. [`selection_table!`](crate::selection_table) writes these.
pub struct Row<S> {
    /// The kinds of ops.
    pub kinds: &'static [fn() -> OpKind],
    /// The rule.
    pub rule: Rule<S>,
}

/// Some of a target's rules, in the order in which they are tried.
pub type Table<S> = &'static [Row<S>];

type OpTest = fn(&Ir, Op) -> bool;

/// All of a target's rules.
pub struct Rules<S> {
    by_kind: FxHashMap<OpKind, Vec<Rule<S>>>,
    by_test: Vec<(OpTest, Rule<S>)>,
}

impl<S> Rules<S> {
    /// The rules of `tables`. Of two that match an op, the earlier wins.
    pub fn new(tables: &[Table<S>]) -> Self {
        let mut by_kind = FxHashMap::<_, Vec<_>>::default();
        for row in tables.iter().copied().flatten() {
            for kind in row.kinds {
                by_kind.entry(kind()).or_default().push(row.rule);
            }
        }
        let by_test = Vec::new();
        Self { by_kind, by_test }
    }

    /// Adds a rule for the ops that are in no table and pass `test`, such as those of an interface.
    #[must_use]
    pub fn with_fallback(mut self, test: fn(&Ir, Op) -> bool, rule: Rule<S>) -> Self {
        self.by_test.push((test, rule));
        self
    }

    /// The rules to try on `op`.
    pub(super) fn for_op(&self, ir: &Ir, op: Op) -> &[Rule<S>] {
        if let Some(rules) = self.by_kind.get(&ir.kind(op)) {
            return rules;
        }
        match self.by_test.iter().find(|(test, _)| test(ir, op)) {
            Some((_, rule)) => std::slice::from_ref(rule),
            None => &[],
        }
    }
}

/// What the right side of a rule can give: a register for each result, nothing, or an error.
pub trait Outcome {
    /// Binds the results of `op`.
    fn bind_results(self, selector: &mut impl Select, op: Op) -> Result;
}

impl Outcome for () {
    fn bind_results(self, _: &mut impl Select, _: Op) -> Result {
        Ok(())
    }
}

impl Outcome for VReg {
    fn bind_results(self, selector: &mut impl Select, op: Op) -> Result {
        [self].bind_results(selector, op)
    }
}

impl<const N: usize> Outcome for [VReg; N] {
    fn bind_results(self, selector: &mut impl Select, op: Op) -> Result {
        for (position, register) in self.into_iter().enumerate() {
            selector.bind(selector.ir.results(op)[position], register);
        }
        Ok(())
    }
}

impl<T: Outcome> Outcome for Result<T> {
    fn bind_results(self, selector: &mut impl Select, op: Op) -> Result {
        self?.bind_results(selector, op)
    }
}

/// Writes a [`Table`] of selection rules, one a line. It needs Terrace's prelude in scope.
///
/// ```text
/// const RULES: Table<Selector> = selection_table! { |s: Selector|
///     arith::AddI | cfg::PtrAdd (x, small(k)) => s.with_immediate(Addi, x, k);
///     arith::AddI | cfg::PtrAdd (x, y) => s.binary(Add, x, y);
///     arith::SubI(constant(0), x) => s.unary(Neg, x);
///     arith::MulI(x, y) if s.bits(x) <= 32 => s.binary(Mulw, x, y);
///     cfg::Load(pointer) as load => s.load_from(pointer, load.offset(&s.ir));
/// };
/// ```
///
/// | Part | Means |
/// |---|---|
/// | `A \| B` | the ops that the rule is for |
/// | `x`, `_` | any operand, as a [`Value`] |
/// | `small(k)` | an operand for which `s.small(operand)` gives `Some`, with the pattern `k` inside |
/// | `..` | any further operands |
/// | `as load` | the op itself, in its own type |
/// | `if ...` | a further condition |
/// | `=> ...` | code that adds instructions and gives an [`Outcome`] |
#[macro_export]
macro_rules! selection_table {
    (
        |$s:ident: $selector:ty|
        $(
            $($first:ident)::+ $(| $($other:ident)::+)* ($($operands:tt)*)
            $(as $typed:ident)? $(if $guard:expr)? => $body:expr;
        )*
    ) => {
        &[$($crate::machine::Row::<$selector> {
            kinds: &[<$($first)::+ as OpType>::kind $(, <$($other)::+ as OpType>::kind)*],
            rule: |$s, op| {
                $crate::selection_table!(@operands $s, op, 0; $($operands)*);
                $crate::selection_table!(@typed op, $($first)::+ $(, $typed)?);
                $(let true = $guard else { return None };)?
                let outcome = $body;
                Some($crate::machine::Outcome::bind_results(outcome, $s, op))
            },
        },)*]
    };

    (@typed $op:ident, $ty:ty) => {};
    (@typed $op:ident, $ty:ty, $name:ident) => {
        let $name = <$ty as OpType>::from_op_unchecked($op);
    };

    (@operands $s:ident, $op:ident, $position:expr;) => {
        if $s.ir.own_operands($op).get($position).is_some() {
            return None;
        }
    };
    (@operands $s:ident, $op:ident, $position:expr; ..) => {};
    (@operands $s:ident, $op:ident, $position:expr;
        $matcher:ident($pattern:pat) $(, $($rest:tt)*)?
    ) => {
        let operand = *$s.ir.own_operands($op).get($position)?;
        #[allow(clippy::question_mark, reason = "the pattern may not match")]
        let Some($pattern) = $s.$matcher(operand) else {
            return None;
        };
        $crate::selection_table!(@operands $s, $op, $position + 1; $($($rest)*)?);
    };
    (@operands $s:ident, $op:ident, $position:expr; $name:tt $(, $($rest:tt)*)?) => {
        let $name = *$s.ir.own_operands($op).get($position)?;
        $crate::selection_table!(@operands $s, $op, $position + 1; $($($rest)*)?);
    };
}
