//! The functions of the C library that a region may call.
//!
//! None of them touches a variable that a region could name. That rules out `lgamma`, which sets `signgam`.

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
    pub name: String,
    /// The op that computes it. Without one, it is called.
    pub op: Option<String>,
    pub parameters: Vec<Scalar>,
    pub result: Scalar,
}

impl Function {
    pub fn named(name: &str) -> Option<Self> {
        let function = |op, parameters, result| {
            Some(Self {
                name: name.to_owned(),
                op,
                parameters,
                result,
            })
        };
        let of_floats = |base: &str, ty: Scalar| match base {
            "ldexp" | "scalbn" => function(None, vec![ty, Scalar::INT], ty),
            "lround" | "llround" | "lrint" | "llrint" => function(None, vec![ty], Scalar::LONG),
            _ if SAME_NAME.split(' ').any(|known| known == base) => {
                function(Some(format!("math.{base}")), vec![ty], ty)
            }
            _ => {
                let &(_, count, op) = OTHERS.iter().find(|(known, ..)| *known == base)?;
                function(op.map(str::to_owned), vec![ty; count], ty)
            }
        };
        let magnitude = |ty| function(Some("math.absi".to_owned()), vec![ty], ty);
        match name {
            "abs" => magnitude(Scalar::INT),
            "labs" | "llabs" => magnitude(Scalar::LONG),
            _ => of_floats(name, Scalar::DOUBLE)
                .or_else(|| of_floats(name.strip_suffix('f')?, Scalar::Float(32))),
        }
    }
}

/// Whether a region takes a call of `name` for what the C library means by it.
pub fn is_library_function(name: &str) -> bool {
    Function::named(name).is_some()
}
