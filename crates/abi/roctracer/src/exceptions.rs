//! Catching what a client's C++ throws. Rust's `catch_unwind` aborts on a foreign exception.

use std::ffi::c_void;

/// Runs `work`. False if it threw.
pub fn completes(mut work: impl FnMut()) -> bool {
    unsafe extern "C-unwind" fn run(work: *mut c_void) {
        // SAFETY: it is the argument from below.
        unsafe { (*work.cast::<&mut dyn FnMut()>())() }
    }
    let mut work: &mut dyn FnMut() = &mut work;
    // SAFETY: `run` takes this argument.
    unsafe { frame::catching((&raw mut work).cast(), run) }
}

mod frame {
    use std::ffi::{c_int, c_void};

    use kernscope_ring::loaded::{self, Library};

    const SEARCH_PHASE: c_int = 1;
    const FORCED_UNWIND: c_int = 8;
    const HANDLER_FOUND: c_int = 6;
    const INSTALL_CONTEXT: c_int = 7;
    const CONTINUE_UNWIND: c_int = 8;
    /// `rax` or `x0`.
    const RESULT_REGISTER: c_int = 0;
    /// Of the instruction in [`call`] that zeroes the result.
    const SKIPPED_BYTES: usize = if cfg!(target_arch = "x86_64") { 2 } else { 4 };

    type Work = unsafe extern "C-unwind" fn(*mut c_void);

    unsafe extern "C" {
        fn _Unwind_GetIP(context: *mut c_void) -> usize;
        fn _Unwind_SetIP(context: *mut c_void, address: usize);
        fn _Unwind_SetGR(context: *mut c_void, register: c_int, value: usize);
        fn _Unwind_DeleteException(exception: *mut c_void);
    }

    pub unsafe fn catching(argument: *mut c_void, work: Work) -> bool {
        // SAFETY: the caller's promise. An exception is disposed of once.
        unsafe {
            let exception = call(argument, work);
            if !exception.is_null() && end_as_cpp_does(exception).is_none() {
                _Unwind_DeleteException(exception);
            }
            exception.is_null()
        }
    }

    /// That keeps `std::uncaught_exceptions` right.
    unsafe fn end_as_cpp_does(exception: *mut c_void) -> Option<()> {
        let runtime = loaded::first(|object| object.is_named(b"libstdc++") || object.is_named(b"libc++abi"))?;
        let runtime = Library::pin(&runtime)?;
        // SAFETY: the Itanium C++ ABI gives these types.
        unsafe {
            let begin: extern "C" fn(*mut c_void) -> *mut c_void = runtime.function(c"__cxa_begin_catch")?;
            let end: extern "C" fn() = runtime.function(c"__cxa_end_catch")?;
            begin(exception);
            end();
        }
        Some(())
    }

    /// Gives the exception, or null.
    #[unsafe(naked)]
    unsafe extern "C-unwind" fn call(argument: *mut c_void, work: Work) -> *mut c_void {
        #[cfg(target_arch = "x86_64")]
        std::arch::naked_asm!(
            ".cfi_startproc",
            ".cfi_personality 0x1b, {personality}",
            "push rax",
            ".cfi_adjust_cfa_offset 8",
            "call rsi",
            "xor eax, eax",
            "pop rcx",
            ".cfi_adjust_cfa_offset -8",
            "ret",
            ".cfi_endproc",
            personality = sym personality,
        );
        #[cfg(target_arch = "aarch64")]
        std::arch::naked_asm!(
            ".cfi_startproc",
            ".cfi_personality 0x1b, {personality}",
            "bti c",
            "stp x29, x30, [sp, #-16]!",
            ".cfi_def_cfa_offset 16",
            ".cfi_offset x29, -16",
            ".cfi_offset x30, -8",
            "mov x29, sp",
            "blr x1",
            "mov x0, xzr",
            "ldp x29, x30, [sp], #16",
            ".cfi_def_cfa_offset 0",
            ".cfi_restore x29",
            ".cfi_restore x30",
            "ret",
            ".cfi_endproc",
            personality = sym personality,
        );
    }

    /// The unwinder asks this what the frame of [`call`] does. A thread's cancellation passes through.
    unsafe extern "C" fn personality(
        _: c_int,
        actions: c_int,
        _: u64,
        exception: *mut c_void,
        context: *mut c_void,
    ) -> c_int {
        if actions & FORCED_UNWIND != 0 {
            return CONTINUE_UNWIND;
        }
        if actions & SEARCH_PHASE != 0 {
            return HANDLER_FOUND;
        }
        // SAFETY: the context is that of `call`, just after its own call.
        unsafe {
            _Unwind_SetGR(context, RESULT_REGISTER, exception as usize);
            _Unwind_SetIP(context, _Unwind_GetIP(context) + SKIPPED_BYTES);
        }
        INSTALL_CONTEXT
    }
}
