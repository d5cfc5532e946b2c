//! The instructions that can work under a mask, and the blends that a mask can stand in for.

use terrace_dialects::x86::Opcode::{self, *};
use terrace_dialects::x86::{Inst, OffLanes, Operand, Reg, Shape, Size};
use terrace_ir::prelude::*;

/// The instructions that compute each lane from the same lane of their sources, for lanes of 8, 16,
/// 32 and 64 bits.
#[rustfmt::skip]
const LANEWISE: [&[Opcode]; 4] = [
    &[
        Paddb, Psubb, Pminsb, Pminub, Pmaxsb, Pmaxub, Pabsb,
        Paddsb, Paddusb, Psubsb, Psubusb, Pavgb,
        Vmovdqu8, Vpblendmb,
    ],
    &[
        Paddw, Psubw, Pminsw, Pminuw, Pmaxsw, Pmaxuw, Pabsw, Pmullw,
        Paddsw, Paddusw, Psubsw, Psubusw, Pavgw, Pmulhw, Pmulhuw,
        Vmovdqu16, Vpblendmw,
    ],
    &[
        Paddd, Psubd, Pminsd, Pminud, Pmaxsd, Pmaxud, Pabsd, Pmulld, Vpsllvd, Vpsrlvd, Vpsravd,
        Addps, Subps, Mulps, Divps, Minps, Maxps, Sqrtps, Roundps, Andps, Xorps, Cmpps, Cvtdq2ps, Cvttps2dq,
        Vfmadd231ps, Vfmadd213ps, Vfnmadd231ps, Vfnmadd213ps, Vfmsub231ps, Vfmsub213ps,
        Vmovdqu32, Vpblendmd,
    ],
    &[
        Paddq, Psubq, Vpminsq, Vpminuq, Vpmaxsq, Vpmaxuq, Vpabsq, Vpmullq, Vpsllvq, Vpsrlvq, Vpsravq,
        Addpd, Subpd, Mulpd, Divpd, Minpd, Maxpd, Sqrtpd, Roundpd, Cmppd,
        Vfmadd231pd, Vfmadd213pd, Vfnmadd231pd, Vfnmadd213pd, Vfmsub231pd, Vfmsub213pd,
        Vmovdqu64, Vpblendmq,
    ],
];

/// How an instruction divides its registers into lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Layout {
    /// The row of [`LANEWISE`].
    width: usize,
    size: Size,
}

impl Layout {
    /// That of `inst`, if it works lane by lane.
    pub(super) fn of(inst: &Inst) -> Option<Self> {
        let width = LANEWISE.iter().position(|row| row.contains(&inst.opcode))?;
        let size = inst.operands.iter().find_map(|operand| match *operand {
            Operand::Reg(_, size) if size != Size::Kmask => Some(size),
            _ => None,
        })?;
        Some(Self { width, size })
    }
}

pub(super) fn mask_of(inst: &Inst) -> Option<(Value, OffLanes)> {
    match *inst.operands.last()? {
        Operand::Mask(Reg::Use(mask, None), off) => Some((mask, off)),
        _ => None,
    }
}

pub(super) fn under(mask: Value, off: OffLanes) -> Operand {
    Operand::Mask(Reg::Use(mask, None), off)
}

pub(super) struct Blend {
    /// `None` for zeros.
    pub if_clear: Option<Operand>,
    pub if_set: Operand,
    pub mask: Value,
}

impl Blend {
    pub(super) fn of(inst: &Inst) -> Option<Self> {
        let (Vpblendmb | Vpblendmw | Vpblendmd | Vpblendmq) = inst.opcode else {
            return None;
        };
        let [_, if_clear, if_set, _] = inst.operands[..] else {
            return None;
        };
        let (mask, off) = mask_of(inst)?;
        Some(Self {
            if_clear: (off == OffLanes::Kept).then_some(if_clear),
            if_set,
            mask,
        })
    }
}

/// `inst` under `mask`, with `others` or else zeros in the lanes that are off.
pub(super) fn masked(mut inst: Inst, mask: Value, others: Option<Operand>) -> Option<Inst> {
    let off = match others {
        None => OffLanes::Zeroed,
        Some(others) if inst.opcode.shape() == Shape::Tied => {
            (inst.operands[1] == others).then_some(OffLanes::Kept)?
        }
        Some(Operand::Reg(reg, size)) => {
            inst.operands.push(Operand::Merged(reg, size));
            OffLanes::Kept
        }
        Some(_) => return None,
    };
    inst.operands.push(under(mask, off));
    Some(inst)
}

/// Whether the two work on the same lanes of registers of one size.
pub(super) fn have_same_lanes(first: &Inst, second: &Inst) -> bool {
    let layout = Layout::of(first);
    layout.is_some() && layout == Layout::of(second)
}
