//! The ops of `arith` and `math` that have two results, or that take several steps in C.

use terrace_ir::prelude::*;

use super::arithmetic::{binary, bits, builtin, name_of, narrowed, signed, unsigned};
use super::{Text, Writer};

pub(super) const OPS: [&str; 7] = [
    "arith.addui_extended",
    "arith.mulsi_extended",
    "arith.mului_extended",
    "math.sincos",
    "math.clampf",
    "math.fpowi",
    "math.ipowi",
];

impl Writer<'_> {
    /// The C of each result of `op`, whose first result has type `ty`.
    pub(super) fn compound(&mut self, op: Op, ty: Type) -> Option<Vec<Text>> {
        let ir = self.ir;
        let operands = self.all_named(self.ir.operands(op));
        Some(match (ir.name(op), &operands[..]) {
            ("arith.addui_extended", [a, b]) => {
                let sum = binary("arith.addi", ty, a, b)?;
                let carry = unsigned(&sum, ty).infix("<", &unsigned(a, ty));
                vec![sum, carry]
            }
            ("arith.mulsi_extended", [a, b]) => {
                halves_of_product(ty, "__int128", &signed(a, ty), &signed(b, ty))
            }
            ("arith.mului_extended", [a, b]) => {
                halves_of_product(ty, "unsigned __int128", &unsigned(a, ty), &unsigned(b, ty))
            }
            ("math.sincos", [_]) => {
                vec![builtin("sin", ty, &operands), builtin("cos", ty, &operands)]
            }
            ("math.clampf", [value, min, max]) => {
                let capped = self.constant(name_of(ty), &binary("arith.minimumf", ty, value, max)?);
                vec![binary("arith.maximumf", ty, &capped, min)?]
            }
            ("math.fpowi", [base, power]) => {
                let converted = signed(power, ir.ty(ir.operands(op)[1])).cast(name_of(ty));
                let raised =
                    self.constant(name_of(ty), &builtin("pow", ty, &[base.clone(), converted]));
                let with_sign = builtin("copysign", ty, &[raised.clone(), base.clone()]);
                vec![power.infix("&", &1.into()).choose(&with_sign, &raised)]
            }
            ("math.ipowi", [base, power]) => {
                vec![self.integer_power(ty, &signed(base, ty), &signed(power, ty))]
            }
            _ => return None,
        })
    }

    fn integer_power(&mut self, ty: Type, base: &Text, power: &Text) -> Text {
        let product = self.fresh("v");
        let square = self.fresh("v");
        let rest = self.fresh("v");
        self.line(format_args!(
            "unsigned long {product} = 1, {square} = {base}, {rest} = {power};"
        ));
        self.line(format_args!(
            "for (; {rest}; {rest} >>= 1, {square} *= {square})"
        ));
        self.line(format_args!("  {product} *= {rest} & 1 ? {square} : 1;"));
        // A negative power gives zero unless the base is 1 or -1, for which only its parity
        // matters.
        let is_large = base
            .infix("<", &(-1).into())
            .infix("||", &base.infix(">", &1.into()));
        let is_zero = power.infix("<", &0.into()).infix("&&", &is_large);
        narrowed(&is_zero.choose(&0.into(), &product), ty)
    }
}

/// The low and the high half. `widest` is the C type for a product of 128 bits.
fn halves_of_product(ty: Type, widest: &str, a: &Text, b: &Text) -> Vec<Text> {
    let wide = if bits(ty) == 64 {
        widest
    } else {
        &widest.replace("__int128", "long")
    };
    let product = a.cast(wide).infix("*", b);
    vec![
        narrowed(&product, ty),
        narrowed(&product.infix(">>", &i64::from(bits(ty)).into()), ty),
    ]
}
