//! Which pools are open, and which is the default.
//!
//! A producer may still hold a route after its pool has closed, so a [`Pool`] is never freed. It is
//! used again, under a new handle.

use std::cell::Cell;
use std::ptr::{self, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use kernscope_subscribers::fork::{self, Lock};
use kernscope_subscribers::subscribe::{self, Route};
use kernscope_subscribers::{Entry, Sink};

use super::delivery::Delivery;
use super::memory::Memory;
use super::{DEFAULT, Handle, Properties};
use crate::status::{Error, Status};

/// Handles look like aligned pointers, for clients that test or tag them.
const HANDLE_STEP: Handle = 16;

/// Guards the three below, and every change to a [`Pool`].
static LOCK: Lock = Lock::new();
static NEWEST: AtomicPtr<Pool> = AtomicPtr::new(null_mut());
static DEFAULT_POOL: AtomicUsize = AtomicUsize::new(0);
static LAST_HANDLE: AtomicUsize = AtomicUsize::new(0x1_0000);

struct Pool {
    older: Option<&'static Pool>,
    as_sink: OnceLock<&'static dyn Sink>,
    /// Zero once it is closed.
    handle: AtomicUsize,
    /// From which a forked child makes an empty pool of its own.
    memory: Cell<Memory>,
    delivery: AtomicPtr<Delivery>,
}

// SAFETY: `memory` is touched only under `LOCK`.
unsafe impl Sync for Pool {}

impl Pool {
    fn route(&'static self) -> Route {
        self.as_sink.get_or_init(|| self)
    }

    #[inline(always)]
    fn own_delivery(&self) -> Option<&'static Delivery> {
        // SAFETY: it is null, or was leaked.
        unsafe { self.delivery.load(Acquire).as_ref() }
            .filter(|delivery| delivery.generation == fork::generation())
    }

    /// Call it under `LOCK`.
    fn delivery(&self) -> &'static Delivery {
        self.own_delivery().unwrap_or_else(|| {
            let delivery: &Delivery = Box::leak(Box::new(Delivery::new()));
            if self.handle.load(Acquire) != 0 {
                // SAFETY: the parent's records and threads are left behind, so the memory is unused.
                unsafe { delivery.open(self.memory.get()) };
            }
            self.delivery.store(ptr::from_ref(delivery).cast_mut(), Release);
            delivery
        })
    }
}

impl Sink for Pool {
    fn write(&self, entry: &Entry) -> bool {
        let delivery = self.own_delivery().unwrap_or_else(|| LOCK.with(|| self.delivery()));
        delivery.write(entry, || {
            subscribe::route(entry.record.domain, entry.record.op)
                .is_some_and(|&sink| ptr::addr_eq(sink, self))
        })
    }
}

fn pools() -> impl Iterator<Item = &'static Pool> {
    // SAFETY: it is null, or was leaked.
    std::iter::successors(unsafe { NEWEST.load(Acquire).as_ref() }, |pool| pool.older)
}

fn with_pool<R>(handle: Handle, work: impl FnOnce(&'static Pool) -> R) -> Status<R> {
    LOCK.with(|| {
        let handle = if handle == DEFAULT { DEFAULT_POOL.load(Relaxed) } else { handle };
        if handle == 0 {
            return Err(Error::NoDefaultPool);
        }
        pools().find(|pool| pool.handle.load(Relaxed) == handle).map(work).ok_or(Error::Pool)
    })
}

/// # Safety
/// The properties' functions have their declared types.
pub unsafe fn open(properties: Properties, as_default: bool) -> Status<Handle> {
    let allowed =
        || if as_default && DEFAULT_POOL.load(Relaxed) != 0 { Err(Error::SecondDefaultPool) } else { Ok(()) };
    allowed()?;
    // SAFETY: the caller's promise.
    let memory = unsafe { Memory::allocate(properties) }?;
    let opened = LOCK.with(|| {
        allowed()?;
        let unused = pools().find(|pool| pool.handle.load(Relaxed) == 0 && pool.delivery().is_closed());
        let pool = unused.unwrap_or_else(|| add_pool(memory));
        let handle = LAST_HANDLE.fetch_add(HANDLE_STEP, Relaxed) + HANDLE_STEP;
        pool.memory.set(memory);
        // SAFETY: it is closed, and the memory is new.
        unsafe { pool.delivery().open(memory) };
        pool.handle.store(handle, Release);
        if as_default {
            DEFAULT_POOL.store(handle, Release);
        }
        Ok(handle)
    });
    // SAFETY: no pool took the memory.
    opened.inspect_err(|_| unsafe { memory.free() })
}

fn add_pool(memory: Memory) -> &'static Pool {
    let pool: &Pool = Box::leak(Box::new(Pool {
        older: pools().next(),
        as_sink: OnceLock::new(),
        handle: AtomicUsize::new(0),
        memory: Cell::new(memory),
        delivery: AtomicPtr::default(),
    }));
    // Before it is published, so that no fork finds this half done.
    pool.route();
    NEWEST.store(ptr::from_ref(pool).cast_mut(), Release);
    pool
}

pub fn close(handle: Handle) -> Status {
    let delivery = with_pool(handle, |pool| {
        let delivery = pool.delivery();
        subscribe::remove_routes(pool.route());
        let _ = DEFAULT_POOL.compare_exchange(pool.handle.load(Relaxed), 0, Release, Relaxed);
        pool.handle.store(0, Release);
        delivery
    })?;
    delivery.close();
    Ok(())
}

pub fn find(handle: Handle) -> Status<&'static Delivery> {
    with_pool(handle, Pool::delivery)
}

/// The pool stays open until `work` is done.
pub fn with_route(handle: Handle, work: impl FnOnce(Route)) -> Status {
    with_pool(handle, |pool| work(pool.route()))
}

/// Gives the default as it was. A pool that is not open changes nothing.
pub fn replace_default(handle: Handle) -> Handle {
    with_pool(handle, |pool| DEFAULT_POOL.swap(pool.handle.load(Relaxed), Release))
        .unwrap_or_else(|_| DEFAULT_POOL.load(Relaxed))
}
