//! Choosing the names of values and blocks.
//!
//! A region's own values are numbered before those of the regions within it, and sibling regions
//! reuse numbers.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Writer;
use super::ops::Mode;
use crate::text::is_identifier_part;
use crate::{Block, Ir, NameHint, Op, Region, SideTable, Value, ValueDef, with_stack};

#[derive(Default)]
enum ValueName {
    #[default]
    Unreachable,
    Number(u32),
    Argument(u32),
    Hinted(Arc<str>),
}

#[derive(Clone, Copy, Default)]
struct Counters {
    values: u32,
    arguments: u32,
    conflicts: u32,
}

pub(super) struct Names {
    /// Of an op's results only the first has an entry.
    values: SideTable<Value, ValueName>,
    blocks: SideTable<Block, u32>,
    taken: FxHashSet<Arc<str>>,
    /// The generic form takes no hints, since its ops may not be valid.
    mode: Mode,
}

impl Names {
    pub(super) fn new(ir: &Ir, mode: Mode) -> Self {
        let mut names = Self {
            values: ir.value_table(),
            blocks: ir.block_table(),
            taken: FxHashSet::default(),
            mode,
        };
        for &region in ir.regions(ir.root()) {
            names.name_region(ir, region, Counters::default());
        }
        names
    }

    fn name_region(&mut self, ir: &Ir, region: Region, mut counters: Counters) {
        let mut hinted = Vec::new();
        for (position, block) in ir.blocks(region).enumerate() {
            self.blocks[block] = position as u32;
            for &arg in ir.args(block) {
                self.values[arg] = match position {
                    0 => ValueName::Argument(next(&mut counters.arguments)),
                    _ => ValueName::Number(next(&mut counters.values)),
                };
            }
            for op in ir.ops(block) {
                let Some(&first) = ir.results(op).first() else {
                    continue;
                };
                self.values[first] = match self.hint(ir, op, &mut counters) {
                    Some(name) => ValueName::Hinted(hinted.push_mut(name).clone()),
                    None => ValueName::Number(next(&mut counters.values)),
                };
            }
        }
        for op in ir.blocks(region).flat_map(|block| ir.ops(block)) {
            for &inner in ir.regions(op) {
                with_stack(|| self.name_region(ir, inner, counters));
            }
        }
        for name in &hinted {
            self.taken.remove(name);
        }
    }

    fn hint(&mut self, ir: &Ir, op: Op, counters: &mut Counters) -> Option<Arc<str>> {
        if self.mode == Mode::Generic {
            return None;
        }
        let hint = ir.interface::<dyn NameHint>(op)?.name_hint(ir);
        let base = sanitized(&hint);
        let mut name = Arc::<str>::from(&*base);
        while !self.taken.insert(name.clone()) {
            name = format!("{base}_{}", next(&mut counters.conflicts)).into();
        }
        Some(name)
    }

    /// Writes the name that a definition gives, which for several results is that of them all.
    pub(super) fn write_definition(&self, value: Value, writer: &mut Writer) {
        writer.text("%");
        match &self.values[value] {
            ValueName::Unreachable => writer.text("<<undefined>>"),
            ValueName::Number(number) => writer.number((*number).into()),
            ValueName::Argument(number) => {
                writer.text("arg");
                writer.number((*number).into());
            }
            ValueName::Hinted(name) => writer.text(name),
        }
    }

    pub(super) fn write_use(&self, ir: &Ir, value: Value, writer: &mut Writer) {
        match ir.def(value) {
            ValueDef::Result(op, index) if let [first, _, ..] = *ir.results(op) => {
                self.write_definition(first, writer);
                write!(writer, "#{index}");
            }
            _ => self.write_definition(value, writer),
        }
    }

    pub(super) fn write_block(&self, block: Block, writer: &mut Writer) {
        writer.text("^bb");
        writer.number(self.blocks[block].into());
    }
}

/// `hint` as a name that the parser reads, and that no numbered value can have.
fn sanitized(hint: &str) -> String {
    let character = |byte: u8| {
        if is_identifier_part(byte) || byte == b'-' {
            char::from(byte)
        } else {
            '_'
        }
    };
    let mut name: String = hint.bytes().map(character).collect();
    let suffix = name.strip_prefix("arg").unwrap_or(&name);
    if suffix
        .bytes()
        .next()
        .is_none_or(|byte| byte.is_ascii_digit())
    {
        name.insert(0, '_');
    }
    name
}

fn next(counter: &mut u32) -> u32 {
    *counter += 1;
    *counter - 1
}
