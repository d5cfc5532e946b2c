//! Reading and printing pipeline strings.

use terrace::prelude::*;

#[derive(Keyword, Clone, Copy, PartialEq)]
enum Mode {
    Fast,
    VerySlow,
}

/// Has an option of each kind.
#[pass("options")]
struct Options {
    #[default(32)]
    size: u32,
    loud: bool,
    mode: Option<Mode>,
    tile_sizes: Vec<i64>,
    text: String,
}

impl Pass for Options {
    fn run(&self, _: &mut Ir, _: &mut PassContext) -> Result {
        Ok(())
    }

    fn check_options(&self, _: &Context) -> Result<(), OptionError> {
        if self.size == 0 {
            Err("the size cannot be 0".into())
        } else {
            Ok(())
        }
    }
}

/// Stands for its option.
#[pass("alias")]
struct Alias {
    #[default("alias".to_owned())]
    of: String,
}

impl NamedPipeline for Alias {
    fn expand(&self, _: &Context) -> Result<String, OptionError> {
        Ok(self.of.clone())
    }
}

/// Runs another tool's passes.
#[pass("tool", on = module)]
struct Tool {
    passes: String,
}

impl Pass for Tool {
    fn run(&self, _: &mut Ir, _: &mut PassContext) -> Result {
        Ok(())
    }
}

fn read(text: &str) -> Result<String> {
    let context = crate::context(|registry| {
        registry
            .add_pass::<Options>()
            .add_pass::<Tool>()
            .add_pipeline::<Alias>()
    });
    Pipeline::parse(&context, text).map(|pipeline| pipeline.to_string())
}

#[test]
fn what_is_printed_reads_back() {
    for (written, printed) in [
        ("", ""),
        (" cse ,\n dce ", "cse,dce"),
        (
            "builtin.module( func.func(cse), any(dce), repeat(sccp) )",
            "builtin.module(func.func(cse),any(dce),repeat(sccp))",
        ),
        ("builtin.module()", "builtin.module()"),
        ("options{}", "options"),
        ("options{size=32 loud=false}", "options"),
        ("options{ loud size=8 size=4 }", "options{size=4 loud=true}"),
        (
            "options{mode=very_slow tile-sizes=1,-2}",
            "options{mode=very_slow tile-sizes=1,-2}",
        ),
        ("options{tile-sizes={1, 2}}", "options{tile-sizes=1,2}"),
        ("options{text='a b'}", "options{text=\"a b\"}"),
        ("options{text='say \"x\"'}", "options{text='say \"x\"'}"),
        ("options{text={it's \"x\"}}", "options{text={it's \"x\"}}"),
        ("options{text={a{b}}}", "options{text=\"a{b}\"}"),
        (
            "func.func(alias{of={cse,dce}}),sccp",
            "func.func(cse,dce),sccp",
        ),
    ] {
        assert_eq!(read(written).unwrap(), printed);
        assert_eq!(read(printed).unwrap(), printed);
    }
}

#[test]
fn errors_point_at_their_cause() {
    for (written, expected) in [
        (
            "cse,canonicalise",
            "1:5: error: there is no pass 'canonicalise'; did you mean 'canonicalize'?",
        ),
        ("cse,", "1:5: error: expected a name"),
        (
            "cse dce",
            "1:5: error: expected '(' or ',' or '{' or the end",
        ),
        (
            "func.func(cse",
            "1:14: error: expected '(' or ')' or ',' or '{'",
        ),
        (
            "cse,\n  fnc.func(dce)",
            "2:3: error: passes cannot be nested in 'fnc.func'; did you mean 'func.func'?",
        ),
        (
            "cse,options(size=1)",
            "1:5: error: the options of 'options' go in braces",
        ),
        (
            "options(cse)",
            "1:1: error: passes cannot be nested in 'options'; a pass's options go in braces",
        ),
        (
            "func.func(inline)",
            "1:11: error: 'inline' runs on modules, so it cannot be nested in 'func.func'",
        ),
        (
            "func.func(builtin.module(cse))",
            "1:11: error: 'builtin.module' cannot be nested in 'func.func'",
        ),
        (
            "options{loud siz=1}",
            "1:14: error: 'options' has no option 'siz'; did you mean 'size'?",
        ),
        (
            "options{size=-1}",
            "1:9: error: the option 'size' takes a whole number, not '-1'",
        ),
        (
            "options{size=1,loud}",
            "1:9: error: the option 'size' takes a whole number, not '1,loud'",
        ),
        (
            "affine-shift{statements=S0,,}",
            "1:14: error: the option 'statements' takes a list with commas, each text, not 'S0,,'",
        ),
        (
            "options{mode=slow}",
            "1:9: error: the option 'mode' takes one of fast, very_slow, not 'slow'",
        ),
        ("options{size=0}", "1:1: error: the size cannot be 0"),
        ("options{size=1", "1:15: error: expected '}' or a name"),
        ("größe", "1:3: error: expected '(' or ',' or '{' or the end"),
        (
            "cse,alias",
            "1:5: error: the pipeline nests deeper than the limit of 64",
        ),
        (
            &"any(".repeat(10_000),
            "1:260: error: the pipeline nests deeper than the limit of 64",
        ),
    ] {
        assert_eq!(
            read(written).unwrap_err().to_string(),
            format!("<pipeline>:{expected}")
        );
    }
}

#[test]
fn another_tools_passes_are_written_as_a_nest() {
    assert_eq!(
        read("tool( theirs{a=1,2}, their.op(x) ),cse").unwrap(),
        "tool(theirs{a=1,2}, their.op(x)),cse"
    );
    assert_eq!(read("tool{passes=a,b}").unwrap(), "tool(a,b)");
    assert_eq!(read("tool{passes='a b'}").unwrap(), "tool{passes=\"a b\"}");
    assert!(
        read("func.func(tool(a))")
            .unwrap_err()
            .message()
            .contains("'tool' runs on modules")
    );
}
