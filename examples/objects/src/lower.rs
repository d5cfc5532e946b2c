//! From objects to `arith` and `cfg`.
//!
//! A reference becomes its class and its payload. A closure becomes its function's address, its bound and its object.

use terrace::dialects::arith::{self, AndI, Bitcast, CmpI, IndexCast, IntPredicate, OrI, Select};
use terrace::dialects::cfg::{self, Ptr};
use terrace::ir::rewrite::{Conversion, Converter};
use terrace::prelude::*;

use crate::calls::{Apply, CheckInstantiation, Closure, Dispatch, MakeClosure};
use crate::instances::{
    BeginAccess, Constant, EndAccess, Field, New, Release, Retain, SetField, WORD_BYTES, offset_of,
};
use crate::values::{BoxNumber, ClassId, Redefine, Ref, Same, Unbox, class_of_box};

const NO_BOUND: i64 = -1;

/// Replaces the ops and types of the `objects` dialect.
#[pass("lower-objects", on = module)]
pub struct LowerObjects {}

impl Pass for LowerObjects {
    fn run(&self, module: &mut Ir, _: &mut PassContext) -> Result {
        add_symbols(module)?;
        let conversion = Conversion::default()
            .illegal_dialect("objects")
            .with_type(|ty| (ty == Ref.into()).then(|| vec![Type::i64(); 2]))
            .with_type(|ty| {
                (ty == Closure.into())
                    .then(|| vec![Ptr.into(), Type::i64(), Type::i64(), Type::i64()])
            });
        with_calls(with_instances(with_values(conversion))).apply(module)
    }
}

/// Adds the memory of the constants, and the run-time functions if anything needs them.
fn add_symbols(module: &mut Ir) -> Result {
    let (Some(body), location) = (module.body(), module.location(module.root())) else {
        return Ok(());
    };
    let constants = module.children().flat_map(|ir| {
        ir.find_all::<Constant>()
            .into_iter()
            .map(|op| op.storage(ir))
    });
    for (name, words) in constants.collect::<Vec<_>>() {
        if module.symbols().get(name).is_none() {
            let (count, bits) = (
                words.len() as i64,
                words.iter().map(|&word| word as u64).collect(),
            );
            let mut builder = Builder::new(module, InsertPoint::End(body), location);
            let global = cfg::Global::build(
                &mut builder,
                SymbolName(name),
                count * WORD_BYTES,
                WORD_BYTES,
            );
            module.set_attr(
                global,
                "value",
                Attr::dense(Type::vector(&[count], Type::i64()), bits),
            );
            module.set_attr(global, "sym_visibility", Attr::string("private"));
        }
    }
    let counts = |ir: &Ir| {
        ir.descendants(ir.root())
            .any(|op| ops![New, Retain, Release].contains(&ir.kind(op)))
    };
    if module.children().any(counts) {
        let runtime = Ir::parse(
            module.context(),
            &Source::new("runtime.mlir", include_str!("runtime.mlir")),
        )?;
        for function in runtime.children() {
            if function
                .symbol_name(function.root())
                .is_some_and(|name| module.symbols().get(name).is_none())
            {
                Builder::new(module, InsertPoint::End(body), location)
                    .insert_nested(function.clone());
            }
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
            let (payload, ty) = (c.parts(op.object(c))[1], c.ty(op.result(c)));
            let number = Bitcast::build(c, payload, ty);
            c.replace(op, &[number])
        })
        .with(|op: ClassId, c| {
            let class = c.parts(op.object(c))[0];
            c.replace(op, &[class])
        })
        .with(|op: Redefine, c| {
            let parts = c.parts(op.object(c));
            c.replace(op, &parts)
        })
        .with(|op: Same, c| {
            let (lhs, rhs) = (c.parts(op.lhs(c)), c.parts(op.rhs(c)));
            let [classes, payloads] =
                [0, 1].map(|part| CmpI::build(c, IntPredicate::Eq, lhs[part], rhs[part]));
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
    let payload = c.parts(object)[1];
    let address = IndexCast::build(c, payload, Type::index());
    let (pointer, offset) = (
        cfg::IntToPtr::build(c, address),
        arith::index(c, offset_of(field)),
    );
    cfg::PtrAdd::build(c, pointer, offset)
}

fn count(c: &mut Converter<'_>, op: Op, change: i64) -> Result {
    let mut args = c.parts(c.operands(op)[0]);
    args.push(word(c, change));
    cfg::Call::build(c, Name::new("objects.count").into(), &args, &[]);
    c.replace(op, &[])
}

fn with_instances(conversion: Conversion<'_>) -> Conversion<'_> {
    conversion
        .with(|op: Constant, c| {
            let (class, (name, _)) = (op.class(c), op.storage(c));
            let pointer = cfg::AddressOf::build(c, name.into());
            replace_by_instance(c, op.into(), class, pointer)
        })
        .with(|op: New, c| {
            let (class, fields) = (op.class(c), op.fields(c).to_vec());
            let (size, one) = (arith::index(c, offset_of(fields.len() as i64)), word(c, 1));
            let pointer = cfg::Call::build(c, Name::new("malloc").into(), &[size], &[Ptr.into()])
                .results(c)[0];
            for (value, field) in std::iter::once(one).chain(fields).zip(-1..) {
                let offset = arith::index(c, offset_of(field));
                let place = cfg::PtrAdd::build(c, pointer, offset);
                cfg::Store::build(c, value, place);
            }
            replace_by_instance(c, op.into(), class, pointer)
        })
        .with(|op: Field, c| {
            let (object, field) = (op.object(c), op.field(c));
            let place = field_pointer(c, object, field);
            let value = cfg::Load::build(c, place, Type::i64());
            c.replace(op, &[value])
        })
        .with(|op: SetField, c| {
            let (object, field, value) = (op.object(c), op.field(c), op.value(c));
            let place = field_pointer(c, object, field);
            cfg::Store::build(c, value, place);
            c.replace(op, &[])
        })
        .with(|op: Retain, c| count(c, op.into(), 1))
        .with(|op: Release, c| count(c, op.into(), -1))
        .with(|op: BeginAccess, c| {
            let token = arith::int(c, 1, Type::i1());
            c.replace(op, &[token])
        })
        .with(|op: EndAccess, c| c.replace(op, &[]))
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
            let (function, bound) = (op.function(c), op.bound(c).unwrap_or(NO_BOUND));
            let parts = [
                vec![cfg::AddressOf::build(c, function), word(c, bound)],
                c.parts(op.context(c)),
            ]
            .concat();
            c.replace(op, &parts)
        })
        .with(|op: CheckInstantiation, c| {
            let bound = c.parts(op.closure(c))[1];
            let [is_free, is_met] = [NO_BOUND, op.class(c)].map(|class| equals(c, bound, class));
            let passes = OrI::build(c, is_free, is_met);
            cfg::Check::build(c, passes, Name::new("a type argument outside the bound"));
            c.replace(op, &[])
        })
        .with(|op: Apply, c| {
            let operands = c.operands(op).to_vec();
            let parts = c.parts_of_all(&operands);
            replace_by_call(c, op.into(), parts[0], &parts[2..])
        })
        .with(|op: Dispatch, c| {
            let (methods, args) = (op.methods(c), op.args(c).to_vec());
            let (args, count) = (c.parts_of_all(&args), word(c, methods.len() as i64));
            let has_method = CmpI::build(c, IntPredicate::Ult, args[0], count);
            cfg::Check::build(c, has_method, Name::new("no method for this class"));
            let mut chosen = cfg::AddressOf::build(c, methods[0]);
            for (&method, class) in methods.iter().zip(0..).skip(1) {
                let (is_class, address) =
                    (equals(c, args[0], class), cfg::AddressOf::build(c, method));
                chosen = Select::build(c, is_class, address, chosen);
            }
            replace_by_call(c, op.into(), chosen, &args)
        })
}
