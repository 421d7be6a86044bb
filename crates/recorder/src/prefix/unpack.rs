//! Writing out the files that a program from `cargo install` carries.
//!
//! Many ranks may do so at once, and any may be killed. Each file appears whole or not at all, and a sound
//! one is never replaced, so there is no lock, and the next run mends whatever is missing.

use std::env::var_os;
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use rustix::fs::{StatVfsMountFlags, statvfs};
use rustix::process::geteuid;

use crate::rendezvous::{make_private_folder, temporary_folders};

pub enum Content {
    File(&'static [u8]),
    Link(&'static str),
}

pub struct Carried {
    /// The version and a digest of the files, which name their folder.
    pub name: &'static str,
    pub files: &'static [(&'static str, Content)],
}

struct Place {
    folder: PathBuf,
    /// Other users can write to its parent.
    is_among_others: bool,
}

/// The lasting ones come first, since programs get linked against the prefix.
fn places() -> impl Iterator<Item = Place> {
    let named = |name| var_os(name).map(PathBuf::from).filter(|folder| folder.is_absolute());
    let data = named("XDG_DATA_HOME").or_else(|| Some(named("HOME")?.join(".local/share")));
    let own = [data, named("XDG_CACHE_HOME")].into_iter().flatten();
    let own = own.map(|parent| Place { folder: parent.join("kernscope"), is_among_others: false });
    let name = format!("kernscope-files-{}", geteuid().as_raw());
    own.chain(
        temporary_folders().map(move |parent| Place { folder: parent.join(&name), is_among_others: true }),
    )
}

impl Carried {
    pub(super) fn unpack(&self) -> Result<PathBuf> {
        self.unpack_in_one_of(places())
    }

    fn unpack_in_one_of(&self, places: impl Iterator<Item = Place>) -> Result<PathBuf> {
        let mut reasons = String::new();
        for place in places {
            match self.unpack_in(&place) {
                Ok(prefix) => return Ok(prefix),
                Err(error) => reasons += &format!("\n  {}: {error}", place.folder.display()),
            }
        }
        bail!(
            "cannot write kernscope's libraries out; set XDG_DATA_HOME to a folder that can hold programs{reasons}"
        )
    }

    fn unpack_in(&self, place: &Place) -> io::Result<PathBuf> {
        let prefix = place.folder.join(self.name);
        let mount = prefix.ancestors().find_map(|folder| statvfs(folder).ok());
        if mount.is_some_and(|mount| mount.f_flag.contains(StatVfsMountFlags::NOEXEC)) {
            return Err(io::Error::other("it is mounted noexec"));
        }
        if place.is_among_others && !make_private_folder(&place.folder) {
            return Err(io::Error::other("it cannot be made, or is not this user's alone"));
        }
        for (path, content) in self.files {
            content.ensure_at(&prefix.join(path))?;
        }
        Ok(prefix)
    }
}

impl Content {
    fn is_at(&self, path: &Path) -> bool {
        match *self {
            Self::File(bytes) => path.metadata().is_ok_and(|file| file.len() == bytes.len() as u64),
            Self::Link(target) => path.read_link().is_ok_and(|found| found == Path::new(target)),
        }
    }

    fn ensure_at(&self, path: &Path) -> io::Result<()> {
        if self.is_at(path) {
            return Ok(());
        }
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut partial = tempfile::Builder::new();
        partial.prefix(".partial-");
        let partial = match *self {
            Self::File(bytes) => {
                let mut file = partial.permissions(Permissions::from_mode(0o755)).tempfile_in(folder)?;
                file.write_all(bytes)?;
                file.as_file().sync_all()?;
                file.into_temp_path()
            }
            Self::Link(target) => partial.make_in(folder, |name| symlink(target, name))?.into_temp_path(),
        };
        match partial.persist_noclobber(path) {
            // A process that loaded another rank's file would take ours for a second library.
            Err(refusal) if refusal.error.kind() == ErrorKind::AlreadyExists && self.is_at(path) => Ok(()),
            // It is damaged, or the file system can only rename.
            Err(refusal) => Ok(refusal.path.persist(path)?),
            Ok(()) => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;
    use std::sync::Barrier;

    use super::*;

    static FILES: Carried = Carried {
        name: "1-a",
        files: &[("lib/a.so", Content::Link("a.so.1")), ("lib/a.so.1", Content::File(&[7; 100_000]))],
    };

    fn unpack(folders: &[(&Path, bool)]) -> Result<PathBuf> {
        let places =
            folders.iter().map(|&(folder, is_among_others)| Place { folder: folder.into(), is_among_others });
        FILES.unpack_in_one_of(places)
    }

    #[test]
    fn ranks_that_race_all_get_the_same_whole_file() {
        for _ in 0..10 {
            let (folder, start) = (tempfile::tempdir().unwrap(), Barrier::new(8));
            let rank = || {
                start.wait();
                let file = unpack(&[(folder.path(), false)]).unwrap().join("lib/a.so").metadata().unwrap();
                (file.ino(), file.len())
            };
            let seen = std::thread::scope(|scope| {
                [(); 8].map(|()| scope.spawn(rank)).map(|rank| rank.join().unwrap())
            });
            assert_eq!(seen, [(seen[0].0, 100_000); 8]);
            assert_eq!(folder.path().join("1-a/lib").read_dir().unwrap().count(), 2);
        }
    }

    #[test]
    fn a_cut_file_and_a_lost_link_are_mended() {
        let folder = tempfile::tempdir().unwrap();
        let lib = unpack(&[(folder.path(), false)]).unwrap().join("lib");
        fs::write(lib.join("a.so.1"), "cut").unwrap();
        fs::remove_file(lib.join("a.so")).unwrap();
        unpack(&[(folder.path(), false)]).unwrap();
        assert_eq!(fs::read(lib.join("a.so")).unwrap(), [7; 100_000]);
    }

    #[test]
    fn unfit_places_are_passed_over_and_named() {
        let root = tempfile::tempdir().unwrap();
        let [file, open, fit] = ["file", "open", "fit"].map(|name| root.path().join(name));
        fs::write(&file, "").unwrap();
        fs::create_dir(&open).unwrap();
        fs::set_permissions(&open, Permissions::from_mode(0o777)).unwrap();
        assert_eq!(unpack(&[(&file, false), (&open, true), (&fit, true)]).unwrap(), fit.join("1-a"));
        let error = unpack(&[(&file, false), (&open, true)]).unwrap_err().to_string();
        assert!(error.contains("XDG_DATA_HOME") && error.contains("open: it cannot be made"), "{error}");
    }
}
