//! A thread's own native stack, by the unwinder that C++ exceptions use. The recorder finds the names.

use std::ffi::{c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use kernscope_collector::Emitter;
use kernscope_collector::record::{NO_STACK, StackFrame, StackId};
use kernscope_ring::{forks, loaded};

use crate::tree::{self, Frames};

/// A deeper stack loses its outermost frames.
const DEEPEST: usize = 128;
const GO_ON: c_int = 0;
const END_OF_STACK: c_int = 5;

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: extern "C" fn(*mut c_void, &mut Returns) -> c_int,
        returns: &mut Returns,
    ) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
}

#[repr(C)]
struct Returns {
    addresses: [usize; DEEPEST],
    depth: usize,
}

extern "C" fn visit(context: *mut c_void, returns: &mut Returns) -> c_int {
    // SAFETY: the context is the unwinder's.
    match (unsafe { _Unwind_GetIP(context) }, returns.addresses.get_mut(returns.depth)) {
        (0, _) | (_, None) => END_OF_STACK,
        (address, Some(slot)) => {
            // A return address is past the call, and may be on the next line.
            *slot = address - 1;
            returns.depth += 1;
            GO_ON
        }
    }
}

pub fn own_stack(emitter: &mut Emitter) -> StackId {
    let mut returns = Returns { addresses: [0; DEEPEST], depth: 0 };
    // SAFETY: the callback takes this argument.
    forks::between_forks(|| _ = unsafe { _Unwind_Backtrace(visit, &mut returns) });
    tree::intern(emitter, &mut NativeFrames, NO_STACK, &returns.addresses[..returns.depth])
}

struct NativeFrames;

impl Frames for NativeFrames {
    type Place = usize;

    fn fingerprint(&mut self, address: usize) -> Option<u64> {
        Some(address as u64)
    }

    fn describe(&mut self, emitter: &mut Emitter, address: usize) -> Option<StackFrame> {
        let (mut path, mut place) = (None, address);
        loaded::each(|object| {
            if object.contains(address) {
                path = Some(Path::new(std::ffi::OsStr::from_bytes(object.path().to_bytes())).to_owned());
                place = address.wrapping_sub(object.base());
            }
        });
        let file = emitter.name(path.map(absolute).unwrap_or_default().as_os_str().as_bytes());
        Some(StackFrame { file, place: place as u64, ..StackFrame::default() })
    }
}

/// The loader gives no name for the program itself.
fn absolute(path: PathBuf) -> PathBuf {
    let whole =
        if path.as_os_str().is_empty() { std::env::current_exe() } else { std::path::absolute(&path) };
    whole.unwrap_or(path)
}
