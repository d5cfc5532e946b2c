//! What a row of the table says, and the op that it defines.

use std::ops::Range;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use terrace_ir::definition::{Arity, AttrSpec, OpDef, PartSpec, TypeRule, TypeTest, ValueSpec};
use terrace_ir::prelude::*;

use super::inst::{DETAIL, FLAGS, FORM, GLOBAL, Instruction};
use super::{Opcode, Pair, Pred, Word, syntax};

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
    /// Takes the distance to a block. A branch has a successor for it, and the start of a loop the loop's number.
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

fn parse_fields(assembly: &str) -> Vec<Field> {
    let (mut fields, mut start, mut number_letter) = (Vec::new(), 0, b'i');
    while let Some(skipped) = assembly[start..].find(['R', 'P', 'N', '#', '@']) {
        start += skipped;
        let rest = &assembly[start..];
        let word = rest
            .split(|next: char| !next.is_ascii_alphanumeric() && !"#@:".contains(next))
            .next()
            .unwrap_or("");
        let (span, bytes) = (start..start + word.len(), word.as_bytes());
        start = span.end;
        if let Some(spec) = word.strip_prefix(['#', '@']) {
            let (is_distance, digits) = (bytes[0] == b'@', spec.trim_start_matches('#'));
            let Some(size) = digits.strip_prefix(['s', 'u']) else {
                continue;
            };
            let (bits, shift) = size.split_once(':').unwrap_or((size, "0"));
            let [bits, shift] =
                [bits, shift].map(|text| text.parse().expect("the table is well formed"));
            let is_extendable = is_distance || digits != spec;
            let immediate = Immediate {
                is_signed: digits.starts_with('s'),
                bits,
                shift,
                is_extendable,
            };
            let role = if is_distance {
                Role::Distance(immediate)
            } else {
                Role::Number(immediate)
            };
            fields.push(Field {
                role,
                letter: number_letter,
                span,
            });
            number_letter += 1;
        } else {
            let class = match bytes {
                [b'P', ..] => Class::Pred,
                [_, _, _] => Class::Pair,
                _ => Class::Word,
            };
            let role = match (bytes[0], bytes[1]) {
                (b'N', _) => Role::New,
                (_, b'g') => Role::Guard,
                (_, b'd') => Role::Writes(class),
                (_, b'x') => Role::Updates(class),
                _ => Role::Reads(class),
            };
            fields.push(Field {
                role,
                letter: bytes[1],
                span,
            });
        }
    }
    fields
}

constraints! {
    InRegister = "a Hexagon register type", |ty| Class::of(ty).is_some();
}

impl Opcode {
    /// The kind of its ops.
    pub fn kind(self) -> OpKind {
        static KINDS: LazyLock<Vec<OpKind>> =
            LazyLock::new(|| Opcode::ALL.iter().map(|it| it.define()).collect());
        KINDS[self as usize]
    }

    /// The instruction that ops of `kind` are, if they are of this dialect.
    pub fn of(kind: OpKind) -> Option<Self> {
        static OPCODES: LazyLock<FxHashMap<OpKind, Opcode>> = LazyLock::new(|| {
            Opcode::ALL
                .iter()
                .map(|&opcode| (opcode.kind(), opcode))
                .collect()
        });
        OPCODES.get(&kind).copied()
    }

    /// The kind of work that it does.
    pub fn unit(self) -> Unit {
        Self::ROWS[self as usize].0
    }

    /// Its 32 bits, the highest first: digits, and the letters of its fields. Empty if it has no word of its own.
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

    /// The instruction whose name is this one's and then `suffix`: `If` for the guarded form, `Indexed` for a scaled
    /// index, `Step` for a pointer that moves on, `New` for a store of a new value, or `I` for an immediate.
    pub fn variant(self, suffix: &str) -> Option<Self> {
        static NAMES: LazyLock<FxHashMap<String, Opcode>> = LazyLock::new(|| {
            Opcode::ALL
                .iter()
                .map(|&opcode| (format!("{opcode:?}"), opcode))
                .collect()
        });
        NAMES.get(&format!("{self:?}{suffix}")).copied()
    }

    fn define(self) -> OpKind {
        let (mut name, mut previous) = ("hexagon.".to_owned(), None);
        for letter in format!("{self:?}").chars() {
            name.extend((letter.is_ascii_uppercase() && previous.is_some()).then_some('_'));
            name.push(letter.to_ascii_lowercase());
            previous = Some(letter);
        }
        let mut def = OpDef::new(&name, Self::ROWS[self as usize].3);
        let rule = TypeRule::Satisfies(TypeTest::of::<InRegister>());
        let registers = |name| {
            vec![ValueSpec {
                name,
                arity: Arity::Variadic,
                rule,
                effects: &[],
            }]
        };
        (def.operands, def.results) = (registers("uses"), registers("defs"));
        def.attrs = vec![
            AttrSpec::of::<Box<[i64]>>(FORM),
            AttrSpec::of::<Name>(DETAIL).optional(None),
        ];
        def.attrs.push(AttrSpec::of::<Name>(GLOBAL).optional(None));
        def.attrs
            .extend(FLAGS.map(|flag| AttrSpec::of::<Flag>(flag).optional(None)));
        if self.unit().is_terminator() {
            def.traits.push(Trait::Terminator);
            def.successors.push(PartSpec {
                name: "targets",
                arity: Arity::Variadic,
            });
        }
        def.traits
            .extend((self == Self::Jump).then_some(Trait::Jump));
        def.interfaces
            .add_with::<dyn Verify>(|op| Box::new(Instruction(op)));
        def.set_syntax(syntax::parse, syntax::print);
        OpKind::new(def)
    }
}
