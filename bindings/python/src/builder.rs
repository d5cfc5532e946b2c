//! `terrace.Builder`.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping};
use terrace::dialects::func::Func;
use terrace::ir::definition::{Arity, TypeRule};
use terrace::ir::{
    Block, Builder, Context, InsertPoint, Ir, Location, Mapping, Name, Op, OpKind, OpState,
    Position, Source, Successor, Type, Value, counted, did_you_mean,
};

use crate::attrs::{to_attr, to_field};
use crate::entities::{PyBlock, PyOp, PyValue, all_within};
use crate::errors::raise;
use crate::placement::{check_fit, depth_of, height_of};
use crate::store::{Entity, Handle, Scope};
use crate::types::{parse, to_type, to_types};

#[derive(Clone)]
enum Point {
    End(Handle<Block>),
    Before(Handle<Op>),
    After(Handle<Op>),
}

/// Inserts ops, which appear in the order in which they are built.
///
/// `Builder(block)` adds to the end of a block, before its terminator if it has one, and its ops
/// are located at the line of Python that built them. Nothing is verified until the module is.
#[pyclass(name = "Builder", module = "terrace")]
pub struct PyBuilder(Point);

/// The operands of one field.
#[derive(FromPyObject)]
enum Operands {
    #[pyo3(annotation = "Value")]
    One(PyValue),
    #[pyo3(annotation = "Sequence[Value]")]
    Several(Vec<PyValue>),
}

#[derive(FromPyObject)]
enum Target {
    #[pyo3(annotation = "Block")]
    Bare(PyBlock),
    #[pyo3(annotation = "tuple[Block, Sequence[Value]]")]
    WithArguments(PyBlock, Vec<PyValue>),
}

/// What has to be checked before an op is inserted: what it refers to, and how deep it nests.
#[derive(Default)]
struct Requirements {
    values: Vec<Value>,
    successors: Vec<Block>,
    height: usize,
}

impl PyBuilder {
    fn scope(&self) -> &Scope {
        match &self.0 {
            Point::End(block) => &block.scope,
            Point::Before(op) | Point::After(op) => &op.scope,
        }
    }

    fn location(&self, py: Python<'_>) -> PyResult<Location> {
        if let Point::Before(op) | Point::After(op) = &self.0 {
            return op.read(|ir, op| ir.location(op));
        }
        let Ok(frame) = py.import("sys")?.call_method0("_getframe") else {
            return Ok(Location::Unknown);
        };
        let file = Name::new(
            &frame
                .getattr("f_code")?
                .getattr("co_filename")?
                .str()?
                .to_string_lossy(),
        );
        Ok(Location::File(Position {
            file,
            line: frame.getattr("f_lineno")?.extract().unwrap_or(0),
            column: 1,
        }))
    }

    /// Lets `build` insert ops, and return the last of them.
    fn insert(
        &mut self,
        location: Location,
        requirements: &Requirements,
        build: impl FnOnce(&mut Builder<'_>) -> PyResult<Op>,
    ) -> PyResult<PyOp> {
        let scope = self.scope();
        let depth = depth_of(self.scope())?;
        let at = |ir: &mut Ir, point: InsertPoint| {
            let mut builder = Builder::new(ir, point, location);
            for value in &requirements.values {
                value.alive_in(&builder)?;
            }
            check_fit(
                &builder,
                builder.block(),
                depth,
                requirements.height,
                &requirements.successors,
            )?;
            let last = build(&mut builder)?;
            Ok((scope.handle(last), PyOp(scope.op(ir, last))))
        };
        let (placed, op) = match &self.0 {
            Point::End(block) => block.edit(|ir, block| {
                at(
                    ir,
                    ir.terminator(block)
                        .map_or(InsertPoint::End(block), InsertPoint::Before),
                )
            }),
            Point::Before(op) => op.edit(|ir, op| at(ir, InsertPoint::Before(op))),
            Point::After(op) => op.edit(|ir, op| at(ir, InsertPoint::After(op))),
        }?;
        if let Point::After(previous) = &mut self.0 {
            *previous = placed;
        }
        Ok(op)
    }

    fn insert_nested(&mut self, nested: Ir) -> PyResult<PyOp> {
        let requirements = Requirements {
            height: height_of(&nested, nested.root()),
            ..Requirements::default()
        };
        self.insert(Location::Unknown, &requirements, |builder| {
            Ok(builder.insert_nested(nested))
        })
    }

    /// Adds `operands` to `state`, and returns the type of each with the rule of its field.
    fn add_operands(
        &self,
        state: &mut OpState,
        operands: Vec<Operands>,
    ) -> PyResult<Vec<(TypeRule, Type)>> {
        let fields = &state.kind.def().operands;
        let varying = fields
            .iter()
            .filter(|field| field.arity != Arity::One)
            .count();
        let mut groups: Vec<Vec<PyValue>> = (operands.into_iter())
            .map(|group| match group {
                Operands::One(value) => vec![value],
                Operands::Several(values) => values,
            })
            .collect();
        if varying > 1 {
            if groups.len() > fields.len() {
                let names: Vec<_> = fields.iter().map(|field| field.name).collect();
                let message = format!(
                    "'{:?}' takes a value or a list for each of: {}",
                    state.kind,
                    names.join(", ")
                );
                return Err(PyValueError::new_err(message));
            }
            groups.resize(fields.len(), Vec::new());
        }
        for group in &groups {
            state.add_operands(&all_within(group, self.scope())?);
        }
        // Only fields up to the first that varies can be told by position.
        let known = fields
            .iter()
            .position(|field| field.arity != Arity::One)
            .map_or(fields.len(), |first| first + 1);
        let typed = fields[..known]
            .iter()
            .zip(&groups)
            .filter_map(|(field, group)| Some((field.rule, group.first()?)));
        typed
            .map(|(rule, value)| value.0.read(|ir, value| (rule, ir.ty(value))))
            .collect()
    }
}

fn find_kind(context: &Context, name: &str) -> PyResult<OpKind> {
    let registry = context.registry();
    let dialect = registry.dialect(name.split('.').next().unwrap_or_default());
    match registry.op(name) {
        Some(kind) => Ok(kind),
        None if context.allows_unregistered()
            && !name.is_empty()
            && dialect.is_none_or(|it| it.is_partial) =>
        {
            Ok(OpKind::unregistered(name))
        }
        None => {
            let known = registry
                .dialects()
                .flat_map(|dialect| &dialect.ops)
                .map(|kind| kind.name.as_str());
            Err(PyValueError::new_err(format!(
                "there is no op '{name}'{}",
                did_you_mean(name, known)
            )))
        }
    }
}

/// Adds `attrs` to `state`. One whose type is among the op's type `variables` follows that, or else
/// sets it.
fn add_attributes(
    context: &Context,
    state: &mut OpState,
    attrs: &Bound<'_, PyMapping>,
    variables: &mut [Option<Type>],
) -> PyResult<()> {
    for item in attrs.items()? {
        let (name, given): (String, Bound<'_, PyAny>) = item.extract()?;
        let variable = state.kind.attr_spec(&name).and_then(|spec| spec.variable);
        let known = variable.and_then(|variable| variables[variable]);
        let attr = to_field(context, state.kind, &name, &given, known)?;
        if let Some(variable) = variable {
            variables[variable] = known.or(attr.ty());
        }
        state.add_attr(&name, attr);
    }
    Ok(())
}

/// The types of the results that the definition implies, given its type `variables`.
fn infer_results(kind: OpKind, variables: &[Option<Type>]) -> PyResult<Vec<Type>> {
    let unknown = || PyValueError::new_err(format!("'{kind:?}' needs the types of its results"));
    let fixed = kind
        .results
        .iter()
        .filter(|field| field.arity == Arity::One);
    fixed
        .map(|field| field.rule.infer(variables).ok_or_else(unknown))
        .collect()
}

#[pymethods]
impl PyBuilder {
    #[new]
    fn new(block: PyBlock) -> PyResult<Self> {
        block.0.read(|_, _| Self(Point::End(block.0.clone())))
    }

    /// A builder just before `op`, whose location its ops get.
    #[staticmethod]
    fn before(op: &PyOp) -> PyResult<Self> {
        op.placed().map(Point::Before).map(Self)
    }

    /// A builder just after `op`, whose location its ops get.
    #[staticmethod]
    fn after(op: &PyOp) -> PyResult<Self> {
        op.placed().map(Point::After).map(Self)
    }

    /// Inserts the op called `name`.
    ///
    /// An op with several fields of varying length, such as `affine.for`, takes a list of operands
    /// for each. The types of `results` can be left out where the op's definition implies them. Its
    /// regions start without blocks; `regions` gives their number where the definition does not. A
    /// successor is a block, or a block and its arguments.
    #[pyo3(
        signature = (name, operands = Vec::new(), results = None, attrs = None, *, regions = None, successors = Vec::new()),
        text_signature = "($self, name, operands=(), results=None, attrs=None, *, regions=None, successors=())"
    )]
    #[allow(clippy::too_many_arguments)]
    fn create(
        &mut self,
        py: Python<'_>,
        name: &str,
        operands: Vec<Operands>,
        results: Option<Vec<Bound<'_, PyAny>>>,
        attrs: Option<Bound<'_, PyMapping>>,
        regions: Option<u16>,
        successors: Vec<Target>,
    ) -> PyResult<PyOp> {
        let context = self.scope().context();
        let kind = find_kind(&context, name)?;
        let mut state = OpState::new(kind, self.location(py)?);
        let mut typed = self.add_operands(&mut state, operands)?;
        let results = results
            .map(|results| to_types(&context, &results))
            .transpose()?;
        typed.extend(
            kind.results
                .iter()
                .map(|field| field.rule)
                .zip(results.iter().flatten().copied()),
        );
        let mut variables = vec![None; kind.variables.len()];
        for (rule, ty) in typed {
            if let TypeRule::Variable(variable) = rule {
                variables[variable].get_or_insert(ty);
            }
        }
        if let Some(attrs) = attrs {
            add_attributes(&context, &mut state, &attrs, &mut variables)?;
        }
        state.result_types = match results {
            Some(given) => given.into(),
            None => infer_results(kind, &variables)?.into(),
        };
        for target in successors {
            let (block, args) = match target {
                Target::Bare(block) => (block, Vec::new()),
                Target::WithArguments(block, args) => (block, args),
            };
            state.successors.push(Successor::new(
                block.0.within(self.scope())?,
                &all_within(&args, self.scope())?,
            ));
        }

        let regions = regions.map_or(
            kind.regions
                .iter()
                .filter(|field| field.arity == Arity::One)
                .count(),
            usize::from,
        );
        if kind.owns_storage() {
            let is_bare = state.operands.is_empty()
                && state.result_types.is_empty()
                && state.successors.is_empty();
            if !is_bare || regions != kind.regions.len() {
                let regions = counted(kind.regions.len(), "region");
                return Err(PyValueError::new_err(format!(
                    "'{name}' has nothing but attributes and {regions}"
                )));
            }
            return self.insert_nested(Ir::new(&context, state));
        }
        let requirements = Requirements {
            values: state
                .operands
                .iter()
                .chain(state.successors.iter().flat_map(|it| &it.args))
                .copied()
                .collect(),
            successors: state
                .successors
                .iter()
                .map(|successor| successor.block)
                .collect(),
            height: regions.min(1),
        };
        self.insert(state.location, &requirements, |builder| {
            state.regions = (0..regions).map(|_| builder.create_region()).collect();
            Ok(builder.insert(state))
        })
    }

    /// Inserts the ops that `text` spells, and returns the last. Each keyword gives the value of a
    /// `%name`, as in `parse("arith.addi %a, %b : i32", a=x, b=y)`.
    #[pyo3(signature = (text, /, **values))]
    fn parse(
        &mut self,
        py: Python<'_>,
        text: &str,
        values: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<PyOp> {
        // On a line 0 of their own, casts stand for the values. One more keeps a lone module from
        // being taken as the file.
        let mut prelude = String::new();
        let mut given = Vec::new();
        for (name, value) in values.into_iter().flatten() {
            let name: String = name.extract()?;
            let value: PyValue = value.extract()?;
            if name.is_empty()
                || !name
                    .chars()
                    .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
            {
                return Err(PyValueError::new_err(format!(
                    "'{name}' cannot be the name of a value"
                )));
            }
            let ty = value.0.read(|ir, value| ir.ty(value))?;
            prelude += &format!("%{name} = builtin.unrealized_conversion_cast to {ty} ");
            given.push(value.0.within(self.scope())?);
        }
        let text = format!("{prelude}\"builtin.unrealized_conversion_cast\"() : () -> ()\n{text}");
        let sources = [Source::new("<builder>", text).starting_at_line(0)];
        let mut parsed = Ir::parse_unverified(&self.scope().context(), &sources[0])
            .map_err(|error| raise(&error, &sources))?;
        let location = self.location(py)?;
        for op in parsed.descendants(parsed.root()).collect::<Vec<_>>() {
            parsed.set_location(op, location);
        }
        if parsed
            .body()
            .and_then(|body| parsed.ops(body).nth(given.len() + 1))
            .is_none()
        {
            return Err(PyValueError::new_err("the text has no op"));
        }

        let requirements = Requirements {
            values: given,
            height: height_of(&parsed, parsed.root()) - 1,
            ..Requirements::default()
        };
        self.insert(location, &requirements, |builder| {
            let region = builder.create_region();
            builder.clone_region(
                Some(&parsed),
                parsed.body_region(),
                region,
                &mut Mapping::default(),
            );
            let ops: Vec<Op> = builder
                .blocks(region)
                .flat_map(|block| builder.ops(block))
                .collect();
            let (casts, ops) = ops.split_at(requirements.values.len() + 1);
            for (position, &cast) in casts.iter().enumerate() {
                let value = requirements
                    .values
                    .get(position..=position)
                    .unwrap_or_default();
                builder
                    .replace_op(cast, value)
                    .map_err(|error| raise(&error, &sources))?;
            }
            for &op in ops {
                builder.place(op);
            }
            Ok(ops[ops.len() - 1])
        })
    }

    /// Inserts a constant of this type, and returns its value. A number fills all lanes of a
    /// vector.
    fn constant(
        &mut self,
        value: &Bound<'_, PyAny>,
        r#type: &Bound<'_, PyAny>,
    ) -> PyResult<PyValue> {
        let context = self.scope().context();
        let scope = self.scope().clone();
        let ty = to_type(&context, r#type)?;
        let attr = to_attr(&context, value, Some(ty), 0)?;
        let op = self.insert(
            self.location(value.py())?,
            &Requirements::default(),
            |builder| {
                let constant = builder
                    .materialize(attr, ty)
                    .and_then(|value| builder.defining_op(value));
                constant.ok_or_else(|| {
                    PyTypeError::new_err(format!("{attr} cannot be a constant of type '{ty}'"))
                })
            },
        )?;
        op.0.read(|ir, op| PyValue(scope.handle(ir.results(op)[0])))
    }

    /// Inserts a public `func.func` whose `body` has the arguments and no ops yet.
    #[pyo3(
        signature = (name, inputs = Vec::new(), results = Vec::new()),
        text_signature = "($self, name, inputs=(), results=())"
    )]
    fn function(
        &mut self,
        py: Python<'_>,
        name: &str,
        inputs: Vec<Bound<'_, PyAny>>,
        results: Vec<Bound<'_, PyAny>>,
    ) -> PyResult<PyOp> {
        let context = self.scope().context();
        let inputs = to_types(&context, &inputs)?;
        let results = to_types(&context, &results)?;
        // Its type can become an input of the next function, and the parser knows how deep that may
        // go.
        parse(
            &context.clone().with_unregistered(true),
            &Type::function(&inputs, &results).to_string(),
            |it| it.ty(),
        )?;
        self.insert_nested(Func::define(
            &context,
            self.location(py)?,
            name,
            &inputs,
            &results,
        ))
    }

    /// Inserts a copy of `op` with all that it holds. A function may come from any module; any
    /// other op is from the builder's own function.
    #[pyo3(name = "clone")]
    fn insert_copy(&mut self, op: &PyOp) -> PyResult<PyOp> {
        if let Some(nested) = op.0.read(|ir, op| (op == ir.root()).then(|| ir.clone()))? {
            return self.insert_nested(nested);
        }
        let original = op.0.within(self.scope())?;
        let requirements = op.0.read(|ir, op| Requirements {
            successors: ir.successors(op).to_vec(),
            height: height_of(ir, op),
            ..Requirements::default()
        })?;
        self.insert(Location::Unknown, &requirements, |builder| {
            let original = original.alive_in(builder)?;
            Ok(builder.insert_clone(original, &mut Mapping::default()))
        })
    }
}
