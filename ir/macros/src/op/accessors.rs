//! The getter and setter of each field, and the slot through which `#[eval]` reads it.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;

use super::model::{Arity, Field, Op, Role};
use super::slot_name;

pub(super) fn expand(op: &Op) -> TokenStream {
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

/// An expression, and the Rust type that goes with it in a signature.
pub(super) struct Typed {
    pub ty: TokenStream,
    pub expr: TokenStream,
}

/// Reads an attribute field from the dictionary `attrs`.
fn attr_reader(core: &TokenStream, field: &Field) -> Typed {
    let Field { name, ty, .. } = field;
    let optional = quote!(#core::support::optional_attr(attrs, #name));
    match (&field.default, field.arity) {
        (Some(default), _) => Typed {
            ty: quote!(#ty),
            expr: quote!(#optional.unwrap_or_else(|| #default)),
        },
        (None, Arity::One) => Typed {
            ty: quote!(#ty),
            expr: quote!(#core::support::required_attr(attrs, #name)),
        },
        (None, _) => Typed {
            ty: quote!(::core::option::Option<#ty>),
            expr: optional,
        },
    }
}

fn getter(op: &Op, field: &Field) -> TokenStream {
    let core = &op.core;
    let ident = &field.ident;
    let doc = doc(field);
    let Typed { ty, expr } = match field.role {
        Role::Operand => list_reader(op, field, quote!(#core::Value), quote!(operands)),
        Role::Result => list_reader(op, field, quote!(#core::Value), quote!(results)),
        Role::Region => list_reader(op, field, quote!(#core::Region), quote!(regions)),
        Role::Successor => successor_reader(op, field),
        Role::Attr => return attr_getter(core, field),
    };
    quote! {
        #[doc = #doc]
        #[inline]
        pub fn #ident(self, ir: &#core::Ir) -> #ty {
            #expr
        }
    }
}

fn attr_getter(core: &TokenStream, field: &Field) -> TokenStream {
    let ident = &field.ident;
    let doc = doc(field);
    let Typed { ty, expr } = attr_reader(core, field);
    quote! {
        #[doc = #doc]
        #[allow(clippy::unnecessary_lazy_evaluations, clippy::unwrap_or_default, clippy::redundant_closure)]
        pub fn #ident(self, ir: &#core::Ir) -> #ty {
            let attrs = ir.attrs(self);
            #expr
        }
    }
}

/// The positions of a field among all the op's operands, results, regions or successors.
fn range(core: &TokenStream, field: &Field) -> TokenStream {
    let index = field.index;
    let list = match field.role {
        Role::Operand => return quote!(ir.operand_range(self, #index)),
        Role::Result => return quote!(ir.result_range(self, #index)),
        Role::Region => quote!(regions),
        Role::Successor => quote!(successors),
        Role::Attr => unreachable!("an attribute is found by its name"),
    };
    quote!(#core::support::part_range(&ir.kind(self).#list, ir.#list(self).len(), #index))
}

/// The position of a field that holds one thing: a constant, unless an earlier field varies in
/// size.
fn position(op: &Op, field: &Field) -> TokenStream {
    let index = field.index;
    let mut earlier = op.fields_of(field.role).take(index);
    if earlier.all(|field| field.arity == Arity::One) {
        return quote!(#index);
    }
    let range = range(&op.core, field);
    quote!(#range.start)
}

/// Reads a field from the slice of `item`s that the method `list` of `Ir` returns.
fn list_reader(op: &Op, field: &Field, item: TokenStream, list: TokenStream) -> Typed {
    let range = range(&op.core, field);
    let position = position(op, field);
    match field.arity {
        Arity::One => Typed {
            ty: item,
            expr: quote!(ir.#list(self)[#position]),
        },
        Arity::Optional => Typed {
            ty: quote!(Option<#item>),
            expr: quote!(ir.#list(self)[#range].first().copied()),
        },
        Arity::Variadic => Typed {
            ty: quote!(&[#item]),
            expr: quote!(&ir.#list(self)[#range]),
        },
    }
}

/// Reads a successor field. A successor is stored apart from its arguments, so it is copied out.
fn successor_reader(op: &Op, field: &Field) -> Typed {
    let core = &op.core;
    let range = range(core, field);
    let position = position(op, field);
    match field.arity {
        Arity::One => Typed {
            ty: quote!(#core::Successor),
            expr: quote!(ir.successor(self, #position)),
        },
        Arity::Optional => Typed {
            ty: quote!(Option<#core::Successor>),
            expr: quote!(#range.next().map(|at| ir.successor(self, at))),
        },
        Arity::Variadic => Typed {
            ty: quote!(Vec<#core::Successor>),
            expr: quote!(#range.map(|at| ir.successor(self, at)).collect()),
        },
    }
}

/// The type in which a caller supplies an operand field, and the slice that `value` of that type
/// makes.
pub(super) fn operand_parameter(core: &TokenStream, arity: Arity, value: &TokenStream) -> Typed {
    match arity {
        Arity::One => Typed {
            ty: quote!(#core::Value),
            expr: quote!(&[#value]),
        },
        Arity::Optional => Typed {
            ty: quote!(Option<#core::Value>),
            expr: quote!(#value.as_slice()),
        },
        Arity::Variadic => Typed {
            ty: quote!(&[#core::Value]),
            expr: quote!(#value),
        },
    }
}

fn setter(op: &Op, field: &Field) -> TokenStream {
    let core = &op.core;
    let Field {
        name, index, ty, ..
    } = field;
    let (ty, body) = match (field.role, field.arity) {
        (Role::Operand, Arity::One) => (
            quote!(#core::Value),
            quote!(ir.set_operand(self, ir.operand_range(self, #index).start, value)),
        ),
        (Role::Operand, arity) => {
            let Typed { ty, expr } = operand_parameter(core, arity, &quote!(value));
            (ty, quote!(ir.set_operand_group(self, #index, #expr)))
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
    let setter = format_ident!("set_{}", field.ident.unraw());
    let doc = format!("Sets `{name}`.");
    quote! {
        #[doc = #doc]
        pub fn #setter(self, ir: &mut #core::Ir, value: #ty) {
            #body;
        }
    }
}

fn slot(op: &Op, field: &Field) -> TokenStream {
    let core = &op.core;
    let index = field.index;
    let slot = slot_name(&field.ident);
    let (ty, value) = match field.role {
        Role::Operand => (quote!(OperandSlot), quote!(OperandSlot(#index))),
        Role::Result => (quote!(ResultSlot), quote!(ResultSlot(#index))),
        Role::Attr => {
            let Typed { ty, expr } = attr_reader(core, field);
            (quote!(AttrSlot<#ty>), quote!(AttrSlot(|attrs| #expr)))
        }
        Role::Region | Role::Successor => return TokenStream::new(),
    };
    quote! {
        #[doc(hidden)]
        #[allow(clippy::unnecessary_lazy_evaluations, clippy::unwrap_or_default, clippy::redundant_closure)]
        pub const #slot: #core::support::#ty = #core::support::#value;
    }
}
