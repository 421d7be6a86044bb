//! Programs' binaries, which are the code objects of every device but PoCL's CPU.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_collector::locked;
use kernscope_measure::{CodeObject, Loss, Measurement};

use crate::cl;
use crate::functions::index;

/// The ids of those that have been stored, by program.
#[derive(Default)]
pub struct Binaries(Mutex<foldhash::HashMap<usize, u64>>);

impl Binaries {
    /// # Safety
    /// The driver has just accepted `kernel` for `device`.
    pub unsafe fn store(&self, measurement: &Measurement, kernel: usize, device: usize, tick: u64) {
        static IDS: AtomicU64 = AtomicU64::new(1);
        // SAFETY: the caller's promise.
        let program = unsafe { cl::query(index::clGetKernelInfo, kernel, cl::KERNEL_PROGRAM) }.unwrap_or(0);
        let id = IDS.fetch_add(1, Relaxed);
        if *locked(&self.0).entry(program).or_insert(id) != id {
            return;
        }
        // SAFETY: a live kernel's program is live.
        match unsafe { binary(program, device) } {
            Some(bytes) => {
                measurement.code_object_loaded(&CodeObject { id, bytes: &bytes, tick, ..Default::default() })
            }
            None => measurement.lost(Loss::CodeObjects, 1),
        }
    }

    pub fn forget(&self, measurement: &Measurement, program: usize, tick: u64) {
        let id = locked(&self.0).remove(&program);
        id.into_iter().for_each(|id| measurement.code_object_unloaded(id, tick));
    }
}

/// # Safety
/// `program` is live.
unsafe fn binary(program: usize, device: usize) -> Option<Vec<u8>> {
    let ask = |name: u32, words: &mut [usize]| {
        let arguments = [program, name as usize, size_of_val(words), words.as_mut_ptr() as usize, 0];
        // SAFETY: the caller's promise; the size is that of `words`.
        (unsafe { cl::call(index::clGetProgramInfo, &arguments) } as i32 == cl::SUCCESS).then_some(())
    };
    // SAFETY: the caller's promise.
    let count =
        unsafe { cl::query::<u32>(index::clGetProgramInfo, program, cl::PROGRAM_NUM_DEVICES) }? as usize;
    let (mut devices, mut sizes) = (vec![0; count], vec![0; count]);
    ask(cl::PROGRAM_DEVICES, &mut devices)?;
    ask(cl::PROGRAM_BINARY_SIZES, &mut sizes)?;
    // Room for every device's: not all drivers skip a null entry.
    let mut binaries = vec![Vec::<u8>::new(); count];
    for (binary, size) in binaries.iter_mut().zip(sizes) {
        binary.try_reserve_exact(size).ok()?;
        binary.resize(size, 0);
    }
    let mut places: Vec<_> = binaries.iter_mut().map(|binary| binary.as_mut_ptr() as usize).collect();
    ask(cl::PROGRAM_BINARIES, &mut places)?;
    // A sub-device runs its parent's binary.
    let place = devices.iter().position(|&listed| listed == device).unwrap_or(0);
    binaries.into_iter().nth(place).filter(|binary| !binary.is_empty())
}
