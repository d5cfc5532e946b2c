//! Made-up arguments for a function, and what the function does with them.

use std::fmt;

use fastrand::Rng;
use terrace_dialects::cfg::Ptr;
use terrace_dialects::memref::Buffer;
use terrace_ir::{
    Context, Data, Datum, Diagnostic, Int, Interpreter, Ir, Location, Memory, Result, Storage,
    Trap, Type,
};

/// The size of every dynamic dimension. Most integers are made no larger, so that they serve as
/// loop bounds.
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

/// Which numbers are made up.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Numbers {
    /// Small ones, which can serve as loop bounds.
    Small,
    /// Any in the range of their type, and often those at its edges.
    Extreme,
}

/// Whether memrefs of one type are the same memory.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aliasing {
    Distinct,
    Same,
}

/// What a call did before a pass and what it does after, in words.
pub(super) struct Difference {
    pub before: String,
    pub after: String,
}

/// How a lowered function takes a memref.
#[derive(Clone, Copy, PartialEq)]
enum Convention {
    /// As the fields of its descriptor.
    Descriptor,
    /// As one pointer, if its shape is static.
    BarePointer,
}

/// Where the elements of an argument lie in the interpreter's memory. A number has none.
#[derive(Default)]
struct Cells {
    addresses: Vec<u64>,
    element: Option<Type>,
}

/// Why a call gave no [`Observation`].
pub(super) enum Failure {
    /// The program is wrong for these arguments.
    Fault(Diagnostic),
    /// The interpreter cannot tell.
    Unknown(String),
}

/// A number or vector.
fn value(ty: Type, numbers: Numbers, context: &Context, rng: &mut Rng) -> Option<Datum> {
    if let Some(vector) = ty
        .as_vector()
        .filter(|vector| vector.lanes() <= MAX_ELEMENTS)
    {
        return (0..vector.lanes())
            .map(|_| value(vector.element, numbers, context, rng))
            .collect::<Option<_>>()
            .map(Datum::Vector);
    }
    let sign = 1 << (context.width(ty)?.clamp(1, 64) - 1);
    match Datum::from_bits(0, ty, context)? {
        Datum::Float(zero) if numbers == Numbers::Extreme => {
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
        _ if numbers == Numbers::Extreme => {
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

fn argument(ty: Type, numbers: Numbers, context: &Context, rng: &mut Rng) -> Option<Argument> {
    let Some(memref) = ty.as_memref() else {
        return value(ty, numbers, context, rng).map(Argument::Value);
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
        .map(|_| value(memref.element, numbers, context, rng))
        .collect::<Option<_>>()?;
    Some(Argument::MemRef { sizes, elements })
}

impl Trial {
    /// Makes up arguments of `types`, or returns the type for which it cannot.
    pub(super) fn new(
        types: &'static [Type],
        numbers: Numbers,
        aliasing: Aliasing,
        context: &Context,
        rng: &mut Rng,
    ) -> Result<Self, Type> {
        let mut arguments = Vec::new();
        for (position, &ty) in types.iter().enumerate() {
            let may_alias = aliasing == Aliasing::Same && ty.as_memref().is_some();
            arguments.push(
                match types[..position].iter().position(|&other| other == ty) {
                    Some(first) if may_alias => Argument::Alias(first),
                    _ => argument(ty, numbers, context, rng).ok_or(ty)?,
                },
            );
        }
        Ok(Self { types, arguments })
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
        let mut data: Vec<Datum> = Vec::new();
        let mut all_cells = Vec::new();
        for (argument, &ty) in self.arguments.iter().zip(self.types) {
            let mut cells = Cells::default();
            data.push(match argument {
                Argument::Value(datum) => datum.clone(),
                Argument::Alias(first) => data[*first].clone(),
                Argument::MemRef { sizes, elements } => {
                    let address = cells
                        .fill(interpreter.memory(), module.context(), ty, elements)
                        .map_err(lost)?;
                    Datum::object(Buffer::dense(address, sizes))
                }
            });
            all_cells.push(cells);
        }
        if parameters != self.types {
            let lowered = self.lowered(&data, parameters, module.context());
            data = lowered.ok_or_else(|| Failure::Unknown("its signature changed".to_owned()))?;
        }

        let results = interpreter.call(name, &data).map_err(|error| {
            if interpreter.is_out_of_steps() {
                Failure::Unknown(format!("it runs more than {steps} ops"))
            } else if interpreter.gave_up() {
                Failure::Unknown(error.message().to_owned())
            } else {
                Failure::Fault(error)
            }
        })?;
        let mut memory = Vec::new();
        for cells in &all_cells {
            memory.push(cells.read(interpreter.memory()).map_err(lost)?);
        }
        Ok(Observation { results, memory })
    }

    /// The arguments once memrefs are lowered, by the convention that gives these `parameters`.
    fn lowered(
        &self,
        data: &[Datum],
        parameters: &[Type],
        context: &Context,
    ) -> Option<Vec<Datum>> {
        for convention in [Convention::Descriptor, Convention::BarePointer] {
            let arguments = data.iter().zip(self.types);
            let fields = arguments.flat_map(|(datum, &ty)| convention.fields(datum, ty, context));
            let (types, data): (Vec<Type>, Vec<Datum>) = fields.unzip();
            if types == parameters {
                return Some(data);
            }
        }
        None
    }
}

impl Convention {
    /// The type and value of each parameter that stands for one argument.
    fn fields(self, datum: &Datum, ty: Type, context: &Context) -> Vec<(Type, Datum)> {
        let Ok(buffer) = datum.downcast::<Buffer>() else {
            return vec![(ty, datum.clone())];
        };
        let word = |value: i64| Datum::from(Int::new(value, context.index_width()));
        let pointer = (Ptr.into(), word(buffer.address as i64));
        let is_static = ty
            .as_memref()
            .is_some_and(|memref| memref.dynamic_dims() == 0);
        if self == Self::BarePointer && is_static {
            return vec![pointer];
        }
        let mut fields = vec![pointer.clone(), pointer];
        for &number in [buffer.offset]
            .iter()
            .chain(&buffer.sizes)
            .chain(&buffer.strides)
        {
            fields.push((Type::index(), word(number)));
        }
        fields
    }
}

impl Cells {
    /// Allocates a memref of type `ty` that holds `elements`, and returns its address.
    fn fill(
        &mut self,
        memory: &mut Memory,
        context: &Context,
        ty: Type,
        elements: &[Datum],
    ) -> Result<u64, Trap> {
        let element = *self.element.insert(ty.element().unwrap_or(ty));
        let size = context.size_of(element).unwrap_or(0) as u64;
        let start = memory.allocate(size * elements.len() as u64, 64, Storage::Heap)?;
        for (index, datum) in (0..).zip(elements) {
            let address = start + index * size;
            memory.store(address, element, datum)?;
            self.addresses.push(address);
        }
        Ok(start)
    }

    fn read(&self, memory: &mut Memory) -> Result<Vec<Datum>, Trap> {
        let Some(element) = self.element else {
            return Ok(Vec::new());
        };
        self.addresses
            .iter()
            .map(|&address| memory.load(address, element))
            .collect()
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

/// Whether a pass may turn `before` into `after`. Poison may become anything, and a NaN any other
/// NaN.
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
    pub(super) fn difference(&self, later: &Self) -> Option<Difference> {
        if self.has_plain_results() && first_difference(&self.results, &later.results).is_some() {
            return Some(Difference {
                before: self.to_string(),
                after: later.to_string(),
            });
        }
        for (argument, (before, after)) in self.memory.iter().zip(&later.memory).enumerate() {
            if let Some(element) = first_difference(before, after) {
                let leaves = |value: &Datum| {
                    format!("leaves {value} in element {element} of argument #{argument}")
                };
                return Some(Difference {
                    before: leaves(&before[element]),
                    after: leaves(&after[element]),
                });
            }
        }
        None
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
