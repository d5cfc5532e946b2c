//! An answer as an outline.

use std::fmt;

use terrace_polyhedral::schedulers::Section;

use super::answer::{Answer, pieces};
use super::model::Edge;
use super::subject::Named;

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&describe(self))
    }
}

fn describe(answer: &Answer) -> String {
    let sections: [(&str, Vec<String>); 9] = [
        ("parameters", places(&answer.model.parameters)),
        ("arrays", places(&answer.model.arrays)),
        ("statements", places(&answer.model.statements)),
        ("domain", pieces(&answer.model.domain)),
        (
            "dependences",
            answer.model.edges.iter().flat_map(edge).collect(),
        ),
        (
            &format!("schedule by {}", answer.algorithm),
            answer.outline.clone(),
        ),
        ("times", pieces(&answer.schedule)),
        ("summary", summary(answer)),
        ("loops", answer.loops.clone()),
    ];
    let sections = sections.iter().filter(|(_, lines)| !lines.is_empty());
    let text: String = sections
        .map(|(title, lines)| section(title, lines))
        .collect();
    format!("{}\n{text}{}", answer.title, explain(&answer.explanation))
}

pub(crate) fn explain(sections: &[Section]) -> String {
    sections
        .iter()
        .map(|one| section(&format!("explanation, {}", one.title), &one.lines))
        .collect()
}

fn section(title: &str, lines: &[String]) -> String {
    format!("  {title}:\n")
        + &lines
            .iter()
            .map(|line| format!("    {line}\n"))
            .collect::<String>()
}

pub(super) fn places(all: &[Named]) -> Vec<String> {
    all.iter()
        .map(|one| format!("{} at {}", one.name, one.location))
        .collect()
}

fn edge(edge: &Edge) -> Vec<String> {
    let uniform = edge
        .distance
        .as_ref()
        .map(|distance| format!("; uniform, distance {distance:?}"));
    let head = format!(
        "{}: {} -> {}; {}{}",
        edge.name,
        edge.source,
        edge.sink,
        edge.kind(),
        uniform.unwrap_or_default()
    );
    let h = edge.h.as_ref().map_or_else(
        || "none, since a sink has several sources".to_owned(),
        |h| pieces(h).join("; "),
    );
    vec![
        head,
        format!("  {}", pieces(&edge.polyhedron).join("; ")),
        format!("  h: {h}"),
    ]
}

pub(super) fn summary(answer: &Answer) -> Vec<String> {
    let mut lines = vec![format!("non-constant dimensions: {}", answer.dimensions)];
    for (dimension, edges) in answer
        .carried
        .iter()
        .enumerate()
        .filter(|(_, edges)| !edges.is_empty())
    {
        lines.push(format!(
            "dimension {dimension} carries {}",
            edges.join(", ")
        ));
    }
    lines.extend(
        answer
            .latency
            .as_ref()
            .map(|latency| format!("latency: {latency}")),
    );
    lines.extend(
        answer
            .steps
            .map(|steps| format!("time steps at {}: {steps}", answer.values)),
    );
    lines
}
