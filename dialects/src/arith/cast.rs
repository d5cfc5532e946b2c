//! Conversions between kinds and widths of numbers.

use terrace_ir::prelude::*;

use super::{FastMath, Overflow};

constraints! {
    NumberLike = "a number, or a vector or tensor of them", |ty| ty.scalar().width().is_some();
}

/// Defines casts: `Name "name" (From -> To) format {more fields} rule;`.
macro_rules! casts {
    ($($(#[$doc:meta])* $op:ident $name:literal ($from:ident -> $to:ident) $format:literal { $($fields:tt)* } $rule:expr;)*) => {$(
        $(#[$doc])*
        #[op($name, format = $format, is(Pure, Elementwise))]
        pub struct $op { input: Operand<impl $from>, result: Def<impl $to>, $($fields)* }

        impl Verify for $op {
            fn verify(&self, ir: &Ir) -> Result {
                verify_cast(ir, (*self).into(), $rule)
            }
        }
    )*};
}

/// How the scalar types on the two sides of a cast have to relate.
#[derive(Clone, Copy)]
enum CastRule {
    Any,
    Wider,
    Narrower,
    SameWidth,
    ToOrFromIndex,
}

fn verify_cast(ir: &Ir, op: Op, rule: CastRule) -> Result {
    let input = ir.ty(ir.operands(op)[0]);
    let result = ir.ty(ir.results(op)[0]);
    ensure!(
        ir,
        op,
        input.with_scalar(result.scalar()) == result,
        "cannot change the shape of '{input}' to that of '{result}'"
    );
    let from = input.scalar();
    let to = result.scalar();
    let requirement = match rule {
        CastRule::Wider if from.width() >= to.width() => "a wider result",
        CastRule::Narrower if from.width() <= to.width() => "a narrower result",
        CastRule::SameWidth if from.width() != to.width() => "a result of the same width",
        CastRule::ToOrFromIndex if from.is_index() == to.is_index() => "index on exactly one side",
        _ => return Ok(()),
    };
    let message = format!("needs {requirement}, but casts '{input}' to '{result}'");
    Err(ir.error(op, message))
}

casts! {
    /// Widens an integer by copying its sign.
    ExtSI "arith.extsi" (FixedIntLike -> FixedIntLike)
        "$input attr-dict `:` type($input) `to` type($result)" {} CastRule::Wider;
    /// Widens an integer with zeros.
    ExtUI "arith.extui" (FixedIntLike -> FixedIntLike)
        "$input attr-dict `:` type($input) `to` type($result)" {} CastRule::Wider;
    /// Keeps the low bits of an integer.
    TruncI "arith.trunci" (FixedIntLike -> FixedIntLike)
        "$input (`overflow` `` $overflow^)? attr-dict `:` type($input) `to` type($result)"
        { #[default] #[name = "overflowFlags"] overflow: Overflow } CastRule::Narrower;
    /// Widens a float.
    ExtF "arith.extf" (FloatLike -> FloatLike)
        "$input (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `to` type($result)"
        { fastmath: Option<FastMath> } CastRule::Wider;
    /// Narrows a float, rounding to nearest.
    TruncF "arith.truncf" (FloatLike -> FloatLike)
        "$input ($rounding^)? (`fastmath` `` $fastmath^)? attr-dict `:` type($input) `to` type($result)"
        { #[name = "roundingmode"] rounding: Option<NearestEven>, fastmath: Option<FastMath> } CastRule::Narrower;
    /// The float nearest to a signed integer.
    SIToFP "arith.sitofp" (FixedIntLike -> FloatLike)
        "$input attr-dict `:` type($input) `to` type($result)" {} CastRule::Any;
    /// The float nearest to an unsigned integer.
    UIToFP "arith.uitofp" (FixedIntLike -> FloatLike)
        "$input attr-dict `:` type($input) `to` type($result)" {} CastRule::Any;
    /// Rounds a float towards zero, to a signed integer. One that does not fit gives an undefined value.
    FPToSI "arith.fptosi" (FloatLike -> FixedIntLike)
        "$input attr-dict `:` type($input) `to` type($result)" {} CastRule::Any;
    /// Rounds a float towards zero, to an unsigned integer. One that does not fit gives an undefined value.
    FPToUI "arith.fptoui" (FloatLike -> FixedIntLike)
        "$input attr-dict `:` type($input) `to` type($result)" {} CastRule::Any;
    /// Converts between `index` and an integer, copying the sign or dropping high bits.
    IndexCast "arith.index_cast" (IntLike -> IntLike)
        "$input attr-dict `:` type($input) `to` type($result)" {} CastRule::ToOrFromIndex;
    /// Converts between `index` and an integer, filling with zeros or dropping high bits.
    IndexCastUI "arith.index_castui" (IntLike -> IntLike)
        "$input attr-dict `:` type($input) `to` type($result)" {} CastRule::ToOrFromIndex;
    /// Reads the bits of a number as another type of the same width.
    Bitcast "arith.bitcast" (NumberLike -> NumberLike)
        "$input attr-dict `:` type($input) `to` type($result)" {} CastRule::SameWidth;
}

/// `to_nearest_even`: the default rounding mode spelled out, and the only one that Terrace has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NearestEven;

impl AttrValue for NearestEven {
    fn describe() -> String {
        "to_nearest_even".to_owned()
    }

    fn to_attr(&self) -> Attr {
        0_i32.to_attr()
    }

    fn from_attr(attr: Attr) -> Option<Self> {
        (attr == Self.to_attr()).then_some(Self)
    }

    fn parse(parser: &mut Parser<'_>) -> Result<Self> {
        parser.expect(&Self::describe())?;
        Ok(Self)
    }

    fn print(&self, writer: &mut Writer) {
        writer.text(&Self::describe());
    }
}

/// Implements `Eval` for casts that compute alike.
macro_rules! meanings {
    ($($($op:ident),+ => |$input:ident: $from:ty, $result:ident: $to:ty| $meaning:expr;)*) => {$($(
        #[eval]
        impl Eval for $op {
            fn eval($input: $from, $result: $to) -> Result<Datum, Trap> {
                Ok($meaning.into())
            }
        }
    )+)*};
}

meanings! {
    ExtSI, TruncI, IndexCast => |input: Int, result: Width| Int::new(input.signed(), result.0);
    ExtUI, IndexCastUI => |input: Int, result: Width| Int::new(input.unsigned(), result.0);
    ExtF, TruncF => |input: Float, result: Type| Float::new(input.to_f64(), format_of(result)?);
    SIToFP => |input: Int, result: Type| Float::from_int(input.signed().into(), format_of(result)?);
    UIToFP => |input: Int, result: Type| Float::from_int(input.unsigned().into(), format_of(result)?);
    FPToSI => |input: Float, result: Width| truncate(input, result, -(1 << (result.0 - 1)))?;
    FPToUI => |input: Float, result: Width| truncate(input, result, 0)?;
    Bitcast => |input: Datum, result: Type| reinterpret(&input, result)?;
}

fn format_of(ty: Type) -> Result<FloatKind, Trap> {
    ty.as_float().ok_or_else(|| {
        Trap::unsupported(format_args!("gives '{ty}', which cannot be computed with"))
    })
}

/// Rounds towards zero, into the range of `width` bits that starts at `least`.
fn truncate(value: Float, Width(width): Width, least: i128) -> Result<Int, Trap> {
    let whole = value.to_f64() as i128;
    let fits = !value.is_nan() && (least..least + (1 << width)).contains(&whole);
    if !fits {
        return Err(Trap::Poison);
    }
    Ok(Int::new(whole, width))
}

fn reinterpret(input: &Datum, ty: Type) -> Result<Datum, Trap> {
    let bits = input.bits().ok_or(Trap::Poison)?;
    match *ty.kind() {
        TypeKind::Int(width, _) => Ok(Int::new(bits, width).into()),
        _ => Ok(Float::from_bits(bits, format_of(ty)?).into()),
    }
}

/// The input of the op that defines `value`, if that is a `T` and its input has the type of
/// `result`.
fn round_trip_source<T: OpType>(ir: &Ir, value: Value, result: Value) -> Option<Folded> {
    let original = ir.operands(ir.defined_by::<T>(value)?)[0];
    (ir.ty(original) == ir.ty(result)).then_some(original.into())
}

/// `trunc(ext(x)) = x`.
impl Fold for TruncI {
    fn fold(&self, ir: &Ir) -> Option<Folded> {
        let input = self.input(ir);
        let result = self.result(ir);
        round_trip_source::<ExtSI>(ir, input, result)
            .or_else(|| round_trip_source::<ExtUI>(ir, input, result))
    }
}

/// A cast there and back is no cast, unless the type between is narrower.
impl Fold for IndexCast {
    fn fold(&self, ir: &Ir) -> Option<Folded> {
        let width = |value| ir.context().width(ir.ty(value).scalar());
        let input = self.input(ir);
        let result = self.result(ir);
        let original = round_trip_source::<Self>(ir, input, result)?;
        (width(input) >= width(result)).then_some(original)
    }
}

/// A cast to the same type, or there and back, is no cast.
impl Fold for Bitcast {
    fn fold(&self, ir: &Ir) -> Option<Folded> {
        let input = self.input(ir);
        let result = self.result(ir);
        if ir.ty(input) == ir.ty(result) {
            Some(input.into())
        } else {
            round_trip_source::<Self>(ir, input, result)
        }
    }
}
