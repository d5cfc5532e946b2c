//! `#[eval]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, FnArg, ImplItem, ItemImpl, Pat, Result};

use crate::common::core_path;
use crate::op::slot_name;

pub fn expand(item: TokenStream) -> Result<TokenStream> {
    let item: ItemImpl = syn::parse2(item)?;
    let (Some((_, interface, _)), [ImplItem::Fn(function)]) = (&item.trait_, &item.items[..])
    else {
        return Err(Error::new_spanned(
            &item.self_ty,
            "expected `impl Eval for Op` with the one function `eval`",
        ));
    };
    let (core, op, name) = (core_path(), &item.self_ty, &function.sig.ident);
    let inputs = quote!(inputs);
    let arguments = function.sig.inputs.iter().map(|input| match input {
        FnArg::Typed(typed) if let Pat::Ident(field) = &*typed.pat => {
            let (slot, ty) = (slot_name(&field.ident), &typed.ty);
            Ok(quote_spanned!(ty.span()=> #core::support::Bind::<#ty>::bind(Self::#slot, #inputs)?))
        }
        _ => Err(Error::new_spanned(
            input,
            "a parameter of `eval` is named after one of the op's fields",
        )),
    });
    let arguments = arguments.collect::<Result<Vec<_>>>()?;
    let call = quote_spanned!(function.sig.output.span()=> #core::support::Outputs::into_data(#name(#(#arguments),*)));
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
