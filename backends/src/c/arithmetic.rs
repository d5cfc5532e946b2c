//! `arith` and `math`. Integers are signed in C, and become unsigned wherever they have to wrap.
//!
//! ```text
//! arith.addi %a, %b : i32   =>   (int)((unsigned)a + b)
//! arith.divui %a, %b : i8   =>   (signed char)((unsigned char)a / (unsigned char)b)
//! ```

use terrace_dialects::arith::{self, CmpF, CmpI, FloatPredicate, IntPredicate};
use terrace_dialects::math::LibmFunction;
use terrace_dialects::{affine, llvm};
use terrace_ir::prelude::*;

use super::{Text, Writer, compound, type_name};

pub(super) fn bits(ty: Type) -> u32 {
    ty.width().unwrap_or(64)
}

pub(super) fn name_of(ty: Type) -> &'static str {
    type_name(ty).expect("the types of results have been checked")
}

/// `text` read as signed. A true `i1` is -1.
pub(super) fn signed(text: &Text, ty: Type) -> Text {
    if bits(ty) == 1 {
        text.prefixed("-")
    } else {
        text.clone()
    }
}

pub(super) fn unsigned(text: &Text, ty: Type) -> Text {
    match bits(ty) {
        1 => text.clone(),
        8 => text.cast("unsigned char"),
        16 => text.cast("unsigned short"),
        _ => wrapping(text, ty),
    }
}

/// In a type whose arithmetic wraps and is not promoted.
fn wrapping(text: &Text, ty: Type) -> Text {
    text.cast(if bits(ty) == 64 {
        "unsigned long"
    } else {
        "unsigned"
    })
}

/// `text` wrapped into the C type of `ty`.
pub(super) fn narrowed(text: &Text, ty: Type) -> Text {
    if bits(ty) == 1 {
        text.infix("&", &1.into()).cast("_Bool")
    } else {
        text.cast(name_of(ty))
    }
}

fn reinterpreted(text: &Text, from: &str, to: &str) -> Text {
    Text::atom(format_args!(
        "((union {{ {from} from; {to} to; }}){{{text}}}).to"
    ))
}

/// A call of the C library's `function`, in its form for `ty`.
pub(super) fn builtin(function: &str, ty: Type, arguments: &[Text]) -> Text {
    let suffix = if bits(ty) == 32 { "f" } else { "" };
    Text::call(&format!("__builtin_{function}{suffix}"), arguments)
}

pub(super) fn literal(pattern: u64, ty: Type) -> Text {
    let unused = 64 - bits(ty);
    let value = (pattern << unused) as i64 >> unused;
    let Some(kind) = ty.as_float() else {
        return match bits(ty) {
            1 => (-value).into(),
            64 if !ty.is_index() && value != i64::MIN => Text::given(&format!("{value}L")),
            _ => value.into(),
        };
    };
    let float = Float::from_bits(pattern, kind);
    let magnitude = match float.to_f64().abs() {
        _ if float.is_nan() => {
            return reinterpreted(&value.into(), name_of(Type::int(bits(ty))), name_of(ty));
        }
        f64::INFINITY => builtin("inf", ty, &[]),
        finite if bits(ty) == 32 => Text::atom(format_args!("{:?}f", finite as f32)),
        finite => Text::atom(format_args!("{finite:?}")),
    };
    if float.is_sign_negative() {
        magnitude.prefixed("-")
    } else {
        magnitude
    }
}

pub(super) fn constant(value: Attr, ty: Type) -> Option<Text> {
    match *value.kind() {
        AttrKind::Int(value, _) => Some(literal(value as u64, ty)),
        AttrKind::Float(value) => Some(literal(value.bits(), ty)),
        _ => None,
    }
}

/// The ops whose C has an operand more than once.
const REPEATING_OPERANDS: &[&str] = &[
    "arith.minimumf",
    "arith.maximumf",
    "arith.minnumf",
    "arith.maxnumf",
    "arith.minsi",
    "arith.maxsi",
    "arith.minui",
    "arith.maxui",
    "arith.ceildivsi",
    "arith.ceildivui",
    "arith.floordivsi",
    "arith.remsi",
    "math.absi",
    "math.ctlz",
    "math.cttz",
];

/// The lesser of two numbers. Unlike `fmin`, it orders the zeros.
fn float_min(a: &Text, b: &Text) -> Text {
    let of_equal = has_sign_bit(a).choose(a, b);
    let of_unequal = a.infix("<", b).choose(a, b);
    a.infix("==", b).choose(&of_equal, &of_unequal)
}

fn float_max(a: &Text, b: &Text) -> Text {
    let of_equal = has_sign_bit(a).choose(b, a);
    let of_unequal = a.infix(">", b).choose(a, b);
    a.infix("==", b).choose(&of_equal, &of_unequal)
}

fn has_sign_bit(x: &Text) -> Text {
    Text::call("__builtin_signbit", std::slice::from_ref(x))
}

fn is_nan(x: &Text) -> Text {
    x.infix("!=", x)
}

/// The one of `a` and `b` that is a NaN, or else `ordered`.
fn propagating_nan(a: &Text, b: &Text, ordered: &Text) -> Text {
    is_nan(a).choose(a, &is_nan(b).choose(b, ordered))
}

/// The other of `a` and `b` if one is a NaN, or else `ordered`.
fn ignoring_nan(a: &Text, b: &Text, ordered: &Text) -> Text {
    is_nan(a).choose(b, &is_nan(b).choose(a, ordered))
}

/// The C of an op of two operands, whose type is that of its result.
pub(super) fn binary(name: &str, ty: Type, a: &Text, b: &Text) -> Option<Text> {
    let wrapped = |operator| narrowed(&wrapping(a, ty).infix(operator, b), ty);
    let sides = |view: fn(&Text, Type) -> Text| [view(a, ty), view(b, ty)];
    let restored = |text: Text| {
        if bits(ty) < 32 {
            narrowed(&text, ty)
        } else {
            text
        }
    };
    let on_signed = |operator| restored(signed(a, ty).infix(operator, &signed(b, ty)));
    let on_unsigned = |operator| narrowed(&unsigned(a, ty).infix(operator, &unsigned(b, ty)), ty);
    Some(match name {
        "arith.addf" => a.infix("+", b),
        "arith.subf" => a.infix("-", b),
        "arith.mulf" => a.infix("*", b),
        "arith.divf" => a.infix("/", b),
        "arith.remf" => builtin("fmod", ty, &[a.clone(), b.clone()]),
        "arith.minimumf" => propagating_nan(a, b, &float_min(a, b)),
        "arith.maximumf" => propagating_nan(a, b, &float_max(a, b)),
        "arith.minnumf" => ignoring_nan(a, b, &float_min(a, b)),
        "arith.maxnumf" => ignoring_nan(a, b, &float_max(a, b)),
        "arith.addi" => wrapped("+"),
        "arith.subi" => wrapped("-"),
        "arith.muli" => wrapped("*"),
        "arith.shli" => wrapped("<<"),
        "arith.andi" => a.infix("&", b),
        "arith.ori" => a.infix("|", b),
        "arith.xori" => a.infix("^", b),
        "arith.divsi" => on_signed("/"),
        "arith.remsi" if bits(ty) < 32 || b.is_natural_literal() => on_signed("%"),
        // The least number by -1 leaves 0, where C traps.
        "arith.remsi" => b
            .infix("==", &(-1).into())
            .choose(&0.into(), &on_signed("%")),
        "arith.shrsi" if ty.is_index() => a.cast("long").infix(">>", b),
        "arith.shrsi" => on_signed(">>"),
        "arith.divui" => on_unsigned("/"),
        "arith.remui" => on_unsigned("%"),
        "arith.shrui" => on_unsigned(">>"),
        "arith.floordivsi" => restored(Text::call("terrace_floordiv", &sides(signed))),
        "arith.ceildivsi" => restored(Text::call("terrace_ceildiv", &sides(signed))),
        "arith.minsi" => restored(Text::call("terrace_min", &sides(signed))),
        "arith.maxsi" => restored(Text::call("terrace_max", &sides(signed))),
        "arith.ceildivui" => narrowed(&Text::call("terrace_ceildiv", &sides(unsigned)), ty),
        "arith.minui" => narrowed(&Text::call("terrace_min", &sides(unsigned)), ty),
        "arith.maxui" => narrowed(&Text::call("terrace_max", &sides(unsigned)), ty),
        _ => return None,
    })
}

fn unary(name: &str, from: Type, to: Type, a: &Text) -> Option<Text> {
    let is_of_class = |test| Text::call(test, std::slice::from_ref(a)).infix("!=", &0.into());
    let bit_count = |function| Text::call(function, &[unsigned(a, from)]);
    let zeros = |count: Text| narrowed(&a.choose(&count, &i64::from(bits(from)).into()), to);
    Some(match name {
        "arith.negf" => a.prefixed("-"),
        "arith.extf" | "arith.truncf" => a.cast(name_of(to)),
        "arith.sitofp" => signed(a, from).cast(name_of(to)),
        "arith.uitofp" => unsigned(a, from).cast(name_of(to)),
        "arith.fptosi" => a.cast(if bits(to) == 1 { "int" } else { name_of(to) }),
        "arith.fptoui" => narrowed(&wrapping(a, to), to),
        "arith.extsi" | "arith.trunci" | "arith.index_cast" => narrowed(&signed(a, from), to),
        "arith.extui" | "arith.index_castui" => narrowed(&unsigned(a, from), to),
        "arith.bitcast" => reinterpreted(a, name_of(from), name_of(to)),
        "math.rsqrt" => Text::from(1).infix("/", &builtin("sqrt", to, std::slice::from_ref(a))),
        "math.isnan" => is_of_class("__builtin_isnan"),
        "math.isinf" => is_of_class("__builtin_isinf"),
        "math.isfinite" => is_of_class("__builtin_isfinite"),
        "math.isnormal" => is_of_class("__builtin_isnormal"),
        "math.absi" => narrowed(
            &a.infix("<", &0.into())
                .choose(&wrapping(a, to).prefixed("-"), &wrapping(a, to)),
            to,
        ),
        "math.ctpop" => narrowed(&bit_count("__builtin_popcountl"), to),
        "math.cttz" => zeros(bit_count("__builtin_ctzl")),
        "math.ctlz" => {
            zeros(bit_count("__builtin_clzl").infix("-", &i64::from(64 - bits(from)).into()))
        }
        _ => return None,
    })
}

fn compare_integers(predicate: IntPredicate, ty: Type, a: &Text, b: &Text) -> Text {
    use IntPredicate::*;
    let operator = match predicate {
        Eq => return a.infix("==", b),
        Ne => return a.infix("!=", b),
        Slt | Ult => "<",
        Sle | Ule => "<=",
        Sgt | Ugt => ">",
        Sge | Uge => ">=",
    };
    let view = if predicate.is_signed() {
        signed
    } else {
        unsigned
    };
    view(a, ty).infix(operator, &view(b, ty))
}

fn compare_floats(predicate: FloatPredicate, a: &Text, b: &Text) -> Text {
    use FloatPredicate::*;
    match predicate {
        False => 0.into(),
        Oeq => a.infix("==", b),
        Une => a.infix("!=", b),
        Olt => a.infix("<", b),
        Ole => a.infix("<=", b),
        Ogt => a.infix(">", b),
        Oge => a.infix(">=", b),
        One => Text::call("__builtin_islessgreater", &[a.clone(), b.clone()]),
        Uno => Text::call("__builtin_isunordered", &[a.clone(), b.clone()]),
        True | Ord | Ueq | Ult | Ule | Ugt | Uge => {
            compare_floats(predicate.negated(), a, b).prefixed("!")
        }
    }
}

impl Writer<'_> {
    /// Writes `op` if it computes a number.
    pub(super) fn arithmetic(&mut self, op: Op) -> bool {
        let ir = self.ir;
        let Some(&result) = ir.results(op).first() else {
            return false;
        };
        let ty = ir.ty(result);
        if ir.is::<arith::Select>(op) && ty.as_memref().is_some() {
            return self.select_memref(op);
        }
        let is_number = |&value: &Value| type_name(ir.ty(value)).is_some();
        if !is_number(&result) || !ir.operands(op).iter().all(is_number) {
            return false;
        }

        if compound::OPS.contains(&ir.name(op)) {
            let Some(texts) = self.compound(op, ty) else {
                return false;
            };
            for (&result, text) in ir.results(op).iter().zip(texts) {
                self.define(result, text);
            }
        } else if ir.is::<llvm::Undef>(op) {
            self.bind(result, literal(0, ty));
        } else if let Some(known) = ir.constant(result).and_then(|value| constant(value, ty)) {
            self.bind(result, known);
        } else if let Some(text) = self.expression(op, ty) {
            self.define(result, text);
        } else {
            return false;
        }
        true
    }

    /// The C of `affine.apply`, `affine.min` or `affine.max`.
    fn affine_expression(&mut self, op: Op) -> Option<Text> {
        let ir = self.ir;
        if let Some(least) = ir.cast::<affine::Min>(op) {
            return Some(self.least_of(&least.applied(ir)));
        }
        if let Some(greatest) = ir.cast::<affine::Max>(op) {
            return Some(self.greatest_of(&greatest.applied(ir)));
        }
        let apply = ir.cast::<affine::Apply>(op)?;
        self.results_of(&apply.applied(ir)).pop()
    }

    fn expression(&mut self, op: Op, ty: Type) -> Option<Text> {
        let ir = self.ir;
        let name = self.ir.name(op);
        if let Some(text) = self.affine_expression(op) {
            return Some(text);
        }
        let read = if REPEATING_OPERANDS.contains(&name) {
            Self::named
        } else {
            Self::number
        };
        let operands: Vec<Text> = ir
            .operands(op)
            .iter()
            .map(|&operand| read(self, operand))
            .collect();
        let from = ir.ty(*ir.operands(op).first()?);
        match &operands[..] {
            _ if let Some(function) = ir.interface::<dyn LibmFunction>(op) => {
                Some(builtin(function.libm_name(), ty, &operands))
            }
            [a, b] if let Some(op) = ir.cast::<CmpI>(op) => {
                Some(compare_integers(op.predicate(ir), from, a, b))
            }
            [a, b] if let Some(op) = ir.cast::<CmpF>(op) => {
                Some(compare_floats(op.predicate(ir), a, b))
            }
            // The constants of an `index` are written as `int`s, which a product could overflow.
            [condition, a, b] if name == "arith.select" && ty.is_index() => {
                Some(condition.choose(a, b).prefixed("(long)"))
            }
            [condition, a, b] if name == "arith.select" => Some(condition.choose(a, b)),
            [a] => unary(name, from, ty, a),
            [a, b] => binary(name, ty, a, b),
            _ => None,
        }
    }
}
