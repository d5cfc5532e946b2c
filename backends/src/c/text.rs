//! C expressions that know when they need parentheses.

use std::fmt;

use terrace_ir::prelude::*;

const MACROS: &[(&str, &str)] = &[
    ("terrace_min", "((a) < (b) ? (a) : (b))"),
    ("terrace_max", "((a) > (b) ? (a) : (b))"),
    (
        "terrace_floordiv",
        "((a) / (b) - ((a) % (b) != 0 && ((a) < 0) != ((b) < 0)))",
    ),
    (
        "terrace_ceildiv",
        "((a) / (b) + ((a) % (b) != 0 && ((a) < 0) == ((b) < 0)))",
    ),
    ("terrace_mod", "((a) % (b) + ((a) % (b) < 0 ? (b) : 0))"),
];

/// The definitions of the macros that `code` uses. C allows a macro to be defined again in the same way.
pub(super) fn macros_for(code: &str) -> String {
    let used = MACROS
        .iter()
        .filter(|(name, _)| code.contains(&format!("{name}(")));
    used.map(|(name, body)| format!("#define {name}(a, b) {body}\n"))
        .collect()
}

/// The C type of a number. Integers are signed, but for `i1`.
pub(super) fn type_name(ty: Type) -> Option<&'static str> {
    Some(match (ty.as_float(), ty.width()) {
        _ if ty.is_index() => "long",
        (Some(FloatKind::F32), _) => "float",
        (Some(FloatKind::F64), _) => "double",
        _ if !ty.is_int() => return None,
        (_, Some(1)) => "_Bool",
        (_, Some(8)) => "signed char",
        (_, Some(16)) => "short",
        (_, Some(32)) => "int",
        (_, Some(64)) => "long",
        _ => return None,
    })
}

/// How loosely the outermost operator binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Looseness {
    Atom,
    Prefix,
    Product,
    Sum,
    Comparison,
    /// The operators whose precedence readers and compilers' warnings distrust.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Text {
    text: String,
    looseness: Looseness,
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl From<i64> for Text {
    fn from(value: i64) -> Self {
        match value {
            i64::MIN => Self::atom("(-0x7fffffffffffffffL - 1)"),
            _ if value < 0 => Self::from(-value).prefixed("-"),
            _ => Self::atom(value),
        }
    }
}

impl Text {
    pub fn atom(text: impl ToString) -> Self {
        Self {
            text: text.to_string(),
            looseness: Looseness::Atom,
        }
    }

    /// An expression from outside, which is a prefix expression at most.
    pub fn given(text: &str) -> Self {
        let is_word = text
            .chars()
            .all(|letter| letter.is_alphanumeric() || letter == '_');
        Self {
            text: text.to_owned(),
            looseness: if is_word {
                Looseness::Atom
            } else {
                Looseness::Prefix
            },
        }
    }

    pub fn call(function: &str, arguments: &[Self]) -> Self {
        Self::atom(format_args!("{function}({})", list(arguments)))
    }

    /// The least or greatest of one or more, as the macro `choose` says.
    pub fn extremum(choose: &str, all: &[Self]) -> Self {
        match all.split_at(all.len() / 2) {
            ([], _) => all[0].clone(),
            (left, right) => Self::call(
                choose,
                &[Self::extremum(choose, left), Self::extremum(choose, right)],
            ),
        }
    }

    /// Whether it is a number without a sign.
    pub fn is_natural_literal(&self) -> bool {
        self.looseness == Looseness::Atom
            && self.text.starts_with(|first: char| first.is_ascii_digit())
    }

    fn within(&self, loosest: Looseness) -> String {
        if self.looseness > loosest {
            format!("({self})")
        } else {
            self.text.clone()
        }
    }

    pub fn prefixed(&self, operator: &str) -> Self {
        let loosest = if self.text.starts_with('-') && operator == "-" {
            Looseness::Atom
        } else {
            Looseness::Prefix
        };
        Self {
            text: format!("{operator}{}", self.within(loosest)),
            looseness: Looseness::Prefix,
        }
    }

    pub fn cast(&self, ty: &str) -> Self {
        self.prefixed(&format!("({ty})"))
    }

    pub fn subscripted(&self, subscript: &Self) -> Self {
        Self::atom(format_args!(
            "{}[{subscript}]",
            self.within(Looseness::Atom)
        ))
    }

    pub fn infix(&self, operator: &str, right: &Self) -> Self {
        use Looseness::*;
        let (looseness, on_left, on_right) = match operator {
            "*" | "/" | "%" => (Product, Product, Prefix),
            "+" | "-" => (Sum, Sum, Product),
            "<" | "<=" | ">" | ">=" | "==" | "!=" => (Comparison, Sum, Sum),
            "&&" | "||" => (Other, Comparison, Comparison),
            _ => (Other, Prefix, Prefix),
        };
        Self {
            text: format!(
                "{} {operator} {}",
                self.within(on_left),
                right.within(on_right)
            ),
            looseness,
        }
    }

    pub fn choose(&self, then: &Self, otherwise: &Self) -> Self {
        let [condition, then, otherwise] =
            [self, then, otherwise].map(|part| part.within(Looseness::Comparison));
        Self {
            text: format!("{condition} ? {then} : {otherwise}"),
            looseness: Looseness::Other,
        }
    }

    /// A sum of subscripts or sizes, without zeros.
    pub fn plus(&self, other: &Self) -> Self {
        match (self.text.as_str(), other.text.as_str()) {
            ("0", _) => other.clone(),
            (_, "0") => self.clone(),
            _ => self.infix("+", other),
        }
    }

    /// Their product, without ones, and computed if both are numbers.
    pub fn times(&self, other: &Self) -> Self {
        match (self.text.parse::<i64>(), other.text.parse::<i64>()) {
            (Ok(a), Ok(b)) => a.wrapping_mul(b).into(),
            (Ok(0), _) | (_, Ok(1)) => self.clone(),
            (Ok(1), _) | (_, Ok(0)) => other.clone(),
            _ => self.infix("*", other),
        }
    }

    pub fn affine(expr: AffineExpr, dims: &[Self], symbols: &[Self]) -> Self {
        let (linear, mut sum) = (expr.linear(), None::<Self>);
        let term = |term: AffineExpr| match *term.kind() {
            AffineExprKind::Dim(position) => dims[position].clone(),
            AffineExprKind::Symbol(position) => symbols[position].clone(),
            AffineExprKind::Constant(value) => value.into(),
            AffineExprKind::Binary(op, left, right) => {
                let sides =
                    [left, right].map(|side| with_stack(|| Self::affine(side, dims, symbols)));
                match op {
                    AffineOp::Add => sides[0].plus(&sides[1]),
                    AffineOp::Mul => sides[0].times(&sides[1]),
                    AffineOp::FloorDiv => Self::call("terrace_floordiv", &sides),
                    AffineOp::CeilDiv => Self::call("terrace_ceildiv", &sides),
                    AffineOp::Mod => Self::call("terrace_mod", &sides),
                }
            }
        };
        let mut terms: Vec<(Self, i64)> = linear
            .terms
            .iter()
            .map(|&(it, factor)| (term(it), factor))
            .collect();
        terms.sort_by_key(|&(_, factor)| factor < 0);
        terms.extend((linear.constant != 0).then(|| (1.into(), linear.constant)));
        for (term, factor) in terms {
            let magnitude = Self::from(factor.wrapping_abs()).times(&term);
            sum = Some(match (sum, factor < 0) {
                (None, false) => magnitude,
                (None, true) if factor == -1 => term.prefixed("-"),
                (None, true) => Self::from(factor).times(&term),
                (Some(sum), is_negative) => {
                    sum.infix(if is_negative { "-" } else { "+" }, &magnitude)
                }
            });
        }
        sum.unwrap_or_else(|| 0.into())
    }
}

pub(super) fn list(items: &[impl ToString]) -> String {
    items
        .iter()
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(", ")
}

/// `name` with the type `ty`, which may be a pointer.
pub(super) fn declaration(ty: &str, name: impl fmt::Display) -> String {
    format!("{ty}{}{name}", if ty.ends_with('*') { "" } else { " " })
}
