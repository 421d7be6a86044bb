//! Finding this process's state, and making it anew after a fork.
//!
//! `_Fork` and raw `clone` skip `pthread_atfork`, so the state lives in a page that the kernel
//! zeroes in a child. A child's attachment allocates nothing and takes no lock.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};

use kernscope_ring::clock::TickSource;
use kernscope_ring::handover::{self, Message};
use kernscope_ring::{Control, Ring, linkage};
use rustix::fs::{Access, Mode, OFlags};
use rustix::mm::{self, Advice, MapFlags, ProtFlags};

use crate::process::sleep_microseconds;
use crate::{Process, guard, helper};

const DETACHED: u64 = 0;
const ATTACHING: u64 = 1;
const INERT: u64 = 2;
const ATTACHED: u64 = 3;
/// There is no recorder, but back ends run for in-process clients.
const ALONE: u64 = 4;

#[repr(C)]
struct Page {
    phase: AtomicU64,
    process: UnsafeCell<MaybeUninit<Process>>,
}

static PAGE: AtomicPtr<Page> = AtomicPtr::new(null_mut());
static CLIENTS_EXPECTED: AtomicBool = AtomicBool::new(false);

/// A client of AMD's interfaces is in the process: from now on back ends run even with no recorder.
pub fn expect_clients() {
    CLIENTS_EXPECTED.store(true, Release);
}

pub fn clients_expected() -> bool {
    CLIENTS_EXPECTED.load(Acquire)
}

impl Process {
    /// This process's collector, if it has a recorder. The first call attaches.
    #[inline(always)]
    pub fn get() -> Option<&'static Self> {
        Self::attached().or_else(attach)
    }

    /// As [`Self::get`], but never attaches.
    #[inline(always)]
    pub fn attached() -> Option<&'static Self> {
        Self::in_phase(|phase| phase == ATTACHED)
    }

    /// The collector for a back end: that of [`Self::get`], or else, after [`expect_clients`], one
    /// that is never recording. That one has a helper thread and flushes, but no ring.
    #[inline(always)]
    pub fn serving() -> Option<&'static Self> {
        Self::existing().or_else(attach_or_stand_alone)
    }

    /// As [`Self::serving`], but never makes one.
    #[inline(always)]
    pub fn existing() -> Option<&'static Self> {
        Self::in_phase(|phase| phase >= ATTACHED)
    }

    #[inline(always)]
    fn in_phase(is_ready: impl FnOnce(u64) -> bool) -> Option<&'static Self> {
        // SAFETY: the page is never unmapped, and `process` is written once, before `ATTACHED` or `ALONE` is stored.
        unsafe {
            let page = PAGE.load(Acquire).as_ref()?;
            is_ready(page.phase.load(Acquire)).then(|| (*page.process.get()).assume_init_ref())
        }
    }
}

#[cold]
fn attach() -> Option<&'static Process> {
    let page = page()?;
    if matches!(page.phase.load(Acquire), INERT | ALONE) {
        return None;
    }
    if page.phase.compare_exchange(DETACHED, ATTACHING, AcqRel, Acquire).is_ok() {
        // A handler that records must not find its own thread half-way through.
        helper::with_signals_blocked(|| match connect() {
            Some(process) => {
                // SAFETY: winning the exchange makes this thread the only writer, and none reads yet.
                unsafe { (*page.process.get()).write(process) };
                page.phase.store(ATTACHED, Release);
                prepare_once();
            }
            None => page.phase.store(INERT, Release),
        });
    }
    page.await_other_thread();
    Process::attached()
}

#[cold]
fn attach_or_stand_alone() -> Option<&'static Process> {
    if attach().is_none() && clients_expected() {
        let page = page()?;
        helper::with_signals_blocked(|| {
            if page.phase.compare_exchange(INERT, ATTACHING, AcqRel, Acquire).is_ok() {
                // SAFETY: winning the exchange makes this thread the only writer, and none reads yet.
                unsafe { (*page.process.get()).write(Process::new(None, TickSource::System, false)) };
                page.phase.store(ALONE, Release);
                guard::silence_panics();
            }
        });
        page.await_other_thread();
    }
    Process::existing()
}

impl Page {
    fn await_other_thread(&self) {
        for _ in 0..2000 {
            if self.phase.load(Acquire) != ATTACHING {
                break;
            }
            sleep_microseconds(500);
        }
    }
}

/// What a forked child inherits, and so need not repeat.
fn prepare_once() {
    static PREPARED: AtomicBool = AtomicBool::new(false);
    if !PREPARED.swap(true, Relaxed) {
        guard::silence_panics();
        helper::flush_at_exit();
    }
}

fn page() -> Option<&'static Page> {
    extern "C" fn wipe() {
        // SAFETY: the page is never unmapped.
        if let Some(page) = unsafe { PAGE.load(Acquire).as_ref() } {
            page.phase.store(DETACHED, Release);
        }
    }
    let (size, access) = (size_of::<Page>(), ProtFlags::READ | ProtFlags::WRITE);
    // SAFETY: a new mapping, for which zeros are a valid `Page`. The one that is published is never unmapped.
    unsafe {
        if PAGE.load(Acquire).is_null() {
            let fresh = mm::mmap_anonymous(null_mut(), size, access, MapFlags::PRIVATE).ok()?;
            if mm::madvise(fresh, size, Advice::LinuxWipeOnFork).is_err() {
                libc::pthread_atfork(None, None, Some(wipe));
            }
            if PAGE.compare_exchange(null_mut(), fresh.cast(), AcqRel, Acquire).is_err() {
                let _ = mm::munmap(fresh, size);
            }
        }
        PAGE.load(Acquire).as_ref()
    }
}

fn connect() -> Option<Process> {
    let socket = handover::connect(linkage::variable(linkage::SOCKET_VARIABLE)?).ok()?;
    let ticks = TickSource::from_name(linkage::variable(linkage::CLOCK_VARIABLE)?);
    let first_tick = ticks.now();
    let (ring, memory) = match Ring::create() {
        Ok(made) => made,
        Err(errno) => {
            let _ = handover::send(&socket, Message::NoRing(errno));
            return None;
        }
    };
    let paused = linkage::variable(linkage::PAUSE_FILE_VARIABLE)
        .is_some_and(|path| rustix::fs::access(path, Access::EXISTS).is_ok());
    let mut command = [0; Control::COMMAND_BYTES];
    if let Ok(file) = rustix::fs::open(c"/proc/self/cmdline", OFlags::CLOEXEC, Mode::empty()) {
        let _ = rustix::io::read(file, &mut command);
    }
    ring.control().introduce(first_tick, !paused, linkage::rank(), &command);
    handover::send(&socket, Message::Ring(memory.as_fd())).ok()?;
    Some(Process::new(Some(ring), ticks, !paused))
}
