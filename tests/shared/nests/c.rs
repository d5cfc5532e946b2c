//! Prints a nest as C statements.
//!
//! The function around it declares the profile's arrays, `m`, `n` and a positive `pace`, the
//! counters `i`, `j` and `k`, and the macros `MIN` and `MAX`. The printer draws one of C's ways to
//! write each loop, branch and store. Some loops run backwards, or skip iterations. C rounds
//! quotients towards zero, so no form may divide a negative number. A profile for C has no
//! temporaries, carried values or results.

use fastrand::Rng;

use super::forms::{Applied, Constraint, Form, Operand, Relation, Scaling, Variable};
use super::tree::{Condition, Expression, If, Loop, Nest, Operator, Place, Statement};

const COUNTERS: [&str; 3] = ["i", "j", "k"];

/// What the printer has to know of the function around the nest.
pub struct Surroundings {
    /// The type of the arrays' elements.
    pub element: &'static str,
    pub matrices: Matrices,
}

impl Surroundings {
    pub fn is_float(&self) -> bool {
        matches!(self.element, "double" | "float")
    }
}

#[derive(Clone, Copy)]
pub enum Matrices {
    /// `A[i][j]`.
    Nested,
    /// `A[i * width + j]`.
    Flat,
}

pub fn print(nest: &Nest, surroundings: &Surroundings, rng: &mut Rng) -> String {
    let mut printer = Printer {
        surroundings,
        rng,
        depth: 0,
        labels: 0,
    };
    printer.statements(&nest.statements)
}

struct Printer<'a> {
    surroundings: &'a Surroundings,
    rng: &'a mut Rng,
    /// How many loops are open.
    depth: usize,
    /// How many branches have been written with jumps.
    labels: usize,
}

impl Printer<'_> {
    fn one_of(&mut self, words: &[&'static str]) -> &'static str {
        words[self.rng.usize(..words.len())]
    }

    fn statements(&mut self, statements: &[Statement]) -> String {
        statements
            .iter()
            .map(|statement| self.statement(statement))
            .collect()
    }

    fn statement(&mut self, statement: &Statement) -> String {
        match statement {
            Statement::Assign {
                target,
                update,
                value,
                ..
            } => {
                let is_element = !target.subscripts.is_empty();
                let target = self.place(target);
                let operator = update.map_or("", operator_symbol);
                let value = self.expression(value);
                if !is_element || self.rng.u8(..6) > 0 {
                    return format!("{target} {operator}= {value};\n");
                }
                let element = self.surroundings.element;
                format!("{{ {element} *p = &{target}; *p++ {operator}= {value}; }}\n")
            }
            Statement::Loop(for_loop) => self.for_loop(for_loop),
            Statement::If(branch) => self.branch(branch),
            Statement::Define(..) => panic!("temporaries are for IR only"),
        }
    }

    fn for_loop(&mut self, for_loop: &Loop) -> String {
        assert!(
            for_loop.carried.is_empty(),
            "carried values are for IR only"
        );
        let i = COUNTERS[self.depth];
        let lower = bound("MAX", &for_loop.lower);
        let upper = bound("MIN", &for_loop.upper);
        let step = for_loop.step;
        self.depth += 1;
        let body = self.statements(&for_loop.body.statements);
        self.depth -= 1;
        // From the greater of two starts the counter is not affine, so a narrow one within it might
        // wrap, and be refused.
        let has_one_start = for_loop.lower.forms.len() == 1;
        let head = match self.rng.u8(..12) {
            0 => format!("{i} = {upper} - 1; {i} >= {lower}; {i} -= {step}"),
            1 => format!("{i} = {lower}; {i} <= {upper} - 1; {i} += {step}"),
            2 => format!("int {i} = {lower}; {i} < {upper}; {i} += {step}"),
            3 if has_one_start => format!("int {i} = {lower}; {i} < {upper}; {i} += pace"),
            4 if has_one_start => {
                format!("int {i} = {lower}, c = {i}; c < {upper}; c += {step}, {i} += {step}")
            }
            5 if has_one_start => {
                let rest = format!("while ({i} < {upper}) {{\n{body}{i} += {step};\n}}");
                return format!("{{ int {i} = {lower}; {rest} }}\n");
            }
            _ => format!("{i} = {lower}; {i} < {upper}; {i} += {step}"),
        };
        format!("for ({head}) {{\n{body}}}\n")
    }

    fn branch(&mut self, branch: &If) -> String {
        assert!(branch.results.is_empty(), "results are for IR only");
        let condition = self.condition(&branch.condition);
        let then = self.statements(&branch.then.statements);
        let Some(otherwise) = &branch.otherwise else {
            return format!("if ({condition}) {{\n{then}}}\n");
        };
        let otherwise = self.statements(&otherwise.statements);
        if self.rng.u8(..3) == 0 {
            self.labels += 1;
            let label = self.labels;
            return format!(
                "if ({condition}) goto then{label};\n{otherwise}goto end{label};\n\
                 then{label}:;\n{then}end{label}:;\n"
            );
        }
        format!("if ({condition}) {{\n{then}}} else {{\n{otherwise}}}\n")
    }

    fn condition(&mut self, condition: &Condition) -> String {
        match condition {
            Condition::Affine(constraints) => conjunction(constraints),
            Condition::Compare(left, right) => {
                let left = self.expression(left);
                let right = self.expression(right);
                format!("{left} {} {right}", self.one_of(&["<", ">=", "!="]))
            }
            Condition::And(first, second) => {
                format!("({} && {})", self.condition(first), self.condition(second))
            }
            Condition::Or(first, second) => {
                format!("({} || {})", self.condition(first), self.condition(second))
            }
            Condition::Not(inner) => format!("!({})", self.condition(inner)),
        }
    }

    fn expression(&mut self, expression: &Expression) -> String {
        match expression {
            Expression::Load(place) => self.place(place),
            Expression::Constant if self.surroundings.is_float() && self.rng.bool() => {
                self.one_of(&["0.1", "0.25f", "-1.5"]).to_owned()
            }
            Expression::Constant => self.one_of(&["2", "3", "7"]).to_owned(),
            Expression::Index(index) => format!("({})", form_text(index, &index.forms)),
            Expression::Binary(operator, left, right) => {
                let left = self.expression(left);
                let right = self.expression(right);
                let result = format!("({left} {} {right})", operator_symbol(*operator));
                if self.surroundings.is_float() {
                    return result;
                }
                // The cast keeps narrow integers so small that the next operation cannot overflow.
                format!("({}){result}", self.surroundings.element)
            }
            Expression::Select(choice) | Expression::Branch(choice) => {
                let condition = self.condition(&choice.condition);
                let if_true = self.expression(&choice.if_true);
                let if_false = self.expression(&choice.if_false);
                format!("({condition} ? {if_true} : {if_false})")
            }
            Expression::Input | Expression::Temporary(_) | Expression::RoundTrip(_) => {
                panic!("inputs, temporaries and round trips are for IR only")
            }
        }
    }

    fn place(&self, place: &Place) -> String {
        let array = place.array.name();
        let subscripts: Vec<String> = place
            .subscripts
            .iter()
            .map(|subscript| form_text(subscript, &subscript.forms))
            .collect();
        match (&subscripts[..], self.surroundings.matrices) {
            ([], _) => array.to_owned(),
            ([row, column], Matrices::Flat) => format!("{array}[({row}) * width + ({column})]"),
            _ => format!("{array}[{}]", subscripts.join("][")),
        }
    }
}

fn operator_symbol(operator: Operator) -> &'static str {
    match operator {
        Operator::Add => "+",
        Operator::Subtract => "-",
        Operator::Multiply => "*",
        Operator::Xor => "^",
        Operator::And => "&",
        Operator::ScaleAndAdd | Operator::Any => panic!("this operator is for IR only"),
    }
}

fn bound(extremum: &str, bound: &Applied<Vec<Form>>) -> String {
    let forms = bound.forms.iter().map(|form| form_text(bound, form));
    forms
        .reduce(|first, second| format!("{extremum}({first}, {second})"))
        .expect("a bound has a form")
}

fn conjunction(constraints: &Applied<Vec<Constraint>>) -> String {
    let mut tests = Vec::new();
    for constraint in &constraints.forms {
        let left = form_text(constraints, &constraint.left);
        let right = form_text(constraints, &constraint.right);
        let relation = match constraint.relation {
            Relation::Less => "<",
            Relation::LessOrEqual => "<=",
            Relation::Equal => "==",
            Relation::NotEqual => "!=",
            Relation::GreaterOrEqual => ">=",
            Relation::Greater => ">",
        };
        tests.push(format!("{left} {relation} {right}"));
    }
    tests.join(" && ")
}

fn form_text<T>(applied: &Applied<T>, form: &Form) -> String {
    let operand = |operand| match operand {
        Operand::Counter(depth) => COUNTERS[depth].to_owned(),
        Operand::M => "m".to_owned(),
    };
    let name = |variable| match variable {
        Variable::D => operand(applied.d),
        Variable::E => operand(applied.e),
        Variable::M => "m".to_owned(),
        Variable::N => "n".to_owned(),
    };
    form.text(&name, scaled)
}

fn scaled(operand: &str, scaling: Scaling, constant: i64) -> String {
    match scaling {
        Scaling::Times => format!("{constant} * {operand}"),
        Scaling::FloorDiv => format!("{operand} / {constant}"),
        Scaling::CeilDiv => format!("({operand} + {}) / {constant}", constant - 1),
        Scaling::Mod => format!("{operand} % {constant}"),
    }
}
