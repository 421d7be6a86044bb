//! The statistics of a comparison, on simulated machines whose noise is seeded.

#[path = "../../../tests/support/memory_trace.rs"]
mod memory_trace;

use std::sync::LazyLock;

use kernscope_analysis::Options;
use kernscope_analysis::diff::{Diff, Kind, Row, Run, Verdict};
use kernscope_model::RangeKind;
use memory_trace::{MemoryTrace, job};

const KERNELS: [(&str, f64); 4] = [("gemm", 500e3), ("blur", 300e3), ("scan", 200e3), ("relu", 100e3)];
const STEPS: usize = 100;

/// Its pattern takes longer to compile than a run takes to simulate.
static OPTIONS: LazyLock<Options> = LazyLock::new(Options::default);

#[derive(Clone, Copy, Default)]
struct Machine {
    seed: u64,
    /// The relative scatter of each launch, and that of each kernel from run to run.
    launch_scatter: f64,
    run_scatter: f64,
    /// The chance that a launch loses 4 ms.
    preemption: f64,
    /// The chance that a neighbour slows a whole run by 30%.
    neighbour: f64,
}

const EXACT: Machine =
    Machine { seed: 1, launch_scatter: 0.0, run_scatter: 0.0, preemption: 0.0, neighbour: 0.0 };
const QUIET: Machine = Machine { launch_scatter: 0.01, run_scatter: 0.001, ..EXACT };
const SHARED: Machine =
    Machine { seed: 1, launch_scatter: 0.06, run_scatter: 0.005, preemption: 0.03, neighbour: 0.2 };

/// By what a kernel's duration is multiplied in a step; 0 leaves the launch out.
type Program<'a> = &'a dyn Fn(&str, usize) -> f64;

const UNCHANGED: Program = &|_, _| 1.0;
const SLOW_BLUR: Program = &|name, _| if name == "blur" { 1.2 } else { 1.0 };

impl Machine {
    fn uniform(&mut self) -> f64 {
        self.seed = self.seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.seed >> 11) as f64 / (1u64 << 53) as f64
    }

    fn factor(&mut self, scatter: f64) -> f64 {
        (((0..12).map(|_| self.uniform()).sum::<f64>() - 6.0) * scatter).exp()
    }

    fn run(&mut self, steps: usize, program: Program) -> Run {
        let (mut trace, mut now) = (MemoryTrace::new(7), 0);
        let speed = if self.uniform() < self.neighbour { 1.3 } else { 1.0 };
        let kernels = KERNELS.map(|(name, ns)| (name, ns * speed * self.factor(self.run_scatter)));
        for step in 0..steps {
            let (began, message) = (now, format!("ProfilerStep#{step}"));
            let ranges = trace.path(&[&message]);
            for (name, ns) in kernels.into_iter().filter(|(name, _)| program(name, step) > 0.0) {
                let delay = if self.uniform() < self.preemption { 4e6 } else { 0.0 };
                let end = now + (ns * program(name, step) * self.factor(self.launch_scatter) + delay) as i64;
                trace.kernel(name, now, end).placement.ranges = ranges;
                now = end + 5000;
            }
            trace.range(&message, RangeKind::Thread, began, now);
        }
        Run::of("run".into(), job([trace]), &OPTIONS).unwrap()
    }

    fn compare(&mut self, runs: usize, base: Program, new: Program) -> Diff {
        let pairs = (0..runs).map(|_| (self.run(STEPS, base), self.run(STEPS, new)));
        let (base, new): (Vec<_>, Vec<_>) = pairs.unzip();
        Diff::of(&base, &new, Some(5.0))
    }

    /// In how many of 100 comparisons with the unchanged program `holds` is true.
    /// Runs are slow to analyse, so the comparisons draw theirs from a pool.
    fn percent(mut self, runs: usize, new: Program, holds: fn(&Diff) -> bool) -> usize {
        let size = 30 * runs;
        let mut pools =
            [UNCHANGED, new].map(|program| Vec::from_iter((0..size).map(|_| self.run(STEPS, program))));
        let mut trial = || {
            for pool in &mut pools {
                for drawn in 0..runs {
                    pool.swap(drawn, drawn + (self.uniform() * (size - drawn) as f64) as usize);
                }
            }
            holds(&Diff::of(&pools[0][..runs], &pools[1][..runs], Some(5.0)))
        };
        (0..100).filter(|_| trial()).count()
    }
}

fn kernel<'a>(diff: &'a Diff, name: &str) -> &'a Row {
    diff.rows.iter().find(|row| row.kind == Kind::Kernel && row.name == name).unwrap()
}

fn any_slower(diff: &Diff) -> bool {
    diff.failed || diff.rows.iter().any(|row| row.verdict == Verdict::Slower)
}

#[test]
fn noise_alone_raises_at_most_one_alarm_in_twenty() {
    for (machine, runs) in [(QUIET, 1), (QUIET, 3), (SHARED, 1), (SHARED, 3)] {
        assert!(machine.percent(runs, UNCHANGED, any_slower) <= 5, "{runs} runs");
    }
}

#[test]
fn scatter_that_only_shows_between_runs_is_no_alarm_given_several() {
    assert!(Machine { run_scatter: 0.08, ..QUIET }.percent(4, UNCHANGED, any_slower) <= 5);
}

#[test]
fn one_slower_kernel_is_found_through_the_noise() {
    let found = |diff: &Diff| kernel(diff, "blur").failed;
    assert_eq!(QUIET.percent(1, SLOW_BLUR, found), 100);
    // It is missed where a neighbour slowed most runs of the base.
    assert!(SHARED.percent(1, SLOW_BLUR, found) >= 75);
    let with_five_runs = SHARED.percent(5, SLOW_BLUR, found);
    assert!(with_five_runs >= 90, "{with_five_runs}%");
}

#[test]
fn a_missed_change_is_never_a_conclusive_pass() {
    assert_eq!(SHARED.percent(1, SLOW_BLUR, |diff| !diff.failed && diff.conclusive), 0);
}

#[test]
fn a_common_shift_is_blamed_on_the_program_only_if_the_machine_could_not_cause_it() {
    let steady_speed = Machine { neighbour: 0.0, ..SHARED };
    assert!({ QUIET }.compare(1, UNCHANGED, &|_, _| 1.2).failed);
    assert!({ steady_speed }.compare(1, UNCHANGED, &|_, _| 3.0).failed);
    let diff = { steady_speed }.compare(1, UNCHANGED, &|_, _| 1.2);
    assert_eq!((diff.failed, diff.conclusive), (false, false));
}

#[test]
fn a_kernel_is_not_slower_because_the_others_got_faster() {
    let others_faster: Program = &|name, _| if name == "blur" { 1.0 } else { 0.7 };
    assert!(!any_slower(&Machine { neighbour: 0.0, ..SHARED }.compare(3, UNCHANGED, others_faster)));
}

#[test]
fn a_slow_tail_is_found_though_most_launches_are_as_before() {
    let diff = { QUIET }
        .compare(1, UNCHANGED, &|name, step| if name == "blur" && step % 6 == 0 { 4.0 } else { 1.0 });
    let blur = kernel(&diff, "blur");
    assert_eq!((blur.failed, blur.trimmed), (true, false));
}

#[test]
fn a_warm_up_on_both_sides_is_not_noise() {
    let warm_up = |step| if step < 30 { 5.0 } else { 1.0 };
    let diff =
        { QUIET }.compare(1, &|_, step| warm_up(step), &|name, step| warm_up(step) * SLOW_BLUR(name, step));
    assert!(kernel(&diff, "blur").failed && kernel(&diff, "gemm").verdict == Verdict::Same);
}

#[test]
fn set_up_does_not_get_cheaper_in_a_longer_run() {
    let program: Program = &|name, step| if name == "gemm" && step >= 3 { 0.0 } else { 1.0 };
    let diff = Diff::of(&[{ EXACT }.run(10, program)], &[{ EXACT }.run(40, program)], Some(5.0));
    assert!(diff.per_step);
    for row in diff.rows.iter().filter(|row| matches!(row.kind, Kind::Kernel | Kind::DeviceTime)) {
        assert_eq!(row.effect_ns, 0, "{row:?}");
    }
}

#[test]
fn new_work_fails_the_gate_unless_it_replaces_other_work() {
    let without = |absent: &'static str| move |name: &str, _| f64::from(name != absent);
    let added = { EXACT }.compare(1, &without("relu"), UNCHANGED);
    let relu = kernel(&added, "relu");
    assert_eq!((relu.verdict, relu.base_ns, relu.failed), (Verdict::Appeared, None, true));
    assert!(!{ EXACT }.compare(1, &without("relu"), &without("scan")).failed);
}

#[test]
fn a_single_launch_cannot_show_its_noise() {
    let diff = Diff::of(&[{ EXACT }.run(1, UNCHANGED)], &[{ EXACT }.run(1, SLOW_BLUR)], Some(5.0));
    assert_eq!((kernel(&diff, "blur").verdict, diff.conclusive), (Verdict::Unclear, false));
}

#[test]
fn a_huge_change_needs_only_a_few_launches() {
    for steps in 1..=3 {
        let mut machine = QUIET;
        let base = machine.run(steps, UNCHANGED);
        let new =
            machine.run(steps, &|name, step| if name == "blur" { 1000.0 * (1 + step) as f64 } else { 1.0 });
        assert!(kernel(&Diff::of(&[base], &[new], Some(5.0)), "blur").failed, "{steps} steps");
    }
}

#[test]
fn the_least_disturbed_runs_are_compared_if_a_neighbour_slowed_most_of_one_side() {
    let side = |neighbours: [f64; 3], seed: u64, program| -> Vec<_> {
        let run = |(neighbour, seed)| Machine { neighbour, seed, ..SHARED }.run(STEPS, program);
        neighbours.into_iter().zip(seed..).map(run).collect()
    };
    let (mostly_slowed, undisturbed) = ([1.0, 0.0, 1.0], [0.0; 3]);
    let diff = Diff::of(&side(mostly_slowed, 1, UNCHANGED), &side(undisturbed, 4, SLOW_BLUR), Some(5.0));
    let blur = kernel(&diff, "blur");
    assert!(blur.failed && (blur.change_percent.unwrap() - 20.0).abs() < 4.0, "{blur:?}");
    assert!(
        !Diff::of(&side(undisturbed, 1, UNCHANGED), &side(mostly_slowed, 4, UNCHANGED), Some(5.0)).failed
    );
}
