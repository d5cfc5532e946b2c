//! Running a pipeline.
//!
//! Neighbouring passes that work on one function at a time form a batch. Each function goes through the whole batch on
//! one thread, while it is in the cache, and the functions share the threads of the current rayon pool.

use rayon::prelude::*;

use super::pipeline::Item;
use super::{Anchor, ConfiguredPass, PassContext, Pipeline, Report};
use crate::{Diagnostic, FunctionLike, Ir, Location, Result, Severity, Trait};

/// How often `repeat(...)` goes round before it gives up.
const MAX_ROUNDS: usize = 32;

/// Watches each run of a pass on a function or module. It is called on the thread that runs the pass.
pub trait Observer: Sync {
    /// Called before the pass runs on `ir`.
    fn before(&self, _pass: &ConfiguredPass, _ir: &Ir) {}

    /// Called once the pass has run and its output has been verified. An error stops the pipeline.
    fn after(&self, _pass: &ConfiguredPass, _ir: &Ir) -> Result {
        Ok(())
    }
}

/// The settings with which pipelines run.
#[non_exhaustive]
pub struct PassManager<'a> {
    /// Whether the IR is verified after every pass. The default is yes.
    pub verify_each: bool,
    /// Whether passes' remarks are kept. The default is no.
    pub remarks: bool,
    /// Those who watch.
    pub observers: Vec<&'a dyn Observer>,
}

impl Default for PassManager<'_> {
    fn default() -> Self {
        Self { verify_each: true, remarks: false, observers: Vec::new() }
    }
}

fn is_local(item: &Item) -> bool {
    matches!(item, Item::Pass(pass) if pass.anchor != Anchor::Module)
}

impl PassManager<'_> {
    /// Runs `pipeline` on verified IR. What the passes say is added to `report`, also when one of them fails.
    pub fn run(&self, pipeline: &Pipeline, ir: &mut Ir, report: &mut Report) -> Result {
        match &pipeline.items[..] {
            // Only the outermost anchor names the op that it is given; any other names ops within that.
            [Item::Nested(None, inner)] => self.run_items(&inner.items, ir, report),
            items => items.chunk_by(|a, b| is_local(a) && is_local(b)).try_for_each(|batch| match batch {
                [Item::Nested(Some(anchor), inner)] if *anchor == ir.kind(ir.root()).name => {
                    self.run_items(&inner.items, ir, report)
                }
                _ => self.run_items(batch, ir, report),
            }),
        }
    }

    fn run_items(&self, items: &[Item], ir: &mut Ir, report: &mut Report) -> Result {
        for batch in items.chunk_by(|a, b| is_local(a) && is_local(b)) {
            match batch {
                [Item::Nested(anchor, inner)] => self.run_nested(*anchor, inner, ir, report)?,
                [Item::Repeat(inner)] => self.repeat(inner, ir, report)?,
                _ => self.run_batch(batch, ir, report)?,
            }
            if self.verify_each {
                // A function on its own cannot tell whether its calls still fit their callees.
                ir.verify()?;
            }
        }
        Ok(())
    }

    fn run_nested(&self, anchor: Option<crate::Name>, inner: &Pipeline, ir: &mut Ir, report: &mut Report) -> Result {
        for_each_child(ir, report, |child, report| match anchor {
            Some(name) if name != child.kind(child.root()).name => self.run_nested(anchor, inner, child, report),
            _ => self.run_items(&inner.items, child, report),
        })
    }

    fn repeat(&self, inner: &Pipeline, ir: &mut Ir, report: &mut Report) -> Result {
        let mut text = ir.to_string();
        for _ in 0..MAX_ROUNDS {
            let version = ir.version();
            self.run_items(&inner.items, ir, report)?;
            // A pass may rebuild what was there already, so edits alone do not show a change.
            if ir.version() == version || std::mem::replace(&mut text, ir.to_string()) == text {
                return Ok(());
            }
        }
        let message = format_args!("repeat({inner}) still changed the IR after {MAX_ROUNDS} rounds");
        report.diagnostics.push(Diagnostic::new(Severity::Warning, ir.location(ir.root()), message));
        Ok(())
    }

    fn run_batch(&self, batch: &[Item], ir: &mut Ir, report: &mut Report) -> Result {
        if is_local(&batch[0]) && !ir.implements::<dyn FunctionLike>(ir.root()) {
            for_each_child(ir, report, |child, report| self.run_batch(batch, child, report))?;
        }
        for item in batch {
            let Item::Pass(pass) = item else { continue };
            let applies = match pass.anchor {
                Anchor::Any => ir.body().is_some(),
                Anchor::Function => ir.body().is_some() && ir.implements::<dyn FunctionLike>(ir.root()),
                Anchor::Module => ir.has_trait(ir.root(), Trait::SymbolTable),
            };
            if applies {
                self.run_pass(pass, ir, report)?;
            }
        }
        Ok(())
    }

    fn run_pass(&self, pass: &ConfiguredPass, ir: &mut Ir, report: &mut Report) -> Result {
        let symbol = ir.symbol_name(ir.root());
        let _span = tracing::info_span!("pass", name = pass.name, on = symbol.map(crate::Name::as_str)).entered();
        self.observers.iter().for_each(|observer| observer.before(pass, ir));
        let mut context = PassContext { pass: pass.name, wants_remarks: self.remarks, report: Report::default() };
        let outcome = pass.pass.run(ir, &mut context);
        report.append(context.report);
        outcome?;
        if self.verify_each {
            let blame =
                |error: Diagnostic| error.with_note(Location::Unknown, format_args!("the pass '{pass}' made this IR"));
            ir.verify().map_err(blame)?;
        }
        self.observers.iter().try_for_each(|observer| observer.after(pass, ir))
    }
}

/// Runs `job` on the children in parallel, and reports as if it had run on them in order.
fn for_each_child(ir: &mut Ir, report: &mut Report, job: impl Fn(&mut Ir, &mut Report) -> Result + Sync) -> Result {
    let outcomes: Vec<(Result, Report)> = ir.edit_children(|children| {
        let run = |child: &mut &mut Ir| {
            let mut report = Report::default();
            (job(child, &mut report), report)
        };
        children.par_iter_mut().map(run).collect()
    });
    outcomes.into_iter().try_for_each(|(outcome, child_report)| {
        report.append(child_report);
        outcome
    })
}
