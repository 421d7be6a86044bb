//! Standard output for listings of any length, and files that appear whole or not at all.

use std::fs::Permissions;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use kernscope_dump_command::Progress;

pub struct Screen {
    buffer: Vec<u8>,
    on_terminal: bool,
    pub progress: Progress,
    /// A reader such as `head` has left, which is no failure.
    pub closed: bool,
}

impl Screen {
    pub fn new() -> Self {
        let on_terminal = io::stdout().is_terminal();
        Self { buffer: Vec::new(), on_terminal, progress: Progress::new(), closed: false }
    }

    /// Call this between lines: it writes once enough has gathered.
    pub fn pause(&mut self) -> io::Result<()> {
        if self.buffer.len() >= if self.on_terminal { 1 } else { 64 << 10 } { self.flush() } else { Ok(()) }
    }
}

impl Write for Screen {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() >= 1 << 20 {
            self.flush()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.on_terminal {
            self.progress.clear();
        }
        let mut out = io::stdout().lock();
        let result = out.write_all(&self.buffer).and_then(|()| out.flush());
        self.buffer.clear();
        match result {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => self.closed = true,
            Err(error) => return Err(io::Error::other(format!("cannot write to standard output: {error}"))),
            Ok(()) => {}
        }
        Ok(())
    }
}

pub fn save(path: &Path, replace: bool, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let write = || -> Result<()> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        let mut builder = tempfile::Builder::new();
        // As for any new file, the umask narrows the permissions.
        builder.prefix(".kernscope-").permissions(Permissions::from_mode(0o666));
        let file = builder
            .tempfile_in(folder.unwrap_or(Path::new(".")))
            .map_err(|error| io::Error::from(error.kind()))?;
        let mut out = BufWriter::new(file.as_file());
        fill(&mut out)?;
        out.into_inner().map_err(io::IntoInnerError::into_error)?;
        if replace { file.persist(path) } else { file.persist_noclobber(path) }
            .map_err(|error| error.error)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
