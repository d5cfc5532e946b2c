//! What a region shares with the code around it: which variables, in which direction, and which may overlap.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::Options;
use crate::syntax::Scop;
use crate::tokens::Token;
use crate::tree::{Expr, Storage, Uses, Variable, VariableId};
use crate::types::{CType, Scalar};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Passing {
    /// A scalar that the region only reads.
    Value,
    /// A scalar that it writes, and that has a value before it, or whose value is needed after it.
    Address {
        is_read: bool,
        is_kept: bool,
    },
    Array,
}

pub(crate) struct Interface<'a> {
    pub scop: &'a Scop,
    pub variables: &'a [Variable],
    pub options: &'a Options,
    pub uses: Uses,
    /// In the order of their declarations.
    pub parameters: BTreeMap<VariableId, Passing>,
    tokens: &'a [Token],
}

impl<'a> Interface<'a> {
    pub fn new(scop: &'a Scop, variables: &'a [Variable], tokens: &'a [Token], options: &'a Options) -> Self {
        let mut this =
            Self { scop, variables, options, tokens, uses: Uses::of(&scop.body), parameters: BTreeMap::new() };
        let local_arrays: Vec<_> = this.uses.all.iter().copied().filter(|&variable| this.is_local(variable)).collect();
        for length in local_arrays.into_iter().flat_map(|variable| this.shape(variable).1).flatten().collect::<Vec<_>>()
        {
            this.uses.add(length);
        }
        this.parameters =
            this.uses.all.iter().filter_map(|&variable| Some((variable, this.passing(variable)?))).collect();
        this
    }

    fn passing(&self, id: VariableId) -> Option<Passing> {
        let (variable, scop) = (&self.variables[id], self.scop);
        if self.is_local(id) {
            return scop.lasting.contains(&id).then_some(Passing::Address { is_read: false, is_kept: true });
        }
        if self.is_array(id) {
            return Some(Passing::Array);
        }
        if !self.uses.written.contains(&id) {
            return Some(Passing::Value);
        }
        let is_shared = self.is_exposed(id) || scop.may_repeat;
        let is_set = variable.is_initialized || variable.storage == Storage::Parameter;
        let is_read = is_shared || is_set || self.mentions(id, scop.function.start..scop.tokens.start).next().is_some();
        let is_kept = is_shared || self.mentions(id, scop.tokens.end..scop.function.end).next().is_some();
        (is_read || is_kept).then_some(Passing::Address { is_read, is_kept })
    }

    /// The tokens that may name the variable, its declaration aside.
    fn mentions(&self, id: VariableId, among: Range<usize>) -> impl Iterator<Item = usize> {
        let variable = &self.variables[id];
        among.filter(move |&at| at != variable.at && self.tokens[at].spelling() == variable.name)
    }

    fn outer_mentions(&self, id: VariableId) -> impl Iterator<Item = usize> {
        self.mentions(id, self.scop.function.clone()).filter(|at| !self.scop.tokens.contains(at))
    }

    pub fn shape(&self, id: VariableId) -> (Scalar, Vec<Option<&'a Expr>>) {
        self.variables[id].ty.shape().expect("a region names only numbers and arrays of them")
    }

    pub fn is_array(&self, id: VariableId) -> bool {
        !matches!(self.variables[id].ty, CType::Number(_))
    }

    /// Whether the region declares it.
    pub fn is_local(&self, id: VariableId) -> bool {
        self.scop.tokens.contains(&self.variables[id].at)
    }

    /// Whether it is a scalar with one value throughout the region.
    pub fn is_constant(&self, id: VariableId) -> bool {
        self.parameters.get(&id) == Some(&Passing::Value)
    }

    fn is_pointer(&self, id: VariableId) -> bool {
        matches!(self.variables[id].ty, CType::Pointer { .. })
    }

    /// Whether a pointer may hold the address of this scalar or array.
    fn is_exposed(&self, id: VariableId) -> bool {
        let follows_ampersand = |at: usize| {
            self.tokens[..at].iter().rev().find(|token| token.text != "(").is_some_and(|token| token.text == "&")
        };
        let variable = &self.variables[id];
        let escapes = || self.outer_mentions(id).any(|at| self.is_array(id) || follows_ampersand(at));
        variable.storage == Storage::Static || !variable.is_register && escapes()
    }

    /// Whether a pointer still has the value that the caller gave it, and no other pointer has been made from it.
    fn is_untouched_parameter(&self, id: VariableId) -> bool {
        self.variables[id].storage == Storage::Parameter && self.outer_mentions(id).next().is_none()
    }

    /// Whether the region may write through one of two different variables what it accesses through the other.
    pub fn may_conflict(&self, a: VariableId, b: VariableId) -> bool {
        let is_restrict = |id: VariableId| matches!(self.variables[id].ty, CType::Pointer { is_restrict: true, .. });
        let may_reach = |pointer, object: VariableId| {
            let is_out_of_reach =
                self.variables[object].storage != Storage::Static && self.is_untouched_parameter(pointer);
            self.is_exposed(object) && !is_restrict(pointer) && !is_out_of_reach
        };
        let is_shared = [a, b].iter().all(|&id| !self.is_local(id));
        let is_written = [a, b].iter().any(|id| self.uses.written.contains(id));
        let may_overlap = || match (self.is_pointer(a), self.is_pointer(b)) {
            (false, false) => false,
            (true, false) => may_reach(a, b),
            (false, true) => may_reach(b, a),
            // A plain pointer may have been made from a restricted one.
            (true, true) => match (is_restrict(a), is_restrict(b)) {
                (false, false) => true,
                (true, true) => false,
                _ if [a, b].iter().any(|&id| is_restrict(id) && self.variables[id].storage == Storage::Static) => true,
                _ => !self.is_untouched_parameter(a) && !self.is_untouched_parameter(b),
            },
        };
        a != b && is_shared && is_written && may_overlap()
    }

    /// The same where no test at run time can tell, so that C's rule on the types of accesses has to help.
    pub fn may_clobber(&self, a: VariableId, b: VariableId) -> bool {
        let (first, second) = (self.shape(a).0.ir(), self.shape(b).0.ir());
        let is_byte = |id| self.is_pointer(id) && self.shape(id).0.bits() == 8;
        self.may_conflict(a, b) && (first == second || is_byte(a) || is_byte(b) || self.options.loose_aliasing)
    }
}
