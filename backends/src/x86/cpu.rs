//! The processors that code can be made for.

use terrace_ir::prelude::*;

/// The attribute in which a function of x86 instructions names its processor.
const ATTR: &str = "x86.cpu";

/// A level of the x86-64 psABI, or a step between two of them. Each has all that those before it have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Keyword)]
#[non_exhaustive]
pub enum Cpu {
    /// Any x86-64 processor: SSE2.
    #[default]
    #[keyword("x86-64")]
    V1,
    /// SSE4.2 and `popcnt`.
    #[keyword("x86-64-v2")]
    V2,
    /// AVX2, as a C compiler's `-mavx2` gives it.
    #[keyword("x86-64-v2-avx2")]
    Avx2,
    /// FMA.
    #[keyword("x86-64-v2-avx2-fma")]
    Avx2Fma,
    /// BMI1, BMI2 and `lzcnt`.
    #[keyword("x86-64-v3")]
    V3,
}

/// Other names that C compilers take, with the best level that each has.
const ALIASES: [(Cpu, &[&str]); 3] = [
    (Cpu::V1, &["generic", "baseline", "sse2", "core2"]),
    (
        Cpu::V2,
        &["nehalem", "westmere", "sandybridge", "ivybridge"],
    ),
    (
        Cpu::V3,
        &[
            "avx2",
            "x86-64-v4",
            "haswell",
            "broadwell",
            "skylake",
            "alderlake",
            "znver1",
            "znver2",
            "znver3",
            "znver4",
        ],
    ),
];

impl Cpu {
    /// The best level that this machine runs.
    pub fn host() -> Self {
        macro_rules! has {
            ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        match (
            has!("ssse3" "sse4.1" "sse4.2" "popcnt"),
            has!("avx2" "fma" "bmi1" "bmi2" "lzcnt"),
        ) {
            (true, true) => Self::V3,
            (true, false) => Self::V2,
            (false, _) => Self::V1,
        }
    }

    /// The width of its vector registers.
    pub fn vector_bits(self) -> u32 {
        if self.has_avx() { 256 } else { 128 }
    }

    /// Whether it loads and stores lanes of 32 and 64 bits under a mask.
    pub fn has_masks(self) -> bool {
        self.has_avx()
    }

    pub(super) fn has_avx(self) -> bool {
        self >= Self::Avx2
    }

    /// The processor that a function's instructions were selected for.
    pub(super) fn of(function: &Ir) -> Result<Self> {
        let Some(attr) = function.attr(function.root(), ATTR) else {
            return Ok(Self::V1);
        };
        let cpu = attr
            .get::<Name>()
            .and_then(|name| Self::from_keyword(&name));
        cpu.ok_or_else(|| {
            function.error(
                function.root(),
                format_args!("needs '{ATTR}' to be {}", Self::choices()),
            )
        })
    }

    pub(super) fn mark(self, function: &mut Ir) {
        function.set_attr(function.root(), ATTR, Attr::string(self.keyword()));
    }
}

/// Reads the name of a level, `native`, or the name of a common processor.
impl std::str::FromStr for Cpu {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let alias = || {
            ALIASES
                .iter()
                .find(|(_, names)| names.contains(&name))
                .map(|&(cpu, _)| cpu)
        };
        let found = if name == "native" {
            Some(Self::host())
        } else {
            Self::from_keyword(name).or_else(alias)
        };
        found.ok_or_else(|| {
            format!(
                "unknown processor '{name}': expected native or {}",
                Self::choices()
            )
        })
    }
}

impl std::fmt::Display for Cpu {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.keyword())
    }
}
