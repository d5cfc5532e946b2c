//! `#[pass]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Error, Ident, ItemStruct, LitStr, Result, Token};

use crate::common::{core_path, default_value, doc_text};

fn arguments(input: ParseStream<'_>) -> Result<(LitStr, TokenStream)> {
    let name: LitStr = input.parse()?;
    if input.parse::<Option<Token![,]>>()?.is_none() {
        return Ok((name, quote!(Any)));
    }
    let (key, _, anchor): (Ident, Token![=], Ident) =
        (input.parse()?, input.parse()?, input.parse()?);
    match (key == "on", anchor.to_string().as_str()) {
        (true, "any") => Ok((name, quote!(Any))),
        (true, "function") => Ok((name, quote!(Function))),
        (true, "module") => Ok((name, quote!(Module))),
        _ => Err(Error::new_spanned(
            quote!(#key #anchor),
            "expected `on = any`, `on = function` or `on = module`",
        )),
    }
}

pub fn expand(args: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let (pass_name, anchor) = arguments.parse2(args)?;
    let mut item: ItemStruct = syn::parse2(item)?;
    let (mut fields, mut defaults, mut names, mut docs) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for field in &mut item.fields {
        let ident = field
            .ident
            .clone()
            .ok_or_else(|| Error::new_spanned(&field.ty, "an option needs a name"))?;
        let default = field
            .attrs
            .extract_if(.., |attr| attr.path().is_ident("default"))
            .last();
        defaults.push(default.as_ref().map_or_else(
            || Ok(quote!(::core::default::Default::default())),
            default_value,
        )?);
        names.push(ident.unraw().to_string().replace('_', "-"));
        docs.push(doc_text(&field.attrs));
        fields.push(ident);
    }
    let (core, name, doc, indices) = (
        core_path(),
        &item.ident,
        doc_text(&item.attrs),
        0..fields.len(),
    );
    Ok(quote! {
        #item

        #[allow(clippy::derivable_impls)]
        impl ::core::default::Default for #name {
            fn default() -> Self {
                Self { #(#fields: #defaults),* }
            }
        }

        #[allow(unused_variables, unreachable_code)]
        impl #core::pass::Configurable for #name {
            const NAME: &'static str = #pass_name;
            const DOC: &'static str = #doc;
            const ANCHOR: #core::pass::Anchor = #core::pass::Anchor::#anchor;

            fn options() -> ::std::vec::Vec<#core::pass::OptionSpec> {
                let defaults = <Self as ::core::default::Default>::default();
                ::std::vec![#(#core::pass::OptionSpec::new(#names, #docs, &defaults.#fields)),*]
            }

            fn set_option(&mut self, index: usize, text: &str) -> ::core::option::Option<()> {
                match index {
                    #(#indices => self.#fields = #core::pass::OptionValue::parse(text)?,)*
                    _ => return None,
                }
                Some(())
            }

            fn option_texts(&self) -> ::std::vec::Vec<::std::string::String> {
                ::std::vec![#(#core::pass::OptionValue::print(&self.#fields)),*]
            }
        }
    })
}
