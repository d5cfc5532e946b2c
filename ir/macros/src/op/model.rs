//! An op's definition, read from the macro's input.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{
    Attribute, Error, Expr, ExprLit, GenericArgument, GenericParam, Ident, ItemStruct, Lit, LitStr,
    Path, PathArguments, Result, Token, Type, TypeParamBound, Visibility, parenthesized,
};

use crate::common::{check_qualified, core_path, default_value, doc_text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arity {
    One,
    Optional,
    Variadic,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Operand,
    Result,
    Attr,
    Region,
    Successor,
}

/// What a field says of its value's type.
pub enum Rule {
    /// Any type, or any that passes the constraint.
    Satisfies(Option<Path>),
    Exact(Path),
    Variable(usize),
    Derived(Ident, usize),
}

pub struct Field {
    pub ident: Ident,
    /// The name in the text and in messages.
    pub name: String,
    pub doc: String,
    pub role: Role,
    /// The position among the fields of its role.
    pub index: usize,
    pub arity: Arity,
    pub rule: Rule,
    /// For an attribute, its Rust type.
    pub ty: Type,
    pub default: Option<TokenStream>,
    pub effects: Vec<TokenStream>,
}

#[derive(Default)]
pub struct Settings {
    pub format: Option<LitStr>,
    pub traits: Vec<Ident>,
    pub interfaces: Vec<Path>,
    pub terminator: Option<Path>,
    pub parents: Vec<LitStr>,
    pub default_dialect: Option<LitStr>,
}

pub struct Op {
    pub core: TokenStream,
    pub attrs: Vec<Attribute>,
    pub visibility: Visibility,
    pub name: Ident,
    pub full_name: LitStr,
    pub settings: Settings,
    /// Each type variable with its bound.
    pub variables: Vec<(Ident, Option<Path>)>,
    pub fields: Vec<Field>,
}

struct Arguments(LitStr, Settings);

fn list<T: Parse>(input: ParseStream<'_>) -> Result<Vec<T>> {
    let content;
    parenthesized!(content in input);
    Ok(Punctuated::<T, Token![,]>::parse_terminated(&content)?
        .into_iter()
        .collect())
}

fn assigned<T: Parse>(input: ParseStream<'_>) -> Result<Option<T>> {
    input.parse::<Token![=]>()?;
    input.parse().map(Some)
}

impl Parse for Arguments {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let (name, mut settings) = (input.parse()?, Settings::default());
        check_qualified(&name)?;
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            let key: Ident = input.parse()?;
            match key.to_string().as_str() {
                "format" => settings.format = assigned(input)?,
                "is" => settings.traits.extend(list(input)?),
                "implements" => settings.interfaces.extend(list(input)?),
                "terminator" => settings.terminator = assigned(input)?,
                "parent" => settings.parents.extend(list(input)?),
                "default_dialect" => settings.default_dialect = assigned(input)?,
                _ => {
                    let known =
                        "`format`, `is`, `implements`, `terminator`, `parent` or `default_dialect`";
                    return Err(Error::new(key.span(), format!("expected {known}")));
                }
            }
        }
        Ok(Self(name, settings))
    }
}

/// Splits `Name<Argument>` or `Name`.
fn head(ty: &Type) -> Option<(&Ident, Option<&Type>)> {
    let last = match ty {
        Type::Path(path) => path.path.segments.last()?,
        Type::Group(group) => return head(&group.elem),
        _ => return None,
    };
    match &last.arguments {
        PathArguments::None => Some((&last.ident, None)),
        PathArguments::AngleBracketed(list)
            if let (Some(GenericArgument::Type(argument)), 1) =
                (list.args.first(), list.args.len()) =>
        {
            Some((&last.ident, Some(argument)))
        }
        _ => None,
    }
}

fn role_of(ty: &Type) -> Role {
    match head(ty).map(|(name, _)| name.to_string()).as_deref() {
        Some("Operand") => Role::Operand,
        Some("Def") => Role::Result,
        Some("Region") => Role::Region,
        Some("Successor") => Role::Successor,
        _ => Role::Attr,
    }
}

fn only_bound(bounds: &Punctuated<TypeParamBound, Token![+]>) -> Result<Option<Path>> {
    match bounds.iter().collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [TypeParamBound::Trait(bound)] => Ok(Some(bound.path.clone())),
        _ => Err(Error::new_spanned(
            bounds,
            "expected one constraint, such as `IntLike`",
        )),
    }
}

impl Op {
    pub fn parse(args: TokenStream, item: TokenStream) -> Result<Self> {
        let (Arguments(full_name, settings), item): (_, ItemStruct) =
            (syn::parse2(args)?, syn::parse2(item)?);
        let variables = item.generics.params.iter().map(|param| match param {
            GenericParam::Type(variable) => {
                Ok((variable.ident.clone(), only_bound(&variable.bounds)?))
            }
            _ => Err(Error::new_spanned(
                param,
                "an op can only have type variables",
            )),
        });
        let (variables, fields) = (variables.collect::<Result<_>>()?, Vec::new());
        let (attrs, visibility, name) = (item.attrs, item.vis, item.ident);
        let mut op = Self {
            core: core_path(),
            attrs,
            visibility,
            name,
            full_name,
            settings,
            variables,
            fields,
        };
        item.fields
            .iter()
            .try_for_each(|field| op.add_field(field))?;
        op.check().map(|()| op)
    }

    pub fn fields_of(&self, role: Role) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(move |field| field.role == role)
    }

    fn variable(&self, ty: &Type) -> Option<usize> {
        let (name, None) = head(ty)? else { return None };
        self.variables
            .iter()
            .position(|(variable, _)| variable == name)
    }

    fn rule(&self, ty: &Type) -> Result<Rule> {
        let not_a_variable =
            |ty: &Type| Error::new_spanned(ty, "expected one of the op's type variables");
        match (ty, head(ty)) {
            (Type::Group(group), _) => self.rule(&group.elem),
            (Type::ImplTrait(constraint), _) => only_bound(&constraint.bounds).map(Rule::Satisfies),
            _ if let Some(variable) = self.variable(ty) => Ok(Rule::Variable(variable)),
            (_, Some((function, Some(of)))) => Ok(Rule::Derived(
                function.clone(),
                self.variable(of).ok_or_else(|| not_a_variable(of))?,
            )),
            (Type::Path(exact), Some(_)) => Ok(Rule::Exact(exact.path.clone())),
            _ => Err(Error::new_spanned(
                ty,
                "expected a type variable, a type such as `Index`, or `impl Constraint`",
            )),
        }
    }

    fn add_field(&mut self, source: &syn::Field) -> Result<()> {
        let ident = source
            .ident
            .clone()
            .ok_or_else(|| Error::new_spanned(source, "an op's fields need names"))?;
        let (arity, ty) = match head(&source.ty) {
            Some((wrapper, Some(inner))) if wrapper == "Option" => (Arity::Optional, inner),
            Some((wrapper, Some(inner))) if wrapper == "Vec" && role_of(inner) != Role::Attr => {
                (Arity::Variadic, inner)
            }
            _ => (Arity::One, &source.ty),
        };
        let role = role_of(ty);
        let rule = match (role, head(ty)) {
            (Role::Operand | Role::Result, Some((_, Some(argument)))) => self.rule(argument)?,
            _ => Rule::Satisfies(None),
        };
        let (name, doc, index) = (
            ident.unraw().to_string(),
            doc_text(&source.attrs),
            self.fields_of(role).count(),
        );
        let mut field = Field {
            ident,
            name,
            doc,
            role,
            index,
            arity,
            rule,
            ty: ty.clone(),
            default: None,
            effects: Vec::new(),
        };
        source
            .attrs
            .iter()
            .try_for_each(|mark| self.apply_mark(mark, &mut field))?;
        self.fields.push(field);
        Ok(())
    }

    fn apply_mark(&self, mark: &Attribute, field: &mut Field) -> Result<()> {
        let word = mark
            .path()
            .get_ident()
            .map(Ident::to_string)
            .unwrap_or_default();
        match (word.as_str(), field.role) {
            ("doc", _) => {}
            ("reads", Role::Operand) => field.effects.push(quote!(Read)),
            ("writes", Role::Operand) => field.effects.push(quote!(Write)),
            ("frees", Role::Operand) => field.effects.push(quote!(Free)),
            ("allocates", Role::Result) => field.effects.push(quote!(Allocate)),
            ("default", Role::Attr) if field.arity == Arity::One => {
                field.default = Some(default_value(mark)?)
            }
            ("name", Role::Attr)
                if let Expr::Lit(ExprLit {
                    lit: Lit::Str(name),
                    ..
                }) = &mark.meta.require_name_value()?.value =>
            {
                field.name = name.value();
            }
            ("typed", Role::Attr) if let Some(variable) = self.variable(&mark.parse_args()?) => {
                field.rule = Rule::Variable(variable)
            }
            _ => {
                let known = "an operand takes `reads`, `writes` and `frees`, a result `allocates`, and an attribute \
                             `default`, `name = \"...\"` and `typed(T)`";
                return Err(Error::new_spanned(
                    mark,
                    format!("this mark does not fit this field: {known}"),
                ));
            }
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        for (number, (variable, _)) in self.variables.iter().enumerate() {
            if !self
                .fields
                .iter()
                .any(|field| matches!(field.rule, Rule::Variable(used) if used == number))
            {
                return Err(Error::new(
                    variable.span(),
                    format!("no field has the type `{variable}`"),
                ));
            }
        }
        for role in [Role::Region, Role::Successor] {
            if let Some(second) = self
                .fields_of(role)
                .filter(|field| field.arity != Arity::One)
                .nth(1)
            {
                return Err(Error::new(
                    second.ident.span(),
                    "only one field of this kind can be optional or variadic",
                ));
            }
        }
        let pure = self.settings.traits.iter().find(|marker| *marker == "Pure");
        match pure.filter(|_| self.fields.iter().any(|field| !field.effects.is_empty())) {
            Some(pure) => Err(Error::new(
                pure.span(),
                "an op with effects on its fields is not `Pure`",
            )),
            None => Ok(()),
        }
    }

    /// A field that is always there, and from which the type variable of that number can be read.
    pub fn source_of(&self, variable: usize, usable: impl Fn(&Field) -> bool) -> Option<&Field> {
        let binds =
            |field: &&Field| matches!(field.rule, Rule::Variable(bound) if bound == variable);
        self.fields
            .iter()
            .filter(binds)
            .find(|field| field.arity == Arity::One && usable(field))
    }
}
