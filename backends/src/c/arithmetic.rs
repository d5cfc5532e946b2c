//! `arith` and `math`. Integers are signed in C, and become unsigned wherever they have to wrap.

use terrace_dialects::affine;
use terrace_dialects::arith::{CmpF, CmpI, FloatPredicate, IntPredicate};
use terrace_dialects::math::LibmFunction;
use terrace_ir::prelude::*;

use super::{Text, Writer, compound, type_name};

pub(super) fn bits(ty: Type) -> u32 {
    ty.width().unwrap_or(64)
}

pub(super) fn name_of(ty: Type) -> &'static str {
    type_name(ty).expect("the types of results have been checked")
}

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

pub(super) fn builtin(function: &str, ty: Type, arguments: &[Text]) -> Text {
    Text::call(
        &format!(
            "__builtin_{function}{}",
            if bits(ty) == 32 { "f" } else { "" }
        ),
        arguments,
    )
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

/// Whether the C of the op called `name` has an operand more than once.
fn repeats_operands(name: &str) -> bool {
    [
        "min", "max", "ceildiv", "floordiv", "remsi", "absi", "ctlz", "cttz",
    ]
    .iter()
    .any(|part| name.contains(part))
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
    // Unlike `fmin` and `fmax`, these order the zeros.
    let extremum = |is_least: bool, keeps_nan: bool| {
        let is_nan = |x: &Text| x.infix("!=", x);
        let is_negative = Text::call("__builtin_signbit", std::slice::from_ref(a));
        let by_sign = if is_least {
            is_negative.choose(a, b)
        } else {
            is_negative.choose(b, a)
        };
        let ordered = a.infix("==", b).choose(
            &by_sign,
            &a.infix(if is_least { "<" } else { ">" }, b).choose(a, b),
        );
        let (if_a, if_b) = if keeps_nan { (a, b) } else { (b, a) };
        is_nan(a).choose(if_a, &is_nan(b).choose(if_b, &ordered))
    };
    Some(match name.strip_prefix("arith.")? {
        "addf" => a.infix("+", b),
        "subf" => a.infix("-", b),
        "mulf" => a.infix("*", b),
        "divf" => a.infix("/", b),
        "remf" => builtin("fmod", ty, &[a.clone(), b.clone()]),
        "minimumf" => extremum(true, true),
        "maximumf" => extremum(false, true),
        "minnumf" => extremum(true, false),
        "maxnumf" => extremum(false, false),
        "addi" => wrapped("+"),
        "subi" => wrapped("-"),
        "muli" => wrapped("*"),
        "shli" => wrapped("<<"),
        "andi" => a.infix("&", b),
        "ori" => a.infix("|", b),
        "xori" => a.infix("^", b),
        "divsi" => on_signed("/"),
        "remsi" if bits(ty) < 32 || b.is_natural_literal() => on_signed("%"),
        // The least number by -1 leaves 0, where C traps.
        "remsi" => b
            .infix("==", &(-1).into())
            .choose(&0.into(), &on_signed("%")),
        "shrsi" if ty.is_index() => a.cast("long").infix(">>", b),
        "shrsi" => on_signed(">>"),
        "divui" => on_unsigned("/"),
        "remui" => on_unsigned("%"),
        "shrui" => on_unsigned(">>"),
        "floordivsi" => restored(Text::call("terrace_floordiv", &sides(signed))),
        "ceildivsi" => restored(Text::call("terrace_ceildiv", &sides(signed))),
        "minsi" => restored(Text::call("terrace_min", &sides(signed))),
        "maxsi" => restored(Text::call("terrace_max", &sides(signed))),
        "ceildivui" => narrowed(&Text::call("terrace_ceildiv", &sides(unsigned)), ty),
        "minui" => narrowed(&Text::call("terrace_min", &sides(unsigned)), ty),
        "maxui" => narrowed(&Text::call("terrace_max", &sides(unsigned)), ty),
        _ => return None,
    })
}

fn unary(name: &str, from: Type, to: Type, a: &Text) -> Option<Text> {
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
        "math.isnan" | "math.isinf" | "math.isfinite" | "math.isnormal" => Text::call(
            &name.replace("math.", "__builtin_"),
            std::slice::from_ref(a),
        )
        .infix("!=", &0.into()),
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
        let (ir, name) = (self.ir, self.ir.name(op));
        let Some(&result) = ir.results(op).first() else {
            return false;
        };
        let ty = ir.ty(result);
        if name == "arith.select" && ty.as_memref().is_some() {
            return self.select_memref(op);
        }
        if [result]
            .iter()
            .chain(ir.operands(op))
            .any(|&value| type_name(ir.ty(value)).is_none())
        {
            return false;
        }
        if compound::OPS.contains(&name) {
            let Some(texts) = self.compound(op, ty) else {
                return false;
            };
            ir.results(op)
                .iter()
                .zip(texts)
                .for_each(|(&result, text)| self.define(result, text));
            return true;
        }
        let known = if name == "llvm.mlir.undef" {
            Some(literal(0, ty))
        } else {
            ir.constant(result).and_then(|it| constant(it, ty))
        };
        if let Some(known) = known {
            self.bind(result, known);
            return true;
        }
        self.expression(op, ty)
            .map(|text| self.define(result, text))
            .is_some()
    }

    fn expression(&mut self, op: Op, ty: Type) -> Option<Text> {
        let (ir, name) = (self.ir, self.ir.name(op));
        if matches!(name, "affine.apply" | "affine.min" | "affine.max") {
            let results = self.results_of(&affine::AppliedMap::new(
                ir.attr(op, "map")?.get()?,
                ir.operands(op),
            ));
            return Some(Text::extremum(
                &name.replace("affine.", "terrace_"),
                &results,
            ));
        }
        let read = if repeats_operands(name) {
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
