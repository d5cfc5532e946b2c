//! Conversions between floats and vectors of integers, in terms of the one for signed `i32`.
//!
//! ```text
//! uitofp x : i8     =>   sitofp (extui x)
//! uitofp x : i32    =>   sitofp (x >> 16) * 65536 + sitofp (x & 65535)
//! fptoui x : i16    =>   trunci (fptosi x)
//! ```

use terrace_dialects::arith::{
    self, AddF, AndI, ExtSI, ExtUI, FPToSI, FPToUI, MulF, SIToFP, ShRUI, TruncI, UIToFP,
};
use terrace_ir::prelude::*;

use super::Legality;

/// Builds the result of `op`, if that is a conversion which would be done lane by lane.
pub(super) fn through_i32(b: &mut Builder<'_>, op: Op, target: &impl Legality) -> Option<Value> {
    let kind = b.kind(op);
    if !ops![SIToFP, UIToFP, FPToSI, FPToUI].contains(&kind) {
        return None;
    }
    let input = b.operands(op)[0];
    let from = b.ty(input);
    let to = b.ty(b.results(op)[0]);
    if from.lanes() < 2 || !target.holds(Type::i32(), 2) || target.is_native(b, op) {
        return None;
    }
    let words = from.with_scalar(Type::i32());
    if from.scalar().is_float() {
        if to.scalar().width()? >= 32 {
            return None;
        }
        let converted = FPToSI::build(b, input, words);
        return Some(TruncI::build(b, converted, to));
    }
    let is_signed = kind == SIToFP::kind();
    let extended = match from.scalar().width()? {
        32 if !is_signed => return Some(by_halves(b, input, to)),
        32.. => return None,
        _ if is_signed => ExtSI::build(b, input, words),
        1 => {
            let ones = ExtSI::build(b, input, words);
            let one = arith::int(b, 1, words);
            AndI::build(b, ones, one)
        }
        _ => ExtUI::build(b, input, words),
    };
    Some(SIToFP::build(b, extended, to))
}

/// Converts unsigned 32-bit lanes. Only the sum is rounded.
fn by_halves(b: &mut Builder<'_>, input: Value, to: Type) -> Value {
    let from = b.ty(input);
    let distance = arith::int(b, 16, from);
    let high = ShRUI::build(b, input, distance);
    let high = SIToFP::build(b, high, to);
    let scale = arith::float(b, 65536.0, to);
    let high = MulF::build(b, high, scale);
    let low_bits = arith::int(b, 0xffff, from);
    let low = AndI::build(b, input, low_bits);
    let low = SIToFP::build(b, low, to);
    AddF::build(b, high, low)
}
