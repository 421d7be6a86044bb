//! The list of what we have put into a folder: a line for each thing, with its mark and its path.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

/// The mark of a folder that we made.
pub const FOLDER: &str = "folder";

pub fn file_mark(content: &[u8]) -> String {
    format!("file:{}:{:08x}", content.len(), crc32fast::hash(content))
}

pub fn link_mark(text: &Path) -> String {
    format!("link:{:08x}", crc32fast::hash(text.as_os_str().as_bytes()))
}

/// The mark of what is at `path` now, if anything is.
pub fn mark_at(path: &Path) -> Option<String> {
    let kind = path.symlink_metadata().ok()?.file_type();
    let mark = if kind.is_symlink() {
        fs::read_link(path).ok().map(|text| link_mark(&text))
    } else if kind.is_file() {
        fs::read(path).ok().map(|content| file_mark(&content))
    } else {
        kind.is_dir().then(|| FOLDER.into())
    };
    Some(mark.unwrap_or_default())
}

/// Paths and their marks. During an upgrade, a path has both its old mark and its new one.
#[derive(Default)]
pub struct Receipt(pub BTreeSet<(PathBuf, String)>);

impl Receipt {
    pub fn read(file: &Path) -> Result<Self> {
        let text = match fs::read_to_string(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            text => text.with_context(|| format!("cannot read {}", file.display()))?,
        };
        let parse = |(index, line): (usize, &str)| {
            let parts = line.split_once(' ').map(|(mark, path)| (PathBuf::from(path), mark.to_owned()));
            parts
                .filter(|(path, _)| stays_inside(path))
                .with_context(|| format!("{}:{}: this line is damaged; remove it", file.display(), index + 1))
        };
        text.lines().enumerate().map(parse).collect::<Result<_>>().map(Self)
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|(path, mark)| format!("{mark} {}\n", path.display())).collect()
    }
}

fn stays_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_)))
}
