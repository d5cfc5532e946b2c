//! What ops cost.
//!
//! An op states its [`CostClass`], and a target prices each class. So a dialect need not know the
//! targets, a target need not know the dialects, and a pass knows neither.

use crate::{Ir, Op, OpKind, Registry, Type, interface};

/// The kind of work that an op is, as far as its cost goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CostClass {
    /// No instruction of its own, such as a constant.
    Free,
    /// A change of an integer's width, which mostly folds into a neighbour.
    Resize,
    /// An integer addition, or anything as simple: logic, a shift, a compare.
    Add,
    /// A choice between two values: a select, or an integer minimum or maximum.
    Select,
    /// An integer multiplication.
    Multiply,
    /// An unsigned division or remainder. The divisor is the last operand, here and below.
    DivideUnsigned,
    /// A signed division or remainder.
    DivideSigned,
    /// A division that rounds up or down, and so needs a correction.
    DivideRounded,
    /// A division by a constant, which becomes a multiplication and shifts. [`Ir::cost_class`]
    /// gives this in place of the three above.
    DivideByConstant,
    /// A floating-point addition, or anything as simple: a sign, a minimum, a conversion.
    FloatAdd,
    /// A floating-point compare.
    FloatCompare,
    /// A floating-point multiplication, with or without a fused addition.
    FloatMultiply,
    /// A floating-point division or square root.
    FloatDivide,
    /// A call of a library function, such as `exp`.
    LibraryCall,
    /// Any choice of lanes from two vector registers. This class and the next three are priced for
    /// the type of the whole vector.
    Shuffle,
    /// A load of each lane from an address of its own.
    Gather,
    /// A store of each lane to an address of its own.
    Scatter,
    /// A store of neighbouring lanes under a mask.
    MaskedStore,
    /// The op does not say.
    Unknown,
}

impl CostClass {
    /// Whether it is one of the integer divisions.
    pub fn is_integer_division(self) -> bool {
        matches!(
            self,
            Self::DivideUnsigned
                | Self::DivideSigned
                | Self::DivideRounded
                | Self::DivideByConstant
        )
    }

    /// Whether a vector of such ops is computed lane by lane, and so costs as many times more.
    pub fn is_per_lane(self) -> bool {
        self.is_integer_division() || self == Self::LibraryCall
    }
}

/// A class is its own answer, for [`Registry::set_cost_class`].
impl HasCost for CostClass {
    fn cost_class(&self) -> CostClass {
        *self
    }
}

/// An op that says what kind of work it is.
#[interface]
pub trait HasCost {
    /// The class of every op of this kind. It is also asked of ops that are not built yet.
    fn cost_class(&self) -> CostClass;
}

/// What one op costs, in cycles. The figures only have to rank the optimiser's choices.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cost {
    /// From its operands to its result.
    pub latency: f64,
    /// From its start to that of the next such op, if neither waits for the other.
    pub reciprocal_throughput: f64,
}

impl Cost {
    /// The cycles that an instruction takes of a processor that issues three at once.
    pub const ISSUE_SLOT: f64 = 1.0 / 3.0;

    /// A cost of these cycles.
    pub const fn new(latency: f64, reciprocal_throughput: f64) -> Self {
        Self {
            latency,
            reciprocal_throughput,
        }
    }

    /// The cost on a plain out-of-order processor. A target states where it differs.
    pub fn typical(class: CostClass, ty: Type) -> Self {
        use CostClass::*;
        match class {
            Free => Self::new(0.0, 0.0),
            Resize => Self::new(0.0, Self::ISSUE_SLOT),
            Select | Unknown if ty.scalar().is_float() => Self::typical(FloatAdd, ty),
            Add | Select | Unknown => Self::new(1.0, Self::ISSUE_SLOT),
            FloatCompare => Self::new(2.0, Self::ISSUE_SLOT),
            Multiply | FloatAdd | FloatMultiply => Self::new(4.0, 0.5),
            DivideUnsigned => Self::new(10.0, 4.0),
            DivideSigned | DivideByConstant => Self::new(12.0, 4.0),
            DivideRounded => Self::new(16.0, 5.0),
            FloatDivide => Self::new(14.0, 6.0),
            LibraryCall => Self::new(30.0, 20.0),
            Shuffle => Self::new(3.0, 1.0),
            Gather | Scatter => Self::new(20.0, ty.lanes() as f64),
            MaskedStore => Self::new(4.0, 2.0),
        }
    }
}

/// What a conditional branch costs, in cycles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BranchCost {
    /// Each time.
    pub always: f64,
    /// In addition, each time that it goes the less likely way.
    pub misprediction: f64,
}

impl BranchCost {
    /// That of a plain out-of-order processor.
    pub const TYPICAL: Self = Self {
        always: 0.5,
        misprediction: 6.0,
    };

    /// The average for a branch that goes one way with this `probability`.
    pub fn expected(self, probability: f64) -> f64 {
        self.always + self.misprediction * probability.min(1.0 - probability)
    }
}

impl Registry {
    /// Gives ops of these `kinds` the interface [`HasCost`].
    pub fn set_cost_class(
        &mut self,
        class: CostClass,
        kinds: impl IntoIterator<Item = OpKind>,
    ) -> &mut Self {
        for kind in kinds {
            self.attach_with::<dyn HasCost>(kind, move |_| Box::new(class));
        }
        self
    }
}

impl Ir {
    /// The kind of work that `op` is, given what is known of its operands.
    pub fn cost_class(&self, op: impl Into<Op>) -> CostClass {
        let op = op.into();
        let class = self.cost_class_of_kind(self.kind(op));
        let is_constant = |&value| self.constant(value).is_some();
        if class.is_integer_division() && self.operands(op).last().is_some_and(is_constant) {
            CostClass::DivideByConstant
        } else if self.results(op).first().is_some_and(is_constant) {
            CostClass::Free
        } else {
            class
        }
    }

    /// The kind of work that any op of `kind` is.
    pub fn cost_class_of_kind(&self, kind: OpKind) -> CostClass {
        let attached = || self.context().registry().attached(kind)?.get();
        match kind.def().interfaces.get::<dyn HasCost>().or_else(attached) {
            // The method gets no IR in which to look at its op, so any op will do.
            Some(implementation) => implementation(self.root()).cost_class(),
            None => CostClass::Unknown,
        }
    }
}
