//! Inlining, from the leaves of the call graph up, so that a callee is judged after it has been simplified.

mod splice;

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_ir::prelude::*;

use super::Canonicalizer;
use super::symbol_dce::{for_each_reference, remove_dead_symbols};

/// Replaces calls by the bodies of their callees, canonicalises the callers, and removes unused private functions.
///
/// A recursive function, and a function or call marked `no_inline`, is left alone. Sizes count ops other than constants.
#[pass("inline", on = module)]
pub struct Inliner {
    /// The largest callee that is inlined at every call.
    #[default(64)]
    threshold: usize,
    /// The largest private callee that is inlined if it has only one call.
    #[default(1000)]
    single_call_threshold: usize,
    /// The size to which inlining may grow a caller.
    #[default(10_000)]
    max_caller_size: usize,
}

impl Pass for Inliner {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        self.inline_module(ir, context)?;
        remove_dead_symbols(ir, &FxHashSet::default(), |ir, op| ir.signature(op).is_some(), context)
    }
}

/// What the inliner knows of a function whose own calls have been dealt with.
struct Summary {
    function: Op,
    size: usize,
    obstacle: Option<&'static str>,
}

impl Inliner {
    fn inline_module(&self, module: &mut Ir, context: &mut PassContext) -> Result {
        let members: Vec<Op> = module.body().into_iter().flat_map(|body| module.ops(body)).collect();
        let mut references = FxHashMap::<Name, usize>::default();
        for &member in &members {
            for_each_reference(module, member, &mut |name| *references.entry(name).or_default() += 1);
            if module.has_trait(member, Trait::SymbolTable) {
                module.nested_mut(member).map_or(Ok(()), |nested| self.inline_module(nested, context))?;
            }
        }
        let mut done = FxHashMap::<Name, Summary>::default();
        let (order, cycles) = callees_first(module, &members);
        for (name, function) in order {
            // The caller is edited as a copy, because its callees are read from the same module meanwhile.
            let Some(mut caller) = module.nested(function).cloned() else { continue };
            if self.inline_calls(&mut caller, module, &done, &references, context)? {
                Canonicalizer::default().run(&mut caller, context)?;
            }
            done.insert(name, Summary { function, size: size(&caller), obstacle: obstacle(&caller, &cycles) });
            if let Some(slot) = module.nested_mut(function) {
                *slot = caller;
            }
        }
        Ok(())
    }

    /// Says whether any call was inlined.
    fn inline_calls(
        &self,
        caller: &mut Ir,
        module: &Ir,
        done: &FxHashMap<Name, Summary>,
        references: &FxHashMap<Name, usize>,
        context: &mut PassContext,
    ) -> Result<bool> {
        let (version, mut caller_size) = (caller.version(), size(caller));
        // The last first, so that splitting a block at each call moves no op twice.
        for (call, name) in direct_calls(caller).into_iter().rev() {
            let Some(summary) = done.get(&name) else { continue };
            let Some(callee) = module.nested(summary.function) else { continue };
            let is_only_call = !module.is_public(summary.function) && references.get(&name) == Some(&1);
            let limit = if is_only_call { self.threshold.max(self.single_call_threshold) } else { self.threshold };
            let obstacle = (summary.obstacle)
                .or(caller.attr(call, NO_INLINE).map(|_| "the call is marked no_inline"))
                .or((summary.size > limit).then_some("it is too large"))
                .or((caller_size + summary.size > self.max_caller_size).then_some("the caller is too large"))
                .or_else(|| splice::obstacle(caller, call, callee));
            if let Some(obstacle) = obstacle {
                context.remark(caller.location(call), format_args!("did not inline @{name}: {obstacle}"));
                continue;
            }
            context.remark(caller.location(call), format_args!("inlined @{name}"));
            context.count("calls inlined", 1);
            splice::inline_call(caller, call, callee)?;
            caller_size += summary.size;
        }
        Ok(caller.version() != version)
    }
}

const NO_INLINE: &str = "no_inline";

fn size(function: &Ir) -> usize {
    function.descendants(function.root()).filter(|&op| !function.implements::<dyn ConstantLike>(op)).count()
}

/// Why `function` is inlined nowhere.
fn obstacle(function: &Ir, cycles: &FxHashSet<Name>) -> Option<&'static str> {
    let root = function.root();
    let is_opaque = |op: Op| !function.kind(op).is_registered() || function.has_trait(op, Trait::Symbol);
    if function.attr(root, NO_INLINE).is_some() {
        Some("it is marked no_inline")
    } else if function.symbol_name(root).is_some_and(|name| cycles.contains(&name)) {
        Some("it is recursive")
    } else if function.descendants(root).any(is_opaque) {
        Some("it holds an unknown op or a symbol")
    } else {
        splice::has_moving_stack(function).then_some("it would take more stack at every call")
    }
}

/// Each call of a function of the same module, with that function's name.
fn direct_calls(function: &Ir) -> Vec<(Op, Name)> {
    let callee = |op: Op| match function.interface::<dyn CallLike>(op)?.call_target(function) {
        Callee::Symbol(SymbolRef { root, nested: None }) => Some((op, root)),
        _ => None,
    };
    function.descendants(function.root()).filter_map(callee).collect()
}

/// The functions that have a body, each after those that it calls, and enough of them to break every cycle of calls.
fn callees_first(module: &Ir, members: &[Op]) -> (Vec<(Name, Op)>, FxHashSet<Name>) {
    let symbols = module.symbols();
    let (mut order, mut cycles) = (Vec::new(), FxHashSet::default());
    let mut is_open = FxHashMap::<Name, bool>::default();
    let mut pending: Vec<(Name, bool)> =
        members.iter().rev().filter_map(|&op| Some((module.symbol_name(op)?, false))).collect();
    while let Some((name, is_leaving)) = pending.pop() {
        let Some(op) = symbols.get(name).filter(|&op| module.signature(op).is_some()) else { continue };
        let Some(function) = module.nested(op).filter(|function| function.body().is_some()) else { continue };
        match is_open.get(&name) {
            _ if is_leaving => {
                is_open.insert(name, false);
                order.push((name, op));
            }
            Some(true) => drop(cycles.insert(name)),
            Some(false) => {}
            None => {
                is_open.insert(name, true);
                pending.push((name, true));
                pending.extend(direct_calls(function).into_iter().map(|(_, callee)| (callee, false)));
            }
        }
    }
    (order, cycles)
}
