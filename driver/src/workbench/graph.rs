//! A picture of the dependence graph.

use std::collections::BTreeMap;
use std::f64::consts::{PI, TAU};

use super::model::Edge;
use super::point::Point;
use crate::tools::escape;

const NODE_RADIUS: f64 = 20.0;
/// The room around the circle of nodes, for the edges from a statement to itself.
const MARGIN: f64 = 125.0;
/// The most edges that one arrow's label names.
const MAX_NAMES: usize = 3;

/// An SVG with `statements` on a circle, and one arrow for all `edges` between two of them.
pub(super) fn draw(statements: &[&str], edges: &[Edge]) -> String {
    let count = statements.len();
    let radius = if count < 2 {
        0.0
    } else {
        40.0 + 16.0 * count as f64
    };
    let angle = |name: &str| {
        let position = statements.iter().position(|other| *other == name);
        PI + TAU * position.unwrap_or(0) as f64 / count as f64
    };
    let centre = |name: &str| Point::default().moved(angle(name), radius);

    let half_width = radius + MARGIN;
    let half_height = if count < 3 { 70.0 } else { half_width };
    let width = 2.0 * half_width;
    let height = 2.0 * half_height;
    let mut svg = format!(
        r#"<svg class="graph" width="{width}" viewBox="-{half_width} -{half_height} {width} {height}" role="img" aria-label="The dependence graph">"#
    );

    let mut bundles: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
    for edge in edges {
        bundles
            .entry((&edge.source, &edge.sink))
            .or_default()
            .push(&edge.name);
    }
    for ((source, sink), names) in bundles {
        let arrow = if source == sink {
            Arrow::round_trip(centre(source), angle(source))
        } else {
            Arrow::between(centre(source), centre(sink))
        };
        svg += &arrow.draw(&names);
    }
    for name in statements {
        let Point { x, y } = centre(name);
        let name = escape(name);
        svg += &format!(
            r#"<circle cx="{x:.1}" cy="{y:.1}" r="{NODE_RADIUS}"/><text x="{x:.1}" y="{y:.1}">{name}</text>"#
        );
    }
    svg + "</svg>"
}

struct Arrow {
    path: String,
    label_place: Point,
}

impl Arrow {
    /// A loop from a node to itself, which points in the direction `outwards`.
    fn round_trip(node: Point, outwards: f64) -> Self {
        let at = |turn: f64, length| node.moved(outwards + turn, length);
        let start = at(-0.5, NODE_RADIUS);
        let end = at(0.5, NODE_RADIUS);
        Self {
            path: format!("M{start} C{} {} {end}", at(-0.6, 75.0), at(0.6, 75.0)),
            label_place: at(0.0, 88.0),
        }
    }

    /// It is bent to one side, so that the arrow back has the other.
    fn between(from: Point, to: Point) -> Self {
        let direction = from.angle_to(to);
        let start = from.moved(direction - 0.3, NODE_RADIUS);
        let bend = from.midway_to(to).moved(direction - PI / 2.0, 26.0);
        let end = to.moved(direction + PI + 0.3, NODE_RADIUS);
        Self {
            path: format!("M{start} Q{bend} {end}"),
            label_place: bend,
        }
    }

    /// The arrow for the edges of these `names`.
    fn draw(&self, names: &[&str]) -> String {
        let all = names.join(" ");
        let label = if names.len() > MAX_NAMES {
            format!("{} +{}", names[0], names.len() - 1)
        } else {
            all.clone()
        };
        let path = &self.path;
        let Point { x, y } = self.label_place;
        format!(
            r#"<g><title>{all}</title><path d="{path}"/><text x="{x:.1}" y="{y:.1}">{label}</text></g>"#
        )
    }
}
