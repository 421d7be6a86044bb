//! Queues whose packets pass through us on their way to the device.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use kernscope_collector::{Process, guard, locked};
use kernscope_subscribers::{domain, names, profiler, subscribed, thread};

use super::agents::Agent;
use super::backlog::Backlog;
use super::packets::{self, Packet, Packets};
use super::table::{RUNTIME, SUCCESS, Slots, Status, call, wrap};
use super::{Hsa, measure};
use crate::caller::Caller;
use crate::recording;

/// The device has one such queue, which all its users share.
const COOPERATIVE: u32 = 2;
/// Of `size` and `id` in `hsa_queue_t`.
const SIZE_OFFSET: u64 = 24;
const ID_OFFSET: u64 = 32;
const CREATE: u32 = names::hsa("hsa_queue_create");
const CREATE_INTERCEPTED: u32 = names::hsa("hsa_amd_queue_intercept_create");

pub struct Queue {
    pub address: u64,
    pub id: u64,
    pub agent: Agent,
    pub architecture: String,
    /// The calls that took places in it. A packet may reach us on any thread: one that rings the
    /// doorbell passes on others' packets too, and the runtime's own does after a backlog.
    claims: Mutex<VecDeque<(Range<u64>, Caller)>>,
    /// Never contended: the runtime passes a queue's packets on one at a time.
    backlog: Option<Mutex<Backlog>>,
}

impl Queue {
    pub fn stream_of(&self, caller: Caller) -> u32 {
        caller.stream.unwrap_or_else(|| recording::stream_number(self.address))
    }

    /// Packets come in the order of their indices.
    pub fn caller_of(&self, index: u64) -> Caller {
        let mut claims = locked(&self.claims);
        while claims.front().is_some_and(|(places, _)| places.end <= index) {
            claims.pop_front();
        }
        claims.iter().find(|(places, _)| places.contains(&index)).map(|claim| claim.1).unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Queues(Mutex<Vec<Arc<Queue>>>);

impl Queues {
    fn find(&self, address: u64) -> Option<Arc<Queue>> {
        locked(&self.0).iter().find(|queue| queue.address == address).cloned()
    }
}

pub fn wrap(slots: &Slots) {
    wrap!(slots; hsa_queue_create, hsa_queue_destroy);
    wrap!(slots; hsa_queue_add_write_index_screlease, hsa_queue_add_write_index_relaxed);
}

#[allow(clippy::too_many_arguments, reason = "HSA's function has them")]
unsafe extern "C" fn hsa_queue_create(
    handle: u64,
    size: u32,
    kind: u32,
    on_error: u64,
    data: u64,
    private_bytes: u32,
    group_bytes: u32,
    result: *mut u64,
) -> Status {
    let is_wanted = Process::attached().is_some()
        || subscribed(domain::HSA_OPS)
        || subscribed(domain::HSA_EVT)
        || measure::wants_queues();
    let on_gpu = |hsa: &'static Hsa| Some((hsa, hsa.agents.get(handle).filter(Agent::is_gpu)?));
    let gpu = Hsa::running().filter(|_| kind != COOPERATIVE && !result.is_null()).and_then(on_gpu);
    let arguments = [
        handle,
        size.into(),
        kind.into(),
        on_error,
        data,
        private_bytes.into(),
        group_bytes.into(),
        result as u64,
    ];
    // SAFETY: the arguments are the program's, and both functions take them. The queue's state is kept until the
    // queue is destroyed.
    unsafe {
        let create = |op| RUNTIME.call(op, &arguments) as Status;
        let Some((hsa, agent)) = gpu else { return create(CREATE) };
        if !is_wanted {
            hsa.measuring.has_hidden_queue.store(true, Relaxed);
            return create(CREATE);
        }
        let intercepted = create(CREATE_INTERCEPTED);
        if intercepted != SUCCESS {
            let status = create(CREATE);
            if status == SUCCESS {
                crate::complain(&format!(
                    "a queue's kernels are not traced: HSA refused with {intercepted:#x}"
                ));
            }
            return status;
        }
        let address = *result;
        let id = ((address + ID_OFFSET) as *const u64).read();
        let slots = ((address + SIZE_OFFSET) as *const u32).read();
        let backlog = hsa.slots.are_old().then(|| Mutex::new(Backlog::new(slots)));
        let architecture = String::from_utf8_lossy(&agent.architecture()).into();
        profiler::listener().inspect(|listener| listener.hsa_queue_created(id, slots));
        let queue = Arc::new(Queue { address, id, agent, architecture, claims: Mutex::default(), backlog });
        call!(hsa_amd_profiling_set_profiler_enabled(address, 1));
        call!(hsa_amd_queue_intercept_register(address, on_packets as *const (), Arc::as_ptr(&queue)));
        locked(&hsa.queues.0).push(queue);
    }
    SUCCESS
}

unsafe extern "C" fn hsa_queue_destroy(address: u64) -> Status {
    let _kept_until_destroyed = Hsa::running().and_then(|hsa| {
        let mut queues = locked(&hsa.queues.0);
        queues.iter().position(|queue| queue.address == address).map(|place| queues.swap_remove(place))
    });
    // SAFETY: the argument is the program's.
    let status = unsafe { call!(hsa_queue_destroy(address)) };
    if status == SUCCESS {
        guard(|| Hsa::running().map(|hsa| hsa.measuring.queue_destroyed(address)));
    }
    status
}

macro_rules! claiming {
    ($($name:ident),+) => {$(
        unsafe extern "C" fn $name(address: u64, count: u64) -> u64 {
            const OP: u32 = names::hsa(stringify!($name));
            // SAFETY: the arguments are the program's.
            let first = unsafe { RUNTIME.call(OP, &[address, count]) };
            guard(|| claim(address, first..first.saturating_add(count)));
            first
        }
    )+};
}

claiming!(hsa_queue_add_write_index_screlease, hsa_queue_add_write_index_relaxed);

fn claim(address: u64, places: Range<u64>) -> Option<()> {
    let caller = Some(Caller::current()).filter(|caller| caller.correlation != 0)?;
    let queue = Hsa::running()?.queues.find(address)?;
    Caller { has_submitted: true, ..caller }.make_current();
    locked(&queue.claims).push_back((places, Caller { thread: thread::id(), ..caller }));
    Some(())
}

unsafe extern "C" fn on_packets(
    first: *const Packet,
    count: u64,
    first_index: u64,
    queue: &Queue,
    write: unsafe extern "C" fn(*const Packet, u64),
) {
    for offset in 0..count {
        // SAFETY: the runtime passes `count` packets, and its function takes as many as it is told.
        unsafe {
            let packet = &*first.add(offset as usize);
            let index = first_index + offset;
            let mut packets = Packets::default();
            guard(|| packets::intercept(Hsa::running()?, queue, packet, index, &mut packets));
            if packets.is_empty() {
                packets.extend([*packet]);
            }
            let make_room = |backlog: &Mutex<Backlog>| {
                guard(|| locked(backlog).make_room(Hsa::running()?, packets.len() as u64)).flatten()
            };
            // In one call: HSA 5.2 crashes at a second.
            let marker = queue.backlog.as_ref().and_then(make_room);
            let all = packets.after(marker);
            write(all.as_ptr(), all.len() as u64);
        }
    }
}
