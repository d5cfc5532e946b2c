//! `#[interface]`: lets an op's table of interfaces box any implementation of a trait.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, ItemTrait, Result};

use crate::common::core_path;

pub(crate) fn expand(item: TokenStream) -> Result<TokenStream> {
    let item: ItemTrait = syn::parse2(item)?;
    if !item.generics.params.is_empty() {
        return Err(Error::new_spanned(
            &item.generics,
            "an interface cannot be generic",
        ));
    }
    let core = core_path();
    let name = &item.ident;
    Ok(quote! {
        #item

        impl<T: #name + 'static> #core::definition::ImplementedBy<T> for dyn #name {
            fn wrap(implementation: T) -> ::std::boxed::Box<Self> {
                ::std::boxed::Box::new(implementation)
            }
        }
    })
}
