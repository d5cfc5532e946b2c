//! The expressions of a region, by recursive descent and precedence climbing.
//!
//! A pointer is never a value. It is an [`Operand::Row`] until it has all its subscripts, so
//! `*(a[i] + j)` and `a[i][j]` give the same tree.

use super::increments::without_increments;
use super::{Meaning, Parser, literals};
use crate::libm::Function;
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

enum Operand {
    Number(Expr),
    /// An array or pointer that still lacks subscripts, and what has been added to it since the
    /// last one.
    Row {
        place: Place,
        offset: Option<Expr>,
        at: usize,
    },
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> OrRefusal<Expr> {
        self.commas().and_then(|operand| self.number(operand))
    }

    pub(super) fn assignment(&mut self) -> OrRefusal<Expr> {
        self.assignments().and_then(|operand| self.number(operand))
    }

    fn number(&self, operand: Operand) -> OrRefusal<Expr> {
        match operand {
            Operand::Number(expr) => Ok(expr),
            Operand::Row { place, at, .. } => {
                let construct = format_args!(
                    "this use of the pointer '{}'",
                    self.variables[place.variable].name
                );
                refuse(at, construct, "a pointer can only be subscripted")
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

    fn assignments(&mut self) -> OrRefusal<Operand> {
        self.nested(|parser| {
            let left = parser.binary(0)?;
            let at = parser.at;
            let word = parser.peek();
            if parser.eat("?") {
                let condition = parser.number(left)?;
                let then = parser.expression()?;
                parser.expect(":")?;
                return Ok(Operand::Number(Expr::choose(
                    condition,
                    then,
                    parser.assignment()?,
                    at,
                )));
            }
            let Some(operator) = word.strip_suffix('=') else {
                return Ok(left);
            };
            parser.advance();
            let target = parser.number(left)?;
            let value = parser.assignment()?;
            update(target, Operator::spelled(operator), value).map(Operand::Number)
        })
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
    fn combine(&self, left: Operand, word: &str, right: Operand, at: usize) -> OrRefusal<Operand> {
        use Operand::{Number, Row};
        match (left, word, right) {
            (Row { place, offset, at }, "+" | "-", Number(by))
            | (Number(by), "+", Row { place, offset, at }) => {
                let operator = if word == "+" {
                    Operator::Add
                } else {
                    Operator::Sub
                };
                let offset = Some(moved(offset, operator, by)?);
                Ok(Row { place, offset, at })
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
            "++" | "--" => update(
                self.prefixed_number()?,
                Operator::spelled(&word[1..]),
                Expr::int(1, Scalar::INT, at),
            )?,
            "&" => {
                return refuse(
                    at,
                    "'&'",
                    "what is done through the address cannot be followed",
                );
            }
            "*" => {
                return self
                    .prefixed_operand()
                    .and_then(|row| self.subscripted(row, None));
            }
            "__extension__" => return self.prefixed_operand(),
            "sizeof" => self.size_of()?,
            "(" if self.is_type_at(1) => self.cast()?,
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

    fn cast(&mut self) -> OrRefusal<Expr> {
        let at = self.at;
        let is_to_void = self.ahead(1).spelling() == "void" && self.ahead(2).spelling() == ")";
        self.advance();
        let target = self.nested(Self::type_name)?;
        if self.peek() != ")" {
            return self.unexpected("')'");
        }
        match target {
            CType::Number(ty) => match self.cast_long_double(ty) {
                Some(limit) => Ok(limit),
                None => Ok(self.prefixed_number()?.converted(ty)),
            },
            _ if is_to_void => self.prefixed_number(),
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
            Operand::Row {
                place,
                offset: None,
                ..
            } => {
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
                    let one = Expr::int(1, Scalar::INT, at);
                    let mut stepped =
                        update(self.number(operand)?, Operator::spelled(&word[1..]), one)?;
                    if let ExprKind::Assign { result, .. } = &mut stepped.kind {
                        *result = AssignResult::OldValue;
                    }
                    Operand::Number(stepped)
                }
                _ => return Ok(operand),
            };
        }
    }

    fn subscripted(&self, row: Operand, subscript: Option<Expr>) -> OrRefusal<Operand> {
        let Operand::Row {
            mut place,
            offset,
            at,
        } = row
        else {
            return refuse(
                self.at - 1,
                "this subscript",
                "it is not applied to an array",
            );
        };
        place.subscripts.push(match subscript {
            Some(subscript) => moved(offset, Operator::Add, subscript)?,
            None => offset.unwrap_or(Expr::int(0, Scalar::INT, at)),
        });
        self.reference(place, at)
    }

    fn reference(&self, place: Place, at: usize) -> OrRefusal<Operand> {
        let variable = &self.variables[place.variable];
        match variable.ty.shape() {
            Ok(Shape { lengths, .. }) if place.subscripts.len() < lengths.len() => {
                Ok(Operand::Row {
                    place,
                    offset: None,
                    at,
                })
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

    fn call(&mut self, at: usize) -> OrRefusal<Expr> {
        let written = self.tokens[at].spelling();
        let refuse_for = |reason| refuse(at, format_args!("the call of '{written}'"), reason);
        let name = written.trim_start_matches("__builtin_");
        let function = match self.meaning(written) {
            None | Some(Meaning::External) => Function::named(name),
            Some(_) => None,
        };
        let is_infinity =
            name != written && matches!(name, "inf" | "inff" | "huge_val" | "huge_valf");
        if function.is_none() && !is_infinity && written != "__builtin_isnan" {
            return refuse_for("only functions of the math library are known to have no effects");
        }
        self.advance();
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.assignment()?);
        }
        match (function, &arguments[..]) {
            (Some(function), _) if function.parameters.len() == arguments.len() => {
                let converted = arguments
                    .into_iter()
                    .zip(&function.parameters)
                    .map(|(it, &ty)| it.converted(ty))
                    .collect();
                Ok(Expr {
                    ty: function.result,
                    kind: ExprKind::Call(function, converted),
                    at,
                })
            }
            (None, []) if is_infinity => {
                let ty = Scalar::Float(if matches!(name, "inff" | "huge_valf") {
                    32
                } else {
                    64
                });
                Ok(Expr {
                    kind: ExprKind::Float(f64::INFINITY),
                    ty,
                    at,
                })
            }
            // It is written twice, so calls within each other must not double without end.
            (None, [x]) if !is_infinity && !x.has_effects() && x.size() <= 256 => {
                Ok(Expr::compare(Relation::Ne, x.clone(), x.clone(), at))
            }
            _ => refuse_for("its arguments do not fit"),
        }
    }
}

/// The offset of a pointer after `by` is added or subtracted, which happens in 64 bits.
fn moved(offset: Option<Expr>, operator: Operator, by: Expr) -> OrRefusal<Expr> {
    let at = by.at;
    if by.ty.is_float() {
        return refuse(at, "this subscript", "it is not an integer");
    }
    match offset {
        None if operator == Operator::Add => Ok(by),
        _ => Expr::binary(
            operator,
            offset
                .unwrap_or(Expr::int(0, Scalar::INT, at))
                .converted(Scalar::LONG),
            by,
            at,
        ),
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
