//! Deciding whether a recorder may write to a folder, and making room for it.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};

use super::claim_lock::ClaimLock;
use crate::flight::{KeepLast, kept_by};
use crate::liveness::{self, Presence, Recorder};
use crate::metadata::{Document, Manifest, Marker, RecorderRecord, Unreadable};
use crate::{files, layout, read};

/// Who asks for a capture folder.
#[derive(Clone, Debug, Default)]
pub struct Claim {
    /// Recorders of the same job share a folder.
    pub job: Option<String>,
    pub rank: Option<u32>,
    /// Replace an earlier capture.
    pub force: bool,
    /// Where `kernscope start` and `stop` reach the recorder.
    pub socket: PathBuf,
    pub command: String,
    /// Makes it a flight recording.
    pub keep_last: Option<KeepLast>,
}

/// A recorder's place in a capture.
pub struct Seat {
    pub name: String,
    pub record: RecorderRecord,
    pub presence: Presence,
    /// The folders that were made for it, outermost first.
    pub created: Vec<PathBuf>,
}

pub fn take_seat(root: &Path, claim: &Claim) -> Result<Seat> {
    let mut created = Vec::new();
    match decide_and_sit(root, claim, &mut created) {
        Ok(seat) => Ok(Seat { created, ..seat }),
        Err(error) => {
            remove_empty_folders(&created);
            Err(match error.downcast::<io::Error>() {
                Ok(cause) => {
                    anyhow!("cannot write to {}: {cause}; choose another place with -o", root.display())
                }
                Err(refusal) => refusal,
            })
        }
    }
}

/// Undoes [`take_seat`].
pub fn leave_seat(root: &Path, seat: Seat) {
    let lock = ClaimLock::take(root);
    let _ = fs::remove_file(layout::recorder_record(root, &seat.name));
    seat.presence.withdraw();
    // The last to leave takes the marker along, whoever wrote it: alone it would refuse the next run.
    let in_use =
        |name: &String| layout::recorder_of(name).is_some() || read::is_process_folder(&root.join(name));
    if lock.is_ok() && files::list(root).is_ok_and(|names| !names.iter().any(in_use)) {
        let _ = fs::remove_file(root.join(layout::MARKER));
    }
    drop(lock);
    remove_empty_folders(&seat.created);
}

fn decide_and_sit(root: &Path, claim: &Claim, created: &mut Vec<PathBuf>) -> Result<Seat> {
    let shown = root.display();
    if root.symlink_metadata().is_ok_and(|found| !found.is_dir()) && !root.is_dir() {
        bail!("{shown} exists and is not a folder; choose another name with -o");
    }
    let lock = create_and_lock(root, created)?;

    let marker = Marker::read(&root.join(layout::MARKER));
    let rank_name = claim.rank.map(|rank| format!("rank-{rank}"));
    match &marker {
        Ok(Marker { job, .. }) if job.is_some() && *job == claim.job => {
            let taken = rank_name.as_ref().filter(|name| layout::recorder_record(root, name).exists());
            match taken.map(|name| Recorder::find(root, name)) {
                Some(earlier) if earlier.is_live() => return Err(in_use(root, &earlier)),
                Some(Recorder { name, .. }) if !claim.force => bail!(
                    "{shown} already holds {} of this job; choose another name with -o, or replace it \
                     with --force",
                    name.replace('-', " ")
                ),
                // The job is being run again. Its live recorders belong to the new run.
                Some(_) => remove_earlier_run(root, &Recorder::all(root)?, &lock)?,
                None if claim.force && claim.rank.is_none() => {
                    remove_earlier_run(root, &Recorder::all(root)?, &lock)?;
                }
                // With no rank to tell them apart, a recorder that has ended was an earlier run.
                None if claim.rank.is_none()
                    && Recorder::all(root)?.iter().any(|earlier| !earlier.is_live()) =>
                {
                    bail!(
                        "{shown} already holds a run of this job; choose another name with -o, or replace it with --force"
                    )
                }
                None => {}
            }
            return Ok(sit(root, claim, rank_name)?);
        }
        Err(newer @ Unreadable::Newer(_)) => bail!("{shown} {newer}, or choose another name with -o"),
        _ => {}
    }

    if !is_empty(root)? {
        let recorders = Recorder::all(root)?;
        if marker.is_err() && recorders.iter().all(|recorder| recorder.unreadable.is_some()) {
            bail!(
                "{shown} holds files and is not a capture, so not even --force replaces it; choose another \
                 name with -o"
            );
        }
        if let Some(live) = recorders.iter().find(|recorder| recorder.is_live()) {
            return Err(in_use(root, live));
        }
        if !claim.force {
            bail!("{shown} already holds a capture; choose another name with -o, or replace it with --force");
        }
        remove_earlier_run(root, &recorders, &lock)?;
    }
    let marker_path = root.join(layout::MARKER);
    let marker = Marker { job: claim.job.clone(), evicts: claim.keep_last.is_some(), kept: None };
    files::write_atomically(&marker_path, &marker.to_json())?;
    Ok(sit(root, claim, rank_name).inspect_err(|_| {
        let _ = fs::remove_file(marker_path);
    })?)
}

fn in_use(root: &Path, recorder: &Recorder) -> anyhow::Error {
    let delay = if recorder.record.boot_id == liveness::boot_id() {
        String::new()
    } else {
        format!(" (a kill on another host shows after {} s)", liveness::SILENCE_OF_THE_DEAD.as_secs())
    };
    anyhow!(
        "{} is being written by {}; wait for it to end{delay}, or choose another name with -o",
        root.display(),
        recorder.label()
    )
}

fn create_and_lock(root: &Path, created: &mut Vec<PathBuf>) -> io::Result<ClaimLock> {
    // A recorder that gives up removes the folder it made, perhaps just as we arrive.
    let mut attempts = 1..20;
    loop {
        match create_folders(root, created).and_then(|()| ClaimLock::take(root)) {
            Err(error) if files::is_gone(&error) && attempts.next().is_some() => {}
            result => return result,
        }
    }
}

fn create_folders(root: &Path, created: &mut Vec<PathBuf>) -> io::Result<()> {
    let missing: Vec<_> =
        root.ancestors().take_while(|folder| !folder.as_os_str().is_empty() && !folder.exists()).collect();
    for folder in missing.into_iter().rev() {
        match fs::create_dir(folder) {
            Ok(()) => created.push(folder.into()),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn remove_empty_folders(created: &[PathBuf]) {
    for folder in created.iter().rev() {
        let _ = fs::remove_dir(folder);
    }
}

/// Overlooks what a claim or the file system itself leaves in an empty folder, and earlier runs' windows.
fn is_empty(root: &Path) -> io::Result<bool> {
    Ok(files::list(root)?.iter().all(|name| {
        let unfinished_marker = name != layout::MARKER && layout::final_name(name) == layout::MARKER;
        unfinished_marker
            || name.starts_with(layout::CLAIM_LOCK)
            || name.starts_with(".nfs")
            || name == "lost+found"
            || name == layout::KEPT_EARLIER
    }))
}

/// Deletes what dead recorders wrote. Files that kernscope did not write stay, wherever they are.
fn remove_earlier_run(root: &Path, recorders: &[Recorder], lock: &ClaimLock) -> io::Result<()> {
    let (live, dead): (Vec<_>, Vec<_>) = recorders.iter().partition(|recorder| recorder.is_live());
    for folder in files::list(root)?.iter().map(|name| root.join(name)) {
        let may_be_live = || match Manifest::read(&folder.join(layout::MANIFEST)) {
            Ok(manifest) => live.iter().any(|recorder| recorder.name == manifest.recorder),
            Err(_) => !live.is_empty(),
        };
        if !read::is_process_folder(&folder) || may_be_live() {
            continue;
        }
        if folder.is_symlink() {
            fs::remove_file(&folder)?;
            continue;
        }
        files::remove_process(&folder, || lock.renew())?;
    }
    if live.is_empty() {
        crate::code_objects::remove_all(root)?;
        files::remove_if_present(&root.join(layout::ALARM))?;
    }
    for recorder in dead {
        remove_dumps(root, &recorder.name)?;
        set_windows_aside(root, &recorder.name)?;
        files::remove_if_present(&layout::recorder_lock(root, &recorder.name))?;
        files::remove_if_present(&layout::recorder_record(root, &recorder.name))?;
        lock.renew();
    }
    Ok(())
}

/// A job is often run again because of the very crash that a window shows, so `--force` spares them.
fn set_windows_aside(root: &Path, recorder: &str) -> io::Result<()> {
    let (kept, earlier) = (root.join(layout::KEPT), root.join(layout::KEPT_EARLIER));
    if kept.is_symlink() {
        return Ok(());
    }
    for window in kept_by(root, recorder) {
        let name = layout::file_name(&window);
        if layout::final_name(&name) == name {
            fs::create_dir_all(&earlier)?;
            fs::rename(&window, earlier.join(&*name))?;
        } else {
            // A kill left it half made.
            fs::remove_dir_all(&window)?;
        }
    }
    remove_empty_folders(&[kept]);
    Ok(())
}

fn remove_dumps(root: &Path, recorder: &str) -> io::Result<()> {
    let list = |folder: &Path| {
        if folder.is_symlink() { Vec::new() } else { files::list(folder).unwrap_or_default() }
    };
    let dumps = root.join(layout::DUMPS);
    let own = dumps.join(recorder);
    for process in list(&own).iter().map(|name| own.join(name)) {
        for name in list(&process) {
            if name.starts_with("asc_kernel_data_") && name.ends_with(".bin") {
                files::remove_if_present(&process.join(name))?;
            }
        }
        let _ = fs::remove_dir(process);
    }
    remove_empty_folders(&[dumps, own]);
    Ok(())
}

fn sit(root: &Path, claim: &Claim, rank_name: Option<String>) -> io::Result<Seat> {
    let (host, pid) = (liveness::host_name(), std::process::id());
    let is_free = |name: &String| !layout::recorder_record(root, name).exists();
    let name = rank_name.or_else(|| layout::process_names(&host, pid).find(is_free)).unwrap_or_default();
    // A lock file with no record is from a recorder that was killed between the two.
    files::remove_if_present(&layout::recorder_lock(root, &name))?;
    let presence = Presence::announce(root, &name)?;
    let record = RecorderRecord {
        host,
        pid,
        rank: claim.rank,
        command: claim.command.clone(),
        socket: claim.socket.to_string_lossy().into_owned().into(),
        boot_id: liveness::boot_id(),
        locked: presence.is_locked(),
        ..Default::default()
    };
    if let Err(error) = files::write_atomically(&layout::recorder_record(root, &name), &record.to_json()) {
        presence.withdraw();
        return Err(error);
    }
    Ok(Seat { name, record, presence, created: Vec::new() })
}
