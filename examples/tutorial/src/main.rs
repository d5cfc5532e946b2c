use terrace::dialects::arith::{AddI, MulI, SubI};
use terrace::ir::rewrite::{Conversion, Converter};
use terrace::prelude::*;

/// A complex number whose parts are `i64`s.
#[dialect_type("gauss.int")]
pub struct Gauss;

/// Joins a real and an imaginary part.
#[op("gauss.make", format = "$re `,` $im attr-dict", is(Pure))]
pub struct Make {
    re: Operand<I64>,
    im: Operand<I64>,
    result: Def<Gauss>,
}

/// Multiplies two numbers.
#[op("gauss.mul", format = "$lhs `,` $rhs attr-dict", is(Pure, Commutative))]
pub struct Mul {
    lhs: Operand<Gauss>,
    rhs: Operand<Gauss>,
    result: Def<Gauss>,
}

/// The real part.
#[op("gauss.real", format = "$z attr-dict", is(Pure))]
pub struct Real {
    z: Operand<Gauss>,
    result: Def<I64>,
}

/// The square of the distance from zero.
#[op("gauss.norm", format = "$z attr-dict", is(Pure))]
pub struct Norm {
    z: Operand<Gauss>,
    result: Def<I64>,
}

/// What a `!gauss.int` holds while a program runs.
struct Complex {
    re: Int,
    im: Int,
}

#[eval]
impl Eval for Make {
    fn eval(re: Int, im: Int) -> Datum {
        Datum::object(Complex { re, im })
    }
}

#[eval]
impl Eval for Mul {
    fn eval(lhs: Datum, rhs: Datum) -> Result<Datum, Trap> {
        let &Complex { re: a, im: b } = lhs.downcast()?;
        let &Complex { re: c, im: d } = rhs.downcast()?;
        let re = a.wrapping_mul(c).wrapping_sub(b.wrapping_mul(d));
        let im = a.wrapping_mul(d).wrapping_add(b.wrapping_mul(c));
        Ok(Datum::object(Complex { re, im }))
    }
}

#[eval]
impl Eval for Real {
    fn eval(z: Datum) -> Result<Int, Trap> {
        Ok(z.downcast::<Complex>()?.re)
    }
}

#[eval]
impl Eval for Norm {
    fn eval(z: Datum) -> Result<Int, Trap> {
        let &Complex { re, im } = z.downcast()?;
        Ok(re.wrapping_mul(re).wrapping_add(im.wrapping_mul(im)))
    }
}

/// `real(make(a, b)) = a`.
impl Fold for Real {
    fn fold(&self, ir: &Ir) -> Option<Folded> {
        let make = ir.defined_by::<Make>(self.z(ir))?;
        Some(make.re(ir).into())
    }
}

/// Rewrites `norm(x * y)` to `norm(x) * norm(y)`.
#[pass("gauss-split-norm", on = function)]
pub struct SplitNorm {}

impl Pass for SplitNorm {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        let patterns = Patterns::default().with(split_norm).with_folding();
        patterns.apply(ir)?;
        Ok(())
    }
}

/// Returns whether it changed anything.
fn split_norm(norm: Norm, builder: &mut Builder<'_>) -> Result<bool> {
    let Some(product) = builder.defined_by::<Mul>(norm.z(builder)) else {
        return Ok(false);
    };
    let x = product.lhs(builder);
    let y = product.rhs(builder);
    let norm_of_x = Norm::build(builder, x);
    let norm_of_y = Norm::build(builder, y);
    let result = MulI::build(builder, norm_of_x, norm_of_y);
    builder.replace_op(norm, &[result])?;
    Ok(true)
}

// The positions of a lowered number's two parts.
const RE: usize = 0;
const IM: usize = 1;

/// Replaces each number by its two parts, and the dialect's ops by `arith`.
#[pass("lower-gauss", on = module)]
pub struct LowerGauss {}

impl Pass for LowerGauss {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        Conversion::default()
            .illegal_dialect("gauss")
            .with_type(|ty| (ty == Gauss.into()).then(|| vec![Type::i64(); 2]))
            .with(lower_make)
            .with(lower_real)
            .with(lower_norm)
            .with(lower_mul)
            .apply(ir)
    }
}

fn lower_make(make: Make, converter: &mut Converter<'_>) -> Result {
    let parts = [make.re(converter), make.im(converter)];
    converter.replace(make, &parts)
}

fn lower_real(real: Real, converter: &mut Converter<'_>) -> Result {
    let z = converter.parts(real.z(converter));
    converter.replace(real, &[z[RE]])
}

fn lower_norm(norm: Norm, converter: &mut Converter<'_>) -> Result {
    let z = converter.parts(norm.z(converter));
    let re_squared = MulI::build(converter, z[RE], z[RE]);
    let im_squared = MulI::build(converter, z[IM], z[IM]);
    let sum = AddI::build(converter, re_squared, im_squared);
    converter.replace(norm, &[sum])
}

/// `(a + bi)(c + di) = (ac - bd) + (ad + bc)i`.
fn lower_mul(mul: Mul, converter: &mut Converter<'_>) -> Result {
    let x = converter.parts(mul.lhs(converter));
    let y = converter.parts(mul.rhs(converter));
    let ac = MulI::build(converter, x[RE], y[RE]);
    let bd = MulI::build(converter, x[IM], y[IM]);
    let ad = MulI::build(converter, x[RE], y[IM]);
    let bc = MulI::build(converter, x[IM], y[RE]);
    let re = SubI::build(converter, ac, bd);
    let im = AddI::build(converter, ad, bc);
    converter.replace(mul, &[re, im])
}

fn main() -> std::process::ExitCode {
    let dialect = Dialect::new("gauss", "Complex numbers with integer parts.")
        .with_type::<Gauss>()
        .with_ops(ops![Make, Mul, Real, Norm]);
    let mut registry = terrace::registry();
    registry.add_dialect(dialect);
    registry.add_pass::<SplitNorm>().add_pass::<LowerGauss>();
    terrace::cli::main(registry)
}
