//! `#[eval]`: wraps a plain function in the `Eval::evaluate` that fetches its arguments.
//!
//! ```text
//! fn eval(lhs: Int) -> Int   =>   fn evaluate(inputs) { eval(Self::__field_lhs.bind(inputs)?) }
//! ```

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, FnArg, ImplItem, ItemImpl, Pat, Result};

use crate::common::core_path;
use crate::op::slot_name;

/// The expression that reads the field which `parameter` is named after.
fn bind_parameter(
    core: &TokenStream,
    parameter: &FnArg,
    inputs: &TokenStream,
) -> Result<TokenStream> {
    if let FnArg::Typed(typed) = parameter
        && let Pat::Ident(field) = &*typed.pat
    {
        let slot = slot_name(&field.ident);
        let ty = &typed.ty;
        return Ok(quote_spanned! {ty.span()=>
            #core::support::Bind::<#ty>::bind(Self::#slot, #inputs)?
        });
    }
    Err(Error::new_spanned(
        parameter,
        "a parameter of `eval` is named after one of the op's fields",
    ))
}

pub(crate) fn expand(item: TokenStream) -> Result<TokenStream> {
    let item: ItemImpl = syn::parse2(item)?;
    let malformed = || {
        Error::new_spanned(
            &item.self_ty,
            "expected `impl Eval for Op` with the one function `eval`",
        )
    };
    let (_, interface, _) = item.trait_.as_ref().ok_or_else(malformed)?;
    let [ImplItem::Fn(function)] = &item.items[..] else {
        return Err(malformed());
    };
    let core = core_path();
    let op = &item.self_ty;
    let name = &function.sig.ident;
    let inputs = quote!(inputs);
    let mut arguments = Vec::new();
    for parameter in &function.sig.inputs {
        arguments.push(bind_parameter(&core, parameter, &inputs)?);
    }
    let call = quote_spanned! {function.sig.output.span()=>
        #core::support::Outputs::into_data(#name(#(#arguments),*))
    };
    Ok(quote! {
        impl #interface for #op {
            #[allow(unused_variables)]
            fn evaluate(#inputs: &#core::EvalInputs<'_>) -> ::core::result::Result<#core::Data, #core::Trap> {
                #function
                #call
            }
        }
    })
}
