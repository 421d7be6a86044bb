#![recursion_limit = "256"]

#[path = "../../../tests/support/memory_trace.rs"]
mod memory_trace;

use kernscope_analysis::{LaunchState, Options, Report};
use kernscope_model::{CallKind, CopyKind, Damage, Ending, Note, RangeKind, Window};
use memory_trace::{MemoryTrace, job};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const SECOND: i64 = 1_000_000_000;

fn report(processes: impl IntoIterator<Item = MemoryTrace>) -> Report {
    Report::of(&job(processes), &Options::default())
}

fn json_of(processes: impl IntoIterator<Item = MemoryTrace>) -> Value {
    serde_json::to_value(report(processes)).unwrap()
}

#[test]
fn the_json_of_a_small_run() {
    let mut run = MemoryTrace::new(7);
    run.range("step", RangeKind::Thread, 0, 100);
    run.range("checkpoint", RangeKind::Mark, 50, 50);
    run.call("cudaLaunchKernel", CallKind::Launch, 1, 9).nested_ns = 5;
    run.call("cuLaunchKernel", CallKind::Launch, 2, 7).error = Some(1);
    run.kernel("gemm", 10, 40).placement.ranges = run.path(&["step"]);
    run.kernel("ncclDevKernel_AllReduce", 30, 55);
    run.kernel("gemm", 70, 80);
    run.copy(CopyKind::HostToDevice, Some(4096), 75, 90);
    run.copy(CopyKind::Migrate, None, 80, 81);
    let expected = json!({
        "schema": 1, "complete": true, "lost_records": 0, "warnings": [], "adjustments": [],
        "findings": [], "start_ns": 0, "selection": null,
        "idle": {
            "total_ns": 15, "host_ns": 0, "stream_wait_ns": 0, "launch_ns": 15, "unknown_ns": 0,
            "late_launches": 0, "host_activities": [], "waits": [], "python": [], "gaps": [],
        },
        "steps": [], "steps_left_out": 0, "warm_up": null, "collectives": null,
        "operators": [], "operator_shapes": [], "source_lines": [], "lines": [], "flame_graph": [],
        "memory": [],
        "processes": [{
            "host": "node1", "pid": 7, "rank": null, "command": "python train.py",
            "ending": {"how": "exited", "status": 0}, "windows": null, "counters": {},
        }],
        "devices": [{
            "host": "node1", "pid": 7, "rank": null, "device": 0, "name": "Test GPU",
            "kernels": 3, "memory_ops": 2, "kernel_sum_ns": 65,
            "span_ns": 80, "busy_ns": 65, "compute_ns": 40, "comm_ns": 25, "overlap_ns": 10,
            "exposed_comm_ns": 15, "exposed_memory_ns": 10, "idle_ns": 15,
            "idle": {"host_ns": 0, "stream_wait_ns": 0, "launch_ns": 15, "unknown_ns": 0},
        }],
        "kernels": [
            {
                "name": "gemm", "count": 2, "sum_ns": 40, "min_ns": 10, "max_ns": 30,
                "p50_ns": 10, "p99_ns": 30, "stddev_ns": 14,
            },
            {
                "name": "ncclDevKernel_AllReduce", "count": 1, "sum_ns": 25, "min_ns": 25, "max_ns": 25,
                "p50_ns": 25, "p99_ns": 25, "stddev_ns": null,
            },
        ],
        "kernel_shapes": [
            {
                "name": "gemm", "count": 2, "sum_ns": 40,
                "operator": null, "inputs": null, "grid": [1, 1, 1], "block": null,
            },
            {
                "name": "ncclDevKernel_AllReduce", "count": 1, "sum_ns": 25,
                "operator": null, "inputs": null, "grid": [1, 1, 1], "block": null,
            },
        ],
        "copies": [
            {"name": "HtoD", "count": 1, "sum_ns": 15, "bytes": 4096},
            {"name": "migrate", "count": 1, "sum_ns": 1, "bytes": null},
        ],
        "calls": [
            {"name": "cuLaunchKernel", "count": 1, "sum_ns": 5, "errors": 1},
            {"name": "cudaLaunchKernel", "count": 1, "sum_ns": 3, "errors": 0},
        ],
        "ranges": [{
            "name": "step", "count": 1, "sum_ns": 100, "device_ns": 30,
            "p50_ns": 100, "p99_ns": 100, "stddev_ns": null,
        }],
        "marks": [{"name": "checkpoint", "count": 1}],
        "allocations": {"count": 0, "bytes": null, "frees": 0},
        "unfinished": [], "open_calls": [], "whole_run": null,
        "modes": [], "caveats": [], "quantities": {}, "hot_lines": [], "hot_instructions": [], "readings": [],
        "code_objects": [],
    });
    assert_eq!(json_of([run]), expected);
}

#[test]
fn processes_merge_by_name_and_keep_their_order() {
    let report = report((0..50).map(|rank| {
        let mut run = MemoryTrace::rank(rank);
        // The same name gets different ids in different processes.
        (0..rank % 3).for_each(|filler| _ = run.path(&[&filler.to_string()]));
        run.kernel("gemm", 0, 1 + i64::from(rank));
        run
    }));
    let expected = json!([{
        "name": "gemm", "count": 50, "sum_ns": 1275, "min_ns": 1, "max_ns": 50,
        "p50_ns": 25, "p99_ns": 50, "stddev_ns": 15,
    }]);
    assert_eq!(serde_json::to_value(&report.kernels).unwrap(), expected);
    assert!(report.devices.iter().map(|device| device.busy_ns).eq(1..=50));
}

#[test]
fn the_communication_rule_can_be_replaced() {
    let mut run = MemoryTrace::new(1);
    run.kernel("ncclKernel", 0, 10);
    run.kernel("my_exchange", 10, 13);
    let options = Options { communication: "exchange".parse().unwrap(), ..Options::default() };
    let device = &Report::of(&job([run]), &options).devices[0];
    assert_eq!((device.compute_ns, device.comm_ns), (10, 3));
}

#[test]
fn paused_time_is_not_idle() {
    let mut run = MemoryTrace::new(1);
    run.process.windows =
        Some(vec![Window { start_ns: 0, end_ns: Some(100) }, Window { start_ns: 1000, end_ns: None }]);
    // The third was launched in the first window, but ran in the pause.
    for start in [10, 30, 500, 1010, 1025] {
        run.kernel("k", start, start + 10);
    }
    let device = &report([run]).devices[0];
    assert_eq!((device.busy_ns, device.span_ns), (50, 50 + 10 + 5));
}

#[test]
fn work_is_charged_once_to_each_range_around_its_launch_or_capture() {
    let mut run = MemoryTrace::new(1);
    run.range("step", RangeKind::Thread, 0, 50);
    let (launched, captured) = (run.path(&["step", "layer", "layer"]), run.path(&["step", "attention"]));
    let replayed = &mut run.kernel("k", 0, 10).placement;
    (replayed.ranges, replayed.captured_ranges) = (launched, captured);
    run.copy(CopyKind::Set, None, 10, 13).placement.ranges = launched;
    let ranges = report([run]).ranges;
    let rows: Vec<_> = ranges.iter().map(|it| (&*it.name, it.totals.count, it.totals.device_ns)).collect();
    assert_eq!(rows, [("step", 1, 13), ("layer", 0, 13), ("attention", 0, 10)]);
}

#[test]
fn an_allocation_counts_once_however_many_layers_saw_it() {
    let mut run = MemoryTrace::new(1);
    run.call("cudaMalloc", CallKind::Allocate, 0, 10).bytes = Some(100);
    run.call("cuMemAlloc", CallKind::Allocate, 1, 9).bytes = Some(100);
    run.call("cudaMalloc", CallKind::Allocate, 10, 20);
    run.call("cuMemAlloc", CallKind::Allocate, 11, 19).bytes = Some(20);
    let refused = run.call("cuMemAlloc", CallKind::Allocate, 30, 31);
    (refused.bytes, refused.error) = (Some(1 << 60), Some(2));
    run.call("cudaFree", CallKind::Free, 40, 50);
    run.call("cuMemFree", CallKind::Free, 41, 49);
    assert_eq!(json_of([run])["allocations"], json!({"count": 2, "bytes": 120, "frees": 1}));
}

#[test]
fn sums_saturate() {
    let mut run = MemoryTrace::new(1);
    for _ in 0..2 {
        run.kernel("k", i64::MIN, i64::MAX).placement.ranges = run.path(&["r"]);
        run.copy(CopyKind::Set, Some(u64::MAX), i64::MIN, i64::MAX);
        run.damage.push(Damage { message: "cut".into(), lost_records: u64::MAX });
    }
    let report = json_of([run]);
    for key in
        ["/kernels/0/sum_ns", "/copies/0/bytes", "/ranges/0/device_ns", "/devices/0/span_ns", "/lost_records"]
    {
        assert_eq!(report.pointer(key), Some(&json!(u64::MAX)), "{key}");
    }
}

#[test]
fn only_the_oldest_launch_of_a_process_is_the_likely_hang() {
    let (mut hung, mut healthy) = (MemoryTrace::rank(0), MemoryTrace::rank(1));
    hung.unfinished("behind", 3 * SECOND, 5 * SECOND);
    hung.unfinished("spin", SECOND, 5 * SECOND).ranges = hung.path(&["step", "loss"]);
    hung.call("cuCtxSynchronize", CallKind::Wait, 4 * SECOND, 5 * SECOND).open = true;
    healthy.unfinished("young", 2 * SECOND, 3 * SECOND - 1);
    let report = report([hung, healthy]);
    let states: Vec<_> = report.unfinished.iter().map(|launch| (&*launch.name, launch.state)).collect();
    let expected =
        [("spin", LaunchState::Stuck), ("young", LaunchState::InFlight), ("behind", LaunchState::Queued)];
    assert_eq!(states, expected);
    assert_eq!(report.unfinished[0].ranges, ["step", "loss"]);
    assert_eq!(report.open_calls[0].name, "cuCtxSynchronize");
}

#[test]
fn an_old_launch_in_a_queue_that_still_moves_is_no_hang() {
    for (correlation, state) in [(4, LaunchState::InFlight), (6, LaunchState::Stuck)] {
        let mut run = MemoryTrace::new(7);
        run.unfinished("waiting", SECOND, 5 * SECOND).correlation = 5;
        run.kernel("ran", 4 * SECOND, 5 * SECOND - 10).placement.correlation = Some(correlation);
        assert_eq!(report([run]).unfinished[0].state, state);
    }
}

#[test]
fn each_kind_of_trouble_is_judged_and_explained() {
    fn check(spoil: impl FnOnce(&mut MemoryTrace), complete: bool, lost_records: u64, warning: &str) {
        let mut run = MemoryTrace::new(7);
        spoil(&mut run);
        let health = report([run]).health;
        assert_eq!((health.complete, health.lost_records), (complete, lost_records), "{warning}");
        assert!(matches!(&health.warnings[..], [only] if only.starts_with(warning)), "{:?}", health.warnings);
    }
    let note = |incomplete| Note { text: "no CUPTI".into(), incomplete };
    let count = |name: &str| [(name.to_owned(), 5)].into();
    let damage = Damage { message: "a.parquet is cut".into(), lost_records: 3 };
    check(|run| run.process.ending = Ending::Running, false, 0, "python (pid 7) is still running");
    check(
        |run| run.process.counters = count("ring_full"),
        false,
        5,
        "python (pid 7): 5 records were dropped",
    );
    check(
        |run| run.process.counters = count("novel"),
        true,
        0,
        "python (pid 7): 5 records were counted as `novel`",
    );
    check(|run| run.process.notes.push(note(true)), false, 0, "python (pid 7): no CUPTI");
    check(|run| run.process.notes.push(note(false)), true, 0, "python (pid 7): no CUPTI");
    check(|run| run.damage.push(damage), false, 3, "python (pid 7): a.parquet is cut (3 records lost)");

    let mut trace = job([]);
    trace.notes.push(note(true));
    let health = Report::of(&trace, &Options::default()).health;
    assert_eq!((health.complete, health.warnings), (false, vec!["no CUPTI".to_owned()]));
}

#[test]
fn adjustments_are_no_warnings() {
    let mut run = MemoryTrace::new(7);
    run.process.counters = [("time_adjusted".into(), 2), ("ring_full".into(), 0)].into();
    let health = report([run]).health;
    assert!(health.complete && health.warnings.is_empty());
    assert_eq!((health.adjustments[0].name, health.adjustments[0].count), ("time_adjusted", 2));
}

#[test]
fn a_thousand_ranks_share_their_warnings() {
    let health = report((0..1000).map(|rank| {
        let mut run = MemoryTrace::rank(rank);
        run.process.ending = Ending::Killed { signal: Some(9) };
        run.process.counters.insert("ring_full".into(), 1 + u64::from(rank));
        run
    }))
    .health;
    assert_eq!((health.warnings.len(), health.lost_records), (2, 500_500));
    assert!(
        health.warnings[0].contains("rank 3 (python, pid 103) and 996 more: each was killed by signal 9")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn device_times_equal_a_count_of_nanoseconds(
        work in prop::collection::vec((-50..50i64, 0..20i64, 0..3u8), 1..25),
    ) {
        const COMPUTE: u8 = 0;
        const COMM: u8 = 1;
        const COPY: u8 = 2;
        let mut run = MemoryTrace::new(1);
        for &(start, ns, class) in &work {
            match class {
                COPY => _ = run.copy(CopyKind::Set, None, start, start + ns),
                _ => _ = run.kernel(if class == COMM { "ncclKernel" } else { "k" }, start, start + ns),
            }
        }
        let active = |at, wanted| work.iter().any(|&(start, ns, class)| class == wanted && (start..start + ns).contains(&at));
        let count = |holds: &dyn Fn(i64) -> bool| (-50..70).filter(|&at| holds(at)).count() as u64;
        let first = work.iter().map(|op| op.0).min().unwrap();
        let last = work.iter().map(|op| op.0 + op.1).max().unwrap();

        let device = &report([run]).devices[0];
        prop_assert_eq!(device.span_ns, last.abs_diff(first));
        prop_assert_eq!(device.busy_ns, count(&|at| [COMPUTE, COMM, COPY].iter().any(|&class| active(at, class))));
        prop_assert_eq!(device.compute_ns, count(&|at| active(at, COMPUTE)));
        prop_assert_eq!(device.comm_ns, count(&|at| active(at, COMM)));
        prop_assert_eq!(device.overlap_ns, count(&|at| active(at, COMPUTE) && active(at, COMM)));
    }
}
