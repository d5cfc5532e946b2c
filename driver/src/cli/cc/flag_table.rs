//! The syntax of gcc's and clang's flags: which take a value, which step each is for, and their
//! long forms.

/// The step of a compilation that an argument is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A C file.
    Source,
    /// Any other input.
    File,
    /// `-x`.
    Language,
    Preprocessor,
    /// `-MD` and its kin.
    Dependencies,
    Linker,
    /// `-c` and `-S`.
    Stage,
    Output,
    /// What every step gets.
    General,
}

/// Where a flag's value stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Value {
    /// It has none.
    None,
    /// In the same word, as in `-Wl,-s`.
    Attached,
    /// In the next word.
    Next,
    /// In the same word or, if that holds no more, in the next.
    Either,
}

/// A flag that is not listed has no value of its own word, and is for every step.
const FLAGS: &[(Kind, Value, &str)] = &[
    (Kind::Stage, Value::None, "-c -S"),
    (Kind::Output, Value::Either, "-o"),
    (Kind::Language, Value::Either, "-x"),
    (Kind::Dependencies, Value::None, "-MD -MMD -MP -MG -MV"),
    (Kind::Dependencies, Value::Either, "-MF -MT -MQ"),
    (
        Kind::Dependencies,
        Value::Next,
        "-dependency-file -dependency-dot",
    ),
    (
        Kind::Preprocessor,
        Value::None,
        "-undef -nostdinc -nostdlibinc -nobuiltininc -P -C -CC -H -remap -fpreprocessed",
    ),
    (
        Kind::Preprocessor,
        Value::Attached,
        "-Wp, -finput-charset= --embed-dir=",
    ),
    (
        Kind::Preprocessor,
        Value::Either,
        "-I -D -U -A -F -include -imacros -isystem -iquote -idirafter -iprefix",
    ),
    (
        Kind::Preprocessor,
        Value::Either,
        "-iwithprefix -iwithprefixbefore -iwithsysroot -isysroot -imultilib -imultiarch",
    ),
    (
        Kind::Preprocessor,
        Value::Either,
        "-isystem-after -cxx-isystem -iframework -iframeworkwithsysroot -ivfsoverlay",
    ),
    (
        Kind::Preprocessor,
        Value::Next,
        "-Xpreprocessor -include-pch --system-header-prefix --no-system-header-prefix",
    ),
    (
        Kind::Linker,
        Value::None,
        "-shared -static -static-pie -rdynamic -pie -no-pie -s -r",
    ),
    (Kind::Linker, Value::Attached, "-Wl,"),
    (Kind::Linker, Value::Either, "-l -L -T -z -u"),
    (
        Kind::Linker,
        Value::Next,
        "-e -h -R -Xlinker -Tbss -Tdata -Ttext -rpath -framework -filelist -Xoffload-linker",
    ),
    (Kind::General, Value::Either, "-B -G -MJ -working-directory"),
    (
        Kind::General,
        Value::Next,
        "-Xassembler --param --sysroot -specs -wrapper -aux-info",
    ),
    (
        Kind::General,
        Value::Next,
        "-dumpbase -dumpbase-ext -dumpdir",
    ),
    (
        Kind::General,
        Value::Next,
        "-Xclang -Xclangas -Xanalyzer -Xarch_host -Xarch_device -Xopenmp-target -mllvm -mmlir",
    ),
    (
        Kind::General,
        Value::Next,
        "-Xcuda-ptxas -Xcuda-fatbinary -target -arch -meabi -mthread-model --config -vfsoverlay",
    ),
    (
        Kind::General,
        Value::Next,
        "-resource-dir -ccc-gcc-name -ccc-install-dir -serialize-diagnostics --rtlib --stdlib",
    ),
    (
        Kind::General,
        Value::Next,
        "-fdebug-compilation-dir -fmodules-user-build-path -module-dependency-dir",
    ),
    (
        Kind::General,
        Value::Next,
        "-ftrapv-handler -gen-cdb-fragment-path --analyzer-output --serialize-diagnostics",
    ),
    // These only look like a flag above with its value attached.
    (
        Kind::General,
        Value::Attached,
        "-object-file-name= -objcmt- -unwindlib=",
    ),
    (Kind::General, Value::Next, "-object-file-name"),
];

/// Long forms whose value follows `=` or is the next word, each with its short form.
const LONG_WITH_VALUE: &[(&str, &str)] = &[
    ("assert", "-A"),
    ("define-macro", "-D"),
    ("dump", "-d"),
    ("dumpbase", "-dumpbase"),
    ("dumpbase-ext", "-dumpbase-ext"),
    ("dumpdir", "-dumpdir"),
    ("entry", "-e"),
    ("for-assembler", "-Xassembler"),
    ("for-linker", "-Xlinker"),
    ("force-link", "-u"),
    ("imacros", "-imacros"),
    ("include", "-include"),
    ("include-directory", "-I"),
    ("include-directory-after", "-idirafter"),
    ("include-prefix", "-iprefix"),
    ("include-with-prefix", "-iwithprefix"),
    ("include-with-prefix-after", "-iwithprefix"),
    ("include-with-prefix-before", "-iwithprefixbefore"),
    ("language", "-x"),
    ("library-directory", "-L"),
    ("machine", "-m"),
    ("output", "-o"),
    ("prefix", "-B"),
    ("print-file-name", "-print-file-name="),
    ("print-prog-name", "-print-prog-name="),
    ("specs", "-specs="),
    ("std", "-std="),
    ("undefine-macro", "-U"),
];

/// The other long forms. A value can only follow `=`.
const LONG: &[(&str, &str)] = &[
    ("analyze", "--analyze"),
    ("assemble", "-S"),
    ("comments", "-C"),
    ("comments-in-macros", "-CC"),
    ("compile", "-c"),
    ("coverage", "--coverage"),
    ("dependencies", "-M"),
    ("include-barrier", "-I-"),
    ("no-line-commands", "-P"),
    ("no-standard-includes", "-nostdinc"),
    ("optimize", "-O"),
    ("pie", "-pie"),
    ("preprocess", "-E"),
    ("print-missing-file-dependencies", "-MG"),
    ("shared", "-shared"),
    ("static", "-static"),
    ("static-pie", "-static-pie"),
    ("trace-includes", "-H"),
    ("user-dependencies", "-MM"),
    ("write-dependencies", "-MD"),
    ("write-user-dependencies", "-MMD"),
];

/// What the first word of a flag says.
pub(super) struct Flag {
    pub kind: Kind,
    /// Its short form, without the value.
    pub name: String,
    /// Where in the word its value starts, or `None` if the value is the next word.
    pub value_start: Option<usize>,
}

/// Reads a word that starts with a dash.
pub(super) fn look_up(word: &str) -> Flag {
    let whole = |kind, name: &str| Flag {
        kind,
        name: name.to_owned(),
        value_start: Some(word.len()),
    };
    if let Some((kind, value, name)) = longest_match(word) {
        let is_next = name == word && matches!(value, Value::Next | Value::Either);
        return Flag {
            kind,
            name: name.to_owned(),
            value_start: (!is_next).then_some(name.len()),
        };
    }
    let Some(long) = word.strip_prefix("--") else {
        return whole(Kind::General, word);
    };
    let (name, attached) = long
        .split_once('=')
        .map_or((long, None), |(name, value)| (name, Some(value)));
    let attached_start = attached.map(|value| word.len() - value.len());
    let short_form = |table: &[(&str, &'static str)]| {
        table
            .iter()
            .find(|(long, _)| *long == name)
            .map(|row| row.1)
    };
    let kind_of = |short| longest_match(short).map_or(Kind::General, |(kind, ..)| kind);
    if let Some(short) = short_form(LONG_WITH_VALUE) {
        return Flag {
            kind: kind_of(short),
            name: short.to_owned(),
            value_start: attached_start,
        };
    }
    if let Some(short) = short_form(LONG) {
        return Flag {
            value_start: attached_start.or(Some(word.len())),
            ..whole(kind_of(short), short)
        };
    }
    // To gcc, `--machine-avx2` is `-mavx2`, and `--wrapv`, like any long flag that it does not
    // know, is `-fwrapv`.
    match long.strip_prefix("machine-") {
        Some(feature) => whole(Kind::General, &format!("-m{feature}")),
        None => whole(Kind::General, &format!("-f{long}")),
    }
}

/// The longest name wins, so that `-undef` is not `-u` with a value.
fn longest_match(word: &str) -> Option<(Kind, Value, &'static str)> {
    let flags = FLAGS
        .iter()
        .flat_map(|&(kind, value, names)| names.split(' ').map(move |name| (kind, value, name)));
    let matches = flags.filter(|&(_, value, name)| match value {
        Value::None | Value::Next => word == name,
        Value::Attached | Value::Either => word.starts_with(name),
    });
    matches.max_by_key(|(.., name)| name.len())
}
