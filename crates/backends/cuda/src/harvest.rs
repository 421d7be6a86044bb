//! Getting finished work out of CUPTI within a second, even when the GPU hangs.
//!
//! CUPTI keeps a whole buffer while one record in it is unfinished. So after a plain flush we also
//! read the buffers that it still holds, and skip what we have sent when they are delivered.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use kernscope_collector::record::Record;
use kernscope_collector::{Emitter, Occasion, emit, runtime, with_emitter};
use kernscope_model::Counter;

use crate::buffers::{BUFFER_BYTES, Buffer};
use crate::decode::Activity;
use crate::early::{self, Calibration, GpuTimes};
use crate::layout::{KIND, KIND_INCOMPLETE, KIND_KERNEL};
use crate::{Cuda, library};

/// Work held up behind a kernel is sent after two of these.
const FLUSH_PERIOD: Duration = Duration::from_millis(250);
/// How long work whose times cannot be read early may be held up, before a forced flush frees it.
const LONGEST_STALL: Duration = Duration::from_secs(10);
const PEEK_BYTES: usize = 128 << 10;

/// What has been done with one lent buffer. All positions are byte offsets.
#[derive(Default)]
struct Progress {
    /// Everything before this has been sent.
    cursor: usize,
    /// Sent, at or past the cursor.
    sent: BTreeSet<usize>,
    /// Reported as in flight.
    announced: BTreeSet<usize>,
    /// Where the records ended at the previous peek: those before it are at least a period old.
    aged_end: usize,
    /// Times read for the record at the cursor, just before the flush.
    probe: Option<GpuTimes>,
    /// Since when the record at this cursor has held up work that cannot be read early.
    stall: Option<(usize, Instant)>,
}

/// Why records may have been delivered with no times.
#[derive(Clone, Copy, PartialEq)]
enum Delivery {
    Plain,
    ForcedByStall,
    ForcedByExit,
}

#[derive(Default)]
pub struct Harvester {
    progress: BTreeMap<Buffer, Progress>,
    last_flush: Option<Instant>,
    sender: Sender,
    scratch: Vec<u8>,
}

#[derive(Default)]
struct Sender {
    record_sizes: BTreeMap<u32, Option<usize>>,
    calibration: Calibration,
    devices_seen: BTreeSet<u16>,
    devices_named: BTreeSet<u16>,
}

impl Harvester {
    pub fn collect(&mut self, cuda: &Cuda, occasion: Occasion) {
        self.sender.calibration.begin(cuda.process);
        self.take_delivered(cuda, Delivery::Plain);
        let due = self.last_flush.get_or_insert_with(Instant::now).elapsed() >= FLUSH_PERIOD;
        if (due || occasion != Occasion::Tick) && !cuda.buffers.lent().is_empty() {
            self.last_flush = Some(Instant::now());
            self.flush_and_peek(cuda, occasion != Occasion::Tick);
        }
        // After the peek, since a forced flush may leave unfinished records out.
        if occasion == Occasion::Final {
            cuda.cupti.flush(true);
            self.take_delivered(cuda, Delivery::ForcedByExit);
        }
        if due || occasion != Occasion::Tick {
            cuda.process.count(Counter::DriverDropped, cuda.cupti.dropped_records());
        }
        // The driver may be half torn down at exit, but then it only refuses.
        self.sender.name_devices();
    }

    fn flush_and_peek(&mut self, cuda: &Cuda, urgent: bool) {
        for buffer in cuda.buffers.lent() {
            let progress = self.progress.entry(buffer).or_default();
            let mut first = [0; 256];
            let activity = buffer.peek(progress.cursor, &mut first).then_some(&first[..]);
            // SAFETY: only numbers are read from it.
            let activity = activity.and_then(|bytes| unsafe { Activity::new(bytes) });
            progress.probe = activity.filter(Activity::is_incomplete).as_ref().and_then(early::read);
        }
        cuda.cupti.flush(false);
        self.take_delivered(cuda, Delivery::Plain);
        let mut stalled = false;
        for buffer in cuda.buffers.lent() {
            stalled |= self.peek(cuda, buffer, urgent);
        }
        if stalled {
            cuda.cupti.flush(true);
            self.take_delivered(cuda, Delivery::ForcedByStall);
        }
    }

    fn take_delivered(&mut self, cuda: &Cuda, delivery: Delivery) {
        cuda.buffers.drain(|buffer, bytes| {
            let mut progress = self.progress.remove(&buffer).unwrap_or_default();
            let mut offset = progress.cursor;
            while let Some(record) = self.sender.record_at(cuda, bytes, offset) {
                // SAFETY: CUPTI has finished with the buffer.
                if let Some(activity) = unsafe { Activity::new(record) }
                    && !progress.sent.contains(&offset)
                {
                    match activity.times() {
                        Some(times) => self.sender.send(cuda, &activity, times, progress.probe),
                        None => send_untimed(cuda, &activity, delivery),
                    }
                }
                progress.probe = None;
                offset += record.len();
            }
            cuda.process
                .count(Counter::Malformed, (KIND.of(bytes.get(offset..).unwrap_or_default()) != 0).into());
        });
    }

    /// Sends what has finished in a buffer that CUPTI still holds. True if it needs a forced flush.
    fn peek(&mut self, cuda: &Cuda, buffer: Buffer, urgent: bool) -> bool {
        let progress = self.progress.entry(buffer).or_default();
        let mut walk = Walk { buffer, urgent, blocker: None, waiting: BTreeSet::new(), unreadable: false };
        let mut offset = progress.cursor;
        loop {
            let base = offset;
            self.scratch.resize(PEEK_BYTES.min(BUFFER_BYTES - base), 0);
            if !buffer.peek(base, &mut self.scratch) {
                break;
            }
            while let Some(record) = self.sender.record_at(cuda, &self.scratch, offset - base) {
                // SAFETY: the name is read only from a record that is finished, or that was there earlier.
                let activity = unsafe { Activity::new(record) };
                let done = progress.sent.contains(&offset)
                    || activity.is_none_or(|activity| {
                        walk.visit(cuda, &mut self.sender, progress, offset, &activity)
                    });
                if done && offset == progress.cursor {
                    progress.sent.remove(&offset);
                    progress.cursor += record.len();
                    progress.probe = None;
                } else if done {
                    progress.sent.insert(offset);
                }
                offset += record.len();
            }
            if offset == base {
                break;
            }
        }
        progress.aged_end = offset;
        let earlier = progress.stall.filter(|&(cursor, _)| cursor == progress.cursor);
        progress.stall = walk.unreadable.then(|| earlier.unwrap_or((progress.cursor, Instant::now())));
        progress.stall.is_some_and(|(_, since)| since.elapsed() > LONGEST_STALL)
    }
}

/// One pass over a buffer that CUPTI still holds.
struct Walk {
    buffer: Buffer,
    /// The process may be gone before the next pass.
    urgent: bool,
    /// The queue of the first unfinished record.
    blocker: Option<(u16, u32)>,
    /// Queues that have shown an unfinished record.
    waiting: BTreeSet<(u16, u32)>,
    unreadable: bool,
}

impl Walk {
    /// True if the record is now sent.
    fn visit(
        &mut self,
        cuda: &Cuda,
        sender: &mut Sender,
        progress: &mut Progress,
        offset: usize,
        activity: &Activity,
    ) -> bool {
        if let Some(times) = activity.times() {
            sender.send(cuda, activity, times, progress.probe.filter(|_| offset == progress.cursor));
            return true;
        }
        let queue = activity.queue();
        let held_up = *self.blocker.get_or_insert(queue) != queue;
        if offset >= progress.aged_end && !self.urgent {
            return false;
        }
        if held_up && !self.waiting.contains(&queue) {
            if !sender.calibration.trusts(activity, cuda.cupti.version) {
                self.unreadable = true;
            } else if let Some(times) = early::read(activity)
                && self.still_incomplete(offset)
            {
                sender.send_early(cuda, activity, times);
                return true;
            }
        }
        let first_in_queue = self.waiting.insert(queue);
        if (first_in_queue || self.urgent) && progress.announced.insert(offset) {
            send_in_flight(activity);
        }
        false
    }

    /// Once CUPTI has completed a record, the place of its times may serve another.
    fn still_incomplete(&self, offset: usize) -> bool {
        let mut kind = [0; 4];
        self.buffer.peek(offset, &mut kind) && KIND.of(&kind) & KIND_INCOMPLETE != 0
    }
}

impl Sender {
    /// `None` at the end of the records, or of `bytes`.
    fn record_at<'a>(&mut self, cuda: &Cuda, bytes: &'a [u8], offset: usize) -> Option<&'a [u8]> {
        let rest = bytes.get(offset..)?;
        let kind = Some(KIND.of(rest) & !KIND_INCOMPLETE).filter(|&kind| kind != 0)?;
        rest.get(..(*self.record_sizes.entry(kind).or_insert_with(|| cuda.cupti.record_size(kind)))?)
    }

    fn send(&mut self, cuda: &Cuda, activity: &Activity, times: (u64, u64), probe: Option<GpuTimes>) {
        if let Some(read) = probe {
            self.calibration.check(cuda.process, activity, read, times);
        }
        self.devices_seen.insert(activity.device().ordinal);
        with_emitter(|emitter| {
            let op = activity.to_op(emitter, times);
            emitter.emit(Record::DeviceOp(&op))
        });
    }

    fn send_early(&mut self, cuda: &Cuda, activity: &Activity, times: GpuTimes) {
        cuda.process.count(Counter::TimeReadEarly, 1);
        self.devices_seen.insert(activity.device().ordinal);
        with_emitter(|emitter| {
            let op = self.calibration.place(activity.to_op(emitter, (times.start, times.end)));
            emitter.emit(Record::DeviceOp(&op))
        });
    }

    fn name_devices(&mut self) {
        for &ordinal in &self.devices_seen {
            if self.devices_named.insert(ordinal)
                && let Some(name) = library::device_name(ordinal)
            {
                let key = kernscope_collector::record::DeviceKey { runtime: runtime::CUDA, ordinal };
                emit(Record::Device { key, name: &name });
            }
        }
    }
}

fn send_in_flight(activity: &Activity) {
    if activity.kind == KIND_KERNEL {
        with_emitter(|emitter: &mut Emitter| {
            let kernel = activity.kernel(emitter);
            emitter.emit(Record::InFlight {
                correlation: activity.correlation(),
                graph_node: activity.graph_node(),
                kernel,
            })
        });
    }
}

fn send_untimed(cuda: &Cuda, activity: &Activity, delivery: Delivery) {
    if delivery == Delivery::Plain {
        cuda.process.count(Counter::Untimed, 1);
        return emit(Record::Abandoned { correlation: activity.correlation() });
    }
    cuda.process.count(Counter::CompletionUnknown, (delivery == Delivery::ForcedByStall).into());
    send_in_flight(activity);
}
