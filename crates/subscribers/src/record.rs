//! Activity records, their clock, and what takes them.

use std::mem::MaybeUninit;

/// `activity_record_t`
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct ActivityRecord {
    pub domain: u32,
    pub kind: u32,
    pub op: u32,
    pub unused: u32,
    pub correlation: u64,
    pub begin_ns: u64,
    pub end_ns: u64,
    /// A device id; or a pid, with the tid in the upper half; or an external id.
    pub origin: u64,
    pub queue: u64,
    /// A copy's bytes, or the address of a kernel's name.
    pub payload: u64,
}

const _: () = assert!(size_of::<ActivityRecord>() == 64);

/// A record, with what must stay with it.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub record: &'a ActivityRecord,
    /// Goes directly before the record, in a record of its own.
    pub external_id: Option<u64>,
    /// Has no terminating zero. The record's payload is to point at a copy.
    pub kernel_name: Option<&'a [u8]>,
}

/// Where records are routed to.
pub trait Sink: Sync {
    /// It may wait for room. False if the record's route has changed meanwhile, and it was not taken.
    fn write(&self, entry: &Entry) -> bool;
}

/// Nanoseconds of `CLOCK_BOOTTIME`, which is HSA's system clock and that of every record.
#[inline(always)]
pub fn timestamp() -> u64 {
    let mut time = MaybeUninit::uninit();
    // SAFETY: the call fills `time`: every kernel that we run on has this clock.
    let time = unsafe {
        libc::clock_gettime(libc::CLOCK_BOOTTIME, time.as_mut_ptr());
        time.assume_init()
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
