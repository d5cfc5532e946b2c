//! Prints a nest as ops of the `affine`, `scf` and `arith` dialects.
//!
//! The function around it defines the profile's arrays (`%A`, `%row`, ...), the indices `%m` and
//! `%n`, and the input `%x`, as far as the profile uses them.

use std::collections::HashMap;

use super::forms::{Applied, Constraint, Form, Operand, Relation, Scaling, Variable};
use super::tree::{
    Array, Block, Choice, Condition, Expression, If, Loop, Nest, Operator, Place, Statement,
    Temporary,
};
use crate::numbers::{I32, I64, Ty, Writer};
use crate::writer::join;

/// What the printer has to know of the function around the nest.
pub struct Surroundings<'a> {
    pub element: Ty,
    pub memref_type: &'a dyn Fn(Array) -> String,
    pub operands: MapOperands,
}

/// Which operands the maps of bounds and the sets of guards take.
#[derive(Clone, Copy, PartialEq)]
pub enum MapOperands {
    /// Those that they use, as after `canonicalize`: `0 to %n`.
    Used,
    /// Always two counters, `%m` and `%n`. A pass must see through those that are not used.
    All,
}

/// Adds the ops of `nest` to `out`, and returns the name of its [result](Nest::result).
pub fn print(nest: &Nest, surroundings: &Surroundings<'_>, out: &mut Writer) -> Option<String> {
    let mut printer = Printer {
        out,
        surroundings,
        element: surroundings.element,
        depth: 0,
        names: HashMap::new(),
    };
    for statement in &nest.statements {
        printer.statement(statement);
    }
    printer.names.remove(&nest.result?)
}

struct Printer<'a> {
    out: &'a mut Writer,
    surroundings: &'a Surroundings<'a>,
    element: Ty,
    /// How many loops are open.
    depth: usize,
    names: HashMap<Temporary, String>,
}

/// Statements.
impl Printer<'_> {
    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Assign {
                target,
                update,
                value,
                ..
            } => {
                let place = self.place(target);
                let mut value = self.expression(value);
                if let Some(operator) = *update {
                    let old = self.out.op(format_args!("affine.load {place}"));
                    value = self.binary(operator, &old, &value);
                }
                self.out.line(format_args!("affine.store {value}, {place}"));
            }
            Statement::Define(temporary, value) => {
                let value = self.expression(value);
                self.names.insert(*temporary, value);
            }
            Statement::Loop(for_loop) => self.for_loop(for_loop),
            Statement::If(branch) => self.branch(branch),
        }
    }

    fn for_loop(&mut self, for_loop: &Loop) {
        let mut arguments = Vec::new();
        for value in &for_loop.carried {
            let initial = self.expression(&value.initial);
            arguments.push(format!("{} = {initial}", self.declare(value.argument)));
        }
        let results: Vec<_> = for_loop.carried.iter().map(|value| value.result).collect();
        let mut head = format!(
            "{}affine.for %i{} = {} to {} step {}",
            self.declare_results(&results),
            self.depth,
            self.bound("max", &for_loop.lower),
            self.bound("min", &for_loop.upper),
            for_loop.step
        );
        if !arguments.is_empty() {
            let types = self.result_types(results.len());
            head += &format!(" iter_args({}){types}", join(arguments));
        }
        self.out.line(format_args!("{head} {{"));
        self.depth += 1;
        self.block(&for_loop.body, "affine");
        self.depth -= 1;
        self.out.line("}");
    }

    fn branch(&mut self, branch: &If) {
        let head = self.if_head(&branch.condition);
        let results = self.declare_results(&branch.results);
        let types = self.result_types(branch.results.len());
        self.out.line(format_args!("{results}{head}{types} {{"));
        self.block(&branch.then, dialect_of(&branch.condition));
        if let Some(otherwise) = &branch.otherwise {
            self.out.line("} else {");
            self.block(otherwise, dialect_of(&branch.condition));
        }
        self.out.line("}");
    }

    /// Computes `condition`, and returns the start of the op that branches on it.
    fn if_head(&mut self, condition: &Condition) -> String {
        match condition {
            Condition::Affine(constraints) => format!("affine.if {}", self.set(constraints)),
            Condition::Compare(left, right) => format!("scf.if {}", self.compare(left, right)),
            Condition::And(..) | Condition::Or(..) | Condition::Not(_) => {
                panic!("compound conditions are for C only")
            }
        }
    }

    fn block(&mut self, block: &Block, dialect: &str) {
        for statement in &block.statements {
            self.statement(statement);
        }
        if !block.yields.is_empty() {
            self.yield_values(&block.yields, dialect);
        }
    }

    fn yield_values(&mut self, values: &[Expression], dialect: &str) {
        let types = join(vec![self.element; values.len()]);
        let values = join(values.iter().map(|value| self.expression(value)));
        self.out
            .line(format_args!("{dialect}.yield {values} : {types}"));
    }

    fn declare(&mut self, temporary: Temporary) -> String {
        let name = self.out.name();
        self.names.insert(temporary, name.clone());
        name
    }

    /// `%a, %b = `, or nothing.
    fn declare_results(&mut self, results: &[Temporary]) -> String {
        if results.is_empty() {
            return String::new();
        }
        join(results.iter().map(|&result| self.declare(result))) + " = "
    }

    /// ` -> (i64, i64)`, or nothing.
    fn result_types(&self, count: usize) -> String {
        if count == 0 {
            return String::new();
        }
        format!(" -> ({})", join(vec![self.element; count]))
    }
}

/// Values. Each method adds the ops that compute one, and returns its name.
impl Printer<'_> {
    fn expression(&mut self, expression: &Expression) -> String {
        match expression {
            Expression::Load(place) => {
                let place = self.place(place);
                self.out.op(format_args!("affine.load {place}"))
            }
            Expression::Constant => self.out.constant(self.element),
            Expression::Input => "%x".to_owned(),
            Expression::Temporary(temporary) => self.names[temporary].clone(),
            Expression::Index(index) => self.index(index),
            Expression::Binary(operator, left, right) => {
                let left = self.expression(left);
                let right = self.expression(right);
                self.binary(*operator, &left, &right)
            }
            Expression::Select(choice) => self.select(choice),
            Expression::Branch(choice) => self.chosen_by_branch(choice),
            Expression::RoundTrip(value) => {
                let types = [Ty::Float(32), Ty::Float(64), Ty::Int(8), I32, I64];
                let other = self.out.one_of(&types);
                let value = self.expression(value);
                let converted = self.out.convert(&value, self.element, other);
                self.out.convert(&converted, other, self.element)
            }
        }
    }

    fn index(&mut self, index: &Applied<Form>) -> String {
        let value = if index.forms == super::D {
            operand_name(index.d)
        } else {
            let map = self.map(index, std::slice::from_ref(&index.forms));
            self.out.op(format_args!("affine.apply {map}"))
        };
        let integer = match self.element {
            Ty::Int(_) if self.out.rng.bool() => self.element,
            _ => I32,
        };
        let value = self.out.op(format_args!(
            "arith.index_cast {value} : index to {integer}"
        ));
        self.out.convert(&value, integer, self.element)
    }

    fn binary(&mut self, operator: Operator, left: &str, right: &str) -> String {
        let stem = match operator {
            Operator::Add => "add",
            Operator::Subtract => "sub",
            Operator::Multiply => "mul",
            Operator::Xor => "xor",
            Operator::And => "and",
            Operator::ScaleAndAdd => {
                let scaled = self.binary(Operator::Multiply, left, "%x");
                return self.binary(Operator::Add, &scaled, right);
            }
            Operator::Any => return self.out.combine(self.element, left, right),
        };
        let name = match self.element {
            Ty::Int(_) => format!("{stem}i"),
            Ty::Float(_) => format!("{stem}f"),
        };
        self.out.binary(&name, self.element, left, right)
    }

    fn compare(&mut self, left: &Expression, right: &Expression) -> String {
        let left = self.expression(left);
        let right = self.expression(right);
        self.out.compare(self.element, &left, &right)
    }

    fn select(&mut self, choice: &Choice) -> String {
        // No op gives the truth of an affine set as a value.
        let Condition::Compare(left, right) = &choice.condition else {
            return self.chosen_by_branch(choice);
        };
        let condition = self.compare(left, right);
        let if_true = self.expression(&choice.if_true);
        let if_false = self.expression(&choice.if_false);
        self.out
            .select(self.element, &condition, &if_true, &if_false)
    }

    fn chosen_by_branch(&mut self, choice: &Choice) -> String {
        let dialect = dialect_of(&choice.condition);
        let head = self.if_head(&choice.condition);
        let result = self.out.op(format_args!("{head} -> {} {{", self.element));
        self.yield_values(std::slice::from_ref(&choice.if_true), dialect);
        self.out.line("} else {");
        self.yield_values(std::slice::from_ref(&choice.if_false), dialect);
        self.out.line("}");
        result
    }
}

/// Subscripts, maps and sets.
impl Printer<'_> {
    fn place(&self, place: &Place) -> String {
        let subscripts = join(place.subscripts.iter().map(subscript));
        let ty = (self.surroundings.memref_type)(place.array);
        format!("%{}[{subscripts}] : {ty}", place.array.name())
    }

    fn bound(&self, extremum: &str, bound: &Applied<Vec<Form>>) -> String {
        match (self.surroundings.operands, &bound.forms[..]) {
            (MapOperands::Used, [Form::Number(value)]) => value.to_string(),
            (MapOperands::Used, [Form::Variable(Variable::M)]) => "%m".to_owned(),
            (MapOperands::Used, [Form::Variable(Variable::N)]) => "%n".to_owned(),
            (MapOperands::Used, [_]) => self.map(bound, &bound.forms),
            _ => format!("{extremum} {}", self.map(bound, &bound.forms)),
        }
    }

    fn map<T>(&self, applied: &Applied<T>, results: &[Form]) -> String {
        let variables = self.variables(applied, results);
        format!(
            "affine_map<{} -> ({})>{}",
            variables.declared,
            join(results.iter().map(map_result)),
            variables.operands
        )
    }

    fn set(&self, constraints: &Applied<Vec<Constraint>>) -> String {
        let mut forms = Vec::new();
        let mut texts = Vec::new();
        for constraint in &constraints.forms {
            let form = against_zero(constraint.clone());
            let relation = match constraint.relation {
                Relation::Equal => "==",
                _ => ">=",
            };
            texts.push(format!("{} {relation} 0", map_result(&form)));
            forms.push(form);
        }
        let variables = self.variables(constraints, &forms);
        format!(
            "affine_set<{} : ({})>{}",
            variables.declared,
            join(texts),
            variables.operands
        )
    }

    fn variables<T>(&self, applied: &Applied<T>, forms: &[Form]) -> MapVariables {
        let is_listed = |&variable: &Variable| {
            self.surroundings.operands == MapOperands::All
                || forms.iter().any(|form| form.uses(variable))
        };
        let list = |name: &dyn Fn(Variable) -> String| {
            let dimensions = [Variable::D, Variable::E].into_iter().filter(is_listed);
            let symbols = [Variable::M, Variable::N].into_iter().filter(is_listed);
            format!(
                "({})[{}]",
                join(dimensions.map(name)),
                join(symbols.map(name))
            )
        };
        MapVariables {
            declared: list(&name_in_map),
            operands: list(&|variable| value_name(applied, variable)),
        }
    }
}

struct MapVariables {
    /// `(d)[n]`.
    declared: String,
    /// `(%i0)[%n]`.
    operands: String,
}

fn dialect_of(condition: &Condition) -> &'static str {
    match condition {
        Condition::Affine(_) => "affine",
        _ => "scf",
    }
}

/// The form that is zero if an equality holds, or not negative if an inequality does.
fn against_zero(constraint: Constraint) -> Form {
    let Constraint { left, right, .. } = constraint;
    match constraint.relation {
        Relation::Less => right - left - 1,
        Relation::LessOrEqual => right - left,
        Relation::Equal | Relation::GreaterOrEqual => left - right,
        Relation::Greater => left - right - 1,
        Relation::NotEqual => panic!("an affine set has no '!='"),
    }
}

fn operand_name(operand: Operand) -> String {
    match operand {
        Operand::Counter(depth) => format!("%i{depth}"),
        Operand::M => "%m".to_owned(),
    }
}

fn value_name<T>(applied: &Applied<T>, variable: Variable) -> String {
    match variable {
        Variable::D => operand_name(applied.d),
        Variable::E => operand_name(applied.e),
        Variable::M => "%m".to_owned(),
        Variable::N => "%n".to_owned(),
    }
}

fn name_in_map(variable: Variable) -> String {
    format!("{variable:?}").to_lowercase()
}

fn map_result(form: &Form) -> String {
    form.text(&name_in_map, scaled)
}

fn subscript(subscript: &Applied<Form>) -> String {
    let name = |variable| match variable {
        Variable::D | Variable::E => value_name(subscript, variable),
        Variable::M | Variable::N => format!("symbol({})", value_name(subscript, variable)),
    };
    subscript.forms.text(&name, scaled)
}

fn scaled(operand: &str, scaling: Scaling, constant: i64) -> String {
    let operator = match scaling {
        Scaling::Times => "*",
        Scaling::FloorDiv => "floordiv",
        Scaling::CeilDiv => "ceildiv",
        Scaling::Mod => "mod",
    };
    format!("{operand} {operator} {constant}")
}
