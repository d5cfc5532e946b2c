//! `#[op]`: [`model`] reads the definition, and the other modules each write one part of the
//! output.

mod accessors;
mod builder;
mod format;
mod model;
mod table;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Ident, Result};

/// The hidden constant through which `#[eval]` finds the field called `field`.
pub(crate) fn slot_name(field: &Ident) -> Ident {
    format_ident!("__field_{}", field.unraw(), span = field.span())
}

pub(crate) fn expand(args: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let op = model::Op::parse(args, item)?;
    let table = table::expand(&op)?;
    let accessors = accessors::expand(&op);
    let builder = builder::expand(&op);
    let model::Op {
        core,
        attrs,
        visibility,
        name,
        ..
    } = &op;
    Ok(quote! {
        #(#attrs)*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #visibility struct #name(#core::Op);

        #[allow(dead_code, non_upper_case_globals, clippy::too_many_arguments, clippy::wrong_self_convention)]
        impl #name {
            #accessors
            #builder
        }

        impl ::core::convert::From<#name> for #core::Op {
            #[inline]
            fn from(op: #name) -> Self {
                op.0
            }
        }

        impl #core::OpType for #name {
            #[inline]
            fn kind() -> #core::OpKind {
                static KIND: ::std::sync::LazyLock<#core::OpKind> = ::std::sync::LazyLock::new(|| { #table });
                *KIND
            }

            #[inline]
            fn from_op_unchecked(op: #core::Op) -> Self {
                Self(op)
            }
        }
    })
}
