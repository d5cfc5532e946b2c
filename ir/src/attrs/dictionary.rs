//! Sets of named attributes. They are interned, so an op holds all its attributes in one pointer
//! and two ops compare theirs in one instruction.

use std::sync::LazyLock;

use smallvec::SmallVec;

use crate::intern::interned;
use crate::{Attr, Name};

interned! {
    /// An interned set of named attributes, sorted by name.
    #[derive(Debug)]
    pub struct Dictionary(Vec<(Name, Attr)>) by [(Name, Attr)]
}

impl Dictionary {
    /// The entries in alphabetical order.
    pub fn entries(self) -> &'static [(Name, Attr)] {
        self.0
    }

    /// Whether there are no entries.
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// The attribute called `name`.
    #[inline]
    pub fn get(self, name: &str) -> Option<Attr> {
        self.0
            .iter()
            .find(|(key, _)| key.as_str() == name)
            .map(|&(_, value)| value)
    }

    /// The same entries, with `name` set to `value` or, for `None`, removed.
    #[must_use]
    pub fn with(self, name: &str, value: Option<Attr>) -> Self {
        let others = self
            .0
            .iter()
            .copied()
            .filter(|(key, _)| key.as_str() != name);
        others
            .chain(value.map(|value| (Name::new(name), value)))
            .collect()
    }
}

impl Default for Dictionary {
    fn default() -> Self {
        static EMPTY: LazyLock<Dictionary> = LazyLock::new(|| Dictionary::intern(&[]));
        *EMPTY
    }
}

/// Of entries with the same name, the last one wins.
impl FromIterator<(Name, Attr)> for Dictionary {
    fn from_iter<I: IntoIterator<Item = (Name, Attr)>>(entries: I) -> Self {
        let mut rest = entries.into_iter();
        let Some(first) = rest.next() else {
            return Self::default();
        };
        let Some(second) = rest.next() else {
            return Self::intern(&[first]);
        };
        let mut entries: SmallVec<[(Name, Attr); 8]> =
            [first, second].into_iter().chain(rest).collect();
        // The sort is stable and `dedup` keeps the first, so the last has to come first.
        entries.reverse();
        entries.sort_by_key(|&(name, _)| name);
        entries.dedup_by_key(|&mut (name, _)| name);
        Self::intern(&entries)
    }
}
