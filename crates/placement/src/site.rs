//! A folder to install into.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::paths::link_text;
use crate::receipt::{FOLDER, Receipt, file_mark, link_mark, mark_at};
use crate::{Entry, Tree};

/// How many of other people's files an error names.
const MOST_NAMED: usize = 8;

pub struct Site {
    folder: PathBuf,
    receipt_path: PathBuf,
    /// A thing is ours while it is listed here, and is still as we left it.
    receipt: Receipt,
}

impl Site {
    /// `receipt_path` is inside `folder`.
    pub fn open(folder: &Path, receipt_path: impl Into<PathBuf>) -> Result<Self> {
        let (folder, receipt_path) = (std::path::absolute(folder)?, receipt_path.into());
        ensure!(
            folder.is_dir() || folder.symlink_metadata().is_err(),
            "{} is neither a folder nor a link to one",
            folder.display()
        );
        Ok(Self { receipt: Receipt::read(&folder.join(&receipt_path))?, folder, receipt_path })
    }

    /// Whether someone else has something at `path`.
    pub fn is_taken(&self, path: &Path) -> bool {
        mark_at(&self.folder.join(path)).is_some_and(|mark| !self.receipt.0.contains(&(path.into(), mark)))
    }

    /// Replaces what we placed before. If any name is taken, nothing is changed.
    pub fn place(&mut self, tree: &Tree) -> Result<()> {
        self.check_is_free(tree)?;
        let mut wanted = Receipt::default();
        for (path, entry) in &tree.0 {
            let mark = match entry {
                Entry::File { content, .. } => file_mark(content),
                Entry::Link(target) => link_mark(&self.link_text(path, target)),
            };
            wanted.0.insert((path.clone(), mark));
        }
        for folder in self.folders_of(tree) {
            let listed = (folder.to_owned(), FOLDER.to_owned());
            if self.receipt.0.contains(&listed) || !self.folder.join(folder).exists() {
                wanted.0.insert(listed);
            }
        }
        // First, so that the next run can finish or undo one that was cut short.
        self.receipt.0.extend(wanted.0.iter().cloned());
        self.save_receipt()?;
        tree.0.iter().try_for_each(|(path, entry)| self.write(path, entry))?;
        self.remove_all_but(&wanted)?;
        self.receipt = wanted;
        self.save_receipt()
    }

    /// Fails if we have placed nothing here.
    pub fn clear(self) -> Result<()> {
        ensure!(
            !self.receipt.0.is_empty(),
            "{} holds nothing that was put there this way",
            self.folder.display()
        );
        self.remove_all_but(&Receipt::default())?;
        self.forget()?;
        // Now for the folders that held the receipt.
        self.remove_all_but(&Receipt::default())
    }

    /// Leaves the files without a receipt, as in a package that is being put together.
    pub fn forget(&self) -> Result<()> {
        let file = self.folder.join(&self.receipt_path);
        fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()))
    }

    /// The empty path stands for the site's own folder.
    fn folders_of<'a>(&'a self, tree: &'a Tree) -> impl Iterator<Item = &'a Path> {
        tree.0.keys().chain([&self.receipt_path]).flat_map(|path| path.ancestors().skip(1))
    }

    fn check_is_free(&self, tree: &Tree) -> Result<()> {
        let files = tree.0.keys().filter(|path| self.is_taken(path)).map(|path| self.folder.join(path));
        let folders = self.folders_of(tree).map(|folder| self.folder.join(folder));
        let blocked = folders.filter(|folder| !folder.is_dir() && folder.symlink_metadata().is_ok());
        let taken: BTreeSet<_> = files.chain(blocked).collect();
        if taken.is_empty() {
            return Ok(());
        }
        let mut lines: String =
            taken.iter().take(MOST_NAMED).map(|path| format!("\n  {}", path.display())).collect();
        if taken.len() > MOST_NAMED {
            lines += &format!("\n  and {} more", taken.len() - MOST_NAMED);
        }
        bail!(
            "nothing was changed, since something else has put or changed files here; \
             remove them, or choose another folder:{lines}"
        )
    }

    fn link_text(&self, path: &Path, target: &Path) -> PathBuf {
        link_text(&self.folder.join(path), &self.folder.join(target))
    }

    fn save_receipt(&self) -> Result<()> {
        self.write(&self.receipt_path, &Entry::data(self.receipt.text()))
    }

    /// Renames it into place, since running programs may have the old file mapped.
    fn write(&self, path: &Path, entry: &Entry) -> Result<()> {
        let file = self.folder.join(path);
        let partial = file.with_file_name(format!(".partial-{}", std::process::id()));
        let attempt = || -> io::Result<()> {
            fs::create_dir_all(file.parent().unwrap_or(&self.folder))?;
            match entry {
                Entry::Link(target) => symlink(self.link_text(path, target), &partial)?,
                Entry::File { content, is_executable } => {
                    fs::write(&partial, content)?;
                    let mode = if *is_executable { 0o755 } else { 0o644 };
                    fs::set_permissions(&partial, Permissions::from_mode(mode))?;
                }
            }
            fs::rename(&partial, &file)
        };
        let outcome = attempt().inspect_err(|_| _ = fs::remove_file(&partial));
        outcome.with_context(|| format!("cannot write {}", file.display()))
    }

    fn remove_all_but(&self, kept: &Receipt) -> Result<()> {
        // Backwards, so that a folder comes after what it holds.
        for (path, mark) in self.receipt.0.iter().rev().filter(|listed| !kept.0.contains(listed)) {
            let path = self.folder.join(path);
            if mark_at(&path).as_ref() != Some(mark) {
                continue;
            }
            match if mark == FOLDER { fs::remove_dir(&path) } else { fs::remove_file(&path) } {
                // Others have moved in, or the folder was reached through a link.
                Err(error)
                    if matches!(error.kind(), ErrorKind::DirectoryNotEmpty | ErrorKind::NotADirectory) => {}
                outcome => outcome.with_context(|| format!("cannot remove {}", path.display()))?,
            }
        }
        Ok(())
    }
}
