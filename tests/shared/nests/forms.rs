//! Quasi-affine expressions, from which bounds, subscripts and guards are made.
//!
//! A [`Form`] is written like an affine map's result, as in `D - E + 12`. `D` and `E` stand for any
//! two counters, and [`Applied`] says which. `M` and `N` are the nest's parameters.

use std::ops::{Add, Mul, Sub};

pub const D: Form = Form::Variable(Variable::D);
pub const E: Form = Form::Variable(Variable::E);
pub const M: Form = Form::Variable(Variable::M);
pub const N: Form = Form::Variable(Variable::N);

pub fn number(value: i64) -> Form {
    Form::Number(value)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variable {
    D,
    E,
    M,
    N,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    Number(i64),
    Variable(Variable),
    Sum(Box<Form>, Box<Form>),
    Difference(Box<Form>, Box<Form>),
    Scaled(Box<Form>, Scaling, i64),
}

/// An operation with a positive constant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scaling {
    Times,
    FloorDiv,
    CeilDiv,
    Mod,
}

impl From<i64> for Form {
    fn from(value: i64) -> Self {
        Self::Number(value)
    }
}

impl<T: Into<Form>> Add<T> for Form {
    type Output = Self;

    fn add(self, other: T) -> Self {
        Self::Sum(Box::new(self), Box::new(other.into()))
    }
}

impl<T: Into<Form>> Sub<T> for Form {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        Self::Difference(Box::new(self), Box::new(other.into()))
    }
}

impl Mul<i64> for Form {
    type Output = Self;

    fn mul(self, factor: i64) -> Self {
        Self::Scaled(Box::new(self), Scaling::Times, factor)
    }
}

impl Form {
    pub fn floor_div(self, divisor: i64) -> Self {
        Self::Scaled(Box::new(self), Scaling::FloorDiv, divisor)
    }

    pub fn ceil_div(self, divisor: i64) -> Self {
        Self::Scaled(Box::new(self), Scaling::CeilDiv, divisor)
    }

    pub fn modulo(self, divisor: i64) -> Self {
        Self::Scaled(Box::new(self), Scaling::Mod, divisor)
    }

    pub fn compared(self, relation: Relation, other: impl Into<Form>) -> Constraint {
        Constraint {
            left: self,
            relation,
            right: other.into(),
        }
    }

    pub fn below(self, other: impl Into<Form>) -> Constraint {
        self.compared(Relation::Less, other)
    }

    pub fn at_most(self, other: impl Into<Form>) -> Constraint {
        self.compared(Relation::LessOrEqual, other)
    }

    pub fn equals(self, other: impl Into<Form>) -> Constraint {
        self.compared(Relation::Equal, other)
    }

    pub fn differs_from(self, other: impl Into<Form>) -> Constraint {
        self.compared(Relation::NotEqual, other)
    }

    pub fn at_least(self, other: impl Into<Form>) -> Constraint {
        self.compared(Relation::GreaterOrEqual, other)
    }

    pub fn above(self, other: impl Into<Form>) -> Constraint {
        self.compared(Relation::Greater, other)
    }

    pub fn uses(&self, variable: Variable) -> bool {
        match self {
            Self::Number(_) => false,
            Self::Variable(own) => *own == variable,
            Self::Sum(left, right) | Self::Difference(left, right) => {
                left.uses(variable) || right.uses(variable)
            }
            Self::Scaled(inner, ..) => inner.uses(variable),
        }
    }

    fn evaluate(&self, value_of: &dyn Fn(Variable) -> i64) -> i64 {
        match self {
            Self::Number(value) => *value,
            Self::Variable(variable) => value_of(*variable),
            Self::Sum(left, right) => left.evaluate(value_of) + right.evaluate(value_of),
            Self::Difference(left, right) => left.evaluate(value_of) - right.evaluate(value_of),
            Self::Scaled(inner, scaling, constant) => {
                let inner = inner.evaluate(value_of);
                match scaling {
                    Scaling::Times => inner * constant,
                    Scaling::FloorDiv => inner.div_euclid(*constant),
                    Scaling::CeilDiv => (inner + constant - 1).div_euclid(*constant),
                    Scaling::Mod => inner.rem_euclid(*constant),
                }
            }
        }
    }

    /// The form in a language that has this `name` for each variable, and spells a `scaled` operand
    /// in that way.
    pub(super) fn text(
        &self,
        name: &dyn Fn(Variable) -> String,
        scaled: fn(&str, Scaling, i64) -> String,
    ) -> String {
        let plain = |form: &Self| form.text(name, scaled);
        let bracketed = |form: &Self| match form {
            Self::Number(_) | Self::Variable(_) => plain(form),
            _ => format!("({})", plain(form)),
        };
        match self {
            Self::Number(value) => value.to_string(),
            Self::Variable(variable) => name(*variable),
            Self::Sum(left, right) => format!("{} + {}", plain(left), plain(right)),
            Self::Difference(left, right) => format!("{} - {}", plain(left), bracketed(right)),
            Self::Scaled(inner, scaling, constant) => {
                scaled(&bracketed(inner), *scaling, *constant)
            }
        }
    }
}

#[derive(Clone, Debug)]
pub struct Constraint {
    pub left: Form,
    pub relation: Relation,
    pub right: Form,
}

#[derive(Clone, Copy, Debug)]
pub enum Relation {
    Less,
    LessOrEqual,
    Equal,
    /// For C only.
    NotEqual,
    GreaterOrEqual,
    Greater,
}

/// What stands for `D` or `E`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Operand {
    /// The counter of the loop that has so many others around it.
    Counter(usize),
    /// The parameter `m`, where there is no loop.
    M,
}

/// Forms or constraints, with the operands for their `D` and `E`.
#[derive(Clone, Debug)]
pub struct Applied<T> {
    pub forms: T,
    pub d: Operand,
    pub e: Operand,
}

impl<T> Applied<T> {
    /// The value of `form`, which is among its own, where the loops' `counters` have these values.
    pub fn evaluate(&self, form: &Form, counters: &[i64], m: i64, n: i64) -> i64 {
        let operand = |operand| match operand {
            Operand::Counter(depth) => counters[depth],
            Operand::M => m,
        };
        form.evaluate(&|variable| match variable {
            Variable::D => operand(self.d),
            Variable::E => operand(self.e),
            Variable::M => m,
            Variable::N => n,
        })
    }
}
