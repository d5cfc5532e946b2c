//! Giving back the room that storage does not need.

use super::{Extra, Handle, Ir, Op, OpData, Slot, Span, UseData, Value, ValueData, ValueDef};

impl Ir {
    /// Moves everything into storage of just the right size, and leaves this empty with its room, to be filled again.
    pub(crate) fn take_fitted(&mut self) -> Self {
        fn fitted<T>(pool: &mut Vec<T>) -> Vec<T> {
            let mut exact = Vec::with_capacity(pool.len());
            exact.append(pool);
            exact
        }
        Self {
            root: self.root.take(),
            ops: fitted(&mut self.ops),
            extras: fitted(&mut self.extras),
            blocks: fitted(&mut self.blocks),
            regions: fitted(&mut self.regions),
            values: fitted(&mut self.values),
            operand_pool: fitted(&mut self.operand_pool),
            use_pool: fitted(&mut self.use_pool),
            result_pool: fitted(&mut self.result_pool),
            region_pool: fitted(&mut self.region_pool),
            successor_pool: fitted(&mut self.successor_pool),
            successor_arg_pool: fitted(&mut self.successor_arg_pool),
            has_nested: std::mem::take(&mut self.has_nested),
            version: std::mem::take(&mut self.version),
            analyses: std::mem::take(&mut self.analyses),
            ..Self::rootless(&self.context)
        }
    }

    /// Drops the erased ops and their values, and renumbers the others.
    ///
    /// Handles and use lists keep their order, so that no pass can tell whether this was done.
    pub(crate) fn compact(&mut self) {
        let ops = renumbering(self.ops.iter().map(|data| !data.erased), Op::at);
        let is_defined = |data: &ValueData| match data.def {
            ValueDef::Result(op, _) => ops[op.index()].is_some(),
            def => def != ValueDef::Nothing,
        };
        let is_kept = self
            .values
            .iter()
            .map(|data| is_defined(data) || data.first_use.is_some());
        let values = renumbering(is_kept, Value::at);
        let mut slots = vec![None; self.operand_pool.len()];
        let operands = self.ops.iter().flat_map(|data| data.operands.range());
        let slot_count = operands
            .enumerate()
            .map(|(new, old)| slots[old] = Some(Slot::at(new)))
            .count();
        let numbers = Numbers { ops, values, slots };

        self.compact_ops(&numbers, slot_count);
        self.compact_values(&numbers);
        for block in &mut self.blocks {
            (block.ops.first, block.ops.last) =
                (numbers.op(block.ops.first), numbers.op(block.ops.last));
            block
                .args
                .iter_mut()
                .for_each(|arg| *arg = numbers.value(*arg));
        }
        self.regions
            .iter_mut()
            .for_each(|region| region.parent = numbers.op(region.parent));
        self.root = numbers.op(self.root);
        self.forget_analyses();
    }

    fn compact_ops(&mut self, numbers: &Numbers, slot_count: usize) {
        let live = || self.ops.iter().filter(|data| !data.erased);
        let mut ops = Vec::with_capacity(live().count());
        let mut extras = Vec::with_capacity(live().filter(|data| data.extra.is_some()).count());
        let mut results = Vec::with_capacity(live().map(|data| data.results.len as usize).sum());
        let (mut operands, mut uses) = (
            Vec::with_capacity(slot_count),
            Vec::with_capacity(slot_count),
        );
        let (mut successors, mut successor_args) = (Vec::new(), Vec::new());
        let renumbered = |&value: &Value| numbers.value(value);
        for old in live() {
            let user = Op::at(ops.len());
            let relinked = |old: &UseData| UseData {
                user,
                prev: numbers.slot(old.prev),
                next: numbers.slot(old.next),
            };
            uses.extend(self.use_pool[old.operands.range()].iter().map(relinked));
            let extra = old.extra.map(|extra| {
                let mut extra = std::mem::take(&mut self.extras[extra.index()]);
                let range = extra.successors.range();
                successor_args.extend_from_slice(&self.successor_arg_pool[range.clone()]);
                extra.successors =
                    Span::push(&mut successors, self.successor_pool[range].iter().copied());
                extras.push(extra);
                Extra::at(extras.len() - 1)
            });
            let new = ops.push_mut(OpData {
                operands: Span::push(
                    &mut operands,
                    self.operand_pool[old.operands.range()]
                        .iter()
                        .map(renumbered),
                ),
                results: Span::push(
                    &mut results,
                    self.result_pool[old.results.range()].iter().map(renumbered),
                ),
                extra,
                ..*old
            });
            (new.links.prev, new.links.next) =
                (numbers.op(old.links.prev), numbers.op(old.links.next));
        }
        (self.ops, self.extras, self.result_pool) = (ops, extras, results);
        (self.operand_pool, self.use_pool) = (operands, uses);
        (self.successor_pool, self.successor_arg_pool) = (successors, successor_args);
    }

    fn compact_values(&mut self, numbers: &Numbers) {
        let mut values = Vec::with_capacity(numbers.values.iter().flatten().count());
        for (old, _) in self
            .values
            .iter()
            .zip(&numbers.values)
            .filter(|(_, new)| new.is_some())
        {
            let def = match old.def {
                ValueDef::Result(op, at) => numbers
                    .op(Some(op))
                    .map_or(ValueDef::Nothing, |op| ValueDef::Result(op, at)),
                def => def,
            };
            values.push(ValueData {
                ty: old.ty,
                def,
                first_use: numbers.slot(old.first_use),
            });
        }
        self.values = values;
    }
}

/// The new handle of each entity that is kept.
fn renumbering<H>(is_kept: impl Iterator<Item = bool>, at: impl Fn(usize) -> H) -> Vec<Option<H>> {
    let mut handles = (0..).map(at);
    is_kept
        .map(|is_kept| if is_kept { handles.next() } else { None })
        .collect()
}

struct Numbers {
    ops: Vec<Option<Op>>,
    values: Vec<Option<Value>>,
    slots: Vec<Option<Slot>>,
}

impl Numbers {
    fn op(&self, old: Option<Op>) -> Option<Op> {
        self.ops[old?.index()]
    }

    fn value(&self, old: Value) -> Value {
        self.values[old.index()].expect("a value that is defined or used is kept")
    }

    fn slot(&self, old: Option<Slot>) -> Option<Slot> {
        self.slots[old?.index()]
    }
}
