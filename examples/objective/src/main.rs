//! The `terrace` command with one more objective:
//! `affine-schedule{algorithm=feautrier-1d objective=total-delay}`.

use terrace::polyhedral::schedulers::System;
use terrace::polyhedral::{Objective, Objectives, Result, Row};

/// Keeps values waiting for as short a time as it can. It minimises the sum, over all edges, of an
/// edge's longest delay.
struct TotalDelay;

impl Objective for TotalDelay {
    fn choose(&self, mut system: System<'_>) -> Result<Option<Row>> {
        let mut delays = Vec::new();
        for edge in 0..system.edges().len() {
            let longest = system.program().unknown(format!("delay{edge}"));
            system.bound_delay(edge, std::slice::from_ref(&longest))?;
            delays.push(longest);
        }
        let total = delays.into_iter().sum();
        system.minimize(&[total])
    }
}

fn main() -> std::process::ExitCode {
    let mut registry = terrace::registry();
    registry
        .extension_mut::<Objectives>()
        .add("total-delay", TotalDelay);
    terrace::cli::main(registry)
}
