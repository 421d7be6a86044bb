//! Prints the size, speed and memory figures of `docs/capture-format.md`.
//!
//! `cargo run --release -p kernscope-capture --example measure -- storm|training LAUNCHES CAPTURE`

mod workloads;

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use kernscope_capture::{CaptureWriter, Claim};
use kernscope_model::{Ending, Process, Table};
use workloads::Workload;

/// Several times what one thread can launch, so that compaction has less time than it would get.
const LAUNCHES_A_SECOND: f64 = 1e6;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (workload, launches, path) = match &arguments[..] {
        [name, launches, path] if name == "storm" => (Workload::storm(), launches, Path::new(path)),
        [name, launches, path] if name == "training" => (Workload::training(), launches, Path::new(path)),
        _ => bail!("usage: measure storm|training LAUNCHES CAPTURE"),
    };
    let events = write(workload, launches.parse()?, path)?;
    println!("at rest      {:.2} bytes an event", bytes_in(path)? as f64 / events as f64);
    println!("peak memory  {}", peak_memory()?);

    let began = Instant::now();
    let mut scanned = 0;
    let damage = kernscope_capture::open(path)?.processes[0].scan(Table::ALL, &mut |event, _| {
        std::hint::black_box(event);
        scanned += 1;
        ControlFlow::Continue(())
    });
    ensure!(scanned == events && damage.is_empty(), "read {scanned} of {events} events: {damage:?}");
    println!("scan         {:.1?} for {events} events", began.elapsed());
    Ok(())
}

fn write(mut workload: Workload, launches: u32, path: &Path) -> Result<u64> {
    let capture = CaptureWriter::claim(path, Claim { force: true, ..Claim::default() })?;
    let process = Process { host: "node".into(), pid: 4242, ending: Ending::Running, ..Process::default() };
    let mut writer = capture.add_process(&process);
    let (began, mut asleep, mut events) = (Instant::now(), Duration::ZERO, 0);
    for launch in 0..launches {
        events += workload.launch(&mut writer);
        if writer.wants_commit() {
            writer.commit(|_| ());
            let pause = Instant::now();
            let due = began + Duration::from_secs_f64(f64::from(launch) / LAUNCHES_A_SECOND);
            std::thread::sleep(due.saturating_duration_since(pause));
            asleep += pause.elapsed();
        }
    }
    println!(
        "write        {:.0?} an event, with making it",
        (began.elapsed() - asleep).div_f64(events as f64)
    );

    let began = Instant::now();
    writer.finish(&Process { ending: Ending::Exited { status: Some(0) }, ..process }, &[]);
    capture.close();
    println!("finish+close {:.1?}", began.elapsed());
    Ok(events)
}

fn bytes_in(path: &Path) -> Result<u64> {
    if !path.is_dir() {
        return Ok(path.metadata()?.len());
    }
    fs::read_dir(path)?.map(|entry| bytes_in(&entry?.path())).sum()
}

fn peak_memory() -> Result<String> {
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    Ok(peak.context("no VmHWM in /proc/self/status")?.trim().into())
}
