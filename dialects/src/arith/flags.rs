//! The flags that let a transform assume more than plain semantics promise.

use std::ops::{BitAnd, BitOr};

use terrace_ir::prelude::*;

/// Gives a set of bits its named constants, its operators and the syntax `<a, b>`. Names are tried
/// in order, so one that covers several bits comes first.
macro_rules! flag_set {
    ($set:ident, $separator:literal, $($(#[$doc:meta])* $flag:ident = $bits:literal as $word:literal,)*) => {
        impl $set {
            $($(#[$doc])* pub const $flag: Self = Self($bits);)*

            /// Whether every flag of `other` is set.
            pub fn contains(self, other: Self) -> bool {
                self & other == other
            }
        }

        impl BitOr for $set {
            type Output = Self;

            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl BitAnd for $set {
            type Output = Self;

            fn bitand(self, other: Self) -> Self {
                Self(self.0 & other.0)
            }
        }

        impl ParameterSyntax for $set {
            fn parse_parameters(parser: &mut Parser<'_>) -> Result<Self> {
                parse_flags(parser, &[$(($word, $bits)),*]).map(Self)
            }

            fn print_parameters(&self, writer: &mut Writer) {
                write!(writer, "<{}>", flag_names(self.0, &[$(($word, $bits)),*]).join($separator));
            }
        }
    };
}

fn parse_flags(parser: &mut Parser<'_>, known: &[(&str, i32)]) -> Result<i32> {
    parser.expect("<")?;
    let mut bits = parse_flag(parser, known)?;
    while parser.eat(",") {
        bits |= parse_flag(parser, known)?;
    }
    parser.expect(">")?;
    Ok(bits)
}

fn parse_flag(parser: &mut Parser<'_>, known: &[(&str, i32)]) -> Result<i32> {
    for &(word, bits) in known {
        if parser.eat(word) {
            return Ok(bits);
        }
    }
    let words: Vec<&str> = known.iter().map(|&(word, _)| word).collect();
    Err(parser.expected(format_args!("one of {}", words.join(", "))))
}

fn flag_names(mut bits: i32, known: &[(&'static str, i32)]) -> Vec<&'static str> {
    let mut names = Vec::new();
    for &(word, flag) in known {
        let is_set = if flag == 0 {
            bits == 0
        } else {
            bits & flag == flag
        };
        if is_set {
            names.push(word);
            bits &= !flag;
        }
    }
    names
}

/// Marks a float op whose source forbids relaxing it, whatever the command line allows.
pub const EXACT_ATTR: &str = "terrace.exact";

/// What a float op may assume or approximate.
#[dialect_attr("arith.fastmath")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FastMath(i32);

flag_set! {
    FastMath, ",",
    /// Bit-exact IEEE arithmetic.
    NONE = 0 as "none",
    /// Every flag.
    FAST = 127 as "fast",
    /// Operations may be reassociated.
    REASSOC = 1 as "reassoc",
    /// No operand or result is a NaN.
    NO_NAN = 2 as "nnan",
    /// No operand or result is infinite.
    NO_INF = 4 as "ninf",
    /// The sign of zero does not matter.
    NO_SIGNED_ZERO = 8 as "nsz",
    /// A division may become a multiplication by the reciprocal.
    RECIPROCAL = 16 as "arcp",
    /// A multiplication and an addition may be fused.
    CONTRACT = 32 as "contract",
    /// Library functions may be approximated.
    APPROXIMATE = 64 as "afn",
}

/// Which overflows an integer op promises not to have. The interpreter wraps regardless, as it may.
#[dialect_attr("arith.overflow")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Overflow(i32);

flag_set! {
    Overflow, ", ",
    /// The result wraps.
    NONE = 0 as "none",
    /// It does not overflow as a signed number.
    NO_SIGNED_WRAP = 1 as "nsw",
    /// It does not overflow as an unsigned number.
    NO_UNSIGNED_WRAP = 2 as "nuw",
}
