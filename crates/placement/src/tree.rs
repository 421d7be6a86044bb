//! Files and links that are yet to be placed.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

#[derive(Clone)]
pub enum Entry {
    File {
        content: Vec<u8>,
        is_executable: bool,
    },
    /// To an absolute path, or to one in the tree. It is written as a relative link either way.
    Link(PathBuf),
}

impl Entry {
    pub fn data(content: impl Into<Vec<u8>>) -> Self {
        Self::File { content: content.into(), is_executable: false }
    }

    /// A copy of `file`, or of what it links to.
    pub fn read(file: &Path) -> Result<Self> {
        let unreadable = || format!("cannot read {}", file.display());
        let is_executable = fs::metadata(file).with_context(unreadable)?.permissions().mode() & 0o100 != 0;
        Ok(Self::File { content: fs::read(file).with_context(unreadable)?, is_executable })
    }
}

#[derive(Clone, Default)]
pub struct Tree(pub BTreeMap<PathBuf, Entry>);

impl Tree {
    pub fn add(&mut self, path: impl Into<PathBuf>, entry: Entry) {
        self.0.insert(path.into(), entry);
    }

    /// Adds all that is in `folder`, whose links are to files beside them.
    pub fn add_folder(&mut self, at: &Path, folder: &Path) -> Result<()> {
        for found in fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))? {
            let found = found?;
            let (source, path) = (found.path(), at.join(found.file_name()));
            match fs::read_link(&source) {
                Ok(name) => self.add(path, Entry::Link(at.join(name))),
                Err(_) if source.is_dir() => self.add_folder(&path, &source)?,
                Err(_) => self.add(path, Entry::read(&source)?),
            }
        }
        Ok(())
    }
}
