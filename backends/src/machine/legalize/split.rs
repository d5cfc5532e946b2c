//! Vector splitting and scalarisation: rewrites every op on vectors as ops on their pieces.
//!
//! ```text
//! addf : vector<7xf32>   =>   addf : vector<4xf32>;  addf : vector<2xf32>;  addf : f32
//! ```

use terrace_dialects::MixedIndex;
use terrace_dialects::cfg::{Gather, MaskedLoad, MaskedStore, Scatter, Store};
use terrace_dialects::vector::{BitCast, Extract, FromElements, Insert, Reduce, Shuffle};
use terrace_ir::builtin::UnrealizedConversionCast as Cast;
use terrace_ir::prelude::*;

use super::order::sink_vectors;
use super::pieces::{Pieces, is_made_on_demand};
use super::scratch::Scratch;
use super::shared::lane_offset;
use super::{Legality, Run, bitcast, gather, is_boundary, masked, piece_type, runs};

pub(super) fn split_vectors(ir: &mut Ir, target: &impl Legality) -> Result {
    let order = ir
        .analysis::<ControlFlow>()
        .reverse_post_order(ir.body_region())
        .to_vec();
    let is_vector = |ir: &Ir, value: Value| ir.ty(value).as_vector().is_some();
    let mut ops: Vec<Op> = order.iter().flat_map(|&block| ir.ops(block)).collect();
    ops.retain(|&op| {
        ir.operands(op)
            .iter()
            .chain(ir.results(op))
            .any(|&value| is_vector(ir, value))
    });

    let is_long = |&value: &Value| {
        let pieces = target.pieces(ir.ty(value));
        pieces
            .get(1)
            .is_some_and(|second| second.as_vector().is_some())
    };
    let computes_long =
        |op: Op| ir.has_trait(op, Trait::Elementwise) && ir.results(op).iter().any(is_long);
    let mut crowded = order.clone();
    crowded.retain(|&block| ir.ops(block).any(computes_long));

    let mut splitter = Splitter {
        pieces: Pieces::new(ir, target),
        scratch: Scratch::default(),
    };
    let args = ir.args(order[0]).to_vec();
    let location = ir.location(ir.root());
    splitter.receive(
        &mut Builder::new(ir, InsertPoint::Start(order[0]), location),
        &args,
    );
    let split_args: Vec<Value> = order[1..]
        .iter()
        .flat_map(|&block| splitter.split_args(ir, block))
        .collect();
    let mut replaced = Vec::new();
    for op in ops {
        let builder = &mut Builder::before(ir, op);
        if is_boundary(builder, op) && !builder.is::<Cast>(op) {
            splitter.cross_boundary(builder, op);
        } else if builder.has_trait(op, Trait::Terminator) {
            splitter.branch(builder, op);
        } else {
            splitter.rewrite(builder, op)?;
            replaced.push(op);
        }
    }
    for op in replaced.into_iter().rev() {
        ir.erase_op(op)?;
    }
    for arg in split_args {
        if let ValueDef::Argument(block, position) = ir.def(arg) {
            ir.remove_arg(block, position as usize)?;
        }
    }
    for block in crowded {
        sink_vectors(ir, block);
    }
    Ok(())
}

/// Any lane does for an undefined one.
fn lane_at(position: MixedIndex) -> usize {
    position.as_static().map_or(0, |lane| lane.max(0) as usize)
}

struct Splitter<'t, T> {
    pieces: Pieces<'t, T>,
    scratch: Scratch,
}

impl<T: Legality> Splitter<'_, T> {
    /// The runs of lanes in which a vector is stored and passed.
    fn runs_of(&self, ty: Type) -> Vec<Run> {
        runs(ty.lanes(), |lanes| {
            self.pieces.target.holds(ty.scalar(), lanes)
        })
    }

    fn pieces_of(&mut self, b: &mut Builder<'_>, value: Value) -> Vec<Value> {
        match b.ty(value).as_vector() {
            Some(_) => self
                .runs_of(b.ty(value))
                .into_iter()
                .map(|run| self.pieces.slice(b, value, run, None))
                .collect(),
            None => vec![value],
        }
    }

    /// Takes apart the vectors among a function's arguments or a call's results.
    fn receive(&mut self, b: &mut Builder<'_>, values: &[Value]) {
        for &value in values {
            let ty = b.ty(value);
            let pieces = if self.pieces.target.splits(ty) {
                let cast = Cast::build(b, &[value], &self.pieces.target.pieces(ty));
                cast.outputs(b).to_vec()
            } else {
                vec![value]
            };
            if ty.as_vector().is_some() {
                self.pieces.define(b, value, &pieces, None);
            }
        }
    }

    /// Adds arguments for the pieces of those that are split, and returns the latter.
    fn split_args(&mut self, ir: &mut Ir, block: Block) -> Vec<Value> {
        let mut split = Vec::new();
        for (position, arg) in ir.args(block).to_vec().into_iter().enumerate().rev() {
            let ty = ir.ty(arg);
            let location = ir.value_location(arg);
            if self.pieces.target.splits(ty) {
                let types = self.pieces.target.pieces(ty).into_iter().zip(position..);
                let pieces: Vec<Value> = types
                    .map(|(ty, position)| ir.insert_arg(block, position, ty, location))
                    .collect();
                self.pieces.define(ir, arg, &pieces, None);
                split.push(arg);
            } else if ty.as_vector().is_some() {
                self.pieces.define(ir, arg, &[arg], None);
            }
        }
        split
    }

    fn branch(&mut self, b: &mut Builder<'_>, op: Op) {
        for position in 0..b.successors(op).len() {
            let Successor { block, args } = b.successor(op, position);
            let args = args
                .into_iter()
                .flat_map(|arg| self.pieces_of(b, arg))
                .collect();
            b.set_successor(op, position, Successor { block, args });
        }
    }

    fn cross_boundary(&mut self, b: &mut Builder<'_>, op: Op) {
        for (position, value) in b.operands(op).to_vec().into_iter().enumerate() {
            let ty = b.ty(value);
            let pieces = self.pieces_of(b, value);
            let whole = if self.pieces.target.splits(ty) {
                Cast::build(b, &pieces, &[ty]).outputs(b)[0]
            } else {
                pieces[0]
            };
            b.set_operand(op, position, whole);
        }
        let results = b.results(op).to_vec();
        self.receive(&mut b.at(InsertPoint::After(op)), &results);
    }

    fn rewrite(&mut self, b: &mut Builder<'_>, op: Op) -> Result {
        if b.has_trait(op, Trait::Elementwise) {
            self.elementwise(b, op);
        } else if let Some(store) = b.cast::<Store>(op) {
            let value = store.value(b);
            let pointer = store.pointer(b);
            for run in self.runs_of(b.ty(value)) {
                let offset = lane_offset(b, value, store.offset(b), &run);
                let piece = self.pieces.slice(b, value, run, None);
                Store::build(b, piece, pointer).set_offset(b, offset);
            }
        } else if let Some(load) = b.cast::<MaskedLoad>(op) {
            masked::load(b, &mut self.pieces, &mut self.scratch, load);
        } else if let Some(store) = b.cast::<MaskedStore>(op) {
            masked::store(b, &mut self.pieces, &mut self.scratch, store);
        } else if let Some(load) = b.cast::<Gather>(op) {
            gather::gather(b, &mut self.pieces, &mut self.scratch, load);
        } else if let Some(store) = b.cast::<Scatter>(op) {
            gather::scatter(b, &mut self.pieces, &mut self.scratch, store);
        } else if let Some(cast) = b.cast::<BitCast>(op) {
            bitcast::split(b, &mut self.pieces, cast);
        } else if let Some(test) = b.cast::<Reduce>(op) {
            let old = test.result(b);
            let new = masked::test(b, &mut self.pieces, test);
            b.replace_uses(old, new);
        } else if let Some(extract) = b.cast::<Extract>(op) {
            let source = extract.source(b);
            let lane = lane_at(extract.position(b));
            let old = extract.result(b);
            let new = self.pieces.slice(b, source, lane..lane + 1, None);
            b.replace_uses(old, new);
        } else if let Some(shuffle) = b.cast::<Shuffle>(op) {
            self.pieces.defer(b, shuffle);
        } else if !is_made_on_demand(b, op) {
            ensure!(
                b,
                op,
                ops![FromElements, Insert].contains(&b.kind(op)),
                "cannot be compiled"
            );
            let result = b.results(op)[0];
            let pieces: Vec<Value> = self
                .runs_of(b.ty(result))
                .into_iter()
                .map(|run| self.piece(b, op, run))
                .collect();
            self.pieces.define(b, result, &pieces, None);
        }
        Ok(())
    }

    /// One piece of the result of an op that puts numbers in lanes.
    fn piece(&mut self, b: &mut Builder<'_>, op: Op, run: Run) -> Value {
        let result = b.results(op)[0];
        let first = b.operands(op)[0];
        let ty = piece_type(b.ty(result).scalar(), run.len());
        if let Some(insert) = b.cast::<Insert>(op) {
            let target = insert.target(b);
            let position = lane_at(insert.position(b));
            let old = self.pieces.slice(b, target, run.clone(), None);
            match run.contains(&position) {
                true if run.len() == 1 => first,
                true => Insert::create(b, first, old, position - run.start),
                false => old,
            }
        } else {
            let lanes = b.operands(op)[run].to_vec();
            if let [only] = lanes[..] {
                only
            } else {
                FromElements::build(b, &lanes, ty)
            }
        }
    }

    fn elementwise(&mut self, b: &mut Builder<'_>, op: Op) {
        let state = b.state(op);
        let results = b.results(op).to_vec();
        let mut elements: Vec<Type> = state
            .operands
            .iter()
            .chain(&results)
            .map(|&value| b.ty(value).scalar())
            .collect();
        elements.retain(|&element| element != Type::i1());
        // A mask is as wide as the numbers beside it. Logic on masks alone keeps the width of an
        // operand.
        let mask_lane = match elements.first() {
            Some(&element) => b.context().width(element).map(Type::int),
            None => state
                .operands
                .iter()
                .find_map(|&mask| self.pieces.mask_lane(mask)),
        };
        let is_native = mask_lane.is_some() && self.pieces.target.is_native(b, op);
        let fits = |lanes| {
            is_native
                && elements
                    .iter()
                    .chain(&mask_lane)
                    .all(|&element| self.pieces.target.holds(element, lanes))
        };
        let mut parts = Vec::new();
        for run in runs(b.ty(results[0]).lanes(), fits) {
            let mut part = state.clone();
            for operand in &mut part.operands {
                *operand = self.pieces.slice(b, *operand, run.clone(), mask_lane);
            }
            for ty in &mut part.result_types {
                *ty = piece_type(ty.scalar(), run.len());
            }
            parts.push(b.insert(part));
        }
        for (position, result) in results.into_iter().enumerate() {
            let pieces: Vec<Value> = parts
                .iter()
                .map(|&part| b.results(part)[position])
                .collect();
            self.pieces.define(b, result, &pieces, mask_lane);
        }
    }
}
