//! Paths through folders that may be links, as `/opt/rocm` usually is.

use std::path::{Component, Path, PathBuf};

/// An absolute `path` with every link followed, though its end may not exist yet.
pub fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => resolved(folder).join(name),
        _ => path.into(),
    })
}

/// What the link at `link` must say to lead to `target`.
pub fn link_text(link: &Path, target: &Path) -> PathBuf {
    let folder_of = |path: &Path| resolved(path.parent().unwrap_or(path));
    let (from, to) = (folder_of(link), folder_of(target).join(target.file_name().unwrap_or_default()));
    let shared = from.components().zip(to.components()).take_while(|(one, other)| one == other).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(to.components().skip(shared)).collect()
}
