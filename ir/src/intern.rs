//! Process-wide interning.
//!
//! Types, attributes and names are pointers to unique, immortal values. They therefore compare in
//! one instruction, cross threads freely and need no context to be inspected or printed. Their
//! hashes are addresses, so output must never depend on the iteration order of a hash map keyed by
//! them.

use std::borrow::Borrow;
use std::cell::Cell;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::ops::Deref;
use std::sync::{PoisonError, RwLock};

use bumpalo::Bump;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// Enough shards that threads compiling different functions seldom meet.
const SHARDS: usize = 32;

/// The entries of each thread's cache.
pub(crate) const RECENT: usize = 512;

/// What one thread has interned lately, by hash. A hit takes no lock.
pub(crate) type Recent<T> = [Cell<Option<&'static T>>; RECENT];

thread_local! {
    static ARENA: &'static Bump = Box::leak(Box::new(Bump::new()));
}

pub(crate) struct Interner<T: 'static> {
    shards: [RwLock<HashTable<&'static T>>; SHARDS],
}

impl<T: Hash + Eq> Interner<T> {
    pub(crate) const fn new() -> Self {
        Self {
            shards: [const { RwLock::new(HashTable::new()) }; SHARDS],
        }
    }

    /// Returns the unique value equal to `key`, calling `make` only if there is none yet.
    pub(crate) fn intern<K>(
        &self,
        recent: &Recent<T>,
        key: &K,
        make: impl FnOnce() -> T,
    ) -> &'static T
    where
        K: Hash + Eq + ?Sized,
        T: Borrow<K>,
    {
        let hash = FxBuildHasher.hash_one(key);
        let matches = |stored: &&'static T| T::borrow(stored) == key;
        let slot = &recent[hash as usize % RECENT];
        if let Some(cached) = slot.get()
            && matches(&cached)
        {
            return cached;
        }
        let found = self.find_or_insert(hash, matches, make);
        slot.set(Some(found));
        found
    }

    fn find_or_insert(
        &self,
        hash: u64,
        matches: impl Fn(&&'static T) -> bool + Copy,
        make: impl FnOnce() -> T,
    ) -> &'static T {
        let shard = &self.shards[(hash >> 32) as usize % SHARDS];
        let table = shard.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(found) = table.find(hash, matches) {
            return found;
        }
        drop(table);

        // Another thread may insert the value between the two locks, so look again.
        let mut table = shard.write().unwrap_or_else(PoisonError::into_inner);
        let entry = table.entry(hash, matches, |stored| FxBuildHasher.hash_one(stored));
        entry
            .or_insert_with(|| ARENA.with(|arena| &*arena.alloc(make())))
            .get()
    }
}

/// Declares a `Copy` handle to an interned `$stored`, which is looked up by its borrowed form
/// `$key`.
macro_rules! interned {
    ($(#[$meta:meta])* $vis:vis struct $handle:ident($stored:ty) by $key:ty) => {
        $(#[$meta])*
        #[derive(Clone, Copy)]
        $vis struct $handle(&'static $stored);

        impl $handle {
            fn intern(key: &$key) -> Self {
                static INTERNER: $crate::intern::Interner<$stored> = $crate::intern::Interner::new();
                thread_local! {
                    static RECENT: $crate::intern::Recent<$stored> =
                        const { [const { std::cell::Cell::new(None) }; $crate::intern::RECENT] };
                }
                Self(RECENT.with(|recent| INTERNER.intern(recent, key, || key.to_owned())))
            }
        }

        impl PartialEq for $handle {
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self.0, other.0)
            }
        }

        impl Eq for $handle {}

        impl std::hash::Hash for $handle {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                std::ptr::hash(self.0, state);
            }
        }
    };
}
pub(crate) use interned;

interned! {
    /// An interned string. Names order alphabetically.
    pub struct Name(String) by str
}

impl Name {
    /// Interns `text`.
    pub fn new(text: &str) -> Self {
        Self::intern(text)
    }

    /// The text.
    pub fn as_str(self) -> &'static str {
        self.0
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        self.0
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(other.0)
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
