//! The expressions of a region.

use super::{Meaning, Parser, literals};
use crate::libm::Function;
use crate::tokens::{Kind, unescape};
use crate::tree::{Expr, ExprKind, Operator, Place, Relation, Taken, refuse};
use crate::types::{CType, Scalar};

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
    /// An array or pointer that still lacks subscripts, and what has been added to it since the last one.
    Row {
        place: Place,
        offset: Option<Expr>,
        at: usize,
    },
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Taken<Expr> {
        self.commas().and_then(|operand| self.number(operand))
    }

    pub(super) fn assignment(&mut self) -> Taken<Expr> {
        self.assignments().and_then(|operand| self.number(operand))
    }

    fn number(&self, operand: Operand) -> Taken<Expr> {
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

    fn commas(&mut self) -> Taken<Operand> {
        self.nested(|parser| {
            let mut operand = parser.assignments()?;
            while parser.eat(",") {
                parser.deepen()?;
                let parts = [parser.number(operand)?, parser.assignment()?];
                let (ty, at) = (parts[1].ty, parts[1].at);
                operand = Operand::Number(Expr {
                    kind: ExprKind::Comma(parts.into()),
                    ty,
                    at,
                });
            }
            Ok(operand)
        })
    }

    fn assignments(&mut self) -> Taken<Operand> {
        self.nested(|parser| {
            let left = parser.binary(0)?;
            let (at, word) = (parser.at, parser.peek());
            if parser.eat("?") {
                let (condition, then) = (parser.number(left)?, parser.expression()?);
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
            let (target, value) = (parser.number(left)?, parser.assignment()?);
            update(target, Operator::spelled(operator), value).map(Operand::Number)
        })
    }

    fn binary(&mut self, loosest: usize) -> Taken<Operand> {
        let mut left = self.unary()?;
        loop {
            let (at, word) = (self.at, self.peek());
            let level = LEVELS
                .iter()
                .position(|level| level.split(' ').any(|known| known == word));
            let Some(level) = level.filter(|&level| level >= loosest) else {
                return Ok(left);
            };
            self.advance();
            self.deepen()?;
            let right = self.nested(|parser| parser.binary(level + 1))?;
            left = match (left, Operator::spelled(word), right) {
                (
                    Operand::Row { place, offset, at },
                    Some(operator @ (Operator::Add | Operator::Sub)),
                    Operand::Number(by),
                )
                | (
                    Operand::Number(by),
                    Some(operator @ Operator::Add),
                    Operand::Row { place, offset, at },
                ) => Operand::Row {
                    place,
                    offset: Some(moved(offset, operator, by)?),
                    at,
                },
                (left, operator, right) => {
                    let (left, right) = (self.number(left)?, self.number(right)?);
                    Operand::Number(match (operator, Relation::spelled(word)) {
                        (Some(operator), _) => Expr::binary(operator, left, right, at)?,
                        (_, Some(relation)) => Expr::compare(relation, left, right, at),
                        _ => Expr::logical(word == "&&", left, right, at),
                    })
                }
            };
        }
    }

    fn unary(&mut self) -> Taken<Operand> {
        let (at, word) = (self.at, self.peek());
        let operand = |parser: &mut Self| {
            parser.advance();
            parser.nested(Self::unary)
        };
        let number = |parser: &mut Self| operand(parser).and_then(|operand| parser.number(operand));
        Ok(Operand::Number(match word {
            "+" => number(self)?.promoted(),
            "-" => number(self)?.negated(at)?,
            "!" => number(self)?.not(at),
            "~" => Expr::binary(
                Operator::Xor,
                number(self)?,
                Expr::int(-1, Scalar::INT, at),
                at,
            )?,
            "++" | "--" => update(
                number(self)?,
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
            "*" => return operand(self).and_then(|row| self.subscripted(row, None)),
            "__extension__" => return operand(self),
            "sizeof" => self.size_of()?,
            "(" if self.is_type_at(1) => {
                let is_discarded =
                    (self.ahead(1).spelling(), self.ahead(2).spelling()) == ("void", ")");
                self.advance();
                match self.nested(Self::type_name)? {
                    _ if self.peek() != ")" => return self.unexpected("')'"),
                    CType::Number(ty) => self
                        .cast_long_double(ty)
                        .map_or_else(|| number(self), Ok)?
                        .converted(ty),
                    _ if is_discarded => number(self)?,
                    _ => {
                        return refuse(
                            at,
                            "this cast",
                            "only casts to integers, float and double are modelled",
                        );
                    }
                }
            }
            _ => return self.postfix(),
        }))
    }

    /// The limits in `<float.h>` are written as `(double)1.5e-16L`, with digits to spare.
    fn cast_long_double(&mut self, ty: Scalar) -> Option<Expr> {
        let token = Some(self.ahead(1))
            .filter(|token| token.kind == Kind::Number && ty == Scalar::DOUBLE)?;
        let digits = token.text.strip_suffix('L')?;
        let value = digits.parse::<f64>().ok()?;
        [f64::EPSILON, f64::MAX, f64::MIN_POSITIVE, f64::from_bits(1)]
            .contains(&value)
            .then(|| {
                self.at += 2;
                Expr {
                    kind: ExprKind::Float(value),
                    ty,
                    at: self.at - 1,
                }
            })
    }

    fn size_of(&mut self) -> Taken<Expr> {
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
    pub(super) fn parenthesized_type(&mut self) -> Taken<CType> {
        self.expect("(")?;
        let ty = if self.is_type_at(0) {
            self.type_name()?
        } else {
            self.type_of_operand(Self::commas)?
        };
        self.expect(")").map(|()| ty)
    }

    fn type_of_operand(&mut self, parse: fn(&mut Self) -> Taken<Operand>) -> Taken<CType> {
        match parse(self)? {
            Operand::Row {
                place,
                offset: None,
                ..
            } => {
                let inner = |ty: CType, _| match ty {
                    CType::Array { of: inner, .. } | CType::Pointer { to: inner, .. } => *inner,
                    other => other,
                };
                Ok(place
                    .subscripts
                    .iter()
                    .fold(self.variables[place.variable].ty.clone(), inner))
            }
            other => Ok(CType::Number(self.number(other)?.ty)),
        }
    }

    fn postfix(&mut self) -> Taken<Operand> {
        let mut operand = self.primary()?;
        loop {
            let (at, word) = (self.at, self.peek());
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
                    if let ExprKind::Assign { gives_old, .. } = &mut stepped.kind {
                        *gives_old = true;
                    }
                    Operand::Number(stepped)
                }
                _ => return Ok(operand),
            };
        }
    }

    fn subscripted(&self, row: Operand, subscript: Option<Expr>) -> Taken<Operand> {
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

    fn reference(&self, place: Place, at: usize) -> Taken<Operand> {
        let variable = &self.variables[place.variable];
        match variable.ty.shape() {
            Ok((_, lengths)) if place.subscripts.len() < lengths.len() => Ok(Operand::Row {
                place,
                offset: None,
                at,
            }),
            Ok((ty, _)) => Ok(Operand::Number(Expr {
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

    fn primary(&mut self) -> Taken<Operand> {
        let (at, token) = (self.at, self.token());
        let unfit = |reason: &str| refuse(at, format_args!("'{}'", token.text), reason);
        if self.eat("(") {
            if self.peek() == "{" {
                return refuse(
                    at,
                    "a statement expression",
                    "it is an extension that is not modelled",
                );
            }
            let inner = self.commas()?;
            return self.expect(")").map(|()| inner);
        }
        if matches!(token.kind, Kind::Punctuator | Kind::Pragma | Kind::End) {
            return self.unexpected("an expression");
        }
        self.advance();
        Ok(Operand::Number(
            match (token.kind, self.meaning(&token.text)) {
                (Kind::Number, _) => match literals::number(&token.text) {
                    Some((kind, ty)) => Expr { kind, ty, at },
                    None => return unfit("it is not a number of a type from char to double"),
                },
                (Kind::Character, _) => match unescape(token.text.as_bytes()).as_deref() {
                    Some(&[b'\'', byte, b'\'']) => {
                        Expr::int(self.plain_char().wrap(byte.into()), Scalar::INT, at)
                    }
                    _ => return unfit("it is not one byte"),
                },
                (Kind::String, _) => return refuse(at, "a string", "only numbers are modelled"),
                (_, meaning) if self.peek() == "(" => {
                    self.call(at, matches!(meaning, None | Some(Meaning::External)))?
                }
                (_, Some(&Meaning::Variable(variable))) => {
                    return self.reference(
                        Place {
                            variable,
                            subscripts: Vec::new(),
                        },
                        at,
                    );
                }
                (_, Some(&Meaning::Constant(value))) => Expr::int(value, Scalar::INT, at),
                (_, Some(Meaning::Opaque(what))) => return unfit(&format!("it is {what}")),
                (_, Some(_)) => return unfit("it is not a variable"),
                // Before C23 these are macros, or declared.
                (_, None) if matches!(token.spelling(), "true" | "false") => {
                    Expr::int((token.spelling() == "true").into(), Scalar::Bool, at)
                }
                (_, None) => return unfit("it is not declared"),
            },
        ))
    }

    fn call(&mut self, at: usize, is_external: bool) -> Taken<Expr> {
        let written = self.tokens[at].spelling();
        let unfit = |reason| refuse(at, format_args!("the call of '{written}'"), reason);
        let name = written.trim_start_matches("__builtin_");
        let function = Function::named(name).filter(|_| is_external);
        let is_infinity =
            name != written && matches!(name, "inf" | "inff" | "huge_val" | "huge_valf");
        if function.is_none() && !is_infinity && written != "__builtin_isnan" {
            return unfit("only functions of the math library are known to have no effects");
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
            _ => unfit("its arguments do not fit"),
        }
    }
}

/// The offset of a pointer after `by` is added or subtracted, which happens in 64 bits.
fn moved(offset: Option<Expr>, operator: Operator, by: Expr) -> Taken<Expr> {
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
fn update(target: Expr, operator: Option<Operator>, value: Expr) -> Taken<Expr> {
    let (ty, at) = (target.ty, target.at);
    let ExprKind::Read(place) = target.kind.clone() else {
        return refuse(
            at,
            "this assignment",
            "its target is not a variable or an element",
        );
    };
    let value = match operator {
        Some(_) if target.has_effects() => {
            return refuse(
                at,
                "this compound assignment",
                "its subscript has side effects",
            );
        }
        Some(operator) => Expr::binary(operator, target, value, at)?,
        None => value,
    };
    Ok(Expr::assign(place, ty, value, at))
}
