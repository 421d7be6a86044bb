//! Which file each event goes to, and its line there.

use std::ffi::{CStr, c_char};
use std::io::Write;

use kernscope_subscribers::ids::device_op;
use kernscope_subscribers::{ActivityRecord, domain};
use kernscope_tracer_calls::{ROCTX_ID, ROCTX_MESSAGE, Signature};

use crate::arguments::{write_hip_call, write_hsa_call};
use crate::files::Files;
use crate::kernel_names::KernelNames;

const PC_SAMPLE: u32 = 3;

unsafe extern "C" {
    safe fn roctracer_op_string(domain: u32, op: u32, kind: u32) -> *const c_char;
}

pub struct Lines {
    pub files: Files,
    names: KernelNames,
    pid: u32,
}

impl Lines {
    pub fn new(files: Files, names: KernelNames) -> Self {
        Self { files, names, pid: std::process::id() }
    }

    /// # Safety
    /// `data` is that of the record's domain and op. The record's payload is null or a kernel's name.
    pub unsafe fn callback(&mut self, record: &ActivityRecord, data: *const u8) -> bool {
        let ActivityRecord { domain, op, begin_ns, end_ns, correlation, .. } = *record;
        let (pid, tid) = (record.origin as u32, record.origin >> 32);
        let file = match domain {
            domain::HIP_API => "hip_api_trace.txt",
            domain::HSA_API => "hsa_api_trace.txt",
            domain::ROCTX => "roctx_trace.txt",
            _ => return true,
        };
        // SAFETY: the caller's promise, which covers the strings in the data.
        self.files.add(file, |out| unsafe {
            if domain == domain::ROCTX {
                let data = std::slice::from_raw_parts(data, ROCTX_ID.range().end);
                write!(out, "{begin_ns} {pid}:{tid} {op}:{}:\"", ROCTX_ID.word(data))?;
                out.extend(text(ROCTX_MESSAGE.word(data)).unwrap_or_default().to_bytes());
                return write!(out, "\"");
            }
            write!(out, "{begin_ns}:{end_ns} {pid}:{tid} ")?;
            match Signature::of(domain, op) {
                Some(signature) => {
                    let write = if domain == domain::HIP_API { write_hip_call } else { write_hsa_call };
                    write(out, signature, std::slice::from_raw_parts(data, signature.extent))?;
                }
                None => write!(out, "{}()", name_of(record))?,
            }
            if let Some(symbol) = text(record.payload).filter(|_| domain == domain::HIP_API) {
                write!(out, " kernel={}", self.names.of_launch(symbol))?;
            }
            write!(out, " :{correlation}")
        })
    }

    /// # Safety
    /// A dispatch's payload is null or a kernel's name.
    pub unsafe fn activity(&mut self, record: &ActivityRecord) -> bool {
        let ActivityRecord { begin_ns, end_ns, correlation, queue, .. } = *record;
        let pid = self.pid;
        match (record.domain, record.op) {
            (domain::HIP_OPS, op) => self.files.add("hcc_ops_trace.txt", |out| {
                write!(out, "{begin_ns}:{end_ns} {}:{queue} ", record.origin as i32)?;
                // SAFETY: the caller's promise.
                match (op == device_op::DISPATCH).then(|| unsafe { text(record.payload) }).flatten() {
                    Some(symbol) => write!(out, "{}", self.names.of_dispatch(symbol))?,
                    None => write!(out, "{}", name_of(record))?,
                }
                write!(out, ":{correlation}:{pid}")
            }),
            (domain::HSA_OPS, device_op::COPY) => self.files.add("async_copy_trace.txt", |out| {
                write!(out, "{begin_ns}:{end_ns} async-copy:{correlation}:{pid}")
            }),
            (domain::HSA_OPS, PC_SAMPLE) => self.files.add("pcs_trace.txt", |out| {
                let (engine, cycle, pc) = (correlation as u32, begin_ns, end_ns);
                write!(out, "{engine} {cycle} {pc:#x} PCSAMPLE")
            }),
            _ => true,
        }
    }
}

fn name_of(record: &ActivityRecord) -> std::borrow::Cow<'static, str> {
    // SAFETY: the result is null, or a C string that is never freed.
    let name = unsafe { text(roctracer_op_string(record.domain, record.op, record.kind) as u64) };
    name.unwrap_or(c"unknown").to_string_lossy()
}

unsafe fn text<'a>(address: u64) -> Option<&'a CStr> {
    // SAFETY: callers pass zero, or the address of a C string.
    (address != 0).then(|| unsafe { CStr::from_ptr(address as *const c_char) })
}
