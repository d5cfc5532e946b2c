//! The way from the `cfg` dialect to machine code.

use terrace_ir::{Data, Datum, Diagnostic, Ir, Location, Result};

/// The form in which [`Machine::emit`] gives code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A relocatable ELF object.
    Object,
    /// Assembly text.
    Assembly,
}

/// The processor that code is made for.
#[derive(Clone, Debug)]
pub struct Machine {}

impl Machine {
    /// The x86-64 processor called `cpu`, or with `None` the one that this program runs on.
    pub fn x86_64(cpu: Option<&str>) -> Result<Self, String> {
        cpu.map_or(Ok(Self {}), |cpu| Err(format!("there is no CPU '{cpu}'")))
    }

    /// The width in bits of its vector registers.
    pub fn vector_bits(&self) -> u32 {
        128
    }

    /// The pipeline string that takes what [`Optimize`](crate::pipelines::Optimize) leaves to the machine's dialect.
    pub fn pipeline(&self) -> String {
        String::new()
    }

    /// Encodes a module that has been through the machine's [`pipeline`](Self::pipeline).
    pub fn emit(&self, _module: &Ir, _format: Format) -> Result<Vec<u8>> {
        Err(Diagnostic::error(Location::Unknown, "there is no back end"))
    }

    /// Readies a module that has not been through the machine's pipeline for [`run`](Self::run).
    pub fn prepare_call(&self, _module: &mut Ir, _entry: &str) -> Result {
        Ok(())
    }

    /// Loads a module that has been through the machine's [`pipeline`](Self::pipeline) into this process, and calls
    /// `entry`. `signature` is the type that `entry` had before any pass, and `args` fit it.
    pub fn run(
        &self,
        _module: &Ir,
        _entry: &str,
        _signature: &terrace_ir::FunctionType,
        _args: &[Datum],
    ) -> Result<Data> {
        Err(Diagnostic::error(Location::Unknown, "there is no back end"))
    }
}
