//! `#[interface]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, ItemTrait, Result};

use crate::common::core_path;

pub fn expand(item: TokenStream) -> Result<TokenStream> {
    let item: ItemTrait = syn::parse2(item)?;
    if !item.generics.params.is_empty() {
        return Err(Error::new_spanned(
            &item.generics,
            "an interface cannot be generic",
        ));
    }
    let (core, name) = (core_path(), &item.ident);
    Ok(quote! {
        #item

        impl<T: #name + 'static> #core::definition::ImplementedBy<T> for dyn #name {
            fn wrap(implementation: T) -> ::std::boxed::Box<Self> {
                ::std::boxed::Box::new(implementation)
            }
        }
    })
}
