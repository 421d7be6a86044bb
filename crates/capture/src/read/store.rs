//! Where a scan finds a process's files: in its folder, or pinned, as they were when it was opened.
//!
//! A flight recorder deletes files at any time, and the totals that were read with the manifest must go with
//! the rows of every later scan.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result};
use kernscope_model::Table;
use rustix::process::{Resource, getrlimit};

use crate::{files, layout};

static DESCRIPTORS: AtomicU64 = AtomicU64::new(0);

/// One of the descriptors that pinning may use: half of all.
struct Descriptor;

impl Descriptor {
    fn take() -> Option<Self> {
        let most = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX) / 2;
        let taken = Self;
        (DESCRIPTORS.fetch_add(1, Ordering::Relaxed) < most).then_some(taken)
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        DESCRIPTORS.fetch_sub(1, Ordering::Relaxed);
    }
}

struct Pin {
    file: Arc<File>,
    offset: u64,
    length: u64,
    _descriptor: Option<Descriptor>,
}

/// A nameless file with copies of those that cannot be held open.
#[derive(Default)]
pub struct Spool(Option<Arc<File>>);

impl Spool {
    fn copy(&mut self, bytes: &[u8]) -> io::Result<Pin> {
        let file = self.0.take().map_or_else(|| tempfile::tempfile().map(Arc::new), Ok)?;
        let offset = (&**self.0.insert(file.clone())).seek(io::SeekFrom::End(0))?;
        files::write_at(&file, bytes, offset)?;
        Ok(Pin { file, offset, length: bytes.len() as u64, _descriptor: None })
    }
}

#[derive(Default)]
pub struct Store(Option<BTreeMap<PathBuf, Pin>>);

pub struct Pinner<'a> {
    pub store: Store,
    pub spool: &'a mut Spool,
    /// On NFS, an open file goes stale once another host deletes it.
    pub deleter_is_local: bool,
}

impl Pinner<'_> {
    /// False if it is gone.
    pub fn pin(&mut self, path: &Path) -> Result<bool> {
        self.pin_as(path, path)
    }

    pub fn pin_as(&mut self, path: &Path, name: &Path) -> Result<bool> {
        let descriptor = Descriptor::take().filter(|_| self.deleter_is_local);
        let mut bytes = Vec::new();
        let opened = File::open(path).and_then(|mut file| match descriptor {
            Some(_) => Ok((file.metadata()?.len(), file)),
            None => Ok((file.read_to_end(&mut bytes)? as u64, file)),
        });
        let pin = match opened {
            Err(error) if files::is_gone(&error) => return Ok(false),
            Err(error) => return Err(error).with_context(|| format!("cannot read {}", path.display())),
            Ok((length, file)) if descriptor.is_some() => {
                Pin { file: file.into(), offset: 0, length, _descriptor: descriptor }
            }
            Ok(_) => self.spool.copy(&bytes).context(
                "cannot copy the window of a running flight recording; set TMPDIR to a folder with room for it",
            )?,
        };
        self.store.0.get_or_insert_default().insert(name.into(), pin);
        Ok(true)
    }

    pub fn pin_segments(&mut self, folder: &Path, first: u64, last: u64) -> Result<()> {
        self.store.0.get_or_insert_default();
        visit_segments(folder, first, last, |segment| {
            let has_journal = self.pin(&layout::journal(folder, segment))?;
            for &table in Table::ALL.iter().filter(|_| !has_journal) {
                self.pin(&layout::table_file(folder, table, segment))?;
            }
            Ok(has_journal)
        })
    }
}

/// Visits the segments of a process that may be running, from `first` on, so that together they show one moment.
/// The newest comes first, and is `last` or later. `visit` says whether it found a journal.
pub fn visit_segments(
    folder: &Path,
    first: u64,
    last: u64,
    mut visit: impl FnMut(u64) -> Result<bool>,
) -> Result<()> {
    let on_disk = Store::default();
    let listed = on_disk.list(folder).unwrap_or_default();
    let mut last = listed.iter().filter_map(|name| layout::segment_of(name)).fold(last.max(first), u64::max);
    let known = last;
    while !visit(last)? && last < u64::MAX && on_disk.has_segment(folder, last + 1) {
        last += 1;
    }
    // The bound is for a damaged manifest.
    (first.max(known.saturating_sub(1 << 20))..known).try_for_each(|segment| visit(segment).map(drop))
}

impl Store {
    pub fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        match &self.0 {
            Some(pins) => Ok(pins.keys().map(|path| layout::file_name(path).into()).collect()),
            None => files::list(folder),
        }
    }

    pub fn has_segment(&self, folder: &Path, segment: u64) -> bool {
        let exists =
            |path: PathBuf| self.0.as_ref().map_or_else(|| path.exists(), |pins| pins.contains_key(&path));
        exists(layout::journal(folder, segment))
            || Table::ALL.iter().any(|&table| exists(layout::table_file(folder, table, segment)))
    }

    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        if self.0.is_some() { self.read_head(path, usize::MAX) } else { fs::read(path) }
    }

    pub fn read_head(&self, path: &Path, most: usize) -> io::Result<Vec<u8>> {
        let Some(pins) = &self.0 else { return files::read_head(path, most) };
        let pin = pins.get(path).ok_or(ErrorKind::NotFound)?;
        let mut bytes = vec![0; pin.length.min(most as u64) as usize];
        let mut filled = 0;
        // A journal shrinks when a frame could not be written whole.
        while let count @ 1.. = pin.file.read_at(&mut bytes[filled..], pin.offset + filled as u64)? {
            filled += count;
        }
        bytes.truncate(filled);
        Ok(bytes)
    }
}
