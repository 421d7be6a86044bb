//! The host's copy of a dump buffer. A device can be given its address, so it has pages of its own.

use std::io;

use rustix::mm::{self, MapFlags, ProtFlags};

use crate::buffer::{CAPACITY, KINDS, RECORDS, SPARE};

pub struct Image {
    start: *mut u32,
    kinds: u32,
    capacity: u32,
}

// SAFETY: the headers let only the thread that saves touch the words.
unsafe impl Sync for Image {}

impl Image {
    /// `capacity` is in words.
    pub fn new(kinds: u32, capacity: u32) -> io::Result<Self> {
        let (bytes, access) = (4 * (RECORDS + capacity as usize), ProtFlags::READ | ProtFlags::WRITE);
        // SAFETY: a new mapping.
        let start = unsafe { mm::mmap_anonymous(std::ptr::null_mut(), bytes, access, MapFlags::PRIVATE) }?;
        let image = Self { start: start.cast(), kinds, capacity };
        image.empty();
        Ok(image)
    }

    pub fn start(&self) -> *mut u32 {
        self.start
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: that is the mapping, which nothing writes during a save.
        unsafe { std::slice::from_raw_parts(self.start.cast(), 4 * (RECORDS + self.capacity as usize)) }
    }

    /// Records may stay: the next copy from the device covers as many as its cursor counts.
    pub fn empty(&self) {
        // SAFETY: the header is inside the mapping.
        unsafe {
            self.start.write_bytes(0, SPARE);
            self.start.add(KINDS).write(self.kinds);
            self.start.add(CAPACITY).write(self.capacity);
        }
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and the device has been told to let go of it.
        let _ = unsafe { mm::munmap(self.start.cast(), self.bytes().len()) };
    }
}
