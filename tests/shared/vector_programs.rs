//! Seeded programs without undefined behaviour: branches, loops, calls, memory and vectors, with more live values than
//! registers.

use fastrand::Rng;
use terrace::prelude::*;

use crate::edges::{edges, is_float, literal, width};
use crate::seeds::seeds;
use crate::writer::{ValueType, Writer, declarations, join, with_types};
use crate::{Subject, shaped};

const ELEMENTS: [&str; 10] = [
    "i1", "i8", "i13", "i16", "i32", "i40", "i64", "index", "f32", "f64",
];
const BUFFER_BYTES: usize = 512;

#[derive(Clone, Copy, PartialEq)]
struct Ty(&'static str, Option<usize>);

impl std::fmt::Display for Ty {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&shaped(self.0, self.1))
    }
}

const INDEX: Ty = Ty("index", None);
const BOOL: Ty = Ty("i1", None);

type Typed = crate::writer::Typed<Ty>;

impl ValueType for Ty {
    fn constant(self, out: &mut Writer<Self>) -> String {
        let lanes: Vec<String> = (0..out.rng.usize(1..4))
            .map(|_| literal(&out.one_of(&edges(self.0))))
            .collect();
        self.repeating(out, &lanes)
    }
}

impl Ty {
    fn repeating(self, out: &mut Writer<Self>, lanes: &[String]) -> String {
        let dense = |count| format!("dense<[{}]>", join(lanes.iter().cycle().take(count)));
        out.op(format_args!(
            "arith.constant {} : {self}",
            self.1.map_or(lanes[0].clone(), dense)
        ))
    }
}

struct Generator {
    out: Writer<Ty>,
    /// The few element types and lane counts of this program, so that values meet.
    elements: Vec<&'static str>,
    shapes: Vec<Option<usize>>,
    functions: Vec<(String, Vec<Ty>, Vec<Ty>)>,
}

impl Generator {
    fn ty(&mut self) -> Ty {
        Ty(
            self.out.one_of(&self.elements.clone()),
            self.out.one_of(&self.shapes.clone()),
        )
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
        let (value, mask) = (self.out.value(ty), self.number(ty, mask));
        self.out.op(format!("arith.andi {value}, {mask} : {ty}"))
    }

    /// The op's last letter, and what follows its name.
    fn comparison(&mut self, ty: Ty) -> (char, String) {
        let (letter, predicate) = match is_float(ty.0) {
            true => (
                'f',
                self.out
                    .word("oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true false"),
            ),
            false => ('i', self.out.word("eq ne slt sle sgt sge ult ule ugt uge")),
        };
        (
            letter,
            format!(
                "{predicate}, {}, {} : {ty}",
                self.out.value(ty),
                self.out.value(ty)
            ),
        )
    }

    fn arithmetic(&mut self, ty: Ty) {
        let (lhs, mut rhs) = (self.out.value(ty), self.out.value(ty));
        let name = match self.out.rng.u8(..8) {
            _ if is_float(ty.0) => self.out.word("addf subf mulf divf minimumf maxnumf"),
            0 if ty.0 != "i1" => {
                rhs = self.masked(ty, (1 << width(ty.0).ilog2()) - 1);
                self.out.word("shli shrsi shrui")
            }
            1 if ty.0 != "i1" => {
                let (small, one) = (self.masked(ty, 63), self.number(ty, 1));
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
        let compared = Ty(self.ty().0, ty.1.filter(|_| self.out.rng.u8(..4) > 0));
        let (mask, (letter, comparison)) = (Ty("i1", compared.1), self.comparison(compared));
        self.define(mask, format!("arith.cmp{letter} {comparison}"));
        let (condition, if_true, if_false) =
            (self.out.value(mask), self.out.value(ty), self.out.value(ty));
        self.define(
            ty,
            format!("arith.select {condition}, {if_true}, {if_false} : {mask}, {ty}"),
        );
    }

    fn cast(&mut self, from: Ty) {
        let to = Ty(self.ty().0, from.1);
        let has_index = [from.0, to.0].contains(&"index");
        let name = match (
            is_float(from.0),
            is_float(to.0),
            width(from.0) < width(to.0),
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
        let (lane, vector) = (Ty(ty.0, None), self.out.value(ty));
        let position = if self.out.rng.u8(..4) == 0 {
            self.masked(INDEX, lanes - 1)
        } else {
            self.out.rng.usize(..lanes).to_string()
        };
        let (result, text) = match self.out.rng.u8(..6) {
            0 => (
                ty,
                format!("vector.broadcast {} : {lane} to {ty}", self.out.value(lane)),
            ),
            1 => (
                lane,
                format!("vector.extract {vector}[{position}] : {lane} from {ty}"),
            ),
            2 => (
                ty,
                format!(
                    "vector.insert {}, {vector}[{position}] : {lane} into {ty}",
                    self.out.value(lane)
                ),
            ),
            3 => (
                ty,
                format!(
                    "vector.from_elements {} : {ty}",
                    join((0..lanes).map(|_| self.out.value(lane)))
                ),
            ),
            4 => {
                let kind = self.out.word(if is_float(ty.0) {
                    "add mul minimumf maxnumf"
                } else {
                    "add mul minsi maxui xor"
                });
                (
                    lane,
                    format!(
                        "vector.reduction <{kind}>, {vector}, {} : {ty} into {lane}",
                        self.out.value(lane)
                    ),
                )
            }
            _ => {
                let [other, count] = [(); 2].map(|()| self.ty().1.unwrap_or(lanes));
                let (start, is_run) = (self.out.rng.usize(..lanes + other), self.out.rng.bool());
                let picks =
                    join((start..start + count).map(
                        |at| if is_run { at } else { self.out.rng.usize(..) } % (lanes + other),
                    ));
                let other = Ty(ty.0, Some(other));
                (
                    Ty(ty.0, Some(count)),
                    format!(
                        "vector.shuffle {vector}, {} [{picks}] : {ty}, {other}",
                        self.out.value(other)
                    ),
                )
            }
        };
        self.define(result, text);
    }

    /// Floats and integers have a buffer each, as the bits of a NaN are not defined.
    fn access(&mut self, ty: Ty) {
        let buffer = if is_float(ty.0) {
            format!("%{}", ty.0)
        } else {
            "%integers".to_owned()
        };
        let size = width(ty.0).div_ceil(8).next_power_of_two() as usize;
        let (index, step) = (self.masked(INDEX, 15), self.number(INDEX, size));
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
        let (name, inputs, outputs) = self.out.one_of(&self.functions.clone());
        let args = join(self.out.values(&inputs).into_iter().map(|value| value.0));
        let callee = match self.out.rng.bool() {
            true => format!(
                "cfg.call_indirect {}",
                self.out.op(format!("cfg.address_of {name}"))
            ),
            false => format!("func.call {name}"),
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

    /// Two arms and a block after them. An edge may skip either arm, and the first arm may lead into the second.
    fn branch(&mut self, depth: u32) {
        let (types, compared, blocks) = (
            self.types(5),
            Ty(self.ty().0, None),
            [(); 3].map(|()| self.out.label()),
        );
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
                let (letter, comparison) = self.comparison(compared);
                format!(
                    "cfg.cmp{letter}_br {comparison}, {}, {}",
                    edge(self, 0),
                    edge(self, 0)
                )
            }
            _ => {
                let (ty, step, first) = (
                    Ty("i8", None),
                    self.out.one_of(&[1, 2, 9]),
                    self.out.rng.i32(-3..3),
                );
                let (flag, default) = (self.masked(ty, 15), edge(self, 0));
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
        let (types, [head, exit]) = (self.types(6), [(); 2].map(|()| self.out.label()));
        let all = [&[INDEX], &types[..]].concat();
        let (zero, one, count) = (
            self.number(INDEX, 0),
            self.number(INDEX, 1),
            self.masked(INDEX, 3),
        );
        let first = [vec![(zero, INDEX)], self.out.values(&types)].concat();
        self.out
            .line(format!("cfg.br {head}({})", with_types(&first)));
        let counter = self.start_block(&head, &all).swap_remove(0).0;
        let next = self.define(INDEX, format!("arith.addi {counter}, {one} : index"));
        self.statements(depth + 1);
        let (again, leave) = (
            [vec![(next.clone(), INDEX)], self.out.values(&types)].concat(),
            self.target(&exit, &types),
        );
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
                10..=12 if let Some(lanes) = ty.1 => self.move_lanes(ty, lanes),
                _ => self.arithmetic(ty),
            }
        }
    }

    /// `@main` returns all that is live at its end.
    fn function(&mut self, name: &str) -> Vec<Ty> {
        self.out.live.clear();
        let inputs = self.types(18);
        let (args, before) = (self.out.fresh(&inputs), std::mem::take(&mut self.out.text));
        let (size, zero) = (
            self.number(INDEX, BUFFER_BYTES),
            self.number(Ty("i32", None), 0),
        );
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
        self.functions
            .push((name.to_owned(), inputs.clone(), outputs));
        inputs
    }

    fn argument(&mut self, ty: Ty) -> Datum {
        let mut lane = || match self.out.rng.bool() {
            true => self.out.one_of(&edges(ty.0)),
            false if is_float(ty.0) => edges(ty.0)[0]
                .float()
                .expect("a float")
                .with_value(self.out.rng.f64() * 9.0 - 4.0)
                .into(),
            false => Int::new(self.out.rng.u64(..), width(ty.0)).into(),
        };
        match ty.1 {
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
            [1, 2, 3, 4, 4, 8, 8, 12, 16, 32],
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
        let [_, _, types] = ["@first", "@second", "@main"].map(|name| generator.function(name));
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
