//! Masked loads and stores.

use terrace_dialects::cfg;
use terrace_dialects::x86::Opcode::{self, Vmaskmovpd, Vmaskmovps};
use terrace_dialects::x86::Operand;
use terrace_ir::prelude::*;

use super::Rules;
use crate::x86::form::Form;

pub(super) fn rules(rules: &mut Rules) {
    rules.gives::<cfg::MaskedLoad>(|s, op| {
        let (load, form) = (cfg::MaskedLoad::from_op_unchecked(op), s.result_form(op));
        let (mask, address) = (s.arg(load.mask(s.ir)), s.address(load.pointer(s.ir), 0));
        s.def(
            masked_move(form),
            form.size(),
            [mask, Operand::Memory(address, form.size())],
        )
    });
    rules.does::<cfg::MaskedStore>(|s, op| {
        let store = cfg::MaskedStore::from_op_unchecked(op);
        let (form, address) = (s.form(store.value(s.ir)), s.address(store.pointer(s.ir), 0));
        let operands = [
            Operand::Memory(address, form.size()),
            s.arg(store.mask(s.ir)),
            s.arg(store.value(s.ir)),
        ];
        s.emit(masked_move(form), operands);
    });
}

fn masked_move(form: Form) -> Opcode {
    if form.bits == 64 {
        Vmaskmovpd
    } else {
        Vmaskmovps
    }
}
