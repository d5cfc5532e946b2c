//! Plain descriptions of a processor's memory and registers.

/// How data lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DataLayout {
    /// The width of a pointer, which [`index`](crate::Context::with_index_width) has too.
    pub pointer_bits: u32,
    /// The order of a number's bytes.
    pub endianness: Endianness,
}

impl DataLayout {
    /// Pointers of that width, and the least significant byte first.
    pub const fn little_endian(pointer_bits: u32) -> Self {
        Self {
            pointer_bits,
            endianness: Endianness::Little,
        }
    }
}

/// The order of a number's bytes in memory. The interpreter, the lowering of memrefs and the
/// writer of objects know only one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Endianness {
    /// The least significant byte has the lowest address.
    Little,
}

/// A processor's vector registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorUnit {
    /// The width of one register.
    pub bits: u32,
    /// How many registers there are.
    pub registers: u32,
    /// How lanes are turned off.
    pub masking: Masking,
}

/// How a vector unit keeps some lanes from being loaded or stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Masking {
    /// It cannot.
    None,
    /// By a mask in an ordinary vector register, for lanes of 32 and 64 bits, as AVX2 does.
    VectorRegisters,
    /// By registers of one bit a lane, for lanes of any width, as AVX-512 does.
    MaskRegisters,
}

/// The data caches of one core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caches {
    /// The size of the first level in KiB.
    pub l1_kib: u32,
    /// The size of the second level in KiB.
    pub l2_kib: u32,
    /// The size of a line in bytes.
    pub line_bytes: u32,
}

impl Caches {
    /// What is assumed of an unknown processor. AMD's first three Zen cores have just these.
    pub const TYPICAL: Self = Self::new(32, 512);

    /// Caches of these sizes, with lines of 64 bytes.
    pub const fn new(l1_kib: u32, l2_kib: u32) -> Self {
        Self {
            l1_kib,
            l2_kib,
            line_bytes: 64,
        }
    }
}
