//! Range analysis and the passes on it, against the interpreter on every input of small random
//! functions.

use std::fmt::Write;

use terrace::prelude::*;

const BINARY: &[&str] = &[
    "addi", "addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui",
];
/// These get a second operand from 1 to 3, for which they are defined.
const PARTIAL: &[&str] = &[
    "divsi",
    "divui",
    "floordivsi",
    "remsi",
    "remui",
    "shli",
    "shrsi",
    "shrui",
];
const PREDICATES: &[&str] = &[
    "eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge",
];

/// Blocks of `i4` arithmetic that branch anywhere, until a count runs out.
fn random_function(random: &mut fastrand::Rng) -> String {
    let count = random.usize(2..6);
    let mut text = "func.func @f(%x: i4, %y: i4) -> i4 {\n".to_owned();
    for value in 0..16 {
        writeln!(text, "%c{value} = arith.constant {value} : i4").unwrap();
    }
    text += "cf.br ^b0(%x, %c0 : i4, i4)\n";
    let mut shared = vec!["%x".to_owned(), "%y".to_owned()];
    for block in 0..count {
        writeln!(text, "^b{block}(%a{block}: i4, %n{block}: i4):").unwrap();
        let mut values = [shared.clone(), vec![format!("%a{block}"); 3]].concat();
        let pick = |random: &mut fastrand::Rng, values: &[String]| match random.usize(..3) {
            0 => format!("%c{}", random.usize(..16)),
            _ => random.choice(values).unwrap().clone(),
        };
        for step in 0..random.usize(..4) {
            let [a, b, c] = [(); 3].map(|()| pick(random, &values));
            let name = format!("%v{block}_{step}");
            let predicate = random.choice(PREDICATES).unwrap();
            let binary = random.choice(BINARY).unwrap();
            let partial = random.choice(PARTIAL).unwrap();
            match random.usize(..4) {
                0 => writeln!(
                    text,
                    "{name}t = arith.cmpi {predicate}, {a}, {b} : i4\n\
                     {name} = arith.select {name}t, {c}, {b} : i4"
                ),
                1 => writeln!(
                    text,
                    "{name}d = arith.minui {b}, %c3 : i4\n{name}e = arith.maxui {name}d, %c1 : i4\n\
                     {name} = arith.{partial} {a}, {name}e : i4"
                ),
                _ => writeln!(text, "{name} = arith.{binary} {a}, {b} : i4"),
            }
            .unwrap();
            values.extend([name.clone(), name]);
        }
        let [a, b, c, d] = [(); 4].map(|()| pick(random, &values));
        let predicate = random.choice(PREDICATES).unwrap();
        let [first, second] = [c, d].map(|passed| match random.usize(block + 1..=count + 1) {
            next if next < count => format!("^b{next}({passed}, %n{block} : i4, i4)"),
            next if next == count => format!("^done({passed} : i4)"),
            _ => format!("^again({passed}, %n{block} : i4, i4)"),
        });
        writeln!(text, "%t{block} = arith.cmpi {predicate}, {a}, {b} : i4\ncf.cond_br %t{block}, {first}, {second}")
            .unwrap();
        if block == 0 {
            shared = values;
        }
    }
    let target = random.usize(..count);
    let last = random.choice(&shared).unwrap();
    text + &format!(
        "^again(%v: i4, %n: i4):\n %next = arith.addi %n, %c1 : i4\n %more = arith.cmpi slt, %next, %c3 : i4\n\
         cf.cond_br %more, ^b{target}(%v, %next : i4, i4), ^done({last} : i4)\n^done(%r: i4):\n return %r : i4\n}}"
    )
}

#[test]
fn optimised_functions_give_what_the_originals_do() {
    let context = Context::new(terrace::registry());
    let passes = "thread-jumps,fold-ranges,canonicalize,egraph,sccp,rotate-loops,fold-ranges,convert-to-cfg,canonicalize,egraph";
    let pipeline = Pipeline::parse(&context, passes).unwrap();
    for seed in 0..250 {
        let text = random_function(&mut fastrand::Rng::with_seed(seed));
        let original = Ir::parse(&context, &Source::new("random.mlir", text.as_str())).unwrap();
        let mut optimised = original.clone();
        pipeline
            .run(&mut optimised)
            .unwrap_or_else(|error| panic!("{error}\n{text}"));
        let mut before = Interpreter::new(&original);
        let mut after = Interpreter::new(&optimised);
        for bits in 0..256 {
            let args = [Int::new(bits, 4).into(), Int::new(bits >> 4, 4).into()];
            let wanted = before.call("f", &args).unwrap();
            let found = after.call("f", &args).unwrap();
            assert_eq!(wanted, found, "for {args:?} in\n{text}");
        }
    }
}
