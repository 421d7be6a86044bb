//! Dispatches and copies that the device has yet to finish. They are polled, so none needs an interrupt.

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use kernscope_collector::record::{DeviceOp, Record};
use kernscope_collector::{Occasion, Process, emit, locked, with_emitter};
use kernscope_model::Counter;
use kernscope_subscribers::{ActivityRecord, announce, count_lost, retract};

use super::Hsa;
use super::dispatches::ForProfiler;
use super::signals::{Lease, Purpose};
use crate::recording::Moment;

/// Each holds a signal. Work past this many is passed on untimed, and counted.
const MOST_PENDING: usize = 1 << 18;
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// Who is to hear of a piece of work, and what, apart from its times.
pub struct Report {
    pub agent: u64,
    pub kernel: Option<Arc<[u8]>>,
    pub for_recording: Option<DeviceOp>,
    pub for_clients: Option<ActivityRecord>,
    pub for_profiler: Option<Box<ForProfiler>>,
}

impl Report {
    fn count_untimed(&self) {
        if let (Some(op), Some(process)) = (&self.for_recording, Process::attached()) {
            process.count(Counter::Untimed, 1);
            emit(Record::Abandoned { correlation: op.correlation });
        }
        count_lost((self.for_clients.is_some() || self.for_profiler.is_some()).into());
    }
}

#[derive(Default)]
pub struct PendingWork {
    /// Oldest first.
    list: Mutex<Vec<(Arc<Lease>, Report)>>,
    deliveries: AtomicUsize,
    is_closed: AtomicBool,
}

thread_local! {
    /// A client may flush from a callback that a delivery led to.
    static OWN_DELIVERIES: Cell<usize> = const { Cell::new(0) };
}

impl PendingWork {
    /// The signal that the work is to complete, if anyone wants it timed and that can be done.
    pub fn prepare(&self, hsa: &'static Hsa, purpose: Purpose, report: &Report) -> Option<Arc<Lease>> {
        if report.for_recording.is_none() && report.for_clients.is_none() && report.for_profiler.is_none() {
            return None;
        }
        crate::collect_regularly();
        let has_room = locked(&self.list).len() < MOST_PENDING;
        let lease = has_room.then(|| hsa.signals.lease(hsa, purpose)).flatten();
        if lease.is_none() {
            report.count_untimed();
        }
        lease
    }

    pub fn add(&self, lease: Arc<Lease>, report: Report) {
        if report.for_clients.is_some() {
            announce();
        }
        locked(&self.list).push((lease, report));
    }

    pub fn deliver_finished(&self) {
        self.deliveries.fetch_add(1, SeqCst);
        OWN_DELIVERIES.set(OWN_DELIVERIES.get() + 1);
        if !self.is_closed.load(SeqCst) {
            let finished: Vec<_> =
                locked(&self.list).extract_if(.., |(lease, _)| lease.has_finished()).collect();
            // The program comes first: a client's pool may keep us waiting.
            finished.iter().for_each(|(lease, _)| lease.settle());
            let now = Moment::now();
            finished.iter().for_each(|(lease, report)| deliver(lease, report, now));
        }
        OWN_DELIVERIES.set(OWN_DELIVERIES.get() - 1);
        self.deliveries.fetch_sub(1, SeqCst);
    }

    /// Another thread may have taken finished work from the list, and not yet handed it over.
    pub fn await_other_deliveries(&self) {
        let deadline = Instant::now() + LONGEST_WAIT;
        while self.deliveries.load(SeqCst) > OWN_DELIVERIES.get() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_micros(100));
        }
    }

    /// On a tick, only the oldest kernel of each stream: it is the one that may be stuck.
    pub fn report_in_flight(&self, occasion: Occasion) {
        // The lock keeps each of these ahead of its kernel's completion.
        let list = locked(&self.list);
        let mut reported = foldhash::HashSet::default();
        for (_, report) in list.iter() {
            if let (Some(op), Some(name)) = (&report.for_recording, &report.kernel)
                && reported.insert((op.stream, if occasion == Occasion::Tick { 0 } else { op.correlation }))
            {
                with_emitter(|emitter| {
                    let kernel = emitter.name(name);
                    emitter.emit(Record::InFlight { correlation: op.correlation, graph_node: 0, kernel })
                });
            }
        }
    }

    /// After this the runtime is not called, nor its signals read.
    pub fn close(&self) {
        self.is_closed.store(true, SeqCst);
        self.await_other_deliveries();
        for (_, report) in locked(&self.list).drain(..) {
            report.for_clients.inspect(|_| retract());
            count_lost((report.for_clients.is_some() || report.for_profiler.is_some()).into());
        }
    }
}

fn deliver(lease: &Lease, report: &Report, now: Option<Moment>) {
    let Some((begin_ns, end_ns)) = lease.times(report.agent) else {
        report.for_clients.inspect(|_| retract());
        return report.count_untimed();
    };
    let kernel = report.kernel.as_deref();
    if let (Some(op), Some(now)) = (report.for_recording, now) {
        now.send(op, kernel, (begin_ns, end_ns));
    }
    if let Some(dispatch) = &report.for_profiler {
        dispatch.deliver(kernel.unwrap_or_default(), (begin_ns, end_ns));
    }
    if let Some(record) = report.for_clients {
        kernscope_subscribers::activity(&ActivityRecord { begin_ns, end_ns, ..record }, kernel);
    }
}
