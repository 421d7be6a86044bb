//! The private folder through which processes find the recorder.

use std::fs::{DirBuilder, File, Permissions};
use std::hash::BuildHasher;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::process::geteuid;
use tempfile::TempDir;

const PREFIX: &str = "kernscope-";
/// In a folder with code objects. It is locked for as long as the recorder lives.
const SPOOL_LOCK: &str = "spool.lock";

pub struct Rendezvous {
    folder: TempDir,
    pub listener: UnixListener,
    spool_lock: Option<File>,
}

/// `LD_PRELOAD` and `OPENCL_LAYERS` are lists with no way to quote.
fn fits_in_a_list(path: &Path) -> bool {
    !path.as_os_str().as_bytes().iter().any(|byte| b": \t\n$".contains(byte))
}

/// False if the name is taken by anything but a folder that only this user can enter.
pub fn make_private_folder(path: &Path) -> bool {
    let _ = DirBuilder::new().mode(0o700).recursive(true).create(path);
    is_private_folder(path)
}

fn is_private_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|status| {
        status.is_dir() && status.uid() == geteuid().as_raw() && status.mode() & 0o077 == 0
    })
}

/// A killed recorder leaves its code objects, which may be large.
fn remove_abandoned_spools(parent: &Path) {
    let entries = parent.read_dir().into_iter().flatten().flatten();
    let ours = entries.filter(|entry| entry.file_name().as_bytes().starts_with(PREFIX.as_bytes()));
    for folder in ours.map(|entry| entry.path()).filter(|folder| is_private_folder(folder)) {
        let lock = File::options().write(true).open(folder.join(SPOOL_LOCK));
        if lock.is_ok_and(|lock| lock.try_lock().is_ok()) {
            let _ = std::fs::remove_dir_all(folder);
        }
    }
}

pub fn temporary_folders() -> impl Iterator<Item = PathBuf> {
    let named = |name| std::env::var_os(name).map(PathBuf::from);
    let folders = [named("TMPDIR"), Some("/tmp".into()), named("XDG_RUNTIME_DIR"), Some("/dev/shm".into())];
    folders.into_iter().flatten().filter(|folder| folder.is_absolute())
}

/// A private folder for one run.
pub fn scratch_folder() -> Result<tempfile::TempDir> {
    let make_in = |parent: PathBuf| {
        let private = Permissions::from_mode(0o700);
        tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(parent).ok()
    };
    temporary_folders()
        .find_map(make_in)
        .context("cannot make a temporary folder; set TMPDIR to a writable one")
}

/// A private folder that this user's commands all find, if their `TMPDIR` is the same.
pub fn user_folder() -> Result<PathBuf> {
    let name = format!("kernscope-sessions-{}", geteuid().as_raw());
    let mut folders = temporary_folders().map(|parent| parent.join(&name));
    folders.find(|folder| make_private_folder(folder)).context("cannot make a private folder; set TMPDIR")
}

impl Rendezvous {
    /// In the first temporary folder that works: a socket's path is limited to 107 bytes.
    pub fn open() -> Result<Self> {
        let open_in = |parent: PathBuf| {
            let private = Permissions::from_mode(0o700);
            let folder =
                tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(parent).ok()?;
            let listener = UnixListener::bind(folder.path().join("socket")).ok()?;
            listener.set_nonblocking(true).ok()?;
            Some(Self { folder, listener, spool_lock: None })
        };
        temporary_folders().find_map(open_in).context(
            "cannot make the recorder's socket in any temporary folder; set TMPDIR to a short, writable path",
        )
    }

    /// Makes the socket again if something has removed it. `Ok(true)` if it had to.
    pub fn repair(&mut self) -> std::io::Result<bool> {
        if self.socket().exists() {
            return Ok(false);
        }
        if !make_private_folder(self.folder.path()) {
            return Err(std::io::ErrorKind::PermissionDenied.into());
        }
        self.listener = UnixListener::bind(self.socket())?;
        self.listener.set_nonblocking(true).map(|()| true)
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.path().join("socket")
    }

    /// Where processes leave their code objects.
    pub fn spool(&self) -> PathBuf {
        self.folder.path().into()
    }

    /// Clears away the code objects of killed recorders, and lets a later one do the same for this.
    pub fn claim_spool(&mut self) {
        let folder = self.folder.path();
        folder.parent().into_iter().for_each(remove_abandoned_spools);
        // It gets its name only once it is locked.
        let lock = tempfile::NamedTempFile::new_in(folder).ok();
        let lock = lock.filter(|lock| lock.as_file().try_lock().is_ok());
        self.spool_lock = lock.and_then(|lock| lock.persist(folder.join(SPOOL_LOCK)).ok());
    }

    pub fn pause_file(&self) -> PathBuf {
        self.folder.path().join("paused")
    }

    /// Sets how new processes begin. One that begins wrongly is corrected when it reports.
    pub fn set_paused(&self, paused: bool) {
        let _ = if paused {
            std::fs::write(self.pause_file(), "")
        } else {
            std::fs::remove_file(self.pause_file())
        };
    }
}

/// A path to `folder` that can stand in a list. A link is left in place, since processes that
/// outlive the recorder go on loading through it.
pub fn listable_path(folder: &Path) -> Result<PathBuf> {
    if fits_in_a_list(folder) {
        return Ok(folder.into());
    }
    let user = geteuid().as_raw();
    let link_in = |parent: PathBuf| {
        let private = parent.join(format!("kernscope-links-{user}"));
        make_private_folder(&private).then_some(())?;
        let link =
            private.join(format!("{:016x}", foldhash::quality::FixedState::default().hash_one(folder)));
        let _ = symlink(folder, &link);
        (link.read_link().ok()? == folder).then_some(link)
    };
    temporary_folders().filter(|parent| fits_in_a_list(parent)).find_map(link_in).with_context(|| {
        format!(
            "{} has a space or colon in its path, and no link to it could be made; move kernscope",
            folder.display()
        )
    })
}
