//! Forward substitution: what is known of the integer variables that a region writes.
//!
//! ```text
//! row = y * w; ... a[row + x]   =>   a[y * w + x]
//! ```
//!
//! The variable's cell always has its value too, so knowledge may be dropped at any point.

use std::cell::RefCell;
use std::collections::BTreeMap;

use terrace_dialects::IfBranch;
use terrace_ir::prelude::*;

use super::affine::Source;
use super::arrays::Element;
use super::bounds::Requirement;
use super::branches::Arm;
use super::maps::Dimension;
use super::values::to_index;
use super::{Attempt, Lowering};
use crate::tree::{Expr, Place, VariableId};

/// An integer as a polynomial.
#[derive(Clone, PartialEq)]
pub(super) struct Known {
    pub(super) value: AffineExpr,
    /// Whether the value has yet to be wrapped to the integer's type.
    pub(super) may_wrap: bool,
    /// What it presumes of the parameters. That is required once a subscript, a bound or a
    /// condition uses it.
    pub(super) needs: Vec<Requirement>,
}

impl Known {
    pub(super) fn exactly(value: AffineExpr) -> Self {
        Self {
            value,
            may_wrap: false,
            needs: Vec::new(),
        }
    }
}

pub(super) type Knowledge = BTreeMap<VariableId, Known>;

/// Keeps what holds on the `other` path too.
pub(super) fn meet(knowledge: &mut Knowledge, other: &Knowledge) {
    knowledge.retain(|variable, known| other.get(variable) == Some(known));
}

impl<'a> Lowering<'a> {
    /// What `read` gives, with what it would require as its needs.
    pub(super) fn deferring(
        &mut self,
        read: impl FnOnce(&mut Self) -> Option<AffineExpr>,
    ) -> Option<Known> {
        self.probe(|this| {
            let before = this.info.requirements.clone();
            let mut known = Known::exactly(read(this)?);
            known.needs = this.info.requirements.clone();
            known.needs.retain(|need| !before.contains(need));
            Some(known)
        })
    }

    /// The value of `known`, whose needs are required from now on.
    pub(super) fn rely_on(&mut self, known: &Known) -> AffineExpr {
        for need in &known.needs {
            self.add_requirement(need.clone());
        }
        known.value
    }

    /// What is known of a scalar once it has been assigned `source`.
    pub(super) fn value_to_remember(&mut self, place: &Place, source: &Expr) -> Option<Known> {
        if !place.subscripts.is_empty()
            || self.scope.predicate.is_some()
            || self.is_in_place(place.variable)
        {
            return None;
        }
        // A narrow variable is likely meant to wrap, so that a test would fail.
        if source.ty.bits() < 32 {
            let known = self.deferring(|this| this.affine(source))?;
            return known.needs.is_empty().then_some(known);
        }
        let mut known = self.deferring(|this| this.modular(source))?;
        known.may_wrap = self.wraps(source.ty);
        Some(known)
    }

    /// Notes that an integer has the value from before the region.
    pub(super) fn remember_initial_value(&mut self, variable: VariableId) {
        let ty = self.interface.element(variable);
        if ty.is_float() {
            return;
        }
        let text = format!("(long){}", self.interface.variables[variable].name);
        let source = Source::Initial(variable);
        let known = self.deferring(|this| this.parameter(text, source, ty));
        self.scope.known.extend(known.map(|it| (variable, it)));
    }

    /// Lets a new dimension stand for the value that an integer has here.
    pub(super) fn remember_as_data(&mut self, variable: VariableId) {
        let ty = self.interface.element(variable);
        let number = self.load(&Element::Affine(variable, Vec::new()));
        let value = to_index(&mut self.builder(), number, ty);
        let dimension = self.add_dimension(Dimension::Data { value, ty });
        self.scope.known.insert(variable, Known::exactly(dimension));
    }

    /// Has `choose` build the sides of a choice with `arm`. Each starts with what is known here,
    /// and what they all end with is known afterwards.
    pub(super) fn on_each_side(
        &mut self,
        arm: Arm<'_, 'a>,
        choose: impl FnOnce(&mut Self, Arm<'_, 'a>) -> Attempt<Vec<Value>>,
    ) -> Attempt {
        let entry = self.scope.known.clone();
        let exit: RefCell<Option<Knowledge>> = RefCell::new(None);
        choose(self, &|this: &mut Self, side: IfBranch| {
            this.scope.known = entry.clone();
            let values = arm(this, side)?;
            let known = &this.scope.known;
            meet(
                exit.borrow_mut().get_or_insert_with(|| known.clone()),
                known,
            );
            Ok(values)
        })?;
        self.scope.known = exit.into_inner().unwrap_or_default();
        Ok(())
    }
}
