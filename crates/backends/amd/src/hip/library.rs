//! Finding HIP among the loaded libraries, even where it was opened privately or renamed.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const STEM: &str = "libamdhip64";
const DT_STRTAB: usize = 5;
const DT_SONAME: usize = 14;

/// Never closed.
pub struct Library {
    handle: usize,
    path: CString,
    soname: String,
    writable: Vec<Range<usize>>,
}

impl Library {
    pub fn find() -> Option<Self> {
        let mut found = None::<Self>;
        // SAFETY: `inspect` takes this type of data, and the path is a C string.
        unsafe {
            kernscope_ring::forks::between_forks(|| {
                libc::dl_iterate_phdr(Some(inspect), (&raw mut found).cast());
            });
            let library = found?;
            let handle = libc::dlopen(library.path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            libc::dlerror();
            (!handle.is_null()).then_some(Self { handle: handle as usize, ..library })
        }
    }

    /// # Safety
    /// `F` is the function's pointer type.
    pub unsafe fn function<F: Copy>(&self, name: &CStr) -> Option<F> {
        // SAFETY: the handle is open, and the caller vouches for the type.
        unsafe {
            let address = libc::dlsym(self.handle as *mut c_void, name.as_ptr());
            // The failure must not be what the program next reads from `dlerror`.
            libc::dlerror();
            (!address.is_null()).then(|| std::mem::transmute_copy(&address))
        }
    }

    pub fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(self.path.to_bytes()))
    }

    /// The leading numbers of its version. Asking HIP itself would deadlock while it starts.
    pub fn version(&self) -> Vec<u32> {
        let file = self.path().canonicalize().unwrap_or_default();
        let from_file = version_in(&file.file_name().unwrap_or_default().to_string_lossy());
        let from_soname = version_in(&self.soname);
        if from_file.starts_with(&from_soname) { from_file } else { from_soname }
    }

    pub fn words_holding(&self, value: usize) -> Vec<&'static AtomicUsize> {
        const WORD: usize = size_of::<usize>();
        let addresses = self
            .writable
            .iter()
            .flat_map(|part| (part.start.next_multiple_of(WORD)..part.end / WORD * WORD).step_by(WORD));
        // SAFETY: they are aligned, and mapped for as long as the library is.
        let words = addresses.map(|address| unsafe { &*(address as *const AtomicUsize) });
        words.filter(|word| word.load(Relaxed) == value).collect()
    }
}

fn version_in(name: &str) -> Vec<u32> {
    let numbers = name.split_once(".so.").unwrap_or_default().1;
    numbers.split('.').map_while(|number| number.parse().ok()).collect()
}

unsafe extern "C" fn inspect(info: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
    // SAFETY: the loader passes its record of a mapped object, and `Library::find` the data.
    unsafe {
        let info = &*info;
        let path = info.dlpi_name.as_ref().map_or(c"", |name| CStr::from_ptr(name));
        let name = path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        if !name.starts_with(STEM.as_bytes()) {
            return 0;
        }
        let base = info.dlpi_addr as usize;
        let segments = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
        let span = |part: &libc::Elf64_Phdr| {
            base + part.p_vaddr as usize..base + (part.p_vaddr + part.p_memsz) as usize
        };
        let dynamic = segments.iter().find(|part| part.p_type == libc::PT_DYNAMIC);
        let writable =
            segments.iter().filter(|part| part.p_type == libc::PT_LOAD && part.p_flags & libc::PF_W != 0);
        *found.cast::<Option<Library>>() = Some(Library {
            handle: 0,
            path: path.into(),
            soname: dynamic.and_then(|part| soname(base, span(part))).unwrap_or_default(),
            writable: writable.map(span).collect(),
        });
    }
    1
}

/// # Safety
/// `dynamic` is the dynamic section of an object that is loaded at `base`.
unsafe fn soname(base: usize, dynamic: Range<usize>) -> Option<String> {
    // SAFETY: the caller's promise.
    unsafe {
        let entries = std::slice::from_raw_parts(dynamic.start as *const [usize; 2], dynamic.len() / 16);
        let value = |tag| {
            entries
                .iter()
                .take_while(|entry| entry[0] != 0)
                .find(|entry| entry[0] == tag)
                .map(|entry| entry[1])
        };
        let strings = value(DT_STRTAB)?;
        // The loader relocates the entry only where the section is writable.
        let strings = if strings < base { base + strings } else { strings };
        Some(CStr::from_ptr((strings + value(DT_SONAME)?) as *const c_char).to_string_lossy().into())
    }
}

#[test]
fn versions_are_read_from_names() {
    assert_eq!(version_in("libamdhip64.so.6.3.42134-9a63ab0"), [6, 3]);
    assert_eq!(version_in("libamdhip64-1f2e.so.7"), [7]);
    assert_eq!(version_in("libamdhip64.so"), [0; 0]);
}
