//! Input past these limits is refused. `docs/foreign-traces.md` states them.

use std::fmt;

pub const DEPTH: u32 = 128;
/// One event, string or row.
pub const RECORD_BYTES: usize = 16 << 20;
/// Real traces shrink 10 to 50 times.
pub const EXPANSION: u64 = 400;
/// Small files may expand to this, whatever their size.
pub const FREE_EXPANSION_BYTES: u64 = 64 << 20;
pub const PROCESSES_IN_A_FILE: usize = 4096;
/// Longer names are cut, as they are in a recording.
pub const NAME_BYTES: usize = 60_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exceeded {
    Depth { offset: u64 },
    RecordSize { offset: u64 },
    Expansion,
    Processes,
    QueryWork,
}

impl fmt::Display for Exceeded {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const NO_PROFILER: &str = "no profiler writes that, so check that it is the right file";
        match self {
            Self::Depth { offset } => {
                write!(f, "at byte {offset}, it nests deeper than the limit of {DEPTH} levels; {NO_PROFILER}")
            }
            Self::RecordSize { offset } => write!(
                f,
                "at byte {offset}, one record or string is longer than the limit of {} MiB; {NO_PROFILER}",
                RECORD_BYTES >> 20
            ),
            Self::Expansion => write!(
                f,
                "it expands past the limit of {EXPANSION} times its size; if you trust it, decompress it first"
            ),
            Self::Processes => {
                write!(f, "it holds more than the limit of {PROCESSES_IN_A_FILE} processes; {NO_PROFILER}")
            }
            Self::QueryWork => write!(f, "its views pass the limit of work for its size; {NO_PROFILER}"),
        }
    }
}

impl std::error::Error for Exceeded {}
