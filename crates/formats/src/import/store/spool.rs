//! Blocks of bytes: in memory up to a budget, and then in one temporary file.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use tempfile::NamedTempFile;

pub struct Spool {
    memory_left: AtomicUsize,
    file: OnceLock<io::Result<File>>,
    file_bytes: AtomicU64,
}

pub struct Block {
    spool: Arc<Spool>,
    place: Place,
}

enum Place {
    Memory(Box<[u8]>),
    File { offset: u64, bytes: usize },
}

impl Spool {
    pub fn new(memory_bytes: usize) -> Arc<Self> {
        Arc::new(Self { memory_left: memory_bytes.into(), file: OnceLock::new(), file_bytes: 0.into() })
    }

    pub fn store(self: &Arc<Self>, bytes: &[u8]) -> io::Result<Block> {
        let fits = self.memory_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(bytes.len()));
        let place = if fits.is_ok() {
            Place::Memory(bytes.into())
        } else {
            let offset = self.file_bytes.fetch_add(bytes.len() as u64, Relaxed);
            self.file()?.write_all_at(bytes, offset)?;
            Place::File { offset, bytes: bytes.len() }
        };
        Ok(Block { spool: self.clone(), place })
    }

    fn file(&self) -> io::Result<&File> {
        let file = self.file.get_or_init(|| temporary_file().map(NamedTempFile::into_file));
        file.as_ref().map_err(|error| error.kind().into())
    }
}

impl Block {
    pub fn load(&self) -> io::Result<Cow<'_, [u8]>> {
        match self.place {
            Place::Memory(ref bytes) => Ok(Cow::Borrowed(bytes)),
            Place::File { offset, bytes } => {
                let mut buffer = vec![0; bytes];
                self.spool.file()?.read_exact_at(&mut buffer, offset)?;
                Ok(Cow::Owned(buffer))
            }
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Place::Memory(bytes) = &self.place {
            self.spool.memory_left.fetch_add(bytes.len(), Relaxed);
        }
    }
}

/// In `TMPDIR`, else preferably in `/var/tmp`: `/tmp` is often memory.
pub fn temporary_file() -> io::Result<NamedTempFile> {
    let on_disk = std::env::var_os("TMPDIR").is_none().then(|| NamedTempFile::new_in("/var/tmp").ok());
    on_disk.flatten().map_or_else(NamedTempFile::new, Ok)
}
