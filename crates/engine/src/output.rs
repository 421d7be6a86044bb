//! Writing a file so that it appears whole or not at all, and replaces nothing by surprise.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

const BUFFER_BYTES: usize = 256 << 10;
/// The kernel's own limit.
const MAX_LINKS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfExists {
    Refuse,
    Replace,
}

/// `-` is standard output. Pipes, devices and open descriptors are written in place.
pub(crate) fn write<T>(
    path: &Path,
    if_exists: IfExists,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<T>,
) -> Result<T> {
    let shown = path.display();
    ensure!(!path.is_dir(), "{shown} is a folder; give -o the name of a file");
    let result = match open_stream(path).with_context(|| format!("cannot open {shown}"))? {
        Some(stream) => {
            ensure!(
                !stream.is_terminal(),
                "the export is binary; send it to a file or a pipe, not a terminal"
            );
            fill_buffered(&stream, fill)
        }
        None => {
            let refused = if_exists == IfExists::Refuse && path.symlink_metadata().is_ok();
            ensure!(!refused, "{shown} exists; give another name, or --force to replace it");
            write_and_rename(path, if_exists, fill)
        }
    };
    result.with_context(|| format!("cannot write {shown}"))
}

fn open_stream(path: &Path) -> io::Result<Option<File>> {
    // Standard output may be a socket, which cannot be opened by name.
    if path == Path::new("-") || path == Path::new("/dev/stdout") {
        return Ok(Some(io::stdout().as_fd().try_clone_to_owned()?.into()));
    }
    let in_place = fs::metadata(path).is_ok_and(|found| !found.is_file() || names_a_descriptor(path));
    in_place.then(|| File::options().append(true).open(path)).transpose()
}

/// Such as `/dev/fd/3`. It may lead to a regular file, but one that the shell has opened for us.
fn names_a_descriptor(path: &Path) -> bool {
    links_from(path).any(|link| {
        folder_of(&link)
            .canonicalize()
            .is_ok_and(|folder| folder.starts_with("/proc") && folder.ends_with("fd"))
    })
}

/// `path`, and then each path that a symbolic link leads on to.
fn links_from(path: &Path) -> impl Iterator<Item = PathBuf> {
    let follow = |link: &PathBuf| Some(folder_of(link).join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn write_and_rename<T>(
    path: &Path,
    if_exists: IfExists,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<T>,
) -> io::Result<T> {
    let target = links_from(path).last().unwrap_or_else(|| path.into());
    let temporary = tempfile::Builder::new()
        .prefix(".kernscope-")
        .suffix(".partial")
        // As for any new file, the umask narrows this.
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder_of(&target))
        // The library's message would name the temporary file, which means nothing to the user.
        .map_err(|error| error.kind())?;
    let result = fill_buffered(temporary.as_file(), fill)?;
    match if_exists {
        IfExists::Refuse => temporary.persist_noclobber(target)?,
        IfExists::Replace => temporary.persist(target)?,
    };
    Ok(result)
}

fn fill_buffered<T>(file: &File, fill: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> io::Result<T> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, file);
    let result = fill(&mut out)?;
    out.flush()?;
    Ok(result)
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsRawFd;

    use super::*;

    fn put(path: &Path, if_exists: IfExists, text: &str) -> Result<()> {
        write(path, if_exists, |out| out.write_all(text.as_bytes()))
    }

    #[test]
    fn a_failure_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        put(&path, IfExists::Refuse, "old").unwrap();
        assert!(put(&path, IfExists::Refuse, "new").unwrap_err().to_string().contains("--force"));
        let full =
            |out: &mut dyn Write| out.write_all(b"new").and(Err::<(), _>(io::ErrorKind::StorageFull.into()));
        assert!(write(&path, IfExists::Replace, full).is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn a_file_that_appears_meanwhile_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        assert!(write(&path, IfExists::Refuse, |_| fs::write(&path, "theirs")).is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "theirs");
    }

    #[test]
    fn a_link_stays_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        std::os::unix::fs::symlink("target", &link).unwrap();
        assert!(put(&link, IfExists::Refuse, "new").is_err());
        put(&link, IfExists::Replace, "new").unwrap();
        assert_eq!(fs::read_to_string(folder.path().join("target")).unwrap(), "new");
        assert!(link.is_symlink());
    }

    #[test]
    fn descriptors_are_written_in_place() {
        let by_name = |descriptor: &dyn AsRawFd| PathBuf::from(format!("/dev/fd/{}", descriptor.as_raw_fd()));
        let (reader, writer) = io::pipe().unwrap();
        put(&by_name(&writer), IfExists::Refuse, "piped").unwrap();
        drop(writer);
        assert_eq!(io::read_to_string(reader).unwrap(), "piped");

        let file = tempfile::tempfile().unwrap();
        put(&by_name(&file), IfExists::Refuse, "redirected").unwrap();
        assert_eq!(io::read_to_string(file).unwrap(), "redirected");
    }
}
