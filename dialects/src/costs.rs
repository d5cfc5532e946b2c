//! The class of cost of each built-in op that computes something.

use terrace_ir::target::CostClass;
use terrace_ir::{Registry, ops};

use crate::{arith, cfg, dsp, math};

pub(crate) fn register(registry: &mut Registry) {
    register_arith(registry);
    register_dsp(registry);
    register_math(registry);
    registry.set_cost_class(CostClass::Add, ops![cfg::PtrAdd]);
}

fn register_arith(registry: &mut Registry) {
    use CostClass as Class;
    use arith::*;
    registry
        .set_cost_class(Class::Resize, ops![ExtSI, ExtUI, TruncI])
        .set_cost_class(Class::Resize, ops![IndexCast, IndexCastUI])
        .set_cost_class(Class::Add, ops![AddI, SubI, AddUIExtended, CmpI])
        .set_cost_class(Class::Add, ops![AndI, OrI, XOrI, ShLI, ShRSI, ShRUI])
        .set_cost_class(Class::Select, ops![Select, MinSI, MaxSI, MinUI, MaxUI])
        .set_cost_class(Class::Multiply, ops![MulI, MulSIExtended, MulUIExtended])
        .set_cost_class(Class::DivideUnsigned, ops![DivUI, RemUI])
        .set_cost_class(Class::DivideSigned, ops![DivSI, RemSI])
        .set_cost_class(Class::DivideRounded, ops![FloorDivSI, CeilDivSI, CeilDivUI])
        .set_cost_class(Class::FloatAdd, ops![AddF, SubF, NegF])
        .set_cost_class(Class::FloatAdd, ops![MinimumF, MaximumF, MinNumF, MaxNumF])
        .set_cost_class(Class::FloatAdd, ops![ExtF, TruncF, SIToFP, UIToFP])
        .set_cost_class(Class::FloatCompare, ops![CmpF])
        .set_cost_class(Class::FloatMultiply, ops![MulF])
        .set_cost_class(Class::FloatDivide, ops![DivF])
        .set_cost_class(Class::LibraryCall, ops![RemF]);
}

fn register_dsp(registry: &mut Registry) {
    use CostClass as Class;
    use dsp::*;
    // The lines after the first name the ops that multiply.
    registry
        .set_cost_class(Class::Add, dialect().ops)
        .set_cost_class(Class::Multiply, ops![MulHighSI, MulHighUI, MulFixed])
        .set_cost_class(Class::Multiply, ops![Dot2, Dot2Sat, Dot4]);
}

fn register_math(registry: &mut Registry) {
    use CostClass as Class;
    use math::*;
    // The lines after the first name the ops that need no call.
    registry
        .set_cost_class(Class::LibraryCall, dialect().ops)
        .set_cost_class(Class::Add, ops![AbsI, CountOnes])
        .set_cost_class(Class::Add, ops![CountLeadingZeros, CountTrailingZeros])
        .set_cost_class(Class::FloatAdd, ops![AbsF, CopySign, Floor, Ceil])
        .set_cost_class(Class::FloatCompare, ops![IsNaN, IsInf, IsFinite, IsNormal])
        .set_cost_class(Class::FloatMultiply, ops![Fma])
        .set_cost_class(Class::FloatDivide, ops![Sqrt]);
}
