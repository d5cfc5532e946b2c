//! The `terrace` command with one more target: the integer instructions of 64-bit RISC-V.

mod isa;
mod registers;
mod select;

use std::process::{Command, ExitCode};
use std::{fs, io};

use terrace::backends::machine::write_assembly;
use terrace::cleanup::TemporaryFolder;
use terrace::dialects::machine::InstructionSet;
use terrace::ir::target::*;
use terrace::prelude::*;

const PIPELINE: &str = "arith-expand,riscv-legalize,psi-eliminate{target=riscv64},\
                        riscv-select,riscv-allocate,riscv-frame,layout-blocks";
const ASSEMBLER: &str = "clang-22";

struct RiscV;

impl Target for RiscV {
    fn name(&self) -> &'static str {
        "riscv64"
    }

    fn triple(&self) -> &str {
        "riscv64-unknown-linux-gnu"
    }

    fn data_layout(&self) -> DataLayout {
        DataLayout::little_endian(64)
    }

    fn pipeline(&self, _: CodegenOptions) -> String {
        PIPELINE.to_owned()
    }

    fn emit(&self, module: &Ir, kind: FileKind) -> Result<Vec<u8>> {
        let text = write_assembly::<isa::Opcode>(module, 4)?;
        match kind {
            FileKind::Assembly => Ok(text.into_bytes()),
            FileKind::Object => assemble(&text, &["-c"]),
        }
    }

    fn load(&self, module: &Ir) -> Result<Executable> {
        let text = write_assembly::<isa::Opcode>(module, 4)? + include_str!("start.s");
        let elf = assemble(&text, &["-nostdlib", "-static", "-fuse-ld=lld"])?;
        Ok(Executable::Emulated(Box::new(Program(elf))))
    }
}

struct Program(Vec<u8>);

impl EmulatedProgram for Program {
    fn emulator(&self) -> &str {
        "qemu-riscv64"
    }

    fn elf(&self) -> &[u8] {
        &self.0
    }
}

fn assemble(text: &str, flags: &[&str]) -> Result<Vec<u8>> {
    let run = || {
        let folder = TemporaryFolder::new()?;
        fs::write(folder.path().join("in.s"), text)?;
        let mut command = Command::new(ASSEMBLER);
        command.current_dir(folder.path()).args(flags);
        command.args(["--target=riscv64-linux", "-march=rv64im", "-mabi=lp64"]);
        let output = command.args(["in.s", "-o", "out"]).output()?;
        if !output.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&output.stderr)));
        }
        fs::read(folder.path().join("out"))
    };
    run().map_err(|error| Diagnostic::error(Location::Unknown, format!("{ASSEMBLER}: {error}")))
}

fn main() -> ExitCode {
    let mut registry = terrace::registry();
    registry.add_dialect(isa::Opcode::dialect("RV64IM instructions.").with_type::<isa::Word>());
    registry.add_pass::<select::Legalize>();
    registry.add_pass::<select::SelectInstructions>();
    registry.add_pass::<registers::Allocate>();
    registry.add_pass::<registers::LayOutFrame>();
    registry.add_target(TargetEntry::fixed("RV64IM: integers only", RiscV));
    terrace::cli::main(registry)
}
