//! What the macros' output calls. None of it is for use by hand, and any of it may change.

use std::marker::PhantomData;
use std::ops::Range;

use crate::definition::{
    CustomParameterSyntax, ImplementedBy, InvalidParameters, OpDef, ParameterSyntax, Parameters,
    ParametricDef, PartSpec, TypeFunction, Validate, group_range,
};
pub use crate::eval::binding::{AttrSlot, Bind, OperandSlot, Outputs, ResultSlot};
use crate::text::CustomSyntax;
use crate::{
    AttrValue, Diagnostic, Dictionary, Eval, OpType, Parser, Result, Syntax, Type, TypeKind,
};

/// Asks whether `T` implements `I`. Method lookup prefers an inherent method, which exists only if it does, to the
/// one from [`Absent`].
pub struct Probe<T, I: ?Sized>(PhantomData<T>, PhantomData<I>);

/// What a [`Probe`] does when the answer is no.
pub trait Absent<D> {
    fn record(&self, _: &mut D) {}
    fn record_syntax(&self, _: &mut D) {}
    fn record_eval(&self, _: &mut D) {}
    fn record_parameter_syntax(&self, _: &mut D) {}
    fn record_validator(&self, _: &mut D) {}
}

impl<T, I: ?Sized, D> Absent<D> for Probe<T, I> {}

impl<T: OpType, I: ImplementedBy<T> + ?Sized + 'static> Probe<T, I> {
    pub fn record(&self, def: &mut OpDef) {
        def.interfaces.add::<T, I>();
    }
}

impl<T: Syntax> Probe<T, ()> {
    pub fn record_syntax(&self, def: &mut OpDef) {
        def.syntax = Some(CustomSyntax::of::<T>());
    }
}

impl<T: Eval> Probe<T, ()> {
    pub fn record_eval(&self, def: &mut OpDef) {
        def.eval = Some(T::evaluate);
    }
}

impl<T: ParameterSyntax> Probe<T, ()> {
    pub fn record_parameter_syntax(&self, def: &mut ParametricDef) {
        def.syntax = Some(CustomParameterSyntax::of::<T>());
    }
}

impl<T: Validate + 'static> Probe<T, ()> {
    pub fn record_validator(&self, def: &mut ParametricDef) {
        def.validator = Some(Box::new(|parameters| {
            T::from_parameters(parameters)
                .ok_or_else(|| InvalidParameters::new("bad parameters"))?
                .validate()
        }));
    }
}

pub const fn probe<T, I: ?Sized>() -> Probe<T, I> {
    Probe(PhantomData, PhantomData)
}

/// Records in `$def` which of the core's interfaces the op type `$op` implements.
#[doc(hidden)]
#[macro_export]
macro_rules! __detect_interfaces {
    ($def:ident, $op:ty) => {
        $crate::__detect_interfaces!(
            $def, $op: Verify SymbolUser Fold Canonicalize ConstantLike Effects CallLike FunctionLike LoopLike ViewLike
            BranchLike NameHint Interpret MemoryAccess Speculate FloatExceptions HasCost CountedLoop RegionBranch AffineValue
        )
    };
    ($def:ident, $op:ty: $($interface:ident)*) => {{
        use $crate::support::{Absent as _, probe};
        $(probe::<$op, dyn $crate::$interface>().record(&mut $def);)*
        probe::<$op, ()>().record_syntax(&mut $def);
        probe::<$op, ()>().record_eval(&mut $def);
    }};
}

/// The positions of a region or successor field.
pub fn part_range(specs: &[PartSpec], total: usize, field: usize) -> Range<usize> {
    group_range(specs.iter().map(|spec| spec.arity), total, field)
}

#[inline]
pub fn optional_attr<T: AttrValue>(attrs: Dictionary, name: &str) -> Option<T> {
    attrs.get(name)?.get()
}

#[inline]
#[track_caller]
pub fn required_attr<T: AttrValue>(attrs: Dictionary, name: &str) -> T {
    optional_attr(attrs, name)
        .unwrap_or_else(|| panic!("the attribute '{name}' of an unverified op is not valid"))
}

/// A type that cannot be inferred becomes `none`, which the verifier then reports with a location.
pub fn inferred(ty: Option<Type>) -> Type {
    ty.unwrap_or_else(|| Type::new(TypeKind::None))
}

pub fn derived<F: TypeFunction>(from: Type) -> Type {
    inferred(F::apply(from))
}

/// A dialect's attribute, with or without its name.
pub fn parse_stripped<T: Parameters + AttrValue>(parser: &mut Parser<'_>) -> Result<T> {
    let start = parser.location();
    let value = if parser.at("#") {
        parser.attr()?.get()
    } else {
        T::def().parse(parser)?.get()
    };
    value.ok_or_else(|| Diagnostic::error(start, format_args!("expected {}", T::describe())))
}
