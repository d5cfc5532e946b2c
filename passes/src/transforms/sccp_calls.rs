//! Constant propagation across calls.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_ir::prelude::*;

use super::inline::direct_calls;
use super::sccp::propagate;
use super::symbol_dce::for_each_reference;
use crate::analysis::{Constants, dataflow};

/// Propagates constants into the private functions that always get them, and out of those that always give them.
///
/// A function that is named other than by a direct call may get anything.
#[pass("sccp-calls", on = module)]
pub struct SccpCalls {
    /// Through how many calls in a row a constant is followed.
    #[default(8)]
    max_depth: usize,
}

/// The constants at the borders of functions. Each round proves more from what the one before has proved.
#[derive(Default, PartialEq)]
struct Borders {
    arguments: FxHashMap<Name, Vec<Option<Attr>>>,
    results: FxHashMap<Name, Vec<Option<Attr>>>,
}

impl Pass for SccpCalls {
    fn run(&self, module: &mut Ir, context: &mut PassContext) -> Result {
        let members: Vec<Op> = module.members().collect();
        let has_body = |&op: &Op| {
            module.signature(op).is_some()
                && module.nested(op).is_some_and(|it| it.body().is_some())
        };
        let functions: Vec<Op> = members.iter().copied().filter(has_body).collect();
        let calls = functions
            .iter()
            .filter_map(|&op| module.nested(op))
            .flat_map(direct_calls);
        let callees: Vec<Name> = calls.map(|(_, callee)| callee).collect();
        let defined: FxHashSet<Name> = functions
            .iter()
            .filter_map(|&op| module.symbol_name(op))
            .collect();
        if !callees.iter().any(|callee| defined.contains(callee)) {
            return Ok(());
        }
        let open = open_names(module, &members, &callees);
        let mut borders = Borders::default();
        for round in 1..=self.max_depth {
            let mut next = Borders::default();
            functions
                .iter()
                .filter_map(|&op| module.nested(op))
                .for_each(|function| next.observe(function, &borders));
            next.arguments.retain(|name, _| !open.contains(name));
            if next == borders {
                break;
            }
            borders = next;
            if round == self.max_depth {
                context.remark(
                    module.location(module.root()),
                    format_args!("stopped after {round} calls in a row"),
                );
            }
        }
        for op in functions {
            let Some(function) = module.nested_mut(op) else {
                continue;
            };
            let domain = borders.domain(function);
            if !domain.given.is_empty() {
                propagate(function, &domain, context)?;
            }
        }
        Ok(())
    }
}

/// The names that may be called in a way that cannot be seen. `callees` has an entry for each direct call.
fn open_names(module: &Ir, members: &[Op], callees: &[Name]) -> FxHashSet<Name> {
    let mut mentions = FxHashMap::<Name, isize>::default();
    for_each_reference(module, module.root(), &mut |name| {
        *mentions.entry(name).or_default() += 1
    });
    callees
        .iter()
        .for_each(|&callee| *mentions.entry(callee).or_default() -= 1);
    let public = members
        .iter()
        .filter(|&&op| module.is_reachable_from_outside(op) || is_nested_visible(module, op));
    let mentioned = mentions
        .into_iter()
        .filter(|&(_, count)| count > 0)
        .map(|(name, _)| name);
    public
        .filter_map(|&op| module.symbol_name(op))
        .chain(mentioned)
        .collect()
}

fn is_nested_visible(module: &Ir, op: Op) -> bool {
    module.attr(op, "sym_visibility") == Some(Attr::string("nested"))
}

impl Borders {
    fn domain(&self, function: &Ir) -> Constants {
        let name = function.symbol_name(function.root());
        let arguments = function
            .body()
            .zip(name)
            .map(|(body, name)| (function.args(body), self.arguments.get(&name)));
        let results = direct_calls(function)
            .into_iter()
            .map(|(call, name)| (function.results(call), self.results.get(&name)));
        let pairs = arguments
            .into_iter()
            .chain(results)
            .flat_map(|(values, known)| values.iter().zip(known.into_iter().flatten()));
        Constants {
            given: pairs
                .filter_map(|(&value, &constant)| Some((value, constant?)))
                .collect(),
        }
    }

    /// Adds what `function` passes and returns when `known` holds.
    fn observe(&mut self, function: &Ir, known: &Self) {
        let (Some(name), Some(body)) = (function.symbol_name(function.root()), function.body())
        else {
            return;
        };
        let solution = dataflow::solve(function, &known.domain(function));
        let fact = |&value: &Value| solution.fact(value).copied().flatten();
        let is_reached = |op: Op| {
            function
                .parent_block(op)
                .is_some_and(|block| solution.is_reached(block))
        };
        for (call, callee) in direct_calls(function)
            .into_iter()
            .filter(|&(call, _)| is_reached(call))
        {
            let Some(args) = function
                .interface::<dyn CallLike>(call)
                .map(|call| call.call_args(function))
            else {
                continue;
            };
            meet(&mut self.arguments, callee, args.iter().map(fact).collect());
        }
        let blocks = function
            .parent_region(body)
            .into_iter()
            .flat_map(|region| function.blocks(region));
        for exit in blocks
            .filter_map(|block| function.last_op(block))
            .filter(|&op| is_reached(op))
        {
            if function.has_trait(exit, Trait::Yields) {
                meet(
                    &mut self.results,
                    name,
                    function.operands(exit).iter().map(fact).collect(),
                );
            } else if function.successors(exit).is_empty() {
                // It may return in a way of its own.
                meet(&mut self.results, name, Vec::new());
            }
        }
        if function.is_replaceable(function.root()) {
            self.results.remove(&name);
        }
    }
}

fn meet(table: &mut FxHashMap<Name, Vec<Option<Attr>>>, name: Name, found: Vec<Option<Attr>>) {
    let common = |old: &mut Vec<Option<Attr>>| {
        *old = old
            .iter()
            .zip(&found)
            .map(|(a, b)| a.filter(|_| a == b))
            .collect()
    };
    table
        .entry(name)
        .and_modify(common)
        .or_insert_with(|| found.clone());
}
