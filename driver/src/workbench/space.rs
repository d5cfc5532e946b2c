//! A picture of the statements' instances, coloured by time, with their dependences.

use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::FRAC_PI_2;

use terrace_polyhedral::isl::{Dim, Map, PwAff, Set};
use terrace_polyhedral::{Problem, Result, Row, Schedule, StatementId};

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
    let mut page = Page::default();
    let mut is_clipped = false;
    for (id, statement) in problem.statements().iter().enumerate() {
        let domain = statement.domain.fix(Dim::Param, values)?;
        let window = window(&domain)?;
        is_clipped |= !domain.is_subset(&window.instances)?;
        let iterators = statement.iterator_names()?.join(", ");
        let label = format!("{}[{iterators}]", statement.name);
        page.add_statement(id, &label, window, &rows)?;
    }
    let palette = Palette::of(page.dots.values());
    let Page {
        width,
        height,
        labels,
        ..
    } = &page;
    let arrows = page.arrows(problem, &palette)?;
    let circles = page.circles(problem, &palette);
    let svg = format!(
        r#"<svg class="space" width="{width}" viewBox="0 0 {width} {height}" role="img" aria-label="The iterations">{labels}{arrows}{circles}</svg>"#
    );
    Ok(Space {
        svg,
        steps: palette.times.len(),
        is_clipped,
    })
}

/// A panel for each statement, in rows from the top left.
#[derive(Default)]
struct Page {
    /// Where the next panel goes.
    left: i64,
    top: i64,
    width: i64,
    height: i64,
    labels: String,
    /// The instances in each panel.
    windows: Vec<Set>,
    dots: BTreeMap<(StatementId, Vec<i64>), Dot>,
}

impl Page {
    /// Adds the panel of a statement, whose times are in `rows`.
    fn add_statement(
        &mut self,
        id: StatementId,
        label: &str,
        window: Window,
        rows: &[Row],
    ) -> Result<()> {
        let far_corner: Vec<i64> = window.extents.iter().map(|extent| extent - 1).collect();
        let (width, height) = offset(&far_corner, &window.extents);
        let width = width.max(8 * label.len() as i64) + 2 * PADDING;
        if self.left > 0 && self.left + width > PAGE_WIDTH {
            self.left = 0;
            self.top = self.height;
        }
        let x = self.left + 12;
        let y = self.top + 18;
        self.labels += &format!(
            r#"<text class="name" x="{x}" y="{y}">{}</text>"#,
            escape(label)
        );

        let mut times = window.instances.as_domain()?;
        for row in rows {
            times = times.flat_range_product(&row[&id].to_map()?)?;
        }
        for (instance, time) in pairs(&times)? {
            let (x, y) = window.offset_of(&instance);
            let x = self.left + PADDING + x;
            let y = self.top + 2 * PADDING + y;
            self.dots.insert((id, instance), Dot { x, y, time });
        }
        self.left += width;
        self.width = self.width.max(self.left);
        self.height = self.height.max(self.top + height + 3 * PADDING);
        self.windows.push(window.instances);
        Ok(())
    }

    fn arrows(&self, problem: &Problem, palette: &Palette<'_>) -> Result<String> {
        let mut svg = String::new();
        for edge in problem.dependences().polyhedra()?.edges() {
            let drawn = edge.relation.intersect_domain(&self.windows[edge.source])?;
            let drawn = drawn.intersect_range(&self.windows[edge.sink])?;
            for (sink, source) in pairs(&drawn.reverse()?.lexmax()?)? {
                if let Some(from) = self.dots.get(&(edge.source, source))
                    && let Some(to) = self.dots.get(&(edge.sink, sink))
                {
                    svg += &format!(r#"<path {} d="{}"/>"#, palette.paint(to), arrow(from, to));
                }
            }
        }
        Ok(svg)
    }

    fn circles(&self, problem: &Problem, palette: &Palette<'_>) -> String {
        let mut svg = String::new();
        for ((id, instance), dot @ Dot { x, y, time }) in &self.dots {
            let name = escape(&problem.statements()[*id].name);
            let paint = palette.paint(dot);
            let step = palette.step(dot);
            svg += &format!(
                r#"<g {paint}><title>{name}{instance:?} at time {time:?}</title><circle cx="{x}" cy="{y}" r="10"/>"#
            );
            svg += &format!(r#"<text x="{x}" y="{y}">{step}</text></g>"#);
        }
        svg
    }
}

/// Gives each time step a hue, from blue for the first to red for the last.
struct Palette<'a> {
    /// The distinct times, in order.
    times: Vec<&'a Vec<i64>>,
}

impl<'a> Palette<'a> {
    const BLUE: usize = 250;

    fn of(dots: impl Iterator<Item = &'a Dot>) -> Self {
        let distinct: BTreeSet<_> = dots.map(|dot| &dot.time).collect();
        Self {
            times: Vec::from_iter(distinct),
        }
    }

    fn step(&self, dot: &Dot) -> usize {
        self.times.partition_point(|&time| *time < dot.time)
    }

    /// The attributes that colour an element as `dot`.
    fn paint(&self, dot: &Dot) -> String {
        let step = self.step(dot);
        let last_step = (self.times.len() - 1).max(1);
        let hue = Self::BLUE - Self::BLUE * step / last_step;
        format!(r#"data-step="{step}" style="--hue:{hue}""#)
    }
}

/// The first few instances of a statement.
struct Window {
    instances: Set,
    /// The least value of each iterator.
    corner: Vec<i64>,
    /// How many values each iterator has.
    extents: Vec<i64>,
}

impl Window {
    /// Where `instance` is drawn within the panel.
    fn offset_of(&self, instance: &[i64]) -> (i64, i64) {
        let coordinates = instance.iter().zip(&self.corner);
        let relative: Vec<i64> = coordinates.map(|(at, least)| at - least).collect();
        offset(&relative, &self.extents)
    }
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
