//! Arrays as memrefs, and how far into each the region reaches.

use terrace_dialects::affine::ArrayRef;
use terrace_dialects::{arith, memref};
use terrace_ir::prelude::*;

use super::affine::Source;
use super::bounds::is_at_least;
use super::{Lowering, Step, Stop, Version};
use crate::tree::{Place, VariableId, refuse};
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
    pub layout: Layout,
    /// The size of each dimension. The first is known only if the region declares the array.
    pub sizes: Vec<Option<AffineExpr>>,
    /// How many rows before the C array the memref starts, for negative subscripts. Only a caller that Terrace writes
    /// can arrange that.
    pub shift: i64,
    /// For each access, numbers of rows any of which is enough. `None` if some subscript is not affine.
    pub(super) rows: Option<Vec<Vec<AffineExpr>>>,
    /// The most elements that its subscripts can count before they wrap.
    pub(super) capacity: Option<i128>,
    /// The first row of the C array that is reached, or zero.
    pub(super) least_row: i64,
}

impl Array {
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
    if let Some(size) = builder
        .ty(array)
        .as_memref()
        .and_then(|ty| ty.shape[dimension])
    {
        return arith::index(builder, size);
    }
    let dimension = arith::index(builder, dimension as i64);
    memref::Dim::build(builder, array, dimension)
}

/// An element whose subscripts have been computed.
pub(super) enum Element {
    Affine(VariableId, Vec<AffineExpr>),
    Computed(VariableId, Vec<Value>),
}

impl Lowering<'_> {
    /// Gives each array its declared layout, unless an earlier attempt chose one.
    pub(super) fn describe_arrays(&mut self) -> Step {
        let interface = self.interface;
        for &variable in interface
            .uses
            .all
            .iter()
            .filter(|&&variable| interface.is_array(variable))
        {
            let (declaration, is_local) =
                (&interface.variables[variable], interface.is_local(variable));
            let (mut sizes, rank) = (Vec::new(), interface.shape(variable).1.len());
            for (dimension, length) in interface.shape(variable).1.into_iter().enumerate() {
                let row = format!("{}{}", declaration.name, "[0]".repeat(dimension));
                let source = Source::Length {
                    array: variable,
                    dimension,
                };
                sizes.push(
                    match length.and_then(|length| i64::try_from(length.as_int()?).ok()) {
                        _ if is_local => match length.and_then(|length| self.affine(length)) {
                            Some(size) if self.require(size) => Some(size),
                            _ => refuse(
                                declaration.at,
                                format_args!("'{row}'"),
                                "its length changes within the region",
                            )?,
                        },
                        _ if dimension == 0 => None,
                        Some(size @ 0..) => Some(size.into()),
                        _ if dimension + 1 == rank => Some(
                            self.symbol(format!("(long)(sizeof {row} / sizeof {row}[0])"), source),
                        ),
                        // Rows within it may be empty.
                        _ => Some(self.symbol(
                            format!("(long)(sizeof {row} / (sizeof {row}[0] + !sizeof {row}[0]))"),
                            source,
                        )),
                    },
                );
            }
            let fresh = Array {
                layout: Layout::Declared,
                sizes,
                shift: 0,
                rows: None,
                capacity: None,
                least_row: 0,
            };
            let array = self.found.arrays.entry(variable).or_insert(fresh);
            (array.rows, array.capacity, array.least_row) = (Some(Vec::new()), None, 0);
        }
        Ok(())
    }

    pub(super) fn array(&mut self, variable: VariableId) -> &mut Array {
        self.found
            .arrays
            .get_mut(&variable)
            .expect("every array has been described")
    }

    pub(super) fn relayout<T>(
        &mut self,
        variable: VariableId,
        layout: Layout,
        inner: &[AffineExpr],
    ) -> Step<T> {
        let array = self.array(variable);
        (array.layout, array.shift) = (layout, 0);
        array.sizes = [None]
            .into_iter()
            .chain(inner.iter().copied().map(Some))
            .collect();
        Err(Stop::Retry)
    }

    /// Starts again if some array is reached before its first row.
    pub(super) fn shift_arrays(&mut self) -> Step {
        let mut outcome = Ok(());
        if !self.interface.options.embedded {
            return outcome;
        }
        for array in self
            .found
            .arrays
            .values_mut()
            .filter(|array| array.least_row < -array.shift)
        {
            (array.shift, outcome) = (-array.least_row, Err(Stop::Retry));
        }
        outcome
    }

    /// The subscripts into the memref before any shift, if they are affine.
    pub(super) fn subscripts(&mut self, place: &Place) -> Step<Option<Vec<AffineExpr>>> {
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
        Ok(written.map(|written| match self.strides(place.variable) {
            Some(strides) => vec![
                written
                    .into_iter()
                    .zip(strides)
                    .fold(0.into(), |sum: AffineExpr, (at, by)| sum + at * by)
                    .simplify(),
            ],
            None => written,
        }))
    }

    /// The strides of the declared dimensions, if they have been merged.
    pub(super) fn strides(&self, variable: VariableId) -> Option<Vec<i64>> {
        self.found
            .arrays
            .get(&variable)
            .filter(|array| array.layout == Layout::Linear)?;
        self.declared_strides(variable)
    }

    fn declared_strides(&self, variable: VariableId) -> Option<Vec<i64>> {
        let mut strides = vec![1_i64];
        for length in self.interface.shape(variable).1[1..].iter().rev() {
            strides.insert(
                0,
                strides[0].checked_mul((*length)?.as_int()?.try_into().ok()?)?,
            );
        }
        Some(strides)
    }

    pub(super) fn element(&mut self, place: &Place, at: usize) -> Step<Element> {
        let variable = place.variable;
        if !self.memrefs.contains_key(&variable) {
            // An arm of an `if` that has become an expression has no statements for a scope to hold.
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
            self.scope.touched.push((variable, subscripts.clone()));
        }
        Ok(Element::Affine(variable, subscripts))
    }

    /// Dependences are found dimension by dimension, so no subscript but the first may leave its own.
    fn stay_in_rows(&mut self, variable: VariableId, subscripts: &[AffineExpr], at: usize) -> Step {
        let (layout, sizes) = (
            self.array(variable).layout,
            self.array(variable).sizes.clone(),
        );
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
        let has_start = match self
            .lower_bounds(row)
            .into_iter()
            .filter_map(AffineExpr::as_constant)
            .max()
        {
            Some(least) => {
                self.array(variable).least_row = self.array(variable).least_row.min(least);
                true
            }
            None => self.require_if_likely(row + shift),
        };
        let enough = self.upper_bounds(row + shift + 1);
        let array = self.array(variable);
        array.rows.take_if(|_| !has_start || enough.is_empty());
        let covers = |large: &[AffineExpr], small: &[AffineExpr]| {
            large
                .iter()
                .all(|&rows| small.iter().any(|&needed| is_at_least(rows, needed)))
        };
        if let Some(rows) = array
            .rows
            .as_mut()
            .filter(|rows| !rows.iter().any(|other| covers(other, &enough)))
        {
            rows.retain(|other| !covers(&enough, other));
            rows.push(enough);
        }
    }

    fn computed_element(&mut self, place: &Place) -> Step<Element> {
        use terrace_dialects::arith::{AddI, MulI, index};
        let variable = place.variable;
        if self.array(variable).layout == Layout::Split {
            return self.relayout(variable, Layout::Linear, &[]);
        }
        let mut indices = place
            .subscripts
            .iter()
            .map(|it| self.value_as_index(it))
            .collect::<Step<Vec<_>>>()?;
        let (strides, shift) = (self.strides(variable), self.array(variable).shift);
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

    fn shifted(
        &mut self,
        variable: VariableId,
        subscripts: &[AffineExpr],
    ) -> terrace_dialects::affine::AppliedMap {
        let mut subscripts = subscripts.to_vec();
        if let Some(row) = subscripts.first_mut() {
            *row = *row + self.array(variable).shift;
        }
        self.applied(&subscripts)
    }

    pub(super) fn load(&mut self, element: &Element) -> Value {
        let (&Element::Affine(variable, _) | &Element::Computed(variable, _)) = element;
        let (buffer, ty) = (
            self.memrefs[&variable],
            self.interface.shape(variable).0.ir(),
        );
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
                self.scope
                    .stored
                    .extend((!subscripts.is_empty()).then(|| (*variable, subscripts.clone())));
                let (buffer, subscripts) =
                    (self.memrefs[variable], self.shifted(*variable, subscripts));
                ArrayRef::store(&mut self.builder(), value, buffer, &subscripts)
            }
            Element::Computed(variable, indices) => {
                let buffer = self.memrefs[variable];
                memref::Store::build(&mut self.builder(), value, buffer, indices).into()
            }
        }
    }
}
