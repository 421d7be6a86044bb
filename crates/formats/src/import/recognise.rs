//! Tells a file's format from the start of its content.

use std::fmt;
use std::path::Path;

use super::json::Parser;
use super::source::Source;

const HEAD_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Chrome,
}

/// Why a file is not read. It reads on from the file's name.
#[derive(Debug)]
pub struct Refusal {
    pub severity: Severity,
    reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// It may have been a trace, so a report without it may be incomplete.
    Broken,
    /// A profiler writes it beside its traces.
    Companion,
    Unrelated,
}

impl Refusal {
    pub(super) fn new(severity: Severity, reason: impl Into<String>) -> Self {
        Self { severity, reason: reason.into() }
    }

    pub(super) fn unknown() -> Self {
        Self::new(
            Severity::Unrelated,
            "is not a capture or a trace that kernscope knows; give a folder that `kernscope record` wrote, \
             PyTorch or Chrome JSON, Nsight Systems SQLite, rocprof output, or Ascend's trace_view.json",
        )
    }

    pub fn is_harmless(&self) -> bool {
        self.severity != Severity::Broken
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl std::error::Error for Refusal {}

pub fn format(path: &Path) -> Result<Format, Refusal> {
    let broken =
        |reason: &dyn fmt::Display| Refusal::new(Severity::Broken, format!("cannot be read: {reason}"));
    let mut source = Source::open(path, &Default::default()).map_err(|error| broken(&error))?;
    let mut head = vec![0; HEAD_BYTES];
    let length = source.fill(&mut head).map_err(|error| broken(&error))?;
    let head = &head[..length];
    let has = |text: &str| memchr::memmem::find(head, text.as_bytes()).is_some();

    match Parser::new(head, 0).peek() {
        Err(_) if length < HEAD_BYTES && source.fault.is_none() => {
            Err(Refusal::new(Severity::Broken, "is empty; the profiler may have been killed before it wrote"))
        }
        Ok(b'{') => Ok(Format::Chrome),
        Ok(b'[' | b',') if has("\"ph\"") => Ok(Format::Chrome),
        _ => Err(source.fault.map_or_else(Refusal::unknown, |fault| broken(&fault))),
    }
}
