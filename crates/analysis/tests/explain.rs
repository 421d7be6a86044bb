#[path = "../../../tests/support/memory_trace.rs"]
mod memory_trace;

use kernscope_analysis::{FindingKind, IdleParts, Moment, Options, Report, Selection};
use kernscope_model::{CallKind, CopyKind, KernelRole, Placement, RangeKind, Table, Window};
use memory_trace::{MemoryTrace, job};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const US: i64 = 1000;
const MS: i64 = 1_000_000;

fn report(processes: impl IntoIterator<Item = MemoryTrace>) -> Report {
    Report::of(&job(processes), &Options::default())
}

fn findings(report: &Report) -> Vec<(FindingKind, Option<&str>)> {
    report.findings.iter().map(|finding| (finding.kind, finding.subject.as_deref())).collect()
}

/// A launch call of 1 us at `at`, and its kernel. No two launches of a trace may share `at`.
fn launch<'a>(run: &'a mut MemoryTrace, name: &str, at: i64, start: i64, end: i64) -> &'a mut Placement {
    let correlation = Some(at as u64);
    run.call("launch", CallKind::Launch, at, at + US).correlation = correlation;
    let placement = &mut run.kernel(name, start, end).placement;
    placement.correlation = correlation;
    placement
}

/// Runs each word as a kernel of 1 ms, and waits for the device at each `|`.
fn program(words: &str) -> MemoryTrace {
    let mut run = MemoryTrace::new(1);
    let (mut host, mut device) = (0, 0);
    for word in words.split_whitespace() {
        if word == "|" {
            run.call("synchronise", CallKind::Wait, host, device + US);
            host = device + 2 * US;
        } else {
            let start = device.max(host + US) + US;
            launch(&mut run, word, host, start, start + MS);
            (host, device) = (host + 2 * US, start + MS);
        }
    }
    run
}

/// Ranks that meet 20 times. `work` gives each one's compute before each meeting.
fn ranks(count: u32, work: impl Fn(u32, i64) -> i64, clock: impl Fn(u32) -> i64) -> Vec<MemoryTrace> {
    let rank_trace = |rank| {
        let (mut run, mut now) = (MemoryTrace::rank(rank), clock(rank));
        run.process.host = format!("node{}", rank / 2);
        for step in 0..20 {
            let end = now + (0..count).map(|rank| work(rank, step)).max().unwrap() + 200 * US;
            run.kernel("gemm", now, now + work(rank, step));
            run.kernel(
                "ncclKernel",
                now + work(rank, step),
                end - (step * 7 + i64::from(rank) * step) % 5 * US,
            );
            now = end;
        }
        run
    };
    (0..count).map(rank_trace).collect()
}

#[test]
fn work_that_seems_to_start_before_its_call_is_still_a_late_launch() {
    let mut run = MemoryTrace::new(1);
    launch(&mut run, "first", 0, 10 * US, 100 * US);
    run.range("aten::mm", RangeKind::Operator, 900 * US, 1100 * US);
    launch(&mut run, "early", 1010 * US, 1000 * US, 1200 * US).thread = Some(1);
    let lost = &mut run.kernel("its call never comes", 1500 * US, 1600 * US).placement;
    (lost.correlation, lost.thread) = (Some(7), Some(1));
    let report = report([run]);
    assert_eq!(
        report.idle.parts,
        IdleParts { host_ns: 900_000, unknown_ns: 300_000, ..IdleParts::default() }
    );
    assert_eq!(report.operators[0].totals.self_device_ns, 200_000);
}

#[test]
fn each_gap_goes_to_its_cause() {
    let mut run = MemoryTrace::new(1);
    launch(&mut run, "first", 0, 10 * US, 100 * US);
    launch(&mut run, "queued", 2 * US, 103 * US, 200 * US);
    launch(&mut run, "other stream", 4 * US, 220 * US, 300 * US).stream = 1;
    launch(&mut run, "held up", 6 * US, 800 * US, 900 * US).stream = 1;
    run.range("load", RangeKind::Thread, 500 * US, 1500 * US);
    run.call("malloc", CallKind::Allocate, 1000 * US, 1100 * US);
    launch(&mut run, "late", 1999 * US, 2005 * US, 2100 * US);
    run.kernel("no launch", 2170 * US, 2200 * US);
    let idle = report([run]).idle;
    let expected =
        IdleParts { host_ns: 1_100_000, stream_wait_ns: 20_000, launch_ns: 8000, unknown_ns: 570_000 };
    assert_eq!(idle.parts, expected);
    let activities: Vec<_> =
        idle.host_activities.iter().map(|it| (it.place.to_string(), it.totals.idle_ns)).collect();
    let expected = [
        ("range \"load\"", 500_000),
        ("no recorded call or range", 499_000),
        ("malloc in range \"load\"", 100_000),
        ("launch", 1000),
    ];
    assert_eq!(activities, expected.map(|(place, ns)| (place.to_owned(), ns)));
}

#[test]
fn a_long_gap_full_of_calls_still_names_what_took_the_time() {
    let mut run = MemoryTrace::new(1);
    launch(&mut run, "k", 0, 2 * US, 3 * US);
    run.range("compile", RangeKind::Thread, MS, 900 * MS);
    for at in (0..30_000).map(|index| 901 * MS + index * US) {
        run.call("query", CallKind::Other, at, at + 300);
    }
    launch(&mut run, "k", 1000 * MS, 1001 * MS, 1002 * MS);
    let longest = &report([run]).idle.host_activities[0];
    assert_eq!((longest.place.range.as_deref(), longest.totals.idle_ns), (Some("compile"), 899_000_000));
}

#[test]
fn a_blocking_copy_is_blamed_for_no_more_than_the_lead_that_it_cost() {
    let mut run = MemoryTrace::new(1);
    for at in (0..10).map(|step| step * 10 * MS) {
        launch(&mut run, "k", at, at + US, at + 3 * MS);
        run.call("memcpy", CallKind::Copy, at + MS, at + 3 * MS + US).correlation = Some(at as u64 + 1);
        run.copy(CopyKind::DeviceToHost, Some(4), at + 3 * MS, at + 3 * MS + US).placement.correlation =
            Some(at as u64 + 1);
    }
    let report = report([run]);
    assert_eq!((report.idle.waits[0].totals.count, report.idle.waits[0].totals.idle_ns), (10, 9 * 2_000_000));
    assert_eq!(
        findings(&report),
        [(FindingKind::LateLaunch, None), (FindingKind::Synchronisation, Some("memcpy"))]
    );
}

#[test]
fn work_goes_to_its_operators_line_and_shape() {
    let mut run = MemoryTrace::new(1);
    run.range("train.py(1): main", RangeKind::Frame, 0, 100 * US);
    run.range("torch/nn/linear.py(9): forward", RangeKind::Frame, US, 50 * US);
    run.range("aten::linear", RangeKind::Operator, 2 * US, 40 * US);
    run.range("aten::linear", RangeKind::Operator, 3 * US, 30 * US);
    run.range("aten::mm", RangeKind::Operator, 4 * US, 20 * US).detail = run.path(&["8x8"]);
    launch(&mut run, "gemm", 5 * US, 200 * US, 210 * US);
    launch(&mut run, "gemm", 25 * US, 210 * US, 211 * US);
    run.range("MmBackward", RangeKind::Operator, 60 * US, 70 * US).thread = 2;
    let call = run.call("launch", CallKind::Launch, 61 * US, 62 * US);
    (call.thread, call.correlation) = (2, Some(1));
    run.kernel("gemm", 211 * US, 311 * US).placement.correlation = Some(1);
    let report = report([run]);
    let operators: Vec<_> = report
        .operators
        .iter()
        .map(|it| (&*it.name, it.totals.self_device_ns, it.totals.device_ns))
        .collect();
    assert_eq!(
        operators,
        [("MmBackward", 100_000, 100_000), ("aten::mm", 10_000, 10_000), ("aten::linear", 1000, 11_000)]
    );
    let lines: Vec<_> = report.source_lines.iter().map(|it| (&*it.name, it.totals.self_device_ns)).collect();
    assert_eq!(lines, [("train.py(1): main", 111_000)]);
    assert_eq!(
        (report.kernel_shapes.len(), report.kernel_shapes[1].shape.inputs.as_deref()),
        (3, Some(r#"["8x8"]"#))
    );
}

#[test]
fn a_stated_role_yields_only_to_the_users_rule() {
    let times = |communication: Option<&str>| {
        let mut run = MemoryTrace::new(1);
        run.kernel("hcom_allReduce", 0, 10).role = Some(KernelRole::Communication);
        run.kernel("notify", 10, 13).role = Some(KernelRole::Other);
        run.kernel("exchange", 13, 14).role = Some(KernelRole::Compute);
        let mut options = Options::default();
        options.communication = communication.map_or(options.communication, |rule| rule.parse().unwrap());
        let device = &Report::of(&job([run]), &options).devices[0];
        (device.busy_ns, device.compute_ns, device.comm_ns, device.exposed_memory_ns)
    };
    assert_eq!([times(None), times(Some("exchange"))], [(14, 1, 10, 0), (14, 10, 1, 0)]);
}

#[test]
fn steps_are_inferred_from_what_repeats() {
    fn check(words: String, expected: &[(u64, u64)]) {
        let kinds: Vec<_> =
            report([program(&words)]).steps.iter().map(|kind| (kind.count, kind.kernels)).collect();
        assert_eq!(kinds, expected, "{}", &words[..words.len().min(200)]);
    }
    let model = format!("embed {} head ", "attend mlp ".repeat(12));
    check(model.repeat(6), &[(6, 26)]);
    check(format!("{model} | update ").repeat(6), &[(6, 27)]);
    // The cut falls inside the loop's body, which leaves a part of a step at each end.
    check("a b a c b c c ".repeat(9), &[(8, 7)]);
    check(format!("big big sample | {}", "small small sample | ".repeat(7)).repeat(3), &[(21, 3), (3, 3)]);
    check(
        format!("{}{}", "forward backward update | ".repeat(10), "forward | ".repeat(4)).repeat(2),
        &[(20, 3), (8, 1)],
    );
    check("a b c d e ".repeat(14_000), &[(14_000, 5)]);
    check((0..300u64).map(|index| format!("k{} ", index * index % 997)).collect(), &[]);
    check("same ".repeat(50), &[]);
}

#[test]
fn marked_steps_own_the_work_that_they_launched_however_late_it_runs() {
    let trace = || {
        let mut run = MemoryTrace::new(1);
        for step in 0..10 {
            let (at, start) = (step * 10 * US, MS + step * MS);
            run.range(&format!("ProfilerStep#{}", 40 + step), RangeKind::Thread, at, at + 9 * US);
            run.range("tick", RangeKind::Mark, at, at);
            launch(&mut run, "k", at + US, start, start + MS);
        }
        job([run])
    };
    let steps = |options| {
        let kind = Report::of(&trace(), &options).steps.remove(0);
        (kind.count, kind.instances[0].number, kind.p50_ns, kind.busy_ns)
    };
    assert_eq!(steps(Options::default()), (10, 40, 9000, 10_000_000));
    assert_eq!(steps(Options { step: "tick".parse().ok(), ..Options::default() }), (9, 0, 10_000, 9_000_000));
    let selection = Selection {
        from: Some(Moment::Offset(15_000)),
        to: Some(Moment::Offset(6_500_000)),
        ..Selection::default()
    };
    assert_eq!(steps(Options { selection, ..Options::default() }), (4, 42, 9000, 4_000_000));
}

#[test]
fn warm_up_does_not_drown_the_findings() {
    let with_sleep = |sleep: i64| {
        let mut run = MemoryTrace::new(1);
        launch(&mut run, "init", 0, 2 * US, MS);
        run.range("compile", RangeKind::Thread, MS, 5000 * MS);
        for step in 0..20 {
            let at = 5000 * MS + step * (10 * MS + sleep);
            run.range("ProfilerStep#1", RangeKind::Thread, at, at + 10 * MS + sleep);
            run.range("load", RangeKind::Thread, at, at + sleep);
            launch(&mut run, "k", at + sleep, at + sleep + 2 * US, at + sleep + 10 * MS);
        }
        report([run])
    };
    assert_eq!(findings(&with_sleep(0)), []);
    assert_eq!(findings(&with_sleep(5 * MS)), [(FindingKind::LateLaunch, Some("load"))]);
}

#[test]
fn the_straggler_and_the_clocks_are_found_among_many_ranks() {
    let clock = |rank| i64::from(rank / 2) * 37 * MS;
    let report =
        report(ranks(200, |rank, step| if rank == 77 { 15 * MS } else { 10 * MS + step * US }, clock));
    assert_eq!(findings(&report), [(FindingKind::Straggler, Some("rank 77"))]);
    assert!(report.findings[0].text.contains("kernels take 99.8 ms longer"), "{}", report.findings[0].text);
    let collectives = report.collectives.unwrap();
    assert!(collectives.straggler.unwrap().cost_ns.abs_diff(99_810_000) < 100_000);
    assert_eq!((collectives.matched, collectives.clocks.len()), (20, 99));
    for (host, estimate) in (1..).zip(&collectives.clocks) {
        assert!(
            estimate.offset_ns.abs_diff(clock(host * 2)) <= estimate.error_ns && estimate.error_ns < 20_000
        );
    }
}

#[test]
fn ranks_that_take_turns_to_be_last_have_no_straggler() {
    let report =
        report(ranks(4, |rank, step| 10 * MS + i64::from(step % 4 == i64::from(rank)) * MS / 2, |_| 0));
    assert_eq!(
        (findings(&report), report.collectives.as_ref().map(|it| it.straggler.is_none())),
        (vec![], Some(true))
    );
}

#[test]
fn workers_with_no_rank_go_by_host_and_device() {
    let mut workers = ranks(3, |rank, _| if rank == 2 { 20 * MS } else { 10 * MS }, |_| 0);
    workers.iter_mut().for_each(|worker| worker.process.rank = None);
    let names: Vec<_> = report(workers).collectives.unwrap().workers.into_iter().map(|it| it.name).collect();
    assert_eq!(names, ["node1 device 0", "node0 pid 100 device 0", "node0 pid 101 device 0"]);
}

#[test]
fn work_outside_the_selected_ranges_is_neither_busy_nor_idle() {
    let trace = || {
        let mut run = MemoryTrace::new(1);
        for (step, at) in (0..3).map(|step| (step, step * 10 * US)) {
            run.range("forward", RangeKind::Thread, at, at + 5 * US);
            let (path, start) = (run.path(&["forward"]), MS + step * 3 * MS);
            launch(&mut run, "inside", at, start + US, start + MS).ranges = path;
            launch(&mut run, "outside", at + 6 * US, start + MS, start + 3 * MS);
        }
        job([run])
    };
    let selection = Selection { range: "^for".parse().ok(), ..Selection::default() };
    let report = Report::of(&trace(), &Options { selection: selection.clone(), ..Options::default() });
    assert_eq!((report.devices[0].kernels, report.idle.total_ns, report.calls[0].totals.count), (3, 2000, 3));
    let only_calls = Options { tables: &[Table::Calls], ..Options::default() };
    assert_eq!(Report::of(&selection.apply(trace()).unwrap(), &only_calls).calls, report.calls);
}

fn any_time() -> impl Strategy<Value = i64> {
    prop_oneof![20 => 0..3000 * US, 1 => any::<i64>(), 1 => Just(i64::MIN), 1 => Just(i64::MAX)]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_parts_of_idle_time_add_up_in_any_trace(
        events in prop::collection::vec((0..9u8, 0..3000 * US, 0..200 * US, 0..12u64, 0..2u32), 1..60),
        pause in prop::option::of(0..3000 * US),
    ) {
        let mut run = jumble(events);
        run.process.windows = pause.map(|at| {
            vec![Window { start_ns: 0, end_ns: Some(at) }, Window { start_ns: at + 300 * US, end_ns: None }]
        });
        let report = report([run]);
        for device in &report.devices {
            prop_assert_eq!(device.idle.total_ns(), device.span_ns - device.busy_ns);
            prop_assert!(pause.is_none() || device.idle_ns <= 2900 * US as u64);
        }
        let idle = report.idle;
        prop_assert_eq!(idle.host_activities.iter().map(|it| it.totals.idle_ns).sum::<u64>(), idle.parts.host_ns);
        prop_assert!(idle.waits.iter().map(|it| it.totals.idle_ns).sum::<u64>() <= idle.total_ns);
    }

    #[test]
    fn absurd_times_lose_no_kernel(
        events in prop::collection::vec((0..9u8, any_time(), any_time(), 0..12u64, 0..2u32), 1..60),
    ) {
        let kernels = events.iter().filter(|event| event.0 < 2).count() as u64;
        let report = report([jumble(events.clone()), jumble(events.into_iter().rev().collect())]);
        prop_assert_eq!(report.kernel_shapes.iter().map(|shape| shape.count).sum::<u64>(), 2 * kernels);
    }
}

/// Events of every kind, whose ids and times need make no sense together.
fn jumble(events: Vec<(u8, i64, i64, u64, u32)>) -> MemoryTrace {
    let mut run = MemoryTrace::new(0);
    for (kind, start, ns, id, lane) in events {
        let (end, correlation) = (start.saturating_add(ns), Some(id));
        let placement =
            Placement { device: u32::from(id > 9), stream: lane, correlation, ..Placement::default() };
        match kind {
            0 | 1 => run.kernel(["k", "ncclKernel"][usize::from(kind)], start, end).placement = placement,
            2 => run.copy(CopyKind::DeviceToHost, None, start, end).placement = placement,
            3..=5 => {
                let call =
                    run.call("call", if kind == 5 { CallKind::Wait } else { CallKind::Launch }, start, end);
                (call.correlation, call.thread) = (correlation, lane);
            }
            6 => run.range("ProfilerStep#1", RangeKind::Thread, start, end).thread = lane,
            7 => run.range("operator", RangeKind::Operator, start, end).thread = lane,
            _ => run.range("a.py(1): f", RangeKind::Frame, start, end).thread = lane,
        }
    }
    run
}
