//! What the thin libraries call.

use std::ffi::{c_char, c_void};

use kernscope_collector::ranges::{self, DomainRef, c_text};
use kernscope_collector::record::{DeviceKey, ROCTX_DOMAIN, Record};
use kernscope_collector::{Process, emit, guard, launches, runtime};
use kernscope_ring::linkage::{CoreTable, Named};

use crate::clients;

const ROCTX: DomainRef = DomainRef::Builtin(ROCTX_DOMAIN);

pub static TABLE: CoreTable = CoreTable {
    size: size_of::<CoreTable>(),
    mark,
    range_push,
    range_pop,
    range_start,
    range_stop,
    watch_next_launch: launches::watch_next,
    roctracer,
    roctx_loaded,
    switch_recording,
    give_name,
    twin_kernel,
    rocprofiler,
    python_started,
    torch_loaded,
};

unsafe extern "C" fn mark(message: *const c_char) {
    // SAFETY: ROC-TX messages are null or C strings.
    ranges::mark(ROCTX, unsafe { c_text(message) });
}

unsafe extern "C" fn range_push(message: *const c_char) {
    // SAFETY: as above.
    ranges::push(ROCTX, unsafe { c_text(message) });
}

extern "C" fn range_pop() {
    ranges::pop(ROCTX_DOMAIN);
}

unsafe extern "C" fn range_start(id: u64, message: *const c_char) {
    // SAFETY: as above.
    ranges::start(ROCTX, id, unsafe { c_text(message) });
}

extern "C" fn range_stop(id: u64) {
    ranges::stop(id);
}

extern "C" fn twin_kernel() -> *mut c_char {
    let name = guard(kernscope_subscribers::launched::kernel_name).flatten();
    // SAFETY: the pointer and length are those of `name`.
    name.map_or(std::ptr::null_mut(), |name| unsafe { libc::strndup(name.as_ptr().cast(), name.len()) })
}

extern "C" fn roctracer() -> *const c_void {
    kernscope_ring::forks::make_forks_wait();
    guard(clients::welcome);
    (&raw const clients::ROCTRACER).cast()
}

extern "C" fn rocprofiler() -> *const c_void {
    kernscope_ring::forks::make_forks_wait();
    guard(clients::welcome_profiler);
    (&raw const clients::ROCPROFILER).cast()
}

kernscope_ring::on_library_load!(roctx_loaded);

extern "C" fn roctx_loaded(address: usize) {
    guard(|| kernscope_roctracer::roctx::library_loaded(address));
}

extern "C" fn python_started() {
    guard(kernscope_stacks::notice);
}

extern "C" fn torch_loaded(address: usize) {
    guard(|| kernscope_torch::library_loaded(address));
}

extern "C" fn switch_recording(recording: bool) {
    guard(|| Process::get().inspect(|process| process.switch_for_program(recording)));
}

unsafe extern "C" fn give_name(what: Named, which: u64, name: *const c_char) {
    // SAFETY: the name is a C string.
    let name = unsafe { c_text(name) };
    // A capture knows streams and agents by their numbers, so a name for a handle is kept as a mark.
    let mark = |kind| ranges::mark(ROCTX, &[format!("{kind} {which:#x} is ").as_bytes(), name].concat());
    guard(|| match what {
        Named::Thread => emit(Record::ThreadName { thread: which as u32, name }),
        Named::HipDevice => emit(Record::DeviceLabel {
            key: DeviceKey { runtime: runtime::HIP, ordinal: which as u16 },
            name,
        }),
        Named::HipStream => mark("HIP stream"),
        Named::HsaAgent => mark("HSA agent"),
    });
}
