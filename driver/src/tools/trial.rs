//! Made-up arguments for a function, and what the function does with them.

use std::fmt;

use fastrand::Rng;
use terrace_dialects::cfg::Ptr;
use terrace_dialects::memref::Buffer;
use terrace_ir::{
    Context, Data, Datum, Diagnostic, Int, Interpreter, Ir, Location, Result, Storage, Trap, Type,
};

/// The size of every dynamic dimension. Most integers are made no larger, so that they serve as loop bounds.
const EXTENT: i64 = 8;
const MAX_ELEMENTS: usize = 1 << 20;
/// How many elements of a memref a message shows.
const SHOWN_ELEMENTS: usize = 8;

#[derive(Clone)]
enum Argument {
    Value(Datum),
    MemRef {
        sizes: Vec<i64>,
        elements: Vec<Datum>,
    },
    /// The same memory as the argument at that position.
    Alias(usize),
}

/// The arguments of one call.
pub(super) struct Trial {
    types: &'static [Type],
    arguments: Vec<Argument>,
}

/// The results of a call, and the elements of each memref after it.
pub(super) struct Observation {
    results: Data,
    memory: Vec<Vec<Datum>>,
}

/// Why a call gave no [`Observation`].
pub(super) enum Failure {
    /// The program is wrong for these arguments.
    Fault(Diagnostic),
    /// The interpreter cannot tell.
    Unknown(String),
}

/// A number or vector. A `wild` one may be anywhere in the range of its type.
fn value(ty: Type, wild: bool, context: &Context, rng: &mut Rng) -> Option<Datum> {
    if let Some(vector) = ty
        .as_vector()
        .filter(|vector| vector.lanes() <= MAX_ELEMENTS)
    {
        return (0..vector.lanes())
            .map(|_| value(vector.element, wild, context, rng))
            .collect::<Option<_>>()
            .map(Datum::Vector);
    }
    let sign = 1 << (context.width(ty)?.clamp(1, 64) - 1);
    match Datum::from_bits(0, ty, context)? {
        Datum::Float(zero) if wild => {
            let edges = [
                0.0,
                -0.0,
                1.0,
                -1.0,
                f64::INFINITY,
                f64::NEG_INFINITY,
                f64::NAN,
                (rng.f64() - 0.5) * 1e20,
            ];
            Some(zero.with_value(rng.choice(edges)?).into())
        }
        Datum::Float(zero) => Some(zero.with_value(rng.f64() * 8.0 - 4.0).into()),
        _ if wild => {
            let edges = [
                0,
                1,
                u64::MAX,
                sign,
                sign - 1,
                rng.i64(-EXTENT..0) as u64,
                rng.u64(..),
                rng.u64(..),
            ];
            Datum::from_bits(rng.choice(edges)?, ty, context)
        }
        _ => Datum::from_bits(rng.i64(0..=EXTENT) as u64, ty, context),
    }
}

/// How many numbers or vectors an argument of type `ty` is made of.
pub(super) fn element_count(ty: Type) -> usize {
    let sizes = ty.as_memref().into_iter().flat_map(|memref| &memref.shape);
    sizes.fold(1, |count, size| {
        count.saturating_mul(size.unwrap_or(EXTENT) as usize)
    })
}

fn argument(ty: Type, wild: bool, context: &Context, rng: &mut Rng) -> Option<Argument> {
    let Some(memref) = ty.as_memref() else {
        return value(ty, wild, context, rng).map(Argument::Value);
    };
    let sizes: Vec<i64> = memref
        .shape
        .iter()
        .map(|size| size.unwrap_or(EXTENT))
        .collect();
    let count = Some(element_count(ty))
        .filter(|&count| count <= MAX_ELEMENTS && memref.layout.is_none())?;
    context.size_of(memref.element)?;
    let elements = (0..count)
        .map(|_| value(memref.element, wild, context, rng))
        .collect::<Option<_>>()?;
    Some(Argument::MemRef { sizes, elements })
}

impl Trial {
    /// Makes up arguments of `types`, or returns the type for which it cannot. With `overlaps`, memrefs of one type
    /// are the same memory.
    pub(super) fn new(
        types: &'static [Type],
        wild: bool,
        overlaps: bool,
        context: &Context,
        rng: &mut Rng,
    ) -> Result<Self, Type> {
        let make = |(position, &ty): (usize, &Type)| match types[..position]
            .iter()
            .position(|&other| other == ty)
        {
            Some(first) if overlaps && ty.as_memref().is_some() => Ok(Argument::Alias(first)),
            _ => argument(ty, wild, context, rng).ok_or(ty),
        };
        Ok(Self {
            types,
            arguments: types
                .iter()
                .enumerate()
                .map(make)
                .collect::<Result<_, _>>()?,
        })
    }

    /// Calls `name`, which now takes `parameters`, and lets it run `steps` ops.
    pub(super) fn run(
        &self,
        module: &Ir,
        name: &str,
        parameters: &[Type],
        steps: u64,
    ) -> Result<Observation, Failure> {
        let mut interpreter = Interpreter::new(module).with_step_limit(steps);
        let lost = |_: Trap| {
            Failure::Fault(Diagnostic::error(
                Location::Unknown,
                "the memory of an argument is gone",
            ))
        };
        let mut data = Vec::<Datum>::new();
        let mut places = Vec::new();
        for (argument, ty) in self.arguments.iter().zip(self.types) {
            let mut place = Vec::new();
            data.push(match argument {
                Argument::Value(datum) => datum.clone(),
                Argument::Alias(first) => data[*first].clone(),
                Argument::MemRef { sizes, elements } => {
                    let element = ty.element().unwrap_or(*ty);
                    let memory = interpreter.memory();
                    let size = module.context().size_of(element).unwrap_or(0) as u64;
                    let address = memory
                        .allocate(size * elements.len() as u64, 64, Storage::Heap)
                        .map_err(lost)?;
                    place.extend(
                        (0..elements.len() as u64).map(|index| (address + index * size, element)),
                    );
                    place
                        .iter()
                        .zip(elements)
                        .try_for_each(|(&(at, ty), datum)| memory.store(at, ty, datum))
                        .map_err(lost)?;
                    Datum::object(Buffer::dense(address, sizes))
                }
            });
            places.push(place);
        }
        let data = if parameters == self.types {
            Some(data)
        } else {
            self.lowered(&data, parameters, module.context())
        };
        let data = data.ok_or_else(|| Failure::Unknown("its signature changed".to_owned()))?;
        let results = interpreter.call(name, &data).map_err(|error| match error {
            _ if interpreter.is_out_of_steps() => {
                Failure::Unknown(format!("it runs more than {steps} ops"))
            }
            _ if interpreter.gave_up() => Failure::Unknown(error.message().to_owned()),
            _ => Failure::Fault(error),
        })?;
        let read = |place: Vec<(u64, Type)>| {
            place
                .into_iter()
                .map(|(at, ty)| interpreter.memory().load(at, ty))
                .collect()
        };
        Ok(Observation {
            results,
            memory: places
                .into_iter()
                .map(read)
                .collect::<Result<_, _>>()
                .map_err(lost)?,
        })
    }

    /// The arguments once memrefs are lowered to the fields of their descriptors, or to bare pointers.
    fn lowered(
        &self,
        data: &[Datum],
        parameters: &[Type],
        context: &Context,
    ) -> Option<Vec<Datum>> {
        let word = |value: i64| {
            (
                Type::index(),
                Datum::from(Int::new(value, context.index_width())),
            )
        };
        let spread = |bare: bool, datum: &Datum, ty: Type| match datum.downcast::<Buffer>() {
            Ok(buffer) => {
                let pointer = (Ptr.into(), word(buffer.address as i64).1);
                let numbers = [buffer.offset]
                    .into_iter()
                    .chain(buffer.sizes.clone())
                    .chain(buffer.strides.clone());
                let is_bare = bare
                    && ty
                        .as_memref()
                        .is_some_and(|memref| memref.dynamic_dims() == 0);
                if is_bare {
                    vec![pointer]
                } else {
                    [pointer.clone(), pointer]
                        .into_iter()
                        .chain(numbers.map(word))
                        .collect()
                }
            }
            Err(_) => vec![(ty, datum.clone())],
        };
        [false, true].into_iter().find_map(|bare| {
            let fields = data
                .iter()
                .zip(self.types)
                .flat_map(|(datum, &ty)| spread(bare, datum, ty));
            let (types, data): (Vec<Type>, Vec<Datum>) = fields.unzip();
            (types == parameters).then_some(data)
        })
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |argument: &Argument| match argument {
            Argument::Value(datum) => datum.to_string(),
            Argument::Alias(first) => format!("the same memory as argument #{first}"),
            Argument::MemRef { sizes, elements } => {
                let shown = &elements[..elements.len().min(SHOWN_ELEMENTS)];
                format!("a memref of sizes {sizes:?} that starts {shown:?}")
            }
        };
        write!(
            f,
            "({})",
            self.arguments
                .iter()
                .map(show)
                .collect::<Vec<_>>()
                .join(", ")
        )
    }
}

/// Whether a pass may turn `before` into `after`. Poison may become anything, and a NaN any other NaN.
fn refines(before: &Datum, after: &Datum) -> bool {
    match (before, after) {
        (Datum::Poison | Datum::Object(_), _) => true,
        (Datum::Float(before), Datum::Float(after)) if before.is_nan() => after.is_nan(),
        (Datum::Vector(before), Datum::Vector(after)) => first_difference(before, after).is_none(),
        _ => before == after,
    }
}

fn first_difference(before: &[Datum], after: &[Datum]) -> Option<usize> {
    before
        .iter()
        .zip(after)
        .position(|(before, after)| !refines(before, after))
}

impl Observation {
    /// Whether [`difference`](Self::difference) can compare the results.
    pub(super) fn has_plain_results(&self) -> bool {
        !self
            .results
            .iter()
            .any(|result| matches!(result, Datum::Object(_)))
    }

    /// What the call did then and what it does `later`, if they differ.
    pub(super) fn difference(&self, later: &Self) -> Option<[String; 2]> {
        if self.has_plain_results() && first_difference(&self.results, &later.results).is_some() {
            return Some([self, later].map(Self::to_string));
        }
        let mut memrefs = self.memory.iter().zip(&later.memory).enumerate();
        let (argument, element) = memrefs
            .find_map(|(at, (before, after))| Some((at, first_difference(before, after)?)))?;
        Some([self, later].map(|it| {
            format!(
                "leaves {} in element {element} of argument #{argument}",
                it.memory[argument][element]
            )
        }))
    }
}

impl fmt::Display for Observation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "returns ({})",
            self.results
                .iter()
                .map(Datum::to_string)
                .collect::<Vec<_>>()
                .join(", ")
        )
    }
}
