//! The name of the kernel that a call launches, which ROCTracer's interface does not tell.

use std::ffi::{CStr, CString, c_char};
use std::sync::OnceLock;

use kernscope_ring::linkage::CoreTable;
use kernscope_ring::loaded::{self, Library};
use kernscope_tracer_calls::Signature;

use crate::threads;

/// HIP's two ways to name a kernel.
struct Namers {
    of_module_function: unsafe extern "C" fn(u64) -> *const c_char,
    of_host_function: unsafe extern "C" fn(u64, usize) -> *const c_char,
}

/// Valid in the exit callback of the call whose `data` this is.
pub fn kernel_name(core: Option<&CoreTable>, signature: &Signature, data: &[u8]) -> Option<CString> {
    let argument = |index: usize| Some(signature.arguments.get(index)?.field.word(data));
    let (function, is_from_module) = match signature.name {
        "hipLaunchKernel" | "hipExtLaunchKernel" | "hipLaunchCooperativeKernel" | "hipLaunchByPtr" => {
            (argument(0)?, false)
        }
        "hipModuleLaunchKernel"
        | "hipExtModuleLaunchKernel"
        | "hipHccModuleLaunchKernel"
        | "hipModuleLaunchCooperativeKernel" => (argument(0)?, true),
        "hipLaunchKernelExC" => (argument(1)?, false),
        "hipDrvLaunchKernelEx" => (argument(1)?, true),
        // The function is the first field of the first device's parameters.
        "hipLaunchCooperativeKernelMultiDevice" | "hipExtLaunchMultiKernelMultiDevice" => {
            (signature.arguments.first()?.pointee?.word(data), false)
        }
        _ => return None,
    };
    // A twin's handle is CUDA's or OpenCL's, and HIP must not be given it.
    if let Some(name) = core.and_then(name_from_twin) {
        return Some(name).filter(|name| !name.is_empty());
    }
    let hip = namers().filter(|_| function != 0)?;
    // SAFETY: HIP has just been given this function. The result is null or a C string.
    threads::untraced(|| unsafe {
        let name = if is_from_module {
            (hip.of_module_function)(function)
        } else {
            (hip.of_host_function)(function, 0)
        };
        (!name.is_null()).then(|| CStr::from_ptr(name).into())
    })
}

fn name_from_twin(core: &CoreTable) -> Option<CString> {
    let name = (core.twin_kernel)();
    // SAFETY: it is null, or a C string for us to free.
    (!name.is_null()).then(|| unsafe {
        let copy = CStr::from_ptr(name).into();
        libc::free(name.cast());
        copy
    })
}

fn namers() -> Option<&'static Namers> {
    static NAMERS: OnceLock<Option<Namers>> = OnceLock::new();
    // Found outside the cell, since the loader may make us wait for a thread that is launching too.
    if NAMERS.get().is_none() {
        let _ = NAMERS.set(find_namers());
    }
    NAMERS.get()?.as_ref()
}

fn find_namers() -> Option<Namers> {
    let hip = Library::pin(&loaded::first(|object| object.is_named(b"libamdhip64"))?)?;
    // SAFETY: each field has the type of the function with that name.
    unsafe {
        Some(Namers {
            of_module_function: hip.function(c"hipKernelNameRef")?,
            of_host_function: hip.function(c"hipKernelNameRefByPtr")?,
        })
    }
}
