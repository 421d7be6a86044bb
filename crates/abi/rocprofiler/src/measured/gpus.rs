//! The devices that clients count from 0. They may ask before the program has started its runtime.

use std::ffi::CStr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, OnceLock};

use kernscope_collector::locked;
use kernscope_measure::{Refusal, RefusalKind, Target, targets};
use kernscope_ring::loaded;
use kernscope_rocprofiler_types::*;

use super::failure;

/// Registers the back ends of runtimes that started without loading us.
pub static JOIN_RUNNING_RUNTIMES: OnceLock<fn()> = OnceLock::new();

struct Runtime {
    /// The program means to use it if it has loaded one of these.
    signs: &'static [&'static str],
    libraries: &'static [&'static CStr],
    start: &'static CStr,
}

const RUNTIMES: [Runtime; 3] = [
    Runtime { signs: &["libcuda.so", "libcudart"], libraries: &[c"libcuda.so.1"], start: c"cuInit" },
    Runtime {
        signs: &["libamdhip64", "libhsa-runtime64"],
        libraries: &[c"libhsa-runtime64.so.1", c"/opt/rocm/lib/libhsa-runtime64.so.1"],
        start: c"hsa_init",
    },
    Runtime { signs: &["libOpenCL"], libraries: &[c"libOpenCL.so.1"], start: c"clGetPlatformIDs" },
];

impl Runtime {
    fn is_loaded(&self) -> bool {
        loaded::first(|object| self.signs.iter().any(|sign| object.is_named(sign.as_bytes()))).is_some()
    }

    /// The runtime then loads its back end.
    fn start(&self) {
        type Start = unsafe extern "C" fn(u32, usize, *mut u32) -> i32;
        // SAFETY: the names are C strings. Each function takes these arguments, or only the first few.
        unsafe {
            let mut opened = self.libraries.iter().map(|name| libc::dlopen(name.as_ptr(), libc::RTLD_LAZY));
            let library = opened.find(|library| !library.is_null());
            let start = library.map_or(std::ptr::null_mut(), |it| libc::dlsym(it, self.start.as_ptr()));
            libc::dlerror();
            std::mem::transmute::<*mut c_void, Option<Start>>(start).map(|start| start(0, 0, &mut 0));
        }
    }
}

#[derive(Default)]
pub struct Gpus {
    /// It only grows, so that an index keeps its meaning.
    known: Mutex<Vec<Target>>,
    started: [AtomicBool; RUNTIMES.len()],
}

impl Gpus {
    pub fn join_running(&self) {
        JOIN_RUNNING_RUNTIMES.get().inspect(|join| join());
    }

    /// Starts the runtimes that the program has loaded. If those have no device, it starts the first that has.
    pub fn all(&self) -> Result<Vec<Target>, Refusal> {
        self.join_running();
        let start = |place: usize| {
            if !self.started[place].load(SeqCst) {
                RUNTIMES[place].start();
                self.started[place].store(true, SeqCst);
            }
        };
        (0..RUNTIMES.len()).filter(|&place| RUNTIMES[place].is_loaded()).for_each(start);
        let mut found = targets();
        for (place, runtime) in RUNTIMES.iter().enumerate() {
            if found.is_empty() || found.iter().all(Result::is_err) && !runtime.is_loaded() {
                start(place);
                found = targets();
            }
        }
        let mut known = locked(&self.known);
        for target in found.iter().flatten() {
            if known.iter().all(|other| other.device.key != target.device.key) {
                known.push(target.clone());
            }
        }
        let none = || Refusal::new(RefusalKind::Unsupported, "no CUDA, HIP or OpenCL device was found");
        match known.is_empty() {
            true => Err(found.into_iter().find_map(Result::err).unwrap_or_else(none)),
            false => Ok(known.clone()),
        }
    }

    pub fn at(&self, index: c_int) -> Outcome<Target> {
        let all = self.all().map_err(|why| failure(Error::AgentNotFound, &why.to_string()))?;
        let missing = || failure(Error::AgentNotFound, &format!("there is no GPU {index}, of {}", all.len()));
        usize::try_from(index).ok().and_then(|index| all.get(index).cloned()).ok_or_else(missing)
    }
}
