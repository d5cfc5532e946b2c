//! Where and in which order passes run, and what happens when one goes wrong.

use terrace::dialects::func::Return;
use terrace::ir::pass::{Observer, PassManager, Report, Step};
use terrace::prelude::*;

use crate::{assert_holds, parse};

macro_rules! greeters {
    ($($pass:ident $name:literal $anchor:ident;)*) => {$(
        /// Warns with the name of what it runs on.
        #[pass($name, on = $anchor)]
        struct $pass {}

        impl Pass for $pass {
            fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
                context.warn(Location::Unknown, ir.symbol_name(ir.root()).map_or("nameless", Name::as_str));
                context.count("visits", 1);
                Ok(())
            }
        }
    )*};
}

greeters! {
    OnAny "on-any" any;
    OnFunction "on-function" function;
    OnModule "on-module" module;
}

#[derive(Keyword, Clone, Copy, PartialEq)]
enum Fault {
    Fail,
    Panic,
    Corrupt,
    Rename,
}

/// Goes wrong in every function.
#[pass("faulty", on = function)]
struct Faulty {
    #[default(Fault::Fail)]
    by: Fault,
}

impl Pass for Faulty {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        match self.by {
            Fault::Fail => Err(ir.error(ir.root(), "is refused")),
            Fault::Panic => panic!("out of {}", "ideas"),
            Fault::Corrupt => ir.erase_op(ir.find_all::<Return>()[0]),
            Fault::Rename => {
                let name = format!("{}2", ir.symbol_name(ir.root()).unwrap());
                ir.set_attr(ir.root(), "sym_name", Attr::string(&name));
                Ok(())
            }
        }
    }
}

/// Counts up an attribute of the module, as far as `to`.
#[pass("count", on = module)]
struct Count {
    to: i64,
}

impl Pass for Count {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        let count = ir
            .attr(ir.root(), "my.count")
            .and_then(Attr::as_int)
            .unwrap_or(0);
        ir.set_attr(ir.root(), "my.count", (count + 1).min(self.to).to_attr());
        Ok(())
    }
}

/// Lists the steps that it sees.
#[derive(Default)]
struct Steps(Vec<String>);

impl Observer for Steps {
    fn before(&mut self, step: Step<'_>, _: &Ir) {
        self.0.push(step.pipeline.to_string());
    }
}

const NESTED: &str = "module @outer {
  func.func @f() { call @g() : () -> () \n return }
  func.func private @declared()
  module @inner { func.func @h() { return } }
  func.func @g() { return }
}";

fn run(text: &str, pipeline: &str, observer: Option<&mut Steps>) -> Result<(Ir, Report)> {
    let context = crate::context(|registry| {
        registry
            .add_pass::<OnAny>()
            .add_pass::<OnFunction>()
            .add_pass::<OnModule>()
            .add_pass::<Faulty>()
            .add_pass::<Count>()
    });
    let mut module = parse(&context, text)?;
    let mut report = Report::default();
    let mut manager = PassManager::default();
    manager.remarks = true;
    manager
        .observers
        .extend(observer.map(|it| it as &mut dyn Observer));
    manager
        .run(
            &Pipeline::parse(&context, pipeline)?,
            &mut module,
            &mut report,
        )
        .map(|()| (module, report))
}

#[test]
fn anchors_choose_what_a_pass_runs_on() {
    for (pipeline, expected) in [
        ("on-function", "f h g"),
        ("on-any", "f h inner g outer"),
        ("on-module", "outer"),
        ("builtin.module(on-module)", "outer"),
        ("any(on-module)", "outer"),
        ("builtin.module(builtin.module(on-module))", "inner"),
        ("builtin.module(builtin.module(on-function))", "h"),
        ("builtin.module(func.func(on-any))", "f h g"),
        ("func.func(on-any),on-module", "f h g outer"),
    ] {
        for observer in [None, Some(&mut Steps::default())] {
            let (_, report) = run(NESTED, pipeline, observer).unwrap();
            assert_eq!(
                report
                    .diagnostics
                    .iter()
                    .map(Diagnostic::message)
                    .collect::<Vec<_>>()
                    .join(" "),
                expected
            );
            assert_eq!(
                report.statistics.values().sum::<u64>() as usize,
                report.diagnostics.len()
            );
        }
    }
}

#[test]
fn each_step_is_a_pipeline_of_its_own() {
    let mut steps = Steps::default();
    run(
        NESTED,
        "func.func(cse,dce),repeat(count{to=1})",
        Some(&mut steps),
    )
    .unwrap();
    let expected = [
        "func.func(cse)",
        "func.func(dce)",
        "count{to=1}",
        "count{to=1}",
    ];
    assert_eq!(
        steps.0,
        expected.map(|step| format!("builtin.module({step})"))
    );
}

#[test]
fn repeat_stops_at_a_fixed_point_or_warns() {
    let (module, report) = run(NESTED, "repeat(count{to=5})", None).unwrap();
    assert_holds(module, "my.count = 5");
    assert_eq!(report.diagnostics, []);
    let (_, report) = run(NESTED, "repeat(count{to=1000})", None).unwrap();
    assert_holds(
        &report.diagnostics[0],
        "repeat(count{to=1000}) still changed the IR after 32 rounds",
    );
}

#[test]
fn a_faulty_pass_is_named() {
    let error = |pipeline| run(NESTED, pipeline, None).unwrap_err();
    assert_eq!(
        error("faulty").to_string(),
        "test.mlir:2:3: error: 'func.func' op is refused"
    );
    assert_eq!(
        error("faulty{by=panic}").to_string(),
        "test.mlir:2:3: error: the pass 'faulty{by=panic}' crashed: out of ideas"
    );
    assert_holds(
        error("cse,faulty{by=corrupt},dce"),
        "note: the pass 'faulty{by=corrupt}' made this IR",
    );
    assert_holds(
        error("faulty{by=rename}"),
        "refers to @g, which is not a function\nnote: 'faulty{by=rename}' made this IR",
    );
}

#[test]
fn output_does_not_depend_on_threads_or_observers() {
    let function = |n: usize| {
        format!(
            "func.func @f{n}(%m: memref<64x64xf32>) {{
               affine.for %i = 0 to {} {{ affine.for %j = 0 to 64 {{
                 %x = affine.load %m[%j, %i] : memref<64x64xf32>
                 %y = math.exp %x : f32
                 affine.store %y, %m[%j, %i] : memref<64x64xf32>
               }} }}
               return
             }}\n",
            n + 1
        )
    };
    let text: String = (0..24).map(function).collect();
    let compile = |threads, observer: Option<&mut Steps>| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        let (module, report) = pool
            .install(|| run(&text, "on-any,optimize{level=3}", observer))
            .unwrap();
        (module.to_string(), report.statistics, report.diagnostics)
    };
    let serial = compile(1, None);
    assert_eq!(compile(2, None), serial);
    assert_eq!(compile(7, None), serial);
    assert_eq!(compile(7, Some(&mut Steps::default())).0, serial.0);
}
