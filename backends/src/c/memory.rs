//! Memrefs. A view costs nothing in C: it is other text for the same pointer.

use rustc_hash::FxHashSet;
use terrace_dialects::MixedIndex;
use terrace_dialects::affine::ArrayRef;
use terrace_dialects::memref::{self, ExtractStridedMetadata, GetGlobal, ReinterpretCast, SubView};
use terrace_ir::prelude::*;

use super::{Binding, Text, Writer};

#[derive(Clone)]
pub(super) struct Memref {
    allocated: Text,
    aligned: Text,
    offset: Text,
    sizes: Vec<Text>,
    strides: Vec<Text>,
    /// A C array or variable that takes the memref's own subscripts.
    nested: Option<Text>,
    /// Whether C declares its elements with another type, such as an unsigned one.
    is_foreign: bool,
}

impl Memref {
    fn dense(pointer: Text, sizes: Vec<Text>) -> Self {
        let stride = |dimension: usize| {
            sizes[dimension + 1..]
                .iter()
                .fold(Text::from(1), |all, size| all.times(size))
        };
        let strides = (0..sizes.len()).map(stride).collect();
        Self {
            allocated: pointer.clone(),
            aligned: pointer,
            offset: 0.into(),
            sizes,
            strides,
            nested: None,
            is_foreign: false,
        }
    }

    pub fn bound(binding: Binding<'_>, is_foreign: bool) -> Self {
        let texts = |sizes: &[String]| sizes.iter().map(|size| Text::given(size)).collect();
        let (start, sizes, nested) = match binding {
            Binding::Variable(name) => (
                Text::atom(name).prefixed("&"),
                Vec::new(),
                Some(Text::atom(name)),
            ),
            Binding::Shared(name) => {
                let address = Text::atom(name).prefixed("&");
                let variable = address
                    .cast(&format!("volatile __typeof__({name}) *"))
                    .prefixed("*");
                (address, Vec::new(), Some(variable))
            }
            Binding::Nested(array, sizes @ [_]) => {
                (Text::atom(array), texts(sizes), Some(Text::atom(array)))
            }
            Binding::Nested(array, sizes) => {
                // Only the array's own type may access it: `long` must not stand for `long long`.
                let pointer = format!("__typeof__({array}{}) *", "[0]".repeat(sizes.len()));
                (
                    Text::atom(array).cast(&pointer),
                    texts(sizes),
                    Some(Text::atom(array)),
                )
            }
            Binding::Flat(start, sizes) => (Text::atom(start), texts(sizes), None),
        };
        Self {
            nested,
            is_foreign,
            ..Self::dense(start, sizes)
        }
    }

    pub fn fields(&self) -> Vec<Text> {
        [&self.allocated, &self.aligned, &self.offset]
            .into_iter()
            .chain(&self.sizes)
            .chain(&self.strides)
            .cloned()
            .collect()
    }

    /// What the type fixes is not read from the fields.
    pub fn from_fields(ty: &MemRefType, fields: &mut impl Iterator<Item = Text>) -> Self {
        let layout = ty.strided().expect("a memref that has fields has strides");
        let mut next = |fixed: Extent| {
            let field = fields.next().expect("there is a text for each field");
            fixed.map_or(field, Text::from)
        };
        let (allocated, aligned, offset) = (next(None), next(None), next(layout.offset));
        let sizes = ty.shape.iter().map(|&size| next(size)).collect();
        let strides = layout.strides.iter().map(|&stride| next(stride)).collect();
        Self {
            allocated,
            aligned,
            offset,
            sizes,
            strides,
            nested: None,
            is_foreign: false,
        }
    }

    fn position(&self, subscripts: &[Text]) -> Text {
        subscripts
            .iter()
            .zip(&self.strides)
            .fold(self.offset.clone(), |sum, (at, stride)| {
                sum.plus(&at.times(stride))
            })
    }

    fn element(&self, subscripts: &[Text]) -> Text {
        match &self.nested {
            Some(array) => subscripts
                .iter()
                .fold(array.clone(), |row, subscript| row.subscripted(subscript)),
            None => self.aligned.subscripted(&self.position(subscripts)),
        }
    }
}

impl Writer<'_> {
    /// Writes `op` if it is about memory.
    pub(super) fn memory(&mut self, op: Op) -> Result<bool> {
        let ir = self.ir;
        let (operands, results) = (ir.operands(op), ir.results(op));
        match ir.name(op) {
            "affine.load" | "affine.store" => {
                let access = ArrayRef::of(ir, op).expect("it is an access");
                let subscripts = self.results_of(&access.subscripts);
                self.access(op, access.memref, &subscripts)?;
            }
            "memref.load" | "memref.store" => {
                let (&buffer, indices) = operands[usize::from(results.is_empty())..]
                    .split_first()
                    .expect("it has a memref");
                let subscripts: Vec<Text> =
                    indices.iter().map(|&index| self.number(index)).collect();
                self.access(op, buffer, &subscripts)?;
            }
            "memref.alloc" | "memref.alloca" => self.allocate(op)?,
            "memref.dealloc" => self.free(operands[0]),
            "memref.copy" => self.copy(
                &self.memref(operands[0]),
                &self.memref(operands[1]),
                Vec::new(),
            )?,
            "memref.cast"
            | "memref.assume_alignment"
            | "memref.distinct_objects"
            | "memref.memory_space_cast" => {
                operands
                    .iter()
                    .zip(results)
                    .for_each(|(&source, &result)| self.bind_memref(result, self.memref(source)));
            }
            "memref.dim" => {
                let (sizes, which) = (self.memref(operands[0]).sizes, self.number(operands[1]));
                let listed = || {
                    Text::atom(format_args!("((long[]){{{}}})", super::text::list(&sizes)))
                        .subscripted(&which)
                };
                let known = ir
                    .constant_int(operands[1])
                    .and_then(|dimension| sizes.get(dimension as usize).cloned());
                self.define(results[0], known.unwrap_or_else(listed));
            }
            "memref.extract_aligned_pointer_as_index" => {
                self.define(results[0], self.memref(operands[0]).aligned.cast("long"))
            }
            "memref.prefetch" | "affine.prefetch" => self.flush(),
            _ => return Ok(self.view(op)),
        }
        Ok(true)
    }

    fn access(&mut self, op: Op, buffer: Value, subscripts: &[Text]) -> Result {
        let memref = self.memref(buffer);
        let element = memref.element(subscripts);
        match *self.ir.results(op) {
            [result] if memref.is_foreign => {
                self.define(result, element.cast(self.type_of(op, self.ir.ty(result))?))
            }
            [result] => self.define(result, element),
            _ => {
                let value = self.number(self.ir.operands(op)[0]);
                self.line(format_args!("{element} = {value};"));
            }
        }
        Ok(())
    }

    fn allocate(&mut self, op: Op) -> Result {
        let (ir, result) = (self.ir, self.ir.results(op)[0]);
        let ty = ir.ty(result).as_memref().filter(|ty| ty.layout.is_none());
        let ty = ty.ok_or_else(|| ir.error(op, "cannot be written in C, since it has a layout"))?;
        let mut given = self.all_named(ir.operands(op)).into_iter();
        let sizes: Vec<Text> = ty
            .shape
            .iter()
            .filter_map(|size| size.map(Text::from).or_else(|| given.next()))
            .collect();
        let (element, name) = (self.type_of(op, ty.element)?, self.fresh("m"));
        let count = sizes
            .iter()
            .fold(Text::from(1), |all, size| all.times(size));
        let bytes = Text::atom(format_args!("sizeof({element})")).times(&count);
        let alignment = ir.attr(op, "alignment").and_then(Attr::as_int);
        // A C variable ends with its block, and an `alloca` with the function.
        let stays_in_block = !may_leave_block(ir, result)
            || ir.parent_block(op) == ir.body()
            || ir
                .parent_op(op)
                .is_some_and(|outer| ir.is::<memref::AllocaScope>(outer));
        // A product of doubles does not wrap.
        let factors = sizes.iter().map(|size| size.cast("unsigned long"));
        let true_bytes = factors.fold(
            Text::atom(format_args!("sizeof({element})")).cast("double"),
            |all, size| all.times(&size),
        );
        let mut memref = Memref::dense(name.clone(), sizes);
        if let Some(alloc) = ir.cast::<memref::Alloc>(op) {
            let source = alignment.map_or(format!("malloc({bytes})"), |to| {
                format!("aligned_alloc({to}, ({bytes} + {to} - 1) / {to} * {to})")
            });
            let saved_errno = alloc.may_fail(ir).then(|| self.save_errno());
            self.line(format_args!(
                "{element} *{name} = {true_bytes} > __PTRDIFF_MAX__ / 2 ? 0 : __builtin_{source};"
            ));
            if let Some(saved) = saved_errno {
                self.set_errno(&saved);
            } else {
                self.line(format_args!(
                    "if (!{name} && {true_bytes} > 0) __builtin_trap();"
                ));
            }
        } else if !stays_in_block {
            let mut around_scope = ir
                .ancestors(op)
                .skip_while(|&outer| !ir.is::<memref::AllocaScope>(outer));
            let piles_up = around_scope.any(|outer| ir.implements::<dyn LoopLike>(outer));
            ensure!(
                ir,
                op,
                !piles_up,
                "cannot be written in C, which cannot free it at the end of its scope"
            );
            // `__builtin_alloca_with_align` would end with the block.
            let source = alignment.map_or(format!("__builtin_alloca({bytes})"), |to| {
                format!("(void *)(((unsigned long)__builtin_alloca({bytes} + {to}) + {to} - 1) / {to} * {to})")
            });
            self.line(format_args!("{element} *{name} = {source};"));
        } else if ty.rank() == 0 {
            self.line(format_args!(
                "{element} {name}{} = 0;",
                alignment_attribute(ir, op)
            ));
            memref = Memref {
                nested: Some(name.clone()),
                ..Memref::dense(name.prefixed("&"), Vec::new())
            };
        } else {
            // An array of C cannot be empty.
            let may_be_empty = ty.dynamic_dims() > 0 || ty.shape.contains(&Some(0));
            let count = if may_be_empty {
                count.infix("+", &1.into())
            } else {
                count
            };
            self.line(format_args!(
                "{element} {name}[{count}]{};",
                alignment_attribute(ir, op)
            ));
        }
        self.bind_memref(result, memref);
        Ok(())
    }

    fn free(&mut self, buffer: Value) {
        let is_scratch = self
            .ir
            .defined_by::<memref::Alloc>(buffer)
            .is_some_and(|alloc| alloc.may_fail(self.ir));
        let saved_errno = is_scratch.then(|| self.save_errno());
        self.line(format_args!(
            "__builtin_free({});",
            self.memref(buffer).allocated
        ));
        if let Some(saved) = saved_errno {
            self.set_errno(&saved);
        }
    }

    fn copy(&mut self, source: &Memref, target: &Memref, subscripts: Vec<Text>) -> Result {
        let Some(size) = source.sizes.get(subscripts.len()) else {
            self.line(format_args!(
                "{} = {};",
                target.element(&subscripts),
                source.element(&subscripts)
            ));
            return Ok(());
        };
        self.counted([&0.into(), size, &1.into()], None, |this, counter| {
            this.copy(source, target, [subscripts, vec![counter]].concat())
        })
    }

    fn mixed(&mut self, list: Vec<MixedIndex>) -> Vec<Text> {
        let text = |index| match index {
            MixedIndex::Static(number) => number.into(),
            MixedIndex::Dynamic(value) => self.named(value),
        };
        list.into_iter().map(text).collect()
    }

    fn view(&mut self, op: Op) -> bool {
        let ir = self.ir;
        let view = if let Some(slice) = ir.cast::<SubView>(op) {
            let (source, kept) = (self.memref(slice.source(ir)), slice.kept_dims(ir));
            let [offsets, sizes, steps] = [slice.offsets(ir), slice.sizes(ir), slice.strides(ir)]
                .map(|list| self.mixed(list));
            let strides: Vec<Text> = kept
                .iter()
                .map(|&dimension| source.strides[dimension].times(&steps[dimension]))
                .collect();
            let sizes = kept
                .iter()
                .map(|&dimension| sizes[dimension].clone())
                .collect();
            let strides = strides
                .into_iter()
                .map(|stride| self.shortened("long", stride))
                .collect();
            Memref {
                offset: self.shortened("long", source.position(&offsets)),
                sizes,
                strides,
                nested: None,
                ..source
            }
        } else if let Some(cast) = ir.cast::<ReinterpretCast>(op) {
            let [offsets, sizes, strides] =
                [cast.offsets(ir), cast.sizes(ir), cast.strides(ir)].map(|list| self.mixed(list));
            Memref {
                offset: offsets[0].clone(),
                sizes,
                strides,
                nested: None,
                ..self.memref(cast.source(ir))
            }
        } else if let Some(parts) = ir.cast::<ExtractStridedMetadata>(op) {
            let source = self.memref(parts.source(ir));
            self.bind_fields(&ir.results(op)[1..], &source.fields()[2..]);
            Memref {
                offset: 0.into(),
                sizes: Vec::new(),
                strides: Vec::new(),
                nested: None,
                ..source
            }
        } else if let Some(global) = ir.cast::<GetGlobal>(op) {
            let shape = ir.ty(global.result(ir)).shape().unwrap_or_default();
            Memref::dense(
                Text::atom((self.symbol)(&global.name(ir).root)),
                shape.into_iter().flatten().map(Text::from).collect(),
            )
        } else {
            return false;
        };
        self.bind_memref(ir.results(op)[0], view);
        true
    }

    pub(super) fn select_memref(&mut self, op: Op) -> bool {
        let operands = self.ir.operands(op);
        let (condition, then, otherwise) = (
            self.named(operands[0]),
            self.fields(&operands[1..2]),
            self.fields(&operands[2..]),
        );
        let Ok(types) = self.field_types(op, &[self.ir.ty(operands[1])]) else {
            return false;
        };
        let choose =
            |((a, b), ty): ((&Text, &Text), &String)| self.shortened(ty, condition.choose(a, b));
        let chosen: Vec<Text> = then
            .iter()
            .zip(&otherwise)
            .zip(&types)
            .map(choose)
            .collect();
        self.bind_fields(self.ir.results(op), &chosen);
        true
    }
}

/// What follows the name of the variable for `op`, if that asks for an alignment.
pub(super) fn alignment_attribute(ir: &Ir, op: impl Into<Op>) -> String {
    let alignment = ir.attr(op.into(), "alignment").and_then(Attr::as_int);
    alignment
        .map(|bytes| format!(" __attribute__((aligned({bytes})))"))
        .unwrap_or_default()
}

/// Whether a terminator may pass `buffer`, or a memref that is made from it, out of its block.
fn may_leave_block(ir: &Ir, buffer: Value) -> bool {
    let mut seen = FxHashSet::default();
    let mut pending = vec![buffer];
    while let Some(memref) = pending.pop() {
        for user in ir.users(memref).filter(|&user| seen.insert(user)) {
            if ir.has_trait(user, Trait::Terminator) {
                return true;
            }
            pending.extend(
                ir.results(user)
                    .iter()
                    .filter(|&&result| ir.ty(result).as_memref().is_some()),
            );
        }
    }
    false
}
