//! The expressions of a region, by recursive descent and precedence climbing.
//!
//! A pointer is never a value. It is an [`Operand::Row`] until it has all its subscripts, so
//! `*(a[i] + j)` and `a[i][j]` give the same tree.

use super::increments::without_increments;
use super::pointers::Row;
use super::{Meaning, Parser, literals};
use crate::tokens::{Kind, unescape};
use crate::tree::{AssignResult, Expr, ExprKind, Operator, OrRefusal, Place, Relation, refuse};
use crate::types::{CType, Scalar, Shape};

/// The binary operators, loosest first.
const LEVELS: &[&str] = &[
    "||",
    "&&",
    "|",
    "^",
    "&",
    "== !=",
    "< <= > >=",
    "<< >>",
    "+ -",
    "* / %",
];

pub(super) enum Operand {
    Number(Expr),
    Row(Row),
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> OrRefusal<Expr> {
        self.commas().and_then(|operand| self.number(operand))
    }

    pub(super) fn assignment(&mut self) -> OrRefusal<Expr> {
        self.assignments().and_then(|operand| self.number(operand))
    }

    pub(super) fn number(&self, operand: Operand) -> OrRefusal<Expr> {
        match operand {
            Operand::Number(expr) => Ok(expr),
            Operand::Row(Row { place, at, .. }) => {
                let construct = format_args!(
                    "this use of the pointer '{}'",
                    self.variables[place.variable].name
                );
                refuse(at, construct, "only what it points to is modelled")
            }
        }
    }

    fn commas(&mut self) -> OrRefusal<Operand> {
        self.nested(|parser| {
            let mut operand = parser.assignments()?;
            while parser.eat(",") {
                parser.deepen()?;
                let parts = [parser.number(operand)?, parser.assignment()?];
                let ty = parts[1].ty;
                let at = parts[1].at;
                operand = Operand::Number(Expr {
                    kind: ExprKind::Comma(parts.into()),
                    ty,
                    at,
                });
            }
            Ok(operand)
        })
    }

    pub(super) fn assignments(&mut self) -> OrRefusal<Operand> {
        self.nested(|parser| {
            let left = parser.binary(0)?;
            let at = parser.at;
            let word = parser.peek();
            if parser.eat("?") {
                let condition = parser.number(left)?;
                let then = parser.commas()?;
                parser.expect(":")?;
                let otherwise = parser.assignments()?;
                return parser.choose(condition, then, otherwise, at);
            }
            let Some(operator) = word.strip_suffix('=') else {
                return Ok(left);
            };
            parser.advance();
            let value = parser.assignments()?;
            parser.update(
                left,
                Operator::spelled(operator),
                value,
                AssignResult::NewValue,
            )
        })
    }

    fn choose(
        &self,
        condition: Expr,
        then: Operand,
        otherwise: Operand,
        at: usize,
    ) -> OrRefusal<Operand> {
        match (then, otherwise) {
            (Operand::Row(mut then), Operand::Row(otherwise))
                if then.place == otherwise.place
                    && then
                        .place
                        .subscripts
                        .iter()
                        .all(|it| it.as_variable().is_some() || it.as_int().is_some()) =>
            {
                then.offset = Some(Expr::choose(
                    condition,
                    then.long_offset(),
                    otherwise.long_offset(),
                    at,
                ));
                then.pointer = None;
                Ok(Operand::Row(then))
            }
            (then, otherwise) => {
                let then = self.number(then)?;
                let otherwise = self.number(otherwise)?;
                Ok(Operand::Number(Expr::choose(
                    condition, then, otherwise, at,
                )))
            }
        }
    }

    /// `target = value`, or `target operator= value`.
    fn update(
        &mut self,
        target: Operand,
        operator: Option<Operator>,
        value: Operand,
        result: AssignResult,
    ) -> OrRefusal<Operand> {
        match (target, operator, value) {
            (Operand::Row(target), None, Operand::Row(value)) => self
                .assign_pointer(&target, value, result)
                .map(Operand::Row),
            (
                Operand::Row(target),
                Some(operator @ (Operator::Add | Operator::Sub)),
                Operand::Number(by),
            ) => {
                let value = target.clone().moved(operator, by)?;
                self.assign_pointer(&target, value, result)
                    .map(Operand::Row)
            }
            (target, _, value) => {
                let mut assignment = update(self.number(target)?, operator, self.number(value)?)?;
                if let ExprKind::Assign { result: own, .. } = &mut assignment.kind {
                    *own = result;
                }
                Ok(Operand::Number(assignment))
            }
        }
    }

    /// Applies the `++` or `--` at the token `at`.
    fn increment(
        &mut self,
        target: Operand,
        at: usize,
        result: AssignResult,
    ) -> OrRefusal<Operand> {
        let operator = Operator::spelled(&self.tokens[at].spelling()[1..]);
        let one = Operand::Number(Expr::int(1, Scalar::INT, at));
        self.update(target, operator, one, result)
    }

    fn binary(&mut self, loosest: usize) -> OrRefusal<Operand> {
        let mut left = self.unary()?;
        loop {
            let at = self.at;
            let word = self.peek();
            let level = LEVELS
                .iter()
                .position(|level| level.split(' ').any(|known| known == word));
            let Some(level) = level.filter(|&level| level >= loosest) else {
                return Ok(left);
            };
            self.advance();
            self.deepen()?;
            let right = self.nested(|parser| parser.binary(level + 1))?;
            left = self.combine(left, word, right, at)?;
        }
    }

    /// Applies the binary operator that is spelled `word`, and stands at the token `at`.
    fn combine(
        &mut self,
        left: Operand,
        word: &str,
        right: Operand,
        at: usize,
    ) -> OrRefusal<Operand> {
        use Operand::{Number, Row};
        match (left, word, right) {
            (Row(row), "+", Number(by)) | (Number(by), "+", Row(row)) => {
                row.moved(Operator::Add, by).map(Row)
            }
            (Row(row), "-", Number(by)) => row.moved(Operator::Sub, by).map(Row),
            (Row(left), _, Row(right)) if word == "-" || Relation::spelled(word).is_some() => {
                let [left, right] = self.positions(&left, &right)?;
                self.combine(Number(left), word, Number(right), at)
            }
            (left, _, right) => {
                let left = self.number(left)?;
                let right = self.number(right)?;
                Ok(Number(if let Some(operator) = Operator::spelled(word) {
                    Expr::binary(operator, left, right, at)?
                } else if let Some(relation) = Relation::spelled(word) {
                    Expr::compare(relation, left, right, at)
                } else if word == "&&" {
                    Expr::logical_and(left, right, at)
                } else {
                    Expr::logical_or(left, right, at)
                }))
            }
        }
    }

    fn unary(&mut self) -> OrRefusal<Operand> {
        let at = self.at;
        let word = self.peek();

        Ok(Operand::Number(match word {
            "+" => self.prefixed_number()?.promoted(),
            "-" => self.prefixed_number()?.negated(at)?,
            "!" => self.prefixed_number()?.not(at),
            "~" => Expr::binary(
                Operator::Xor,
                self.prefixed_number()?,
                Expr::int(-1, Scalar::INT, at),
                at,
            )?,
            "++" | "--" => {
                let target = self.prefixed_operand()?;
                return self.increment(target, at, AssignResult::NewValue);
            }
            "&" => return self.address(),
            "*" => {
                return self
                    .prefixed_operand()
                    .and_then(|row| self.subscripted(row, None));
            }
            "__extension__" => return self.prefixed_operand(),
            "sizeof" => self.size_of()?,
            "(" if self.is_type_at(1) => return self.cast(),
            _ => return self.postfix(),
        }))
    }

    /// Steps over a prefix operator, and reads what it applies to.
    fn prefixed_operand(&mut self) -> OrRefusal<Operand> {
        self.advance();
        self.nested(Self::unary)
    }

    fn prefixed_number(&mut self) -> OrRefusal<Expr> {
        let operand = self.prefixed_operand()?;
        self.number(operand)
    }

    /// Reads `&a[i]`.
    fn address(&mut self) -> OrRefusal<Operand> {
        let at = self.at;
        let place = match self.prefixed_operand()? {
            Operand::Number(Expr {
                kind: ExprKind::Read(place),
                ..
            })
            | Operand::Row(Row {
                place,
                offset: None,
                pointer: None,
                ..
            }) => Some(place),
            _ => None,
        };
        if let Some(mut place) = place
            && let Some(offset) = place.subscripts.pop()
        {
            return Ok(Operand::Row(Row {
                place,
                offset: Some(offset),
                pointer: None,
                at,
            }));
        }
        refuse(
            at,
            "'&'",
            "what is done through the address cannot be followed",
        )
    }

    fn cast(&mut self) -> OrRefusal<Operand> {
        let at = self.at;
        let is_to_void = self.ahead(1).spelling() == "void" && self.ahead(2).spelling() == ")";
        self.advance();
        let target = self.nested(Self::type_name)?;
        if self.peek() != ")" {
            return self.unexpected("')'");
        }
        if let CType::Number(ty) = target {
            return Ok(Operand::Number(match self.cast_long_double(ty) {
                Some(limit) => limit,
                None => self.prefixed_number()?.converted(ty),
            }));
        }
        match self.prefixed_operand()? {
            Operand::Row(row) if self.has_type(&row, &target) => Ok(Operand::Row(row)),
            operand if is_to_void => Ok(operand),
            _ => refuse(
                at,
                "this cast",
                "only casts to integers, float and double are modelled",
            ),
        }
    }

    /// The limits in `<float.h>` are written as `(double)1.5e-16L`, with digits to spare.
    fn cast_long_double(&mut self, ty: Scalar) -> Option<Expr> {
        const LIMITS: [f64; 4] = [f64::EPSILON, f64::MAX, f64::MIN_POSITIVE, f64::from_bits(1)];
        let token = self.ahead(1);
        if token.kind != Kind::Number || ty != Scalar::DOUBLE {
            return None;
        }
        let value = token.text.strip_suffix('L')?.parse::<f64>().ok()?;
        if !LIMITS.contains(&value) {
            return None;
        }
        self.at += 2;
        Some(Expr {
            kind: ExprKind::Float(value),
            ty,
            at: self.at - 1,
        })
    }

    fn size_of(&mut self) -> OrRefusal<Expr> {
        let at = self.at;
        self.advance();
        let ty = self.nested(|parser| {
            if parser.peek() == "(" {
                parser.parenthesized_type()
            } else {
                parser.type_of_operand(Self::unary)
            }
        })?;
        match ty.size() {
            Some(size) => Ok(Expr::int(size, Scalar::Unsigned(64), at)),
            None => refuse(at, "'sizeof'", "the size is not a known constant"),
        }
    }

    /// The type that a type name or an expression in parentheses has.
    pub(super) fn parenthesized_type(&mut self) -> OrRefusal<CType> {
        self.expect("(")?;
        let ty = if self.is_type_at(0) {
            self.type_name()?
        } else {
            self.type_of_operand(Self::commas)?
        };
        self.expect(")")?;
        Ok(ty)
    }

    fn type_of_operand(&mut self, parse: fn(&mut Self) -> OrRefusal<Operand>) -> OrRefusal<CType> {
        match parse(self)? {
            Operand::Row(Row {
                pointer: Some(variable),
                ..
            }) => Ok(self.variables[variable].ty.clone()),
            Operand::Row(Row {
                place,
                offset: None,
                ..
            }) => {
                let mut ty = &self.variables[place.variable].ty;
                for _ in &place.subscripts {
                    if let CType::Array { of: inner, .. } | CType::Pointer { to: inner, .. } = ty {
                        ty = inner;
                    }
                }
                Ok(ty.clone())
            }
            other => Ok(CType::Number(self.number(other)?.ty)),
        }
    }

    fn postfix(&mut self) -> OrRefusal<Operand> {
        let mut operand = self.primary()?;
        loop {
            let at = self.at;
            let word = self.peek();
            operand = match word {
                "[" => {
                    self.advance();
                    let subscript = self.expression()?;
                    self.expect("]")?;
                    self.subscripted(operand, Some(subscript))?
                }
                "++" | "--" => {
                    self.advance();
                    self.increment(operand, at, AssignResult::OldValue)?
                }
                "." => {
                    self.advance();
                    self.member(operand)?
                }
                "->" => {
                    self.advance();
                    let record = self.subscripted(operand, None)?;
                    self.member(record)?
                }
                _ => return Ok(operand),
            };
        }
    }

    pub(super) fn subscripted(&self, row: Operand, subscript: Option<Expr>) -> OrRefusal<Operand> {
        let Operand::Row(mut row) = row else {
            return refuse(
                self.at - 1,
                "this subscript",
                "it is not applied to an array",
            );
        };
        if let Some(subscript) = subscript {
            row = row.moved(Operator::Add, subscript)?;
        }
        let Row {
            mut place,
            offset,
            at,
            ..
        } = row;
        place
            .subscripts
            .push(offset.unwrap_or(Expr::int(0, Scalar::INT, at)));
        self.reference(place, at)
    }

    fn reference(&self, place: Place, at: usize) -> OrRefusal<Operand> {
        let variable = &self.variables[place.variable];
        match variable.ty.shape() {
            Ok(_)
                if place.subscripts.is_empty() && matches!(variable.ty, CType::Pointer { .. }) =>
            {
                Ok(Operand::Row(self.pointer_value(place.variable, at)))
            }
            Ok(Shape { lengths, .. }) if place.subscripts.len() < lengths.len() => {
                Ok(Operand::Row(Row {
                    place,
                    offset: None,
                    pointer: None,
                    at,
                }))
            }
            Ok(Shape { element: ty, .. }) => Ok(Operand::Number(Expr {
                kind: ExprKind::Read(place),
                ty,
                at,
            })),
            Err(what) => refuse(
                at,
                format_args!("'{}'", variable.name),
                format_args!("it is {what}"),
            ),
        }
    }

    fn primary(&mut self) -> OrRefusal<Operand> {
        let at = self.at;
        let token = self.token();
        let refuse_for = |reason: &str| refuse(at, format_args!("'{}'", token.text), reason);
        if self.eat("(") {
            if self.peek() == "{" {
                return refuse(
                    at,
                    "a statement expression",
                    "it is an extension that is not modelled",
                );
            }
            let inner = self.commas()?;
            self.expect(")")?;
            return Ok(inner);
        }
        let constant = match token.kind {
            Kind::Punctuator | Kind::Pragma | Kind::End => return self.unexpected("an expression"),
            Kind::Word => return self.identifier(),
            Kind::String => refuse(at, "a string", "only numbers are modelled"),
            Kind::Number => match literals::number(&token.text) {
                Some((kind, ty)) => Ok(Expr { kind, ty, at }),
                None => refuse_for("it is not a number of a type from char to double"),
            },
            Kind::Character => match unescape(token.text.as_bytes()).as_deref() {
                Some(&[b'\'', byte, b'\'']) => Ok(Expr::int(
                    self.plain_char().wrap(byte.into()),
                    Scalar::INT,
                    at,
                )),
                _ => refuse_for("it is not one byte"),
            },
        };
        self.advance();
        constant.map(Operand::Number)
    }

    /// Reads a variable, a named constant or a call.
    fn identifier(&mut self) -> OrRefusal<Operand> {
        let at = self.at;
        let name = self.advance().spelling();
        if self.peek() == "(" {
            return self.call(at).map(Operand::Number);
        }
        let refuse_for = |reason: &str| refuse(at, format_args!("'{name}'"), reason);
        let constant = |value, ty| Ok(Operand::Number(Expr::int(value, ty, at)));
        match self.meaning(name) {
            Some(&Meaning::Variable(variable)) => match self.definition(variable, at) {
                Some(value) => Ok(Operand::Number(value)),
                None => self.reference(Place::whole(variable), at),
            },
            Some(&Meaning::Constant(value)) => constant(value, Scalar::INT),
            Some(Meaning::Opaque(what)) => refuse_for(&format!("it is {what}")),
            Some(_) => refuse_for("it is not a variable"),
            // Before C23 these are macros, or declared.
            None if name == "true" => constant(1, Scalar::Bool),
            None if name == "false" => constant(0, Scalar::Bool),
            None => refuse_for("it is not declared"),
        }
    }
}

/// `target = value`, or `target operator= value`.
fn update(target: Expr, operator: Option<Operator>, value: Expr) -> OrRefusal<Expr> {
    let ty = target.ty;
    let at = target.at;
    let ExprKind::Read(place) = target.kind else {
        return refuse(
            at,
            "this assignment",
            "its target is not a variable or an element",
        );
    };
    let value = match operator {
        Some(operator) => {
            // The value is computed before the subscripts of the target.
            let Some(source) = without_increments(&place) else {
                return refuse(
                    at,
                    "this compound assignment",
                    "its subscript has side effects",
                );
            };
            let kind = ExprKind::Read(source);
            Expr::binary(operator, Expr { kind, ty, at }, value, at)?
        }
        None => value,
    };
    Ok(Expr::assign(place, ty, value, at))
}
