//! Traces built in memory, for the Rust tests of whatever reads a trace.
#![allow(dead_code, reason = "each test file uses its own part of this")]

use std::cmp::Reverse;

use kernscope_model::{
    Call, CallKind, CopyKind, Damage, Ending, Event, Interval, Kernel, MemoryOp, NameId, Names, Placement,
    Process, ProcessTrace, Range, RangeKind, Table, Trace, Unfinished, Visitor, range_path,
};

/// Events are added in any order. Each method returns its event, for the test to adjust.
#[derive(Default)]
pub struct MemoryTrace {
    pub process: Process,
    pub damage: Vec<Damage>,
    names: Names,
    ranges: Vec<Range>,
    calls: Vec<Call>,
    kernels: Vec<Kernel>,
    copies: Vec<MemoryOp>,
    unfinished: Vec<Unfinished>,
}

pub fn job(processes: impl IntoIterator<Item = MemoryTrace>) -> Trace {
    let processes = processes.into_iter().map(|process| Box::new(process) as Box<dyn ProcessTrace>);
    Trace { processes: processes.collect(), notes: Vec::new() }
}

fn push<T>(events: &mut Vec<T>, event: T) -> &mut T {
    events.push(event);
    events.last_mut().unwrap()
}

impl MemoryTrace {
    /// A process that exited normally. Its events are on its main thread.
    pub fn new(pid: u32) -> Self {
        let process = Process {
            host: "node1".into(),
            pid,
            command: "python train.py".into(),
            devices: [(0, "Test GPU".into())].into(),
            ending: Ending::Exited { status: Some(0) },
            ..Process::default()
        };
        Self { process, ..Self::default() }
    }

    pub fn rank(rank: u32) -> Self {
        let mut trace = Self::new(100 + rank);
        trace.process.rank = Some(rank);
        trace
    }

    pub fn path(&mut self, messages: &[&str]) -> Option<NameId> {
        Some(self.names.intern(&range_path::join(messages.iter().copied())))
    }

    pub fn kernel(&mut self, name: &str, start: i64, end: i64) -> &mut Kernel {
        let (name, time) = (self.names.intern(name), Interval::new(start, end));
        push(&mut self.kernels, Kernel { time, name, symbol: name, grid: Some([1; 3]), ..Kernel::default() })
    }

    pub fn copy(&mut self, kind: CopyKind, bytes: Option<u64>, start: i64, end: i64) -> &mut MemoryOp {
        let time = Interval::new(start, end);
        push(&mut self.copies, MemoryOp { time, kind, bytes, placement: Placement::default() })
    }

    pub fn call(&mut self, name: &str, kind: CallKind, start: i64, end: i64) -> &mut Call {
        let call = Call {
            time: Interval::new(start, end),
            name: self.names.intern(name),
            kind,
            thread: self.process.pid,
            correlation: None,
            nested_ns: 0,
            bytes: None,
            address: None,
            error: None,
            open: false,
            stream_wait: None,
        };
        push(&mut self.calls, call)
    }

    pub fn range(&mut self, name: &str, kind: RangeKind, start: i64, end: i64) -> &mut Range {
        let (name, time, thread) = (self.names.intern(name), Interval::new(start, end), self.process.pid);
        push(&mut self.ranges, Range { time, name, kind, domain: None, thread, open: false, detail: None })
    }

    pub fn unfinished(&mut self, name: &str, start: i64, end: i64) -> &mut Unfinished {
        let (name, time) = (self.names.intern(name), Interval::new(start, end));
        push(&mut self.unfinished, Unfinished { time, name, correlation: 0, thread: None, ranges: None })
    }
}

impl ProcessTrace for MemoryTrace {
    fn process(&self) -> &Process {
        &self.process
    }

    fn scan(&self, tables: &[Table], visit: &mut Visitor) -> Vec<Damage> {
        let mut events: Vec<_> = (self.ranges.iter().copied().map(Event::Range))
            .chain(self.calls.iter().copied().map(Event::Call))
            .chain(self.kernels.iter().copied().map(Event::Kernel))
            .chain(self.copies.iter().copied().map(Event::MemoryOp))
            .chain(self.unfinished.iter().copied().map(Event::Unfinished))
            .filter(|event| tables.contains(&event.table()))
            .collect();
        events.sort_by_key(|event| (event.time().start, event.table(), Reverse(event.time().end)));
        let _ = events.iter().try_for_each(|event| visit(event, &self.names));
        self.damage.clone()
    }
}
