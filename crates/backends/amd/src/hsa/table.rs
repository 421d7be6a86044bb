//! HSA's tables of functions, reached by ROCTracer's op numbers whatever the runtime's version.

use std::ffi::c_void;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

use kernscope_subscribers::names::{HSA_AMD_FIRST, HSA_API_DISPATCH, HSA_IMAGE_FIRST, hsa};

pub const FUNCTIONS: usize = HSA_API_DISPATCH as usize;
pub type Status = u32;
pub const SUCCESS: Status = 0;
const ERROR: Status = 0x1000;

/// What ROCr 5.2 lacks in the middle of the AMD table.
const LATER_ADDITIONS: [u32; 5] = [
    hsa("hsa_amd_memory_async_copy_on_engine"),
    hsa("hsa_amd_memory_copy_engine_status"),
    hsa("hsa_amd_spm_acquire"),
    hsa("hsa_amd_spm_release"),
    hsa("hsa_amd_spm_set_dest_buffer"),
];
const OLD_AMD_TABLE_BYTES: u32 = 400;

#[derive(Clone, Copy)]
#[repr(C)]
struct Header {
    major: u32,
    bytes: u32,
    step: u32,
    reserved: u32,
}

#[repr(C)]
struct Root {
    header: Header,
    core: *const Header,
    amd: *const Header,
    finalizer: *const Header,
    image: *const Header,
}

/// The runtime's own slots. They are static data of its library.
pub struct Slots([Option<&'static AtomicUsize>; FUNCTIONS]);

impl Slots {
    /// Whether the runtime is as old as 5.2.
    pub fn are_old(&self) -> bool {
        self.0[LATER_ADDITIONS[0] as usize].is_none()
    }

    /// # Safety
    /// `root` is the runtime's `HsaApiTable`.
    pub unsafe fn of(root: *mut c_void) -> Result<Self, String> {
        // SAFETY: every version begins alike. No slot is taken from past its table's stated size.
        unsafe {
            let unknown = |what: &str, Header { major, bytes, .. }| {
                format!(
                    "HSA's own calls, dispatches and copies are not traced: kernscope does not know version \
                     {major} ({bytes} bytes) of its {what} table. Kernels are known only once HIP reports them"
                )
            };
            let header = root.cast::<Header>().read();
            if !(1..=3).contains(&header.major) {
                return Err(unknown("root", header));
            }
            let root = &*root.cast::<Root>();
            let (core, amd) = (*root.core, *root.amd);
            if !(1..=2).contains(&core.major) {
                return Err(unknown("core", core));
            }
            let absent: &[u32] = match (amd.major, amd.bytes) {
                (1, OLD_AMD_TABLE_BYTES) => &LATER_ADDITIONS,
                (2, _) => &[],
                _ => return Err(unknown("AMD extension", amd)),
            };
            Ok(Self(std::array::from_fn(|op| {
                let op = op as u32;
                let (table, index) = match op {
                    _ if absent.contains(&op) => return None,
                    ..HSA_AMD_FIRST => (root.core, op),
                    HSA_AMD_FIRST..HSA_IMAGE_FIRST => {
                        (root.amd, op - HSA_AMD_FIRST - absent.iter().filter(|&&gap| gap < op).count() as u32)
                    }
                    _ => (root.image, op - HSA_IMAGE_FIRST),
                };
                let offset = size_of::<Header>() + index as usize * size_of::<usize>();
                let header = table.as_ref().filter(|header| header.major <= 2)?;
                (offset < header.bytes as usize).then(|| &*table.byte_add(offset).cast::<AtomicUsize>())
            })))
        }
    }
}

/// What was in the slots before one layer of our wrappers.
pub struct Layer([AtomicUsize; FUNCTIONS]);

impl Layer {
    pub const fn new() -> Self {
        Self([const { AtomicUsize::new(0) }; FUNCTIONS])
    }

    pub fn save(&self, slots: &Slots) {
        for (saved, slot) in self.0.iter().zip(&slots.0) {
            saved.store(slot.map_or(0, |slot| slot.load(Acquire)), Release);
        }
    }

    /// Does nothing where the runtime lacks the function. Call [`Self::save`] first.
    pub fn wrap(&self, slots: &Slots, op: u32, wrapper: *const ()) {
        if let Some(slot) = slots.0[op as usize].filter(|_| self.0[op as usize].load(Acquire) != 0) {
            slot.store(wrapper as usize, Release);
        }
    }

    /// Every argument and result in HSA is an integer, a pointer or a handle, and takes one word.
    ///
    /// # Safety
    /// `arguments` suit the function. C lets it ignore the zeros that follow them.
    #[inline(always)]
    pub unsafe fn call(&self, op: u32, arguments: &[u64]) -> u64 {
        type Function = unsafe extern "C-unwind" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64) -> u64;
        let [a, b, c, d, e, f, g, h, i, j] =
            std::array::from_fn(|at| arguments.get(at).copied().unwrap_or(0));
        // SAFETY: the word is zero or the function's address.
        unsafe {
            match std::mem::transmute::<usize, Option<Function>>(self.0[op as usize].load(Acquire)) {
                Some(function) => function(a, b, c, d, e, f, g, h, i, j),
                None => ERROR.into(),
            }
        }
    }
}

/// The runtime's functions, beneath all our wrappers.
pub static RUNTIME: Layer = Layer::new();

/// Calls one of [`RUNTIME`], for its status. It is `unsafe`, as [`Layer::call`] is.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        $crate::hsa::table::RUNTIME.call(
            const { kernscope_subscribers::names::hsa(stringify!($name)) },
            &[$($argument as u64),*],
        ) as $crate::hsa::table::Status
    };
}

/// Puts each of these functions in the slot of the same name.
macro_rules! wrap {
    ($slots:expr; $($name:ident),+ $(,)?) => {$(
        $crate::hsa::table::RUNTIME.wrap(
            $slots,
            const { kernscope_subscribers::names::hsa(stringify!($name)) },
            $name as *const (),
        );
    )+};
}

pub(super) use {call, wrap};
