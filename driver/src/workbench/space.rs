//! A picture of the statements' instances, coloured by time, with their dependences.

use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::FRAC_PI_2;

use terrace_polyhedral::isl::{Dim, Map, PwAff, Set};
use terrace_polyhedral::{Problem, Result, Schedule, StatementId};

use super::point::Point;
use crate::tools::escape;

/// How far apart neighbouring instances are.
const SPACING: i64 = 40;
/// How many iterators are drawn. Any outside them keep their first value.
const AXES: usize = 3;
/// How many values of each iterator are drawn, for statements with so many of them.
const WINDOWS: [i64; AXES + 1] = [1, 24, 12, 4];
/// More than any window holds.
const MAX_POINTS: usize = 1000;
const PAGE_WIDTH: i64 = 980;
const PADDING: i64 = 26;

/// The picture, and what its caption has to say.
pub(super) struct Space {
    pub(super) svg: String,
    pub(super) steps: usize,
    /// Whether some instances are left out.
    pub(super) is_clipped: bool,
}

struct Dot {
    x: i64,
    y: i64,
    time: Vec<i64>,
}

/// Draws each statement's instances at these `values` of the parameters, and for each edge an arrow
/// to every sink from its last source.
pub(super) fn draw(problem: &Problem, schedule: &Schedule, values: &[i64]) -> Result<Space> {
    let rows = schedule.rows(problem)?;
    let mut is_clipped = false;
    let mut windows = Vec::new();
    let mut dots = BTreeMap::<(StatementId, Vec<i64>), Dot>::new();
    let mut labels = String::new();
    let mut left = 0;
    let mut top = 0;
    let mut page_width = 0;
    let mut page_height = 0;
    for (id, statement) in problem.statements().iter().enumerate() {
        let domain = statement.domain.fix(Dim::Param, values)?;
        let Window {
            instances: window,
            corner,
            extents,
        } = window(&domain)?;
        is_clipped |= !domain.is_subset(&window)?;
        let label = format!(
            "{}[{}]",
            statement.name,
            statement.iterator_names()?.join(", ")
        );
        let far_corner: Vec<i64> = extents.iter().map(|extent| extent - 1).collect();
        let (width, height) = offset(&far_corner, &extents);
        let width = width.max(8 * label.len() as i64) + 2 * PADDING;
        if left > 0 && left + width > PAGE_WIDTH {
            left = 0;
            top = page_height;
        }
        labels += &format!(
            r#"<text class="name" x="{}" y="{}">{}</text>"#,
            left + 12,
            top + 18,
            escape(&label)
        );
        let times = rows.iter().try_fold(window.as_domain()?, |time, row| {
            time.flat_range_product(&row[&id].to_map()?)
        })?;
        for (instance, time) in pairs(&times)? {
            let relative: Vec<i64> = instance
                .iter()
                .zip(&corner)
                .map(|(at, least)| at - least)
                .collect();
            let (x, y) = offset(&relative, &extents);
            dots.insert(
                (id, instance),
                Dot {
                    x: left + PADDING + x,
                    y: top + 2 * PADDING + y,
                    time,
                },
            );
        }
        left += width;
        page_width = page_width.max(left);
        page_height = page_height.max(top + height + 3 * PADDING);
        windows.push(window);
    }
    let times = Vec::from_iter(BTreeSet::from_iter(dots.values().map(|dot| &dot.time)));
    let step = |dot: &Dot| times.partition_point(|&time| *time < dot.time);
    let paint = |dot: &Dot| {
        format!(
            r#"data-step="{}" style="--hue:{}""#,
            step(dot),
            250 - 250 * step(dot) / (times.len() - 1).max(1)
        )
    };

    let mut svg = format!(
        r#"<svg class="space" width="{page_width}" viewBox="0 0 {page_width} {page_height}" role="img" aria-label="The iterations">{labels}"#
    );
    for edge in problem.dependences().polyhedra()?.edges() {
        let drawn = edge
            .relation
            .intersect_domain(&windows[edge.source])?
            .intersect_range(&windows[edge.sink])?;
        for (sink, source) in pairs(&drawn.reverse()?.lexmax()?)? {
            if let Some((from, to)) = dots
                .get(&(edge.source, source))
                .zip(dots.get(&(edge.sink, sink)))
            {
                svg += &format!(r#"<path {} d="{}"/>"#, paint(to), arrow(from, to));
            }
        }
    }
    for ((id, instance), dot @ Dot { x, y, time }) in &dots {
        let name = escape(&problem.statements()[*id].name);
        let paint = paint(dot);
        let step = step(dot);
        svg += &format!(
            r#"<g {paint}><title>{name}{instance:?} at time {time:?}</title><circle cx="{x}" cy="{y}" r="10"/>"#
        );
        svg += &format!(r#"<text x="{x}" y="{y}">{step}</text></g>"#);
    }
    Ok(Space {
        svg: svg + "</svg>",
        steps: times.len(),
        is_clipped,
    })
}

/// The first few instances of a statement.
struct Window {
    instances: Set,
    /// The least value of each iterator.
    corner: Vec<i64>,
    /// How many values each iterator has.
    extents: Vec<i64>,
}

fn window(domain: &Set) -> Result<Window> {
    let count = domain.dim(Dim::Out)?;
    let space = domain.space()?;
    let mut window = domain.clone();
    let mut corner = Vec::new();
    let mut extents = Vec::new();
    for position in 0..count {
        let most = if position + AXES < count {
            1
        } else {
            WINDOWS[count.min(AXES)]
        };
        let bounds = PwAff::coordinate(&space, position)?
            .intersect_domain(&window)?
            .bounds()?;
        let (least, greatest) = bounds.unwrap_or((0, most - 1));
        let last = greatest.min(least.saturating_add(most - 1));
        window = window
            .at_least(Dim::Out, position, least)?
            .at_most(Dim::Out, position, last)?;
        corner.push(least);
        extents.push(last - least + 1);
    }
    Ok(Window {
        instances: window,
        corner,
        extents,
    })
}

/// Where an instance is drawn: the last iterator runs right and the one before it down, in a plane
/// for each value of the one before that.
fn offset(instance: &[i64], extents: &[i64]) -> (i64, i64) {
    let from_last =
        |values: &[i64], back: usize| values.iter().rev().nth(back).copied().unwrap_or(0);
    let column = from_last(instance, 0) + from_last(instance, 2) * (from_last(extents, 0) + 1);
    (SPACING * column, SPACING * from_last(instance, 1))
}

/// Each input of `map` with its output.
fn pairs(map: &Map) -> Result<Vec<(Vec<i64>, Vec<i64>)>> {
    let inputs = map.dim(Dim::In)?;
    let points = map.wrap()?.points(MAX_POINTS)?.unwrap_or_default();
    Ok(points
        .iter()
        .map(|point| (point[..inputs].to_vec(), point[inputs..].to_vec()))
        .collect())
}

/// A path between the rims of two dots. A long one is bent, to get past the dots between.
fn arrow(from: &Dot, to: &Dot) -> String {
    const RIM: f64 = 11.0;
    let centre = |dot: &Dot| Point {
        x: dot.x as f64,
        y: dot.y as f64,
    };
    let from = centre(from);
    let to = centre(to);
    let length = from.distance_to(to);
    let bend = if length < 1.5 * SPACING as f64 {
        0.0
    } else {
        (14.0 + length / 8.0).min(2.0 * PADDING as f64)
    };
    let middle = from
        .midway_to(to)
        .moved(from.angle_to(to) + FRAC_PI_2, bend);
    let rim = |dot: Point| dot.moved(dot.angle_to(middle), RIM);
    format!("M{} Q{middle} {}", rim(from), rim(to))
}
