//! Syntax, checks and rewrites that the loops and conditionals of `affine` and `scf` share.

use terrace_ir::prelude::*;

use crate::common::verify_types;

/// The one block of a region that has been verified to have one.
pub(crate) fn only_block(ir: &Ir, region: Region) -> Block {
    ir.entry_block(region)
        .expect("a verified region has a block")
}

/// The op that ends the one block of `region`.
pub(crate) fn terminator(ir: &Ir, region: Region) -> Op {
    ir.last_op(only_block(ir, region))
        .expect("a verified block has a terminator")
}

/// Checks that `region`, described as `what`, has a block whose arguments have the types `args`.
pub(crate) fn verify_args(
    ir: &Ir,
    op: impl Into<Op>,
    region: Region,
    what: &str,
    args: &[Type],
) -> Result {
    let op = op.into();
    let block = ir
        .entry_block(region)
        .ok_or_else(|| ir.error(op, format_args!("needs {what} to have a block")))?;
    verify_types(
        ir,
        op,
        &format!("the arguments of {what}"),
        ir.args(block),
        args,
    )
}

/// Checks that every block that leaves `region` ends in a `Y` that gives `types`.
pub(crate) fn verify_yields<Y: OpType>(ir: &Ir, region: Region, types: &[Type]) -> Result {
    for block in ir.blocks(region) {
        if let Some(exit) = ir.last_op(block)
            && ir.successors(exit).is_empty()
        {
            ensure!(
                ir,
                exit,
                ir.is::<Y>(exit),
                "ends a region that has to end in '{:?}'",
                Y::kind()
            );
            verify_types(ir, exit, "what it gives", ir.operands(exit), types)?;
        }
    }
    Ok(())
}

/// Checks a loop whose body takes `counters` and then what it carries, which starts as `inits`.
pub(crate) fn verify_loop<Y: OpType>(
    ir: &Ir,
    op: Op,
    counters: &[Type],
    inits: &[Value],
) -> Result {
    let body = ir.regions(op)[0];
    let carried = ir.types(inits);
    verify_types(ir, op, "its results", ir.results(op), &carried)?;
    verify_args(ir, op, body, "its body", &[counters, &carried].concat())?;
    verify_yields::<Y>(ir, body, &carried)
}

/// Checks an op whose two regions are the branches of a conditional.
pub(crate) fn verify_branches<Y: OpType>(ir: &Ir, op: Op) -> Result {
    let regions = ir.regions(op);
    let results = ir.types(ir.results(op));
    verify_args(ir, op, regions[0], "its first branch", &[])?;
    if ir.entry_block(regions[1]).is_some() {
        verify_args(ir, op, regions[1], "its second branch", &[])?;
    } else {
        ensure!(
            ir,
            op,
            results.is_empty(),
            "has results, so it needs an 'else'"
        );
    }
    for &region in regions {
        verify_yields::<Y>(ir, region, &results)?;
    }
    Ok(())
}

/// `-> type` or `-> (type, type)`, if it comes next.
pub(crate) fn parse_result_types(parser: &mut Parser<'_>, state: &mut OpState) -> Result {
    if parser.at("->") {
        state.result_types.extend(parser.arrow_types()?);
    }
    Ok(())
}

/// ` -> (type, type)`, unless the op has no results.
pub(crate) fn print_result_types(printer: &mut OpPrinter<'_>, op: impl Into<Op>) {
    if let results @ [_, ..] = printer.ir().results(op) {
        printer.text(" -> (");
        printer.types_of(results);
        printer.text(")");
    }
}

/// A list `(%a = %x, %b = %y)` whose types come later.
#[derive(Default)]
pub(crate) struct Assignments<'a>(Vec<(Argument<'a>, OperandRef<'a>)>);

impl<'a> Assignments<'a> {
    pub(crate) fn parse(parser: &mut Parser<'a>) -> Result<Self> {
        let assignment = |parser: &mut Parser<'a>| {
            let argument = parser.argument(Type::index())?;
            parser.expect("=")?;
            Ok((argument, parser.operand()?))
        };
        parser.list("(", ")", assignment).map(Self)
    }

    /// Adds the values as the next operand field, and returns the block arguments.
    pub(crate) fn resolve(
        self,
        parser: &mut OpParser<'a>,
        state: &mut OpState,
        types: &[Type],
    ) -> Result<Vec<Argument<'a>>> {
        let (mut args, values): (Vec<_>, Vec<_>) = self.0.into_iter().unzip();
        state.add_operands(&parser.resolve_each(&values, types)?);
        for (arg, &ty) in args.iter_mut().zip(types) {
            arg.ty = ty;
        }
        Ok(args)
    }
}

pub(crate) fn print_assignments(
    printer: &mut OpPrinter<'_>,
    open: &str,
    args: &[Value],
    values: &[Value],
) {
    printer.op_list(
        open,
        ")",
        args.iter().zip(values),
        |printer, (&arg, &value)| {
            printer.values("", " = ", &[arg]);
            printer.value(value);
        },
    );
}

/// `iter_args(%a = %x) -> (type)`, if it comes next.
pub(crate) fn parse_iter_args<'a>(
    parser: &mut Parser<'a>,
    state: &mut OpState,
) -> Result<Assignments<'a>> {
    if !parser.eat("iter_args") {
        return Ok(Assignments::default());
    }
    let assignments = Assignments::parse(parser)?;
    state.result_types.extend(parser.arrow_types()?);
    Ok(assignments)
}

pub(crate) fn print_iter_args(
    printer: &mut OpPrinter<'_>,
    op: Op,
    carried: &[Value],
    inits: &[Value],
) {
    if !inits.is_empty() {
        print_assignments(printer, " iter_args(", carried, inits);
        print_result_types(printer, op);
    }
}

/// The end of a counted loop: its body and attributes. The carried values become the last operand field.
pub(crate) fn parse_loop_body<'a>(
    parser: &mut OpParser<'a>,
    state: &mut OpState,
    counter: Argument<'a>,
    iter_args: Assignments<'a>,
) -> Result {
    let types = state.result_types.clone();
    let carried = iter_args.resolve(parser, state, &types)?;
    parser.region(state, &[&[counter], carried.as_slice()].concat())?;
    parser.attr_dict(state)
}

/// The end of any loop: its body, whose arguments are declared already, and the attributes not `shown`.
pub(crate) fn print_loop_body(printer: &mut OpPrinter<'_>, op: Op, shown: &[&str]) {
    printer.text(" ");
    printer.region_without_arguments(printer.ir().regions(op)[0]);
    printer.attr_dict(op, shown);
}

/// `-> types { ... } else { ... } attributes`, of which only the first region is required.
pub(crate) fn parse_branches(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
    parse_result_types(parser, state)?;
    parser.region(state, &[])?;
    if parser.eat("else") {
        parser.region(state, &[])?;
    } else {
        parser.empty_region(state);
    }
    parser.attr_dict(state)
}

pub(crate) fn print_branches(printer: &mut OpPrinter<'_>, op: Op, shown: &[&str]) {
    let ir = printer.ir();
    print_result_types(printer, op);
    for (&region, before) in ir.regions(op).iter().zip([" ", " else "]) {
        if ir.entry_block(region).is_some() {
            printer.text(before);
            printer.region(region);
        }
    }
    printer.attr_dict(op, shown);
}

/// Gives `region` a block that takes `counters` and then `carried`, and ends in a `Y` that passes the latter on.
pub(crate) fn add_body<Y: OpType>(
    builder: &mut Builder<'_>,
    region: Region,
    counters: &[Type],
    carried: &[Type],
) {
    let block = builder.append_block(region, &[counters, carried].concat());
    let mut state = OpState::new(Y::kind(), builder.current_location());
    state.add_operands(&builder.args(block)[counters.len()..]);
    builder.at(InsertPoint::End(block)).insert(state);
}

/// Replaces `op` by the contents of `region`, which has at most one block, run once on `args`.
pub(crate) fn replace_by_region(
    builder: &mut Builder<'_>,
    op: Op,
    region: Region,
    args: &[Value],
) -> Result<bool> {
    let Some(block) = builder.entry_block(region) else {
        builder.erase_op(op)?;
        return Ok(true);
    };
    let exit = terminator(builder, region);
    builder.inline_block(block, InsertPoint::Before(op), args);
    let results = builder.operands(exit).to_vec();
    builder.erase_op(exit)?;
    builder.replace_op(op, &results)?;
    Ok(true)
}

/// Replaces a counted loop's carried values that never change by their start, and says whether there were any.
///
/// They are its last operand field.
pub(crate) fn forward_unchanged_values(builder: &mut Builder<'_>, op: Op) -> Result<bool> {
    let body = builder.regions(op)[0];
    let field = builder.kind(op).operands.len() - 1;
    let block = only_block(builder, body);
    let exit = terminator(builder, body);
    let mut inits = builder.operands(op)[builder.operand_range(op, field)].to_vec();
    let mut yielded = builder.operands(exit).to_vec();
    let carried = &builder.args(block)[1..];
    let is_unchanged =
        |&index: &usize| yielded[index] == carried[index] || yielded[index] == inits[index];
    let Some(index) = (0..inits.len()).find(is_unchanged) else {
        return Ok(false);
    };
    let arg = carried[index];
    let init = inits.remove(index);
    yielded.remove(index);
    builder.set_operand_group(exit, 0, &yielded);
    builder.replace_uses(arg, init);
    builder.remove_arg(block, index + 1)?;
    builder.set_operand_group(op, field, &inits);

    // An op's results are fixed, so a loop with one fewer takes over the body.
    let mut state = builder.state(op);
    state.result_types.remove(index);
    state.regions = [builder.create_region()].into_iter().collect();
    builder.move_blocks(body, state.regions[0], None);
    let smaller = builder.insert(state);
    let mut results = builder.results(smaller).to_vec();
    results.insert(index, init);
    builder.replace_op(op, &results)?;
    Ok(true)
}

/// Runs `body` once for each of `counters`, carrying values that start as `inits`, and finishes the running op.
pub(crate) fn run_loop(
    frame: &mut Frame<'_, '_>,
    body: Region,
    counters: impl Iterator<Item = Int>,
    inits: &[Value],
) -> Result<Flow> {
    let mut carried = frame.get_all(inits);
    for counter in counters {
        carried.insert(0, counter.into());
        carried = frame.run_region(body, &carried)?;
    }
    frame.finish(carried)
}

/// Runs `body` with the coordinates of `point` as its counters.
pub(crate) fn run_at(frame: &mut Frame<'_, '_>, body: Region, point: &[i64]) -> Result<Data> {
    let counters: Data = point
        .iter()
        .map(|&counter| frame.index(counter).into())
        .collect();
    frame.run_region(body, &counters)
}

/// `start`, `start + step` and so on, below `end`. The step is positive.
pub(crate) fn count(start: i128, end: i128, step: i128) -> impl Iterator<Item = i128> {
    std::iter::successors(Some(start), move |counter| Some(counter + step))
        .take_while(move |&counter| counter < end)
}

/// Calls `visit` on each point of a box, given as each dimension's start, end and positive step, last dimension fastest.
pub(crate) fn for_each_point(
    ranges: &[[i64; 3]],
    mut visit: impl FnMut(&[i64]) -> Result,
) -> Result {
    if ranges.iter().any(|&[start, end, _]| start >= end) {
        return Ok(());
    }
    let mut point: Vec<i64> = ranges.iter().map(|&[start, ..]| start).collect();
    'points: loop {
        visit(&point)?;
        for (counter, &[start, end, step]) in point.iter_mut().zip(ranges).rev() {
            *counter = counter.saturating_add(step);
            if *counter < end {
                continue 'points;
            }
            *counter = start;
        }
        return Ok(());
    }
}

/// Gives a loop whose block takes one counter and then what it carries its accessors.
macro_rules! counted_loop {
    ($op:ident, always_iterates = $always_iterates:ident) => {
        impl $op {
            /// The block of its body.
            pub fn block(self, ir: &Ir) -> Block {
                $crate::structured::only_block(ir, self.body(ir))
            }

            /// The induction variable.
            pub fn counter(self, ir: &Ir) -> Value {
                ir.args(self.block(ir))[0]
            }

            /// The carried values, as an iteration receives them.
            pub fn carried(self, ir: &Ir) -> &[Value] {
                &ir.args(self.block(ir))[1..]
            }

            /// The op that ends an iteration.
            pub fn terminator(self, ir: &Ir) -> Yield {
                ir.cast($crate::structured::terminator(ir, self.body(ir)))
                    .expect("a verified loop ends in a yield")
            }

            /// The end of its body, just before the terminator.
            pub fn inside(self, ir: &Ir) -> InsertPoint {
                InsertPoint::Before(self.terminator(ir).into())
            }
        }

        impl LoopLike for $op {
            fn loop_regions(&self, ir: &Ir) -> Vec<Region> {
                vec![self.body(ir)]
            }

            fn always_iterates(&self, ir: &Ir) -> bool {
                $always_iterates(*self, ir)
            }
        }
    };
}
pub(crate) use counted_loop;

/// One of the two regions of an `scf.if` or an `affine.if`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfBranch {
    /// The region that runs if the condition holds.
    Then,
    /// The region that runs otherwise. It may have no block.
    Else,
}

impl IfBranch {
    /// The branch that runs when the condition has this value.
    pub fn taken_if(condition: bool) -> Self {
        if condition { Self::Then } else { Self::Else }
    }
}

/// Gives a conditional with the fields `then_region` and `else_region` its accessors.
macro_rules! conditional {
    ($op:ident) => {
        impl $op {
            /// The region of one branch.
            pub fn branch(self, ir: &Ir, branch: $crate::IfBranch) -> Region {
                match branch {
                    $crate::IfBranch::Then => self.then_region(ir),
                    $crate::IfBranch::Else => self.else_region(ir),
                }
            }

            /// Gives a branch a block that yields nothing, and returns the yield: build before it,
            /// and set its values.
            pub fn add_branch(self, builder: &mut Builder<'_>, branch: $crate::IfBranch) -> Yield {
                let region = self.branch(builder, branch);
                let block = builder.append_block(region, &[]);
                Yield::build(&mut builder.at(InsertPoint::End(block)), &[])
            }
        }
    };
}
pub(crate) use conditional;
