//! Frame layout: gives each [`Area`] of the stack frame its place, and adds the code around it.
//!
//! ```text
//! store [spills + 8], r3             push r3; sub sp, 32
//! call @f                      =>    store [sp + 8], r3
//! ret                                call @f
//!                                    add sp, 32; pop r3; ret
//! ```
//!
//! A target's pass [measures](Frame::measure) the function, [stacks](Frame::stack) the areas in the
//! order that it likes, and [rewrites](Frame::rewrite) the instructions.

use terrace_dialects::machine::{Area, Instruction};
use terrace_ir::prelude::*;

use super::{Abi, build_in_place_of};

/// With this bound on each area, an offset anywhere in the frame fits an `i32`.
const MAX_AREA_BYTES: i64 = 1 << 29;

/// The attribute in which selection leaves the size of a function's [`Area::Locals`].
pub(super) fn locals_attr<I: Instruction>() -> String {
    format!("{}.locals", I::DIALECT)
}

/// What a function whose registers are allocated needs of the stack.
pub struct Frame<I: Instruction> {
    code: Vec<(Op, I)>,
    /// The callee-saved registers that it uses, in the order of the [`Abi`].
    pub saved: Vec<I::Register>,
    /// Whether it reads arguments from the stack.
    pub has_stack_arguments: bool,
    outgoing_bytes: u32,
    spill_bytes: u32,
    local_bytes: u32,
}

/// The places of a frame's areas, above the stack pointer as the prologue leaves it.
#[derive(Clone, Copy, Debug, Default)]
pub struct FrameLayout {
    outgoing_end: i32,
    spills: i32,
    locals: i32,
    /// The bytes of all areas together.
    pub size: i32,
}

impl FrameLayout {
    /// Where `area` starts. The incoming arguments start `linkage_bytes` above all other areas:
    /// that is the room for saved registers and the return address.
    pub fn start(&self, area: Area, linkage_bytes: i32) -> i32 {
        match area {
            Area::Outgoing => 0,
            Area::Dynamic => self.outgoing_end,
            Area::Spills => self.spills,
            Area::Locals => self.locals,
            Area::Incoming => self.size + linkage_bytes,
        }
    }
}

impl<I: Instruction> Frame<I> {
    /// Reads the function.
    pub fn measure(ir: &Ir, abi: &Abi<I::Register>) -> Result<Self> {
        let mut code = Vec::new();
        let mut is_used = vec![false; abi.callee_saved.len()];
        let mut has_stack_arguments = false;
        let mut outgoing = 0;
        let mut spills = 0;
        for op in ir.descendants(ir.root()) {
            let mut inst = I::read_allocated(ir, op)?;
            inst.visit_registers(|reg| {
                let is_this = |&saved| reg.register() == Some(saved);
                if let Some(position) = abi.callee_saved.iter().position(is_this) {
                    is_used[position] = true;
                }
            });
            for access in inst.frame_accesses() {
                match access.area {
                    Area::Outgoing => outgoing = access.end.max(outgoing),
                    Area::Spills => spills = access.end.max(spills),
                    Area::Incoming => has_stack_arguments = true,
                    Area::Locals | Area::Dynamic => {}
                }
            }
            code.push((op, inst));
        }

        let locals = ir.attr(ir.root(), &locals_attr::<I>());
        let locals = locals.and_then(Attr::as_int).unwrap_or(0);
        let checked = |bytes: i64| match bytes {
            0..=MAX_AREA_BYTES => Ok(bytes as u32),
            _ => Err(ir.error(ir.root(), "needs a stack frame that is too large")),
        };
        let used = (0..is_used.len()).filter(|&position| is_used[position]);
        Ok(Self {
            code,
            saved: used.map(|position| abi.callee_saved[position]).collect(),
            has_stack_arguments,
            outgoing_bytes: checked(outgoing)?,
            spill_bytes: checked(spills)?,
            local_bytes: checked(locals)?,
        })
    }

    /// The function's instructions.
    pub fn instructions(&self) -> impl Iterator<Item = &I> {
        self.code.iter().map(|(_, inst)| inst)
    }

    /// The bytes of its spill slots.
    pub fn spill_bytes(&self) -> u32 {
        self.spill_bytes
    }

    /// Puts the outgoing arguments at the stack pointer, and the spills and locals above them in
    /// the given order. Each is rounded up to `alignment`.
    pub fn stack(&self, order: [Area; 2], alignment: u32) -> FrameLayout {
        let rounded = |bytes: u32| bytes.next_multiple_of(alignment) as i32;
        let mut layout = FrameLayout::default();
        layout.outgoing_end = rounded(self.outgoing_bytes);
        layout.size = layout.outgoing_end;
        for area in order {
            let (start, bytes) = match area {
                Area::Spills => (&mut layout.spills, self.spill_bytes),
                Area::Locals => (&mut layout.locals, self.local_bytes),
                _ => panic!("only spills and locals can be ordered"),
            };
            *start = layout.size;
            layout.size += rounded(bytes);
        }
        layout
    }

    /// Puts `prologue` at the start of the function, and replaces each instruction by those that
    /// `replace` pushes for it. The last of those gets its successors.
    pub fn rewrite(
        self,
        ir: &mut Ir,
        prologue: Vec<I>,
        mut replace: impl FnMut(I, &mut Vec<I>),
    ) -> Result {
        let mut replacement = Vec::new();
        for (op, inst) in self.code {
            replace(inst.clone(), &mut replacement);
            let last = replacement.pop();
            let builder = &mut Builder::before(ir, op);
            for earlier in replacement.drain(..) {
                earlier.build(builder, Vec::new());
            }
            match last {
                Some(last) if last == inst => continue,
                Some(last) => build_in_place_of(builder, &last, op),
                None => {}
            }
            ir.erase_op(op)?;
        }

        let entry = ir.body().expect("the function has a body");
        let start = ir.first_op(entry).map(InsertPoint::Before);
        let location = ir.location(ir.root());
        let builder = &mut Builder::new(ir, start.unwrap_or(InsertPoint::End(entry)), location);
        for inst in prologue {
            inst.build(builder, Vec::new());
        }
        ir.set_attr(ir.root(), &locals_attr::<I>(), None);
        Ok(())
    }
}
