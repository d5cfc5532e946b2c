//! A region as a whole: where it may stand, and what it leaves to the code after it.

use std::collections::HashMap;

use super::jumps::structured;
use super::outline::Position;
use super::pragmas::Effect;
use super::{Meaning, Parser, Scop};
use crate::libm::is_library_function;
use crate::tree::{OrRefusal, Statement, VariableId, refuse};
use crate::types::CType;

impl Parser<'_> {
    /// Reads from the `#pragma scop` at the cursor up to its `#pragma endscop`.
    pub(super) fn scop(&mut self, position: Position) -> OrRefusal<Scop> {
        let start = self.at;
        let end = (start..self.function_body.end).find(|&at| self.tokens[at].is_pragma("endscop"));
        self.region = start..end.unwrap_or(self.function_body.end);
        let scopes = self.scopes.clone();
        let mut moved = Vec::new();
        loop {
            self.newly_moved = None;
            self.inlined.clear();
            self.pointers.clear();
            let scop = self.scop_that_moves(&moved, position);
            let Some(pointer) = self
                .newly_moved
                .filter(|&pointer| !self.is_exposed(pointer))
            else {
                self.region = 0..0;
                self.pointers.clear();
                return scop;
            };
            moved.push(pointer);
            self.at = start;
            self.scopes = scopes.clone();
        }
    }

    /// The same, knowing that the region changes the `moved` pointers from outside it.
    fn scop_that_moves(&mut self, moved: &[VariableId], position: Position) -> OrRefusal<Scop> {
        let start = self.at;
        let has_exact_floats = match self.surrounding_effect() {
            Effect::Obstacle(reason) => return refuse(start, "this region", reason),
            effect => effect == Effect::ExactFloats,
        };
        self.parallel_loops.clear();
        let first_variable = self.variables.len();
        let scopes_before = self.scopes.clone();
        let mut body = self.start_moving(moved);
        body.extend(self.region_body(position)?);
        self.check_pointers_are_set(&body)?;

        let live_out: Vec<VariableId> = (first_variable..self.variables.len())
            .filter(|&id| self.is_used_later(id))
            .collect();
        for &id in &live_out {
            self.check_live_out(id, start, &scopes_before)?;
        }
        self.check_private_variables(start..self.at, &body)?;
        Ok(Scop {
            tokens: start..self.at,
            function_name: self.function_name.clone(),
            function: self.function_body.clone(),
            may_repeat: self.may_repeat(),
            has_exact_floats,
            body,
            live_out,
            moved_pointers: self.moved_pointers(moved),
            inlined: std::mem::take(&mut self.inlined),
        })
    }

    /// What the pragmas and attributes around the cursor mean for a region there.
    fn surrounding_effect(&self) -> Effect {
        if self.loop_depth < self.claimed_depth {
            let reason = "an OpenMP or OpenACC construct around it needs the code as it is";
            return Effect::Obstacle(reason.to_owned());
        }
        let of_function = self.function_effects.get(&self.function_name).cloned();
        of_function.unwrap_or_default().max(self.settings.effect())
    }

    /// The statements between the two pragmas. One block has to be able to stand for them.
    fn region_body(&mut self, position: Position) -> OrRefusal<Vec<Statement>> {
        let start = self.at;
        let refuse_for = |reason| refuse(start, "this region", reason);
        self.advance();
        let mut body = Vec::new();
        let mut count = 0;
        while !self.token().is_pragma("endscop") {
            if self.peek() == "}" || self.is_done() {
                return refuse_for("its block ends before a '#pragma endscop'");
            }
            if !self.ignored_pragma()? {
                self.statement(&mut body)?;
                count += 1;
            }
        }

        let is_in_block = position == Position::InBlock;
        let may_own_else = is_in_block || self.has_word(start..self.at, "if");
        let is_cut_from_else = may_own_else && self.ahead(1).spelling() == "else";
        if is_cut_from_else || !is_in_block && count != 1 {
            return refuse_for("it is not a run of whole statements of one block");
        }
        if self.at > self.function_body.end {
            return refuse_for("its function ends before a '#pragma endscop'");
        }
        structured(&body)
    }

    /// Whether the variable is in scope at the cursor, and its name comes again in the function.
    fn is_used_later(&self, id: VariableId) -> bool {
        let name = &self.variables[id].name;
        let is_in_scope =
            matches!(self.meaning(name), Some(&Meaning::Variable(found)) if found == id);
        is_in_scope && self.has_word(self.at..self.function_body.end, name)
    }

    /// A variable that outlives the region at `start` is declared again after it. That works only
    /// for a scalar whose name had no other meaning within the region.
    fn check_live_out(
        &self,
        id: VariableId,
        start: usize,
        scopes_before: &[HashMap<String, Meaning>],
    ) -> OrRefusal {
        let variable = &self.variables[id];
        let name = &variable.name;
        let shadows = scopes_before.iter().any(|scope| scope.contains_key(name))
            && self.has_word(start..variable.at, name);
        if shadows || !matches!(variable.ty, CType::Number(_)) {
            let construct = format_args!("the declaration of '{name}'");
            let reason = "it is used after the region, so declare it before";
            return refuse(variable.at, construct, reason);
        }
        Ok(())
    }

    /// Whether one call of the function may run the region more than once.
    pub(super) fn may_repeat(&self) -> bool {
        let may_go_back = |at: usize| {
            let word = self.tokens[at].spelling();
            word == "goto" && !self.region.contains(&at) || word.ends_with("setjmp")
        };
        self.loop_depth > 0 || self.function_body.clone().any(may_go_back)
    }

    /// A function that is named like one of the C library may turn out, after a region, to be the
    /// file's own.
    pub(super) fn refuse_calls_of_own_functions(&mut self) {
        let tokens = self.tokens;
        let calls_own = |&at: &usize| {
            self.defined_functions.contains(tokens[at].spelling())
                && is_library_function(tokens[at].spelling())
                && tokens[at + 1].spelling() == "("
        };
        for outcome in self.scops.values_mut() {
            let Ok(scop) = outcome else { continue };
            let code = scop.inlined.iter().chain([&scop.tokens]);
            let call = code.cloned().flatten().find(calls_own);
            if let Some(at) = call {
                let construct = format_args!("the call of '{}'", tokens[at].text);
                let reason = "this file defines it, so it is not the C library's function";
                *outcome = refuse(at, construct, reason);
            }
        }
    }
}
