//! `at::RecordFunction`: what PyTorch shows its observers around each operator.

use std::ffi::{CStr, c_char};

use kernscope_ring::loaded::Library;

use crate::function;
use crate::tensors::Value;

/// Values of `at::RecordScope`.
pub mod scope {
    pub const FUNCTION: u8 = 0;
    pub const BACKWARD: u8 = 1;
    pub const TORCHSCRIPT: u8 = 2;
    /// Only PyTorch's own build tools want it.
    pub const UNOBSERVED: u8 = 3;
    pub const USER: u8 = 7;
    pub const COUNT: usize = 10;
}

/// Over twice the size of any known `RecordFunction`.
const PROBE_WORDS: usize = 128;
/// What the sequence number and the debug handle begin as.
const UNSET: u64 = u64::MAX;

/// The address of a `RecordFunction`.
pub type Call = *const u64;
/// The address of a function that takes a [`Call`] and returns a `unique_ptr`: see [`crate::indirect`].
pub type OnStart = *const ();
pub type OnEnd = unsafe extern "C" fn(Call, usize);

/// `at::RecordFunctionCallback`
#[repr(C)]
struct Observer {
    start: OnStart,
    end: OnEnd,
    sampling_probability: f64,
    scopes: [bool; scope::COUNT],
    needs_inputs: bool,
    /// `needs_outputs`, `needs_ids`, and whatever a later version adds.
    rest: [bool; 93],
}

/// Where a `RecordFunction` has its fields, in words.
pub struct Layout {
    name: unsafe extern "C" fn(Call) -> *const c_char,
    count_inputs: unsafe extern "C" fn(Call) -> usize,
    /// The scope follows it.
    thread: usize,
    /// The inputs' address and length follow it.
    sequence: usize,
    forward_thread: usize,
    is_async: usize,
}

impl Layout {
    /// The size of `StepCallbacks`, which follows the table of methods and ends with the scope's word.
    pub fn observers_words(&self) -> usize {
        self.thread + 1
    }
}

/// Has PyTorch call `start` and `end` around the operators of all threads, unless its layout is unknown.
pub fn observe(torch: Library, start: OnStart, end: OnEnd) -> Result<Layout, String> {
    let wanted = [scope::FUNCTION, scope::BACKWARD, scope::TORCHSCRIPT, scope::USER];
    let scopes = std::array::from_fn(|scope| wanted.contains(&(scope as u8)));
    let observer =
        Observer { start, end, sampling_probability: 1.0, scopes, needs_inputs: true, rest: [false; _] };
    // SAFETY: the names give the types. The probe shows whether PyTorch has read `observer` as we meant it.
    unsafe {
        let add: unsafe extern "C" fn(Observer) -> u64 =
            function(torch, c"_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE")?;
        let remove: unsafe extern "C" fn(u64) = function(torch, c"_ZN2at14removeCallbackEm")?;
        let probe = Probe::find(torch)?;
        let handle = add(observer);
        probe.run([start as u64, end as usize as u64]).ok_or_else(|| {
            remove(handle);
            "this build's RecordFunction has an unknown layout".into()
        })
    }
}

struct Probe {
    construct: unsafe extern "C" fn(*mut u64, u8),
    destroy: unsafe extern "C" fn(*mut u64),
    make_async: unsafe extern "C" fn(*mut u64),
    current_thread: unsafe extern "C" fn() -> u64,
    name: unsafe extern "C" fn(Call) -> *const c_char,
    count_inputs: unsafe extern "C" fn(Call) -> usize,
}

impl Probe {
    fn find(torch: Library) -> Result<Self, String> {
        // SAFETY: the names give the types.
        unsafe {
            Ok(Self {
                construct: function(torch, c"_ZN2at14RecordFunctionC1ENS_11RecordScopeE")?,
                destroy: function(torch, c"_ZN2at14RecordFunctionD1Ev")?,
                make_async: function(torch, c"_ZN2at14RecordFunction9_setAsyncEv")?,
                current_thread: function(torch, c"_ZN2at14RecordFunction15currentThreadIdEv")?,
                name: function(torch, c"_ZNK2at14RecordFunction4nameEv")?,
                count_inputs: function(torch, c"_ZNK2at14RecordFunction10num_inputsEv")?,
            })
        }
    }

    /// Makes a `RecordFunction` that is never started, and so is shown to no observer.
    fn run(&self, callbacks: [u64; 2]) -> Option<Layout> {
        let mut memory = [0u128; PROBE_WORDS / 2];
        let object = memory.as_mut_ptr().cast::<u64>();
        // SAFETY: there is room for the object, which stays in place until it is destroyed.
        unsafe {
            (self.construct)(object, scope::USER);
            let layout = self.examine(object, callbacks);
            (self.destroy)(object);
            layout
        }
    }

    unsafe fn examine(&self, object: *mut u64, callbacks: [u64; 2]) -> Option<Layout> {
        const MARKER: u64 = 0x5EED;
        // SAFETY: `object` has this many words. The one that is changed is put back, and only counted meanwhile.
        unsafe {
            let words = object.cast::<[u64; PROBE_WORDS]>().read();
            let after = |start: usize, is_it: &dyn Fn(u64, u64) -> bool| {
                (start..PROBE_WORDS - 3).find(|&at| is_it(words[at], words[at + 1]))
            };
            let ours = after(0, &|start, end| [start, end] == callbacks)?;
            let (id, scope_with_inputs) = ((self.current_thread)(), u16::from_le_bytes([scope::USER, 1]));
            let thread = after(ours, &|thread, flags| thread == id && flags as u16 == scope_with_inputs)?;
            let sequence = after(thread, &|sequence, inputs| sequence == UNSET && inputs == 0)?;
            let debug_handle = after(sequence + 6, &|handle, _| handle == UNSET)?;
            let (forward_thread, is_async) = (debug_handle - 3, debug_handle - 1);

            object.add(sequence + 2).write(MARKER);
            let counted = (self.count_inputs)(object);
            object.add(sequence + 2).write(words[sequence + 2]);
            (self.make_async)(object);
            let is_proven =
                counted == MARKER as usize && (words[is_async] as u8, *object.add(is_async) as u8) == (0, 1);
            let Self { name, count_inputs, .. } = *self;
            is_proven.then_some(Layout { name, count_inputs, thread, sequence, forward_thread, is_async })
        }
    }
}

/// A `RecordFunction`, during one of its callbacks.
#[derive(Clone, Copy)]
pub struct Running<'a> {
    layout: &'a Layout,
    call: Call,
}

impl<'a> Running<'a> {
    /// # Safety
    /// `call` is what PyTorch has passed to the callback that is running.
    pub unsafe fn new(layout: &'a Layout, call: Call) -> Self {
        Self { layout, call }
    }

    fn word(self, place: usize) -> u64 {
        // SAFETY: the places come from the probe.
        unsafe { self.call.add(place).read() }
    }

    pub fn id(self) -> u64 {
        self.call as u64
    }

    pub fn name(self) -> &'a [u8] {
        // SAFETY: it gives a C string that lasts as long as the object.
        unsafe { (self.layout.name)(self.call).as_ref().map_or(&[], |name| CStr::from_ptr(name).to_bytes()) }
    }

    pub fn scope(self) -> u8 {
        self.word(self.layout.thread + 1) as u8
    }

    /// It ends when some future does, and so encloses nothing.
    pub fn is_async(self) -> bool {
        self.word(self.layout.is_async) as u8 != 0
    }

    /// PyTorch's number for the thread that ran the forward operator, and that thread's number for its autograd node.
    pub fn node(self) -> Option<(u64, u64)> {
        let thread =
            if self.scope() == scope::BACKWARD { self.layout.forward_thread } else { self.layout.thread };
        Some((self.word(thread), self.word(self.layout.sequence))).filter(|&(_, sequence)| sequence != UNSET)
    }

    /// # Safety
    /// The callback is that for the start.
    pub unsafe fn inputs(self) -> &'a [Value] {
        let (start, length) =
            (self.word(self.layout.sequence + 1), self.word(self.layout.sequence + 2) as usize);
        if start == 0 || length == 0 {
            return &[];
        }
        // SAFETY: the caller's promise.
        let (all, own) = unsafe {
            (std::slice::from_raw_parts(start as *const Value, length), (self.layout.count_inputs)(self.call))
        };
        // TorchScript shows its interpreter's whole stack.
        &all[length.saturating_sub(own)..]
    }
}
