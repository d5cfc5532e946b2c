//! Random integer expressions before and after `affine-narrow`, in the interpreter.

use fastrand::Rng;
use terrace::prelude::*;

use crate::seeds::seeds;

const WIDTHS: [u32; 4] = [8, 16, 32, 64];
const CONSTANTS: [i64; 14] = [
    -32768, -256, -128, -1, 0, 1, 3, 15, 127, 128, 255, 256, 32767, 65535,
];
const BINARY: [&str; 11] = [
    "addi", "addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui",
];
const PREDICATES: [&str; 10] = [
    "eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge",
];

/// Writes the body of a loop that computes in one `width`, as C does.
struct Body {
    rng: Rng,
    width: u32,
    text: String,
    count: usize,
    /// The values that later ops may use.
    values: Vec<String>,
}

impl Body {
    fn add(&mut self, text: String) -> String {
        self.count += 1;
        self.text += &format!("    %v{} = {text}\n", self.count);
        format!("%v{}", self.count)
    }

    fn constant(&mut self, number: i64) -> String {
        let number = Int::new(number, self.width);
        self.add(format!("arith.constant {number} : i{}", self.width))
    }

    fn binary(&mut self, name: &str, lhs: &str, rhs: &str) -> String {
        self.add(format!("arith.{name} {lhs}, {rhs} : i{}", self.width))
    }

    fn with(&mut self, name: &str, lhs: &str, number: i64) -> String {
        let rhs = self.constant(number);
        self.binary(name, lhs, &rhs)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *self.rng.choice(choices).unwrap()
    }

    fn operand(&mut self) -> String {
        if self.rng.u8(..5) == 0 {
            let number = self.pick(&CONSTANTS);
            return self.constant(number);
        }
        self.rng.choice(&self.values).unwrap().clone()
    }

    fn extend(&mut self, value: &str, bits: u32) -> String {
        let name = self.pick(&["extsi", "extui"]);
        self.add(format!("arith.{name} {value} : i{bits} to i{}", self.width))
    }

    fn truncate(&mut self, value: &str, bits: u32) -> String {
        self.add(format!("arith.trunci {value} : i{} to i{bits}", self.width))
    }

    fn compare(&mut self, lhs: &str, rhs: &str) -> String {
        let predicate = self.pick(&PREDICATES);
        self.binary(&format!("cmpi {predicate},"), lhs, rhs)
    }

    fn choose(&mut self, condition: &str, first: &str, second: &str) -> String {
        let ty = format!("i{}", self.width);
        if self.rng.u8(..5) > 0 {
            return self.add(format!(
                "arith.select {condition}, {first}, {second} : {ty}"
            ));
        }
        let [first, second] = [first, second].map(|it| format!("{{ scf.yield {it} : {ty} }}"));
        self.add(format!("scf.if {condition} -> {ty} {first} else {second}"))
    }

    /// A clamp, or something that is nearly one.
    fn clamp(&mut self, x: &str) -> String {
        let (lower, upper) = self.pick(&[(0, 255), (-128, 127), (-32768, 32767), (0, 65535)]);
        let mut clamped = x.to_owned();
        for (bound, predicates) in [(lower, ["slt", "sle"]), (upper, ["sgt", "sge"])] {
            let predicate = self.pick(&predicates);
            let tested = bound + self.pick(&[0, 0, 0, 1, -1]);
            let is_beyond = self.with(&format!("cmpi {predicate},"), x, tested);
            let bound = self.constant(bound);
            clamped = self.choose(&is_beyond, &bound, &clamped);
        }
        clamped
    }

    fn shift_right(&mut self, x: &str, amount: i64) -> String {
        let name = self.pick(&["shrsi", "shrui"]);
        self.with(name, x, amount)
    }

    fn step(&mut self) -> String {
        let x = self.operand();
        let y = self.operand();
        let bits = self.pick(&[8, 16]);
        match self.rng.u8(..18) {
            0 => {
                let narrow = self.truncate(&x, bits);
                self.extend(&narrow, bits)
            }
            1 => {
                let condition = self.compare(&x, &y);
                let [first, second] = [self.operand(), self.operand()];
                self.choose(&condition, &first, &second)
            }
            2 => {
                let condition = self.compare(&x, &y);
                let difference = self.binary("subi", &x, &y);
                let opposite = self.binary("subi", &y, &x);
                let zero = self.constant(0);
                let sum = self.binary("addi", &x, &y);
                let arms = [
                    [&x, &y],
                    [&difference, &opposite],
                    [&difference, &zero],
                    [&sum, &x],
                ];
                let [first, second] = self.pick(&arms);
                self.choose(&condition, first, second)
            }
            3 | 4 => {
                let name = self.pick(&["addi", "subi"]);
                let sum = self.binary(name, &x, &y);
                self.clamp(&sum)
            }
            5 => {
                let name = self.pick(&["addi", "muli"]);
                let combined = self.binary(name, &x, &y);
                let (bias, amount) = self.pick(&[(0, 1), (1, 1), (0, 7), (0, 16), (16384, 15)]);
                let biased = match bias {
                    0 => combined,
                    _ => self.with("addi", &combined, bias),
                };
                self.shift_right(&biased, amount)
            }
            6 => {
                let name = self.pick(&["divsi", "divui", "remsi", "remui"]);
                let divisor = self.pick(&[2, 3, 16, 200, 255, 40000]);
                self.with(name, &x, divisor)
            }
            7 => {
                let mask = self.pick(&[3, 7, 15]);
                let amount = self.with("andi", &y, mask);
                let name = self.pick(&["shli", "shrsi", "shrui"]);
                self.binary(name, &x, &amount)
            }
            8 => {
                let whole = i64::from(self.pick(&[bits, self.width]));
                let amount = self.rng.i64(1..whole);
                let raised = self.with("shli", &x, amount);
                let lowered = self.shift_right(&x, whole - amount);
                self.binary("ori", &raised, &lowered)
            }
            9 => {
                let name = self.pick(&["absi", "absi", "ctpop"]);
                let difference = self.binary("subi", &x, &y);
                self.add(format!("math.{name} {difference} : i{}", self.width))
            }
            10 => {
                let other = self.pick(&["%k", &y]).to_owned();
                let flag = self.compare(&x, &other);
                self.extend(&flag, 1)
            }
            _ => {
                let name = self.pick(&BINARY);
                self.binary(name, &x, &y)
            }
        }
    }
}

/// A function of two integers and a parameter, with the widths of those. Its loop runs once.
fn function(seed: u64) -> (String, [u32; 3]) {
    let mut body = Body {
        rng: Rng::with_seed(seed),
        width: 32,
        text: String::new(),
        count: 0,
        values: Vec::new(),
    };
    let width = body.pick(&[32, 32, 64]);
    body.width = width;
    let narrower = &WIDTHS[..width.ilog2() as usize - 3];
    let input = body.pick(narrower);
    for name in ["%a", "%b"] {
        let loaded = body.add(format!("arith.addi {name}, %zero : i{input}"));
        let wide = body.extend(&loaded, input);
        body.values.push(wide);
    }
    for _ in 0..body.rng.usize(1..8) {
        let value = body.step();
        body.values.push(value);
    }
    let mut result = body.values.pop().unwrap();
    let output = body.pick(&WIDTHS[..=narrower.len()]);
    if output < width {
        result = body.truncate(&result, output);
    }
    let text = format!(
        "func.func @main(%a: i{input}, %b: i{input}, %k: i{width}) -> i{output} {{
  %zero = arith.constant 0 : i{input}
  %start = arith.constant 0 : i{output}
  %last = affine.for %i = 0 to 1 iter_args(%before = %start) -> i{output} {{
{}    affine.yield {result} : i{output}
  }}
  return %last : i{output}
}}",
        body.text
    );
    (text, [input, input, width])
}

fn argument(rng: &mut Rng, bits: u32) -> Datum {
    let least = -1 << (bits - 1);
    let number = match rng.u8(..4) {
        0 => rng.choice(CONSTANTS).unwrap(),
        1 => rng.choice([least, least + 1, !least, -1]).unwrap(),
        2 => rng.i64(-300..300),
        _ => rng.i64(..),
    };
    Int::new(number, bits).into()
}

#[test]
fn narrowing_keeps_every_bit() {
    let context = Context::new(terrace::registry());
    let pipeline = Pipeline::parse(&context, "affine-narrow").unwrap();
    let seeds = seeds(0..400);
    let mut with_idioms = 0;
    for seed in seeds.clone() {
        let (text, widths) = function(seed);
        let parse = || Ir::parse(&context, &Source::new("random.mlir", text.clone())).unwrap();
        let before = parse();
        let mut after = parse();
        pipeline.run(&mut after).unwrap();
        let both = format!("seed {seed}:\n{text}\n{after}");
        assert!(after.verify().is_ok(), "{both}");
        with_idioms += u64::from(both.contains("dsp."));

        let mut rng = Rng::with_seed(seed);
        for _ in 0..40 {
            let args = widths.map(|bits| argument(&mut rng, bits));
            let run = |module| Interpreter::new(module).call("main", &args).unwrap();
            assert_eq!(run(&before), run(&after), "{args:?}, {both}");
        }
    }
    assert!(
        with_idioms >= (seeds.end - seeds.start) / 40,
        "{with_idioms}"
    );
}
