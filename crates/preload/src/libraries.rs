//! Telling the recorder which accelerator libraries an exiting process had loaded, so that it can
//! explain a capture with no device work.

use std::ffi::{CStr, c_int, c_void};

use kernscope_ring::handover::{self, Message};
use kernscope_ring::linkage;

pub extern "C" fn report() {
    // SAFETY: the callback takes no data.
    unsafe { libc::dl_iterate_phdr(Some(report_one), std::ptr::null_mut()) };
}

unsafe extern "C" fn report_one(info: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
    // SAFETY: the loader passes its record, whose name is null or a C string.
    let path = unsafe { (*info).dlpi_name.as_ref().map_or(&[][..], |name| CStr::from_ptr(name).to_bytes()) };
    let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    if linkage::RUNTIME_LIBRARIES.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
        && let Some(Ok(socket)) = linkage::variable(linkage::SOCKET_VARIABLE).map(handover::connect)
    {
        let _ = handover::send(socket, Message::LibraryLoaded(path));
    }
    0
}
