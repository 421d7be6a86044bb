//! Making files only when they are out of date, and never in place.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};

pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    for entry in fs::read_dir(from).with_context(|| format!("cannot list {}", from.display()))? {
        let entry = entry?;
        let (source, destination) = (entry.path(), to.join(entry.file_name()));
        if source.is_dir() {
            copy_tree(&source, &destination)?;
        } else {
            refresh(&destination, &[&source], |output| Ok(fs::copy(&source, output).map(drop)?))?;
        }
    }
    Ok(())
}

pub fn write_if_changed(file: &Path, text: &str) -> Result<()> {
    if fs::read(file).is_ok_and(|found| found == text.as_bytes()) {
        return Ok(());
    }
    replace(file, |output| Ok(fs::write(output, text)?))
}

/// Makes `file` unless it is up to date. It bears the time of its newest input, not of its making,
/// so an input that changes meanwhile is noticed on the next run.
pub fn refresh(file: &Path, inputs: &[&Path], make: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let mut newest = SystemTime::UNIX_EPOCH;
    for input in inputs {
        newest = newest.max(modified(input)?);
    }
    if modified(file).is_ok_and(|time| time == newest) {
        return Ok(());
    }
    replace(file, |output| {
        make(output)?;
        Ok(File::open(output)?.set_modified(newest)?)
    })
}

/// Makes `file` under another name and renames it, since running programs may have the old one mapped.
pub fn replace(file: &Path, make: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    fs::create_dir_all(file.parent().context("a file needs a folder")?)?;
    let temporary = file.with_file_name(format!(".partial-{}", std::process::id()));
    let outcome = make(&temporary).and_then(|()| Ok(fs::rename(&temporary, file)?));
    if outcome.is_err() {
        fs::remove_file(&temporary).ok();
    }
    outcome.with_context(|| format!("cannot make {}", file.display()))
}

fn modified(file: &Path) -> Result<SystemTime> {
    let time = fs::metadata(file).and_then(|metadata| metadata.modified());
    time.with_context(|| format!("cannot read {}", file.display()))
}

pub fn link_name(alias: &Path, target: &str) -> Result<()> {
    if fs::read_link(alias).is_ok_and(|found| found == Path::new(target)) {
        return Ok(());
    }
    replace(alias, |output| Ok(symlink(target, output)?))
}
