//! Hexagon as the optimiser and the driver see it.

use terrace_dialects::{arith, cfg};
use terrace_ir::prelude::*;
use terrace_ir::target::{
    self, BranchCost, CodegenOptions, Cost, CostClass, DataLayout, EmulatedProgram, FileKind,
    HARNESS, Target, TargetEntry,
};

use super::POINTER_BITS;
use super::emit::{Executable, emit_assembly, emit_object};
use super::runtime::{add_start, is_startup};

const NAME: &str = "hexagon";

pub(super) fn entry() -> TargetEntry {
    TargetEntry::new(NAME, "Hexagon v67, without HVX", |processor| {
        processor.expect_one_of(&["v67", "hexagonv67"])?;
        Ok(Hexagon)
    })
}

pub(super) struct Hexagon;

impl Target for Hexagon {
    fn name(&self) -> &'static str {
        NAME
    }

    fn triple(&self) -> &str {
        "hexagon-unknown-linux-musl"
    }

    fn data_layout(&self) -> DataLayout {
        DataLayout::little_endian(POINTER_BITS)
    }

    fn cost(&self, class: CostClass, ty: Type) -> Cost {
        use CostClass::*;
        match class {
            Select => Cost::new(1.0, Cost::ISSUE_SLOT),
            // A product of doubles is put together from partial products.
            FloatMultiply if ty == Type::f64() => Cost::new(6.0, 4.0),
            Multiply | FloatAdd | FloatMultiply => Cost::new(3.0, Cost::ISSUE_SLOT),
            // Divisions are functions of the runtime.
            DivideUnsigned | FloatDivide => Cost::new(20.0, 20.0),
            DivideSigned => Cost::new(22.5, 22.5),
            DivideRounded => Cost::new(25.0, 25.0),
            _ => Cost::typical(class, ty),
        }
    }

    fn branch_cost(&self) -> BranchCost {
        BranchCost {
            always: 1.5,
            misprediction: 6.0,
        }
    }

    /// Loads, stores and simple 32-bit arithmetic take a predicate.
    fn can_predicate(&self, ir: &Ir, op: Op) -> bool {
        let bits = |value: Value| match ir.ty(value) {
            ty if ty == cfg::Ptr::ty() => ir.context().index_width(),
            ty => ir.context().width(ty).unwrap_or(0),
        };
        if ir.is::<cfg::Load>(op) {
            return bits(ir.results(op)[0]) > 1;
        }
        if ir.is::<cfg::Store>(op) {
            return bits(ir.operands(op)[0]) > 0;
        }
        let simple = ops![
            arith::AddI,
            arith::SubI,
            arith::AndI,
            arith::OrI,
            arith::XOrI,
            cfg::PtrAdd
        ];
        simple.contains(&ir.kind(op)) && (2..=32).contains(&bits(ir.results(op)[0]))
    }

    fn has_float_traps(&self) -> bool {
        false
    }

    fn has_packets(&self) -> bool {
        true
    }

    fn pipeline(&self, options: CodegenOptions) -> String {
        format!("lower-to-hexagon{{if-convert={}}}", options.if_convert)
    }

    fn emit(&self, module: &Ir, kind: FileKind) -> Result<Vec<u8>> {
        match kind {
            FileKind::Object => emit_object(module),
            FileKind::Assembly => Ok(emit_assembly(module)?.into_bytes()),
        }
    }

    fn add_startup(&self, module: &mut Ir, buffer_bytes: usize) -> Result {
        add_start(module, HARNESS, buffer_bytes);
        Ok(())
    }

    fn load(&self, module: &Ir) -> Result<target::Executable> {
        let program = Executable::link(module)?;
        Ok(target::Executable::Emulated(Box::new(program)))
    }
}

impl EmulatedProgram for Executable {
    fn emulator(&self) -> &str {
        "qemu-hexagon"
    }

    fn elf(&self) -> &[u8] {
        self.bytes()
    }

    fn is_user_code(&self, address: u64) -> bool {
        self.function_at(address)
            .is_some_and(|function| function.as_str() != HARNESS && !is_startup(function))
    }

    fn explain_failure(&self, standard_error: &str) -> Option<Diagnostic> {
        self.failure(standard_error)
    }
}
