//! The printer. Values and blocks are named as MLIR names them, so that its tests carry over.

mod affine;
mod attrs;
mod format;
mod generic;
mod names;
mod ops;
mod types;
mod writer;

use std::fmt;

pub use ops::OpPrinter;
pub use writer::Writer;

use crate::{AffineExpr, AffineMap, Attr, AttrKind, IntegerSet, Ir, Op, Type};

/// How to print IR.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct PrintOptions {
    /// Print every op in generic form. A function that does not verify is printed so in any case.
    pub generic: bool,
    /// Print the location of every op and block argument.
    pub locations: bool,
}

impl Ir {
    /// The text of the root op, after the aliases that it uses.
    pub fn print(&self, options: PrintOptions) -> String {
        let mut writer = Writer::with_aliases();
        writer.reserve_for_data(self.data_bytes(self.members()));
        let mut printer = OpPrinter::new(self, options, writer);
        printer.op(self.root());
        printer.text("\n");
        printer.into_writer().finish()
    }

    /// The size of the dense constants that `ops` hold themselves, as globals do.
    fn data_bytes(&self, ops: impl Iterator<Item = Op>) -> usize {
        let mut bytes = 0;
        for op in ops {
            for (_, attr) in self.attrs(op).entries() {
                if let AttrKind::Dense(elements) = attr.kind() {
                    bytes += elements.bytes().len();
                }
            }
        }
        bytes
    }

    /// The text of one op, with its values named as in the whole function.
    pub fn print_op(&self, op: impl Into<Op>) -> String {
        let mut printer = OpPrinter::new(self, PrintOptions::default(), Writer::default());
        printer.op(op.into());
        printer.into_writer().finish()
    }
}

impl fmt::Display for Ir {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.print(PrintOptions::default()))
    }
}

impl fmt::Debug for Ir {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

macro_rules! display_through_writer {
    ($($ty:ty => $method:ident,)*) => {$(
        impl fmt::Display for $ty {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let mut writer = Writer::default();
                writer.$method(*self);
                f.pad(&writer.finish())
            }
        }

        impl fmt::Debug for $ty {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    )*};
}

display_through_writer! {
    Type => ty,
    Attr => attr,
    AffineExpr => affine_expr,
    AffineMap => affine_map,
    IntegerSet => integer_set,
}
