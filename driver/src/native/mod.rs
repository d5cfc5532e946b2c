//! The way from the `cfg` dialect to machine code.

mod program;
mod qemu;

use terrace_backends::hexagon;
use terrace_backends::x86::{self, Cpu, Failures, Protection};
use terrace_ir::prelude::*;

pub use self::program::{Program, is_harness};
use crate::pipelines::Optimize;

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
pub struct Machine {
    processor: Processor,
    caches: x86::Caches,
    protection: Protection,
    converts_ifs: bool,
}

#[derive(Clone, Copy, Debug)]
enum Processor {
    X86(Cpu),
    Hexagon,
}

impl Machine {
    fn new(processor: Processor, caches: x86::Caches) -> Self {
        Self {
            processor,
            caches,
            protection: Protection::default(),
            converts_ifs: false,
        }
    }

    /// The x86-64 processor called `cpu`, or with `None` the one that this program runs on. Code that is to
    /// run on any machine is for `"x86-64"`.
    pub fn x86_64(cpu: Option<&str>) -> Result<Self, String> {
        let name = cpu.unwrap_or("native");
        Ok(Self::new(
            Processor::X86(name.parse()?),
            x86::Caches::of(name),
        ))
    }

    /// The Hexagon processor called `cpu`, which can only be v67.
    pub fn hexagon(cpu: Option<&str>) -> Result<Self, String> {
        match cpu {
            None | Some("v67" | "hexagonv67") => {
                Ok(Self::new(Processor::Hexagon, x86::Caches::TYPICAL))
            }
            Some(other) => Err(format!(
                "the only Hexagon processor is 'v67', not '{other}'"
            )),
        }
    }

    /// Chooses whether its [`pipeline`](Self::pipeline) replaces branches by predicates.
    #[must_use]
    pub fn with_if_conversion(self, converts_ifs: bool) -> Self {
        Self {
            converts_ifs,
            ..self
        }
    }

    /// Has loops tiled for these caches.
    #[must_use]
    pub fn with_caches(self, caches: x86::Caches) -> Self {
        Self { caches, ..self }
    }

    /// Has [`emit`](Self::emit) make x86 code fit for control-flow enforcement.
    #[must_use]
    pub fn with_protection(self, protection: Protection) -> Self {
        Self { protection, ..self }
    }

    /// The width in bits of its pointers, which `index` has to have: see [`Context::with_index_width`].
    pub fn pointer_bits(&self) -> u32 {
        match self.processor {
            Processor::X86(_) => u64::BITS,
            Processor::Hexagon => hexagon::POINTER_BITS,
        }
    }

    /// The width in bits of its vector registers, or zero if Terrace uses none.
    pub fn vector_bits(&self) -> u32 {
        match self.processor {
            Processor::X86(cpu) => cpu.vector_bits(),
            Processor::Hexagon => 0,
        }
    }

    /// `optimize`, with this machine's vectors, caches and costs.
    pub fn fit(&self, optimize: Optimize) -> Optimize {
        let costs = match self.processor {
            Processor::X86(_) => "x86_64",
            Processor::Hexagon => "hexagon",
        };
        let (first_cache, second_cache) = (self.caches.first, self.caches.second);
        let masks = matches!(self.processor, Processor::X86(cpu) if cpu.has_masks());
        Optimize {
            vector_bits: self.vector_bits(),
            masks,
            first_cache,
            second_cache,
            costs: costs.to_owned(),
            ..optimize
        }
    }

    /// The pipeline string that takes what [`Optimize`] leaves to the machine's dialect.
    pub fn pipeline(&self) -> String {
        let convert = if self.converts_ifs {
            "if-convert{target=x86},psi-optimize,"
        } else {
            ""
        };
        match self.processor {
            Processor::X86(cpu) => {
                format!("{convert}psi-eliminate{{target=x86}},lower-to-x86{{cpu={cpu}}}")
            }
            Processor::Hexagon => format!("lower-to-hexagon{{if-convert={}}}", self.converts_ifs),
        }
    }

    /// Encodes a module that has been through the machine's [`pipeline`](Self::pipeline).
    pub fn emit(&self, module: &Ir, format: Format) -> Result<Vec<u8>> {
        match (self.processor, format) {
            (Processor::X86(_), Format::Object) => {
                x86::emit_object(module, Failures::Printed, self.protection)?.to_elf()
            }
            (Processor::X86(_), Format::Assembly) => {
                x86::emit_assembly(module, self.protection).map(String::into_bytes)
            }
            (Processor::Hexagon, Format::Object) => hexagon::emit_object(module),
            (Processor::Hexagon, Format::Assembly) => {
                hexagon::emit_assembly(module).map(String::into_bytes)
            }
        }
    }
}
