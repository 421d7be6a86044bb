//! What changed between two sets of runs. Its serialised form is `kernscope diff --json`.

mod noise;
mod run;
mod scale;
mod series;
mod student;

use serde::Serialize;

use self::noise::{Basis, Finding, Machine, Sides, Subject, median};
pub use self::run::Run;
use self::run::{Key, whole};
use self::series::Profile;

/// Raised when a key is removed or changes its meaning.
const SCHEMA: u32 = 1;
/// The risk that noise is called a change anywhere in one comparison.
const FALSE_ALARMS: f64 = 0.02;
/// Without a gate, noise above this makes a row unclear.
const DEFAULT_TOLERANCE_PERCENT: f64 = 5.0;
/// A smaller share of the whole neither fails a gate nor leaves it in doubt.
const LEAST_SHARE: f64 = 0.005;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diff {
    pub schema: u32,
    pub base: Vec<RunSummary>,
    pub new: Vec<RunSummary>,
    /// Times are for one step if every run has steps, and else for a whole run.
    pub per_step: bool,
    pub fail_above_percent: Option<f64>,
    pub failed: bool,
    /// No row that matters is unclear.
    pub conclusive: bool,
    pub warnings: Vec<String>,
    /// Largest effect first.
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RunSummary {
    pub name: String,
    pub steps: Option<u64>,
    pub complete: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Step,
    /// All kernels and copies.
    DeviceTime,
    Idle,
    Kernel,
    Copy,
    /// How long a range was open.
    Range,
    /// The device work launched inside a range.
    RangeWork,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Slower,
    Faster,
    Appeared,
    Vanished,
    /// The runs cannot tell a change that would matter from noise.
    Unclear,
    Same,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row {
    pub kind: Kind,
    pub name: String,
    pub verdict: Verdict,
    pub base_ns: Option<u64>,
    pub new_ns: Option<u64>,
    pub effect_ns: i64,
    pub change_percent: Option<f64>,
    /// What is left of the change once the machine's drift is taken out. The gate looks at this.
    pub own_change_percent: Option<f64>,
    pub noise_percent: Option<f64>,
    /// The times leave out the slowest and fastest quarter of the durations.
    pub trimmed: bool,
    pub base_count: Option<f64>,
    pub new_count: Option<f64>,
    /// It is large enough to fail a gate.
    pub matters: bool,
    pub failed: bool,
}

impl Kind {
    fn is_operation(self) -> bool {
        matches!(self, Self::Kernel | Self::Copy)
    }

    fn is_elapsed_time(self) -> bool {
        matches!(self, Self::Step | Self::Idle | Self::Range)
    }
}

impl Diff {
    /// Each side must have a run.
    pub fn of(base: &[Run], new: &[Run], fail_above_percent: Option<f64>) -> Self {
        let runs: Vec<_> = base.iter().chain(new).collect();
        let per_step = runs.iter().all(|run| run.steps > 0);
        let units: Vec<_> = runs.iter().map(|run| if per_step { run.steps } else { 1 }).collect();
        let table = scale::tabulate(&runs, &units);

        let in_every_run =
            |key| runs.iter().map(|run| run.profiles.get(key).copied()).collect::<Option<Vec<_>>>();
        let kernels = table.keys().enumerate().filter(|(_, key)| key.0 == Kind::Kernel);
        let kernels: Vec<_> = kernels.filter_map(|(index, key)| Some((index, in_every_run(key)?))).collect();
        let kernels = kernels.iter().map(|(index, profiles)| (*index, sides(profiles, base.len())));
        let of_base =
            |figure: &dyn Fn(usize) -> f64| median(&(0..base.len()).map(figure).collect::<Vec<_>>());
        let judge = Judge {
            machine: Machine::observe(kernels.collect(), base.len().min(new.len())),
            base_runs: base.len(),
            units: &units,
            device_ns: of_base(&|run| table[&whole(Kind::DeviceTime)][run].map_or(0.0, |all| all.total.ns)),
            span_ns: of_base(&|run| runs[run].span_ns as f64 / units[run] as f64),
            fail_above_percent,
        };

        // Half of the risk is spread evenly, and half goes where the time is: large things are seen best.
        let shares: Vec<_> =
            table.iter().map(|(key, profiles)| judge.share(key.0, profiles).min(1.0)).collect();
        let all_shares = shares.iter().sum::<f64>().max(1.0);
        let chance =
            |index: usize| FALSE_ALARMS * (shares[index] / all_shares + 1.0 / shares.len() as f64) / 2.0;
        let row = |(index, (key, profiles)): (usize, (&Key, &Vec<_>))| {
            judge.row(index, key, profiles, chance(index))
        };
        let mut rows: Vec<_> = table.iter().enumerate().map(row).collect();
        if let Some(gate) = fail_above_percent {
            fail_added_work(&mut rows, judge.device_ns * gate / 100.0);
        }
        rows.sort_by_key(|row| std::cmp::Reverse(row.effect_ns.unsigned_abs()));

        Self {
            schema: SCHEMA,
            base: base.iter().map(RunSummary::of).collect(),
            new: new.iter().map(RunSummary::of).collect(),
            per_step,
            fail_above_percent,
            failed: rows.iter().any(|row| row.failed),
            conclusive: !rows.iter().any(|row| row.matters && row.verdict == Verdict::Unclear),
            warnings: warnings(&runs, per_step),
            rows,
        }
    }
}

impl RunSummary {
    fn of(run: &Run) -> Self {
        let steps = Some(run.steps).filter(|&steps| steps > 0);
        Self { name: run.name.clone(), steps, complete: run.health.complete }
    }
}

fn sides(profiles: &[Profile], base_runs: usize) -> Sides<'_> {
    let (base, new) = profiles.split_at(base_runs);
    Sides { base, new }
}

/// A new kernel has no ratio to hold against the gate. It fails if it neither replaces another nor is paid
/// for by savings elsewhere.
fn fail_added_work(rows: &mut [Row], limit_ns: f64) {
    let effect = |counts: fn(&Row) -> bool| {
        rows.iter().filter(|row| counts(row)).map(|row| row.effect_ns as f64).sum::<f64>()
    };
    let added =
        effect(|row| row.kind.is_operation() && matches!(row.verdict, Verdict::Appeared | Verdict::Vanished));
    if added.min(effect(|row| row.kind == Kind::DeviceTime)) > limit_ns {
        for row in rows.iter_mut().filter(|row| row.kind.is_operation() && row.verdict == Verdict::Appeared) {
            row.failed = row.matters;
        }
    }
}

fn warnings(runs: &[&Run], per_step: bool) -> Vec<String> {
    let mut warnings = Vec::new();
    for run in runs {
        warnings.extend(run.health.warnings.iter().map(|warning| format!("{}: {warning}", run.name)));
    }
    if let (false, Some(without)) = (per_step, runs.iter().find(|run| run.steps == 0))
        && runs.iter().any(|run| run.steps > 0)
    {
        let name = &without.name;
        warnings.push(format!(
            "no steps were found in {name}, so whole runs are compared; name them with --step"
        ));
    }
    let describe = |run: &Run| {
        let kinds = run.devices.chunk_by(|a, b| a == b).map(|same| format!("{} x {}", same.len(), same[0]));
        format!("{} ran on {}", run.name, kinds.collect::<Vec<_>>().join(", "))
    };
    let mut named = runs.iter().filter(|run| !run.devices.is_empty());
    if let Some(first) = named.next()
        && let Some(other) = named.find(|run| run.devices != first.devices)
    {
        warnings.push(format!("{}, but {}", describe(first), describe(other)));
    }
    warnings
}

struct Judge<'a> {
    machine: Machine,
    base_runs: usize,
    /// What each run's times were divided by.
    units: &'a [u64],
    /// Of the base, for a step or a run.
    device_ns: f64,
    span_ns: f64,
    fail_above_percent: Option<f64>,
}

impl Judge<'_> {
    fn whole_ns(&self, kind: Kind) -> f64 {
        if kind.is_elapsed_time() { self.span_ns } else { self.device_ns }.max(1.0)
    }

    fn share(&self, kind: Kind, profiles: &[Option<Profile>]) -> f64 {
        profiles.iter().flatten().map(|profile| profile.total.ns).fold(0.0, f64::max) / self.whole_ns(kind)
    }

    fn row(&self, index: usize, (kind, name): &Key, profiles: &[Option<Profile>], chance: f64) -> Row {
        let kind = *kind;
        let (base, new) = (0..self.base_runs, self.base_runs..profiles.len());
        let usual = |runs: &std::ops::Range<usize>, figure: &dyn Fn(Profile, u64) -> f64| {
            let figures: Vec<_> =
                runs.clone().filter_map(|run| Some(figure(profiles[run]?, self.units[run]))).collect();
            (!figures.is_empty()).then(|| median(&figures))
        };
        let count =
            |runs| usual(runs, &|run, unit| run.count as f64 / unit as f64).filter(|_| kind != Kind::Idle);
        let finding = profiles.iter().copied().collect::<Option<Vec<_>>>().map(|profiles| {
            let subject = match kind {
                _ if kind.is_elapsed_time() => Subject::ElapsedTime,
                _ if kind.is_operation() => Subject::Operation(index),
                _ => Subject::Work,
            };
            self.machine.judge(sides(&profiles, self.base_runs), subject, chance, self.units[0] as f64)
        });
        let (base_ns, new_ns) = match finding {
            Some(finding) => (Some(finding.base_ns), Some(finding.new_ns)),
            None => (usual(&base, &|run, _| run.total.ns), usual(&new, &|run, _| run.total.ns)),
        };
        let effect_ns = new_ns.unwrap_or(0.0) - base_ns.unwrap_or(0.0);
        let change_percent = base_ns
            .zip(new_ns)
            .filter(|&(base, _)| base >= 0.5)
            .map(|(base, new)| percent((new / base).ln()));

        let tolerance = self.fail_above_percent.unwrap_or(DEFAULT_TOLERANCE_PERCENT);
        let is_in_all = |runs: &std::ops::Range<usize>| profiles[runs.clone()].iter().all(Option::is_some);
        let verdict = match finding {
            Some(finding) => verdict(&finding, tolerance),
            None if base_ns.is_none() && is_in_all(&new) => Verdict::Appeared,
            None if new_ns.is_none() && is_in_all(&base) => Verdict::Vanished,
            None => Verdict::Unclear,
        };
        // Idle time can double and still be nothing, so the gate holds it against the whole span.
        let least_share = if kind == Kind::Idle { LEAST_SHARE.max(tolerance / 100.0) } else { LEAST_SHARE };
        let noise_ns = finding.map_or(0.0, |finding| finding.base_ns * finding.margin.exp_m1());
        let at_stake = effect_ns.abs().max(if verdict == Verdict::Unclear { noise_ns } else { 0.0 });
        let matters = at_stake > least_share * self.whole_ns(kind);
        let own_change_percent = finding.map(|finding| percent(finding.own));
        let is_past_gate =
            own_change_percent.zip(self.fail_above_percent).is_some_and(|(own, gate)| own > gate);
        Row {
            kind,
            name: name.clone(),
            verdict,
            base_ns: base_ns.map(|ns| ns.round() as u64),
            new_ns: new_ns.map(|ns| ns.round() as u64),
            effect_ns: effect_ns.round() as i64,
            change_percent,
            own_change_percent: own_change_percent.filter(|_| change_percent.is_some()),
            noise_percent: finding.map(|finding| percent(finding.margin)),
            trimmed: finding.is_some_and(|finding| finding.basis == Basis::Typical),
            base_count: count(&base),
            new_count: count(&new),
            matters,
            failed: verdict == Verdict::Slower && matters && is_past_gate,
        }
    }
}

fn verdict(finding: &Finding, tolerance_percent: f64) -> Verdict {
    let seen = (finding.new_ns / finding.base_ns).ln().abs();
    match finding.is_certain() {
        true if finding.own > 0.0 => Verdict::Slower,
        true => Verdict::Faster,
        false if percent(seen.max(finding.margin)) > tolerance_percent => Verdict::Unclear,
        false => Verdict::Same,
    }
}

/// From a logarithm, to two decimals.
fn percent(change: f64) -> f64 {
    (change.exp_m1() * 1e4).round() / 100.0 + 0.0
}
