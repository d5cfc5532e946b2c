//! Puts the selected instructions in place of a function's ops.

use terrace_dialects::cfg::WEIGHTS_ATTR;
use terrace_dialects::cfg::{self, branch_weights};
use terrace_dialects::x86::{Inst, Reg};
use terrace_ir::prelude::*;

use super::{Survey, Virtual};
use crate::x86::frame::LOCALS_ATTR;

/// The weight of an edge that nothing is known of, beside one that leads to `cfg.unreachable`.
const USUAL_WEIGHT: i32 = 1000;

/// A block of the input, and the registers for its arguments.
pub(super) type Target = (Block, Vec<Virtual>);

#[expect(clippy::large_enum_variant, reason = "most steps are instructions")]
pub(super) enum Step {
    /// An instruction for the op `origin`, whose definitions are numbered from `first_temp`.
    Inst {
        inst: Inst<Virtual>,
        first_temp: usize,
        targets: Vec<Target>,
        origin: Op,
    },
    /// Says which register holds a value of the input.
    Bind(Value, Virtual),
}

#[derive(Default)]
struct Values {
    bound: SideTable<Value, Option<Value>>,
    temps: Vec<Option<Value>>,
}

impl Values {
    fn get(&self, register: Virtual) -> Value {
        let found = match register {
            Virtual::Of(value) => self.bound[value],
            Virtual::Temp(number) => self.temps[number],
        };
        found.expect("definitions come before their uses")
    }
}

/// `blocks` has all blocks of the function, each after those that dominate it.
pub(super) fn replace_body(
    ir: &mut Ir,
    blocks: Vec<(Block, Vec<Step>)>,
    survey: &Survey,
) -> Result {
    let old: Vec<Block> = blocks.iter().map(|&(block, _)| block).collect();
    let (mut values, mut copies) = (
        Values::default(),
        SideTable::<Block, Option<Block>>::default(),
    );
    for &block in &old {
        let copy = ir.append_block(ir.body_region(), &[]);
        copies[block] = Some(copy);
        for arg in ir.args(block).to_vec() {
            // The entry keeps the function's own types. Its arguments are read by 'x86.entry'.
            let ty = if block == old[0] {
                ir.ty(arg)
            } else {
                survey.forms[arg].size().class().ty()
            };
            let location = ir.value_location(arg);
            values.bound[arg] = Some(ir.add_arg(copy, ty, location));
        }
    }
    let copy_of = |block: Block| copies[block].expect("every block is copied");
    for (block, step) in blocks
        .into_iter()
        .flat_map(|(block, steps)| steps.into_iter().map(move |step| (block, step)))
    {
        match step {
            Step::Bind(value, register) => values.bound[value] = Some(values.get(register)),
            Step::Inst {
                inst,
                first_temp,
                targets,
                origin,
            } => {
                let inst = inst.map_regs(|reg, _| match reg {
                    Reg::Use(register, place) => Reg::Use(values.get(register), place),
                    Reg::Def(place) => Reg::Def(place),
                    Reg::Machine(place) => Reg::Machine(place),
                });
                let successor = |(block, args): &Target| Successor {
                    block: copy_of(*block),
                    args: args.iter().map(|&arg| values.get(arg)).collect(),
                };
                let location = ir.location(origin);
                let mut builder = Builder::new(ir, InsertPoint::End(copy_of(block)), location);
                let op = inst.build(&mut builder, targets.iter().map(successor).collect());
                values.temps.resize(
                    values.temps.len().max(first_temp + ir.results(op).len()),
                    None,
                );
                ir.results(op)
                    .iter()
                    .zip(&mut values.temps[first_temp..])
                    .for_each(|(&result, temp)| *temp = Some(result));
                if let Some(weights) = weights(ir, origin, &targets) {
                    ir.set_attr(op, WEIGHTS_ATTR, weights.to_attr());
                }
            }
        }
    }
    ir.set_attr(
        ir.root(),
        LOCALS_ATTR,
        (survey.local_bytes > 0).then(|| i64::from(survey.local_bytes).to_attr()),
    );
    ir.erase_blocks(&old)
}

/// The weights of a two-way branch, whose targets the selector may have swapped.
fn weights(ir: &Ir, branch: Op, targets: &[Target]) -> Option<Box<[i32]>> {
    let [(first, _), (second, _)] = *targets else {
        return None;
    };
    let Some(mut given) = branch_weights(ir, branch) else {
        let stops = [first, second].map(|block| {
            ir.last_op(block)
                .is_some_and(|last| ir.is::<cfg::Unreachable>(last))
        });
        return stops.contains(&true).then(|| {
            stops
                .map(|stops| if stops { 0 } else { USUAL_WEIGHT })
                .into()
        });
    };
    if ir.successors(branch)[0] != first {
        given.reverse();
    }
    Some(given)
}
