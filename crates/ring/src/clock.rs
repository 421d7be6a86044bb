//! The ticks that stamp records. Only the recorder turns them into nanoseconds.

use std::ffi::CStr;

use rustix::time::{ClockId, clock_gettime};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TickSource {
    /// The processor's time-stamp counter.
    Tsc,
    /// `CLOCK_MONOTONIC_RAW`, where the counter is not known to agree between cores.
    System,
}

impl TickSource {
    /// Trusts the counter only if the kernel, which tests it across cores, runs its own clock on it.
    pub fn detect() -> Self {
        let current =
            std::fs::read_to_string("/sys/devices/system/clocksource/clocksource0/current_clocksource");
        let trusted = cfg!(target_arch = "x86_64") && current.is_ok_and(|name| name.trim() == "tsc");
        if trusted { Self::Tsc } else { Self::System }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Tsc => "tsc",
            Self::System => "system",
        }
    }

    pub fn from_name(name: &CStr) -> Self {
        if name == c"tsc" { Self::Tsc } else { Self::System }
    }

    #[inline(always)]
    pub fn now(self) -> u64 {
        #[cfg(target_arch = "x86_64")]
        if self == Self::Tsc {
            // SAFETY: every x86-64 processor has the instruction.
            return unsafe { std::arch::x86_64::_rdtsc() };
        }
        nanoseconds(ClockId::MonotonicRaw) as u64
    }

    /// Like [`Self::now`], but no memory access is moved across the reading.
    pub fn now_ordered(self) -> u64 {
        barrier();
        let tick = self.now();
        barrier();
        tick
    }
}

fn barrier() {
    std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE2 is part of x86-64.
    unsafe {
        std::arch::x86_64::_mm_lfence();
    }
}

pub fn nanoseconds(clock: ClockId) -> i64 {
    let time = clock_gettime(clock);
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}
