//! The libraries in this process, those that were opened privately too.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::NonNull;

use crate::forks::{between_forks, make_forks_wait};

/// The ELF note that [`sign_library!`](crate::sign_library) adds: two sizes, a type, and the owner.
pub const SIGNATURE: [u8; 24] = *b"\x0a\0\0\0\0\0\0\0\x01\0\0\0kernscope\0\0\0";

/// Marks a library as ours, where it has a vendor's name and may export nothing more.
#[macro_export]
macro_rules! sign_library {
    () => {
        #[repr(C, align(4))]
        struct Signature([u8; 24]);
        #[used]
        #[unsafe(link_section = ".note.kernscope")]
        static SIGNATURE: Signature = Signature($crate::loaded::SIGNATURE);
    };
}

/// Has `$function`, an `extern "C" fn(usize)`, called with an address in each library that is loaded.
///
/// The C runtime's start-up code calls `__gmon_start__`, if anything in the global scope defines it,
/// before a library's constructors. A program built for gprof defines its own, which comes first.
#[macro_export]
macro_rules! on_library_load {
    ($function:path) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        extern "C" fn __gmon_start__() {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!("mov rdi, [rsp]", "jmp {}", sym $function);
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!("bti c", "mov x0, x30", "b {}", sym $function);
        }
    };
}

/// A loaded library, during [`each`].
pub struct Object<'a>(&'a libc::dl_phdr_info);

impl Object<'_> {
    pub fn path(&self) -> &CStr {
        // SAFETY: the loader's name is null or a C string.
        unsafe { self.0.dlpi_name.as_ref().map_or(c"", |name| CStr::from_ptr(name)) }
    }

    /// Whether its file's name starts with `prefix`.
    pub fn is_named(&self, prefix: &[u8]) -> bool {
        self.path()
            .to_bytes()
            .rsplit(|&byte| byte == b'/')
            .next()
            .is_some_and(|name| name.starts_with(prefix))
    }

    pub fn contains(&self, address: usize) -> bool {
        self.segments(libc::PT_LOAD).any(|(start, bytes)| address.wrapping_sub(start) < bytes)
    }

    pub fn is_ours(&self) -> bool {
        self.segments(libc::PT_NOTE).filter(|&(start, _)| self.contains(start)).any(|(start, bytes)| {
            // SAFETY: the notes are in a loaded segment.
            let notes = unsafe { std::slice::from_raw_parts(start as *const u8, bytes) };
            notes.windows(SIGNATURE.len()).any(|note| note == SIGNATURE)
        })
    }

    /// What is added to the file's own addresses.
    pub fn base(&self) -> usize {
        self.0.dlpi_addr as usize
    }

    /// The address and size of each program header of a kind.
    pub fn segments(&self, kind: u32) -> impl Iterator<Item = (usize, usize)> {
        // SAFETY: the loader gives that many headers.
        let headers = unsafe { std::slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        headers
            .iter()
            .filter(move |header| header.p_type == kind)
            .map(|header| (self.0.dlpi_addr.wrapping_add(header.p_vaddr) as usize, header.p_memsz as usize))
    }
}

/// In the order of loading. `visit` runs under the loader's lock, so it must not open a library.
pub fn each<F: FnMut(&Object)>(mut visit: F) {
    unsafe extern "C" fn one<F: FnMut(&Object)>(
        info: *mut libc::dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes its record, and the argument from below.
        unsafe { (*visit.cast::<F>())(&Object(&*info)) };
        0
    }
    // SAFETY: the callback takes this argument.
    between_forks(|| _ = unsafe { libc::dl_iterate_phdr(Some(one::<F>), (&raw mut visit).cast()) });
}

/// The path of the first library that is `wanted`.
pub fn first(wanted: impl Fn(&Object) -> bool) -> Option<CString> {
    let mut path = None;
    each(|object| {
        if path.is_none() && wanted(object) {
            path = Some(object.path().to_owned());
        }
    });
    path
}

/// A library that stays loaded for good. No failure here is left for the program's next `dlerror`.
#[derive(Clone, Copy)]
pub struct Library(NonNull<c_void>);

impl Library {
    /// A child that was forked in the middle of this would find the library, with no thread-local storage.
    pub fn open(path: &CStr) -> Option<Self> {
        make_forks_wait();
        between_forks(|| Self::open_with(path, 0))
    }

    /// Only if it is loaded already.
    pub fn pin(path: &CStr) -> Option<Self> {
        Self::open_with(path, libc::RTLD_NOLOAD)
    }

    /// As [`Self::pin`], and libraries that are loaded from now on see its symbols.
    pub fn share(path: &CStr) -> Option<Self> {
        Self::open_with(path, libc::RTLD_NOLOAD | libc::RTLD_GLOBAL)
    }

    fn open_with(path: &CStr, flags: c_int) -> Option<Self> {
        // SAFETY: the path is a C string.
        found(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | flags) }).map(Self)
    }

    pub fn symbol(self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: the handle is never closed, and the name is a C string.
        found(unsafe { libc::dlsym(self.0.as_ptr(), name.as_ptr()) })
    }

    /// # Safety
    /// `F` is the function's pointer type.
    pub unsafe fn function<F: Copy>(self, name: &CStr) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<usize>()) };
        // SAFETY: the caller's promise.
        self.symbol(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
    }
}

/// A symbol of the program, or of a library whose symbols are shared.
pub fn global_symbol(name: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: the name is a C string.
    found(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) })
}

fn found(address: *mut c_void) -> Option<NonNull<c_void>> {
    if address.is_null() {
        // SAFETY: it has no preconditions.
        unsafe { libc::dlerror() };
    }
    NonNull::new(address)
}
