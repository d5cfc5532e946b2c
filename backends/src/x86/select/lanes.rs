//! Makes vectors of numbers, and moves lanes about.

use terrace_dialects::vector;
use terrace_dialects::x86::Opcode::*;
use terrace_dialects::x86::{Operand, Size};
use terrace_ir::prelude::*;

use super::operands::pooled;
use super::{Rules, Selector, Virtual, read};
use crate::x86::form::Form;

/// Most shuffles work within each part of this many bits.
const HALF_BITS: u32 = 128;
const XMM: Size = Size::Xmmword;
const YMM: Size = Size::Ymmword;

pub(super) fn rules(rules: &mut Rules) {
    rules.gives::<vector::Broadcast>(|s, op| s.broadcast(s.ir.operands(op)[0], s.result_form(op)));
    rules.gives::<vector::FromElements>(|s, op| {
        let lanes: Vec<Virtual> =
            s.ir.operands(op)
                .iter()
                .map(|&element| s.in_lowest_lane(element))
                .collect();
        s.gather(&lanes, s.result_form(op).bits)
    });
    rules.gives::<vector::Extract>(|s, op| {
        let (extract, form) = (vector::Extract::from_op_unchecked(op), s.result_form(op));
        let source = s.reg(extract.source(s.ir));
        let lowered = s.lower(
            source,
            lane_of(extract.position(s.ir).as_static()) * form.bits,
        );
        if form.is_integer() {
            s.transfer(
                lowered,
                Form {
                    is_float: true,
                    ..form
                },
            )
        } else {
            lowered
        }
    });
    rules.gives::<vector::Insert>(|s, op| {
        let (insert, form) = (vector::Insert::from_op_unchecked(op), s.result_form(op));
        let position = lane_of(insert.position(s.ir).as_static()) as usize;
        let choices = [
            s.broadcast(insert.value(s.ir), form),
            s.reg(insert.target(s.ir)),
        ];
        s.mix(form, choices, |lane| lane == position)
    });
    rules.gives::<vector::Shuffle>(|s, op| s.shuffle(vector::Shuffle::from_op_unchecked(op)));
}

/// Any lane does for an undefined one.
fn lane_of(position: Option<i64>) -> u32 {
    position.map_or(0, |lane| lane.max(0) as u32)
}

impl Selector<'_> {
    fn in_lowest_lane(&mut self, number: Value) -> Virtual {
        let (register, form) = (self.reg(number), self.form(number));
        if form.is_integer() {
            self.transfer(register, form)
        } else {
            register
        }
    }

    fn broadcast(&mut self, number: Value, form: Form) -> Virtual {
        if self.cpu.has(crate::x86::Feature::Avx2) {
            let opcode = match (form.is_float, form.bits, form.size()) {
                (true, 32, _) => Vbroadcastss,
                (true, _, YMM) => Vbroadcastsd,
                (true, ..) => Vmovddup,
                (false, ..) => {
                    form.lane_variant([Vpbroadcastb, Vpbroadcastw, Vpbroadcastd, Vpbroadcastq])
                }
            };
            let source = match self.foldable_load(number, form.lane().memory_size()) {
                Some(_) => self.source(number, form.lane().memory_size()),
                None => read(self.in_lowest_lane(number), XMM),
            };
            return self.def(opcode, form.size(), [source]);
        }
        let mut register = self.in_lowest_lane(number);
        for bits in [8, 16].into_iter().filter(|&bits| bits >= form.bits) {
            register = self.concatenate([register; 2], bits);
        }
        self.with_immediate(
            Pshufd,
            XMM,
            register,
            if form.bits == 64 { 0b01_00_01_00 } else { 0 },
        )
    }

    pub(super) fn upper_half(&mut self, register: Virtual) -> Virtual {
        self.def(
            Vextracti128,
            XMM,
            [read(register, YMM), Operand::Immediate(1)],
        )
    }

    /// Moves what starts at bit `start` to the bottom, as far as its 128-bit half goes.
    fn lower(&mut self, register: Virtual, start: u32) -> Virtual {
        let half = if start >= HALF_BITS {
            self.upper_half(register)
        } else {
            register
        };
        match start % HALF_BITS {
            0 => half,
            // This one needs no copy of its source.
            start if start.is_multiple_of(32) => {
                self.with_immediate(Pshufd, XMM, half, 0b11_10_01_00 >> (start / 16))
            }
            start => self.with_immediate(Psrldq, XMM, half, start / 8),
        }
    }

    /// The low `bits` of one register, followed by those of another.
    pub(super) fn concatenate(&mut self, [low, high]: [Virtual; 2], bits: u32) -> Virtual {
        match bits {
            HALF_BITS => self.def(
                Vinserti128,
                YMM,
                [read(low, YMM), read(high, XMM), Operand::Immediate(1)],
            ),
            _ => self.combine(
                Form::int(bits).lane_variant([Punpcklbw, Punpcklwd, Punpckldq, Punpcklqdq]),
                XMM,
                low,
                high,
            ),
        }
    }

    /// The vector of the lowest lane of each register.
    fn gather(&mut self, lanes: &[Virtual], bits: u32) -> Virtual {
        if let [only] = *lanes {
            return only;
        }
        let (low, high) = lanes.split_at(lanes.len() / 2);
        let halves = [low, high].map(|half| self.gather(half, bits));
        self.concatenate(halves, low.len() as u32 * bits)
    }

    /// The lanes of the first register that `takes_first` names, and otherwise those of the second.
    fn mix(
        &mut self,
        form: Form,
        [first, second]: [Virtual; 2],
        takes_first: impl Fn(usize) -> bool,
    ) -> Virtual {
        let size = form.size();
        if self.cpu.has(crate::x86::Feature::Avx2) && form.bits >= 32 {
            let dwords = (0..size.bytes() / 4)
                .filter(|dword| takes_first((dword * 32 / form.bits) as usize));
            let picks = Operand::Immediate(dwords.map(|dword| 1 << dword).sum());
            return self.def(
                Vpblendd,
                size,
                [read(second, size), read(first, size), picks],
            );
        }
        let mask = self.def(
            Movups,
            size,
            [pooled(size, form.bits, |lane| {
                if takes_first(lane) { u64::MAX } else { 0 }
            })],
        );
        self.blend(form, mask, [read(first, size), read(second, size)])
    }

    fn shuffle(&mut self, shuffle: vector::Shuffle) -> Virtual {
        let (sources, form) = (
            self.operands::<2>(shuffle.into()),
            self.result_form(shuffle.into()),
        );
        let split = self.form(sources[0]).lanes;
        let pick = |&lane: &i64| match lane_of(Some(lane)) {
            lane if lane < split => (sources[0], lane),
            lane => (sources[1], lane - split),
        };
        let picks: Vec<(Value, u32)> = shuffle.mask(self.ir).iter().map(pick).collect();
        self.pick_lanes(&picks, form)
    }

    /// The vector of the given lanes of at most two values.
    fn pick_lanes(&mut self, picks: &[(Value, u32)], form: Form) -> Virtual {
        let is_run = |picks: &[(Value, u32)]| {
            let (source, start) = picks[0];
            let follows = picks
                .iter()
                .zip(start..)
                .all(|(&pick, lane)| pick == (source, lane));
            follows && start.is_multiple_of(picks.len() as u32)
        };
        let ((first, start), (low, high)) = (picks[0], picks.split_at(picks.len() / 2));
        if is_run(picks) {
            let register = self.reg(first);
            return self.lower(register, start * form.bits);
        }
        if form.bits < 32 || is_run(low) && is_run(high) {
            let half = Form {
                lanes: form.lanes / 2,
                ..form
            };
            let halves = [low, high].map(|picks| self.pick_lanes(picks, half));
            return self.concatenate(halves, half.lanes * form.bits);
        }
        let permuted = self.permute(first, picks, form);
        let Some(&(second, _)) = picks.iter().find(|pick| pick.0 != first) else {
            return permuted;
        };
        let choices = [permuted, self.permute(second, picks, form)];
        self.mix(form, choices, |lane| {
            picks.get(lane).is_some_and(|pick| pick.0 == first)
        })
    }

    /// Puts lanes of at least 32 bits where `picks` wants them, as if all were of `source`.
    fn permute(&mut self, source: Value, picks: &[(Value, u32)], form: Form) -> Virtual {
        let (register, per_lane) = (self.reg(source), form.bits as usize / 32);
        let dword = |at: usize| {
            picks
                .get(at / per_lane)
                .map_or(0, |pick| pick.1 as usize * per_lane + at % per_lane)
        };
        if form.size().max(self.form(source).size()) == XMM {
            let order: usize = (0..4).map(|at| (dword(at) % 4) << (2 * at)).sum();
            return self.with_immediate(Pshufd, XMM, register, order as i64);
        }
        let order = self.def(Movups, YMM, [pooled(YMM, 32, |at| dword(at) as u64)]);
        self.combine(Vpermd, YMM, order, register)
    }
}
