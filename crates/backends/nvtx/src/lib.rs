//! NVTX ranges and marks. NVTX is header-only: each library that uses it calls [`initialize`], and
//! gets our functions written into its own table.

mod clients;
mod text;

use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_collector::ranges::{self, DomainRef, c_text};
use kernscope_collector::record::{NVTX_DOMAIN, Record};
use kernscope_collector::{emit, guard};
use kernscope_subscribers::ids::roctx_op;

use crate::text::{Attributes, Registered, Wide, register, utf8};

const CALLBACKS_TABLE: u32 = 1;
const CORE_MODULE: u32 = 1;
const DOMAINS_MODULE: u32 = 5;
/// `NVTX_NO_PUSH_POP_TRACKING`, which is also what an untraced program gets.
const NO_LEVEL: c_int = -2;
/// Keeps our ids apart from ROC-TX's, which count from 1.
static RANGE_IDS: AtomicU64 = AtomicU64::new(1 << 62);

#[repr(C)]
pub struct CallbacksTable {
    size: usize,
    get_module_table: Option<unsafe extern "C" fn(u32, *mut *const *mut usize, *mut u32) -> c_int>,
}

pub type GetExportTable = unsafe extern "C" fn(u32) -> *const CallbacksTable;

/// `InitializeInjectionNvtx2`. False leaves NVTX as it is in an untraced program.
///
/// # Safety
/// `get_export_table` is NVTX's.
pub unsafe fn initialize(get_export_table: GetExportTable) -> bool {
    macro_rules! slots {
        ($($slot:literal => $function:expr,)+) => { [$(($slot, $function as *const () as usize),)+] };
    }
    let core = slots! {
        1 => mark::<Attributes>, 2 => mark::<c_char>, 3 => mark::<Wide>,
        4 => start::<Attributes>, 5 => start::<c_char>, 6 => start::<Wide>, 7 => end,
        8 => push::<Attributes>, 9 => push::<c_char>, 10 => push::<Wide>, 11 => pop,
        14 => name_thread::<c_char>, 15 => name_thread::<Wide>,
    };
    let domains = slots! {
        1 => domain_mark, 2 => domain_start, 3 => domain_end, 4 => domain_push, 5 => domain_pop,
        10 => register_string::<c_char>, 11 => register_string::<Wide>,
        12 => create_domain::<c_char>, 13 => create_domain::<Wide>,
    };
    // SAFETY: the caller's promise. A module's table has pointers to slots, up to and including `last`.
    unsafe {
        let table = get_export_table(CALLBACKS_TABLE)
            .as_ref()
            .filter(|table| table.size >= size_of::<CallbacksTable>());
        let Some(get_module_table) = table.and_then(|table| table.get_module_table) else { return false };
        for (module, functions) in [(CORE_MODULE, &core[..]), (DOMAINS_MODULE, &domains[..])] {
            let (mut slots, mut last) = (std::ptr::null(), 0);
            if get_module_table(module, &mut slots, &mut last) == 0 || slots.is_null() {
                continue;
            }
            for &(index, address) in functions.iter().filter(|&&(index, _)| index <= last as usize) {
                if let Some(slot) = (*slots.add(index)).as_mut() {
                    *slot = address;
                }
            }
        }
    }
    true
}

/// The three forms in which NVTX takes a message.
trait Message {
    /// # Safety
    /// `message` is null or valid, as NVTX asks of its callers.
    unsafe fn read<R>(message: *const Self, then: impl FnOnce(&[u8]) -> R) -> R;
}

impl Message for c_char {
    #[inline]
    unsafe fn read<R>(message: *const Self, then: impl FnOnce(&[u8]) -> R) -> R {
        // SAFETY: the caller's promise.
        then(unsafe { c_text(message) })
    }
}

impl Message for Wide {
    unsafe fn read<R>(message: *const Self, then: impl FnOnce(&[u8]) -> R) -> R {
        // SAFETY: the caller's promise.
        then(unsafe { utf8(message) }.as_bytes())
    }
}

impl Message for Attributes {
    #[inline]
    unsafe fn read<R>(attributes: *const Self, then: impl FnOnce(&[u8]) -> R) -> R {
        // SAFETY: the caller's promise; a registered string's handle is one of ours.
        unsafe {
            match Attributes::message(attributes) {
                (text::ASCII, message) => c_char::read(message.cast(), then),
                (text::UNICODE, message) => Wide::read(message.cast(), then),
                (text::REGISTERED, handle) => {
                    then(handle.cast::<Registered>().as_ref().map_or(&[], |string| &string.text))
                }
                _ => then(&[]),
            }
        }
    }
}

/// A null handle is the default domain.
type Domain = Option<&'static Registered>;

fn domain_ref(domain: Domain) -> DomainRef<'static> {
    domain.map_or(DomainRef::Builtin(NVTX_DOMAIN), |domain| DomainRef::Named(domain.key, &domain.text))
}

/// Reads the program's message, and hands it to `then`.
#[inline]
fn with_message<M: Message, R>(message: *const M, then: impl FnOnce(&[u8]) -> R) -> Option<R> {
    // SAFETY: every caller passes on what NVTX's caller gave.
    guard(|| unsafe { M::read(message, then) })
}

fn start_in<M: Message>(domain: Domain, message: *const M) -> u64 {
    let id = RANGE_IDS.fetch_add(1, Relaxed);
    with_message(message, |text| {
        ranges::start(domain_ref(domain), id, text);
        clients::show(roctx_op::START, Some(text), id)
    });
    id
}

#[inline(always)]
fn mark_in<M: Message>(domain: Domain, message: *const M) {
    with_message(message, |text| {
        ranges::mark(domain_ref(domain), text);
        clients::show(roctx_op::MARK, Some(text), 0)
    });
}

#[inline(always)]
fn push_in<M: Message>(domain: Domain, message: *const M) -> c_int {
    with_message(message, |text| {
        ranges::push(domain_ref(domain), text);
        clients::show(roctx_op::PUSH, Some(text), 0)
    });
    NO_LEVEL
}

extern "C" fn mark<M: Message>(message: *const M) {
    mark_in(None, message);
}

extern "C" fn start<M: Message>(message: *const M) -> u64 {
    start_in(None, message)
}

extern "C" fn end(id: u64) {
    ranges::stop(id);
    clients::show(roctx_op::STOP, None, id);
}

extern "C" fn push<M: Message>(message: *const M) -> c_int {
    push_in(None, message)
}

extern "C" fn pop() -> c_int {
    domain_pop(None)
}

extern "C" fn name_thread<M: Message>(thread: u32, name: *const M) {
    with_message(name, |name| emit(Record::ThreadName { thread, name }));
}

extern "C" fn domain_mark(domain: Domain, message: *const Attributes) {
    mark_in(domain, message);
}

extern "C" fn domain_start(domain: Domain, message: *const Attributes) -> u64 {
    start_in(domain, message)
}

extern "C" fn domain_end(_: Domain, id: u64) {
    end(id);
}

extern "C" fn domain_push(domain: Domain, message: *const Attributes) -> c_int {
    push_in(domain, message)
}

extern "C" fn domain_pop(domain: Domain) -> c_int {
    ranges::pop(domain.map_or(NVTX_DOMAIN, |domain| domain.key));
    clients::show(roctx_op::POP, None, 0);
    NO_LEVEL
}

extern "C" fn register_string<M: Message>(_: *const c_void, text: *const M) -> Option<&'static Registered> {
    with_message(text, register)
}

extern "C" fn create_domain<M: Message>(name: *const M) -> Domain {
    with_message(name, register)
}
