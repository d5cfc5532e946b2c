//! The C compiler's flags for floating-point arithmetic.
//!
//! As in gcc, a flag such as `-ffast-math` is short for several others, and the last word on each
//! of those holds.

use terrace_dialects::arith::FastMath;
use terrace_frontend::FloatRules;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Contraction {
    Off,
    WithinExpressions,
    Everywhere,
}

/// What a command line gives up of IEEE arithmetic. Each `bool` is false by default.
#[derive(Default)]
pub(super) struct FloatFlags<'a> {
    reassociates: bool,
    uses_reciprocals: bool,
    approximates: bool,
    ignores_signed_zeros: bool,
    ignores_nans: bool,
    ignores_infinities: bool,
    ignores_traps: bool,
    ignores_errno: bool,
    protects_parentheses: bool,
    is_fast: bool,
    contraction: Option<Contraction>,
    /// The flags in force that ask for what Terrace's code does not do, by their subject.
    rounding: Option<&'a str>,
    signaling_nans: Option<&'a str>,
    exceptions: Option<&'a str>,
    precision: Option<&'a str>,
}

impl<'a> FloatFlags<'a> {
    pub(super) fn read(flags: impl Iterator<Item = &'a str>) -> Self {
        let flags: Vec<&str> = flags.collect();
        let mut state = Self::default();
        // A level only sets defaults, wherever it stands.
        if flags.iter().rfind(|flag| flag.starts_with("-O")) == Some(&"-Ofast") {
            state.set_fast_math(true);
        }
        for flag in flags {
            state.apply(flag);
        }
        state
    }

    fn apply(&mut self, flag: &'a str) {
        let Some(option) = flag.strip_prefix("-f") else {
            return;
        };
        let is_on = !option.starts_with("no-");
        match option.strip_prefix("no-").unwrap_or(option) {
            "fast-math" => self.set_fast_math(is_on),
            "unsafe-math-optimizations" => self.set_unsafe_math(is_on),
            "finite-math-only" => self.set_finite_math(is_on),
            "associative-math" => self.reassociates = is_on,
            "reciprocal-math" => self.uses_reciprocals = is_on,
            "approx-func" => self.approximates = is_on,
            "signed-zeros" => self.ignores_signed_zeros = !is_on,
            "honor-nans" => self.ignores_nans = !is_on,
            "honor-infinities" => self.ignores_infinities = !is_on,
            "trapping-math" => self.ignores_traps = !is_on,
            "math-errno" => self.ignores_errno = !is_on,
            "protect-parens" => self.protects_parentheses = is_on,
            "rounding-math" => self.rounding = is_on.then_some(flag),
            "signaling-nans" => self.signaling_nans = is_on.then_some(flag),

            "fp-contract=off" => self.contraction = Some(Contraction::Off),
            "fp-contract=on" => self.contraction = Some(Contraction::WithinExpressions),
            "fp-contract=fast" | "fp-contract=fast-honor-pragmas" => {
                self.contraction = Some(Contraction::Everywhere)
            }

            "fp-model=precise" | "fp-model=fast" | "fp-model=aggressive" => self.set_model(option),
            "fp-model=strict" | "fp-exception-behavior=strict" => self.exceptions = Some(flag),
            "fp-exception-behavior=maytrap" => {
                self.exceptions = None;
                self.ignores_traps = false;
            }
            "fp-exception-behavior=ignore" => self.exceptions = None,
            "fp-eval-method=double" | "fp-eval-method=extended" => self.precision = Some(flag),
            "fp-eval-method=source" => self.precision = None,
            _ => {}
        }
    }

    fn set_fast_math(&mut self, is_on: bool) {
        self.set_unsafe_math(is_on);
        self.set_finite_math(is_on);
        self.ignores_errno = is_on;
        self.is_fast = is_on;
        if is_on {
            self.rounding = None;
            self.signaling_nans = None;
        }
    }

    fn set_unsafe_math(&mut self, is_on: bool) {
        self.reassociates = is_on;
        self.uses_reciprocals = is_on;
        self.approximates = is_on;
        self.ignores_signed_zeros = is_on;
        self.ignores_traps = is_on;
    }

    fn set_finite_math(&mut self, is_on: bool) {
        self.ignores_nans = is_on;
        self.ignores_infinities = is_on;
    }

    /// clang's `-ffp-model`.
    fn set_model(&mut self, option: &str) {
        let is_precise = option == "fp-model=precise";
        self.set_fast_math(!is_precise);
        self.set_finite_math(option == "fp-model=aggressive");
        self.contraction = Some(if is_precise {
            Contraction::WithinExpressions
        } else {
            Contraction::Everywhere
        });
        self.rounding = None;
        self.exceptions = None;
    }

    fn contraction(&self) -> Contraction {
        self.contraction.unwrap_or(if self.is_fast {
            Contraction::Everywhere
        } else {
            Contraction::Off
        })
    }

    /// Whether products and sums may be fused at all.
    pub(super) fn contracts(&self) -> bool {
        self.contraction() != Contraction::Off
    }

    /// A flag under which the regions are left to the system compiler.
    pub(super) fn unsupported(&self) -> Option<&'a str> {
        self.rounding
            .or(self.signaling_nans)
            .or(self.exceptions)
            .or(self.precision)
    }

    pub(super) fn rules(&self) -> FloatRules {
        // Another order of a sum may change the sign of a zero, and may overflow.
        let reassociates = self.reassociates
            && self.ignores_signed_zeros
            && self.ignores_traps
            && !self.protects_parentheses;
        let permissions = [
            (reassociates, FastMath::REASSOC),
            (self.uses_reciprocals, FastMath::RECIPROCAL),
            (
                self.approximates && self.ignores_traps && self.ignores_errno,
                FastMath::APPROXIMATE,
            ),
            (self.ignores_signed_zeros, FastMath::NO_SIGNED_ZERO),
            (self.ignores_nans, FastMath::NO_NAN),
            (self.ignores_infinities, FastMath::NO_INF),
            (
                self.contraction() == Contraction::Everywhere,
                FastMath::CONTRACT,
            ),
        ];
        let mut rules = FloatRules::default();
        for (is_given, flag) in permissions {
            if is_given {
                rules.flags = rules.flags | flag;
            }
        }
        rules.contracts_expressions = self.contraction() == Contraction::WithinExpressions;
        rules.ignores_errno = self.ignores_errno;
        rules
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags_of(command: &str) -> FastMath {
        FloatFlags::read(command.split(' ')).rules().flags
    }

    #[test]
    fn the_last_flag_on_a_subject_holds() {
        assert_eq!(
            flags_of("-fno-associative-math -ffast-math"),
            FastMath::FAST
        );
        assert_eq!(flags_of("-ffast-math -fno-fast-math"), FastMath::NONE);
        assert!(!flags_of("-ffast-math -fno-finite-math-only").contains(FastMath::NO_NAN));
        assert!(!flags_of("-ffp-contract=off -ffast-math").contains(FastMath::CONTRACT));
    }

    #[test]
    fn sums_keep_their_order_unless_zeros_and_traps_are_given_up_too() {
        for negation in ["associative-math", "unsafe-math-optimizations"] {
            assert!(!flags_of(&format!("-ffast-math -fno-{negation}")).contains(FastMath::REASSOC));
        }
        for demand in ["-fsigned-zeros", "-ftrapping-math"] {
            assert!(!flags_of(&format!("-ffast-math {demand}")).contains(FastMath::REASSOC));
        }
        assert!(
            flags_of("-fassociative-math -fno-signed-zeros -fno-trapping-math")
                .contains(FastMath::REASSOC)
        );
    }

    #[test]
    fn a_level_sets_only_defaults() {
        assert_eq!(flags_of("-fno-fast-math -Ofast"), FastMath::NONE);
        assert_eq!(flags_of("-Ofast -O2"), FastMath::NONE);
        assert_eq!(flags_of("-O2 -Ofast"), FastMath::FAST);
    }

    #[test]
    fn an_unsupported_flag_can_be_taken_back() {
        let unsupported =
            |command: &'static str| FloatFlags::read(command.split(' ')).unsupported();
        assert_eq!(
            unsupported("-ffast-math -frounding-math"),
            Some("-frounding-math")
        );
        assert_eq!(unsupported("-frounding-math -fno-rounding-math"), None);
    }
}
