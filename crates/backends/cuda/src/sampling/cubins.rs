//! Code objects: the cubins that CUPTI shows as they are loaded, or at a launch if that was missed.

use std::collections::BTreeMap;
use std::sync::Mutex;

use kernscope_collector::locked;
use kernscope_measure::{CodeObject, Loss, Measurement};

use super::layout::{CubinCrc, Module};
use crate::Cuda;
use crate::layout::SUCCESS;

/// A context's address, and CUPTI's number for a module.
pub type ModuleKey = (usize, u32);

#[derive(Default)]
pub struct Cubins {
    /// The CRC of each module that is loaded; zero if it has none.
    loaded: Mutex<BTreeMap<ModuleKey, u64>>,
}

/// # Safety
/// `module` is CUPTI's, in its callback.
unsafe fn crc_of(cuda: &Cuda, module: &Module) -> Option<u64> {
    let mut query = CubinCrc {
        size: size_of::<CubinCrc>(),
        cubinSize: module.cubinSize,
        cubin: module.pCubin,
        cubinCrc: 0,
    };
    // SAFETY: the type is that of the header, and the function refuses a null or empty cubin.
    let status = unsafe {
        cuda.cupti.library.function::<unsafe extern "C" fn(*mut CubinCrc) -> u32>(c"cuptiGetCubinCrc")?(
            &mut query,
        )
    };
    (status == SUCCESS && !module.pCubin.is_null()).then_some(query.cubinCrc)
}

impl Cubins {
    pub fn knows(&self, key: ModuleKey) -> bool {
        locked(&self.loaded).contains_key(&key)
    }

    /// # Safety
    /// `module` is CUPTI's, in its callback: its bytes last no longer.
    pub unsafe fn load(&self, cuda: &Cuda, key: ModuleKey, module: &Module, measurement: &Measurement) {
        // SAFETY: the caller's promise.
        let crc = unsafe { crc_of(cuda, module) };
        if locked(&self.loaded).insert(key, crc.unwrap_or(0)).is_some_and(|known| known == crc.unwrap_or(0)) {
            return;
        }
        let Some(id) = crc else { return measurement.lost(Loss::CodeObjects, 1) };
        measurement.code_object_loaded(&CodeObject {
            id,
            // SAFETY: the caller's promise.
            bytes: unsafe { std::slice::from_raw_parts(module.pCubin, module.cubinSize) },
            origin: module.pCubin as u64,
            tick: cuda.process.tick(),
            ..Default::default()
        });
    }

    /// Gives the CRC, unless another module of the context has the same code.
    ///
    /// # Safety
    /// As for [`Self::load`].
    pub unsafe fn unload(&self, cuda: &Cuda, key: ModuleKey, module: &Module) -> Option<u64> {
        let known = locked(&self.loaded).remove(&key);
        // SAFETY: the caller's promise. Only an earlier session may have seen it.
        let crc = known.or_else(|| unsafe { crc_of(cuda, module) }).filter(|&crc| crc != 0)?;
        let loaded = locked(&self.loaded);
        loaded.range((key.0, 0)..=(key.0, u32::MAX)).all(|(_, &other)| other != crc).then_some(crc)
    }
}
