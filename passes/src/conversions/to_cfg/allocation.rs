//! Heap, stack and static buffers.
//!
//! ```text
//! memref.alloc(%n) : memref<?xf32>     =>   aligned_alloc(64, 4 * %n), with checks
//! memref.alloca() : memref<4xf32>      =>   cfg.alloca 16
//! memref.get_global @g                 =>   the address of a cfg.global
//! ```

use terrace_dialects::arith::{self, AndI, CmpI, IntPredicate, MaxSI, OrI, SubI};
use terrace_dialects::cfg::{self, Ptr};
use terrace_dialects::memref;
use terrace_ir::prelude::*;
use terrace_ir::rewrite::{Conversion, Converter};

use super::descriptor::{Descriptor, element_size, sizes_of, strided};
use crate::conversions::libc::Libc;

use super::unranked;
use crate::analysis::uses_through_views;
use crate::conversions::index;
use crate::conversions::keep_errno::SCRATCH_ATTR;

/// Large buffers start on a cache line, so that no aligned vector in them straddles two.
const CACHE_LINE_BYTES: i64 = 64;
const LARGE_BYTES: i64 = 256;
/// What `malloc` promises on every target.
const MALLOC_ALIGNMENT: i64 = 8;
const NO_MEMORY: &str = "there is not enough memory";

pub(super) fn add_lowerings<'a>(conversion: Conversion<'a>, libc: &'a Libc) -> Conversion<'a> {
    conversion
        .with(|op: memref::Alloc, converter| heap(op, converter, libc))
        .with(|op: memref::Dealloc, converter| free(op, converter, libc))
        .with(stack)
        .with(release)
        .legal_op::<cfg::StackRelease>()
        .with(global)
        .with(get_global)
}

/// Moves each stack buffer of a fixed size to the entry block, where it costs nothing and a loop
/// cannot repeat it, unless it may be passed on to meet a later buffer from the same op. One that
/// is released stays, to get a shared slot.
pub(super) fn hoist_into_frame(function: &mut Ir) {
    let Some(entry) = function.body() else { return };
    for alloca in function.find_all::<memref::Alloca>() {
        if function.parent_block(alloca) != Some(entry) && can_hoist(function, alloca) {
            function.move_op(alloca, InsertPoint::Start(entry));
        }
    }
}

fn can_hoist(ir: &Ir, alloca: memref::Alloca) -> bool {
    let is_at_top = ir.parent_op(alloca) == Some(ir.root());
    let has_fixed_size = ir.operands(alloca).is_empty();
    if !is_at_top || !has_fixed_size || ir.attr(alloca, cfg::ON_DEMAND_ATTR).is_some() {
        return false;
    }

    let buffer = alloca.result(ir);
    let is_released = ir.users(buffer).any(|op| ir.is::<cfg::StackRelease>(op));
    let is_number = |&result: &Value| ir.context().size_of(ir.ty(result)).is_some();
    let passes_on = |found: &Use| {
        ir.has_trait(found.user, Trait::Terminator) || !ir.results(found.user).iter().all(is_number)
    };
    !is_released && !uses_through_views(ir, buffer).iter().any(passes_on)
}

/// The shape of the buffer that an op asks for, and the memory that it takes.
struct BufferLayout {
    offset: Value,
    sizes: Vec<Value>,
    /// `None` for a row-major buffer.
    strides: Option<Vec<Value>>,
    bytes: Value,
    alignment: i64,
    /// What has to hold for `bytes` not to have wrapped.
    conditions: Vec<Value>,
}

impl BufferLayout {
    fn new(
        builder: &mut Builder<'_>,
        op: Op,
        dynamic_sizes: &[Value],
        alignment: Option<i64>,
    ) -> Result<Self> {
        let ty = builder.ty(builder.results(op)[0]);
        let (memref, layout) = strided(builder, op, ty)?;
        let size = element_size(builder, op, ty)?;
        let sizes = sizes_of(builder, memref, dynamic_sizes);
        let known_strides: Option<Vec<i64>> = layout.strides.into_iter().collect();

        let mut conditions = Vec::new();
        let mut strides = None;
        let offset;
        let count;
        if memref.layout.is_none() {
            conditions.extend(is_addressable(builder, &sizes, size));
            offset = arith::index(builder, 0);
            count = index::product(builder, &sizes);
        } else if let Some(start) = layout.offset
            && let Some(steps) = known_strides
        {
            count = extent(builder, start, &sizes, &steps, size, &mut conditions);
            let steps = steps.into_iter().map(|step| arith::index(builder, step));
            strides = Some(steps.collect());
            offset = arith::index(builder, start);
        } else {
            return Err(builder.error(
                op,
                format_args!("has no lowering for '{ty}', whose layout has symbols"),
            ));
        }

        let bytes = index::scale(builder, count, size);
        let alignment = choose_alignment(alignment, size, builder.constant_int(bytes));
        Ok(Self {
            offset,
            sizes,
            strides,
            bytes,
            alignment,
            conditions,
        })
    }

    /// Stops the program if the size has wrapped.
    fn check_size(&self, builder: &mut Builder<'_>) {
        for &condition in &self.conditions {
            cfg::Check::build(builder, condition, Name::new(NO_MEMORY));
        }
    }

    /// The size, or one that no allocator grants if it has wrapped.
    fn saturated_size(&self, builder: &mut Builder<'_>) -> Value {
        let mut bytes = self.bytes;
        for &condition in &self.conditions {
            let too_many = arith::index(builder, -self.alignment);
            bytes = arith::Select::build(builder, condition, bytes, too_many);
        }
        bytes
    }

    /// Replaces `op` by the descriptor of such a buffer at `pointer`.
    fn replace(self, converter: &mut Converter<'_>, op: impl Into<Op>, pointer: Value) -> Result {
        let dense = Descriptor::dense(converter, pointer, self.sizes);
        Descriptor {
            offset: self.offset,
            strides: self.strides.unwrap_or(dense.strides),
            ..dense
        }
        .replace(converter, op)
    }
}

/// How many elements there are from the start of an allocation to the end of a strided buffer in
/// it.
fn extent(
    builder: &mut Builder<'_>,
    offset: i64,
    sizes: &[Value],
    strides: &[i64],
    element_size: i64,
    conditions: &mut Vec<Value>,
) -> Value {
    let mut end = arith::index(builder, offset.saturating_add(1));
    for (&size, &stride) in sizes.iter().zip(strides) {
        let one = arith::index(builder, 1);
        let last = match builder.constant_int(size) {
            Some(size) => arith::index(builder, size.max(1) - 1),
            None => {
                let at_least_one = MaxSI::build(builder, size, one);
                SubI::build(builder, at_least_one, one)
            }
        };
        let reach = index::scale(builder, last, stride.max(0));
        end = index::add(builder, end, reach);
        // With both terms addressable, their sum has not wrapped.
        conditions.extend(is_addressable(
            builder,
            &[last],
            stride.max(0).saturating_mul(element_size),
        ));
        conditions.extend(is_addressable(builder, &[end], element_size));
    }
    end
}

/// Whether an `index` holds `unit` bytes times all `counts`. `None` if it always does.
fn is_addressable(builder: &mut Builder<'_>, counts: &[Value], unit: i64) -> Option<Value> {
    let largest = i64::MAX >> (i64::BITS - builder.context().index_width());
    index::product_is_within(builder, counts, largest.checked_div(unit)?)
}

fn choose_alignment(asked: Option<i64>, element_size: i64, bytes: Option<i64>) -> i64 {
    let natural = 1 << element_size.clamp(1, CACHE_LINE_BYTES).ilog2();
    let preferred = if bytes.is_none_or(|bytes| bytes >= LARGE_BYTES) {
        CACHE_LINE_BYTES
    } else {
        natural
    };
    preferred.max(asked.unwrap_or(1))
}

fn heap(op: memref::Alloc, converter: &mut Converter<'_>, libc: &Libc) -> Result {
    let sizes = op.sizes(converter).to_vec();
    let asked_alignment = op.alignment(converter);
    let mut layout = BufferLayout::new(converter, op.into(), &sizes, asked_alignment)?;
    let may_fail = op.may_fail(converter);
    if may_fail {
        // Scratch memory is taken and freed often, and `aligned_alloc` is several times slower than
        // `malloc`.
        layout.alignment = asked_alignment.unwrap_or(1);
        layout.bytes = layout.saturated_size(converter);
    } else {
        layout.check_size(converter);
    }
    let pointer = call_allocator(converter, op, &layout, libc)?;
    if may_fail {
        let call = converter.defining_op(pointer).expect("it was just built");
        converter.set_attr(call, SCRATCH_ATTR, Flag.to_attr());
    } else {
        check_allocated(converter, pointer, layout.bytes);
    }
    layout.replace(converter, op, pointer)
}

fn call_allocator(
    builder: &mut Builder<'_>,
    op: memref::Alloc,
    layout: &BufferLayout,
    libc: &Libc,
) -> Result<Value> {
    if layout.alignment <= MALLOC_ALIGNMENT {
        return Ok(libc.call(builder, op, "malloc", &[layout.bytes], &[Ptr::ty()])?[0]);
    }
    // C wants the size to be a multiple of the alignment.
    let alignment = arith::index(builder, layout.alignment);
    let slack = arith::index(builder, layout.alignment - 1);
    let mask = arith::index(builder, -layout.alignment);
    let padded = index::add(builder, layout.bytes, slack);
    let rounded = AndI::build(builder, padded, mask);
    let args = [alignment, rounded];
    Ok(libc.call(builder, op, "aligned_alloc", &args, &[Ptr::ty()])?[0])
}

/// Stops the program if it did not get its `bytes`. For none, C may give a null pointer.
fn check_allocated(builder: &mut Builder<'_>, pointer: Value, bytes: Value) {
    let address = cfg::PtrToInt::build(builder, pointer);
    let zero = arith::index(builder, 0);
    let is_there = CmpI::build(builder, IntPredicate::Ne, address, zero);
    let is_empty = CmpI::build(builder, IntPredicate::Eq, bytes, zero);
    let suffices = OrI::build(builder, is_there, is_empty);
    cfg::Check::build(builder, suffices, Name::new(NO_MEMORY));
}

fn free(op: memref::Dealloc, converter: &mut Converter<'_>, libc: &Libc) -> Result {
    let memref = op.memref(converter);
    let allocated = unranked::head(converter, op, memref)?.allocated;
    libc.call(converter, op, "free", &[allocated], &[])?;
    converter.replace(op, &[])
}

fn stack(op: memref::Alloca, converter: &mut Converter<'_>) -> Result {
    let sizes = op.sizes(converter).to_vec();
    let alignment = op.alignment(converter);
    let layout = BufferLayout::new(converter, op.into(), &sizes, alignment)?;
    layout.check_size(converter);
    let pointer = cfg::Alloca::build(converter, layout.bytes, layout.alignment);
    let lowered = converter.defining_op(pointer).expect("it was just built");
    let on_demand = converter.attr(op, cfg::ON_DEMAND_ATTR);
    converter.set_attr(lowered, cfg::ON_DEMAND_ATTR, on_demand);
    layout.replace(converter, op, pointer)
}

fn release(op: cfg::StackRelease, converter: &mut Converter<'_>) -> Result {
    let buffer = op.buffer(converter);
    let allocated = unranked::head(converter, op, buffer)?.allocated;
    cfg::StackRelease::build(converter, allocated);
    converter.replace(op, &[])
}

fn global(op: memref::Global, converter: &mut Converter<'_>) -> Result {
    let ty = op.ty(converter);
    let name = op.sym_name(converter);
    let value = op.initial_value(converter);
    if ty.as_memref().is_some_and(|memref| memref.layout.is_some()) {
        return Err(converter.error(
            op,
            format_args!("has no lowering for '{ty}', which has a layout"),
        ));
    }
    let size = element_size(converter, op, ty)?;
    let bytes = ty
        .element_count()
        .and_then(|count| i64::try_from(count).ok()?.checked_mul(size));
    let bytes = bytes.ok_or_else(|| converter.error(op, "is larger than the address space"))?;
    let alignment = choose_alignment(op.alignment(converter), size, Some(bytes));
    let new = cfg::Global::build(converter, SymbolName(name), bytes, alignment);
    for name in ["sym_visibility", "constant"] {
        let attr = converter.attr(op, name);
        converter.set_attr(new, name, attr);
    }
    converter.set_attr(new, "external", value.is_none().then(|| Flag.to_attr()));
    converter.set_attr(new, "value", value.filter(|&value| value != Flag.to_attr()));
    converter.replace(op, &[])
}

fn get_global(op: memref::GetGlobal, converter: &mut Converter<'_>) -> Result {
    let name = op.name(converter);
    let layout = BufferLayout::new(converter, op.into(), &[], None)?;
    let pointer = cfg::AddressOf::build(converter, name);
    layout.replace(converter, op, pointer)
}
