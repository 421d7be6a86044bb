//! Turns one process's records into events: pairs them up, and charges device work to its launch.
//!
//! Records arrive with causes before effects. Any of them may be missing or nonsense, since they
//! come through the program's memory: that must cost rows, never the recorder.

mod calls;
mod closing;
mod code;
mod device_clock;
mod device_work;
mod generations;
mod labels;
mod launches;
mod launching;
mod measurements;
mod memory;
mod operators;
mod progress;
mod ranges;
mod shapes;
mod sites;
mod stacks;
#[cfg(test)]
mod tests;
mod threads;
mod windows;

use std::collections::BTreeMap;
use std::rc::Rc;

use kernscope_cpython::Landmarks;
use kernscope_model::{Counter, Event, Interval, NameId, Note, RangeKind};
use kernscope_ring::record::{Domain, NO_NAME, ROCTX_DOMAIN, Record};

use self::calls::Outcome;
use self::device_work::Devices;
use self::generations::Generations;
use self::labels::{Label, Labels};
use self::launches::Launches;
use self::measurements::Measurements;
use self::memory::Memory;
use self::operators::Within;
use self::ranges::{OpenRange, Popped, ProcessRanges};
use self::shapes::Shapes;
use self::stacks::Stacks;
use self::threads::Thread;
use self::windows::Windows;
use crate::flight::StepWatch;
use crate::host_clock::HostClock;

const MOST_NOTES: usize = 32;
const GRAPH_NODE_GENERATION: usize = 458_000;

/// Where events go.
pub trait Sink {
    /// The id holds until [`Self::segment`] changes.
    fn intern(&mut self, text: &str) -> NameId;
    fn segment(&self) -> u64;
    fn append(&mut self, event: &Event);
    /// Rows that can wait should, until it has been emptied.
    fn is_full(&self) -> bool {
        false
    }
}

pub struct Assembler {
    labels: Labels,
    threads: foldhash::HashMap<u32, Thread>,
    thread_names: BTreeMap<u32, String>,
    process_ranges: ProcessRanges,
    /// The thread, other than autograd's, that last launched a kernel.
    last_launcher: Option<u32>,
    launches: Launches,
    /// The ranges that captured each graph node.
    graph_nodes: Generations<Rc<Label>>,
    /// The operator that did.
    graph_operators: Generations<Within>,
    shapes: Shapes,
    memory: Memory,
    stacks: Stacks,
    devices: Devices,
    windows: Windows,
    measurements: Measurements,
    /// Launches that were selected for counters, and whose values a kill took with it.
    at_least_missing: u64,
    counters: [u64; Counter::ALL.len()],
    notes: Vec<Note>,
    launched_work: u64,
    finished_work: u64,
    /// Only a flight recorder watches them.
    pub steps: Option<StepWatch>,
    pub saw_device_work: bool,
    pub saw_operators: bool,
}

impl Assembler {
    pub fn new(start: i64, recording: bool) -> Self {
        Self {
            labels: Labels::default(),
            threads: Default::default(),
            thread_names: BTreeMap::new(),
            process_ranges: ProcessRanges::default(),
            last_launcher: None,
            launches: Launches::default(),
            graph_nodes: Generations::new(GRAPH_NODE_GENERATION),
            graph_operators: Generations::new(GRAPH_NODE_GENERATION),
            shapes: Shapes::default(),
            memory: Memory::default(),
            stacks: Stacks::default(),
            devices: Devices::default(),
            windows: Windows::new(start, recording),
            measurements: Measurements::new(start),
            at_least_missing: 0,
            counters: Default::default(),
            notes: Vec::new(),
            launched_work: 0,
            finished_work: 0,
            steps: None,
            saw_device_work: false,
            saw_operators: false,
        }
    }

    pub fn count(&mut self, counter: Counter, amount: u64) {
        self.counters[counter as usize] += amount;
    }

    #[inline]
    pub fn accept(
        &mut self,
        sink: &mut impl Sink,
        clock: &HostClock,
        thread: u32,
        tick: u64,
        record: Record,
    ) {
        let time = clock.to_ns(tick);
        let window = self.windows.open_since();
        match record {
            Record::Push { domain, message } => {
                let range = self.open_range(RangeKind::Thread, thread, time, domain, message);
                let refused = self.threads.entry(thread).or_default().ranges.push(range);
                refused.inspect(|range| range.store(sink, window, time, true));
            }
            Record::Pop { domain } => {
                match self.threads.entry(thread).or_default().ranges.pop(Some(domain)) {
                    Popped::Range(range) => self.close_range(sink, &range, time),
                    Popped::Unknown => {}
                    Popped::Nothing => self.count(Counter::UnmatchedRangeEnd, 1),
                }
            }
            Record::Mark { domain, message } => {
                let mark = self.open_range(RangeKind::Mark, thread, time, domain, message);
                self.close_range(sink, &mark, time);
            }
            Record::Start { domain, id, message } => {
                let range = self.open_range(RangeKind::Process, thread, time, domain, message);
                self.process_ranges
                    .start(id, range)
                    .inspect(|refused| refused.store(sink, window, time, true));
            }
            Record::Stop { id } => match self.process_ranges.stop(id) {
                Some(range) => self.close_range(sink, &range, time),
                None => self.count(Counter::UnmatchedRangeEnd, 1),
            },
            Record::Enter(call) => self.enter(thread, time, call),
            Record::Exit { correlation, error, allocation } => {
                self.exit(sink, thread, time, correlation, Outcome { error, allocation });
            }
            Record::DeviceOp(op) => self.device_op(sink, clock, time, op),
            Record::Submitted { correlation, kernel } => {
                self.launches.name(correlation, self.labels.symbol(kernel));
            }
            Record::InFlight { correlation, graph_node, kernel } => {
                let kernel = (kernel != NO_NAME).then(|| self.labels.symbol(kernel));
                self.launches.note_in_flight(correlation, graph_node, kernel, time);
            }
            Record::Abandoned { correlation } => self.launches.cancel(correlation),
            Record::GraphNode { node, original, stack } => {
                self.graph_node(thread, node, original);
                self.stacks.capture(node, original, stack);
            }
            Record::Frame(frame) => self.frame(sink, time, frame),
            Record::Collection { start_tick, generation, stack } => {
                self.collection(
                    sink,
                    thread,
                    Interval::new(clock.to_ns(start_tick), time),
                    generation,
                    stack,
                );
            }
            Record::Interpreter(words) => self.stacks.to_sample = Some(Landmarks::from_words(words)),
            Record::OperatorStart(operator) => self.start_operator(sink, thread, time, operator),
            Record::OperatorEnd { id } => self.end_operator(sink, thread, time, id),
            Record::Memory(change) => self.change_memory(sink, thread, time, change),
            Record::Window { recording } => self.switch(sink, recording, time),
            Record::Name { key, text } => self.labels.define(key, text),
            Record::ThreadStart { name } => self.start_thread(sink, thread, time, name),
            Record::ThreadName { thread, name } => self.name_thread(thread, name),
            Record::Gap { closed, opened } => self.gap(thread, closed, opened),
            Record::Device { key, name } => {
                let number = self.devices.number(key);
                self.devices.names.insert(number, String::from_utf8_lossy(name).trim().to_owned());
            }
            Record::DeviceLabel { key, name } => {
                let number = self.devices.number(key);
                self.devices.labels.insert(number, String::from_utf8_lossy(name).into());
            }
            Record::DeviceAddress { key, address } => {
                let number = self.devices.number(key);
                self.devices.addresses.insert(number, String::from_utf8_lossy(address).into());
            }
            Record::Measured(record) => self.measured(sink, clock, thread, time, record),
            Record::Note { incomplete, text } => {
                self.note(Note { text: String::from_utf8_lossy(text).into(), incomplete })
            }
        }
    }

    /// The PCI addresses of those `wanted` devices that have had work, with their numbers.
    pub fn addresses_in_use(&self, wanted: impl Fn(u32) -> bool) -> Vec<(u32, &str)> {
        let addresses = self.devices.addresses.iter().map(|(&number, address)| (number, address.as_str()));
        addresses.filter(|&(number, _)| wanted(number) && self.devices.has_worked(number)).collect()
    }

    pub fn was_recording_in(&self, time: Interval) -> bool {
        self.windows.overlap(time)
    }

    pub fn note(&mut self, note: Note) {
        if self.notes.len() < MOST_NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    #[inline]
    fn open_range(
        &mut self,
        kind: RangeKind,
        thread: u32,
        start: i64,
        domain_key: Domain,
        message: &[u8],
    ) -> OpenRange {
        let domain = (domain_key > ROCTX_DOMAIN).then(|| self.labels.symbol(domain_key.into()));
        OpenRange {
            start,
            message: self.labels.message(message),
            domain_key,
            domain,
            kind,
            thread,
            detail: None,
        }
    }

    pub fn switch(&mut self, sink: &mut impl Sink, recording: bool, time: i64) {
        if !recording {
            self.open_ranges().for_each(|range| range.store(sink, self.windows.open_since(), time, false));
        }
        if recording && self.windows.open_since().is_none() {
            self.memory.catch_up(sink, time);
        }
        self.windows.switch(recording, time);
    }

    fn open_ranges(&self) -> impl Iterator<Item = &OpenRange> {
        self.threads.values().flat_map(Thread::open_ranges).chain(self.process_ranges.iter())
    }

    /// Records were dropped on their way here.
    pub fn doubt_launches(&mut self) {
        self.launches.doubt();
        self.steps.iter_mut().for_each(StepWatch::doubt);
    }
}
