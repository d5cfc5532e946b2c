//! Views that merge, split or reorder dimensions.

use terrace_ir::prelude::*;

use super::buffer::Buffer;
use super::{all_pairs, follows, may_agree, memref_type, strided, verify_same_elements};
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
    strided(ir, op, collapsed)?;
    strided(ir, op, expanded)?;
    let collapsed = &memref_type(ir, collapsed).shape;
    let expanded = &memref_type(ir, expanded).shape;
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
    let listed = groups.iter().flatten().copied();
    let in_order = listed.eq(0..expanded.len() as i64) && !groups.iter().any(Vec::is_empty);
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

/// Whether the type proves that a dimension of `group` does not start where the next one ends.
/// Dimensions of size 1 do not count, and one of unknown size may be such.
fn has_gap(group: &[i64], shape: &[Extent], strides: &[Extent]) -> bool {
    let dims = group.iter().map(|&dim| dim as usize);
    let dims: Vec<usize> = dims.filter(|&dim| shape[dim] != Some(1)).collect();
    let span = |dim: usize| strides[dim]?.checked_mul(shape[dim]?);
    dims.array_windows()
        .any(|&[outer, inner]| shape[outer].is_some() && !may_agree(strides[outer], span(inner)))
}

impl Verify for CollapseShape {
    fn verify(&self, ir: &Ir) -> Result {
        let source = self.source(ir);
        let groups = self.reassociation(ir);
        verify_groups(ir, (*self).into(), &groups, self.result(ir), source)?;
        let shape = &memref_type(ir, source).shape;
        let strides = strided(ir, *self, source)?.strides;
        let is_broken = |group: &Vec<i64>| has_gap(group, shape, &strides);
        ensure!(
            ir,
            *self,
            !groups.iter().any(is_broken),
            "merges dimensions that are not contiguous"
        );
        Ok(())
    }
}

#[eval]
impl Eval for CollapseShape {
    fn eval(source: Datum, reassociation: Vec<Vec<i64>>) -> Result<Datum, Trap> {
        let source = source.downcast::<Buffer>()?;
        let mut view = Buffer {
            offset: source.offset,
            ..Buffer::dense(source.address, &[])
        };
        for group in reassociation {
            let mut size = 1_i64;
            let mut stride = group.last().map_or(1, |&dim| source.strides[dim as usize]);
            for dim in group.into_iter().map(|dim| dim as usize) {
                size = size.wrapping_mul(source.sizes[dim]);
                // The stride of a dimension of size 1 means nothing, so the innermost other
                // decides.
                if source.sizes[dim] != 1 {
                    stride = source.strides[dim];
                }
            }
            view.sizes.push(size);
            view.strides.push(stride);
        }
        Ok(Datum::object(view))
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
        let op = (*self).into();
        let shape = &memref_type(ir, self.result(ir)).shape;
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
        let groups = self.reassociation(ir);
        for (group, mut stride) in groups.into_iter().zip(source.strides.clone()) {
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
        let op = *self;
        let source = self.source(ir);
        let result = self.result(ir);
        let permutation = self.permutation(ir);
        verify_same_elements(ir, op, source, result)?;
        let shape = &memref_type(ir, source).shape;
        let from = strided(ir, op, source)?;
        let to = strided(ir, op, result)?;
        let is_permutation = permutation.inputs() == shape.len()
            && permutation.results().len() == shape.len()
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
            && all_pairs(&to.strides, &strides, follows)
            && follows(to.offset, from.offset);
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
