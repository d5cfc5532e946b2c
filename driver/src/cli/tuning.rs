//! The tuning file: what `terrace tune` chose.

use std::fmt::{self, Display};
use std::num::NonZeroU32;
use std::path::Path;

use serde::{Deserialize, Serialize};
use terrace_ir::Registry;
use terrace_polyhedral::Schedulers;

use super::messages::{Outcome, Stop};
use super::read::read_source;

const VERSION: u32 = 1;

/// A scheduler and tile sizes for `-O3`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Tuning {
    version: u32,
    pub(super) schedule: String,
    /// Without it, sizes follow from the caches. With 0, nothing is tiled.
    pub(super) tile: Option<u32>,
    pub(super) inner_tile: Option<NonZeroU32>,
}

impl Tuning {
    pub(super) fn new(schedule: &str, tile: Option<u32>, inner_tile: Option<NonZeroU32>) -> Self {
        Self {
            version: VERSION,
            schedule: schedule.to_owned(),
            tile,
            inner_tile,
        }
    }

    pub(super) fn read(path: &Path, registry: &Registry) -> Outcome<Self> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let source = read_source(path)?;
        let text = source.text();
        let bad = |why: &dyn Display| {
            Stop::Failed.because(format_args!(
                "'{}' is no tuning file: {why}",
                path.display()
            ))
        };
        let Header { version } = serde_json::from_str(text).map_err(|error| bad(&error))?;
        if version != VERSION {
            return Err(bad(&format_args!(
                "its version is {version}, and this Terrace reads {VERSION}"
            )));
        }
        let tuning: Self = serde_json::from_str(text).map_err(|error| bad(&error))?;
        // The name goes into a pipeline string, where any other text would be read as options or
        // passes.
        let unknown =
            |why| Stop::Failed.because(format_args!("cannot follow '{}': {why}", path.display()));
        Schedulers::find(registry, &tuning.schedule).map_err(unknown)?;
        Ok(tuning)
    }

    pub(super) fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("its fields are plain") + "\n"
    }
}

impl Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.tile, self.inner_tile) {
            (None, _) => write!(f, "{}, tiles from the caches", self.schedule),
            (Some(0), _) => write!(f, "{}, no tiles", self.schedule),
            (Some(tile), None) => write!(f, "{}, tiles of {tile}", self.schedule),
            (Some(tile), Some(inner)) => write!(f, "{}, tiles of {tile} by {inner}", self.schedule),
        }
    }
}
