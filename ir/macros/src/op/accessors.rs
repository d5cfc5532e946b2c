//! The getter and setter of each field, and the slot through which `#[eval]` reads it.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;

use super::model::{Arity, Field, Op, Role};
use super::slot_name;

pub fn expand(op: &Op) -> TokenStream {
    op.fields
        .iter()
        .flat_map(|field| [getter(op, field), setter(op, field), slot(op, field)])
        .collect()
}

fn doc(field: &Field) -> String {
    if field.doc.is_empty() {
        format!("The field `{}`.", field.name)
    } else {
        field.doc.clone()
    }
}

/// The type of an attribute field, and the expression that reads it from the dictionary `attrs`.
fn attr_reader(core: &TokenStream, field: &Field) -> (TokenStream, TokenStream) {
    let Field { name, ty, .. } = field;
    match (&field.default, field.arity) {
        (Some(default), _) => (
            quote!(#ty),
            quote!(#core::support::optional_attr(attrs, #name).unwrap_or_else(|| #default)),
        ),
        (None, Arity::One) => (
            quote!(#ty),
            quote!(#core::support::required_attr(attrs, #name)),
        ),
        (None, _) => (
            quote!(::core::option::Option<#ty>),
            quote!(#core::support::optional_attr(attrs, #name)),
        ),
    }
}

fn getter(op: &Op, field: &Field) -> TokenStream {
    let (core, Field { ident, index, .. }, doc) = (&op.core, field, doc(field));
    let part = |list: TokenStream| quote!(#core::support::part_range(&ir.kind(self).#list, ir.#list(self).len(), #index));
    let (item, list, range) = match field.role {
        Role::Operand => (
            quote!(Value),
            quote!(operands),
            quote!(ir.operand_range(self, #index)),
        ),
        Role::Result => (
            quote!(Value),
            quote!(results),
            quote!(ir.result_range(self, #index)),
        ),
        Role::Region => (quote!(Region), quote!(regions), part(quote!(regions))),
        Role::Successor => (
            quote!(Successor),
            quote!(successors),
            part(quote!(successors)),
        ),
        Role::Attr => {
            let (ty, read) = attr_reader(core, field);
            return quote! {
                #[doc = #doc]
                #[allow(clippy::unnecessary_lazy_evaluations, clippy::unwrap_or_default, clippy::redundant_closure)]
                pub fn #ident(self, ir: &#core::Ir) -> #ty {
                    let attrs = ir.attrs(self);
                    #read
                }
            };
        }
    };
    let is_fixed = op
        .fields_of(field.role)
        .take(index + 1)
        .all(|field| field.arity == Arity::One);
    let position = if is_fixed {
        quote!(#index)
    } else {
        quote!(#range.start)
    };
    let item = quote!(#core::#item);
    let (ty, body) = match (field.role, field.arity) {
        (Role::Successor, Arity::One) => (item, quote!(ir.successor(self, #position))),
        (Role::Successor, Arity::Optional) => (
            quote!(Option<#item>),
            quote!(#range.next().map(|at| ir.successor(self, at))),
        ),
        (Role::Successor, Arity::Variadic) => (
            quote!(Vec<#item>),
            quote!(#range.map(|at| ir.successor(self, at)).collect()),
        ),
        (_, Arity::One) => (item, quote!(ir.#list(self)[#position])),
        (_, Arity::Optional) => (
            quote!(Option<#item>),
            quote!(ir.#list(self)[#range].first().copied()),
        ),
        (_, Arity::Variadic) => (quote!(&[#item]), quote!(&ir.#list(self)[#range])),
    };
    quote! {
        #[doc = #doc]
        #[inline]
        pub fn #ident(self, ir: &#core::Ir) -> #ty {
            #body
        }
    }
}

/// The type in which a caller supplies an operand field, and the slice that `value` of that type makes.
pub fn operand_parameter(
    core: &TokenStream,
    arity: Arity,
    value: &TokenStream,
) -> (TokenStream, TokenStream) {
    match arity {
        Arity::One => (quote!(#core::Value), quote!(&[#value])),
        Arity::Optional => (quote!(Option<#core::Value>), quote!(#value.as_slice())),
        Arity::Variadic => (quote!(&[#core::Value]), quote!(#value)),
    }
}

fn setter(op: &Op, field: &Field) -> TokenStream {
    let (
        core,
        Field {
            name, index, ty, ..
        },
    ) = (&op.core, field);
    let (ty, body) = match (field.role, field.arity) {
        (Role::Operand, Arity::One) => (
            quote!(#core::Value),
            quote!(ir.set_operand(self, ir.operand_range(self, #index).start, value)),
        ),
        (Role::Operand, arity) => {
            let (ty, slice) = operand_parameter(core, arity, &quote!(value));
            (ty, quote!(ir.set_operand_group(self, #index, #slice)))
        }
        (Role::Attr, Arity::One) => (
            quote!(#ty),
            quote!(ir.set_attr(self, #name, #core::AttrValue::to_attr(&value))),
        ),
        (Role::Attr, _) => (
            quote!(Option<#ty>),
            quote!(ir.set_attr(self, #name, value.as_ref().map(#core::AttrValue::to_attr))),
        ),
        _ => return TokenStream::new(),
    };
    let (setter, doc) = (
        format_ident!("set_{}", field.ident.unraw()),
        format!("Sets `{name}`."),
    );
    quote! {
        #[doc = #doc]
        pub fn #setter(self, ir: &mut #core::Ir, value: #ty) {
            #body;
        }
    }
}

fn slot(op: &Op, field: &Field) -> TokenStream {
    let (core, index, slot) = (&op.core, field.index, slot_name(&field.ident));
    let (ty, value) = match field.role {
        Role::Operand => (quote!(OperandSlot), quote!(OperandSlot(#index))),
        Role::Result => (quote!(ResultSlot), quote!(ResultSlot(#index))),
        Role::Attr => {
            let (ty, read) = attr_reader(core, field);
            (quote!(AttrSlot<#ty>), quote!(AttrSlot(|attrs| #read)))
        }
        Role::Region | Role::Successor => return TokenStream::new(),
    };
    quote! {
        #[doc(hidden)]
        #[allow(clippy::unnecessary_lazy_evaluations, clippy::unwrap_or_default, clippy::redundant_closure)]
        pub const #slot: #core::support::#ty = #core::support::#value;
    }
}
