//! Calling conventions, as data.
//!
//! An [`Abi`] lists a convention's registers, and this module places arguments and results in them
//! by the rules that the C conventions of most processors share:
//!
//! - An argument takes the next free register of its bank. An integer of two words takes an even
//!   pair, and a register that it skips stays unused.
//! - Once a bank is used up, its arguments go on the stack, each aligned to its size.
//! - Several results are returned as a C struct of them would be: word by word in registers if it
//!   fits there, and otherwise in a buffer whose address is a hidden first argument.

use terrace_dialects::cfg::Ptr;
use terrace_ir::prelude::*;

/// A calling convention for a processor whose registers are `R`s.
pub struct Abi<R: 'static> {
    /// The size of a pointer, of an integer register, and of the least stack slot.
    pub word_bytes: u32,
    /// What the stack pointer is a multiple of at a call.
    pub stack_alignment: u32,
    /// The registers for integer and pointer arguments, in order.
    pub integer_arguments: &'static [R],
    /// Those for floats and vectors. If there are none, floats are passed as integers are.
    pub vector_arguments: &'static [R],
    /// The registers for integer results, whose number bounds a struct in registers too.
    pub integer_results: &'static [R],
    /// Those for results that are floats and vectors.
    pub vector_results: &'static [R],
    /// Whether a function that fills a buffer with its results also returns the buffer's address.
    pub returns_buffer_address: bool,
    /// The registers that a function has to leave as it found them.
    pub callee_saved: &'static [R],
}

/// The width of a number or an address that machine code can compute with.
pub fn scalar_bits(ty: Type, pointer_bits: u32) -> Option<u32> {
    match *ty.kind() {
        TypeKind::Int(bits @ 1..=64, _) => Some(bits),
        TypeKind::Float(kind @ (FloatKind::F32 | FloatKind::F64)) => Some(kind.width()),
        TypeKind::Index | TypeKind::Function(_) => Some(pointer_bits),
        _ if Ptr::admits(ty) => Some(pointer_bits),
        _ => None,
    }
}

/// The bytes in which a value of that width is kept in memory.
pub fn storage_bytes(bits: u32) -> u32 {
    bits.div_ceil(8).next_power_of_two()
}

/// Where an argument is.
#[derive(Clone, Copy)]
pub(super) enum Place<R: 'static> {
    /// In a register for each of its words, the lowest first. A vector takes one.
    Registers(&'static [R]),
    /// At this offset among the arguments on the stack.
    Stack(i32),
}

/// A result as a member of the struct of all results.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// Its position among the results.
    pub position: usize,
    /// Its type.
    pub ty: Type,
    /// The byte at which it starts, in its register or in the buffer.
    pub offset: u32,
}

/// A register that holds results.
pub struct ResultRegister<R: 'static> {
    /// The register, and a second for a result of two words.
    pub registers: &'static [R],
    /// The type of its contents as a whole.
    pub ty: Type,
    /// The results in it.
    pub fields: Vec<Field>,
}

/// How results come back.
pub(super) enum Results<R: 'static> {
    Registers(Vec<ResultRegister<R>>),
    Buffer { fields: Vec<Field>, bytes: u32 },
}

/// The registers of one kind that are still free.
struct Bank<R: 'static> {
    registers: &'static [R],
    next: usize,
}

impl<R> Bank<R> {
    fn new(registers: &'static [R]) -> Self {
        Self { registers, next: 0 }
    }

    /// Takes `count` registers, from a position that is a multiple of that.
    fn take(&mut self, count: u32) -> Option<&'static [R]> {
        let first = self.next.next_multiple_of(count as usize);
        self.next = first + count as usize;
        self.registers.get(first..self.next)
    }
}

impl<R> Abi<R> {
    pub(super) fn word_type(&self) -> Type {
        Type::int(self.word_bytes * 8)
    }

    /// The width of a number, or of all lanes of a vector.
    pub(super) fn bits_of(&self, ty: Type) -> u32 {
        let lane = scalar_bits(ty.scalar(), self.word_bytes * 8);
        lane.expect("the types have been checked") * ty.lanes() as u32
    }

    fn bytes_of(&self, ty: Type) -> u32 {
        storage_bytes(self.bits_of(ty))
    }

    fn words_of(&self, ty: Type) -> u32 {
        self.bytes_of(ty).div_ceil(self.word_bytes)
    }

    /// Whether a `ty` is passed in the registers for integers.
    pub(super) fn is_in_integer_bank(&self, ty: Type) -> bool {
        self.vector_arguments.is_empty() || !ty.is_float() && ty.as_vector().is_none()
    }

    /// The type as which an argument is stored on the stack, where an integer fills its word.
    pub(super) fn stack_slot_type(&self, ty: Type) -> Type {
        if self.is_in_integer_bank(ty) && self.bytes_of(ty) <= self.word_bytes {
            self.word_type()
        } else {
            ty
        }
    }

    pub(super) fn place_arguments(&self, types: &[Type]) -> Vec<Place<R>> {
        let mut integers = Bank::new(self.integer_arguments);
        let mut vectors = Bank::new(self.vector_arguments);
        let mut stack_end = 0_u32;
        let mut places = Vec::with_capacity(types.len());
        for &ty in types {
            let registers = if self.is_in_integer_bank(ty) {
                integers.take(self.words_of(ty))
            } else {
                vectors.take(1)
            };
            if let Some(registers) = registers {
                places.push(Place::Registers(registers));
                continue;
            }
            let bytes = self.bytes_of(ty).max(self.word_bytes);
            let start = stack_end.next_multiple_of(bytes);
            stack_end = start + bytes;
            places.push(Place::Stack(start as i32));
        }
        places
    }

    pub(super) fn place_results(&self, types: &[Type]) -> Results<R> {
        let mut fields = Vec::with_capacity(types.len());
        let mut bytes = 0_u32;
        for (position, &ty) in types.iter().enumerate() {
            let offset = bytes.next_multiple_of(self.bytes_of(ty));
            bytes = offset + self.bytes_of(ty);
            fields.push(Field {
                position,
                ty,
                offset,
            });
        }
        let register_bytes = self.integer_results.len() as u32 * self.word_bytes;
        if fields.len() > 1 && bytes > register_bytes {
            return Results::Buffer { fields, bytes };
        }

        let mut integers = Bank::new(self.integer_results);
        let mut vectors = Bank::new(self.vector_results);
        let word_of = |field: &Field| field.offset / self.word_bytes;
        let mut placed = Vec::new();
        for word in fields.chunk_by(|first, second| word_of(first) == word_of(second)) {
            let has_integer = word.iter().any(|field| self.is_in_integer_bank(field.ty));
            let (registers, ty) = match word {
                _ if has_integer => {
                    let words = self.words_of(word[0].ty);
                    (integers.take(words), Type::int(words * self.word_bytes * 8))
                }
                [only] => (vectors.take(1), only.ty),
                _ => (vectors.take(1), Type::f64()),
            };
            let within_word = |&field: &Field| Field {
                offset: field.offset % self.word_bytes,
                ..field
            };
            placed.push(ResultRegister {
                registers: registers.expect("the convention has registers for each word"),
                ty,
                fields: word.iter().map(within_word).collect(),
            });
        }
        Results::Registers(placed)
    }
}
