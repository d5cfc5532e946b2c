//! The C calling convention.

use std::ops::Range;

use terrace_dialects::cfg::Ptr;
use terrace_dialects::hexagon::{Class, Register};
use terrace_ir::prelude::*;

use super::POINTER_BITS;

pub(super) const STACK_ALIGNMENT: u32 = 8;
pub(super) const CALLEE_SAVED: Range<u8> = 16..28;
/// Kept from the allocator, since a predicate gets to the stack only through a general register.
pub(super) const SCRATCH: Register = Register::general(28);
/// Where a system call takes its number.
pub(super) const SYSTEM_CALL_NUMBER: Register = Register::general(6);
const ARGUMENT_REGISTERS: u8 = 6;

/// The registers that a call destroys.
pub(super) fn caller_saved() -> impl Iterator<Item = Register> {
    (0..CALLEE_SAVED.start)
        .map(Register::general)
        .chain([SCRATCH])
        .chain((0..4).map(Register::predicate))
}

/// The width of a type that one register holds.
pub(super) fn bits_of(ty: Type) -> Option<u32> {
    let is_address = ty.is_index() || ty == Ptr::ty() || ty.as_function().is_some();
    let is_number = ty.is_int() || ty == Type::f32() || ty == Type::f64();
    if is_address {
        Some(POINTER_BITS)
    } else {
        ty.width()
            .filter(|bits| is_number && (1..=64).contains(bits))
    }
}

pub(super) fn class_for(bits: u32) -> Class {
    match bits {
        1 => Class::Pred,
        2..=32 => Class::Word,
        _ => Class::Pair,
    }
}

pub(super) fn bytes_for(bits: u32) -> u32 {
    bits.div_ceil(8).next_power_of_two()
}

/// Where an argument goes. One of more than 32 bits takes the next register or word too.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Register(u8),
    Stack(i32),
}

/// The place of an argument of each width.
pub(super) fn place_arguments(widths: impl IntoIterator<Item = u32>) -> Vec<Place> {
    let (mut next, mut offset) = (0_u8, 0_u32);
    let place = |bits: u32| {
        let words = bits.div_ceil(32);
        let first = next.next_multiple_of(words as u8);
        next = (first + words as u8).min(ARGUMENT_REGISTERS);
        if first < ARGUMENT_REGISTERS {
            return Place::Register(first);
        }
        let start = offset.next_multiple_of(4 * words);
        offset = start + 4 * words;
        Place::Stack(start as i32)
    };
    widths.into_iter().map(place).collect()
}

/// Several results, as the C struct that they are returned in.
pub(super) struct Record {
    pub offsets: Vec<i32>,
    pub size: u32,
}

impl Record {
    /// `None` for at most one result.
    pub fn of(widths: &[u32]) -> Option<Self> {
        let mut size = 0_u32;
        let place = |&bits: &u32| {
            let start = size.next_multiple_of(bytes_for(bits));
            size = start + bytes_for(bits);
            start as i32
        };
        let offsets = widths.iter().map(place).collect();
        (widths.len() > 1).then_some(Self { offsets, size })
    }

    /// Whether it comes back in `r1:0`, and not in memory that the caller points to with a first argument.
    pub fn fits_registers(&self) -> bool {
        self.size <= 8
    }
}
