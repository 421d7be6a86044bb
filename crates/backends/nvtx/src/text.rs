//! NVTX's kinds of text.

use std::ffi::c_void;
use std::hash::BuildHasher;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU32};

use kernscope_collector::record::{Domain, ROCTX_DOMAIN};

pub const ASCII: i32 = 1;
pub const UNICODE: i32 = 2;
pub const REGISTERED: i32 = 3;

/// `wchar_t`
pub type Wide = u32;

/// `nvtxEventAttributes_t`
#[repr(C)]
pub struct Attributes {
    version: u16,
    size: u16,
    category_color_and_payload: [u32; 7],
    message_type: i32,
    message: *const c_void,
}

impl Attributes {
    /// # Safety
    /// `attributes` is null, or has as many bytes as it says.
    #[inline]
    pub unsafe fn message(attributes: *const Self) -> (i32, *const c_void) {
        // SAFETY: the caller's promise.
        unsafe {
            if attributes.is_null() || usize::from((*attributes).size) < size_of::<Self>() {
                return (0, std::ptr::null());
            }
            ((*attributes).message_type, (*attributes).message)
        }
    }
}

/// # Safety
/// `text` is null, or ends with a zero.
pub unsafe fn utf8(text: *const Wide) -> String {
    // SAFETY: the caller's promise.
    let units =
        (0..).map_while(|place| unsafe { text.as_ref().map(|_| *text.add(place)) }.filter(|&unit| unit != 0));
    units.map(|unit| char::from_u32(unit).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

/// What the handle of a domain or a registered string points to. It is never freed.
pub struct Registered {
    pub text: Box<[u8]>,
    pub key: Domain,
    next: AtomicPtr<Registered>,
}

/// Equal texts get one handle: libraries that name the same domain share it, and a program that
/// registers in a loop does not grow. There is no lock, so a fork at any moment is safe.
pub fn register(text: &[u8]) -> &'static Registered {
    const CHAINS: usize = 4096;
    static HEADS: [AtomicPtr<Registered>; CHAINS] = [const { AtomicPtr::new(null_mut()) }; CHAINS];
    static KEYS: AtomicU32 = AtomicU32::new(ROCTX_DOMAIN + 1);

    let mut link = &HEADS[foldhash::fast::FixedState::default().hash_one(text) as usize % CHAINS];
    loop {
        // SAFETY: a linked entry is never freed.
        match unsafe { link.load(Acquire).as_ref() } {
            Some(entry) if *entry.text == *text => return entry,
            Some(entry) => link = &entry.next,
            None => {
                let entry = Registered {
                    text: text.into(),
                    key: KEYS.fetch_add(1, Relaxed),
                    next: AtomicPtr::default(),
                };
                let fresh = Box::into_raw(Box::new(entry));
                if link.compare_exchange(null_mut(), fresh, AcqRel, Acquire).is_err() {
                    // SAFETY: no other thread has seen it.
                    drop(unsafe { Box::from_raw(fresh) });
                }
            }
        }
    }
}

#[test]
fn racing_threads_get_one_handle_for_each_text() {
    let register_all =
        || (0..10_000).map(|number| register(format!("text {number}").as_bytes()).key).collect::<Vec<_>>();
    let [first, second] =
        [(); 2].map(|()| std::thread::spawn(register_all)).map(|thread| thread.join().unwrap());
    assert_eq!(first, second);
    assert_eq!(first.iter().collect::<std::collections::HashSet<_>>().len(), 10_000);
}
