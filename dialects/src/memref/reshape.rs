//! Views that merge, split or reorder dimensions.

use terrace_ir::prelude::*;

use super::buffer::Buffer;
use super::{follows, memref_type, strided, verify_same_elements};
use crate::mixed::{self, MixedIndex};

/// Checks that `groups` divide the dimensions of `expanded`, in order, among those of `collapsed`.
fn verify_groups(
    ir: &Ir,
    op: Op,
    groups: &[Vec<i64>],
    collapsed: Value,
    expanded: Value,
) -> Result {
    verify_same_elements(ir, op, collapsed, expanded)?;
    [collapsed, expanded]
        .into_iter()
        .try_for_each(|memref| strided(ir, op, memref).map(drop))?;
    let (collapsed, expanded) = (
        &memref_type(ir, collapsed).shape,
        &memref_type(ir, expanded).shape,
    );
    ensure!(
        ir,
        op,
        groups.len() == collapsed.len(),
        "needs {} groups of dimensions",
        collapsed.len()
    );
    if groups.is_empty() {
        ensure!(
            ir,
            op,
            expanded.iter().all(|&size| size == Some(1)),
            "has no groups, so needs every size to be 1"
        );
        return Ok(());
    }
    let in_order = groups
        .iter()
        .flatten()
        .copied()
        .eq(0..expanded.len() as i64)
        && !groups.iter().any(Vec::is_empty);
    ensure!(
        ir,
        op,
        in_order,
        "needs its groups to list each of {} dimensions once, in order",
        expanded.len()
    );
    for (dim, group) in groups.iter().enumerate() {
        let size = group.iter().try_fold(1i64, |size, &part| {
            size.checked_mul(expanded[part as usize]?)
        });
        ensure!(
            ir,
            op,
            collapsed[dim] == size,
            "needs the size of dimension {dim} to be the product of its group's"
        );
    }
    Ok(())
}

fn parse_groups(parser: &mut Parser<'_>, state: &mut OpState) -> Result {
    let groups: Vec<Vec<i64>> =
        parser.list("[", "]", |parser| parser.list("[", "]", Parser::integer))?;
    state.add_attr("reassociation", groups);
    Ok(())
}

/// Merges groups of neighbouring dimensions, each of which has to be contiguous.
#[op("memref.collapse_shape", is(Pure))]
pub struct CollapseShape {
    source: Operand<impl AnyMemRef>,
    /// For each dimension of the result, those of the source that it merges.
    reassociation: Vec<Vec<i64>>,
    result: Def<impl AnyMemRef>,
}

impl Verify for CollapseShape {
    fn verify(&self, ir: &Ir) -> Result {
        let (source, groups) = (self.source(ir), self.reassociation(ir));
        verify_groups(ir, (*self).into(), &groups, self.result(ir), source)?;
        let (shape, strides) = (
            &memref_type(ir, source).shape,
            strided(ir, *self, source)?.strides,
        );
        let has_gap = |group: &Vec<i64>| {
            let dims: Vec<usize> = group
                .iter()
                .map(|&dim| dim as usize)
                .filter(|&dim| shape[dim] != Some(1))
                .collect();
            let span = |dim: usize| strides[dim]?.checked_mul(shape[dim]?);
            let differs = |pair: &[usize]| {
                strides[pair[0]]
                    .zip(span(pair[1]))
                    .is_some_and(|(outer, inner)| outer != inner)
            };
            dims.windows(2)
                .any(|pair| shape[pair[0]].is_some() && differs(pair))
        };
        ensure!(
            ir,
            *self,
            !groups.iter().any(has_gap),
            "merges dimensions that are not contiguous"
        );
        Ok(())
    }
}

#[eval]
impl Eval for CollapseShape {
    fn eval(source: Datum, reassociation: Vec<Vec<i64>>) -> Result<Datum, Trap> {
        let source = source.downcast::<Buffer>()?;
        let merge = |group: &Vec<i64>| {
            let dims = group.iter().map(|&dim| dim as usize);
            let innermost = dims
                .clone()
                .rev()
                .find(|&dim| source.sizes[dim] != 1)
                .or(dims.clone().next_back());
            (
                dims.map(|dim| source.sizes[dim]).fold(1, i64::wrapping_mul),
                innermost.map_or(1, |dim| source.strides[dim]),
            )
        };
        let (sizes, strides) = reassociation.iter().map(merge).unzip();
        Ok(Datum::object(Buffer {
            sizes,
            strides,
            ..*source
        }))
    }
}

impl Syntax for CollapseShape {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let source = parser.operand()?;
        parse_groups(parser, state)?;
        mixed::parse_conversion(parser, state, source, &[], "into")
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        printer.values(" ", " ", &[self.source(ir)]);
        write!(printer, "{:?}", self.reassociation(ir));
        mixed::print_conversion(printer, self.into(), &["reassociation"], "into");
    }
}

/// Splits each dimension into a group of dimensions.
#[op("memref.expand_shape", is(Pure))]
pub struct ExpandShape {
    source: Operand<impl AnyMemRef>,
    dynamic_sizes: Vec<Operand<Index>>,
    /// For each dimension of the source, those of the result that it becomes.
    reassociation: Vec<Vec<i64>>,
    #[name = "static_output_shape"]
    static_sizes: Box<[i64]>,
    result: Def<impl AnyMemRef>,
}

impl ExpandShape {
    /// The sizes of the result.
    pub fn sizes(self, ir: &Ir) -> Vec<MixedIndex> {
        mixed::join(&self.static_sizes(ir), self.dynamic_sizes(ir))
    }
}

impl Verify for ExpandShape {
    fn verify(&self, ir: &Ir) -> Result {
        let (op, shape) = ((*self).into(), &memref_type(ir, self.result(ir)).shape);
        verify_groups(
            ir,
            op,
            &self.reassociation(ir),
            self.source(ir),
            self.result(ir),
        )?;
        mixed::verify(
            ir,
            op,
            "sizes",
            (&self.static_sizes(ir), self.dynamic_sizes(ir)),
            shape.len(),
        )?;
        let fits = shape
            .iter()
            .zip(self.sizes(ir))
            .all(|(&claimed, given)| follows(claimed, given.as_static()));
        ensure!(
            ir,
            op,
            fits,
            "does not give the sizes of '{}'",
            ir.ty(self.result(ir))
        );
        Ok(())
    }
}

impl Interpret for ExpandShape {
    fn interpret(&self, frame: &mut Frame<'_, '_>) -> Result<Flow> {
        let ir = frame.ir();
        let source = Buffer::of(frame, self.source(ir))?;
        let mut view = Buffer {
            offset: source.offset,
            ..Buffer::dense(source.address, &mixed::evaluate(frame, &self.sizes(ir))?)
        };
        for (group, mut stride) in self
            .reassociation(ir)
            .into_iter()
            .zip(source.strides.clone())
        {
            for dim in group.into_iter().rev().map(|dim| dim as usize) {
                view.strides[dim] = stride;
                stride = stride.wrapping_mul(view.sizes[dim]);
            }
        }
        view.finish(frame)
    }
}

impl Syntax for ExpandShape {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let source = parser.operand()?;
        parse_groups(parser, state)?;
        parser.expect("output_shape")?;
        let sizes = mixed::parse(parser, state, "static_output_shape")?;
        mixed::parse_conversion(parser, state, source, &[sizes], "into")
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        printer.values(" ", " ", &[self.source(ir)]);
        mixed::print(
            printer,
            &format!("{:?} output_shape ", self.reassociation(ir)),
            &self.sizes(ir),
        );
        mixed::print_conversion(
            printer,
            self.into(),
            &["reassociation", "static_output_shape"],
            "into",
        );
    }
}

/// Reorders the dimensions, without moving an element.
#[op("memref.transpose", is(Pure))]
pub struct Transpose {
    source: Operand<impl AnyMemRef>,
    /// Its result number `i` is the dimension of the source that becomes dimension `i`.
    permutation: AffineMap,
    result: Def<impl AnyMemRef>,
}

fn permute<T: Copy, C: FromIterator<T>>(permutation: AffineMap, items: &[T]) -> Option<C> {
    let pick = |result: &AffineExpr| {
        if let AffineExprKind::Dim(dim) = *result.kind() {
            items.get(dim).copied()
        } else {
            None
        }
    };
    permutation.results().iter().map(pick).collect()
}

impl Verify for Transpose {
    fn verify(&self, ir: &Ir) -> Result {
        let (op, source, result, permutation) = (
            *self,
            self.source(ir),
            self.result(ir),
            self.permutation(ir),
        );
        verify_same_elements(ir, op, source, result)?;
        let (shape, from, to) = (
            &memref_type(ir, source).shape,
            strided(ir, op, source)?,
            strided(ir, op, result)?,
        );
        let is_permutation = [permutation.inputs(), permutation.results().len()]
            == [shape.len(); 2]
            && (0..shape.len()).all(|dim| permutation.results().contains(&AffineExpr::dim(dim)));
        ensure!(
            ir,
            op,
            is_permutation,
            "needs a permutation of {} dimensions",
            shape.len()
        );
        let strides: Vec<_> = permute(permutation, &from.strides).unwrap_or_default();
        let fits = permute(permutation, shape).as_ref() == Some(&memref_type(ir, result).shape)
            && to
                .strides
                .into_iter()
                .zip(strides)
                .chain([(to.offset, from.offset)])
                .all(|(to, from)| follows(to, from));
        ensure!(
            ir,
            op,
            fits,
            "does not give the sizes, strides and offset of '{}'",
            ir.ty(result)
        );
        Ok(())
    }
}

#[eval]
impl Eval for Transpose {
    fn eval(source: Datum, permutation: AffineMap) -> Result<Datum, Trap> {
        let source = source.downcast::<Buffer>()?;
        let reorder = |items: &[i64]| permute(permutation, items).unwrap_or_default();
        Ok(Datum::object(Buffer {
            sizes: reorder(&source.sizes),
            strides: reorder(&source.strides),
            ..*source
        }))
    }
}

impl Syntax for Transpose {
    fn parse(parser: &mut OpParser<'_>, state: &mut OpState) -> Result {
        let source = parser.operand()?;
        state.add_attr("permutation", parser.affine_map()?);
        mixed::parse_conversion(parser, state, source, &[], "to")
    }

    fn print(self, printer: &mut OpPrinter<'_>) {
        let ir = printer.ir();
        printer.values(" ", " ", &[self.source(ir)]);
        printer.affine_map(self.permutation(ir));
        mixed::print_conversion(printer, self.into(), &["permutation"], "to");
    }
}
