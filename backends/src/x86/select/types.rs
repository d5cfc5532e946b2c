//! Gives each value its [`MachineType`], and refuses the vectors that `x86-legalize` would not
//! leave.

use terrace_dialects::{cfg, vector};
use terrace_ir::prelude::*;

use super::{Selector, is_native};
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
            // A mask is as wide as the lanes that were compared.
            if ty.is_vector() && ty.bits == 1 && ir.has_trait(op, Trait::Elementwise) {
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
        if !vectors().all(|value| self.ty(value).fits(self.cpu)) {
            return false;
        }
        let is_boolean = |value: Value| ir.ty(value).scalar() == Type::i1();
        let is_like_last =
            |value| self.ty(value).bits == last.bits && self.ty(value).lanes == last.lanes;
        if ir.has_trait(op, Trait::Elementwise) {
            let takes_mask = is_boolean(ir.operands(op)[0]);
            is_native(ir, op, self.cpu) && (!takes_mask || values().all(is_like_last))
        } else if ops![cfg::MaskedLoad, cfg::MaskedStore, vector::Reduce].contains(&ir.kind(op)) {
            let has_masks = self
                .cpu
                .has_masked_access(Type::int(last.bits), last.lanes as usize);
            has_masks && vectors().all(is_like_last)
        } else {
            !vectors().any(is_boolean)
        }
    }
}
