//! Functions whose blocks form any graph, irreducible ones included. Each backward edge uses up
//! fuel, so all end.

use fastrand::Rng;

use crate::numbers::{BOOL, I32, I64, Ty, Typed, Writer};
use crate::writer::{declarations, join, with_types};

const ARRAY_LENGTH: i64 = 8;
const INPUTS: usize = 6;

struct Function {
    name: String,
    inputs: Vec<Ty>,
    outputs: Vec<Ty>,
}

#[derive(Default)]
struct Node {
    forward: Vec<usize>,
    backward: Option<usize>,
    /// The fuel, the checksum and then any.
    arguments: Vec<Ty>,
    /// A bit for each node that dominates this one.
    dominators: u64,
    values: Vec<Typed>,
}

struct Generator {
    out: Writer,
    /// The element type of the arrays.
    element: Ty,
    functions: Vec<Function>,
    cells: Vec<Typed>,
}

pub fn program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let any_type = |_| match rng.u8(..10) {
        0 => Ty::Int(rng.u32(2..64)),
        1 => Ty::Float(32),
        2 => Ty::Float(64),
        3 => BOOL,
        _ => Ty::Int(8 << rng.u32(..4).max(rng.u32(..4))),
    };
    let types: Vec<Ty> = (0..1 + seed % 3).map(any_type).collect();
    let mut generator = Generator {
        element: types[0],
        out: Writer::new(rng, types),
        functions: Vec::new(),
        cells: Vec::new(),
    };
    for number in 0..generator.out.rng.usize(1..=4) {
        generator.function(format!("@f{seed}_{number}"));
    }
    generator.main(seed);
    generator.out.text
}

/// Narrows each node's dominators to itself and those of all its predecessors, until they settle.
fn find_dominators(nodes: &mut [Node]) {
    nodes[0].dominators = 1;
    for _ in 0..nodes.len() {
        for at in 1..nodes.len() {
            let mut common = u64::MAX;
            for node in nodes.iter() {
                if node.forward.contains(&at) || node.backward == Some(at) {
                    common &= node.dominators;
                }
            }
            nodes[at].dominators = common | 1 << at;
        }
    }
}

impl Generator {
    fn types(&mut self, most: usize) -> Vec<Ty> {
        (0..self.out.rng.usize(..=most))
            .map(|_| self.out.ty())
            .collect()
    }

    fn array_type(&self) -> String {
        format!("memref<{ARRAY_LENGTH}x{}>", self.element)
    }

    fn graph(&mut self, size: usize) -> Vec<Node> {
        let mut nodes: Vec<Node> = (0..size).map(|_| Node::default()).collect();
        for at in 0..size - 1 {
            let rng = &mut self.out.rng;
            let count = rng.choice([1, 1, 2, 2, 2, 2, 4]).unwrap();
            let mut forward: Vec<usize> = (0..count)
                .map(|_| rng.usize(at + 1..size.min(at + 5)))
                .collect();
            if !nodes.iter().any(|node| node.forward.contains(&(at + 1))) {
                forward[rng.usize(..count)] = at + 1;
            }
            if at > 0 && count == 1 && rng.u8(..4) > 0 {
                nodes[at].backward = Some(rng.usize(1..=at));
            }
            nodes[at].forward = forward;
            nodes[at + 1].arguments = [vec![I32, I64], self.types(3)].concat();
            nodes[at + 1].dominators = u64::MAX;
        }
        find_dominators(&mut nodes);
        nodes
    }

    fn function(&mut self, name: String) {
        let most_inputs = self.out.one_of(&[3, 3, 14]);
        let inputs = self.types(most_inputs);
        let outputs = [vec![I64], self.types(3)].concat();
        self.out.live.clear();
        let arguments = self.out.fresh(&inputs);
        let array = self.array_type();
        let others = arguments
            .iter()
            .map(|(name, ty)| format!(", {name}: {ty}"))
            .collect::<String>();
        self.out.line(format_args!(
            "func.func private {name}(%a: {array}, %b: {array}{others}) -> ({}) {{",
            join(&outputs)
        ));
        self.cells.clear();
        for ty in self.types(3) {
            let cell = self.out.op(format_args!("memref.alloca() : memref<{ty}>"));
            let value = self.out.value(ty);
            self.out.line(format_args!(
                "memref.store {value}, {cell}[] : memref<{ty}>"
            ));
            self.cells.push((cell, ty));
        }
        let size = self.out.one_of(&[1, 3, 4, 6, 9, 14]);
        let mut nodes = self.graph(size);
        let first_fuel = self.out.rng.i64(..).rem_euclid(7);
        let mut fuel = self.out.number(I32, first_fuel);
        let mut sum = self.out.number(I64, 0);
        for at in 0..size {
            let mut inherited = 0;
            if at > 0 {
                let dominators = (0..at).filter(|other| nodes[at].dominators >> other & 1 == 1);
                self.out.live = dominators
                    .flat_map(|other| nodes[other].values.clone())
                    .collect();
                inherited = self.out.live.len();
                let arguments = self.out.fresh(&nodes[at].arguments);
                self.out
                    .line(format_args!("^b{at}({}):", declarations(&arguments)));
                fuel = arguments[0].0.clone();
                sum = arguments[1].0.clone();
            }
            // A block that only branches can be threaded through.
            if !self.out.one_in(3) {
                sum = self.statements(sum, 0);
            }
            nodes[at].values = self.out.live[inherited..].to_vec();
            if at + 1 < size {
                self.branch(&nodes, at, &fuel, &sum);
            }
        }
        // Now and then every value stays alive to the end.
        let is_crowded = self.out.one_in(3);
        let kept = if is_crowded { 60 } else { 3 };
        for (value, ty) in self.out.live.clone().into_iter().rev().take(kept) {
            sum = self.out.mix(&sum, &value, ty);
        }
        let results = [vec![(sum, I64)], self.out.values(&outputs[1..])].concat();
        self.out
            .line(format_args!("return {}\n}}", with_types(&results)));
        self.functions.push(Function {
            name,
            inputs,
            outputs,
        });
    }

    fn branch(&mut self, nodes: &[Node], at: usize, fuel: &str, sum: &str) {
        let Node {
            forward, backward, ..
        } = &nodes[at];
        let fuel = if backward.is_some() {
            self.out.with_number("subi", I32, fuel, 1)
        } else {
            fuel.to_owned()
        };
        let edge = |&to: &usize| {
            let passed = [
                vec![(fuel.clone(), I32), (sum.to_owned(), I64)],
                self.out.values(&nodes[to].arguments[2..]),
            ];
            format!("^b{to}({})", with_types(&passed.concat()))
        };
        let edges: Vec<String> = backward.iter().chain(forward).map(edge).collect();
        let text = match &edges[..] {
            [only] => format!("cf.br {only}"),
            [first, second] => {
                let mut condition = self.out.condition();
                if backward.is_some() {
                    let has_fuel = self.out.with_number("cmpi sgt,", I32, &fuel, 0);
                    condition = if self.out.rng.bool() {
                        has_fuel
                    } else {
                        self.out.binary("andi", BOOL, &has_fuel, &condition)
                    };
                }
                format!("cf.cond_br {condition}, {first}, {second}")
            }
            [default, cases @ ..] => {
                let first = self.out.rng.i32(-1..2);
                let step = self.out.one_of(&[1, 1, 3]);
                let cases = join(
                    cases
                        .iter()
                        .zip(0..)
                        .map(|(edge, case)| format!("{}: {edge}", first + case * step)),
                );
                format!(
                    "cf.switch {} : i32, [default: {default}, {cases}]",
                    self.small_number(7)
                )
            }
            [] => unreachable!("only the last node has no edges"),
        };
        self.out.line(text);
    }

    /// An `i32` that often has only the bits of `mask`.
    fn small_number(&mut self, mask: i64) -> String {
        let ty = self.out.ty();
        let value = self.out.value(ty);
        let number = self.out.convert(&value, ty, I32);
        if self.out.rng.bool() {
            number
        } else {
            self.out.with_number("andi", I32, &number, mask)
        }
    }

    /// An index of an array, perhaps with a check that holds.
    fn subscript(&mut self) -> String {
        if self.out.rng.bool() {
            let number = self.out.rng.i64(0..3);
            return self.out.index(number);
        }
        let number = self.small_number(3);
        let name = self.out.word("remui andi minui");
        let inside = self.out.with_number(name, I32, &number, ARRAY_LENGTH - 1);
        if self.out.rng.bool() {
            let holds = self
                .out
                .with_number("cmpi slt,", I32, &inside, ARRAY_LENGTH);
            self.out
                .line(format_args!("cf.assert {holds}, \"out of range\""));
        }
        self.out
            .op(format_args!("arith.index_cast {inside} : i32 to index"))
    }

    fn access(&mut self) {
        let (place, ty) = if self.cells.is_empty() || self.out.rng.bool() {
            let array = self.out.word("%a %b");
            let subscript = self.subscript();
            let place = format!("{array}[{subscript}] : {}", self.array_type());
            (place, self.element)
        } else {
            let (cell, ty) = self.out.one_of(&self.cells);
            (format!("{cell}[] : memref<{ty}>"), ty)
        };
        if self.out.rng.bool() {
            let loaded = self.out.op(format_args!("memref.load {place}"));
            self.out.live.push((loaded, ty));
        } else {
            let value = self.out.value(ty);
            self.out.line(format_args!("memref.store {value}, {place}"));
        }
    }

    fn call(&mut self, function: usize, sum: &str) -> String {
        let array = self.array_type();
        let Function {
            name,
            inputs,
            outputs,
        } = &self.functions[function];
        let mut arguments = Vec::new();
        let mut types = Vec::new();
        for _ in 0..2 {
            arguments.push(self.out.word("%a %b").to_owned());
            types.push(array.clone());
        }
        for (value, ty) in self.out.values(inputs) {
            arguments.push(value);
            types.push(ty.to_string());
        }
        let arguments = join(arguments);
        let types = join(types);
        let ty = format!("({types}) -> ({})", join(outputs));
        let callee = if self.out.one_in(6) {
            let address = self.out.op(format_args!("func.constant {name} : {ty}"));
            format!("func.call_indirect {address}")
        } else {
            format!("func.call {name}")
        };
        let results = self.out.fresh(outputs);
        self.out.line(format_args!(
            "{} = {callee}({arguments}) : {ty}",
            join(results.iter().map(|value| &value.0))
        ));
        self.out.mix(sum, &results[0].0, I64)
    }

    /// An `scf.if` or an `scf.for` that gives the checksum and one more value. Returns the former.
    fn structured(&mut self, sum: &str, depth: u32) -> String {
        let ty = self.out.ty();
        let outer = self.out.live.len();
        let is_loop = self.out.rng.bool();
        let new_sum = self.out.name();
        let result = self.out.name();
        let results = format!("{new_sum}, {result}");
        if is_loop {
            let carried_sum = self.open_loop(&results, sum, ty);
            self.yielding_body(carried_sum, ty, depth);
        } else {
            let condition = self.out.condition();
            self.out.line(format_args!(
                "{results} = scf.if {condition} -> (i64, {ty}) {{"
            ));
            self.yielding_body(sum.to_owned(), ty, depth);
            self.out.live.truncate(outer);
            self.out.line("} else {");
            self.yielding_body(sum.to_owned(), ty, depth);
        }
        self.out.live.truncate(outer);
        self.out.line("}");
        self.out.live.push((result, ty));
        new_sum
    }

    /// Starts an `scf.for` that carries the checksum and a `ty`, and returns the checksum's name in
    /// it.
    fn open_loop(&mut self, results: &str, sum: &str, ty: Ty) -> String {
        let end = self.subscript();
        let init = self.out.value(ty);
        let start = self.out.rng.u8(..2);
        let step = 1 + self.out.rng.u8(..2);
        let start = self.out.index(start);
        let step = self.out.index(step);
        let counter = self.out.name();
        let carried = self.out.fresh(&[I64, ty]);
        let inits = format!("{} = {sum}, {} = {init}", carried[0].0, carried[1].0);
        self.out.line(format_args!(
            "{results} = scf.for {counter} = {start} to {end} step {step} iter_args({inits}) -> (i64, {ty}) {{"
        ));
        let number = self
            .out
            .op(format_args!("arith.index_cast {counter} : index to i32"));
        let number = self.out.convert(&number, I32, ty);
        self.out.live.push((number, ty));
        carried[0].0.clone()
    }

    fn yielding_body(&mut self, sum: String, ty: Ty, depth: u32) {
        let sum = self.statements(sum, depth + 1);
        let value = self.out.value(ty);
        self.out
            .line(format_args!("scf.yield {sum}, {value} : i64, {ty}"));
    }

    /// Returns the checksum after them.
    fn statements(&mut self, mut sum: String, depth: u32) -> String {
        for _ in 0..self.out.rng.u32(..=7 >> depth) {
            let ty = self.out.ty();
            match self.out.rng.u8(..24) {
                0 if depth < 2 => sum = self.structured(&sum, depth),
                1 if depth == 0 && !self.functions.is_empty() => {
                    let function = self.out.rng.usize(..self.functions.len());
                    sum = self.call(function, &sum);
                }
                2..=7 => self.access(),
                8..=10 => {
                    let value = self.out.value(ty);
                    sum = self.out.mix(&sum, &value, ty);
                }
                _ => self.out.compute(ty),
            }
        }
        sum
    }

    /// The inputs lie in a public global, so that no pass knows them.
    fn main(&mut self, seed: u64) {
        let rng = &mut self.out.rng;
        let inputs = join((0..INPUTS).map(|_| {
            if rng.bool() {
                rng.i64(-2..9)
            } else {
                rng.i64(..) >> rng.u32(..64)
            }
        }));
        let global = format!("@inputs{seed} : memref<{INPUTS}xi64>");
        let array = self.array_type();
        self.out.line(format_args!(
            "memref.global {global} = dense<[{inputs}]>\nfunc.func @main{seed}() -> i64 {{"
        ));
        self.out
            .line(format_args!("%inputs = memref.get_global {global}"));
        self.out.live.clear();
        for position in 0..INPUTS {
            let index = self.out.index(position);
            let ty = self.out.types[position % self.out.types.len()];
            let input = self.out.op(format_args!(
                "memref.load %inputs[{index}] : memref<{INPUTS}xi64>"
            ));
            let input = self.out.convert(&input, I64, ty);
            self.out.live.push((input, ty));
        }
        self.out.line(format_args!(
            "%a = memref.alloc() : {array}\n%b = memref.alloca() : {array}"
        ));
        let [zero, one, length] = [0, 1, ARRAY_LENGTH].map(|number| self.out.index(number));
        let each_element = format!("scf.for %at = {zero} to {length} step {one}");
        self.out.line(format_args!(
            "{each_element} {{\n%position = arith.index_cast %at : index to i32"
        ));
        for name in ["%a", "%b"] {
            let position = self.out.convert("%position", I32, self.element);
            let input = self.out.value(self.element);
            let value = self.out.combine(self.element, &input, &position);
            self.out
                .line(format_args!("memref.store {value}, {name}[%at] : {array}"));
        }
        self.out.line("}");
        let mut sum = self.out.number(I64, 0);
        for function in (0..self.functions.len()).chain([self.functions.len() - 1]) {
            sum = self.call(function, &sum);
        }
        sum = self.out.op(format_args!(
            "{each_element} iter_args(%before = {sum}) -> i64 {{"
        ));
        let mut after = "%before".to_owned();
        for name in ["%a", "%b"] {
            let value = self
                .out
                .op(format_args!("memref.load {name}[%at] : {array}"));
            after = self.out.mix(&after, &value, self.element);
        }
        self.out.line(format_args!("scf.yield {after} : i64\n}}"));
        self.out.line(format_args!(
            "memref.dealloc %a : {array}\nreturn {sum} : i64\n}}"
        ));
    }
}
