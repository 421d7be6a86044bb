//! Starting and stopping, the clock, and external correlation ids.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use kernscope_collector::guard;
use kernscope_subscribers::domain::{EXT_API, ROCTX};
use kernscope_subscribers::{subscribe, thread, timestamp};

use crate::domains::{Ops, subscriptions_changed};
use crate::status::{Error, Status, report_losses};

static ON_START: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
static ON_STOP: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

pub unsafe fn roctracer_set_properties(domain: u32, properties: *const c_void) -> Status {
    match domain {
        EXT_API => {
            // SAFETY: it is null or a `roctracer_ext_properties_t`, which is two functions.
            let &[on_start, on_stop] =
                unsafe { properties.cast::<[*mut c_void; 2]>().as_ref() }.ok_or(Error::Null)?;
            ON_START.store(on_start, Release);
            ON_STOP.store(on_stop, Release);
            Ok(())
        }
        ROCTX => Err(Error::Domain),
        _ => Ops::all(domain).map(drop),
    }
}

fn switch(stopped: bool, hook: &AtomicPtr<c_void>) {
    if subscribe::set_stopped(stopped) {
        subscriptions_changed();
        // SAFETY: it is null, or the client's function of no arguments.
        unsafe {
            let hook =
                std::mem::transmute::<*mut c_void, Option<unsafe extern "C-unwind" fn()>>(hook.load(Acquire));
            hook.inspect(|hook| hook());
        }
    }
}

pub fn roctracer_start() {
    switch(false, &ON_START);
}

pub fn roctracer_stop() {
    if !subscribe::is_stopped() {
        guard(subscribe::await_announced);
        report_losses();
    }
    switch(true, &ON_STOP);
}

pub unsafe fn roctracer_get_timestamp(nanoseconds: *mut u64) -> Status {
    // SAFETY: it is null or valid.
    *unsafe { nanoseconds.as_mut() }.ok_or(Error::Null)? = timestamp();
    Ok(())
}

pub fn roctracer_activity_push_external_correlation_id(id: u64) -> Status {
    thread::push_external_id(id).then_some(()).ok_or(Error::Memory)
}

pub unsafe fn roctracer_activity_pop_external_correlation_id(last: *mut u64) -> Status {
    let id = thread::pop_external_id();
    // SAFETY: it is null or valid.
    if let Some(last) = unsafe { last.as_mut() } {
        *last = id.unwrap_or(0);
    }
    id.map(drop).ok_or(Error::NoExternalId)
}
