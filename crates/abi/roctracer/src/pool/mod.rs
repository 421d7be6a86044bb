//! Activity pools: two buffers, of which producers fill one while the client reads the other.
//!
//! A producer waits when both are busy, so a pool's memory is twice `buffer_size` under any load. The
//! exception is a record that a buffer callback itself causes: it waits in a queue instead.

mod buffer;
mod delivery;
mod lock;
mod memory;
pub mod registry;

use std::ffi::{c_char, c_void};

/// A `roctracer_pool_t *`. It is a number that is never used again, so a closed pool is recognised.
pub type Handle = usize;

/// The null pointer, which stands for the default pool.
pub const DEFAULT: Handle = 0;

/// `roctracer_properties_t`. The client's two arguments are kept as numbers, since any thread passes them on.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Properties {
    mode: u32,
    buffer_size: usize,
    allocator: Option<unsafe extern "C-unwind" fn(*mut *mut c_char, usize, *mut c_void)>,
    allocator_argument: usize,
    callback: Option<unsafe extern "C-unwind" fn(*const u8, *const u8, *mut c_void)>,
    callback_argument: usize,
}
