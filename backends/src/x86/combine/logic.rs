//! Ternary logic: two bitwise instructions as one, which takes a truth table.
//!
//! ```text
//! t = pand a, b;  pxor t, c   =>   vpternlogd a, b, c, 0x6a
//! ```

use terrace_dialects::x86::Opcode::{self, *};
use terrace_dialects::x86::{Inst, Operand, Size};
use terrace_ir::prelude::*;

use super::Code;

/// The truth tables of the three operands themselves.
const COLUMNS: [u8; 3] = [0xf0, 0xcc, 0xaa];

/// What `opcode` does to two truth tables, if it is bitwise logic.
fn function_of(opcode: Opcode) -> Option<fn(u8, u8) -> u8> {
    match opcode {
        Pand | Andps => Some(|x, y| x & y),
        Andnps => Some(|x, y| !x & y),
        Por | Orps => Some(|x, y| x | y),
        Pxor | Xorps => Some(|x, y| x ^ y),
        _ => None,
    }
}

pub(super) fn form_ternary_logic(code: &mut Code<'_>) -> Result {
    for result in code.results() {
        let Some((op, outer)) = code.definition(result) else {
            continue;
        };
        if let Some((inner, joined)) = (0..2).find_map(|side| join(code, op, &outer, side)) {
            code.absorb(op, inner, &joined)?;
        }
    }
    Ok(())
}

/// The op that gives the source of `outer` on this `side`, and the instruction that does both.
fn join(code: &Code<'_>, op: Op, outer: &Inst, side: usize) -> Option<(Op, Inst)> {
    let outer_function = function_of(outer.opcode)?;
    let [destination, lhs, rhs] = outer.operands[..] else {
        return None;
    };
    let [computed, other] = if side == 0 { [lhs, rhs] } else { [rhs, lhs] };
    let (inner_op, inner) = code.private_definition(computed, op)?;
    let inner_function = function_of(inner.opcode)?;
    let [inner_destination, first, second] = inner.operands[..] else {
        return None;
    };
    if inner_destination != destination || computed == other {
        return None;
    }

    // Only the last operand can be in memory.
    let [a, b, c] = COLUMNS;
    let (sources, inner_table, other_table) = match (second.address(), other.address()) {
        (None, _) => ([first, second, other], inner_function(a, b), c),
        (Some(_), None) => ([first, other, second], inner_function(a, c), b),
        (Some(_), Some(_)) => return None,
    };
    let table = match side {
        0 => outer_function(inner_table, other_table),
        _ => outer_function(other_table, inner_table),
    };
    let opcode = match sources[2] {
        Operand::Broadcast(_, Size::Qword) => Vpternlogq,
        _ => Vpternlogd,
    };
    let table = Operand::Immediate(table.into());
    let operands = [destination, sources[0], sources[1], sources[2], table];
    Some((inner_op, Inst::new(opcode, operands)))
}
