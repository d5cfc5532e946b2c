//! Heap, stack and static buffers.

use terrace_dialects::arith::{self, AndI, CmpI, IntPredicate, MaxSI, OrI, SubI};
use terrace_dialects::cfg::{self, Ptr};
use terrace_dialects::memref;
use terrace_ir::prelude::*;
use terrace_ir::rewrite::{Conversion, Converter};

use super::descriptor::{Descriptor, element_size, sizes_of, strided};
use super::libc::Libc;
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

/// Moves each stack buffer of a fixed size to the entry block, where it costs nothing and a loop cannot repeat it,
/// unless it may be passed on to meet a later buffer from the same op. One that is released stays, to get a shared slot.
pub(super) fn hoist_into_frame(function: &mut Ir) {
    let Some(entry) = function.body() else { return };
    for alloca in function.find_all::<memref::Alloca>() {
        let passes_on = |found: &Use| {
            let is_number =
                |&result: &Value| function.context().size_of(function.ty(result)).is_some();
            function.has_trait(found.user, Trait::Terminator)
                || !function.results(found.user).iter().all(is_number)
        };
        if function.parent_block(alloca) != Some(entry)
            && function.parent_op(alloca) == Some(function.root())
            && function.operands(alloca).is_empty()
            && function.attr(alloca, cfg::ON_DEMAND_ATTR).is_none()
            && !function
                .users(alloca.result(function))
                .any(|user| function.is::<cfg::StackRelease>(user))
            && !uses_through_views(function, alloca.result(function))
                .iter()
                .any(passes_on)
        {
            function.move_op(alloca, InsertPoint::Start(entry));
        }
    }
}

/// The shape of the buffer that an op asks for, and the memory that it takes.
struct Request {
    offset: Value,
    sizes: Vec<Value>,
    strides: Option<Vec<Value>>,
    bytes: Value,
    alignment: i64,
    /// What has to hold for `bytes` not to have wrapped.
    conditions: Vec<Value>,
}

impl Request {
    fn new(
        builder: &mut Builder<'_>,
        op: Op,
        dynamic_sizes: &[Value],
        alignment: Option<i64>,
    ) -> Result<Self> {
        let ty = builder.ty(builder.results(op)[0]);
        let ((memref, layout), size) = (strided(builder, op, ty)?, element_size(builder, op, ty)?);
        let sizes = sizes_of(builder, memref, dynamic_sizes);
        let mut conditions = Vec::new();
        let (offset, strides, count) = match layout
            .offset
            .zip(layout.strides.into_iter().collect::<Option<Vec<i64>>>())
        {
            _ if memref.layout.is_none() => {
                conditions.extend(is_addressable(builder, &sizes, size));
                (
                    arith::index(builder, 0),
                    None,
                    index::product(builder, &sizes),
                )
            }
            Some((offset, strides)) => {
                let count = extent(builder, offset, &sizes, &strides, size, &mut conditions);
                let strides = strides
                    .into_iter()
                    .map(|stride| arith::index(builder, stride))
                    .collect();
                (arith::index(builder, offset), Some(strides), count)
            }
            None => {
                return Err(builder.error(
                    op,
                    format_args!("has no lowering for '{ty}', whose layout has symbols"),
                ));
            }
        };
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

    fn fulfil(self, converter: &mut Converter<'_>, op: impl Into<Op>, pointer: Value) -> Result {
        let dense = Descriptor::dense(converter, pointer, self.sizes);
        Descriptor {
            offset: self.offset,
            strides: self.strides.unwrap_or(dense.strides),
            ..dense
        }
        .replace(converter, op)
    }
}

/// How many elements there are from the start of an allocation to the end of a strided buffer in it.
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
    let mut request = Request::new(converter, op.into(), &sizes, asked_alignment)?;
    let may_fail = op.may_fail(converter);
    if may_fail {
        // Scratch memory is taken and freed often, and `aligned_alloc` is several times slower than `malloc`.
        request.alignment = asked_alignment.unwrap_or(1);
        request.bytes = request.saturated_size(converter);
    } else {
        request.check_size(converter);
    }
    let pointer = if request.alignment <= MALLOC_ALIGNMENT {
        libc.call(converter, op, "malloc", &[request.bytes], &[Ptr::ty()])?
    } else {
        // C wants the size to be a multiple of the alignment.
        let [alignment, slack, mask] =
            [request.alignment, request.alignment - 1, -request.alignment]
                .map(|n| arith::index(converter, n));
        let padded = index::add(converter, request.bytes, slack);
        let rounded = AndI::build(converter, padded, mask);
        libc.call(
            converter,
            op,
            "aligned_alloc",
            &[alignment, rounded],
            &[Ptr::ty()],
        )?
    };
    if may_fail {
        let call = converter
            .defining_op(pointer[0])
            .expect("it was just built");
        converter.set_attr(call, SCRATCH_ATTR, Flag.to_attr());
    } else {
        check_allocated(converter, pointer[0], request.bytes);
    }
    request.fulfil(converter, op, pointer[0])
}

/// Stops the program if it did not get its `bytes`. For none, C may give a null pointer.
fn check_allocated(builder: &mut Builder<'_>, pointer: Value, bytes: Value) {
    let (address, zero) = (
        cfg::PtrToInt::build(builder, pointer),
        arith::index(builder, 0),
    );
    let is_there = CmpI::build(builder, IntPredicate::Ne, address, zero);
    let is_empty = CmpI::build(builder, IntPredicate::Eq, bytes, zero);
    let suffices = OrI::build(builder, is_there, is_empty);
    cfg::Check::build(builder, suffices, Name::new(NO_MEMORY));
}

fn free(op: memref::Dealloc, converter: &mut Converter<'_>, libc: &Libc) -> Result {
    let memref = op.memref(converter);
    let [allocated, _] = unranked::pointers(converter, op, memref)?;
    libc.call(converter, op, "free", &[allocated], &[])?;
    converter.replace(op, &[])
}

fn stack(op: memref::Alloca, converter: &mut Converter<'_>) -> Result {
    let (sizes, alignment) = (op.sizes(converter).to_vec(), op.alignment(converter));
    let request = Request::new(converter, op.into(), &sizes, alignment)?;
    request.check_size(converter);
    let pointer = cfg::Alloca::build(converter, request.bytes, request.alignment);
    let lowered = converter.defining_op(pointer).expect("it was just built");
    let on_demand = converter.attr(op, cfg::ON_DEMAND_ATTR);
    converter.set_attr(lowered, cfg::ON_DEMAND_ATTR, on_demand);
    request.fulfil(converter, op, pointer)
}

fn release(op: cfg::StackRelease, converter: &mut Converter<'_>) -> Result {
    let buffer = op.buffer(converter);
    let [allocated, _] = unranked::pointers(converter, op, buffer)?;
    cfg::StackRelease::build(converter, allocated);
    converter.replace(op, &[])
}

fn global(op: memref::Global, converter: &mut Converter<'_>) -> Result {
    let (ty, name, value) = (
        op.ty(converter),
        op.sym_name(converter),
        op.initial_value(converter),
    );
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
    let (name, request) = (
        op.name(converter),
        Request::new(converter, op.into(), &[], None)?,
    );
    let pointer = cfg::AddressOf::build(converter, name);
    request.fulfil(converter, op, pointer)
}
