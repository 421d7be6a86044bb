//! ATT records. They hold executions of each instruction, as [`instruction_counts`] lays them out.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_collector::locked;
use kernscope_measure::{DeviceKey, InstructionCount, Selection};
use kernscope_rocprofiler_types::att_parameter::*;
use kernscope_rocprofiler_types::instruction_counts::{CUT, Header, MAGIC, Row, VERSION};
use kernscope_rocprofiler_types::*;

use super::objects::{Listing, Object};
use super::{State, failure, setting};
use crate::buffer::Buffer;

const MIB: usize = 1 << 20;

pub struct Settings {
    capture_mode: u32,
    most_bytes: usize,
    /// How many more dispatches may be traced, unless they are chosen by number.
    remaining: AtomicU64,
}

impl Settings {
    pub fn read(parameters: &[AttParameter]) -> Outcome<Self> {
        let remaining = setting("ROCPROFILER_MAX_ATT_PROFILES").unwrap_or(1).into();
        let mut settings =
            Self { capture_mode: capture_mode::SYMBOLS_ONLY, most_bytes: 1024 * MIB, remaining };
        for parameter in parameters.iter().take_while(|parameter| parameter.parameter_name != MAXVALUE) {
            // SAFETY: both members begin with these bits.
            match (parameter.parameter_name, unsafe { parameter.data.value }) {
                (CAPTURE_MODE, mode @ ..=capture_mode::COPY_FILE_AND_MEMORY) => settings.capture_mode = mode,
                (BUFFER_SIZE, size) => {
                    settings.most_bytes = (size as usize * MIB).clamp(96 << 10, 4093 * MIB)
                }
                (COMPUTE_UNIT | VMID_MASK | SE_MASK | SIMD_SELECT | PERF_MASK | PERF_CTRL, _) => {}
                (MASK | TOKEN_MASK | TOKEN_MASK2 | SAMPLE_RATE, _) | (OCCUPANCY, 0) => {}
                (OCCUPANCY | PERFCOUNTER | PERFCOUNTER_NAME, _) => {
                    let reason = "instruction counts have no waves' times and no counters among them";
                    return Err(failure(Error::FilterNotSupported, reason));
                }
                (name, value) => {
                    let reason = format!("there is no ATT parameter {name} with the value {value}");
                    return Err(failure(Error::FilterDataCorrupted, &reason));
                }
            }
        }
        Ok(settings)
    }
}

/// By function, code object and offset: executions by warps and by threads.
type Counts = BTreeMap<Vec<u8>, BTreeMap<(u32, u64), [u64; 2]>>;

struct Trace {
    record: AttRecord,
    dispatches: u64,
    /// The number of the dispatch that ends it.
    last_number: u64,
    is_whole: bool,
    has_unread: bool,
    counts: Counts,
    objects: Vec<std::sync::Arc<Object>>,
}

// SAFETY: the record's pointers are null until it is delivered.
unsafe impl Send for Trace {}

#[derive(Default)]
struct Open {
    /// Each dispatch that is about to be launched, with the last of its trace.
    admitted: BTreeMap<u64, u64>,
    traces: Vec<(DeviceKey, Trace)>,
}

#[derive(Default)]
pub struct Traces(Mutex<Open>);

impl Traces {
    /// A graph's launch has no name, and is not traced.
    pub fn admit(&self, settings: &Settings, selection: &Selection, number: u64, kernel: &[u8]) -> bool {
        if kernel.is_empty() {
            return false;
        }
        let span = selection.dispatches.iter().find(|span| span.contains(&number));
        let take_one = || settings.remaining.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).ok();
        let last = span.map(|span| span.end - 1).or_else(|| take_one().map(|_| number));
        last.map(|last| locked(&self.0).admitted.insert(number, last)).is_some()
    }

    pub fn launched(&self, device: DeviceKey, number: u64, describe: impl FnOnce() -> ProfilerRecord) {
        let mut open = locked(&self.0);
        let Some(last_number) = open.admitted.remove(&number) else { return };
        let is_whole = number == last_number;
        // Launches whose counts are read together cannot be told apart.
        let goes_on = |trace: &Trace| trace.has_unread || trace.last_number == last_number;
        if let Some((_, trace)) =
            open.traces.iter_mut().rfind(|(key, trace)| *key == device && goes_on(trace))
        {
            trace.dispatches += 1;
            return (trace.last_number, trace.is_whole, trace.has_unread) = (last_number, is_whole, true);
        }
        let ProfilerRecord {
            header,
            kernel_id,
            gpu_id,
            queue_id,
            kernel_properties,
            thread_id,
            queue_idx,
            ..
        } = describe();
        let record = AttRecord {
            header,
            kernel_id,
            gpu_id,
            queue_id,
            kernel_properties,
            thread_id,
            queue_idx,
            writer_id: number,
            ..AttRecord::default()
        };
        let (counts, objects) = Default::default();
        let trace = Trace { record, dispatches: 1, last_number, is_whole, has_unread: true, counts, objects };
        open.traces.push((device, trace));
    }

    /// Counts of a launch that only another filter wanted are dropped.
    pub fn count(&self, device: DeviceKey, marker: u32, count: &InstructionCount) {
        let mut open = locked(&self.0);
        if let Some((_, trace)) =
            open.traces.iter_mut().find(|(key, trace)| *key == device && trace.has_unread)
        {
            let function = trace.counts.entry(count.place.function.into()).or_default();
            let sums = function.entry((marker, count.place.offset)).or_default();
            *sums = [sums[0] + count.executions, sums[1] + count.thread_executions.unwrap_or(0)];
        }
    }

    pub fn read(&self, state: &State, device: DeviceKey, settings: &Settings, buffer: &Buffer) {
        let loaded = locked(&state.objects).loaded();
        let mut open = locked(&self.0);
        for (_, trace) in open.traces.iter_mut().filter(|(key, trace)| *key == device && trace.has_unread) {
            trace.has_unread = false;
            trace.objects.extend(loaded.iter().cloned());
            trace.objects.sort_by_key(|object| object.marker);
            trace.objects.dedup_by_key(|object| object.marker);
        }
        let whole: Vec<_> =
            open.traces.extract_if(.., |(_, trace)| trace.is_whole && !trace.has_unread).collect();
        drop(open);
        whole.into_iter().for_each(|(_, trace)| trace.deliver(settings, buffer));
    }

    /// The back end has reported those that have no counts as lost.
    pub fn deliver_all(&self, settings: &Settings, buffer: &Buffer) {
        let traces = std::mem::take(&mut locked(&self.0).traces).into_iter().map(|(_, trace)| trace);
        traces.filter(|trace| !trace.counts.is_empty()).for_each(|trace| trace.deliver(settings, buffer));
    }
}

impl Trace {
    fn deliver(self, settings: &Settings, buffer: &Buffer) {
        let (words, bytes) = encode(&self.counts, self.dispatches, settings.most_bytes);
        let listing = Listing::new(self.objects, settings.capture_mode);
        buffer.write(|payloads| {
            let data = SeAttData { buffer_ptr: payloads.slice(&words).cast(), buffer_size: bytes as u32 };
            let record = AttRecord {
                shader_engine_data: payloads.slice(&[data]),
                shader_engine_data_count: 1,
                intercept_list: listing.symbols(0),
                ..self.record
            };
            payloads.hold(listing, 0);
            record
        });
        buffer.deliver_soon();
    }
}

/// Gives words, so that rows are aligned, and how many of their bytes are used.
fn encode(counts: &Counts, dispatches: u64, most_bytes: usize) -> (Vec<u64>, usize) {
    let (mut rows, mut names, mut flags) = (Vec::new(), Vec::new(), 0);
    for (name, instructions) in counts {
        let used = size_of::<Header>() + size_of_val(&rows[..]) + names.len() + name.len() + 1;
        let room = most_bytes.saturating_sub(used) / size_of::<Row>();
        if room < instructions.len() {
            flags = CUT;
        }
        if room > 0 {
            let function = names.len() as u32;
            rows.extend(instructions.iter().take(room).map(|(&(code_object, offset), &[warps, threads])| {
                Row { code_object, function, offset, warp_executions: warps, thread_executions: threads }
            }));
            names.extend(name.iter().chain(&[0]));
        }
    }
    let (row_count, names_size) = (rows.len() as u32, names.len() as u32);
    let header = Header { magic: MAGIC, version: VERSION, flags, dispatches, row_count, names_size };
    let bytes = size_of::<Header>() + size_of_val(&rows[..]) + names.len();
    let mut words = vec![0u64; bytes.div_ceil(8)];
    // SAFETY: the words have room for all three, and the alignment of each.
    unsafe {
        let start = words.as_mut_ptr().cast::<Header>();
        start.write(header);
        let first_row = start.add(1).cast::<Row>();
        first_row.copy_from(rows.as_ptr(), rows.len());
        first_row.add(rows.len()).cast::<u8>().copy_from(names.as_ptr(), names.len());
    }
    (words, bytes)
}

#[test]
fn rows_follow_the_header_and_are_cut_to_the_size() {
    let counts = Counts::from([
        (b"a".to_vec(), [((7, 16), [3, 96])].into()),
        (b"bc".to_vec(), [((7, 0), [1, 2])].into()),
    ]);
    let (magic, names) = (u64::from_le_bytes(MAGIC), u64::from_le_bytes(*b"a\0bc\0\0\0\0"));
    let whole = vec![magic, 1, 2, 2 | 5 << 32, 7, 16, 3, 96, 7 | 2 << 32, 0, 1, 2, names];
    assert_eq!(encode(&counts, 2, 101), (whole, 101));
    assert_eq!(encode(&counts, 2, 100), (vec![magic, 1 | 1 << 32, 2, 1 | 2 << 32, 7, 16, 3, 96, 97], 66));
}
