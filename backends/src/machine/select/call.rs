//! Call lowering: both sides of a call, from the places that the [`Abi`](crate::machine::Abi)
//! gives.
//!
//! ```text
//! %r = func.call @f(%a, ..., %g)   =>   store [outgoing + 0], %g
//!                                       %r = call @f, %a:r0, ..., %f:r5, _:r0
//! ```
//!
//! A vector that no register holds is passed as its pieces. The legaliser puts a cast between it
//! and them, which is looked through here.

use terrace_dialects::llvm::abi::Extension;
use terrace_dialects::machine::{Area, Operand};
use terrace_ir::builtin::UnrealizedConversionCast as Cast;
use terrace_ir::prelude::*;

use super::{Defs, RegisterOf, Select, VReg};
use crate::machine::abi::{Place, Results};
use crate::machine::{Legality, ResultRegister, is_boundary, storage_bytes};

/// A place in memory that the calling convention uses.
#[derive(Clone, Copy, Debug)]
pub enum MemorySlot {
    /// So many bytes into an area of the frame.
    Frame(Area, i32),
    /// So many bytes past the address in a register.
    Pointer(VReg, i32),
}

/// What is called.
#[derive(Clone, Copy, Debug)]
pub enum CallTarget {
    /// A function of the module.
    Symbol(Name),
    /// A function of the C library, even if the module has a symbol of that name.
    Library(Name),
    /// The function whose address is in a register.
    Indirect(VReg),
}

/// A value that an instruction reads from a certain register.
#[derive(Clone, Copy, Debug)]
pub struct FixedUse<R> {
    /// The value.
    pub value: VReg,
    /// The register.
    pub register: R,
    /// The type of what it holds, or of the whole of which it holds a word.
    pub ty: Type,
}

/// A value that an instruction leaves in a certain register.
#[derive(Clone, Copy, Debug)]
pub struct FixedDef<R> {
    /// The register.
    pub register: R,
    /// As for a [`FixedUse`].
    pub ty: Type,
}

/// The instructions at which values are in the registers of the calling convention.
#[derive(Clone, Copy, Debug)]
pub enum AbiInstKind {
    /// The pseudo-instruction that starts a function and defines its arguments.
    Entry,
    /// A call.
    Call(CallTarget),
    /// A return.
    Return,
}

/// One such instruction, for the target to spell.
pub struct AbiInst<R> {
    /// Which it is.
    pub kind: AbiInstKind,
    /// The arguments of a call, or the results at a return.
    pub uses: Vec<FixedUse<R>>,
    /// The results of a call, or the arguments at the entry. The op's results are in this order.
    pub defs: Vec<FixedDef<R>>,
}

impl<R: Copy> AbiInst<R> {
    /// The callee if there is one, the uses and the definitions, for a target with flat operands.
    pub fn flat_operands(&self) -> Vec<Operand<R>> {
        let mut operands = Vec::new();
        if let AbiInstKind::Call(target) = self.kind {
            operands.push(match target {
                CallTarget::Symbol(name) | CallTarget::Library(name) => Operand::Symbol(name),
                CallTarget::Indirect(pointer) => pointer.into(),
            });
        }
        for used in &self.uses {
            operands.push(Operand::Use(used.value.0, Some(used.register)));
        }
        for defined in &self.defs {
            operands.push(Operand::Def(Some(defined.register)));
        }
        operands
    }
}

/// The instructions out of which calls are built.
pub trait LowerCalls: Select {
    /// Spells an entry, a call or a return.
    fn abi_inst(&mut self, inst: AbiInst<RegisterOf<Self>>) -> Self::Inst;

    /// An integer in a register that it fills, as far as the calling convention wants that.
    fn extend(&mut self, value: Value, extension: Extension) -> VReg;

    /// Loads a `ty`.
    fn load(&mut self, ty: Type, from: MemorySlot) -> VReg;

    /// Stores the `ty` that `register` holds.
    fn store(&mut self, ty: Type, register: VReg, to: MemorySlot);

    /// The address `offset` bytes into an area of the frame.
    fn frame_address(&mut self, area: Area, offset: i32) -> VReg;

    /// The words of a value that is wider than one, the lowest first.
    fn split_words(&mut self, _wide: VReg) -> Defs {
        unreachable!("a target with values of several words says how to split them")
    }

    /// The opposite of [`split_words`](Self::split_words).
    fn join_words(&mut self, _words: &[VReg]) -> VReg {
        unreachable!("a target with values of several words says how to join them")
    }

    /// Stores `value`, with zeros in any bits of its bytes that it does not fill.
    fn store_value(&mut self, value: Value, to: MemorySlot) {
        let ty = self.ir.ty(value);
        let bits = Self::ABI.bits_of(ty);
        let register = if bits == storage_bytes(bits) * 8 {
            self.reg(value)
        } else {
            self.extend(value, Extension::Zero)
        };
        self.store(ty, register, to);
    }

    /// Puts several of the `results` side by side in one register. By default, through memory.
    fn pack(&mut self, shared: &ResultRegister<RegisterOf<Self>>, results: &[Value]) -> VReg {
        let start = self.reserve_local(Self::ABI.word_bytes);
        for field in &shared.fields {
            self.store_value(results[field.position], local(start, field.offset));
        }
        self.load(shared.ty, local(start, 0))
    }

    /// The opposite of [`pack`](Self::pack): a register for each field.
    fn unpack(&mut self, shared: &ResultRegister<RegisterOf<Self>>, packed: VReg) -> Vec<VReg> {
        let start = self.reserve_local(Self::ABI.word_bytes);
        self.store(shared.ty, packed, local(start, 0));
        let fields = shared.fields.iter();
        fields
            .map(|it| self.load(it.ty, local(start, it.offset)))
            .collect()
    }

    /// Calls a function of the C library on the present op's operands, for its one result.
    fn call_library(&mut self, function: Name) -> VReg {
        let plain = |&value| Argument {
            value,
            extension: None,
        };
        let args: Vec<Argument> = self.ir.operands(self.op()).iter().map(plain).collect();
        let ty = self.ir.ty(self.result());
        call(self, CallTarget::Library(function), &args, &[ty])[0]
    }

    /// Selects `op` at the present point. A rule calls this for an op in its own op's region.
    fn select_op(&mut self, op: Op) -> Result {
        let outer_op = self.op;
        let outer_location = self.location;
        self.op = op;
        self.location = self.ir.location(op);
        let outcome = super::apply_rules(self);
        self.op = outer_op;
        self.location = outer_location;
        outcome
    }
}

fn local(start: i32, offset: u32) -> MemorySlot {
    MemorySlot::Frame(Area::Locals, start + offset as i32)
}

/// A value that is passed or returned, and the extension that its attributes ask for.
#[derive(Clone, Copy)]
struct Argument {
    value: Value,
    extension: Option<Extension>,
}

impl Argument {
    /// The value as C expects it in a register. Unless an extension is asked for, an `i1` is 0 or
    /// 1, and other narrow integers are sign-extended.
    fn promote(self, selector: &mut impl LowerCalls) -> VReg {
        let ty = selector.ir.ty(self.value);
        if ty.is_float() || ty.as_vector().is_some() {
            return selector.reg(self.value);
        }
        let default = match selector.bits(self.value) {
            1 => Extension::Zero,
            _ => Extension::Sign,
        };
        selector.extend(self.value, self.extension.unwrap_or(default))
    }
}

/// Receives the function's arguments.
pub(super) fn lower_entry<S: LowerCalls>(selector: &mut S) {
    let ir = &selector.ir;
    let signature = ir.signature(ir.root()).expect("the function is checked");
    let entry = ir.body().expect("the function has a body");
    let mut types = piece_types(selector, &signature.inputs);
    let mut values = incoming_values(selector, ir.args(entry));
    let results = S::ABI.place_results(&piece_types(selector, &signature.results));
    let has_buffer = matches!(results, Results::Buffer { .. });
    if has_buffer {
        types.insert(0, Type::index());
        values.insert(0, None);
    }

    let places = S::ABI.place_arguments(&types);
    let mut defs = Vec::new();
    for (&place, &ty) in places.iter().zip(&types) {
        if let Place::Registers(registers) = place {
            add_defs(&mut defs, registers, ty);
        }
    }
    let mut words = push_abi_inst(selector, AbiInstKind::Entry, Vec::new(), defs).into_iter();
    let mut received = Vec::new();
    for (position, place) in places.into_iter().enumerate() {
        received.push(match place {
            Place::Registers(registers) => Some(take_words(selector, &mut words, registers.len())),
            Place::Stack(_) if values[position].is_none() => None,
            Place::Stack(offset) => {
                Some(selector.load(types[position], MemorySlot::Frame(Area::Incoming, offset)))
            }
        });
    }

    if has_buffer {
        selector.result_buffer = received[0];
    }
    for pair in values.into_iter().zip(received) {
        if let (Some(value), Some(register)) = pair {
            selector.bind(value, register);
        }
    }
}

pub(super) fn lower_return<S: LowerCalls>(selector: &mut S) {
    let mut values = Vec::new();
    for whole in selector.ir.operands(selector.op()) {
        values.extend(outgoing_values(selector, whole));
    }
    let mut uses = Vec::new();
    match S::ABI.place_results(&selector.ir.types(&values)) {
        Results::Registers(placed) => {
            for result in placed {
                let register = if let [only] = result.fields[..] {
                    let ir = &selector.ir;
                    let value = values[only.position];
                    let extension = Extension::of_result(ir, ir.root(), only.position);
                    Argument { value, extension }.promote(selector)
                } else {
                    selector.pack(&result, &values)
                };
                add_uses(selector, &mut uses, register, result.registers, result.ty);
            }
        }
        Results::Buffer { fields, .. } => {
            let buffer = selector.result_buffer.expect("the entry has received it");
            for field in fields {
                let to = MemorySlot::Pointer(buffer, field.offset as i32);
                selector.store_value(values[field.position], to);
            }
            if S::ABI.returns_buffer_address {
                let first = &S::ABI.integer_results[..1];
                add_uses(selector, &mut uses, buffer, first, Type::index());
            }
        }
    }
    push_abi_inst(selector, AbiInstKind::Return, uses, Vec::new());
}

pub(super) fn lower_call(selector: &mut impl LowerCalls) {
    let ir = &selector.ir;
    let op = selector.op();
    let call_op = ir.interface::<dyn CallLike>(op).expect("the op is a call");
    let mut args = Vec::new();
    for (position, whole) in call_op.call_args(ir).iter().enumerate() {
        let extension = Extension::of_argument(ir, op, position);
        for &value in outgoing_values(selector, whole) {
            args.push(Argument { value, extension });
        }
    }
    let result_types = piece_types(selector, &ir.types(ir.results(op)));
    let results = incoming_values(selector, ir.results(op));
    let target = match call_op.call_target(ir) {
        Callee::Symbol(symbol) => CallTarget::Symbol(symbol.root),
        Callee::Value(pointer) => CallTarget::Indirect(selector.reg(pointer)),
    };
    let registers = call(selector, target, &args, &result_types);
    for (result, register) in results.into_iter().zip(registers) {
        if let Some(result) = result {
            selector.bind(result, register);
        }
    }
}

/// Calls `target`, and returns a register for each of the `results`.
fn call<S: LowerCalls>(
    selector: &mut S,
    target: CallTarget,
    args: &[Argument],
    results: &[Type],
) -> Vec<VReg> {
    let kind = AbiInstKind::Call(target);
    let mut received = Vec::new();
    match S::ABI.place_results(results) {
        Results::Registers(placed) => {
            let uses = pass_arguments(selector, None, args);
            let mut defs = Vec::new();
            for result in &placed {
                add_defs(&mut defs, result.registers, result.ty);
            }
            let mut words = push_abi_inst(selector, kind, uses, defs).into_iter();
            for result in &placed {
                let register = take_words(selector, &mut words, result.registers.len());
                match result.fields.len() {
                    1 => received.push(register),
                    _ => received.extend(selector.unpack(result, register)),
                }
            }
        }
        Results::Buffer { fields, bytes } => {
            let start = selector.reserve_local(bytes);
            let buffer = selector.frame_address(Area::Locals, start);
            let uses = pass_arguments(selector, Some(buffer), args);
            push_abi_inst(selector, kind, uses, Vec::new());
            for field in fields {
                received.push(selector.load(field.ty, local(start, field.offset)));
            }
        }
    }
    received
}

/// Stores the arguments that go on the stack, and returns the call's uses for the others.
fn pass_arguments<S: LowerCalls>(
    selector: &mut S,
    result_buffer: Option<VReg>,
    args: &[Argument],
) -> Vec<FixedUse<RegisterOf<S>>> {
    let hidden = usize::from(result_buffer.is_some());
    let mut types = vec![Type::index(); hidden];
    types.extend(args.iter().map(|arg| selector.ir.ty(arg.value)));
    let mut uses = Vec::new();
    for (position, place) in S::ABI.place_arguments(&types).into_iter().enumerate() {
        let ty = types[position];
        let register = match result_buffer {
            Some(buffer) if position == 0 => buffer,
            _ => args[position - hidden].promote(selector),
        };
        match place {
            Place::Registers(registers) => add_uses(selector, &mut uses, register, registers, ty),
            Place::Stack(offset) => {
                let slot = MemorySlot::Frame(Area::Outgoing, offset);
                selector.store(S::ABI.stack_slot_type(ty), register, slot);
            }
        }
    }
    uses
}

fn push_abi_inst<S: LowerCalls>(
    selector: &mut S,
    kind: AbiInstKind,
    uses: Vec<FixedUse<RegisterOf<S>>>,
    defs: Vec<FixedDef<RegisterOf<S>>>,
) -> Defs {
    let inst = selector.abi_inst(AbiInst { kind, uses, defs });
    selector.push(inst)
}

/// Adds the uses that put `whole` in `registers`.
fn add_uses<S: LowerCalls>(
    selector: &mut S,
    uses: &mut Vec<FixedUse<RegisterOf<S>>>,
    whole: VReg,
    registers: &[RegisterOf<S>],
    ty: Type,
) {
    let words = match registers {
        [_] => Defs::from_slice(&[whole]),
        _ => selector.split_words(whole),
    };
    for (value, &register) in words.into_iter().zip(registers) {
        uses.push(FixedUse {
            value,
            register,
            ty,
        });
    }
}

fn add_defs<R: Copy>(defs: &mut Vec<FixedDef<R>>, registers: &[R], ty: Type) {
    defs.extend(registers.iter().map(|&register| FixedDef { register, ty }));
}

/// The next `count` of `words`, as one value.
fn take_words(
    selector: &mut impl LowerCalls,
    words: &mut impl Iterator<Item = VReg>,
    count: usize,
) -> VReg {
    let taken: Defs = words.take(count).collect();
    match taken[..] {
        [only] => only,
        _ => selector.join_words(&taken),
    }
}

fn piece_types(selector: &impl Select, types: &[Type]) -> Vec<Type> {
    let legality = selector.legality();
    types.iter().flat_map(|&ty| legality.pieces(ty)).collect()
}

/// The values that a split vector is made of, to be passed on.
fn joined_pieces(ir: &Ir, whole: Value) -> Option<&[Value]> {
    Some(ir.defined_by::<Cast>(whole)?.inputs(ir))
}

/// The values that a split vector is taken apart into, when it arrives.
fn parted_pieces(ir: &Ir, whole: Value) -> Option<&[Value]> {
    Some(ir.cast::<Cast>(ir.only_use(whole)?.user)?.outputs(ir))
}

/// The values as which `whole` is passed or returned.
fn outgoing_values<'a>(selector: &'a impl Select, whole: &'a Value) -> &'a [Value] {
    if selector.legality().splits(selector.ir.ty(*whole)) {
        joined_pieces(&selector.ir, *whole).expect("the pieces have been checked")
    } else {
        std::slice::from_ref(whole)
    }
}

/// The value that stands for each piece of those that arrive, if anything uses it.
fn incoming_values(selector: &impl Select, arriving: &[Value]) -> Vec<Option<Value>> {
    let ir = &selector.ir;
    let if_used = |value: Value| ir.is_used(value).then_some(value);
    let mut values = Vec::new();
    for &whole in arriving {
        let ty = ir.ty(whole);
        if !selector.legality().splits(ty) {
            values.push(if_used(whole));
            continue;
        }
        let pieces = parted_pieces(ir, whole).unwrap_or_default();
        for position in 0..selector.legality().pieces(ty).len() {
            values.push(pieces.get(position).copied().and_then(if_used));
        }
    }
    values
}

/// Whether `op` meets split vectors only as the legaliser arranges.
pub(super) fn has_legal_pieces(ir: &Ir, op: Op, legality: &impl Legality) -> bool {
    let are_pieces = |whole: Value, pieces: Option<&[Value]>| {
        let ty = ir.ty(whole);
        legality.splits(ty) && pieces.is_some_and(|it| ir.types(it) == legality.pieces(ty))
    };
    let is_joined = |whole| are_pieces(whole, joined_pieces(ir, whole));
    if !ir.is::<Cast>(op) {
        let is_passable = |&value: &Value| !legality.splits(ir.ty(value)) || is_joined(value);
        return ir.operands(op).iter().all(is_passable) || !is_boundary(ir, op);
    }
    match (ir.operands(op), ir.results(op)) {
        (&[whole], _) if are_pieces(whole, parted_pieces(ir, whole)) => {
            ir.defined_by::<Cast>(whole).is_none()
        }
        (_, &[whole]) => is_joined(whole),
        _ => false,
    }
}
