//! Instructions that have two forms, of which either may give fewer packets.
//!
//! ```text
//! r0 = mux(p0,r1,r2)                      or   if (p0) r0 = r1;  if (!p0) r0 = r2
//! p0 = cmp.eq(r1,r2);  if (p0) jump L     or   if (cmp.eq(r1.new,r2)) jump L
//! ```

use terrace_dialects::hexagon::{Class, Inst, Opcode, Operand, Role};

use super::schedule::{Packet, schedule};
use super::slots::word_count;
use crate::hexagon::code::{Line, Registers, mask};

/// In longer code, all multiplexers take the same form.
const MAX_TUNED_LINES: usize = 40;

/// Fewer packets are better, and among as many, fewer words.
fn cost(packets: &[Packet]) -> (usize, usize) {
    let words = packets.iter().flatten().map(|line| word_count(line));
    (packets.len(), words.sum())
}

/// The shortest schedule that is found. `live_out` is given if a new-value jump may end it.
pub(super) fn best(lines: &[Line], live_out: Option<Registers>) -> Vec<Packet> {
    let muxes: Vec<usize> = (0..lines.len())
        .filter(|&at| transfers(&lines[at]).is_some())
        .collect();
    // A local search: first change the form of all multiplexers, and then that of each alone.
    let mut changes: Vec<&[usize]> = Vec::new();
    if !muxes.is_empty() {
        changes.push(&muxes);
    }
    if muxes.len() > 1 && lines.len() <= MAX_TUNED_LINES {
        changes.extend(muxes.chunks(1));
    }
    let mut is_split = vec![false; lines.len()];
    let mut best = best_with_forms(lines, &is_split, live_out);
    for change in changes {
        let mut choice = is_split.clone();
        for &position in change {
            choice[position] = !choice[position];
        }
        let packets = best_with_forms(lines, &choice, live_out);
        if cost(&packets) < cost(&best) {
            best = packets;
            is_split = choice;
        }
    }
    best
}

/// The same, with just those multiplexers as [transfers] that `is_split` marks.
fn best_with_forms(lines: &[Line], is_split: &[bool], live_out: Option<Registers>) -> Vec<Packet> {
    let mut chosen = Vec::with_capacity(lines.len());
    for (line, &is_split) in lines.iter().zip(is_split) {
        if is_split && let Some(transfers) = transfers(line) {
            chosen.extend(transfers);
        } else {
            chosen.push(line.clone());
        }
    }
    let mut best = schedule(&chosen).expect("plain instructions can always be scheduled");
    let Some(live_out) = live_out else {
        return best;
    };
    for fused in new_value_jumps(&chosen, live_out) {
        if let Some(packets) = schedule(&fused)
            && cost(&packets) < cost(&best)
        {
            best = packets;
        }
    }
    best
}

/// A multiplexer as guarded transfers, which can be in the packet of their compare.
fn transfers(line: &Line) -> Option<Vec<Line>> {
    let is_mux = matches!(
        line.opcode,
        Opcode::Mux | Opcode::MuxRI | Opcode::MuxIR | Opcode::MuxII
    );
    if !is_mux {
        return None;
    }
    let [to, predicate, if_set, if_clear] = line.operands[..] else {
        return None;
    };
    let mut transfers = Vec::new();
    for (from, is_negated) in [(if_set, false), (if_clear, true)] {
        let inst = match from {
            _ if from == to => continue,
            Operand::Reg(_) => Inst::new(Opcode::AddIIf, [predicate, to, from, Operand::Imm(0)]),
            _ => Inst::new(Opcode::SetIf, [predicate, to, from]),
        };
        transfers.push(line.with(Inst { is_negated, ..inst }));
    }
    Some(transfers)
}

/// The lines with their last compare moved into the branch, once for each operand that could be the
/// new value.
fn new_value_jumps(lines: &[Line], live_out: Registers) -> Vec<Vec<Line>> {
    let Some(position) = compare_of_branch(lines, live_out) else {
        return Vec::new();
    };
    let compare = &lines[position];
    let branch = &lines[lines.len() - 1];
    let [_, lhs, rhs] = compare.operands[..] else {
        return Vec::new();
    };
    let forms: &[(Opcode, [Operand; 2])] = match compare.opcode {
        Opcode::CmpEq => &[(Opcode::JumpEq, [lhs, rhs]), (Opcode::JumpEq, [rhs, lhs])],
        Opcode::CmpGt => &[(Opcode::JumpGt, [lhs, rhs]), (Opcode::JumpLt, [lhs, rhs])],
        Opcode::CmpGtu => &[(Opcode::JumpGtu, [lhs, rhs]), (Opcode::JumpLtu, [lhs, rhs])],
        _ if !matches!(rhs, Operand::Imm(0..32)) => &[],
        Opcode::CmpEqI => &[(Opcode::JumpEqI, [lhs, rhs])],
        Opcode::CmpGtI => &[(Opcode::JumpGtI, [lhs, rhs])],
        Opcode::CmpGtuI => &[(Opcode::JumpGtuI, [lhs, rhs])],
        _ => &[],
    };
    let mut others = lines[..lines.len() - 1].to_vec();
    others.remove(position);
    let mut variants = Vec::new();
    for &(opcode, operands) in forms {
        let jump = branch.with(Inst {
            is_negated: branch.is_negated,
            ..Inst::new(opcode, operands)
        });
        variants.push([others.as_slice(), &[jump]].concat());
    }
    variants
}

/// The line that computes the predicate of the final branch, if that alone reads it and it could be
/// done there.
fn compare_of_branch(lines: &[Line], live_out: Registers) -> Option<usize> {
    let (branch, body) = lines.split_last()?;
    if branch.opcode != Opcode::JumpIf {
        return None;
    }
    let predicate = mask(branch.guard()?.0, Class::Pred);
    let position = body
        .iter()
        .rposition(|line| (line.reads() | line.writes()) & predicate != 0)?;
    let compare = &body[position];
    let is_kept = body[position + 1..]
        .iter()
        .all(|line| line.writes() & compare.reads() == 0);
    let defines = compare.named(|role| role == Some(Role::Writes(Class::Pred))) == predicate;
    (defines && is_kept && live_out & predicate == 0).then_some(position)
}
