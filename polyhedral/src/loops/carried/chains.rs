//! Conditional reductions: a select between running values becomes one between operands. That
//! shortens the recurrence, and is exact for floats too, except that a running value which starts
//! as a signalling NaN becomes a quiet one even if no condition holds.
//!
//! ```text
//! s = c ? s + x : s - y    =>    s = s + (c ? x : 0) - (c ? 0 : y)
//! ```

use rustc_hash::FxHashMap;
use terrace_dialects::arith::{self, Select};
use terrace_ir::prelude::*;

use crate::loops::edit::neutral;
use crate::nest::{Dependents, Facts, Link, Literal, Slot, positions};

/// The most ops that are followed for one carried value.
const MAX_STEPS: usize = 256;

/// Rewrites the selects between what `slot` receives and what it passes on, if there are only such
/// selects and links.
pub(super) fn select_operands(ir: &mut Ir, slot: Slot) -> Result {
    let mut walk = Walk {
        ir,
        dependents: Dependents::of(ir, slot.op, &[slot.received]),
        positions: positions(ir, slot.op.block(ir)),
        terms: Vec::new(),
        steps_left: MAX_STEPS,
    };
    for choice in walk.choices(slot).unwrap_or_default() {
        choice.rewrite(ir)?;
    }
    Ok(())
}

/// A link that runs only where all of `path` holds.
struct Term {
    link: Link,
    /// From the outermost condition inwards.
    path: Vec<Literal>,
}

impl Term {
    /// Builds the link on the running value `from`, with a neutral operand off its path.
    fn build(&self, builder: &mut Builder<'_>, from: Value) -> Value {
        let link = self.link;
        let ty = builder.ty(from);
        let otherwise = if link.is_subtracted {
            arith::zero(builder, ty)
        } else {
            neutral(builder, link.reduction, ty)
        };
        let mut operand = Facts::of(builder, &self.path).resolve(builder, link.operand);
        for literal in self.path.iter().rev() {
            operand = if literal.holds {
                Select::build(builder, literal.value, operand, otherwise)
            } else {
                Select::build(builder, literal.value, otherwise, operand)
            };
        }
        let mut mapping = Mapping::default();
        mapping.insert_all(&[link.from, link.operand], &[from, operand]);
        let copy = builder.insert_clone(link.op, &mut mapping);
        if ty.is_float() && !link.rounds() {
            // The flags may rule out the NaN or the infinity that is neutral for an extremum.
            builder.set_attr(copy, "fastmath", None);
        }
        builder.results(copy)[0]
    }
}

/// A select whose arms both come from the running value `base`.
struct Choice {
    select: Select,
    base: Value,
    /// The links of both arms, last first.
    terms: Vec<Term>,
}

impl Choice {
    fn rewrite(self, ir: &mut Ir) -> Result {
        let builder = &mut Builder::before(ir, self.select);
        let mut value = self.base;
        for term in self.terms.iter().rev() {
            value = term.build(builder, value);
        }
        ir.replace_op(self.select, &[value])
    }
}

/// Goes backwards through the running values.
struct Walk<'a> {
    ir: &'a Ir,
    dependents: Dependents,
    positions: FxHashMap<Op, usize>,
    /// The links passed so far.
    terms: Vec<Term>,
    steps_left: usize,
}

impl Walk<'_> {
    /// The outermost selects of `slot`, last first.
    fn choices(&mut self, slot: Slot) -> Option<Vec<Choice>> {
        let mut choices = Vec::new();
        let mut reduction = None;
        let mut value = slot.passed;
        while value != slot.received {
            let base = self.step_back(value, &[])?;
            let terms = std::mem::take(&mut self.terms);
            for term in &terms {
                if *reduction.get_or_insert(term.link.reduction) != term.link.reduction {
                    return None;
                }
            }
            if let Some(select) = self.ir.defined_by(value) {
                choices.push(Choice {
                    select,
                    base,
                    terms,
                });
            }
            value = base;
        }
        Some(choices)
    }

    /// The running value before `value`, for the iterations in which all of `path` holds.
    fn step_back(&mut self, value: Value, path: &[Literal]) -> Option<Value> {
        let ir = self.ir;
        self.steps_left = self.steps_left.checked_sub(1)?;
        if !self.dependents.contains(ir, value) {
            return None;
        }
        if let Some(chosen) = Facts::of(ir, path).chosen(ir, value) {
            return Some(chosen);
        }
        let Some(select) = ir.defined_by::<Select>(value) else {
            let link = Link::of(ir, value, &self.dependents)?;
            let path = path.to_vec();
            self.terms.push(Term { link, path });
            return Some(link.from);
        };

        let holds = Literal::holding(select.condition(ir));
        if self.dependents.contains(ir, holds.value) {
            return None;
        }
        let paths = [holds, holds.negated()].map(|outcome| [path, &[outcome]].concat());
        let mut arms = [select.if_true(ir), select.if_false(ir)];
        while arms[0] != arms[1] {
            let later = usize::from(self.position(arms[1]) > self.position(arms[0]));
            arms[later] = self.step_back(arms[later], &paths[later])?;
        }
        Some(arms[0])
    }

    fn position(&self, value: Value) -> Option<usize> {
        self.positions.get(&self.ir.defining_op(value)?).copied()
    }
}
