//! Turns a listing into bytes, with each branch as short as it can be.

use iced_x86::{Code, Encoder, IcedError, Instruction};
use terrace_ir::prelude::*;

use super::listing::{Line, Listing, Reference};
use crate::object::{Definition, Relocation, Site};

const SHORT_BRANCH_BYTES: usize = 2;
const FIELD_BYTES: usize = 4;
/// After this many rounds of lengthening branches, all are made long, so that the time stays
/// linear.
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
    let refused = |error| function.error(function.root(), format!("cannot be encoded: {error}"));
    let mut encoder = Encoder::new(64);
    let mut spans = measure(listing, &mut encoder).map_err(refused)?;
    let encoded = encoder.take_buffer();
    let labels = relax_branches(listing, &mut spans);

    let distance = |from: usize, to: usize| (to.wrapping_sub(from) as i32).to_le_bytes();
    let mut bytes = Vec::new();
    let mut relocations = Vec::new();
    let mut sites = Vec::<Site>::new();
    for (line, span) in listing.lines.iter().zip(&spans) {
        let offset = span.offset as u64;
        match *line {
            Line::Label(_) => {}
            Line::Align(_) => pad(&mut bytes, span.length),
            Line::Origin(location, message) => sites.push(Site {
                offset,
                location,
                message,
            }),
            Line::TableEntry { table, target } => {
                bytes.extend(distance(labels[table], labels[target]))
            }
            Line::Branch(mut code, target) => {
                if span.length > SHORT_BRANCH_BYTES {
                    code = code.as_near_branch();
                }
                let branch = Instruction::with_branch(code, labels[target] as u64);
                encoder
                    .encode(&branch.map_err(refused)?, offset)
                    .map_err(refused)?;
                bytes.extend(encoder.take_buffer());
            }
            Line::Instruction(_, reference) => {
                bytes.extend(&encoded[span.encoded_at..][..span.length]);
                let displacement = match reference {
                    None => continue,
                    Some(Reference::Label(label)) => distance(bytes.len(), labels[label]),
                    Some(Reference::Symbol(symbol, kind, addend)) => {
                        relocations.push(Relocation {
                            offset: offset + span.field as u64,
                            kind,
                            symbol,
                            // The processor counts from the end of the instruction, and the linker
                            // from the field.
                            addend: i64::from(addend) - (span.length - span.field) as i64,
                            location: sites.last().map_or(Location::Unknown, |site| site.location),
                        });
                        [0; FIELD_BYTES]
                    }
                };
                bytes[span.offset + span.field..][..FIELD_BYTES].copy_from_slice(&displacement);
            }
        }
    }
    let definition = Definition::function(function, bytes, listing.alignment() as u64);
    Ok(Definition {
        relocations,
        sites,
        ..definition
    })
}

/// Encodes all instructions but branches, and gives each line its least length.
fn measure(listing: &Listing, encoder: &mut Encoder) -> Result<Vec<Span>, IcedError> {
    let mut spans = Vec::with_capacity(listing.lines.len());
    let mut encoded_bytes = 0;
    for line in &listing.lines {
        let mut span = Span::default();
        match line {
            Line::Instruction(instruction, _) => {
                span.encoded_at = encoded_bytes;
                span.length = encoder.encode(instruction, 0)?;
                let fields = encoder.get_constant_offsets();
                span.field = if fields.has_displacement() {
                    fields.displacement_offset()
                } else {
                    fields.immediate_offset()
                };
                encoded_bytes += span.length;
            }
            Line::Branch(..) => span.length = SHORT_BRANCH_BYTES,
            Line::TableEntry { .. } => span.length = FIELD_BYTES,
            Line::Label(_) | Line::Align(_) | Line::Origin(..) => {}
        }
        spans.push(span);
    }
    Ok(spans)
}

/// Adds `count` bytes of no-ops.
fn pad(bytes: &mut Vec<u8>, mut count: usize) {
    while count > 0 {
        let nop = NOPS[count.min(NOPS.len()) - 1];
        bytes.extend(nop);
        count -= nop.len();
    }
}

/// Settles the offset and length of each line, and returns the offset of each label. Branches only
/// ever grow.
fn relax_branches(listing: &Listing, spans: &mut [Span]) -> Vec<usize> {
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
            let Line::Branch(code, target) = *line else {
                continue;
            };
            let distance = labels[target] as i64 - (span.offset + span.length) as i64;
            let must_grow = round == MAX_ROUNDS || i8::try_from(distance).is_err();
            if must_grow && span.length == SHORT_BRANCH_BYTES {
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
