//! The expression that fills in the op's `OpDef`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Path, Result};

use super::format;
use super::model::{Arity, Field, Op, Role, Rule};
use crate::common::doc_text;

pub fn expand(op: &Op) -> Result<TokenStream> {
    let Op {
        core,
        name,
        full_name,
        settings,
        ..
    } = op;
    let (doc, traits, parents) = (doc_text(&op.attrs), &settings.traits, &settings.parents);
    let variables = op.variables.iter().map(|(variable, bound)| {
        let (label, test) = (variable.to_string(), type_test(core, bound.as_ref()));
        quote!(#core::definition::TypeVariable { name: #label, test: #test })
    });
    let specs = |role: Role| {
        let specs = op.fields_of(role).map(|field| spec(core, field));
        quote!(::std::vec![#(#specs),*])
    };
    let [operands, results, attrs, regions, successors] = [
        Role::Operand,
        Role::Result,
        Role::Attr,
        Role::Region,
        Role::Successor,
    ]
    .map(specs);
    let format = settings
        .format
        .as_ref()
        .map(|text| format::compile(op, text))
        .transpose()?
        .into_iter();
    let (terminator, default_dialect) =
        (settings.terminator.iter(), settings.default_dialect.iter());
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
            let (rule, effects) = (
                type_rule(core, &field.rule),
                quote!(&[#(#core::EffectKind::#effects),*]),
            );
            quote!(#core::definition::ValueSpec { name: #name, arity: #arity, rule: #rule, effects: #effects })
        }
        Role::Region | Role::Successor => {
            quote!(#core::definition::PartSpec { name: #name, arity: #arity })
        }
        Role::Attr => {
            let optional = match &field.default {
                Some(default) => {
                    Some(quote!(.optional(Some(<#ty as #core::AttrValue>::to_attr(&#default)))))
                }
                None => (field.arity == Arity::Optional).then(|| quote!(.optional(None))),
            };
            let typed = if let Rule::Variable(variable) = field.rule {
                Some(quote!(.typed(#variable)))
            } else {
                None
            };
            quote!(#core::definition::AttrSpec::of::<#ty>(#name) #optional #typed)
        }
    }
}
