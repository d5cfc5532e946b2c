use terrace::dialects::arith::{AddI, MulI, SubI};
use terrace::ir::rewrite::Conversion;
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

#[eval]
impl Eval for Make {
    fn eval(re: Int, im: Int) -> Datum {
        Datum::object((re, im))
    }
}

#[eval]
impl Eval for Mul {
    fn eval(lhs: Datum, rhs: Datum) -> Result<Datum, Trap> {
        let (&(a, b), &(c, d)) = (lhs.downcast::<(Int, Int)>()?, rhs.downcast::<(Int, Int)>()?);
        let re = a.wrapping_mul(c).wrapping_sub(b.wrapping_mul(d));
        let im = a.wrapping_mul(d).wrapping_add(b.wrapping_mul(c));
        Ok(Datum::object((re, im)))
    }
}

#[eval]
impl Eval for Real {
    fn eval(z: Datum) -> Result<Int, Trap> {
        Ok(z.downcast::<(Int, Int)>()?.0)
    }
}

#[eval]
impl Eval for Norm {
    fn eval(z: Datum) -> Result<Int, Trap> {
        let &(re, im) = z.downcast::<(Int, Int)>()?;
        Ok(re.wrapping_mul(re).wrapping_add(im.wrapping_mul(im)))
    }
}

/// `real(make(a, b)) = a`.
impl Fold for Real {
    fn fold(&self, ir: &Ir) -> Option<Folded> {
        Some(ir.defined_by::<Make>(self.z(ir))?.re(ir).into())
    }
}

/// Rewrites `norm(x * y)` to `norm(x) * norm(y)`.
#[pass("gauss-split-norm", on = function)]
pub struct SplitNorm {}

impl Pass for SplitNorm {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        let split = |norm: Norm, builder: &mut Builder<'_>| {
            let Some(product) = builder.defined_by::<Mul>(norm.z(builder)) else {
                return Ok(false);
            };
            let [x, y] = [product.lhs(builder), product.rhs(builder)]
                .map(|factor| Norm::build(builder, factor));
            let result = MulI::build(builder, x, y);
            builder.replace_op(norm, &[result]).map(|()| true)
        };
        Patterns::default()
            .with(split)
            .with_folding()
            .apply(ir)
            .map(drop)
    }
}

/// Replaces each number by its two parts, and the dialect's ops by `arith`.
#[pass("lower-gauss", on = module)]
pub struct LowerGauss {}

impl Pass for LowerGauss {
    fn run(&self, ir: &mut Ir, _: &mut PassContext) -> Result {
        Conversion::default()
            .illegal_dialect("gauss")
            .with_type(|ty| (ty == Gauss.into()).then(|| vec![Type::i64(); 2]))
            .with(|make: Make, converter| {
                let parts = [make.re(converter), make.im(converter)];
                converter.replace(make, &parts)
            })
            .with(|real: Real, converter| {
                let z = converter.parts(real.z(converter));
                converter.replace(real, &[z[0]])
            })
            .with(|norm: Norm, converter| {
                let z = converter.parts(norm.z(converter));
                let [re, im] = [z[0], z[1]].map(|part| MulI::build(converter, part, part));
                let sum = AddI::build(converter, re, im);
                converter.replace(norm, &[sum])
            })
            .with(|mul: Mul, converter| {
                let (x, y) = (
                    converter.parts(mul.lhs(converter)),
                    converter.parts(mul.rhs(converter)),
                );
                let mut product = |i: usize, j: usize| MulI::build(converter, x[i], y[j]);
                let (ac, bd, ad, bc) = (product(0, 0), product(1, 1), product(0, 1), product(1, 0));
                let parts = [
                    SubI::build(converter, ac, bd),
                    AddI::build(converter, ad, bc),
                ];
                converter.replace(mul, &parts)
            })
            .apply(ir)
    }
}

fn main() -> std::process::ExitCode {
    let dialect = Dialect::new("gauss", "Complex numbers with integer parts.");
    let mut registry = terrace::registry();
    registry.add_dialect(
        dialect
            .with_type::<Gauss>()
            .with_ops(ops![Make, Mul, Real, Norm]),
    );
    registry.add_pass::<SplitNorm>().add_pass::<LowerGauss>();
    terrace::cli::main(registry)
}
