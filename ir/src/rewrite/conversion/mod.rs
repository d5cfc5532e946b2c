//! Dialect conversion: replacing every illegal op and type, or saying which op is left.
//!
//! There is no rollback, so a lowering edits the IR as any pattern does. Where a converted value
//! meets an op that is not converted yet, an `unrealized_conversion_cast` stands between them. The
//! casts cancel once both sides are done, so the order in which ops are lowered does not matter.

mod converter;
mod types;

pub use converter::Converter;
use rustc_hash::FxHashMap;
use types::TypeRules;

use crate::builtin::UnrealizedConversionCast as Cast;
use crate::{
    BranchLike, CallLike, Diagnostic, FunctionLike, Ir, Op, OpKind, OpType, Result, Trait, Type,
};

/// How long a chain of lowerings may be, in which each builds ops that the next must replace.
const MAX_ROUNDS: usize = 16;
/// How many further illegal ops an error lists.
const MAX_NOTES: usize = 8;

type Lowering<'a> = Box<dyn Fn(Op, &mut Converter<'_>) -> Result + Send + Sync + 'a>;
type Legality<'a> = Box<dyn Fn(&Ir, Op) -> Option<bool> + Send + Sync + 'a>;

/// What must go, and how to replace it.
///
/// An op is illegal if it mentions a type that converts, if a rule says so, or if no rule speaks of
/// it and it has a lowering. Of several rules for one op or type, the last wins.
///
/// Functions, calls, branches, yields and structured control flow only pass values along, so their
/// types are converted with no lowering of yours.
///
/// ```
/// use terrace_ir::prelude::*;
/// use terrace_ir::rewrite::Conversion;
///
/// /// Reads a wide register.
/// #[op("wide.read", format = "attr-dict")]
/// pub struct ReadWide { result: Def<I64> }
///
/// /// Reads half of it.
/// #[op("narrow.read", format = "attr-dict")]
/// pub struct ReadHalf { result: Def<I32> }
///
/// let mut registry = Registry::default();
/// registry.add_dialect(Dialect::new("wide", "").with_ops(ops![ReadWide]));
/// let mut module = Ir::parse(&Context::new(registry), &Source::new("example.mlir", "%x = wide.read"))?;
/// Conversion::default()
///     .illegal_by_default()
///     .legal_dialect("narrow")
///     .with_type(|ty| (ty == Type::i64()).then(|| vec![Type::i32(); 2]))
///     .with(|read: ReadWide, converter| {
///         let halves = [ReadHalf::build(converter), ReadHalf::build(converter)];
///         converter.replace(read, &halves)
///     })
///     .apply(&mut module)?;
/// assert_eq!(module.find_all::<ReadHalf>().len(), 2);
/// # Ok::<(), Diagnostic>(())
/// ```
#[derive(Default)]
pub struct Conversion<'a> {
    types: TypeRules<'a>,
    legality: Vec<Legality<'a>>,
    lowerings: FxHashMap<OpKind, Lowering<'a>>,
}

impl<'a> Conversion<'a> {
    /// Adds a rule that says whether an op may stay, or `None` to leave that to the earlier rules.
    #[must_use]
    pub fn legal_if(mut self, rule: impl Fn(&Ir, Op) -> Option<bool> + Send + Sync + 'a) -> Self {
        self.legality.push(Box::new(rule));
        self
    }

    /// Lets no op stay but the root and those that later rules allow.
    #[must_use]
    pub fn illegal_by_default(self) -> Self {
        self.legal_if(|_, _| Some(false))
    }

    /// Lets the ops of a dialect stay.
    #[must_use]
    pub fn legal_dialect(self, name: &'a str) -> Self {
        self.legal_if(move |ir, op| (ir.kind(op).dialect() == name).then_some(true))
    }

    /// Lets no op of a dialect stay.
    #[must_use]
    pub fn illegal_dialect(self, name: &'a str) -> Self {
        self.legal_if(move |ir, op| (ir.kind(op).dialect() == name).then_some(false))
    }

    /// Lets every `T` stay.
    #[must_use]
    pub fn legal_op<T: OpType>(self) -> Self {
        self.legal_if(|ir, op| ir.is::<T>(op).then_some(true))
    }

    /// Lets no `T` stay.
    #[must_use]
    pub fn illegal_op<T: OpType>(self) -> Self {
        self.legal_if(|ir, op| ir.is::<T>(op).then_some(false))
    }

    /// Adds a rule that gives the types, of any number, that stand for a type; `None` leaves it to
    /// the earlier rules. Unless a rule says otherwise, a function type converts as its inputs and
    /// results do.
    #[must_use]
    pub fn with_type(
        mut self,
        rule: impl Fn(Type) -> Option<Vec<Type>> + Send + Sync + 'a,
    ) -> Self {
        self.types.add(rule);
        self
    }

    /// Sets how a `T` is lowered. The lowering gets a builder just before the op, and ends by
    /// calling [`Converter::replace`]. It may build ops that are illegal themselves.
    #[must_use]
    pub fn with<T: OpType>(
        mut self,
        lower: impl Fn(T, &mut Converter<'_>) -> Result + Send + Sync + 'a,
    ) -> Self {
        self.lowerings.insert(
            T::kind(),
            Box::new(move |op, converter| lower(T::from_op_unchecked(op), converter)),
        );
        self
    }

    /// Converts `ir` and the functions and modules in it. After an error the IR is partly
    /// converted.
    pub fn apply(&self, ir: &mut Ir) -> Result {
        let stand_ins: Vec<Op> = ir
            .descendants(ir.root())
            .filter(|&op| ir.nested(op).is_some())
            .collect();
        for op in stand_ins {
            if let Some(nested) = ir.nested_mut(op) {
                self.apply(nested)?;
            }
        }
        self.apply_shallow(ir)
    }

    /// Like [`apply`](Self::apply), but leaves nested storage alone, as a pass that runs `on = any`
    /// must.
    pub fn apply_shallow(&self, ir: &mut Ir) -> Result {
        let root = ir.root();
        if ir.implements::<dyn FunctionLike>(root) {
            self.types.convert_function(ir)?;
        }
        let mut illegal = self.illegal_ops(ir);
        for _ in 0..MAX_ROUNDS {
            let version = ir.version();
            for &op in &illegal {
                self.lower(ir, op)?;
            }
            if ir.version() == version {
                break;
            }
            illegal = self.illegal_ops(ir);
        }
        match illegal.split_first() {
            Some((&first, rest)) => Err(self.report(ir, first, rest)),
            None => self.cancel_casts(ir),
        }
    }

    fn lower(&self, ir: &mut Ir, op: Op) -> Result {
        if ir.is_erased(op) {
            return Ok(());
        }
        let mut converter = Converter::before(ir, op, &self.types);
        match self.lowerings.get(&converter.kind(op)) {
            Some(lower) if !self.is_legal(&converter, op) => lower(op, &mut converter),
            None if self.is_allowed(&converter, op) && passes_values_along(&converter, op) => {
                converter.retype(op)
            }
            _ => Ok(()),
        }
    }

    fn illegal_ops(&self, ir: &Ir) -> Vec<Op> {
        ir.descendants(ir.root())
            .filter(|&op| !ir.is::<Cast>(op) && !self.is_legal(ir, op))
            .collect()
    }

    fn is_legal(&self, ir: &Ir, op: Op) -> bool {
        self.is_allowed(ir, op) && self.types.first_converting(ir, op).is_none()
    }

    /// Whether the rules let the op stay, whatever its types.
    fn is_allowed(&self, ir: &Ir, op: Op) -> bool {
        let ruled = self.legality.iter().rev().find_map(|rule| rule(ir, op));
        ruled.unwrap_or_else(|| !self.lowerings.contains_key(&ir.kind(op)))
    }

    fn report(&self, ir: &Ir, first: Op, rest: &[Op]) -> Diagnostic {
        let mut error = ir.error(first, self.why_illegal(ir, first));
        for &op in rest.iter().take(MAX_NOTES) {
            let note = format!("'{}' op {}", ir.name(op), self.why_illegal(ir, op));
            error = error.with_note(ir.location(op), note);
        }
        error
    }

    fn why_illegal(&self, ir: &Ir, op: Op) -> String {
        if self.lowerings.contains_key(&ir.kind(op)) {
            return "is still illegal after its lowering".to_owned();
        }
        match self.types.first_converting(ir, op) {
            Some(ty) if self.is_allowed(ir, op) => format!("has no lowering for the type '{ty}'"),
            _ => "has no lowering".to_owned(),
        }
    }

    /// Removes each cast that undoes another, and then those that nothing uses.
    fn cancel_casts(&self, ir: &mut Ir) -> Result {
        let casts = ir.find_all::<Cast>();
        for &cast in &casts {
            let wanted = ir.types(cast.outputs(ir));
            if let Some(sources) = converter::cast_sources(ir, cast.inputs(ir), &wanted) {
                ir.replace_op(cast, &sources)?;
            }
        }
        for &cast in casts.iter().rev() {
            if !ir.is_erased(cast) && ir.is_dead(cast) {
                ir.erase_op(cast)?;
            }
        }
        for cast in casts {
            if !ir.is_erased(cast) && !self.is_legal(ir, cast.into()) {
                return Err(self.report(ir, cast.into(), &[]));
            }
        }
        Ok(())
    }
}

/// Whether the op never looks into its values, so that changing their types is its whole lowering.
fn passes_values_along(ir: &Ir, op: Op) -> bool {
    ir.has_trait(op, Trait::Yields)
        || ir.has_trait(op, Trait::RecursiveEffects)
        || ir.implements::<dyn CallLike>(op)
        || ir.implements::<dyn BranchLike>(op)
}
