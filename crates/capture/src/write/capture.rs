//! One recorder's hold on a capture.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use kernscope_model::{Note, Process};

use super::claim::{self, Claim, Seat};
use super::compactor::Compactor;
use super::{Limits, ProcessWriter, lock};
use crate::flight::{Evictor, Queue, kept_by};
use crate::metadata::Document;
use crate::{code_objects, files, layout};

/// Kernels' binaries are never evicted, so a flight recorder stores only this many bytes of them.
const MOST_FLIGHT_CODE_BYTES: u64 = 1 << 30;

/// What a recorder leaves behind.
#[derive(Debug, Default)]
pub struct Closed {
    /// This recorder's process folders.
    pub folders: Vec<PathBuf>,
    /// Messages about losses that could not even be stored, for standard error.
    pub unsaved: Vec<String>,
}

/// What the writers of all processes have in common.
pub struct Shared {
    pub root: PathBuf,
    pub recorder: String,
    pub compactor: Compactor,
    pub outcome: Mutex<Closed>,
    /// Only a flight recorder has one.
    pub queue: Option<Arc<Queue>>,
    code_bytes: AtomicU64,
}

impl Shared {
    pub fn store_code_object(&self, content: &[u8]) -> io::Result<String> {
        code_objects::store(&self.root, &self.recorder, content, || {
            let bytes = (content.len() as u64).next_multiple_of(crate::flight::BLOCK_BYTES);
            let total = self.code_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes;
            match self.queue.is_some() && total > MOST_FLIGHT_CODE_BYTES {
                true => Err(io::Error::other("--keep-last stores at most 1 GiB of code objects")),
                false => Ok(()),
            }
        })
    }
}

/// One recorder's hold on a capture folder. Dropping it unclosed leaves the capture as a kill would.
pub struct CaptureWriter {
    shared: Arc<Shared>,
    limits: Limits,
    seat: Mutex<Seat>,
    /// How many of the notes are on disk.
    saved_notes: Mutex<usize>,
}

impl CaptureWriter {
    /// Creates or joins the capture at `path`. An error names the cause and the cure.
    pub fn claim(path: &Path, claim: Claim) -> anyhow::Result<Self> {
        let seat = claim::take_seat(path, &claim)?;
        let shared = Shared {
            root: path.into(),
            recorder: seat.name.clone(),
            compactor: Compactor::default(),
            outcome: Mutex::default(),
            queue: claim.keep_last.map(|keep| Queue::new(keep).into()),
            code_bytes: 0.into(),
        };
        Ok(Self {
            shared: shared.into(),
            limits: claim.keep_last.map_or(Limits::default(), |keep| keep.limits(Limits::default())),
            seat: seat.into(),
            saved_notes: 0.into(),
        })
    }

    /// Applies to the processes that are added afterwards.
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Never fails: what cannot be written is counted.
    pub fn add_process(&self, process: &Process) -> ProcessWriter {
        ProcessWriter::new(self.shared.clone(), self.limits, process)
    }

    /// `None` unless it is a flight recording. There must be only one.
    pub fn evictor(&self) -> Option<Evictor> {
        Some(Evictor::new(self.shared.clone(), self.shared.queue.clone()?, lock(&self.seat).record.rank))
    }

    /// Oldest first.
    pub fn kept_windows(&self) -> Vec<PathBuf> {
        kept_by(&self.shared.root, &self.shared.recorder)
    }

    /// Where this recorder's processes put their kernel dumps. The first of them creates it.
    pub fn dump_folder(&self) -> PathBuf {
        self.shared.root.join(layout::DUMPS).join(&self.shared.recorder)
    }

    /// Gives its [`crate::code_object_id`]. What the capture already holds is not written again.
    pub fn store_code_object(&self, content: &[u8]) -> io::Result<String> {
        self.shared.store_code_object(content)
    }

    /// [`Self::store_code_object`], for another thread.
    pub fn code_store(&self) -> impl Fn(&[u8]) -> io::Result<String> + Send + Sync + use<> {
        let shared = self.shared.clone();
        move |content| shared.store_code_object(content)
    }

    /// Stores a note about the whole job, at once.
    pub fn add_note(&self, note: Note) {
        let mut seat = lock(&self.seat);
        if !seat.record.notes.contains(&note) {
            seat.record.notes.push(note);
            // `close` tries again, and reports a failure.
            let _ = self.save(&seat);
        }
    }

    /// Waits for compaction, and marks this recorder as finished.
    pub fn close(self) -> Closed {
        self.shared.compactor.drain();
        let mut closed = std::mem::take(&mut *lock(&self.shared.outcome));
        let mut seat = lock(&self.seat);
        seat.record.processes =
            closed.folders.iter().map(|folder| layout::file_name(folder).into()).collect();
        if let Err(error) = self.save(&seat) {
            let unsaved = &seat.record.notes[*lock(&self.saved_notes)..];
            closed.unsaved.extend(unsaved.iter().map(|note| format!("{} (not stored: {error})", note.text)));
        }
        drop(seat);
        self.seat.into_inner().unwrap_or_else(PoisonError::into_inner).presence.withdraw();
        closed
    }

    /// For a program that never started: removes what [`Self::claim`] created, and nothing else.
    pub fn abandon(self) {
        claim::leave_seat(&self.shared.root, self.seat.into_inner().unwrap_or_else(PoisonError::into_inner));
    }

    fn save(&self, seat: &Seat) -> io::Result<()> {
        files::write_atomically(
            &layout::recorder_record(&self.shared.root, &seat.name),
            &seat.record.to_json(),
        )?;
        *lock(&self.saved_notes) = seat.record.notes.len();
        Ok(())
    }
}
