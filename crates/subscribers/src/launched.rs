//! The name of the kernel that a twin has launched, for a client that asks in the call's exit callback.
//!
//! HIP's arguments hold only a handle, and a client cannot tell which runtime's it is.

use std::cell::Cell;

type Namer<'a> = &'a dyn Fn() -> Option<Vec<u8>>;

thread_local! {
    static NAMER: Cell<Option<Namer<'static>>> = const { Cell::new(None) };
}

/// Runs `exit`, during which [`kernel_name`] asks `namer`.
#[inline]
pub fn naming_kernel(namer: Namer, exit: impl FnOnce()) {
    struct Restore(Option<Namer<'static>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            NAMER.set(self.0);
        }
    }
    // SAFETY: `Restore` takes the reference back before its lifetime ends, even on a panic.
    let _restore =
        Restore(NAMER.replace(Some(unsafe { std::mem::transmute::<Namer, Namer<'static>>(namer) })));
    exit();
}

/// Empty if the call launched no kernel. `None` outside [`naming_kernel`].
pub fn kernel_name() -> Option<Vec<u8>> {
    Some(NAMER.get()?().unwrap_or_default())
}
