//! A region as a tree, with names resolved and every conversion spelled out.

use std::collections::{BTreeMap, BTreeSet};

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
    pub(crate) name: String,
    pub(crate) ty: CType,
    pub(crate) storage: Storage,
    pub(crate) is_register: bool,
    pub(crate) is_initialized: bool,
    /// The token that declares it.
    pub(crate) at: usize,
    /// Its elements row by row, if it is a small constant table of integers.
    pub(crate) entries: Option<Vec<i128>>,
}

impl Variable {
    /// A scalar that the C file does not declare.
    pub(crate) fn automatic(name: &str, ty: Scalar, at: usize) -> Self {
        Self {
            name: name.to_owned(),
            ty: CType::Number(ty),
            storage: Storage::Automatic,
            is_register: false,
            is_initialized: false,
            at,
            entries: None,
        }
    }
}

/// A scalar variable, or an element of an array.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Place {
    pub(crate) variable: VariableId,
    pub(crate) subscripts: Vec<Expr>,
}

impl Place {
    /// The variable without subscripts.
    pub(crate) fn whole(variable: VariableId) -> Self {
        Self {
            variable,
            subscripts: Vec::new(),
        }
    }
}

/// Defines an enum of operators with their spellings.
macro_rules! operators {
    ($name:ident: $($variant:ident $text:literal),*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum $name { $($variant),* }

        impl $name {
            pub(crate) fn spelled(text: &str) -> Option<Self> {
                match text { $($text => Some(Self::$variant),)* _ => None }
            }

            pub(crate) fn spelling(self) -> &'static str {
                match self { $(Self::$variant => $text),* }
            }
        }
    };
}

operators!(Operator: Add "+", Sub "-", Mul "*", Div "/", Rem "%", Shl "<<",
    Shr ">>", And "&", Or "|", Xor "^");
operators!(Relation: Lt "<", Le "<=", Gt ">", Ge ">=", Eq "==", Ne "!=");

impl Relation {
    pub(crate) fn holds(self, a: i128, b: i128) -> bool {
        match self {
            Self::Lt => a < b,
            Self::Le => a <= b,
            Self::Gt => a > b,
            Self::Ge => a >= b,
            Self::Eq => a == b,
            Self::Ne => a != b,
        }
    }

    /// The relation with its sides exchanged.
    pub(crate) fn swapped(self) -> Self {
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
    pub(crate) kind: ExprKind,
    pub(crate) ty: Scalar,
    /// The token that messages point at.
    pub(crate) at: usize,
}

/// Expressions are equal if they are written alike, wherever they stand.
impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        let has_same_form = match (&self.kind, &other.kind) {
            // The two zeros differ.
            (ExprKind::Float(own), ExprKind::Float(other)) => own.to_bits() == other.to_bits(),
            (own, other) => with_stack(|| own == other),
        };
        self.ty == other.ty && has_same_form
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
    LogicalAnd(Box<[Expr; 2]>),
    /// `||`.
    LogicalOr(Box<[Expr; 2]>),
    /// `?:`.
    Conditional(Box<[Expr; 3]>),
    Comma(Box<[Expr; 2]>),
    Assign {
        place: Place,
        value: Box<Expr>,
        result: AssignResult,
    },
    Call(Function, Vec<Expr>),
}

/// The value of an assignment as an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AssignResult {
    NewValue,
    /// As for `i++`.
    OldValue,
}

impl Expr {
    /// The place that it assigns to and the value, if it is an assignment.
    pub(crate) fn as_assignment(&self) -> Option<(&Place, &Expr)> {
        match &self.kind {
            ExprKind::Assign { place, value, .. } => Some((place, value)),
            _ => None,
        }
    }

    /// The expression without its outermost conversion.
    pub(crate) fn unconverted(&self) -> &Self {
        match &self.kind {
            ExprKind::Convert(inner) => inner,
            _ => self,
        }
    }

    pub(crate) fn mentions(&self, variable: VariableId) -> bool {
        Uses::of_exprs([self]).all.contains(&variable)
    }

    pub(crate) fn as_i64(&self) -> Option<i64> {
        self.as_int()?.try_into().ok()
    }

    pub(crate) fn as_int(&self) -> Option<i128> {
        if let ExprKind::Int(value) = self.kind {
            Some(value)
        } else {
            None
        }
    }

    /// The scalar variable that this reads, perhaps converted to another integer type that is no
    /// narrower.
    pub(crate) fn as_variable(&self) -> Option<VariableId> {
        match &self.kind {
            ExprKind::Read(place) if place.subscripts.is_empty() => Some(place.variable),
            ExprKind::Convert(inner)
                if !self.ty.is_float() && self.ty.bits() >= inner.ty.bits() =>
            {
                // A caller sees only the last type, so no conversion before that may change a
                // value.
                let changes =
                    matches!(&inner.kind, ExprKind::Convert(first) if !inner.ty.includes(first.ty));
                if changes { None } else { inner.as_variable() }
            }
            _ => None,
        }
    }

    /// The place that this expression itself reads or writes.
    pub(crate) fn place(&self) -> Option<&Place> {
        if let ExprKind::Read(place) | ExprKind::Assign { place, .. } = &self.kind {
            Some(place)
        } else {
            None
        }
    }

    pub(crate) fn operands(&self) -> impl Iterator<Item = &Expr> {
        use ExprKind::*;
        let own: &[Expr] = match &self.kind {
            Int(_) | Float(_) | Read(_) => &[],
            Convert(one) | Negate(one) | Not(one) | Assign { value: one, .. } => {
                std::slice::from_ref(one)
            }
            Binary(_, two) | Compare(_, two) | LogicalAnd(two) | LogicalOr(two) | Comma(two) => {
                &two[..]
            }
            Conditional(three) => &three[..],
            Call(_, all) => all,
        };
        self.place()
            .into_iter()
            .flat_map(|place| &place.subscripts)
            .chain(own)
    }

    pub(crate) fn operands_mut(&mut self) -> Vec<&mut Expr> {
        use ExprKind::*;
        match &mut self.kind {
            Int(_) | Float(_) => Vec::new(),
            Read(place) => place.subscripts.iter_mut().collect(),
            Assign { place, value, .. } => {
                place.subscripts.iter_mut().chain([&mut **value]).collect()
            }
            Convert(one) | Negate(one) | Not(one) => vec![&mut **one],
            Binary(_, two) | Compare(_, two) | LogicalAnd(two) | LogicalOr(two) | Comma(two) => {
                two.iter_mut().collect()
            }
            Conditional(three) => three.iter_mut().collect(),
            Call(_, all) => all.iter_mut().collect(),
        }
    }

    /// Whether its outermost operator may divide by zero, or the least integer by -1.
    pub(crate) fn may_trap(&self) -> bool {
        let ExprKind::Binary(Operator::Div | Operator::Rem, sides) = &self.kind else {
            return false;
        };
        !self.ty.is_float() && matches!(sides[1].as_int(), None | Some(0 | -1))
    }

    /// Whether its outermost operator computes with floats, or tests one, and so may raise an
    /// exception.
    pub(crate) fn may_raise(&self) -> bool {
        use ExprKind::*;
        match &self.kind {
            Int(_) | Float(_) | Read(_) | Negate(_) | Comma(_) | Assign { .. } => false,
            Conditional(parts) => parts[0].ty.is_float(),
            Convert(_) | Binary(..) | Compare(..) | Not(_) | LogicalAnd(_) | LogicalOr(_)
            | Call(..) => {
                self.ty.is_float() || self.operands().any(|operand| operand.ty.is_float())
            }
        }
    }

    /// Adds to `found` this expression and each part of it that is evaluated whenever it is.
    pub(crate) fn certain_parts<'e>(&'e self, found: &mut Vec<&'e Self>) {
        found.push(self);
        let short_circuits = matches!(
            self.kind,
            ExprKind::LogicalAnd(_) | ExprKind::LogicalOr(_) | ExprKind::Conditional(_)
        );
        let certain = if short_circuits { 1 } else { usize::MAX };
        for operand in self.operands().take(certain) {
            with_stack(|| operand.certain_parts(found));
        }
    }

    /// Whether it may raise an exception that the expressions in `evaluated` have not raised
    /// already.
    pub(crate) fn may_raise_beyond(&self, evaluated: &[&Self]) -> bool {
        if evaluated.contains(&self) {
            return false;
        }
        let may_raise = |operand: &Self| operand.may_raise_beyond(evaluated);
        self.may_raise() || with_stack(|| self.operands().any(may_raise))
    }

    /// Whether it neither touches an array nor may trap.
    pub(crate) fn is_harmless(&self) -> bool {
        let is_scalar = self.place().is_none_or(|place| place.subscripts.is_empty());
        is_scalar
            && !self.may_trap()
            && !self.may_raise()
            && with_stack(|| self.operands().all(Self::is_harmless))
    }

    /// Lets messages about any part of it point at the token `at`.
    pub(crate) fn move_to(&mut self, at: usize) {
        self.at = at;
        for operand in self.operands_mut() {
            with_stack(|| operand.move_to(at));
        }
    }

    /// Replaces each read of some scalars by their `values`.
    pub(crate) fn substitute(&mut self, values: &BTreeMap<VariableId, Self>) {
        if let ExprKind::Read(place) = &self.kind
            && let Some(value) = values.get(&place.variable)
        {
            *self = value.clone();
            return;
        }
        for operand in self.operands_mut() {
            with_stack(|| operand.substitute(values));
        }
    }

    /// The number of its nodes.
    pub(crate) fn size(&self) -> usize {
        1 + with_stack(|| self.operands().map(Self::size).sum::<usize>())
    }

    pub(crate) fn has_effects(&self) -> bool {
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
    pub(crate) counter: VariableId,
    /// The first value, in the counter's type.
    pub(crate) start: Expr,
    /// The condition as it is written.
    pub(crate) condition: Expr,
    /// The loop runs while all of these hold.
    pub(crate) tests: Vec<Comparison>,
    /// Whether a term of 64 bits has moved from the counter to a bound, where it could overflow.
    pub(crate) has_wide_sum: bool,
    pub(crate) step: i64,
    /// The size of the step, if that is no constant. `step` is then 1 or -1.
    pub(crate) stride: Option<Box<Expr>>,
    pub(crate) body: Vec<Statement>,
    pub(crate) at: usize,
}

impl Loop {
    pub(crate) fn bounds(&self) -> impl Iterator<Item = &Expr> {
        self.tests.iter().map(|test| &test.bound)
    }

    /// Its start, bounds and stride.
    pub(crate) fn header(&self) -> impl Iterator<Item = &Expr> {
        std::iter::once(&self.start)
            .chain(self.bounds())
            .chain(self.stride.as_deref())
    }
}

/// That a loop's counter stands in a relation to a bound, compared in the bound's type.
#[derive(Clone, Debug)]
pub(crate) struct Comparison {
    pub(crate) relation: Relation,
    pub(crate) bound: Expr,
}

/// The variables that some code names.
#[derive(Clone, Default)]
pub(crate) struct Uses {
    pub(crate) all: BTreeSet<VariableId>,
    pub(crate) written: BTreeSet<VariableId>,
    /// Those that are written by an assignment, and not only as counters.
    pub(crate) assigned: BTreeSet<VariableId>,
}

impl Uses {
    pub(crate) fn of(statements: &[Statement]) -> Self {
        let mut uses = Self::default();
        uses.add_statements(statements);
        uses
    }

    pub(crate) fn of_exprs<'e>(exprs: impl IntoIterator<Item = &'e Expr>) -> Self {
        let mut uses = Self::default();
        for expr in exprs {
            uses.add(expr);
        }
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
                    self.add_statements(then);
                    self.add_statements(otherwise);
                }
                Statement::For(counted) => {
                    self.all.insert(counted.counter);
                    self.written.insert(counted.counter);
                    for expr in counted.header() {
                        self.add(expr);
                    }
                    self.add_statements(&counted.body);
                }
            }
        }
    }

    pub(crate) fn add(&mut self, expr: &Expr) {
        self.all.extend(expr.place().map(|place| place.variable));
        if let ExprKind::Assign { place, .. } = &expr.kind {
            self.written.insert(place.variable);
            self.assigned.insert(place.variable);
        }
        for operand in expr.operands() {
            with_stack(|| self.add(operand));
        }
    }
}

/// Why a region cannot be taken.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    /// The token of the construct.
    pub(crate) at: usize,
    pub(crate) message: String,
}

/// The outcome of a step that may refuse the region.
pub(crate) type OrRefusal<T = ()> = Result<T, Refusal>;

pub(crate) fn refuse<T>(
    at: usize,
    construct: impl std::fmt::Display,
    reason: impl std::fmt::Display,
) -> OrRefusal<T> {
    Err(Refusal {
        at,
        message: format!("cannot take {construct}: {reason}"),
    })
}
