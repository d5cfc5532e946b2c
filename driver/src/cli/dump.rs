//! mlir-opt's flags for printing the IR between passes.

use clap::Args;
use terrace_ir::pass::{Observer, Step};
use terrace_ir::{Context, Ir, PrintOptions, Result, did_you_mean};

use super::messages::{Outcome, Stop, tell};

/// The flags that say how and when IR is printed.
#[derive(Args)]
#[command(next_help_heading = "Printing")]
pub(super) struct Printing {
    /// Print every op in generic form
    #[arg(long)]
    mlir_print_op_generic: bool,
    /// Print locations
    #[arg(long)]
    mlir_print_debuginfo: bool,
    /// Print the IR to standard error before these passes
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    mlir_print_ir_before: Vec<String>,
    /// Print the IR to standard error after these passes
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    mlir_print_ir_after: Vec<String>,
    /// Print the IR before every pass
    #[arg(long)]
    mlir_print_ir_before_all: bool,
    /// Print the IR after every pass
    #[arg(long)]
    mlir_print_ir_after_all: bool,
    /// Print the IR after a pass only if the pass changed it
    #[arg(long)]
    mlir_print_ir_after_change: bool,
}

impl Printing {
    pub(super) fn print(&self, module: &Ir) -> String {
        let mut options = PrintOptions::default();
        options.generic = self.mlir_print_op_generic;
        options.locations = self.mlir_print_debuginfo;
        module.print(options)
    }

    /// Refuses the name of a pass that does not exist, which would silently print nothing.
    pub(super) fn check(&self, context: &Context) -> Outcome {
        // A named pipeline has no anchor, and never runs under its own name.
        let passes = context
            .registry()
            .passes()
            .filter(|pass| pass.anchor.is_some());
        let known: Vec<&str> = passes.map(|pass| pass.name).collect();
        for name in self
            .mlir_print_ir_before
            .iter()
            .chain(&self.mlir_print_ir_after)
        {
            if !known.contains(&name.as_str()) {
                let hint = did_you_mean(name, known);
                return Err(Stop::Usage.because(format_args!("there is no pass '{name}'{hint}")));
            }
        }
        Ok(())
    }

    /// The observer that prints, if there is anything for it to do.
    pub(super) fn dumper(&self) -> Option<Dumper<'_>> {
        let after_all = self.mlir_print_ir_after_all
            || self.mlir_print_ir_after_change && self.mlir_print_ir_after.is_empty();
        let names_passes =
            !(self.mlir_print_ir_before.is_empty() && self.mlir_print_ir_after.is_empty());
        (after_all || self.mlir_print_ir_before_all || names_passes).then_some(Dumper {
            flags: self,
            after_all,
            before: None,
        })
    }
}

pub(super) struct Dumper<'a> {
    flags: &'a Printing,
    after_all: bool,
    /// The text before the running pass, if only changes are to be shown.
    before: Option<String>,
}

fn is_named(step: Step<'_>, names: &[String]) -> bool {
    names.iter().any(|name| name == step.pass.name())
}

fn dump(when: &str, step: Step<'_>, text: &str) {
    tell(&format!(
        "// -----// IR Dump {when} {} ({}) //----- //\n{text}\n",
        step.pass,
        step.pass.name()
    ));
}

impl Observer for Dumper<'_> {
    fn before(&mut self, step: Step<'_>, module: &Ir) {
        if self.flags.mlir_print_ir_before_all || is_named(step, &self.flags.mlir_print_ir_before) {
            dump("Before", step, &self.flags.print(module));
        }
        self.before = self
            .flags
            .mlir_print_ir_after_change
            .then(|| self.flags.print(module));
    }

    fn after(&mut self, step: Step<'_>, module: &Ir) -> Result {
        if self.after_all || is_named(step, &self.flags.mlir_print_ir_after) {
            let text = self.flags.print(module);
            if self.before.as_ref() != Some(&text) {
                dump("After", step, &text);
            }
        }
        Ok(())
    }
}
