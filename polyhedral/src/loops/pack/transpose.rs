//! Transposition in registers: stores of the rows of a square become stores of its columns.
//!
//! ```text
//! p[0][k..k + 2] = x          p[k][0..2] = (x0, y0)
//! p[1][k..k + 2] = y    =>    p[k + 1][0..2] = (x1, y1)
//! ```

use terrace_dialects::affine::{ArrayRef, For};
use terrace_dialects::vector::{FromElements, Shuffle};
use terrace_ir::prelude::*;

/// Wider vectors are commonly made of blocks of so many bits, and shuffles cost least if they stay
/// within those or move them whole.
const BLOCK_BITS: u32 = 128;

/// Swaps the last two subscripts of the stores to `buffer` within `nest`. They come in runs of
/// `lanes`, one for each row from 0, that store scalars or vectors of as many lanes.
pub(super) fn transpose_stores(ir: &mut Ir, nest: For, buffer: Value, lanes: usize) -> Result {
    let accesses = ir.descendants(nest).filter_map(|op| ArrayRef::of(ir, op));
    let stores: Vec<ArrayRef> = accesses.filter(|store| store.memref == buffer).collect();
    for square in stores.chunks(lanes) {
        let rows: Vec<Value> = square.iter().map(|store| store.value).collect();
        let ty = ir.ty(rows[0]);
        let builder = &mut Builder::before(ir, square[lanes - 1].op);
        let columns = if ty.lanes() == lanes {
            transpose(builder, rows)
        } else {
            let ty = Type::vector(&[lanes as i64], ty);
            vec![FromElements::build(builder, &rows, ty)]
        };
        let mut subscripts = square[0].subscripts.split();
        let row = subscripts.len() - 2;
        subscripts.swap(row, row + 1);
        for column in columns {
            ArrayRef::store(builder, column, buffer, &AppliedMap::concat(&subscripts));
            subscripts[row] = subscripts[row].shifted(1);
        }
        for store in square {
            ir.erase_op(store.op)?;
        }
    }
    Ok(())
}

/// The columns of the square with these `rows`, whose number is a power of two.
fn transpose(builder: &mut Builder<'_>, rows: Vec<Value>) -> Vec<Value> {
    let lanes = rows.len();
    let element_bits = builder.ty(rows[0]).scalar().width().unwrap_or(BLOCK_BITS);
    let block = lanes.min((BLOCK_BITS / element_bits) as usize);
    // Each small square of one block's width is transposed in place, and then the blocks are.
    let mut groups = Vec::new();
    for group in rows.chunks(block) {
        groups.push(zip_repeatedly(builder, group.to_vec(), 1, block));
    }
    let mut columns = rows;
    for position in 0..block {
        let across = groups.iter().map(|group| group[position]).collect();
        let zipped = zip_repeatedly(builder, across, block, lanes);
        for (index, column) in zipped.into_iter().enumerate() {
            columns[index * block + position] = column;
        }
    }
    columns
}

/// Transposes, within each `window` of lanes, the square of `rows` whose elements are `unit` lanes
/// wide. That takes a perfect shuffle for each bit of a row's number.
fn zip_repeatedly(
    builder: &mut Builder<'_>,
    mut rows: Vec<Value>,
    unit: usize,
    window: usize,
) -> Vec<Value> {
    let ty = builder.ty(rows[0]);
    let lanes = ty.lanes();
    let source = |half: usize, lane: usize| {
        let element = lane % window / unit;
        let start = element % 2 * lanes + lane / window * window + half * window / 2;
        (start + element / 2 * unit + lane % unit) as i64
    };
    for _ in 0..rows.len().ilog2() {
        let (upper, lower) = rows.split_at(rows.len() / 2);
        let mut zipped = Vec::new();
        for (&first, &second) in upper.iter().zip(lower) {
            for half in 0..2 {
                let mask = (0..lanes).map(|lane| source(half, lane)).collect();
                zipped.push(Shuffle::build(builder, first, second, mask, ty));
            }
        }
        rows = zipped;
    }
    rows
}
