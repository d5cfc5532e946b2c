//! The generic form: `"name"(operands)[successors] <{properties}> (regions) {attributes} : type`.

use super::{OpParser, Parser};
use crate::definition::Arity;
use crate::text::{CASE_SEGMENT_SIZES, SEGMENT_SIZES};
use crate::{AttrValue, Diagnostic, OpState, Result, Successor, Value};

/// Where the `<{...}>` of an unregistered op is kept, under a name that no real attribute has.
pub(in crate::text) const UNREGISTERED_PROPERTIES: &str = "";

impl OpParser<'_> {
    pub(super) fn generic_op(&mut self, state: &mut OpState) -> Result {
        let operands = self.list("(", ")", Parser::operand)?;
        if self.at("[") {
            state.successors =
                self.op_list("[", "]", |parser| parser.block_ref().map(Successor::from))?;
        }
        if self.at("<") {
            let properties = self.between("<", ">", Parser::dictionary)?;
            match state.kind.is_registered() {
                true => state.attrs.extend_from_slice(properties.entries()),
                false => state.add_attr(UNREGISTERED_PROPERTIES, properties),
            }
        }
        if self.at("(") {
            self.op_list("(", ")", |parser| parser.region_as_written(state, &[]))?;
        }
        self.attr_dict(state)?;
        self.expect(":")?;
        let (inputs, results) = self.functional_type()?;
        state.result_types = results.into();
        let values = self.resolve_each(&operands, &inputs)?;
        distribute(&values, state).map_err(|problem| {
            Diagnostic::error(
                state.location,
                format_args!("'{:?}' op {problem}", state.kind),
            )
        })
    }
}

/// Removes the attribute `name`, which has to list `count` sizes that add up to `total`.
fn take_sizes(
    state: &mut OpState,
    name: &str,
    count: usize,
    total: usize,
) -> Result<Vec<usize>, String> {
    let listed = state.attr(name).and_then(<Box<[i32]>>::from_attr);
    state.attrs.retain(|(key, _)| key.as_str() != name);
    let sizes: Option<Vec<usize>> =
        listed.and_then(|sizes| sizes.iter().map(|&size| size.try_into().ok()).collect());
    let sizes = sizes.filter(|sizes| sizes.len() == count && sizes.iter().sum::<usize>() == total);
    sizes.ok_or_else(|| {
        format!("needs '{name}' to be an array<i32> of {count} sizes that add up to {total}")
    })
}

/// Divides the one flat list of operands among the operand fields and the successors.
fn distribute(mut values: &[Value], state: &mut OpState) -> Result<(), String> {
    let kind = state.kind.def();
    if !state.kind.is_registered() || kind.successors.is_empty() && !state.kind.needs_group_sizes()
    {
        state.operands = values.into();
        return Ok(());
    }
    let fields = kind.operands.len() + kind.successors.len();
    let varying = kind
        .operands
        .iter()
        .filter(|spec| spec.arity != Arity::One)
        .count()
        + kind.successors.len();
    let sizes = if varying > 1 {
        take_sizes(state, SEGMENT_SIZES, fields, values.len())?
    } else {
        let passed = values
            .len()
            .checked_sub(kind.operands.len())
            .ok_or("has too few operands")?;
        kind.operands.iter().map(|_| 1).chain([passed]).collect()
    };
    let mut groups = sizes
        .into_iter()
        .map(|size| values.split_off(..size).unwrap_or_default());
    groups
        .by_ref()
        .take(kind.operands.len())
        .for_each(|group| state.add_operands(group));
    for (field, mut group) in groups.enumerate() {
        let targets = crate::support::part_range(&kind.successors, state.successors.len(), field);
        if targets.end > state.successors.len() {
            return Err("has too few successors".to_owned());
        }
        let sizes = match kind.successors[field].arity {
            Arity::One => vec![group.len()],
            _ => take_sizes(state, CASE_SEGMENT_SIZES, targets.len(), group.len())?,
        };
        for (successor, size) in state.successors[targets].iter_mut().zip(sizes) {
            successor.args = group.split_off(..size).unwrap_or_default().to_vec();
        }
    }
    Ok(())
}
