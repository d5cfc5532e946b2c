//! How the parameters of an `eval` function get their values from the fields that they are named
//! after.

use smallvec::smallvec;

use super::{Data, Datum, EvalInputs, Float, Int, Trap, Width};
use crate::definition::group_range;
use crate::{Dictionary, Type};

/// The operand field of that number.
pub struct OperandSlot(pub usize);

/// The result field of that number.
pub struct ResultSlot(pub usize);

/// An attribute field, and how to read it.
pub struct AttrSlot<T>(pub fn(Dictionary) -> T);

/// A field that can supply a parameter of type `T`.
#[diagnostic::on_unimplemented(
    message = "this field cannot be a parameter of type `{T}`",
    note = "an operand is an `Int`, `Float`, `bool` or `Datum`, or a `Vec` of them; a result is a `Type` or `Width`"
)]
pub trait Bind<T> {
    /// The parameter's value.
    fn bind(self, inputs: &EvalInputs<'_>) -> Result<T, Trap>;
}

impl OperandSlot {
    #[inline]
    fn data<'a>(&self, inputs: &EvalInputs<'a>) -> &'a [Datum] {
        let range = match inputs.groups {
            Some(sizes) => {
                let start = sizes[..self.0].iter().sum::<u32>() as usize;
                start..start + sizes[self.0] as usize
            }
            None => group_range(
                inputs.kind.operands.iter().map(|spec| spec.arity),
                inputs.operands.len(),
                self.0,
            ),
        };
        inputs.operands.get(range).unwrap_or_default()
    }
}

macro_rules! operand_parameters {
    ($($ty:ty => $convert:expr,)*) => {$(
        impl Bind<$ty> for OperandSlot {
            #[inline]
            fn bind(self, inputs: &EvalInputs<'_>) -> Result<$ty, Trap> {
                let datum = self.data(inputs).first();
                datum.map_or_else(|| Err(Trap::fault("lacks an operand")), $convert)
            }
        }

        impl Bind<Option<$ty>> for OperandSlot {
            fn bind(self, inputs: &EvalInputs<'_>) -> Result<Option<$ty>, Trap> {
                self.data(inputs).first().map($convert).transpose()
            }
        }

        impl Bind<Vec<$ty>> for OperandSlot {
            fn bind(self, inputs: &EvalInputs<'_>) -> Result<Vec<$ty>, Trap> {
                self.data(inputs).iter().map($convert).collect()
            }
        }
    )*};
}

operand_parameters! {
    Int => Datum::int,
    Float => Datum::float,
    bool => |datum| datum.int().map(|value| !value.is_zero()),
    Datum => |datum| Ok(datum.clone()),
}

impl Bind<Type> for ResultSlot {
    fn bind(self, inputs: &EvalInputs<'_>) -> Result<Type, Trap> {
        let range = group_range(
            inputs.kind.results.iter().map(|spec| spec.arity),
            inputs.result_types.len(),
            self.0,
        );
        inputs
            .result_types
            .get(range.start)
            .copied()
            .ok_or_else(|| Trap::fault("lacks a result"))
    }
}

impl Bind<Width> for ResultSlot {
    fn bind(self, inputs: &EvalInputs<'_>) -> Result<Width, Trap> {
        let ty: Type = self.bind(inputs)?;
        let width = inputs
            .context
            .width(ty)
            .filter(|width| (1..=Int::MAX_WIDTH).contains(width));
        width.map(Width).ok_or_else(|| {
            Trap::unsupported(format_args!("gives '{ty}', which cannot be computed with"))
        })
    }
}

impl<T> Bind<T> for AttrSlot<T> {
    fn bind(self, inputs: &EvalInputs<'_>) -> Result<T, Trap> {
        Ok(self.0(inputs.attrs))
    }
}

/// What an `eval` function may return.
#[diagnostic::on_unimplemented(
    message = "`eval` cannot return `{Self}`",
    note = "return an `Int`, `Float`, `bool` or `Datum`, a pair or `Vec` of them, or a `Result` of that and `Trap`"
)]
pub trait Outputs {
    /// One datum for each result.
    fn into_data(self) -> Result<Data, Trap>;
}

impl<T: Into<Datum>> Outputs for T {
    #[inline]
    fn into_data(self) -> Result<Data, Trap> {
        Ok(smallvec![self.into()])
    }
}

impl<A: Into<Datum>, B: Into<Datum>> Outputs for (A, B) {
    fn into_data(self) -> Result<Data, Trap> {
        Ok(smallvec![self.0.into(), self.1.into()])
    }
}

impl<T: Into<Datum>> Outputs for Vec<T> {
    fn into_data(self) -> Result<Data, Trap> {
        Ok(self.into_iter().map(Into::into).collect())
    }
}

impl<T: Outputs> Outputs for Result<T, Trap> {
    #[inline]
    fn into_data(self) -> Result<Data, Trap> {
        self?.into_data()
    }
}
