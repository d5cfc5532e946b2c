//! What a kernel stores, and what it carries from one iteration to the next.

use super::Kernel;
use super::terms::Element::{self, *};
use super::terms::Term;

impl Kernel {
    /// The lines of a statement, whose variables have `number` in their names.
    pub fn statement(&mut self, number: u32) -> String {
        let text = match self.rng.u8(..16) {
            0..5 => self.stores(),
            5 => format!("if ({}) {{ {} }}", self.condition(), self.stores()),
            6 | 7 => self.nested_branches(number),
            8 => self.update_in_place(),
            9..12 => self.reduction(number),
            12 | 13 => self.search(number),
            _ => self.recurrence(number),
        };
        format!("    {text}\n")
    }

    /// Stores to a group of neighbours, in which there may be a gap.
    fn stores(&mut self) -> String {
        let element = self.element();
        let stride = self.stride().min(4);
        let array = self.add_array(element, stride);
        let at = self.iteration();
        let gap = self.rng.u32(1..3 * stride + 1);
        let mut text = String::new();
        for offset in (0..stride).filter(|&offset| offset != gap) {
            text += &format!(
                "{} = {}; ",
                self.place(array, &at, offset),
                self.value(element)
            );
        }
        text
    }

    /// Branches within branches, which store to one element and add to one sum.
    fn nested_branches(&mut self, number: u32) -> String {
        let element = self.element();
        let array = self.add_array(element, 1);
        let ty = self.accumulator();
        let sum = self.variable(format!("sum{number}"), ty, "k");
        let adds = self.rng.bool();
        let [first, second, third] = [(); 3].map(|()| match self.rng.u8(..6) {
            0 => ";".to_owned(),
            1..3 if adds => format!("{sum} += {};", self.addend(ty)),
            _ => format!("a{array}[i] = {};", self.value(element)),
        });
        let outer = self.condition();
        let inner = self.condition();
        match self.rng.u8(..3) {
            0 => format!("if ({outer}) {first} else {second}"),
            1 => format!("if ({outer}) {first} else if ({inner}) {second} else {third}"),
            _ => format!("if ({outer}) {{ if ({inner}) {first} else {second} }} else {third}"),
        }
    }

    /// A dependence through memory, forwards or backwards, at some distance.
    fn update_in_place(&mut self) -> String {
        let element = self.element();
        let array = self.add_array(element, 1);
        let mut offsets = [0, self.rng.choice([0, 1, 1, 2, 4, 9, 16, 70]).unwrap()];
        self.rng.shuffle(&mut offsets);
        let [to, from] = offsets.map(|offset| self.place(array, "i", offset));
        let old = Term::any(from, element);
        let addend = self.expression(1).cast(element);
        format!("{to} = {};", old.arithmetic('+', &addend))
    }

    /// Declares a variable before the loop, and stores it after that.
    fn variable(&mut self, name: String, ty: Element, start: &str) -> String {
        let result = self.add_array(ty, 0);
        self.before += &format!("  {} {name} = {start};\n", ty.name());
        self.after += &format!("  *a{result} = {name};\n");
        name
    }

    /// A type in which a sum cannot overflow, or may.
    fn accumulator(&mut self) -> Element {
        match self.element() {
            Float(bits) => Float(bits),
            narrow if narrow.bits() < 32 && self.rng.u8(..4) == 0 => narrow,
            _ => Unsigned(self.rng.choice([32, 32, 32, 64]).unwrap()),
        }
    }

    /// What may be added to an accumulator of type `ty`.
    fn addend(&mut self, ty: Element) -> Term {
        let term = match self.rng.u8(..4) {
            0 => self.load(),
            1 => self.load().arithmetic('*', &self.load()),
            _ => self.expression(1),
        };
        if ty.is_float() || ty.bits() >= 32 && !term.ty.is_float() {
            term
        } else {
            term.cast(ty)
        }
    }

    fn reduction(&mut self, number: u32) -> String {
        let ty = self.accumulator();
        let sum = self.variable(format!("sum{number}"), ty, "k");
        let operator = match ty {
            Float(_) => self.rng.choice(["+=", "-="]),
            _ => self.rng.choice(["+=", "+=", "+=", "-=", "^=", "|="]),
        };
        let step = format!("{sum} {} {};", operator.unwrap(), self.addend(ty));
        match self.rng.u8(..8) {
            0 => format!("if ({}) {sum}++;", self.condition()),
            1 => format!("if ({}) {step}", self.condition()),
            2 => format!("if ({}) {step} else {sum} += 2;", self.condition()),
            _ => step,
        }
    }

    /// An extreme, perhaps with its position, or the last element that passes a test.
    fn search(&mut self, number: u32) -> String {
        let x = self.load();
        let start = self.rng.choice(["0", "k", "100"]).unwrap();
        let best = self.variable(format!("best{number}"), x.ty, start);
        let at = self.variable(format!("at{number}"), Signed(32), "-1");
        let operator = self.rng.choice(["<", ">", "<=", ">="]).unwrap();
        match self.rng.u8(..7) {
            0 => format!("if ({x} {operator} {best}) {best} = {x};"),
            1 => format!("{best} = {best} {operator} {x} ? {best} : {x};"),
            2 | 3 => format!("if ({x} {operator} {best}) {{ {best} = {x}; {at} = i; }}"),
            4 => format!("if ({}) {at} = i;", self.condition()),
            5 => format!("if ({at} < 0 && {}) {at} = i;", self.condition()),
            _ => format!("if ({}) {best} = {x};", self.condition()),
        }
    }

    /// A running sum, the element before, or a hash.
    fn recurrence(&mut self, number: u32) -> String {
        let ty = self.accumulator();
        let kept = self.variable(format!("kept{number}"), ty, "k");
        let array = self.add_array(ty, 1);
        let x = self.addend(ty);
        match self.rng.u8(..5) {
            0 => format!("{kept} += {x}; a{array}[i] = {kept};"),
            1 => format!("a{array}[i] = {kept}; {kept} += {x};"),
            2 => format!("a{array}[i] = {kept}; {kept} += 3;"),
            3 if !ty.is_float() => format!("{kept} = {kept} * 31 + {x};"),
            _ => format!("a{array}[i] = {x} - {kept}; {kept} = {x};"),
        }
    }
}
