//! Showing ranges and marks to ROCTracer clients, as ROC-TX's.

use std::ptr::null;

use kernscope_collector::guard;
use kernscope_subscribers::{domain, event, wants_any};

/// `roctx_api_data_t`
#[repr(C)]
struct Data {
    message: *const u8,
    id: u64,
}

#[inline(always)]
pub fn show(op: u32, message: Option<&[u8]>, id: u64) {
    if wants_any(domain::ROCTX) {
        call_back(op, message, id);
    }
}

#[cold]
fn call_back(op: u32, message: Option<&[u8]>, id: u64) {
    guard(|| {
        let message = message.map(|text| [text, b"\0"].concat());
        let data = Data { message: message.as_ref().map_or(null(), Vec::as_ptr), id };
        // SAFETY: it is the data of every ROC-TX op, and the message outlives the call.
        unsafe { event(domain::ROCTX, op, (&raw const data).cast()) }
    });
}
