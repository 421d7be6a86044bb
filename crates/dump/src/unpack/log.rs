//! `parser.log`, which exists only if something was logged.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::cannot_write;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogLevel {
    Info,
    Warning,
    Error,
}

impl LogLevel {
    pub fn from_environment() -> Self {
        match std::env::var("ASCEND_GLOBAL_LOG_LEVEL").as_deref() {
            // Nothing is logged at the debug level alone.
            Ok("0" | "1") => Self::Info,
            Ok("2") => Self::Warning,
            _ => Self::Error,
        }
    }
}

/// Lines on standard error for one input. The file gets them all.
const SHOWN_PER_FILE: u64 = 20;

pub struct Log {
    path: PathBuf,
    level: LogLevel,
    file: Option<BufWriter<File>>,
    shown: u64,
}

impl Log {
    pub fn new(path: PathBuf, level: LogLevel) -> Self {
        Self { path, level, file: None, shown: 0 }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn wants(&self, level: LogLevel) -> bool {
        level >= self.level
    }

    pub fn start_file(&mut self) {
        self.shown = 0;
    }

    pub fn if_wanted(&mut self, level: LogLevel, text: impl FnOnce() -> String) -> Result<()> {
        if self.wants(level) { self.write(level, &text()).map(drop) } else { Ok(()) }
    }

    /// Logs whatever the level is set to, and returns what standard error should get.
    pub fn always(&mut self, level: LogLevel, text: &str) -> Result<Option<String>> {
        let line = self.write(level, text)?;
        self.shown += 1;
        Ok(match self.shown.checked_sub(SHOWN_PER_FILE + 1) {
            None => Some(line),
            Some(0) => Some(format!("further warnings about this file are only in {}", self.path.display())),
            Some(_) => None,
        })
    }

    /// Returns the line from its date on.
    fn write(&mut self, level: LogLevel, text: &str) -> Result<String> {
        let level = match level {
            LogLevel::Info => "INFO",
            LogLevel::Warning => "WARNING",
            LogLevel::Error => "ERROR",
        };
        let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let line = format!("{} {},{} [{level}]: {text}", &time[..10], &time[11..19], &time[20..23]);
        let file = match &mut self.file {
            Some(file) => file,
            none => none
                .insert(BufWriter::new(File::create_new(&self.path).with_context(cannot_write(&self.path))?)),
        };
        writeln!(file, "[{level}] show_kernel_debug_data [{}] {line}", std::process::id())
            .with_context(cannot_write(&self.path))?;
        Ok(line)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.file.as_mut().map_or(Ok(()), Write::flush).with_context(cannot_write(&self.path))
    }
}
