//! AMD's ROCProfiler v2 interface, over `kernscope_subscribers` and `kernscope_measure`.
//!
//! ```text
//! back ends ─► listener ─► the active run: api_trace, dispatches ─┬─► Buffer ─► the client's callback
//! measure, telemetry ─► measured ─────────────────────────────────┘
//! ```
//!
//! It is linked only into `libkernscope.so`. `librocprofiler64.so.2` jumps here through a [`Table`].

mod agents;
mod api_trace;
mod arguments;
mod buffer;
mod buffers;
mod choice;
mod clock;
mod dispatches;
mod filters;
mod ids;
mod kernels;
mod lifecycle;
mod listener;
mod measured;
mod operations;
mod property;
mod queues;
mod report;
mod run;
mod sessions;

use kernscope_collector::guard;
pub use kernscope_rocprofiler_types::Table;
use kernscope_rocprofiler_types::*;
pub use listener::listen;
pub use measured::JOIN_RUNNING_RUNTIMES;

macro_rules! define_table {
    ($($module:ident::$name:ident($($argument:ident: $type:ty),*);)*) => {
        pub const fn table(on_load: OnLoad, on_unload: extern "C" fn()) -> Table {
            $(
                #[allow(unused_unsafe)]
                unsafe extern "C" fn $name($($argument: $type),*) -> Status {
                    report::forget_reason();
                    // SAFETY: the client follows the header's rules for its pointers, or passes null.
                    let outcome = guard(|| unsafe { crate::$module::$name($($argument),*) });
                    outcome.unwrap_or(Err(Error::Failed)).map_or_else(|error| error as Status, |()| 0)
                }
            )*
            Table { size: size_of::<Table>(), on_load, on_unload, tool_text: report::tool_text, $($name),* }
        }
    };
}

with_functions!(define_table);
