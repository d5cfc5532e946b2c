//! The System V calling convention. Several results are returned as a C struct of them would be.

use terrace_dialects::x86::{Class, Opcode, Register, Size};

use super::form::Form;

pub(super) const STACK_ALIGNMENT: u32 = 16;
pub(super) const CALLEE_SAVED: [Register; 6] = [
    Register::RBX,
    Register::RBP,
    Register::R12,
    Register::R13,
    Register::R14,
    Register::R15,
];
const INTEGER_ARGUMENTS: [Register; 6] = [
    Register::RDI,
    Register::RSI,
    Register::RDX,
    Register::RCX,
    Register::R8,
    Register::R9,
];
const INTEGER_RESULTS: [Register; 2] = [Register::RAX, Register::RDX];
pub(super) const VECTOR_ARGUMENTS: u8 = 8;
const WORD_BYTES: u32 = 8;

pub(super) fn is_caller_saved(register: Register) -> bool {
    register != Register::RSP && !CALLEE_SAVED.contains(&register)
}

pub(super) fn caller_saved(class: Class) -> impl Iterator<Item = Register> {
    (0..Register::PER_CLASS)
        .map(move |number| Register::new(class, number))
        .filter(|&found| is_caller_saved(found))
}

/// The registers that an instruction overwrites without naming them.
pub(super) fn destroyed_by(opcode: Opcode) -> Vec<Register> {
    match opcode {
        Opcode::Call => caller_saved(Class::Gpr)
            .chain(caller_saved(Class::Xmm))
            .collect(),
        Opcode::Switch => vec![Register::R10, Register::R11],
        Opcode::Grow => vec![Register::R11],
        _ => Vec::new(),
    }
}

/// Where an argument is.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Register(Register),
    /// At this offset among the arguments on the stack.
    Stack(i32),
}

/// The place of each argument. The address of results in memory is an argument too, the first.
pub(super) fn place_arguments(forms: &[Form]) -> Vec<Place> {
    let (mut integers, mut vectors, mut end) =
        (INTEGER_ARGUMENTS.into_iter(), vector_registers(), 0_u32);
    let place = |form: &Form| {
        let register = if form.is_integer() {
            integers.next()
        } else {
            vectors.next()
        };
        register.map(Place::Register).unwrap_or_else(|| {
            let bytes = form.memory_size().bytes().max(WORD_BYTES);
            end = end.next_multiple_of(bytes) + bytes;
            Place::Stack((end - bytes) as i32)
        })
    };
    forms.iter().map(place).collect()
}

fn vector_registers() -> impl Iterator<Item = Register> {
    (0..VECTOR_ARGUMENTS).map(|number| Register::new(Class::Xmm, number))
}

/// A register that holds results.
pub(super) struct ResultRegister {
    pub register: Register,
    pub size: Size,
    /// The position of each among the results, and the bit at which it starts.
    pub fields: Vec<(usize, u32)>,
}

/// How results come back.
pub(super) enum Results {
    Registers(Vec<ResultRegister>),
    /// At these offsets in a buffer of the caller's, whose address is returned.
    Memory {
        offsets: Vec<i32>,
        size: u32,
    },
}

pub(super) fn place_results(forms: &[Form]) -> Results {
    let mut size = 0_u32;
    let field = |form: &Form| {
        let bytes = form.memory_size().bytes();
        size = size.next_multiple_of(bytes) + bytes;
        size - bytes
    };
    let offsets: Vec<u32> = forms.iter().map(field).collect();
    if forms.len() > 1 && size > 2 * WORD_BYTES {
        return Results::Memory {
            offsets: offsets.into_iter().map(|offset| offset as i32).collect(),
            size,
        };
    }
    let (mut integers, mut vectors) = (INTEGER_RESULTS.into_iter(), vector_registers());
    let positions: Vec<usize> = (0..forms.len()).collect();
    let words = positions
        .chunk_by(|&first, &second| offsets[first] / WORD_BYTES == offsets[second] / WORD_BYTES);
    let registers = words.filter_map(|word| {
        let (register, size) = match word.iter().any(|&position| forms[position].is_integer()) {
            true => (integers.next()?, Size::Qword),
            false => (vectors.next()?, forms[word[0]].size()),
        };
        let fields = word
            .iter()
            .map(|&position| (position, offsets[position] % WORD_BYTES * 8))
            .collect();
        Some(ResultRegister {
            register,
            size,
            fields,
        })
    });
    Results::Registers(registers.collect())
}
