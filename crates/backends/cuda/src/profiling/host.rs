//! CUPTI's host API: what a chip can count, how to schedule that, and what the raw data means. It needs no GPU.

use std::ffi::{CString, c_char, c_void};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use kernscope_collector::ranges::c_text;
use kernscope_measure::{Refusal, RefusalKind, Value};

use super::parameters::*;
use crate::cupti::Cupti;
use crate::waiting::wait_until;

/// Numbered as CUPTI's profiler types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Dispatch = 0,
    Periodic = 1,
}

pub struct Host {
    cupti: Cupti,
    object: *mut c_void,
}

// SAFETY: the object is tied to no thread.
unsafe impl Send for Host {}

/// What CUPTI says of a metric, whatever its suffix.
pub struct About {
    pub description: String,
    pub block: String,
}

fn c_name(name: &str) -> Result<CString, Refusal> {
    CString::new(name).map_err(|_| Refusal::new(RefusalKind::UnknownCounter, format!("{name:?} is no name")))
}

/// # Safety
/// It is null or a C string.
pub(super) unsafe fn text(pointer: *const c_char) -> String {
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { c_text(pointer) }).into()
}

/// CUPTI sets itself up in the first opening, and fails any other that comes meanwhile.
fn after_the_first<R>(open: impl FnOnce() -> R) -> R {
    const LONGEST_FIRST: Duration = Duration::from_secs(5);
    static BEGUN: AtomicBool = AtomicBool::new(false);
    static ENDED: AtomicBool = AtomicBool::new(false);
    if BEGUN.swap(true, SeqCst) {
        wait_until(LONGEST_FIRST, || ENDED.load(SeqCst));
    }
    let opened = open();
    ENDED.store(true, SeqCst);
    opened
}

impl Host {
    pub fn new(cupti: &Cupti, chip: &str, kind: Kind) -> Result<Self, Refusal> {
        cupti.require::<HostOpen>()?;
        let name = c_name(chip)?;
        let open = HostOpen { profilerType: kind as u32, pChipName: name.as_ptr(), ..Default::default() };
        // SAFETY: the name outlives the call.
        let opened = after_the_first(|| unsafe { cupti.call(open) }).map_err(|failure| {
            Refusal::unsupported(format!("this CUPTI has no such counters for {chip} ({})", failure.reason))
                .cure("if the GPU is newer than it, set KERNSCOPE_CUPTI to the path of a newer libcupti.so")
        })?;
        Ok(Self { cupti: *cupti, object: opened.pHostObject })
    }

    /// The names of one type of metric, without suffixes.
    pub fn base_names(&self, metric_type: u32) -> Result<Vec<String>, Refusal> {
        let query = BaseMetrics { pHostObject: self.object, metricType: metric_type, ..Default::default() };
        // SAFETY: CUPTI gives that many C strings, which last as long as the object.
        unsafe {
            let found = self.cupti.call(query)?;
            Ok((0..found.numMetrics).map(|index| text(*found.ppMetricNames.add(index))).collect())
        }
    }

    pub fn about(&self, name: &str) -> Option<About> {
        let name = c_name(name).ok()?;
        let query = Properties { pHostObject: self.object, pMetricName: name.as_ptr(), ..Default::default() };
        // SAFETY: the name outlives the call, which gives C strings or nulls.
        unsafe {
            let found = self.cupti.call(query).ok()?;
            Some(About { description: text(found.pDescription), block: text(found.pHwUnit) })
        }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // SAFETY: the object is not used again.
        let _ = unsafe { self.cupti.call(HostClose { pHostObject: self.object, ..Default::default() }) };
    }
}

/// Some counters, scheduled on a chip.
pub struct Configuration {
    pub image: Vec<u8>,
    pub passes: u32,
    host: Host,
    pointers: Vec<*const c_char>,
    _names: Vec<CString>,
}

// SAFETY: the pointers are into its own names.
unsafe impl Send for Configuration {}

impl Configuration {
    /// One unknown name fails them all.
    pub fn new(cupti: &Cupti, chip: &str, kind: Kind, names: &[impl AsRef<str>]) -> Result<Self, Refusal> {
        let host = Host::new(cupti, chip, kind)?;
        cupti.require::<Evaluate>()?;
        let names = names.iter().map(|name| c_name(name.as_ref())).collect::<Result<Vec<_>, _>>()?;
        let pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        // SAFETY: the names and the image outlive the calls, and each has the size given.
        unsafe {
            let added = cupti.call(AddMetrics {
                pHostObject: host.object,
                ppMetricNames: pointers.as_ptr(),
                numMetrics: pointers.len(),
                ..Default::default()
            });
            added.map_err(|failure| {
                let reason = format!("{chip} cannot schedule these counters ({})", failure.reason);
                Refusal::new(RefusalKind::UnknownCounter, reason).cure("`kernscope counters` lists its own")
            })?;
            let size = cupti.call(ConfigSize { pHostObject: host.object, ..Default::default() })?;
            let mut image = vec![0; size.configImageSize];
            cupti.call(ConfigImage {
                pHostObject: host.object,
                configImageSize: image.len(),
                pConfigImage: image.as_mut_ptr(),
                ..Default::default()
            })?;
            let query =
                Passes { configImageSize: image.len(), pConfigImage: image.as_ptr(), ..Default::default() };
            let passes = cupti.call(query)?.numOfPasses as u32;
            Ok(Self { image, passes, host, pointers, _names: names })
        }
    }

    pub fn host(&self) -> &Host {
        &self.host
    }

    pub fn names(&self) -> &[*const c_char] {
        &self.pointers
    }

    /// Each counter's value in one range or sample of the data that CUPTI has decoded.
    pub fn evaluate(&self, data: &[u8], index: usize) -> Result<Vec<Value>, Refusal> {
        let mut values = vec![f64::NAN; self.pointers.len()];
        // SAFETY: there is a value for each name, and the data has the size given.
        unsafe {
            self.host.cupti.call(Evaluate {
                pHostObject: self.host.object,
                pCounterDataImage: data.as_ptr(),
                counterDataImageSize: data.len(),
                rangeIndex: index,
                ppMetricNames: self.pointers.as_ptr(),
                numMetrics: self.pointers.len(),
                pMetricValues: values.as_mut_ptr(),
                ..Default::default()
            })?;
        }
        Ok(values
            .into_iter()
            .map(|value| if value.is_finite() { Value::Total(value) } else { Value::Absent })
            .collect())
    }
}
