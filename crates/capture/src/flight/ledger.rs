//! The files that say what has been evicted.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use kernscope_model::Evicted;
use serde::{Deserialize, Serialize};

use super::Tally;
use crate::layout;
use crate::metadata::{Document, EVICTING_VERSION, Unreadable};

/// One process's.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    /// The files of earlier segments are void.
    pub first_segment: u64,
    /// The manifest's figures when the segment before it ended.
    pub before: Tally,
    /// By table name, the number in the name of the file with the rows that outlast their segments.
    pub carried: BTreeMap<String, u64>,
    pub evicted: Evicted,
}

impl Ledger {
    pub fn of(folder: &Path) -> Result<Self, Unreadable> {
        match Self::read(&folder.join(layout::LEDGER)) {
            Err(Unreadable::Io(error)) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            ledger => ledger,
        }
    }
}

impl Document for Ledger {
    const FORMAT: &str = "kernscope-evicted";

    fn version(&self) -> u32 {
        EVICTING_VERSION
    }
}

/// Which of a recorder's processes have been evicted whole, by their serial numbers. Listing the others keeps
/// it short, and lets a reader judge a process that it opened long before.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Folded {
    pub below: u64,
    pub except: Vec<u64>,
}

impl Folded {
    pub fn includes(&self, serial: u64) -> bool {
        serial < self.below && !self.except.contains(&serial)
    }
}
