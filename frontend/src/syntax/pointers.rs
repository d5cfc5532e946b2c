//! Pointers that a region sets. Each stays within one array, so integers can stand for it:
//!
//! ```text
//! const T *p = a + y * w; ... *p++   =>   long offset = y * w; ... a[offset++]
//! ```
//!
//! A pointer from outside the region is its own array, and is moved after the region.

use super::Parser;
use crate::tree::{
    AssignResult, Expr, ExprKind, Operator, OrRefusal, Place, Statement, Storage, Uses, Variable,
    VariableId, refuse,
};
use crate::types::{CType, Scalar};

/// An array or pointer that still lacks subscripts.
#[derive(Clone)]
pub(super) struct Row {
    pub(super) place: Place,
    /// What has been added to it since its last subscript.
    pub(super) offset: Option<Expr>,
    /// The pointer variable that it names, and that can be assigned to.
    pub(super) pointer: Option<VariableId>,
    pub(super) at: usize,
}

impl Row {
    pub(super) fn long_offset(&self) -> Expr {
        let offset = self
            .offset
            .clone()
            .unwrap_or(Expr::int(0, Scalar::LONG, self.at));
        offset.converted(Scalar::LONG)
    }

    /// The pointer after `by` is added or subtracted, which happens in 64 bits.
    pub(super) fn moved(mut self, operator: Operator, by: Expr) -> OrRefusal<Self> {
        let at = by.at;
        if by.ty.is_float() {
            return refuse(at, "this subscript", "it is not an integer");
        }
        self.pointer = None;
        self.offset = Some(match self.offset {
            None if operator == Operator::Add => by,
            _ => Expr::binary(operator, self.long_offset(), by.converted(Scalar::LONG), at)?,
        });
        Ok(self)
    }
}

/// The integers that stand for a pointer.
#[derive(Clone)]
pub(super) struct Pointer {
    array: VariableId,
    /// The subscripts of the row that it points into.
    subscripts: Vec<VariableId>,
    offset: VariableId,
}

impl Pointer {
    fn row(&self, at: usize) -> Row {
        let read = |&variable: &VariableId| Expr::variable(variable, Scalar::LONG, at);
        Row {
            place: Place {
                variable: self.array,
                subscripts: self.subscripts.iter().map(read).collect(),
            },
            offset: Some(read(&self.offset)),
            pointer: None,
            at,
        }
    }
}

/// A pointer from outside a region, and the integer by which the region moves it.
#[derive(Clone, Copy)]
pub(crate) struct MovedPointer {
    pub(crate) pointer: VariableId,
    pub(crate) offset: VariableId,
}

impl Parser<'_> {
    /// The value of a variable that is a pointer.
    pub(super) fn pointer_value(&self, variable: VariableId, at: usize) -> Row {
        let mut row = match self.pointers.get(&variable) {
            Some(pointer) => pointer.row(at),
            None => Row {
                place: Place::whole(variable),
                offset: None,
                pointer: None,
                at,
            },
        };
        row.pointer = Some(variable);
        row
    }

    /// Whether `row` may stand for a pointer of type `ty`.
    pub(super) fn has_type(&self, row: &Row, ty: &CType) -> bool {
        let (Ok(own), Ok(wanted)) = (self.variables[row.place.variable].ty.shape(), ty.shape())
        else {
            return false;
        };
        let constants = |lengths: &[Option<&Expr>]| -> Option<Vec<i128>> {
            lengths.iter().map(|&length| length?.as_int()).collect()
        };
        let own_rows = constants(&own.lengths[row.place.subscripts.len() + 1..]);
        matches!(ty, CType::Pointer { .. })
            && own.element == wanted.element
            && (ty.members().is_empty()
                || ty.members() == self.variables[row.place.variable].ty.members())
            && own_rows.is_some()
            && own_rows == constants(&wanted.lengths[1..])
    }

    /// The assignments that let `variable` point to `row`. The last is that of its offset.
    pub(super) fn set_pointer(
        &mut self,
        variable: VariableId,
        row: Row,
        at: usize,
    ) -> OrRefusal<Vec<Expr>> {
        let construct = format!("this change to '{}'", self.variables[variable].name);
        if !self.has_type(&row, &self.variables[variable].ty) {
            return refuse(at, construct, "the pointers have different types");
        }
        let pointer = match self.pointers.get(&variable) {
            Some(pointer) => pointer.clone(),
            None if self.is_own_pointer(variable) => self.new_pointer(variable, &row.place),
            None => {
                self.newly_moved = Some(variable);
                return refuse(at, construct, "other code may see the pointer change");
            }
        };
        if pointer.array != row.place.variable
            || pointer.subscripts.len() != row.place.subscripts.len()
        {
            return refuse(at, construct, "a pointer has to stay within one array");
        }
        let targets = pointer.subscripts.iter().chain([&pointer.offset]);
        let offset = row.long_offset();
        let values = row.place.subscripts.into_iter().chain([offset]);
        let mut assignments = Vec::new();
        let mut written = Vec::new();
        for (&target, value) in targets.zip(values) {
            if value.as_variable() == Some(target) && target != pointer.offset {
                continue;
            }
            if written.iter().any(|&earlier| value.mentions(earlier)) {
                return refuse(at, construct, "its new row depends on its old one");
            }
            written.push(target);
            assignments.push(Expr::assign(Place::whole(target), Scalar::LONG, value, at));
        }
        Ok(assignments)
    }

    /// `target = value` as an expression, whose `result` is the pointer before or after.
    pub(super) fn assign_pointer(
        &mut self,
        target: &Row,
        value: Row,
        result: AssignResult,
    ) -> OrRefusal<Row> {
        let at = target.at;
        let Some(variable) = target.pointer else {
            return refuse(
                at,
                "this assignment",
                "its target is not a variable or an element",
            );
        };
        let mut assignments = self.set_pointer(variable, value, at)?;
        let mut offset = assignments.pop().expect("a pointer has an offset");
        if let ExprKind::Assign { result: own, .. } = &mut offset.kind {
            *own = result;
        }
        // Each new subscript is the value of its assignment.
        let mut row = self.pointers[&variable].row(at);
        for assignment in assignments {
            let target = assignment.place().map(|place| place.variable);
            let mut subscripts = row.place.subscripts.iter_mut();
            if let Some(subscript) = subscripts.find(|it| it.as_variable() == target) {
                *subscript = assignment;
            }
        }
        row.offset = Some(offset);
        Ok(row)
    }

    fn new_pointer(&mut self, variable: VariableId, place: &Place) -> Pointer {
        let name = format!("{}__offset", self.variables[variable].name);
        let mut integer = || self.temporary(&name, Scalar::LONG);
        let pointer = Pointer {
            array: place.variable,
            subscripts: place.subscripts.iter().map(|_| integer()).collect(),
            offset: integer(),
        };
        self.pointers.insert(variable, pointer.clone());
        pointer
    }

    /// Whether the pointer has no value before the region, and no use after it.
    fn is_own_pointer(&self, id: VariableId) -> bool {
        let variable = &self.variables[id];
        if self.region.contains(&variable.at) || self.is_of_helper(id) {
            return true;
        }
        let is_mention =
            |at: usize| at != variable.at && self.tokens[at].spelling() == variable.name;
        variable.storage == Storage::Automatic
            && !variable.is_initialized
            && !self.may_repeat()
            && !self
                .function_body
                .clone()
                .any(|at| is_mention(at) && !self.region.contains(&at))
    }

    /// Gives each of these pointers from outside the region an offset, and returns the statements
    /// that clear those.
    pub(super) fn start_moving(&mut self, variables: &[VariableId]) -> Vec<Statement> {
        let at = self.region.start;
        let mut statements = Vec::new();
        for &variable in variables {
            let offset = Place::whole(self.new_pointer(variable, &Place::whole(variable)).offset);
            let zero = Expr::int(0, Scalar::LONG, at);
            statements.push(Statement::Evaluate(Expr::assign(
                offset,
                Scalar::LONG,
                zero,
                at,
            )));
        }
        statements
    }

    /// Those of the `moved` pointers whose values matter after the region.
    pub(super) fn moved_pointers(&self, moved: &[VariableId]) -> Vec<MovedPointer> {
        let is_live = |&&pointer: &&VariableId| {
            let name = &self.variables[pointer].name;
            self.may_repeat() || self.has_word(self.region.end..self.function_body.end, name)
        };
        let with_offset = |&pointer: &VariableId| MovedPointer {
            pointer,
            offset: self.pointers[&pointer].offset,
        };
        moved.iter().filter(is_live).map(with_offset).collect()
    }

    /// A pointer of the region's own has no array until it is set.
    pub(super) fn check_pointers_are_set(&self, body: &[Statement]) -> OrRefusal {
        for id in Uses::of(body).all {
            let variable = &self.variables[id];
            if matches!(variable.ty, CType::Pointer { .. }) && self.is_own_pointer(id) {
                let construct = format_args!("the pointer '{}'", variable.name);
                return refuse(variable.at, construct, "it is used before it is set");
            }
        }
        Ok(())
    }

    /// The positions of two pointers, counted in elements from one origin.
    pub(super) fn positions(&mut self, left: &Row, right: &Row) -> OrRefusal<[Expr; 2]> {
        let at = left.at;
        let has_effects = left.place.subscripts.iter().any(Expr::has_effects);
        if left.place == right.place && !has_effects {
            return Ok([left.long_offset(), right.long_offset()]);
        }
        let Some(distance) = self.distance(left.place.variable, right.place.variable) else {
            return refuse(at, "these pointers", "they may point into different arrays");
        };
        let distance = Expr::variable(distance, Scalar::LONG, at);
        let position = Expr::binary(Operator::Add, distance, right.long_offset(), at)?;
        Ok([left.long_offset(), position])
    }

    /// A parameter that says how many numbers lie from one array to another. The call computes it.
    fn distance(&mut self, from: VariableId, to: VariableId) -> Option<VariableId> {
        let element_outside = |id: VariableId| {
            let variable = &self.variables[id];
            let shape = variable.ty.shape().ok()?;
            let is_outside = !self.region.contains(&variable.at) && !self.is_own_pointer(id);
            (is_outside && shape.lengths.len() == 1).then_some(shape.element)
        };
        let element = element_outside(from)?;
        if !self.options.embedded || element != element_outside(to)? {
            return None;
        }
        let [from, to] = [from, to].map(|id| &self.variables[id]);
        let bytes = element.bits() / 8;
        let distance = Variable {
            name: format!("(((long){} - (long){}) / {bytes})", to.name, from.name),
            ..Variable::automatic("", Scalar::LONG, to.at)
        };
        self.variables.push(distance);
        Some(self.variables.len() - 1)
    }
}
