//! From the path that a user gave to the files to read.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use walkdir::{DirEntry, WalkDir};

use crate::{Dump, Note, Severity};

#[derive(Debug)]
pub struct Inputs {
    /// Sorted by path as plain strings, so `_10` comes before `_2`.
    pub files: Vec<InputFile>,
}

#[derive(Debug)]
pub struct InputFile {
    pub path: PathBuf,
    pub size: u64,
    /// Met in a folder, where other programs' `.bin` files are to be expected.
    searched: bool,
}

impl Inputs {
    /// A file whatever its name, or every `*.bin` at any depth of a folder.
    pub fn find(path: &Path) -> Result<Self> {
        let files = search(path, |name| name.ends_with(b".bin"))?;
        ensure!(
            !files.is_empty(),
            "no .bin file in {} or below it; give the folder that the run wrote to \
             (dump_path, ASCEND_DUMP_PATH or ASCEND_WORK_PATH)",
            path.display()
        );
        Ok(Self { files })
    }

    pub fn total_size(&self) -> u64 {
        self.files.iter().map(|file| file.size).sum()
    }
}

pub(crate) fn search(path: &Path, wanted: impl Fn(&[u8]) -> bool) -> Result<Vec<InputFile>> {
    let about = fs::metadata(path).with_context(|| format!("cannot open {}", path.display()))?;
    if about.is_file() {
        return Ok(vec![InputFile { path: path.into(), size: about.len(), searched: false }]);
    }
    ensure!(about.is_dir(), "{} is neither a file nor a folder; save it to a file first", path.display());

    let mut files = Vec::new();
    let walk = WalkDir::new(path).follow_links(true).min_depth(1);
    for entry in walk.into_iter().filter_entry(|entry| !is_passed_over(entry)) {
        let path = match entry {
            Ok(entry) if entry.file_type().is_file() => entry.into_path(),
            Ok(_) => continue,
            Err(error) if error.loop_ancestor().is_some() => continue,
            Err(error) => match error.path() {
                Some(path) if path.file_name().is_some_and(is_hidden) => continue,
                // A broken link matters only if it has a wanted name, and then opening it says so.
                Some(path) if !path.is_dir() => path.into(),
                _ => bail!("cannot search {}: {error}", path.display()),
            },
        };
        if wanted(path.as_os_str().as_bytes()) {
            let size = fs::metadata(&path).map_or(0, |about| about.len());
            files.push(InputFile { path, size, searched: true });
        }
    }
    files.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    Ok(files)
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_bytes().starts_with(b".")
}

/// Hidden names, and the output of an earlier run: a tensor's bytes can look like anything.
fn is_passed_over(entry: &DirEntry) -> bool {
    let time = entry.file_name().as_bytes().strip_prefix(b"PARSER_").unwrap_or_default();
    is_hidden(entry.file_name()) || (time.len() == 20 && time.iter().all(u8::is_ascii_digit))
}

impl InputFile {
    pub fn open(&self) -> Result<Dump, Note> {
        match Dump::open(&self.path) {
            Ok(Some(dump)) => Ok(dump),
            Ok(None) if self.searched && self.kind_and_core().is_none() => {
                Err(Note::on_file(Severity::Warning, "not a kernel dump; passed over"))
            }
            Ok(None) => Err(Note::at(
                0,
                Severity::Damage,
                format!(
                    "not a kernel dump, or its start is damaged: its {} bytes hold no FIFO header and no \
                     workspace block; give a file that the runtime wrote, such as asc_kernel_data_aiv_0.bin",
                    self.size
                ),
            )),
            Err(error) => Err(Note::on_file(Severity::Damage, format!("cannot read it: {error:#}"))),
        }
    }

    /// `K` and `N`, if the file has the runtime's name `asc_kernel_data_K_N.bin`.
    pub(crate) fn kind_and_core(&self) -> Option<(&OsStr, &OsStr)> {
        let name = self.path.file_name()?.as_bytes();
        let mut parts = name.strip_prefix(b"asc_kernel_data_")?.strip_suffix(b".bin")?.split(|&b| b == b'_');
        let (kind, core) = (parts.next()?, parts.next()?);
        parts.next().is_none().then(|| (OsStr::from_bytes(kind), OsStr::from_bytes(core)))
    }
}
