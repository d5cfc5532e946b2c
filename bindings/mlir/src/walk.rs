//! Walks that go on into functions and inner modules.

use terrace::prelude::*;

/// The root and the ops beneath it, without those that nested storage holds.
pub(crate) fn own_ops(ir: &Ir) -> impl Iterator<Item = Op> {
    std::iter::once(ir.root()).chain(
        ir.descendants(ir.root())
            .filter(|&op| ir.nested(op).is_none()),
    )
}

/// The first op at any depth that `wanted` accepts.
pub(crate) fn find<'a>(ir: &'a Ir, wanted: &impl Fn(&Ir, Op) -> bool) -> Option<(&'a Ir, Op)> {
    let here = own_ops(ir).find(|&op| wanted(ir, op)).map(|op| (ir, op));
    here.or_else(|| ir.children().find_map(|child| find(child, wanted)))
}

/// Whether there is an op of one of `dialects`, at any depth.
pub(crate) fn uses_dialect(ir: &Ir, dialects: &[&str]) -> bool {
    find(ir, &|ir, op| dialects.contains(&ir.kind(op).dialect())).is_some()
}

/// Runs `edit` on `ir`, and then on all storage within it.
pub(crate) fn edit_all(ir: &mut Ir, edit: &mut impl FnMut(&mut Ir)) {
    edit(ir);
    ir.edit_children(|children| {
        for child in children {
            edit_all(child, edit);
        }
    });
}
