//! Answers as one page that needs no other file.

use terrace_ir::{Result, counted};

use super::answer::{Answer, Detail, assignments, parameter_values, pieces};
use super::model::Edge;
use super::{Solved, graph, space, text};
use crate::tools::escape;

const PAGE: &str = include_str!("page.html");

/// A page with the dependence graph, the schedule and the loops of each, and its iterations at
/// these `values`.
pub fn page(solved: &[Solved], values: &[(String, i64)], budget: u64) -> Result<String> {
    let mut body = if solved.is_empty() {
        "<p>There are no affine loops.</p>".to_owned()
    } else {
        String::new()
    };
    for solved in solved {
        let problem = &solved.subject.problem;
        let answer = &Answer::new(solved, values, Detail::WithLoops, budget)?;
        let (space, values) = solved.subject.attempt(budget, || {
            let values = parameter_values(problem, values)?;
            Ok((
                space::draw(problem, &solved.schedule, &values)?,
                assignments(problem, &values)?,
            ))
        })?;
        let statements: Vec<&str> = problem
            .statements()
            .iter()
            .map(|statement| &*statement.name)
            .collect();
        let places = [
            &answer.model.parameters,
            &answer.model.arrays,
            &answer.model.statements,
        ]
        .map(|all| text::places(all))
        .concat();
        body += &format!("<section>\n<h1>{}</h1>\n", escape(&answer.title));
        body += &block("Domain", &[pieces(&answer.model.domain), places].concat());
        body += &format!(
            "<h2>Dependence graph</h2>\n{}\n{}",
            graph::draw(&statements, &answer.model.edges),
            table(&answer.model.edges)
        );
        let schedule = [
            answer.outline.clone(),
            vec![String::new()],
            text::summary(answer),
        ]
        .concat();
        body += &block(&format!("Schedule by {}", answer.algorithm), &schedule);
        body += &figure(&space, &values);
        body += &block("Generated loops", &answer.loops);
        for section in &answer.explanation {
            let title = escape(&section.title);
            let lines = escape(&section.lines.join("\n"));
            body += &format!(
                "<details><summary>Explanation: {title}</summary><pre>{lines}</pre></details>\n"
            );
        }
        body += "</section>\n";
    }
    Ok(PAGE.replace("<!-- regions -->", &body))
}

fn block(title: &str, lines: &[String]) -> String {
    format!(
        "<h2>{}</h2>\n<pre>{}</pre>\n",
        escape(title),
        escape(&lines.join("\n"))
    )
}

fn table(edges: &[Edge]) -> String {
    let row = |edge: &Edge| {
        let h = edge.h.as_deref().map(pieces).unwrap_or_default().join("; ");
        let distance = edge
            .distance
            .as_ref()
            .map(|distance| format!("{distance:?}"))
            .unwrap_or_default();
        let cells = [
            edge.name.clone(),
            edge.kind(),
            pieces(&edge.polyhedron).join("; "),
            h,
            distance,
        ];
        format!(
            "<tr>{}</tr>\n",
            cells
                .map(|cell| format!("<td>{}</td>", escape(&cell)))
                .concat()
        )
    };
    let heads = [
        "Edge",
        "Kind",
        "Polyhedron",
        "Source function h",
        "Distance",
    ]
    .map(|head| format!("<th>{head}</th>"));
    match edges {
        [] => "<p>There are no dependences.</p>\n".to_owned(),
        _ => format!(
            "<table>\n<tr>{}</tr>\n{}</table>\n",
            heads.concat(),
            edges.iter().map(row).collect::<String>()
        ),
    }
}

fn figure(space: &space::Space, values: &str) -> String {
    let at = if values.is_empty() {
        String::new()
    } else {
        format!(" at {}", escape(values))
    };
    let which = if space.is_clipped {
        "The first few instances"
    } else {
        "All instances"
    };
    format!(
        "<h2>Iterations{at}</h2>\n<figure>\n<figcaption>{which}, in {}, from blue to red. The last iterator runs right \
         and the one before it down. An arrow has the colour of its sink.</figcaption>\n\
         <label>Step <input type=\"range\" min=\"-1\" max=\"{}\" value=\"-1\"> <output>all</output></label>\n{}\n</figure>\n",
        counted(space.steps, "time step"),
        space.steps as i64 - 1,
        space.svg
    )
}
