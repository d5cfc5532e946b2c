//! How an op stores its operands in the attribute [`FORM`]: one word for each, and a second for an
//! immediate.

use smallvec::SmallVec;
use terrace_ir::prelude::*;

use super::{Address, Base, Operand, Reg, Register, Size};
use crate::machine::{DETAIL, FORM};

/// The first byte of a word. The next are a size, two registers or an area, and the last four an
/// offset.
mod tag {
    pub(crate) const REG: u8 = 0;
    pub(crate) const IMPLICIT: u8 = 1;
    pub(crate) const IMMEDIATE: u8 = 2;
    pub(crate) const CONDITION: u8 = 3;
    pub(crate) const SYMBOL: u8 = 4;
    pub(crate) const LIBRARY: u8 = 5;
    pub(crate) const MESSAGE: u8 = 6;
    pub(crate) const ABSOLUTE: u8 = 7;
    pub(crate) const BASED: u8 = 8;
    pub(crate) const FRAME: u8 = 9;
    pub(crate) const CONSTANT: u8 = 10;
    pub(crate) const MASK: u8 = 11;
    pub(crate) const MERGED: u8 = 12;
    /// The tag of an address may have one of these bits too.
    pub(crate) const BROADCAST: u8 = 0x40;
    pub(crate) const LANES: u8 = 0x80;
}

/// A register's byte holds one of these roles, and below them its machine register plus one.
const USE: u8 = 0x40;
const DEF: u8 = 0x80;
/// An address keeps its scale above its size.
const SCALE_SHIFT: u8 = 4;

fn word(head: [u8; 4], offset: i32) -> u64 {
    u64::from(u32::from_le_bytes(head)) | u64::from(offset as u32) << 32
}

pub(super) fn pack(operands: &[Operand], state: &mut OpState) {
    let mut packer = Packer {
        state,
        uses: SmallVec::new(),
        words: Vec::with_capacity(operands.len() + 1),
    };
    for &operand in operands {
        packer.operand(operand);
    }
    let Packer { uses, words, .. } = packer;
    state.add_operands(&uses);
    state.add_attr(FORM, Attr::dense_array(Type::i64(), words));
}

struct Packer<'a> {
    state: &'a mut OpState,
    uses: SmallVec<[Value; 4]>,
    words: Vec<u64>,
}

impl Packer<'_> {
    fn operand(&mut self, operand: Operand) {
        let packed = match operand {
            Operand::Reg(reg, size) => word([tag::REG, size as u8, self.reg(reg, size), 0], 0),
            Operand::Implicit(reg, size) => {
                word([tag::IMPLICIT, size as u8, self.reg(reg, size), 0], 0)
            }
            Operand::Memory(address, size) => self.memory(address, size),
            Operand::Broadcast(address, size) => {
                self.memory(address, size) | u64::from(tag::BROADCAST)
            }
            Operand::Lanes(address, size) => self.memory(address, size) | u64::from(tag::LANES),
            Operand::Mask(reg, off) => {
                word([tag::MASK, 0, self.reg(reg, Size::Kmask), off as u8], 0)
            }
            Operand::Merged(reg, size) => {
                word([tag::MERGED, size as u8, self.reg(reg, size), 0], 0)
            }
            Operand::Immediate(value) => {
                self.words.push(tag::IMMEDIATE.into());
                value as u64
            }
            Operand::Condition(condition) => word([tag::CONDITION, 0, condition as u8, 0], 0),
            Operand::Symbol(name) => self.detail(tag::SYMBOL, SymbolRef::from(name)).into(),
            Operand::Library(name) => self.detail(tag::LIBRARY, name).into(),
            Operand::Message(text) => self.detail(tag::MESSAGE, text).into(),
        };
        self.words.push(packed);
    }

    fn detail(&mut self, tag: u8, detail: impl AttrValue) -> u8 {
        self.state.add_attr(DETAIL, detail);
        tag
    }

    fn reg(&mut self, reg: Reg, size: Size) -> u8 {
        let register = reg.register().map_or(0, |register| register.0 + 1);
        match reg {
            Reg::Use(value, _) => {
                self.uses.push(value);
                USE | register
            }
            Reg::Def(_) => {
                self.state.result_types.push(size.class().ty());
                DEF | register
            }
            Reg::Machine(_) => register,
        }
    }

    fn memory(&mut self, address: Address, size: Size) -> u64 {
        let (tag, base) = match address.base {
            Base::None => (tag::ABSOLUTE, 0),
            Base::Reg(reg) => (tag::BASED, self.reg(reg, Size::Qword)),
            Base::Frame(area) => (tag::FRAME, area as u8),
            Base::Constant(words) => (self.detail(tag::CONSTANT, words), 0),
        };
        let (index, scale) = address
            .index
            .map_or((0, 0), |(reg, scale)| (self.reg(reg, Size::Qword), scale));
        word(
            [tag, size as u8 | scale << SCALE_SHIFT, base, index],
            address.offset,
        )
    }
}

/// The operands of `op`, unless its attributes are malformed or do not account for its values.
pub(super) fn unpack(ir: &Ir, op: Op) -> Option<SmallVec<[Operand; 3]>> {
    let AttrKind::DenseArray(form) = ir.attr(op, FORM)?.kind() else {
        return None;
    };
    let mut unpacker = Unpacker {
        words: form.bits().iter(),
        uses: ir.own_operands(op).iter(),
        detail: ir.attr(op, DETAIL),
    };
    let mut operands = SmallVec::new();
    while let Some(&word) = unpacker.words.next() {
        operands.push(unpacker.operand(word)?);
    }
    (unpacker.uses.len() == 0 && unpacker.detail.is_none()).then_some(operands)
}

fn variant<K: Keyword>(position: u8) -> Option<K> {
    K::ALL
        .get(usize::from(position))
        .map(|&(_, variant)| variant)
}

struct Unpacker<'a> {
    words: std::slice::Iter<'a, u64>,
    uses: std::slice::Iter<'a, Value>,
    detail: Option<Attr>,
}

impl Unpacker<'_> {
    fn operand(&mut self, word: u64) -> Option<Operand> {
        let [tag, size, first, second, ..] = word.to_le_bytes();
        let scale = size >> SCALE_SHIFT;
        let size = variant::<Size>(size % (1 << SCALE_SHIFT))?;
        let (tag, in_memory): (u8, fn(Address, Size) -> Operand) = match tag {
            tag::LANES.. => (tag - tag::LANES, Operand::Lanes),
            tag::BROADCAST..tag::LANES => (tag - tag::BROADCAST, Operand::Broadcast),
            _ => (tag, Operand::Memory),
        };
        let base = match tag {
            tag::MASK => return Some(Operand::Mask(self.reg(first)?, variant(second)?)),
            tag::MERGED => return Some(Operand::Merged(self.reg(first)?, size)),
            tag::REG => return Some(Operand::Reg(self.reg(first)?, size)),
            tag::IMPLICIT => return Some(Operand::Implicit(self.reg(first)?, size)),
            tag::IMMEDIATE => return Some(Operand::Immediate(*self.words.next()? as i64)),
            tag::CONDITION => return variant(first).map(Operand::Condition),
            tag::SYMBOL => {
                let symbol = self.detail.take()?.get::<SymbolRef>()?;
                return Some(Operand::Symbol(symbol.root));
            }
            tag::LIBRARY => return self.detail.take()?.get().map(Operand::Library),
            tag::MESSAGE => return self.detail.take()?.get().map(Operand::Message),
            tag::ABSOLUTE => Base::None,
            tag::BASED => Base::Reg(self.reg(first)?),
            tag::FRAME => Base::Frame(variant(first)?),
            tag::CONSTANT => Base::Constant(self.detail.take()?),
            _ => return None,
        };
        let index = if second == 0 {
            None
        } else {
            Some((self.reg(second)?, scale))
        };
        let offset = (word >> 32) as i32;
        let address = Address {
            base,
            index,
            offset,
        };
        Some(in_memory(address, size))
    }

    fn reg(&mut self, byte: u8) -> Option<Reg> {
        let register = (byte % USE).checked_sub(1).map(Register);
        if register.is_some_and(|register| register.0 >= Register::COUNT) {
            return None;
        }
        match byte & (USE | DEF) {
            USE => Some(Reg::Use(*self.uses.next()?, register)),
            DEF => Some(Reg::Def(register)),
            _ => register.map(Reg::Machine),
        }
    }
}
