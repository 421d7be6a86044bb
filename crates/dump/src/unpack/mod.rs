//! What the vendor's `show_kernel_debug_data` does: messages to standard output, and a tree of files
//! for tensors, timestamps and SIMT threads.

mod log;
mod names;
mod pool;
mod stream;
mod survey;
mod thread_files;
mod type_index;

use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use self::log::Log;
pub use self::log::LogLevel;
use self::pool::Pool;
use self::stream::FileUnpacker;
use self::type_index::TypeIndex;
use crate::{InputFile, Inputs, Note, Severity, limits};

/// Whoever runs the job. An error from any method stops it.
pub trait Host {
    /// Standard output, in pieces that end with a message.
    fn print(&mut self, text: &[u8]) -> Result<()>;
    /// One line for standard error.
    fn warn(&mut self, line: &str) -> Result<()>;
    /// Called several times a second, in bytes of input.
    fn progress(&mut self, done: u64, total: u64) -> Result<()>;
}

#[derive(Debug)]
pub struct Outcome {
    /// The new `PARSER_<time>` folder.
    pub folder: PathBuf,
    /// For each file that could not be read in full: its path and its first fault.
    pub failures: Vec<String>,
}

/// Damaged input is no error: what could be saved is, and the outcome lists the rest.
pub fn unpack(input: &Path, output: &Path, level: LogLevel, host: &mut dyn Host) -> Result<Outcome> {
    ensure!(!input.as_os_str().is_empty(), "the input path is empty; give a dump file or a folder");
    ensure!(!output.as_os_str().is_empty(), "the output path is empty; give a folder, or leave it out");
    let inputs = Inputs::find(input)?;
    let folder = create_run_folder(output)?;
    let log = Log::new(folder.join("parser.log"), level);
    let text = [b"log file saves to  ", log.path().as_os_str().as_bytes(), b"\n"].concat();

    std::thread::scope(|scope| {
        let mut job = Job {
            host,
            log,
            pool: Pool::start(scope),
            tree: folder.join("dump_data"),
            trees: 1,
            folder: folder.clone(),
            types: TypeIndex::default(),
            fill_left: limits::FILL_PER_RUN,
            text,
            read: 0,
            total: inputs.total_size(),
            failures: Vec::new(),
        };
        let result = job.unpack_all(input, &inputs);
        // What was printed and logged before a failure is still of use.
        let (printed, logged) = (job.flush_text(), job.log.flush());
        result.and(printed).and(logged)?;
        Ok(Outcome { folder, failures: job.failures })
    })
}

fn create_run_folder(output: &Path) -> Result<PathBuf> {
    let refusal =
        || format!("cannot make a folder in {}; give a folder that you can write to", output.display());
    fs::create_dir_all(output).with_context(refusal)?;
    let output = absolute(output);
    loop {
        let mut time = humantime::format_rfc3339_micros(SystemTime::now()).to_string();
        time.retain(|character| character.is_ascii_digit());
        let folder = output.join(format!("PARSER_{time}"));
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            result => return result.map(|()| folder).with_context(refusal),
        }
    }
}

/// Links stay as the user wrote them, unless a `..` makes them matter.
fn absolute(path: &Path) -> PathBuf {
    let climbs = path.components().any(|part| part == Component::ParentDir);
    if climbs { path.canonicalize() } else { std::path::absolute(path) }.unwrap_or_else(|_| path.into())
}

/// The state of one run.
struct Job<'a> {
    host: &'a mut dyn Host,
    log: Log,
    pool: Pool,
    folder: PathBuf,
    /// Where output goes now: `dump_data`, or `dump_data_<n>` for input that would overwrite files there.
    tree: PathBuf,
    trees: u64,
    types: TypeIndex,
    fill_left: u64,
    /// Standard output that has not been handed to the host.
    text: Vec<u8>,
    /// Bytes of input behind us, and in all.
    read: u64,
    total: u64,
    failures: Vec<String>,
}

impl Job<'_> {
    fn unpack_all(&mut self, input: &Path, inputs: &Inputs) -> Result<()> {
        let mut any_dump = false;
        // The runtime's files in one folder are one run, and stay together.
        let same_run = |a: &InputFile, b: &InputFile| {
            a.path.parent() == b.path.parent() && a.kind_and_core().and(b.kind_and_core()).is_some()
        };
        for run in inputs.files.chunk_by(same_run) {
            self.tree = self.folder.join("dump_data");
            if any_dump {
                self.wait_for_workers(0)?;
                if survey::would_overwrite(run, &self.tree)? {
                    self.start_another_tree(&run[0].path)?;
                }
            }
            for file in run {
                any_dump |= self.unpack_file(file)?;
            }
        }
        self.wait_for_workers(0)?;
        if !any_dump && self.failures.is_empty() {
            let note = Note::on_file(Severity::Damage, "none of the .bin files here is a kernel dump");
            self.report(input, &note)?;
            self.fail(input, &note);
        }
        self.types.write(&self.folder.join("dump_data"))
    }

    /// Returns whether the file was a dump.
    fn unpack_file(&mut self, file: &InputFile) -> Result<bool> {
        let read_before = self.read;
        self.log.start_file();
        let opened = file.open();
        let fault = match &opened {
            Ok(dump) => FileUnpacker::run(self, file, dump)?,
            Err(note) => {
                self.report(&file.path, note)?;
                Some(note.clone()).filter(|note| note.severity == Severity::Damage)
            }
        };
        if let Some(note) = fault {
            self.fail(&file.path, &note);
        }
        self.read = read_before + file.size;
        self.show_progress()?;
        Ok(opened.is_ok())
    }

    fn start_another_tree(&mut self, input: &Path) -> Result<()> {
        self.trees += 1;
        self.tree = self.folder.join(format!("dump_data_{}", self.trees));
        let text = format!("this is another run of the same cores; its files go to {}", self.tree.display());
        self.report(input, &Note::on_file(Severity::Warning, text))
    }

    fn report(&mut self, input: &Path, note: &Note) -> Result<()> {
        let level = if note.severity <= Severity::Loss { LogLevel::Warning } else { LogLevel::Error };
        if let Some(line) = self.log.always(level, &format!("{}: {note}", input.display()))? {
            // On a terminal, a warning should follow the messages that came before it.
            self.flush_text()?;
            self.host.warn(&line)?;
        }
        Ok(())
    }

    fn fail(&mut self, input: &Path, note: &Note) {
        self.text.extend_from_slice(b"parse dump workspace bin occur exception, bin_file: ");
        self.text.extend_from_slice(absolute(input).as_os_str().as_bytes());
        self.text.push(b'\n');
        self.failures.push(format!("{}: {note}", input.display()));
    }

    #[inline]
    fn print(&mut self, text: &[u8]) -> Result<()> {
        self.text.extend_from_slice(text);
        if self.text.len() >= 128 << 10 { self.flush_text() } else { Ok(()) }
    }

    fn flush_text(&mut self) -> Result<()> {
        if self.text.is_empty() {
            return Ok(());
        }
        self.log.if_wanted(LogLevel::Info, || String::from_utf8_lossy(&self.text).into())?;
        let result = self.host.print(&self.text);
        self.text.clear();
        result
    }

    /// Until at most `backlog` tensors are unwritten.
    fn wait_for_workers(&mut self, backlog: usize) -> Result<()> {
        while !self.pool.wait_briefly(backlog)? {
            self.show_progress()?;
        }
        Ok(())
    }

    fn show_progress(&mut self) -> Result<()> {
        self.host.progress(self.read.saturating_sub(self.pool.unwritten_bytes()), self.total)
    }
}

fn cannot_write(path: &Path) -> impl FnOnce() -> String {
    move || format!("cannot write {}", path.display())
}
