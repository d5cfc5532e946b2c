//! The generic form: `"name"(operands)[successors] <{properties}> (regions) {attributes} : type`.

use super::{OpParser, Parser};
use crate::definition::Arity;
use crate::text::{CASE_SEGMENT_SIZES, SEGMENT_SIZES};
use crate::{Attr, Diagnostic, OpState, Result, Successor, Value};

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
            if state.kind.is_registered() {
                state.attrs.extend_from_slice(properties.entries());
            } else {
                state.add_attr(UNREGISTERED_PROPERTIES, properties);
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
        distribute(&values, state).map_err(|error| {
            Diagnostic::error(
                state.location,
                format_args!("'{:?}' op {error}", state.kind),
            )
        })
    }
}

/// Why the flat list of operands cannot be divided. The message follows the op's name.
#[derive(Debug, thiserror::Error)]
enum SegmentError {
    #[error("needs '{name}' to be an array<i32> of {count} sizes that add up to {total}")]
    BadSizes {
        name: &'static str,
        count: usize,
        total: usize,
    },
    #[error("has too few operands")]
    TooFewOperands,
    #[error("has too few successors")]
    TooFewSuccessors,
}

/// Removes the attribute `name`, which has to list `count` sizes that add up to `total`.
fn take_sizes(
    state: &mut OpState,
    name: &'static str,
    count: usize,
    total: usize,
) -> Result<Vec<usize>, SegmentError> {
    let sizes = state.attr(name).and_then(as_sizes);
    state.attrs.retain(|(key, _)| key.as_str() != name);
    match sizes {
        Some(sizes) if sizes.len() == count && sizes.iter().sum::<usize>() == total => Ok(sizes),
        _ => Err(SegmentError::BadSizes { name, count, total }),
    }
}

/// The entries of an `array<i32>`, if none is negative.
fn as_sizes(attr: Attr) -> Option<Vec<usize>> {
    let sizes = attr.get::<Box<[i32]>>()?;
    sizes.iter().map(|&size| size.try_into().ok()).collect()
}

/// How many of `total` operands belong to each operand field, and then to each successor field.
fn segment_sizes(state: &mut OpState, total: usize) -> Result<Vec<usize>, SegmentError> {
    let kind = state.kind;
    if kind.varying_segments() > 1 {
        let fields = kind.operands.len() + kind.successors.len();
        return take_sizes(state, SEGMENT_SIZES, fields, total);
    }
    // The one segment that varies is that of the successor, so each operand field has one value.
    let passed = total
        .checked_sub(kind.operands.len())
        .ok_or(SegmentError::TooFewOperands)?;
    Ok(kind.operands.iter().map(|_| 1).chain([passed]).collect())
}

/// Divides the one flat list of operands among the operand fields and the successors.
fn distribute(mut values: &[Value], state: &mut OpState) -> Result<(), SegmentError> {
    let kind = state.kind.def();
    let has_segments = !kind.successors.is_empty() || state.kind.needs_group_sizes();
    if !state.kind.is_registered() || !has_segments {
        state.operands = values.into();
        return Ok(());
    }
    let sizes = segment_sizes(state, values.len())?;
    let mut groups = sizes
        .into_iter()
        .map(|size| values.split_off(..size).unwrap_or_default());
    for group in groups.by_ref().take(kind.operands.len()) {
        state.add_operands(group);
    }
    for (field, mut group) in groups.enumerate() {
        let targets = crate::support::part_range(&kind.successors, state.successors.len(), field);
        if targets.end > state.successors.len() {
            return Err(SegmentError::TooFewSuccessors);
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
