//! Tells a file's format from the start of its content.

use std::ffi::OsStr;
use std::fmt;
use std::path::Path;

use super::csv::Dialect;
use super::json::Parser;
use super::rocprof::{self, Layout};
use super::source::Source;

const HEAD_BYTES: usize = 64 << 10;

/// Where one run was saved in several formats, the earlier here is read: it holds more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Sqlite,
    RocprofJson,
    RocprofChrome,
    RocprofCsv(Layout, Dialect),
    /// Or any other JSON object: the events may come after a long header.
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

    /// With the file's name before it.
    pub(super) fn of(self, path: &Path) -> Self {
        Self { reason: format!("{} {}", path.display(), self.reason), ..self }
    }

    pub(super) fn is_harmless(&self) -> bool {
        self.severity != Severity::Broken
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl std::error::Error for Refusal {}

/// `shown` is the path for messages.
pub fn format(path: &Path, shown: &Path) -> Result<Format, Refusal> {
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
        _ if head.starts_with(b"SQLite format 3\0") => Ok(Format::Sqlite),
        _ if head.starts_with(b"NVIDIA Tegra Profiler Report")
            || shown.extension().is_some_and(is_report) && has("\0") =>
        {
            Err(nsys_report(shown))
        }
        _ if is_archive(head) => Err(Refusal::new(
            Severity::Companion,
            "is a zip or tar archive; unpack it, and give the trace or the folder inside",
        )),
        Ok(b'{') if is_event_per_line(head) => Err(Refusal::new(
            Severity::Broken,
            "has one event on each line, with no array around them; `jq -s .` makes it a Chrome trace",
        )),
        Ok(b'{') if has(&format!("\"{}\"", rocprof::json::TOP_KEY)) => Ok(Format::RocprofJson),
        Ok(b'{' | b',') if has("\"BeginNs\"") => Ok(Format::RocprofChrome),
        Ok(b',') if has("\"ph\"") => Err(Refusal::new(
            Severity::Companion,
            "is what rocprof leaves when it has traced nothing; run it with `--hip-trace`",
        )),
        Ok(b'{') => Ok(Format::Chrome),
        Ok(b'[') if has("\"ph\"") => Ok(Format::Chrome),
        _ => match rocprof::csv::recognise(head) {
            Some((_, Layout::Summary)) => Err(Refusal::new(
                Severity::Companion,
                "holds rocprof's totals or samples, not a timeline; give the trace beside it, or their folder",
            )),
            Some((_, Layout::Untimed)) => Err(Refusal::new(
                Severity::Companion,
                "lists kernels with no times; run rocprof with `--timestamp on`, or rocprofv3 with `--kernel-trace`",
            )),
            Some((_, Layout::Partial)) => Err(Refusal::new(
                Severity::Broken,
                "looks like rocprof's CSV, but lacks the column of names, start times or end times; \
                 use the file that the profiler wrote",
            )),
            Some((dialect, layout)) => Ok(Format::RocprofCsv(layout, dialect)),
            None => Err(source.fault.map_or_else(Refusal::unknown, |fault| broken(&fault))),
        },
    }
}

fn is_archive(head: &[u8]) -> bool {
    const TAR_MAGIC_AT: usize = 257;
    let tar_magic = head.get(TAR_MAGIC_AT..).unwrap_or_default();
    head.starts_with(b"PK\x03\x04")
        || tar_magic.starts_with(b"ustar\0")
        || tar_magic.starts_with(b"ustar  \0")
}

fn is_event_per_line(head: &[u8]) -> bool {
    let mut parser = Parser::new(head, 0);
    parser.value().is_ok_and(|first| first.field("ph").is_present()) && matches!(parser.peek(), Ok(b'{'))
}

/// Its format is private and may change, so the name is trusted too.
fn is_report(extension: &OsStr) -> bool {
    extension == "nsys-rep" || extension == "qdrep"
}

fn nsys_report(path: &Path) -> Refusal {
    let export = path.with_extension("sqlite");
    let severity = if export.exists() { Severity::Companion } else { Severity::Broken };
    let (path, export) = (quoted(path), quoted(&export));
    let reason = format!(
        "is an Nsight Systems report, which only nsys can read; convert it with \
         `nsys export --type sqlite --output {export} {path}`, and give {export}"
    );
    Refusal::new(severity, reason)
}

/// For a shell.
fn quoted(path: &Path) -> String {
    let text = path.display().to_string();
    let is_plain = text.chars().all(|it| it.is_alphanumeric() || "/._-+".contains(it));
    if is_plain { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
