//! A region as a tree, with names resolved and every conversion spelled out.

use std::collections::BTreeSet;

use terrace_ir::with_stack;

use crate::libm::Function;
use crate::types::{CType, Scalar};

/// A position in the list of a file's variables.
pub(crate) type VariableId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    Static,
    Automatic,
    Parameter,
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: String,
    pub ty: CType,
    pub storage: Storage,
    pub is_register: bool,
    pub is_initialized: bool,
    /// The token that declares it.
    pub at: usize,
}

/// A scalar variable, or an element of an array.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Place {
    pub variable: VariableId,
    pub subscripts: Vec<Expr>,
}

/// Defines an enum of operators with their spellings.
macro_rules! operators {
    ($name:ident: $($variant:ident $text:literal),*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum $name { $($variant),* }

        impl $name {
            pub fn spelled(text: &str) -> Option<Self> {
                match text { $($text => Some(Self::$variant),)* _ => None }
            }

            pub fn spelling(self) -> &'static str {
                match self { $(Self::$variant => $text),* }
            }
        }
    };
}

operators!(Operator: Add "+", Sub "-", Mul "*", Div "/", Rem "%", Shl "<<", Shr ">>", And "&", Or "|", Xor "^");
operators!(Relation: Lt "<", Le "<=", Gt ">", Ge ">=", Eq "==", Ne "!=");

impl Relation {
    /// The relation with its sides exchanged.
    pub fn swapped(self) -> Self {
        match self {
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
            Self::Eq | Self::Ne => self,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub ty: Scalar,
    /// The token that messages point at.
    pub at: usize,
}

/// Expressions are equal if they are written alike, wherever they stand.
impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.ty == other.ty && with_stack(|| self.kind == other.kind)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ExprKind {
    Int(i128),
    Float(f64),
    Read(Place),
    Convert(Box<Expr>),
    /// Of a float. Integers are subtracted from zero.
    Negate(Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    Compare(Relation, Box<[Expr; 2]>),
    Not(Box<Expr>),
    /// `&&`.
    Both(Box<[Expr; 2]>),
    /// `||`.
    Either(Box<[Expr; 2]>),
    /// `?:`.
    Choose(Box<[Expr; 3]>),
    Comma(Box<[Expr; 2]>),
    Assign {
        place: Place,
        value: Box<Expr>,
        gives_old: bool,
    },
    Call(Function, Vec<Expr>),
}

impl Expr {
    pub fn as_int(&self) -> Option<i128> {
        if let ExprKind::Int(value) = self.kind {
            Some(value)
        } else {
            None
        }
    }

    /// The scalar variable that this reads, perhaps converted to another integer type that is no narrower.
    pub fn as_variable(&self) -> Option<VariableId> {
        match &self.kind {
            ExprKind::Read(place) if place.subscripts.is_empty() => Some(place.variable),
            ExprKind::Convert(inner)
                if !self.ty.is_float() && self.ty.bits() >= inner.ty.bits() =>
            {
                // A caller sees only the last type, so no conversion before that may change a value.
                let changes =
                    matches!(&inner.kind, ExprKind::Convert(first) if !inner.ty.includes(first.ty));
                inner.as_variable().filter(|_| !changes)
            }
            _ => None,
        }
    }

    /// The place that this expression itself reads or writes.
    pub fn place(&self) -> Option<&Place> {
        if let ExprKind::Read(place) | ExprKind::Assign { place, .. } = &self.kind {
            Some(place)
        } else {
            None
        }
    }

    pub fn operands(&self) -> impl Iterator<Item = &Expr> {
        use ExprKind::*;
        let own: &[Expr] = match &self.kind {
            Int(_) | Float(_) | Read(_) => &[],
            Convert(one) | Negate(one) | Not(one) | Assign { value: one, .. } => {
                std::slice::from_ref(one)
            }
            Binary(_, two) | Compare(_, two) | Both(two) | Either(two) | Comma(two) => &two[..],
            Choose(three) => &three[..],
            Call(_, all) => all,
        };
        self.place()
            .into_iter()
            .flat_map(|place| &place.subscripts)
            .chain(own)
    }

    /// Whether its outermost operator may divide by zero, or the least integer by -1.
    pub fn may_trap(&self) -> bool {
        let ExprKind::Binary(Operator::Div | Operator::Rem, sides) = &self.kind else {
            return false;
        };
        !self.ty.is_float() && matches!(sides[1].as_int(), None | Some(0 | -1))
    }

    /// Whether its outermost operator computes with floats, or tests one, and so may raise an exception.
    pub fn may_raise(&self) -> bool {
        use ExprKind::*;
        match &self.kind {
            Int(_) | Float(_) | Read(_) | Negate(_) | Comma(_) | Assign { .. } => false,
            Choose(parts) => parts[0].ty.is_float(),
            Convert(_) | Binary(..) | Compare(..) | Not(_) | Both(_) | Either(_) | Call(..) => {
                self.ty.is_float() || self.operands().any(|operand| operand.ty.is_float())
            }
        }
    }

    /// Adds to `found` this expression and each part of it that is evaluated whenever it is.
    pub fn certain_parts<'e>(&'e self, found: &mut Vec<&'e Self>) {
        found.push(self);
        let short_circuits = matches!(
            self.kind,
            ExprKind::Both(_) | ExprKind::Either(_) | ExprKind::Choose(_)
        );
        for operand in self
            .operands()
            .take(if short_circuits { 1 } else { usize::MAX })
        {
            with_stack(|| operand.certain_parts(found));
        }
    }

    /// Whether it may raise an exception that the expressions in `evaluated` have not raised already.
    pub fn may_raise_beyond(&self, evaluated: &[&Self]) -> bool {
        !evaluated.contains(&self)
            && (self.may_raise()
                || with_stack(|| {
                    self.operands()
                        .any(|operand| operand.may_raise_beyond(evaluated))
                }))
    }

    /// Whether it neither touches an array nor may trap.
    pub fn is_harmless(&self) -> bool {
        let is_scalar = self.place().is_none_or(|place| place.subscripts.is_empty());
        is_scalar
            && !self.may_trap()
            && !self.may_raise()
            && with_stack(|| self.operands().all(Self::is_harmless))
    }

    /// The number of its nodes.
    pub fn size(&self) -> usize {
        1 + with_stack(|| self.operands().map(Self::size).sum::<usize>())
    }

    pub fn has_effects(&self) -> bool {
        matches!(self.kind, ExprKind::Assign { .. })
            || with_stack(|| self.operands().any(Self::has_effects))
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Statement {
    Evaluate(Expr),
    If {
        condition: Expr,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    For(Loop),
}

#[derive(Clone, Debug)]
pub(crate) struct Loop {
    pub counter: VariableId,
    /// The first value, in the counter's type.
    pub start: Expr,
    /// The condition as it is written.
    pub condition: Expr,
    /// The loop runs while the counter stands in each relation to its bound, compared in the bound's type.
    pub tests: Vec<(Relation, Expr)>,
    /// Whether a term of 64 bits has moved from the counter to a bound, where it could overflow.
    pub has_wide_sum: bool,
    pub step: i64,
    pub body: Vec<Statement>,
    pub at: usize,
}

/// The variables that some code names.
#[derive(Default)]
pub(crate) struct Uses {
    pub all: BTreeSet<VariableId>,
    pub written: BTreeSet<VariableId>,
}

impl Uses {
    pub fn of(statements: &[Statement]) -> Self {
        let mut uses = Self::default();
        uses.add_statements(statements);
        uses
    }

    fn add_statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Evaluate(expr) => self.add(expr),
                Statement::If {
                    condition,
                    then,
                    otherwise,
                } => {
                    self.add(condition);
                    [then, otherwise]
                        .into_iter()
                        .for_each(|branch| self.add_statements(branch));
                }
                Statement::For(counted) => {
                    self.all.insert(counted.counter);
                    self.written.insert(counted.counter);
                    self.add(&counted.start);
                    counted.tests.iter().for_each(|(_, bound)| self.add(bound));
                    self.add_statements(&counted.body);
                }
            }
        }
    }

    pub fn add(&mut self, expr: &Expr) {
        self.all.extend(expr.place().map(|place| place.variable));
        if let ExprKind::Assign { place, .. } = &expr.kind {
            self.written.insert(place.variable);
        }
        with_stack(|| expr.operands().for_each(|operand| self.add(operand)));
    }
}

/// Why a region cannot be taken.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    /// The token of the construct.
    pub at: usize,
    pub message: String,
}

pub(crate) type Taken<T = ()> = Result<T, Refusal>;

pub(crate) fn refuse<T>(
    at: usize,
    construct: impl std::fmt::Display,
    reason: impl std::fmt::Display,
) -> Taken<T> {
    Err(Refusal {
        at,
        message: format!("cannot take {construct}: {reason}"),
    })
}
