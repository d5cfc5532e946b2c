//! The `terrace` command with a dialect for a dynamic language. The general passes optimise it
//! through interfaces and rules alone; `README.md` lists which.

mod calls;
mod hoist_releases;
mod instances;
mod lower;
mod values;

use terrace::passes::analysis::Bounded;
use terrace::passes::conversions::Lowerings;
use terrace::passes::rules::RuleFiles;
use terrace::prelude::*;

use crate::calls::{Apply, CheckInstantiation, Closure, Dispatch, MakeClosure};
use crate::instances::{BeginAccess, Constant, EndAccess, Field, New, Release, Retain, SetField};
use crate::values::{BoxNumber, ClassId, Redefine, Ref, Same, Unbox};

fn main() -> std::process::ExitCode {
    let summary = "Boxes, instances, closures and reference counts.";
    let dialect = Dialect::new("objects", summary)
        .with_type::<Ref>()
        .with_type::<Closure>()
        .with_ops(ops![BoxNumber, Unbox, ClassId, Redefine, Same])
        .with_ops(ops![Constant, New, Field, SetField])
        .with_ops(ops![Retain, Release, BeginAccess, EndAccess])
        .with_ops(ops![MakeClosure, CheckInstantiation, Apply, Dispatch]);
    let mut registry = terrace::registry();
    registry
        .add_dialect(dialect)
        .attach::<ClassId, dyn Bounded>();
    registry
        .add_pass::<hoist_releases::HoistReleases>()
        .add_pass::<lower::LowerObjects>();
    registry
        .extension_mut::<RuleFiles>()
        .add(Source::new("objects.rules", include_str!("objects.rules")));
    registry
        .extension_mut::<Lowerings>()
        .add(lower::LowerObjects {});
    terrace::cli::main(registry)
}
