//! Reading an op: its kind, interfaces, attributes, operands, results, regions and successors.

use std::fmt::Display;

use smallvec::SmallVec;

use super::{Block, Ir, Op, OpData, OpState, Region, Successor, Value};
use crate::definition::Wrapper;
use crate::{Attr, Diagnostic, Dictionary, Location, OpKind, OpType, Trait};

impl Ir {
    /// The op's definition.
    #[inline]
    pub fn kind(&self, op: impl Into<Op>) -> OpKind {
        self.op(op.into()).kind
    }

    /// The op's name, such as `arith.addi`.
    pub fn name(&self, op: impl Into<Op>) -> &'static str {
        self.kind(op).name.as_str()
    }

    /// The op as a `T`, if it is one.
    #[inline]
    pub fn cast<T: OpType>(&self, op: impl Into<Op>) -> Option<T> {
        let op = op.into();
        (self.kind(op) == T::kind()).then(|| T::from_op_unchecked(op))
    }

    /// Whether the op is a `T`.
    pub fn is<T: OpType>(&self, op: impl Into<Op>) -> bool {
        self.kind(op) == T::kind()
    }

    /// Whether the op's definition lists `marker`.
    #[inline]
    pub fn has_trait(&self, op: impl Into<Op>, marker: Trait) -> bool {
        self.kind(op).has_trait(marker)
    }

    /// The op's implementation of an interface, as in `ir.interface::<dyn Effects>(op)`.
    pub fn interface<I: ?Sized + 'static>(&self, op: impl Into<Op>) -> Option<Box<I>> {
        let op = op.into();
        let wrap = self.implementation(self.kind(op))?;
        Some(wrap(op))
    }

    /// Whether the op has an implementation of the interface `I`.
    pub fn implements<I: ?Sized + 'static>(&self, op: impl Into<Op>) -> bool {
        self.implementation::<I>(self.kind(op)).is_some()
    }

    fn implementation<I: ?Sized + 'static>(&self, kind: OpKind) -> Option<&Wrapper<I>> {
        kind.def()
            .interfaces
            .get()
            .or_else(|| self.context.registry().attached(kind)?.get())
    }

    /// Where the op comes from.
    pub fn location(&self, op: impl Into<Op>) -> Location {
        self.represented(op.into()).location.unpack()
    }

    /// The op itself or, for a stand-in, the op that it stands for.
    #[inline]
    fn represented(&self, op: Op) -> &OpData {
        self.nested(op)
            .map_or(self.op(op), |nested| nested.op(nested.root()))
    }

    /// An error at the op that starts with its name: `'arith.addi' op ...`.
    pub fn error(&self, op: impl Into<Op>, message: impl Display) -> Diagnostic {
        let op = op.into();
        Diagnostic::error(
            self.location(op),
            format_args!("'{}' op {message}", self.name(op)),
        )
    }

    /// All the op's attributes. A stand-in shows those of the op that it stands for.
    #[inline]
    pub fn attrs(&self, op: impl Into<Op>) -> Dictionary {
        self.represented(op.into()).attrs
    }

    /// The attribute called `name`.
    pub fn attr(&self, op: impl Into<Op>, name: &str) -> Option<Attr> {
        self.attrs(op).get(name)
    }

    /// Every value that the op uses: its own operands, then the arguments of each successor.
    #[inline]
    pub fn operands(&self, op: impl Into<Op>) -> &[Value] {
        &self.operand_pool[self.op(op.into()).operands.range()]
    }

    /// The operands without the successors' arguments.
    #[inline]
    pub fn own_operands(&self, op: impl Into<Op>) -> &[Value] {
        let op = op.into();
        &self.operands(op)[..self.op(op).own_operands as usize]
    }

    /// The positions among the operands of the definition's operand field number `field`.
    #[inline]
    pub fn operand_range(&self, op: impl Into<Op>, field: usize) -> std::ops::Range<usize> {
        let op = op.into();
        match self.operand_group_sizes(op) {
            Some(sizes) => {
                let start = sizes[..field].iter().sum::<u32>() as usize;
                start..start + sizes[field] as usize
            }
            None => self
                .kind(op)
                .operand_range(self.op(op).own_operands as usize, field),
        }
    }

    /// The size of each operand field, for an op whose operand count alone does not tell.
    #[inline]
    pub(crate) fn operand_group_sizes(&self, op: Op) -> Option<&'static [u32]> {
        self.extra(op)?.groups.map(|sizes| sizes.0.as_slice())
    }

    /// The values that the op defines.
    #[inline]
    pub fn results(&self, op: impl Into<Op>) -> &[Value] {
        &self.result_pool[self.op(op.into()).results.range()]
    }

    /// The positions among the results of the definition's result field number `field`.
    pub fn result_range(&self, op: impl Into<Op>, field: usize) -> std::ops::Range<usize> {
        let data = self.op(op.into());
        data.kind.result_range(data.results.len as usize, field)
    }

    /// The op's regions. Those of a stand-in are in its [`nested`](Self::nested) storage instead.
    #[inline]
    pub fn regions(&self, op: impl Into<Op>) -> &[Region] {
        self.extra(op.into())
            .map_or(&[], |extra| &self.region_pool[extra.regions.range()])
    }

    /// The blocks that the op may branch to.
    #[inline]
    pub fn successors(&self, op: impl Into<Op>) -> &[Block] {
        self.extra(op.into())
            .map_or(&[], |extra| &self.successor_pool[extra.successors.range()])
    }

    /// The values that the op passes to its successor number `index`.
    pub fn successor_args(&self, op: impl Into<Op>, index: usize) -> &[Value] {
        let op = op.into();
        let successors = self
            .extra(op)
            .map(|extra| extra.successors)
            .unwrap_or_default();
        let args = self.successor_arg_pool[successors.range()][index];
        &self.operands(op)[args.range()]
    }

    /// A copy of successor number `index` with its arguments.
    pub fn successor(&self, op: impl Into<Op>, index: usize) -> Successor {
        let op = op.into();
        Successor::new(self.successors(op)[index], self.successor_args(op, index))
    }

    /// A copy of every successor with its arguments.
    pub fn all_successors(&self, op: impl Into<Op>) -> Vec<Successor> {
        let op = op.into();
        (0..self.successors(op).len())
            .map(|index| self.successor(op, index))
            .collect()
    }

    /// Whether the op has been erased.
    pub fn is_erased(&self, op: impl Into<Op>) -> bool {
        self.op(op.into()).erased
    }

    /// A description of the op without its regions, from which to create a variant of it.
    pub fn state(&self, op: impl Into<Op>) -> OpState {
        let op = op.into();
        let mut state = OpState::new(self.kind(op), self.location(op));
        state.operands = SmallVec::from_slice(self.own_operands(op));
        state.groups = self.operand_group_sizes(op).unwrap_or_default().into();
        state.result_types = self
            .results(op)
            .iter()
            .map(|&result| self.ty(result))
            .collect();
        state.attrs = self.attrs(op).entries().into();
        state.successors = self.all_successors(op);
        state
    }
}
