//! Conditions, `while` loops and calls. The results of an op are variables that its regions assign:
//!
//! ```text
//! %r = scf.if %c { yield %a } else { yield %b }   =>   T r; if (c) { r = a; } else { r = b; }
//! ```

use terrace_dialects::{affine, cf, func, memref, scf};
use terrace_ir::prelude::*;

use super::text::{declaration, list};
use super::{Text, Writer};

/// One of the regions of an op that runs at most one.
struct Arm {
    /// When it runs, unless an earlier arm does. `None` is always.
    condition: Option<String>,
    region: usize,
}

impl Arm {
    fn when(condition: String, region: usize) -> Self {
        Self {
            condition: Some(condition),
            region,
        }
    }

    fn otherwise(region: usize) -> Self {
        Self {
            condition: None,
            region,
        }
    }
}

impl Writer<'_> {
    /// Writes `op` if it is control flow.
    pub(super) fn control(&mut self, op: Op) -> Result<bool> {
        let ir = self.ir;
        if let Some(choice) = ir.cast::<affine::If>(op) {
            let condition = self.condition(choice);
            self.choice(op, &[Arm::when(condition, 0), Arm::otherwise(1)])?;
        } else if let Some(choice) = ir.cast::<scf::If>(op) {
            let condition = self.number(choice.condition(ir)).to_string();
            self.choice(op, &[Arm::when(condition, 0), Arm::otherwise(1)])?;
        } else if let Some(switch) = ir.cast::<scf::IndexSwitch>(op) {
            self.switch(switch)?;
        } else if ir.is::<scf::ExecuteRegion>(op) || ir.is::<memref::AllocaScope>(op) {
            self.choice(op, &[Arm::otherwise(0)])?;
        } else if ir.is::<scf::While>(op) {
            self.while_loop(op)?;
        } else if let Some(call) = ir.cast::<func::Call>(op) {
            self.call(call)?;
        } else if let Some(assertion) = ir.cast::<cf::Assert>(op) {
            let fails = self.number(assertion.condition(ir)).prefixed("!");
            self.line(format_args!("if ({fails}) __builtin_trap();"));
        } else {
            return self.counted_loop(op);
        }
        Ok(true)
    }

    /// The first region is the default, and one for each case follows.
    fn switch(&mut self, switch: scf::IndexSwitch) -> Result {
        let index = self.named(switch.index(self.ir));
        let mut arms = Vec::new();
        for (position, &case) in switch.cases(self.ir).iter().enumerate() {
            let condition = format!("{index} == {}", Text::from(case));
            arms.push(Arm::when(condition, position + 1));
        }
        arms.push(Arm::otherwise(0));
        self.choice(switch.into(), &arms)
    }

    /// Declares a variable for each field of `values`, which then stand for them.
    pub(super) fn variables(
        &mut self,
        op: Op,
        values: &[Value],
        initial: Option<Vec<Text>>,
    ) -> Result<Vec<Text>> {
        let types = self.field_types(op, &self.ir.types(values))?;
        let mut names = Vec::new();
        for (position, ty) in types.iter().enumerate() {
            let name = self.fresh("v");
            let declared = declaration(ty, &name);
            match &initial {
                Some(initial) => self.line(format_args!("{declared} = {};", initial[position])),
                None => self.line(format_args!("{declared};")),
            }
            names.push(name);
        }
        self.bind_fields(values, &names);
        Ok(names)
    }

    /// Assigns the fields of `values`, which read none of `variables`, to those.
    fn assign(&mut self, variables: &[Text], values: &[Value]) {
        let fields = self.fields(values);
        self.assign_fields(variables, &fields);
    }

    /// The same where the values may be computed from the variables.
    pub(super) fn assign_simultaneously(
        &mut self,
        op: Op,
        variables: &[Text],
        values: &[Value],
    ) -> Result {
        let mut fields = self.fields(values);
        if fields.len() > 1 {
            let types = self.field_types(op, &self.ir.types(values))?;
            for (field, ty) in fields.iter_mut().zip(types) {
                *field = self.constant(&ty, field);
            }
        }
        self.assign_fields(variables, &fields);
        Ok(())
    }

    fn assign_fields(&mut self, variables: &[Text], fields: &[Text]) {
        for (variable, field) in variables.iter().zip(fields) {
            self.line(format_args!("{variable} = {field};"));
        }
    }

    fn condition(&mut self, choice: affine::If) -> String {
        let set = choice.condition(self.ir);
        let inputs = self.all_named(choice.inputs(self.ir));
        let (dims, symbols) = inputs.split_at(set.dims());
        let comparison = |constraint: &AffineConstraint| {
            // The negative terms go to the right, so that `i - n >= 0` reads `i >= n`.
            let mut positive = constraint.expr.linear();
            positive.terms.retain(|&(_, factor)| factor > 0);
            positive.constant = positive.constant.max(0);
            let left = Text::affine(positive.to_expr(), dims, symbols);
            let right = Text::affine(positive.to_expr() - constraint.expr, dims, symbols);
            let operator = if constraint.is_equality { "==" } else { ">=" };
            left.infix(operator, &right).to_string()
        };
        let all: Vec<String> = set.constraints().iter().map(comparison).collect();
        if all.is_empty() {
            "1".to_owned()
        } else {
            all.join(" && ")
        }
    }

    /// Writes a chain of `if` and `else`.
    fn choice(&mut self, op: Op, arms: &[Arm]) -> Result {
        let ir = self.ir;
        let results = self.variables(op, ir.results(op), None)?;
        for (position, arm) in arms.iter().enumerate() {
            if ir.entry_block(ir.regions(op)[arm.region]).is_none() {
                continue;
            }
            let link = if position > 0 { "} else " } else { "" };
            match &arm.condition {
                Some(condition) => self.line(format_args!("{link}if ({condition}) {{")),
                None => self.line(format_args!("{link}{{")),
            }
            self.indented(|this| {
                let values = this.block(this.only_block(op, arm.region)?)?;
                this.assign(&results, values);
                Ok(())
            })?;
        }
        self.line("}");
        Ok(())
    }

    fn while_loop(&mut self, op: Op) -> Result {
        let ir = self.ir;
        let before = self.only_block(op, 0)?;
        let after = self.only_block(op, 1)?;
        let initial = self.fields(ir.operands(op));
        let carried = self.variables(op, ir.args(before), Some(initial))?;
        let results = self.variables(op, ir.results(op), None)?;
        self.bind_fields(ir.args(after), &results);
        self.line("for (;;) {");
        self.indented(|this| {
            let (&goes_on, passed) = this
                .block(before)?
                .split_first()
                .expect("a condition comes first");
            let goes_on = this.named(goes_on);
            this.assign(&results, passed);
            this.line(format_args!("if ({}) break;", goes_on.prefixed("!")));
            let next = this.block(after)?;
            this.assign(&carried, next);
            Ok(())
        })?;
        self.line("}");
        Ok(())
    }

    fn call(&mut self, call: func::Call) -> Result {
        let ir = self.ir;
        let callee = (self.symbol)(&call.callee(self.ir).root);
        let text = format!("{callee}({})", list(&self.fields(call.args(ir))));
        let types = self.field_types(call.into(), &ir.types(call.results(ir)))?;
        let name = self.fresh("v");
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
