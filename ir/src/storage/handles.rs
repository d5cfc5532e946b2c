//! Handles into an [`Ir`](super::Ir), and dense tables keyed by them.

use std::fmt;
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

/// A handle that numbers its entity densely from zero.
pub trait Handle: Copy {
    /// The entity's number within its [`Ir`](super::Ir).
    fn index(self) -> usize;
}

macro_rules! handles {
    ($($(#[$doc:meta])* $vis:vis struct $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        $vis struct $name(NonZeroU32);

        impl $name {
            #[inline]
            pub(crate) fn at(index: usize) -> Self {
                Self(u32::try_from(index + 1).ok().and_then(NonZeroU32::new).expect("fewer than 2^32 entities"))
            }
        }

        impl Handle for $name {
            #[inline]
            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({})", stringify!($name), self.index())
            }
        }
    )*};
}

handles! {
    /// An operation.
    pub struct Op;
    /// A list of ops, with arguments.
    pub struct Block;
    /// A list of blocks that belongs to an op.
    pub struct Region;
    /// An op's result or a block's argument.
    pub struct Value;
    /// An operand's place in the pool of all operands.
    pub(super) struct Slot;
    /// The rarer parts of an op.
    pub(super) struct Extra;
}

/// A dense map from handles to `V`, in which every key starts out with the default value.
#[derive(Clone, Debug)]
pub struct SideTable<K, V> {
    entries: Vec<V>,
    default: V,
    key: PhantomData<K>,
}

impl<K, V: Default> SideTable<K, V> {
    pub(super) fn with_len(len: usize) -> Self {
        Self {
            entries: std::iter::repeat_with(V::default).take(len).collect(),
            ..Self::default()
        }
    }

    /// Keys mostly come in rising order, so it grows ahead of them.
    #[cold]
    fn grow_past(&mut self, index: usize) {
        self.entries.resize_with(index + index / 4 + 16, V::default);
    }
}

impl<K, V: Default> Default for SideTable<K, V> {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            default: V::default(),
            key: PhantomData,
        }
    }
}

impl<K: Handle, V> Index<K> for SideTable<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        self.entries.get(key.index()).unwrap_or(&self.default)
    }
}

impl<K: Handle, V: Default> IndexMut<K> for SideTable<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        if key.index() >= self.entries.len() {
            self.grow_past(key.index());
        }
        &mut self.entries[key.index()]
    }
}
