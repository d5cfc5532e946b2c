//! Calling a compiled function: in the JIT, or under an emulator.

use terrace_backends::x86::{self, Cpu, Failures, Protection};
use terrace_backends::{Jit, hexagon};
use terrace_dialects::{cfg, func};
use terrace_ir::prelude::*;

use super::{Machine, Processor, qemu};

/// The function through which [`Program::call`] calls the entry. It takes a buffer with a slot for each argument, and
/// then one for each result.
const CALLER: &str = "terrace.call";
const SLOT_BYTES: usize = size_of::<u64>();

/// Whether a function is one of those that [`Machine::prepare_call`] adds to a program.
pub fn is_harness(function: Name) -> bool {
    function.as_str() == CALLER || hexagon::is_startup(function)
}

impl Machine {
    /// Readies a module that has not been through the machine's pipeline for [`load`](Self::load).
    pub fn prepare_call(&self, module: &mut Ir, entry: &str) -> Result {
        let found = module
            .symbols()
            .get(Name::new(entry))
            .and_then(|op| Some((op, module.signature(op)?)));
        let (op, signature) = found.ok_or_else(|| {
            Diagnostic::error(
                Location::Unknown,
                format_args!("there is no function @{entry}"),
            )
        })?;
        if let Some(ty) = signature
            .inputs
            .iter()
            .chain(&signature.results)
            .find(|&&ty| !is_plain(ty))
        {
            return Err(module.error(
                op,
                format_args!("cannot be run as machine code: it takes or returns '{ty}'"),
            ));
        }
        let location = module.location(op);
        let mut caller =
            func::Func::define(module.context(), location, CALLER, &[cfg::Ptr::ty()], &[]);
        let body = caller.body().expect("a defined function has a body");
        let (buffer, mut starts) = (
            caller.args(body)[0],
            slot_starts(signature).map(|slot| (slot * SLOT_BYTES) as i64),
        );
        let builder = &mut Builder::new(&mut caller, InsertPoint::End(body), location);
        let load = |(&ty, offset)| {
            let value = cfg::Load::build(builder, buffer, ty);
            builder
                .defined_by::<cfg::Load>(value)
                .expect("it was just built")
                .set_offset(builder, offset);
            value
        };
        let args: Vec<Value> = signature.inputs.iter().zip(&mut starts).map(load).collect();
        let call = func::Call::build(builder, Name::new(entry).into(), &args, &signature.results);
        call.set_no_inline(builder, Some(Flag));
        for (result, offset) in call.results(builder).to_vec().into_iter().zip(starts) {
            cfg::Store::build(builder, result, buffer).set_offset(builder, offset);
        }
        func::Return::build(builder, &[]);
        Builder::new(module, InsertPoint::After(op), location).insert_nested(caller);
        if matches!(self.processor, Processor::Hexagon) {
            hexagon::add_start(
                module,
                CALLER,
                slot_starts(signature).last().unwrap_or(0) * SLOT_BYTES,
            );
        }
        Ok(())
    }

    /// Loads a module that has been through the machine's [`pipeline`](Self::pipeline). `signature`
    /// is the type that the entry had before any pass.
    pub fn load(&self, module: &Ir, signature: &FunctionType) -> Result<Program> {
        let code = match self.processor {
            Processor::X86(cpu) if cpu > Cpu::host() => {
                let message = format_args!(
                    "cannot run code for {cpu}: this processor is {}",
                    Cpu::host()
                );
                return Err(Diagnostic::error(Location::Unknown, message));
            }
            Processor::X86(_) => Code::Loaded(Jit::load(x86::emit_object(
                module,
                Failures::Trapped,
                Protection::default(),
            )?)?),
            Processor::Hexagon => Code::Emulated(hexagon::Executable::link(module)?),
        };
        Ok(Program {
            code,
            context: module.context().clone(),
            signature: signature.clone(),
        })
    }
}

enum Code {
    Loaded(Jit),
    Emulated(hexagon::Executable),
}

/// Machine code that is ready to run: x86 in this process, and Hexagon under `qemu-hexagon`.
pub struct Program {
    code: Code,
    context: Context,
    signature: FunctionType,
}

impl Program {
    /// Calls the entry with `args`, which fit its signature.
    ///
    /// The program is trusted as one in C would be: it can reach all memory of the process.
    pub fn call(&self, args: &[Datum]) -> Result<Data> {
        self.run(args, false).map(|(results, _)| results)
    }

    /// As [`call`](Self::call), and also says how many packets the entry and its callees ran. Only Hexagon has packets.
    pub fn call_counting_packets(&self, args: &[Datum]) -> Result<(Data, u64)> {
        match self.code {
            Code::Emulated(_) => self.run(args, true),
            Code::Loaded(_) => Err(Diagnostic::error(
                Location::Unknown,
                "only Hexagon code has packets to count",
            )),
        }
    }

    fn run(&self, args: &[Datum], counts_packets: bool) -> Result<(Data, u64)> {
        let Self {
            code,
            context,
            signature,
        } = self;
        let starts: Vec<usize> = slot_starts(signature).collect();
        let mut buffer = vec![0_u8; starts[starts.len() - 1] * SLOT_BYTES];
        for ((arg, &ty), &start) in args.iter().zip(&signature.inputs).zip(&starts) {
            for (lane, bytes) in lane_bytes(context, ty, start).enumerate() {
                let word = arg.lane(lane).bits().unwrap_or(0).to_le_bytes();
                buffer[bytes.clone()].copy_from_slice(&word[..bytes.len()]);
            }
        }
        let is_counted = |function: Name| !is_harness(function);
        let packets = match code {
            #[allow(unsafe_code)]
            // SAFETY: `prepare_call` gave the function this signature, and its slots lie in the buffer.
            Code::Loaded(jit) => unsafe { jit.call(CALLER, buffer.as_mut_ptr()) }.map(|()| 0)?,
            Code::Emulated(program) => {
                qemu::run(program, &mut buffer, counts_packets.then_some(is_counted))?
            }
        };
        let read = |(&ty, &start): (&Type, &usize)| {
            let ty = if ty == cfg::Ptr::ty() {
                Type::index()
            } else {
                ty
            };
            let mut lanes = lane_bytes(context, ty, start).map(|bytes| {
                let bits = buffer[bytes]
                    .iter()
                    .rev()
                    .fold(0, |high, &byte| high << 8 | u64::from(byte));
                Datum::from_bits(bits, ty.scalar(), context).unwrap_or_default()
            });
            if ty.as_vector().is_some() {
                Datum::Vector(lanes.collect())
            } else {
                lanes.next().unwrap_or_default()
            }
        };
        Ok((
            signature
                .results
                .iter()
                .zip(&starts[signature.inputs.len()..])
                .map(read)
                .collect(),
            packets,
        ))
    }
}

/// Whether `ty` is a number, a vector of numbers or a pointer.
fn is_plain(ty: Type) -> bool {
    let element = ty.as_vector().map_or(ty, |vector| vector.element);
    element.width().is_some() || element.is_index() || ty == cfg::Ptr::ty()
}

/// The first slot of each argument and result, and then the number of slots. A vector has one for each lane.
fn slot_starts(signature: &FunctionType) -> impl Iterator<Item = usize> {
    let ends = signature
        .inputs
        .iter()
        .chain(&signature.results)
        .scan(0_usize, |end, &ty| {
            *end = end.saturating_add(ty.lanes()).min(i32::MAX as usize);
            Some(*end)
        });
    std::iter::once(0).chain(ends)
}

/// Where in the buffer each lane of a `ty` lies, given its first slot.
fn lane_bytes(
    context: &Context,
    ty: Type,
    slot: usize,
) -> impl Iterator<Item = std::ops::Range<usize>> {
    let size = cfg::size_of(context, ty.scalar()).unwrap_or(0);
    (0..ty.lanes())
        .map(move |lane| slot * SLOT_BYTES + lane * size)
        .map(move |start| start..start + size)
}
