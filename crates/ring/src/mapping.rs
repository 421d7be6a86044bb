//! The memory itself.
//!
//! A memfd, allocated up front and sealed: a file in a full `/dev/shm` would give SIGBUS, and a file
//! on disk would stall. All calls are raw system calls, which leave `errno` alone and are not
//! cancellation points.

use std::os::fd::{AsFd, OwnedFd};
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicU64;

use rustix::fs::{self, FallocateFlags, MemfdFlags, SealFlags};
use rustix::io::{Errno, Result};
use rustix::mm::{self, Advice, MapFlags, ProtFlags};
use rustix::process::{Resource, getrlimit};

use crate::{Chunks, Control, Geometry};

pub(crate) const CONTROL_BYTES: usize = 4096;
const MOST_CHUNKS: usize = 512;
const FEWEST_CHUNKS: usize = 4;

const fn geometry(chunks: usize) -> Geometry {
    Geometry { chunks, chunk_words: 8192, state_stride: 16 }
}

const fn bytes(chunks: usize) -> usize {
    CONTROL_BYTES + geometry(chunks).words() * 8
}

pub struct Ring {
    base: NonNull<u8>,
    chunks: usize,
}

// SAFETY: the memory is only ever reached as atomics.
unsafe impl Send for Ring {}
// SAFETY: as above.
unsafe impl Sync for Ring {}

impl Ring {
    /// Makes a ring of 32 MiB, or the largest that `RLIMIT_FSIZE` allows: going past it raises SIGXFSZ.
    pub fn create() -> Result<(Self, OwnedFd)> {
        let limit = getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX);
        let chunks = (FEWEST_CHUNKS..=MOST_CHUNKS)
            .rev()
            .find(|&chunks| bytes(chunks) as u64 <= limit)
            .ok_or(Errno::FBIG)?;
        let fd = fs::memfd_create(c"kernscope-ring", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
        fs::ftruncate(&fd, bytes(chunks) as u64)?;
        // A signal undoes the whole allocation, so go in steps that a fast timer cannot starve.
        const STEP: usize = 1 << 18;
        for offset in (0..bytes(chunks)).step_by(STEP) {
            let length = STEP.min(bytes(chunks) - offset) as u64;
            rustix::io::retry_on_intr(|| fs::fallocate(&fd, FallocateFlags::empty(), offset as u64, length))?;
        }
        fs::fcntl_add_seals(&fd, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
        let ring = Self::map(&fd, chunks)?;
        // SAFETY: the range is the mapping just made. A forked child makes a ring of its own.
        let _ = unsafe { mm::madvise(ring.base.as_ptr().cast(), bytes(chunks), Advice::LinuxDontFork) };
        Ok((ring, fd))
    }

    /// Maps a ring that another process made.
    pub fn open(fd: impl AsFd) -> Result<Self> {
        if !fs::fcntl_get_seals(&fd)?.contains(SealFlags::SHRINK) {
            return Err(Errno::INVAL);
        }
        let size = fs::fstat(&fd)?.st_size as usize;
        let chunks =
            (FEWEST_CHUNKS..=MOST_CHUNKS).find(|&chunks| bytes(chunks) == size).ok_or(Errno::INVAL)?;
        Self::map(fd, chunks)
    }

    fn map(fd: impl AsFd, chunks: usize) -> Result<Self> {
        let protection = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: a new mapping, at an address that the kernel chooses.
        let base = unsafe { mm::mmap(ptr::null_mut(), bytes(chunks), protection, MapFlags::SHARED, fd, 0)? };
        Ok(Self { base: NonNull::new(base.cast()).ok_or(Errno::NOMEM)?, chunks })
    }

    pub fn control(&self) -> &Control {
        // SAFETY: the mapping is page-aligned and larger than a `Control`, for which any bytes are valid.
        unsafe { self.base.cast().as_ref() }
    }

    #[inline(always)]
    pub fn chunks(&self) -> Chunks<'_> {
        let geometry = geometry(self.chunks);
        // SAFETY: the mapping holds this many words after the control page, and cannot shrink.
        let words = unsafe {
            std::slice::from_raw_parts(
                self.base.add(CONTROL_BYTES).cast::<AtomicU64>().as_ptr(),
                geometry.words(),
            )
        };
        Chunks::new(words, geometry)
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: every reference into the mapping borrows `self`.
        let _ = unsafe { mm::munmap(self.base.as_ptr().cast(), bytes(self.chunks)) };
    }
}
