//! C++ functions that return a class, into a place that the caller gives.
//!
//! x86-64 passes the place as a first argument, which is how our own functions take it. Arm passes it in `x8`,
//! where only assembly can reach it for a class of any size.

/// A C++ function of one small argument.
pub type Function = unsafe extern "C-unwind" fn(*mut u64, u8) -> *mut u64;

/// # Safety
/// There is room for the result at `place`.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub unsafe fn call(place: *mut u64, argument: u8, function: Function) {
    // SAFETY: the caller's promise.
    unsafe { function(place, argument) };
}

/// # Safety
/// There is room for the result at `place`.
#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
pub unsafe extern "C-unwind" fn call(place: *mut u64, argument: u8, function: Function) {
    std::arch::naked_asm!("bti c", "mov x8, x0", "and w0, w1, #0xff", "mov x16, x2", "br x16")
}

/// Defines a function of one argument for C++ to call. `$target` gets the place, the argument, and an
/// address in the caller.
macro_rules! entry {
    ($name:ident => $target:path) => {
        #[unsafe(naked)]
        extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!("mov rdx, [rsp]", "jmp {}", sym $target);
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!("bti c", "mov x2, x30", "mov x1, x0", "mov x0, x8", "b {}", sym $target);
        }
    };
}
pub(crate) use entry;
