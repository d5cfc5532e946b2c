//! Functions whose blocks form any graph, irreducible ones included. Each backward edge uses up fuel, so all end.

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
            nodes[at].backward =
                (at > 0 && count == 1 && rng.u8(..4) > 0).then(|| rng.usize(1..=at));
            nodes[at].forward = forward;
            nodes[at + 1].arguments = [vec![I32, I64], self.types(3)].concat();
            nodes[at + 1].dominators = u64::MAX;
        }
        nodes[0].dominators = 1;
        for at in (0..size).flat_map(|_| 1..size) {
            let sources = nodes
                .iter()
                .filter(|node| node.forward.contains(&at) || node.backward == Some(at));
            nodes[at].dominators =
                sources.fold(u64::MAX, |common, node| common & node.dominators) | 1 << at;
        }
        nodes
    }

    fn function(&mut self, name: String) {
        let most_inputs = self.out.one_of(&[3, 3, 14]);
        let (inputs, outputs) = (self.types(most_inputs), [vec![I64], self.types(3)].concat());
        self.out.live.clear();
        let (arguments, array) = (self.out.fresh(&inputs), self.array_type());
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
            let (cell, value) = (
                self.out.op(format_args!("memref.alloca() : memref<{ty}>")),
                self.out.value(ty),
            );
            self.out.line(format_args!(
                "memref.store {value}, {cell}[] : memref<{ty}>"
            ));
            self.cells.push((cell, ty));
        }
        let size = self.out.one_of(&[1, 3, 4, 6, 9, 14]);
        let mut nodes = self.graph(size);
        let first_fuel = self.out.rng.i64(..).rem_euclid(7);
        let (mut fuel, mut sum) = (self.out.number(I32, first_fuel), self.out.number(I64, 0));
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
                (fuel, sum) = (arguments[0].0.clone(), arguments[1].0.clone());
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
        for (value, ty) in
            self.out
                .live
                .clone()
                .into_iter()
                .rev()
                .take(if is_crowded { 60 } else { 3 })
        {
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
                let (first, step) = (self.out.rng.i32(-1..2), self.out.one_of(&[1, 1, 3]));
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
            (
                format!(
                    "{}[{}] : {}",
                    self.out.word("%a %b"),
                    self.subscript(),
                    self.array_type()
                ),
                self.element,
            )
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
        let (
            array,
            Function {
                name,
                inputs,
                outputs,
            },
        ) = (self.array_type(), &self.functions[function]);
        let arrays = [(); 2].map(|()| self.out.word("%a %b").to_owned());
        let arguments = join(
            arrays
                .into_iter()
                .chain(self.out.values(inputs).into_iter().map(|value| value.0)),
        );
        let types = join(
            [array.clone(), array]
                .into_iter()
                .chain(inputs.iter().map(Ty::to_string)),
        );
        let ty = format!("({types}) -> ({})", join(outputs));
        let callee = match self.out.one_in(6) {
            true => format!(
                "func.call_indirect {}",
                self.out.op(format_args!("func.constant {name} : {ty}"))
            ),
            false => format!("func.call {name}"),
        };
        let results = self.out.fresh(outputs);
        self.out.line(format_args!(
            "{} = {callee}({arguments}) : {ty}",
            join(results.iter().map(|value| &value.0))
        ));
        self.out.mix(sum, &results[0].0, I64)
    }

    /// An `scf.if` or an `scf.for`.
    fn structured(&mut self, sum: &str, depth: u32) -> String {
        let (ty, outer, is_loop) = (self.out.ty(), self.out.live.len(), self.out.rng.bool());
        let results = [(self.out.name(), I64), (self.out.name(), ty)];
        let defines = format!("{}, {}", results[0].0, results[1].0);
        let mut inner_sum = sum.to_owned();
        if is_loop {
            let (count, init) = (self.subscript(), self.out.value(ty));
            let [start, step] = [0, 1]
                .map(|least| least + self.out.rng.u8(..2))
                .map(|number| self.out.index(number));
            let (counter, carried) = (self.out.name(), self.out.fresh(&[I64, ty]));
            let inits = format!("{} = {sum}, {} = {init}", carried[0].0, carried[1].0);
            self.out.line(format_args!(
                "{defines} = scf.for {counter} = {start} to {count} step {step} iter_args({inits}) -> (i64, {ty}) {{"
            ));
            let number = self
                .out
                .op(format_args!("arith.index_cast {counter} : index to i32"));
            let number = self.out.convert(&number, I32, ty);
            self.out.live.push((number, ty));
            inner_sum.clone_from(&carried[0].0);
        } else {
            let condition = self.out.condition();
            self.out.line(format_args!(
                "{defines} = scf.if {condition} -> (i64, {ty}) {{"
            ));
        }
        for end in if is_loop {
            &["}"][..]
        } else {
            &["} else {", "}"]
        } {
            let (sum, value) = (
                self.statements(inner_sum.clone(), depth + 1),
                self.out.value(ty),
            );
            self.out
                .line(format_args!("scf.yield {sum}, {value} : i64, {ty}\n{end}"));
            self.out.live.truncate(outer);
        }
        self.out.live.push(results[1].clone());
        results[0].0.clone()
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
        let (global, array) = (
            format!("@inputs{seed} : memref<{INPUTS}xi64>"),
            self.array_type(),
        );
        self.out.line(format_args!(
            "memref.global {global} = dense<[{inputs}]>\nfunc.func @main{seed}() -> i64 {{"
        ));
        self.out
            .line(format_args!("%inputs = memref.get_global {global}"));
        self.out.live.clear();
        for position in 0..INPUTS {
            let (index, ty) = (
                self.out.index(position),
                self.out.types[position % self.out.types.len()],
            );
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
            let (position, input) = (
                self.out.convert("%position", I32, self.element),
                self.out.value(self.element),
            );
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
        let after = ["%a", "%b"]
            .into_iter()
            .fold("%before".to_owned(), |before, name| {
                let value = self
                    .out
                    .op(format_args!("memref.load {name}[%at] : {array}"));
                self.out.mix(&before, &value, self.element)
            });
        self.out.line(format_args!("scf.yield {after} : i64\n}}"));
        self.out.line(format_args!(
            "memref.dealloc %a : {array}\nreturn {sum} : i64\n}}"
        ));
    }
}
