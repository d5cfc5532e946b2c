//! Inlining, from the leaves of the call graph up, so that a callee is judged after it has been simplified.

mod specialize;
mod splice;

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_ir::prelude::*;

use self::specialize::{Knowledge, specialized_size};
use super::Canonicalizer;
use super::symbol_dce::{for_each_reference, remove_dead_symbols};
use crate::EGraphRewrite;
use crate::analysis::Ranges;

/// Replaces calls by the bodies of their callees, canonicalises the callers, and removes unused private functions.
///
/// A callee is judged by its size once it is simplified for the constants, ranges and pure ops that the call passes.
/// Calls that inlining makes direct are inlined in turn. A recursive function, and a function or call marked
/// `no_inline`, is left alone. A caller takes over at most 1 KiB of stack buffers from all its callees, and 64 bytes if
/// it may recurse. Sizes count ops other than constants.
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
    /// How many ops of callees may be simplified on trial, for one caller.
    #[default(4000)]
    trial_budget: usize,
}

/// How many times in a row inlining may uncover more calls.
const MAX_ROUNDS: usize = 8;
/// The stack buffers of callees add up in the caller's frame, although they never lived together.
const MAX_STACK_BYTES: u64 = 1024;
/// Recursion multiplies that by its depth.
const MAX_RECURSIVE_STACK_BYTES: u64 = 64;

/// What has been tried for one caller.
#[derive(Default)]
struct Trials {
    sizes: FxHashMap<(Name, Vec<Knowledge>), usize>,
    spent: usize,
    /// The bytes of stack that the caller may still take over.
    stack_room: u64,
    /// The calls that were left in the last round, and why.
    refusals: Vec<(Location, String)>,
}

impl Pass for Inliner {
    fn run(&self, ir: &mut Ir, context: &mut PassContext) -> Result {
        self.inline_module(ir, context)?;
        remove_dead_symbols(
            ir,
            &FxHashSet::default(),
            |ir, op| ir.signature(op).is_some(),
            context,
        )
    }
}

/// What the inliner knows of a function whose own calls have been dealt with.
struct Summary {
    function: Op,
    size: usize,
    stack_bytes: Option<u64>,
    obstacle: Option<&'static str>,
    needs: splice::Needs,
}

impl Inliner {
    fn inline_module(&self, module: &mut Ir, context: &mut PassContext) -> Result {
        let members: Vec<Op> = module.members().collect();
        let mut references = FxHashMap::<Name, usize>::default();
        for &member in &members {
            for_each_reference(module, member, &mut |name| {
                *references.entry(name).or_default() += 1
            });
            if module.has_trait(member, Trait::SymbolTable) {
                module
                    .nested_mut(member)
                    .map_or(Ok(()), |nested| self.inline_module(nested, context))?;
            }
        }
        if references.is_empty() {
            return Ok(());
        }
        let mut done = FxHashMap::<Name, Summary>::default();
        let (order, cycles) = callees_first(module, &members);
        let mut may_recurse = cycles.clone();
        for (name, function) in order {
            // Callees come first, so this reaches every function of a cycle, and also those that only call into one.
            let mut reaches_cycle = false;
            for_each_reference(module, function, &mut |callee| {
                reaches_cycle |= may_recurse.contains(&callee)
            });
            may_recurse.extend(reaches_cycle.then_some(name));
            let stack_room = if reaches_cycle {
                MAX_RECURSIVE_STACK_BYTES
            } else {
                MAX_STACK_BYTES
            };
            self.inline_into(module, function, stack_room, &done, &references, context)?;
            if let Some(callee) = module
                .nested(function)
                .filter(|_| references.contains_key(&name))
            {
                let (size, obstacle, needs) = (
                    size(callee),
                    obstacle(callee, &cycles),
                    splice::Needs::of(callee),
                );
                let stack_bytes = splice::stack_bytes(callee);
                done.insert(
                    name,
                    Summary {
                        function,
                        size,
                        stack_bytes,
                        obstacle,
                        needs,
                    },
                );
            }
        }
        Ok(())
    }

    fn inline_into(
        &self,
        module: &mut Ir,
        function: Op,
        stack_room: u64,
        done: &FxHashMap<Name, Summary>,
        references: &FxHashMap<Name, usize>,
        context: &mut PassContext,
    ) -> Result {
        let has_candidates = |caller: &&Ir| {
            direct_calls(caller)
                .iter()
                .any(|(_, name)| done.contains_key(name))
        };
        // The caller is edited as a copy, because its callees are read from the same module meanwhile.
        let Some(mut caller) = module.nested(function).filter(has_candidates).cloned() else {
            return Ok(());
        };
        let mut trials = Trials {
            stack_room,
            ..Trials::default()
        };
        for _ in 0..MAX_ROUNDS {
            if !self.inline_calls(&mut caller, module, done, references, &mut trials, context)? {
                break;
            }
            simplify(&mut caller, context)?;
        }
        trials
            .refusals
            .into_iter()
            .for_each(|(location, message)| context.remark(location, message));
        module
            .nested_mut(function)
            .into_iter()
            .for_each(|slot| std::mem::swap(slot, &mut caller));
        Ok(())
    }

    /// Says whether any call was inlined.
    fn inline_calls(
        &self,
        caller: &mut Ir,
        module: &Ir,
        done: &FxHashMap<Name, Summary>,
        references: &FxHashMap<Name, usize>,
        trials: &mut Trials,
        context: &mut PassContext,
    ) -> Result<bool> {
        let (mut chosen, mut caller_size) = (Vec::new(), size(caller));
        trials.refusals.clear();
        // The last first, so that splitting a block at each call moves no op twice.
        for (call, name) in direct_calls(caller).into_iter().rev() {
            let Some(summary) = done.get(&name) else {
                continue;
            };
            let Some(callee) = module.nested(summary.function) else {
                continue;
            };
            let is_only_call = !module.is_reachable_from_outside(summary.function)
                && references.get(&name) == Some(&1);
            let limit = if is_only_call {
                self.threshold.max(self.single_call_threshold)
            } else {
                self.threshold
            };
            let stack_room = summary
                .stack_bytes
                .and_then(|bytes| trials.stack_room.checked_sub(bytes));
            let mut obstacle = (summary.obstacle)
                .or(stack_room
                    .is_none()
                    .then_some("it would take more stack at every call"))
                .or(caller
                    .attr(call, NO_INLINE)
                    .map(|_| "the call is marked no_inline"))
                .or((caller_size + summary.size > self.max_caller_size)
                    .then_some("the caller is too large"))
                .or_else(|| summary.needs.obstacle(caller, call));
            if obstacle.is_none() && summary.size > limit {
                let size =
                    self.size_at(caller, call, (name, callee, summary.size), trials, context)?;
                obstacle = (size > self.threshold).then_some("it is too large");
            }
            if let Some(obstacle) = obstacle {
                trials.refusals.push((
                    caller.location(call),
                    format!("did not inline @{name}: {obstacle}"),
                ));
                continue;
            }
            context.remark(caller.location(call), format_args!("inlined @{name}"));
            context.count("calls inlined", 1);
            chosen.push((call, callee));
            caller_size += summary.size;
            trials.stack_room = stack_room.unwrap_or(0);
        }
        chosen
            .iter()
            .try_for_each(|&(call, callee)| splice::inline_call(caller, call, callee))?;
        Ok(!chosen.is_empty())
    }

    /// The size that the callee has at `call`, as far as the budget allows finding out.
    fn size_at(
        &self,
        caller: &Ir,
        call: Op,
        (name, callee, size): (Name, &Ir, usize),
        trials: &mut Trials,
        context: &PassContext,
    ) -> Result<usize> {
        let Some(interface) = caller
            .interface::<dyn CallLike>(call)
            .filter(|_| size <= self.trial_budget)
        else {
            return Ok(size);
        };
        let ranges = caller.analysis::<Ranges>();
        let known = interface
            .call_args(caller)
            .iter()
            .map(|&arg| Knowledge::of(caller, &ranges, call, arg));
        let key = (name, known.collect::<Vec<_>>());
        let is_affordable = trials.spent + size <= self.trial_budget;
        if is_affordable
            && !key.1.iter().all(Knowledge::is_nothing)
            && !trials.sizes.contains_key(&key)
        {
            trials.spent += size;
            trials
                .sizes
                .insert(key.clone(), specialized_size(callee, &key.1, context)?);
        }
        Ok(trials.sizes.get(&key).copied().unwrap_or(size))
    }
}

fn simplify(function: &mut Ir, context: &mut PassContext) -> Result {
    Canonicalizer::default().run(function, context)?;
    let version = function.version();
    EGraphRewrite::default().run(function, context)?;
    if function.version() == version {
        Ok(())
    } else {
        Canonicalizer::default().run(function, context)
    }
}

const NO_INLINE: &str = "no_inline";

fn size(function: &Ir) -> usize {
    function
        .descendants(function.root())
        .filter(|&op| !function.implements::<dyn ConstantLike>(op))
        .count()
}

/// Why `function` is inlined nowhere.
fn obstacle(function: &Ir, cycles: &FxHashSet<Name>) -> Option<&'static str> {
    let root = function.root();
    let is_opaque =
        |op: Op| !function.kind(op).is_registered() || function.has_trait(op, Trait::Symbol);
    if function.attr(root, NO_INLINE).is_some() {
        Some("it is marked no_inline")
    } else if function.is_replaceable(root) {
        Some("the linker may replace it")
    } else if function
        .symbol_name(root)
        .is_some_and(|name| cycles.contains(&name))
    {
        Some("it is recursive")
    } else if function.descendants(root).any(is_opaque) {
        Some("it holds an unknown op or a symbol")
    } else {
        None
    }
}

/// Each call of a function of the same module, with that function's name.
pub(super) fn direct_calls(function: &Ir) -> Vec<(Op, Name)> {
    let callee = |op: Op| match function
        .interface::<dyn CallLike>(op)?
        .call_target(function)
    {
        Callee::Symbol(SymbolRef { root, nested: None }) => Some((op, root)),
        _ => None,
    };
    function
        .descendants(function.root())
        .filter_map(callee)
        .collect()
}

/// The functions that have a body, each after those that it mentions, and enough of them to break every cycle.
fn callees_first(module: &Ir, members: &[Op]) -> (Vec<(Name, Op)>, FxHashSet<Name>) {
    let symbols = module.symbols();
    let (mut order, mut cycles) = (Vec::new(), FxHashSet::default());
    let mut is_open = FxHashMap::<Name, bool>::default();
    let mut pending: Vec<(Name, bool)> = members
        .iter()
        .rev()
        .filter_map(|&op| Some((module.symbol_name(op)?, false)))
        .collect();
    while let Some((name, is_leaving)) = pending.pop() {
        let Some(op) = symbols
            .get(name)
            .filter(|&op| module.signature(op).is_some())
        else {
            continue;
        };
        let Some(function) = module
            .nested(op)
            .filter(|function| function.body().is_some())
        else {
            continue;
        };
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
                // A function that is only mentioned may come to be called.
                for_each_reference(function, function.root(), &mut |callee| {
                    pending.push((callee, false))
                });
            }
        }
    }
    (order, cycles)
}
