//! Counters' names: the listing, the handles in records, and the queries.

use std::ffi::{CStr, CString};
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

use kernscope_collector::locked;
use kernscope_measure::{
    BlockEvent, DeviceKey, Listed, ListedKind, Measurement, Refusal, RefusalKind, Target, Usage, definitions,
    profilers,
};
use kernscope_metrics::{Definitions, Description};
use kernscope_rocprofiler_types::*;

use super::{failure, state};
use crate::arguments::out;
use crate::lifecycle::initialized;
use crate::{agents, sessions};

pub fn metric_files() -> Vec<PathBuf> {
    std::env::var_os("ROCPROFILER_METRICS_PATH")
        .filter(|path| !path.is_empty())
        .map(Into::into)
        .into_iter()
        .collect()
}

/// Where a requested name is among a request's outputs, which hold each once.
pub fn place_of(outputs: &[Description], name: &str) -> Option<usize> {
    let exact = outputs.iter().position(|output| output.name == name.trim());
    exact.or_else(|| outputs.iter().position(|output| output.name.eq_ignore_ascii_case(name.trim())))
}

/// For results that have room for just one value of each name.
pub fn refuse_presets(
    target: &Target,
    usage: Usage,
    names: &[String],
    definitions: &Definitions,
) -> Result<(), Refusal> {
    let request = target.resolve(usage, names, definitions)?;
    names.iter().find(|name| place_of(request.outputs(), name).is_none()).map_or(Ok(()), |name| {
        Err(Refusal::new(RefusalKind::UnknownCounter, format!("'{name}' is not one counter"))
            .cure("name a preset's members"))
    })
}

/// One of a record's counters.
pub struct Column {
    pub handle: u64,
    /// Among the measurement's values.
    pub place: usize,
}

/// It lasts as long as the process, as do its texts.
struct Named {
    name: CString,
    /// Where it was first measured.
    target: Option<Target>,
    block: OnceLock<Option<CString>>,
}

struct Entry {
    name: CString,
    description: CString,
    expression: Option<CString>,
    block: CString,
    instances: u32,
    block_counters: u32,
}

#[derive(Default)]
pub struct Counters {
    /// A handle is a place here, from 1.
    named: Mutex<Vec<&'static Named>>,
    listings: Mutex<Vec<(DeviceKey, &'static CStr, &'static [Entry])>>,
}

fn c_text(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

fn entry(listed: Listed) -> Entry {
    let is_derived = listed.kind == ListedKind::Derived;
    let of_hardware = |number: Option<u32>| number.filter(|_| !is_derived);
    Entry {
        name: c_text(&listed.name),
        description: c_text(&listed.description),
        expression: is_derived.then(|| c_text(&listed.expression.unwrap_or_default())),
        block: c_text(&listed.block.filter(|_| !is_derived).unwrap_or_default()),
        instances: of_hardware(listed.instances).unwrap_or(1),
        block_counters: of_hardware(listed.block_counters).unwrap_or(0),
    }
}

impl Counters {
    /// One for each name, in order. With a preset among them, one for each of the measurement's values.
    pub fn columns(&self, on: &Measurement, names: &[String]) -> Vec<Column> {
        let places: Option<Vec<_>> = names.iter().map(|name| place_of(on.counters(), name)).collect();
        let places = places.unwrap_or_else(|| (0..on.counters().len()).collect());
        places
            .into_iter()
            .map(|place| Column { handle: self.handle(on, &on.counters()[place].name), place })
            .collect()
    }

    fn handle(&self, on: &Measurement, name: &str) -> u64 {
        let mut named = locked(&self.named);
        let place =
            named.iter().position(|known| known.name.as_bytes() == name.as_bytes()).unwrap_or_else(|| {
                let profiler = profilers().find(|profiler| profiler.runtime() == on.device().key.runtime);
                let target = profiler.map(|profiler| Target { profiler, device: on.device().clone() });
                named.push(Box::leak(Box::new(Named { name: c_text(name), target, block: OnceLock::new() })));
                named.len() - 1
            });
        place as u64 + 1
    }

    /// With the device's architecture.
    fn listing(&self, target: &Target) -> Result<(&'static CStr, &'static [Entry]), Refusal> {
        if let Some(&(_, name, entries)) =
            locked(&self.listings).iter().find(|known| known.0 == target.device.key)
        {
            return Ok((name, entries));
        }
        let listed = target.list(Usage::Dispatch, &definitions(&metric_files())?)?;
        let entries: Vec<_> =
            listed.into_iter().filter(|one| one.kind != ListedKind::Preset).map(entry).collect();
        let (name, entries) =
            (&*Box::leak(c_text(&target.device.architecture).into_boxed_c_str()), &*entries.leak());
        locked(&self.listings).push((target.device.key, name, entries));
        Ok((name, entries))
    }

    /// `None` for a derived metric.
    fn block_of(&self, target: &Target, name: &str) -> Option<CString> {
        let own = || target.profiler.counter(&target.device, Usage::Dispatch, name).ok().flatten();
        let listed = || {
            let base = name.split('[').next()?.as_bytes();
            Some(
                self.listing(target)
                    .ok()?
                    .1
                    .iter()
                    .find(|entry| entry.name.as_bytes() == base)?
                    .block
                    .clone(),
            )
        };
        let block = BlockEvent::parse(name).map(|event| event.block).or_else(|| Some(own()?.block));
        block.map(|block| c_text(&block)).or_else(listed).filter(|block| !block.is_empty())
    }
}

pub unsafe fn rocprofiler_iterate_counters(callback: Option<CountersInfoCallback>) -> Outcome {
    initialized()?;
    let (callback, state) = (callback.ok_or(Error::InvalidArguments)?, state()?);
    let mut outcome = Ok(());
    for (index, target) in (0..).zip(state.gpus.all().unwrap_or_default()) {
        agents::id(&target.device);
        let (gpu_name, entries) = match state.counters.listing(&target) {
            Ok(listing) => listing,
            Err(refusal) => {
                // A device with no counters is no error.
                if refusal.kind != RefusalKind::Unsupported {
                    outcome = Err(refusal);
                }
                continue;
            }
        };
        for entry in entries {
            let counter = CounterInfo {
                name: entry.name.as_ptr(),
                description: entry.description.as_ptr(),
                expression: entry.expression.as_deref().map_or(std::ptr::null(), CStr::as_ptr),
                instances_count: entry.instances,
                block_name: entry.block.as_ptr(),
                block_counters: entry.block_counters,
            };
            // SAFETY: the client's function has this type.
            unsafe { callback(counter, gpu_name.as_ptr(), index) };
        }
    }
    outcome.map_err(|refusal| failure(Error::Failed, &refusal.to_string()))
}

fn information(kind: u32, handle: u64) -> Outcome<&'static CStr> {
    let counters = &state()?.counters;
    let named = locked(&counters.named)
        .get(handle.wrapping_sub(1) as usize)
        .copied()
        .ok_or(Error::CounterNotFound)?;
    let block = || {
        if named.block.get().is_none() {
            let find = |target| counters.block_of(target, &named.name.to_string_lossy());
            let _ = named.block.set(named.target.as_ref().and_then(find));
        }
        named.block.get()?.as_deref()
    };
    let is_on_cpu = named.target.as_ref().is_some_and(|target| target.device.architecture == "cpu");
    let text = match kind {
        counter_info::NAME => Some(&*named.name),
        counter_info::HIERARCHY_LEVEL if is_on_cpu => block().map(|_| c"thread"),
        counter_info::BLOCK_ID | counter_info::HIERARCHY_LEVEL => block(),
        _ => None,
    };
    text.ok_or(Error::CounterInformationMissing)
}

pub unsafe fn rocprofiler_query_counter_info_size(
    session: SessionId,
    kind: u32,
    counter: u64,
    size: *mut usize,
) -> Outcome {
    // SAFETY: it is null or valid.
    let size = sessions::find(session).and_then(|_| unsafe { out(size) })?;
    information(kind, counter).map(|text| *size = text.count_bytes())
}

pub unsafe fn rocprofiler_query_counter_info(
    session: SessionId,
    kind: u32,
    counter: u64,
    data: *mut *const c_char,
) -> Outcome {
    // SAFETY: it is null or valid.
    let data = sessions::find(session).and_then(|_| unsafe { out(data) })?;
    information(kind, counter).map(|text| *data = text.as_ptr())
}
