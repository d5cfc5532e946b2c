//! What a row of the table says, and the op that it defines.

use std::ops::Range;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use terrace_ir::definition::{AttrSpec, OpDef, TypeTest};
use terrace_ir::prelude::*;

use super::inst::{FLAGS, GLOBAL};
use super::verify::Verifier;
use super::{Opcode, Pair, Pred, Word, syntax};
use crate::machine::{DETAIL, OpcodeTable, Transfer, define_op};

macro_rules! opcodes {
    ($($name:ident $unit:ident $encoding:literal $assembly:literal;)*) => {
        /// An instruction, whose op is named after it in snake case.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Opcode {
            $(#[doc = concat!("`", $assembly, "`")] $name,)*
        }

        impl Opcode {
            /// Every instruction.
            pub const ALL: &[Self] = &[$(Self::$name,)*];
            pub(super) const ROWS: &[(Unit, &str, &str, &str)] =
                &[$((Unit::$unit, $encoding, $assembly, concat!("`", $assembly, "`")),)*];
        }
    };
}
pub(super) use opcodes;

/// The kind of work that an instruction does, which decides where in a packet it can go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Unit {
    /// Simple 32-bit arithmetic.
    Alu,
    /// Shifts, products and 64-bit arithmetic.
    Wide,
    Float,
    /// Arithmetic on predicates.
    Logic,
    Load,
    Store,
    /// A store of what its own packet computes.
    NewStore,
    /// Makes a stack frame.
    Frame,
    /// Starts a hardware loop.
    Loop,
    Call,
    CallRegister,
    Trap,
    Jump,
    /// Compares what its own packet computes, and jumps.
    NewJump,
    Return,
    /// Gives up the stack frame and returns.
    FrameReturn,
    /// Exists only until registers are allocated.
    Pseudo,
    /// Ends a block, and has no word of its own.
    End,
}

impl Unit {
    /// Whether its instructions end a block.
    pub fn is_terminator(self) -> bool {
        matches!(
            self,
            Self::Jump | Self::NewJump | Self::Return | Self::FrameReturn | Self::End
        )
    }

    /// Whether its instructions run other code, which destroys the caller-saved registers.
    pub fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::CallRegister | Self::Trap)
    }

    /// Whether its instructions do nothing but write registers.
    pub fn only_computes(self) -> bool {
        matches!(self, Self::Alu | Self::Wide | Self::Float | Self::Logic)
    }
}

/// A kind of register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// 32 bits.
    Word,
    /// 64 bits.
    Pair,
    /// A truth value.
    Pred,
}

impl Class {
    /// The type of the values that it holds.
    pub fn ty(self) -> Type {
        match self {
            Self::Word => Word::ty(),
            Self::Pair => Pair::ty(),
            Self::Pred => Pred::ty(),
        }
    }

    /// The class whose values have the type `ty`.
    pub fn of(ty: Type) -> Option<Self> {
        [Self::Word, Self::Pair, Self::Pred]
            .into_iter()
            .find(|class| class.ty() == ty)
    }
}

/// The numbers that an instruction has room for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Immediate {
    is_signed: bool,
    bits: u32,
    /// How many of the number's low bits are zero, and not stored.
    pub shift: u32,
    /// Whether a constant extender can widen it to 32 bits.
    pub is_extendable: bool,
}

impl Immediate {
    /// Whether `number` fits without an extender.
    pub fn fits(self, number: i64) -> bool {
        let least = if self.is_signed {
            -(1 << (self.bits - 1))
        } else {
            0
        };
        number % (1 << self.shift) == 0
            && (least..least + (1 << self.bits)).contains(&(number >> self.shift))
    }
}

/// What an instruction does with a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Reads a register.
    Reads(Class),
    /// Writes a register.
    Writes(Class),
    /// Reads and writes a register.
    Updates(Class),
    /// Does nothing unless this predicate holds.
    Guard,
    /// Reads a register that its own packet writes.
    New,
    /// Takes a number or an address.
    Number(Immediate),
    /// Takes the distance to a block. A branch has a successor for it, and the start of a loop the
    /// loop's number.
    Distance(Immediate),
}

impl Role {
    /// The kind of register, if it is one.
    pub fn class(self) -> Option<Class> {
        match self {
            Self::Reads(class) | Self::Writes(class) | Self::Updates(class) => Some(class),
            Self::Guard => Some(Class::Pred),
            Self::New => Some(Class::Word),
            Self::Number(_) | Self::Distance(_) => None,
        }
    }

    /// Whether the register is written.
    pub fn is_written(self) -> bool {
        matches!(self, Self::Writes(_) | Self::Updates(_))
    }
}

/// A part of an instruction that varies.
#[derive(Clone, Debug)]
pub struct Field {
    /// What it is for.
    pub role: Role,
    /// What marks its bits in the [encoding](Opcode::encoding).
    pub letter: u8,
    /// Where it stands in the [assembly](Opcode::assembly).
    pub span: Range<usize>,
}

/// Finds the fields in a row's assembly. The table's own docs explain their spelling.
fn parse_fields(assembly: &str) -> Vec<Field> {
    let is_in_field = |letter: char| letter.is_ascii_alphanumeric() || "#@:".contains(letter);
    let mut fields = Vec::new();
    let mut number_letters = b'i'..;
    let mut end = 0;
    while let Some(skipped) = assembly[end..].find(['R', 'P', 'N', '#', '@']) {
        let start = end + skipped;
        let length = assembly[start..].find(|letter| !is_in_field(letter));
        end = length.map_or(assembly.len(), |length| start + length);
        let word = &assembly[start..end];
        let (role, letter) = if !word.starts_with(['#', '@']) {
            (register_role(word), word.as_bytes()[1])
        } else if let Some(role) = number_role(word) {
            (role, number_letters.next().expect("there are few numbers"))
        } else {
            continue;
        };
        fields.push(Field {
            role,
            letter,
            span: start..end,
        });
    }
    fields
}

/// The role of a field such as `Rd`, `Rss` or `Pg`.
fn register_role(word: &str) -> Role {
    let class = match word.as_bytes() {
        [b'P', ..] => Class::Pred,
        [_, _, _] => Class::Pair,
        _ => Class::Word,
    };
    match word.as_bytes() {
        [b'N', ..] => Role::New,
        [_, b'g', ..] => Role::Guard,
        [_, b'd', ..] => Role::Writes(class),
        [_, b'x', ..] => Role::Updates(class),
        _ => Role::Reads(class),
    }
}

/// The role of a field such as `##s11:2` or `@s15:2`. A plain `#1` is no field.
fn number_role(word: &str) -> Option<Role> {
    let spec = word.trim_start_matches(['#', '@']);
    let size = spec.strip_prefix(['s', 'u'])?;
    let (bits, shift) = size.split_once(':').unwrap_or((size, "0"));
    let is_distance = word.starts_with('@');
    let immediate = Immediate {
        is_signed: spec.starts_with('s'),
        bits: bits.parse().expect("the table is well formed"),
        shift: shift.parse().expect("the table is well formed"),
        is_extendable: is_distance || word.starts_with("##"),
    };
    Some(if is_distance {
        Role::Distance(immediate)
    } else {
        Role::Number(immediate)
    })
}

constraints! {
    InRegister = "a Hexagon register type", |ty| Class::of(ty).is_some();
}

/// Another form of an instruction. Its name in the table is the plain one's and a suffix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variant {
    /// `If`: under a guard.
    Guarded,
    /// `I`: with an immediate in place of a register.
    Immediate,
    /// `Indexed`: an access with a scaled index.
    Indexed,
    /// `Step`: an access that advances its pointer afterwards.
    PostIncrement,
    /// `New`: a store of what its own packet computes.
    NewValue,
}

const SUFFIXES: [(Variant, &str); 5] = [
    (Variant::Guarded, "If"),
    (Variant::Immediate, "I"),
    (Variant::Indexed, "Indexed"),
    (Variant::PostIncrement, "Step"),
    (Variant::NewValue, "New"),
];

fn find_variants() -> FxHashMap<(Opcode, Variant), Opcode> {
    let named = Opcode::ALL
        .iter()
        .map(|&opcode| (format!("{opcode:?}"), opcode));
    let by_name: FxHashMap<String, Opcode> = named.collect();
    let mut variants = FxHashMap::default();
    for (name, &opcode) in &by_name {
        for (variant, suffix) in SUFFIXES {
            if let Some(&plain) = name.strip_suffix(suffix).and_then(|stem| by_name.get(stem)) {
                variants.insert((plain, variant), opcode);
            }
        }
    }
    variants
}

static TABLE: LazyLock<OpcodeTable<Opcode>> =
    LazyLock::new(|| OpcodeTable::new(Opcode::ALL, Opcode::define));

impl Opcode {
    /// The kind of its ops.
    pub fn kind(self) -> OpKind {
        TABLE.kinds()[self as usize]
    }

    /// The instruction that ops of `kind` are, if they are of this dialect.
    pub fn of(kind: OpKind) -> Option<Self> {
        TABLE.opcode(kind)
    }

    /// The kind of work that it does.
    pub fn unit(self) -> Unit {
        Self::ROWS[self as usize].0
    }

    /// Its 32 bits, the highest first: digits, and the letters of its fields. Empty if it has no
    /// word of its own.
    pub fn encoding(self) -> &'static str {
        Self::ROWS[self as usize].1
    }

    /// Its assembly, with a name for each field.
    pub fn assembly(self) -> &'static str {
        Self::ROWS[self as usize].2
    }

    /// Its fields, in the order of the assembly.
    pub fn fields(self) -> &'static [Field] {
        static FIELDS: LazyLock<Vec<Vec<Field>>> = LazyLock::new(|| {
            Opcode::ALL
                .iter()
                .map(|opcode| parse_fields(opcode.assembly()))
                .collect()
        });
        &FIELDS[self as usize]
    }

    /// The roles of the fields that have an operand: all but a branch's target.
    pub fn roles(self) -> impl Iterator<Item = Role> {
        let roles = self.fields().iter().map(|field| field.role);
        roles.filter(move |role| !matches!(role, Role::Distance(_)) || self.unit() == Unit::Loop)
    }

    /// How many successors its ops have.
    pub fn successor_count(self) -> usize {
        match self {
            Self::Jump => 1,
            Self::JumpIf | Self::EndLoop => 2,
            _ if self.unit() == Unit::NewJump => 2,
            _ => 0,
        }
    }

    /// That form of it, if there is one.
    pub fn variant(self, variant: Variant) -> Option<Self> {
        static VARIANTS: LazyLock<FxHashMap<(Opcode, Variant), Opcode>> =
            LazyLock::new(find_variants);
        VARIANTS.get(&(self, variant)).copied()
    }

    /// The name of its op: `hexagon.add_i` for `AddI`.
    fn op_name(self) -> String {
        let mut name = "hexagon.".to_owned();
        for (position, letter) in format!("{self:?}").char_indices() {
            if position > 0 && letter.is_ascii_uppercase() {
                name.push('_');
            }
            name.push(letter.to_ascii_lowercase());
        }
        name
    }

    fn define(self) -> OpDef {
        let transfer = match self.successor_count() {
            1 => Transfer::Jump,
            2 => Transfer::Branch,
            _ if self.unit().is_terminator() => Transfer::Exit,
            _ if self.unit().is_call() => Transfer::Call,
            _ => Transfer::Next,
        };
        let summary = Self::ROWS[self as usize].3;
        let is_register = TypeTest::of::<InRegister>();
        let mut def = define_op(&self.op_name(), summary, is_register, transfer);
        for name in [DETAIL, GLOBAL] {
            def.attrs.push(AttrSpec::of::<Name>(name).optional(None));
        }
        for flag in FLAGS {
            def.attrs.push(AttrSpec::of::<Flag>(flag).optional(None));
        }
        def.interfaces
            .add_with::<dyn Verify>(|op| Box::new(Verifier(op)));
        def.set_syntax(syntax::parse, syntax::print);
        def
    }
}
