//! Constants, and helpers to build and recognise them.

use terrace_ir::prelude::*;

/// A number, or a vector or tensor of numbers.
#[op("arith.constant", format = "attr-dict $value", is(Pure))]
pub struct Constant<T> {
    #[typed(T)]
    value: Attr,
    result: Def<T>,
}

fn is_signless(ty: Type) -> bool {
    !ty.is_int() || ty.is_signless_or_index()
}

impl Verify for Constant {
    fn verify(&self, ir: &Ir) -> Result {
        ensure!(
            ir,
            *self,
            is_signless(ir.ty(self.result(ir))),
            "needs a signless integer type"
        );
        if let AttrKind::Dense(elements) = self.value(ir).kind() {
            let is_scalable = elements
                .ty()
                .as_vector()
                .is_some_and(|vector| vector.scalable.contains(&true));
            ensure!(
                ir,
                *self,
                !is_scalable || elements.splat().is_some(),
                "needs one value for a scalable vector"
            );
        }
        Ok(())
    }
}

impl ConstantLike for Constant {
    fn constant_value(&self, ir: &Ir) -> Attr {
        self.value(ir)
    }
}

impl NameHint for Constant {
    fn name_hint(&self, ir: &Ir) -> String {
        match *self.value(ir).kind() {
            AttrKind::Int(value, ty) if ty == Type::i1() => (value != 0).to_string(),
            AttrKind::Int(value, ty) if ty.is_index() => format!("c{value}"),
            AttrKind::Int(value, ty) => format!("c{value}_{ty}"),
            _ => "cst".to_owned(),
        }
    }
}

pub(super) fn materialize(builder: &mut Builder<'_>, value: Attr, ty: Type) -> Option<Value> {
    (value.ty() == Some(ty) && is_signless(ty)).then(|| Constant::build(builder, value))
}

/// The constant of type `ty` that is `value` in every lane. The type is an integer or `index`, or a
/// vector of those.
pub fn int_attr(value: i64, ty: Type) -> Attr {
    if ty.scalar() == ty {
        Attr::int(value, ty)
    } else {
        Attr::dense(ty, vec![value as u64])
    }
}

/// Builds the constant [`int_attr`]`(value, ty)`.
pub fn int(builder: &mut Builder<'_>, value: i64, ty: Type) -> Value {
    Constant::build(builder, int_attr(value, ty))
}

/// Builds an `index` constant.
pub fn index(builder: &mut Builder<'_>, value: i64) -> Value {
    Constant::build(builder, Attr::index(value))
}

/// Builds the constant of type `ty` that is `value`, rounded, in every lane.
///
/// # Panics
/// If `ty` is not a float that Terrace can compute with, or a vector of those.
pub fn float(builder: &mut Builder<'_>, value: f64, ty: Type) -> Value {
    let value = Float::new(value, ty.scalar().as_float().expect("a float type"));
    let attr = if ty.scalar() == ty {
        value.to_attr()
    } else {
        Attr::dense(ty, vec![value.bits()])
    };
    Constant::build(builder, attr)
}

/// The number that `value` is in every lane, if it is such a constant.
pub fn splat_of(ir: &Ir, value: Value) -> Option<Datum> {
    let constant = ir.constant(value)?;
    match constant.kind() {
        AttrKind::Dense(elements) if let Some(bits) = elements.splat() => {
            Datum::from_bits(bits, elements.ty().scalar(), ir.context())
        }
        AttrKind::Int(..) | AttrKind::Float(_) => Datum::from_attr(constant, ir.context()),
        _ => None,
    }
}

/// The integer that `value` is in every lane, read as signed, if it is such a constant.
pub fn splat_int(ir: &Ir, value: Value) -> Option<i64> {
    splat_of(ir, value)?.int().ok().map(Int::signed)
}

/// Builds the zero of an integer, `index` or float type, or of a vector of those.
pub fn zero(builder: &mut Builder<'_>, ty: Type) -> Value {
    if ty.scalar().is_float() {
        float(builder, 0.0, ty)
    } else {
        int(builder, 0, ty)
    }
}
