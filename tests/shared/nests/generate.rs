//! Draws a nest from a profile.

use fastrand::Rng;

use super::forms::{Applied, Form, Operand};
use super::profile::{Choices, Profile, Siblings};
use super::tree::{
    Array, Block, Carried, Choice, Condition, Expression, If, Loop, Nest, Place, Statement,
    Temporary,
};

impl Profile {
    pub fn generate(&self, rng: &mut Rng) -> Nest {
        let mut generator = Generator {
            profile: self,
            rng,
            statements: Vec::new(),
            counters: 0,
            in_scope: Vec::new(),
            temporaries: 0,
            assignments: 0,
            siblings: 0,
        };
        generator.fill_block(self.depth);
        Nest {
            result: generator.rng.choice(generator.in_scope),
            statements: generator.statements,
        }
    }
}

/// In its methods, `loops` is how many loops deep the code to be made is.
struct Generator<'a> {
    profile: &'a Profile,
    rng: &'a mut Rng,
    /// Those of the block that is being filled.
    statements: Vec<Statement>,
    /// How many loops are around that block.
    counters: usize,
    in_scope: Vec<Temporary>,
    /// How many of each the nest has so far.
    temporaries: usize,
    assignments: usize,
    siblings: usize,
}

/// Choosing.
impl Generator<'_> {
    fn happens(&mut self, probability: f32) -> bool {
        self.rng.f32() < probability
    }

    fn one_of<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    fn choose<T: Clone>(&mut self, choices: &Choices<T>) -> T {
        if !choices.unusual.is_empty() && self.happens(self.profile.oddity) {
            self.one_of(&choices.unusual)
        } else {
            self.one_of(&choices.usual)
        }
    }

    /// Whether there is anything here for the `D` and `E` of a form.
    fn has_operands(&self) -> bool {
        self.counters > 0 || self.profile.has_m
    }

    fn operand(&mut self) -> Operand {
        match self.counters {
            0 => Operand::M,
            count => Operand::Counter(self.rng.usize(..count)),
        }
    }

    fn apply<T>(&mut self, forms: T) -> Applied<T> {
        Applied {
            forms,
            d: self.operand(),
            e: self.operand(),
        }
    }

    fn new_temporary(&mut self) -> Temporary {
        self.temporaries += 1;
        self.temporaries - 1
    }
}

/// Statements.
impl Generator<'_> {
    /// Adds a main statement and its siblings to the present block.
    fn fill_block(&mut self, loops: usize) {
        if self.counters > 0 && self.happens(self.profile.definition) {
            let value = self.expression(1);
            self.define(value);
        }
        self.add_siblings(loops, self.profile.sibling_before);
        self.add_statement(loops);
        self.add_siblings(loops, self.profile.sibling_after);
    }

    fn add_siblings(&mut self, loops: usize, probability: f32) {
        let is_outermost = self.counters == 0;
        let least_depth = match self.profile.siblings {
            Siblings::Sweeps if is_outermost || loops == 1 => return,
            Siblings::Sweeps => loops,
            Siblings::WithinLoops if is_outermost => loops.min(1),
            Siblings::WithinLoops | Siblings::Anywhere => 0,
        };
        while self.siblings < self.profile.max_siblings && self.happens(probability) {
            self.siblings += 1;
            let depth = self.rng.usize(least_depth..=loops);
            self.add_statement(depth);
        }
    }

    fn add_statement(&mut self, loops: usize) {
        let branch = match loops {
            0 => self.profile.branch_around_assignment,
            _ => self.profile.branch_around_loop,
        };
        if self.happens(branch) {
            let condition = self.comparison();
            self.add_if(condition, loops);
        } else if self.has_operands() && self.happens(self.profile.guard) {
            let condition = self.guard();
            self.add_if(condition, loops);
        } else if loops == 0 {
            let value = self.expression(self.profile.expression_depth);
            self.add_assignment(value);
        } else if loops == 1 && self.happens(self.profile.reduction) {
            self.add_reduction();
        } else {
            self.add_loop(loops);
        }
    }

    /// The block of what `fill` adds and of the values that it returns. Its names end with it.
    fn block(&mut self, fill: impl FnOnce(&mut Self) -> Vec<Expression>) -> Block {
        let outer_statements = std::mem::take(&mut self.statements);
        let outer_names = self.in_scope.len();
        let yields = fill(self);
        self.in_scope.truncate(outer_names);
        Block {
            statements: std::mem::replace(&mut self.statements, outer_statements),
            yields,
        }
    }

    /// Fills the present block, and returns so many `results` for it to yield.
    fn fill_body(&mut self, loops: usize, results: usize) -> Vec<Expression> {
        self.fill_block(loops);
        (0..results).map(|_| self.known_value()).collect()
    }

    fn add_if(&mut self, condition: Condition, loops: usize) {
        let condition = self.perhaps_compound(condition);
        let mut results = Vec::new();
        if self.happens(self.profile.branch_result) {
            results.push(self.new_temporary());
        }
        let then = self.block(|this| this.fill_body(loops, results.len()));
        let mut otherwise = None;
        if !results.is_empty() || self.happens(self.profile.otherwise) {
            let depth = if self.happens(0.25) { loops } else { 0 };
            otherwise = Some(self.block(|this| this.fill_body(depth, results.len())));
        }
        self.in_scope.extend(&results);
        self.statements.push(Statement::If(If {
            condition,
            then,
            otherwise,
            results,
        }));
    }

    fn add_loop(&mut self, loops: usize) {
        let mut carried = Vec::new();
        if self.happens(self.profile.carried_values) {
            for _ in 0..self.rng.usize(1..=2) {
                carried.push(self.carried_value());
            }
        }
        let results = carried.len();
        self.add_loop_around(carried, |this| this.fill_body(loops - 1, results));
    }

    /// `total = initial; for .. { total = total + term }; place = total`.
    fn add_reduction(&mut self) {
        let total = self.carried_value();
        let so_far = Box::new(Expression::Temporary(total.argument));
        let result = Expression::Temporary(total.result);
        self.add_loop_around(vec![total], |this| {
            let depth = this.rng.u32(1..=2);
            let term = Box::new(this.expression(depth));
            let operator = this.choose(&this.profile.operators);
            vec![Expression::Binary(operator, so_far, term)]
        });
        self.add_assignment(result);
    }

    fn carried_value(&mut self) -> Carried {
        Carried {
            initial: self.known_value(),
            argument: self.new_temporary(),
            result: self.new_temporary(),
        }
    }

    fn add_loop_around(
        &mut self,
        carried: Vec<Carried>,
        fill: impl FnOnce(&mut Self) -> Vec<Expression>,
    ) {
        let bounds = &self.profile.bounds[self.rng.usize(..self.profile.bounds.len())];
        let lower = self.bound(&bounds.lower);
        let upper = self.bound(&bounds.upper);
        let is_strided = self.happens(self.profile.stride);
        let step = if is_strided { self.rng.i64(2..=3) } else { 1 };

        self.counters += 1;
        let body = self.block(|this| {
            this.in_scope
                .extend(carried.iter().map(|value| value.argument));
            fill(this)
        });
        self.counters -= 1;

        self.in_scope
            .extend(carried.iter().map(|value| value.result));
        self.statements.push(Statement::Loop(Loop {
            lower,
            upper,
            step,
            carried,
            body,
        }));
    }

    /// Where there are no operands, the usual bounds have to do without them.
    fn bound(&mut self, choices: &Choices<Vec<Form>>) -> Applied<Vec<Form>> {
        let forms = if self.has_operands() {
            self.choose(choices)
        } else {
            self.one_of(&choices.usual)
        };
        self.apply(forms)
    }

    fn add_assignment(&mut self, mut value: Expression) {
        let target = self.place(&self.profile.written);
        let mut update = None;
        if self.happens(self.profile.update) {
            update = Some(self.choose(&self.profile.updates));
        }
        if self.happens(self.profile.reuse) {
            if let Some(operator) = update.take() {
                let old = self.define(Expression::Load(target.clone()));
                value = Expression::Binary(operator, Box::new(old), Box::new(value));
            }
            value = self.define(value);
        }
        self.statements.push(Statement::Assign {
            number: self.assignments,
            target,
            update,
            value,
        });
        self.assignments += 1;
    }

    /// Gives `value` a name, and returns that.
    fn define(&mut self, value: Expression) -> Expression {
        let name = self.new_temporary();
        self.statements.push(Statement::Define(name, value));
        self.in_scope.push(name);
        Expression::Temporary(name)
    }
}

/// Conditions and values.
impl Generator<'_> {
    fn guard(&mut self) -> Condition {
        let constraints = self.one_of(&self.profile.guards);
        Condition::Affine(self.apply(constraints))
    }

    fn comparison(&mut self) -> Condition {
        let right_depth = self.rng.u32(0..=1);
        Condition::Compare(self.expression(0), self.expression(right_depth))
    }

    fn perhaps_compound(&mut self, mut condition: Condition) -> Condition {
        while self.happens(self.profile.compound_condition) {
            let first = Box::new(condition);
            condition = match self.rng.u8(..3) {
                0 => Condition::And(first, Box::new(self.guard())),
                1 => Condition::Or(first, Box::new(self.guard())),
                _ => Condition::Not(first),
            };
        }
        condition
    }

    /// Mostly a value that has a name already.
    fn known_value(&mut self) -> Expression {
        if !self.in_scope.is_empty() && self.happens(0.75) {
            self.temporary()
        } else {
            self.expression(0)
        }
    }

    fn temporary(&mut self) -> Expression {
        Expression::Temporary(self.in_scope[self.rng.usize(..self.in_scope.len())])
    }

    /// A value that is at most `depth` operators deep.
    fn expression(&mut self, depth: u32) -> Expression {
        let kinds = &self.profile.expressions;
        let mut draw = self.rng.f32();
        // Each kind has its own stretch of the interval from 0 to 1.
        let mut is_drawn = |probability: f32| {
            let is_within = (0.0..probability).contains(&draw);
            draw -= probability;
            is_within
        };
        if is_drawn(kinds.constant) {
            Expression::Constant
        } else if is_drawn(kinds.input) {
            Expression::Input
        } else if is_drawn(kinds.temporary) && !self.in_scope.is_empty() {
            self.temporary()
        } else if is_drawn(kinds.index) && self.has_operands() {
            let form = self.one_of(&self.profile.indices);
            Expression::Index(self.apply(form))
        } else if is_drawn(kinds.binary) && depth > 0 {
            let operator = self.choose(&self.profile.operators);
            let left = Box::new(self.expression(depth - 1));
            let right = Box::new(self.expression(depth - 1));
            Expression::Binary(operator, left, right)
        } else if is_drawn(kinds.select) && depth > 0 {
            Expression::Select(self.choice(depth - 1))
        } else if is_drawn(kinds.branch) && depth > 0 {
            Expression::Branch(self.choice(depth - 1))
        } else if is_drawn(kinds.round_trip) && depth > 0 {
            Expression::RoundTrip(Box::new(self.expression(depth - 1)))
        } else if self.happens(self.profile.feedback) {
            Expression::Load(self.place(&self.profile.written))
        } else {
            Expression::Load(self.place(&self.profile.read_only))
        }
    }

    fn choice(&mut self, depth: u32) -> Box<Choice> {
        let condition = if self.happens(self.profile.guarded_choice) {
            self.guard()
        } else {
            self.comparison()
        };
        Box::new(Choice {
            condition: self.perhaps_compound(condition),
            if_true: self.expression(depth),
            if_false: self.expression(depth),
        })
    }
}

/// Accesses.
impl Generator<'_> {
    fn place(&mut self, arrays: &[Array]) -> Place {
        let array = self.one_of(arrays);
        let [row, column] = match self.aligned_subscripts() {
            Some(subscripts) => subscripts,
            None => self.free_subscripts(),
        };
        let subscripts = match array.rank() {
            0 => Vec::new(),
            1 => vec![column],
            _ => vec![row, column],
        };
        Place { array, subscripts }
    }

    fn aligned_subscripts(&mut self) -> Option<[Applied<Form>; 2]> {
        let aligned = self.profile.aligned.as_ref()?;
        let innermost = self.counters.checked_sub(1)?;
        if !self.happens(aligned.probability) {
            return None;
        }
        Some([&aligned.rows, &aligned.columns].map(|forms| Applied {
            forms: self.one_of(forms),
            d: Operand::Counter(innermost.saturating_sub(1)),
            e: Operand::Counter(innermost),
        }))
    }

    fn free_subscripts(&mut self) -> [Applied<Form>; 2] {
        let mut row = self.operand();
        let mut column = self.operand();
        if self.happens(self.profile.row_major) {
            // A second draw makes diagonals rarer.
            if row == column {
                row = self.operand();
            }
            if row > column {
                std::mem::swap(&mut row, &mut column);
            }
        }
        [row, column].map(|counter| self.subscript(counter))
    }

    fn subscript(&mut self, counter: Operand) -> Applied<Form> {
        let form = if self.has_operands() {
            self.choose(&self.profile.subscripts)
        } else {
            Form::Number(self.rng.i64(0..3))
        };
        Applied {
            forms: form,
            d: counter,
            e: self.operand(),
        }
    }
}
