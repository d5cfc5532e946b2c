//! What several macros need.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Attribute, Error, Expr, ExprLit, Lit, LitStr, Meta, Result};

/// The path of `terrace_ir`, which a user may reach only through the `terrace` facade.
pub fn core_path() -> TokenStream {
    let path = |found: FoundCrate, own_name: &str| match found {
        FoundCrate::Itself => format_ident!("{own_name}"),
        FoundCrate::Name(name) => format_ident!("{name}"),
    };
    match crate_name("terrace-ir") {
        Ok(found) => {
            let core = path(found, "terrace_ir");
            quote!(::#core)
        }
        Err(_) => {
            let facade = path(
                crate_name("terrace").unwrap_or(FoundCrate::Itself),
                "terrace",
            );
            quote!(::#facade::ir)
        }
    }
}

/// The doc comments among `attrs`, as Markdown.
pub fn doc_text(attrs: &[Attribute]) -> String {
    let lines = attrs
        .iter()
        .filter(|attr| attr.path().is_ident("doc"))
        .filter_map(|attr| match &attr.meta {
            Meta::NameValue(pair)
                if let Expr::Lit(ExprLit {
                    lit: Lit::Str(line),
                    ..
                }) = &pair.value =>
            {
                Some(line.value())
            }
            _ => None,
        });
    lines
        .map(|line| line.strip_prefix(' ').unwrap_or(&line).to_owned())
        .collect::<Vec<_>>()
        .join("\n")
}

/// The value that `#[default]` or `#[default(expression)]` gives.
pub fn default_value(attr: &Attribute) -> Result<TokenStream> {
    match attr.meta {
        Meta::Path(_) => Ok(quote!(::core::default::Default::default())),
        _ => attr.parse_args::<Expr>().map(|value| quote!(#value)),
    }
}

/// Refuses a name that is not `dialect.something`.
pub fn check_qualified(name: &LitStr) -> Result<()> {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let text = name.value();
    if text.contains('.') && text.split('.').all(is_word) {
        Ok(())
    } else {
        Err(Error::new(
            name.span(),
            "a name is `dialect.name`, in letters, digits and underscores",
        ))
    }
}
