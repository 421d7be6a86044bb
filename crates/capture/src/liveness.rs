//! Whether a recorder still runs.
//!
//! A recorder holds `flock` on its lock file, writes the time in it now and then, and deletes it when it is done, which
//! works even on a full disk. The lock is the best sign, but some file systems have none, and some keep
//! each host's locks to that host.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, UNIX_EPOCH};

use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use crate::metadata::{Document, RecorderRecord, Unreadable};
use crate::{files, layout};

const HEARTBEAT: Duration = Duration::from_secs(5);
/// Allows for a slow file server, and for clocks that differ.
pub const SILENCE_OF_THE_DEAD: Duration = Duration::from_secs(30);

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

pub fn boot_id() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").map_or_else(|_| host_name(), |id| id.trim().into())
}

/// In the content, not the modification time, which a copy of a killed capture would renew.
fn write_heartbeat(file: &File) -> io::Result<()> {
    let seconds = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    // Closing a descriptor, even a duplicate, makes NFS send what was written.
    files::write_at(&file.try_clone()?, format!("{seconds}\n").as_bytes(), 0)
}

fn has_recent_heartbeat(path: &Path) -> bool {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let beat = fs::read_to_string(path).ok().and_then(|text| text.trim().parse().ok());
    beat.is_some_and(|beat| now.saturating_sub(beat) < SILENCE_OF_THE_DEAD.as_secs())
}

/// Shows that this recorder is alive, until it is dropped.
pub struct Presence {
    path: PathBuf,
    file: File,
    locked: bool,
    heartbeat: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Presence {
    /// Fails with `AlreadyExists` if another recorder has the name.
    pub fn announce(root: &Path, recorder: &str) -> io::Result<Self> {
        let path = layout::recorder_lock(root, recorder);
        let file = File::create_new(&path)?;
        let locked = flock(&file, FlockOperation::NonBlockingLockExclusive).is_ok();
        let _ = write_heartbeat(&file);
        let heartbeat = file.try_clone().ok().and_then(|file| {
            let (stop, stopped) = mpsc::channel();
            let beat = move || {
                while stopped.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                    let _ = write_heartbeat(&file);
                }
            };
            Some((stop, thread::Builder::new().name("heartbeat".into()).spawn(beat).ok()?))
        });
        Ok(Self { path, file, locked, heartbeat })
    }

    pub fn is_locked(&self) -> bool {
        self.locked
    }

    /// Marks the recorder as finished. Dropping instead leaves it as if it had been killed.
    pub fn withdraw(self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.heartbeat.take() {
            drop(stop);
            let _ = thread.join();
        }
        // A child between fork and exec shares the descriptor, and would keep the lock.
        let _ = flock(&self.file, FlockOperation::Unlock);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Live,
    Finished,
    Died,
}

fn state(root: &Path, recorder: &str, record: &RecorderRecord) -> State {
    let path = layout::recorder_lock(root, recorder);
    let probe = match File::open(&path) {
        Err(error) if files::is_gone(&error) => return State::Finished,
        file => file.ok().map(|file| flock(&file, FlockOperation::NonBlockingLockShared)),
    };
    let live = if probe == Some(Err(Errno::WOULDBLOCK)) {
        true
    } else if record.boot_id != boot_id() {
        has_recent_heartbeat(&path)
    } else if record.locked && probe == Some(Ok(())) {
        false
    } else {
        let pid = i32::try_from(record.pid).ok().and_then(Pid::from_raw);
        pid.is_some_and(|pid| test_kill_process(pid) != Err(Errno::SRCH))
    };
    match live {
        true => State::Live,
        // It may have finished while we looked.
        false if path.exists() => State::Died,
        false => State::Finished,
    }
}

pub struct Recorder {
    pub name: String,
    pub record: RecorderRecord,
    /// What is wrong with its record, which is then empty.
    pub unreadable: Option<Unreadable>,
    pub state: State,
}

impl Recorder {
    pub fn find(root: &Path, name: &str) -> Self {
        let (record, unreadable) = match RecorderRecord::read(&layout::recorder_record(root, name)) {
            Ok(record) => (record, None),
            Err(error) => (RecorderRecord { boot_id: boot_id(), ..Default::default() }, Some(error)),
        };
        Self { name: name.into(), state: state(root, name, &record), record, unreadable }
    }

    pub fn all(root: &Path) -> io::Result<Vec<Self>> {
        let names = files::list(root)?;
        Ok(names.iter().filter_map(|name| Some(Self::find(root, layout::recorder_of(name)?))).collect())
    }

    pub fn is_live(&self) -> bool {
        self.state == State::Live
    }

    /// Such as `the recorder of rank 1 (pid 4242 on node7)`.
    pub fn label(&self) -> String {
        let RecorderRecord { host, pid, rank, .. } = &self.record;
        match rank {
            _ if self.unreadable.is_some() => format!("recorder {}", self.name),
            Some(rank) => format!("the recorder of rank {rank} (pid {pid} on {host})"),
            None => format!("the recorder (pid {pid} on {host})"),
        }
    }
}
