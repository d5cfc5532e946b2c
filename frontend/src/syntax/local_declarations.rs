//! Declarations within a region. An initialiser becomes assignments:
//!
//! ```text
//! double w[3] = {1, 2};   =>   w[0] = 1; w[1] = 2; w[2] = 0;
//! ```

use super::Parser;
use super::expressions::Operand;
use super::statements::push_evaluation;
use crate::tree::{Expr, OrRefusal, Place, Statement, VariableId, refuse};
use crate::types::{CType, Scalar, Shape};

/// The most elements that an initialiser may fill.
const MAX_INITIALIZED: i128 = 256;

impl Parser<'_> {
    pub(super) fn local_declaration(&mut self, into: &mut Vec<Statement>) -> OrRefusal {
        let start = self.at;
        let specifiers = self.specifiers();
        let is_const = self.has_word(start..self.at, "const");
        let defines_type = self.has_word(start..self.at, "{");
        if defines_type || !matches!(specifiers.storage, "" | "register") {
            let reason = "only automatic variables can be declared in a region";
            return refuse(start, "this declaration", reason);
        }
        loop {
            let declarator = self.declarator(&specifiers.ty)?;
            let Some(variable) = self.declare(&declarator, specifiers.storage) else {
                return self.unexpected("a variable");
            };
            let shape = self.local_shape(variable, &declarator.ty, start)?;
            if self.eat("=") {
                if matches!(declarator.ty, CType::Pointer { .. }) {
                    self.pointer_initializer(variable, into)?;
                } else {
                    let Some(lengths) = small_lengths(&shape) else {
                        let reason = format!("it initialises more than {MAX_INITIALIZED} elements");
                        return self.refuse_declaration(variable, &reason);
                    };
                    if is_const {
                        self.note_entries(variable);
                    }
                    self.initializer(Place::whole(variable), shape.element, &lengths, into)?;
                }
            }
            if !self.eat(",") {
                return self.expect(";");
            }
        }
    }

    fn pointer_initializer(
        &mut self,
        variable: VariableId,
        into: &mut Vec<Statement>,
    ) -> OrRefusal {
        let at = self.at;
        let Operand::Row(row) = self.assignments()? else {
            return self.refuse_declaration(variable, "a pointer has to point into an array");
        };
        for assignment in self.set_pointer(variable, row, at)? {
            push_evaluation(assignment, into);
        }
        Ok(())
    }

    /// Notes the elements of a constant `variable`, if the initialiser at the cursor shows it to be a
    /// small table of integers. The cursor stays.
    pub(super) fn note_entries(&mut self, variable: VariableId) {
        let start = self.at;
        self.variables[variable].entries = self.entries(variable);
        self.at = start;
    }

    fn entries(&mut self, variable: VariableId) -> Option<Vec<i128>> {
        let ty = self.variables[variable].ty.clone();
        let mut shape = ty.shape().ok()?;
        if !matches!(ty, CType::Array { .. }) || shape.element.is_float() || self.peek() != "{" {
            return None;
        }
        // A list is no longer than its tokens. What is left over is filled with zeros.
        let start = self.at;
        self.skip();
        let tokens = std::mem::replace(&mut self.at, start) - start;
        let rows = Expr::int((tokens / 2) as i128, Scalar::LONG, start);
        shape.lengths[0].get_or_insert(&rows);

        let mut assignments = Vec::new();
        let lengths = small_lengths(&shape)?;
        self.initializer(
            Place::whole(variable),
            shape.element,
            &lengths,
            &mut assignments,
        )
        .ok()?;
        let entry = |assignment: &Statement| match assignment {
            Statement::Evaluate(expr) => expr.as_assignment()?.1.as_int(),
            _ => None,
        };
        assignments.iter().map(entry).collect()
    }

    /// The shape of `variable`, whose declaration starts at the token `start`, if a region may
    /// declare one of its type `ty`.
    fn local_shape<'t>(
        &self,
        variable: VariableId,
        ty: &'t CType,
        start: usize,
    ) -> OrRefusal<Shape<'t>> {
        let refuse_for = |reason: &str| self.refuse_declaration(variable, reason);
        let shape = match ty.shape() {
            Ok(shape) => shape,
            Err(what) => return refuse_for(&format!("it is {what}")),
        };
        if matches!(ty, CType::Pointer { .. }) {
            return Ok(shape);
        }
        let is_unusable = |length: &Option<&Expr>| length.is_none_or(Expr::has_effects);
        if shape.lengths.iter().any(is_unusable) {
            return refuse_for("its length is not given, or not a plain number");
        }
        let is_from_earlier = |length: &&Expr| length.as_int().is_none() && length.at < start;
        if shape.lengths.iter().flatten().any(is_from_earlier) {
            return refuse_for("its length was computed before, for another declaration");
        }
        Ok(shape)
    }

    fn refuse_declaration<T>(&self, variable: VariableId, reason: &str) -> OrRefusal<T> {
        let variable = &self.variables[variable];
        let construct = format_args!("the declaration of '{}'", variable.name);
        refuse(variable.at, construct, reason)
    }

    /// Turns an initialiser into assignments. Where its list has ended, the elements get zero.
    fn initializer(
        &mut self,
        place: Place,
        ty: Scalar,
        lengths: &[i128],
        into: &mut Vec<Statement>,
    ) -> OrRefusal {
        let at = self.at;
        let is_braced = self.eat("{");
        if let Some((&length, inner)) = lengths.split_first() {
            for position in 0..length {
                if position > 0 {
                    self.eat(",");
                }
                let subscript = Expr::int(position, Scalar::INT, at);
                let mut element = place.clone();
                element.subscripts.push(subscript);
                self.initializer(element, ty, inner, into)?;
            }
        } else {
            let value = if self.peek() == "}" {
                Expr::int(0, ty.promoted(), at)
            } else {
                self.assignment()?
            };
            push_evaluation(Expr::assign(place, ty, value, at), into);
        }
        if is_braced {
            self.eat(",");
            self.expect("}")?;
        }
        Ok(())
    }
}

/// The lengths, if they are constants and there are few enough elements to assign to one by one.
fn small_lengths(shape: &Shape<'_>) -> Option<Vec<i128>> {
    let mut lengths = Vec::new();
    let mut elements = 1;
    for &length in &shape.lengths {
        let length = length?.as_int()?;
        elements *= length;
        if !(1..=MAX_INITIALIZED).contains(&elements) {
            return None;
        }
        lengths.push(length);
    }
    Some(lengths)
}
