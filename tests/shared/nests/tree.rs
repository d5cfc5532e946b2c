//! A nest as data.
//!
//! It fixes the loops, the guards and every access. What no loop transform depends on, such as the
//! value of a constant or the predicate of a comparison, is left for the printer to draw.

use super::forms::{Applied, Constraint, Form};

/// A value that has a name, by its number within the nest.
pub type Temporary = usize;

pub struct Nest {
    pub statements: Vec<Statement>,
    /// A value that the code after the nest may use, if the nest leaves any in scope.
    pub result: Option<Temporary>,
}

pub enum Statement {
    /// `target = value`, or with an `update` such as `target += value`.
    Assign {
        /// How many assignments stand before it in the text.
        number: usize,
        target: Place,
        update: Option<Operator>,
        value: Expression,
    },
    /// Names a value for later statements.
    Define(Temporary, Expression),
    Loop(Loop),
    If(If),
}

pub struct Loop {
    /// The greatest of these is the counter's first value.
    pub lower: Applied<Vec<Form>>,
    /// The counter stays below all of these.
    pub upper: Applied<Vec<Form>>,
    pub step: i64,
    pub carried: Vec<Carried>,
    pub body: Block,
}

/// A value that each iteration yields to the next.
pub struct Carried {
    pub initial: Expression,
    /// Its name in the body.
    pub argument: Temporary,
    /// Its name after the loop.
    pub result: Temporary,
}

pub struct If {
    pub condition: Condition,
    pub then: Block,
    pub otherwise: Option<Block>,
    pub results: Vec<Temporary>,
}

pub struct Block {
    pub statements: Vec<Statement>,
    /// One value for each result of the loop or branch around it.
    pub yields: Vec<Expression>,
}

pub enum Condition {
    /// All of these constraints on counters and parameters hold.
    Affine(Applied<Vec<Constraint>>),
    /// Some comparison of two values holds.
    Compare(Expression, Expression),
    And(Box<Condition>, Box<Condition>),
    Or(Box<Condition>, Box<Condition>),
    Not(Box<Condition>),
}

/// A value of the arrays' element type.
pub enum Expression {
    Load(Place),
    /// Some constant.
    Constant,
    /// The value `x`, which is defined before the nest.
    Input,
    Temporary(Temporary),
    /// An index, converted.
    Index(Applied<Form>),
    Binary(Operator, Box<Expression>, Box<Expression>),
    /// Computes both values, and takes one.
    Select(Box<Choice>),
    /// Computes only the value that it takes.
    Branch(Box<Choice>),
    /// A conversion to some other type and back.
    RoundTrip(Box<Expression>),
}

pub struct Choice {
    pub condition: Condition,
    pub if_true: Expression,
    pub if_false: Expression,
}

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Xor,
    And,
    /// `left * x + right`. It neither commutes nor associates, so a change of order shows.
    ScaleAndAdd,
    /// Any that the type has, divisions and shifts too.
    Any,
}

/// An element of an array.
#[derive(Clone)]
pub struct Place {
    pub array: Array,
    pub subscripts: Vec<Applied<Form>>,
}

/// The arrays that a nest may use. The code around it defines those of its profile, under these
/// names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Array {
    A,
    B,
    C,
    D,
    Row,
    S,
    T,
}

impl Array {
    pub fn name(self) -> &'static str {
        match self {
            Self::A => "A",
            Self::B => "B",
            Self::C => "C",
            Self::D => "D",
            Self::Row => "row",
            Self::S => "s",
            Self::T => "t",
        }
    }

    pub fn rank(self) -> usize {
        match self {
            Self::A | Self::B | Self::C | Self::D => 2,
            Self::Row => 1,
            Self::S | Self::T => 0,
        }
    }
}
