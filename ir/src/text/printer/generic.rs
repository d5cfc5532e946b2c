//! Printing the generic form, which needs no valid op and which any MLIR tool can read.

use super::OpPrinter;
use super::ops::Form;
use crate::definition::Arity;
use crate::support::part_range;
use crate::text::parser::UNREGISTERED_PROPERTIES;
use crate::text::{CASE_SEGMENT_SIZES, SEGMENT_SIZES};
use crate::{Attr, AttrValue, Ir, Name, Op};

impl OpPrinter<'_> {
    pub(super) fn generic_op(&mut self, op: Op) {
        let ir = self.ir();
        self.string(ir.name(op));
        self.values("(", ")", ir.operands(op));
        if let successors @ [_, ..] = ir.successors(op) {
            self.op_list("[", "]", successors.iter().copied(), Self::block_ref);
        }
        let mut shown: Vec<&str> = ir.kind(op).attrs.iter().map(|spec| spec.name).collect();
        let inherent = ir
            .attrs(op)
            .entries()
            .iter()
            .copied()
            .filter(|(name, _)| shown.contains(&name.as_str()));
        let mut properties: Vec<(Name, Attr)> = inherent.chain(segment_sizes(ir, op)).collect();
        properties.sort_by_key(|&(name, _)| name);
        if let Some(kept) = ir.attr(op, UNREGISTERED_PROPERTIES) {
            write!(self, " <{kept}>");
        } else if !properties.is_empty() {
            self.between(" <", ">", |writer| writer.dictionary(properties));
        }
        if let regions @ [_, ..] = ir.regions(op) {
            self.op_list(" (", ")", regions, |printer, &region| {
                printer.blocks(region, Form::Generic)
            });
        }
        shown.push(UNREGISTERED_PROPERTIES);
        self.attr_dict(op, &shown);
        self.text(" : ");
        self.functional_type(&ir.types(ir.operands(op)), &ir.types(ir.results(op)));
    }
}

/// The attributes that say how the flat list of operands divides among operand fields and
/// successors.
fn segment_sizes(ir: &Ir, op: Op) -> Vec<(Name, Attr)> {
    let kind = ir.kind(op);
    let attr = |name: &str, sizes: Vec<usize>| {
        let sizes: Box<[i32]> = sizes.iter().map(|&size| size as i32).collect();
        (Name::new(name), sizes.to_attr())
    };
    let mut attrs = Vec::new();
    let mut sizes: Vec<usize> = match ir.operand_group_sizes(op) {
        Some(sizes) => sizes.iter().map(|&size| size as usize).collect(),
        None => (0..kind.operands.len())
            .map(|field| ir.operand_range(op, field).len())
            .collect(),
    };
    let count = ir.successors(op).len();
    for (field, spec) in kind.successors.iter().enumerate() {
        let targets = part_range(&kind.successors, count, field).filter(|&index| index < count);
        let passed: Vec<usize> = targets
            .map(|index| ir.successor_args(op, index).len())
            .collect();
        sizes.push(passed.iter().sum());
        if spec.arity != Arity::One {
            attrs.push(attr(CASE_SEGMENT_SIZES, passed));
        }
    }
    if kind.varying_segments() > 1 {
        attrs.push(attr(SEGMENT_SIZES, sizes));
    }
    attrs
}
