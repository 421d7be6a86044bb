//! From one thing's profiles to its row: the verdict, and whether it fails the gate.

use super::noise::{Basis, Finding, Machine, Sides, Subject, median};
use super::run::Key;
use super::series::Profile;
use super::{Kind, Row, Verdict};

/// Without a gate, noise above this makes a row unclear.
const DEFAULT_TOLERANCE_PERCENT: f64 = 5.0;
/// A smaller share of the whole neither fails a gate nor leaves it in doubt.
const LEAST_SHARE: f64 = 0.005;

pub(super) struct Judge<'a> {
    pub machine: Machine,
    pub base_runs: usize,
    /// What each run's times were divided by.
    pub units: &'a [u64],
    /// Of the base, for a step or a run.
    pub device_ns: f64,
    pub span_ns: f64,
    pub fail_above_percent: Option<f64>,
}

impl Judge<'_> {
    fn whole_ns(&self, kind: Kind) -> f64 {
        if kind.is_elapsed_time() { self.span_ns } else { self.device_ns }.max(1.0)
    }

    pub fn share(&self, kind: Kind, profiles: &[Option<Profile>]) -> f64 {
        profiles.iter().flatten().map(|profile| profile.total.ns).fold(0.0, f64::max) / self.whole_ns(kind)
    }

    pub fn row(&self, index: usize, (kind, name): &Key, profiles: &[Option<Profile>], chance: f64) -> Row {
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
            let unit = if kind == Kind::Step { profiles[0].count } else { self.units[0] };
            let subject = match kind {
                _ if kind.is_elapsed_time() => Subject::ElapsedTime,
                _ if kind.is_operation() => Subject::Operation(index),
                _ => Subject::Work,
            };
            self.machine.judge(Sides::split(&profiles, self.base_runs), subject, chance, unit as f64)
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
        let noise_ns = finding.map_or(0.0, |finding| finding.base_ns * finding.margin.exp_m1().min(1.0));
        let at_stake = effect_ns.abs().max(if verdict == Verdict::Unclear { noise_ns } else { 0.0 });
        let frequency = if kind == Kind::Step { count(&base).or(count(&new)).unwrap_or(1.0) } else { 1.0 };
        let matters = at_stake * frequency > least_share * self.whole_ns(kind);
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

/// A new kernel has no ratio to hold against the gate. It fails if it neither replaces another nor is paid
/// for by savings elsewhere.
pub(super) fn fail_added_work(rows: &mut [Row], limit_ns: f64) {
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
