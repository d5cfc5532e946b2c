//! A function as something to call, and the checks of its arguments.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use terrace::dialects::memref::AssumeAlignment;
use terrace::prelude::*;

use super::array::{Array, Layout, LayoutError, tuple};
use super::values::Input;
use super::{aliases, bounds};

/// How many sets of sizes an entry remembers to be within bounds.
const MAX_REMEMBERED: usize = 1024;

/// What a function takes at one position.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// Its attribute [`NAME_ATTR`](Self::NAME_ATTR), or else `arg0`, `arg1` and so on.
    pub name: String,
    /// A number, or a memref of numbers that has strides.
    pub ty: Type,
    /// Whether the function may write to it.
    pub is_written: bool,
    is_unaliased: bool,
    alignment: usize,
}

impl Parameter {
    /// The attribute of a function's argument that names it.
    pub const NAME_ATTR: &str = "terrace.name";
}

/// A function of a module that takes and returns numbers and arrays.
pub struct Entry {
    pub(super) module: Ir,
    pub(super) op: Op,
    name: Name,
    parameters: Vec<Parameter>,
    results: &'static [Type],
    /// The integers and sizes of calls that stay within bounds.
    within_bounds: Mutex<HashSet<Vec<i64>>>,
}

/// Why inputs do not fit an [`Entry`].
#[derive(Debug, thiserror::Error)]
pub enum ArgumentError {
    #[error("'{function}' takes {}, not {found}", counted(*wanted, "argument"))]
    Count {
        function: Name,
        wanted: usize,
        found: usize,
    },
    /// `argument` is its [description](Entry::describe).
    #[error("{argument} {mismatch}")]
    Unfit {
        argument: String,
        mismatch: Mismatch,
    },
}

/// What is wrong with one argument. It reads as the end of a sentence about that.
#[derive(Debug, thiserror::Error)]
pub enum Mismatch {
    #[error("is of another type")]
    Type,
    #[error(transparent)]
    Layout(#[from] LayoutError),
    #[error("is read-only, but the function writes to it")]
    ReadOnly,
    #[error("is not aligned to the {0} bytes that the function assumes")]
    Misaligned(usize),
    #[error("overlaps '{0}', but the function takes them to be distinct")]
    Overlaps(String),
    #[error(
        "has the shape {}, but the access{place} reaches {subscript} in dimension {dimension}",
        tuple(shape)
    )]
    OutOfBounds {
        shape: Vec<i64>,
        place: String,
        subscript: i128,
        dimension: usize,
    },
}

/// Inputs that have passed [`Entry::check`].
pub struct Arguments<'a> {
    pub(super) entry: &'a Entry,
    pub(super) checked: Vec<Checked<'a>>,
}

pub(super) enum Checked<'a> {
    Number(&'a Datum),
    Array(&'a Array, Layout),
}

impl Entry {
    /// The function called `name` in the verified `module`. Without a name it is the only public
    /// one, or else `main`.
    pub fn new(module: Ir, name: Option<&str>) -> Result<Self> {
        let (op, name) = find(&module, name)?;
        let function = module.nested(op).expect("only functions are found");
        let signature = function
            .signature(function.root())
            .expect("only functions are found");
        let error = |why: String| {
            Diagnostic::error(
                module.location(op),
                format_args!("cannot call '{name}': {why}"),
            )
        };
        let body = function
            .body()
            .ok_or_else(|| error("it is only declared".to_owned()))?;
        let is_number = |ty: Type| Datum::from_bits(0, ty, module.context()).is_some();
        let is_array = |ty: Type| {
            ty.as_memref()
                .is_some_and(|ty| is_number(ty.element) && ty.strided().is_some())
        };
        if let Some(ty) = signature
            .inputs
            .iter()
            .chain(&signature.results)
            .find(|&&ty| !is_number(ty) && !is_array(ty))
        {
            return Err(error(format!(
                "'{ty}' is no number and no strided memref of numbers"
            )));
        }
        if signature.results.iter().any(|&ty| is_array(ty))
            && let Some(place) =
                aliases::find_returned(&module, |ir, op| ir.has_trait(op, Trait::AllocatesStack))
        {
            return Err(error("it may return memory of its stack".to_owned())
                .with_note(place, "allocated here"));
        }
        let attrs: Vec<Dictionary> = module
            .attr(op, "arg_attrs")
            .and_then(Attr::get)
            .unwrap_or_default();
        let parameter = |(position, &arg): (usize, &Value)| {
            let attrs = attrs.get(position).copied().unwrap_or_default();
            let ty = function.ty(arg);
            let name = attrs.get(Parameter::NAME_ATTR).and_then(Attr::get::<Name>);
            let promises = function.find_all::<AssumeAlignment>().into_iter();
            let promises = promises.filter(|promise| promise.source(function) == arg);
            Parameter {
                name: name.map_or_else(|| format!("arg{position}"), |name| name.to_string()),
                ty,
                is_written: is_array(ty) && aliases::may_write(&module, function, arg),
                is_unaliased: attrs.get("llvm.noalias").is_some(),
                alignment: promises
                    .map(|promise| promise.alignment(function) as usize)
                    .max()
                    .unwrap_or(1),
            }
        };
        let parameters = function
            .args(body)
            .iter()
            .enumerate()
            .map(parameter)
            .collect();
        Ok(Self {
            module,
            op,
            name,
            parameters,
            results: &signature.results,
            within_bounds: Mutex::default(),
        })
    }

    /// The function's name.
    pub fn name(&self) -> &'static str {
        self.name.as_str()
    }

    /// What it takes.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// What it returns.
    pub fn results(&self) -> &'static [Type] {
        self.results
    }

    /// The dialects and settings of its module.
    pub fn context(&self) -> &Context {
        self.module.context()
    }

    /// Checks `inputs` against the parameters' types, against what the function writes and takes to
    /// be distinct, and against every affine subscript that it is sure to use.
    pub fn check<'a>(&'a self, inputs: &'a [Input]) -> Result<Arguments<'a>, ArgumentError> {
        if inputs.len() != self.parameters.len() {
            return Err(ArgumentError::Count {
                function: self.name,
                wanted: self.parameters.len(),
                found: inputs.len(),
            });
        }
        let mut checked = Vec::new();
        for (parameter, input) in self.parameters.iter().zip(inputs) {
            checked.push(
                self.check_one(parameter, input)
                    .map_err(|mismatch| self.unfit(parameter, mismatch))?,
            );
        }
        self.check_overlap(inputs)?;
        self.check_bounds(inputs)?;
        Ok(Arguments {
            entry: self,
            checked,
        })
    }

    /// The start of a sentence about the argument for `parameter`.
    pub fn describe(&self, parameter: &Parameter) -> String {
        let Parameter { name, ty, .. } = parameter;
        format!("the argument '{name}' of '{}', of type {ty},", self.name)
    }

    fn unfit(&self, parameter: &Parameter, mismatch: Mismatch) -> ArgumentError {
        ArgumentError::Unfit {
            argument: self.describe(parameter),
            mismatch,
        }
    }

    fn check_one<'a>(
        &self,
        parameter: &Parameter,
        input: &'a Input,
    ) -> Result<Checked<'a>, Mismatch> {
        let has_type = |number: &Datum| {
            number
                .bits()
                .and_then(|bits| Datum::from_bits(bits, parameter.ty, self.context()))
                .as_ref()
                == Some(number)
        };
        match (input, parameter.ty.as_memref()) {
            (Input::Number(number), None) if has_type(number) => Ok(Checked::Number(number)),
            (Input::Array(array), Some(ty))
                if self.context().size_of(ty.element) == Some(array.element_bytes) =>
            {
                let layout = array.layout(ty)?;
                if parameter.is_written && !array.is_writable {
                    return Err(Mismatch::ReadOnly);
                }
                if !array.address.is_multiple_of(parameter.alignment) {
                    return Err(Mismatch::Misaligned(parameter.alignment));
                }
                Ok(Checked::Array(array, layout))
            }
            _ => Err(Mismatch::Type),
        }
    }

    fn check_overlap(&self, inputs: &[Input]) -> Result<(), ArgumentError> {
        let arguments = || self.parameters.iter().zip(inputs);
        for (parameter, input) in arguments().filter(|(parameter, _)| parameter.is_unaliased) {
            let Input::Array(array) = input else { continue };
            for (other, other_input) in arguments() {
                if let Input::Array(other_array) = other_input
                    && !std::ptr::eq(parameter, other)
                    && (parameter.is_written || other.is_written)
                    && array.may_overlap(other_array)
                {
                    return Err(self.unfit(parameter, Mismatch::Overlaps(other.name.clone())));
                }
            }
        }
        Ok(())
    }

    fn check_bounds(&self, inputs: &[Input]) -> Result<(), ArgumentError> {
        let mut key = Vec::new();
        for input in inputs {
            match input {
                Input::Number(number) => key.extend(number.int().ok().map(Int::signed)),
                Input::Array(array) => key.extend(&array.shape),
            }
        }
        let remembered = || {
            self.within_bounds
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        if inputs.iter().all(|input| matches!(input, Input::Number(_)))
            || remembered().contains(&key)
        {
            return Ok(());
        }
        let function = self
            .module
            .nested(self.op)
            .expect("only functions are found");
        if let Some(overrun) = bounds::find_overrun(&self.module, function, inputs) {
            let place = overrun
                .location
                .position()
                .map(|position| format!(" at {position}"))
                .unwrap_or_default();
            let mismatch = Mismatch::OutOfBounds {
                shape: overrun.shape.to_vec(),
                place,
                subscript: overrun.subscript.into(),
                dimension: overrun.dimension,
            };
            return Err(self.unfit(&self.parameters[overrun.position], mismatch));
        }
        let mut remembered = remembered();
        if remembered.len() == MAX_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(key);
        Ok(())
    }
}

fn find(module: &Ir, name: Option<&str>) -> Result<(Op, Name)> {
    let members = module.members();
    let is_function = |&op: &Op| {
        module
            .nested(op)
            .is_some_and(|it| it.implements::<dyn FunctionLike>(it.root()))
    };
    let functions: Vec<(Op, Name)> = members
        .filter(is_function)
        .filter_map(|op| Some((op, module.symbol_name(op)?)))
        .collect();
    let public: Vec<_> = functions
        .iter()
        .filter(|&&(op, _)| module.is_public(op))
        .collect();
    let wanted = match (name, &public[..]) {
        (None, &[&only]) => return Ok(only),
        _ => name.map_or("main", |name| name.trim_start_matches('@')),
    };
    functions
        .iter()
        .copied()
        .find(|(_, name)| name.as_str() == wanted)
        .ok_or_else(|| {
            let names: Vec<&str> = functions.iter().map(|(_, name)| name.as_str()).collect();
            let message = match name {
                None if names.is_empty() => "there is no function".to_owned(),
                None => format!("name one of the functions: {}", names.join(", ")),
                Some(_) => format!(
                    "there is no function '{wanted}'{}",
                    did_you_mean(wanted, names)
                ),
            };
            Diagnostic::error(module.location(module.root()), message)
        })
}
