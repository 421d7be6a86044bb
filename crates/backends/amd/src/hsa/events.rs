//! Telling clients of HSA's events.

use std::mem::{ManuallyDrop, MaybeUninit};

use kernscope_subscribers::{domain, event, wants};

/// `hsa_evt_data_t`. A client may copy all of it, whichever member is in use.
#[repr(C)]
union Data<T> {
    member: ManuallyDrop<T>,
    whole: MaybeUninit<[u64; 9]>,
}

pub fn is_wanted(op: u32) -> bool {
    wants(domain::HSA_EVT, op).callback
}

/// `member` is laid out as that of `hsa_evt_data_t` for `op`.
pub fn tell<T>(op: u32, member: T) {
    let mut data = Data { whole: MaybeUninit::zeroed() };
    data.member = ManuallyDrop::new(member);
    // SAFETY: the data has the size and the layout that clients expect.
    unsafe { event(domain::HSA_EVT, op, (&raw const data).cast()) };
}
