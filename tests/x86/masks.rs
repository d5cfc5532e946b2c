//! Seeded programs on masks: compares and logic between lanes of different widths, selects of
//! arithmetic, masked accesses, gathers and scatters.

use fastrand::Rng;
use terrace::prelude::*;

use crate::Subject;
use crate::edges::{edges, is_float, width};
use crate::seeds::seeds;
use crate::writer::join;

const ELEMENTS: [&str; 6] = ["i8", "i16", "i32", "i64", "f32", "f64"];
const LANE_COUNTS: [usize; 8] = [2, 4, 8, 16, 16, 23, 32, 64];
const STEPS: usize = 16;

struct Generator {
    rng: Rng,
    lanes: usize,
    elements: Vec<&'static str>,
    text: String,
    /// The vectors so far, by their names and element types.
    vectors: Vec<(String, &'static str)>,
    names: usize,
}

impl Generator {
    fn ty(&self, element: &str) -> String {
        format!("vector<{}x{element}>", self.lanes)
    }

    fn op(&mut self, text: String) -> String {
        self.names += 1;
        self.text += &format!("  %v{} = {text}\n", self.names);
        format!("%v{}", self.names)
    }

    fn define(&mut self, element: &'static str, text: String) -> String {
        let name = self.op(text);
        self.vectors.push((name.clone(), element));
        name
    }

    fn word(&mut self, words: &'static str) -> &'static str {
        let words: Vec<_> = words.split(' ').collect();
        self.rng.choice(words).unwrap()
    }

    fn element(&mut self) -> &'static str {
        self.rng.choice(self.elements.clone()).unwrap()
    }

    /// A constant whose lanes are below `limit`.
    fn constant(&mut self, element: &str, limit: usize) -> String {
        let suffix = if is_float(element) { ".0" } else { "" };
        let lanes = join((0..self.lanes).map(|_| format!("{}{suffix}", self.rng.usize(..limit))));
        let ty = self.ty(element);
        self.op(format!("arith.constant dense<[{lanes}]> : {ty}"))
    }

    fn vector(&mut self, element: &str) -> String {
        match self.rng.u8(..10) {
            0 => self.constant(element, 1),
            1 => self.constant(element, 2),
            2 if element != "i1" => {
                let number = self.op(format!("cfg.load %p{element} : {element}"));
                let ty = self.ty(element);
                self.op(format!("vector.broadcast {number} : {element} to {ty}"))
            }
            _ => {
                let known = self.vectors.iter().filter(|vector| vector.1 == element);
                let names: Vec<_> = known.map(|vector| vector.0.clone()).collect();
                self.rng.choice(names).unwrap()
            }
        }
    }

    fn compare(&mut self) -> String {
        let element = self.element();
        let lhs = self.vector(element);
        let rhs = self.vector(element);
        let op = if is_float(element) {
            format!("cmpf {}", self.word("oeq ogt oge olt one ueq ult ule uno"))
        } else {
            format!("cmpi {}", self.word("eq ne slt sge ule ugt"))
        };
        format!("arith.{op}, {lhs}, {rhs} : {}", self.ty(element))
    }

    fn mask(&mut self) {
        let ty = self.ty("i1");
        let first = self.vector("i1");
        let text = match self.rng.u8(..9) {
            0 => format!("vector.create_mask %count : {ty}"),
            1 => {
                let all = self.op(format!("arith.constant dense<true> : {ty}"));
                format!("arith.xori {first}, {all} : {ty}")
            }
            2 => {
                let any = self.op(format!("vector.reduction <or>, {first} : {ty} into i1"));
                format!("vector.broadcast {any} : i1 to {ty}")
            }
            3 => {
                let second = self.vector("i1");
                let picks = join((0..self.lanes).map(|_| self.rng.usize(..2 * self.lanes)));
                format!("vector.shuffle {first}, {second} [{picks}] : {ty}, {ty}")
            }
            4 | 5 => {
                let compare = self.compare();
                let second = self.op(compare);
                let name = self.word("andi andi ori xori");
                format!("arith.{name} {first}, {second} : {ty}")
            }
            _ => self.compare(),
        };
        self.define("i1", text);
    }

    /// An expression some of whose operands are chosen by `mask`, as in a branch run in lanes.
    fn expression(&mut self, element: &'static str, mask: &str, depth: u32) -> String {
        let ty = self.ty(element);
        if depth == 0 {
            return self.vector(element);
        }
        let lhs = self.expression(element, mask, depth - 1);
        let rhs_depth = self.rng.u32(..depth);
        let rhs = self.expression(element, mask, rhs_depth);
        let text = match self.rng.u8(..8) {
            6 | 7 => return self.branches(element, mask, depth - 1),
            0 | 1 => format!(
                "arith.select {mask}, {lhs}, {rhs} : {}, {ty}",
                self.ty("i1")
            ),
            2 if is_float(element) => format!("math.fma {lhs}, {rhs}, {lhs} : {ty}"),
            2 => {
                let name = self.word("extsi extui");
                let term = self.op(format!("arith.{name} {mask} : {} to {ty}", self.ty("i1")));
                format!("arith.addi {lhs}, {term} : {ty}")
            }
            _ if is_float(element) => {
                let name = self.word("addf subf mulf divf");
                format!("arith.{name} {lhs}, {rhs} : {ty}")
            }
            _ => {
                let name = self.word("addi subi andi ori xori maxsi");
                format!("arith.{name} {lhs}, {rhs} : {ty}")
            }
        };
        self.op(text)
    }

    /// Both sides of a conditional within the lanes of `outer`.
    fn branches(&mut self, element: &'static str, outer: &str, depth: u32) -> String {
        let ty = self.ty("i1");
        let condition = self.vector("i1");
        let all = self.op(format!("arith.constant dense<true> : {ty}"));
        let opposite = self.op(format!("arith.xori {condition}, {all} : {ty}"));
        let is_nested = self.rng.bool();
        let [if_true, if_false] = [condition.clone(), opposite].map(|mut mask| {
            if is_nested {
                mask = self.op(format!("arith.andi {outer}, {mask} : {ty}"));
            }
            self.expression(element, &mask, depth)
        });
        let types = format!("{ty}, {}", self.ty(element));
        self.op(format!(
            "arith.select {condition}, {if_true}, {if_false} : {types}"
        ))
    }

    /// Indices within a buffer, of some integer type, and that type.
    fn indices(&mut self) -> (String, String) {
        let element = self.word("i8 i32 i32 i64 index");
        (self.constant(element, self.lanes), self.ty(element))
    }

    fn step(&mut self) {
        let element = self.element();
        let ty = self.ty(element);
        let mask = self.vector("i1");
        let types = format!("{}, {ty}", self.ty("i1"));
        let depth = self.rng.u32(..5);
        let value = self.expression(element, &mask, depth);
        match self.rng.u8(..10) {
            0 => {
                let text = format!("cfg.masked_load %p{element}, {mask} : {types}");
                self.define(element, text);
            }
            1 => {
                self.text += &format!("  cfg.masked_store {value}, %p{element}, {mask} : {types}\n")
            }
            2 => {
                let (indices, index_ty) = self.indices();
                let text =
                    format!("cfg.gather %p{element}[{indices}], {mask} : {index_ty}, {types}");
                self.define(element, text);
            }
            3 => {
                let (indices, index_ty) = self.indices();
                self.text += &format!(
                    "  cfg.scatter {value}, %p{element}[{indices}], {mask} : {index_ty}, {types}\n"
                );
            }
            4 | 5 => {
                let other = self.vector(element);
                self.define(
                    element,
                    format!("arith.select {mask}, {value}, {other} : {types}"),
                );
            }
            _ => self.mask(),
        }
    }

    /// `@main`, which returns every vector and what is in its buffers, and some more after them.
    fn program(&mut self) {
        let elements = self.elements.clone();
        let args = join(elements.iter().map(|it| format!("%{it}: {}", self.ty(it))));
        self.text += "  %size = arith.constant 1024 : index\n";
        for &element in &elements {
            let ty = self.ty(element);
            self.vectors.push((format!("%{element}"), element));
            self.text += &format!("  %p{element} = cfg.alloca %size align 16\n");
            for offset in [0, self.bytes(element)] {
                self.text += &format!("  cfg.store %{element}, %p{element} + {offset} : {ty}\n");
            }
        }
        let compare = self.compare();
        self.define("i1", compare);
        for _ in 0..STEPS {
            self.step();
        }
        for &element in &elements {
            for offset in [0, self.bytes(element)] {
                let ty = self.ty(element);
                self.define(element, format!("cfg.load %p{element} + {offset} : {ty}"));
            }
        }
        // A mask that is returned is taken apart lane by lane, so it goes as bytes.
        let mut results = Vec::new();
        for (mut name, mut element) in self.vectors.clone() {
            if element == "i1" {
                element = "i8";
                let types = format!("{} to {}", self.ty("i1"), self.ty(element));
                name = self.op(format!("arith.extsi {name} : {types}"));
            }
            results.push((name, self.ty(element)));
        }
        let names = join(results.iter().map(|result| &result.0));
        let types = join(results.iter().map(|result| &result.1));
        let body = &self.text;
        self.text = format!(
            "func.func @main(%count: index, {args}) -> ({types}) {{\n{body}  return {names} : {types}\n}}"
        );
    }

    fn bytes(&self, element: &str) -> usize {
        self.lanes * width(element) as usize / 8
    }

    fn arguments(&mut self) -> Vec<Datum> {
        let count = self.rng.i64(-2..self.lanes as i64 + 300) % (self.lanes as i64 + 2);
        let mut args = vec![Datum::from(Int::new(count, 64))];
        for element in &self.elements {
            let edges = edges(element);
            let lane = |_| self.rng.choice(&edges).unwrap().clone();
            args.push(Datum::Vector((0..self.lanes).map(lane).collect()));
        }
        args
    }
}

#[test]
fn random_masks() {
    for seed in seeds(0..16) {
        let mut rng = Rng::with_seed(seed);
        let mut generator = Generator {
            lanes: LANE_COUNTS[seed as usize % LANE_COUNTS.len()],
            elements: rng.choose_multiple(ELEMENTS, 2),
            rng,
            text: format!("  // Seed {seed}\n"),
            vectors: Vec::new(),
            names: 0,
        };
        generator.program();
        let inputs: Vec<_> = (0..4).map(|_| generator.arguments()).collect();
        assert_eq!(
            Subject::new(generator.text).compare(&inputs),
            inputs.len(),
            "program {seed} is well defined"
        );
    }
}
