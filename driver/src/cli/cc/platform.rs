//! What the system compiler makes code for, so that the regions are compiled for the same or are
//! left to it.
//!
//! Its predefined macros say most of that. They cover every spelling of a flag, every name of a
//! processor, and the defaults that the compiler was built with.

use std::collections::HashMap;
use std::path::Path;

use terrace_ir::Context;
use terrace_ir::target::{CCompiler, Caches, Target};

use super::arguments::Arguments;
use super::flag_table::Kind;
use super::float_flags::FloatFlags;
use crate::cli::build::Build;
use crate::cli::messages::Outcome;
use crate::cli::system;

/// The macros that tell of another platform: each with its value on x86-64 Linux, and what any
/// other value means.
const REQUIRED_MACROS: &[(&str, &str, &str)] = &[
    ("__x86_64__", "1", "a target other than x86-64"),
    ("__linux__", "1", "a system other than Linux"),
    ("__SIZEOF_POINTER__", "8", "pointers of 32 bits"),
    ("__SSE2_MATH__", "1", "floats outside the SSE registers"),
    ("__SIZEOF_WCHAR_T__", "4", "a short wchar_t"),
    ("__SIZEOF_LONG_DOUBLE__", "16", "a short long double"),
];

/// Flags under which Terrace's code would not do what the system compiler's does. Each comes with
/// the flags that undo it. A `*` stands for any ending.
const UNSUPPORTED: &[(&str, &str)] = &[
    // Another kind of output.
    ("-emit-llvm", ""),
    // Another meaning of C.
    ("-ftrapv", "-fno-trapv -fwrapv"),
    (
        "-fsingle-precision-constant",
        "-fno-single-precision-constant",
    ),
    ("-mfpmath=*", "-mfpmath=sse"),
    (
        "-fexec-charset=*",
        "-fexec-charset=UTF-8 -fexec-charset=utf-8",
    ),
    ("-fpack-struct*", "-fno-pack-struct"),
    ("-fsso-struct=big-endian", "-fsso-struct=*"),
    ("-fnon-call-exceptions", "-fno-non-call-exceptions"),
    // Terrace takes library functions for what their names say, and adds calls of its own.
    ("-ffreestanding", "-fhosted"),
    ("-fno-hosted", "-fhosted"),
    ("-fno-builtin", "-fbuiltin"),
    // Another ABI.
    ("-m16", "-m64"),
    ("-m32", "-m64"),
    ("-mx32", "-m64"),
    ("-mabi=ms", "-mabi=sysv"),
    ("-mgeneral-regs-only", ""),
    ("-msoft-float", "-mhard-float -mno-soft-float"),
    ("-mcmodel=*", "-mcmodel=small -mcmodel=medium"),
    (
        "-mpreferred-stack-boundary=3",
        "-mpreferred-stack-boundary=*",
    ),
    ("-mincoming-stack-boundary=3", "-mincoming-stack-boundary=*"),
    ("-mstack-alignment=8", "-mstack-alignment=*"),
    ("-ffixed-*", ""),
    ("-fcall-saved-*", ""),
    ("-fleading-underscore", "-fno-leading-underscore"),
    ("-fsplit-stack", "-fno-split-stack"),
    ("-fstack-limit-*", "-fno-stack-limit"),
    // Checks, counters and hardening, which would stop at the edge of a region.
    ("-fsanitize-coverage=*", ""),
    ("-coverage", ""),
    ("--coverage", ""),
    ("-ftest-coverage", "-fno-test-coverage"),
    ("-fcoverage-mapping", "-fno-coverage-mapping"),
    ("-mindirect-branch=*", "-mindirect-branch=keep"),
    ("-mfunction-return=*", "-mfunction-return=keep"),
    ("-mharden-sls=*", "-mharden-sls=none"),
    ("-mretpoline*", "-mno-retpoline"),
    ("-mlvi-*", ""),
    (
        "-mspeculative-load-hardening",
        "-mno-speculative-load-hardening",
    ),
    ("-fzero-call-used-regs=*", "-fzero-call-used-regs=skip"),
];

/// Whether `target` has the ABI that the C front end assumes.
pub(super) fn is_c_target(target: &dyn Target) -> bool {
    target.architecture() == "x86_64"
}

pub(super) struct Platform {
    macros: HashMap<String, String>,
}

/// The system compiler as one command runs it.
struct Invocation<'a> {
    platform: &'a Platform,
    arguments: &'a Arguments,
}

impl CCompiler for Invocation<'_> {
    fn macro_value(&self, name: &str) -> Option<&str> {
        self.platform.macros.get(name).map(String::as_str)
    }

    fn flag_value(&self, prefix: &str) -> Option<&str> {
        self.arguments.last(prefix)
    }
}

impl Platform {
    /// Asks the system compiler.
    pub(crate) fn of(arguments: &Arguments) -> Outcome<Self> {
        let mut flags = arguments.of(&[Kind::General]);
        // clang would write an entry of a compilation database for the empty file.
        if let Some(position) = flags.iter().position(|flag| flag == "-MJ") {
            flags.drain(position..position + 2);
        }
        flags.extend(["-dM".into(), "-w".into()]);
        let listing = system::preprocess(&flags, Path::new("/dev/null"))?.text;
        let listing = String::from_utf8_lossy(&listing);
        let definitions = listing
            .lines()
            .filter_map(|line| line.strip_prefix("#define ")?.split_once(' '));
        Ok(Self {
            macros: definitions
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .collect(),
        })
    }

    fn defines(&self, name: &str) -> bool {
        self.macros.contains_key(name)
    }

    pub(crate) fn is_clang(&self) -> bool {
        self.defines("__clang__")
    }

    pub(crate) fn has_unsigned_char(&self) -> bool {
        self.defines("__CHAR_UNSIGNED__")
    }

    /// `-fopenmp-simd` defines no macro.
    pub(crate) fn follows_openmp(&self, arguments: &Arguments) -> bool {
        self.defines("_OPENMP") || arguments.is_on(&["-fopenmp-simd"], &["-fno-openmp-simd"])
    }

    pub(crate) fn follows_openacc(&self) -> bool {
        self.defines("_OPENACC")
    }

    /// Has `build` use the instructions that the system compiler may use, unless `--cpu` says
    /// otherwise.
    pub(crate) fn choose_processor(
        &self,
        context: &Context,
        arguments: &Arguments,
        build: &mut Build,
    ) -> Outcome {
        let target = build.instruction_set(context)?;
        if let Some(cpu) = target.processor_of(&self.with(arguments)) {
            build.assume_cpu(&cpu);
        }
        Ok(())
    }

    /// Gives `build` the caches of `-mtune` or `-march`, and what else the target reads from the
    /// system compiler's flags.
    pub(crate) fn tune(
        &self,
        context: &Context,
        arguments: &Arguments,
        build: &mut Build,
    ) -> Outcome {
        let target = build.instruction_set(context)?;
        let compiler = self.with(arguments);
        for feature in target.preferences_of(&compiler) {
            build.add_feature(feature);
        }
        if let Some(processor) = compiler.tuned_processor() {
            let known = context.registry().target(target.name(), Some(processor));
            build.tune_for(known.map_or(Caches::TYPICAL, |known| known.caches()));
        }
        Ok(())
    }

    fn with<'a>(&'a self, arguments: &'a Arguments) -> Invocation<'a> {
        Invocation {
            platform: self,
            arguments,
        }
    }

    /// Why all regions have to be left to the system compiler, if they do.
    pub(crate) fn obstacle(&self, arguments: &Arguments) -> Option<String> {
        let unsupported = UNSUPPORTED
            .iter()
            .find_map(|&(flag, undoers)| in_force(arguments, flag, undoers));
        let unsupported = unsupported
            .or(sanitizer_in_force(arguments))
            .or(FloatFlags::read(arguments.flags()).unsupported());
        if let Some(flag) =
            unsupported.or_else(|| arguments.flags().find(|flag| redefines_math(flag)))
        {
            return Some(format!("Terrace makes no code for '{flag}'"));
        }
        let differs =
            |name: &str, value: &str| self.macros.get(name).is_none_or(|defined| defined != value);
        let (.., meaning) = REQUIRED_MACROS
            .iter()
            .find(|(name, value, _)| differs(name, value))?;
        Some(format!("Terrace makes no code for {meaning}"))
    }
}

/// The last flag that matches `pattern`, unless one of `undoers` follows it. A flag that is named
/// in full counts as what it is named as, and not as a match of a `*`.
fn in_force<'a>(arguments: &'a Arguments, pattern: &str, undoers: &str) -> Option<&'a str> {
    let matches = |flag: &str, pattern: &str| {
        pattern
            .strip_suffix('*')
            .map_or(flag == pattern, |it| flag.starts_with(it))
    };
    let undoes = |flag: &str| {
        flag != pattern
            && undoers
                .split_whitespace()
                .any(|undoer| matches(flag, undoer))
    };
    let last = arguments
        .flags()
        .rfind(|flag| matches(flag, pattern) || undoes(flag))?;
    (!undoes(last)).then_some(last)
}

/// A `-fsanitize=` flag with a check that no later `-fno-sanitize=` turns off, by its name or by
/// `all`.
fn sanitizer_in_force(arguments: &Arguments) -> Option<&str> {
    let mut turned_off = Vec::new();
    for flag in arguments.flags().rev() {
        if let Some(checks) = flag.strip_prefix("-fno-sanitize=") {
            turned_off.extend(checks.split(','));
        } else if let Some(checks) = flag.strip_prefix("-fsanitize=")
            && !turned_off.contains(&"all")
            && checks.split(',').any(|check| !turned_off.contains(&check))
        {
            return Some(flag);
        }
    }
    None
}

/// Whether `flag` is a `-fno-builtin-NAME` for a function that a region may call.
fn redefines_math(flag: &str) -> bool {
    flag.strip_prefix("-fno-builtin-")
        .is_some_and(terrace_frontend::is_library_function)
}
