//! From Terrace's `cfg` dialect to dialects that upstream can lower.
//!
//! ```text
//! cfg.load %p + 8   =>   llvm.load (llvm.getelementptr %p[8])        cfg.br ^b   =>   cf.br ^b
//! ```

use std::collections::HashMap;

use terrace::dialects::{arith, cf, cfg, func};
use terrace::prelude::*;

use crate::walk;

/// Replaces the ops of `cfg` and `psi`, which upstream does not know, by those of `llvm`, `cf`,
/// `func` and `arith`.
///
/// A `cfg.fork` becomes a call of the OpenMP runtime. Terrace's back ends cannot take the result.
#[pass("convert-cfg-to-llvm", on = module)]
pub(crate) struct ConvertCfgToLlvm {}

impl Pass for ConvertCfgToLlvm {
    fn run(&self, module: &mut Ir, _: &mut PassContext) -> Result {
        convert(module)
    }
}

pub(crate) fn convert(module: &mut Ir) -> Result {
    let bits = module.context().index_width();
    ensure!(
        module,
        module.root(),
        bits == u64::BITS,
        "needs an `index` of 64 bits to go to LLVM, not {bits}"
    );
    if walk::uses_dialect(module, &["psi"]) {
        Pipeline::parse(module.context(), "psi-eliminate{target=x86}")?.run(module)?;
    }
    if walk::find(module, &|ir, op| ir.is::<cfg::Fork>(op)).is_some() {
        // The threads' arguments go through memory, so they cannot be memrefs.
        Pipeline::parse(module.context(), "optimize{level=0},convert-fork-to-openmp")?
            .run(module)?;
    }
    if walk::uses_dialect(module, &["cfg"]) {
        Pipeline::parse(module.context(), "keep-errno")?.run(module)?;
    }
    convert_within(module, &HashMap::new())
}

/// The type of each function of a module.
type Signatures = HashMap<Name, Type>;

fn convert_within(ir: &mut Ir, outer: &Signatures) -> Result {
    let signature = |function: &Ir| {
        let signature = function.signature(function.root())?;
        Some((
            function.symbol_name(function.root())?,
            Type::function(&signature.inputs, &signature.results),
        ))
    };
    let own: Option<Signatures> = ir
        .has_trait(ir.root(), Trait::SymbolTable)
        .then(|| ir.children().filter_map(signature).collect());
    let signatures = own.as_ref().unwrap_or(outer);
    ir.edit_children(|children| {
        children
            .iter_mut()
            .try_for_each(|child| convert_within(child, signatures))
    })?;
    for op in walk::own_ops(ir)
        .filter(|&op| ir.kind(op).dialect() == "cfg")
        .collect::<Vec<_>>()
    {
        let results = replacement(&mut Builder::before(ir, op), op, signatures)?;
        ir.replace_op(op, &results)?;
    }
    retype(ir);
    Ok(())
}

/// Builds what does the work of `op`, and returns its results.
fn replacement(builder: &mut Builder<'_>, op: Op, signatures: &Signatures) -> Result<Vec<Value>> {
    let operands = builder.own_operands(op).to_vec();
    let types = builder.types(builder.results(op));
    if builder.has_trait(op, Trait::Terminator) {
        terminator(builder, op, &operands);
    } else if let Some(call) = builder.cast::<cfg::Call>(op) {
        let callee = call.callee(builder);
        return Ok(func::Call::build(builder, callee, &operands, &types)
            .results(builder)
            .to_vec());
    } else if builder.is::<cfg::CallIndirect>(op) {
        let args = &operands[1..];
        let address = operands[0];
        let ty = Type::function(&builder.types(args), &types);
        let callee = cast(builder, address, ty);
        return Ok(func::CallIndirect::build(builder, callee, args, &types)
            .results(builder)
            .to_vec());
    } else if let Some(check) = builder.cast::<cfg::Check>(op) {
        let message = check.message(builder);
        cf::Assert::build(builder, operands[0], message);
    } else if let Some(global) = builder.cast::<cfg::Global>(op) {
        define_global(builder, global)?;
    } else if let Some(store) = builder.cast::<cfg::Store>(op) {
        let offset = store.offset(builder);
        let stored = stored_type(builder, builder.ty(operands[0]));
        let value = reinterpret(builder, operands[0], stored);
        let address = displace(builder, operands[1], offset);
        foreign(
            builder,
            "llvm.store",
            &[value, address],
            &[],
            &[unaligned()],
        );
    } else if builder.is::<cfg::StackRestore>(op) {
        foreign(builder, "llvm.intr.stackrestore", &operands, &[], &[]);
    } else if builder.is::<cfg::StackRelease>(op) {
        // LLVM makes only the buffers of the entry block part of the frame. Elsewhere a loop would
        // pile them up.
        let alloca = builder
            .defining_op(operands[0])
            .filter(|&alloca| builder.operands(alloca).is_empty());
        if let (Some(alloca), Some(entry)) = (alloca, builder.body()) {
            builder.move_op(alloca, InsertPoint::Start(entry));
        }
    } else if builder.is::<cfg::MaskedStore>(op) {
        let stored = stored_type(builder, builder.ty(operands[0]));
        let value = reinterpret(builder, operands[0], stored);
        foreign(
            builder,
            "llvm.intr.masked.store",
            &[value, operands[1], operands[2]],
            &[],
            &[unaligned_lanes()],
        );
    } else if builder.is::<cfg::Scatter>(op) {
        let stored = stored_type(builder, builder.ty(operands[0]));
        let value = reinterpret(builder, operands[0], stored);
        let pointers = lane_pointers(builder, operands[1], operands[2], stored);
        foreign(
            builder,
            "llvm.intr.masked.scatter",
            &[value, pointers, operands[3]],
            &[],
            &[unaligned_lanes()],
        );
    } else {
        let result = value(builder, op, &operands, signatures);
        return result
            .map(|result| vec![result])
            .ok_or_else(|| builder.error(op, "has no counterpart in LLVM"));
    }
    Ok(Vec::new())
}

fn terminator(builder: &mut Builder<'_>, op: Op, operands: &[Value]) {
    let mut state = OpState::new(cf::CondBr::kind(), builder.location(op));
    state.successors = (0..builder.successors(op).len())
        .map(|index| builder.successor(op, index))
        .collect();
    if let Some(branch) = builder.cast::<cfg::CmpIBr>(op) {
        let predicate = branch.predicate(builder);
        let lhs = to_integer(builder, operands[0]);
        let rhs = to_integer(builder, operands[1]);
        state.add_operands(&[arith::CmpI::build(builder, predicate, lhs, rhs)]);
    } else if let Some(branch) = builder.cast::<cfg::CmpFBr>(op) {
        let predicate = branch.predicate(builder);
        state.add_operands(&[arith::CmpF::build(
            builder,
            predicate,
            operands[0],
            operands[1],
        )]);
    } else if let Some(switch) = builder.cast::<cfg::Switch>(op) {
        let flag = to_integer(builder, operands[0]);
        let cases: Vec<u64> = switch
            .case_values(builder)
            .iter()
            .map(|&case| case as u64)
            .collect();
        state.kind = cf::Switch::kind();
        state.add_operands(&[flag]);
        if !cases.is_empty() {
            state.add_attr(
                "case_values",
                Attr::dense(Type::vector(&[cases.len() as i64], builder.ty(flag)), cases),
            );
        }
    } else if builder.is::<cfg::CondBr>(op) {
        state.add_operands(operands);
    } else {
        state.kind = if builder.is::<cfg::Br>(op) {
            cf::Br::kind()
        } else {
            OpKind::unregistered("llvm.unreachable")
        };
    }
    builder.insert(state);
}

/// The replacement of an op that has one result.
fn value(
    builder: &mut Builder<'_>,
    op: Op,
    operands: &[Value],
    signatures: &Signatures,
) -> Option<Value> {
    let ty = builder.ty(*builder.results(op).first()?);
    if let Some(load) = builder.cast::<cfg::Load>(op) {
        let offset = load.offset(builder);
        let stored = stored_type(builder, ty);
        let address = displace(builder, operands[0], offset);
        let loaded = foreign(builder, "llvm.load", &[address], &[stored], &[unaligned()])?;
        Some(reinterpret(builder, loaded, ty))
    } else if builder.is::<cfg::MaskedLoad>(op) {
        let stored = stored_type(builder, ty);
        let operands = [operands[0], operands[1], arith::zero(builder, stored)];
        let loaded = foreign(
            builder,
            "llvm.intr.masked.load",
            &operands,
            &[stored],
            &[unaligned_lanes()],
        )?;
        Some(reinterpret(builder, loaded, ty))
    } else if builder.is::<cfg::Gather>(op) {
        let stored = stored_type(builder, ty);
        let pointers = lane_pointers(builder, operands[0], operands[1], stored);
        let operands = [pointers, operands[2], arith::zero(builder, stored)];
        let loaded = foreign(
            builder,
            "llvm.intr.masked.gather",
            &operands,
            &[stored],
            &[unaligned_lanes()],
        )?;
        Some(reinterpret(builder, loaded, ty))
    } else if let Some(alloca) = builder.cast::<cfg::Alloca>(op) {
        let attrs = [
            bytes_as_elements(),
            ("alignment", alloca.alignment(builder).to_attr()),
        ];
        let size = to_integer(builder, operands[0]);
        foreign(builder, "llvm.alloca", &[size], &[ty], &attrs)
    } else if let Some(address) = builder.cast::<cfg::AddressOf>(op) {
        let symbol = address.symbol(builder);
        let Some(&signature) = signatures.get(&symbol.root) else {
            return foreign(
                builder,
                "llvm.mlir.addressof",
                &[],
                &[ty],
                &[("global_name", symbol.to_attr())],
            );
        };
        let function = func::Constant::build(builder, symbol, signature);
        Some(cast(builder, function, ty))
    } else if builder.is::<cfg::PtrAdd>(op) {
        Some(add_bytes(builder, operands[0], operands[1]))
    } else if builder.is::<cfg::PtrToInt>(op) {
        let address = to_integer(builder, operands[0]);
        Some(arith::IndexCast::build(builder, address, ty))
    } else if builder.is::<cfg::IntToPtr>(op) {
        let address = to_integer(builder, operands[0]);
        foreign(builder, "llvm.inttoptr", &[address], &[ty], &[])
    } else if builder.is::<cfg::StackSave>(op) {
        foreign(builder, "llvm.intr.stacksave", &[], &[ty], &[])
    } else if builder.is::<cfg::Undef>(op) {
        foreign(builder, "ub.poison", &[], &[ty], &[])
    } else {
        None
    }
}

fn define_global(builder: &mut Builder<'_>, global: cfg::Global) -> Result {
    let size = global.size(builder).max(1);
    let is_external = global.external(builder).is_some();
    let linkage = if is_external || builder.is_public(global) {
        "external"
    } else {
        "internal"
    };
    let mut state = OpState::new(
        OpKind::unregistered("llvm.mlir.global"),
        builder.location(global),
    );
    for name in ["sym_name", "alignment", "constant"] {
        if let Some(attr) = builder.attr(global, name) {
            state.add_attr(name, attr);
        }
    }
    state.add_attr("global_type", llvm_type(&format!("array<{size} x i8>")));
    state.add_attr(
        "linkage",
        Attr::new(AttrKind::Opaque(
            Name::new(&format!("#llvm.linkage<{linkage}>")),
            None,
        )),
    );
    if !is_external {
        let bytes = global
            .initial_bytes(builder)?
            .filter(|bytes| !bytes.is_empty())
            .unwrap_or(vec![0].into());
        let ty = Type::tensor(&[Some(size)], Type::int(8));
        state.add_attr(
            "value",
            Attr::dense(ty, bytes.iter().copied().map(u64::from).collect()),
        );
    }
    state.regions.push(builder.create_region());
    builder.insert(state);
    Ok(())
}

/// Builds an op that only upstream knows, and returns its result if it has one.
fn foreign(
    builder: &mut Builder<'_>,
    name: &str,
    operands: &[Value],
    results: &[Type],
    attrs: &[(&str, Attr)],
) -> Option<Value> {
    let mut state = OpState::new(OpKind::unregistered(name), builder.current_location());
    state.operands = operands.into();
    state.result_types = results.into();
    for &(name, attr) in attrs {
        state.add_attr(name, attr);
    }
    let op = builder.insert(state);
    builder.results(op).first().copied()
}

fn llvm_type(name: &str) -> Type {
    Type::new(TypeKind::Opaque(Name::new(&format!("!llvm.{name}"))))
}

/// LLVM would take a vector to be aligned to its whole size.
fn unaligned() -> (&'static str, Attr) {
    ("alignment", 1_i64.to_attr())
}

/// The same for the masked accesses, whose attribute is narrower.
fn unaligned_lanes() -> (&'static str, Attr) {
    ("alignment", Attr::int(1, Type::i32()))
}

fn bytes_as_elements() -> (&'static str, Attr) {
    ("elem_type", Type::int(8).to_attr())
}

/// A cast between a function and its address, which cancels once upstream has lowered functions to
/// pointers.
fn cast(builder: &mut Builder<'_>, value: Value, ty: Type) -> Value {
    builtin::UnrealizedConversionCast::build(builder, &[value], &[ty]).outputs(builder)[0]
}

/// A pointer or an `index` as an `i64`; an integer as it is.
fn to_integer(builder: &mut Builder<'_>, value: Value) -> Value {
    match builder.ty(value) {
        ty if ty.is_index() => arith::IndexCast::build(builder, value, Type::i64()),
        ty if ty.is_int() => value,
        _ => foreign(builder, "llvm.ptrtoint", &[value], &[Type::i64()], &[])
            .expect("it has a result"),
    }
}

/// The attribute of a `getelementptr` whose one index is its next operand.
fn index_operand() -> (&'static str, Attr) {
    let indices = Box::<[i32]>::from([i32::MIN]);
    ("rawConstantIndices", indices.to_attr())
}

fn add_bytes(builder: &mut Builder<'_>, pointer: Value, bytes: Value) -> Value {
    let operands = [pointer, to_integer(builder, bytes)];
    foreign(
        builder,
        "llvm.getelementptr",
        &operands,
        &[cfg::Ptr::ty()],
        &[bytes_as_elements(), index_operand()],
    )
    .expect("it has a result")
}

/// The address of each lane of a `stored` vector that is gathered or scattered.
fn lane_pointers(
    builder: &mut Builder<'_>,
    base: Value,
    mut indices: Value,
    stored: Type,
) -> Value {
    let index_ty = builder.ty(indices);
    if index_ty.scalar().is_index() {
        indices = arith::IndexCast::build(builder, indices, index_ty.with_scalar(Type::i64()));
    }
    let pointers = Name::new(&format!("vector<{}x!llvm.ptr>", stored.lanes()));
    foreign(
        builder,
        "llvm.getelementptr",
        &[base, indices],
        &[Type::new(TypeKind::Opaque(pointers))],
        &[("elem_type", stored.scalar().to_attr()), index_operand()],
    )
    .expect("it has a result")
}

fn displace(builder: &mut Builder<'_>, pointer: Value, offset: i64) -> Value {
    if offset == 0 {
        return pointer;
    }
    let bytes = arith::int(builder, offset, Type::i64());
    add_bytes(builder, pointer, bytes)
}

/// The type that LLVM lays out as `cfg` lays out `ty`: each lane in whole bytes, and no gap between
/// rows.
fn stored_type(ir: &Ir, ty: Type) -> Type {
    let lane = match ir.context().size_of(ty.scalar()) {
        Some(bytes) if !ty.scalar().is_float() => Type::int(bytes as u32 * u8::BITS),
        _ => ty.scalar(),
    };
    ty.as_vector()
        .map_or(lane, |vector| Type::vector(&[vector.lanes() as i64], lane))
}

/// Converts between a type and its [`stored_type`], in either direction.
fn reinterpret(builder: &mut Builder<'_>, value: Value, to: Type) -> Value {
    let from = builder.ty(value);
    let old = from.scalar();
    let new = to.scalar();
    let resized = from.with_scalar(to.scalar());
    let value = match (old.width(), new.width()) {
        _ if old == new => value,
        (Some(old), Some(new)) if old < new => arith::ExtUI::build(builder, value, resized),
        (Some(_), Some(_)) => arith::TruncI::build(builder, value, resized),
        _ => arith::IndexCast::build(builder, value, resized),
    };
    if resized == to {
        value
    } else {
        foreign(builder, "vector.shape_cast", &[value], &[to], &[]).expect("it has a result")
    }
}

/// Puts `!llvm.ptr` wherever a value or a signature has `!cfg.ptr`.
fn retype(ir: &mut Ir) {
    fn converted(ty: Type) -> Type {
        let all = |types: &[Type]| types.iter().copied().map(converted).collect::<Vec<_>>();
        match ty.as_function() {
            Some(function) => Type::function(&all(&function.inputs), &all(&function.results)),
            None if ty == cfg::Ptr::ty() => llvm_type("ptr"),
            None => ty,
        }
    }
    for op in walk::own_ops(ir).collect::<Vec<_>>() {
        let args = ir
            .regions(op)
            .iter()
            .flat_map(|&region| ir.blocks(region))
            .flat_map(|block| ir.args(block));
        for value in args.chain(ir.results(op)).copied().collect::<Vec<_>>() {
            ir.set_type(value, converted(ir.ty(value)));
        }
        for &(name, attr) in ir.attrs(op).entries() {
            if let AttrKind::Type(ty) = *attr.kind() {
                ir.set_attr(op, &name, converted(ty).to_attr());
            }
        }
    }
}
