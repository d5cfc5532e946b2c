//! How the elements of a memref lie in memory. It is LLVM's layout, so that C and MLIR agree with
//! it.
//!
//! The lanes of a vector's last dimension follow each other bit by bit. Each such row is padded to
//! a power of two bytes: `vector<3xf32>` takes 16, `vector<8xi1>` takes 1, and `vector<2x3xf32>`
//! takes 32.

use terrace_ir::prelude::*;

/// The distance in bytes between neighbouring elements of the type `element`, if memory can hold
/// those.
pub fn element_bytes(context: &Context, element: Type) -> Option<usize> {
    match element.as_vector() {
        Some(_) => VectorLayout::of(context, element)?.bytes(),
        None => crate::cfg::size_of(context, element),
    }
}

/// Where the lanes of a vector are, when it is an element of a memref.
#[derive(Clone, Copy)]
pub struct VectorLayout {
    /// The width of a lane.
    pub lane_bits: usize,
    /// The lanes of the last dimension.
    pub row_lanes: usize,
    /// The distance between rows.
    pub row_bytes: usize,
    /// How many rows there are.
    pub rows: usize,
}

impl VectorLayout {
    fn of(context: &Context, ty: Type) -> Option<Self> {
        let vector = ty.as_vector()?;
        let lane_bits = context.width(vector.element)? as usize;
        let row_lanes = vector.shape.last().map_or(1, |&lanes| lanes as usize);
        let row_bytes = row_lanes
            .checked_mul(lane_bits)?
            .div_ceil(8)
            .checked_next_power_of_two()?;
        Some(Self {
            lane_bits,
            row_lanes,
            row_bytes,
            rows: vector.lanes().checked_div(row_lanes)?,
        })
    }

    /// The layout of the `value`s that an access to `memref` moves, if they are its elements and
    /// are not just an array of their lanes.
    pub fn if_irregular(ir: &Ir, memref: Value, value: Type) -> Option<Self> {
        let layout = Self::of(ir.context(), value)?;
        if ir.ty(memref).element() != Some(value) {
            return None;
        }
        let has_gaps =
            layout.rows > 1 && layout.row_lanes * layout.lane_bits != layout.row_bytes * 8;
        (has_gaps || !layout.has_whole_lanes()).then_some(layout)
    }

    /// Whether each lane is what a scalar load or store moves.
    pub fn has_whole_lanes(self) -> bool {
        self.lane_bits >= 8 && self.lane_bits.is_power_of_two()
    }

    /// The distance in bits from the start of the vector to a lane, counting lanes in row-major
    /// order.
    pub fn bit_offset(self, lane: usize) -> usize {
        lane / self.row_lanes * self.row_bytes * 8 + lane % self.row_lanes * self.lane_bits
    }

    fn bytes(self) -> Option<usize> {
        self.rows.checked_mul(self.row_bytes)
    }

    /// Reads the vector of the type `ty` at `address`.
    pub(super) fn load(
        self,
        frame: &mut Frame<'_, '_>,
        address: u64,
        ty: Type,
    ) -> Result<Datum, Trap> {
        let context = frame.ir().context();
        let unsupported = || {
            Trap::unsupported(format_args!(
                "keeps '{ty}' in memory, which the interpreter cannot do"
            ))
        };
        if self.lane_bits > u64::BITS as usize {
            return Err(unsupported());
        }
        let bytes = frame.memory().bytes(address, self.rows * self.row_bytes)?;
        let bit_at = |offset: usize| u64::from(bytes[offset / 8] >> (offset % 8) & 1);
        let lane = |lane: usize| {
            let bits = (0..self.lane_bits)
                .map(|bit| bit_at(self.bit_offset(lane) + bit) << bit)
                .sum();
            Datum::from_bits(bits, ty.scalar(), context).ok_or_else(unsupported)
        };
        (0..ty.lanes())
            .map(lane)
            .collect::<Result<_, _>>()
            .map(Datum::Vector)
    }

    /// Writes `vector` at `address`. Padding and poison become zeros.
    pub(super) fn store(
        self,
        frame: &mut Frame<'_, '_>,
        address: u64,
        vector: &Datum,
    ) -> Result<(), Trap> {
        let bytes = frame
            .memory()
            .bytes_mut(address, self.rows * self.row_bytes)?;
        bytes.fill(0);
        for lane in 0..self.rows * self.row_lanes {
            let bits = vector.lane(lane).bits().unwrap_or(0);
            for bit in 0..self.lane_bits.min(u64::BITS as usize) {
                let offset = self.bit_offset(lane) + bit;
                bytes[offset / 8] |= ((bits >> bit & 1) as u8) << (offset % 8);
            }
        }
        Ok(())
    }
}
