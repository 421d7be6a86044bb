//! The JSON files: the capture's marker, each recorder's record and each process's manifest.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use kernscope_model::{Kept, Mode, Note, Process};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::flight::Folded;

/// Rises only with a change that older readers would misread. New files, tables and columns leave it alone.
pub const FORMAT_VERSION: u32 = EVICTING_VERSION;
/// Only flight recordings have it: a reader of version 1 would take evicted rows for lost ones.
pub const EVICTING_VERSION: u32 = 2;
const PLAIN_VERSION: u32 = 1;

/// One reading of the raw clock, and the time that it stands for in the tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClockAnchor {
    pub tick: u64,
    pub time_ns: i64,
}

#[derive(Serialize, Deserialize)]
pub struct Marker {
    pub job: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub evicts: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept: Option<Kept>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RecorderRecord {
    pub host: String,
    pub pid: u32,
    pub rank: Option<u32>,
    pub command: String,
    pub socket: PathBuf,
    /// Tells whether a reader runs on the same kernel, and so is sure to see the recorder's lock.
    pub boot_id: String,
    /// False on a file system without `flock`.
    pub locked: bool,
    pub notes: Vec<Note>,
    /// Filled in at the end, so that a deleted folder is noticed.
    pub processes: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    #[serde(flatten, skip_deserializing)]
    pub process: Process,
    pub recorder: String,
    /// No more rows will come, and provisional ones are void.
    pub finished: bool,
    pub last_segment: u64,
    /// By table name. The files hold at least this many.
    pub rows: BTreeMap<String, u64>,
    pub clock_anchors: Vec<ClockAnchor>,
    /// What could not be read of the trace that this was exported from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub source_damage: Vec<kernscope_model::Damage>,
    /// Only a flight recorder numbers its processes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub serial: Option<u64>,
    /// It is no process, but the totals of these.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stands_for: Option<Folded>,
}

/// Release 0.1 knows no modes, and would take the times that they changed or hid for the program's own.
const OLDER_READERS: &str = "counters or samples were collected, which may have changed kernels' times or \
    left kernels off the timeline; this kernscope cannot show them, so use a newer one";

impl Manifest {
    /// Adds a note that [`Document::parse`] takes out again.
    pub fn warn_older_readers(&mut self) {
        let Process { measurement, notes, .. } = &mut self.process;
        if measurement.modes.iter().any(Mode::changes_times) {
            notes.push(Note { text: OLDER_READERS.into(), incomplete: measurement.hides_timeline() });
        }
    }
}

#[derive(Debug)]
pub enum Unreadable {
    Io(io::Error),
    Invalid(String),
    Newer(u32),
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Io(error) if error.kind() == io::ErrorKind::NotFound => write!(f, "is missing"),
            Self::Io(error) => write!(f, "cannot be read: {error}"),
            Self::Invalid(reason) => write!(f, "is damaged: {reason}"),
            Self::Newer(version) => write!(
                f,
                "has capture format version {version}, and this kernscope reads up to version \
                 {FORMAT_VERSION}; use a newer kernscope"
            ),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    format: String,
    version: u32,
    #[serde(flatten)]
    content: T,
}

/// A JSON file that says what it is, and of which version.
pub trait Document: Serialize + DeserializeOwned {
    const FORMAT: &str;

    /// The oldest that reads it rightly.
    fn version(&self) -> u32 {
        PLAIN_VERSION
    }

    fn to_json(&self) -> Vec<u8> {
        let envelope = Envelope { format: Self::FORMAT.into(), version: self.version(), content: self };
        let mut json = serde_json::to_vec_pretty(&envelope).expect("every key and path is text");
        json.push(b'\n');
        json
    }

    fn read(path: &Path) -> Result<Self, Unreadable> {
        #[derive(Deserialize)]
        struct Anything {}

        let bytes = fs::read(path).map_err(Unreadable::Io)?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let invalid = |error: serde_json::Error| Unreadable::Invalid(error.to_string());
        // The version comes first, because a newer file may not parse as this one.
        let Envelope { format, version, content: Anything {} } =
            serde_json::from_slice(json).map_err(invalid)?;
        if format != Self::FORMAT {
            return Err(Unreadable::Invalid(format!("its format is not {}", Self::FORMAT)));
        }
        if version > FORMAT_VERSION {
            return Err(Unreadable::Newer(version));
        }
        Self::parse(json).map_err(invalid)
    }

    fn parse(json: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(json)
    }

    /// Whether the file is such a document, of whatever version.
    fn is_at(path: &Path) -> bool {
        matches!(Self::read(path), Ok(_) | Err(Unreadable::Newer(_)))
    }
}

impl Document for Marker {
    const FORMAT: &str = "kernscope-capture";

    fn version(&self) -> u32 {
        if self.evicts { EVICTING_VERSION } else { PLAIN_VERSION }
    }
}

impl Document for RecorderRecord {
    const FORMAT: &str = "kernscope-recorder";
}

impl Document for Manifest {
    const FORMAT: &str = "kernscope-process";

    fn version(&self) -> u32 {
        if self.serial.is_some() || self.stands_for.is_some() { EVICTING_VERSION } else { PLAIN_VERSION }
    }

    /// In two passes: serde cannot read integer keys, such as device ids, through `flatten`.
    fn parse(json: &[u8]) -> serde_json::Result<Self> {
        let mut process: Process = serde_json::from_slice(json)?;
        process.notes.retain(|note| note.text != OLDER_READERS);
        Ok(Self { process, ..serde_json::from_slice(json)? })
    }
}
