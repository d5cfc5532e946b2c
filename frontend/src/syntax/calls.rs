//! Calls: of the math library, of the compiler's built-in functions, and of helpers.

use super::expressions::Operand;
use super::{Meaning, Parser};
use crate::libm::Function;
use crate::tree::{Expr, ExprKind, Operator, OrRefusal, Relation, refuse};
use crate::types::Scalar;

/// An argument that is written several times has at most this many nodes, so that calls within each
/// other do not multiply without end.
const MAX_REPEATED_NODES: usize = 256;

/// What a call stands for.
enum Callee {
    Library(Function),
    /// It counts bits, and gives an `int`.
    BitCount(Function),
    ByteSwap(Scalar),
    Infinity(Scalar),
    IsNan,
    Expect,
}

impl Callee {
    fn built_in(name: &str) -> Option<Self> {
        let bit_count = |op: &str| {
            let ty = Scalar::Unsigned(if name.ends_with('l') { 64 } else { 32 });
            Self::BitCount(Function {
                name: name.to_owned(),
                op: Some(op.to_owned()),
                parameters: vec![ty],
                result: ty,
            })
        };
        Some(match name {
            "inf" | "huge_val" => Self::Infinity(Scalar::DOUBLE),
            "inff" | "huge_valf" => Self::Infinity(Scalar::Float(32)),
            "isnan" => Self::IsNan,
            "expect" => Self::Expect,
            "bswap16" => Self::ByteSwap(Scalar::Unsigned(16)),
            "bswap32" => Self::ByteSwap(Scalar::Unsigned(32)),
            "bswap64" => Self::ByteSwap(Scalar::Unsigned(64)),
            "popcount" | "popcountl" | "popcountll" => bit_count("math.ctpop"),
            "clz" | "clzl" | "clzll" => bit_count("math.ctlz"),
            "ctz" | "ctzl" | "ctzll" => bit_count("math.cttz"),
            _ => Self::Library(Function::named(name)?),
        })
    }

    /// `None` if the `arguments` do not fit.
    fn applied(self, arguments: Vec<Expr>, at: usize) -> Option<Expr> {
        let can_repeat = |x: &Expr| !x.has_effects() && x.size() <= MAX_REPEATED_NODES;
        match (self, &arguments[..]) {
            (Self::Library(function), _) => call(function, arguments, at),
            (Self::BitCount(function), _) => {
                Some(call(function, arguments, at)?.converted(Scalar::INT))
            }
            (Self::ByteSwap(ty), [x]) if can_repeat(x) => {
                swapped_bytes(x.clone().converted(ty), at).ok()
            }
            (Self::Infinity(ty), []) => {
                let kind = ExprKind::Float(f64::INFINITY);
                Some(Expr { kind, ty, at })
            }
            (Self::IsNan, [x]) if can_repeat(x) => {
                Some(Expr::compare(Relation::Ne, x.clone(), x.clone(), at))
            }
            (Self::Expect, [x, expected]) if !expected.has_effects() => {
                Some(x.clone().converted(Scalar::LONG))
            }
            _ => None,
        }
    }
}

fn call(function: Function, arguments: Vec<Expr>, at: usize) -> Option<Expr> {
    if function.parameters.len() != arguments.len() {
        return None;
    }
    let pairs = arguments.into_iter().zip(&function.parameters);
    let converted = pairs
        .map(|(argument, &ty)| argument.converted(ty))
        .collect();
    Some(Expr {
        ty: function.result,
        kind: ExprKind::Call(function, converted),
        at,
    })
}

fn swapped_bytes(value: Expr, at: usize) -> OrRefusal<Expr> {
    let ty = value.ty;
    let apply = |operator, left, right: u32| {
        Expr::binary(operator, left, Expr::int(right.into(), Scalar::INT, at), at)
    };
    let mut swapped = Expr::int(0, ty, at);
    for shift in (0..ty.bits()).step_by(8) {
        let byte = apply(
            Operator::And,
            apply(Operator::Shr, value.clone(), shift)?,
            0xff,
        )?;
        let moved = apply(Operator::Shl, byte, ty.bits() - 8 - shift)?;
        swapped = Expr::binary(Operator::Or, swapped, moved, at)?;
    }
    Ok(swapped.converted(ty))
}

impl Parser<'_> {
    /// Reads the arguments of the function that is named at the token `at`.
    pub(super) fn call(&mut self, at: usize) -> OrRefusal<Expr> {
        let name = self.tokens[at].spelling();
        if self.is_helper(name) {
            let arguments = self.arguments()?;
            return self.inline(at, arguments);
        }
        let construct = format_args!("the call of '{name}'");
        let callee = match (self.meaning(name), name.strip_prefix("__builtin_")) {
            (None | Some(Meaning::External), Some(name)) => Callee::built_in(name),
            (None | Some(Meaning::External), None) => Function::named(name).map(Callee::Library),
            (Some(_), _) => None,
        };
        let Some(callee) = callee else {
            let reason =
                "only the math library and static functions above are known to have no effects";
            return refuse(at, construct, reason);
        };
        let mut numbers = Vec::new();
        for argument in self.arguments()? {
            numbers.push(self.number(argument)?);
        }
        match callee.applied(numbers, at) {
            Some(value) => Ok(value),
            None => refuse(at, construct, "its arguments do not fit"),
        }
    }

    fn arguments(&mut self) -> OrRefusal<Vec<Operand>> {
        self.expect("(")?;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(self.assignments()?);
        }
        Ok(arguments)
    }
}
