//! Seeded programs without undefined behaviour: branches, loops, calls, memory and vectors, with
//! more live values than registers.

use fastrand::Rng;
use terrace::prelude::*;

use crate::edges::{edges, is_float, literal, width};
use crate::seeds::seeds;
use crate::writer::{ValueType, Writer, declarations, join, with_types};
use crate::{Subject, shaped};

const ELEMENTS: [&str; 10] = [
    "i1", "i8", "i13", "i16", "i32", "i40", "i64", "index", "f32", "f64",
];
const BUFFER_BYTES: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
struct Ty {
    element: &'static str,
    /// `None` for a scalar.
    lanes: Option<usize>,
}

impl std::fmt::Display for Ty {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&shaped(self.element, self.lanes))
    }
}

const INDEX: Ty = Ty::scalar("index");
const BOOL: Ty = Ty::scalar("i1");

type Typed = crate::writer::Typed<Ty>;

impl ValueType for Ty {
    fn constant(self, out: &mut Writer<Self>) -> String {
        let lanes: Vec<String> = (0..out.rng.usize(1..4))
            .map(|_| literal(&out.one_of(&edges(self.element))))
            .collect();
        self.repeating(out, &lanes)
    }
}

impl Ty {
    const fn scalar(element: &'static str) -> Self {
        Self {
            element,
            lanes: None,
        }
    }

    fn with_element(self, element: &'static str) -> Self {
        Self { element, ..self }
    }

    fn with_lanes(self, lanes: Option<usize>) -> Self {
        Self { lanes, ..self }
    }

    /// A constant whose lanes go through these values again and again.
    fn repeating(self, out: &mut Writer<Self>, lanes: &[String]) -> String {
        let dense = |count| format!("dense<[{}]>", join(lanes.iter().cycle().take(count)));
        out.op(format_args!(
            "arith.constant {} : {self}",
            self.lanes.map_or(lanes[0].clone(), dense)
        ))
    }
}

#[derive(Clone)]
struct Function {
    name: String,
    inputs: Vec<Ty>,
    outputs: Vec<Ty>,
}

/// The parts of a compare op, which a fused branch shares.
struct Comparison {
    /// `cmpi` or `cmpf`.
    name: &'static str,
    /// What follows that.
    operands: String,
}

struct Generator {
    out: Writer<Ty>,
    /// The few element types and lane counts of this program, so that values meet.
    elements: Vec<&'static str>,
    shapes: Vec<Option<usize>>,
    functions: Vec<Function>,
}

impl Generator {
    fn ty(&mut self) -> Ty {
        Ty {
            element: self.out.one_of(&self.elements),
            lanes: self.out.one_of(&self.shapes),
        }
    }

    fn types(&mut self, most: usize) -> Vec<Ty> {
        (0..self.out.rng.usize(1..=most))
            .map(|_| self.ty())
            .collect()
    }

    fn define(&mut self, ty: Ty, text: String) -> String {
        let name = self.out.op(text);
        self.out.live.push((name.clone(), ty));
        name
    }

    fn number(&mut self, ty: Ty, number: usize) -> String {
        ty.repeating(&mut self.out, &[number.to_string()])
    }

    /// A value with only the bits of `mask`.
    fn masked(&mut self, ty: Ty, mask: usize) -> String {
        let value = self.out.value(ty);
        let mask = self.number(ty, mask);
        self.out.op(format!("arith.andi {value}, {mask} : {ty}"))
    }

    /// A comparison of two values of this type.
    fn comparison(&mut self, ty: Ty) -> Comparison {
        let (name, predicates) = if is_float(ty.element) {
            (
                "cmpf",
                "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true false",
            )
        } else {
            ("cmpi", "eq ne slt sle sgt sge ult ule ugt uge")
        };
        let predicate = self.out.word(predicates);
        let lhs = self.out.value(ty);
        let rhs = self.out.value(ty);
        let operands = format!("{predicate}, {lhs}, {rhs} : {ty}");
        Comparison { name, operands }
    }

    fn arithmetic(&mut self, ty: Ty) {
        let lhs = self.out.value(ty);
        let mut rhs = self.out.value(ty);
        let name = match self.out.rng.u8(..8) {
            _ if is_float(ty.element) => self.out.word("addf subf mulf divf minimumf maxnumf"),
            0 if ty.element != "i1" => {
                rhs = self.masked(ty, (1 << width(ty.element).ilog2()) - 1);
                self.out.word("shli shrsi shrui")
            }
            1 if ty.element != "i1" => {
                let small = self.masked(ty, 63);
                let one = self.number(ty, 1);
                rhs = self.out.op(format!("arith.addi {small}, {one} : {ty}"));
                self.out.word("divsi divui remsi remui")
            }
            _ => self
                .out
                .word("addi addi subi muli andi ori xori minsi maxui"),
        };
        self.define(ty, format!("arith.{name} {lhs}, {rhs} : {ty}"));
    }

    fn select(&mut self, ty: Ty) {
        let mut compared = ty.with_element(self.ty().element);
        // Now and then one condition chooses between whole vectors.
        if ty.lanes.is_some() && self.out.rng.u8(..4) == 0 {
            compared.lanes = None;
        }
        let mask = compared.with_element("i1");
        let Comparison { name, operands } = self.comparison(compared);
        self.define(mask, format!("arith.{name} {operands}"));
        let condition = self.out.value(mask);
        let if_true = self.out.value(ty);
        let if_false = self.out.value(ty);
        self.define(
            ty,
            format!("arith.select {condition}, {if_true}, {if_false} : {mask}, {ty}"),
        );
    }

    fn cast(&mut self, from: Ty) {
        let to = from.with_element(self.ty().element);
        let has_index = [from.element, to.element].contains(&"index");
        let name = match (
            is_float(from.element),
            is_float(to.element),
            width(from.element) < width(to.element),
        ) {
            _ if from == to => return,
            (false, false, _) if has_index => self.out.word("index_cast index_castui"),
            (false, false, is_wider) => {
                self.out
                    .word(if is_wider { "extsi extui" } else { "trunci" })
            }
            (true, true, is_wider) => self.out.word(if is_wider { "extf" } else { "truncf" }),
            (false, true, _) if !has_index => self.out.word("sitofp uitofp"),
            _ => return,
        };
        let input = self.out.value(from);
        self.define(to, format!("arith.{name} {input} : {from} to {to}"));
    }

    fn move_lanes(&mut self, ty: Ty, lanes: usize) {
        let lane = Ty::scalar(ty.element);
        let vector = self.out.value(ty);
        let position = if self.out.rng.u8(..4) == 0 {
            self.masked(INDEX, lanes - 1)
        } else {
            self.out.rng.usize(..lanes).to_string()
        };
        match self.out.rng.u8(..6) {
            0 => {
                let value = self.out.value(lane);
                self.define(ty, format!("vector.broadcast {value} : {lane} to {ty}"))
            }
            1 => self.define(
                lane,
                format!("vector.extract {vector}[{position}] : {lane} from {ty}"),
            ),
            2 => {
                let value = self.out.value(lane);
                let text =
                    format!("vector.insert {value}, {vector}[{position}] : {lane} into {ty}");
                self.define(ty, text)
            }
            3 => {
                let values = join((0..lanes).map(|_| self.out.value(lane)));
                self.define(ty, format!("vector.from_elements {values} : {ty}"))
            }
            4 => {
                let kind = self.out.word(if is_float(ty.element) {
                    "add mul minimumf maxnumf"
                } else {
                    "add mul minsi maxui xor"
                });
                let start = self.out.value(lane);
                let operands = format!("{vector}, {start} : {ty} into {lane}");
                self.define(lane, format!("vector.reduction <{kind}>, {operands}"))
            }
            _ => self.shuffle(&vector, ty, lanes),
        };
    }

    /// Picks a run of lanes, or any lanes, from `vector` and another.
    fn shuffle(&mut self, vector: &str, ty: Ty, lanes: usize) -> String {
        let other_lanes = self.ty().lanes.unwrap_or(lanes);
        let count = self.ty().lanes.unwrap_or(lanes);
        let available = lanes + other_lanes;
        let start = self.out.rng.usize(..available);
        let is_run = self.out.rng.bool();
        let mut picks = Vec::new();
        for at in start..start + count {
            let pick = if is_run { at } else { self.out.rng.usize(..) };
            picks.push(pick % available);
        }
        let picks = join(picks);
        let other_ty = ty.with_lanes(Some(other_lanes));
        let other = self.out.value(other_ty);
        let text = format!("vector.shuffle {vector}, {other} [{picks}] : {ty}, {other_ty}");
        self.define(ty.with_lanes(Some(count)), text)
    }

    /// Floats and integers have a buffer each, as the bits of a NaN are not defined.
    fn access(&mut self, ty: Ty) {
        let buffer = if is_float(ty.element) {
            format!("%{}", ty.element)
        } else {
            "%integers".to_owned()
        };
        let size = width(ty.element).div_ceil(8).next_power_of_two() as usize;
        let index = self.masked(INDEX, 15);
        let step = self.number(INDEX, size);
        let offset = self.out.op(format!("arith.muli {index}, {step} : index"));
        let place = format!(
            "{} + {}",
            self.out.op(format!("cfg.ptr_add {buffer}, {offset}")),
            size * self.out.rng.usize(..4)
        );
        if self.out.rng.bool() {
            self.define(ty, format!("cfg.load {place} : {ty}"));
            self.arithmetic(ty);
        } else {
            let value = self.out.value(ty);
            self.out.line(format!("cfg.store {value}, {place} : {ty}"));
        }
    }

    fn call(&mut self) {
        let Function {
            name,
            inputs,
            outputs,
        } = self.out.one_of(&self.functions);
        let args = join(self.out.values(&inputs).into_iter().map(|value| value.0));
        let callee = if self.out.rng.bool() {
            let address = self.out.op(format!("cfg.address_of {name}"));
            format!("cfg.call_indirect {address}")
        } else {
            format!("func.call {name}")
        };
        let results = join(self.out.fresh(&outputs).into_iter().map(|value| value.0));
        self.out.line(format!(
            "{results} = {callee}({args}) : ({}) -> ({})",
            join(inputs),
            join(outputs)
        ));
    }

    fn target(&mut self, block: &str, types: &[Ty]) -> String {
        format!("{block}({})", with_types(&self.out.values(types)))
    }

    fn start_block(&mut self, block: &str, types: &[Ty]) -> Vec<Typed> {
        let args = self.out.fresh(types);
        self.out.text += &format!("{block}({}):\n", declarations(&args));
        args
    }

    /// Two arms and a block after them. An edge may skip either arm, and the first arm may lead
    /// into the second.
    fn branch(&mut self, depth: u32) {
        let types = self.types(5);
        let compared = Ty::scalar(self.ty().element);
        let blocks = [(); 3].map(|()| self.out.label());
        let edge = |generator: &mut Self, first: usize| {
            let block = generator.out.one_of(&blocks[first..]);
            generator.target(&block, &types)
        };
        let text = match self.out.rng.u8(..3) {
            0 => format!(
                "cfg.cond_br {}, {}, {}",
                self.out.value(BOOL),
                edge(self, 0),
                edge(self, 0)
            ),
            1 => {
                let Comparison { name, operands } = self.comparison(compared);
                format!(
                    "cfg.{name}_br {operands}, {}, {}",
                    edge(self, 0),
                    edge(self, 0)
                )
            }
            _ => {
                let ty = Ty::scalar("i8");
                let step = self.out.one_of(&[1, 2, 9]);
                let first = self.out.rng.i32(-3..3);
                let flag = self.masked(ty, 15);
                let default = edge(self, 0);
                let cases = join(
                    (0..self.out.rng.i32(1..9))
                        .map(|case| format!("{}: {}", first + case * step, edge(self, 0))),
                );
                format!("cfg.switch {flag} : i8, [default: {default}, {cases}]")
            }
        };
        self.out.line(text);
        let outer = self.out.live.len();
        for (arm, block) in blocks[..2].iter().enumerate() {
            self.start_block(block, &types);
            self.statements(depth + 1);
            let next = edge(self, arm + 1);
            self.out.line(format!("cfg.br {next}"));
            self.out.live.truncate(outer);
        }
        self.start_block(&blocks[2], &types);
    }

    fn repeat(&mut self, depth: u32) {
        let types = self.types(6);
        let [head, exit] = [(); 2].map(|()| self.out.label());
        let all = [&[INDEX], &types[..]].concat();
        let zero = self.number(INDEX, 0);
        let one = self.number(INDEX, 1);
        let count = self.masked(INDEX, 3);
        let first = [vec![(zero, INDEX)], self.out.values(&types)].concat();
        self.out
            .line(format!("cfg.br {head}({})", with_types(&first)));
        let counter = self.start_block(&head, &all).swap_remove(0).0;
        let next = self.define(INDEX, format!("arith.addi {counter}, {one} : index"));
        self.statements(depth + 1);
        let again = [vec![(next.clone(), INDEX)], self.out.values(&types)].concat();
        let leave = self.target(&exit, &types);
        self.out.line(format!(
            "cfg.cmpi_br sle, {next}, {count} : index, {head}({}), {leave}",
            with_types(&again)
        ));
        self.start_block(&exit, &types);
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.out.rng.u32(..=24 >> depth) {
            let ty = self.ty();
            match self.out.rng.u8(..16) {
                0 if depth < 3 => self.branch(depth),
                1 if depth < 3 => self.repeat(depth),
                2 if !self.functions.is_empty() => self.call(),
                3 | 4 => self.select(ty),
                5 | 6 => self.cast(ty),
                7..=9 => self.access(ty),
                10..=12 if let Some(lanes) = ty.lanes => self.move_lanes(ty, lanes),
                _ => self.arithmetic(ty),
            }
        }
    }

    /// `@main` returns all that is live at its end.
    fn function(&mut self, name: &str) -> Vec<Ty> {
        self.out.live.clear();
        let inputs = self.types(18);
        let args = self.out.fresh(&inputs);
        let before = std::mem::take(&mut self.out.text);
        let size = self.number(INDEX, BUFFER_BYTES);
        let zero = self.number(Ty::scalar("i32"), 0);
        for buffer in ["%integers", "%f32", "%f64"] {
            // A size that is not a constant makes the frame grow while the function runs.
            let size = if self.out.rng.u8(..8) == 0 {
                self.out.op(format!("arith.addi {size}, {size} : index"))
            } else {
                size.clone()
            };
            let alignment = self.out.one_of(&[8, 16, 64]);
            self.out
                .line(format!("{buffer} = cfg.alloca {size} align {alignment}"));
            self.out.op(format!(
                "func.call @memset({buffer}, {zero}, {size}) : (!cfg.ptr, i32, index) -> !cfg.ptr"
            ));
        }
        self.statements(0);
        let types = self.types(4);
        let results = if name == "@main" {
            self.out.live.clone()
        } else {
            self.out.values(&types)
        };
        let outputs: Vec<Ty> = results.iter().map(|value| value.1).collect();
        let header = format!(
            "func.func {name}({}) -> ({})",
            declarations(&args),
            join(&outputs)
        );
        self.out.text = format!(
            "{before}{header} {{\n{}  return {}\n}}\n",
            self.out.text,
            with_types(&results)
        );
        self.functions.push(Function {
            name: name.to_owned(),
            inputs: inputs.clone(),
            outputs,
        });
        inputs
    }

    fn argument(&mut self, ty: Ty) -> Datum {
        let mut lane = || match self.out.rng.bool() {
            true => self.out.one_of(&edges(ty.element)),
            false if is_float(ty.element) => edges(ty.element)[0]
                .float()
                .expect("a float")
                .with_value(self.out.rng.f64() * 9.0 - 4.0)
                .into(),
            false => Int::new(self.out.rng.u64(..), width(ty.element)).into(),
        };
        match ty.lanes {
            Some(lanes) => Datum::Vector((0..lanes).map(|_| lane()).collect()),
            None => lane(),
        }
    }
}

#[test]
fn random_programs() {
    for seed in seeds(0..24) {
        let mut rng = Rng::with_seed(seed);
        let elements = rng
            .choose_multiple(ELEMENTS, 3)
            .into_iter()
            .chain(["index"])
            .collect();
        let lanes = rng.choose_multiple(
            [1, 2, 3, 4, 4, 8, 8, 12, 16, 32, 64],
            if seed % 2 == 0 { 0 } else { 2 },
        );
        let shapes = lanes.into_iter().map(Some).chain([None]).collect();
        let mut out = Writer::new(rng, Vec::new());
        out.line(format_args!(
            "// Seed {seed}\nfunc.func private @memset(!cfg.ptr, i32, index) -> !cfg.ptr"
        ));
        let mut generator = Generator {
            out,
            elements,
            shapes,
            functions: Vec::new(),
        };
        generator.function("@first");
        generator.function("@second");
        let types = generator.function("@main");
        let inputs: Vec<Vec<Datum>> = (0..4)
            .map(|_| types.iter().map(|&ty| generator.argument(ty)).collect())
            .collect();
        assert_eq!(
            Subject::new(generator.out.text).compare(&inputs),
            inputs.len(),
            "program {seed} is well defined"
        );
    }
}
