//! The packets that go around a selected dispatch.
//!
//! ```text
//! barrier ─► ready    barrier ◄─ gate    start    kernel ─► timing    stop    read    barrier ─► done
//! ```
//!
//! Each waits for those before it. [`super::turns`] opens the gate once the GPU's counters are free.

use std::sync::Arc;

use kernscope_collector::Process;
use kernscope_measure::{Dispatch, Loss, Measurement, Refusal, RefusalKind, TickScale, Value};
use kernscope_subscribers::timestamp;

use super::descriptor::Registers;
use super::profile::{Claim, Profile, User};
use crate::caller::Caller;
use crate::hsa::Hsa;
use crate::hsa::agents::Agent;
use crate::hsa::packets::{Packet, Packets};
use crate::hsa::queues::Queue;
use crate::hsa::signals::{Lease, Purpose};

const OFF_THREAD: &str = "HSA passed some launches on from another thread, so their counters have no ranges \
    and --range did not see them";

/// A session's counters on one GPU. One output buffer is enough, since it is decoded between turns.
pub struct Counted {
    pub measurement: Arc<Measurement>,
    pub profile: Profile,
    process: &'static Process,
    scale: TickScale,
    _claim: Claim,
}

impl Counted {
    pub fn open(
        hsa: &'static Hsa,
        agent: Agent,
        measurement: &Arc<Measurement>,
    ) -> Result<Arc<Self>, Refusal> {
        let process =
            crate::serving().ok_or_else(|| Refusal::new(RefusalKind::Failed, "kernscope is not active"))?;
        let _claim = hsa.measuring.claims.take(agent.handle, User::Dispatches)?;
        let profile = Profile::new(hsa, agent.handle, &measurement.plan().counters)?;
        hsa.measuring.turns.serve()?;
        crate::collect_regularly();
        let (measurement, scale) = (measurement.clone(), TickScale::new(process, timestamp));
        Ok(Arc::new(Self { measurement, profile, process, scale, _claim }))
    }
}

/// A dispatch that is to be measured.
pub struct Selected {
    counted: Arc<Counted>,
    kernel: Arc<[u8]>,
    /// All but its name and times.
    pub dispatch: Dispatch<'static>,
}

/// One that is in its queue.
pub struct Ticket {
    pub counted: Arc<Counted>,
    pub agent: u64,
    pub queue: u64,
    pub ready: Arc<Lease>,
    pub gate: Arc<Lease>,
    pub done: Arc<Lease>,
    timing: Arc<Lease>,
    kernel: Arc<[u8]>,
    dispatch: Dispatch<'static>,
}

impl Selected {
    pub fn new(
        hsa: &'static Hsa,
        queue: &Queue,
        packet: &Packet,
        kernel: &Arc<[u8]>,
        caller: Caller,
    ) -> Option<Self> {
        let counted = hsa.measuring.on(hsa, queue.agent)?.counted.clone()?;
        let is_on_its_thread = caller.correlation == Caller::current().correlation;
        if !is_on_its_thread {
            counted.measurement.note(false, OFF_THREAD);
        }
        let number = counted.measurement.select(kernel)?;
        let registers = Registers::of(packet.kernel_object, &counted.measurement.device().architecture);
        let (grid, block) = packet.geometry();
        let dispatch = Dispatch {
            number,
            correlation: caller.correlation,
            shown_correlation: caller.correlation,
            grid,
            block,
            work_items: packet.work_items(),
            registers: registers.vector,
            accumulator_registers: registers.accumulator,
            scalar_registers: registers.scalar,
            wave_size: registers.wave_size,
            shared_bytes: packet.group_bytes.into(),
            scratch_bytes: packet.private_bytes.into(),
            stream: queue.stream_of(caller),
            queue: queue.id,
            signal: packet.completion,
            thread: if is_on_its_thread {
                // SAFETY: it has no requirements.
                (unsafe { libc::syscall(libc::SYS_gettid) }) as u32
            } else {
                caller.thread
            },
            launch_tick: counted.process.tick(),
            ..Dispatch::default()
        };
        Some(Self { counted, kernel: kernel.clone(), dispatch })
    }

    /// Adds the dispatch in its brackets, and gives the signal that times it, which is `timing` if there is one.
    ///
    /// `None`, with nothing added, if it had to be counted as lost.
    pub fn bracket(
        self,
        hsa: &'static Hsa,
        queue: &Queue,
        timed_by: impl Fn(&Lease) -> Packet,
        timing: Option<Arc<Lease>>,
        packets: &mut Packets,
    ) -> Option<Arc<Lease>> {
        let Self { counted, kernel, dispatch } = self;
        let lease = || hsa.signals.lease(hsa, Purpose::Dispatch);
        let enter = || {
            let (ready, gate, done, timing) = (lease()?, lease()?, lease()?, timing.or_else(lease)?);
            let signals = (ready.handle, gate.handle, done.handle, timing.clone());
            let (counted, agent, queue) = (counted.clone(), queue.agent.handle, queue.address);
            let ticket = Ticket { counted, agent, queue, ready, gate, done, timing, kernel, dispatch };
            hsa.measuring.turns.enter(ticket).then_some(signals)
        };
        let Some((ready, gate, done, timing)) = enter() else {
            counted.measurement.lost(Loss::Dispatches, 1);
            return None;
        };
        let Profile { start, stop, read, .. } = counted.profile;
        packets.extend([
            Packet::fence(ready),
            Packet::wait_for(gate),
            start,
            timed_by(&timing).in_order(),
            stop,
        ]);
        packets.extend(read);
        packets.extend([Packet::fence(done)]);
        Some(timing)
    }
}

impl Ticket {
    pub fn number(&self) -> u64 {
        self.dispatch.number
    }

    pub fn deliver(&self, values: &[Value]) {
        let Counted { measurement, process, scale, .. } = &*self.counted;
        let times = self.timing.times(self.agent);
        let dispatch = Dispatch {
            kernel: &self.kernel,
            start_tick: times.map(|(start, _)| scale.until_now(process, timestamp).tick_at(start)),
            duration_ns: times.map(|(start, end)| end - start),
            ..self.dispatch
        };
        measurement.dispatch(&dispatch, values);
    }
}
