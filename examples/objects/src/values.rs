//! References, boxed numbers, and what is known of their classes.

use std::ops::RangeInclusive;

use terrace::passes::analysis::{Bounded, Interval};
use terrace::prelude::*;

use crate::instances::{Constant, New};

/// The class of boxed `i64`s.
pub const INTEGER: i64 = 0;
/// The class of boxed `f64`s.
pub const FLOAT: i64 = 1;
/// This class and all later ones have instances with fields.
pub const FIRST_INSTANCE: i64 = 2;

/// A boxed number or an instance.
#[dialect_type("objects.ref")]
pub struct Ref;

constraints! {
    Number = "i64 or f64", |ty| ty == Type::i64() || ty == Type::f64();
}

/// What a [`Ref`] holds while a program runs.
#[derive(Clone, Copy, PartialEq)]
pub struct Object {
    pub class: i64,
    /// The bits of a number, or the address of an instance.
    pub payload: u64,
}

impl Object {
    pub fn of(datum: &Datum) -> Result<Self, Trap> {
        datum.downcast().copied()
    }
}

pub fn class_of_box(ty: Type) -> i64 {
    if ty.is_float() { FLOAT } else { INTEGER }
}

/// The classes that `value` may have, by its definition.
pub fn classes(ir: &Ir, value: Value) -> RangeInclusive<i64> {
    let exactly = |class| class..=class;
    if let Some(boxed) = ir.defined_by::<BoxNumber>(value) {
        exactly(class_of_box(ir.ty(boxed.number(ir))))
    } else if let Some(new) = ir.defined_by::<New>(value) {
        exactly(new.class(ir))
    } else if let Some(constant) = ir.defined_by::<Constant>(value) {
        exactly(constant.class(ir))
    } else if let Some(redefine) = ir.defined_by::<Redefine>(value) {
        redefine.first(ir)..=redefine.last(ir)
    } else {
        0..=i64::MAX
    }
}

/// Makes an object of a number.
#[op(
    "objects.box",
    format = "$number attr-dict `:` type($number)",
    is(Pure)
)]
pub struct BoxNumber {
    number: Operand<impl Number>,
    result: Def<Ref>,
}

#[eval]
impl Eval for BoxNumber {
    fn eval(number: Datum) -> Result<Datum, Trap> {
        let class = if number.float().is_ok() {
            FLOAT
        } else {
            INTEGER
        };
        Ok(Datum::object(Object {
            class,
            payload: number.bits().ok_or(Trap::Poison)?,
        }))
    }
}

/// The number in a box. It is undefined for any other class.
#[op(
    "objects.unbox",
    format = "$object attr-dict `:` type($result)",
    is(Pure, MayTrap)
)]
pub struct Unbox {
    object: Operand<Ref>,
    result: Def<impl Number>,
}

#[eval]
impl Eval for Unbox {
    fn eval(object: Datum, result: Type) -> Result<Datum, Trap> {
        let Object { class, payload } = Object::of(&object)?;
        if class != class_of_box(result) {
            return Err(Trap::fault(format_args!("has class {class}")));
        }
        Ok(match class {
            FLOAT => Float::from_bits(payload, FloatKind::F64).into(),
            _ => Int::new(payload, 64).into(),
        })
    }
}

/// The number of an object's class.
#[op("objects.class_id", format = "$object attr-dict", is(Pure))]
pub struct ClassId {
    object: Operand<Ref>,
    result: Def<I64>,
}

#[eval]
impl Eval for ClassId {
    fn eval(object: Datum) -> Result<Int, Trap> {
        Ok(Int::new(Object::of(&object)?.class, 64))
    }
}

/// With this, range analysis folds the class tests that cannot succeed.
impl Bounded for ClassId {
    fn bounds(&self, ir: &Ir, _: &[Option<Interval>], any: Interval) -> Option<Interval> {
        let (first, last) = classes(ir, self.object(ir)).into_inner();
        Some(any.with_bounds(first.into(), last.into()))
    }
}

impl Fold for ClassId {
    fn fold(&self, ir: &Ir) -> Option<Folded> {
        let (first, last) = classes(ir, self.object(ir)).into_inner();
        (first == last).then(|| Attr::int(first, Type::i64()).into())
    }
}

/// The same object, with the promise that its class is from `first` to `last`.
#[op(
    "objects.redefine",
    format = "$object `as` $first `to` $last attr-dict",
    is(Pure, MayTrap)
)]
pub struct Redefine {
    object: Operand<Ref>,
    first: i64,
    last: i64,
    result: Def<Ref>,
}

#[eval]
impl Eval for Redefine {
    fn eval(object: Datum, first: i64, last: i64) -> Result<Datum, Trap> {
        let class = Object::of(&object)?.class;
        if (first..=last).contains(&class) {
            Ok(object)
        } else {
            Err(Trap::fault(format_args!("has class {class}")))
        }
    }
}

impl ViewLike for Redefine {
    fn viewed(&self, ir: &Ir) -> Value {
        self.object(ir)
    }
}

/// One that promises nothing new is its operand.
impl Fold for Redefine {
    fn fold(&self, ir: &Ir) -> Option<Folded> {
        let (first, last) = classes(ir, self.object(ir)).into_inner();
        let is_known = self.first(ir) <= first && last <= self.last(ir);
        is_known.then(|| self.object(ir).into())
    }
}

/// Whether two objects are one instance, or boxes of the same class and bits.
#[op(
    "objects.same",
    format = "$lhs `,` $rhs attr-dict",
    is(Pure, Commutative)
)]
pub struct Same {
    lhs: Operand<Ref>,
    rhs: Operand<Ref>,
    result: Def<I1>,
}

#[eval]
impl Eval for Same {
    fn eval(lhs: Datum, rhs: Datum) -> Result<bool, Trap> {
        Ok(Object::of(&lhs)? == Object::of(&rhs)?)
    }
}
