//! Both sides of a call.
//!
//! A vector that no register holds is passed as its pieces. The legaliser puts a cast between it and them.

use terrace_dialects::llvm::abi::{self, Extension};
use terrace_dialects::x86::{Address, Area, Base, Class, Opcode, Operand, Register, Size};
use terrace_dialects::{cfg, func};
use terrace_ir::builtin::UnrealizedConversionCast as Cast;
use terrace_ir::prelude::*;

use super::address::past;
use super::{Arg, Rule, Rules, Selector, Step, Virtual, read, read_in, write_in};
use crate::legalize::{Target, is_boundary};
use crate::x86::Cpu;
use crate::x86::abi::{
    Place, ResultRegister, Results, VECTOR_ARGUMENTS, place_arguments, place_results,
};
use crate::x86::form::Form;

pub(super) fn rules(rules: &mut Rules) {
    let calls = ops![func::Call, func::CallIndirect, cfg::Call, cfg::CallIndirect];
    rules
        .0
        .extend(calls.map(|kind| (kind, Rule::Does(|s, op| s.call_op(op)))));
    rules.0.insert(Cast::kind(), Rule::Remade);
    rules.does::<func::Return>(|s, op| s.leave(op));
}

/// What a call passes.
struct Arguments {
    values: Vec<(Value, Option<Extension>)>,
    /// Whether `al` has to say how many of them are in vector registers.
    may_be_variadic: bool,
}

/// The values that a split vector is made of, to be passed on.
fn outgoing_pieces(ir: &Ir, whole: Value) -> Option<&[Value]> {
    Some(ir.defined_by::<Cast>(whole)?.inputs(ir))
}

/// The values that a split vector is taken apart into, when it arrives.
fn incoming_pieces(ir: &Ir, whole: Value) -> Option<&[Value]> {
    Some(ir.cast::<Cast>(ir.only_use(whole)?.user)?.outputs(ir))
}

/// Whether `op` meets split vectors only as the legaliser arranges.
pub(super) fn has_sound_pieces(ir: &Ir, op: Op, cpu: Cpu) -> bool {
    let are_pieces = |whole: Value, pieces: Option<&[Value]>| {
        cpu.splits(ir.ty(whole))
            && pieces.is_some_and(|pieces| ir.types(pieces) == cpu.pieces(ir.ty(whole)))
    };
    let is_joined = |whole| are_pieces(whole, outgoing_pieces(ir, whole));
    match (ir.operands(op), ir.results(op)) {
        (&[whole], _) if are_pieces(whole, incoming_pieces(ir, whole)) => {
            ir.defined_by::<Cast>(whole).is_none()
        }
        (_, results) if ir.is::<Cast>(op) => matches!(*results, [whole] if is_joined(whole)),
        (operands, _) => {
            !is_boundary(ir, op)
                || operands
                    .iter()
                    .all(|&value| !cpu.splits(ir.ty(value)) || is_joined(value))
        }
    }
}

impl Selector<'_> {
    fn piece_forms(&self, types: &[Type]) -> Vec<Form> {
        let pieces = types.iter().flat_map(|&ty| self.cpu.pieces(ty));
        pieces
            .map(|ty| Form::of(ty).expect("the survey has checked the types"))
            .collect()
    }

    fn outgoing(&self, values: &[Value]) -> Vec<Value> {
        values
            .iter()
            .flat_map(|whole| {
                outgoing_pieces(self.ir, *whole)
                    .filter(|_| self.cpu.splits(self.ir.ty(*whole)))
                    .unwrap_or(std::slice::from_ref(whole))
            })
            .copied()
            .collect()
    }

    /// The value that stands for each piece of those that arrive, if anything uses it.
    fn incoming(&self, values: &[Value]) -> Vec<Option<Value>> {
        let pieces_of = |&whole: &Value| {
            let ty = self.ir.ty(whole);
            (0..self.cpu.pieces(ty).len()).map(move |position| {
                let piece = if self.cpu.splits(ty) {
                    *incoming_pieces(self.ir, whole)?.get(position)?
                } else {
                    whole
                };
                self.ir.is_used(piece).then_some(piece)
            })
        };
        values.iter().flat_map(pieces_of).collect()
    }

    /// The steps that receive the function's arguments.
    pub(super) fn enter(&mut self) -> Vec<Step> {
        let signature = self
            .ir
            .signature(self.ir.root())
            .expect("the survey has checked the function");
        let has_buffer = matches!(
            place_results(&self.piece_forms(&signature.results)),
            Results::Memory { .. }
        );
        let forms: Vec<Form> = has_buffer
            .then_some(Form::POINTER)
            .into_iter()
            .chain(self.piece_forms(&signature.inputs))
            .collect();
        let places: Vec<(Place, Form)> = place_arguments(&forms).into_iter().zip(forms).collect();
        let defs = places.iter().filter_map(|&(place, form)| match place {
            Place::Register(register) => Some(write_in(register, form.size())),
            Place::Stack(_) => None,
        });
        let mut defined = self.emit(Opcode::Entry, defs).into_iter();
        self.result_buffer = has_buffer.then(|| defined.next()).flatten();
        let args = self.incoming(
            self.ir
                .args(self.ir.body().expect("the function has a body")),
        );
        for (arg, &(place, form)) in args.into_iter().zip(&places[usize::from(has_buffer)..]) {
            let register = match place {
                Place::Register(_) => defined.next(),
                Place::Stack(offset) => {
                    arg.map(|_| self.load(form, in_frame(Area::Incoming, offset, form)))
                }
            };
            arg.zip(register)
                .into_iter()
                .for_each(|(arg, register)| self.bind(arg, register));
        }
        std::mem::take(&mut self.steps)
    }

    fn leave(&mut self, op: Op) {
        let values = self.outgoing(self.ir.operands(op));
        let forms: Vec<Form> = values.iter().map(|&value| self.form(value)).collect();
        let operands = match place_results(&forms) {
            Results::Registers(registers) => registers
                .iter()
                .map(|held| read_in(self.pack(held, &values), held.register, held.size))
                .collect(),
            Results::Memory { offsets, .. } => {
                let buffer = self
                    .result_buffer
                    .expect("the entry has received the buffer");
                values
                    .iter()
                    .zip(offsets)
                    .for_each(|(&value, offset)| self.store(value, past(buffer, offset)));
                vec![read_in(buffer, Register::RAX, Size::Qword)]
            }
        };
        self.emit(Opcode::Ret, operands);
    }

    /// A value as C expects it in a register. Unless an `extension` is asked for, an `i1` is 0 or 1, and other narrow
    /// integers are sign-extended.
    fn promoted(&mut self, value: Value, extension: Option<Extension>) -> Virtual {
        let form = self.form(value);
        let is_signed = extension.map_or(form.bits > 1, |extension| extension == Extension::Sign);
        if form.is_integer() {
            self.extended(value, is_signed, form.size())
        } else {
            self.reg(value)
        }
    }

    /// Puts the results that share a register side by side.
    fn pack(&mut self, held: &ResultRegister, values: &[Value]) -> Virtual {
        if let [(only, _)] = held.fields[..] {
            return self.promoted(
                values[only],
                Extension::of_result(self.ir, self.ir.root(), only),
            );
        }
        let mut word = None;
        for &(position, shift) in &held.fields {
            let (value, form) = (values[position], self.form(values[position]));
            let bits = if form.is_integer() {
                self.extended(value, false, Size::Qword)
            } else {
                self.reg(value)
            };
            let bits = if form.is_integer() {
                bits
            } else {
                self.transfer(bits, form)
            };
            word = Some(word.map_or(bits, |word| {
                let shifted = self.with_immediate(Opcode::Shl, Size::Qword, bits, shift);
                self.combine(Opcode::Or, Size::Qword, word, shifted)
            }));
        }
        let word = word.expect("a register holds some result");
        if held.register.class() == Class::Gpr {
            word
        } else {
            self.transfer(word, Form::POINTER)
        }
    }

    fn unpack(&mut self, held: &ResultRegister, register: Virtual, forms: &[Form]) -> Vec<Virtual> {
        if held.fields.len() == 1 {
            return vec![register];
        }
        let is_integer = held.register.class() == Class::Gpr;
        let word = if is_integer {
            register
        } else {
            self.def(Opcode::Movq, Size::Qword, [read(register, Size::Xmmword)])
        };
        let field = |&(position, shift): &(usize, u32)| {
            let bits = if shift == 0 {
                word
            } else {
                self.with_immediate(Opcode::Shr, Size::Qword, word, shift)
            };
            if forms[position].is_integer() {
                bits
            } else {
                self.transfer(bits, Form::int(32))
            }
        };
        held.fields.iter().map(field).collect()
    }

    fn call_op(&mut self, op: Op) {
        let ir = self.ir;
        let call = ir.interface::<dyn CallLike>(op).expect("the op is a call");
        let target = match call.call_target(ir) {
            Callee::Symbol(symbol) => Operand::Symbol(symbol.root),
            Callee::Value(pointer) => self.arg(pointer),
        };
        let mut args = Arguments {
            values: Vec::new(),
            may_be_variadic: abi::is_variadic(ir, op),
        };
        for (position, &arg) in call.call_args(ir).iter().enumerate() {
            let extension = Extension::of_argument(ir, op, position);
            args.values.extend(
                self.outgoing(&[arg])
                    .into_iter()
                    .map(|piece| (piece, extension)),
            );
        }
        // The type of a pointer does not say. A variadic callee saves vector registers only if it is told of some.
        let has_vectors = args
            .values
            .iter()
            .any(|&(value, _)| !self.form(value).is_integer());
        args.may_be_variadic |= has_vectors && matches!(call.call_target(ir), Callee::Value(_));
        let results = self.call_with(target, &args, &self.piece_forms(&ir.types(ir.results(op))));
        for (result, register) in self.incoming(ir.results(op)).into_iter().zip(results) {
            result
                .into_iter()
                .for_each(|result| self.bind(result, register));
        }
    }

    /// Calls `target`, and returns a register for each of the `results`.
    pub(super) fn call(&mut self, target: Arg, args: &[Value], results: &[Form]) -> Vec<Virtual> {
        let values = args.iter().map(|&arg| (arg, None)).collect();
        self.call_with(
            target,
            &Arguments {
                values,
                may_be_variadic: false,
            },
            results,
        )
    }

    fn call_with(&mut self, target: Arg, args: &Arguments, results: &[Form]) -> Vec<Virtual> {
        match place_results(results) {
            Results::Registers(held) => {
                let defs = held.iter().map(|held| write_in(held.register, held.size));
                let uses = self.pass_arguments(None, args);
                let registers =
                    self.emit(Opcode::Call, uses.into_iter().chain([target]).chain(defs));
                held.iter()
                    .zip(registers)
                    .flat_map(|(held, register)| self.unpack(held, register, results))
                    .collect()
            }
            Results::Memory { offsets, size } => {
                let start = self.survey.reserve(size);
                let buffer = self.def(
                    Opcode::Lea,
                    Size::Qword,
                    [in_frame(Area::Locals, start, Form::POINTER)],
                );
                let uses = self.pass_arguments(Some(buffer), args);
                self.emit(Opcode::Call, uses.into_iter().chain([target]));
                let fields = results.iter().zip(offsets);
                fields
                    .map(|(&form, offset)| {
                        self.load(form, in_frame(Area::Locals, start + offset, form))
                    })
                    .collect()
            }
        }
    }

    /// Stores the arguments that go on the stack, and returns the call's operands for the others.
    fn pass_arguments(&mut self, buffer: Option<Virtual>, args: &Arguments) -> Vec<Arg> {
        let forms: Vec<Form> = buffer
            .map(|_| Form::POINTER)
            .into_iter()
            .chain(args.values.iter().map(|&(arg, _)| self.form(arg)))
            .collect();
        let mut places = place_arguments(&forms).into_iter();
        let mut uses = Vec::new();
        let mut pass = |selector: &mut Self, register, form: Form| match places
            .next()
            .expect("a place for each")
        {
            Place::Register(place) => uses.push(read_in(register, place, form.size())),
            Place::Stack(offset) => {
                let stored = if form.is_integer() {
                    Form::POINTER
                } else {
                    form
                };
                selector.store_register(
                    register,
                    stored,
                    Address::new(Base::Frame(Area::Outgoing), offset),
                );
            }
        };
        buffer
            .into_iter()
            .for_each(|buffer| pass(self, buffer, Form::POINTER));
        for &(arg, extension) in &args.values {
            let register = self.promoted(arg, extension);
            pass(self, register, self.form(arg));
        }
        if args.may_be_variadic {
            let vectors = forms
                .iter()
                .filter(|form| !form.is_integer())
                .count()
                .min(VECTOR_ARGUMENTS.into());
            let count = self.number(vectors as i64, Size::Dword);
            uses.push(read_in(count, Register::RAX, Size::Dword));
        }
        uses
    }
}

fn in_frame(area: Area, offset: i32, form: Form) -> Arg {
    Operand::Memory(Address::new(Base::Frame(area), offset), form.memory_size())
}
