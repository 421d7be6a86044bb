//! Standard output for listings of any length.

use std::io::{self, ErrorKind, IsTerminal, Write};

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
