//! `#[dialect_type]` and `#[dialect_attr]`: convert between a struct and its list of parameters.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, ItemStruct, LitStr, Result};

use crate::common::{check_qualified, core_path, doc_text};

/// Which of the two is being defined.
pub(crate) enum Role {
    Type,
    Attr,
}

pub(crate) fn expand(args: TokenStream, item: TokenStream, role: Role) -> Result<TokenStream> {
    let full_name: LitStr = syn::parse2(args)?;
    let item: ItemStruct = syn::parse2(item)?;
    check_qualified(&full_name)?;
    let core = core_path();
    let name = &item.ident;
    let doc = doc_text(&item.attrs);
    let members: Vec<_> = item.fields.members().collect();
    let specs = item.fields.iter().zip(&members).map(|(field, member)| {
        let ty = &field.ty;
        let label = member.to_token_stream().to_string();
        quote_spanned!(ty.span()=> #core::definition::AttrSpec::of::<#ty>(#label))
    });
    let indices = 0..members.len();
    let conversions = match role {
        Role::Type => type_conversions(&core, &item, &full_name.value()),
        Role::Attr => attr_conversions(&core, name, &full_name.value()),
    };
    Ok(quote! {
        #item

        impl #core::definition::Parameters for #name {
            fn def() -> &'static #core::definition::ParametricDef {
                static DEF: ::std::sync::LazyLock<#core::definition::ParametricDef> = ::std::sync::LazyLock::new(|| {
                    use #core::support::{Absent as _, probe};
                    let mut def = #core::definition::ParametricDef::new(#full_name, #doc, ::std::vec![#(#specs),*]);
                    probe::<#name, ()>().record_parameter_syntax(&mut def);
                    probe::<#name, ()>().record_validator(&mut def);
                    def
                });
                &DEF
            }

            fn to_parametric(&self) -> #core::Parametric {
                let parameters = ::std::vec![#(#core::AttrValue::to_attr(&self.#members)),*];
                #core::Parametric { def: <Self as #core::definition::Parameters>::def(), parameters }
            }

            #[allow(unused_variables, clippy::init_numbered_fields, clippy::get_first)]
            fn from_parameters(parameters: &[#core::Attr]) -> ::core::option::Option<Self> {
                Some(Self { #(#members: parameters.get(#indices)?.get()?),* })
            }
        }

        #conversions
    })
}

fn type_conversions(core: &TokenStream, item: &ItemStruct, full_name: &str) -> TokenStream {
    let name = &item.ident;
    let is_singleton = item.fields.is_empty();
    let description = format!("a `!{full_name}`");
    let exact = is_singleton.then(|| {
        quote! {
            impl #core::definition::ExactType for #name {
                fn ty() -> #core::Type {
                    static TYPE: ::std::sync::LazyLock<#core::Type> = ::std::sync::LazyLock::new(|| #name {}.into());
                    *TYPE
                }
            }
        }
    });
    quote! {
        impl #core::definition::DialectType for #name {}

        impl ::core::convert::From<#name> for #core::Type {
            fn from(value: #name) -> Self {
                Self::new(#core::TypeKind::Dialect(#core::definition::Parameters::to_parametric(&value)))
            }
        }

        impl #core::definition::Constraint for #name {
            const DESCRIPTION: &'static str = #description;

            fn admits(ty: #core::Type) -> bool {
                ty.get::<Self>().is_some()
            }
        }

        #exact
    }
}

fn attr_conversions(core: &TokenStream, name: &Ident, full_name: &str) -> TokenStream {
    let description = format!("a `#{full_name}`");
    quote! {
        impl #core::AttrValue for #name {
            fn describe() -> ::std::string::String {
                #description.to_owned()
            }

            fn to_attr(&self) -> #core::Attr {
                #core::Attr::new(#core::AttrKind::Dialect(#core::definition::Parameters::to_parametric(self)))
            }

            fn from_attr(attr: #core::Attr) -> ::core::option::Option<Self> {
                if let #core::AttrKind::Dialect(parametric) = attr.kind() { parametric.get() } else { None }
            }

            fn parse(parser: &mut #core::Parser<'_>) -> #core::Result<Self> {
                #core::support::parse_stripped(parser)
            }

            fn print(&self, writer: &mut #core::Writer) {
                #core::definition::Parameters::to_parametric(self).print_parameters(writer);
            }
        }
    }
}
