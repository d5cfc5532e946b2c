//! A picture of the dependence graph.

use std::collections::BTreeMap;
use std::f64::consts::{PI, TAU};

use super::model::Edge;
use crate::tools::escape;

const NODE_RADIUS: f64 = 20.0;
/// The room around the circle of nodes, for the edges from a statement to itself.
const MARGIN: f64 = 125.0;
/// The most edges that one arrow's label names.
const MAX_NAMES: usize = 3;

/// An SVG with `statements` on a circle, and one arrow for all `edges` between two of them.
pub(super) fn draw(statements: &[&str], edges: &[Edge]) -> String {
    let radius = if statements.len() < 2 {
        0.0
    } else {
        40.0 + 16.0 * statements.len() as f64
    };
    let angle = |name: &str| {
        let position = statements
            .iter()
            .position(|other| *other == name)
            .unwrap_or(0);
        PI + TAU * position as f64 / statements.len() as f64
    };
    let toward = |(x, y): (f64, f64), angle: f64, length: f64| {
        (x + length * angle.cos(), y + length * angle.sin())
    };
    let centre = |name: &str| toward((0.0, 0.0), angle(name), radius);
    let mut bundles: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
    edges.iter().for_each(|edge| {
        bundles
            .entry((&edge.source, &edge.sink))
            .or_default()
            .push(&edge.name)
    });

    let half_width = radius + MARGIN;
    let half_height = if statements.len() < 3 {
        70.0
    } else {
        radius + MARGIN
    };
    let width = 2.0 * half_width;
    let height = 2.0 * half_height;
    let mut svg = format!(
        r#"<svg class="graph" width="{width}" viewBox="-{half_width} -{half_height} {width} {height}" role="img" aria-label="The dependence graph">"#
    );
    let point = |(x, y): (f64, f64)| format!("{x:.1},{y:.1}");
    for ((source, sink), names) in bundles {
        let from = centre(source);
        let to = centre(sink);
        let (path, (x, y)) = if source == sink {
            let at = |turn: f64, length| point(toward(from, angle(source) + turn, length));
            let path = format!(
                "M{} C{} {} {}",
                at(-0.5, NODE_RADIUS),
                at(-0.6, 75.0),
                at(0.6, 75.0),
                at(0.5, NODE_RADIUS)
            );
            (path, toward(from, angle(source), 88.0))
        } else {
            // Bent to one side, so that the arrow back has the other.
            let direction = (to.1 - from.1).atan2(to.0 - from.0);
            let aside = |length| {
                toward(
                    ((from.0 + to.0) / 2.0, (from.1 + to.1) / 2.0),
                    direction - PI / 2.0,
                    length,
                )
            };
            let start = toward(from, direction - 0.3, NODE_RADIUS);
            let end = toward(to, direction + PI + 0.3, NODE_RADIUS);
            (
                format!("M{} Q{} {}", point(start), point(aside(26.0)), point(end)),
                aside(26.0),
            )
        };
        let all = names.join(" ");
        let label = if names.len() > MAX_NAMES {
            format!("{} +{}", names[0], names.len() - 1)
        } else {
            all.clone()
        };
        svg += &format!(
            r#"<g><title>{all}</title><path d="{path}"/><text x="{x:.1}" y="{y:.1}">{label}</text></g>"#
        );
    }
    for name in statements {
        let (x, y) = centre(name);
        let name = escape(name);
        svg += &format!(
            r#"<circle cx="{x:.1}" cy="{y:.1}" r="{NODE_RADIUS}"/><text x="{x:.1}" y="{y:.1}">{name}</text>"#
        );
    }
    svg + "</svg>"
}
