//! Showing calls to ROCTracer clients, on the program's threads.
//!
//! Only a thread's outermost call with a twin is shown: `cudaMemcpy` is one `hipMemcpy`, whatever
//! driver calls it makes. Their work is charged to it.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, c_char};

use kernscope_subscribers::launched::naming_kernel;
use kernscope_subscribers::profiler::Ticket;
use kernscope_twins::cuda::Twin;
use kernscope_twins::{Launch, TwinCall};

use crate::Cuda;
use crate::callbacks::widen;
use crate::client_clock::Anchor;
use crate::functions::{ByCallback, Role};
use crate::launches::Launches;
use crate::layout::CallbackData;

/// The domain, callback id and correlation id of a call.
type CallKey = (u32, u32, u32);

/// Has no destructor, so exit handlers can make calls.
struct Outermost {
    key: Cell<Option<CallKey>>,
    /// The client's id for it, while the call itself runs.
    correlation: Cell<u64>,
    /// CUPTI's symbol of the kernel that it has launched, or null.
    kernel: Cell<*const c_char>,
    /// Touched only by the call that set `key`.
    shown: UnsafeCell<Option<TwinCall>>,
}

thread_local! {
    /// That of the kernel launch that this thread is in.
    static TICKET: Cell<Option<Ticket>> = const { Cell::new(None) };
    static OUTERMOST: Outermost =
        const { Outermost { key: Cell::new(None), correlation: Cell::new(0), kernel: Cell::new(std::ptr::null()), shown: UnsafeCell::new(None) } };
}

/// The launch that this thread is in was refused, or captured into a graph.
pub fn launch_starts_no_kernel() {
    TICKET.take().inspect(|ticket| ticket.return_number());
}

pub struct Clients {
    pub twins: ByCallback<Twin>,
    /// Precedes all work that a client wants.
    pub first_anchor: Anchor,
    pub launches: Launches,
}

impl Clients {
    pub fn new(cuda: &Cuda) -> Self {
        Self {
            twins: ByCallback::new(&cuda.cupti, |_, name| Twin::of(name)),
            first_anchor: Anchor::now(cuda.process.tick_source()),
            launches: Launches::default(),
        }
    }

    /// # Safety
    /// `call` is CUPTI's, for this domain and id.
    #[inline(never)]
    pub unsafe fn on_enter(&self, cuda: &Cuda, domain: u32, id: u32, call: &CallbackData) {
        OUTERMOST.with(|outermost| {
            if let Some(twin) = self.twins.get(domain, id).filter(|_| outermost.key.get().is_none()) {
                outermost.key.set(Some((domain, id, call.correlation)));
                outermost.kernel.take();
                // SAFETY: this call set the key, and the parameters are CUPTI's for it.
                let shown = unsafe {
                    *outermost.shown.get() =
                        TwinCall::new(twin.function, || twin.translate(call.parameters.cast()));
                    &mut *outermost.shown.get()
                };
                if let Some(shown) = shown {
                    shown.enter();
                    outermost.correlation.set(shown.correlation());
                }
            }
            let role = cuda.functions.role(domain, id);
            if role == Some(Role::LaunchKernel) && outermost.key.get().is_some() {
                outermost.kernel.set(call.symbol_name);
            }
            if let Some(Role::LaunchKernel | Role::LaunchGraph | Role::Copy) = role
                && let Some(mut launch) = Launch::now(outermost.correlation.get())
            {
                // The thread that enabled records may not have turned activity on yet.
                if !cuda.activity.is_on() {
                    cuda.dormancy.wake_for_work(cuda);
                }
                if role == Some(Role::LaunchKernel) {
                    launch = launch.numbered();
                    TICKET.set(launch.ticket);
                }
                self.launches.add(widen(call.correlation), launch);
            }
        });
    }

    /// # Safety
    /// As for [`Self::on_enter`].
    #[inline(never)]
    pub unsafe fn on_exit(&self, role: Option<Role>, domain: u32, id: u32, call: &CallbackData) {
        if role == Some(Role::LaunchKernel) {
            // SAFETY: a launch gives a status.
            match unsafe { call.result.as_ref() } {
                None | Some(0) => TICKET.set(None),
                Some(_) => launch_starts_no_kernel(),
            }
        }
        OUTERMOST.with(|outermost| {
            if outermost.key.get() == Some((domain, id, call.correlation)) {
                outermost.correlation.set(0);
                let kernel = outermost.kernel.take();
                // SAFETY: a symbol lasts as long as its kernel's module.
                let name =
                    || (!kernel.is_null()).then(|| unsafe { CStr::from_ptr(kernel) }.to_bytes().into());
                // SAFETY: this call set the key.
                if let Some(shown) = unsafe { &mut *outermost.shown.get() } {
                    naming_kernel(&name, || shown.exit());
                }
                outermost.key.set(None);
            }
        });
    }
}
