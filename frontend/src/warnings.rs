//! Keeping the user's warning flags from the C that stands in place of a region.
//!
//! That code is not written in the user's style, and a build with `-Werror` has to pass if the
//! source does.

/// The warnings of gcc that new code can cause. gcc has no name for all warnings, as clang has.
const GCC_WARNINGS: &str = "pragmas unknown-pragmas pedantic declaration-after-statement long-long c90-c99-compat \
    c++-compat traditional traditional-conversion vla vla-larger-than= alloca alloca-larger-than= stack-protector shadow \
    unused-variable unused-but-set-variable unused-value conversion sign-conversion float-conversion arith-conversion \
    double-promotion unsuffixed-float-constants float-equal sign-compare type-limits overflow strict-overflow \
    div-by-zero shift-count-overflow shift-count-negative shift-negative-value shift-overflow tautological-compare \
    bool-compare bool-operation int-in-bool-context logical-op logical-not-parentheses parentheses duplicated-cond \
    duplicated-branches address cast-qual cast-align bad-function-cast strict-aliasing char-subscripts \
    jump-misses-init uninitialized maybe-uninitialized array-bounds stringop-overflow stringop-overread restrict \
    null-dereference aggressive-loop-optimizations";

/// The lines that define the macro for [`without_warnings`].
pub(crate) fn definitions() -> Vec<String> {
    let ignore = |warning: &str| format!("_Pragma(\"GCC diagnostic ignored \\\"-W{warning}\\\"\")");
    let for_gcc: Vec<String> = GCC_WARNINGS.split(' ').map(ignore).collect();
    vec![
        "#ifdef __clang__".to_owned(),
        "#define TERRACE_NO_WARNINGS _Pragma(\"clang diagnostic ignored \\\"-Weverything\\\"\")"
            .to_owned(),
        "#else".to_owned(),
        format!("#define TERRACE_NO_WARNINGS {}", for_gcc.join(" ")),
        "#endif".to_owned(),
    ]
}

/// `lines` between directives that turn warnings off and on again.
pub(crate) fn without_warnings(mut lines: Vec<String>) -> Vec<String> {
    lines.splice(
        ..0,
        ["#pragma GCC diagnostic push", "TERRACE_NO_WARNINGS"].map(str::to_owned),
    );
    lines.push("#pragma GCC diagnostic pop".to_owned());
    lines
}
