//! `libkernscope.so`: the entry points through which each runtime loads its back end.
//!
//! Loading it starts no thread and no ring. `exports.map` lists what it exports.

use std::ffi::{c_char, c_int, c_void};

use kernscope_collector::ranges::{self, DomainRef, c_text};
use kernscope_collector::record::ROCTX_DOMAIN;
use kernscope_collector::{guard, launches};
use kernscope_ring::linkage::{self, CoreTable};

const CL_SUCCESS: i32 = 0;
const CL_INVALID_VALUE: i32 = -30;
const ROCTX: DomainRef = DomainRef::Builtin(ROCTX_DOMAIN);

/// Through `CUDA_INJECTION64_PATH`. It always succeeds: a failure here would fail the program's `cuInit`.
#[unsafe(no_mangle)]
extern "C" fn InitializeInjection() -> c_int {
    guard(kernscope_cuda::initialize);
    1
}

/// Through `NVTX_INJECTION64_PATH`, once for each library that uses NVTX.
#[unsafe(no_mangle)]
unsafe extern "C" fn InitializeInjectionNvtx2(
    get_export_table: Option<kernscope_nvtx::GetExportTable>,
) -> c_int {
    let get_export_table = get_export_table.filter(|_| linkage::variable(linkage::SOCKET_VARIABLE).is_some());
    // SAFETY: NVTX passes its own function.
    guard(|| get_export_table.is_some_and(|get| unsafe { kernscope_nvtx::initialize(get) }))
        .unwrap_or(false)
        .into()
}

/// Through `OPENCL_LAYERS`, as are the next three.
#[unsafe(no_mangle)]
unsafe extern "C" fn clGetLayerInfo(name: u32, size: usize, value: *mut c_void, size_out: *mut usize) -> i32 {
    // SAFETY: the loader follows OpenCL's rules for a query.
    guard(|| unsafe { kernscope_opencl::layer_info(name, size, value, size_out) }).unwrap_or(CL_INVALID_VALUE)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayer(
    entries: u32,
    next: *const usize,
    entries_out: *mut u32,
    ours: *mut *const c_void,
) -> i32 {
    // SAFETY: the loader passes its table, and places for ours.
    guard(|| unsafe { kernscope_opencl::init_layer(entries, next, entries_out, ours) })
        .unwrap_or(CL_INVALID_VALUE)
}

/// ocl-icd 2.3.5 drops a layer that lacks it.
#[unsafe(no_mangle)]
unsafe extern "C" fn clInitLayerWithProperties(
    entries: u32,
    next: *const usize,
    entries_out: *mut u32,
    ours: *mut *const c_void,
    _properties: *const u64,
) -> i32 {
    // SAFETY: as for `clInitLayer`.
    unsafe { clInitLayer(entries, next, entries_out, ours) }
}

/// The loader is about to unload its drivers.
#[unsafe(no_mangle)]
extern "C" fn clDeinitLayer() -> i32 {
    guard(kernscope_opencl::deinit_layer);
    CL_SUCCESS
}

/// For the thin libraries, which find this one through `KERNSCOPE_CORE`.
#[unsafe(no_mangle)]
extern "C" fn kernscope_core_table() -> &'static CoreTable {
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
    &CoreTable {
        size: size_of::<CoreTable>(),
        mark,
        range_push,
        range_pop,
        range_start,
        range_stop,
        watch_next_launch: launches::watch_next,
    }
}
