//! The text of a random program, with the values that are in scope.

#![allow(dead_code, reason = "each generator uses a part")]

use std::fmt;

use fastrand::Rng;

/// The types of one kind of program.
pub trait ValueType: Copy + PartialEq + fmt::Display {
    /// Adds a random constant of this type.
    fn constant(self, out: &mut Writer<Self>) -> String;
}

pub fn join<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}

pub type Typed<T> = (String, T);

/// `%a, %b : i8, f32`.
pub fn with_types<T: ValueType>(values: &[Typed<T>]) -> String {
    format!(
        "{} : {}",
        join(values.iter().map(|value| &value.0)),
        join(values.iter().map(|value| value.1))
    )
}

/// `%a: i8, %b: f32`.
pub fn declarations<T: ValueType>(values: &[Typed<T>]) -> String {
    join(values.iter().map(|(name, ty)| format!("{name}: {ty}")))
}

pub struct Writer<T> {
    pub rng: Rng,
    pub text: String,
    /// The few types of this program, so that values meet.
    pub types: Vec<T>,
    /// The values that dominate the present place.
    pub live: Vec<Typed<T>>,
    names: usize,
}

impl<T: Copy> Writer<T> {
    pub fn new(rng: Rng, types: Vec<T>) -> Self {
        Self {
            rng,
            text: String::new(),
            types,
            live: Vec::new(),
            names: 0,
        }
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    pub fn one_of<I: Clone>(&mut self, items: &[I]) -> I {
        items[self.rng.usize(..items.len())].clone()
    }

    pub fn word(&mut self, words: &'static str) -> &'static str {
        self.one_of(&words.split(' ').collect::<Vec<_>>())
    }

    pub fn ty(&mut self) -> T {
        self.types[self.rng.usize(..self.types.len())]
    }

    pub fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    pub fn label(&mut self) -> String {
        self.name().replace('%', "^")
    }

    pub fn line(&mut self, text: impl fmt::Display) {
        self.text += &format!("{text}\n");
    }

    /// Adds an op, and returns its result, which is not [live](Self::live).
    pub fn op(&mut self, text: impl fmt::Display) -> String {
        let name = self.name();
        self.line(format_args!("{name} = {text}"));
        name
    }

    /// New live values, for block arguments or results.
    pub fn fresh(&mut self, types: &[T]) -> Vec<Typed<T>> {
        let values: Vec<Typed<T>> = types.iter().map(|&ty| (self.name(), ty)).collect();
        self.live.extend(values.clone());
        values
    }

    pub fn index(&mut self, number: impl fmt::Display) -> String {
        self.op(format_args!("arith.constant {number} : index"))
    }
}

impl<T: ValueType> Writer<T> {
    /// A live value, most often a recent one, or a constant.
    pub fn value(&mut self, ty: T) -> String {
        let found: Vec<String> = self
            .live
            .iter()
            .filter(|value| value.1 == ty)
            .map(|value| value.0.clone())
            .collect();
        match self.rng.u8(..8) {
            2..=4 if !found.is_empty() => found[found.len() - 1].clone(),
            5.. if !found.is_empty() => self.one_of(&found),
            _ => ty.constant(self),
        }
    }

    pub fn values(&mut self, types: &[T]) -> Vec<Typed<T>> {
        types.iter().map(|&ty| (self.value(ty), ty)).collect()
    }
}
