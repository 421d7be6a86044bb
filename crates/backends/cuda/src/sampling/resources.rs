//! What the sampling modes do as modules come and go, and before a context is destroyed.

use kernscope_collector::locked;

use super::findings::Findings;
use super::layout::{MODULE_LOADED, MODULE_PROFILED, MODULE_UNLOAD_STARTING, Module};
use super::{STATE, contexts, forget, idle, measurement_here, patched_graphs, sass_device};
use crate::Cuda;
use crate::callbacks::unrecorded;
use crate::driver::types::Handle;
use crate::layout::{CONTEXT_DESTROY_STARTING, ResourceData};

/// # Safety
/// `data` is CUPTI's, for this id of the resource domain.
#[inline(never)]
pub unsafe fn on_resource(cuda: &Cuda, id: u32, data: &ResourceData) -> Option<()> {
    let handle = data.context as Handle;
    if id == CONTEXT_DESTROY_STARTING {
        unrecorded(|| before_destruction(cuda, handle));
        return None;
    }
    let is_module = matches!(id, MODULE_LOADED | MODULE_PROFILED | MODULE_UNLOAD_STARTING);
    let run = is_module.then(|| locked(&STATE).run.clone())??;
    // SAFETY: the caller's promise.
    let module = unsafe { data.descriptor.cast::<Module>().as_ref()? };
    let key = (handle, module.moduleId);
    if id == MODULE_PROFILED && run.cubins.knows(key) {
        return None;
    }
    let measurement = unrecorded(|| idle::in_context(handle, || measurement_here(cuda, &run)));
    match measurement.filter(|measurement| measurement.plan().code_objects) {
        Some(it) if id == MODULE_UNLOAD_STARTING => {
            // SAFETY: the caller's promise.
            it.code_object_unloaded(unsafe { run.cubins.unload(cuda, key, module) }?, cuda.process.tick())
        }
        // SAFETY: the caller's promise.
        Some(it) => unsafe { run.cubins.load(cuda, key, module, &it) },
        None => {}
    }
    None
}

/// The call that destroys it is inside the gate, and waits for the context's work in any case.
fn before_destruction(cuda: &Cuda, handle: Handle) {
    for context in contexts().iter().filter(|context| context.handle == handle) {
        let mut findings = Findings::default();
        context.finish_periodic(&mut findings);
        context.close(&mut findings);
        forget(context);
        if !context.is_retired() {
            context.deliver(findings);
        }
    }
    sass_device::release(&cuda.cupti, |_, context| context == handle);
    patched_graphs::forget_context(handle);
    // The address may be used again, and another context of its GPU can now be measured.
    locked(&STATE).passed_over.clear();
}
