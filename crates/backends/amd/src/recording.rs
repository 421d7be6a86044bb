//! What HIP's side and HSA's both send to a recording.

use std::sync::{LazyLock, Mutex};

use kernscope_collector::record::{CallEnter, DeviceKey, DeviceOp, NO_NAME, Record, UNKNOWN, timebase};
use kernscope_collector::{Process, emit, locked, runtime, with_emitter};
use kernscope_model::{CallKind, CopyKind};
use kernscope_subscribers::timestamp;

/// Programs that make streams in a loop leave this many behind at most.
const MOST_STREAMS: usize = 1 << 16;
pub const UNNAMED_KERNEL: &[u8] = b"(unnamed kernel)";

#[inline(always)]
pub fn is_on() -> bool {
    Process::attached().is_some_and(Process::recording)
}

pub fn enter(correlation: u64, function: &[u8], kind: CallKind, expect: u16) {
    with_emitter(|emitter| {
        let (function, stack, kind) = (emitter.name(function), emitter.stack_of(kind), kind as u16);
        emitter.emit(Record::Enter(&CallEnter {
            correlation,
            function,
            kernel: NO_NAME,
            kind,
            expect,
            stack,
        }))
    });
}

pub fn exit(correlation: u64, error: i32) {
    emit(Record::Exit { correlation, error, allocation: None });
}

/// Numbers streams and queues in the order of their first use. The null stream is zero.
pub fn stream_number(handle: u64) -> u32 {
    static NUMBERS: LazyLock<Mutex<(foldhash::HashMap<u64, u32>, u32)>> = LazyLock::new(Mutex::default);
    if handle == 0 {
        return 0;
    }
    let (numbers, last) = &mut *locked(&NUMBERS);
    if numbers.len() >= MOST_STREAMS {
        numbers.clear();
    }
    *numbers.entry(handle).or_insert_with(|| {
        *last = last.wrapping_add(1);
        *last
    })
}

pub fn device_key(ordinal: u16) -> DeviceKey {
    DeviceKey { runtime: runtime::HIP, ordinal }
}

/// What a piece of device work is, before its times are known.
pub fn describe(correlation: u64, ordinal: u16, stream: u32, copy: CopyKind, bytes: Option<u64>) -> DeviceOp {
    DeviceOp {
        correlation,
        device: device_key(ordinal),
        stream,
        copy_kind: copy as u16,
        bytes: bytes.unwrap_or(UNKNOWN),
        timebase: timebase::DEVICE_SYNCED,
        ..Default::default()
    }
}

/// HSA's clock and ours, read at one moment.
#[derive(Clone, Copy)]
pub struct Moment {
    system_ns: u64,
    tick: u64,
}

impl Moment {
    /// The tightest of a few tries, since the thread may be preempted between the readings.
    pub fn now() -> Option<Self> {
        let process = Process::attached()?;
        let tries = [(); 3].map(|()| (timestamp(), process.tick(), timestamp()));
        let (before, tick, after) = tries.into_iter().min_by_key(|(before, _, after)| after - before)?;
        Some(Self { system_ns: before.midpoint(after), tick })
    }

    /// Sends finished work, whose times are on HSA's clock.
    pub fn send(self, op: DeviceOp, kernel: Option<&[u8]>, (start, end): (u64, u64)) {
        with_emitter(|emitter| {
            let kernel = kernel.map_or(NO_NAME, |name| emitter.name(name));
            let (sync_device, sync_tick) = (self.system_ns, self.tick);
            emitter.emit(Record::DeviceOp(&DeviceOp { kernel, start, end, sync_device, sync_tick, ..op }))
        });
    }
}
