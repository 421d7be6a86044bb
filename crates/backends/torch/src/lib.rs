//! PyTorch's operators and its caching allocator, through its C++ libraries.
//!
//! Nothing here is compiled against PyTorch, and no Python runs. Functions are found by their mangled
//! names, which spell out their parameters. Fields are found by probing objects whose contents are known.

mod allocator;
mod autograd;
mod imports;
mod indirect;
mod operators;
mod record_function;
mod tensors;
mod views;

use kernscope_collector::{Process, memory};
use kernscope_ring::linkage::{python_option, python_wants};
use kernscope_ring::loaded::{self, Library, Object};

/// Each needs `libtorch_cpu`, whose constructors have therefore run by the time that its own start.
const ABOVE_THE_CORE: [&[u8]; 4] = [b"libtorch.so", b"libtorch_python", b"libtorch_cuda", b"libtorch_hip"];

/// The library that holds `address` is about to run its constructors.
pub fn library_loaded(address: usize) {
    follow(|object| object.contains(address), false);
}

/// For a process in which libraries load unseen.
pub fn search() {
    follow(|_| true, true);
}

fn follow(is_new: impl Fn(&Object) -> bool, is_running: bool) {
    let (wants_operators, wants_memory) = (python_wants(python_option::TORCH_OPS), memory::is_wanted());
    if !wants_operators && !wants_memory {
        return;
    }
    let (mut core_is_ready, mut allocator) = (false, None);
    loaded::each(|object| {
        if is_new(object) {
            core_is_ready |= ABOVE_THE_CORE.iter().any(|name| object.is_named(name))
                || (is_running && object.is_named(b"libtorch_cpu"));
            allocator = allocator.or(allocator::Kind::of(object));
        }
    });
    if wants_operators && core_is_ready {
        explain("operators were", operators::follow());
    }
    if wants_memory && let Some(kind) = allocator {
        explain("caching allocator was", allocator::follow(kind));
    }
}

fn explain(subject: &str, outcome: Result<(), String>) {
    if let Err(reason) = outcome
        && let Some(process) = Process::get()
    {
        let text = format!(
            "PyTorch's {subject} not recorded: {reason}. kernscope knows PyTorch 2.0 to 2.16; all else was recorded"
        );
        process.note(false, &text);
    }
}

/// One of PyTorch's libraries that is loaded already.
fn library(name: &str) -> Result<Library, String> {
    loaded::first(|object| object.is_named(name.as_bytes()))
        .and_then(|path| Library::pin(&path))
        .ok_or_else(|| format!("this build has no {name}"))
}

/// # Safety
/// `F` is the function's pointer type.
unsafe fn function<F: Copy>(library: Library, name: &std::ffi::CStr) -> Result<F, String> {
    // SAFETY: the caller's promise.
    unsafe { library.function(name) }.ok_or_else(|| format!("this build lacks {}", name.to_string_lossy()))
}
