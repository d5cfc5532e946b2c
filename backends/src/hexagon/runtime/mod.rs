//! What Hexagon has no instruction for: division, square roots, rounding, checks, and a little of
//! the C library.
//!
//! The functions are written in Terrace's own IR. A module gets a private copy of each that it
//! needs.

mod calls;

use std::collections::BTreeSet;

use terrace_dialects::arith;
use terrace_dialects::cfg::{AddressOf, Call, Check, CondBr, Ptr, Unreachable};
use terrace_dialects::func::{Func, Return};
use terrace_ir::prelude::*;

/// What the names of the runtime's symbols start with.
const PREFIX: &str = "__terrace_";
/// The function whose calls are system calls: it takes their number and three words.
pub(super) const SYSTEM_CALL: &str = "__terrace_system_call";
/// The function in which a program without a C library starts.
pub(super) const START: &str = "__terrace_start";
/// The function that moves the program's buffer in and out.
const SERVE: &str = "__terrace_terrace.serve";
const SERVE_DECLARATION: &str = "terrace.serve";
pub(super) const WRITE_CALL: i64 = 64;
pub(super) const EXIT_CALL: i64 = 93;
/// The attribute of a `cfg.unreachable` that says why the program stops there.
pub(super) const MESSAGE_ATTR: &str = "hexagon.message";

const DIVISION: &str = include_str!("division.mlir");
const SOURCES: [&str; 2] = [include_str!("float.mlir"), include_str!("libc.mlir")];
const LOWERING: &str = "symbol-dce,convert-scf-to-cf,inline,symbol-dce,canonicalize,rotate-loops,convert-to-cfg,\
                        canonicalize,cse";

/// Replaces the ops that Hexagon has no instruction for by calls, and adds the functions that those reach.
///
/// A check becomes a branch. An op that needs a function of the math library that Terrace lacks is an error. A module
/// that is a whole program also gets the functions of the C library that it declares, such as `malloc`.
#[pass("hexagon-runtime", on = module)]
pub(super) struct LinkRuntime {}

impl Pass for LinkRuntime {
    fn run(&self, module: &mut Ir, _: &mut PassContext) -> Result {
        super::check_index_width(module)?;
        let mut needed = BTreeSet::new();
        let is_standalone = module.symbols().get(Name::new(START)).is_some();
        module.edit_children(|children| {
            for function in children.iter_mut().filter(|it| it.is::<Func>(it.root())) {
                if function.body().is_some() {
                    calls::replace_ops(function, &mut needed)?;
                    branch_on_checks(function)?;
                } else if is_standalone {
                    needed.extend(function.symbol_name(function.root()).map(supplier));
                }
            }
            Ok::<(), Diagnostic>(())
        })?;
        if needed.is_empty() {
            Ok(())
        } else {
            add_functions(module, &needed)
        }
    }
}

/// Makes a module into a whole program, before `lower-to-hexagon`. It reads a buffer of `bytes`
/// bytes from standard input, calls `callee` with a pointer to that, and writes it to standard
/// output.
pub fn add_start(module: &mut Ir, callee: &str, bytes: usize) {
    let context = module.context().clone();
    let location = module.location(module.root());
    let mut start = Func::define(&context, location, START, &[], &[]);
    let body = start.body().expect("a defined function has a body");
    let builder = &mut Builder::new(&mut start, InsertPoint::End(body), location);
    let args = [
        AddressOf::build(builder, Name::new(callee).into()),
        arith::index(builder, bytes as i64),
    ];
    Call::build(builder, Name::new(SERVE_DECLARATION).into(), &args, &[]);
    Return::build(builder, &[]);
    let serve = Func::declare(
        &context,
        location,
        SERVE_DECLARATION,
        &[Ptr::ty(), Type::index()],
        &[],
    );
    let mut builder = Builder::new(
        module,
        InsertPoint::End(module.body().expect("a module has a body")),
        location,
    );
    builder.insert_nested(start);
    builder.insert_nested(serve);
}

/// Whether a function is one of those that [`add_start`] runs before and after its callee.
pub fn is_startup(function: Name) -> bool {
    [START, SERVE].contains(&function.as_str())
}

/// What a program writes when it stops on purpose.
pub(super) fn failure_text(location: Location, message: &str) -> String {
    let place = location
        .position()
        .map(|Position { file, line, column }| format!("{file}:{line}:{column}: "));
    format!("{}{message}\n", place.unwrap_or_default())
}

/// The name that the runtime has for a function that a module declares.
pub(super) fn supplier(declared: Name) -> String {
    format!("{PREFIX}{declared}")
}

pub(super) fn unavailable(function: &str) -> String {
    format!("needs '{function}', which Terrace cannot supply for Hexagon")
}

fn branch_on_checks(ir: &mut Ir) -> Result {
    const PASSING_WEIGHT: i32 = 1000;
    // Last to first, so that a split moves only the ops up to the next check.
    for check in ir.find_all::<Check>().into_iter().rev() {
        let condition = check.condition(ir);
        let location = ir.location(check);
        let message = ir
            .attr(check, MESSAGE_ATTR)
            .unwrap_or(Attr::string(&check.failure(ir)));
        let rest = ir.split_block(InsertPoint::After(check.into()));
        let failure = ir.append_block(ir.body_region(), &[]);
        let stop = Unreachable::build(&mut Builder::new(ir, InsertPoint::End(failure), location));
        ir.set_attr(stop, MESSAGE_ATTR, message);
        let branch = CondBr::build(&mut Builder::before(ir, check), condition, rest, failure);
        branch.set_weights(ir, Some([PASSING_WEIGHT, 0].into()));
        ir.erase_op(check)?;
    }
    Ok(())
}

fn add_functions(module: &mut Ir, needed: &BTreeSet<String>) -> Result {
    let divisions = ["32", "64"].map(|bits| DIVISION.replace("BITS", bits));
    let text = divisions.concat() + &SOURCES.concat();
    let mut runtime = Ir::parse(module.context(), &Source::new("<hexagon runtime>", text))?;
    let set_visibility = |runtime: &mut Ir, visibility: Option<Attr>| {
        runtime.edit_children(|functions| {
            let is_needed = |it: &Ir| {
                it.symbol_name(it.root())
                    .is_some_and(|name| needed.contains(name.as_str()))
            };
            for function in functions
                .iter_mut()
                .filter(|it| it.body().is_some() && is_needed(it))
            {
                function.set_attr(function.root(), "sym_visibility", visibility);
            }
        });
    };
    set_visibility(&mut runtime, None);
    Pipeline::parse(module.context(), LOWERING)?.run(&mut runtime)?;
    set_visibility(&mut runtime, Some(Attr::string("private")));
    let from = runtime.body().expect("a module has a body");
    let to = module.body().expect("a module has a body");
    for op in runtime.ops(from) {
        if let Some(taken) = runtime
            .symbol_name(op)
            .and_then(|name| module.symbols().get(name))
        {
            return Err(module.error(taken, "has a name that Terrace's runtime for Hexagon needs"));
        }
        let mut builder = Builder::new(module, InsertPoint::End(to), runtime.location(op));
        match runtime.nested(op) {
            Some(function) => builder.insert_nested(function.clone()),
            None => builder.insert(runtime.state(op)),
        };
    }
    Ok(())
}
