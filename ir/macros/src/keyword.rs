//! `#[derive(Keyword)]`: lists the variants of an enum with their spellings.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Error, Fields, ItemEnum, LitStr, Result, Variant};

use crate::common::core_path;

pub(crate) fn expand(item: TokenStream) -> Result<TokenStream> {
    let item: ItemEnum = syn::parse2(item)?;
    let core = core_path();
    let name = &item.ident;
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
    let is_keyword = |attr: &&Attribute| attr.path().is_ident("keyword");
    if let Some(attr) = variant.attrs.iter().find(is_keyword) {
        return attr.parse_args::<LitStr>().map(|word| word.value());
    }
    Ok(snake_case(&variant.ident.to_string()))
}

fn snake_case(name: &str) -> String {
    let mut word = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && !word.is_empty() {
            word.push('_');
        }
        word.extend(letter.to_lowercase());
    }
    word
}
