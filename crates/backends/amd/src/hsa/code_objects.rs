//! Executables: the names of their kernels, and the events of loading and unloading them.

use std::sync::{Arc, Mutex};

use kernscope_collector::{guard, locked};
use kernscope_subscribers::ids::hsa_event::{CODEOBJ, KSYMBOL};

use super::measure::Loaded;
use super::table::{SUCCESS, Slots, Status, call, wrap};
use super::{Hsa, events};

const SYMBOL_KIND: u32 = 0;
const SYMBOL_NAME_LENGTH: u32 = 1;
const SYMBOL_NAME: u32 = 2;
const SYMBOL_KERNEL_OBJECT: u32 = 22;
const KIND_KERNEL: u32 = 1;
const DESCRIPTOR_SUFFIX: &[u8] = b".kd";

const LOADER_EXTENSION: u16 = 0x201;
const OBJECT_AGENT: u32 = 3;
const OBJECT_STORAGE_TYPE: u32 = 4;
const OBJECT_MEMORY_BASE: u32 = 5;
const OBJECT_MEMORY_SIZE: u32 = 6;
const OBJECT_FILE: u32 = 7;
const OBJECT_LOAD_DELTA: u32 = 8;
const OBJECT_LOAD_BASE: u32 = 9;
const OBJECT_LOAD_SIZE: u32 = 10;
const OBJECT_URI_LENGTH: u32 = 11;
const OBJECT_URI: u32 = 12;
const STORED_IN_FILE: u32 = 1;
const STORED_IN_MEMORY: u32 = 2;

/// `hsa_ven_amd_loader_1_01_pfn_t`
#[derive(Default)]
#[repr(C)]
struct Loader {
    host_address: Option<unsafe extern "C" fn(u64, &mut u64) -> Status>,
    other_queries: [usize; 2],
    iterate: Option<unsafe extern "C" fn(u64, Visit, &mut Vec<u64>) -> Status>,
    get_info: Option<unsafe extern "C" fn(u64, u32, *mut ()) -> Status>,
}

impl Loader {
    fn get() -> Self {
        let mut loader = Self::default();
        // SAFETY: the runtime fills no more of the table than its size.
        unsafe {
            call!(hsa_system_get_major_extension_table(
                LOADER_EXTENSION,
                1,
                size_of::<Self>(),
                &raw mut loader
            ))
        };
        loader
    }
}

/// Where the host can read what is loaded at `address` on a device.
pub fn host_address(address: u64) -> Option<u64> {
    let mut host = 0;
    // SAFETY: the loader only looks the address up.
    (address != 0 && unsafe { Loader::get().host_address?(address, &mut host) } == SUCCESS && host != 0)
        .then_some(host)
}

type Visit = unsafe extern "C" fn(u64, u64, &mut Vec<u64>) -> Status;

/// `hsa_evt_data_t.codeobj`
#[derive(Default)]
#[repr(C)]
struct CodeObject {
    storage_type: u32,
    storage_file: i32,
    memory_base: u64,
    memory_size: u64,
    load_base: u64,
    load_size: u64,
    load_delta: u64,
    uri_length: u32,
    uri: usize,
    unload: i32,
}

/// `hsa_evt_data_t.ksymbol`
#[repr(C)]
struct KernelSymbol {
    object: u64,
    name: *const u8,
    name_length: u32,
    unload: i32,
}

/// By the address of each kernel's descriptor.
#[derive(Default)]
pub struct Kernels(Mutex<foldhash::HashMap<u64, Arc<[u8]>>>);

impl Kernels {
    pub fn name(&self, object: u64) -> Option<Arc<[u8]>> {
        locked(&self.0).get(&object).cloned()
    }
}

pub fn wrap(slots: &Slots) {
    wrap!(slots; hsa_executable_freeze, hsa_executable_destroy);
}

unsafe extern "C-unwind" fn hsa_executable_freeze(executable: u64, options: u64) -> Status {
    // SAFETY: the arguments are the program's.
    let status = unsafe { call!(hsa_executable_freeze(executable, options)) };
    if status == SUCCESS {
        report(executable, false);
    }
    status
}

unsafe extern "C-unwind" fn hsa_executable_destroy(executable: u64) -> Status {
    report(executable, true);
    // SAFETY: the argument is the program's.
    unsafe { call!(hsa_executable_destroy(executable)) }
}

/// The loader holds a lock while it iterates, so clients are told only afterwards.
fn report(executable: u64, unloading: bool) {
    let Some(hsa) = Hsa::running() else { return };
    for (object, uri, agent) in guard(|| objects_of(executable)).unwrap_or_default() {
        let CodeObject {
            memory_base: image,
            memory_size: image_bytes,
            load_base: address,
            load_size: loaded_bytes,
            ..
        } = object;
        events::tell(CODEOBJ, CodeObject { uri: uri.as_ptr() as usize, unload: unloading.into(), ..object });
        if !unloading {
            let loaded = Loaded { agent, uri, image, image_bytes, address, loaded_bytes };
            guard(|| hsa.measuring.loaded(hsa, executable, loaded));
        }
    }
    if unloading {
        guard(|| hsa.measuring.unloading(hsa, executable));
    }
    for (object, mut name) in guard(|| kernels_of(executable)).unwrap_or_default() {
        if unloading {
            locked(&hsa.kernels.0).remove(&object);
        } else {
            locked(&hsa.kernels.0)
                .insert(object, name.strip_suffix(DESCRIPTOR_SUFFIX).unwrap_or(&name).into());
        }
        let name_length = name.len() as u32;
        name.push(0);
        events::tell(
            KSYMBOL,
            KernelSymbol { object, name: name.as_ptr(), name_length, unload: unloading.into() },
        );
    }
}

unsafe extern "C" fn collect(_: u64, handle: u64, handles: &mut Vec<u64>) -> Status {
    handles.push(handle);
    SUCCESS
}

fn kernels_of(executable: u64) -> Vec<(u64, Vec<u8>)> {
    let mut symbols = Vec::<u64>::new();
    // SAFETY: the runtime checks the handle, and the callback takes this data.
    unsafe { call!(hsa_executable_iterate_symbols(executable, collect as *const (), &raw mut symbols)) };
    let kernel = |symbol: u64| {
        let (mut kind, mut length, mut object) = (0u32, 0u32, 0u64);
        // SAFETY: each place has its attribute's size.
        unsafe {
            call!(hsa_executable_symbol_get_info(symbol, SYMBOL_KIND, &raw mut kind));
            if kind != KIND_KERNEL {
                return None;
            }
            call!(hsa_executable_symbol_get_info(symbol, SYMBOL_KERNEL_OBJECT, &raw mut object));
            call!(hsa_executable_symbol_get_info(symbol, SYMBOL_NAME_LENGTH, &raw mut length));
            let mut name = vec![0u8; length as usize + 1];
            call!(hsa_executable_symbol_get_info(symbol, SYMBOL_NAME, name.as_mut_ptr()));
            name.pop();
            Some((object, name))
        }
    };
    symbols.into_iter().filter_map(kernel).collect()
}

/// Each with its URI, as a C string, and its agent.
fn objects_of(executable: u64) -> Vec<(CodeObject, Vec<u8>, u64)> {
    let (loader, mut handles) = (Loader::get(), Vec::new());
    // SAFETY: each place has its attribute's size.
    unsafe {
        let (Some(iterate), Some(get)) = (loader.iterate, loader.get_info) else { return Vec::new() };
        iterate(executable, collect, &mut handles);
        let describe = |handle| {
            let mut object = CodeObject { storage_file: -1, ..Default::default() };
            get(handle, OBJECT_STORAGE_TYPE, (&raw mut object.storage_type).cast());
            if object.storage_type == STORED_IN_FILE {
                get(handle, OBJECT_FILE, (&raw mut object.storage_file).cast());
            } else if object.storage_type == STORED_IN_MEMORY {
                get(handle, OBJECT_MEMORY_BASE, (&raw mut object.memory_base).cast());
                get(handle, OBJECT_MEMORY_SIZE, (&raw mut object.memory_size).cast());
            }
            get(handle, OBJECT_LOAD_BASE, (&raw mut object.load_base).cast());
            get(handle, OBJECT_LOAD_SIZE, (&raw mut object.load_size).cast());
            get(handle, OBJECT_LOAD_DELTA, (&raw mut object.load_delta).cast());
            get(handle, OBJECT_URI_LENGTH, (&raw mut object.uri_length).cast());
            let mut uri = vec![0u8; object.uri_length as usize + 1];
            get(handle, OBJECT_URI, uri.as_mut_ptr().cast());
            let mut agent = 0u64;
            get(handle, OBJECT_AGENT, (&raw mut agent).cast());
            (object, uri, agent)
        };
        handles.into_iter().map(describe).collect()
    }
}
