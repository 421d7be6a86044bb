//! A job that is summarised in parts, which travel as bytes, has the report of the whole.

#[path = "../../../tests/support/memory_trace.rs"]
mod memory_trace;

use kernscope_analysis::wire::{from_bytes, to_bytes};
use kernscope_analysis::{Bounds, Key, Options, Part, Reader, Report, Round, Selection, Whole};
use kernscope_model::{CallKind, Combine, CopyKind, Damage, MemoryAction, RangeKind, Trace};
use memory_trace::{MemoryTrace, job};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const MS: i64 = 1_000_000;
const MOST_RANKS: usize = 7;

/// A rank with something for every list of the report. Its numbers tie with those of others, as do its pids.
fn rank(rank: u32, seed: u8, warm_up: i64) -> MemoryTrace {
    let mut run = MemoryTrace::rank(rank);
    (run.process.pid, run.process.host) = (100 + rank % 2, format!("node{}", rank / 2));
    run.quantity("bytes", "bytes", Combine::Sum);
    let stack = run.stack(&[("train.py", 7, "main"), ("data.py", 40 + u32::from(seed % 3), "load")]);
    let (operator, late) = (run.name("aten::mm"), i64::from(seed % 4) * 2 * MS);
    for step in 0..12 {
        let start = step * 20 * MS + if step > 0 { warm_up } else { 0 };
        let (launch, end) = (start + MS + late, (step + 1) * 20 * MS + warm_up);
        let name = format!("ProfilerStep#{step}");
        run.range(&name, RangeKind::Thread, start, end);
        run.python(stack, start, launch);
        run.range("aten::mm", RangeKind::Operator, launch, launch + MS).stack = stack;
        let ranges = run.path(&[&name]);
        let work = ["gemm", "gemm", "gemm", if seed < 200 { "relu" } else { "gelu" }, "ncclKernel"];
        for (place, kernel) in (0..).zip(work) {
            let (correlation, at) = (Some((step * 5 + place) as u64), launch + place * 1000);
            let call = run.call("cuLaunchKernel", CallKind::Launch, at, at + 500);
            (call.correlation, call.stack) = (correlation, stack);
            let from = launch + (place + 1) * MS;
            let until =
                if place == 4 { start + 18 * MS } else { from + MS / 2 + i64::from(seed) * step * 99 };
            let placement = &mut run.kernel(kernel, from, until).placement;
            (placement.correlation, placement.ranges) = (correlation, ranges);
            (placement.origin.stack, placement.origin.operator) = (stack, operator);
        }
        run.call("cuCtxSynchronize", CallKind::Wait, launch + MS, start + 18 * MS + 10);
        run.copy(CopyKind::DeviceToHost, Some(seed.into()), end - MS, end - MS + 50);
        run.memory(MemoryAction::Allocate, launch, step as u64, 4096).origin.stack = stack;
        // The sum of these floats depends on their order.
        let value = 0.1 * f64::from(seed) * 10f64.powi(rank as i32 * 3) + step as f64;
        run.dispatch("counted", launch, (step > 0).then_some(700), None, &[("bytes", value)]);
        run.reading("power", start, end, value);
        let site = run.site("gemm", 0x100 + u64::from(seed % 2) * 16);
        run.samples(site, launch, "barrier", 3);
    }
    let end = 240 * MS + warm_up;
    run.range("done", RangeKind::Mark, end, end);
    run.call("cuMemAlloc", CallKind::Allocate, end, end + 1).bytes = Some(64);
    run.memory(MemoryAction::OutOfMemory, end, 0, 1 << 30);
    run.unfinished("spin", end, end + 2000 * MS);
    run.call("cuCtxSynchronize", CallKind::Wait, end + 2, end + 2000 * MS).open = true;
    run.damage.push(Damage { message: format!("file {} is cut", seed % 2), lost_records: 1 });
    run
}

fn job_of(seeds: &[u8], warm_up: i64) -> Trace {
    job((0..).zip(seeds).map(|(number, &seed)| rank(number, seed, warm_up)))
}

struct InParts<'a> {
    trace: &'a Trace,
    /// The part of each process. Parts are merged by their numbers.
    parts: &'a [usize],
    /// Changes a part on its way.
    meddle: &'a dyn Fn(&mut Vec<u8>),
}

impl Reader for InParts<'_> {
    type Error = &'static str;

    fn first_start(&mut self) -> Result<Option<i64>, Self::Error> {
        Ok(self.trace.first_start().unwrap())
    }

    fn summarise(&mut self, bounds: Bounds, options: &Options) -> Result<Whole<'_>, Self::Error> {
        let all = self.trace.processes.iter().enumerate().map(|(index, trace)| ((index, 0), trace.as_ref()));
        let selected: Vec<(Key, _)> =
            all.filter(|(_, it)| options.selection.includes(it.process())).collect();
        let task = to_bytes(&(options.clone(), Round { bounds, processes: selected.len() }));
        let mut part = Part::default();
        for number in 0..MOST_RANKS {
            let (options, round) = from_bytes(&task).unwrap();
            let own = selected.iter().copied().filter(|(key, _)| self.parts[key.0] == number);
            let mut bytes = to_bytes(&Part::of(&own.collect::<Vec<_>>(), &options, round, 1));
            (self.meddle)(&mut bytes);
            part.merge(from_bytes(&bytes).ok_or("refused")?);
        }
        let processes = selected.into_iter().map(|(key, trace)| (key, trace.process())).collect();
        Ok(Whole { notes: &self.trace.notes, processes, part })
    }
}

fn any_options() -> impl Strategy<Value = Options> {
    any::<[bool; 6]>().prop_map(|[from, to, range, ranks, step, rules]| Options {
        selection: Selection {
            from: from.then(|| "25ms".parse().unwrap()),
            to: to.then(|| "@1200000000".parse().unwrap()),
            range: range.then(|| "#[1-8]$".parse().unwrap()),
            ranks: if ranks { vec![0, 2, 3, 6] } else { vec![] },
        },
        step: step.then(|| "aten::mm".parse().unwrap()),
        user_code: rules.then(|| "train".parse().unwrap()),
        communication: if rules { "nccl|gelu".parse().unwrap() } else { Options::default().communication },
        ..Options::default()
    })
}

#[test]
fn the_job_of_these_tests_fills_the_report() {
    let report = Report::of(&job_of(&[0, 4, 203, 8], 1000 * MS), &Options::default());
    assert!(report.findings.iter().any(|finding| finding.after_warm_up));
    assert_eq!(report.collectives.as_ref().unwrap().straggler.as_ref().unwrap().worker.rank, Some(2));
    let Value::Object(lists) = json!(report) else { panic!() };
    let all = lists.iter().chain(lists["idle"].as_object().unwrap());
    let empty: Vec<_> = all.filter(|(_, list)| **list == json!([])).map(|(key, _)| key).collect();
    // These follow from the processes, and are in no part.
    assert_eq!(empty, ["adjustments", "caveats", "code_objects", "modes"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_partition_gives_the_same_report(
        seeds in prop::collection::vec(any::<u8>(), 1..=MOST_RANKS),
        warm_up in prop::sample::select(vec![0, 1000 * MS]),
        parts in prop::collection::vec(0..MOST_RANKS, MOST_RANKS),
        options in any_options(),
    ) {
        let trace = job_of(&seeds, warm_up);
        let report = Report::read(&mut InParts { trace: &trace, parts: &parts, meddle: &|_| () }, &options);
        prop_assert_eq!(report, Ok(Report::of(&trace, &options)));
    }

    #[test]
    fn a_part_that_is_cut_short_is_refused(length in any::<Index>()) {
        let meddle = &|bytes: &mut Vec<u8>| bytes.truncate(length.index(bytes.len()));
        let mut reader = InParts { trace: &job_of(&[1], 0), parts: &[0], meddle };
        prop_assert_eq!(Report::read(&mut reader, &Options::default()).err(), Some("refused"));
    }
}

#[test]
fn no_changed_byte_of_a_part_gives_a_panic() {
    struct Fixed<'a>(&'a Trace, &'a [Vec<u8>]);

    impl Reader for Fixed<'_> {
        type Error = ();

        fn first_start(&mut self) -> Result<Option<i64>, ()> {
            Ok(None)
        }

        fn summarise(&mut self, _: Bounds, _: &Options) -> Result<Whole<'_>, ()> {
            let mut part = Part::default();
            for bytes in self.1 {
                part.merge(from_bytes(bytes).ok_or(())?);
            }
            let processes = self.0.processes.iter().enumerate().map(|(at, trace)| ((at, 0), trace.process()));
            Ok(Whole { notes: &[], processes: processes.collect(), part })
        }
    }

    let (trace, options) = (job_of(&[0, 3], 0), Options::default());
    let round = Round { bounds: Bounds { from: None, to: Some(110 * MS) }, processes: 2 };
    let part =
        |at: usize| to_bytes(&Part::of(&[((at, 0), trace.processes[at].as_ref())], &options, round, 1));
    let (sound, other) = (part(1), part(0));
    let largest = to_bytes(&u64::MAX);
    let mut accepted = 0;
    for (at, new) in (0..sound.len()).flat_map(|at| [&[0][..], &[0x7f], &largest].map(|new| (at, new))) {
        let changed = [&sound[..at], new, &sound[at + 1..]].concat();
        if let Ok(report) = Report::read(&mut Fixed(&trace, &[changed, other.clone()]), &options) {
            accepted += usize::from(serde_json::to_vec(&report.kernels).is_ok());
        }
    }
    assert!(accepted > sound.len() / 2 && accepted < sound.len() * 3, "{accepted} of {}", sound.len());
}
