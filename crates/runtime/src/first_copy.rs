//! A process may load two copies of this library, say one from a wheel and one from `record`.
//!
//! The later one passes every entry on to the first, so there is one clock, one counter and one set of hooks.

use std::ffi::CStr;

use kernscope_ring::linkage::CORE_LIBRARY;
use kernscope_ring::loaded::{self, Library};

/// The first copy's function of that name, unless this is the first copy.
///
/// # Safety
/// `F` is the function's pointer type.
pub unsafe fn function<F: Copy>(name: &[u8]) -> Option<F> {
    static HERE: u8 = 0;
    let first = loaded::first(|object| object.is_named(CORE_LIBRARY.as_bytes()))?;
    if loaded::first(|object| object.contains(&raw const HERE as usize))? == first {
        return None;
    }
    // SAFETY: the caller's promise.
    unsafe { Library::pin(&first)?.function(CStr::from_bytes_with_nul(name).ok()?) }
}

/// Opens an exported function: `defer_to_first_copy!(its_name(its, arguments))`.
macro_rules! defer_to_first_copy {
    ($name:ident($($argument:ident),*)) => {
        // SAFETY: an exported function keeps its type in every release, and gets its caller's arguments.
        #[allow(unused_assignments)]
        unsafe {
            let mut first = Some($name as unsafe extern "C" fn($(defer_to_first_copy!(@type $argument)),*) -> _);
            first = $crate::first_copy::function(concat!(stringify!($name), "\0").as_bytes());
            if let Some(first) = first {
                return first($($argument),*);
            }
        }
    };
    (@type $argument:ident) => { _ };
}

pub(crate) use defer_to_first_copy;
