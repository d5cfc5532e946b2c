//! Random nests like products and convolutions: strided, padded, transposed and triangular ones.

use std::fmt::Write;

use fastrand::Rng;

/// Where a sum is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Accumulator {
    /// In its result, in a perfect nest of any order.
    InPlace,
    /// In its result, which is set just before.
    Initialised,
    /// In a local variable.
    Local,
}

/// A subscript, with the size of its dimension.
type Subscript = (String, usize);

/// Loop number `n` has the counter `%dn`. The parallel loops come first.
struct Nest {
    extents: Vec<usize>,
    parallel: usize,
    /// The subscripts of `%c`, `%a` and `%b`.
    arrays: [Vec<Subscript>; 3],
    /// Constraints under which a term counts.
    guard: Vec<String>,
    element: &'static str,
    accumulator: Accumulator,
    is_scaled: bool,
}

/// A module whose function `@f(%cut)` returns a hash of the results. Some loops end `%cut` early.
pub fn program(rng: &mut Rng) -> String {
    let nest = Nest::random(rng);
    let mut text = String::from(
        "func.func @f(%cut: index) -> i64 {
        %zero = arith.constant 0 : index
        %one = arith.constant 1 : index\n",
    );
    for (name, subscripts) in ["c", "a", "b"].into_iter().zip(&nest.arrays) {
        text += &nest.filled_array(name, subscripts, rng.u32(3..40));
    }
    text + &nest.loops(rng) + &nest.hash() + "}\n"
}

impl Nest {
    fn random(rng: &mut Rng) -> Self {
        let parallel = rng.usize(2..=3);
        let depth = parallel + rng.usize(1..=5 - parallel);
        let mut extents: Vec<usize> = (0..depth).map(|_| rng.usize(2..=3)).collect();
        for _ in 0..if depth == 3 { 4 } else { 2 } {
            extents[rng.usize(..=parallel)] = rng.usize(5..=11);
        }
        let plain = |level: usize| (format!("%d{level}"), extents[level]);
        let results = (0..parallel).map(plain).collect();
        let weights = [0].into_iter().chain(parallel..depth).map(plain).collect();

        let mut inputs = Vec::new();
        let mut guard = Vec::new();
        let mut sums: Vec<usize> = (parallel..depth).collect();
        for level in 1..parallel {
            let Some(window) = sums.pop_if(|_| depth > 3 && rng.f32() < 0.7) else {
                inputs.push(plain(level));
                continue;
            };
            let stride = rng.usize(1..=2);
            let padding = rng.usize(0..=1);
            let size = (extents[level] - 1) * stride + extents[window] - 2 * padding;
            let position = format!("%d{level} * {stride} + %d{window} - {padding}");
            if padding > 0 {
                guard.push(format!("{position} >= 0"));
                guard.push(format!("{size} - 1 - ({position}) >= 0"));
            }
            inputs.push((position, size));
        }
        inputs.extend(sums.into_iter().map(plain));
        if depth == 3 && rng.bool() {
            let mut levels = [0, 1, 2];
            rng.shuffle(&mut levels);
            guard.push(format!("%d{} - %d{} >= 0", levels[0], levels[1]));
        }

        let mut arrays: [Vec<Subscript>; 3] = [results, weights, inputs];
        for subscripts in &mut arrays {
            rng.shuffle(subscripts);
        }
        let accumulators = [
            Accumulator::InPlace,
            Accumulator::InPlace,
            Accumulator::Initialised,
            Accumulator::Local,
        ];
        Self {
            extents,
            parallel,
            arrays,
            guard,
            element: rng.choice(["f32", "f64", "i32", "i16"]).unwrap(),
            accumulator: rng.choice(accumulators).unwrap(),
            is_scaled: rng.bool(),
        }
    }

    fn is_float(&self) -> bool {
        self.element.starts_with('f')
    }

    fn type_of(&self, subscripts: &[Subscript]) -> String {
        let sizes: Vec<String> = subscripts.iter().map(|it| it.1.to_string()).collect();
        format!("memref<{}x{}>", sizes.join("x"), self.element)
    }

    /// The array with its subscripts and its type, as a load or a store names an element.
    fn place(&self, name: &str, subscripts: &[Subscript]) -> String {
        let positions: Vec<&str> = subscripts.iter().map(|it| it.0.as_str()).collect();
        let ty = self.type_of(subscripts);
        format!("%{name}[{}] : {ty}", positions.join(", "))
    }

    /// The ops that see an array as the one row `%name_row` of `%name_count` elements, and the type
    /// of that. Loops over it are `scf.for`, which no loop transform takes.
    fn as_row(&self, name: &str, subscripts: &[Subscript]) -> (String, String) {
        let count: usize = subscripts.iter().map(|it| it.1).product();
        let ty = self.type_of(subscripts);
        let row_type = format!("memref<{count}x{}>", self.element);
        let ops = format!(
            "%{name}_count = arith.constant {count} : index
            %{name}_row = memref.reinterpret_cast %{name} to offset: [0], sizes: [{count}], strides: [1] : {ty} to {row_type}"
        );
        (ops, row_type)
    }

    /// Floats are no whole numbers, so that another order of a sum gives other bits.
    fn filled_array(&self, name: &str, subscripts: &[Subscript], seed: u32) -> String {
        let element = self.element;
        let conversion = match self.is_float() {
            true => format!(
                "%whole = arith.sitofp %number : i64 to {element}
                %x = math.sqrt %whole : {element}"
            ),
            false => format!("%x = arith.trunci %number : i64 to {element}"),
        };
        let (before, row_type) = self.as_row(name, subscripts);
        format!(
            "%{name} = memref.alloca() : {}
            {before}
            scf.for %at = %zero to %{name}_count step %one {{
              %mixed = affine.apply affine_map<(i) -> ((i * {seed} + 5) mod 101)>(%at)
              %number = arith.index_cast %mixed : index to i64
              {conversion}
              memref.store %x, %{name}_row[%at] : {row_type}
            }}\n",
            self.type_of(subscripts)
        )
    }

    fn hash(&self) -> String {
        let element = self.element;
        let bits = format!("i{}", &element[1..]);
        let (_, row_type) = self.as_row("c", &self.arrays[0]);
        let widening = match bits.as_str() {
            "i64" => "arith.bitcast",
            _ => "arith.extui",
        };
        format!(
            "%start = arith.constant 1000003 : i64
            %hash = scf.for %at = %zero to %c_count step %one iter_args(%old = %start) -> i64 {{
              %x = memref.load %c_row[%at] : {row_type}
              %bits = arith.bitcast %x : {element} to {bits}
              %wide = {widening} %bits : {bits} to i64
              %spread = arith.muli %old, %start : i64
              %new = arith.addi %spread, %wide : i64
              scf.yield %new : i64
            }}
            return %hash : i64\n"
        )
    }

    fn loops(&self, rng: &mut Rng) -> String {
        let element = self.element;
        let mut order: Vec<usize> = (0..self.extents.len()).collect();
        match self.accumulator {
            Accumulator::InPlace => rng.shuffle(&mut order),
            _ => rng.shuffle(&mut order[..self.parallel]),
        }
        let result = self.place("c", &self.arrays[0]);
        let local = format!("%local[] : memref<{element}>");
        let sum = match self.accumulator {
            Accumulator::Local => &local,
            _ => &result,
        };
        let three = if self.is_float() { "3.0" } else { "3" };
        let mut text = format!(
            "%local = memref.alloca() : memref<{element}>
            %three = arith.constant {three} : {element}\n"
        );
        for (position, level) in order.into_iter().enumerate() {
            if position == self.parallel && self.accumulator != Accumulator::InPlace {
                writeln!(text, "affine.store %three, {sum}").unwrap();
            }
            let extent = self.extents[level];
            let end = match rng.u8(..6) {
                0 => format!("affine_map<()[cut] -> ({extent} - cut)>()[%cut]"),
                1 => format!("min affine_map<()[cut] -> ({extent} - cut, {extent})>()[%cut]"),
                _ => extent.to_string(),
            };
            writeln!(text, "affine.for %d{level} = 0 to {end} {{").unwrap();
        }
        text += &self.term(sum);
        text += &"}\n".repeat(self.extents.len() - self.parallel);
        if self.accumulator == Accumulator::Local {
            writeln!(text, "%total = affine.load {local}").unwrap();
            writeln!(text, "affine.store %total, {result}").unwrap();
        }
        text + &"}\n".repeat(self.parallel)
    }

    /// The statement that adds to the element `sum`.
    fn term(&self, sum: &str) -> String {
        let element = self.element;
        let kind = if self.is_float() { 'f' } else { 'i' };
        let factor = if self.is_scaled { "%scaled" } else { "%x" };
        let scaling = match self.is_scaled {
            true => format!("%scaled = arith.mul{kind} %x, %three : {element}"),
            false => String::new(),
        };
        let statement = format!(
            "%x = affine.load {}
            {scaling}
            %y = affine.load {}
            %term = arith.mul{kind} {factor}, %y : {element}
            %so_far = affine.load {sum}
            %sum = arith.add{kind} %so_far, %term : {element}
            affine.store %sum, {sum}\n",
            self.place("a", &self.arrays[1]),
            self.place("b", &self.arrays[2]),
        );
        if self.guard.is_empty() {
            return statement;
        }
        let counters: Vec<String> = (0..self.extents.len())
            .map(|at| format!("%d{at}"))
            .collect();
        let counters = counters.join(", ");
        let set = format!("({counters}) : ({})", self.guard.join(", ")).replace('%', "");
        format!("affine.if affine_set<{set}>({counters}) {{\n{statement}}}\n")
    }
}
