//! Pointers, loads and stores.

use terrace_ir::prelude::*;

use crate::arith::splat_int;

/// An address, as wide as `index`. It says nothing of what lies there.
#[dialect_type("cfg.ptr")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ptr;

constraints! {
    Storable = "a number, a vector or a pointer", |ty| {
        ty.width().is_some() || ty.is_index() || ty.as_vector().is_some() || Ptr::admits(ty)
    };
}

/// In memory and in the interpreter, a pointer is an `index`.
fn as_number(ty: Type) -> Type {
    if ty == Ptr::ty() { Type::index() } else { ty }
}

/// The bytes that a load or store of `ty` touches. An integer takes a power of two, and is stored
/// zero-extended.
pub fn size_of(context: &Context, ty: Type) -> Option<usize> {
    context.size_of(as_number(ty))
}

pub(super) fn address(frame: &Frame<'_, '_>, pointer: Value, offset: i64) -> Result<u64> {
    Ok(frame
        .int(pointer)?
        .wrapping_add(frame.index(offset))
        .unsigned())
}

fn access(ir: &Ir, pointer: Value, offset: i64, value: Value) -> Option<Access> {
    let length = size_of(ir.context(), ir.ty(value))?.try_into().ok()?;
    Some(Access {
        buffer: pointer,
        map: AffineMap::constant(offset),
        operands: Vec::new(),
        length,
        value,
    })
}

/// Reads the memory `offset` bytes past a pointer. It is aligned to one element, also for a vector.
#[op(
    "cfg.load",
    format = "$pointer (`+` $offset^)? attr-dict `:` type($result)"
)]
pub struct Load {
    #[reads]
    pointer: Operand<Ptr>,
    result: Def<impl Storable>,
    #[default]
    offset: i64,
}

impl MemoryAccess for Load {
    fn access(&self, ir: &Ir) -> Option<Access> {
        access(ir, self.pointer(ir), self.offset(ir), self.result(ir))
    }
}

impl Interpret for Load {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let address = address(frame, self.pointer(ir), self.offset(ir))?;
        let value = frame
            .memory()
            .load(address, as_number(ir.ty(self.result(ir))))
            .map_err(|trap| frame.trap(trap))?;
        frame.finish([value])
    }
}

/// Writes the memory `offset` bytes past a pointer. It is aligned to one element, also for a vector.
#[op(
    "cfg.store",
    format = "$value `,` $pointer (`+` $offset^)? attr-dict `:` type($value)"
)]
pub struct Store {
    value: Operand<impl Storable>,
    #[writes]
    pointer: Operand<Ptr>,
    #[default]
    offset: i64,
}

impl MemoryAccess for Store {
    fn access(&self, ir: &Ir) -> Option<Access> {
        access(ir, self.pointer(ir), self.offset(ir), self.value(ir))
    }
}

impl Interpret for Store {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let address = address(frame, self.pointer(ir), self.offset(ir))?;
        let value = frame.get(self.value(ir)).clone();
        frame
            .memory()
            .store(address, as_number(ir.ty(self.value(ir))), &value)
            .map_err(|trap| frame.trap(trap))?;
        Ok(Flow::Next)
    }
}

/// Takes `size` bytes of stack until the function returns or restores the stack. In the entry block, with a constant
/// size, it costs nothing.
#[op(
    "cfg.alloca",
    format = "$size `align` $alignment attr-dict",
    is(AllocatesStack)
)]
pub struct Alloca {
    size: Operand<Index>,
    alignment: i64,
    #[allocates]
    result: Def<Ptr>,
}

impl Alloca {
    /// Whether a back end may set its stack aside as the function starts, given that its size is a
    /// constant.
    pub fn may_be_in_frame(self, ir: &Ir) -> bool {
        ir.parent_block(self) == ir.body() && ir.attr(self, super::ON_DEMAND_ATTR).is_none()
    }
}

impl Verify for Alloca {
    fn verify(&self, ir: &Ir) -> Result {
        let alignment = self.alignment(ir);
        ensure!(
            ir,
            *self,
            alignment > 0 && alignment.count_ones() == 1,
            "needs its alignment to be a power of two"
        );
        Ok(())
    }
}

impl Interpret for Alloca {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let address = frame.allocate(
            frame.int(self.size(ir))?.unsigned(),
            self.alignment(ir) as u64,
            Storage::Stack,
        )?;
        frame.finish([frame.index(address)])
    }
}

/// Moves a pointer by a number of bytes, wrapping. The result may only be used to reach the same allocation.
#[op("cfg.ptr_add", format = "$pointer `,` $offset attr-dict", is(Pure))]
pub struct PtrAdd {
    pointer: Operand<Ptr>,
    offset: Operand<Index>,
    result: Def<Ptr>,
}

#[eval]
impl Eval for PtrAdd {
    fn eval(pointer: Int, offset: Int) -> Int {
        pointer.wrapping_add(offset)
    }
}

impl Fold for PtrAdd {
    fn fold(&self, ir: &Ir) -> Option<Folded> {
        (splat_int(ir, self.offset(ir)) == Some(0)).then(|| self.pointer(ir).into())
    }
}

impl ViewLike for PtrAdd {
    fn viewed(&self, ir: &Ir) -> Value {
        self.pointer(ir)
    }
}

/// A pointer's address.
#[op("cfg.ptr_to_int", format = "$pointer attr-dict", is(Pure))]
pub struct PtrToInt {
    pointer: Operand<Ptr>,
    result: Def<Index>,
}

#[eval]
impl Eval for PtrToInt {
    fn eval(pointer: Int) -> Int {
        pointer
    }
}

/// The pointer to an address.
#[op("cfg.int_to_ptr", format = "$address attr-dict", is(Pure))]
pub struct IntToPtr {
    address: Operand<Index>,
    result: Def<Ptr>,
}

#[eval]
impl Eval for IntToPtr {
    fn eval(address: Int) -> Int {
        address
    }
}

/// An undefined value.
#[op("cfg.undef", format = "attr-dict `:` type($result)", is(Pure))]
pub struct Undef {
    result: Def,
}

#[eval]
impl Eval for Undef {
    fn eval() -> Datum {
        Datum::Poison
    }
}
