//! Tile sizes, from the caches, the size of the elements and the widths of register tiles.

use num_integer::lcm;

use super::{CostModel, MAX_PANEL_ROWS, ROW_GRAIN, VECTOR_COPIES, common_multiple};
use crate::loops::MAX_PACKED_ITERATIONS;

/// The iterations that a tile spans of a loop that repeats a sweep. More would save little, and
/// leave threads fewer tiles.
pub(crate) const SWEEPS_PER_TILE: u64 = 16;
/// How many rows a sweep is taken to use at a time.
const ROWS_IN_USE: u64 = 8;
/// The rows of a product's result that one register tile walks along fit in the second cache, if
/// this many do.
const PRODUCT_ROWS_IN_CACHE: u64 = 16;

/// How a band reuses its data, which decides what a tile has to keep in which cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BandKind {
    /// Two loops, with an access along columns in either order. A square stays in the first cache.
    Transposition,
    /// Repeated sweeps along a few rows, which stay in the first cache.
    RowSweep,
    /// Three or more loops with reuse along at most one of them. Long rows suit the prefetcher, and
    /// the tile stays in the second cache.
    Stencil { depth: usize },
    /// Three or more loops with reuse along two of them, over a box, as in a matrix product.
    Product,
    /// The same with slanted bounds. Only tiles clear of those get register tiles, so smaller ones
    /// leave less out.
    TriangularProduct,
}

/// The iterations in a tile, by the part that a loop plays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TileSizes {
    pub(crate) innermost: u64,
    /// An outer loop that carries a dependence, such as the sum of a product.
    pub(crate) serial: u64,
    /// Any other outer loop.
    pub(crate) parallel: u64,
}

impl TileSizes {
    fn rows(innermost: u64, outer: u64) -> Self {
        Self {
            innermost: innermost.max(1),
            serial: outer,
            parallel: outer,
        }
    }

    fn cube(side: u64) -> Self {
        Self::rows(side, side)
    }
}

impl CostModel {
    /// The sizes for a band of that `kind`, whose widest elements have `element_bytes`.
    pub(crate) fn tile_sizes(&self, kind: BandKind, element_bytes: u64) -> TileSizes {
        let first_bytes = u64::from(self.caches.l1_kib) << 10;
        let in_first = first_bytes / element_bytes;
        let in_second = (u64::from(self.caches.l2_kib) << 10) / element_bytes;
        let rounded = |size: u64| round_down(size, self.grain(element_bytes));
        match kind {
            BandKind::Transposition => TileSizes::cube(rounded(in_first.isqrt())),
            BandKind::RowSweep => TileSizes::rows(in_first / ROWS_IN_USE, SWEEPS_PER_TILE),
            BandKind::Stencil { depth } => {
                let outer = if depth > 3 {
                    SWEEPS_PER_TILE / 2
                } else {
                    SWEEPS_PER_TILE
                };
                TileSizes::rows(in_second / (ROWS_IN_USE * SWEEPS_PER_TILE), outer)
            }
            // Three squares fill half of the second cache.
            BandKind::TriangularProduct => TileSizes::cube(rounded((in_second / 6).isqrt())),
            // The panel that one register tile reads along the sum stays in the first cache, and a
            // packed block of such rows in the second.
            BandKind::Product => {
                let sum = (first_bytes / self.panel_bytes()).clamp(1, MAX_PANEL_ROWS as u64);
                let block = in_second.min(MAX_PACKED_ITERATIONS as u64);
                TileSizes {
                    innermost: rounded(in_second / PRODUCT_ROWS_IN_CACHE),
                    serial: sum,
                    parallel: rounded(block / sum),
                }
            }
        }
    }

    /// The bytes of a row of the widest register tile, in whole pairs of cache lines, which
    /// processors fetch together.
    fn panel_bytes(&self) -> u64 {
        let most_copies = VECTOR_COPIES[VECTOR_COPIES.len() - 1] as u64;
        let widest = most_copies * u64::from(self.vectors.bits / 8);
        widest.max(1).next_multiple_of(2 * self.line_bytes())
    }

    /// The iterations that are a whole number of every register tile, and of pairs of cache lines.
    fn grain(&self, element_bytes: u64) -> u64 {
        let lanes = (u64::from(self.vectors.bits / 8) / element_bytes).max(1);
        let in_two_lines = (2 * self.line_bytes() / element_bytes).max(1);
        lcm(
            lcm(lanes * common_multiple(&VECTOR_COPIES), ROW_GRAIN),
            in_two_lines,
        )
    }
}

/// The greatest multiple of `grain` that fits in `size`, or else of half of it, and so on.
fn round_down(size: u64, mut grain: u64) -> u64 {
    let size = size.max(1);
    while grain > size {
        grain = grain.div_ceil(2);
    }
    size / grain * grain
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use terrace_ir::target::Generic;

    use super::*;

    fn with_vectors(bits: u32) -> CostModel {
        let mut model = CostModel::new(Arc::new(Generic));
        model.vectors.bits = bits;
        model
    }

    #[test]
    fn a_row_of_a_tile_has_the_same_bytes_for_any_element() {
        for bytes in [1, 2, 4, 8] {
            let sizes = with_vectors(256).tile_sizes(BandKind::RowSweep, bytes);
            assert_eq!(sizes.innermost * bytes, 4096);
        }
    }

    #[test]
    fn a_product_is_a_whole_number_of_register_tiles_whose_panel_fits() {
        for bits in [128, 256, 512] {
            for bytes in [4, 8] {
                let sizes = with_vectors(bits).tile_sizes(BandKind::Product, bytes);
                for copies in VECTOR_COPIES {
                    let width = copies as u64 * u64::from(bits / 8) / bytes;
                    assert_eq!(sizes.innermost % width, 0);
                    assert!(sizes.serial * width * bytes <= 32 << 10);
                }
                assert_eq!(sizes.parallel % ROW_GRAIN, 0);
                assert!(sizes.parallel * sizes.serial <= MAX_PACKED_ITERATIONS as u64);
            }
        }
    }
}
