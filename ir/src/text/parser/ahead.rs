//! Reading the functions of a large file on several threads.
//!
//! What an op with storage of its own comes to depends on its text, its depth, the default dialect
//! and the aliases, and on nothing else. So once the first such op has been read, threads guess
//! that the lines which start as its line does hold more of them. The parser then goes through the
//! file in order as ever, and takes a finished op whenever it arrives at one in the state that was
//! guessed. A wrong guess is never taken, and errors are left for it to find.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::{Cursor, OpParser};
use crate::Ir;

/// How much text is one job. It does not depend on the number of threads, so nothing that follows
/// from it does.
const PIECE_BYTES: usize = 64 << 10;

/// The ops that were read before their turn.
#[derive(Default)]
pub(super) struct ReadAhead {
    /// The state that they were read in. `None` until reading ahead has been tried.
    state: Option<ParserState>,
    /// In the order of the text.
    ops: VecDeque<Guess>,
}

/// All that an op's meaning depends on, beside its text and the aliases.
#[derive(Clone, Copy, PartialEq)]
struct ParserState {
    depth: u32,
    default_dialect: Option<&'static str>,
}

/// Whole lines of text, which one thread reads.
struct Piece {
    start: Cursor,
    end: usize,
}

/// An op that was parsed speculatively, and the text that it covers.
struct Guess {
    start: usize,
    end: Cursor,
    op: Ir,
}

impl ReadAhead {
    /// For when a new alias may change what the text means.
    pub(super) fn discard(&mut self) {
        self.ops.clear();
    }
}

impl OpParser<'_> {
    #[inline]
    fn state(&self) -> ParserState {
        ParserState {
            depth: self.depth,
            default_dialect: self.default_dialect,
        }
    }

    /// Moves past the next op, if it has been read already.
    #[inline]
    pub(super) fn take_read_ahead(&mut self) -> Option<Ir> {
        let offset = self.cursor.offset;
        while let Some(guess) = self.ahead.ops.pop_front_if(|guess| guess.start <= offset) {
            if guess.start == offset && self.ahead.state == Some(self.state()) {
                self.cursor = guess.end;
                return Some(guess.op);
            }
        }
        None
    }

    /// Reads the ops on the later lines that start with `opening`. It does so once in a file.
    pub(super) fn read_ahead_like(&mut self, opening: &str) {
        if self.ahead.state.is_some()
            || self.rest().len() < 2 * PIECE_BYTES
            || opening.contains('\n')
        {
            return;
        }
        self.ahead.state = Some(self.state());
        let pieces = whole_lines(self.text, self.cursor);
        let guesses: Vec<Vec<Guess>> = pieces
            .into_par_iter()
            .with_max_len(1)
            .map(|piece| self.read_piece(opening, piece))
            .collect();
        self.ahead.ops = guesses.into_iter().flatten().collect();
    }

    /// The ops that start on the lines of `piece`, as far as the first error.
    fn read_piece(&self, opening: &str, piece: Piece) -> Vec<Guess> {
        let mut reader = OpParser::new(self.parser.fork(piece.start), self.verification);
        reader.default_dialect = self.default_dialect;
        reader.ahead.state = self.ahead.state;
        let mut guesses = Vec::new();
        while reader.cursor.line_start < piece.end {
            let line = &self.text[reader.cursor.line_start..];
            if line.starts_with(opening) {
                reader.advance(0);
                let Some(guess) = reader.guess() else { break };
                guesses.push(guess);
            } else {
                let Some(length) = line.find('\n') else { break };
                reader.cursor.offset = reader.cursor.line_start + length;
                reader.next_line();
            }
        }
        guesses
    }

    fn guess(&mut self) -> Option<Guess> {
        let start = self.cursor.offset;
        let header = self.op_header().ok()?;
        if !header.kind.owns_storage() {
            return None;
        }
        let op = self.nested_op(header).ok()?;
        // A successor would be a block of the region around it.
        self.blocks.is_empty().then_some(Guess {
            start,
            end: self.cursor,
            op,
        })
    }
}

/// Cuts the text from `first` on into pieces of whole lines.
fn whole_lines(text: &str, first: Cursor) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut start = first;
    while start.offset < text.len() {
        let rest = &text.as_bytes()[start.offset..];
        let last_line = rest
            .iter()
            .skip(PIECE_BYTES)
            .position(|&byte| byte == b'\n');
        let piece = &rest[..last_line.map_or(rest.len(), |length| PIECE_BYTES + length + 1)];
        let end = start.offset + piece.len();
        pieces.push(Piece { start, end });
        let lines: u32 = piece.iter().map(|&byte| u32::from(byte == b'\n')).sum();
        start = Cursor {
            offset: end,
            line: start.line + lines,
            line_start: end,
        };
    }
    pieces
}
