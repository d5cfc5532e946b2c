//! Both sides of a call, and system calls.
//!
//! A vector is passed as its lanes, and the legaliser puts a cast between it and them. A pair is passed as two words,
//! because the allocator keeps the registers of arguments for words.

use terrace_dialects::hexagon::{Area, Class, Opcode, Operand, Register};
use terrace_dialects::llvm::abi::Extension;
use terrace_dialects::{cfg, func};
use terrace_ir::builtin::UnrealizedConversionCast as Cast;
use terrace_ir::prelude::*;

use super::memory::Address;
use super::{Rule, Rules, Selector};
use crate::hexagon::abi::{Place, Record, SYSTEM_CALL_NUMBER, bits_of, place_arguments};
use crate::hexagon::legalize::Hexagon;
use crate::hexagon::runtime::{EXIT_CALL, MESSAGE_ATTR, SYSTEM_CALL, WRITE_CALL, failure_text};
use crate::legalize::Target;

const STANDARD_ERROR: i64 = 2;

pub(super) fn rules(rules: &mut Rules) {
    let calls = ops![func::Call, func::CallIndirect, cfg::Call, cfg::CallIndirect];
    rules
        .0
        .extend(calls.map(|kind| (kind, Rule::Does(|s, op| s.call(op)))));
    rules.does::<func::Return>(|s, op| s.leave(op));
    rules.does::<cfg::Unreachable>(|s, op| s.fail(op));
    rules.does::<Cast>(|s, op| {
        let (inputs, outputs) = (s.ir.operands(op).to_vec(), s.ir.results(op).to_vec());
        let is_same = s.widths(&s.ir.types(&inputs)) == s.widths(&s.ir.types(&outputs));
        ensure!(s.ir, op, is_same, "cannot be compiled for Hexagon");
        let registers = s.outgoing(&inputs, &[]);
        s.receive(&outputs, registers);
        Ok(())
    });
}

/// The registers that a value of this width takes, from `first` on.
fn registers_from(first: u8, bits: u32) -> impl Iterator<Item = Option<Register>> {
    (first..first + bits.div_ceil(32) as u8).map(|number| Some(Register::general(number)))
}

impl Selector<'_> {
    fn widths(&self, types: &[Type]) -> Vec<u32> {
        types
            .iter()
            .flat_map(|&ty| Hexagon.pieces(ty))
            .filter_map(bits_of)
            .collect()
    }

    /// A word or pair for each number and lane. Unless its entry in `extensions` says otherwise, an `i1` is 0 or 1, and
    /// other narrow integers are sign-extended.
    fn outgoing(&mut self, values: &[Value], extensions: &[Option<Extension>]) -> Vec<Value> {
        let mut registers = Vec::new();
        for (position, &value) in values.iter().enumerate() {
            if let Some(lanes) = self.lanes.get(&value) {
                registers.extend(lanes);
                continue;
            }
            let extension = extensions.get(position).copied().flatten();
            let is_signed = extension.map_or(self.bits(value) > 1, |extension| {
                extension == Extension::Sign
            });
            registers.push(self.extended(value, is_signed));
        }
        registers
    }

    fn receive(&mut self, values: &[Value], registers: Vec<Value>) {
        let mut registers = registers.into_iter();
        for &value in values {
            match self.ir.ty(value).as_vector() {
                Some(vector) => drop(
                    self.lanes
                        .insert(value, registers.by_ref().take(vector.lanes()).collect()),
                ),
                None => self.bind(
                    value,
                    registers.next().expect("there is a register for each"),
                ),
            }
        }
    }

    /// The operands that put a word or pair in the registers from `first` on.
    fn pin(&mut self, register: Value, first: u8) -> Vec<Operand> {
        let words = match self.class_of(register) {
            Class::Pair => [Opcode::Low, Opcode::High]
                .map(|half| self.apply(half, [register]))
                .to_vec(),
            _ => vec![register],
        };
        words
            .into_iter()
            .zip(registers_from(first, 64))
            .map(|(word, place)| Operand::Use(word, place))
            .collect()
    }

    /// The next of some words, or the pair of the next two.
    fn gather(&mut self, bits: u32, words: &mut impl Iterator<Item = Value>) -> Value {
        let mut next = || words.next().expect("the instruction defines enough words");
        let low = next();
        if bits > 32 {
            self.apply(Opcode::Combine, [next(), low])
        } else {
            low
        }
    }

    /// Receives the function's arguments.
    pub(super) fn enter(&mut self, entry: Block) {
        let signature = self
            .ir
            .signature(self.ir.root())
            .expect("the function has been checked");
        let has_buffer = Record::of(&self.widths(&signature.results))
            .is_some_and(|record| !record.fits_registers());
        let widths: Vec<u32> = has_buffer
            .then_some(32)
            .into_iter()
            .chain(self.widths(&signature.inputs))
            .collect();
        let places: Vec<(Place, u32)> = place_arguments(widths.clone())
            .into_iter()
            .zip(widths)
            .collect();
        let defs = places.iter().flat_map(|&(place, bits)| match place {
            Place::Register(first) => registers_from(first, bits).map(Operand::Def).collect(),
            Place::Stack(_) => Vec::new(),
        });
        let op = self.emit(Opcode::Entry, defs);
        let mut words = self.ir.results(op).to_vec().into_iter();
        let fetch = |(place, bits)| match place {
            Place::Register(_) => self.gather(bits, &mut words),
            Place::Stack(offset) => {
                self.load(bits, false, Address::in_frame(Area::Incoming, offset))
            }
        };
        let mut registers: Vec<Value> = places.into_iter().map(fetch).collect();
        self.result_buffer = has_buffer.then(|| registers.remove(0));
        let args = self.ir.args(entry).to_vec();
        self.receive(&args, registers);
    }

    fn leave(&mut self, op: Op) -> Result {
        let values = self.ir.operands(op).to_vec();
        let widths = self.widths(&self.ir.types(&values));
        let record = Record::of(&widths);
        let extension = match record {
            Some(_) => Some(Extension::Zero),
            None => Extension::of_result(&self.ir, self.ir.root(), 0),
        };
        let mut registers = self.outgoing(&values, &vec![extension; values.len()]);
        if let Some(record) = record {
            let buffer = self.result_buffer.unwrap_or_else(|| self.reserve(8));
            for ((register, bits), &offset) in std::mem::take(&mut registers)
                .into_iter()
                .zip(widths)
                .zip(&record.offsets)
            {
                self.store(bits, register, Address::past(buffer, offset));
            }
            registers.extend(
                record
                    .fits_registers()
                    .then(|| self.load(64, false, Address::past(buffer, 0))),
            );
        }
        let uses = registers.first().map(|&register| self.pin(register, 0));
        self.emit(Opcode::Return, uses.unwrap_or_default());
        Ok(())
    }

    fn call(&mut self, op: Op) -> Result {
        let call = self
            .ir
            .interface::<dyn CallLike>(op)
            .expect("the op is a call");
        let (args, results) = (
            call.call_args(&self.ir).to_vec(),
            self.ir.results(op).to_vec(),
        );
        let extensions: Vec<_> = (0..args.len())
            .map(|arg| Extension::of_argument(&self.ir, op, arg))
            .collect();
        let mut registers = self.outgoing(&args, &extensions);
        let widths = self.widths(&self.ir.types(&results));
        let (opcode, target) = match call.call_target(&self.ir) {
            Callee::Symbol(symbol) if symbol.root.as_str() == SYSTEM_CALL => {
                let are_words = self.widths(&self.ir.types(&args)) == [32; 4] && results.is_empty();
                ensure!(
                    self.ir,
                    op,
                    are_words,
                    "needs four words and no results to be a system call"
                );
                self.system_call(registers[0], &registers[1..]);
                return Ok(());
            }
            Callee::Symbol(symbol) => (Opcode::Call, Operand::Symbol(symbol.root)),
            Callee::Value(pointer) => (Opcode::CallR, self.register(pointer).into()),
        };
        let record = Record::of(&widths).map(|record| (self.reserve(record.size), record));
        let returned_bits = match &record {
            Some((_, record)) if record.fits_registers() => Some(64),
            Some((buffer, _)) => {
                registers.insert(0, *buffer);
                None
            }
            None => widths.first().copied(),
        };
        let uses = self.pass_arguments(&registers);
        let defs = registers_from(0, returned_bits.unwrap_or(0)).map(Operand::Def);
        let inst = self.emit(opcode, std::iter::once(target).chain(uses).chain(defs));
        let mut words = self.ir.results(inst).to_vec().into_iter();
        let mut returned = Vec::from_iter(returned_bits.map(|bits| self.gather(bits, &mut words)));
        if let Some((buffer, record)) = record {
            returned
                .into_iter()
                .for_each(|pair| self.store(64, pair, Address::past(buffer, 0)));
            let fields = widths.into_iter().zip(record.offsets);
            returned = fields
                .map(|(bits, offset)| self.load(bits, false, Address::past(buffer, offset)))
                .collect();
        }
        self.receive(&results, returned);
        Ok(())
    }

    /// Stores the arguments that go on the stack, and returns the call's operands for the others.
    fn pass_arguments(&mut self, registers: &[Value]) -> Vec<Operand> {
        let width = |&register: &Value| {
            if self.class_of(register) == Class::Pair {
                64
            } else {
                32
            }
        };
        let (widths, mut uses): (Vec<u32>, _) = (registers.iter().map(width).collect(), Vec::new());
        for ((&register, place), bits) in registers
            .iter()
            .zip(place_arguments(widths.clone()))
            .zip(widths)
        {
            match place {
                Place::Register(first) => uses.extend(self.pin(register, first)),
                Place::Stack(offset) => {
                    self.store(bits, register, Address::in_frame(Area::Outgoing, offset))
                }
            }
        }
        uses
    }

    fn system_call(&mut self, number: Value, args: &[Value]) {
        let uses = self.pass_arguments(args);
        self.emit(
            Opcode::Trap,
            uses.into_iter()
                .chain([Operand::Use(number, Some(SYSTEM_CALL_NUMBER))]),
        );
    }

    /// Writes a message to standard error, and ends the process with status 1.
    fn fail(&mut self, op: Op) -> Result {
        let message = self.ir.attr(op, MESSAGE_ATTR).and_then(Attr::get::<Name>);
        let text = failure_text(
            self.ir.location(op),
            message.map_or(cfg::Unreachable::FAILURE, Name::as_str),
        );
        let address = self.compute(Opcode::Set, [Operand::Text(Name::new(&text))]);
        let [write, file, length] = [WRITE_CALL, STANDARD_ERROR, text.len() as i64]
            .map(|number| self.number_here(number, Class::Word));
        self.system_call(write, &[file, address, length]);
        let [exit, status] = [EXIT_CALL, 1].map(|number| self.number_here(number, Class::Word));
        self.system_call(exit, &[status]);
        self.emit(Opcode::Stop, []);
        Ok(())
    }
}
