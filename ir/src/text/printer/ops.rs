//! Printing ops, regions, blocks and values. The functions of a large module are printed on several
//! threads and joined in order.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use rayon::prelude::*;

use super::names::Names;
use super::{PrintOptions, Writer};
use crate::{
    AffineExpr, AffineExprKind, AffineMap, Block, Ir, Location, Op, Region, Trait, Value,
    with_stack,
};

/// How many of a module's ops one thread prints at a time.
const OPS_IN_PART: usize = 16;
/// How many such parts wait to be joined, at most.
const PARTS_IN_BATCH: usize = 64;
const MAX_DATA_BYTES_IN_BATCH: usize = 1 << 20;

/// Which form the ops of one function or module are printed in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// Each in its custom form, if it has one.
    Custom,
    Generic,
}

/// How much of a region the syntax of its op implies.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// Nothing. Even an empty entry block has a label.
    Generic,
    /// That there is an entry block.
    WithTerminator,
    /// Also the terminator, if it has nothing to say.
    Custom,
    /// Also the arguments of the entry block.
    WithoutArguments,
}

/// Writes ops. It dereferences to the [`Writer`] for tokens, types and attributes.
pub struct OpPrinter<'a> {
    writer: Writer,
    ir: &'a Ir,
    names: Arc<Names>,
    options: PrintOptions,
    mode: Mode,
    indent: usize,
    default_dialect: Option<&'static str>,
}

impl Deref for OpPrinter<'_> {
    type Target = Writer;

    fn deref(&self) -> &Writer {
        &self.writer
    }
}

impl DerefMut for OpPrinter<'_> {
    fn deref_mut(&mut self) -> &mut Writer {
        &mut self.writer
    }
}

impl<'a> OpPrinter<'a> {
    pub(super) fn new(ir: &'a Ir, options: PrintOptions, writer: Writer) -> Self {
        // Custom printers rely on what the verifier checks.
        let mode = if options.generic || !ir.is_locally_valid() {
            Mode::Generic
        } else {
            Mode::Custom
        };
        let names = Arc::new(Names::new(ir, mode));
        Self {
            writer,
            ir,
            names,
            options,
            mode,
            indent: 0,
            default_dialect: Some("builtin"),
        }
    }

    pub(super) fn into_writer(self) -> Writer {
        self.writer
    }

    /// The storage that holds the op being printed.
    pub fn ir(&self) -> &'a Ir {
        self.ir
    }

    /// Starts a line at the indentation of the op being printed.
    pub fn newline(&mut self) {
        const LINE_START: &str = "\n                                ";
        let at_once = self.indent.min(LINE_START.len() / 2);
        self.text(&LINE_START[..1 + 2 * at_once]);
        for _ in at_once..self.indent {
            self.text("  ");
        }
    }

    /// Writes `open item, item close`, like [`Writer::list`] for items that need an `OpPrinter`.
    pub fn op_list<T>(
        &mut self,
        open: &str,
        close: &str,
        items: impl IntoIterator<Item = T>,
        mut item: impl FnMut(&mut Self, T),
    ) {
        self.text(open);
        for (position, value) in items.into_iter().enumerate() {
            if position > 0 {
                self.text(", ");
            }
            item(self, value);
        }
        self.text(close);
    }

    /// Writes a value's name.
    pub fn value(&mut self, value: Value) {
        self.names.write_use(self.ir, value, &mut self.writer);
    }

    /// Writes `open %a, %b close`.
    pub fn values(&mut self, open: &str, close: &str, values: &[Value]) {
        self.op_list(open, close, values.iter().copied(), Self::value);
    }

    /// Writes the types of `values`, with commas between.
    pub fn types_of(&mut self, values: &[Value]) {
        let ir = self.ir;
        self.list("", "", values.iter().map(|&value| ir.ty(value)), Writer::ty);
    }

    /// Writes `%a, %b : type, type`.
    pub fn typed_values(&mut self, values: &[Value]) {
        self.values("", " : ", values);
        self.types_of(values);
    }

    /// Writes `%name: type`.
    pub fn typed_argument(&mut self, arg: Value) {
        self.value(arg);
        self.text(": ");
        self.writer.ty(self.ir.ty(arg));
    }

    /// Writes ` loc(...)` if locations are being printed.
    pub fn trailing_location(&mut self, location: Location) {
        if self.options.locations {
            self.text(" ");
            self.location(location);
        }
    }

    /// Writes one result of `map` over the values `operands`, such as `%i + symbol(%n)`.
    pub fn applied_expr(&mut self, expr: AffineExpr, map: AffineMap, operands: &[Value]) {
        let names = &self.names;
        let ir = self.ir;
        self.writer.expr(expr, &|writer, leaf| match leaf {
            AffineExprKind::Symbol(position) => {
                let symbol = operands[map.dims() + position];
                writer.between("symbol(", ")", |writer| names.write_use(ir, symbol, writer));
            }
            AffineExprKind::Dim(position) => names.write_use(ir, operands[position], writer),
            _ => unreachable!("only dimensions and symbols have names"),
        });
    }

    /// Writes `open %i + 1, symbol(%n) close`: the results of `map` over the values `operands`.
    pub fn applied_map(&mut self, open: &str, close: &str, map: AffineMap, operands: &[Value]) {
        self.op_list(open, close, map.results(), |printer, &expr| {
            printer.applied_expr(expr, map, operands)
        });
    }

    /// Writes a block's name.
    pub fn block_ref(&mut self, block: Block) {
        self.names.write_block(block, &mut self.writer);
    }

    /// Writes successor number `index` of `op` with its arguments.
    pub fn successor(&mut self, op: impl Into<Op>, index: usize) {
        let op = op.into();
        let ir = self.ir;
        self.block_ref(ir.successors(op)[index]);
        if let args @ [_, ..] = ir.successor_args(op, index) {
            self.text("(");
            self.typed_values(args);
            self.text(")");
        }
    }

    /// Writes ` {...}` with the attributes of `op` other than those `shown`, if there are any.
    pub fn attr_dict(&mut self, op: impl Into<Op>, shown: &[&str]) {
        self.prefixed_attr_dict(" ", op.into(), shown);
    }

    /// Like [`attr_dict`](Self::attr_dict), as ` attributes {...}`.
    pub fn keyword_attr_dict(&mut self, op: impl Into<Op>, shown: &[&str]) {
        self.prefixed_attr_dict(" attributes ", op.into(), shown);
    }

    fn prefixed_attr_dict(&mut self, prefix: &str, op: Op, shown: &[&str]) {
        let others = self
            .ir
            .attrs(op)
            .entries()
            .iter()
            .copied()
            .filter(|(name, _)| !shown.contains(&name.as_str()));
        if others.clone().next().is_some() {
            self.text(prefix);
            self.dictionary(others);
        }
    }

    /// Writes `{ ... }`, with a label on the entry block if that has arguments.
    ///
    /// A terminator that the op's definition names is left out if it has nothing to say.
    pub fn region(&mut self, region: Region) {
        self.blocks(region, Form::Custom);
    }

    /// Like [`region`](Self::region), for when the op's own syntax has declared the entry block's
    /// arguments.
    pub fn region_without_arguments(&mut self, region: Region) {
        self.blocks(region, Form::WithoutArguments);
    }

    /// Like [`region`](Self::region), but never leaves the terminator out.
    pub fn region_with_terminator(&mut self, region: Region) {
        self.blocks(region, Form::WithTerminator);
    }

    pub(super) fn blocks(&mut self, region: Region, form: Form) {
        let ir = self.ir;
        let owner = ir.region_owner(region).map(|owner| ir.kind(owner));
        let implied = match form {
            Form::Custom | Form::WithoutArguments => owner.and_then(|kind| kind.terminator),
            Form::Generic | Form::WithTerminator => None,
        };
        let implied = implied.map(|kind| kind());
        let is_implied = |op: Op| {
            Some(ir.kind(op)) == implied
                && ir.operands(op).is_empty()
                && ir.attrs(op).is_empty()
                && ir.regions(op).is_empty()
        };
        let outer_dialect = std::mem::replace(
            &mut self.default_dialect,
            owner.and_then(|kind| kind.default_dialect),
        );
        self.text("{");
        for (position, block) in ir.blocks(region).enumerate() {
            let shows_args = form != Form::WithoutArguments && !ir.args(block).is_empty();
            let shows_empty_block = form == Form::Generic && ir.first_op(block).is_none();
            if position > 0 || shows_args || shows_empty_block {
                self.label(block);
            }
            self.indent += 1;
            let ops = ir
                .ops(block)
                .filter(|&op| !(is_implied(op) && ir.next_block(block).is_none()));
            if owner.is_some_and(|kind| kind.has_trait(Trait::SymbolTable)) {
                self.lines_in_parallel(&ops.collect::<Vec<_>>());
            } else {
                self.lines(ops);
            }
            self.indent -= 1;
        }
        self.newline();
        self.text("}");
        self.default_dialect = outer_dialect;
    }

    fn lines(&mut self, ops: impl Iterator<Item = Op>) {
        with_stack(|| {
            for op in ops {
                self.newline();
                self.op(op);
            }
        });
    }

    fn lines_in_parallel(&mut self, ops: &[Op]) {
        if ops.len() <= OPS_IN_PART {
            return self.lines(ops.iter().copied());
        }
        let batches = ops.chunks(OPS_IN_PART * PARTS_IN_BATCH);
        for (position, batch) in batches.clone().enumerate() {
            // Parts are copied into the whole, which would double the memory for the text of large
            // constants.
            if self.ir.data_bytes(batch.iter().copied()) > MAX_DATA_BYTES_IN_BATCH {
                self.lines(batch.iter().copied());
                continue;
            }
            let print = |part: &[Op]| {
                let mut printer = Self {
                    writer: Writer::for_part(),
                    names: Arc::clone(&self.names),
                    ..*self
                };
                printer.lines(part.iter().copied());
                printer.writer
            };
            let parts: Vec<Writer> = batch
                .par_chunks(OPS_IN_PART)
                .with_max_len(1)
                .map(print)
                .collect();
            if position == 0 {
                self.reserve_like(&parts, batches.len() + 1);
            }
            for part in &parts {
                self.append(part);
            }
        }
    }

    fn label(&mut self, block: Block) {
        self.newline();
        self.block_ref(block);
        if let args @ [_, ..] = self.ir.args(block) {
            self.op_list("(", ")", args, |printer, &arg| {
                printer.typed_argument(arg);
                printer.trailing_location(printer.ir.value_location(arg));
            });
        }
        self.text(":");
    }

    pub(super) fn op(&mut self, op: Op) {
        let ir = self.ir;
        if let Some(nested) = ir.nested(op) {
            return self.nested_op(nested);
        }
        if let results @ &[first, ..] = ir.results(op) {
            self.names.write_definition(first, &mut self.writer);
            if results.len() > 1 {
                write!(self, ":{}", results.len());
            }
            self.text(" = ");
        }
        let kind = ir.kind(op);
        match (kind.syntax, &kind.def().format) {
            (Some(syntax), _) if self.mode == Mode::Custom => {
                self.custom_name(op);
                (syntax.print)(op, self);
            }
            (None, Some(format)) if self.mode == Mode::Custom => {
                self.custom_name(op);
                self.formatted_op(format, op);
            }
            _ => self.generic_op(op),
        }
        self.trailing_location(ir.location(op));
    }

    /// Writes a function or module, whose values have names of their own.
    fn nested_op(&mut self, nested: &Ir) {
        let mut inner = OpPrinter::new(nested, self.options, std::mem::take(&mut self.writer));
        inner.indent = self.indent;
        inner.default_dialect = self.default_dialect;
        inner.op(nested.root());
        self.writer = inner.writer;
    }

    fn custom_name(&mut self, op: Op) {
        let name = self.ir.name(op);
        let short = self
            .default_dialect
            .and_then(|dialect| name.strip_prefix(dialect)?.strip_prefix('.'));
        self.text(short.filter(|short| !short.contains('.')).unwrap_or(name));
    }
}
