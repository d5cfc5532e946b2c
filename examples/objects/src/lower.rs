//! From objects to `arith` and `cfg`.
//!
//! A reference becomes its class and its payload. A closure becomes its function's address, its
//! bound and its object.

use terrace::dialects::arith::{self, AndI, Bitcast, CmpI, IndexCast, IntPredicate, OrI, Select};
use terrace::dialects::cfg::{self, Ptr};
use terrace::ir::rewrite::{Conversion, Converter};
use terrace::prelude::*;

use crate::calls::{Apply, CheckInstantiation, Closure, Dispatch, MakeClosure};
use crate::instances::{
    BeginAccess, Constant, ConstantData, EndAccess, Field, New, Release, Retain, SetField,
    WORD_BYTES, offset_of,
};
use crate::values::{BoxNumber, ClassId, Redefine, Ref, Same, Unbox, class_of_box};

// The positions of a lowered reference's parts.
const CLASS: usize = 0;
const PAYLOAD: usize = 1;

// Those of a lowered closure. The parts of its object start at `CONTEXT`.
const FUNCTION: usize = 0;
const BOUND: usize = 1;
const CONTEXT: usize = 2;

const NO_BOUND: i64 = -1;

/// Replaces the ops and types of the `objects` dialect.
#[pass("lower-objects", on = module)]
pub struct LowerObjects {}

impl Pass for LowerObjects {
    fn run(&self, module: &mut Ir, _: &mut PassContext) -> Result {
        add_constants(module);
        add_runtime(module)?;
        let conversion = Conversion::default()
            .illegal_dialect("objects")
            .with_type(lower_type);
        let conversion = with_values(conversion);
        let conversion = with_instances(conversion);
        with_calls(conversion).apply(module)
    }
}

/// The types that stand for `ty`, if it is one of the dialect's.
fn lower_type(ty: Type) -> Option<Vec<Type>> {
    if ty == Ref.into() {
        Some(vec![Type::i64(); 2])
    } else if ty == Closure.into() {
        Some(vec![Ptr.into(), Type::i64(), Type::i64(), Type::i64()])
    } else {
        None
    }
}

fn at_end(module: &mut Ir) -> Builder<'_> {
    let body = module.body().expect("a module with functions has a body");
    let location = module.location(module.root());
    Builder::new(module, InsertPoint::End(body), location)
}

/// Adds a global for each different constant.
fn add_constants(module: &mut Ir) {
    let mut constants = Vec::new();
    for function in module.children() {
        for constant in function.find_all::<Constant>() {
            constants.push(constant.data(function));
        }
    }
    for ConstantData { name, words } in constants {
        if module.symbols().get(name).is_some() {
            continue;
        }
        let count = words.len() as i64;
        let bits = words.iter().map(|&word| word as u64).collect();
        let value = Attr::dense(Type::vector(&[count], Type::i64()), bits);
        let size = count * WORD_BYTES;
        let global = cfg::Global::build(&mut at_end(module), SymbolName(name), size, WORD_BYTES);
        module.set_attr(global, "value", value);
        module.set_attr(global, "sym_visibility", Attr::string("private"));
    }
}

/// Adds the run-time functions, if anything allocates or counts references.
fn add_runtime(module: &mut Ir) -> Result {
    let needs_runtime = |function: &Ir| {
        let mut ops = function.descendants(function.root());
        ops.any(|op| ops![New, Retain, Release].contains(&function.kind(op)))
    };
    if !module.children().any(needs_runtime) {
        return Ok(());
    }
    let source = Source::new("runtime.mlir", include_str!("runtime.mlir"));
    let runtime = Ir::parse(module.context(), &source)?;
    for function in runtime.children() {
        if let Some(name) = function.symbol_name(function.root())
            && module.symbols().get(name).is_none()
        {
            at_end(module).insert_nested(function.clone());
        }
    }
    Ok(())
}

fn word(builder: &mut Builder<'_>, value: i64) -> Value {
    arith::int(builder, value, Type::i64())
}

fn equals(builder: &mut Builder<'_>, value: Value, constant: i64) -> Value {
    let constant = word(builder, constant);
    CmpI::build(builder, IntPredicate::Eq, value, constant)
}

fn with_values(conversion: Conversion<'_>) -> Conversion<'_> {
    conversion
        .with(|op: BoxNumber, c| {
            let number = op.number(c);
            let class = class_of_box(c.ty(number));
            let parts = [word(c, class), Bitcast::build(c, number, Type::i64())];
            c.replace(op, &parts)
        })
        .with(|op: Unbox, c| {
            let payload = c.parts(op.object(c))[PAYLOAD];
            let ty = c.ty(op.result(c));
            let number = Bitcast::build(c, payload, ty);
            c.replace(op, &[number])
        })
        .with(|op: ClassId, c| {
            let class = c.parts(op.object(c))[CLASS];
            c.replace(op, &[class])
        })
        .with(|op: Redefine, c| {
            let parts = c.parts(op.object(c));
            c.replace(op, &parts)
        })
        .with(|op: Same, c| {
            let lhs = c.parts(op.lhs(c));
            let rhs = c.parts(op.rhs(c));
            let classes = CmpI::build(c, IntPredicate::Eq, lhs[CLASS], rhs[CLASS]);
            let payloads = CmpI::build(c, IntPredicate::Eq, lhs[PAYLOAD], rhs[PAYLOAD]);
            let both = AndI::build(c, classes, payloads);
            c.replace(op, &[both])
        })
}

fn replace_by_instance(c: &mut Converter<'_>, op: Op, class: i64, pointer: Value) -> Result {
    let address = cfg::PtrToInt::build(c, pointer);
    let parts = [word(c, class), IndexCast::build(c, address, Type::i64())];
    c.replace(op, &parts)
}

fn field_pointer(c: &mut Converter<'_>, object: Value, field: i64) -> Value {
    let payload = c.parts(object)[PAYLOAD];
    let address = IndexCast::build(c, payload, Type::index());
    let pointer = cfg::IntToPtr::build(c, address);
    let offset = arith::index(c, offset_of(field));
    cfg::PtrAdd::build(c, pointer, offset)
}

fn change_count(c: &mut Converter<'_>, op: Op, change: i64) -> Result {
    let mut args = c.parts(c.operands(op)[0]);
    args.push(word(c, change));
    cfg::Call::build(c, Name::new("objects.count").into(), &args, &[]);
    c.replace(op, &[])
}

fn with_instances(conversion: Conversion<'_>) -> Conversion<'_> {
    conversion
        .with(|op: Constant, c| {
            let class = op.class(c);
            let name = op.data(c).name;
            let pointer = cfg::AddressOf::build(c, name.into());
            replace_by_instance(c, op.into(), class, pointer)
        })
        .with(lower_new)
        .with(|op: Field, c| {
            let object = op.object(c);
            let field = op.field(c);
            let place = field_pointer(c, object, field);
            let value = cfg::Load::build(c, place, Type::i64());
            c.replace(op, &[value])
        })
        .with(|op: SetField, c| {
            let object = op.object(c);
            let field = op.field(c);
            let value = op.value(c);
            let place = field_pointer(c, object, field);
            cfg::Store::build(c, value, place);
            c.replace(op, &[])
        })
        .with(|op: Retain, c| change_count(c, op.into(), 1))
        .with(|op: Release, c| change_count(c, op.into(), -1))
        .with(|op: BeginAccess, c| {
            let token = arith::int(c, 1, Type::i1());
            c.replace(op, &[token])
        })
        .with(|op: EndAccess, c| c.replace(op, &[]))
}

fn lower_new(op: New, c: &mut Converter<'_>) -> Result {
    let class = op.class(c);
    let fields = op.fields(c).to_vec();
    let size = arith::index(c, offset_of(fields.len() as i64));
    // An instance starts with its count of references.
    let mut words = vec![word(c, 1)];
    words.extend(fields);
    let call = cfg::Call::build(c, Name::new("malloc").into(), &[size], &[Ptr.into()]);
    let pointer = call.results(c)[0];
    for (position, value) in (0..).zip(words) {
        let offset = arith::index(c, position * WORD_BYTES);
        let place = cfg::PtrAdd::build(c, pointer, offset);
        cfg::Store::build(c, value, place);
    }
    replace_by_instance(c, op.into(), class, pointer)
}

fn replace_by_call(c: &mut Converter<'_>, op: Op, function: Value, args: &[Value]) -> Result {
    let types = c.converted_types(&c.types(c.results(op)));
    let results = cfg::CallIndirect::build(c, function, args, &types)
        .results(c)
        .to_vec();
    c.replace(op, &results)
}

fn with_calls(conversion: Conversion<'_>) -> Conversion<'_> {
    conversion
        .with(|op: MakeClosure, c| {
            let function = op.function(c);
            let bound = op.bound(c).unwrap_or(NO_BOUND);
            let mut parts = vec![cfg::AddressOf::build(c, function), word(c, bound)];
            parts.extend(c.parts(op.context(c)));
            c.replace(op, &parts)
        })
        .with(|op: CheckInstantiation, c| {
            let bound = c.parts(op.closure(c))[BOUND];
            let class = op.class(c);
            let is_free = equals(c, bound, NO_BOUND);
            let is_met = equals(c, bound, class);
            let passes = OrI::build(c, is_free, is_met);
            cfg::Check::build(c, passes, Name::new("a type argument outside the bound"));
            c.replace(op, &[])
        })
        .with(|op: Apply, c| {
            let operands = c.operands(op).to_vec();
            let parts = c.parts_of_all(&operands);
            replace_by_call(c, op.into(), parts[FUNCTION], &parts[CONTEXT..])
        })
        .with(lower_dispatch)
}

/// Picks the method's address by a chain of selects on the receiver's class.
fn lower_dispatch(op: Dispatch, c: &mut Converter<'_>) -> Result {
    let methods = op.methods(c);
    let args = op.args(c).to_vec();
    let args = c.parts_of_all(&args);
    let count = word(c, methods.len() as i64);
    let has_method = CmpI::build(c, IntPredicate::Ult, args[CLASS], count);
    cfg::Check::build(c, has_method, Name::new("no method for this class"));

    let mut chosen = cfg::AddressOf::build(c, methods[0]);
    for (class, &method) in methods.iter().enumerate().skip(1) {
        let is_class = equals(c, args[CLASS], class as i64);
        let address = cfg::AddressOf::build(c, method);
        chosen = Select::build(c, is_class, address, chosen);
    }
    replace_by_call(c, op.into(), chosen, &args)
}
