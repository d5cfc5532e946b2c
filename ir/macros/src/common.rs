//! What several macros need.

use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Attribute, Error, Expr, Ident, Lit, LitStr, Meta, Result};

/// The path of `terrace_ir`, which a user may reach only through the `terrace` facade.
pub(crate) fn core_path() -> TokenStream {
    if let Ok(found) = crate_name("terrace-ir") {
        let core = crate_ident(found, "terrace_ir");
        return quote!(::#core);
    }
    let found = crate_name("terrace").unwrap_or(FoundCrate::Itself);
    let facade = crate_ident(found, "terrace");
    quote!(::#facade::ir)
}

/// What the user's crate calls a dependency, which its manifest may have renamed.
fn crate_ident(found: FoundCrate, own_name: &str) -> Ident {
    match found {
        FoundCrate::Itself => format_ident!("{own_name}"),
        FoundCrate::Name(name) => format_ident!("{name}"),
    }
}

/// The text of an attribute of the form `#[name = "text"]`.
pub(crate) fn string_value(attr: &Attribute) -> Option<String> {
    if let Meta::NameValue(pair) = &attr.meta
        && let Expr::Lit(literal) = &pair.value
        && let Lit::Str(text) = &literal.lit
    {
        return Some(text.value());
    }
    None
}

/// The doc comments among `attrs`, as Markdown.
pub(crate) fn doc_text(attrs: &[Attribute]) -> String {
    let mut lines = Vec::new();
    for attr in attrs {
        if attr.path().is_ident("doc")
            && let Some(line) = string_value(attr)
        {
            lines.push(line.strip_prefix(' ').unwrap_or(&line).to_owned());
        }
    }
    lines.join("\n")
}

/// The value that `#[default]` or `#[default(expression)]` gives.
pub(crate) fn default_value(attr: &Attribute) -> Result<TokenStream> {
    match attr.meta {
        Meta::Path(_) => Ok(quote!(::core::default::Default::default())),
        _ => attr.parse_args::<Expr>().map(|value| quote!(#value)),
    }
}

/// Refuses a name that is not `dialect.something`.
pub(crate) fn check_qualified(name: &LitStr) -> Result<()> {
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
