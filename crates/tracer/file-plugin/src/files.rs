//! The output files. None is held open, since programs close descriptors that they do not know.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::PathBuf;

use kernscope_tracer_calls::complain;

const WRITE_AT_BYTES: usize = 256 << 10;

pub struct Files {
    /// `None` for standard output.
    folder: Option<PathBuf>,
    files: Vec<File>,
}

struct File {
    name: String,
    path: Option<PathBuf>,
    pending: Vec<u8>,
    created: bool,
    /// Nothing follows a failed write, so a file never has a hole in it.
    failed: bool,
}

impl Files {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, files: Vec::new() }
    }

    /// Adds the line that `write` makes. False if it will not reach the file.
    pub fn add(&mut self, name: &str, write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> bool {
        let index = self.files.iter().position(|file| file.name == name).unwrap_or_else(|| {
            let path =
                self.folder.as_ref().map(|folder| folder.join(format!("{}_{name}", std::process::id())));
            self.files.push(File {
                name: name.into(),
                path,
                pending: Vec::new(),
                created: false,
                failed: false,
            });
            self.files.len() - 1
        });
        let file = &mut self.files[index];
        if file.failed || write(&mut file.pending).is_err() {
            return false;
        }
        file.pending.push(b'\n');
        file.pending.len() < WRITE_AT_BYTES || file.flush()
    }

    pub fn flush(&mut self) -> bool {
        self.files.iter_mut().map(File::flush).filter(|written| !written).count() == 0
    }
}

impl File {
    fn flush(&mut self) -> bool {
        if !self.pending.is_empty()
            && let Err(error) = self.write_pending()
        {
            self.failed = true;
            let place = self.path.as_ref().map_or("standard output".into(), |path| path.to_string_lossy());
            complain(format_args!(
                "cannot write {place}: {error}. The rest of {} is lost; set ROCP_OUTPUT_DIR to a writable \
                 folder with room",
                self.name
            ));
        }
        self.pending.clear();
        !self.failed
    }

    fn write_pending(&mut self) -> io::Result<()> {
        let Some(path) = &self.path else { return print(&self.pending) };
        let created = std::mem::replace(&mut self.created, true);
        let mut file =
            OpenOptions::new().create(true).write(true).append(created).truncate(!created).open(path)?;
        file.write_all(&self.pending)
    }
}

/// Goes through C's stream, so that our lines do not land in the middle of the program's.
fn print(text: &[u8]) -> io::Result<()> {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: the pointer and length are those of `text`, and libc never frees its standard streams.
    let written = unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) == text.len() && libc::fflush(stdout) == 0
    };
    if written { Ok(()) } else { Err(io::Error::last_os_error()) }
}
