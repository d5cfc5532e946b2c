//! The expression that fills in the op's `OpDef`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Path, Result};

use super::format;
use super::model::{Arity, Field, Op, Role, Rule};
use crate::common::doc_text;

pub(super) fn expand(op: &Op) -> Result<TokenStream> {
    let Op {
        core,
        name,
        full_name,
        settings,
        ..
    } = op;
    let doc = doc_text(&op.attrs);
    let traits = &settings.traits;
    let parents = &settings.parents;
    let variables = op.variables.iter().map(|variable| {
        let label = variable.name.to_string();
        let test = type_test(core, variable.constraint.as_ref());
        quote!(#core::definition::TypeVariable { name: #label, test: #test })
    });
    let specs = |role: Role| {
        let specs = op.fields_of(role).map(|field| spec(core, field));
        quote!(::std::vec![#(#specs),*])
    };
    let operands = specs(Role::Operand);
    let results = specs(Role::Result);
    let attrs = specs(Role::Attr);
    let regions = specs(Role::Region);
    let successors = specs(Role::Successor);

    // As iterators, the optional settings give their statement below once or not at all.
    let format = match &settings.format {
        Some(text) => Some(format::compile(op, text)?),
        None => None,
    };
    let format = format.iter();
    let terminator = settings.terminator.iter();
    let default_dialect = settings.default_dialect.iter();
    let interfaces = settings
        .interfaces
        .iter()
        .map(|path| quote_spanned!(path.span()=> add::<#name, dyn #path>()));
    Ok(quote! {
        let mut def = #core::definition::OpDef::new(#full_name, #doc);
        def.traits = ::std::vec![#(#core::Trait::#traits),*];
        def.variables = ::std::vec![#(#variables),*];
        def.operands = #operands;
        def.results = #results;
        def.attrs = #attrs;
        def.regions = #regions;
        def.successors = #successors;
        def.parents = ::std::vec![#(#parents),*];
        #(def.format = Some(#format);)*
        #(def.terminator = Some(<#terminator as #core::OpType>::kind);)*
        #(def.default_dialect = Some(#default_dialect);)*
        #(def.interfaces.#interfaces;)*
        #core::__detect_interfaces!(def, #name);
        #core::OpKind::new(def)
    })
}

fn type_test(core: &TokenStream, constraint: Option<&Path>) -> TokenStream {
    let constraint =
        constraint.map_or_else(|| quote!(#core::definition::AnyType), |path| quote!(#path));
    quote!(#core::definition::TypeTest::of::<#constraint>())
}

fn type_rule(core: &TokenStream, rule: &Rule) -> TokenStream {
    let definition = quote!(#core::definition);
    match rule {
        Rule::Satisfies(constraint) => {
            let test = type_test(core, constraint.as_ref());
            quote!(#definition::TypeRule::Satisfies(#test))
        }
        Rule::Exact(exact) => {
            quote!(#definition::TypeRule::Exact(<#exact as #definition::ExactType>::ty()))
        }
        Rule::Variable(variable) => quote!(#definition::TypeRule::Variable(#variable)),
        Rule::Derived(function, variable) => {
            let function = quote!(<#function as #definition::TypeFunction>);
            quote! {
                #definition::TypeRule::Derived {
                    description: #function::DESCRIPTION,
                    function: #function::apply,
                    variable: #variable,
                }
            }
        }
    }
}

fn spec(core: &TokenStream, field: &Field) -> TokenStream {
    let Field {
        name, ty, effects, ..
    } = field;
    let arity = match field.arity {
        Arity::One => quote!(#core::definition::Arity::One),
        Arity::Optional => quote!(#core::definition::Arity::Optional),
        Arity::Variadic => quote!(#core::definition::Arity::Variadic),
    };
    match field.role {
        Role::Operand | Role::Result => {
            let rule = type_rule(core, &field.rule);
            let effects = quote!(&[#(#core::EffectKind::#effects),*]);
            quote!(#core::definition::ValueSpec { name: #name, arity: #arity, rule: #rule, effects: #effects })
        }
        Role::Region | Role::Successor => {
            quote!(#core::definition::PartSpec { name: #name, arity: #arity })
        }
        Role::Attr => {
            let mut spec = quote!(#core::definition::AttrSpec::of::<#ty>(#name));
            if let Some(default) = &field.default {
                spec.extend(quote!(.optional(Some(<#ty as #core::AttrValue>::to_attr(&#default)))));
            } else if field.arity == Arity::Optional {
                spec.extend(quote!(.optional(None)));
            }
            if let Rule::Variable(variable) = field.rule {
                spec.extend(quote!(.typed(#variable)));
            }
            spec
        }
    }
}
