//! Running pipelines as the flags of every command ask.

use clap::Args;
use terrace_ir::pass::{PassManager, Pipeline, Report};
use terrace_ir::{Context, Ir, Result, Source};

use super::output::tell;
use super::{Outcome, Stop};

/// The flags that say how passes run.
#[derive(Args)]
#[command(next_help_heading = "Passes")]
pub(super) struct Runner {
    /// Say what the passes did, and what stopped them
    #[arg(long)]
    remarks: bool,
    /// Use one thread
    #[arg(long)]
    mlir_disable_threading: bool,
}

impl Runner {
    /// Runs `pipeline` on `module`.
    pub(super) fn run(&self, pipeline: &Pipeline, module: &mut Ir, report: &mut Report) -> Result {
        let mut manager = PassManager::default();
        manager.remarks = self.remarks;
        manager.run(pipeline, module, report)
    }
}

/// Reads pipeline strings from the command line, and joins them.
pub(super) fn parse_pipeline(context: &Context, pieces: &[String]) -> Outcome<Pipeline> {
    let mut pipeline = Pipeline::default();
    for piece in pieces {
        pipeline.append(Pipeline::parse(context, piece).map_err(|error| {
            tell(&error.render(&[Source::new(Pipeline::SOURCE_NAME, piece)]));
            Stop::Usage
        })?);
    }
    Ok(pipeline)
}
