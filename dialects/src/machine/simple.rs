//! A whole dialect from a table, for a processor with flat operands and one kind of register.

use std::fmt::{self, Debug};
use std::marker::PhantomData;

use terrace_ir::definition::{AttrSpec, OpDef, TypeTest};
use terrace_ir::prelude::*;

use super::{
    DETAIL, FrameAccess, Instruction, MachineRegister, NamedRegister, OpcodeTable, Operand,
    Operands, Reg, Transfer, define_op, parse_operand_list, print_operand_list,
};

/// One of 32 registers that are named by a letter and a number, such as `x10`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NumberedRegister<const LETTER: char>(u8);

impl<const LETTER: char> NumberedRegister<LETTER> {
    const COUNT: u8 = 32;

    /// The register of that number.
    pub const fn new(number: u8) -> Self {
        assert!(number < Self::COUNT, "there is no such register");
        Self(number)
    }

    /// The registers of those numbers.
    pub const fn list<const N: usize>(numbers: [u8; N]) -> [Self; N] {
        let mut registers = [Self(0); N];
        let mut position = 0;
        while position < N {
            registers[position] = Self::new(numbers[position]);
            position += 1;
        }
        registers
    }
}

impl<const LETTER: char> fmt::Display for NumberedRegister<LETTER> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{LETTER}{}", self.0)
    }
}

impl<const LETTER: char> MachineRegister for NumberedRegister<LETTER> {
    fn number(self) -> u8 {
        self.0
    }
}

impl<const LETTER: char> NamedRegister for NumberedRegister<LETTER> {
    fn index(self) -> usize {
        self.0.into()
    }

    fn from_index(index: usize) -> Option<Self> {
        (index < Self::COUNT.into()).then_some(Self(index as u8))
    }
}

/// Defines an enum of opcodes that implements [`InstructionSet`].
///
/// Each row has a name, a [`Transfer`] and a template of the assembly. In that, `$0` to `$9` are
/// the operands, and `^` is the first successor. Further operands, such as the registers of a call,
/// are not shown. The op is named after the row, in lower case.
///
/// ```
/// use terrace_dialects::machine::{InstructionSet, NumberedRegister};
/// use terrace_ir::prelude::*;
///
/// /// A value in a register.
/// #[dialect_type("tiny.word")]
/// pub struct Word;
///
/// terrace_dialects::instruction_set! {
///     /// The instructions of a tiny processor.
///     pub enum Opcode: "tiny", NumberedRegister<'r'>, Word;
///     Add  Next   "add $0, $1, $2";
///     Beqz Branch "beqz $0, ^";
///     Jump Jump   "jump ^";
/// }
///
/// Registry::default().add_dialect(Opcode::dialect("A tiny processor.").with_type::<Word>());
/// ```
#[macro_export]
macro_rules! instruction_set {
    (
        $(#[$meta:meta])*
        $visibility:vis enum $opcode:ident: $dialect:literal, $register:ty, $register_type:ty;
        $($name:ident $transfer:ident $assembly:literal;)*
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $visibility enum $opcode {
            $(#[doc = concat!("`", $assembly, "`")] $name,)*
        }

        impl $crate::machine::InstructionSet for $opcode {
            type Register = $register;
            type RegisterType = $register_type;

            const DIALECT: &str = $dialect;
            const NOUN: &str = concat!("a ", $dialect, " instruction");
            const ALL: &[Self] = &[$(Self::$name,)*];

            fn index(self) -> usize {
                self as usize
            }

            fn transfer(self) -> $crate::machine::Transfer {
                match self {
                    $(Self::$name => $crate::machine::Transfer::$transfer,)*
                }
            }

            fn assembly(self) -> &'static str {
                match self {
                    $(Self::$name => $assembly,)*
                }
            }

            fn table() -> &'static $crate::machine::OpcodeTable<Self> {
                use $crate::machine::{InstructionSet, OpcodeTable};
                static TABLE: ::std::sync::LazyLock<OpcodeTable<$opcode>> =
                    ::std::sync::LazyLock::new(|| OpcodeTable::new($opcode::ALL, $opcode::define));
                &TABLE
            }
        }
    };
}

/// A piece of an opcode's assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TemplatePart {
    /// A character that stands for itself.
    Literal(char),
    /// The operand at this position.
    Operand(usize),
    /// The label of the first successor.
    Successor,
}

/// The opcodes of a processor. [`instruction_set!`](crate::instruction_set) implements it.
pub trait InstructionSet: Copy + Eq + Debug + 'static {
    /// The processor's registers.
    type Register: NamedRegister;
    /// The type of a value in one.
    type RegisterType: ExactType + Constraint;

    /// See [`Instruction::DIALECT`].
    const DIALECT: &str;
    /// See [`Instruction::NOUN`].
    const NOUN: &str;
    /// Every opcode. One of them is a [`Transfer::Jump`].
    const ALL: &[Self];

    /// Its position in [`ALL`](Self::ALL).
    fn index(self) -> usize;

    /// Where control goes after it. A branch has two successors.
    fn transfer(self) -> Transfer;

    /// The template of its assembly.
    fn assembly(self) -> &'static str;

    /// The ops of all opcodes.
    fn table() -> &'static OpcodeTable<Self>;

    /// The pieces of its [`assembly`](Self::assembly).
    fn template(self) -> impl Iterator<Item = TemplatePart> {
        let mut letters = self.assembly().chars();
        std::iter::from_fn(move || {
            Some(match letters.next()? {
                '^' => TemplatePart::Successor,
                '$' => {
                    let digit = letters.next().and_then(|digit| digit.to_digit(10));
                    TemplatePart::Operand(digit.expect("a digit follows each '$'") as usize)
                }
                letter => TemplatePart::Literal(letter),
            })
        })
    }

    /// An instruction of this opcode.
    fn with(self, operands: impl IntoIterator<Item = Operand<Self::Register>>) -> SimpleInst<Self> {
        SimpleInst {
            opcode: self,
            operands: operands.into_iter().collect(),
        }
    }

    /// The definition of its op.
    fn define(self) -> OpDef {
        let name = format!("{}.{self:?}", Self::DIALECT).to_lowercase();
        let is_register = TypeTest::of::<Self::RegisterType>();
        let mut def = define_op(&name, self.assembly(), is_register, self.transfer());
        def.attrs.push(AttrSpec::of::<Name>(DETAIL).optional(None));
        def.interfaces
            .add_with::<dyn Verify>(|op| Box::new(Verifier::<Self>(op, PhantomData)));
        def.set_syntax(SimpleInst::<Self>::parse, SimpleInst::<Self>::print);
        def
    }

    /// A dialect of all the ops. The type of registers has still to be added.
    fn dialect(summary: &'static str) -> Dialect {
        Dialect::new(Self::DIALECT, summary).with_ops(Self::table().kinds().iter().copied())
    }
}

/// An instruction of an [`InstructionSet`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SimpleInst<O: InstructionSet> {
    /// What it does.
    pub opcode: O,
    /// Those that its template numbers, and then any that it does not show.
    pub operands: Operands<O::Register>,
}

impl<O: InstructionSet> SimpleInst<O> {
    fn def_count(operands: &[Operand<O::Register>]) -> usize {
        let is_def = |operand: &&Operand<_>| matches!(operand, Operand::Def(_));
        operands.iter().filter(is_def).count()
    }

    fn pack(operands: &[Operand<O::Register>], state: &mut OpState) {
        Operand::pack(operands, state);
        let types = std::iter::repeat_n(O::RegisterType::ty(), Self::def_count(operands));
        state.result_types = types.collect();
    }

    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let mut operands = Operands::new();
        parse_operand_list(parser, state, |parser| {
            operands.push(Operand::parse(parser, |_| O::RegisterType::ty())?);
            Ok(())
        })?;
        Self::pack(&operands, state);
        parser.attr_dict(state)
    }

    fn print(op: Op, printer: &mut OpPrinter<'_>) {
        let operands = Operand::<O::Register>::unpack(printer.ir(), op).unwrap_or_default();
        print_operand_list(printer, op, &operands, Operand::print);
    }
}

impl<O: InstructionSet> Instruction for SimpleInst<O> {
    type Register = O::Register;

    const DIALECT: &str = O::DIALECT;
    const NOUN: &str = O::NOUN;

    fn of(ir: &Ir, op: Op) -> Option<Self> {
        Some(Self {
            opcode: O::table().opcode(ir.kind(op))?,
            operands: Operand::unpack(ir, op)?,
        })
    }

    fn build(&self, builder: &mut Builder<'_>, successors: Vec<Successor>) -> Op {
        let kind = O::table().kinds()[self.opcode.index()];
        let mut state = OpState::new(kind, builder.current_location());
        state.successors = successors;
        Self::pack(&self.operands, &mut state);
        builder.insert(state)
    }

    fn jump() -> Self {
        let jump = O::ALL.iter().find(|it| it.transfer() == Transfer::Jump);
        jump.expect("an instruction set has a jump").with([])
    }

    fn is_call(&self) -> bool {
        self.opcode.transfer() == Transfer::Call
    }

    fn visit_registers(&mut self, mut visit: impl FnMut(&mut Reg<O::Register>)) {
        for operand in &mut self.operands {
            operand.visit_register(&mut visit);
        }
    }

    fn frame_accesses(&self) -> impl Iterator<Item = FrameAccess> {
        self.operands.iter().filter_map(|it| it.frame_access())
    }
}

struct Verifier<O>(Op, PhantomData<O>);

impl<O: InstructionSet> Verify for Verifier<O> {
    fn verify(&self, ir: &Ir) -> Result {
        let op = self.0;
        let Some(SimpleInst { opcode, operands }) = SimpleInst::<O>::of(ir, op) else {
            return Err(ir.error(op, "has attributes that do not describe its operands"));
        };
        let is_missing = |part| matches!(part, TemplatePart::Operand(at) if at >= operands.len());
        if opcode.template().any(is_missing) {
            let assembly = opcode.assembly();
            return Err(ir.error(op, format!("needs the operands of '{assembly}'")));
        }
        if SimpleInst::<O>::def_count(&operands) != ir.results(op).len() {
            return Err(ir.error(op, "needs one result for each '_'"));
        }
        let successors = match opcode.transfer() {
            Transfer::Next | Transfer::Call | Transfer::Exit => 0,
            Transfer::Jump => 1,
            Transfer::Branch => 2,
        };
        if ir.successors(op).len() != successors {
            return Err(ir.error(op, format!("needs {}", counted(successors, "successor"))));
        }
        Ok(())
    }
}
