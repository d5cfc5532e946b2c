//! Setting `errno` for square roots, which are instructions and so never reach the C library.
//!
//! ```text
//! for i { y[i] = sqrt(x[i]) }   =>   for i { y[i] = sqrt(x[i]); failed |= x[i] < 0 }
//!                                    if failed { call sqrt(-1) }
//! ```
//!
//! No call enters the loops, so they keep their lanes and registers.

use terrace_dialects::IfBranch;
use terrace_dialects::arith::{
    self, AddF, AndI, CmpF, CmpI, ExtSI, FloatPredicate, IntPredicate, MulF, OrI,
};
use terrace_dialects::math::{self, ERRNO_ATTR};
use terrace_dialects::vector::{Combiner, Kind, Reduce};
use terrace_dialects::{func, memref, scf};
use terrace_ir::prelude::*;

/// Through how many sums an operand is shown not to be negative.
const MAX_DEPTH: usize = 4;

/// Makes a function set `errno` before it returns, if a `math.sqrt` with a `terrace.errno` attribute had a negative
/// operand.
///
/// The attribute names the C library's `sqrt` for `f64`, which is then called with -1. The C front end sets it.
#[pass("set-sqrt-errno", on = function)]
pub struct SetSqrtErrno {}

/// A cell on the stack, whose lanes are not zero once a root has failed in them.
struct Failures {
    cell: Value,
    ty: Type,
    library_function: SymbolRef,
}

impl Pass for SetSqrtErrno {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        let mut records: Vec<Failures> = Vec::new();
        for root in ir.find_all::<math::Sqrt>() {
            let Some(library_function) = ir.attr(root, ERRNO_ATTR).and_then(Attr::get) else {
                continue;
            };
            ir.set_attr(root, ERRNO_ATTR, None);
            if !ir.may_raise(root) || is_never_negative(ir, root.operand(ir), MAX_DEPTH) {
                continue;
            }
            let floats = ir.ty(root.result(ir));
            let Some(bits) = floats.scalar().width() else {
                continue;
            };
            let ty = floats.with_scalar(Type::int(bits));
            if let Some(failures) = records.iter().find(|failures| failures.ty == ty) {
                failures.note(ir, root);
            } else {
                let failures = Failures::allocate(ir, ty, library_function);
                failures.note(ir, root);
                records.push(failures);
            }
        }
        for failures in &records {
            for exit in ir.find_all::<func::Return>() {
                failures.report(&mut Builder::before(ir, exit));
            }
        }
        Ok(())
    }
}

impl Failures {
    fn allocate(ir: &mut Ir, ty: Type, library_function: SymbolRef) -> Self {
        let entry = ir.body().expect("a function with ops has a body");
        let location = ir.location(ir.root());
        let builder = &mut Builder::new(ir, InsertPoint::Start(entry), location);
        let cell = memref::Alloca::build(builder, &[], &[], Type::memref(&[], ty));

        let allocation = builder.defining_op(cell).expect("it was just built");
        let next = builder
            .next_op(allocation)
            .expect("a block has a terminator");
        let builder = &mut Builder::before(builder, next);
        let none = arith::zero(builder, ty);
        memref::Store::build(builder, none, cell, &[]);
        Self {
            cell,
            ty,
            library_function,
        }
    }

    /// A root has failed if it makes a NaN of a number. Unlike `x < 0`, that test raises no
    /// exception of its own.
    fn note(&self, ir: &mut Ir, root: math::Sqrt) {
        let operand = root.operand(ir);
        let result = root.result(ir);
        let next = ir.next_op(root).expect("a block has a terminator");
        let builder = &mut Builder::before(ir, next);

        let takes_number = CmpF::build(builder, FloatPredicate::Ord, operand, operand);
        let gives_nan = CmpF::build(builder, FloatPredicate::Uno, result, result);
        let fails = AndI::build(builder, takes_number, gives_nan);
        let fails = ExtSI::build(builder, fails, self.ty);
        let earlier = memref::Load::build(builder, self.cell, &[]);
        let all = OrI::build(builder, earlier, fails);
        memref::Store::build(builder, all, self.cell, &[]);
    }

    fn report(&self, builder: &mut Builder<'_>) {
        let mut failed = memref::Load::build(builder, self.cell, &[]);
        if self.ty.as_vector().is_some() {
            failed = Reduce::build(builder, Kind(Combiner::Or), failed, None);
        }
        let none = arith::zero(builder, self.ty.scalar());
        let has_failed = CmpI::build(builder, IntPredicate::Ne, failed, none);
        let end = scf::If::build(builder, has_failed, &[]).add_branch(builder, IfBranch::Then);

        let builder = &mut Builder::before(builder, end);
        let negative = arith::float(builder, -1.0, Type::f64());
        func::Call::build(builder, self.library_function, &[negative], &[Type::f64()]);
    }
}

/// Whether `value` is a magnitude, a square, or a sum of such.
fn is_never_negative(ir: &Ir, value: Value, depth: usize) -> bool {
    if let Some(constant) = arith::splat_of(ir, value) {
        return constant
            .float()
            .is_ok_and(|number| !number.is_sign_negative());
    }
    if let Some(product) = ir.defined_by::<MulF>(value) {
        return product.lhs(ir) == product.rhs(ir);
    }
    if let Some(sum) = ir.defined_by::<AddF>(value) {
        return depth > 0
            && ir
                .operands(sum)
                .iter()
                .all(|&term| is_never_negative(ir, term, depth - 1));
    }
    ir.defined_by::<math::AbsF>(value).is_some()
}
