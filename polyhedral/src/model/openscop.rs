//! Writing a problem and its schedule in OpenScop, the format of Pluto, CLooG and Candl.

use std::collections::BTreeSet;

use super::{Problem, Schedule};
use crate::Result;
use crate::isl::{Constraints, Dim, Map, PwAff};
use crate::transform::complete;

impl Schedule {
    /// The statements of `problem` in OpenScop, with this schedule as their scattering. Their bodies are calls.
    pub fn to_openscop(&self, problem: &Problem) -> Result<String> {
        let (params, rows) = (
            problem.parameter_names()?,
            complete(self, problem)?.rows(problem)?,
        );
        let context = problem.context().as_set()?.as_range()?;
        let mut text = format!(
            "<OpenScop>\n\n# Language\nC\n\n{}",
            relation("CONTEXT", &context)?
        );
        text += &match params.len() {
            0 => "# Parameters have no names\n0\n\n".to_owned(),
            _ => format!(
                "# Parameters have names\n1\n<strings>\n{}\n</strings>\n\n",
                params.join(" ")
            ),
        };
        text += &format!("# Number of statements\n{}\n\n", problem.statements().len());
        let mut arrays = BTreeSet::new();
        for (id, statement) in problem.statements().iter().enumerate() {
            let (space, iterators) = (statement.domain.space()?, statement.iterator_names()?);
            text += &format!(
                "# {}: number of relations\n{}\n\n",
                statement.name,
                2 + statement.accesses.len()
            );
            text += &relation("DOMAIN", &statement.domain.as_range()?)?;
            let start = space.universe()?.as_domain()?;
            let time = rows.iter().try_fold(start, |time, row| {
                time.flat_range_product(&row[&id].to_map()?)
            })?;
            text += &relation("SCATTERING", &time)?;
            for access in &statement.accesses {
                // An access's first output is the number of its array, from 1.
                let array = PwAff::linear(&space, access.array as i64 + 1, &[], &[])?.to_map()?;
                text += &relation(
                    if access.writes { "WRITE" } else { "READ" },
                    &array.flat_range_product(&access.cells)?,
                )?;
                arrays.insert(access.array);
            }
            text += &format!(
                "# Number of extensions\n1\n<body>\n# Number of iterators\n{}\n",
                iterators.len()
            );
            if !iterators.is_empty() {
                text += &format!("{}\n", iterators.join(" "));
            }
            text += &format!("{}({});\n</body>\n\n", statement.name, iterators.join(", "));
        }
        if !arrays.is_empty() {
            let names: String = arrays
                .iter()
                .map(|array| format!("{} A{array}\n", array + 1))
                .collect();
            text += &format!("<arrays>\n{}\n{names}</arrays>\n\n", arrays.len());
        }
        Ok(text + "</OpenScop>\n")
    }
}

/// A union of matrices. Their columns are: 0 for an equality, the outputs, inputs, local variables, parameters and 1.
fn relation(kind: &str, map: &Map) -> Result<String> {
    let (params, inputs, outputs) = (map.dim(Dim::Param)?, map.dim(Dim::In)?, map.dim(Dim::Out)?);
    let mut parts = map
        .basic_maps()?
        .iter()
        .map(|part| Constraints::of(&part.wrap()?))
        .collect::<Result<Vec<_>>>()?;
    if parts.is_empty() {
        let variables = params + inputs + outputs;
        parts.push(Constraints {
            variables,
            inequalities: vec![vec![-1; 1]],
            ..Constraints::default()
        });
    }
    let mut text = if parts.len() == 1 {
        format!("{kind}\n")
    } else {
        format!("{kind}\n{}\n", parts.len())
    };
    for Constraints {
        variables,
        equalities,
        inequalities,
    } in parts
    {
        let (first_output, first_local) = (1 + params + inputs, 1 + params + inputs + outputs);
        let (count, locals) = (
            equalities.len() + inequalities.len(),
            1 + variables - first_local,
        );
        text += &format!(
            "{count} {} {outputs} {inputs} {locals} {params}\n",
            variables + 2
        );
        let columns = [
            first_output..first_local,
            1 + params..first_output,
            first_local..1 + variables,
            1..1 + params,
            0..1,
        ];
        for (marker, row) in equalities
            .iter()
            .map(|row| (0, row))
            .chain(inequalities.iter().map(|row| (1, row)))
        {
            let entries = columns
                .iter()
                .cloned()
                .flatten()
                .map(|at| format!(" {:4}", row.get(at).unwrap_or(&0)));
            text += &format!("{marker:4}{}\n", entries.collect::<String>());
        }
    }
    Ok(text + "\n")
}
