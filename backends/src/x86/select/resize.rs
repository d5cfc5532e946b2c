//! Widens and narrows integer lanes.
//!
//! ```text
//! extui (shuffle x [1, 3, 5, ...])                  =>   psrlw x, 8
//! concatenate (trunci (clamp a)), (trunci (clamp b))   =>   packsswb a, b;  vpermq
//! ```

use terrace_dialects::arith::{self, IndexCast, IndexCastUI, MaxSI, MinSI, MinUI, TruncI};
use terrace_dialects::llvm::abi::Extension::{self, Sign};
use terrace_dialects::vector::Shuffle;
use terrace_dialects::x86::Opcode::{self, *};
use terrace_dialects::x86::{Operand, Size};
use terrace_ir::prelude::*;

use super::lane_ranges::{Range, is_within, signed_range, unsigned_range};
use super::operands::pooled;
use super::packed::tests_sign;
use super::shuffle::{BLOCK, Lanes, Mask, Pick, Plan, plan};
use super::{Feature, Selector, read};
use crate::machine::{Select, Table, VReg};
use crate::selection_table;

pub(super) const RULES: Table<Selector> = selection_table! { |s: Selector|
    arith::ExtSI | IndexCast | TruncI (vector(x)) => s.resize_lanes(x, Sign);
    arith::ExtUI | IndexCastUI (vector(x)) => s.resize_lanes(x, Extension::Zero);
    Shuffle(..) if s.truncated(s.result()).is_some() => s.truncate();
    arith::CmpI(vector(x), _) as compare if s.tests_mask(compare) => s.reg(x);
};

/// The numbers that a pack leaves as they are.
#[derive(Clone, Copy, PartialEq)]
enum Saturation {
    Signed,
    Unsigned,
}

impl Saturation {
    fn range(self, bits: u32) -> Range {
        match self {
            Self::Signed => signed_range(bits),
            Self::Unsigned => unsigned_range(bits),
        }
    }
}

/// A register on the way to narrower lanes.
#[derive(Clone)]
struct Packed {
    register: VReg,
    /// The lane of the result that each of its lanes is.
    lanes: Vec<Option<usize>>,
}

fn extension_opcode(from: u32, to: u32, extension: Extension) -> Opcode {
    let [signed, unsigned] = match (from, to) {
        (8, 16) => [Pmovsxbw, Pmovzxbw],
        (8, 32) => [Pmovsxbd, Pmovzxbd],
        (8, _) => [Pmovsxbq, Pmovzxbq],
        (16, 32) => [Pmovsxwd, Pmovzxwd],
        (16, _) => [Pmovsxwq, Pmovzxwq],
        _ => [Pmovsxdq, Pmovzxdq],
    };
    if extension == Sign { signed } else { unsigned }
}

impl Selector {
    /// Whether `compare` tests the signs of lanes that are all ones or all zeros, as those of a mask
    /// that has been moved or resized are.
    fn tests_mask(&self, compare: arith::CmpI) -> bool {
        let lanes = || self.lane_range(compare.lhs(&self.ir));
        tests_sign(&self.ir, compare) && is_within(&lanes(), &signed_range(1))
    }

    fn resize_lanes(&mut self, value: Value, extension: Extension) -> VReg {
        match self.ty(value).bits.cmp(&self.result_ty().bits) {
            std::cmp::Ordering::Less => self.extend(value, extension),
            std::cmp::Ordering::Equal => self.reg(value),
            std::cmp::Ordering::Greater => self.truncate(),
        }
    }

    /// Whether the present op can do the work of the one that defines `value` in its stead.
    fn can_absorb(&self, value: Value) -> bool {
        self.ir.only_use(value).is_some() && self.is_in_same_loop(value)
    }

    fn extend(&mut self, value: Value, extension: Extension) -> VReg {
        let from = self.ty(value);
        let to = self.result_ty();
        if let Some(extended) = self.extend_by_shuffle(value, extension) {
            return extended;
        }
        let lanes_read = to.size().bytes() * 8 / to.bits;
        let source = self.source(value, Size::holding(lanes_read * from.bits));
        let opcode = extension_opcode(from.bits, to.bits, extension);
        self.def(opcode, to.size(), [source])
    }

    /// Moves the narrow lanes straight into the wide ones, if there is no instruction to extend
    /// them, or if that saves on the shuffle which they come from.
    fn extend_by_shuffle(&mut self, value: Value, extension: Extension) -> Option<VReg> {
        let from = self.ty(value);
        let to = self.result_ty();
        let has_instruction = self.has(Feature::Sse41);
        let Lanes { sources, picks } = match self.ir.defined_by::<Shuffle>(value) {
            _ if extension == Sign && to.bits == 64 => return None,
            Some(shuffle) if self.can_absorb(value) && self.truncated(value).is_none() => {
                self.lanes_of(shuffle)
            }
            _ if has_instruction => return None,
            _ => Lanes {
                sources: vec![value],
                picks: (0..from.lanes as usize)
                    .map(|lane| Pick::Of(0, lane))
                    .collect(),
            },
        };
        let size = self.working_size(&sources);
        let bytes = from.bits as usize / 8;
        let ratio = (to.bits / from.bits) as usize;
        // A signed number goes to the top of its lane, from where a shift brings it down.
        let (place, filler) = match extension {
            Sign => (ratio - 1, Pick::Any),
            _ => (0, Pick::Zero),
        };
        let mut spread = vec![filler; picks.len() * ratio];
        for (lane, &pick) in picks.iter().enumerate() {
            spread[lane * ratio + place] = pick;
        }
        let direct = plan(&Mask::of_lanes(size, bytes, &spread), self.cpu);
        let narrow = plan(&Mask::of_lanes(size, bytes, &picks), self.cpu);
        let shift_cost = if extension == Sign {
            Plan::SHIFT_COST
        } else {
            0
        };
        if has_instruction && direct.cost() + shift_cost >= narrow.cost() + Plan::CROSSING_COST {
            return None;
        }
        let moved = self.shuffle_values(&direct, &sources);
        if extension != Sign {
            return Some(moved);
        }
        let shift = if to.bits == 16 { Psraw } else { Psrad };
        Some(self.with_immediate(shift, to.size(), moved, to.bits - from.bits))
    }

    /// The vectors of one type whose lanes `value` has in a row, if it truncates them.
    fn truncated(&self, value: Value) -> Option<Vec<Value>> {
        let ir = &self.ir;
        let op = ir.defining_op(value)?;
        if ops![TruncI, IndexCast, IndexCastUI].contains(&ir.kind(op)) {
            let source = ir.operands(op)[0];
            return (self.ty(source).bits > self.ty(value).bits).then(|| vec![source]);
        }
        let shuffle = ir.cast::<Shuffle>(op)?;
        let halves: [Value; 2] = self.operands(op);
        let is_half =
            |&half: &Value| self.ty(half) == self.ty(value).half() && self.can_absorb(half);
        let is_in_order = shuffle
            .mask(ir)
            .iter()
            .zip(0..)
            .all(|(&pick, at)| pick == at);
        if !is_in_order || !halves.iter().all(is_half) {
            return None;
        }
        let sources = [self.truncated(halves[0])?, self.truncated(halves[1])?].concat();
        let ty = self.ty(sources[0]);
        let is_uniform = sources.iter().all(|&source| self.ty(source) == ty);
        (is_uniform && self.ty(value).memory_size() <= ty.memory_size()).then_some(sources)
    }

    /// The result of the present op, which is [truncated](Self::truncated).
    fn truncate(&mut self) -> VReg {
        let sources = self
            .truncated(self.result())
            .expect("the rule has checked it");
        let from = self.ty(sources[0]);
        let bits = self.result_ty().bits;
        let fits = |saturation: &Saturation| {
            let can_pack = *saturation == Saturation::Signed || self.has_unsigned_pack(bits);
            let range = saturation.range(bits);
            can_pack
                && sources
                    .iter()
                    .all(|&it| is_within(&self.lane_range(it), &range))
        };
        let saturation = [Saturation::Signed, Saturation::Unsigned]
            .into_iter()
            .find(fits);
        let saturation = saturation.filter(|_| from.bits < 64);
        let has_clamp = |it| self.unclamped(sources[0], it) != sources[0];
        let prefers_shuffle = match sources.len() {
            _ if bits == 32 => true,
            _ if !self.has(Feature::Ssse3) => false,
            1 => !saturation.is_some_and(has_clamp),
            2 => saturation.is_none(),
            _ => false,
        };
        if !prefers_shuffle {
            return self.pack(&sources, saturation);
        }
        let ratio = (from.bits / bits) as usize;
        let lanes = from.lanes as usize;
        let low_part = |lane| Pick::Of(lane / lanes, lane % lanes * ratio);
        let picks: Vec<Pick> = (0..lanes * sources.len()).map(low_part).collect();
        let mask = Mask::of_lanes(from.size(), bits as usize / 8, &picks);
        self.shuffle_values(&plan(&mask, self.cpu), &sources)
    }

    fn has_unsigned_pack(&self, bits: u32) -> bool {
        bits == 8 || self.has(Feature::Sse41)
    }

    /// `value` without the minima and maxima that saturation does as well.
    fn unclamped(&self, mut value: Value, saturation: Saturation) -> Value {
        let ir = &self.ir;
        let (low, high) = saturation.range(self.result_ty().bits).into_inner();
        while let Some(op) = ir.defining_op(value)
            && let [mut inner, mut bound] = *ir.operands(op)
        {
            if arith::splat_int(ir, inner).is_some() {
                std::mem::swap(&mut inner, &mut bound);
            }
            let bound = arith::splat_int(ir, bound);
            let is_natural = || *self.lane_range(inner).start() >= 0;
            let is_minimum = ir.is::<MinSI>(op) || ir.is::<MinUI>(op) && is_natural();
            if !(is_minimum && bound == Some(high) || ir.is::<MaxSI>(op) && bound == Some(low)) {
                break;
            }
            value = inner;
        }
        value
    }

    /// Halves the lanes of pairs of registers until they are narrow enough, and then sorts them.
    /// The `sources` fit the result's lanes under the `known` saturation.
    fn pack(&mut self, sources: &[Value], known: Option<Saturation>) -> VReg {
        let from = self.ty(sources[0]);
        let to = self.result_ty();
        let size = from.size();
        let mut parts = Vec::new();
        for (number, &source) in sources.iter().enumerate() {
            let value = known.map_or(source, |it| self.unclamped(source, it));
            let count = from.lanes as usize;
            let mut lanes: Vec<_> = (0..count).map(|lane| Some(number * count + lane)).collect();
            lanes.resize((size.bytes() * 8 / from.bits) as usize, None);
            let register = self.reg(value);
            parts.push(Packed { register, lanes });
        }
        let mut bits = from.bits;
        if bits == 64 {
            parts = self.pack_pairs(&parts, Shufps, size);
            bits = 32;
        }
        let saturation = known.unwrap_or_else(|| self.clear_high_bits(&mut parts, bits, size));
        while bits > to.bits {
            // An earlier step keeps all that the last one does.
            let is_unsigned = saturation == Saturation::Unsigned && bits == 2 * to.bits;
            let [signed, unsigned] = match bits {
                16 => [Packsswb, Packuswb],
                _ => [Packssdw, Packusdw],
            };
            parts = self.pack_pairs(&parts, if is_unsigned { unsigned } else { signed }, size);
            bits /= 2;
        }
        let Packed { register, lanes } = &parts[0];
        let place = |lane| lanes.iter().position(|&it| it == Some(lane));
        let places = (0..to.lanes as usize).filter_map(place);
        let order: Vec<Pick> = places.map(|place| Pick::Of(0, place)).collect();
        self.shuffle_registers(
            &Mask::of_lanes(size, bits as usize / 8, &order),
            &[*register],
        )
    }

    /// Makes lanes of so many `bits` fit those of the result, and says in which way.
    fn clear_high_bits(&mut self, parts: &mut [Packed], bits: u32, size: Size) -> Saturation {
        let kept = self.result_ty().bits;
        if self.has_unsigned_pack(kept) {
            let low_bits = pooled(size, bits, |_| (1 << kept) - 1);
            for part in parts {
                part.register = self.def(Pand, size, [read(part.register, size), low_bits]);
            }
            return Saturation::Unsigned;
        }
        for part in parts {
            let raised = self.with_immediate(Pslld, size, part.register, kept);
            part.register = self.with_immediate(Psrad, size, raised, kept);
        }
        Saturation::Signed
    }

    /// A register without a partner is paired with itself.
    fn pack_pairs(&mut self, parts: &[Packed], opcode: Opcode, size: Size) -> Vec<Packed> {
        const EVEN_DWORDS: i64 = 0b10_00_10_00;
        let mut packed = Vec::new();
        for pair in parts.chunks(2) {
            let low = &pair[0];
            let high = &pair[pair.len() - 1];
            let mut operands = vec![read(low.register, size), read(high.register, size)];
            if opcode == Shufps {
                operands.push(Operand::Immediate(EVEN_DWORDS));
            }
            let block = low.lanes.len() * BLOCK / size.bytes() as usize;
            let blocks = low.lanes.chunks(block).zip(high.lanes.chunks(block));
            packed.push(Packed {
                register: self.def(opcode, size, operands),
                lanes: blocks
                    .flat_map(|(low, high)| [low, high].concat())
                    .collect(),
            });
        }
        packed
    }
}
