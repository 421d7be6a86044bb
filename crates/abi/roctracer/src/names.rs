//! Names for ops, and ops for names.

use std::ffi::{CStr, c_char};

use kernscope_ring::loaded;
use kernscope_subscribers::domain::*;
use kernscope_subscribers::names::*;

use crate::status::{Error, Status};

/// Clients print these names without checking them.
const UNKNOWN: &CStr = c"unknown";

pub fn roctracer_op_string(domain: u32, op: u32, kind: u32) -> Status<*const c_char> {
    let name = match domain {
        HSA_API => hsa_api_name(op).unwrap_or(UNKNOWN),
        HSA_OPS => hsa_op_name(op).ok_or(Error::Op)?,
        HIP_OPS => hip_kind_name(kind).or_else(|| from_hip(c"hipGetCmdName", kind)).unwrap_or(UNKNOWN),
        HIP_API => hip_api_name(op).or_else(|| from_hip(c"hipApiName", op)).unwrap_or(UNKNOWN),
        EXT_API => c"EXT_API",
        HSA_EVT => hsa_event_name(op).ok_or(Error::Op)?,
        _ => return Err(Error::Domain),
    };
    Ok(name.as_ptr())
}

/// Asks the loaded HIP runtime, which may be newer than our names.
pub fn from_hip(function: &CStr, id: u32) -> Option<&'static CStr> {
    let hip = loaded::Library::pin(&loaded::first(|object| object.is_named(b"libamdhip64"))?)?;
    // SAFETY: both of HIP's naming functions have this type and give null or a constant. HIP is pinned.
    let name = unsafe {
        let name = hip.function::<extern "C" fn(u32) -> *const c_char>(function)?(id);
        CStr::from_ptr(name.as_ref()?)
    };
    (name != UNKNOWN).then_some(name)
}

pub unsafe fn roctracer_op_code(domain: u32, name: *const c_char, op: *mut u32, kind: *mut u32) -> Status {
    let (find, none) = match domain {
        HIP_API => (hip_api_id as fn(&[u8]) -> Option<u32>, 0),
        HSA_API => (hsa_api_id as _, HSA_API_COUNT),
        _ => return Err(Error::Domain),
    };
    if name.is_null() || op.is_null() {
        return Err(Error::Null);
    }
    // SAFETY: the name is a C string, `op` is valid, and `kind` is null or valid.
    unsafe {
        let found = find(CStr::from_ptr(name).to_bytes());
        *op = found.unwrap_or(none);
        if let Some(kind) = kind.as_mut() {
            *kind = 0;
        }
        found.map(drop).ok_or(Error::Name)
    }
}
