//! The names of everything in a capture.

use std::path::{Path, PathBuf};

use kernscope_model::{KeepReason, Table};

pub const MARKER: &str = "capture.json";
pub const CLAIM_LOCK: &str = ".claim";
pub const MANIFEST: &str = "manifest.json";
/// Holds `RECORDER/HOST-PID/asc_kernel_data_*.bin`, which the traced processes write themselves.
pub const DUMPS: &str = "dumps";
/// Holds `ID.bin`, the code objects of all processes.
pub const CODE: &str = "code";
/// Holds the windows that flight recorders have kept, each a capture.
pub const KEPT: &str = "kept";
/// Holds those of the runs that `--force` has replaced.
pub const KEPT_EARLIER: &str = "kept-earlier";
pub const ALARM: &str = ".alarm";
pub const LEDGER: &str = "evicted.json";
pub const RESERVE: &str = ".manifest.reserve";

pub fn journal(folder: &Path, segment: u64) -> PathBuf {
    folder.join(format!("journal-{segment:06}.bin"))
}

pub fn table_file(folder: &Path, table: Table, segment: u64) -> PathBuf {
    folder.join(format!("{}-{segment:06}.parquet", table.name()))
}

/// The rows that outlast the evicted segments before `segment`.
pub fn carried(folder: &Path, table: Table, segment: u64) -> PathBuf {
    folder.join(format!("{}-before-{segment:06}.parquet", table.name()))
}

/// Whether kernscope gives a file in a process's folder this name.
pub fn is_process_file(file_name: &str) -> bool {
    let name = final_name(final_name(file_name));
    [MANIFEST, RESERVE, LEDGER].contains(&name) || segment_of(&name.replacen("-before-", "-", 1)).is_some()
}

pub fn kept_name(stamp: &str, reason: KeepReason, recorder: &str) -> String {
    format!("{stamp}-{}-{recorder}", reason.name())
}

/// The reason and the recorder.
pub fn parse_kept_name(name: &str) -> Option<(KeepReason, &str)> {
    let (reason, recorder) =
        name.strip_prefix(|c: char| c.is_ascii_digit())?.split_once('-')?.1.split_once('-')?;
    Some((KeepReason::from_name(reason)?, recorder))
}

/// The segment that a journal or a table file belongs to.
pub fn segment_of(file_name: &str) -> Option<u64> {
    let (stem, rest) = file_name.split_once('-')?;
    let extension = if stem == "journal" { ".bin" } else { Table::from_name(stem).map(|_| ".parquet")? };
    let digits = rest.strip_suffix(extension)?;
    digits.parse().ok().filter(|segment| format!("{segment:06}") == digits)
}

/// Where a file is written before it gets its name. No `*.parquet` or `*.json` glob matches it.
pub fn temporary(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}.tmp", file_name(path)))
}

/// The name that a temporary file would have got; any other name stays as it is.
pub fn final_name(file_name: &str) -> &str {
    file_name.strip_prefix('.').and_then(|name| name.strip_suffix(".tmp")).unwrap_or(file_name)
}

pub fn file_name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy()
}

pub fn recorder_record(root: &Path, recorder: &str) -> PathBuf {
    root.join(format!("recorder-{recorder}.json"))
}

pub fn recorder_lock(root: &Path, recorder: &str) -> PathBuf {
    root.join(format!("recorder-{recorder}.lock"))
}

pub fn recorder_of(file_name: &str) -> Option<&str> {
    file_name.strip_prefix("recorder-")?.strip_suffix(".json")
}

/// `HOST-PID`, then `HOST-PID.1` and so on: a pid comes again after `exec`, and in containers.
pub fn process_names(host: &str, pid: u32) -> impl Iterator<Item = String> + use<> {
    let plain = |c: char| if c.is_ascii_alphanumeric() || "-_.".contains(c) { c } else { '_' };
    let host: String = host.trim_start_matches('.').chars().take(100).map(plain).collect();
    let first = format!("{}-{pid}", if host.is_empty() { "host" } else { &host });
    (0u32..).map(move |repeat| if repeat == 0 { first.clone() } else { format!("{first}.{repeat}") })
}

/// Host, pid and repeat, from the name of a process folder.
pub fn parse_process_name(name: &str) -> Option<(&str, u32, u32)> {
    let (host, rest) = name.rsplit_once('-')?;
    let (pid, repeat) = rest.split_once('.').unwrap_or((rest, "0"));
    Some((host, pid.parse().ok()?, repeat.parse().ok()?))
}
