//! What predicates say of each other.
//!
//! Each is taken apart into the `and`, `or`, `xor` and `select` of a few atoms, and their truth
//! tables are compared. Two integer compares of the same values are one atom if one is the other or
//! its opposite. `false` means "not known".

use terrace_ir::prelude::*;

use crate::arith::{AndI, CmpI, OrI, Select, XOrI};

/// The truth table of each atom, with a bit for each of the 64 cases.
const ATOM_TABLES: [u64; 6] = [
    0xaaaa_aaaa_aaaa_aaaa,
    0xcccc_cccc_cccc_cccc,
    0xf0f0_f0f0_f0f0_f0f0,
    0xff00_ff00_ff00_ff00,
    0xffff_0000_ffff_0000,
    0xffff_ffff_0000_0000,
];
const ALWAYS: u64 = u64::MAX;
const NEVER: u64 = 0;
/// How many ops deep a predicate is taken apart.
const MAX_DEPTH: u32 = 6;

/// Whether one of `conclusions` holds wherever `premise` does.
pub fn implies(ir: &Ir, premise: Value, conclusions: &[Value]) -> bool {
    let mut atoms = Atoms::new(ir);
    let mut uncovered = atoms.table(premise, MAX_DEPTH).unwrap_or(ALWAYS);
    for &conclusion in conclusions {
        uncovered &= !atoms.table(conclusion, MAX_DEPTH).unwrap_or(NEVER);
    }
    uncovered == NEVER
}

/// Whether the two never hold together.
pub fn are_disjoint(ir: &Ir, first: Value, second: Value) -> bool {
    let mut atoms = Atoms::new(ir);
    let first = atoms.table(first, MAX_DEPTH).unwrap_or(ALWAYS);
    let second = atoms.table(second, MAX_DEPTH).unwrap_or(ALWAYS);
    first & second == NEVER
}

/// Whether the two always agree.
pub fn are_equivalent(ir: &Ir, first: Value, second: Value) -> bool {
    first == second || implies(ir, first, &[second]) && implies(ir, second, &[first])
}

struct Atoms<'a> {
    ir: &'a Ir,
    found: Vec<Value>,
}

impl<'a> Atoms<'a> {
    fn new(ir: &'a Ir) -> Self {
        Self {
            ir,
            found: Vec::new(),
        }
    }

    /// The truth table of `predicate`, or `None` if there are too many atoms.
    fn table(&mut self, predicate: Value, depth: u32) -> Option<u64> {
        let ir = self.ir;
        if let Some(known) = ir.constant_int(predicate) {
            return Some(if known == 0 { NEVER } else { ALWAYS });
        }
        let op = match ir.defining_op(predicate) {
            Some(op) if depth > 0 => op,
            _ => return self.atom(predicate),
        };
        let mut operand = |position: usize| self.table(ir.operands(op)[position], depth - 1);
        Some(match ir.kind(op) {
            kind if kind == AndI::kind() => operand(0)? & operand(1)?,
            kind if kind == OrI::kind() => operand(0)? | operand(1)?,
            kind if kind == XOrI::kind() => operand(0)? ^ operand(1)?,
            kind if kind == Select::kind() => {
                let condition = operand(0)?;
                condition & operand(1)? | !condition & operand(2)?
            }
            _ => self.atom(predicate)?,
        })
    }

    fn atom(&mut self, predicate: Value) -> Option<u64> {
        for (&atom, table) in self.found.iter().zip(ATOM_TABLES) {
            if let Some(agrees) = agreement(self.ir, atom, predicate) {
                return Some(if agrees { table } else { !table });
            }
        }
        let table = ATOM_TABLES.get(self.found.len())?;
        self.found.push(predicate);
        Some(*table)
    }
}

/// Whether two atoms always agree, or never do, if either is known.
fn agreement(ir: &Ir, first: Value, second: Value) -> Option<bool> {
    if first == second {
        return Some(true);
    }
    let first = ir.defined_by::<CmpI>(first)?;
    let second = ir.defined_by::<CmpI>(second)?;
    let other = match [second.lhs(ir), second.rhs(ir)] {
        same if same == ir.operands(first) => second.predicate(ir),
        [lhs, rhs] if [rhs, lhs] == ir.operands(first) => second.predicate(ir).swapped(),
        _ => return None,
    };
    let own = first.predicate(ir);
    if own == other {
        Some(true)
    } else if own == other.negated() {
        Some(false)
    } else {
        None
    }
}
