//! x86-64 processors, as sets of features.
//!
//! Code asks [`Cpu::has`] for the one feature that an instruction needs. To add a feature, give it
//! a variant, a prerequisite, a test in [`Cpu::host`] and a place among the named processors.

use std::fmt;

use terrace_ir::pass::OptionValue;
use terrace_ir::prelude::*;
use terrace_ir::target::{FeatureChange, Processor, TargetError};

use self::Feature::*;

/// The attribute in which a function of x86 instructions names its processor.
const ATTR: &str = "x86.cpu";
/// The name of the processor that the compiler runs on.
pub(super) const NATIVE: &str = "native";

/// An extension of the instruction set beyond SSE2. Each is listed after its prerequisite.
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
}

impl Feature {
    fn all() -> impl Iterator<Item = Self> {
        Self::ALL.iter().map(|&(_, feature)| feature)
    }

    /// The feature without which the back end cannot use this one.
    const fn prerequisite(self) -> Option<Self> {
        match self {
            Sse41 => Some(Ssse3),
            Sse42 => Some(Sse41),
            Avx2 => Some(Sse42),
            Fma | AvxVnni => Some(Avx2),
            Avx512 => Some(Fma),
            Avx512Vnni | Avx512Vbmi | Avx512Vbmi2 => Some(Avx512),
            Ssse3 | Popcnt | Bmi1 | Bmi2 | Lzcnt => None,
        }
    }
}

/// An x86-64 processor: a set of [`Feature`]s that holds the prerequisites of each.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Cpu(u64);

/// Other names that C compilers take, by the features that the back end uses of each.
const ALIASES: [(Cpu, &[&str]); 4] = [
    (Cpu::V1, &["generic", "baseline", "sse2", "core2"]),
    (
        Cpu::V2,
        &["nehalem", "westmere", "sandybridge", "ivybridge"],
    ),
    (
        Cpu::V3,
        &["avx2", "haswell", "broadwell", "skylake", "alderlake"],
    ),
    (
        Cpu::V3,
        &["x86-64-v4", "znver1", "znver2", "znver3", "znver4"],
    ),
];

impl Cpu {
    /// Any x86-64 processor.
    pub const V1: Self = Self(0);
    /// Level 2 of the psABI.
    pub const V2: Self = Self::V1.with(Sse42).with(Popcnt);
    /// Level 3 of the psABI.
    pub const V3: Self = Self::V2.with(Fma).with(Bmi1).with(Bmi2).with(Lzcnt);

    /// The processors that print as a plain name, from the fewest features to the most.
    pub const NAMED: [(&'static str, Self); 5] = [
        ("x86-64", Self::V1),
        ("x86-64-v2", Self::V2),
        ("x86-64-v2-avx2", Self::V2.with(Avx2)),
        ("x86-64-v2-avx2-fma", Self::V2.with(Fma)),
        ("x86-64-v3", Self::V3),
    ];

    /// Whether it has `feature`.
    pub const fn has(self, feature: Feature) -> bool {
        self.0 & (1 << feature as u32) != 0
    }

    /// The same with `feature` and its prerequisites.
    #[must_use]
    pub const fn with(self, feature: Feature) -> Self {
        let cpu = Self(self.0 | (1 << feature as u32));
        match feature.prerequisite() {
            Some(prerequisite) => cpu.with(prerequisite),
            None => cpu,
        }
    }

    /// The same without `feature` and those that need it.
    #[must_use]
    pub fn without(self, feature: Feature) -> Self {
        Self::with_available(|other| other != feature && self.has(other))
    }

    /// The processor with each feature that is available together with its prerequisites.
    pub fn with_available(is_available: impl Fn(Feature) -> bool) -> Self {
        let mut cpu = Self::V1;
        for feature in Feature::all() {
            let is_usable = feature.prerequisite().is_none_or(|it| cpu.has(it));
            if is_usable && is_available(feature) {
                cpu = cpu.with(feature);
            }
        }
        cpu
    }

    /// Its features.
    pub fn features(self) -> impl Iterator<Item = Feature> {
        Feature::all().filter(move |&feature| self.has(feature))
    }

    /// Whether it runs all code for `other`.
    pub fn includes(self, other: Self) -> bool {
        other.0 & !self.0 == 0
    }

    /// The processor that the compiler runs on.
    #[cfg(target_arch = "x86_64")]
    pub fn host() -> Self {
        Self::with_available(|feature| match feature {
            Ssse3 => is_x86_feature_detected!("ssse3"),
            Sse41 => is_x86_feature_detected!("sse4.1"),
            Sse42 => is_x86_feature_detected!("sse4.2"),
            Popcnt => is_x86_feature_detected!("popcnt"),
            Avx2 => is_x86_feature_detected!("avx2"),
            Fma => is_x86_feature_detected!("fma"),
            Bmi1 => is_x86_feature_detected!("bmi1"),
            Bmi2 => is_x86_feature_detected!("bmi2"),
            Lzcnt => is_x86_feature_detected!("lzcnt"),
            Avx512 | Avx512Vnni | Avx512Vbmi | Avx512Vbmi2 | AvxVnni => false,
        })
    }

    /// The baseline, since the compiler runs on another instruction set.
    #[cfg(not(target_arch = "x86_64"))]
    pub fn host() -> Self {
        Self::V1
    }

    /// The width of its vector registers.
    pub fn vector_bits(self) -> u32 {
        if self.has(Avx2) { 256 } else { 128 }
    }

    /// The processor that a name and changes of features stand for.
    pub(super) fn find(processor: &Processor<'_>) -> Result<Self, TargetError> {
        let mut cpu = processor.name.map_or(Ok(Self::V1), Self::named)?;
        for &FeatureChange { name, is_enabled } in &processor.features {
            let Some(feature) = Feature::from_keyword(name) else {
                return Err(TargetError::UnknownFeature {
                    name: name.to_owned(),
                    known: Feature::all().map(Feature::keyword).collect(),
                });
            };
            cpu = if is_enabled {
                cpu.with(feature)
            } else {
                cpu.without(feature)
            };
        }
        Ok(cpu)
    }

    fn named(name: &str) -> Result<Self, TargetError> {
        if name == NATIVE {
            return Ok(Self::host());
        }
        if let Some(&(_, cpu)) = Self::NAMED.iter().find(|(known, _)| *known == name) {
            return Ok(cpu);
        }
        if let Some(&(cpu, _)) = ALIASES.iter().find(|(_, names)| names.contains(&name)) {
            return Ok(cpu);
        }
        Err(TargetError::UnknownProcessor {
            name: name.to_owned(),
            known: [&[NATIVE][..], &Self::NAMED.map(|(name, _)| name)].concat(),
        })
    }

    /// The processor that a function's instructions were selected for.
    pub(super) fn of(function: &Ir) -> Result<Self> {
        let Some(attr) = function.attr(function.root(), ATTR) else {
            return Ok(Self::V1);
        };
        // What `native` was when the function was written is not known.
        let name = attr.get::<Name>().filter(|name| !name.starts_with(NATIVE));
        name.and_then(|name| name.parse().ok()).ok_or_else(|| {
            let message = format_args!("needs '{ATTR}' to be {}", Self::describe());
            function.error(function.root(), message)
        })
    }

    /// Records it for [`of`](Self::of).
    pub(super) fn mark(self, function: &mut Ir) {
        function.set_attr(function.root(), ATTR, Attr::string(&self.to_string()));
    }
}

/// Reads what `--cpu` takes, such as `native`, `znver3` or `x86-64-v2+avx2`.
impl std::str::FromStr for Cpu {
    type Err = TargetError;

    fn from_str(text: &str) -> Result<Self, TargetError> {
        Self::find(&Processor::parse(text))
    }
}

/// The last of the [named](Self::NAMED) processors that it includes, and its further features.
impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let included = Self::NAMED.iter().rfind(|&&(_, cpu)| self.includes(cpu));
        let (name, base) = included.expect("every processor includes the baseline");
        f.write_str(name)?;
        for feature in self.features().filter(|&feature| !base.has(feature)) {
            write!(f, "+{}", feature.keyword())?;
        }
        Ok(())
    }
}

impl fmt::Debug for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl OptionValue for Cpu {
    fn describe() -> String {
        let names = Self::NAMED.map(|(name, _)| name).join(", ");
        format!("one of {names}, with any +FEATURE")
    }

    fn parse(text: &str) -> Option<Self> {
        text.parse().ok()
    }

    fn print(&self) -> String {
        self.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_set_of_features_prints_as_text_that_reads_back() {
        for bits in 0..1 << Feature::ALL.len() {
            let cpu = Cpu::with_available(|feature| Cpu(bits).has(feature));
            assert_eq!(cpu.to_string().parse(), Ok(cpu));
        }
    }

    #[test]
    fn features_come_and_go_with_their_prerequisites() {
        let canonical = |text: &str| text.parse::<Cpu>().unwrap().to_string();
        assert_eq!(canonical("+popcnt+fma"), "x86-64-v2-avx2-fma");
        assert_eq!(canonical("haswell+no-avx2"), "x86-64-v2+bmi+bmi2+lzcnt");
    }
}
