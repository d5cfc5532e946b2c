//! IR text with the values that are in scope.

use std::fmt;

use fastrand::Rng;

use super::join;

#[derive(Clone, Copy, PartialEq)]
pub enum Ty {
    Int(u32),
    Float(u32),
}

pub const BOOL: Ty = Ty::Int(1);
pub const I32: Ty = Ty::Int(32);
pub const I64: Ty = Ty::Int(64);

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Float(bits) => write!(f, "f{bits}"),
        }
    }
}

pub type Typed = (String, Ty);

/// `%a, %b : i8, f32`.
pub fn with_types(values: &[Typed]) -> String {
    format!("{} : {}", join(values.iter().map(|value| &value.0)), join(values.iter().map(|value| value.1)))
}

/// `%a: i8, %b: f32`.
pub fn declarations(values: &[Typed]) -> String {
    join(values.iter().map(|(name, ty)| format!("{name}: {ty}")))
}

pub struct Writer {
    pub rng: Rng,
    pub text: String,
    /// The few types of this program, so that values meet.
    pub types: Vec<Ty>,
    /// The values that dominate the present place.
    pub live: Vec<Typed>,
    names: usize,
}

impl Writer {
    pub fn new(rng: Rng, types: Vec<Ty>) -> Self {
        Self { rng, text: String::new(), types, live: Vec::new(), names: 0 }
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    pub fn one_of<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    pub fn word(&mut self, words: &'static str) -> &'static str {
        self.one_of(&words.split(' ').collect::<Vec<_>>())
    }

    pub fn ty(&mut self) -> Ty {
        self.types[self.rng.usize(..self.types.len())]
    }

    pub fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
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
    pub fn fresh(&mut self, types: &[Ty]) -> Vec<Typed> {
        let values: Vec<Typed> = types.iter().map(|&ty| (self.name(), ty)).collect();
        self.live.extend(values.clone());
        values
    }

    /// A live value, most often a recent one, or a constant.
    pub fn value(&mut self, ty: Ty) -> String {
        let found: Vec<String> = self.live.iter().filter(|value| value.1 == ty).map(|value| value.0.clone()).collect();
        match self.rng.u8(..8) {
            2..=4 if !found.is_empty() => found[found.len() - 1].clone(),
            5.. if !found.is_empty() => self.one_of(&found),
            _ => self.constant(ty),
        }
    }

    pub fn values(&mut self, types: &[Ty]) -> Vec<Typed> {
        types.iter().map(|&ty| (self.value(ty), ty)).collect()
    }

    pub fn index(&mut self, number: impl fmt::Display) -> String {
        self.op(format_args!("arith.constant {number} : index"))
    }
}
