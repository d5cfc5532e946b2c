//! Loops, conditions and calls.

use terrace_dialects::affine::{self, Range};
use terrace_dialects::{func, scf};
use terrace_ir::prelude::*;

use super::arithmetic::{binary, constant};
use super::text::{declaration, list};
use super::{Standard, Text, Writer};

/// Whether `op` is a loop whose iterations may run at once.
fn is_parallel(ir: &Ir, op: Op) -> bool {
    (ir.is::<affine::Parallel>(op) || ir.is::<scf::Parallel>(op)) && ir.results(op).is_empty()
}

impl Writer<'_> {
    /// Writes `op` if it is control flow.
    pub(super) fn control(&mut self, op: Op) -> Result<bool> {
        let ir = self.ir;
        if let Some(counted) = ir.cast::<affine::For>(op) {
            let range = self.range(&Range {
                lower: counted.lower(ir),
                upper: counted.upper(ir),
                step: counted.step(ir),
            });
            self.sequential(op, range, counted.inits(ir))?;
        } else if let Some(counted) = ir
            .cast::<scf::For>(op)
            .filter(|_| ir.attr(op, "unsignedCmp").is_none())
        {
            let range = [counted.lower(ir), counted.upper(ir), counted.step(ir)]
                .map(|value| self.named(value));
            self.sequential(op, range, counted.inits(ir))?;
        } else if let Some(parallel) = ir.cast::<affine::Parallel>(op) {
            self.affine_parallel(parallel)?;
        } else if let Some(parallel) = ir.cast::<scf::Parallel>(op).filter(|_| is_parallel(ir, op))
        {
            let [lower, upper, steps] =
                [parallel.lower(ir), parallel.upper(ir), parallel.steps(ir)]
                    .map(|all| self.all_named(all));
            let ranges: Vec<_> = lower
                .into_iter()
                .zip(upper)
                .zip(steps)
                .map(|((from, to), step)| [from, to, step])
                .collect();
            self.nest(op, &ranges, 0, &|_, _| Ok(()))?;
        } else if let Some(choice) = ir.cast::<affine::If>(op) {
            let condition = self.condition(choice);
            self.choice(op, &[condition], &[0, 1])?;
        } else if let Some(choice) = ir.cast::<scf::If>(op) {
            let condition = self.number(choice.condition(ir)).to_string();
            self.choice(op, &[condition], &[0, 1])?;
        } else if let Some(switch) = ir.cast::<scf::IndexSwitch>(op) {
            let index = self.named(switch.index(ir));
            let conditions: Vec<String> = switch
                .cases(ir)
                .iter()
                .map(|&case| format!("{index} == {}", Text::from(case)))
                .collect();
            self.choice(
                op,
                &conditions,
                &(1..=conditions.len()).chain([0]).collect::<Vec<_>>(),
            )?;
        } else if matches!(ir.name(op), "scf.execute_region" | "memref.alloca_scope") {
            self.choice(op, &[], &[0])?;
        } else if ir.is::<scf::While>(op) {
            self.while_loop(op)?;
        } else if let Some(call) = ir.cast::<func::Call>(op) {
            self.call(call)?;
        } else if ir.name(op) == "cf.assert" {
            let holds = self.number(ir.operands(op)[0]);
            self.line(format_args!(
                "if ({}) __builtin_trap();",
                holds.prefixed("!")
            ));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn range(&mut self, range: &Range) -> [Text; 3] {
        let lower = Text::extremum("terrace_max", &self.results_of(&range.lower));
        [
            lower,
            Text::extremum("terrace_min", &self.results_of(&range.upper)),
            range.step.into(),
        ]
    }

    /// Writes a loop from a start to before an end, by a step. It follows `pragma`, if there is one.
    pub(super) fn counted(
        &mut self,
        [from, to, step]: [&Text; 3],
        pragma: Option<String>,
        body: impl FnOnce(&mut Self, Text) -> Result,
    ) -> Result {
        self.reusing("c", |this| {
            let counter = this.fresh("c");
            let advance = if *step == 1.into() {
                format!("{counter}++")
            } else {
                format!("{counter} += {step}")
            };
            let (declared, end) = match this.standard {
                Standard::C99 => ("long ", "}"),
                Standard::C89 => {
                    this.line(format_args!("{{ long {counter};"));
                    ("", "} }")
                }
            };
            if let Some(pragma) = pragma {
                this.line(pragma);
            }
            this.line(format_args!(
                "for ({declared}{counter} = {from}; {}; {advance}) {{",
                counter.infix("<", to)
            ));
            this.indented(|this| body(this, counter))?;
            this.line(end);
            Ok(())
        })
    }

    /// Declares a variable for each field of `values`, which then stand for them.
    fn variables(
        &mut self,
        op: Op,
        values: &[Value],
        initial: Option<Vec<Text>>,
    ) -> Result<Vec<Text>> {
        let mut names = Vec::new();
        for (position, ty) in self
            .field_types(op, &self.ir.types(values))?
            .into_iter()
            .enumerate()
        {
            let (name, value) = (
                self.fresh("v"),
                initial.as_ref().map(|all| format!(" = {}", all[position])),
            );
            self.line(format_args!(
                "{}{};",
                declaration(&ty, &name),
                value.unwrap_or_default()
            ));
            names.push(name);
        }
        self.bind_fields(values, &names);
        Ok(names)
    }

    /// Assigns to all `variables` at once, although the values may be computed from them.
    fn assign(
        &mut self,
        op: Op,
        variables: &[Text],
        values: &[Value],
        may_read_them: bool,
    ) -> Result {
        let mut fields = self.fields(values);
        if may_read_them && fields.len() > 1 {
            let types = self.field_types(op, &self.ir.types(values))?;
            fields = fields
                .iter()
                .zip(types)
                .map(|(field, ty)| self.constant(&ty, field))
                .collect();
        }
        variables
            .iter()
            .zip(fields)
            .for_each(|(variable, field)| self.line(format_args!("{variable} = {field};")));
        Ok(())
    }

    fn sequential(&mut self, op: Op, range: [Text; 3], inits: &[Value]) -> Result {
        let (ir, block, initial) = (self.ir, self.only_block(op, 0)?, self.fields(inits));
        let carried = self.variables(op, ir.results(op), Some(initial))?;
        self.bind_fields(&ir.args(block)[1..], &carried);
        let own = self.type_of(op, ir.ty(ir.args(block)[0]))?;
        self.counted(range.each_ref(), None, |this, counter| {
            // A narrow counter could overflow on its last step.
            this.bind(
                ir.args(block)[0],
                if own == "long" {
                    counter
                } else {
                    counter.cast(own)
                },
            );
            let next = this.block(block)?;
            this.assign(op, &carried, next, true)
        })
    }

    fn affine_parallel(&mut self, parallel: affine::Parallel) -> Result {
        let (ir, op) = (self.ir, Op::from(parallel));
        let ranges: Vec<_> = parallel
            .ranges(ir)
            .iter()
            .map(|range| self.range(range))
            .collect();
        let types = ir.types(ir.results(op));
        let identities = parallel
            .identities(ir)
            .into_iter()
            .zip(&types)
            .filter_map(|(value, &ty)| constant(value, ty));
        let totals = self.variables(op, ir.results(op), Some(identities.collect()))?;
        self.nest(op, &ranges, 0, &|this, values| {
            for ((total, &value), reduction) in
                totals.iter().zip(values).zip(parallel.reductions(ir))
            {
                let part = this.named(value);
                let combined = reduction
                    .op_kind()
                    .and_then(|kind| binary(&kind.name, ir.ty(value), total, &part));
                this.line(format_args!("{total} = {};", combined.unwrap_or(part)));
            }
            Ok(())
        })
    }

    /// The loops of a parallel op, from `depth` inwards. `reduce` gets what an iteration yields.
    fn nest(
        &mut self,
        op: Op,
        ranges: &[[Text; 3]],
        depth: usize,
        reduce: &dyn Fn(&mut Self, &[Value]) -> Result,
    ) -> Result {
        let (ir, block) = (self.ir, self.only_block(op, 0)?);
        let Some(range) = ranges.get(depth) else {
            return self.block(block).and_then(|values| reduce(self, values));
        };
        let is_loop = |op: Op| ir.implements::<dyn LoopLike>(op);
        let is_innermost = depth + 1 == ranges.len() && !ir.descendants(op).any(is_loop);
        // Waking threads for a single loop within others costs more than it gains.
        let has_threads = depth == 0
            && !ir.ancestors(op).any(|outer| is_parallel(ir, outer))
            && !(is_innermost && ir.ancestors(op).any(is_loop));
        let iteration = |this: &mut Self, counter| {
            this.bind(ir.args(block)[depth], counter);
            this.nest(op, ranges, depth + 1, reduce)
        };
        if is_parallel(ir, op) && has_threads && super::errno::may_be_set(ir, op) {
            return self.gathering_errno(|this, gathered| {
                let pragma = format!(
                    "#pragma omp parallel for {} reduction(max: {gathered})",
                    super::workers::CLAUSE
                );
                this.counted(range.each_ref(), Some(pragma), |this, counter| {
                    this.reporting_errno(gathered, |this| iteration(this, counter))
                })
            });
        }
        let pragma = (is_parallel(ir, op) && (has_threads || is_innermost)).then(|| {
            let threads = if has_threads { " parallel for" } else { "" };
            let lanes = if is_innermost { " simd" } else { "" };
            let clause = if has_threads {
                format!(" {}", super::workers::CLAUSE)
            } else {
                String::new()
            };
            format!("#pragma omp{threads}{lanes}{clause}")
        });
        self.counted(range.each_ref(), pragma, iteration)
    }

    fn condition(&mut self, choice: affine::If) -> String {
        let (set, inputs) = (
            choice.condition(self.ir),
            self.all_named(choice.inputs(self.ir)),
        );
        let (dims, symbols) = inputs.split_at(set.dims());
        let comparison = |constraint: &AffineConstraint| {
            let mut positive = constraint.expr.linear();
            positive.terms.retain(|&(_, factor)| factor > 0);
            positive.constant = positive.constant.max(0);
            let [left, right] = [positive.to_expr(), positive.to_expr() - constraint.expr]
                .map(|it| Text::affine(it, dims, symbols));
            left.infix(if constraint.is_equality { "==" } else { ">=" }, &right)
                .to_string()
        };
        let all: Vec<String> = set.constraints().iter().map(comparison).collect();
        if all.is_empty() {
            "1".to_owned()
        } else {
            all.join(" && ")
        }
    }

    /// Runs the region that goes with the first condition that holds, or else the last one.
    fn choice(&mut self, op: Op, conditions: &[String], regions: &[usize]) -> Result {
        let (ir, results) = (self.ir, self.variables(op, self.ir.results(op), None)?);
        for (position, &region) in regions.iter().enumerate() {
            if ir.entry_block(ir.regions(op)[region]).is_none() {
                continue;
            }
            let test = conditions
                .get(position)
                .map(|condition| format!("if ({condition}) "))
                .unwrap_or_default();
            self.line(format_args!(
                "{}{test}{{",
                if position > 0 { "} else " } else { "" }
            ));
            self.indented(|this| {
                let values = this.block(this.only_block(op, region)?)?;
                this.assign(op, &results, values, false)
            })?;
        }
        self.line("}");
        Ok(())
    }

    fn while_loop(&mut self, op: Op) -> Result {
        let (ir, before, after) = (self.ir, self.only_block(op, 0)?, self.only_block(op, 1)?);
        let initial = self.fields(ir.operands(op));
        let (carried, results) = (
            self.variables(op, ir.args(before), Some(initial))?,
            self.variables(op, ir.results(op), None)?,
        );
        self.bind_fields(ir.args(after), &results);
        self.line("for (;;) {");
        self.indented(|this| {
            let (&goes_on, passed) = this
                .block(before)?
                .split_first()
                .expect("a condition comes first");
            let goes_on = this.named(goes_on);
            this.assign(op, &results, passed, false)?;
            this.line(format_args!("if ({}) break;", goes_on.prefixed("!")));
            let next = this.block(after)?;
            this.assign(op, &carried, next, false)
        })?;
        self.line("}");
        Ok(())
    }

    fn call(&mut self, call: func::Call) -> Result {
        let (ir, callee) = (self.ir, (self.symbol)(&call.callee(self.ir).root));
        let text = format!("{callee}({})", list(&self.fields(call.args(ir))));
        let (types, name) = (
            self.field_types(call.into(), &ir.types(call.results(ir)))?,
            self.fresh("v"),
        );
        let fields = match &types[..] {
            [] => {
                self.line(format_args!("{text};"));
                Vec::new()
            }
            [ty] => {
                self.line(format_args!("{ty} {name} = {text};"));
                vec![name]
            }
            _ => {
                self.line(format_args!("struct {callee}_results {name} = {text};"));
                (0..types.len())
                    .map(|field| Text::atom(format_args!("{name}.f{field}")))
                    .collect()
            }
        };
        self.bind_fields(call.results(ir), &fields);
        Ok(())
    }
}
