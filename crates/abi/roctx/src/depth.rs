//! How many ranges this thread has pushed.

use std::cell::Cell;
use std::ffi::c_int;

// Rust's own thread-locals call `__tls_get_addr`, which is much of a push's cost. A descriptor is
// cheaper, and unlike initial-exec storage it also works in a library that is opened late.
#[cfg(target_arch = "x86_64")]
std::arch::global_asm!(
    ".pushsection .tbss.kernscope_depth, \"awT\", @nobits",
    ".globl kernscope_depth",
    ".hidden kernscope_depth",
    ".type kernscope_depth, @tls_object",
    ".balign 4",
    "kernscope_depth: .zero 4",
    ".popsection",
);

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn with<R>(work: impl FnOnce(&Cell<c_int>) -> R) -> R {
    let depth: *const Cell<c_int>;
    // SAFETY: this is the ABI's sequence, and gives the address of this thread's zeroed word.
    unsafe {
        std::arch::asm!(
            "lea kernscope_depth@tlsdesc(%rip), %rax",
            "call *kernscope_depth@tlscall(%rax)",
            "add %fs:0, %rax",
            out("rax") depth,
            // Before 2.40, glibc's slow path does not keep all the registers that it should.
            clobber_abi("C"),
            options(att_syntax),
        );
        work(&*depth)
    }
}

// On Arm, Rust's own use a descriptor.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub fn with<R>(work: impl FnOnce(&Cell<c_int>) -> R) -> R {
    thread_local! {
        static DEPTH: Cell<c_int> = const { Cell::new(0) };
    }
    DEPTH.with(work)
}
