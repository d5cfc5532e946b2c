//! Address arithmetic: reassociation and strength reduction for the loads and stores of `cfg`.
//!
//! Each address is taken apart into a base pointer and a polynomial, and put together again in the order in which its
//! parts change. Accesses that differ only by a constant come to share one pointer.

mod induction;
mod polynomial;

use std::collections::BTreeMap;

use induction::CountedLoop;
use polynomial::{Polynomial, Polynomials};
use rustc_hash::{FxHashMap, FxHashSet};
use terrace_dialects::cfg::{Load, PtrAdd, Store};
use terrace_ir::prelude::*;

use crate::analysis::NaturalLoops;
use crate::transforms::dce::remove_dead_values;
use crate::transforms::edges::Preheaders;
use crate::walk;

/// How many `cfg.ptr_add` ops an address is followed through.
const MAX_CHAIN: usize = 16;

/// Rebuilds the addresses of `cfg.load` and `cfg.store` so that they cost as little as possible in loops.
///
/// Constants become displacements. In an innermost loop, what grows by a fixed step becomes a pointer that is advanced
/// once an iteration. The rest is summed from the outermost loop inwards, for `loop-invariant-code-motion` and `cse`
/// to place and share.
#[pass("strength-reduce", on = function)]
pub struct StrengthReduce {
    /// The most pointers that a loop advances. If it needs more, those with the same step share one offset instead.
    #[default(8)]
    max_pointers: usize,
}

impl Pass for StrengthReduce {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        let mut preheaders = Preheaders::new(ir);
        let mut polynomials = Polynomials::default();
        let mut by_loop = BTreeMap::<Option<Block>, Vec<Address>>::new();
        for op in walk::ops_by_dominance(ir) {
            polynomials.visit(ir, op);
            if let Some(address) = Address::of(ir, &polynomials, op) {
                by_loop
                    .entry(preheaders.loops.innermost(address.block))
                    .or_default()
                    .push(address);
            }
        }
        for (header, mut addresses) in by_loop {
            let innermost = header.filter(|&header| preheaders.loops.is_innermost(header));
            if let Some(counted) = innermost
                .and_then(|header| CountedLoop::new(ir, &mut preheaders, &polynomials, header))
            {
                context.count(
                    "counters added",
                    self.reduce(ir, &preheaders.loops, &counted, &mut addresses),
                );
            }
            addresses
                .iter()
                .for_each(|address| address.apply(ir, &preheaders.loops));
        }
        remove_dead_values(ir).map(drop)
    }
}

impl StrengthReduce {
    /// Makes the addresses of a loop start from new counters, and returns the number of those.
    fn reduce(
        &self,
        ir: &mut Ir,
        loops: &NaturalLoops,
        counted: &CountedLoop,
        addresses: &mut [Address],
    ) -> usize {
        let mut streams = Vec::new();
        for address in addresses
            .iter_mut()
            .filter(|address| counted.is_fixed(ir, loops, address.base))
        {
            let (linear, others) = address
                .offset
                .split(|factors| counted.is_linear(ir, loops, factors));
            let (fixed, varying) = others.split(|factors| {
                factors
                    .iter()
                    .all(|&factor| counted.is_fixed(ir, loops, factor))
            });
            if !linear.is_zero() {
                streams.push((
                    Stream {
                        base: address.base,
                        fixed,
                        linear,
                    },
                    varying,
                    address,
                ));
            }
        }
        let shares_offsets = streams
            .iter()
            .map(|(stream, ..)| stream)
            .collect::<FxHashSet<_>>()
            .len()
            > self.max_pointers;
        let mut counters = FxHashMap::<(Option<(Value, Polynomial)>, Polynomial), Value>::default();
        for (
            Stream {
                base,
                fixed,
                linear,
            },
            varying,
            address,
        ) in streams
        {
            let origin = (!shares_offsets).then(|| (base, fixed.clone()));
            let counter =
                *counters
                    .entry((origin, linear))
                    .or_insert_with_key(|(origin, linear)| {
                        let (start, step) = counted.start_and_step(linear);
                        let mut builder = Builder::before(ir, counted.entry);
                        let start = match origin {
                            Some((base, fixed)) => {
                                build_pointer(&mut builder, loops, *base, &fixed.plus(&start))
                            }
                            None => build_offset(&mut builder, loops, &start),
                        };
                        let step = build_offset(&mut builder, loops, &step);
                        counted.add_counter(ir, start, step)
                    });
            (address.base, address.offset) = match shares_offsets {
                true => (
                    base,
                    fixed.plus(&varying).plus(&Polynomial::variable(counter)),
                ),
                false => (counter, varying),
            };
        }
        counters.len()
    }
}

/// The addresses that one pointer can follow through a loop.
#[derive(PartialEq, Eq, Hash)]
struct Stream {
    base: Value,
    fixed: Polynomial,
    linear: Polynomial,
}

/// `base + offset + displacement`, as the address of `op`.
struct Address {
    op: Op,
    block: Block,
    /// The position of the pointer among the operands.
    operand: usize,
    base: Value,
    offset: Polynomial,
    displacement: i32,
}

impl Address {
    fn of(ir: &Ir, polynomials: &Polynomials, op: Op) -> Option<Self> {
        let load = ir.cast::<Load>(op).map(|load| (0, load.offset(ir)));
        let (operand, displacement) =
            load.or_else(|| ir.cast::<Store>(op).map(|store| (1, store.offset(ir))))?;
        let (mut base, mut offset) = (ir.operands(op)[operand], Polynomial::constant(displacement));
        for _ in 0..MAX_CHAIN {
            let Some(add) = ir.defined_by::<PtrAdd>(base) else {
                break;
            };
            (base, offset) = (
                add.pointer(ir),
                offset.plus(&polynomials.of(add.offset(ir))),
            );
        }
        let displacement = i32::try_from(offset.constant_term()).unwrap_or(0);
        let offset = offset.minus(&Polynomial::constant(displacement.into()));
        Some(Self {
            op,
            block: ir.parent_block(op)?,
            operand,
            base,
            offset,
            displacement,
        })
    }

    fn apply(&self, ir: &mut Ir, loops: &NaturalLoops) {
        let pointer = build_pointer(
            &mut Builder::before(ir, self.op),
            loops,
            self.base,
            &self.offset,
        );
        ir.set_operand(self.op, self.operand, pointer);
        ir.set_attr(self.op, "offset", i64::from(self.displacement).to_attr());
    }
}

/// In how many of the loops around `block` the value changes.
fn level(ir: &Ir, loops: &NaturalLoops, block: Block, value: Value) -> usize {
    let home = ir.defining_block(value);
    loops
        .around(block)
        .skip_while(|&header| home.is_none_or(|home| !loops.contains(header, home)))
        .count()
}

fn build_offset(builder: &mut Builder<'_>, loops: &NaturalLoops, offset: &Polynomial) -> Value {
    let block = builder.block();
    offset.build(builder, &|ir, value| level(ir, loops, block, value))
}

/// Builds `base + offset`, with one addition for each loop in which a part of the offset changes.
fn build_pointer(
    builder: &mut Builder<'_>,
    loops: &NaturalLoops,
    base: Value,
    offset: &Polynomial,
) -> Value {
    let mut levels = BTreeMap::<usize, Vec<_>>::new();
    for (factors, coefficient) in offset.terms() {
        let deepest = factors
            .iter()
            .map(|&factor| level(builder, loops, builder.block(), factor))
            .max();
        levels
            .entry(deepest.unwrap_or(0))
            .or_default()
            .push((factors, coefficient));
    }
    levels.into_values().fold(base, |pointer, terms| {
        let part = build_offset(builder, loops, &terms.into_iter().collect());
        PtrAdd::build(builder, pointer, part)
    })
}
