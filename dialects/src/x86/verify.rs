//! What the later stages rely on. Whether the processor has the instruction for these operands is
//! the encoder's to say.

use terrace_ir::prelude::*;

use super::{Address, Base, Inst, Opcode, Operand, Reg, Register, Shape, Size};
use crate::machine::Instruction;

pub(super) struct Verifier(pub Op);

impl Verify for Verifier {
    fn verify(&self, ir: &Ir) -> Result {
        let op = self.0;
        let inst = Inst::of(ir, op)
            .ok_or_else(|| ir.error(op, "has attributes that do not describe its operands"))?;
        verify_registers(ir, op, &inst)?;
        for operand in &inst.operands {
            match operand {
                Operand::Memory(address, _)
                | Operand::Broadcast(address, _)
                | Operand::Lanes(address, _) => {
                    ensure!(ir, op, is_address(address), "has an impossible address")
                }
                Operand::Merged(reg, size) => {
                    let ties = can_tie(inst.operands[0], Operand::Reg(*reg, *size));
                    ensure!(ir, op, ties, "can merge only into a destination register");
                }
                Operand::Implicit(reg, _) => {
                    ensure!(
                        ir,
                        op,
                        reg.register().is_some(),
                        "must name the register of an implicit operand"
                    );
                }
                _ => {}
            }
        }
        if matches!(inst.opcode.shape(), Shape::Tied | Shape::VectorTied) {
            let ties = matches!(inst.operands[..], [first, second, ..] if can_tie(first, second));
            ensure!(
                ir,
                op,
                ties,
                "must start with a destination and a source register of one class"
            );
        }
        let targets = ir.successors(op).len();
        let fits = match inst.opcode {
            Opcode::Jmp => targets == 1 && inst.operands.is_empty(),
            Opcode::J => targets == 2,
            Opcode::Switch => targets > 0,
            _ => targets == 0,
        };
        ensure!(
            ir,
            op,
            fits,
            "cannot have these operands and {targets} successors"
        );
        Ok(())
    }
}

/// Whether `destination` can overwrite `source`. A compare into a mask overwrites nothing.
fn can_tie(destination: Operand, source: Operand) -> bool {
    let (Operand::Reg(first, size), Operand::Reg(second, other)) = (destination, source) else {
        return false;
    };
    let has_roles = matches!(
        (first, second),
        (Reg::Def(None), Reg::Use(_, None)) | (Reg::Machine(_), Reg::Machine(_))
    );
    has_roles && (size.class() == other.class() || size == Size::Kmask)
}

fn verify_registers(ir: &Ir, op: Op, inst: &Inst) -> Result {
    let mut results = ir.results(op).iter();
    let mut pinned = Vec::new();
    for (reg, size) in inst.regs() {
        let class = size.class();
        let in_class = reg
            .register()
            .is_none_or(|register| register.class() == class);
        let value = match reg {
            Reg::Use(value, _) => Some(value),
            Reg::Def(_) => Some(
                *results
                    .next()
                    .ok_or_else(|| ir.error(op, "needs a result for each '_'"))?,
            ),
            Reg::Machine(_) => None,
        };
        let is_typed = value.is_none_or(|value| ir.ty(value) == class.ty());
        ensure!(
            ir,
            op,
            in_class && is_typed,
            "has a register that cannot hold a {}",
            size.keyword()
        );
        if let (Some(register), Some(_)) = (reg.register(), value) {
            let claim = (register, matches!(reg, Reg::Def(_)));
            let is_free = register != Register::RSP && !pinned.contains(&claim);
            ensure!(
                ir,
                op,
                is_free,
                "cannot put a value in {}, which is taken",
                register.name(size)
            );
            pinned.push(claim);
        }
    }
    ensure!(ir, op, results.len() == 0, "needs a '_' for each result");
    Ok(())
}

fn is_address(address: &Address) -> bool {
    let is_part = |reg: Reg| match reg {
        Reg::Use(_, pinned) => pinned.is_none(),
        Reg::Def(_) => false,
        Reg::Machine(_) => true,
    };
    let has_base = match address.base {
        Base::Reg(reg) => is_part(reg),
        Base::Constant(words) => address.index.is_none() && words.get::<Box<[i64]>>().is_some(),
        Base::None | Base::Frame(_) => true,
    };
    has_base
        && address
            .index
            .is_none_or(|(reg, scale)| is_part(reg) && [1, 2, 4, 8].contains(&scale))
}
