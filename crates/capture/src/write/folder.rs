//! The files of one process, on a disk that may be full. Whatever fails is tried again by the next call.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;

use super::capture::Shared;
use super::lock;
use crate::{files, layout};

const LEAST_RESERVE_BYTES: usize = 16 << 10;

pub struct ProcessFolder {
    shared: Arc<Shared>,
    host: String,
    pid: u32,
    path: Option<PathBuf>,
    journal: Option<File>,
    journal_bytes: u64,
    /// The manifest that is on disk.
    manifest: Vec<u8>,
    reserve_bytes: usize,
}

impl ProcessFolder {
    pub fn new(shared: Arc<Shared>, host: String, pid: u32) -> Self {
        Self {
            shared,
            host,
            pid,
            path: None,
            journal: None,
            journal_bytes: 0,
            manifest: Vec::new(),
            reserve_bytes: 0,
        }
    }

    pub fn existing(&self) -> Option<PathBuf> {
        self.path.clone()
    }

    /// Makes the folder if there is none.
    pub fn path(&mut self) -> io::Result<PathBuf> {
        let mut names = layout::process_names(&self.host, self.pid);
        loop {
            if let Some(path) = &self.path {
                return Ok(path.clone());
            }
            let path = self.shared.root.join(names.next().ok_or(ErrorKind::AlreadyExists)?);
            match fs::create_dir(&path) {
                Ok(()) => {
                    lock(&self.shared.outcome).folders.push(path.clone());
                    self.path = Some(path);
                }
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error),
            }
        }
    }

    pub fn journal_bytes(&self) -> u64 {
        self.journal_bytes
    }

    /// Afterwards the journal holds all of `frame` or none of it.
    pub fn append_frame(&mut self, segment: u64, frame: &[u8]) -> io::Result<()> {
        match &self.journal {
            Some(file) => files::write_at(file, frame, self.journal_bytes).inspect_err(|_| {
                let _ = file.set_len(self.journal_bytes);
            })?,
            // It appears with its first frame, so the last journal always has the last provisional rows.
            None => {
                self.journal = Some(files::write_atomically(&layout::journal(&self.path()?, segment), frame)?)
            }
        }
        self.journal_bytes += frame.len() as u64;
        Ok(())
    }

    /// Gives the folder, if a journal was begun in it.
    pub fn close_journal(&mut self) -> Option<PathBuf> {
        self.journal_bytes = 0;
        self.journal.take().and(self.path.clone())
    }

    pub fn has_manifest(&self) -> bool {
        !self.manifest.is_empty()
    }

    pub fn write_manifest(&mut self, json: Vec<u8>) -> io::Result<()> {
        if json == self.manifest {
            return Ok(());
        }
        let folder = self.path()?;
        files::write_atomically(&folder.join(layout::MANIFEST), &json)?;
        self.manifest = json;

        if self.manifest.len() * 2 > self.reserve_bytes {
            let wanted = (self.manifest.len() * 4).max(LEAST_RESERVE_BYTES);
            let reserve = File::options()
                .write(true)
                .create(true)
                .truncate(false)
                .open(folder.join(layout::RESERVE))?;
            files::write_at(&reserve, &vec![b' '; wanted], 0)?;
            self.reserve_bytes = wanted;
        }
        Ok(())
    }

    /// Writes into the blocks of the reserve file: were they freed first, another writer might take them.
    pub fn write_last_manifest(&mut self, json: &[u8]) -> io::Result<()> {
        let folder = self.path()?;
        let (reserve, manifest) = (folder.join(layout::RESERVE), folder.join(layout::MANIFEST));
        let in_place = File::options().write(true).open(&reserve).and_then(|file| {
            files::write_at(&file, json, 0)?;
            file.set_len(json.len() as u64)?;
            fs::rename(&reserve, &manifest)
        });
        // A copy-on-write file system needs new blocks even for that.
        in_place.or_else(|_| {
            let _ = fs::remove_file(&reserve);
            files::write_atomically(&manifest, json).map(drop)
        })
    }
}
