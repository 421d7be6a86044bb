//! What goes to a worker, and what comes back.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use kernscope_analysis::wire::{self as bytes, Wire};
use kernscope_analysis::{Options, Part, Round, wire};
use kernscope_model::{Note, Process};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const CURE: &str = "install the same kernscope here and on every worker, and restart the workers";

pub(super) struct Task {
    /// What relative paths start from.
    pub folder: PathBuf,
    pub inputs: Vec<Input>,
    pub options: Options,
    /// `None` asks only for the first event.
    pub round: Option<Round>,
}

wire!(Task { folder, inputs, options, round });

/// The folder of one process of a capture, or else one run of another profiler. Paths are as the user spelled them.
#[derive(Clone)]
pub(super) struct Input {
    pub number: usize,
    pub process_folder: Option<PathBuf>,
    /// As [`kernscope_formats::import::Recording::paths`].
    pub recording: Vec<Vec<PathBuf>>,
    /// These open where the plan was made. A worker that cannot open one is at fault, and not the input.
    pub must_open: Vec<PathBuf>,
}

wire!(Input { number, process_folder, recording, must_open });

impl Input {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.process_folder.iter().chain(self.recording.iter().flatten())
    }
}

/// A recording's processes and its note; or why it cannot be read, and whether that is harmless.
pub(super) type Parsed = Result<(Vec<Process>, Option<Note>), (String, bool)>;

#[derive(Default)]
pub(super) struct Answer {
    /// The [`checksum`] of its task.
    pub task: u32,
    /// For each input that is one.
    pub recordings: Vec<Parsed>,
    /// For each other input, what speaks of its rows as they were read: `counters`, `losses` and `windows`.
    pub captured: Vec<Process>,
    pub first_start: Option<i64>,
    pub part: Part,
    pub events: u64,
}

wire!(Answer { task, recordings, captured, first_start, part, events });

/// The version, the message, and a checksum of both.
pub(super) fn seal(message: &impl Wire) -> Vec<u8> {
    let mut sealed = bytes::to_bytes(&VERSION.to_owned());
    message.put(&mut sealed);
    sealed.extend(crc32fast::hash(&sealed).to_le_bytes());
    sealed
}

/// That which a sealed message carries.
pub(super) fn checksum(sealed: &[u8]) -> u32 {
    sealed.last_chunk().copied().map_or(0, u32::from_le_bytes)
}

pub(super) fn unseal<T: Wire>(sealed: &[u8]) -> Result<T> {
    let content = sealed.split_last_chunk::<4>().map(|(content, _)| content);
    let content = content.filter(|content| crc32fast::hash(content) == checksum(sealed));
    let mut content = content.context("it was damaged on its way; run it again")?;
    let version = String::take(&mut content).unwrap_or_default();
    ensure!(version == VERSION, "it is from kernscope {version}, and this is {VERSION}; {CURE}");
    bytes::from_bytes(content).with_context(|| format!("it is from another build of kernscope; {CURE}"))
}
