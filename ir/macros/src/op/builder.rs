//! The `build` function.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::Ident;

use super::accessors::operand_parameter;
use super::model::{Arity, Field, Op, Role, Rule};

/// The function's own variables, which no field's name can clash with.
struct Locals {
    builder: Ident,
    state: Ident,
}

pub fn expand(op: &Op) -> TokenStream {
    let core = &op.core;
    let local = |name: &str| Ident::new(name, Span::mixed_site());
    let locals = Locals {
        builder: local("builder"),
        state: local("state"),
    };
    let Locals { builder, state } = &locals;
    let (types, steps): (Vec<_>, Vec<_>) = op
        .fields
        .iter()
        .map(|field| supply(op, field, &locals))
        .unzip();
    let parameters = op
        .fields
        .iter()
        .zip(types)
        .filter_map(|(Field { ident, .. }, ty)| ty.map(|ty| quote!(#ident: #ty)));

    let results: Vec<Arity> = op
        .fields_of(Role::Result)
        .map(|field| field.arity)
        .collect();
    let owns_storage = op.settings.traits.iter().any(|marker| marker == "Isolated")
        && results.is_empty()
        && op.fields_of(Role::Operand).next().is_none();
    let (doc, returned, ending) = if owns_storage {
        let ending = quote!(let nested = #core::Ir::new(#builder.context(), #state); Self(#builder.insert_nested(nested)));
        (
            "Inserts the op. Its regions are empty, and lie in the nested storage of the stand-in that is returned.",
            quote!(Self),
            ending,
        )
    } else if results == [Arity::One] && op.fields_of(Role::Region).next().is_none() {
        (
            "Inserts the op and returns its result.",
            quote!(#core::Value),
            quote!(let op = #builder.insert(#state); #builder.results(op)[0]),
        )
    } else {
        (
            "Inserts the op. Any regions are empty.",
            quote!(Self),
            quote!(Self(#builder.insert(#state))),
        )
    };
    quote! {
        #[doc = #doc]
        #[allow(unused_mut)]
        pub fn build(#builder: &mut #core::Builder<'_>, #(#parameters),*) -> #returned {
            let mut #state = #core::OpState::new(<Self as #core::OpType>::kind(), #builder.current_location());
            #(#steps)*
            #ending
        }
    }
}

/// The type of the field's parameter if it needs one, and the statement that puts the field into the op.
fn supply(op: &Op, field: &Field, locals: &Locals) -> (Option<TokenStream>, TokenStream) {
    let (
        core,
        Field {
            ident, name, ty, ..
        },
        Locals { builder, state },
    ) = (&op.core, field, locals);
    match (field.role, field.arity) {
        (Role::Operand, arity) => {
            let (ty, slice) = operand_parameter(core, arity, &quote!(#ident));
            (Some(ty), quote!(#state.add_operands(#slice);))
        }
        (Role::Attr, Arity::One) if field.default.is_none() => (
            Some(quote!(#ty)),
            quote!(#state.add_attr(#name, #core::AttrValue::to_attr(&#ident));),
        ),
        (Role::Result, Arity::One) => match inferred_type(op, field, builder) {
            Some(ty) => (None, quote!(#state.result_types.push(#ty);)),
            None => (
                Some(quote!(#core::Type)),
                quote!(#state.result_types.push(#ident);),
            ),
        },
        (Role::Result, Arity::Optional) => (
            Some(quote!(Option<#core::Type>)),
            quote!(#state.result_types.extend(#ident);),
        ),
        (Role::Result, Arity::Variadic) => (
            Some(quote!(&[#core::Type])),
            quote!(#state.result_types.extend_from_slice(#ident);),
        ),
        (Role::Region, Arity::One) => {
            (None, quote!(#state.regions.push(#builder.create_region());))
        }
        (Role::Region, _) => (
            Some(quote!(usize)),
            quote!(#state.regions.extend((0..#ident).map(|_| #builder.create_region()));),
        ),
        (Role::Successor, Arity::One) => (
            Some(quote!(impl Into<#core::Successor>)),
            quote!(#state.successors.push(#ident.into());),
        ),
        (Role::Successor, Arity::Optional) => (
            Some(quote!(Option<#core::Successor>)),
            quote!(#state.successors.extend(#ident);),
        ),
        (Role::Successor, Arity::Variadic) => (
            Some(quote!(Vec<#core::Successor>)),
            quote!(#state.successors.extend(#ident);),
        ),
        (Role::Attr, _) => (None, TokenStream::new()),
    }
}

fn inferred_type(op: &Op, result: &Field, builder: &Ident) -> Option<TokenStream> {
    let core = &op.core;
    let variable = |number: usize| {
        let is_parameter = |field: &Field| match field.role {
            Role::Result => field.index < result.index,
            _ => field.default.is_none(),
        };
        let inputs_first = op.source_of(number, |field| {
            field.role != Role::Result && is_parameter(field)
        });
        let source = inputs_first.or_else(|| op.source_of(number, is_parameter))?;
        let ident = &source.ident;
        Some(match source.role {
            Role::Operand => quote!(#builder.ty(#ident)),
            Role::Attr => quote!(#core::support::inferred(#core::AttrValue::to_attr(&#ident).ty())),
            _ => quote!(#ident),
        })
    };
    match &result.rule {
        Rule::Satisfies(_) => None,
        Rule::Exact(exact) => Some(quote!(<#exact as #core::definition::ExactType>::ty())),
        Rule::Variable(number) => variable(*number),
        Rule::Derived(function, number) => {
            variable(*number).map(|from| quote!(#core::support::derived::<#function>(#from)))
        }
    }
}
