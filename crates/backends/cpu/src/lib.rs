//! A CPU device, measured through `perf_event_open`.
//!
//! The device is a set of worker threads. The runtime's back end names them, and says when its kernels ran.

mod counters;
pub mod events;
mod objects;
mod perf;
mod periodic;
mod sampler;
mod totals;
pub mod waiting;

pub use counters::{Counters, Reading};
pub use objects::{KernelObject, KernelObjects};
pub use periodic::Periodic;
pub use sampler::{Sample, Sampler};
pub use totals::WorkerTotals;

pub type ThreadId = libc::pid_t;

pub fn this_thread() -> ThreadId {
    // SAFETY: it has no requirements.
    unsafe { libc::syscall(libc::SYS_gettid) as libc::pid_t }
}

/// The clock of samples, and of PoCL's events.
pub fn raw_clock_ns() -> u64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the place is a `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC_RAW, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

#[cfg(test)]
fn spin_for_cpu_time(nanoseconds: i64) {
    let used = || {
        let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the place is a `timespec`.
        unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut now) };
        now.tv_sec * 1_000_000_000 + now.tv_nsec
    };
    let end = used() + nanoseconds;
    while used() < end {
        (0..20_000).for_each(|step| _ = std::hint::black_box(step));
    }
}
