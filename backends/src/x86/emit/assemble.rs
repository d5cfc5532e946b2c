//! Turns a listing into bytes, with each branch as short as it can be.

use iced_x86::{Code, Encoder, Instruction};
use terrace_ir::prelude::*;

use super::listing::{Line, Listing, Reference};
use crate::object::{Definition, Relocation, Section, Site, Symbol};

const SHORT_BRANCH_BYTES: usize = 2;
const FIELD_BYTES: usize = 4;
/// After this many rounds of lengthening branches, all are made long, so that the time stays linear.
const MAX_ROUNDS: usize = 16;

/// The no-op of each length that the processors' manuals recommend.
const NOPS: [&[u8]; 8] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

/// What is known of a line.
#[derive(Clone, Copy, Default)]
struct Span {
    offset: usize,
    length: usize,
    /// Where the bytes of an instruction are among those that were encoded.
    encoded_at: usize,
    /// Where its displacement is within them.
    field: usize,
}

pub(super) fn assemble(function: &Ir, listing: &Listing) -> Result<Definition> {
    let refused =
        |error| function.error(function.root(), format_args!("cannot be encoded: {error}"));
    let (mut encoder, mut encoded_at) = (Encoder::new(64), 0);
    let mut spans = Vec::with_capacity(listing.lines.len());
    for line in &listing.lines {
        let mut span = Span {
            encoded_at,
            ..Span::default()
        };
        match line {
            Line::Instruction(instruction, _) => {
                span.length = encoder.encode(instruction, 0).map_err(refused)?;
                let fields = encoder.get_constant_offsets();
                span.field = if fields.has_displacement() {
                    fields.displacement_offset()
                } else {
                    fields.immediate_offset()
                };
                encoded_at += span.length;
            }
            Line::Branch(..) => span.length = SHORT_BRANCH_BYTES,
            Line::TableEntry { .. } => span.length = FIELD_BYTES,
            Line::Label(_) | Line::Align(_) | Line::Origin(..) => {}
        }
        spans.push(span);
    }
    let (encoded, labels) = (encoder.take_buffer(), place(listing, &mut spans));

    let (mut bytes, mut relocations, mut sites) = (Vec::new(), Vec::new(), Vec::<Site>::new());
    for (
        line,
        &Span {
            offset,
            length,
            encoded_at,
            field,
        },
    ) in listing.lines.iter().zip(&spans)
    {
        let distance = |from: usize, to: usize| (to.wrapping_sub(from) as i32).to_le_bytes();
        match *line {
            Line::Label(_) => {}
            Line::Align(_) => bytes.extend(
                (0..length)
                    .step_by(NOPS.len())
                    .flat_map(|done| NOPS[(length - done).min(NOPS.len()) - 1]),
            ),
            Line::Origin(location, message) => sites.push(Site {
                offset: offset as u64,
                location,
                message,
            }),
            Line::TableEntry { table, target } => {
                bytes.extend(distance(labels[table], labels[target]))
            }
            Line::Branch(short, target) => {
                let code = if length == SHORT_BRANCH_BYTES {
                    short
                } else {
                    short.as_near_branch()
                };
                let branch =
                    Instruction::with_branch(code, labels[target] as u64).map_err(refused)?;
                encoder.encode(&branch, offset as u64).map_err(refused)?;
                bytes.extend(encoder.take_buffer());
            }
            Line::Instruction(_, reference) => {
                bytes.extend(&encoded[encoded_at..][..length]);
                let filling = match reference {
                    None => continue,
                    Some(Reference::Label(label)) => distance(offset + length, labels[label]),
                    Some(Reference::Symbol(symbol, reach, addend)) => {
                        // The processor counts from the end of the instruction, and the linker from the field.
                        let addend = i64::from(addend) - (length - field) as i64;
                        let location = sites.last().map_or(Location::Unknown, |site| site.location);
                        relocations.push(Relocation {
                            offset: (offset + field) as u64,
                            reach,
                            symbol,
                            addend,
                            location,
                        });
                        [0; FIELD_BYTES]
                    }
                };
                bytes[offset + field..][..FIELD_BYTES].copy_from_slice(&filling);
            }
        }
    }
    Ok(Definition {
        symbol: Symbol::Module(
            function
                .symbol_name(function.root())
                .expect("a function has a name"),
        ),
        location: function.location(function.root()),
        section: Section::Code,
        is_public: function.is_public(function.root()),
        is_weak: function.is_replaceable(function.root()),
        alignment: listing.alignment() as u64,
        size: bytes.len() as u64,
        bytes: bytes.into(),
        relocations,
        sites,
    })
}

/// Settles the offset and length of each line, and returns the offset of each label. Branches only ever grow.
fn place(listing: &Listing, spans: &mut [Span]) -> Vec<usize> {
    let mut labels = vec![0; listing.label_count];
    for round in 0.. {
        let mut end = 0_usize;
        for (line, span) in listing.lines.iter().zip(&mut *spans) {
            match *line {
                Line::Label(label) => labels[label] = end,
                Line::Align(bytes) => span.length = end.next_multiple_of(bytes) - end,
                _ => {}
            }
            span.offset = end;
            end += span.length;
        }
        let mut is_settled = true;
        for (line, span) in listing.lines.iter().zip(&mut *spans) {
            if let (&Line::Branch(code, target), SHORT_BRANCH_BYTES) = (line, span.length)
                && (round == MAX_ROUNDS
                    || i8::try_from(labels[target] as i64 - (span.offset + span.length) as i64)
                        .is_err())
            {
                span.length = FIELD_BYTES + if code == Code::Jmp_rel8_64 { 1 } else { 2 };
                is_settled = false;
            }
        }
        if is_settled {
            break;
        }
    }
    labels
}
