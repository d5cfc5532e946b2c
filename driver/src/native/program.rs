//! Passing numbers to a loaded program, and reading its results.

use std::ops::Range;

use terrace_dialects::cfg;
use terrace_ir::prelude::*;
use terrace_ir::target::{Executable, Target};

use super::harness::{BufferLayout, Field};
use super::qemu;

/// A compiled function that is ready to be called.
pub struct Program {
    executable: Executable,
    context: Context,
    layout: BufferLayout,
}

impl Program {
    /// Loads a module that has been through [`add_harness`](super::add_harness), which gave the
    /// `signature`, and then through the target's pipeline.
    pub fn load(target: &dyn Target, module: &Ir, signature: &FunctionType) -> Result<Self> {
        Ok(Self {
            executable: target.load(module)?,
            context: module.context().clone(),
            layout: BufferLayout::of(signature),
        })
    }

    /// Calls the function with `args`, which fit its signature.
    ///
    /// The program is trusted as one in C would be: it may reach all memory of the process.
    pub fn call(&self, args: &[Datum]) -> Result<Data> {
        let mut buffer = self.write_arguments(args);
        match &self.executable {
            Executable::InProcess(program) => program.run(&mut buffer)?,
            Executable::Emulated(program) => qemu::run(&**program, &mut buffer)?,
        }
        Ok(self.read_results(&buffer))
    }

    /// As [`call`](Self::call), and also says how many packets the function and its callees ran.
    pub fn call_counting_packets(&self, args: &[Datum]) -> Result<(Data, u64)> {
        let Executable::Emulated(program) = &self.executable else {
            let message = "packets are counted only under an emulator";
            return Err(Diagnostic::error(Location::Unknown, message));
        };
        let mut buffer = self.write_arguments(args);
        let packets = qemu::run_counting_packets(&**program, &mut buffer)?;
        Ok((self.read_results(&buffer), packets))
    }

    fn write_arguments(&self, args: &[Datum]) -> Vec<u8> {
        let mut buffer = vec![0; self.layout.bytes];
        for (arg, &field) in args.iter().zip(&self.layout.arguments) {
            for (lane, bytes) in self.lanes(field).enumerate() {
                let word = arg.lane(lane).bits().unwrap_or(0).to_le_bytes();
                let size = bytes.len();
                buffer[bytes].copy_from_slice(&word[..size]);
            }
        }
        buffer
    }

    fn read_results(&self, buffer: &[u8]) -> Data {
        let results = self.layout.results.iter();
        results.map(|&field| self.read(buffer, field)).collect()
    }

    fn read(&self, buffer: &[u8], field: Field) -> Datum {
        let element = if field.ty == cfg::Ptr::ty() {
            Type::index()
        } else {
            field.ty.scalar()
        };
        let mut lanes = self.lanes(field).map(|bytes| {
            let mut word = [0; size_of::<u64>()];
            word[..bytes.len()].copy_from_slice(&buffer[bytes]);
            Datum::from_bits(u64::from_le_bytes(word), element, &self.context).unwrap_or_default()
        });
        match field.ty.as_vector() {
            Some(_) => Datum::Vector(lanes.collect()),
            None => lanes.next().unwrap_or_default(),
        }
    }

    /// Where in the buffer each lane of `field` lies.
    fn lanes(&self, field: Field) -> impl Iterator<Item = Range<usize>> {
        let size = cfg::size_of(&self.context, field.ty.scalar()).unwrap_or(0);
        (0..field.ty.lanes()).map(move |lane| {
            let start = field.offset + lane * size;
            start..start + size
        })
    }
}
