//! Compiling a format string, and refusing one that would not read back what it prints.

use pest::Parser;
use pest::error::InputLocation;
use pest::iterators::Pair;
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Error, LitStr, Result};

use super::model::{self, Arity, Field, Op, Role};

#[derive(pest_derive::Parser)]
#[grammar = "op/format.pest"]
struct Grammar;

const PUNCTUATION: [&str; 18] = [
    "", " ", "->", ":", ",", "=", "<", ">", "(", ")", "{", "}", "[", "]", "?", "+", "*", "-",
];

struct Compiler<'a> {
    op: &'a Op,
    literal: &'a LitStr,
    text: &'a str,
    /// The fields that have appeared as `$field`.
    shown: Vec<&'a Field>,
    /// The fields whose types have appeared.
    typed: Vec<&'a Field>,
    has_attr_dict: bool,
    in_group: bool,
}

fn includes(fields: &[&Field], field: &Field) -> bool {
    fields.iter().any(|other| other.ident == field.ident)
}

/// The expression for the op's `Format`.
pub(super) fn compile(op: &Op, literal: &LitStr) -> Result<TokenStream> {
    let text = &literal.value();
    let mut compiler = Compiler {
        op,
        literal,
        text,
        shown: Vec::new(),
        typed: Vec::new(),
        has_attr_dict: false,
        in_group: false,
    };
    let pairs = Grammar::parse(Rule::format, text).map_err(|error| {
        let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
        let expected = "expected `literal`, $field, type($field), functional-type($a, $b), \
                        attr-dict or (...)?";
        compiler.error(offset, expected)
    })?;
    let mut directives = Vec::new();
    for pair in pairs {
        if pair.as_rule() != Rule::EOI {
            directives.push(compiler.directive(pair)?);
        }
    }
    compiler.check_complete()?;

    let core = &op.core;
    let attrs = compiler
        .shown
        .iter()
        .filter(|field| field.role == Role::Attr)
        .map(|field| &field.name);
    Ok(quote!({
        #[allow(unused_imports)]
        use #core::definition::{Directive, Field, Format};
        Format { text: #text, directives: &[#(#directives),*], shown_attrs: &[#(#attrs),*] }
    }))
}

impl<'a> Compiler<'a> {
    /// Stable Rust cannot point into a string literal, so the message brings its own caret.
    fn error(&self, offset: usize, message: &str) -> Error {
        let text = self.text.replace('\n', " ");
        let padding = " ".repeat(self.text[..offset].chars().count());
        Error::new(
            self.literal.span(),
            format!("{message}\n{text}\n{padding}^"),
        )
    }

    fn field(&self, pair: &Pair<'_, Rule>) -> Result<&'a Field> {
        let name = &pair.as_str()[1..];
        let fields = &self.op.fields;
        if let Some(field) = fields.iter().find(|field| field.ident.unraw() == name) {
            return Ok(field);
        }
        let known: Vec<String> = fields
            .iter()
            .map(|field| field.ident.unraw().to_string())
            .collect();
        let known = known.join(", ");
        let message = format!("there is no field `{name}`; the fields are {known}");
        Err(self.error(pair.as_span().start(), &message))
    }

    fn typed_field(&mut self, pair: &Pair<'_, Rule>) -> Result<TokenStream> {
        let field = self.field(pair)?;
        let start = pair.as_span().start();
        if includes(&self.typed, field) {
            return Err(self.error(start, "this field's type is given twice"));
        }
        self.typed.push(field);
        let index = field.index;
        match field.role {
            Role::Operand => Ok(quote!(Field::Operand(#index))),
            Role::Result => Ok(quote!(Field::Result(#index))),
            _ => Err(self.error(start, "only operands and results have a type to give")),
        }
    }

    fn shown_field(&mut self, pair: &Pair<'_, Rule>) -> Result<TokenStream> {
        let field = self.field(pair)?;
        let start = pair.as_span().start();
        if includes(&self.shown, field) {
            return Err(self.error(start, "this field appears twice"));
        }
        self.shown.push(field);
        let index = field.index;
        let is_required = field.arity == Arity::One && field.default.is_none();
        match field.role {
            Role::Operand | Role::Attr | Role::Successor if self.in_group && is_required => {
                Err(self.error(
                    start,
                    "a field in an optional group has to be optional, variadic or have a default",
                ))
            }
            Role::Attr if !self.in_group && field.arity == Arity::Optional => Err(self.error(
                start,
                "an optional attribute belongs in a group, as in ($field^)?",
            )),
            Role::Operand => Ok(quote!(Directive::Operand(#index))),
            Role::Attr => Ok(quote!(Directive::Attr(#index))),
            Role::Region => Ok(quote!(Directive::Region(#index))),
            Role::Successor => Ok(quote!(Directive::Successor(#index))),
            Role::Result => Err(self.error(
                start,
                "a result is named before the op; here only its type(...) can appear",
            )),
        }
    }

    fn directive(&mut self, pair: Pair<'_, Rule>) -> Result<TokenStream> {
        match pair.as_rule() {
            Rule::field => self.shown_field(&pair),
            Rule::group => self.group(pair),
            Rule::literal => self.token(&pair),
            Rule::types => {
                let fields = self.typed_fields(pair)?;
                Ok(quote!(Directive::Types(#(#fields),*)))
            }
            Rule::functional_type => {
                let fields = self.typed_fields(pair)?;
                Ok(quote!(Directive::FunctionalType(#(#fields),*)))
            }
            _ => self.attr_dict(&pair),
        }
    }

    fn typed_fields(&mut self, pair: Pair<'_, Rule>) -> Result<Vec<TokenStream>> {
        pair.into_inner()
            .map(|field| self.typed_field(&field))
            .collect()
    }

    fn token(&self, pair: &Pair<'_, Rule>) -> Result<TokenStream> {
        let token = pair.as_str().trim_matches('`');
        let is_word_part = |c: char| c.is_ascii_alphanumeric() || "_.".contains(c);
        let is_word = token.starts_with(char::is_alphabetic) && token.chars().all(is_word_part);
        if !is_word && !PUNCTUATION.contains(&token) {
            let message = "a literal is one keyword or one piece of punctuation";
            return Err(self.error(pair.as_span().start(), message));
        }
        Ok(quote!(Directive::Literal(#token)))
    }

    fn attr_dict(&mut self, pair: &Pair<'_, Rule>) -> Result<TokenStream> {
        if self.in_group || self.has_attr_dict {
            let message = "attr-dict appears once, outside any group";
            return Err(self.error(pair.as_span().start(), message));
        }
        self.has_attr_dict = true;
        Ok(match pair.as_rule() {
            Rule::keyword_attr_dict => quote!(Directive::KeywordAttrDict),
            _ => quote!(Directive::AttrDict),
        })
    }

    fn group(&mut self, group: Pair<'_, Rule>) -> Result<TokenStream> {
        let start = group.as_span().start();
        let mut directives = Vec::new();
        let mut anchors = Vec::new();
        let mut follows_field = false;
        self.in_group = true;
        for pair in group.into_inner() {
            if pair.as_rule() != Rule::anchor {
                follows_field = matches!(pair.as_rule(), Rule::field | Rule::types);
                directives.push(self.directive(pair)?);
            } else if follows_field {
                anchors.push(directives.len() - 1);
            } else {
                return Err(self.error(
                    pair.as_span().start(),
                    "only $field or type($field) can be an anchor",
                ));
            }
        }
        self.in_group = false;
        match anchors[..] {
            [anchor] => Ok(quote!(Directive::Optional(&[#(#directives),*], #anchor))),
            _ => Err(self.error(
                start,
                "an optional group needs one field marked ^, which decides whether it appears",
            )),
        }
    }

    fn is_type_known(&self, field: &Field) -> bool {
        if includes(&self.typed, field) {
            return true;
        }
        // Only its types tell how many values a result field of varying size has.
        if field.role != Role::Operand && field.arity != Arity::One {
            return false;
        }
        let is_written =
            |source: &Field| source.role == Role::Attr || includes(&self.typed, source);
        match field.rule {
            model::Rule::Satisfies(_) => false,
            model::Rule::Exact(_) => true,
            model::Rule::Variable(variable) | model::Rule::Derived(_, variable) => {
                self.op.source_of(variable, is_written).is_some()
            }
        }
    }

    fn check_complete(&self) -> Result<()> {
        let missing = |what: String| {
            Err(Error::new(
                self.literal.span(),
                format!("the format lacks {what}"),
            ))
        };
        for field in &self.op.fields {
            let name = field.ident.unraw();
            if !matches!(field.role, Role::Attr | Role::Result) && !includes(&self.shown, field) {
                return missing(format!("${name}"));
            }
            if matches!(field.role, Role::Operand | Role::Result) && !self.is_type_known(field) {
                return missing(format!(
                    "type(${name}), which cannot be inferred from the types that it gives"
                ));
            }
        }
        if self.has_attr_dict {
            Ok(())
        } else {
            missing("attr-dict, without which other attributes would be lost".to_owned())
        }
    }
}
