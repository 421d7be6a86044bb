//! File operations that leave nothing half done.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use rustix::process::{Resource, getrlimit};

use crate::layout;

/// What `ulimit -f` allows.
pub fn size_limit() -> u64 {
    getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX)
}

/// Fails where the kernel would raise SIGXFSZ, which kills by default.
pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    if offset + bytes.len() as u64 > size_limit() {
        return Err(rustix::io::Errno::FBIG.into());
    }
    file.write_all_at(bytes, offset)
}

/// Readers find at `path` either what was there before or all of `bytes`.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<File> {
    write_through(&layout::temporary(path), path, bytes)
}

pub fn write_through(temporary: &Path, path: &Path, bytes: &[u8]) -> io::Result<File> {
    let file = File::create(temporary)?;
    write_at(&file, bytes, 0).and_then(|()| fs::rename(temporary, path)).inspect_err(|_| {
        let _ = fs::remove_file(temporary);
    })?;
    Ok(file)
}

/// Up to `length` bytes from the start.
pub fn read_head(path: &Path, length: usize) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(length);
    File::open(path)?.take(length as u64).read_to_end(&mut head)?;
    Ok(head)
}

/// The names in a folder, sorted.
pub fn list(folder: &Path) -> io::Result<Vec<String>> {
    let mut names = fs::read_dir(folder)?
        .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
        .collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

/// Whether the file is not there. On NFS, one that is deleted while being read goes stale.
pub fn is_gone(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::StaleNetworkFileHandle)
}

pub fn remove_if_present(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if is_gone(&error) { Ok(()) } else { Err(error) })
}

pub fn read_if_present(path: &Path) -> io::Result<Option<Vec<u8>>> {
    fs::read(path).map(Some).or_else(|error| if is_gone(&error) { Ok(None) } else { Err(error) })
}

/// Reads a file that may still have its temporary name.
pub fn read_staged(path: &Path) -> io::Result<Option<Vec<u8>>> {
    read_if_present(&layout::temporary(path))?.map_or_else(|| read_if_present(path), |bytes| Ok(Some(bytes)))
}

/// For a file that is never changed in place. False if it is gone.
pub fn link_or_copy(from: &Path, to: &Path) -> io::Result<bool> {
    if fs::hard_link(from, to).is_ok() {
        return Ok(true);
    }
    read_if_present(from)?.map_or(Ok(false), |bytes| write_atomically(to, &bytes).map(|_| true))
}

/// Leaves the files that kernscope did not write. The manifest goes last, since it says what the rest is.
pub fn remove_process(folder: &Path, progress: impl Fn()) -> io::Result<()> {
    for name in list(folder)?.iter().filter(|name| layout::is_process_file(name) && *name != layout::MANIFEST)
    {
        remove_if_present(&folder.join(name))?;
        progress();
    }
    remove_if_present(&folder.join(layout::MANIFEST))?;
    let _ = fs::remove_dir(folder);
    Ok(())
}
