//! Ops as calls of the runtime.

use std::collections::BTreeSet;

use terrace_dialects::arith::{self, *};
use terrace_dialects::cfg::{Call, Check};
use terrace_dialects::math::LibmFunction;
use terrace_ir::prelude::*;

use super::{MESSAGE_ATTR, PREFIX, unavailable};

/// Replaces the ops of a function, and adds the names of what it then calls to `needed`.
pub(super) fn replace_ops(ir: &mut Ir, needed: &mut BTreeSet<String>) -> Result {
    let is_number =
        |ty: Type| ty.is_int() || ty.is_index() || ty == Type::f32() || ty == Type::f64();
    let ops = ir.descendants(ir.root()).filter(|&op| {
        ir.results(op)
            .first()
            .is_some_and(|&it| is_number(ir.ty(it)))
    });
    for op in ops.collect::<Vec<_>>() {
        let mut caller = Caller {
            b: Builder::before(ir, op),
            needed,
        };
        if let Some(values) = caller.replacement(op)? {
            ir.replace_op(op, &values)?;
        }
    }
    Ok(())
}

struct Caller<'a> {
    b: Builder<'a>,
    needed: &'a mut BTreeSet<String>,
}

impl Caller<'_> {
    fn replacement(&mut self, op: Op) -> Result<Option<Vec<Value>>> {
        let (kind, is_single) = (
            self.b.kind(op),
            self.b.ty(self.b.results(op)[0]) == Type::f32(),
        );
        let function = match self.b.interface::<dyn LibmFunction>(op) {
            _ if self.b.is_dead(op) => return Ok(None),
            _ if ops![DivSI, RemSI, DivUI, RemUI].contains(&kind) => {
                return Ok(Some(vec![self.divide(op)]));
            }
            _ if ops![MulSIExtended, MulUIExtended].contains(&kind) => {
                return Ok(Some(self.multiply(op).into()));
            }
            _ if kind == DivF::kind() => "fdiv",
            _ if kind == RemF::kind() => "fmod",
            Some(function) => function.libm_name(),
            None => return Ok(None),
        };
        match function {
            "fabs" | "copysign" => Ok(None),
            "fma" if is_single => Ok(None),
            "fdiv" | "sqrt" | "floor" | "ceil" | "trunc" | "round" | "nearbyint" => {
                // A double has over twice the digits of a single, so rounding twice does no harm to any of these.
                let mut args = self.b.operands(op).to_vec();
                args.iter_mut()
                    .filter(|_| is_single)
                    .for_each(|arg| *arg = ExtF::build(&mut self.b, *arg, Type::f64()));
                let result = self.call(function, &args);
                Ok(Some(vec![if is_single {
                    TruncF::build(&mut self.b, result, Type::f32())
                } else {
                    result
                }]))
            }
            _ => Err(self.b.error(
                op,
                unavailable(&[function, if is_single { "f" } else { "" }].concat()),
            )),
        }
    }

    /// Calls a function whose result has the type of its arguments.
    fn call(&mut self, function: &str, args: &[Value]) -> Value {
        let (name, ty) = (format!("{PREFIX}{function}"), self.b.ty(args[0]));
        let call = Call::build(&mut self.b, Name::new(&name).into(), args, &[ty]);
        self.needed.insert(name);
        call.results(&self.b)[0]
    }

    fn width(&self, ty: Type) -> u32 {
        self.b.context().width(ty).expect("the type is an integer")
    }

    fn resize(&mut self, value: Value, to: Type, is_signed: bool) -> Value {
        let from = self.b.ty(value);
        let cast = match is_signed {
            _ if from == to => return value,
            true if from.is_index() || to.is_index() => IndexCast::build,
            false if from.is_index() || to.is_index() => IndexCastUI::build,
            _ if self.width(to) < self.width(from) => TruncI::build,
            true => ExtSI::build,
            false => ExtUI::build,
        };
        cast(&mut self.b, value, to)
    }

    fn shift(
        &mut self,
        build: fn(&mut Builder<'_>, Value, Value) -> Value,
        value: Value,
        amount: u32,
    ) -> Value {
        let ty = self.b.ty(value);
        let amount = arith::int(&mut self.b, amount.into(), ty);
        build(&mut self.b, value, amount)
    }

    fn divide(&mut self, op: Op) -> Value {
        let (kind, ty) = (self.b.kind(op), self.b.ty(self.b.results(op)[0]));
        let (is_signed, bits) = (
            ops![DivSI, RemSI].contains(&kind),
            self.width(ty).next_multiple_of(32),
        );
        let [lhs, rhs] =
            [0, 1].map(|at| self.resize(self.b.operands(op)[at], Type::int(bits), is_signed));
        let (zero, message) = (
            arith::int(&mut self.b, 0, Type::int(bits)),
            format!("'{}' op divides by zero", self.b.name(op)),
        );
        let is_defined = CmpI::build(&mut self.b, IntPredicate::Ne, rhs, zero);
        let check = Check::build(&mut self.b, is_defined, Name::new(&message));
        self.b.set_attr(check, MESSAGE_ATTR, Attr::string(&message));
        let mut result = self.call(
            &format!("{}div{bits}", if is_signed { 's' } else { 'u' }),
            &[lhs, rhs],
        );
        if ops![RemSI, RemUI].contains(&kind) {
            let product = MulI::build(&mut self.b, result, rhs);
            result = SubI::build(&mut self.b, lhs, product);
        }
        self.resize(result, ty, is_signed)
    }

    /// The low and the high half of a product.
    fn multiply(&mut self, op: Op) -> [Value; 2] {
        let (is_signed, ty) = (
            self.b.is::<MulSIExtended>(op),
            self.b.ty(self.b.results(op)[0]),
        );
        let [lhs, rhs] =
            [0, 1].map(|at| self.resize(self.b.operands(op)[at], Type::i64(), is_signed));
        let (low, width) = (MulI::build(&mut self.b, lhs, rhs), self.width(ty));
        let mut high = match width {
            ..=32 => self.shift(ShRUI::build, low, width),
            _ => self.call(
                if is_signed { "smul_high" } else { "umul_high" },
                &[lhs, rhs],
            ),
        };
        if (33..64).contains(&width) {
            let (upper, lower) = (
                self.shift(ShLI::build, high, 64 - width),
                self.shift(ShRUI::build, low, width),
            );
            high = OrI::build(&mut self.b, upper, lower);
        }
        [low, high].map(|half| self.resize(half, ty, is_signed))
    }
}
