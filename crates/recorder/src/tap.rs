//! One thread for each traced process: it drains the ring into the capture.

use std::os::fd::OwnedFd;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use kernscope_capture::{ClockAnchor, ProcessWriter};
use kernscope_model::{Counter, Ending, Event, Interval, Measurement, NameId, Note, Process};
use kernscope_ring::record::Record;
use kernscope_ring::{Drained, Farewell, Reader, Ring};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use crate::assembler::{Assembler, Sink};
use crate::code_reader::CodeFolders;
use crate::evidence::Seen;
use crate::flight::Lookout;
use crate::host_clock::HostClock;
use crate::links::Subscriber;
use crate::losses::LossWatch;
use crate::python_sampler::{PythonSampler, Run};
use crate::survivors;
use crate::unmatched::Outcome;

const PASS_PERIOD: Duration = Duration::from_millis(10);
/// After a pass that found this many words, the next comes at once.
const BUSY_WORDS: usize = 1 << 18;
const COMMIT_PERIOD: Duration = Duration::from_millis(100);
/// With no news, a frame only moves the ends of what is open.
const IDLE_COMMIT_PERIOD: Duration = Duration::from_millis(500);
/// Renames are slow on a cluster's file system.
const MANIFEST_PERIOD: Duration = Duration::from_millis(800);
const ANCHOR_PERIOD_NS: i64 = 600_000_000_000;
/// Of a flight recording, even if the process has no rows to evict.
const MOST_HELD_ANCHORS: usize = 256;
/// A record stamped further ahead than this has a garbage tick.
const PLAUSIBLE_TICKS: u64 = 1 << 44;

pub enum Order {
    /// The sender is dropped once the process has obeyed, and its work so far is stored.
    Switch {
        recording: bool,
        done: Sender<()>,
    },
    End(Ending),
}

impl Sink for ProcessWriter {
    fn intern(&mut self, text: &str) -> NameId {
        self.intern(text)
    }

    #[inline]
    fn segment(&self) -> u64 {
        self.segment()
    }

    #[inline]
    fn append(&mut self, event: &Event) {
        self.append(event);
    }

    fn is_full(&self) -> bool {
        self.wants_commit()
    }
}

/// Tells when a process that is not our child has ended.
pub struct Watch(Pid, Option<OwnedFd>);

impl Watch {
    pub fn new(pid: Pid) -> Self {
        Self(pid, pidfd_open(pid, PidfdFlags::empty()).ok())
    }

    fn has_ended(&self) -> bool {
        match &self.1 {
            Some(pidfd) => {
                poll(&mut [PollFd::new(pidfd, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
            }
            None => !survivors::is_running(self.0),
        }
    }
}

pub struct Tap {
    ring: Ring,
    reader: Reader,
    clock: HostClock,
    assembler: Assembler,
    writer: ProcessWriter,
    process: Process,
    anchors: Vec<ClockAnchor>,
    described: Option<Instant>,
    dropped: u64,
    links: Option<Subscriber>,
    loss_watch: LossWatch,
    python: Option<PythonSampler>,
    lookout: Option<Lookout>,
}

impl Tap {
    pub fn new(ring: Ring, mut clock: HostClock, process: Process, writer: ProcessWriter) -> Self {
        let anchors = vec![clock.first(), clock.advance()];
        let start_ns = clock.to_ns(ring.control().first_tick());
        let assembler = Assembler::new(start_ns, ring.control().began_recording());
        Self {
            ring,
            reader: Reader::default(),
            clock,
            assembler,
            writer,
            process,
            anchors,
            described: None,
            dropped: 0,
            links: None,
            loss_watch: LossWatch::since(start_ns),
            python: None,
            lookout: None,
        }
    }

    pub fn storing_links(self, links: Option<Subscriber>) -> Self {
        Self { links, ..self }
    }

    pub fn watched_by(mut self, lookout: Option<Lookout>) -> Self {
        self.assembler.steps = lookout.as_ref().map(Lookout::step_watch);
        Self { lookout, ..self }
    }

    pub fn reading_code_from(mut self, folders: Option<CodeFolders>) -> Self {
        folders.into_iter().for_each(|folders| self.assembler.read_code_from(folders));
        self
    }

    /// Runs until the process ends, or an order ends it.
    pub fn run(mut self, orders: &Receiver<Order>, watch: Option<Watch>) -> Seen {
        let mut waiting: Vec<Sender<()>> = Vec::new();
        let (mut last_commit, mut has_news, mut pause) = (Instant::now(), true, Duration::ZERO);
        // After `exec` the process lives on, but this trace has ended.
        let mut farewell_time = None;
        let ending = loop {
            match orders.recv_timeout(pause) {
                Ok(Order::End(ending)) => break ending,
                Err(RecvTimeoutError::Disconnected) => break Ending::Outlived,
                Ok(Order::Switch { recording, done }) => {
                    self.switch(recording);
                    waiting.push(done);
                }
                Err(RecvTimeoutError::Timeout) if watch.as_ref().is_some_and(Watch::has_ended) => {
                    break match self.ring.control().farewell() {
                        Farewell::None => Ending::Killed { signal: None },
                        _ => Ending::Exited { status: None },
                    };
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            let control = self.ring.control();
            let replaced = control.farewell() == Farewell::Exec;
            let obeyed = replaced || !control.answers_requests() || control.answered() == control.request();
            let began = Instant::now();
            let (now, drained) = self.pass();
            self.follow_python(now);
            farewell_time = replaced.then(|| farewell_time.unwrap_or(now));
            has_news |= drained.words > 0;
            let busy = drained.words > BUSY_WORDS || drained.crowded && drained.words > 0;
            pause = if busy { Duration::ZERO } else { PASS_PERIOD };
            let period = if has_news { COMMIT_PERIOD } else { IDLE_COMMIT_PERIOD };
            if last_commit.elapsed() >= period || (obeyed && !waiting.is_empty()) {
                self.commit(farewell_time.unwrap_or(now));
                self.look_out(began);
                (last_commit, has_news) = (Instant::now(), false);
                waiting.retain(|_| !obeyed);
            }
        };
        self.finish(ending, farewell_time)
    }

    /// A process with no back end has no thread to answer, and sends its ranges regardless.
    fn switch(&mut self, recording: bool) {
        self.ring.control().make_request(recording);
        if !self.ring.control().answers_requests() {
            let (now, _) = self.pass();
            self.assembler.switch(&mut self.writer, recording, now);
        }
    }

    /// Gives the time up to which records were read.
    fn pass(&mut self) -> (i64, Drained) {
        let Self { ring, reader, clock, assembler, writer, .. } = self;
        let dropped =
            [Counter::RingFull, Counter::DriverDropped].map(|counter| ring.control().counted(counter));
        let now = clock.advance();
        self.loss_watch.look(now.time_ns, dropped[0], &mut self.process.losses);
        let later = now.tick..now.tick.saturating_add(PLAUSIBLE_TICKS);
        let drained = reader.drain(&ring.chunks(), later, |thread, tick, frame| {
            match Record::decode(frame) {
                Some(record) => assembler.accept(writer, clock, thread, tick, record),
                None => assembler.count(Counter::Malformed, 1),
            }
            if writer.wants_commit() {
                writer.commit(|writer| assembler.store_provisional(writer, clock.to_ns(tick)));
            }
        });
        assembler.count(Counter::Malformed, drained.malformed);
        if std::mem::replace(&mut self.dropped, dropped[0].wrapping_add(dropped[1])) != self.dropped {
            assembler.doubt_launches();
        }
        if self.anchors.last().is_some_and(|last| now.time_ns - last.time_ns > ANCHOR_PERIOD_NS) {
            self.anchors.push(now);
        }
        (now.time_ns, drained)
    }

    fn follow_python(&mut self, now: i64) {
        if let Some(landmarks) = self.assembler.interpreter_to_sample().filter(|_| self.python.is_none()) {
            match PythonSampler::start(self.process.pid, landmarks, self.clock.source()) {
                Ok(sampler) => self.python = sampler,
                Err(text) => self.assembler.note(Note { text, incomplete: false }),
            }
        }
        if let Some(sampler) = self.python.take() {
            sampler.set_pace(self.assembler.is_recording(), self.assembler.saw_device_work);
            self.store_python(sampler.ready(), now);
            self.python = Some(sampler);
        }
    }

    fn store_python(&mut self, runs: impl Iterator<Item = Run>, now: i64) {
        for run in runs {
            let time = Interval::new(self.clock.to_ns(run.ticks.start), self.clock.to_ns(run.ticks.end));
            self.assembler.python_samples(&mut self.writer, time, &run);
            if self.writer.wants_commit() {
                self.writer.commit(|writer| self.assembler.store_provisional(writer, now));
            }
        }
    }

    fn commit(&mut self, now: i64) {
        let essentials = |process: &Process| {
            let losses =
                Counter::ALL.iter().filter(|counter| counter.is_loss() && process.count(**counter) > 0);
            let last_window = process.windows.as_ref().and_then(|windows| windows.last().copied());
            let Measurement { modes, quantities, code_objects } = &process.measurement;
            let measured = (modes.len(), quantities.len(), code_objects.len());
            (last_window, process.notes.len(), process.devices.len(), losses.count(), measured)
        };
        self.store_located(now);
        self.links.iter_mut().for_each(|links| links.store(&mut self.assembler, &mut self.writer));
        let before = essentials(&self.process);
        self.describe();
        // The manifest first: rows must never be stored without the windows and losses that go with them.
        if before != essentials(&self.process)
            || self.described.is_none_or(|then| then.elapsed() >= MANIFEST_PERIOD)
        {
            self.writer.describe(&self.process, &self.anchors);
            self.described = Some(Instant::now());
        }
        self.writer.commit(|writer| self.assembler.store_provisional(writer, now));
    }

    /// In a flight recording: looks for trouble, and forgets what went with the evicted rows.
    fn look_out(&mut self, drained: Instant) {
        let Some(lookout) = &mut self.lookout else { return };
        lookout.look(&mut self.assembler, &self.process, drained);
        let until = self.writer.evicted_until().unwrap_or(i64::MIN);
        self.assembler.forget_windows(until);
        self.process.losses.retain(|loss| loss.end_ns > until);
        let passed = self.anchors.partition_point(|anchor| anchor.time_ns < until).saturating_sub(1);
        self.anchors.drain(..passed.max(self.anchors.len().saturating_sub(MOST_HELD_ANCHORS)));
    }

    fn store_located(&mut self, now: i64) {
        while self.assembler.store_located(&mut self.writer) {
            self.writer.commit(|writer| self.assembler.store_provisional(writer, now));
        }
    }

    fn describe(&mut self) {
        self.assembler.describe(&mut self.process, |counter| self.ring.control().counted(counter));
        self.links.iter().for_each(|links| links.describe(&mut self.process));
    }

    fn finish(mut self, ending: Ending, farewell_time: Option<i64>) -> Seen {
        let replaced = self.ring.control().farewell() == Farewell::Exec;
        self.process.ending = if replaced { Ending::Replaced } else { ending };
        let sampler = self.python.take();
        let last_runs: Vec<_> = sampler.iter().flat_map(PythonSampler::stop).collect();
        let (now, _) = self.pass();
        self.store_python(last_runs.into_iter(), now);
        self.store_located(now);
        self.assembler.wait_for_code();
        self.store_located(now);
        self.links.iter_mut().for_each(|links| links.finish(&mut self.assembler, &mut self.writer));
        self.assembler.finish(&mut self.writer, farewell_time.unwrap_or(now), self.process.ending);
        self.describe();
        self.ring.control().close();
        self.anchors.push(self.clock.advance());
        self.writer.finish(&self.process, &self.anchors);
        self.lookout
            .into_iter()
            .for_each(|lookout| lookout.ended(&self.process, self.assembler.saw_device_work));
        let explained = self.process.notes.iter().any(|note| note.incomplete);
        Seen {
            runtimes: self.ring.control().runtimes(),
            needs_no_reason: self.assembler.saw_device_work || explained,
            measured: Outcome { is_explained: explained, ..self.assembler.outcome() },
            had_device_work: self.assembler.saw_device_work,
            had_operators: self.assembler.saw_operators,
        }
    }
}
