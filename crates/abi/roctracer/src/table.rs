//! The functions of `libroctracer64.so.4`, listed once for both the stubs and the core.

use self::types::*;

/// The types that the list names.
pub mod types {
    pub use std::ffi::{c_char, c_int, c_void};

    pub use kernscope_subscribers::ActivityRecord;
    pub use kernscope_subscribers::subscribe::CallbackFunction;

    pub use crate::pool::{Handle, Properties};
}

/// Gives `$user` each function with its result when there is no core. Add new ones only at the end.
#[macro_export]
macro_rules! with_functions {
    ($user:ident) => {
        $user! {
            status::roctracer_error_string() -> *mut c_char = no_core_message();
            names::roctracer_op_string(domain: u32, op: u32, kind: u32) -> *const c_char = c"unknown".as_ptr();
            names::roctracer_op_code(domain: u32, name: *const c_char, op: *mut u32, kind: *mut u32) -> c_int = -1;
            control::roctracer_set_properties(domain: u32, properties: *const c_void) -> c_int = -1;
            control::roctracer_get_timestamp(nanoseconds: *mut u64) -> c_int = -1;
            control::roctracer_start() -> () = ();
            control::roctracer_stop() -> () = ();
            control::roctracer_activity_push_external_correlation_id(id: u64) -> c_int = -1;
            control::roctracer_activity_pop_external_correlation_id(last: *mut u64) -> c_int = -1;
            callbacks::roctracer_enable_op_callback(
                domain: u32, op: u32, function: Option<CallbackFunction>, argument: *mut c_void
            ) -> c_int = -1;
            callbacks::roctracer_enable_domain_callback(
                domain: u32, function: Option<CallbackFunction>, argument: *mut c_void
            ) -> c_int = -1;
            callbacks::roctracer_enable_callback(function: Option<CallbackFunction>, argument: *mut c_void) -> c_int = -1;
            callbacks::roctracer_disable_op_callback(domain: u32, op: u32) -> c_int = -1;
            callbacks::roctracer_disable_domain_callback(domain: u32) -> c_int = -1;
            callbacks::roctracer_disable_callback() -> c_int = -1;
            activity::roctracer_open_pool_expl(properties: *const Properties, pool: *mut Handle) -> c_int = -1;
            activity::roctracer_open_pool(properties: *const Properties) -> c_int = -1;
            activity::roctracer_default_pool_expl(pool: Handle) -> Handle = 0;
            activity::roctracer_default_pool() -> Handle = 0;
            activity::roctracer_close_pool_expl(pool: Handle) -> c_int = -1;
            activity::roctracer_close_pool() -> c_int = -1;
            activity::roctracer_flush_activity_expl(pool: Handle) -> c_int = -1;
            activity::roctracer_flush_activity() -> c_int = -1;
            activity::roctracer_enable_op_activity_expl(domain: u32, op: u32, pool: Handle) -> c_int = -1;
            activity::roctracer_enable_op_activity(domain: u32, op: u32) -> c_int = -1;
            activity::roctracer_enable_domain_activity_expl(domain: u32, pool: Handle) -> c_int = -1;
            activity::roctracer_enable_domain_activity(domain: u32) -> c_int = -1;
            activity::roctracer_enable_activity_expl(pool: Handle) -> c_int = -1;
            activity::roctracer_enable_activity() -> c_int = -1;
            activity::roctracer_disable_op_activity(domain: u32, op: u32) -> c_int = -1;
            activity::roctracer_disable_domain_activity(domain: u32) -> c_int = -1;
            activity::roctracer_disable_activity() -> c_int = -1;
            activity::roctracer_next_record(
                record: *const ActivityRecord, next: *mut *const ActivityRecord
            ) -> c_int = -1;
        }
    };
}

/// What HSA calls in a tool when it starts.
pub type OnLoad = unsafe extern "C" fn(*mut c_void, u64, u64, *const *const c_char) -> bool;

macro_rules! define_table {
    ($($module:ident::$name:ident($($argument:ident: $type:ty),*) -> $result:ty = $_without_core:expr;)*) => {
        /// It starts with its size, and only grows.
        #[repr(C)]
        pub struct Table {
            pub size: usize,
            pub on_load: OnLoad,
            pub on_unload: extern "C" fn(),
            $(pub $name: unsafe extern "C-unwind" fn($($type),*) -> $result,)*
        }

        impl Table {
            pub const fn new(on_load: OnLoad, on_unload: extern "C" fn()) -> Self {
                $(
                    #[allow(unused_unsafe, clippy::unused_unit)]
                    unsafe extern "C-unwind" fn $name($($argument: $type),*) -> $result {
                        // SAFETY: the client follows ROCTracer's rules for its pointers, or passes null.
                        let outcome = unsafe { crate::$module::$name($($argument),*) };
                        crate::status::Outcome::conclude(outcome, stringify!($name))
                    }
                )*
                Self { size: size_of::<Self>(), on_load, on_unload, $($name),* }
            }
        }
    };
}

with_functions!(define_table);
