//! What a run has found, and how often each transform fired.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use terrace::ir::pass::Report;

#[derive(Default)]
pub struct Tally {
    programs: u64,
    /// For each statistic of the passes, the programs in which it counted something.
    fired: BTreeMap<String, u64>,
    failures: Vec<String>,
}

impl Tally {
    /// Counts a program, for which the passes made `report`.
    pub fn count(&mut self, report: &Report) {
        let counted = report.statistics.iter().filter(|(_, count)| **count > 0);
        let names: BTreeSet<&str> = counted.map(|((_, name), _)| *name).collect();
        self.count_fired(names);
    }

    pub fn count_fired<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        self.programs += 1;
        for name in names {
            *self.fired.entry(name.to_owned()).or_default() += 1;
        }
    }

    /// Notes a failure, and saves its program as `file`.
    pub fn fail(&mut self, file: &str, program: &str, what: &str) {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(file);
        let comment: String = what.lines().map(|line| format!("// {line}\n")).collect();
        fs::write(&path, comment + program).unwrap();
        eprintln!("{}: {what}", path.display());
        self.failures.push(file.to_owned());
    }

    /// Checks that nothing failed, and that each of `expected` fired in at least its percentage of
    /// the programs.
    pub fn finish(self, family: &str, expected: &[(&str, u64)]) {
        println!("{} {family}, of which:", self.programs);
        for (name, count) in &self.fired {
            println!("{count:8} {name}");
        }
        assert!(
            self.failures.is_empty(),
            "these failed: {:?}",
            self.failures
        );
        for &(name, percent) in expected {
            let count = self.fired.get(name).copied().unwrap_or(0);
            assert!(
                count * 100 >= percent * self.programs,
                "only {count} programs had {name}"
            );
        }
    }
}
