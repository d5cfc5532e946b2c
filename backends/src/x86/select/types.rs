//! Gives each value its [`MachineType`], and refuses the vectors that `x86-legalize` would not
//! leave.

use terrace_dialects::{arith, cfg, vector};
use terrace_ir::prelude::*;

use super::masks::is_run_of_lanes;
use super::{Feature, Selector, has_indexed_instruction, is_native};
use crate::machine::{Legality, is_boundary};
use crate::x86::machine_type::MachineType;

/// The engine reports the types that x86 does not have, before any of these is looked at.
pub(super) fn of_block_arguments(ir: &Ir) -> SideTable<Value, MachineType> {
    let mut types = SideTable::default();
    for &arg in ir.blocks(ir.body_region()).flat_map(|block| ir.args(block)) {
        types[arg] = MachineType::of(ir.ty(arg)).unwrap_or_default();
    }
    types
}

impl Selector {
    pub(super) fn infer_types(&mut self, op: Op) -> Result {
        let ir = &self.selection.ir;
        for &result in ir.results(op) {
            let mut ty = MachineType::of(ir.ty(result)).expect("the engine has checked it");
            // In a vector register, a mask is as wide as the lanes that were compared.
            let is_wide_mask = ty.is_bit_mask() && !self.cpu.has(Feature::Avx512);
            if is_wide_mask && ir.has_trait(op, Trait::Elementwise) {
                ty.bits = ir
                    .operands(op)
                    .last()
                    .map_or(1, |&last| self.types[last].bits);
            }
            self.types[result] = ty;
        }
        if is_boundary(ir, op) || self.has_legal_vectors(op) {
            return Ok(());
        }
        let cpu = self.cpu;
        let message =
            format!("has no instruction for these vectors on {cpu}: run 'x86-legalize' first");
        Err(ir.error(op, message))
    }

    fn has_legal_vectors(&self, op: Op) -> bool {
        let ir = &self.ir;
        let values = || ir.operands(op).iter().chain(ir.results(op)).copied();
        let vectors = || values().filter(|&value| ir.ty(value).as_vector().is_some());
        let Some(last) = vectors().next_back().map(|value| self.ty(value)) else {
            return true;
        };
        if !vectors().all(|value| self.is_in_one_register(self.ty(value))) {
            return false;
        }
        let is_boolean = |value: Value| ir.ty(value).scalar() == Type::i1();
        let is_like_last = |value| {
            let ty = self.ty(value);
            ty.lanes == last.lanes && (ty.bits == last.bits || self.has(Feature::Avx512))
        };
        let is = |kinds: &[OpKind]| kinds.contains(&ir.kind(op));
        if ir.has_trait(op, Trait::Elementwise) {
            let takes_mask = is_boolean(ir.operands(op)[0]);
            is_native(ir, op, self.cpu) && (!takes_mask || values().all(is_like_last))
        } else if is(&ops![cfg::MaskedLoad, cfg::MaskedStore]) {
            let data = vectors().find(|&value| !is_boolean(value));
            let lanes = last.lanes as usize;
            data.is_some_and(|data| self.cpu.has_masked_access(ir.ty(data).scalar(), lanes))
                && vectors().all(is_like_last)
        } else if is(&ops![cfg::Gather, cfg::Scatter]) {
            has_indexed_instruction(ir, op, last.lanes as usize, self.cpu)
                && vectors().filter(|&it| is_boolean(it)).all(is_like_last)
        } else if let Some(shuffle) = ir.cast::<vector::Shuffle>(op)
            && last.is_bit_mask()
        {
            is_run_of_lanes(ir, shuffle)
        } else {
            let makes_bit_mask =
                is(&ops![arith::Constant, vector::Broadcast]) && last.is_bit_mask();
            makes_bit_mask || is(&ops![vector::Reduce]) || !vectors().any(is_boolean)
        }
    }

    fn is_in_one_register(&self, ty: MachineType) -> bool {
        if ty.is_bit_mask() {
            return self.has(Feature::Avx512)
                && ty.lanes.is_power_of_two()
                && ty.lanes <= u64::BITS;
        }
        ty.fits(self.cpu)
    }
}
