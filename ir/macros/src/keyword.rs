//! `#[derive(Keyword)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Fields, ItemEnum, LitStr, Result, Variant};

use crate::common::core_path;

pub fn expand(item: TokenStream) -> Result<TokenStream> {
    let item: ItemEnum = syn::parse2(item)?;
    let (core, name) = (core_path(), &item.ident);
    let spellings = item
        .variants
        .iter()
        .map(spelling)
        .collect::<Result<Vec<_>>>()?;
    let variants = item.variants.iter().map(|variant| &variant.ident);
    Ok(quote! {
        impl #core::Keyword for #name {
            const ALL: &'static [(&'static str, Self)] = &[#((#spellings, Self::#variants)),*];
        }
    })
}

fn spelling(variant: &Variant) -> Result<String> {
    if !matches!(variant.fields, Fields::Unit) {
        return Err(Error::new_spanned(
            &variant.fields,
            "a keyword's variant cannot have fields",
        ));
    }
    if let Some(attr) = variant
        .attrs
        .iter()
        .find(|attr| attr.path().is_ident("keyword"))
    {
        return attr.parse_args::<LitStr>().map(|word| word.value());
    }
    let mut word = String::new();
    for letter in variant.ident.to_string().chars() {
        if letter.is_uppercase() && !word.is_empty() {
            word.push('_');
        }
        word.extend(letter.to_lowercase());
    }
    Ok(word)
}
