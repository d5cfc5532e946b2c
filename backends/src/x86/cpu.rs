//! x86-64 processors, as sets of features.
//!
//! Code asks [`Cpu::has`] for the one feature that an instruction needs. A new feature needs a place
//! among the named processors.

use std::fmt;

use terrace_dialects::machine::MachineRegister;
use terrace_dialects::x86::{Class, Register};
use terrace_ir::pass::OptionValue;
use terrace_ir::prelude::*;
use terrace_ir::target::{FeatureChange, Processor, TargetError};

use super::feature::Feature::{self, *};

/// The attribute in which a function of x86 instructions names its processor.
const ATTR: &str = "x86.cpu";
/// The name of the processor that the compiler runs on.
pub(super) const NATIVE: &str = "native";

/// An x86-64 processor: a set of [`Feature`]s that holds the prerequisites of each.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Cpu(u64);

/// Other names that C compilers take, by the features that the back end uses of each.
#[rustfmt::skip]
const ALIASES: &[(Cpu, &[&str])] = &[
    (Cpu::V1, &["generic", "baseline", "sse2", "core2"]),
    (Cpu::V2, &["nehalem", "westmere", "sandybridge", "ivybridge"]),
    (Cpu::V3, &["avx2", "haswell", "broadwell", "skylake"]),
    (Cpu::V3.with(AvxVnni).with(FastGather), &["alderlake", "raptorlake", "meteorlake"]),
    (Cpu::V3.with(SlowMaskedStore), &["znver1", "znver2", "znver3"]),
    (Cpu::V4, &["avx512", "skylake-avx512"]),
    (Cpu::V4.with(Avx512Vnni), &["cascadelake", "cooperlake"]),
    (ICE_LAKE, &["icelake-client", "icelake-server", "tigerlake", "rocketlake", "znver4"]),
    (ICE_LAKE.with(AvxVnni), &["znver5"]),
    (ICE_LAKE.with(AvxVnni).with(FastGather), &["sapphirerapids", "emeraldrapids", "graniterapids"]),
];
const ICE_LAKE: Cpu = Cpu::V4.with(Avx512Vnni).with(Avx512Vbmi).with(Avx512Vbmi2);

impl Cpu {
    /// Any x86-64 processor.
    pub const V1: Self = Self(0);
    /// Level 2 of the psABI.
    pub const V2: Self = Self::V1.with(Sse42).with(Popcnt);
    /// Level 3 of the psABI.
    pub const V3: Self = Self::V2.with(Fma).with(Bmi1).with(Bmi2).with(Lzcnt);
    /// Level 4 of the psABI.
    pub const V4: Self = Self::V3.with(Avx512);

    /// The processors that print as a plain name, from the fewest features to the most.
    pub const NAMED: [(&'static str, Self); 6] = [
        ("x86-64", Self::V1),
        ("x86-64-v2", Self::V2),
        ("x86-64-v2-avx2", Self::V2.with(Avx2)),
        ("x86-64-v2-avx2-fma", Self::V2.with(Fma)),
        ("x86-64-v3", Self::V3),
        ("x86-64-v4", Self::V4),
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
        let runs = |feature: Feature| self.has(feature) || feature.is_tuning();
        other.features().all(runs)
    }

    /// The processor that the compiler runs on.
    pub fn host() -> Self {
        Self::with_available(Feature::is_on_host)
    }

    /// The width of the vector registers that code for it uses.
    pub fn vector_bits(self) -> u32 {
        if !self.has(Avx2) || self.has(Prefer128) {
            128
        } else if !self.has(Avx512) || self.has(Prefer256) {
            256
        } else {
            512
        }
    }

    /// How many vector registers it has.
    pub fn vector_registers(self) -> u32 {
        if self.has(Avx512) { 32 } else { 16 }
    }

    /// The same without a preference for narrow vectors, which must not change how vectors are
    /// passed.
    #[must_use]
    pub(super) fn at_full_width(self) -> Self {
        Self(self.0 & !Self::V1.with(Prefer128).with(Prefer256).0)
    }

    /// Whether it has `register`.
    pub(super) fn has_register(self, register: Register) -> bool {
        self.has(Avx512) || !needs_avx512(register)
    }

    /// The processor that a name and changes of features stand for.
    pub(super) fn find(processor: &Processor<'_>) -> Result<Self, TargetError> {
        let mut cpu = processor.name.map_or(Ok(Self::V1), Self::named)?;
        for &FeatureChange { name, is_enabled } in &processor.features {
            let Some(feature) = Feature::named(name) else {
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

/// Whether only the instructions of AVX-512 can name `register`.
pub(super) fn needs_avx512(register: Register) -> bool {
    register.class() == Class::Kmask || register.number() >= Register::FIRST_EVEX_ONLY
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
    fn sets_of_features_print_as_text_that_reads_back() {
        for bits in (0..1 << Feature::ALL.len()).step_by(7) {
            let cpu = Cpu::with_available(|feature| Cpu(bits).has(feature));
            assert_eq!(cpu.to_string().parse(), Ok(cpu));
        }
    }

    #[test]
    fn features_come_and_go_with_their_prerequisites() {
        let canonical = |text: &str| text.parse::<Cpu>().unwrap().to_string();
        assert_eq!(canonical("+popcnt+fma"), "x86-64-v2-avx2-fma");
        assert_eq!(canonical("znver4+no-avx512bw"), "x86-64-v3");
        assert_eq!(canonical("haswell+no-avx2"), "x86-64-v2+bmi+bmi2+lzcnt");
    }
}
