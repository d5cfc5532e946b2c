//! `#[pass]`: gives a struct its name in pipelines, and makes its fields the options.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Field, Ident, ItemStruct, LitStr, Result, Token};

use crate::common::{core_path, default_value, doc_text};

/// What stands in the parentheses of `#[pass(...)]`.
struct Arguments {
    pass_name: LitStr,
    /// A variant of `Anchor`.
    anchor: TokenStream,
}

impl Parse for Arguments {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let pass_name = input.parse()?;
        let anchor = match input.parse::<Option<Token![,]>>()? {
            Some(_) => parse_anchor(input)?,
            None => quote!(Any),
        };
        Ok(Self { pass_name, anchor })
    }
}

/// `on = any`, `on = function` or `on = module`.
fn parse_anchor(input: ParseStream<'_>) -> Result<TokenStream> {
    let key: Ident = input.parse()?;
    input.parse::<Token![=]>()?;
    let anchor: Ident = input.parse()?;
    match (key.to_string().as_str(), anchor.to_string().as_str()) {
        ("on", "any") => Ok(quote!(Any)),
        ("on", "function") => Ok(quote!(Function)),
        ("on", "module") => Ok(quote!(Module)),
        _ => Err(Error::new_spanned(
            quote!(#key #anchor),
            "expected `on = any`, `on = function` or `on = module`",
        )),
    }
}

/// Removes the `#[default]` marks of `field`, and returns the value that it starts with.
fn take_default(field: &mut Field) -> Result<TokenStream> {
    let marks = field
        .attrs
        .extract_if(.., |attr| attr.path().is_ident("default"));
    match marks.last() {
        Some(mark) => default_value(&mark),
        None => Ok(quote!(::core::default::Default::default())),
    }
}

pub(crate) fn expand(args: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let Arguments { pass_name, anchor } = syn::parse2(args)?;
    let mut item: ItemStruct = syn::parse2(item)?;
    let mut fields = Vec::new();
    let mut defaults = Vec::new();
    let mut names = Vec::new();
    let mut docs = Vec::new();
    for field in &mut item.fields {
        let ident = field
            .ident
            .clone()
            .ok_or_else(|| Error::new_spanned(&field.ty, "an option needs a name"))?;
        defaults.push(take_default(field)?);
        names.push(ident.unraw().to_string().replace('_', "-"));
        docs.push(doc_text(&field.attrs));
        fields.push(ident);
    }
    let core = core_path();
    let name = &item.ident;
    let doc = doc_text(&item.attrs);
    let indices = 0..fields.len();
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
