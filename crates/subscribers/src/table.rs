//! Who listens to what: the side that back ends read. [`crate::subscribe`] writes it.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU32};

use crate::ids::{MOST_OPS, domain};
use crate::subscribe::{Callback, Route};
use crate::{Entry, Sink};

/// Both point at values that are never changed or freed.
pub(crate) struct Slot {
    pub callback: AtomicPtr<Callback>,
    pub route: AtomicPtr<&'static dyn Sink>,
}

pub(crate) static SLOTS: [[Slot; MOST_OPS]; domain::COUNT] = [const {
    [const { Slot { callback: AtomicPtr::new(null_mut()), route: AtomicPtr::new(null_mut()) } }; MOST_OPS]
}; domain::COUNT];

/// A bit for each domain that has a subscription.
pub(crate) static SUBSCRIBED: AtomicU32 = AtomicU32::new(0);
/// The same, less the domains that are stopped.
pub(crate) static LIVE: AtomicU32 = AtomicU32::new(0);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wants {
    pub callback: bool,
    pub activity: bool,
}

impl Wants {
    #[inline(always)]
    pub fn any(self) -> bool {
        self.callback || self.activity
    }
}

impl Slot {
    #[inline(always)]
    pub fn of(domain: u32, op: u32) -> Option<&'static Self> {
        SLOTS.get(domain as usize)?.get(op as usize)
    }

    #[inline(always)]
    pub fn wants(&self) -> Wants {
        Wants { callback: !self.callback.load(Relaxed).is_null(), activity: self.route().is_some() }
    }

    #[inline(always)]
    pub fn route(&self) -> Option<Route> {
        // SAFETY: it is null, or came from a `Route`.
        unsafe { self.route.load(Acquire).as_ref() }
    }

    /// False if there is no callback.
    #[inline(always)]
    pub unsafe fn call(&self, domain: u32, op: u32, data: *const c_void) -> bool {
        // SAFETY: a callback is never freed, and the caller vouches for `data`.
        unsafe {
            let Some(callback) = self.callback.load(Acquire).as_ref() else { return false };
            (callback.function)(domain, op, data, callback.argument as *mut c_void);
        }
        true
    }

    #[inline(always)]
    pub fn write(&self, entry: &Entry) {
        while self.route().is_some_and(|sink| !sink.write(entry)) {}
    }
}

/// Whether any op of `domain` is wanted now.
#[inline(always)]
pub fn wants_any(domain: u32) -> bool {
    has_bit(&LIVE, domain)
}

/// As [`wants_any`], for two of [`domain`]'s constants, and still one load.
#[inline(always)]
pub fn wants_either(first: u32, second: u32) -> bool {
    LIVE.load(Relaxed) & (1 << first | 1 << second) != 0
}

/// Whether any op of `domain` has a subscription, even if clients are stopped for now.
#[inline(always)]
pub fn subscribed(domain: u32) -> bool {
    has_bit(&SUBSCRIBED, domain)
}

#[inline(always)]
fn has_bit(domains: &AtomicU32, domain: u32) -> bool {
    domains.load(Relaxed).checked_shr(domain).is_some_and(|bits| bits & 1 != 0)
}

/// One load when nobody listens to the domain.
#[inline(always)]
pub fn wants(domain: u32, op: u32) -> Wants {
    if wants_any(domain) {
        Slot::of(domain, op).map(Slot::wants).unwrap_or_default()
    } else {
        Wants::default()
    }
}

/// Calls back for something with no phases. False if nobody wanted it.
///
/// # Safety
/// `data` is what clients expect for this domain and op.
#[inline(always)]
pub unsafe fn event(domain: u32, op: u32, data: *const c_void) -> bool {
    // SAFETY: the caller's promise.
    wants_any(domain) && Slot::of(domain, op).is_some_and(|slot| unsafe { slot.call(domain, op, data) })
}
