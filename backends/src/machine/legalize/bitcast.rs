//! Casts between vectors of different lanes, which cost nothing within a register.
//!
//! ```text
//! bitcast (load p : vector<16xi8>) to vector<4xi32>   =>   load p : vector<4xi32>
//! bitcast [a, b] : vector<2xi16> to vector<1xi32>     =>   [extui a | extui b << 16]
//! ```

use terrace_dialects::arith::{Bitcast, OrI, ShLI, ShRUI};
use terrace_dialects::cfg::Load;
use terrace_dialects::vector::BitCast;
use terrace_ir::prelude::*;
use terrace_passes::narrowing::resize;

use super::expand::with;
use super::pieces::Pieces;
use super::{Legality, Run, piece_type, runs};

/// A load of the result of `cast`, if nothing else needs the load of its source.
pub(super) fn fold_into_load(b: &mut Builder<'_>, cast: BitCast) -> Option<Value> {
    let source = cast.source(b);
    let load = b.defined_by::<Load>(source)?;
    b.only_use(source)?;
    let mut state = b.state(load);
    state.result_types[0] = b.ty(cast.result(b));
    let retyped = Builder::before(b, load).insert(state);
    Some(b.results(retyped)[0])
}

/// Defines the pieces of the result of `cast`.
pub(super) fn split(b: &mut Builder<'_>, pieces: &mut Pieces<'_, impl Legality>, cast: BitCast) {
    let source = cast.source(b);
    let result = cast.result(b);
    let from = b.ty(source);
    let to = b.ty(result);
    // A group is one of the wider lanes, or the narrower ones that make it up.
    let groups = from.lanes().min(to.lanes());
    let lanes_of = |ty: Type, count: usize| count * ty.lanes() / groups;
    let target = pieces.target;
    let fits = |count| {
        let holds = |ty: Type| target.holds(ty.scalar(), lanes_of(ty, count));
        holds(from) && holds(to)
    };
    let mut parts = Vec::new();
    for run in runs(groups, fits) {
        let lanes: Run = lanes_of(from, run.start)..lanes_of(from, run.end);
        if run.len() > 1 {
            let piece = pieces.slice(b, source, lanes, None);
            let ty = piece_type(to.scalar(), lanes_of(to, run.len()));
            parts.push(BitCast::build(b, piece, ty));
            continue;
        }
        let numbers: Vec<Value> = lanes
            .map(|lane| pieces.slice(b, source, lane..lane + 1, None))
            .collect();
        let whole = join(b, &numbers);
        for position in 0..lanes_of(to, 1) {
            parts.push(take_part(b, whole, position, to.scalar()));
        }
    }
    pieces.define(b, result, &parts, None);
}

fn bits_of(ty: Type) -> u32 {
    ty.width().expect("the cast is verified")
}

fn reinterpret(b: &mut Builder<'_>, number: Value, ty: Type) -> Value {
    if b.ty(number) == ty {
        number
    } else {
        Bitcast::build(b, number, ty)
    }
}

/// The integer that has the bits of `numbers`, with the first lowest.
fn join(b: &mut Builder<'_>, numbers: &[Value]) -> Value {
    let bits = bits_of(b.ty(numbers[0]));
    let mut whole = None;
    for (&number, position) in numbers.iter().zip(0..) {
        let integer = reinterpret(b, number, Type::int(bits));
        let wide = resize(
            b,
            integer,
            bits * numbers.len() as u32,
            Signedness::Unsigned,
        );
        let placed = with(b, ShLI::build, wide, position * i64::from(bits));
        whole = Some(whole.map_or(placed, |lower| OrI::build(b, lower, placed)));
    }
    whole.expect("a group has a lane")
}

/// The number of type `ty` at that `position` within `whole`.
fn take_part(b: &mut Builder<'_>, whole: Value, position: usize, ty: Type) -> Value {
    let bits = bits_of(ty);
    let lowered = with(b, ShRUI::build, whole, position as i64 * i64::from(bits));
    let integer = resize(b, lowered, bits, Signedness::Unsigned);
    reinterpret(b, integer, ty)
}
