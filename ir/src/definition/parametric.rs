//! The types and attributes that dialects define: a name and a list of parameters.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::AttrSpec;
use crate::{Attr, Diagnostic, Name, Parser, Result, Type, TypeKind, Writer};

type Validator = Box<dyn Fn(&[Attr]) -> Result<(), InvalidParameters> + Send + Sync>;

/// A [`ParameterSyntax`] as data.
#[derive(Clone, Copy)]
pub(crate) struct CustomParameterSyntax {
    parse: fn(&mut Parser<'_>) -> Result<Vec<Attr>>,
    print: fn(&[Attr], &mut Writer),
}

impl CustomParameterSyntax {
    pub(crate) fn of<T: ParameterSyntax>() -> Self {
        Self {
            parse: |parser| Ok(T::parse_parameters(parser)?.to_parametric().parameters),
            print: |parameters, writer| {
                if let Some(value) = T::from_parameters(parameters) {
                    value.print_parameters(writer);
                }
            },
        }
    }
}

/// Why a dialect's type or attribute cannot have the parameters that it was given. The parser
/// reports it at the place where they are written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct InvalidParameters {
    reason: String,
}

impl InvalidParameters {
    /// An error that tells the user `reason`.
    pub fn new(reason: impl fmt::Display) -> Self {
        Self {
            reason: reason.to_string(),
        }
    }
}

/// The definition of a dialect's type or attribute.
#[non_exhaustive]
pub struct ParametricDef {
    /// The full name without its sigil, such as `cfg.ptr`.
    pub name: Name,
    /// The documentation, in Markdown.
    pub doc: &'static str,
    /// The parameters.
    pub parameters: Vec<AttrSpec>,
    /// A check of the parameters together.
    pub validator: Option<Validator>,
    pub(crate) syntax: Option<CustomParameterSyntax>,
}

impl ParametricDef {
    /// A definition written `name<first, second>`, or just `name` if there are no parameters.
    pub fn new(name: &str, doc: &'static str, parameters: Vec<AttrSpec>) -> Self {
        Self {
            name: Name::new(name),
            doc,
            parameters,
            validator: None,
            syntax: None,
        }
    }

    /// Parses and validates what follows the name.
    pub fn parse(&'static self, parser: &mut Parser<'_>) -> Result<Parametric> {
        let start = parser.location();
        let parameters = match self.syntax {
            Some(syntax) => (syntax.parse)(parser)?,
            None => self.parse_in_brackets(parser)?,
        };
        if let Some(validate) = &self.validator {
            validate(&parameters).map_err(|error| Diagnostic::error(start, error))?;
        }
        Ok(Parametric {
            def: self,
            parameters,
        })
    }

    fn parse_in_brackets(&self, parser: &mut Parser<'_>) -> Result<Vec<Attr>> {
        let mut parameters = Vec::new();
        for spec in &self.parameters {
            parser.expect(if parameters.is_empty() { "<" } else { "," })?;
            parameters.push((spec.parse)(parser)?);
        }
        if !parameters.is_empty() {
            parser.expect(">")?;
        }
        Ok(parameters)
    }
}

/// One type or attribute of a dialect.
#[derive(Clone)]
pub struct Parametric {
    /// Its definition.
    pub def: &'static ParametricDef,
    /// One attribute for each parameter.
    pub parameters: Vec<Attr>,
}

impl Parametric {
    /// Prints what follows the name.
    pub fn print_parameters(&self, writer: &mut Writer) {
        if let Some(syntax) = self.def.syntax {
            (syntax.print)(&self.parameters, writer);
        } else if !self.parameters.is_empty() {
            let parameters = self.def.parameters.iter().zip(&self.parameters);
            writer.list("<", ">", parameters, |writer, (spec, &value)| {
                (spec.print)(value, writer)
            });
        }
    }

    /// The Rust value, if this is a `T`.
    pub fn get<T: Parameters>(&self) -> Option<T> {
        if !std::ptr::eq(self.def, T::def()) {
            return None;
        }
        T::from_parameters(&self.parameters)
    }
}

impl PartialEq for Parametric {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.def, other.def) && self.parameters == other.parameters
    }
}

impl Eq for Parametric {}

impl Hash for Parametric {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.def.name, &self.parameters).hash(state);
    }
}

impl fmt::Debug for Parametric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.def.name, self.parameters)
    }
}

/// A struct marked [`dialect_type`](crate::dialect_type) or [`dialect_attr`](crate::dialect_attr).
pub trait Parameters: Sized {
    /// The definition.
    fn def() -> &'static ParametricDef;

    /// Stores the fields.
    fn to_parametric(&self) -> Parametric;

    /// Loads the fields.
    fn from_parameters(parameters: &[Attr]) -> Option<Self>;
}

/// A struct marked [`dialect_type`](crate::dialect_type). It converts into a [`Type`], and back
/// with [`Type::get`].
pub trait DialectType: Parameters + Into<Type> {}

impl Type {
    /// The parameters, if this is the dialect type `T`.
    pub fn get<T: DialectType>(self) -> Option<T> {
        if let TypeKind::Dialect(parametric) = self.kind() {
            parametric.get()
        } else {
            None
        }
    }
}

/// Hand-written syntax for what follows the name of a dialect's type or attribute.
pub trait ParameterSyntax: Parameters {
    /// Parses the parameters with their brackets.
    fn parse_parameters(parser: &mut Parser<'_>) -> Result<Self>;

    /// Prints what [`parse_parameters`](Self::parse_parameters) reads.
    fn print_parameters(&self, writer: &mut Writer);
}

/// A check of the parameters of a dialect's type or attribute, made whenever one is parsed.
pub trait Validate: Parameters {
    /// Says what is wrong, if anything.
    fn validate(&self) -> Result<(), InvalidParameters>;
}
