//! Analyses, cached until the IR changes, so that passes share them without declaring what they
//! preserve.

use std::any::{Any, TypeId};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Ir;
use crate::verify::LocalVerification;

/// Facts that are computed from an [`Ir`] alone. Get them with [`Ir::analysis`].
pub trait Analysis: Any + Send + Sync {
    /// Computes the facts. It may ask for other analyses.
    fn compute(ir: &Ir) -> Self;
}

#[derive(Clone)]
struct Entry {
    analysis: TypeId,
    version: u64,
    result: Arc<dyn Any + Send + Sync>,
}

#[derive(Default)]
pub(crate) struct AnalysisCache(Mutex<Vec<Entry>>);

impl AnalysisCache {
    fn entries(&self) -> MutexGuard<'_, Vec<Entry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The result of `A` for this `version` of the IR. Results for other versions are dropped.
    fn find<A: Analysis>(&self, version: u64) -> Option<Arc<A>> {
        let mut entries = self.entries();
        entries.retain(|entry| entry.version == version);
        let entry = entries
            .iter()
            .find(|entry| entry.analysis == TypeId::of::<A>())?;
        Arc::clone(&entry.result).downcast().ok()
    }
}

impl Clone for AnalysisCache {
    fn clone(&self) -> Self {
        Self(Mutex::new(self.entries().clone()))
    }
}

impl Ir {
    /// Frees the cached analyses. The verifier's result stays, since it is small and holds no
    /// handle.
    pub(crate) fn forget_analyses(&mut self) {
        self.analyses
            .entries()
            .retain(|entry| entry.analysis == TypeId::of::<LocalVerification>());
    }

    /// The analysis `A` of the IR as it is now.
    ///
    /// The result is shared by all passes until an edit invalidates it. The storage counts its own
    /// edits, so no pass has to declare what it preserves and none can get that wrong. A result
    /// already in hand stays usable as a snapshot.
    pub fn analysis<A: Analysis>(&self) -> Arc<A> {
        let version = self.version();
        if let Some(cached) = self.analyses.find::<A>(version) {
            return cached;
        }
        // The cache is not locked meanwhile, since `A` may ask for other analyses.
        let result = Arc::new(A::compute(self));
        self.analyses.entries().push(Entry {
            analysis: TypeId::of::<A>(),
            version,
            result: result.clone(),
        });
        result
    }
}
