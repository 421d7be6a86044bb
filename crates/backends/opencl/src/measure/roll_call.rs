//! Finds a CPU device's worker threads, by having each run a native kernel.
//!
//! Watching for new threads would not do: the loader starts its drivers before its layers.

use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use kernscope_collector::{guard, locked};
use kernscope_cpu::{ThreadId, this_thread};
use kernscope_measure::{Refusal, RefusalKind};

use super::devices;
use super::events::Event;
use crate::cl;
use crate::functions::index;

const PATIENCE: Duration = Duration::from_secs(5);

/// By device.
#[derive(Default)]
pub struct Workers(Mutex<foldhash::HashMap<usize, Arc<[ThreadId]>>>);

impl Workers {
    /// # Safety
    /// `device` is live.
    pub unsafe fn of(&self, device: usize) -> Result<Arc<[ThreadId]>, Refusal> {
        // Two roll calls at once would each hold a part of the workers, so they share one.
        static CURRENT: Mutex<Vec<(usize, Arc<Roll>)>> = Mutex::new(Vec::new());
        if let Some(known) = locked(&self.0).get(&device) {
            return Ok(known.clone());
        }
        // SAFETY: the caller's promise.
        let fresh = Arc::new(Roll::new(unsafe { devices::compute_units(device) } as usize));
        let roll = {
            let mut current = locked(&CURRENT);
            current.retain(|(_, roll)| Instant::now() < roll.deadline);
            let shared = current.iter().find(|(called, _)| *called == device).map(|(_, roll)| roll.clone());
            shared.unwrap_or_else(|| {
                current.push((device, fresh.clone()));
                fresh.clone()
            })
        };
        if Arc::ptr_eq(&roll, &fresh) {
            // SAFETY: the caller's promise.
            unsafe { call(device, &roll) }?;
        }
        let present = roll.await_all();
        if present.contains(&roll.caller) {
            let reason =
                "this driver runs kernels on the program's own threads, which cannot be measured apart";
            return Err(Refusal::unsupported(reason).cure("use PoCL's default, threaded device"));
        }
        if present.len() < roll.expected {
            let reason =
                format!("only {} of the device's {} threads were found", present.len(), roll.expected);
            return Err(
                Refusal::new(RefusalKind::Busy, reason).cure("start measuring while the device is idle")
            );
        }
        Ok(locked(&self.0).entry(device).or_insert(present.into()).clone())
    }
}

struct Roll {
    caller: ThreadId,
    expected: usize,
    deadline: Instant,
    present: Mutex<Vec<ThreadId>>,
    arrival: Condvar,
}

impl Roll {
    fn new(expected: usize) -> Self {
        let (present, arrival) = Default::default();
        Self { caller: this_thread(), expected, deadline: Instant::now() + PATIENCE, present, arrival }
    }

    fn await_all(&self) -> Vec<ThreadId> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        let is_short =
            |present: &mut Vec<_>| present.len() < self.expected && !present.contains(&self.caller);
        let waited = self.arrival.wait_timeout_while(locked(&self.present), left, is_short);
        waited.map(|(present, _)| present.clone()).unwrap_or_default()
    }
}

/// Each thread stays until all have come, so that none answers twice.
unsafe extern "C" fn answer(argument: *const usize) {
    // SAFETY: it is the reference that `call` gave up for this command.
    let roll = unsafe { Arc::from_raw(argument.read_unaligned() as *const Roll) };
    guard(|| {
        if Instant::now() < roll.deadline {
            locked(&roll.present).push(this_thread());
            roll.arrival.notify_all();
            roll.await_all();
        }
    });
}

/// The context and queue are kept: a driver may end its threads with its last context.
///
/// # Safety
/// `device` is live.
unsafe fn call(device: usize, roll: &Arc<Roll>) -> Result<(), Refusal> {
    let refused =
        |what| Refusal::new(RefusalKind::Failed, format!("the driver refused {what} to find its threads"));
    let any_order = cl::QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE as usize;
    // SAFETY: the caller's promise; the list has one device.
    unsafe {
        let context = cl::call(index::clCreateContext, &[0, 1, &raw const device as usize, 0, 0, 0]);
        if context == 0 {
            return Err(refused("a context"));
        }
        let properties = if roll.expected > 1 { any_order } else { 0 };
        let queue = cl::call(index::clCreateCommandQueue, &[context, device, properties, 0]);
        if queue == 0 {
            return Err(refused("an out-of-order queue"));
        }
        for _ in 0..roll.expected {
            Event::of_native_kernel(queue, answer, Arc::into_raw(roll.clone()) as usize, (0, 0))
                .ok_or_else(|| refused("a native kernel"))?;
        }
        cl::call(index::clFlush, &[queue]);
    }
    Ok(())
}
