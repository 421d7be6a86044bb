//! The words through which the two sides tell each other their state.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use kernscope_model::Counter;

const COMMAND_BYTES: usize = 3072;

/// The recorder's wish. Its number lets the same wish be made twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request(pub u32);

impl Request {
    pub fn recording(self) -> bool {
        self.0 & 1 == 1
    }
}

/// How a process said that it was about to end. One that was killed has said nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Farewell {
    None = 0,
    Exit = 1,
    Exec = 2,
}

/// Integer atomics alone, so that any bytes are a valid value.
#[repr(C)]
pub struct Control {
    // Written by the recorder, after the process has set the first request.
    request: AtomicU32,
    closed: AtomicU8,
    // Written by the process.
    began_recording: AtomicU8,
    answers_requests: AtomicU8,
    answered: AtomicU32,
    farewell: AtomicU32,
    runtimes: AtomicU32,
    rank_plus_one: AtomicU64,
    first_tick: AtomicU64,
    command: [AtomicU8; COMMAND_BYTES],
    counters: [AtomicU64; Counter::ALL.len()],
}

const _: () = assert!(size_of::<Control>() <= crate::mapping::CONTROL_BYTES);

impl Control {
    pub const COMMAND_BYTES: usize = COMMAND_BYTES;

    /// Called once by the process, before it hands the ring over. Arguments in `command` end in NUL.
    pub fn introduce(&self, tick: u64, recording: bool, rank: Option<u32>, command: &[u8]) {
        self.first_tick.store(tick, Relaxed);
        self.began_recording.store(recording.into(), Relaxed);
        self.request.store(recording.into(), Relaxed);
        self.answered.store(recording.into(), Relaxed);
        self.rank_plus_one.store(rank.map_or(0, |rank| u64::from(rank) + 1), Relaxed);
        for (slot, &byte) in self.command.iter().zip(command) {
            slot.store(byte, Relaxed);
        }
    }

    pub fn first_tick(&self) -> u64 {
        self.first_tick.load(Relaxed)
    }

    pub fn began_recording(&self) -> bool {
        self.began_recording.load(Relaxed) != 0
    }

    pub fn rank(&self) -> Option<u32> {
        self.rank_plus_one.load(Relaxed).checked_sub(1).and_then(|rank| rank.try_into().ok())
    }

    pub fn arguments(&self) -> Vec<String> {
        let bytes: Vec<u8> = self.command.iter().map(|byte| byte.load(Relaxed)).collect();
        String::from_utf8_lossy(&bytes).trim_end_matches('\0').split('\0').map(str::to_owned).collect()
    }

    pub fn request(&self) -> Request {
        Request(self.request.load(Acquire))
    }

    pub fn make_request(&self, recording: bool) {
        self.request.store((self.request().0 | 1).wrapping_add(1) | u32::from(recording), Release);
    }

    /// From now on the process switches itself, and says when with a `Window` record.
    pub fn promise_answers(&self) {
        self.answers_requests.store(1, Release);
    }

    pub fn answers_requests(&self) -> bool {
        self.answers_requests.load(Acquire) != 0
    }

    pub fn answer(&self, request: Request) {
        self.answered.store(request.0, Release);
    }

    pub fn answered(&self) -> Request {
        Request(self.answered.load(Acquire))
    }

    pub fn add_runtime(&self, runtime: u16) {
        self.runtimes.fetch_or(1 << runtime, Relaxed);
    }

    /// A bit for each of [`crate::record::runtime`] that has loaded its back end.
    pub fn runtimes(&self) -> u32 {
        self.runtimes.load(Relaxed)
    }

    /// The recorder will read no more.
    pub fn close(&self) {
        self.closed.store(1, Relaxed);
    }

    pub fn is_closed(&self) -> bool {
        self.closed.load(Relaxed) != 0
    }

    pub fn set_farewell(&self, farewell: Farewell) {
        self.farewell.store(farewell as u32, Release);
    }

    pub fn farewell(&self) -> Farewell {
        match self.farewell.load(Acquire) {
            1 => Farewell::Exit,
            2 => Farewell::Exec,
            _ => Farewell::None,
        }
    }

    /// Counters live outside the chunks, so that a full ring cannot lose them.
    pub fn count(&self, counter: Counter, amount: u64) {
        self.counters[counter as usize].fetch_add(amount, Relaxed);
    }

    pub fn counted(&self, counter: Counter) -> u64 {
        self.counters[counter as usize].load(Relaxed)
    }
}
