//! The `builtin` dialect: the two ops that the core itself needs, for the parser's top level and
//! for conversions.

use crate::{
    Context, Dialect, Fold, Folded, Ir, Location, Name, OpState, OpType, Result, SymbolName,
    Verify, ensure, op, ops,
};

/// Holds functions, globals and other modules.
#[op(
    "builtin.module",
    format = "($sym_name^)? attr-dict-with-keyword $body",
    is(Isolated, SymbolTable, SingleBlock, NoTerminator, GraphRegions),
    default_dialect = "builtin"
)]
pub struct Module {
    sym_name: Option<SymbolName>,
    sym_visibility: Option<Name>,
    body: Region,
}

impl Verify for Module {
    fn verify(&self, ir: &Ir) -> Result {
        let body = ir.entry_block(self.body(ir));
        ensure!(
            ir,
            *self,
            body.is_some_and(|body| ir.args(body).is_empty()),
            "needs one block without arguments"
        );
        Ok(())
    }
}

impl Ir {
    /// An empty module.
    pub fn module(context: &Context, location: Location) -> Self {
        let mut ir = Self::new(context, OpState::new(Module::kind(), location));
        ir.append_block(ir.body_region(), &[]);
        ir
    }
}

/// Stands between values of different types while a conversion is under way. It has no meaning of its own.
#[op(
    "builtin.unrealized_conversion_cast",
    format = "($inputs^ `:` type($inputs))? `to` type($outputs) attr-dict",
    is(Pure)
)]
pub struct UnrealizedConversionCast {
    inputs: Vec<Operand>,
    outputs: Vec<Def>,
}

/// A cast to the type that a value has, or had before an earlier cast, is that value.
impl Fold for UnrealizedConversionCast {
    fn fold(&self, ir: &Ir) -> Option<Folded> {
        let &[input] = self.inputs(ir) else {
            return None;
        };
        let &[output] = self.outputs(ir) else {
            return None;
        };
        if ir.ty(input) == ir.ty(output) {
            return Some(input.into());
        }
        let earlier = ir.defined_by::<Self>(input)?;
        match (earlier.inputs(ir), earlier.outputs(ir)) {
            (&[original], [_]) if ir.ty(original) == ir.ty(output) => Some(original.into()),
            _ => None,
        }
    }
}

pub(crate) fn dialect() -> Dialect {
    Dialect::new(
        "builtin",
        "Modules, and the cast that conversions leave between types.",
    )
    .with_ops(ops![Module, UnrealizedConversionCast])
}
