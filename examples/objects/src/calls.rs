//! Closures and dispatched calls. Each becomes a `func.call` once its target is known, and the
//! inliner does the rest.

use terrace::dialects::func;
use terrace::prelude::*;

use crate::values::{Object, Ref, classes};

/// A function with an object that it gets as its first argument.
#[dialect_type("objects.closure")]
pub struct Closure;

/// What a [`Closure`] holds while a program runs.
struct Captured {
    function: SymbolRef,
    context: Datum,
    bound: Option<i64>,
}

/// Makes a closure. A generic function may have a bound: the only class that it can be instantiated
/// with.
#[op(
    "objects.closure",
    format = "$function `(` $context `)` (`bound` $bound^)? attr-dict",
    is(Pure)
)]
pub struct MakeClosure {
    function: SymbolRef,
    context: Operand<Ref>,
    bound: Option<i64>,
    result: Def<Closure>,
}

impl SymbolUser for MakeClosure {
    fn verify_symbols(&self, ir: &Ir, symbols: &Symbols<'_>) -> Result {
        let takes_object = signature(symbols, self.function(ir))
            .is_some_and(|it| it.inputs.first() == Some(&Ref.into()));
        ensure!(
            ir,
            *self,
            takes_object,
            "needs a function whose first argument is an object"
        );
        Ok(())
    }
}

impl Interpret for MakeClosure {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let context = frame.get(self.context(ir)).clone();
        frame.finish([Datum::object(Captured {
            function: self.function(ir),
            context,
            bound: self.bound(ir),
        })])
    }
}

fn signature(symbols: &Symbols<'_>, function: SymbolRef) -> Option<&'static FunctionType> {
    symbols
        .resolve(function)
        .and_then(|(storage, op)| storage.signature(op))
}

fn captured<'a>(frame: &'a Frame<'_, '_>, closure: Value) -> Result<&'a Captured> {
    frame
        .get(closure)
        .downcast()
        .map_err(|trap| frame.trap(trap))
}

/// Replaces `op` by a call of `function`.
fn call_directly(
    builder: &mut Builder<'_>,
    op: Op,
    function: SymbolRef,
    args: &[Value],
) -> Result<bool> {
    let types = builder.types(builder.results(op));
    let results = func::Call::build(builder, function, args, &types)
        .results(builder)
        .to_vec();
    builder.replace_op(op, &results)?;
    Ok(true)
}

/// Stops the program unless a closure's bound admits `class` as its type argument.
#[op(
    "objects.check_instantiation",
    format = "$closure `with` $class attr-dict"
)]
pub struct CheckInstantiation {
    closure: Operand<Closure>,
    class: i64,
}

/// There is nothing to check of a known closure that has no bound, or this one.
impl Canonicalize for CheckInstantiation {
    fn canonicalize(&self, builder: &mut Builder<'_>) -> Result<bool> {
        let Some(known) = builder.defined_by::<MakeClosure>(self.closure(builder)) else {
            return Ok(false);
        };
        if let Some(bound) = known.bound(builder)
            && bound != self.class(builder)
        {
            return Ok(false);
        }
        builder.erase_op(*self)?;
        Ok(true)
    }
}

impl Interpret for CheckInstantiation {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        match captured(frame, self.closure(frame.ir()))?.bound {
            Some(bound) if bound != self.class(frame.ir()) => {
                Err(frame.error("has a type argument outside the bound"))
            }
            _ => Ok(Flow::Next),
        }
    }
}

/// Calls a closure, whose function has to take these types after its object.
#[op(
    "objects.apply",
    format = "$closure `(` $args `)` attr-dict `:` functional-type($args, $results)"
)]
pub struct Apply {
    closure: Operand<Closure>,
    args: Vec<Operand>,
    results: Vec<Def>,
}

impl Canonicalize for Apply {
    fn canonicalize(&self, builder: &mut Builder<'_>) -> Result<bool> {
        let Some(known) = builder.defined_by::<MakeClosure>(self.closure(builder)) else {
            return Ok(false);
        };
        let function = known.function(builder);
        let mut args = vec![known.context(builder)];
        args.extend(self.args(builder));
        call_directly(builder, (*self).into(), function, &args)
    }
}

impl Interpret for Apply {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let closure = captured(frame, self.closure(frame.ir()))?;
        let args: Data = std::iter::once(closure.context.clone())
            .chain(frame.get_all(self.args(frame.ir())))
            .collect();
        let results = frame.call(closure.function, &args)?;
        frame.finish(results)
    }
}

/// Calls the method that the class of the first argument numbers. A class without one stops the
/// program.
#[op(
    "objects.dispatch",
    format = "$methods `(` $args `)` attr-dict `:` functional-type($args, $results)"
)]
pub struct Dispatch {
    methods: Vec<SymbolRef>,
    args: Vec<Operand>,
    results: Vec<Def>,
}

impl SymbolUser for Dispatch {
    fn verify_symbols(&self, ir: &Ir, symbols: &Symbols<'_>) -> Result {
        let inputs = ir.types(self.args(ir));
        let results = ir.types(self.results(ir));
        let methods = self.methods(ir);
        ensure!(
            ir,
            *self,
            inputs.first() == Some(&Ref.into()),
            "needs an object as its first argument"
        );
        let fits = |&method: &SymbolRef| {
            signature(symbols, method)
                .is_some_and(|it| it.inputs == inputs && it.results == results)
        };
        ensure!(
            ir,
            *self,
            !methods.is_empty() && methods.iter().all(fits),
            "needs methods of the call's type"
        );
        Ok(())
    }
}

/// If all classes that the receiver may have share a method, that is called.
impl Canonicalize for Dispatch {
    fn canonicalize(&self, builder: &mut Builder<'_>) -> Result<bool> {
        let methods = self.methods(builder);
        let args = self.args(builder).to_vec();
        let (first, last) = classes(builder, args[0]).into_inner();
        match methods.get(first as usize..=last as usize) {
            Some(&[method, ref others @ ..]) if others.iter().all(|&other| other == method) => {
                call_directly(builder, (*self).into(), method, &args)
            }
            _ => Ok(false),
        }
    }
}

impl Interpret for Dispatch {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let args = frame.get_all(self.args(frame.ir()));
        let class = Object::of(&args[0]).map_err(|trap| frame.trap(trap))?.class;
        let method = self.methods(frame.ir()).get(class as usize).copied();
        let method = method.ok_or_else(|| frame.error("has no method for this class"))?;
        let results = frame.call(method, &args)?;
        frame.finish(results)
    }
}
