//! The CUPTI functions that we call, behind safe methods.

use std::ffi::{CStr, c_char, c_void};
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use kernscope_collector::TickSource;

use crate::driver::types::{Handle, STREAM_PER_THREAD};
use crate::layout::*;
use crate::library;

/// From CUDA 12.0 to the last 13.x. A new major version may move fields.
const KNOWN_VERSIONS: Range<u32> = 18..140_000;

pub type Callback = unsafe extern "C" fn(*mut c_void, u32, u32, *const c_void);
pub type BufferRequest = unsafe extern "C" fn(*mut *mut u8, *mut usize, *mut usize);
pub type BufferDelivery = unsafe extern "C" fn(*mut c_void, u32, *mut u8, usize, usize);

#[derive(Clone, Copy)]
pub struct Subscriber(usize);

macro_rules! functions {
    ($($field:ident = $symbol:literal ($($argument:ty),*);)+) => {
        #[derive(Clone, Copy)]
        pub struct Cupti {
            pub version: u32,
            pub library: library::Library,
            /// CUDA 12.0 lacks it.
            get_executable_id: Option<unsafe extern "C" fn(Handle, *mut u32) -> u32>,
            $($field: unsafe extern "C" fn($($argument),*) -> u32,)+
        }

        impl Cupti {
            fn resolve(library: library::Library) -> Result<Self, &'static CStr> {
                // SAFETY: the types are those of CUPTI's headers.
                unsafe {
                    let get_executable_id = library.function(c"cuptiGetGraphExecId");
                    Ok(Self { version: 0, library, get_executable_id, $($field: library.function($symbol).ok_or($symbol)?,)+ })
                }
            }
        }
    };
}

functions! {
    get_version = c"cuptiGetVersion" (*mut u32);
    get_result_string = c"cuptiGetResultString" (u32, *mut *const c_char);
    subscribe = c"cuptiSubscribe" (*mut *mut c_void, Callback, *mut c_void);
    enable_callback = c"cuptiEnableCallback" (u32, *mut c_void, u32, u32);
    get_callback_name = c"cuptiGetCallbackName" (u32, u32, *mut *const c_char);
    get_graph_node_id = c"cuptiGetGraphNodeId" (*mut c_void, *mut u64);
    get_stream_id = c"cuptiGetStreamIdEx" (*mut c_void, Handle, u8, *mut u32);
    set_attribute = c"cuptiActivitySetAttribute" (u32, *mut usize, *mut c_void);
    register_clock = c"cuptiActivityRegisterTimestampCallback" (extern "C" fn() -> u64);
    register_buffers = c"cuptiActivityRegisterCallbacks" (BufferRequest, BufferDelivery);
    enable = c"cuptiActivityEnable" (u32);
    disable = c"cuptiActivityDisable" (u32);
    flush_all = c"cuptiActivityFlushAll" (u32);
    get_next_record = c"cuptiActivityGetNextRecord" (*mut u8, usize, *mut *mut u8);
    get_dropped = c"cuptiActivityGetNumDroppedRecords" (*mut c_void, u32, *mut usize);
}

impl Cupti {
    /// Loading it subscribes to nothing.
    pub fn shared() -> Result<&'static Self, String> {
        static SHARED: OnceLock<Cupti> = OnceLock::new();
        SHARED
            .get()
            .map_or_else(|| Self::load(library::open_cupti()?).map(|cupti| SHARED.get_or_init(|| cupti)), Ok)
    }

    pub fn at(path: &std::path::Path) -> Result<Self, String> {
        Self::load(library::Library::open(path, 0)?)
    }

    fn load(library: library::Library) -> Result<Self, String> {
        const CURE: &str = "set KERNSCOPE_CUPTI to the path of a libcupti.so from CUDA 12 or 13";
        let mut cupti = Self::resolve(library)
            .map_err(|symbol| format!("the CUPTI library has no {}; {CURE}", symbol.to_string_lossy()))?;
        // SAFETY: it writes one integer.
        unsafe { (cupti.get_version)(&mut cupti.version) };
        if !KNOWN_VERSIONS.contains(&cupti.version) {
            return Err(format!(
                "CUPTI's API version {} is unknown to this kernscope; {CURE}",
                cupti.version
            ));
        }
        Ok(cupti)
    }

    fn check(&self, step: &str, status: u32) -> Result<(), String> {
        if status == SUCCESS {
            return Ok(());
        }
        Err(format!("{}; check that CUPTI suits this driver and GPU", self.describe(step, status)))
    }

    pub fn describe(&self, step: &str, status: u32) -> String {
        let mut text = null();
        // SAFETY: it writes a pointer to a static C string, or nothing.
        let text = unsafe {
            (self.get_result_string)(status, &mut text);
            text.as_ref().map_or("an error".into(), |text| CStr::from_ptr(text).to_string_lossy())
        };
        format!("CUPTI gave {text} ({status}) at {step}")
    }

    pub fn subscribe(&self, callback: Callback) -> Result<Subscriber, String> {
        let mut handle = null_mut();
        // SAFETY: it writes one pointer.
        match unsafe { (self.subscribe)(&mut handle, callback, null_mut()) } {
            ERROR_MULTIPLE_SUBSCRIBERS => {
                Err("another profiler in the process holds CUPTI, which serves one \
                                               at a time; turn that profiler off"
                    .into())
            }
            status => self.check("cuptiSubscribe", status).map(|()| Subscriber(handle as usize)),
        }
    }

    /// An id that this driver lacks is refused, and would never have been called.
    pub fn enable_callback(&self, subscriber: Subscriber, domain: u32, id: u32) {
        // SAFETY: the handle came from `subscribe`.
        unsafe { (self.enable_callback)(1, subscriber.0 as *mut c_void, domain, id) };
    }

    pub fn callback_name(&self, domain: u32, id: u32) -> Option<&'static str> {
        let mut name = null();
        // SAFETY: it writes a pointer to a static C string, or nothing.
        unsafe {
            (self.get_callback_name)(domain, id, &mut name);
            CStr::from_ptr(name.as_ref()?).to_str().ok()
        }
    }

    /// Zero if it has none.
    ///
    /// # Safety
    /// `node` is a live graph node.
    pub unsafe fn graph_node_id(&self, node: *mut c_void) -> u64 {
        let mut id = 0;
        // SAFETY: the caller's promise.
        unsafe { (self.get_graph_node_id)(node, &mut id) };
        id
    }

    /// As in activity records.
    ///
    /// # Safety
    /// The graph lives.
    pub unsafe fn executable_id(&self, executable: Handle) -> u32 {
        let mut id = 0;
        // SAFETY: the caller's promise.
        self.get_executable_id.map(|get| unsafe { get(executable, &mut id) });
        id
    }

    /// As in activity records.
    ///
    /// # Safety
    /// The context and its stream live.
    pub unsafe fn stream_id(&self, context: *mut c_void, stream: Handle) -> u32 {
        let (mut id, per_thread) = (0, stream == STREAM_PER_THREAD);
        // SAFETY: the caller's promise.
        unsafe {
            (self.get_stream_id)(context, if per_thread { 0 } else { stream }, per_thread.into(), &mut id)
        };
        id
    }

    /// Has CUPTI stamp its records in our ticks, and write them to our buffers.
    pub fn prepare_activity(
        &self,
        ticks: TickSource,
        request: BufferRequest,
        delivery: BufferDelivery,
    ) -> Result<(), String> {
        extern "C" fn counter() -> u64 {
            TickSource::Tsc.now()
        }
        extern "C" fn system() -> u64 {
            TickSource::System.now()
        }
        let clock = if ticks == TickSource::Tsc { counter } else { system };
        let (mut size, mut zeroed) = (1, 1u8);
        // SAFETY: the attribute is one byte, and the callbacks are never unloaded.
        unsafe {
            (self.set_attribute)(ATTRIBUTE_ZEROED_BUFFERS, &mut size, (&raw mut zeroed).cast());
            self.check("cuptiActivityRegisterTimestampCallback", (self.register_clock)(clock))?;
            self.check("cuptiActivityRegisterCallbacks", (self.register_buffers)(request, delivery))
        }
    }

    pub fn set_activity(&self, kinds: &[u32], on: bool) -> Result<(), String> {
        let switch = if on { self.enable } else { self.disable };
        // SAFETY: it takes a plain number.
        kinds.iter().try_for_each(|&kind| self.check("cuptiActivityEnable", unsafe { switch(kind) }))
    }

    /// A forced flush also delivers unfinished records, which then never get their times.
    pub fn flush(&self, forced: bool) {
        // SAFETY: it takes a plain number.
        unsafe { (self.flush_all)(if forced { FLUSH_FORCED } else { 0 }) };
    }

    /// How many were dropped since the last call.
    pub fn dropped_records(&self) -> u64 {
        let mut dropped = 0;
        // SAFETY: it writes one integer.
        unsafe { (self.get_dropped)(null_mut(), 0, &mut dropped) };
        dropped as u64
    }

    /// The size of this version's records of a kind: the step that CUPTI takes over one.
    pub fn record_size(&self, kind: u32) -> Option<usize> {
        let mut scratch = [u64::from(kind) << 32 | u64::from(kind); 512];
        let (size, start) = (size_of_val(&scratch), scratch.as_mut_ptr().cast::<u8>());
        let mut record = null_mut();
        // SAFETY: it reads kinds within `scratch`, and writes one pointer.
        let found = (0..2).all(|_| unsafe { (self.get_next_record)(start, size, &mut record) } == SUCCESS);
        record.addr().checked_sub(start.addr()).filter(|&step| found && step > 0)
    }
}
