//! Our own signals, which take the place of the program's so that the device writes its times in them.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use std::sync::{Arc, Mutex};

use kernscope_collector::locked;

use super::Hsa;
use super::table::{SUCCESS, Slots, Status, call, wrap};

/// Such a signal raises no interrupt, and so takes none of the driver's 4,096 events.
const ATTRIBUTE_GPU_ONLY: u64 = 1;
const LESS_THAN: u32 = 2;

/// `amd_signal_t`, to which a signal's handle points.
#[repr(C)]
struct Raw {
    kind: i64,
    value: AtomicI64,
    mailbox: u64,
    event: u64,
    start: AtomicU64,
    end: AtomicU64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Dispatch,
    Copy,
}

/// A signal for one piece of work. It is used again once that has finished and nobody needs its times.
pub struct Lease {
    hsa: &'static Hsa,
    pub handle: u64,
    purpose: Purpose,
    /// The program's signal, for as long as it is ours to complete.
    owed: AtomicU64,
}

#[derive(Default)]
pub struct Signals {
    /// For each purpose.
    spare: [Mutex<Vec<u64>>; 2],
    /// Where the times of the program's signals really are.
    substitutes: Mutex<foldhash::HashMap<u64, Arc<Lease>>>,
    has_substituted: AtomicBool,
}

impl Signals {
    pub fn lease(&self, hsa: &'static Hsa, purpose: Purpose) -> Option<Arc<Lease>> {
        let spare = locked(&self.spare[purpose as usize]).pop();
        let handle = spare.or_else(|| {
            let (mut handle, attributes) =
                (0u64, if purpose == Purpose::Copy { 0 } else { ATTRIBUTE_GPU_ONLY });
            // SAFETY: the arguments are the function's.
            let status = unsafe { call!(hsa_amd_signal_create(1, 0, 0, attributes, &raw mut handle)) };
            (status == SUCCESS).then_some(handle)
        })?;
        let lease = Lease { hsa, handle, purpose, owed: AtomicU64::new(0) };
        lease.raw().start.store(0, Relaxed);
        lease.raw().end.store(0, Relaxed);
        lease.raw().value.store(1, Release);
        Some(Arc::new(lease))
    }

    /// The program is giving `signal` to new work, in which `substitute` may take its place.
    pub fn replace(&self, signal: u64, substitute: Option<&Arc<Lease>>) {
        let _previous = match substitute {
            _ if signal == 0 => None,
            Some(lease) => {
                self.has_substituted.store(true, Release);
                locked(&self.substitutes).insert(signal, lease.clone())
            }
            None if self.has_substituted.load(Acquire) => locked(&self.substitutes).remove(&signal),
            None => None,
        };
    }

    /// Some builds of HSA complain, on the program's standard error, of signals that outlive it.
    pub fn destroy_unused(&self) {
        drop(std::mem::take(&mut *locked(&self.substitutes)));
        for handle in self.spare.iter().flat_map(|spare| std::mem::take(&mut *locked(spare))) {
            // SAFETY: the signal is ours, and no lease has it.
            unsafe { call!(hsa_signal_destroy(handle)) };
        }
    }

    fn substitute(&self, signal: u64) -> Option<Arc<Lease>> {
        self.has_substituted.load(Acquire).then(|| locked(&self.substitutes).get(&signal).cloned())?
    }
}

impl Lease {
    fn raw(&self) -> &Raw {
        // SAFETY: a handle is the address of its signal, which is not destroyed while it is leased.
        unsafe { &*(self.handle as *const Raw) }
    }

    pub fn has_finished(&self) -> bool {
        self.raw().value.load(Acquire) < 1
    }

    /// For one that the device waits for.
    pub fn complete(&self) {
        self.raw().value.store(0, Release);
    }

    /// Once it has finished: nanoseconds of HSA's system clock.
    pub fn times(&self, agent: u64) -> Option<(u64, u64)> {
        let mut ticks = [0u64; 2];
        // SAFETY: both functions write two words.
        let status = unsafe {
            match self.purpose {
                // The program has turned its queue's profiling off.
                Purpose::Dispatch if self.raw().end.load(Relaxed) == 0 => return None,
                Purpose::Dispatch => {
                    call!(hsa_amd_profiling_get_dispatch_time(agent, self.handle, &raw mut ticks))
                }
                Purpose::Copy => call!(hsa_amd_profiling_get_async_copy_time(self.handle, &raw mut ticks)),
            }
        };
        let [start, end] = ticks.map(|ticks| self.hsa.agents.nanoseconds(ticks));
        (status == SUCCESS && start != 0 && start <= end).then_some((start, end))
    }

    /// Has the program's `signal` completed when this one is. Failing that, the next delivery does it.
    pub fn forward_to(self: &Arc<Self>, signal: u64) {
        unsafe extern "C" fn on_finished(_: i64, lease: *const Lease) -> bool {
            // SAFETY: it is the reference that was given up below.
            unsafe { Arc::from_raw(lease) }.settle();
            false
        }
        self.owed.store(signal, Release);
        let lease = Arc::into_raw(self.clone());
        // SAFETY: the handler takes this data, once, and only if the call succeeds.
        unsafe {
            if call!(hsa_amd_signal_async_handler(self.handle, LESS_THAN, 1, on_finished as *const (), lease))
                != SUCCESS
            {
                drop(Arc::from_raw(lease));
            }
        }
    }

    /// Completes the program's signal, once. The runtime's thread for handlers may itself be waiting for it.
    pub fn settle(&self) {
        let signal = self.owed.swap(0, Acquire);
        if signal != 0 {
            // SAFETY: the program keeps a signal until it has completed.
            unsafe { call!(hsa_signal_subtract_screlease(signal, 1)) };
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        locked(&self.hsa.signals.spare[self.purpose as usize]).push(self.handle);
    }
}

pub fn wrap(slots: &Slots) {
    wrap!(slots; hsa_signal_destroy, hsa_amd_profiling_get_dispatch_time, hsa_amd_profiling_get_async_copy_time);
}

fn substitute(signal: u64) -> Option<Arc<Lease>> {
    Hsa::running()?.signals.substitute(signal)
}

unsafe extern "C" fn hsa_signal_destroy(signal: u64) -> Status {
    if let Some(hsa) = Hsa::running() {
        hsa.signals.replace(signal, None);
    }
    // SAFETY: the argument is the program's.
    unsafe { call!(hsa_signal_destroy(signal)) }
}

unsafe extern "C" fn hsa_amd_profiling_get_dispatch_time(agent: u64, signal: u64, times: u64) -> Status {
    let lease = substitute(signal);
    // SAFETY: the arguments are the program's, or as good.
    unsafe {
        call!(hsa_amd_profiling_get_dispatch_time(
            agent,
            lease.as_ref().map_or(signal, |ours| ours.handle),
            times
        ))
    }
}

unsafe extern "C" fn hsa_amd_profiling_get_async_copy_time(signal: u64, times: u64) -> Status {
    let lease = substitute(signal);
    // SAFETY: as above.
    unsafe {
        call!(hsa_amd_profiling_get_async_copy_time(lease.as_ref().map_or(signal, |ours| ours.handle), times))
    }
}
