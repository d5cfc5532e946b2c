//! Vectors as lists of pieces, from which any run of lanes can be had.
//!
//! A piece is a number, or a vector that a register holds. A piece of `i1` lanes is a mask, whose
//! lanes are as wide in its register as those that were compared. It is used only beside lanes of
//! that width.
//!
//! Constants, broadcasts, loads and shuffles have no list. Just the runs that their users ask for are
//! made, so a load that is extended is split to feed the extensions.

use rustc_hash::FxHashMap;
use terrace_dialects::arith::{self, CmpI, ExtSI, IntPredicate, TruncI};
use terrace_dialects::vector::{Broadcast, Extract, FromElements};
use terrace_dialects::{cfg, llvm};
use terrace_ir::prelude::*;

use super::mask_registers::MaskRegisters;
use super::shared::{Pick, Shared, picks_of};
use super::shuffle::Shuffles;
use super::{Legality, Run, piece_type};

#[derive(Clone)]
struct Piece {
    run: Run,
    value: Value,
    /// The type of the lanes in its register.
    lane_type: Type,
}

pub(super) struct Pieces<'t, T> {
    pub target: &'t T,
    lists: FxHashMap<Value, Vec<Piece>>,
    /// The pieces of broadcasts, which are made where the broadcast was, and so stay outside loops.
    splats: FxHashMap<(Value, usize, Type), Value>,
    masks: MaskRegisters,
    pub shuffles: Shuffles,
    pub shared: Shared,
}

/// Whether the op gives no pieces, as any run of its lanes is made when it is asked for.
pub(super) fn is_made_on_demand(ir: &Ir, op: Op) -> bool {
    let kinds = ops![
        arith::Constant,
        Broadcast,
        cfg::Load,
        cfg::Undef,
        llvm::Undef
    ];
    kinds.contains(&ir.kind(op))
}

impl<'t, T: Legality> Pieces<'t, T> {
    pub(crate) fn new(ir: &Ir, target: &'t T) -> Self {
        Self {
            target,
            lists: FxHashMap::default(),
            splats: FxHashMap::default(),
            masks: MaskRegisters::default(),
            shuffles: Shuffles::default(),
            shared: Shared::new(ir),
        }
    }

    /// Says that `whole` is `values` in a row. Those that are masks have lanes of the type
    /// `mask_lane`.
    pub(crate) fn define(
        &mut self,
        ir: &Ir,
        whole: Value,
        values: &[Value],
        mask_lane: Option<Type>,
    ) {
        self.masks.define(ir, whole, values);
        let mut pieces = Vec::new();
        let mut start = 0;
        for &value in values {
            let ty = ir.ty(value);
            let lane_type = match mask_lane {
                Some(lane) if ty.scalar() == Type::i1() => lane,
                _ => ty.scalar(),
            };
            let run = start..start + ty.lanes();
            start = run.end;
            pieces.push(Piece {
                run,
                value,
                lane_type,
            });
        }
        self.lists.insert(whole, pieces);
    }

    /// The type of the lanes in which `mask` starts, if that is in a vector register.
    pub(crate) fn mask_lane(&self, mask: Value) -> Option<Type> {
        if let Some(picks) = self.shuffles.picks(mask) {
            let mut lanes = picks.iter().flatten();
            return lanes.find_map(|lane| self.mask_lane(lane.vector));
        }
        self.lists
            .get(&mask)?
            .first()
            .filter(|piece| piece.run.len() > 1)
            .map(|piece| piece.lane_type)
    }

    /// Some lanes of `whole` as one piece. A mask gets lanes of the type `mask_lane`. A number
    /// stands for all lanes.
    pub(crate) fn slice(
        &mut self,
        b: &mut Builder<'_>,
        whole: Value,
        run: Run,
        mask_lane: Option<Type>,
    ) -> Value {
        if self.target.has_mask_registers()
            && let Some(mask) = self.masks.slice(b, whole, run.clone())
        {
            return mask;
        }
        let element = b.ty(whole).scalar();
        let lane_type = match mask_lane {
            Some(lane) if element == Type::i1() && run.len() > 1 => lane,
            _ => element,
        };
        if let Some(piece) = self.containing(whole, run.start)
            && piece.run == run
            && (run.len() == 1 || piece.lane_type == lane_type)
        {
            return piece.value;
        }
        let Some(broadcast) = b.defined_by::<Broadcast>(whole) else {
            return self.make(b, whole, run, lane_type);
        };
        let key = (whole, run.len(), lane_type);
        if !self.splats.contains_key(&key) {
            let source = broadcast.source(b);
            let splat = self.make(&mut Builder::before(b, broadcast), source, run, lane_type);
            self.splats.insert(key, splat);
        }
        self.splats[&key]
    }

    fn make(&mut self, b: &mut Builder<'_>, whole: Value, run: Run, lane_type: Type) -> Value {
        let is_mask = lane_type != b.ty(whole).scalar();
        let ty = piece_type(lane_type, run.len());
        let numbers = self.numbers(b, whole, run, lane_type);
        if !is_mask {
            return numbers;
        }
        let zero = arith::int(b, 0, ty);
        CmpI::build(b, IntPredicate::Slt, numbers, zero)
    }

    fn containing(&self, whole: Value, lane: usize) -> Option<Piece> {
        let list = self.lists.get(&whole)?;
        list.get(list.partition_point(|piece| piece.run.end <= lane))
            .cloned()
    }

    /// Some lanes of `whole` as numbers of the type `lane_type`, to which an `i1` is sign-extended.
    pub(super) fn numbers(
        &mut self,
        b: &mut Builder<'_>,
        whole: Value,
        run: Run,
        lane_type: Type,
    ) -> Value {
        let element = b.ty(whole).scalar();
        let ty = piece_type(lane_type, run.len());
        if let Some(AttrKind::Dense(lanes)) = b.constant(whole).map(Attr::kind) {
            let bits = run.map(|lane| {
                if lane_type == element {
                    lanes.get(lane)
                } else {
                    lanes.get(lane).wrapping_neg()
                }
            });
            return constant(b, ty, bits.collect());
        }
        if b.ty(whole) == element {
            let number = resize(b, whole, lane_type);
            return if run.len() == 1 {
                number
            } else {
                Broadcast::build(b, number, ty)
            };
        }
        if let Some(broadcast) = b.defined_by::<Broadcast>(whole) {
            let source = broadcast.source(b);
            return self.numbers(&mut Builder::before(b, broadcast), source, run, lane_type);
        }
        if let Some(load) = b.defined_by::<cfg::Load>(whole) {
            if run.len() > 1 && lane_type != element {
                return self.lane_by_lane(b, whole, run, lane_type);
            }
            let loaded = self.shared.load(b, load, run);
            return resize(b, loaded, lane_type);
        }
        if self.shuffles.picks(whole).is_some() {
            return self.shuffled(b, whole, run, lane_type);
        }
        let Some(piece) = self.containing(whole, run.start) else {
            return cfg::Undef::build(b, ty);
        };
        let within = run.start - piece.run.start..run.end - piece.run.start;
        if run.len() == 1 {
            if piece.run.len() == 1 {
                return resize(b, piece.value, lane_type);
            }
            let source = resize(b, piece.value, piece.lane_type);
            let number = Extract::create(b, source, within.start);
            return resize(b, number, lane_type);
        }
        if run.end <= piece.run.end && self.target.holds(piece.lane_type, run.len()) {
            let source = resize(b, piece.value, piece.lane_type);
            let picks: Vec<Pick> = picks_of(source, within).collect();
            let part = self.shared.shuffle(b, &picks);
            let resized = resize(b, part, lane_type);
            if resized == part
                || b.defining_op(resized)
                    .is_some_and(|cast| self.target.is_native(b, cast))
            {
                return resized;
            }
            if let Some(cast) = b.defining_op(resized) {
                b.erase_op(cast).expect("nothing uses the cast");
            }
        }
        let half = run.len() / 2;
        if run.end > piece.run.end && piece.run.len() > 1 && self.target.holds(lane_type, half) {
            let mut picks = Vec::new();
            for start in [run.start, run.start + half] {
                let part = self.numbers(b, whole, start..start + half, lane_type);
                picks.extend(picks_of(part, 0..half));
            }
            return self.shared.shuffle(b, &picks);
        }
        self.lane_by_lane(b, whole, run, lane_type)
    }

    /// The same as [`numbers`](Self::numbers), for several lanes that are fetched one at a time.
    pub(super) fn lane_by_lane(
        &mut self,
        b: &mut Builder<'_>,
        whole: Value,
        run: Run,
        lane_type: Type,
    ) -> Value {
        let ty = piece_type(lane_type, run.len());
        let lanes: Vec<Value> = run
            .map(|lane| self.numbers(b, whole, lane..lane + 1, lane_type))
            .collect();
        FromElements::build(b, &lanes, ty)
    }
}

/// Sign-extends or truncates the lanes of `value` to `element`, unless they have that type.
fn resize(b: &mut Builder<'_>, value: Value, element: Type) -> Value {
    let from = b.ty(value);
    match from.scalar().width().cmp(&element.width()) {
        std::cmp::Ordering::Less => ExtSI::build(b, value, from.with_scalar(element)),
        std::cmp::Ordering::Equal => value,
        std::cmp::Ordering::Greater => TruncI::build(b, value, from.with_scalar(element)),
    }
}

fn constant(b: &mut Builder<'_>, ty: Type, bits: Vec<u64>) -> Value {
    let value = match (ty.as_vector(), ty.as_float()) {
        (Some(_), _) => Attr::dense(ty, bits),
        (None, Some(kind)) => Float::from_bits(bits[0], kind).to_attr(),
        (None, None) => Attr::int(bits[0], ty),
    };
    arith::Constant::build(b, value)
}
