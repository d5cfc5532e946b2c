//! `--engine llvm`.

use std::fmt::Write;

use terrace::cli::{Call, Engine};
use terrace::dialects::{arith, cf, func};
use terrace::ir::pass::Report;
use terrace::prelude::*;

use crate::upstream::{Answer, CALLER, FAIL, Invocation, Job};
use crate::{cfg_to_llvm, exchange, passes};

/// Upstream's way from loops and memrefs to its `llvm` dialect.
const LOWERING: &str = "convert-vector-to-scf,expand-realloc,memref-expand,expand-strided-metadata,\
    affine-expand-index-ops,lower-affine,convert-scf-to-cf,convert-complex-to-standard,convert-math-to-funcs,\
    convert-math-to-llvm{approximate-log1p=false},convert-math-to-libm,arith-expand,convert-vector-to-llvm,\
    convert-to-llvm,reconcile-unrealized-casts";

const CHECK: &str = "terrace.check";

/// Has upstream lower the module, and LLVM compile it.
pub(crate) struct Llvm;

impl Engine for Llvm {
    fn name(&self) -> &'static str {
        "llvm"
    }

    fn help(&self) -> &'static str {
        "Lower with MLIR, and run in its execution engine"
    }

    fn call(&self, module: &Ir, call: Call<'_>, report: &mut Report) -> Result<Data> {
        let mut module = module.clone();
        cfg_to_llvm::convert(&mut module)?;
        let lowering = if passes::has_tensors(&module) {
            format!("{},{LOWERING}", passes::tensor_lowering(&module))
        } else {
            LOWERING.to_owned()
        };
        let checks = number_assertions(&mut module)?;
        let lanes = |ty: &Type| ty.lanes();
        let mut slots: Vec<u64> = call
            .args
            .iter()
            .map(|arg| arg.bits().unwrap_or(0))
            .collect();
        slots.resize(
            slots.len() + call.signature.results.iter().map(lanes).sum::<usize>(),
            0,
        );
        let job = Job::Call(Invocation {
            lowering,
            caller: caller(call),
            slots,
            level: call.level as u8,
        });

        let context = module.context();
        let slots = match exchange::offer(&module, &mut report.diagnostics, |text| {
            job.submit(context, text.as_bytes())
        })?
        .answer
        {
            Answer::Slots(slots) => slots,
            Answer::FailedCheck(number) => return Err(checks[number as usize].clone()),
            _ => unreachable!("a call returns or fails a check"),
        };
        let mut slots = slots.into_iter().skip(call.args.len());
        let read = |ty: &Type| {
            let number = |bits| Datum::from_bits(bits, ty.scalar(), context).unwrap_or_default();
            let mut numbers = slots.by_ref().take(lanes(ty)).map(number);
            if ty.as_vector().is_some() {
                Datum::Vector(numbers.collect())
            } else {
                numbers.next().unwrap_or_default()
            }
        };
        Ok(call.signature.results.iter().map(read).collect())
    }
}

/// Upstream's `cf.assert` prints to standard output and aborts. This has each call [`FAIL`] with
/// its number instead, and returns the error of each number.
fn number_assertions(module: &mut Ir) -> Result<Vec<Diagnostic>> {
    let mut errors = Vec::new();
    module.edit_children(|functions| {
        for function in functions
            .iter_mut()
            .filter(|function| function.is::<func::Func>(function.root()))
        {
            for assertion in function.find_all::<cf::Assert>() {
                let builder = &mut Builder::before(function, assertion);
                let args = [
                    assertion.condition(builder),
                    arith::int(builder, errors.len() as i64, Type::i64()),
                ];
                errors.push(Diagnostic::error(
                    builder.location(assertion),
                    assertion.message(builder),
                ));
                func::Call::build(builder, Name::new(CHECK).into(), &args, &[]);
                function.erase_op(assertion)?;
            }
        }
        Ok::<(), Diagnostic>(())
    })?;
    if errors.is_empty() {
        return Ok(errors);
    }
    let text = format!(
        "func.func private @{FAIL}(i64)
         func.func private @{CHECK}(%holds: i1, %number: i64) {{
           %true = arith.constant true
           %fails = arith.xori %holds, %true : i1
           scf.if %fails {{ func.call @{FAIL}(%number) : (i64) -> () }}
           return
         }}"
    );
    let end = InsertPoint::End(module.body().expect("a module has a body"));
    for function in Ir::parse(module.context(), &Source::new(CHECK, text))?.children() {
        Builder::new(module, end, Location::Unknown).insert_nested(function.clone());
    }
    Ok(errors)
}

/// The text of [`CALLER`], and a declaration of the entry as upstream lowers it. There is a slot
/// for each argument, and then one for each lane of each result.
fn caller(call: Call<'_>) -> String {
    let FunctionType { inputs, results } = call.signature;
    let list = |types: &[Type]| {
        types
            .iter()
            .map(|&ty| lowered(ty))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let returned = if results.len() > 1 {
        format!("!llvm.struct<({})>", list(results))
    } else {
        list(results)
    };
    let entry = Attr::string(call.entry);
    let signature = format!("({}) -> ({returned})", list(inputs));

    let mut body = Body::default();
    let load = |&ty: &Type| {
        let slot = body.next_slot();
        body.define(format_args!(
            "llvm.load {slot} : !llvm.ptr -> {}",
            lowered(ty)
        ))
    };
    let args = inputs.iter().map(load).collect::<Vec<_>>().join(", ");
    let name = if results.is_empty() { "" } else { "%all = " };
    _ = writeln!(body.text, "{name}llvm.call @{entry}({args}) : {signature}");
    for (position, &ty) in results.iter().enumerate() {
        let result = match results.len() {
            1 => "%all".to_owned(),
            _ => body.define(format_args!(
                "llvm.extractvalue %all[{position}] : {returned}"
            )),
        };
        body.store(&result, ty);
    }
    let arrow = if results.is_empty() {
        String::new()
    } else {
        format!("-> {returned}")
    };
    format!(
        "llvm.func @{CALLER}(%slots: !llvm.ptr) {{\n{}llvm.return\n}}\nllvm.func @{entry}({}) {arrow}",
        body.text,
        list(inputs)
    )
}

/// The type of the `llvm` dialect for a number or a vector.
fn lowered(ty: Type) -> String {
    match ty.as_vector().map(|vector| &vector.shape[..]) {
        Some([]) => format!("vector<1x{}>", lowered(ty.scalar())),
        Some([lanes]) => format!("vector<{lanes}x{}>", lowered(ty.scalar())),
        Some([rows, rest @ ..]) => format!(
            "!llvm.array<{rows} x {}>",
            lowered(Type::vector(rest, ty.scalar()))
        ),
        None if ty.is_float() => ty.to_string(),
        None => format!("i{}", ty.width().unwrap_or(u64::BITS)),
    }
}

#[derive(Default)]
struct Body {
    text: String,
    values: usize,
    slots: usize,
}

impl Body {
    /// Appends an op, and returns the name of its result.
    fn define(&mut self, op: std::fmt::Arguments<'_>) -> String {
        self.values += 1;
        _ = writeln!(self.text, "%{} = {op}", self.values);
        format!("%{}", self.values)
    }

    fn next_slot(&mut self) -> String {
        let slot = self.slots;
        self.slots += 1;
        self.define(format_args!(
            "llvm.getelementptr %slots[{slot}] : (!llvm.ptr) -> !llvm.ptr, i64"
        ))
    }

    /// Stores each lane of `value` in the next slot.
    fn store(&mut self, value: &str, ty: Type) {
        let whole = lowered(ty);
        let Some(vector) = ty.as_vector() else {
            let slot = self.next_slot();
            _ = writeln!(self.text, "llvm.store {value}, {slot} : {whole}, !llvm.ptr");
            return;
        };
        if let [rows, rest @ ..] = &vector.shape[..]
            && !rest.is_empty()
        {
            for row in 0..*rows {
                let row = self.define(format_args!("llvm.extractvalue {value}[{row}] : {whole}"));
                self.store(&row, Type::vector(rest, ty.scalar()));
            }
            return;
        }
        for lane in 0..vector.lanes() {
            let index = self.define(format_args!("llvm.mlir.constant({lane} : i64) : i64"));
            let lane = self.define(format_args!(
                "llvm.extractelement {value}[{index} : i64] : {whole}"
            ));
            self.store(&lane, ty.scalar());
        }
    }
}
