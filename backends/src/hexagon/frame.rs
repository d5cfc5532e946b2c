//! Stack frames.
//!
//! From the frame pointer down: the callee-saved pairs, spill slots, fixed buffers, buffers taken while the function
//! runs, and at the stack pointer the arguments of calls. Above it are the caller's frame pointer and return address.

use terrace_dialects::hexagon::{Area, Class, Inst, Opcode, Operand, Register, Unit};
use terrace_ir::prelude::*;

use super::abi::{CALLEE_SAVED, STACK_ALIGNMENT};
use super::code::{Code, Line, mask};

/// The attribute in which selection leaves the size of the function's fixed buffers.
pub(super) const LOCALS_ATTR: &str = "hexagon.locals";
/// The most that `allocframe` takes.
const MAX_SHORT_FRAME: i32 = 0x7ff * 8;
const LINKAGE_BYTES: i32 = 8;

/// Lays out the stack frame, and adds the prologue and epilogues. A function that needs no frame gets none.
#[pass("hexagon-frame", on = function)]
pub(super) struct LayOutFrame {}

impl Pass for LayOutFrame {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        let mut code = Code::read(ir)?;
        ensure!(
            ir,
            ir.root(),
            code.lines().all(|line| line.unit() != Unit::Frame),
            "has its frame already"
        );
        let locals = ir
            .attr(ir.root(), LOCALS_ATTR)
            .and_then(Attr::as_int)
            .unwrap_or(0);
        let frame = Frame::of(&code, locals);
        let frame = frame
            .ok_or_else(|| ir.error(ir.root(), "needs more stack than Hexagon can address"))?;
        ir.set_attr(ir.root(), LOCALS_ATTR, None);
        for block in &mut code.blocks {
            block.lines.iter_mut().for_each(|line| frame.resolve(line));
            if let Some(mut end) = block
                .lines
                .pop_if(|end| frame.exists && end.opcode == Opcode::Return)
            {
                let restore = |(pair, offset)| {
                    end.with(Inst::new(
                        Opcode::LoadD,
                        [pair, Register::FP.into(), offset],
                    ))
                };
                block.lines.extend(frame.saved_pairs().map(restore));
                end.opcode = Opcode::DeallocReturn;
                block.lines.push(end);
            }
        }
        let location = ir.location(ir.root());
        code.blocks[0].lines.splice(
            ..0,
            frame
                .prologue()
                .into_iter()
                .map(|inst| Line { inst, location }),
        );
        code.write(ir)
    }
}

struct Frame {
    exists: bool,
    saved: Vec<Register>,
    /// How far below the frame pointer these start.
    spills: i32,
    locals: i32,
    outgoing_bytes: i32,
    size: i32,
}

impl Frame {
    fn of(code: &Code, local_bytes: i64) -> Option<Self> {
        let written = code.lines().fold(0, |all, line| all | line.writes());
        let pairs = CALLEE_SAVED.step_by(2).map(Register::general);
        let saved: Vec<Register> = pairs
            .filter(|&pair| written & mask(pair, Class::Pair) != 0)
            .collect();
        let extent = |wanted: Area| {
            let ends = code
                .lines()
                .flat_map(|line| &line.operands)
                .filter_map(|&operand| match operand {
                    Operand::Frame(area, offset) if area == wanted => {
                        Some(offset as u32 | (STACK_ALIGNMENT - 1))
                    }
                    _ => None,
                });
            ends.map(|last| i64::from(last) + 1).max().unwrap_or(0)
        };
        let spills = saved.len() as i64 * 8 + extent(Area::Spills);
        let (locals, outgoing_bytes) = (spills.checked_add(local_bytes)?, extent(Area::Outgoing));
        let size = i32::try_from(locals.checked_add(outgoing_bytes)?).ok()?;
        let calls = code
            .lines()
            .any(|line| matches!(line.unit(), Unit::Call | Unit::CallRegister));
        let exists = size > 0 || calls || written & mask(Register::SP, Class::Word) != 0;
        Some(Self {
            exists,
            saved,
            spills: spills as i32,
            locals: locals as i32,
            outgoing_bytes: outgoing_bytes as i32,
            size,
        })
    }

    fn saved_pairs(&self) -> impl Iterator<Item = (Operand, Operand)> {
        self.saved
            .iter()
            .zip(1..)
            .map(|(&pair, count)| (pair.into(), Operand::Imm(-8 * count)))
    }

    fn prologue(&self) -> Vec<Inst> {
        let (short, sp) = (
            if self.size <= MAX_SHORT_FRAME {
                self.size
            } else {
                0
            },
            Register::SP.into(),
        );
        let make = self
            .exists
            .then(|| Inst::new(Opcode::AllocFrame, [Operand::Imm(short)]));
        let grow = (short != self.size)
            .then(|| Inst::new(Opcode::AddI, [sp, sp, Operand::Imm(-self.size)]));
        let save = |(pair, offset)| Inst::new(Opcode::StoreD, [Register::FP.into(), offset, pair]);
        make.into_iter()
            .chain(grow)
            .chain(self.saved_pairs().map(save))
            .collect()
    }

    fn resolve(&self, inst: &mut Inst) {
        for operand in &mut inst.operands {
            *operand = match *operand {
                Operand::Reg(Register::FP) if !self.exists => Register::SP.into(),
                Operand::Frame(area, offset) => Operand::Imm(offset.wrapping_add(match area {
                    Area::Incoming => LINKAGE_BYTES * i32::from(self.exists),
                    Area::Spills => -self.spills,
                    Area::Locals => -self.locals,
                    Area::Outgoing => 0,
                    Area::Dynamic => self.outgoing_bytes,
                })),
                other => other,
            };
        }
    }
}
