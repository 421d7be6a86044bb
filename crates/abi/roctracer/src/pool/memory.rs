//! A pool's memory, from the client's allocator or from `malloc`.

use std::ffi::{c_char, c_void};

use super::Properties;
use super::buffer::{Buffer, RECORD_BYTES};
use crate::exceptions::completes;
use crate::status::{Error, Status};

/// One allocation that holds both buffers.
#[derive(Clone, Copy)]
pub struct Memory {
    pub properties: Properties,
    start: usize,
    buffer_bytes: usize,
}

impl Memory {
    /// # Safety
    /// The properties' functions have their declared types.
    pub unsafe fn allocate(properties: Properties) -> Status<Self> {
        // An external id and its record share a buffer.
        let buffer_bytes = properties.buffer_size.max(2 * RECORD_BYTES) & !(align_of::<u64>() - 1);
        let bytes = buffer_bytes.checked_mul(2).ok_or(Error::Memory)?;
        let mut start = std::ptr::null_mut();
        // SAFETY: the caller's promise.
        let returned = completes(|| unsafe {
            match properties.allocator {
                Some(allocator) => allocator(&mut start, bytes, properties.allocator_argument as *mut c_void),
                None => start = libc::malloc(bytes).cast(),
            }
        });
        if !returned || start.is_null() {
            Err(Error::Memory)
        } else {
            Ok(Self { properties, start: start as usize, buffer_bytes })
        }
    }

    /// # Safety
    /// The buffers are not used once the memory is freed, and no earlier pair is in use.
    pub unsafe fn buffers(&self) -> [Buffer; 2] {
        // SAFETY: each has half of the allocation.
        [0, 1].map(|half| unsafe { Buffer::new(self.start + half * self.buffer_bytes, self.buffer_bytes) })
    }

    /// # Safety
    /// It is called once, for all copies of this value.
    pub unsafe fn free(self) {
        let mut start = self.start as *mut c_char;
        // SAFETY: the memory goes back to where it came from.
        completes(|| unsafe {
            match self.properties.allocator {
                Some(allocator) => {
                    allocator(&mut start, 0, self.properties.allocator_argument as *mut c_void)
                }
                None => libc::free(start.cast()),
            }
        });
    }
}
