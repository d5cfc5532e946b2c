//! The registry and settings that a piece of IR lives under.

use std::sync::Arc;

use crate::{Name, Registry, Type};

/// A finished [`Registry`] and the settings that change what IR means. Cloning one is cheap.
#[derive(Clone)]
pub struct Context {
    registry: Arc<Registry>,
    allows_unregistered: bool,
    opaque_ops: Arc<[Name]>,
    index_width: u32,
}

impl Context {
    /// A context for a 64-bit target that refuses unknown ops.
    pub fn new(registry: Registry) -> Self {
        Self {
            registry: Arc::new(registry),
            allows_unregistered: false,
            opaque_ops: Arc::new([]),
            index_width: 64,
        }
    }

    /// Chooses whether ops of unknown dialects are read, in generic form.
    #[must_use]
    pub fn with_unregistered(self, allowed: bool) -> Self {
        Self {
            allows_unregistered: allowed,
            ..self
        }
    }

    /// Has these ops read from their generic form as if they were unregistered. That is for ops of
    /// a [partial](crate::Dialect::is_partial) dialect, where its owner allows more than the
    /// registered definition does.
    #[must_use]
    pub fn with_opaque_ops(self, names: &[Name]) -> Self {
        Self {
            opaque_ops: names.into(),
            ..self
        }
    }

    pub(crate) fn is_opaque_op(&self, name: Name) -> bool {
        self.opaque_ops.contains(&name)
    }

    /// Sets the width of `index` to that of the target's pointers.
    #[must_use]
    pub fn with_index_width(self, bits: u32) -> Self {
        assert!(
            (1..=64).contains(&bits),
            "`index` has between 1 and 64 bits"
        );
        Self {
            index_width: bits,
            ..self
        }
    }

    /// The dialects and passes.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// Whether ops of unknown dialects are read.
    pub fn allows_unregistered(&self) -> bool {
        self.allows_unregistered
    }

    /// The width of `index` in bits.
    pub fn index_width(&self) -> u32 {
        self.index_width
    }

    /// The width in bits of an integer, float or `index`.
    pub fn width(&self, ty: Type) -> Option<u32> {
        if ty.is_index() {
            Some(self.index_width)
        } else {
            ty.width()
        }
    }

    /// The bytes that a number or a vector of numbers takes in memory. A number takes a power of
    /// two.
    pub fn size_of(&self, ty: Type) -> Option<usize> {
        match ty.as_vector() {
            Some(vector) => self.size_of(vector.element)?.checked_mul(vector.lanes()),
            None => Some((self.width(ty)?.div_ceil(8) as usize).next_power_of_two()),
        }
    }
}
