//! The mechanism of narrowing: builds each op in its chosen form, and the casts that are left.

use rustc_hash::FxHashMap;
use terrace_dialects::arith::IntPredicate::{Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
use terrace_dialects::arith::{self, CmpI, IntPredicate};
use terrace_dialects::scf;
use terrace_ir::prelude::*;

use super::exact::{Node, twin};
use super::{builder_after, cast_of, lane_bits, ops_within, resize};
use crate::rules::build_op;

/// Rewrites `nodes`, which are those within `scope`. The ops that they replace are left unused.
pub(super) fn rewrite(ir: &mut Ir, scope: Op, nodes: &[Node]) {
    let mut rewriter = Rewriter {
        nodes: nodes.iter().map(|node| (node.result, node)).collect(),
        narrowed: FxHashMap::default(),
        resized: FxHashMap::default(),
    };
    for op in ops_within(ir, scope) {
        let result = ir.results(op).first().copied();
        match result.and_then(|result| rewriter.changed_node(result)) {
            _ if ir.is::<scf::If>(op) => rewriter.retype_results(ir, op),
            Some(node) => rewriter.rebuild(ir, node),
            None if result.is_some_and(|it| cast_of(ir, it).is_some()) => {}
            None => rewriter.supply_operands(ir, op),
        }
    }
}

struct Rewriter<'a> {
    nodes: FxHashMap<Value, &'a Node>,
    /// What stands for the result of each node that has been narrowed.
    narrowed: FxHashMap<Value, Value>,
    /// Old values at the widths that have been asked for.
    resized: FxHashMap<(Value, u32), Value>,
}

impl<'a> Rewriter<'a> {
    fn changed_node(&self, result: Value) -> Option<&'a Node> {
        let node = self.nodes.get(&result).copied();
        node.filter(|node| node.is_narrowed() || node.form().reading.is_some())
    }

    /// The width that `value` had at first, if it is an integer.
    fn own_bits(&self, ir: &Ir, value: Value) -> Option<u32> {
        let present = lane_bits(ir, value)?;
        Some(self.nodes.get(&value).map_or(present, |it| it.own_bits()))
    }

    /// The low `bits` of the old `value`, as far as they are demanded.
    fn at_width(&mut self, ir: &mut Ir, value: Value, bits: u32) -> Value {
        if let Some(&known) = self.resized.get(&(value, bits)) {
            return known;
        }
        let resized = with_stack(|| self.build_at_width(ir, value, bits));
        self.resized.insert((value, bits), resized);
        resized
    }

    fn build_at_width(&mut self, ir: &mut Ir, value: Value, bits: u32) -> Value {
        let mut source = value;
        let mut extension = Signedness::Unsigned;
        if let Some(&narrow) = self.narrowed.get(&value) {
            source = narrow;
            extension = self.nodes[&value].form().extension;
        } else if let Some((input, signedness)) = cast_of(ir, value) {
            let input_bits = self.own_bits(ir, input).expect("it is an integer");
            source = self.at_width(ir, input, bits.min(input_bits));
            extension = signedness;
        } else if let Some(number) = ir.constant_int(value)
            && lane_bits(ir, value) != Some(bits)
        {
            let low = Int::new(number, bits).signed();
            return arith::int(&mut builder_after(ir, value), low, Type::int(bits));
        }
        resize(&mut builder_after(ir, source), source, bits, extension)
    }

    /// Gives an op that stays its operands, at the widths that it needs.
    fn supply_operands(&mut self, ir: &mut Ir, op: Op) {
        let choice = ir.parent_op(op).filter(|&it| ir.is::<scf::If>(it));
        let choice = choice.filter(|_| ir.is::<scf::Yield>(op));
        for (index, operand) in ir.operands(op).to_vec().into_iter().enumerate() {
            let bits = match choice {
                Some(choice) => lane_bits(ir, ir.results(choice)[index]),
                None => self.own_bits(ir, operand),
            };
            if let Some(bits) = bits {
                let supplied = self.at_width(ir, operand, bits);
                ir.set_operand(op, index, supplied);
            }
        }
    }

    fn retype_results(&mut self, ir: &mut Ir, choice: Op) {
        for result in ir.results(choice).to_vec() {
            if let Some(node) = self.changed_node(result) {
                ir.set_type(result, Type::int(node.form().bits));
                self.narrowed.insert(result, result);
            }
        }
    }

    fn rebuild(&mut self, ir: &mut Ir, node: &Node) {
        let form = node.form();
        let mut operands = ir.operands(node.op).to_vec();
        for operand in &mut operands {
            if node.inputs.contains(operand) {
                *operand = self.at_width(ir, *operand, form.bits);
            }
        }
        let gives_integer = lane_bits(ir, node.result).is_some();
        let ty = if gives_integer {
            Type::int(form.bits)
        } else {
            ir.ty(node.result)
        };
        let builder = &mut Builder::before(ir, node.op);
        let reading = form.reading.unwrap_or(Signedness::Signed);
        let result = if let Some(compare) = builder.cast::<CmpI>(node.op) {
            let predicate = reading_as(compare.predicate(builder), reading);
            CmpI::build(builder, predicate, operands[0], operands[1])
        } else {
            let kind = twin(builder.kind(node.op), reading);
            build_op(builder, kind, Dictionary::default(), &operands, ty)
        };
        if gives_integer {
            self.narrowed.insert(node.result, result);
        } else {
            ir.replace_uses(node.result, result);
        }
    }
}

/// The same test, of numbers that are read so.
fn reading_as(predicate: IntPredicate, reading: Signedness) -> IntPredicate {
    let pairs = [[Slt, Ult], [Sle, Ule], [Sgt, Ugt], [Sge, Uge]];
    let twins = pairs.into_iter().find(|twins| twins.contains(&predicate));
    twins.map_or(predicate, |twins| {
        twins[usize::from(reading == Signedness::Unsigned)]
    })
}
