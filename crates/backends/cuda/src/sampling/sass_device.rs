//! A device's configuration for SASS metrics, which CUPTI allows once in a process.
//!
//! It also belongs to the first context that uses it. In a later one, patched kernels give wrong results.

use std::sync::Mutex;

use kernscope_collector::locked;
use kernscope_measure::Refusal;

use super::layout::{SASS_WHOLE_GPU, SassChoice, SassConfigure, SassUnconfigure};
use crate::cupti::Cupti;
use crate::driver::types::Handle;

/// Each configured device, with its context while that lives.
struct Owners(Vec<(u16, Option<Handle>)>);

static OWNERS: Mutex<Owners> = Mutex::new(Owners(Vec::new()));

impl Owners {
    fn is_configured(&self, ordinal: u16, context: Handle) -> Result<bool, Refusal> {
        match self.0.iter().find(|owner| owner.0 == ordinal) {
            None => Ok(false),
            Some(owner) if owner.1 == Some(context) => Ok(true),
            Some(_) => Err(Refusal::unsupported(
                "CUPTI counts instructions in only one context of a GPU, and the program has moved to another",
            )
            .cure("to count there, choose its launches alone with --dispatches or --range")),
        }
    }

    fn release(&mut self, is_meant: impl Fn(u16, Handle) -> bool) -> Option<u16> {
        let owner =
            self.0.iter_mut().find(|owner| owner.1.is_some_and(|context| is_meant(owner.0, context)))?;
        owner.1 = None;
        Some(owner.0)
    }
}

/// Call it from behind the closed gate.
pub fn configure(cupti: &Cupti, ordinal: u16, context: Handle, metrics: [u64; 2]) -> Result<(), Refusal> {
    if locked(&OWNERS).is_configured(ordinal, context)? {
        return Ok(());
    }
    let mut choices = metrics.map(|id| SassChoice { metricId: id, outputGranularity: SASS_WHOLE_GPU });
    // SAFETY: there are that many choices.
    unsafe {
        cupti.call(SassConfigure {
            numOfMetricConfig: choices.len(),
            pConfigs: choices.as_mut_ptr(),
            deviceIndex: ordinal.into(),
            ..Default::default()
        })?;
    }
    locked(&OWNERS).0.push((ordinal, Some(context)));
    Ok(())
}

/// Before a context is destroyed, and after counting in it has been disabled. `is_meant` takes its device too.
pub fn release(cupti: &Cupti, is_meant: impl Fn(u16, Handle) -> bool) {
    let released = locked(&OWNERS).release(is_meant);
    if let Some(ordinal) = released {
        // SAFETY: it reads no pointer.
        let _ = unsafe { cupti.call(SassUnconfigure { deviceIndex: ordinal.into(), ..Default::default() }) };
    }
}

#[test]
fn no_later_context_is_counted_even_at_the_same_address() {
    let mut owners = Owners(vec![(0, Some(64))]);
    let ask = |owners: &Owners, ordinal, context| owners.is_configured(ordinal, context).ok();
    assert_eq!(
        [ask(&owners, 0, 64), ask(&owners, 0, 72), ask(&owners, 1, 80)],
        [Some(true), None, Some(false)]
    );
    assert_eq!([owners.release(|_, context| context == 64), owners.release(|_, _| true)], [Some(0), None]);
    assert_eq!(ask(&owners, 0, 64), None);
}
