//! Events and commands of our own.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use kernscope_collector::locked;

use crate::cl;
use crate::functions::index;

/// Bounds the work of one pass behind a long queue.
const MOST_UNFINISHED_IN_A_PASS: usize = 256;

/// One reference to an event.
pub struct Event(usize);

impl Event {
    /// # Safety
    /// The caller gives up a reference to `handle`.
    pub unsafe fn own(handle: usize) -> Self {
        Self(handle)
    }

    /// # Safety
    /// `handle` is live.
    pub unsafe fn share(handle: usize) -> Self {
        // SAFETY: the caller's promise.
        unsafe { cl::call(index::clRetainEvent, &[handle]) };
        Self(handle)
    }

    /// A user event in the context of `queue`.
    ///
    /// # Safety
    /// `queue` is live.
    pub unsafe fn user(queue: usize) -> Option<Self> {
        // SAFETY: the caller's promise.
        let handle = unsafe {
            let context = cl::query(index::clGetCommandQueueInfo, queue, cl::QUEUE_CONTEXT)?;
            cl::call(index::clCreateUserEvent, &[context, 0])
        };
        (handle != 0).then(|| Self(handle))
    }

    /// Has a worker of the device call `function` with a pointer to `argument`.
    ///
    /// # Safety
    /// The driver can check `queue` and the wait list.
    pub unsafe fn of_native_kernel(
        queue: usize,
        function: unsafe extern "C" fn(*const usize),
        argument: usize,
        (count, list): (usize, usize),
    ) -> Option<Self> {
        let mut handle = 0usize;
        let (argument, place) = (&raw const argument as usize, &raw mut handle as usize);
        let arguments = [queue, function as usize, argument, size_of::<usize>(), 0, 0, 0, count, list, place];
        // SAFETY: the caller's promise. The driver copies the argument.
        let status = unsafe { cl::call(index::clEnqueueNativeKernel, &arguments) };
        (status as i32 == cl::SUCCESS).then(|| Self(handle))
    }

    pub fn handle(&self) -> usize {
        self.0
    }

    pub fn status(&self) -> Option<i32> {
        // SAFETY: we own a reference.
        unsafe { cl::query(index::clGetEventInfo, self.0, cl::EVENT_COMMAND_EXECUTION_STATUS) }
    }

    pub fn time(&self, name: u32) -> Option<u64> {
        // SAFETY: we own a reference.
        unsafe { cl::query(index::clGetEventProfilingInfo, self.0, name) }
    }

    /// For a user event.
    pub fn complete(&self) {
        // SAFETY: we own a reference.
        unsafe { cl::call(index::clSetUserEventStatus, &[self.0, cl::COMPLETE as usize]) };
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: we own a reference, and do not use it again.
        unsafe { cl::call(index::clReleaseEvent, &[self.0]) };
    }
}

/// The events of our native kernels. PoCL 3.1 crashes if a command fails whose event nobody holds.
#[derive(Default)]
pub struct Natives(Mutex<VecDeque<Arc<Event>>>);

impl Natives {
    pub fn keep(&self, event: Event) -> Arc<Event> {
        let event = Arc::new(event);
        locked(&self.0).push_back(event.clone());
        event
    }

    pub fn release_finished(&self) {
        let (mut unfinished, held) = (Vec::new(), locked(&self.0).len());
        let oldest = || locked(&self.0).pop_front();
        // Those that are put back go last, so that one blocked queue hides no other's.
        for event in std::iter::from_fn(oldest).take(held) {
            match event.status() {
                Some(cl::COMPLETE) => {}
                Some(1..) => unfinished.push(event),
                // Another thread may still be failing it.
                _ => std::mem::forget(event),
            }
            if unfinished.len() == MOST_UNFINISHED_IN_A_PASS {
                break;
            }
        }
        locked(&self.0).extend(unfinished);
    }
}
