//! Arrays as memrefs, and how far into each the region reaches.
//!
//! ```text
//! double a[][100]; ... a[i][j + 1]   =>   affine.load %a[%i, %j + 1] : memref<?x100xf64>
//! ```
//!
//! Here the fast version requires that `j + 1` stays below 100, and notes that it needs `i + 1`
//! rows, for the test of overlap.

use terrace_dialects::affine::{AppliedMap, ArrayRef};
use terrace_dialects::{arith, memref};
use terrace_ir::prelude::*;

use super::affine::Source;
use super::bounds::is_at_least;
use super::{Attempt, Lowering, Stop, Version};
use crate::tree::{Expr, Place, VariableId, refuse};
use crate::types::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// The dimensions of its C type.
    Declared,
    /// One dimension in C, and several here.
    Split,
    /// One dimension, because the subscripts do not stay within any others.
    Linear,
}

pub(crate) struct Array {
    pub(crate) layout: Layout,
    /// The size of each dimension. The first is known only if the region declares the array.
    pub(crate) sizes: Vec<Option<AffineExpr>>,
    /// How many rows before the C array the memref starts, for negative subscripts. Only a caller
    /// that Terrace writes can arrange that.
    pub(crate) shift: i64,
    /// For each access, numbers of rows any of which is enough. `None` if some subscript is not
    /// affine.
    pub(super) rows: Option<Vec<Vec<AffineExpr>>>,
    /// The most elements that its subscripts can count before they wrap.
    pub(super) capacity: Option<i128>,
    /// The first row of the C array that is reached, or zero.
    pub(super) least_row: i64,
}

impl Array {
    /// Notes that an access is within any one of `enough` numbers of rows.
    fn need_rows(&mut self, enough: Vec<AffineExpr>) {
        let Some(rows) = &mut self.rows else { return };
        let covers = |large: &[AffineExpr], small: &[AffineExpr]| {
            large
                .iter()
                .all(|&rows| small.iter().any(|&needed| is_at_least(rows, needed)))
        };
        if !rows.iter().any(|other| covers(other, &enough)) {
            rows.retain(|other| !covers(&enough, other));
            rows.push(enough);
        }
    }
    pub(super) fn ty(&self, element: Scalar) -> Type {
        let shape: Vec<Extent> = self
            .sizes
            .iter()
            .map(|size| size.and_then(AffineExpr::as_constant))
            .collect();
        Type::memref(&shape, element.ir())
    }
}

/// Builds the size of a dimension of `array`.
pub(super) fn size_of_dimension(
    builder: &mut Builder<'_>,
    array: Value,
    dimension: usize,
) -> Value {
    if let Some(ty) = builder.ty(array).as_memref()
        && let Some(size) = ty.shape[dimension]
    {
        return arith::index(builder, size);
    }
    let dimension = arith::index(builder, dimension as i64);
    memref::Dim::build(builder, array, dimension)
}

/// An element with affine subscripts. Two that are equal are the same memory.
#[derive(Clone, PartialEq)]
pub(super) struct AffineElement {
    pub(super) variable: VariableId,
    pub(super) subscripts: Vec<AffineExpr>,
}

/// An element whose subscripts have been computed.
pub(super) enum Element {
    Affine(VariableId, Vec<AffineExpr>),
    Computed(VariableId, Vec<Value>),
}

impl Lowering<'_> {
    /// Gives each array its declared layout, unless an earlier attempt chose one.
    pub(super) fn describe_arrays(&mut self) -> Attempt {
        let interface = self.interface;
        for variable in interface.arrays() {
            let mut sizes = Vec::new();
            for (dimension, length) in interface.lengths(variable).into_iter().enumerate() {
                sizes.push(if interface.is_local(variable) {
                    Some(self.local_size(variable, dimension, length)?)
                } else if dimension == 0 {
                    None
                } else {
                    Some(self.outer_size(variable, dimension, length))
                });
            }
            let declared = Array {
                layout: Layout::Declared,
                sizes,
                shift: 0,
                rows: None,
                capacity: None,
                least_row: 0,
            };
            let array = self.info.arrays.entry(variable).or_insert(declared);
            array.rows = Some(Vec::new());
            array.capacity = None;
            array.least_row = 0;
        }
        Ok(())
    }

    /// C for the part of the array whose length is that of `dimension`, such as `a[0]` for 1.
    fn row_text(&self, array: VariableId, dimension: usize) -> String {
        self.interface.variables[array].name.clone() + &"[0]".repeat(dimension)
    }

    /// The size of a dimension of an array that the region declares.
    fn local_size(
        &mut self,
        array: VariableId,
        dimension: usize,
        length: Option<&Expr>,
    ) -> Attempt<AffineExpr> {
        if let Some(length) = length
            && let Some(size) = self.affine(length)
            && self.require(size)
        {
            return Ok(size);
        }
        let at = self.interface.variables[array].at;
        let construct = format!("'{}'", self.row_text(array, dimension));
        Ok(refuse(
            at,
            construct,
            "its length changes within the region",
        )?)
    }

    /// The size of an inner dimension of an array that is declared outside the region.
    fn outer_size(
        &mut self,
        array: VariableId,
        dimension: usize,
        length: Option<&Expr>,
    ) -> AffineExpr {
        if let Some(size @ 0..) = length.and_then(Expr::as_i64) {
            return size.into();
        }
        let row = self.row_text(array, dimension);
        let text = if dimension + 1 == self.interface.lengths(array).len() {
            format!("(long)(sizeof {row} / sizeof {row}[0])")
        } else {
            // Rows within it may be empty.
            format!("(long)(sizeof {row} / (sizeof {row}[0] + !sizeof {row}[0]))")
        };
        self.symbol(text, Source::Length { array, dimension })
    }

    pub(super) fn array(&mut self, variable: VariableId) -> &mut Array {
        self.info
            .arrays
            .get_mut(&variable)
            .expect("every array has been described")
    }

    /// Gives the array another layout, with these `inner` sizes, and starts the lowering again.
    pub(super) fn relayout<T>(
        &mut self,
        variable: VariableId,
        layout: Layout,
        inner: &[AffineExpr],
    ) -> Attempt<T> {
        let array = self.array(variable);
        array.layout = layout;
        array.shift = 0;
        array.sizes = [None]
            .into_iter()
            .chain(inner.iter().copied().map(Some))
            .collect();
        Err(Stop::Retry)
    }

    /// Starts again if some array is reached before its first row.
    pub(super) fn shift_arrays(&mut self) -> Attempt {
        let mut outcome = Ok(());
        if !self.interface.options.embedded {
            return outcome;
        }
        for array in self.info.arrays.values_mut() {
            if array.least_row < -array.shift {
                array.shift = -array.least_row;
                outcome = Err(Stop::Retry);
            }
        }
        outcome
    }

    /// The subscripts into the memref before any shift, if they are affine.
    pub(super) fn subscripts(&mut self, place: &Place) -> Attempt<Option<Vec<AffineExpr>>> {
        if self.version == Version::Fallback {
            return Ok(place.subscripts.is_empty().then(Vec::new));
        }
        if let [only] = &place.subscripts[..]
            && !self.interface.is_local(place.variable)
        {
            return self.flat_subscripts(place.variable, only);
        }
        let written: Option<Vec<_>> =
            self.tentatively(|this| place.subscripts.iter().map(|it| this.affine(it)).collect());
        let Some(written) = written else {
            return Ok(None);
        };
        let Some(strides) = self.strides(place.variable) else {
            return Ok(Some(written));
        };
        let mut position = AffineExpr::constant(0);
        for (subscript, stride) in written.into_iter().zip(strides) {
            position = position + subscript * stride;
        }
        Ok(Some(vec![position.simplify()]))
    }

    /// The strides of the declared dimensions, if they have been merged.
    pub(super) fn strides(&self, variable: VariableId) -> Option<Vec<i64>> {
        if self.info.arrays.get(&variable)?.layout != Layout::Linear {
            return None;
        }
        self.declared_strides(variable)
    }

    fn declared_strides(&self, variable: VariableId) -> Option<Vec<i64>> {
        let mut strides = vec![1_i64];
        for length in self.interface.lengths(variable)[1..].iter().rev() {
            let stride = strides[0].checked_mul((*length)?.as_i64()?)?;
            strides.insert(0, stride);
        }
        Some(strides)
    }

    pub(super) fn element(&mut self, place: &Place, at: usize) -> Attempt<Element> {
        let variable = place.variable;
        if !self.memrefs.contains_key(&variable) {
            // An arm of an `if` that has become an expression has no statements for a scope to
            // hold.
            self.allocate_array(variable, None)?;
        }
        if self.version == Version::Fallback && !place.subscripts.is_empty() {
            return self.flat_element(place);
        }
        let Some(subscripts) = self.subscripts(place)? else {
            return self.computed_element(place);
        };
        if !subscripts.is_empty() {
            self.stay_in_rows(variable, &subscripts, at)?;
            self.reach(variable, subscripts[0]);
            self.scope.touched.push(AffineElement {
                variable,
                subscripts: subscripts.clone(),
            });
        }
        Ok(Element::Affine(variable, subscripts))
    }

    /// Dependences are found dimension by dimension, so no subscript but the first may leave its
    /// own.
    fn stay_in_rows(
        &mut self,
        variable: VariableId,
        subscripts: &[AffineExpr],
        at: usize,
    ) -> Attempt {
        let layout = self.array(variable).layout;
        let sizes = self.array(variable).sizes.clone();
        let require = if layout == Layout::Split {
            Self::require_if_likely
        } else {
            Self::require
        };
        let mut inner = subscripts[1..].iter().zip(sizes[1..].iter().flatten());
        if inner.all(|(&subscript, &size)| {
            require(self, subscript) && require(self, size - subscript - 1)
        }) {
            Ok(())
        } else if self.declared_strides(variable).is_some() && !self.interface.is_local(variable) {
            self.relayout(variable, Layout::Linear, &[])
        } else {
            let construct = format_args!(
                "this access to '{}'",
                self.interface.variables[variable].name
            );
            Ok(refuse(at, construct, "a subscript may leave its row")?)
        }
    }

    /// Notes that the memref has to hold `row`.
    fn reach(&mut self, variable: VariableId, row: AffineExpr) {
        if self.interface.is_local(variable) {
            return;
        }
        let shift = self.array(variable).shift;
        let has_start = if let Some(least) = self.constant_lower_bound(row) {
            let array = self.array(variable);
            array.least_row = array.least_row.min(least);
            true
        } else {
            self.require_if_likely(row + shift)
        };
        let enough = self.upper_bounds(row + shift + 1);
        let array = self.array(variable);
        if has_start && !enough.is_empty() {
            array.need_rows(enough);
        } else {
            array.rows = None;
        }
    }

    /// An element of which some subscript is not affine.
    fn computed_element(&mut self, place: &Place) -> Attempt<Element> {
        use terrace_dialects::arith::{AddI, MulI, index};
        let variable = place.variable;
        if self.array(variable).layout == Layout::Split {
            return self.relayout(variable, Layout::Linear, &[]);
        }
        let mut indices = place
            .subscripts
            .iter()
            .map(|it| self.value_as_index(it))
            .collect::<Attempt<Vec<_>>>()?;
        let strides = self.strides(variable);
        let shift = self.array(variable).shift;
        self.array(variable).rows = None;
        let builder = &mut self.builder();
        if let Some(strides) = strides {
            let mut sum = indices.pop().expect("an array has a subscript");
            for (subscript, stride) in std::mem::take(&mut indices).into_iter().zip(strides) {
                let stride = index(builder, stride);
                let offset = MulI::build(builder, subscript, stride);
                sum = AddI::build(builder, sum, offset);
            }
            indices.push(sum);
        }
        if shift != 0 {
            let shift = index(builder, shift);
            indices[0] = AddI::build(builder, indices[0], shift);
        }
        Ok(Element::Computed(variable, indices))
    }

    fn shifted(&mut self, variable: VariableId, subscripts: &[AffineExpr]) -> AppliedMap {
        let mut subscripts = subscripts.to_vec();
        if let Some(row) = subscripts.first_mut() {
            *row = *row + self.array(variable).shift;
        }
        self.applied(&subscripts)
    }

    pub(super) fn load(&mut self, element: &Element) -> Value {
        let (&Element::Affine(variable, _) | &Element::Computed(variable, _)) = element;
        let buffer = self.memrefs[&variable];
        let ty = self.interface.element(variable).ir();
        match element {
            Element::Affine(_, subscripts) => {
                let subscripts = self.shifted(variable, subscripts);
                ArrayRef::load(&mut self.builder(), buffer, &subscripts, ty)
            }
            Element::Computed(_, indices) => {
                memref::Load::build(&mut self.builder(), buffer, indices)
            }
        }
    }

    pub(super) fn store(&mut self, value: Value, element: &Element) -> Op {
        match element {
            Element::Affine(variable, subscripts) => {
                if !subscripts.is_empty() {
                    self.scope.stored.push(AffineElement {
                        variable: *variable,
                        subscripts: subscripts.clone(),
                    });
                }
                let buffer = self.memrefs[variable];
                let subscripts = self.shifted(*variable, subscripts);
                ArrayRef::store(&mut self.builder(), value, buffer, &subscripts)
            }
            Element::Computed(variable, indices) => {
                let buffer = self.memrefs[variable];
                memref::Store::build(&mut self.builder(), value, buffer, indices).into()
            }
        }
    }
}
