//! Getting finished work out of CUPTI within a second, even when the GPU hangs.
//!
//! CUPTI keeps a whole buffer while one record in it is unfinished. So after a plain flush we also
//! read the buffers that it still holds, and skip what we have sent when they are delivered.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use kernscope_collector::Occasion;
use kernscope_model::Counter;
use kernscope_subscribers::count_lost;

use crate::Cuda;
use crate::buffers::{BUFFER_BYTES, Buffer, MOST_BUFFERS};
use crate::clients::Clients;
use crate::decode::Activity;
use crate::early::{self, GpuTimes};
use crate::layout::{KIND, KIND_INCOMPLETE};
use crate::sampling::apart_from_patching;
use crate::sender::{Delivery, Sender};

/// Work held up behind a kernel is sent after two of these.
const FLUSH_PERIOD: Duration = Duration::from_millis(250);
/// A forced flush spoils the kernels that are running, so it never comes sooner than this.
const LONGEST_STALL: Duration = Duration::from_secs(10);
/// Bytes of sent records that may pile up behind a kernel that does not end.
const MOST_DEAD_BYTES: usize = 48 << 20;
/// The first and the later copies of one peek.
const PEEK_BYTES: [usize; 2] = [8 << 10, 128 << 10];

/// Records of one kind on one stream finish in order: `(kind, device, stream)`.
type Line = (u32, (u16, u32));

/// What has been done with one lent buffer. All positions are byte offsets.
#[derive(Default)]
struct Progress {
    /// Everything before this has been sent.
    cursor: usize,
    /// Sent, at or past the cursor.
    sent: BTreeSet<usize>,
    sent_bytes: usize,
    /// Reported as in flight.
    announced: BTreeSet<usize>,
    /// Where the records ended at the previous peek: those before it are at least a period old.
    aged_end: usize,
    /// The first unfinished record of each line, at the previous peek.
    heads: Vec<usize>,
    /// Those of them that the GPU had finished just before the flush.
    finished: BTreeMap<usize, GpuTimes>,
}

#[derive(Default)]
pub struct Harvester {
    progress: BTreeMap<Buffer, Progress>,
    last_flush: Option<Instant>,
    /// The oldest unfinished record, and since when it has been that.
    stall: Option<((Buffer, usize), Instant)>,
    sender: Sender,
    scratch: Vec<u8>,
    /// Records of the profiler's work that the latest flush and peek could not send.
    unfinished: u32,
}

impl Harvester {
    pub fn collect(&mut self, cuda: &Cuda, occasion: Occasion) {
        self.sender.calibration.begin(cuda.process);
        self.sender.clients.read_clocks(cuda);
        self.take_delivered(cuda, Delivery::Plain);
        let urgent = occasion != Occasion::Tick;
        if urgent || self.last_flush.get_or_insert_with(Instant::now).elapsed() >= FLUSH_PERIOD {
            self.last_flush = Some(Instant::now());
            let launches = || cuda.clients.get().map(|clients| &clients.launches);
            let tickets = launches().map_or(0, |launches| launches.tickets());
            self.unfinished = 0;
            self.flush_and_peek(cuda, urgent);
            // After the peek, since a forced flush may leave unfinished records out.
            if occasion == Occasion::Final {
                apart_from_patching(true, || cuda.cupti.flush(true));
                self.take_delivered(cuda, Delivery::ForcedByExit);
            }
            let dropped = cuda.cupti.dropped_records();
            cuda.process.count(Counter::DriverDropped, dropped);
            if kernscope_twins::work_is_wanted() {
                count_lost(dropped.try_into().unwrap_or(u32::MAX));
            }
            if let Some(launches) = launches() {
                launches.harvested(tickets, self.unfinished);
            }
        }
        self.sender.name_devices();
    }

    fn flush_and_peek(&mut self, cuda: &Cuda, urgent: bool) {
        let unread = cuda.buffers.unread();
        if unread.is_empty() {
            return;
        }
        for buffer in unread {
            self.progress.entry(buffer).or_default().probe(buffer);
        }
        apart_from_patching(urgent, || cuda.cupti.flush(false));
        self.take_delivered(cuda, Delivery::Plain);

        let unread = cuda.buffers.unread();
        let mut lines = BTreeSet::new();
        for &buffer in &unread {
            lines.append(&mut self.peek(cuda, buffer, urgent));
        }
        if self.must_force(cuda, &unread, &lines) {
            apart_from_patching(true, || cuda.cupti.flush(true));
            self.take_delivered(cuda, Delivery::ForcedByStall);
        }
    }

    /// Whether one record has held up others for so long that they are better saved at its cost.
    fn must_force(&mut self, cuda: &Cuda, unread: &[Buffer], unfinished: &BTreeSet<Line>) -> bool {
        let head = |buffer: &Buffer| Some((*buffer, *self.progress.get(buffer)?.heads.first()?));
        let oldest = unread.iter().find_map(head);
        self.stall = oldest
            .map(|oldest| self.stall.filter(|stall| stall.0 == oldest).unwrap_or((oldest, Instant::now())));

        let several_streams =
            unfinished.iter().any(|line| Some(line.1) != unfinished.first().map(|first| first.1));
        let unreadable =
            unfinished.iter().any(|line| !self.sender.calibration.trusts(line.0, cuda.cupti.version));
        let dead_bytes: usize = self.progress.values().map(|progress| progress.sent_bytes).sum();
        self.stall.is_some_and(|(_, since)| since.elapsed() > LONGEST_STALL)
            && (several_streams && unreadable
                || dead_bytes > MOST_DEAD_BYTES
                || unread.len() > MOST_BUFFERS * 3 / 4)
    }

    fn take_delivered(&mut self, cuda: &Cuda, delivery: Delivery) {
        cuda.buffers.drain(|buffer, bytes| {
            let progress = self.progress.remove(&buffer).unwrap_or_default();
            let mut offset = progress.cursor;
            while let Some(record) = self.sender.record_at(cuda, bytes, offset) {
                // SAFETY: CUPTI has finished with the buffer.
                if let Some(activity) = unsafe { Activity::new(record) }
                    && !progress.sent.contains(&offset)
                {
                    match activity.times() {
                        Some(times) => {
                            self.sender.send(cuda, &activity, times, progress.finished.get(&offset))
                        }
                        None => Sender::send_untimed(cuda, &activity, delivery),
                    }
                }
                offset += record.len();
            }
            let stopped_short = KIND.of(bytes.get(offset..).unwrap_or_default()) != 0;
            cuda.process.count(Counter::Malformed, stopped_short.into());
        });
    }

    /// Sends what has finished in a buffer that CUPTI still holds. Gives the lines that have not.
    fn peek(&mut self, cuda: &Cuda, buffer: Buffer, urgent: bool) -> BTreeSet<Line> {
        let progress = self.progress.entry(buffer).or_default();
        progress.heads.clear();
        let mut offset = progress.cursor;
        let mut walk =
            Walk { cuda, buffer, urgent, held_up: BTreeSet::new(), waiting: BTreeSet::new(), awaited: 0 };
        for round in 0.. {
            let base = offset;
            self.scratch.resize(PEEK_BYTES[round.min(1)].min(BUFFER_BYTES - base), 0);
            if !buffer.peek(base, &mut self.scratch) {
                break;
            }
            while let Some(record) = self.sender.record_at(cuda, &self.scratch, offset - base) {
                // SAFETY: a name is read only from a record that is finished, or from a pointer that is set.
                let activity = unsafe { Activity::new(record) };
                let was_sent = progress.sent.remove(&offset);
                if was_sent || activity.is_none_or(|it| walk.visit(&mut self.sender, progress, offset, &it)) {
                    progress.sent_bytes += if was_sent { 0 } else { record.len() };
                    if offset == progress.cursor {
                        progress.cursor += record.len();
                    } else {
                        progress.sent.insert(offset);
                    }
                }
                offset += record.len();
            }
            if offset == base {
                break;
            }
        }
        progress.aged_end = offset;
        progress.finished.clear();
        self.unfinished += walk.awaited;
        walk.waiting
    }
}

impl Progress {
    /// If the coming flush completes these records, they check our reading of the GPU's times.
    /// If it does not, they are held up.
    fn probe(&mut self, buffer: Buffer) {
        for &offset in self.heads.iter().chain([&self.cursor]) {
            let mut record = [0; 160];
            // SAFETY: only numbers are read from it.
            let activity =
                buffer.peek(offset, &mut record).then(|| unsafe { Activity::new(&record) }).flatten();
            if let Some(times) = activity.filter(Activity::is_incomplete).as_ref().and_then(early::read) {
                self.finished.insert(offset, times);
            }
        }
    }
}

/// One pass over a buffer that CUPTI still holds.
struct Walk<'a> {
    cuda: &'a Cuda,
    buffer: Buffer,
    /// The process may be gone before the next pass.
    urgent: bool,
    /// Lines with finished work that the flush did not complete.
    held_up: BTreeSet<Line>,
    /// Lines that have shown an unfinished record.
    waiting: BTreeSet<Line>,
    /// Unfinished records that the profiler waits for.
    awaited: u32,
}

impl Walk<'_> {
    /// True if the record is now sent.
    fn visit(
        &mut self,
        sender: &mut Sender,
        progress: &mut Progress,
        offset: usize,
        activity: &Activity,
    ) -> bool {
        let probed = progress.finished.get(&offset);
        if let Some(times) = activity.times() {
            sender.send(self.cuda, activity, times, probed);
            return true;
        }
        let line = (activity.kind, activity.queue());
        if probed.is_some() {
            self.held_up.insert(line);
        }
        if (self.urgent || self.held_up.contains(&line))
            && !self.waiting.contains(&line)
            && sender.calibration.trusts(activity.kind, self.cuda.cupti.version)
            && let Some(times) = early::read(activity)
            && self.still_incomplete(offset)
        {
            sender.send_early(self.cuda, activity, times);
            return true;
        }
        let is_awaited = |clients: &Clients| clients.launches.is_awaited(activity.correlation());
        self.awaited += u32::from(self.cuda.clients.get().is_some_and(is_awaited));
        let is_head = self.waiting.insert(line);
        progress.heads.extend(is_head.then_some(offset));
        if (self.urgent || is_head && offset < progress.aged_end) && progress.announced.insert(offset) {
            Sender::send_in_flight(activity);
        }
        false
    }

    /// Once CUPTI has completed a record, the place of its times may serve another.
    fn still_incomplete(&self, offset: usize) -> bool {
        let mut kind = [0; 4];
        self.buffer.peek(offset, &mut kind) && KIND.of(&kind) & KIND_INCOMPLETE != 0
    }
}
