//! Counters for each dispatch, totals of a device, and code objects.

mod aqlprofile;
mod buffers;
mod counted;
mod descriptor;
mod loaded;
mod profile;
mod profiler;
mod totals;
mod turns;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use kernscope_collector::locked;
use kernscope_measure::{Measurement, Session};

use self::counted::Counted;
pub use self::counted::Selected;
pub use self::descriptor::Registers;
pub use self::loaded::Loaded;
pub use self::profiler::PROFILER;
use super::Hsa;
use super::agents::Agent;

/// How long a session that stops waits for its kernels.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// It outlasts a life of the runtime.
static SESSION: Mutex<Option<Arc<Session>>> = Mutex::new(None);
static IS_ON: AtomicBool = AtomicBool::new(false);
static IS_EXPECTED: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// A session may start later. Call it before HSA makes its queues, which cannot be intercepted afterwards.
pub fn expect_sessions() {
    IS_EXPECTED.store(true, Relaxed);
}

pub fn wants_queues() -> bool {
    is_on() || IS_EXPECTED.load(Relaxed)
}

/// One device, for as long as a session measures it.
struct Measured {
    measurement: Arc<Measurement>,
    counted: Option<Arc<Counted>>,
}

/// `None` for a device that is left alone.
type Opened = OnceLock<Option<Arc<Measured>>>;

#[derive(Default)]
pub struct Measuring {
    /// By agent.
    devices: Mutex<foldhash::HashMap<u64, Arc<Opened>>>,
    claims: profile::Claims,
    turns: turns::Turns,
    objects: loaded::Objects,
    pub has_hidden_queue: AtomicBool,
}

impl Measuring {
    fn on(&self, hsa: &'static Hsa, agent: Agent) -> Option<Arc<Measured>> {
        let (session, opened) = {
            let session = locked(&SESSION);
            (session.clone()?, locked(&self.devices).entry(agent.handle).or_default().clone())
        };
        let open = || {
            let measurement = session.on(&profiler::describe(agent))?;
            let counted =
                (!measurement.plan().counters.is_empty()).then(|| Counted::open(hsa, agent, &measurement));
            let counted = counted.and_then(|opened| opened.inspect_err(|why| measurement.refuse(why)).ok());
            Some(Arc::new(Measured { measurement, counted }))
        };
        opened.get_or_init(open).clone()
    }

    fn start(&self, hsa: &'static Hsa, session: &Session) {
        if session.modes().counters && self.has_hidden_queue.load(Relaxed) {
            session
                .note(true, "some HSA queues were made before counters were expected, and are not measured");
        }
        self.objects.announce_all(hsa);
    }

    /// Kernels that are unfinished after `patience` are counted as lost.
    fn stop(&self, patience: Duration) {
        let devices = std::mem::take(&mut *locked(&self.devices));
        self.turns.settle(patience);
        drop(devices);
    }

    pub fn flush(&self) {
        self.turns.catch_up();
    }

    pub fn queue_destroyed(&self, address: u64) {
        self.turns.forget_queue(address);
    }

    /// The process or the runtime is ending.
    pub fn close(&self) {
        self.stop(Duration::ZERO);
        self.turns.close();
    }
}
