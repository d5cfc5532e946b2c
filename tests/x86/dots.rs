//! Random sums of narrow lanes and of their products, which become dot products.

use fastrand::Rng;
use terrace::prelude::*;

use crate::Subject;
use crate::seeds::seeds;

/// Writes a function of `%a` and `%b`, whose lanes are narrow.
struct Program {
    rng: Rng,
    lanes: usize,
    narrow: u32,
    wide: u32,
    body: String,
    count: usize,
}

impl Program {
    fn ty(&self, bits: u32) -> String {
        format!("vector<{}xi{bits}>", self.lanes)
    }

    fn add(&mut self, text: String) -> String {
        self.count += 1;
        self.body += &format!("  %v{} = {text}\n", self.count);
        format!("%v{}", self.count)
    }

    fn extend(&mut self, value: &str, from: u32, to: u32) -> String {
        if from == to {
            return value.to_owned();
        }
        let name = self.rng.choice(["extsi", "extui"]).unwrap();
        let types = format!("{} to {}", self.ty(from), self.ty(to));
        self.add(format!("arith.{name} {value} : {types}"))
    }

    fn number(&mut self, bits: u32) -> String {
        let ty = self.ty(self.narrow);
        let narrow = match self.rng.u8(..6) {
            0 => {
                let picks: Vec<usize> = (0..self.lanes).map(|lane| 2 * lane + 1).collect();
                self.add(format!("vector.shuffle %a, %b {picks:?} : {ty}, {ty}"))
            }
            1 => self.add(format!("dsp.absdiffui %a, %b : {ty}")),
            2 | 3 => "%a".to_owned(),
            _ => "%b".to_owned(),
        };
        self.extend(&narrow, self.narrow, bits)
    }

    fn weight(&mut self, bits: u32) -> String {
        let ty = self.ty(bits);
        match self.rng.u8(..5) {
            0 | 1 => {
                let number = self
                    .rng
                    .choice([-32768, -128, -3, 1, 64, 127, 128, 255, 32767]);
                self.add(format!("arith.constant dense<{}> : {ty}", number.unwrap()))
            }
            2 if bits > self.narrow => {
                let wide = self.add(format!("arith.extsi %first : i{} to i{bits}", self.narrow));
                self.add(format!("vector.broadcast {wide} : i{bits} to {ty}"))
            }
            _ => self.number(bits),
        }
    }

    fn term(&mut self) -> String {
        if self.rng.u8(..3) == 0 {
            return self.number(self.wide);
        }
        let bits = self.rng.choice([2 * self.narrow, self.wide]).unwrap();
        let number = self.number(bits);
        let weight = self.weight(bits);
        let product = self.add(format!("arith.muli {number}, {weight} : {}", self.ty(bits)));
        self.extend(&product, bits, self.wide)
    }

    /// Adds some terms to `sum`.
    fn accumulate(&mut self, mut sum: String) -> String {
        for _ in 0..self.rng.usize(1..5) {
            let term = self.term();
            let name = self.rng.choice(["addi", "addi", "subi"]).unwrap();
            sum = self.add(format!(
                "arith.{name} {sum}, {term} : {}",
                self.ty(self.wide)
            ));
        }
        sum
    }

    /// A loop whose sum another loop totals, and a sum whose lanes are returned.
    fn text(mut self) -> String {
        let narrow = self.ty(self.narrow);
        let wide = self.ty(self.wide);
        let total = format!("i{}", self.wide);
        let zero = format!("%zero = arith.constant dense<0> : {wide}");
        let first = format!(
            "%first = vector.extract %b[0] : i{} from {narrow}",
            self.narrow
        );
        let start = self.term();
        let lanewise = self.accumulate(start);
        let start = self.rng.choice(["%zero", "%zero", &lanewise]).unwrap();
        self.body += &format!("  cfg.br ^loop(%true, {start} : i1, {wide})\n");
        self.body += &format!("^loop(%again: i1, %sum: {wide}):\n");
        let mut sum = self.accumulate("%sum".to_owned());
        if self.rng.u8(..3) == 0 {
            let mask = self.add(format!("arith.cmpi sle, %a, %b : {narrow}"));
            sum = self.add(format!(
                "arith.select {mask}, {sum}, %sum : {}, {wide}",
                self.ty(1)
            ));
        }
        let last_term = self.term();
        let body = self.body;
        format!(
            "func.func @main(%a: {narrow}, %b: {narrow}) -> ({total}, {wide}) {{
  %true = arith.constant true
  %false = arith.constant false
  {zero}
  {first}
{body}  cfg.cond_br %again, ^loop(%false, {sum} : i1, {wide}), ^done({sum} : {wide})
^done(%last: {wide}):
  %start = vector.reduction <add>, {last_term} : {wide} into {total}
  cfg.br ^row(%true, %start : i1, {total})
^row(%more: i1, %above: {total}):
  %row = vector.reduction <add>, %last, %above : {wide} into {total}
  %total = arith.subi %row, %start : {total}
  cfg.cond_br %more, ^row(%false, %total : i1, {total}), ^end
^end:
  return %total, {lanewise} : {total}, {wide}
}}"
        )
    }
}

/// Vectors whose lanes are all one extreme, or anything.
fn inputs(rng: &mut Rng, lanes: usize, bits: u32) -> Vec<Vec<Datum>> {
    let least = -1 << (bits - 1);
    let fills = [
        [Some(least), Some(least)],
        [Some(-1), Some(least)],
        [Some(!least), Some(-1)],
        [Some(-1), Some(-1)],
        [None, None],
    ];
    let mut vector = |fill: Option<i64>| {
        let lane = |_| Int::new(fill.unwrap_or_else(|| rng.i64(..)), bits).into();
        Datum::Vector((0..lanes).map(lane).collect())
    };
    fills.map(|pair| pair.map(&mut vector).to_vec()).to_vec()
}

#[test]
fn random_dot_products() {
    for seed in seeds(0..60) {
        let mut rng = Rng::with_seed(seed);
        let widths = [
            (8, 16),
            (8, 32),
            (8, 32),
            (8, 64),
            (16, 32),
            (16, 64),
            (32, 64),
        ];
        let (narrow, wide) = rng.choice(widths).unwrap();
        let lanes = rng.choice([4, 8, 16, 16, 32, 64]).unwrap();
        let inputs = inputs(&mut rng, lanes, narrow);
        let program = Program {
            rng,
            lanes,
            narrow,
            wide,
            body: String::new(),
            count: 0,
        };
        assert_eq!(Subject::new(program.text()).compare(&inputs), inputs.len());
    }
}
