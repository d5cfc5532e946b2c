//! What the selector has to know before it starts, and the errors for what it cannot compile.

use terrace_dialects::{cfg, func, vector};
use terrace_ir::prelude::*;

use super::{Rules, call, is_native};
use crate::legalize::{Target, is_boundary};
use crate::x86::Cpu;
use crate::x86::abi::STACK_ALIGNMENT;
use crate::x86::form::Form;

/// Larger buffers are taken from the stack while the function runs.
const MAX_LOCAL_BYTES: u32 = 1 << 28;

#[derive(Default)]
pub(super) struct Survey {
    pub forms: SideTable<Value, Form>,
    /// Two ops have the same number if they are in one block, and nothing between them writes memory.
    pub epochs: SideTable<Op, u32>,
    /// Where each buffer of a fixed size is among the locals.
    pub buffers: SideTable<Value, Option<i32>>,
    pub local_bytes: u32,
}

/// Whether the op needs code even if nothing uses its results.
pub(super) fn has_effect(ir: &Ir, op: Op) -> bool {
    let is_idle =
        ir.has_trait(op, Trait::Pure) || ir.is::<cfg::Load>(op) || ir.is::<cfg::Alloca>(op);
    !is_idle || ir.has_trait(op, Trait::Terminator)
}

impl Survey {
    pub fn new(ir: &Ir, order: &[Block], cpu: Cpu) -> Result<Self> {
        let (mut survey, mut epoch) = (Self::default(), 0);
        let signature = ir
            .signature(ir.root())
            .filter(|_| ir.is::<func::Func>(ir.root()));
        let signature =
            signature.ok_or_else(|| ir.error(ir.root(), "cannot be compiled for x86-64"))?;
        signature
            .results
            .iter()
            .try_for_each(|&ty| form_of(ir, ir.root(), ty).map(drop))?;
        for &block in order {
            for &arg in ir.args(block) {
                let form = form_of(ir, ir.root(), ir.ty(arg))?;
                let is_held =
                    block == order[0] || ir.ty(arg).as_vector().is_none() || form.fits(cpu);
                ensure!(
                    ir,
                    ir.root(),
                    is_held,
                    "has a block that takes '{}': run 'x86-legalize' first",
                    ir.ty(arg)
                );
                survey.forms[arg] = form;
            }
            for op in ir.ops(block) {
                survey.epochs[op] = epoch;
                epoch += u32::from(has_effect(ir, op));
                if has_effect(ir, op) || ir.results(op).iter().any(|&result| ir.is_used(result)) {
                    survey.check(ir, op, cpu)?;
                }
                if let Some(alloca) = ir
                    .cast::<cfg::Alloca>(op)
                    .filter(|alloca| alloca.may_be_in_frame(ir))
                {
                    survey.place_buffer(ir, alloca);
                }
            }
        }
        Ok(survey)
    }

    fn check(&mut self, ir: &Ir, op: Op, cpu: Cpu) -> Result {
        let needs_legalizing = "run 'x86-legalize' first";
        ensure!(
            ir,
            op,
            !cpu.lacks(ir, op),
            "has no instruction on {cpu}: {needs_legalizing}"
        );
        ensure!(
            ir,
            op,
            Rules::find(ir, op).is_some() && call::has_sound_pieces(ir, op, cpu),
            "cannot be compiled for x86-64"
        );
        for &result in ir.results(op) {
            let mut form = form_of(ir, op, ir.ty(result))?;
            if form.is_vector() && form.bits == 1 && ir.has_trait(op, Trait::Elementwise) {
                form.bits = ir
                    .operands(op)
                    .last()
                    .map_or(1, |&last| self.forms[last].bits);
            }
            self.forms[result] = form;
        }
        let is_legal = is_boundary(ir, op) || self.has_legal_vectors(ir, op, cpu);
        ensure!(
            ir,
            op,
            is_legal,
            "has no instruction for these vectors on {cpu}: {needs_legalizing}"
        );
        Ok(())
    }

    fn has_legal_vectors(&self, ir: &Ir, op: Op, cpu: Cpu) -> bool {
        let values = || ir.operands(op).iter().chain(ir.results(op)).copied();
        let vectors = || values().filter(|&value| ir.ty(value).as_vector().is_some());
        let Some(last) = vectors().next_back() else {
            return true;
        };
        let is_boolean = |value: Value| ir.ty(value).scalar() == Type::i1();
        let layout = |value: Value| (self.forms[value].bits, self.forms[value].lanes);
        let fits_op = match ir.has_trait(op, Trait::Elementwise) {
            true if is_boolean(ir.operands(op)[0]) => {
                is_native(ir, op, cpu) && values().all(|value| layout(value) == layout(last))
            }
            true => is_native(ir, op, cpu),
            false
                if ops![cfg::MaskedLoad, cfg::MaskedStore, vector::Reduce]
                    .contains(&ir.kind(op)) =>
            {
                let (bits, lanes) = layout(last);
                cpu.masks(Type::int(bits), lanes as usize)
                    && vectors().all(|value| layout(value) == layout(last))
            }
            false => !vectors().any(is_boolean),
        };
        fits_op && vectors().all(|value| self.forms[value].fits(cpu))
    }

    fn place_buffer(&mut self, ir: &Ir, alloca: cfg::Alloca) {
        // The frame is aligned to 16 bytes. A buffer that needs more gets room to be moved up in.
        let slack = (alloca.alignment(ir) - i64::from(STACK_ALIGNMENT)).max(0);
        let size = ir
            .constant_int(alloca.size(ir))
            .filter(|&size| size >= 0)
            .and_then(|size| size.checked_add(slack));
        let room = i64::from(MAX_LOCAL_BYTES.saturating_sub(self.local_bytes));
        if let Some(size) = size.filter(|&size| size < room && ir.is_used(alloca.result(ir))) {
            self.buffers[alloca.result(ir)] = Some(self.reserve(size as u32));
        }
    }

    /// Adds `bytes` to the locals, and returns where they start.
    pub fn reserve(&mut self, bytes: u32) -> i32 {
        let start = self.local_bytes;
        self.local_bytes += bytes.max(1).next_multiple_of(STACK_ALIGNMENT);
        start as i32
    }
}

fn form_of(ir: &Ir, op: Op, ty: Type) -> Result<Form> {
    Form::of(ty).ok_or_else(|| {
        ir.error(
            op,
            format_args!("cannot be compiled for x86-64, which has no '{ty}'"),
        )
    })
}
