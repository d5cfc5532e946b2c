//! What a kernel computes from its inputs.

use super::Kernel;
use super::terms::Element::{self, *};
use super::terms::Term;

const MOST_INPUTS: usize = 3;
/// Further leaves are constants, since the harness has room for only so many arrays.
const MOST_ARRAYS: usize = 10;

impl Kernel {
    pub fn load(&mut self) -> Term {
        if self.inputs.is_empty() || self.inputs.len() < MOST_INPUTS && self.rng.bool() {
            let element = self.element();
            let stride = self.stride();
            let array = self.add_array(element, stride);
            self.inputs.push(array);
        }
        let array = *self.rng.choice(&self.inputs).unwrap();
        let element = self.arrays[array].element;
        let stride = self.arrays[array].stride;
        if self.is_irregular() && self.rng.u8(..6) == 0 {
            // The last iteration must not load.
            let next = self.place(array, "(i + 1)", 0);
            let text = format!("({})(i + 1 < n ? {next} : 0)", element.name());
            return Term::any(text, element);
        }
        let width = if self.is_irregular() {
            stride + 1
        } else {
            stride
        };
        let offset = self.rng.u32(..width);
        let at = self.iteration();
        Term::any(self.place(array, &at, offset), element)
    }

    pub fn stride(&mut self) -> u32 {
        if self.is_irregular() {
            self.rng.choice([2, 2, 3, 3, 4, 4, 5, 8]).unwrap()
        } else {
            1
        }
    }

    fn leaf(&mut self) -> Term {
        match self.rng.u8(..16) {
            0 => Term::within("(int)i".to_owned(), Signed(32), (0, 5000)),
            1 => Term::within("k".to_owned(), Signed(32), (0, 7)),
            2..12 if self.arrays.len() < MOST_ARRAYS => self.load(),
            _ => Term::int(
                self.rng
                    .choice([-3, 0, 1, 2, 29, 77, 128, 255, 1000])
                    .unwrap(),
            ),
        }
    }

    pub fn condition(&mut self) -> String {
        let lhs = self.load();
        let rhs = self.leaf();
        let operator = self.rng.choice(["<", ">", "<=", ">=", "==", "!="]).unwrap();
        if self.rng.u8(..6) > 0 {
            return format!("{lhs} {operator} {rhs}");
        }
        let connective = self.rng.choice(["&&", "||"]).unwrap();
        format!("({lhs} {operator} {rhs} {connective} {} > 0)", self.load())
    }

    pub fn expression(&mut self, depth: u32) -> Term {
        if depth == 0 {
            return self.leaf();
        }
        let x = self.expression(depth - 1);
        let other_depth = self.rng.u32(..depth);
        let y = self.expression(other_depth);
        match self.rng.u8(..16) {
            0..3 => x.arithmetic('+', &y),
            3 => x.arithmetic('-', &y),
            4..6 => x.arithmetic('*', &y),
            6 => x.either(&y, format!("MIN({x}, {y})")),
            7 => x.either(&y, format!("MAX({x}, {y})")),
            8 => x.either(&y, format!("({} ? {x} : {y})", self.condition())),
            9 => {
                let above = x.arithmetic('-', &y);
                let below = y.arithmetic('-', &x);
                above.either(&below, format!("({x} > {y} ? {above} : {below})"))
            }
            10 => x.arithmetic('+', &y).cast(self.element()),
            11 | 12 if x.ty.is_float() => {
                let divisor = self.leaf();
                x.shrunk(format!("({divisor} > 1 ? {x} / {divisor} : 0)"))
            }
            _ if x.ty.is_float() || y.ty.is_float() => x.arithmetic('*', &y).arithmetic('+', &y),
            _ => self.integer_idiom(&x, &y),
        }
    }

    fn integer_idiom(&mut self, x: &Term, y: &Term) -> Term {
        match self.rng.u8(..9) {
            0 => {
                let rounding = Term::int(self.rng.i128(0..2));
                let sum = x.arithmetic('+', y).arithmetic('+', &rounding);
                sum.shrunk(format!("({sum} >> 1)"))
            }
            1 | 2 => {
                let product = x.arithmetic('*', y);
                let shift = self.rng.choice(["3", "8", "15", "16", "k"]).unwrap();
                product.shrunk(format!("({product} >> {shift})"))
            }
            3 => {
                let operator = self.rng.choice(['/', '%']).unwrap();
                let divisor = self.rng.choice([2, 3, 7, 10, 16, 255]).unwrap();
                x.shrunk(format!("({x} {operator} {divisor})"))
            }
            4 => {
                let ty = Unsigned(self.element().bits());
                let word = x.cast(ty);
                let left = self.rng.u32(1..ty.bits());
                let right = ty.bits() - left;
                let text = format!("({})({word} << {left} | {word} >> {right})", ty.name());
                Term::any(text, ty)
            }
            5 if x.ty.bits() < 32 && y.ty.bits() < 32 => {
                let difference = x.arithmetic('-', y);
                let text = format!("abs({difference})");
                Term::within(text, Signed(32), (0, 1 << 17))
            }
            6 => {
                let divisor = y.cast(Unsigned(8));
                x.shrunk(format!("({divisor} ? {x} / {divisor} : 0)"))
            }
            _ => {
                let operator = self.rng.choice(['&', '|', '^']).unwrap();
                x.bitwise(y, format!("({x} {operator} {y})"))
            }
        }
    }

    /// An expression for an element of type `ty`, which it often saturates.
    pub fn value(&mut self, ty: Element) -> String {
        let depth = self.rng.choice([0, 1, 1, 2, 2, 3]).unwrap();
        let term = self.expression(depth);
        if ty.bits() >= 32 || self.rng.bool() {
            return term.cast(ty).text;
        }
        let x = term.cast(Signed(32));
        let (least, greatest) = ty.range();
        match self.rng.u8(..3) {
            0 => format!("({x} < {least} ? {least} : {x} > {greatest} ? {greatest} : {x})"),
            1 => format!("MIN(MAX({x}, {least}), {greatest})"),
            _ => format!("MIN({x}, {greatest})"),
        }
    }
}
