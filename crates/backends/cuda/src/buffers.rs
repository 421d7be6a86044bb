//! The buffers that CUPTI writes its records to. They are lent zeroed, and recycled.

use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard};

use kernscope_collector::{guard, locked};

use crate::Cuda;

pub const BUFFER_BYTES: usize = 2 << 20;
/// Past this, CUPTI drops records and counts them.
pub const MOST_BUFFERS: usize = 1024;
const FEWEST_SPARE: usize = 3;
const MOST_SPARE: usize = 8;

/// The address of [`BUFFER_BYTES`] from `calloc`: a profiler that takes over CUPTI's callbacks may free it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Buffer(pub usize);

#[derive(Default)]
struct Lists {
    spare: Vec<Buffer>,
    lent: Vec<Buffer>,
    /// With the bytes in use.
    delivered: Vec<(Buffer, usize)>,
}

#[derive(Default)]
pub struct Pool(Mutex<Lists>);

impl Pool {
    fn lists(&self) -> MutexGuard<'_, Lists> {
        locked(&self.0)
    }

    fn lend(&self) -> Option<Buffer> {
        let mut lists = self.lists();
        if lists.lent.len() + lists.delivered.len() >= MOST_BUFFERS {
            return None;
        }
        // SAFETY: a plain allocation.
        let buffer =
            lists.spare.pop().unwrap_or_else(|| Buffer(unsafe { libc::calloc(BUFFER_BYTES, 1) } as usize));
        lists.lent.extend((buffer.0 != 0).then_some(buffer));
        (buffer.0 != 0).then_some(buffer)
    }

    fn take_back(&self, buffer: Buffer, used: usize) {
        let mut lists = self.lists();
        // One that another profiler lent before us is not ours to reuse.
        if let Some(place) = lists.lent.iter().position(|&lent| lent == buffer) {
            lists.lent.remove(place);
            lists.delivered.push((buffer, used.min(BUFFER_BYTES)));
        }
    }

    /// Has a few buffers ready with their pages touched, so that a launch does not pay for the faults.
    pub fn keep_spares(&self, wanted: bool) {
        while wanted && self.lists().spare.len() < FEWEST_SPARE {
            // SAFETY: a plain allocation, written within its size.
            let buffer = unsafe {
                let start = libc::calloc(BUFFER_BYTES, 1).cast::<u8>();
                if start.is_null() {
                    return;
                }
                (0..BUFFER_BYTES).step_by(4096).for_each(|offset| start.add(offset).write_volatile(0));
                Buffer(start as usize)
            };
            self.lists().spare.push(buffer);
        }
    }

    /// All that may hold unread records, oldest first. CUPTI's own thread delivers one at any moment, even
    /// during [`Self::drain`], so those that wait for the next drain count too.
    pub fn unread(&self) -> Vec<Buffer> {
        let lists = self.lists();
        lists.delivered.iter().map(|delivered| delivered.0).chain(lists.lent.iter().copied()).collect()
    }

    /// Shows each delivered buffer's records to `read`, then recycles it.
    pub fn drain(&self, mut read: impl FnMut(Buffer, &[u8])) {
        let delivered = std::mem::take(&mut self.lists().delivered);
        for (buffer, used) in delivered {
            // SAFETY: CUPTI has given the buffer back, and it is in no list.
            let bytes = unsafe { std::slice::from_raw_parts_mut(buffer.0 as *mut u8, BUFFER_BYTES) };
            let (records, rest) = bytes.split_at_mut(used);
            read(buffer, records);
            records.fill(0);
            // CUPTI may have written past what it calls valid.
            rest.chunks_mut(1024)
                .take_while(|part| part.iter().any(|&byte| byte != 0))
                .for_each(|part| part.fill(0));
            let mut lists = self.lists();
            if lists.spare.len() < MOST_SPARE {
                lists.spare.push(buffer);
            } else {
                // SAFETY: it came from `calloc`, and nothing refers to it.
                unsafe { libc::free(buffer.0 as *mut c_void) };
            }
        }
    }
}

pub unsafe extern "C" fn on_request(buffer: *mut *mut u8, size: *mut usize, most_records: *mut usize) {
    let lent = guard(|| Cuda::get()?.buffers.lend()).flatten();
    // SAFETY: CUPTI passes three places to write to.
    unsafe {
        (*buffer, *size) = lent.map_or((std::ptr::null_mut(), 0), |lent| (lent.0 as *mut u8, BUFFER_BYTES));
        *most_records = 0;
    }
}

pub unsafe extern "C" fn on_delivery(_: *mut c_void, _: u32, buffer: *mut u8, _: usize, used: usize) {
    guard(|| Cuda::get().map(|cuda| cuda.buffers.take_back(Buffer(buffer as usize), used)));
}

/// Copies memory that is not ours to rely on. An unmapped address gives `false`, not a fault.
pub fn copy_from(address: usize, into: &mut [u8]) -> bool {
    let local = libc::iovec { iov_base: into.as_mut_ptr().cast(), iov_len: into.len() };
    let remote = libc::iovec { iov_base: address as *mut c_void, iov_len: into.len() };
    let thread = rustix::thread::gettid().as_raw_pid();
    // SAFETY: the kernel checks the source, and the destination is `into`.
    unsafe { libc::process_vm_readv(thread, &local, 1, &remote, 1, 0) == into.len() as isize }
}

impl Buffer {
    /// Copies part of a buffer that CUPTI still holds.
    pub fn peek(self, offset: usize, into: &mut [u8]) -> bool {
        if offset + into.len() > BUFFER_BYTES {
            return false;
        }
        if copy_from(self.0 + offset, into) {
            return true;
        }
        // A sandbox may forbid the system call.
        let forbidden =
            matches!(std::io::Error::last_os_error().raw_os_error(), Some(libc::ENOSYS | libc::EPERM));
        if forbidden {
            for (index, byte) in into.iter_mut().enumerate() {
                // SAFETY: within a buffer of ours. CUPTI may be writing, and the reader checks what it gets.
                *byte = unsafe { ((self.0 + offset + index) as *const u8).read_volatile() };
            }
        }
        forbidden
    }
}
