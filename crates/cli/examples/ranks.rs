//! Writes the capture of a data-parallel job, for `benches/ranks.py`.
//!
//! `cargo run --release -p kernscope --example ranks -- RANKS EVENTS STRAGGLER CAPTURE`

use std::path::Path;
use std::thread;

use anyhow::{Result, bail};
use kernscope_capture::{CaptureWriter, Claim, ProcessWriter};
use kernscope_model::{
    Call, CallKind, Ending, Event, Interval, Kernel, Placement, Process, Range, RangeKind, range_path,
};

const RANKS_ON_A_HOST: u32 = 8;
const LAYERS: i64 = 20;
const KERNELS_IN_A_LAYER: i64 = 24;
const KERNEL_NAMES: i64 = 60;
/// Each layer has a range and an all-reduce. A step has a range and a wait.
const EVENTS_IN_A_STEP: i64 = LAYERS * (2 * (KERNELS_IN_A_LAYER + 1) + 1) + 2;
/// From the end of one all-reduce to that of the next: enough for the straggler.
const LAYER_NS: i64 = 1_400_000;
const LOADING_NS: i64 = 1_000_000;
const STEP_NS: i64 = LOADING_NS + LAYERS * LAYER_NS + 50_000;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [ranks, events, straggler, path] = &arguments[..] else {
        bail!("usage: ranks RANKS EVENTS STRAGGLER CAPTURE")
    };
    let (ranks, straggler): (u32, u32) = (ranks.parse()?, straggler.parse()?);
    let steps = events.parse::<u64>()?.div_ceil(EVENTS_IN_A_STEP as u64) as i64;
    let threads = thread::available_parallelism()?.get();
    let write_from = |first| {
        let mut own = (first..ranks).step_by(threads);
        own.try_for_each(|rank| write(Path::new(path), rank, steps, rank == straggler))
    };
    thread::scope(|scope| {
        let writers: Vec<_> =
            (0..threads as u32).map(|first| scope.spawn(move || write_from(first))).collect();
        writers.into_iter().try_for_each(|writer| writer.join().expect("a writer panicked"))
    })
}

fn write(path: &Path, rank: u32, steps: i64, is_slow: bool) -> Result<()> {
    let claim = Claim { job: Some("ranks".into()), rank: Some(rank), ..Claim::default() };
    let (capture, host) = (CaptureWriter::claim(path, claim)?, rank / RANKS_ON_A_HOST);
    let process = Process {
        host: format!("node{host}"),
        pid: 4000 + rank,
        rank: Some(rank),
        command: "python train.py".into(),
        devices: [(0, "Generated GPU".into())].into(),
        ending: Ending::Exited { status: Some(0) },
        ..Process::default()
    };
    let writer = capture.add_process(&process);
    let mut run =
        Run { writer, thread: process.pid, random: rank.into(), correlation: 0, host: 0, device: 0 };
    // The hosts' clocks differ by up to 3 ms.
    let origin = 1_790_000_000_000_000_000 + i64::from(host * 7919 % 3000) * 1000;
    (0..steps).for_each(|step| run.step(step, origin + step * STEP_NS, is_slow));
    run.writer.finish(&process, &[]);
    capture.close();
    Ok(())
}

struct Run {
    writer: ProcessWriter,
    thread: u32,
    random: u64,
    correlation: u64,
    /// When each is next free.
    host: i64,
    device: i64,
}

impl Run {
    fn step(&mut self, number: i64, start: i64, is_slow: bool) {
        let step = format!("ProfilerStep#{number}");
        self.host = start + LOADING_NS - self.below(20_000);
        for layer in 0..LAYERS {
            let (name, began) = (format!("layer {layer}"), self.host);
            let path = range_path::join([&*step, &*name]);
            for index in 0..KERNELS_IN_A_LAYER {
                let kind = (layer * 7 + index) % KERNEL_NAMES;
                let ns = (12_000 + index * 2000) * if is_slow { 14 } else { 10 } / 10 + self.below(2000);
                let name = format!("void at::native::kernel{kind}<4, at::native::Functor{kind}<float>>(int)");
                self.launch(&name, &path, 16 + kind as u64 * 8, |start| start + ns);
            }
            let end = start + LOADING_NS + (layer + 1) * LAYER_NS + self.below(2000);
            self.launch("ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgs)", &path, 8, |_| end);
            self.range(&name, began);
        }
        self.call("cuCtxSynchronize", CallKind::Wait, self.device + 5000);
        self.range(&step, start);
        if self.writer.wants_commit() {
            self.writer.commit(|_| ());
        }
    }

    fn launch(&mut self, name: &str, path: &str, grid: u64, end_from_start: impl Fn(i64) -> i64) {
        self.host += 8000 + self.below(4000);
        let returned = self.host + 3000 + self.below(600);
        self.call("cuLaunchKernel", CallKind::Launch, returned);
        let start = self.device.max(self.host) + 800 + self.below(400);
        self.device = end_from_start(start);
        let (name, ranges) = (self.writer.intern(name), Some(self.writer.intern(path)));
        let (correlation, thread) = (Some(self.correlation), Some(self.thread));
        self.writer.append(&Event::Kernel(Kernel {
            time: Interval::new(start, self.device),
            name,
            symbol: name,
            placement: Placement { stream: 7, correlation, thread, ranges, ..Placement::default() },
            grid: Some([grid, 1, 1]),
            block: Some([256, 1, 1]),
            ..Kernel::default()
        }));
    }

    fn call(&mut self, name: &str, kind: CallKind, end: i64) {
        self.correlation += 1;
        let call = Call::new(Interval::new(self.host, end), self.writer.intern(name), kind, self.thread);
        self.writer.append(&Event::Call(Call { correlation: Some(self.correlation), ..call }));
        self.host = end;
    }

    fn range(&mut self, name: &str, start: i64) {
        self.host += 500;
        let (time, name, thread) = (Interval::new(start, self.host), self.writer.intern(name), self.thread);
        let kind = RangeKind::Thread;
        let range = Range { time, name, kind, domain: None, thread, open: false, detail: None, stack: None };
        self.writer.append(&Event::Range(range));
    }

    fn below(&mut self, bound: i64) -> i64 {
        self.random = self.random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.random >> 33) as i64 % bound
    }
}
