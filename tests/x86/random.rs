//! Seeded programs without undefined behaviour: branches, loops, calls, memory and vectors, with more live values than
//! registers. `TERRACE_SEEDS=FIRST..END` chooses the seeds.

use fastrand::Rng;
use terrace::prelude::*;

use crate::edges::{edges, is_float, literal, width};
use crate::{Subject, shaped};

const ELEMENTS: [&str; 10] = ["i1", "i8", "i13", "i16", "i32", "i40", "i64", "index", "f32", "f64"];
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

type Typed = (String, Ty);

fn join<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `%a, %b : i8, f32`.
fn with_types(values: &[Typed]) -> String {
    format!("{} : {}", join(values.iter().map(|value| &value.0)), join(values.iter().map(|value| value.1)))
}

fn declarations(values: &[Typed]) -> String {
    join(values.iter().map(|(name, ty)| format!("{name}: {ty}")))
}

struct Generator {
    rng: Rng,
    /// The few element types and lane counts of this program, so that values meet.
    elements: Vec<&'static str>,
    shapes: Vec<Option<usize>>,
    text: String,
    names: usize,
    /// The values that dominate the present place.
    live: Vec<Typed>,
    functions: Vec<(String, Vec<Ty>, Vec<Ty>)>,
}

impl Generator {
    fn one_of<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    fn word(&mut self, words: &'static str) -> &'static str {
        self.one_of(&words.split(' ').collect::<Vec<_>>())
    }

    fn ty(&mut self) -> Ty {
        Ty(self.one_of(&self.elements.clone()), self.one_of(&self.shapes.clone()))
    }

    fn types(&mut self, most: usize) -> Vec<Ty> {
        (0..self.rng.usize(1..=most)).map(|_| self.ty()).collect()
    }

    fn name(&mut self, sigil: char) -> String {
        self.names += 1;
        format!("{sigil}n{}", self.names)
    }

    fn line(&mut self, text: String) {
        self.text += &format!("  {text}\n");
    }

    /// Adds an op whose result no later op picks.
    fn hidden(&mut self, text: String) -> String {
        let name = self.name('%');
        self.line(format!("{name} = {text}"));
        name
    }

    fn define(&mut self, ty: Ty, text: String) -> String {
        let name = self.hidden(text);
        self.live.push((name.clone(), ty));
        name
    }

    fn constant(&mut self, ty: Ty, lanes: &[String]) -> String {
        let value =
            ty.1.map_or(lanes[0].clone(), |count| format!("dense<[{}]>", join(lanes.iter().cycle().take(count))));
        self.hidden(format!("arith.constant {value} : {ty}"))
    }

    fn number(&mut self, ty: Ty, number: usize) -> String {
        self.constant(ty, &[number.to_string()])
    }

    fn value(&mut self, ty: Ty) -> String {
        let found: Vec<String> = self.live.iter().filter(|value| value.1 == ty).map(|value| value.0.clone()).collect();
        match self.rng.u8(..8) {
            1..=3 if !found.is_empty() => found[found.len() - 1].clone(),
            4.. if !found.is_empty() => self.one_of(&found),
            _ => {
                let lanes: Vec<String> =
                    (0..self.rng.usize(1..4)).map(|_| literal(&self.one_of(&edges(ty.0)))).collect();
                self.constant(ty, &lanes)
            }
        }
    }

    fn values(&mut self, types: &[Ty]) -> Vec<Typed> {
        types.iter().map(|&ty| (self.value(ty), ty)).collect()
    }

    /// A value with only the bits of `mask`.
    fn masked(&mut self, ty: Ty, mask: usize) -> String {
        let (value, mask) = (self.value(ty), self.number(ty, mask));
        self.hidden(format!("arith.andi {value}, {mask} : {ty}"))
    }

    fn fresh(&mut self, types: &[Ty]) -> Vec<Typed> {
        let values: Vec<Typed> = types.iter().map(|&ty| (self.name('%'), ty)).collect();
        self.live.extend(values.clone());
        values
    }

    /// The op's last letter, and what follows its name.
    fn comparison(&mut self, ty: Ty) -> (char, String) {
        let (letter, predicate) = match is_float(ty.0) {
            true => ('f', self.word("oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true false")),
            false => ('i', self.word("eq ne slt sle sgt sge ult ule ugt uge")),
        };
        (letter, format!("{predicate}, {}, {} : {ty}", self.value(ty), self.value(ty)))
    }

    fn arithmetic(&mut self, ty: Ty) {
        let (lhs, mut rhs) = (self.value(ty), self.value(ty));
        let name = match self.rng.u8(..8) {
            _ if is_float(ty.0) => self.word("addf subf mulf divf minimumf maxnumf"),
            0 if ty.0 != "i1" => {
                rhs = self.masked(ty, (1 << width(ty.0).ilog2()) - 1);
                self.word("shli shrsi shrui")
            }
            1 if ty.0 != "i1" => {
                let (small, one) = (self.masked(ty, 63), self.number(ty, 1));
                rhs = self.hidden(format!("arith.addi {small}, {one} : {ty}"));
                self.word("divsi divui remsi remui")
            }
            _ => self.word("addi addi subi muli andi ori xori minsi maxui"),
        };
        self.define(ty, format!("arith.{name} {lhs}, {rhs} : {ty}"));
    }

    fn select(&mut self, ty: Ty) {
        let compared = Ty(self.ty().0, ty.1.filter(|_| self.rng.u8(..4) > 0));
        let (mask, (letter, comparison)) = (Ty("i1", compared.1), self.comparison(compared));
        self.define(mask, format!("arith.cmp{letter} {comparison}"));
        let (condition, if_true, if_false) = (self.value(mask), self.value(ty), self.value(ty));
        self.define(ty, format!("arith.select {condition}, {if_true}, {if_false} : {mask}, {ty}"));
    }

    fn cast(&mut self, from: Ty) {
        let to = Ty(self.ty().0, from.1);
        let has_index = [from.0, to.0].contains(&"index");
        let name = match (is_float(from.0), is_float(to.0), width(from.0) < width(to.0)) {
            _ if from == to => return,
            (false, false, _) if has_index => self.word("index_cast index_castui"),
            (false, false, is_wider) => self.word(if is_wider { "extsi extui" } else { "trunci" }),
            (true, true, is_wider) => self.word(if is_wider { "extf" } else { "truncf" }),
            (false, true, _) if !has_index => self.word("sitofp uitofp"),
            _ => return,
        };
        let input = self.value(from);
        self.define(to, format!("arith.{name} {input} : {from} to {to}"));
    }

    fn move_lanes(&mut self, ty: Ty, lanes: usize) {
        let (lane, vector) = (Ty(ty.0, None), self.value(ty));
        let position =
            if self.rng.u8(..4) == 0 { self.masked(INDEX, lanes - 1) } else { self.rng.usize(..lanes).to_string() };
        let (result, text) = match self.rng.u8(..6) {
            0 => (ty, format!("vector.broadcast {} : {lane} to {ty}", self.value(lane))),
            1 => (lane, format!("vector.extract {vector}[{position}] : {lane} from {ty}")),
            2 => (ty, format!("vector.insert {}, {vector}[{position}] : {lane} into {ty}", self.value(lane))),
            3 => (ty, format!("vector.from_elements {} : {ty}", join((0..lanes).map(|_| self.value(lane))))),
            4 => {
                let kind =
                    self.word(if is_float(ty.0) { "add mul minimumf maxnumf" } else { "add mul minsi maxui xor" });
                (lane, format!("vector.reduction <{kind}>, {vector}, {} : {ty} into {lane}", self.value(lane)))
            }
            _ => {
                let [other, count] = [(); 2].map(|()| self.ty().1.unwrap_or(lanes));
                let (start, is_run) = (self.rng.usize(..lanes + other), self.rng.bool());
                let picks = join(
                    (start..start + count).map(|at| if is_run { at } else { self.rng.usize(..) } % (lanes + other)),
                );
                let other = Ty(ty.0, Some(other));
                (
                    Ty(ty.0, Some(count)),
                    format!("vector.shuffle {vector}, {} [{picks}] : {ty}, {other}", self.value(other)),
                )
            }
        };
        self.define(result, text);
    }

    /// Floats and integers have a buffer each, as the bits of a NaN are not defined.
    fn access(&mut self, ty: Ty) {
        let buffer = if is_float(ty.0) { format!("%{}", ty.0) } else { "%integers".to_owned() };
        let size = width(ty.0).div_ceil(8).next_power_of_two() as usize;
        let (index, step) = (self.masked(INDEX, 15), self.number(INDEX, size));
        let offset = self.hidden(format!("arith.muli {index}, {step} : index"));
        let place =
            format!("{} + {}", self.hidden(format!("cfg.ptr_add {buffer}, {offset}")), size * self.rng.usize(..4));
        if self.rng.bool() {
            self.define(ty, format!("cfg.load {place} : {ty}"));
            self.arithmetic(ty);
        } else {
            let value = self.value(ty);
            self.line(format!("cfg.store {value}, {place} : {ty}"));
        }
    }

    fn call(&mut self) {
        let (name, inputs, outputs) = self.one_of(&self.functions.clone());
        let args = join(self.values(&inputs).into_iter().map(|value| value.0));
        let callee = match self.rng.bool() {
            true => format!("cfg.call_indirect {}", self.hidden(format!("cfg.address_of {name}"))),
            false => format!("func.call {name}"),
        };
        let results = join(self.fresh(&outputs).into_iter().map(|value| value.0));
        self.line(format!("{results} = {callee}({args}) : ({}) -> ({})", join(inputs), join(outputs)));
    }

    fn target(&mut self, block: &str, types: &[Ty]) -> String {
        format!("{block}({})", with_types(&self.values(types)))
    }

    fn start_block(&mut self, block: &str, types: &[Ty]) -> Vec<Typed> {
        let args = self.fresh(types);
        self.text += &format!("{block}({}):\n", declarations(&args));
        args
    }

    /// Two arms and a block after them. An edge may skip either arm, and the first arm may lead into the second.
    fn branch(&mut self, depth: u32) {
        let (types, compared, blocks) = (self.types(5), Ty(self.ty().0, None), [(); 3].map(|()| self.name('^')));
        let edge = |generator: &mut Self, first: usize| {
            let block = generator.one_of(&blocks[first..]);
            generator.target(&block, &types)
        };
        let text = match self.rng.u8(..3) {
            0 => format!("cfg.cond_br {}, {}, {}", self.value(BOOL), edge(self, 0), edge(self, 0)),
            1 => {
                let (letter, comparison) = self.comparison(compared);
                format!("cfg.cmp{letter}_br {comparison}, {}, {}", edge(self, 0), edge(self, 0))
            }
            _ => {
                let (ty, step, first) = (Ty("i8", None), self.one_of(&[1, 2, 9]), self.rng.i32(-3..3));
                let (flag, default) = (self.masked(ty, 15), edge(self, 0));
                let cases =
                    join((0..self.rng.i32(1..9)).map(|case| format!("{}: {}", first + case * step, edge(self, 0))));
                format!("cfg.switch {flag} : i8, [default: {default}, {cases}]")
            }
        };
        self.line(text);
        let outer = self.live.len();
        for (arm, block) in blocks[..2].iter().enumerate() {
            self.start_block(block, &types);
            self.statements(depth + 1);
            let next = edge(self, arm + 1);
            self.line(format!("cfg.br {next}"));
            self.live.truncate(outer);
        }
        self.start_block(&blocks[2], &types);
    }

    fn repeat(&mut self, depth: u32) {
        let (types, [head, exit]) = (self.types(6), [(); 2].map(|()| self.name('^')));
        let all = [&[INDEX], &types[..]].concat();
        let (zero, one, count) = (self.number(INDEX, 0), self.number(INDEX, 1), self.masked(INDEX, 3));
        let first = [vec![(zero, INDEX)], self.values(&types)].concat();
        self.line(format!("cfg.br {head}({})", with_types(&first)));
        let counter = self.start_block(&head, &all).swap_remove(0).0;
        let next = self.define(INDEX, format!("arith.addi {counter}, {one} : index"));
        self.statements(depth + 1);
        let (again, leave) = ([vec![(next.clone(), INDEX)], self.values(&types)].concat(), self.target(&exit, &types));
        self.line(format!("cfg.cmpi_br sle, {next}, {count} : index, {head}({}), {leave}", with_types(&again)));
        self.start_block(&exit, &types);
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.rng.u32(..=24 >> depth) {
            let ty = self.ty();
            match self.rng.u8(..16) {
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
        self.live.clear();
        let inputs = self.types(18);
        let (args, before) = (self.fresh(&inputs), std::mem::take(&mut self.text));
        let (size, zero) = (self.number(INDEX, BUFFER_BYTES), self.number(Ty("i32", None), 0));
        for buffer in ["%integers", "%f32", "%f64"] {
            // A size that is not a constant makes the frame grow while the function runs.
            let size = if self.rng.u8(..8) == 0 {
                self.hidden(format!("arith.addi {size}, {size} : index"))
            } else {
                size.clone()
            };
            let alignment = self.one_of(&[8, 16, 64]);
            self.line(format!("{buffer} = cfg.alloca {size} align {alignment}"));
            self.hidden(format!("func.call @memset({buffer}, {zero}, {size}) : (!cfg.ptr, i32, index) -> !cfg.ptr"));
        }
        self.statements(0);
        let types = self.types(4);
        let results = if name == "@main" { self.live.clone() } else { self.values(&types) };
        let outputs: Vec<Ty> = results.iter().map(|value| value.1).collect();
        let header = format!("func.func {name}({}) -> ({})", declarations(&args), join(&outputs));
        self.text = format!("{before}{header} {{\n{}  return {}\n}}\n", self.text, with_types(&results));
        self.functions.push((name.to_owned(), inputs.clone(), outputs));
        inputs
    }

    fn argument(&mut self, ty: Ty) -> Datum {
        let mut lane = || match self.rng.bool() {
            true => self.one_of(&edges(ty.0)),
            false if is_float(ty.0) => {
                edges(ty.0)[0].float().expect("a float").with_value(self.rng.f64() * 9.0 - 4.0).into()
            }
            false => Int::new(self.rng.u64(..), width(ty.0)).into(),
        };
        match ty.1 {
            Some(lanes) => Datum::Vector((0..lanes).map(|_| lane()).collect()),
            None => lane(),
        }
    }
}

#[test]
fn random_programs() {
    let seeds = std::env::var("TERRACE_SEEDS").unwrap_or_else(|_| "0..24".to_owned());
    let (first, end) = seeds.split_once("..").expect("TERRACE_SEEDS is FIRST..END");
    for seed in first.parse::<u64>().expect("a number")..end.parse().expect("a number") {
        let mut rng = Rng::with_seed(seed);
        let elements = rng.choose_multiple(ELEMENTS, 3).into_iter().chain(["index"]).collect();
        let lanes = rng.choose_multiple([1, 2, 3, 4, 4, 8, 8, 12, 16, 32], if seed % 2 == 0 { 0 } else { 2 });
        let shapes = lanes.into_iter().map(Some).chain([None]).collect();
        let text = format!("// Seed {seed}\nfunc.func private @memset(!cfg.ptr, i32, index) -> !cfg.ptr\n");
        let mut generator =
            Generator { rng, elements, shapes, text, names: 0, live: Vec::new(), functions: Vec::new() };
        let [_, _, types] = ["@first", "@second", "@main"].map(|name| generator.function(name));
        let inputs: Vec<Vec<Datum>> =
            (0..4).map(|_| types.iter().map(|&ty| generator.argument(ty)).collect()).collect();
        assert_eq!(Subject::new(generator.text).compare(&inputs), inputs.len(), "program {seed} is well defined");
    }
}
