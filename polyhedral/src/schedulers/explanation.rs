//! Why a scheduler answered as it did.

use crate::Result;

/// A step of a scheduler's reasoning.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Section {
    /// What was being decided.
    pub title: String,
    /// The system that decided it.
    pub lines: Vec<String>,
}

/// The steps of a scheduler's reasoning, if anyone wants them. The default wants none.
#[derive(Debug, Default)]
pub struct Explanation(Option<Vec<Section>>);

impl Explanation {
    /// One that keeps what it is told.
    pub fn wanted() -> Self {
        Self(Some(Vec::new()))
    }

    /// Adds a section. `lines` is called only if it is wanted.
    pub fn add(
        &mut self,
        title: impl Into<String>,
        lines: impl FnOnce() -> Result<Vec<String>>,
    ) -> Result {
        if let Some(sections) = &mut self.0 {
            sections.push(Section {
                title: title.into(),
                lines: lines()?,
            });
        }
        Ok(())
    }

    /// What it has been told, in order.
    pub fn sections(&self) -> &[Section] {
        self.0.as_deref().unwrap_or_default()
    }
}
