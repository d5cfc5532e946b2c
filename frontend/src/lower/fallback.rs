//! What only the fallback has: arrays as C's flat memory, and loops that test their condition in
//! every iteration.
//!
//! ```text
//! a[i][j]                        =>   flat[i * columns + j]
//! for (i = 0; i < *n; i++) A     =>   i = 0; scf.while (i < *n) { A; i++ }
//! ```

use std::collections::BTreeSet;

use terrace_dialects::MixedIndex::{Dynamic, Static};
use terrace_dialects::arith::{self, AddI, MulI};
use terrace_dialects::memref::ReinterpretCast;
use terrace_dialects::scf;
use terrace_ir::prelude::*;

use super::arrays::{Element, size_of_dimension};
use super::{Attempt, Layout, Lowering, Version};
use crate::tree::{Loop, Place, Uses, VariableId};
use crate::types::Scalar;

/// How the subscripts of an array give a position among all its elements.
#[derive(Clone)]
pub(super) struct Addressing {
    /// The position of the element whose subscripts are zero, if that is not the first.
    origin: Option<Value>,
    /// The factor of each subscript but the last.
    strides: Vec<Value>,
}

impl Lowering<'_> {
    /// Lets `array` stand for `variable`. The fallback gets a view of one dimension, so a subscript
    /// may leave its row.
    pub(super) fn bind_array(&mut self, variable: VariableId, array: Value) {
        if self.version == Version::Fast {
            self.memrefs.insert(variable, array);
            return;
        }
        let described = &self.info.arrays[&variable];
        let rank = described.sizes.len();
        let layout = described.layout;
        let shift = described.shift;
        let merged_strides = self.strides(variable).unwrap_or_default();
        let flat_type = Type::memref(&[None], self.interface.element(variable).ir());
        let builder = &mut self.builder();

        // The number of elements from each dimension inwards, innermost first.
        let mut counts: Vec<Value> = Vec::new();
        for dimension in (0..rank).rev() {
            let size = size_of_dimension(builder, array, dimension);
            counts.push(match counts.last() {
                Some(&inner) => MulI::build(builder, size, inner),
                None => size,
            });
        }
        let total = counts.pop().expect("an array has a dimension");
        let view = match rank {
            1 => array,
            _ => ReinterpretCast::create(
                builder,
                array,
                [&[Static(0)], &[Dynamic(total)], &[Static(1)]],
                flat_type,
            ),
        };
        let mut origin = None;
        if shift != 0 {
            let rows = arith::index(builder, shift);
            origin = Some(match counts.last() {
                Some(&row) => MulI::build(builder, rows, row),
                None => rows,
            });
        }
        let strides = match layout {
            Layout::Declared => counts.into_iter().rev().collect(),
            Layout::Split => Vec::new(),
            Layout::Linear => {
                let outer = &merged_strides[..merged_strides.len().saturating_sub(1)];
                outer
                    .iter()
                    .map(|&stride| arith::index(builder, stride))
                    .collect()
            }
        };
        self.memrefs.insert(variable, view);
        self.addressing
            .insert(variable, Addressing { origin, strides });
    }

    pub(super) fn flat_element(&mut self, place: &Place) -> Attempt<Element> {
        let Addressing { origin, strides } = self.addressing[&place.variable].clone();
        let mut position = origin;
        for (dimension, subscript) in place.subscripts.iter().enumerate() {
            let index = match self.affine(subscript) {
                Some(exact) => self.index(exact),
                None => self.value_as_index(subscript)?,
            };
            let builder = &mut self.builder();
            let offset = strides
                .get(dimension)
                .map_or(index, |&stride| MulI::build(builder, index, stride));
            position = Some(position.map_or(offset, |sum| AddI::build(builder, sum, offset)));
        }
        Ok(Element::Computed(
            place.variable,
            position.into_iter().collect(),
        ))
    }

    /// Whether a pointer may reach the loop's counter, or one of the variables `written` in it what
    /// its bounds read.
    pub(super) fn may_be_clobbered(&self, counted: &Loop, written: &BTreeSet<VariableId>) -> bool {
        let read = Uses::of_exprs([&counted.condition]);
        let may_change = |source: VariableId| {
            written
                .iter()
                .any(|&target| self.interface.may_conflict(source, target))
        };
        self.is_in_place(counted.counter) || read.all.into_iter().any(may_change)
    }

    /// The loop as C runs it. Its counter may wrap around, and its bounds may change.
    pub(super) fn while_loop(&mut self, counted: &Loop, written: &BTreeSet<VariableId>) -> Attempt {
        let counter = Element::Affine(counted.counter, Vec::new());
        let start = self.value(&counted.start)?;
        self.location = (self.locate)(counted.at);
        let source = counted.start.place().map(|place| place.variable);
        if source != Some(counted.counter) {
            self.store(start, &counter);
        }
        self.scope.forget(written);

        let op = scf::While::build(&mut self.builder(), &[], &[]);
        let test = self.ir.append_block(op.before(&self.ir), &[]);
        let body = self.ir.append_block(op.after(&self.ir), &[]);
        self.inside(InsertPoint::End(test), |this| {
            let goes_on = this.truth(&counted.condition)?;
            scf::Condition::build(&mut this.builder(), goes_on, &[]);
            Attempt::Ok(())
        })?;
        self.inside(InsertPoint::End(body), |this| {
            this.scope.depends_on_data = true;
            this.statements(&counted.body)?;
            this.location = this.ir.location(op);
            let ty = counted.start.ty;
            let current = this.load(&counter);
            let step = Scalar::Signed(ty.bits()).wrap(counted.step.into()) as i64;
            let mut step = arith::int(&mut this.builder(), step, ty.ir());
            if let Some(stride) = &counted.stride {
                let stride = this.value(stride)?;
                step = MulI::build(&mut this.builder(), stride, step);
            }
            let next = AddI::build(&mut this.builder(), current, step);
            this.store(next, &counter);
            scf::Yield::build(&mut this.builder(), &[]);
            Ok(())
        })
    }
}
