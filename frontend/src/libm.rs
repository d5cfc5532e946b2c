//! The functions of the C library that a region may call.
//!
//! None of them touches a variable that a region could name. That rules out `lgamma`, which sets
//! `signgam`.

use crate::types::Scalar;

/// The functions whose op has the same name in the `math` dialect, and that take one argument.
const SAME_NAME: &str = "sqrt cbrt ceil floor trunc round exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos \
                         atan sinh cosh tanh asinh acosh atanh erf erfc";

/// The name for `double`, the number of arguments, and the op if there is one.
const OTHERS: &[(&str, usize, Option<&str>)] = &[
    ("fabs", 1, Some("math.absf")),
    ("rint", 1, Some("math.roundeven")),
    ("nearbyint", 1, Some("math.roundeven")),
    ("pow", 2, Some("math.powf")),
    ("atan2", 2, Some("math.atan2")),
    ("copysign", 2, Some("math.copysign")),
    ("fma", 3, Some("math.fma")),
    ("fmod", 2, Some("arith.remf")),
    ("fmin", 2, Some("arith.minnumf")),
    ("fmax", 2, Some("arith.maxnumf")),
    ("hypot", 2, None),
    ("fdim", 2, None),
    ("remainder", 2, None),
    ("nextafter", 2, None),
    ("tgamma", 1, None),
    ("logb", 1, None),
    ("exp10", 1, None),
    ("j0", 1, None),
    ("j1", 1, None),
    ("y0", 1, None),
    ("y1", 1, None),
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Function {
    pub(crate) name: String,
    /// The op that computes it. Without one, it is called.
    pub(crate) op: Option<String>,
    pub(crate) parameters: Vec<Scalar>,
    pub(crate) result: Scalar,
}

impl Function {
    pub(crate) fn named(name: &str) -> Option<Self> {
        let magnitude = |ty| Self {
            name: name.to_owned(),
            op: Some("math.absi".to_owned()),
            parameters: vec![ty],
            result: ty,
        };
        match name {
            "abs" => Some(magnitude(Scalar::INT)),
            "labs" | "llabs" => Some(magnitude(Scalar::LONG)),
            _ => Self::on_floats(name, name, Scalar::DOUBLE)
                .or_else(|| Self::on_floats(name, name.strip_suffix('f')?, Scalar::Float(32))),
        }
    }

    /// The function `name`, which does for `ty` what `base` does for `double`.
    fn on_floats(name: &str, base: &str, ty: Scalar) -> Option<Self> {
        let mut function = Self {
            name: name.to_owned(),
            op: None,
            parameters: vec![ty],
            result: ty,
        };
        match base {
            "ldexp" | "scalbn" => function.parameters.push(Scalar::INT),
            "lround" | "llround" | "lrint" | "llrint" => function.result = Scalar::LONG,
            _ if SAME_NAME.split(' ').any(|known| known == base) => {
                function.op = Some(format!("math.{base}"))
            }
            _ => {
                let &(_, count, op) = OTHERS.iter().find(|(known, ..)| *known == base)?;
                function.op = op.map(str::to_owned);
                function.parameters = vec![ty; count];
            }
        }
        Some(function)
    }
}

/// Whether a region takes a call of `name` for what the C library means by it.
pub fn is_library_function(name: &str) -> bool {
    Function::named(name).is_some()
}
