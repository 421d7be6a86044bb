//! `execl`, `execlp` and `execle`, which libc does not pass through `execv`.
//!
//! Rust cannot define a variadic function. Here the arguments in registers are pushed below those on
//! the stack, which makes them one list.

use std::ffi::{c_char, c_int};

use crate::{List, execv, execve, execvp};

macro_rules! with_arguments_as_a_list {
    ($($name:ident => $target:path;)+) => {$(
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        unsafe extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!(
                "pop r11",
                "push r9", "push r8", "push rcx", "push rdx", "push rsi",
                "mov rsi, rsp",
                "push r11",
                "call {target}",
                "pop r11",
                "add rsp, 40",
                "push r11",
                "ret",
                target = sym $target,
            );
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!(
                "bti c",
                "stp x29, x30, [sp, #-80]!",
                "mov x29, sp",
                "str x1, [sp, #24]", "stp x2, x3, [sp, #32]", "stp x4, x5, [sp, #48]", "stp x6, x7, [sp, #64]",
                "add x1, sp, #24",
                "bl {target}",
                "ldp x29, x30, [sp], #80",
                "ret",
                target = sym $target,
            );
        }
    )+};
}

with_arguments_as_a_list! {
    execl => execv;
    execlp => execvp;
    execle => exec_with_trailing_environment;
}

unsafe extern "C" fn exec_with_trailing_environment(path: *const c_char, arguments: List) -> c_int {
    // SAFETY: `execle`'s arguments end with a null, and the environment follows it.
    unsafe {
        let count = (0..).take_while(|&place| !(*arguments.add(place)).is_null()).count();
        execve(path, arguments, (*arguments.add(count + 1)).cast())
    }
}
