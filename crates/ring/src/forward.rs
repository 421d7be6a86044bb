//! Exported functions that pass each call on to another library's function of the same name.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use crate::loaded::Library;

/// Where one function is, once it has been found.
pub struct Address(AtomicPtr<c_void>);

impl Address {
    pub const fn unknown() -> Self {
        Self(AtomicPtr::new(null_mut()))
    }

    /// `name` ends in a zero. The result is null while the library or the function is missing.
    #[inline(always)]
    pub fn get(&self, library: fn() -> Option<Library>, name: &str) -> *mut c_void {
        let address = self.0.load(Acquire);
        if address.is_null() { self.look_up(library, name) } else { address }
    }

    /// Asks the library itself, since the global scope may well give our own function of that name.
    #[cold]
    fn look_up(&self, library: fn() -> Option<Library>, name: &str) -> *mut c_void {
        let name = CStr::from_bytes_with_nul(name.as_bytes()).unwrap_or_default();
        let address = library().and_then(|library| library.symbol(name));
        let address = address.map_or(null_mut(), |address| address.as_ptr());
        self.0.store(address, Release);
        address
    }
}

/// `$library` is an `Option<Library>`, whose functions have these types. Without it, each gives zero.
#[macro_export]
macro_rules! forward_functions {
    (to $library:expr; $($name:ident($($argument:ident: $type:ty)?) -> $result:ty;)*) => {$(
        #[allow(clippy::unused_unit)]
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($argument: $type)?) -> $result {
            type Function = unsafe extern "C-unwind" fn($($type)?) -> $result;
            static ADDRESS: $crate::forward::Address = $crate::forward::Address::unknown();
            let address = ADDRESS.get(|| $library, concat!(stringify!($name), "\0"));
            // SAFETY: the other library's function has the same type, and the argument is the program's.
            unsafe {
                let function = std::mem::transmute::<*mut std::ffi::c_void, Option<Function>>(address);
                function.map(|function| function($($argument)?)).unwrap_or_default()
            }
        }
    )*};
}
