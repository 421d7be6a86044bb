//! Lets one recorder at a time decide what a capture folder is.
//!
//! It is a file made with `O_EXCL`, because that holds between hosts where `flock` is absent or local.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::{Timespec, Timestamps, UTIME_NOW, futimens};

use crate::{files, layout};

/// A lock that nobody touches for this long was left by a killed recorder.
const STALE_AFTER: Duration = Duration::from_secs(10);

pub struct ClaimLock {
    path: PathBuf,
    file: File,
}

impl ClaimLock {
    pub fn take(root: &Path) -> io::Result<Self> {
        Self::take_within(root, STALE_AFTER)
    }

    fn take_within(root: &Path, stale_after: Duration) -> io::Result<Self> {
        let path = root.join(layout::CLAIM_LOCK);
        let mut pause = Duration::from_micros(200);
        let (mut holder, mut since) = (None, Instant::now());
        loop {
            match File::create_new(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                file => return Ok(Self { file: file?, path }),
            }
            // Waiting is timed by our own clock, which need not agree with the file server's.
            let now_holder = stamp(&path);
            if now_holder != holder {
                (holder, since) = (now_holder, Instant::now());
            } else if since.elapsed() > 6 * stale_after {
                let message =
                    format!("{} stays locked; delete it if no recorder is starting", path.display());
                return Err(io::Error::new(ErrorKind::TimedOut, message));
            } else if let Some(holder) = holder.as_ref().filter(|_| since.elapsed() > stale_after) {
                break_lock(&path, holder)?;
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(50));
        }
    }

    /// Tells those who wait that the holder is still at work.
    pub fn renew(&self) {
        let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
        let _ = futimens(&self.file, &Timestamps { last_access: now, last_modification: now });
    }
}

impl Drop for ClaimLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Changes whenever the lock is renewed or changes hands. Opening it makes NFS ask the server.
fn stamp(path: &Path) -> Option<String> {
    let metadata =
        File::open(path).and_then(|file| file.metadata()).or_else(|_| path.symlink_metadata()).ok()?;
    Some(format!("{}-{}-{}", metadata.ino(), metadata.mtime(), metadata.mtime_nsec()))
}

/// Only one of those who wait may delete a stale lock, or a second might delete its successor.
fn break_lock(path: &Path, stale: &str) -> io::Result<()> {
    let permit = path.with_extension(stale);
    if File::create_new(&permit).is_err() {
        return Ok(());
    }
    let broken = if stamp(path).as_deref() == Some(stale) { files::remove_if_present(path) } else { Ok(()) };
    fs::remove_file(permit).and(broken)
}

#[test]
fn a_killed_holders_lock_passes_to_one_waiter_at_a_time() {
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join(layout::CLAIM_LOCK), "").unwrap();
    let inside = std::sync::Mutex::new(0);
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| {
                let _lock = ClaimLock::take_within(root.path(), Duration::from_secs(1)).unwrap();
                let mut turns = inside.try_lock().expect("two holders at once");
                std::thread::sleep(Duration::from_millis(2));
                *turns += 1;
            });
        }
    });
    assert_eq!(inside.into_inner().unwrap(), 6);
    assert!(files::list(root.path()).unwrap().is_empty());
}
