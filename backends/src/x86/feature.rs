//! The features in which x86-64 processors differ.

use terrace_ir::prelude::*;

use self::Feature::*;

const AVX512_PARTS: [&str; 4] = ["avx512f", "avx512vl", "avx512bw", "avx512dq"];

/// An extension of the instruction set beyond SSE2, or a hint for [tuning](Self::is_tuning). Each
/// is listed after its prerequisite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Keyword)]
#[non_exhaustive]
pub enum Feature {
    /// SSSE3, for `pshufb` and `pabs`.
    #[keyword("ssse3")]
    Ssse3,
    /// SSE4.1, for rounding, blends, and most integer minima, maxima and extensions of lanes.
    #[keyword("sse4.1")]
    Sse41,
    /// SSE4.2, for `pcmpgtq`.
    #[keyword("sse4.2")]
    Sse42,
    /// `popcnt`.
    #[keyword("popcnt")]
    Popcnt,
    /// AVX and AVX2: three operands, registers of 256 bits, and masked loads and stores.
    #[keyword("avx2")]
    Avx2,
    /// Fused multiply-add.
    #[keyword("fma")]
    Fma,
    /// BMI1, for `tzcnt`.
    #[keyword("bmi")]
    Bmi1,
    /// BMI2, for shifts by any register.
    #[keyword("bmi2")]
    Bmi2,
    /// `lzcnt`.
    #[keyword("lzcnt")]
    Lzcnt,
    /// AVX-512 F, VL, BW and DQ, which the back end uses only together: 32 registers of 512 bits,
    /// and mask registers.
    #[keyword("avx512")]
    Avx512,
    /// AVX-512 VNNI, for dot products of bytes and words.
    #[keyword("avx512vnni")]
    Avx512Vnni,
    /// AVX-512 VBMI, for permutations of bytes.
    #[keyword("avx512vbmi")]
    Avx512Vbmi,
    /// AVX-512 VBMI2, for funnel shifts.
    #[keyword("avx512vbmi2")]
    Avx512Vbmi2,
    /// AVX-VNNI: the dot products on up to 256 bits, without AVX-512.
    #[keyword("avxvnni")]
    AvxVnni,
    /// Loops use vectors of at most 256 bits.
    #[keyword("prefer-256-bit")]
    Prefer256,
    /// Loops use vectors of at most 128 bits.
    #[keyword("prefer-128-bit")]
    Prefer128,
    /// A gather or scatter is quicker than an access for each lane.
    #[keyword("fast-gather")]
    FastGather,
    /// The masked stores of AVX2 are slow, as on AMD's processors before Zen 4.
    #[keyword("slow-masked-store")]
    SlowMaskedStore,
}

impl Feature {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        Self::ALL.iter().map(|&(_, feature)| feature)
    }

    /// The feature without which the back end cannot use this one.
    pub(super) const fn prerequisite(self) -> Option<Self> {
        match self {
            Sse41 => Some(Ssse3),
            Sse42 => Some(Sse41),
            Avx2 => Some(Sse42),
            Fma | AvxVnni => Some(Avx2),
            Avx512 => Some(Fma),
            Avx512Vnni | Avx512Vbmi | Avx512Vbmi2 => Some(Avx512),
            Ssse3 | Popcnt | Bmi1 | Bmi2 | Lzcnt => None,
            Prefer256 | Prefer128 | FastGather | SlowMaskedStore => None,
        }
    }

    /// The feature of this name. The name of any of its four parts stands for all of `avx512`.
    pub(super) fn named(name: &str) -> Option<Self> {
        if AVX512_PARTS.contains(&name) {
            return Some(Avx512);
        }
        Self::from_keyword(name)
    }

    /// Whether it only says which code is quick, and nothing of which code runs.
    pub fn is_tuning(self) -> bool {
        matches!(self, Prefer256 | Prefer128 | FastGather | SlowMaskedStore)
    }

    /// The names that C compilers have for what it consists of.
    pub(super) fn parts(self) -> Vec<&'static str> {
        match self {
            Avx512 => AVX512_PARTS.into(),
            _ => vec![self.keyword()],
        }
    }

    /// Whether the processor that the compiler runs on has it, and the system saves its registers.
    #[cfg(target_arch = "x86_64")]
    pub(super) fn is_on_host(self) -> bool {
        // The first four letters of the maker's name.
        let maker = || std::arch::x86_64::__cpuid(0).ebx.to_le_bytes();
        match self {
            Ssse3 => is_x86_feature_detected!("ssse3"),
            Sse41 => is_x86_feature_detected!("sse4.1"),
            Sse42 => is_x86_feature_detected!("sse4.2"),
            Popcnt => is_x86_feature_detected!("popcnt"),
            Avx2 => is_x86_feature_detected!("avx2"),
            Fma => is_x86_feature_detected!("fma"),
            Bmi1 => is_x86_feature_detected!("bmi1"),
            Bmi2 => is_x86_feature_detected!("bmi2"),
            Lzcnt => is_x86_feature_detected!("lzcnt"),
            Avx512 => {
                is_x86_feature_detected!("avx512f")
                    && is_x86_feature_detected!("avx512vl")
                    && is_x86_feature_detected!("avx512bw")
                    && is_x86_feature_detected!("avx512dq")
            }
            Avx512Vnni => is_x86_feature_detected!("avx512vnni"),
            Avx512Vbmi => is_x86_feature_detected!("avx512vbmi"),
            Avx512Vbmi2 => is_x86_feature_detected!("avx512vbmi2"),
            AvxVnni => is_x86_feature_detected!("avxvnni"),
            Prefer256 | Prefer128 => false,
            // On Intel's earlier cores, the microcode against Gather Data Sampling slows gathers.
            FastGather => maker() == *b"Genu" && AvxVnni.is_on_host(),
            SlowMaskedStore => maker() == *b"Auth" && !Avx512.is_on_host(),
        }
    }

    /// The compiler runs on another instruction set.
    #[cfg(not(target_arch = "x86_64"))]
    pub(super) fn is_on_host(self) -> bool {
        false
    }
}
