//! The events of one process, into frames and segments.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kernscope_model::{Counter, Damage, Event, NameId, Names, Process, Table};

use super::capture::Shared;
use super::compactor::Settled;
use super::folder::ProcessFolder;
use super::lock;
use crate::files;
use crate::flight::{Queue, Tally};
use crate::journal::{self, Batch, Strings};
use crate::metadata::{ClockAnchor, Document, Manifest};
use crate::schema::{self, Row};

const MOST_UNSAVED: usize = 64;

/// When a frame and a segment are full. Larger segments compress better; smaller ones need less memory, and
/// leave less to compact at the exit.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub frame_bytes: u64,
    pub segment_rows: u64,
    pub segment_bytes: u64,
    /// How long rows may stay out of sight of tools that read only Parquet.
    pub segment_age: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        // Under `ulimit -f`, smaller files lose nothing.
        let file_bytes = files::size_limit();
        Self {
            frame_bytes: (256 << 10).min(file_bytes / 4),
            segment_rows: 1 << 17,
            segment_bytes: (8 << 20).min(file_bytes / 2),
            segment_age: Duration::from_secs(60),
        }
    }
}

/// Writes one process. Dropping it unfinished leaves what was committed, as a kill would.
pub struct ProcessWriter {
    shared: Arc<Shared>,
    limits: Limits,
    folder: ProcessFolder,
    manifest: Manifest,
    segment: u64,
    segment_rows: u64,
    segment_began: Instant,
    strings: Strings,
    batch: Batch,
    /// Present while `commit` runs its closure.
    provisional: Option<Vec<(Table, Row)>>,
    /// The provisional rows of the last frame that was written.
    stored_provisional: Batch,
    failed_rows: u64,
}

impl ProcessWriter {
    pub(super) fn new(shared: Arc<Shared>, limits: Limits, process: &Process) -> Self {
        let serial = shared.queue.as_ref().map(|queue| queue.join());
        let mut writer = Self {
            folder: ProcessFolder::new(shared.clone(), process.host.clone(), process.pid),
            manifest: Manifest { recorder: shared.recorder.clone(), serial, ..Manifest::default() },
            shared,
            limits,
            segment: 0,
            segment_rows: 0,
            segment_began: Instant::now(),
            strings: Strings::default(),
            batch: Batch::default(),
            provisional: None,
            stored_provisional: Batch::default(),
            failed_rows: 0,
        };
        writer.describe(process, &[]);
        writer
    }

    /// The id holds until [`Self::segment`] changes.
    pub fn intern(&mut self, text: &str) -> NameId {
        self.strings.intern(text)
    }

    /// Changes only inside [`Self::commit`], after its closure has run.
    pub fn segment(&self) -> u64 {
        self.segment
    }

    /// Touches only memory. Events may come in any order.
    pub fn append(&mut self, event: &Event) {
        let row = schema::to_row(event);
        match &mut self.provisional {
            None => self.batch.push(event.table(), &row),
            Some(rows) => rows.push((event.table(), row)),
        }
    }

    /// Appends an event from a scan, whose names are `names`, and commits when that is due.
    pub fn copy(&mut self, event: &Event, names: &Names) {
        let mut row = schema::to_row(event);
        for cell in schema::text_cells(event.table(), &row) {
            row[cell] = self.strings.intern(&names[NameId(row[cell] as u32)]).0.into();
        }
        self.batch.push(event.table(), &row);
        if self.wants_commit() {
            self.commit(|_| ());
        }
    }

    /// As [`crate::CaptureWriter::store_code_object`].
    pub fn store_code_object(&self, content: &[u8]) -> std::io::Result<String> {
        self.shared.store_code_object(content)
    }

    /// Keeps what the copied scan could not read, so that the copy admits to the same loss.
    pub fn inherit(&mut self, damage: &[Damage]) {
        self.manifest.source_damage.extend_from_slice(damage);
    }

    /// Whether the frame or the segment is full.
    #[inline]
    pub fn wants_commit(&self) -> bool {
        let rows = self.batch.rows();
        let frame_bytes = (self.batch.bytes() + self.strings.unstored_bytes()) as u64;
        rows > 0
            && (frame_bytes >= self.limits.frame_bytes
                || self.segment_rows + rows >= self.limits.segment_rows)
    }

    /// Writes one frame, and may start a new segment.
    ///
    /// What the closure appends is provisional, such as open ranges and unfinished launches: readers use
    /// only the provisional events of the process's last frame.
    pub fn commit(&mut self, provisional: impl FnOnce(&mut ProcessWriter)) {
        self.provisional = Some(Vec::new());
        provisional(self);
        let provisional = self.provisional.take().unwrap_or_default();
        let written = self.write_frame(&provisional);
        if self.segment_is_full(written) {
            self.roll(provisional);
        }
    }

    /// Rewrites the manifest if anything in it changed. Adds [`Counter::WriteFailed`] itself.
    pub fn describe(&mut self, process: &Process, anchors: &[ClockAnchor]) {
        self.update_manifest(process, anchors);
        // The next call tries again, and `finish` has the reserve.
        let _ = self.folder.write_manifest(self.manifest.to_json());
        self.tell_folder();
    }

    /// In a flight recording, the time up to which this process's rows are gone.
    pub fn evicted_until(&self) -> Option<i64> {
        self.flight().and_then(|(queue, serial)| queue.member(serial).evicted_until)
    }

    fn flight(&self) -> Option<(&Arc<Queue>, u64)> {
        self.shared.queue.as_ref().zip(self.manifest.serial)
    }

    /// On a full disk the folder may come late.
    fn tell_folder(&self) {
        if let Some((queue, serial)) = self.flight() {
            queue.update(serial, |member| member.folder = self.folder.existing());
        }
    }

    fn tally(&self) -> Tally {
        Tally { rows: self.manifest.rows.clone(), counters: self.manifest.process.counters.clone() }
    }

    fn compact(&self, folder: PathBuf, segment: u64) {
        self.tell_folder();
        let settled = self.flight().map(|(queue, serial)| {
            queue.segment_closed(serial, segment, self.tally());
            let queue = queue.clone();
            Box::new(move |bytes| queue.segment_settled(serial, segment, bytes)) as Settled
        });
        self.shared.compactor.enqueue(folder, segment, settled);
    }

    /// Commits the rest with no provisional part, queues it for compaction and writes the last manifest.
    pub fn finish(mut self, process: &Process, anchors: &[ClockAnchor]) {
        self.write_frame(&[]);
        self.update_manifest(process, anchors);
        self.manifest.finished = true;
        if let Some(folder) = self.folder.close_journal() {
            self.compact(folder, self.segment);
        }
        if let Err(error) = self.folder.write_last_manifest(&self.manifest.to_json()) {
            let loss = match self.failed_rows {
                0 => String::new(),
                rows => format!("; {rows} {}", Counter::WriteFailed.explanation(rows)),
            };
            let message = format!("the manifest of {} could not be written: {error}{loss}", process.label());
            let unsaved = &mut lock(&self.shared.outcome).unsaved;
            unsaved.extend((unsaved.len() < MOST_UNSAVED).then_some(message));
        }
        self.tell_folder();
        if let Some((queue, serial)) = self.flight() {
            let Process { counters, notes, ending, .. } = self.manifest.process.clone();
            queue.process_ended(serial, Process { counters, notes, ending, ..Process::default() });
        }
    }

    fn update_manifest(&mut self, process: &Process, anchors: &[ClockAnchor]) {
        self.manifest.process.clone_from(process);
        self.manifest.warn_older_readers();
        anchors.clone_into(&mut self.manifest.clock_anchors);
        if self.failed_rows > 0 {
            let counters = &mut self.manifest.process.counters;
            *counters.entry(Counter::WriteFailed.name().into()).or_default() += self.failed_rows;
        }
    }

    /// False if the write failed; its rows are then counted and gone.
    fn write_frame(&mut self, provisional_rows: &[(Table, Row)]) -> bool {
        let mut provisional = Batch::default();
        provisional_rows.iter().for_each(|(table, row)| provisional.push(*table, row));
        if self.batch.rows() == 0 && provisional == self.stored_provisional {
            return true;
        }
        if !self.folder.has_manifest() {
            let _ = self.folder.write_manifest(self.manifest.to_json());
        }

        let frame = journal::encode_frame(&self.strings, &self.batch, &provisional);
        let written = self.folder.append_frame(self.segment, &frame).is_ok();
        if written {
            self.strings.mark_stored();
            self.stored_provisional = provisional;
            if self.segment_rows == 0 {
                self.segment_began = Instant::now();
            }
            self.segment_rows += self.batch.rows();
            if let Some((queue, _)) = self.flight().filter(|_| self.batch.rows() > 0) {
                queue.rows_were_written();
            }
            self.manifest.last_segment = self.segment;
            let is_counted =
                |table: &&Table| Table::TIMELINE.contains(table) || self.batch.rows_of(**table) > 0;
            for &table in Table::ALL.iter().filter(is_counted) {
                *self.manifest.rows.entry(table.name().into()).or_default() += self.batch.rows_of(table);
            }
        } else {
            self.failed_rows += self.batch.rows();
        }
        self.batch.clear();
        written
    }

    fn segment_is_full(&self, last_write_succeeded: bool) -> bool {
        let (journal_bytes, unstored_bytes) =
            (self.folder.journal_bytes(), self.strings.unstored_bytes() as u64);
        // After a failure a new segment helps: it is a smaller file, compacting the old one frees room, and
        // the strings of lost rows do not pile up.
        let stuck =
            !last_write_succeeded && (self.segment_rows > 0 || unstored_bytes >= self.limits.frame_bytes);
        let share = self.flight().map_or(u64::MAX, |(queue, _)| queue.segment_bytes());
        stuck
            || self.segment_rows >= self.limits.segment_rows
            || journal_bytes + unstored_bytes >= self.limits.segment_bytes.min(share)
            || (self.segment_rows > 0 && self.segment_began.elapsed() >= self.limits.segment_age)
    }

    fn roll(&mut self, mut provisional: Vec<(Table, Row)>) {
        let closed = self.folder.close_journal().map(|folder| (folder, self.segment));
        let old_strings = std::mem::take(&mut self.strings);
        self.segment += 1;
        self.segment_rows = 0;
        self.stored_provisional.clear();

        // Compaction drops provisional rows, so they reach the new journal before the old one is queued.
        for (table, row) in &mut provisional {
            for cell in schema::text_cells(*table, row) {
                row[cell] = self.strings.intern(old_strings.get(row[cell]).unwrap_or_default()).0.into();
            }
        }
        self.write_frame(&provisional);
        if let Some((folder, segment)) = closed {
            self.compact(folder, segment);
        }
    }
}
