//! What definitions say of types: `T: IntLike`, `Operand<impl FloatLike>`, `Operand<Index>`,
//! `Def<ElementOf<M>>`.

use crate::{Signedness, Type, TypeKind};

/// A set of types. It bounds a type variable, or follows `impl` in a field.
pub trait Constraint {
    /// What passes, such as "a float".
    const DESCRIPTION: &'static str;

    /// Whether `ty` is in the set.
    fn admits(ty: Type) -> bool;
}

/// One type, which therefore need not be written in an op's syntax or passed to its builder.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name one type",
    note = "write `impl {Self}` for any type of a set, or declare a type variable `T: {Self}`"
)]
pub trait ExactType {
    /// The type.
    fn ty() -> Type;
}

/// A type computed from a type variable.
pub trait TypeFunction {
    /// Words to put before the variable, such as "the element type of".
    const DESCRIPTION: &'static str;

    /// The type, unless the function does not apply to `ty`.
    fn apply(ty: Type) -> Option<Type>;
}

/// Declares [`Constraint`]s: `pub Name = "a description", |ty| test;`.
#[macro_export]
macro_rules! constraints {
    ($($vis:vis $name:ident = $description:literal, |$ty:pat_param| $test:expr;)*) => {$(
        #[doc = concat!("Admits ", $description, ".")]
        $vis struct $name;

        impl $crate::definition::Constraint for $name {
            const DESCRIPTION: &'static str = $description;

            fn admits($ty: $crate::Type) -> bool {
                $test
            }
        }
    )*};
}

fn is_signless(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Int(_, Signedness::Signless))
}

constraints! {
    pub AnyType = "any type", |_| true;
    pub AnyInt = "an integer", |ty| ty.is_int();
    pub AnyFloat = "a float", |ty| ty.is_float();
    pub AnyVector = "a vector", |ty| ty.as_vector().is_some();
    pub AnyMemRef = "a ranked memref", |ty| ty.as_memref().is_some();
    pub AnyBuffer = "a memref", |ty| matches!(ty.kind(), TypeKind::MemRef(_) | TypeKind::UnrankedMemRef(..));
    pub AnyFunction = "a function", |ty| ty.as_function().is_some();
    pub IntOrIndex = "a signless integer or index", |ty| ty.is_signless_or_index();
    pub IntLike = "a signless integer or index, or a vector or tensor of them", |ty| ty.scalar().is_signless_or_index();
    pub FixedIntLike = "a signless integer, or a vector or tensor of them", |ty| is_signless(ty.scalar());
    pub FloatLike = "a float, or a vector or tensor of them", |ty| ty.scalar().is_float();
    pub BoolLike = "an i1, or a vector or tensor of them", |ty| ty.scalar() == Type::i1();
}

macro_rules! exact_types {
    ($($name:ident => $constructor:ident,)*) => {$(
        #[doc = concat!("Exactly `", stringify!($constructor), "`.")]
        pub struct $name;

        impl ExactType for $name {
            fn ty() -> Type {
                Type::$constructor()
            }
        }
    )*};
}

exact_types! {
    I1 => i1,
    I8 => i8,
    I32 => i32,
    I64 => i64,
    Index => index,
    F32 => f32,
    F64 => f64,
}

/// `ElementOf<T>`: the element type of a vector, tensor or memref.
pub struct ElementOf;

impl TypeFunction for ElementOf {
    const DESCRIPTION: &'static str = "the element type of";

    fn apply(ty: Type) -> Option<Type> {
        ty.element()
    }
}

/// `MaskOf<T>`: one `i1` for each lane.
pub struct MaskOf;

impl TypeFunction for MaskOf {
    const DESCRIPTION: &'static str = "i1 in the shape of";

    fn apply(ty: Type) -> Option<Type> {
        Some(ty.with_scalar(Type::i1()))
    }
}
