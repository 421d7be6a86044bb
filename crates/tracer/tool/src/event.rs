//! Events that own everything they point to, so that they can wait for the plugin.

use std::ffi::{CStr, CString, c_char};

use kernscope_ring::linkage::CoreTable;
use kernscope_subscribers::ids::device_op;
use kernscope_subscribers::{ActivityRecord, domain};
use kernscope_tracer_calls::{Field, Kind, ROCTX_ID, ROCTX_MESSAGE, Signature};

use crate::{launches, threads};

/// The correlation id and the phase, with which every API's data starts.
const HEAD_BYTES: usize = 12;
/// `PATH_MAX`. HIP's string arguments are names of files and symbols.
const LONGEST_ARGUMENT: usize = 4096;

pub enum Event {
    /// `data` is the start of the domain's struct, as far as this op uses it.
    Callback {
        record: ActivityRecord,
        data: Vec<u8>,
        strings: Strings,
    },
    Activity {
        records: Vec<ActivityRecord>,
        strings: Strings,
    },
    Line {
        file: &'static CStr,
        text: CString,
    },
}

#[derive(Default)]
pub struct Strings(Vec<CString>);

impl Strings {
    /// Gives an address that is good for as long as `self` is.
    fn keep(&mut self, text: CString) -> u64 {
        self.0.push(text);
        self.0.last().map_or(0, |text| text.as_ptr() as u64)
    }

    unsafe fn copy(&mut self, address: u64) -> u64 {
        // SAFETY: callers pass zero, or the address of a C string.
        if address == 0 { 0 } else { self.keep(unsafe { CStr::from_ptr(address as *const c_char) }.into()) }
    }

    fn bytes(&self) -> usize {
        self.0.iter().map(|text| size_of::<CString>() + text.count_bytes()).sum()
    }
}

impl Event {
    pub fn line(file: &'static CStr, text: String) -> Self {
        Self::Line { file, text: CString::new(text).unwrap_or_default() }
    }

    /// # Safety
    /// `data` is a `roctx_api_data_t`.
    pub unsafe fn annotation(record: ActivityRecord, data: *const u8) -> Self {
        let mut strings = Strings::default();
        // SAFETY: the caller's promise.
        unsafe {
            let mut data = std::slice::from_raw_parts(data, ROCTX_ID.range().end).to_vec();
            let message = strings.copy(ROCTX_MESSAGE.word(&data));
            store(&mut data, ROCTX_MESSAGE, message);
            Self::Callback { record, data, strings }
        }
    }

    /// # Safety
    /// `source` is the API data of the record's domain and op.
    pub unsafe fn call(mut record: ActivityRecord, source: *const u8, core: Option<&CoreTable>) -> Self {
        let signature = Signature::of(record.domain, record.op);
        let mut data = vec![0; signature.map_or(HEAD_BYTES, |signature| signature.extent)];
        let mut strings = Strings::default();
        // SAFETY: the caller's promise. Only fields that the runtime has written are read.
        unsafe {
            let mut copy = |range: std::ops::Range<usize>| {
                data[range.clone()]
                    .copy_from_slice(std::slice::from_raw_parts(source.add(range.start), range.len()));
            };
            copy(0..HEAD_BYTES);
            if let Some(signature) = signature {
                let fields = signature.arguments.iter().map(|argument| argument.field);
                fields.chain(signature.result).map(Field::range).for_each(copy);
            }
        }
        for argument in signature.iter().flat_map(|signature| &signature.arguments) {
            let address = argument.field.word(&data);
            if argument.field.kind == Kind::Text && address != 0 {
                let text = read_string(address);
                if let Some(first) = argument.pointee {
                    data[first.offset] = text.as_bytes_with_nul()[0];
                }
                store(&mut data, argument.field, strings.keep(text));
            } else if let Some(pointee) = argument.pointee.filter(|_| address != 0) {
                read_memory(address, &mut data[pointee.range()]);
            }
        }
        let kernel = signature.and_then(|signature| launches::kernel_name(core, signature, &data));
        record.payload = kernel.map_or(0, |name| strings.keep(name));
        Self::Callback { record, data, strings }
    }

    /// # Safety
    /// The payload of each dispatch is null or a kernel's name.
    pub unsafe fn activity(records: &[ActivityRecord]) -> Self {
        let (mut records, mut strings) = (records.to_vec(), Strings::default());
        for record in &mut records {
            if (record.domain, record.op) == (domain::HIP_OPS, device_op::DISPATCH) {
                // SAFETY: the caller's promise.
                record.payload = unsafe { strings.copy(record.payload) };
            }
        }
        Self::Activity { records, strings }
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Callback { .. } => 1,
            Self::Activity { records, .. } => records.len(),
            Self::Line { .. } => 0,
        }
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Callback { data, strings, .. } => data.len() + strings.bytes(),
                Self::Activity { records, strings } => size_of_val(&records[..]) + strings.bytes(),
                Self::Line { text, .. } => text.count_bytes(),
            }
    }
}

fn store(data: &mut [u8], field: Field, address: u64) {
    data[field.range()].copy_from_slice(&address.to_le_bytes());
}

fn read_string(address: u64) -> CString {
    let mut bytes = vec![0; LONGEST_ARGUMENT + 1];
    read_memory(address, &mut bytes[..LONGEST_ARGUMENT]);
    CStr::from_bytes_until_nul(&bytes).unwrap_or_default().into()
}

/// Reads as much as is there. The kernel does it: a runtime may have refused a pointer that is bad.
fn read_memory(address: u64, into: &mut [u8]) {
    let local = libc::iovec { iov_base: into.as_mut_ptr().cast(), iov_len: into.len() };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: into.len() };
    // SAFETY: the kernel writes only within `into`.
    unsafe { libc::process_vm_readv(threads::origin() as libc::pid_t, &local, 1, &remote, 1, 0) };
}
