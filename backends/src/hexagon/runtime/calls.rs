//! Library call lowering: replaces ops that have no instruction by calls of the runtime.
//!
//! ```text
//! divsi x, y : i32   =>   check y != 0;  call @__terrace_sdiv32(x, y)
//! ```

use std::collections::BTreeSet;

use terrace_dialects::arith::{self, *};
use terrace_dialects::cfg::{Call, Check};
use terrace_dialects::llvm::abi::Extension;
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
        let kind = self.b.kind(op);
        let is_single = self.b.ty(self.b.results(op)[0]) == Type::f32();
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
                // A double has over twice the digits of a single, so rounding twice does no harm to
                // any of these.
                let mut args = self.b.operands(op).to_vec();
                if is_single {
                    for arg in &mut args {
                        *arg = ExtF::build(&mut self.b, *arg, Type::f64());
                    }
                }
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
        let name = format!("{PREFIX}{function}");
        let ty = self.b.ty(args[0]);
        let call = Call::build(&mut self.b, Name::new(&name).into(), args, &[ty]);
        self.needed.insert(name);
        call.results(&self.b)[0]
    }

    fn width(&self, ty: Type) -> u32 {
        self.b.context().width(ty).expect("the type is an integer")
    }

    fn resize(&mut self, value: Value, to: Type, extension: Extension) -> Value {
        let from = self.b.ty(value);
        let cast = match extension {
            _ if from == to => return value,
            Extension::Sign if from.is_index() || to.is_index() => IndexCast::build,
            Extension::Zero if from.is_index() || to.is_index() => IndexCastUI::build,
            _ if self.width(to) < self.width(from) => TruncI::build,
            Extension::Sign => ExtSI::build,
            Extension::Zero => ExtUI::build,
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
        let kind = self.b.kind(op);
        let ty = self.b.ty(self.b.results(op)[0]);
        let (extension, stem) = if ops![DivSI, RemSI].contains(&kind) {
            (Extension::Sign, "sdiv")
        } else {
            (Extension::Zero, "udiv")
        };
        let bits = self.width(ty).next_multiple_of(32);
        let [lhs, rhs] =
            [0, 1].map(|at| self.resize(self.b.operands(op)[at], Type::int(bits), extension));
        let zero = arith::int(&mut self.b, 0, Type::int(bits));
        let message = format!("'{}' op divides by zero", self.b.name(op));
        let is_defined = CmpI::build(&mut self.b, IntPredicate::Ne, rhs, zero);
        let check = Check::build(&mut self.b, is_defined, Name::new(&message));
        self.b.set_attr(check, MESSAGE_ATTR, Attr::string(&message));
        let mut result = self.call(&format!("{stem}{bits}"), &[lhs, rhs]);
        if ops![RemSI, RemUI].contains(&kind) {
            let product = MulI::build(&mut self.b, result, rhs);
            result = SubI::build(&mut self.b, lhs, product);
        }
        self.resize(result, ty, extension)
    }

    /// The low and the high half of a product.
    fn multiply(&mut self, op: Op) -> [Value; 2] {
        let (extension, high_function) = if self.b.is::<MulSIExtended>(op) {
            (Extension::Sign, "smul_high")
        } else {
            (Extension::Zero, "umul_high")
        };
        let ty = self.b.ty(self.b.results(op)[0]);
        let [lhs, rhs] =
            [0, 1].map(|at| self.resize(self.b.operands(op)[at], Type::i64(), extension));
        let low = MulI::build(&mut self.b, lhs, rhs);
        let width = self.width(ty);
        let mut high = match width {
            ..=32 => self.shift(ShRUI::build, low, width),
            _ => self.call(high_function, &[lhs, rhs]),
        };
        if (33..64).contains(&width) {
            let upper = self.shift(ShLI::build, high, 64 - width);
            let lower = self.shift(ShRUI::build, low, width);
            high = OrI::build(&mut self.b, upper, lower);
        }
        [low, high].map(|half| self.resize(half, ty, extension))
    }
}
