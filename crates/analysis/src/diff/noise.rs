//! Telling change from noise. Everything here is a natural logarithm, so a difference is a ratio.
//!
//! A shared machine disturbs a run in three ways, and each has its answer:
//!
//! - Single launches are pre-empted. The `typical` level ignores them.
//! - Speed wanders within a run and between runs. That scatter sets the margin.
//! - A neighbour slows a whole run, which that run cannot show. But it slows the other kernels too, so they
//!   serve as controls.

use super::series::{Level, Profile, STRETCHES};
use super::student::critical_value;

/// Neighbouring stretches share their disturbances, so all of a run's count as only this many samples.
const INDEPENDENT_STRETCHES: usize = 4;
/// Added to the freedom of the scatter between runs, since that within them also bounds the margin.
const PRIOR_FREEDOM: usize = 2;
/// No change below about 1% is claimed, however steady the runs.
const LEAST_MARGIN: f64 = 0.01;
/// What may befall a duration that is seen only once: being doubled, and waiting for a core or a disk.
const LONE_FACTOR: f64 = 2.0;
const LONE_DELAY_NS: f64 = 100e6;
/// A machine may shift a whole run by this many times the unrest that it shows within runs.
const DRIFT_PER_UNREST: f64 = 4.0;
/// The limits of that, as factors. Load stretches waiting further than it stretches kernels.
const LEAST_DRIFT: f64 = 1.03;
const MOST_KERNEL_DRIFT: f64 = 2.0;
const MOST_HOST_DRIFT: f64 = 3.0;
/// A kernel as steady as its controls follows their shift to within this share. A jumpier one strays further.
const UNEVEN_DRIFT: f64 = 0.25;
const MAX_CONTROLS: usize = 32;

/// One thing in each run of the two sides. No run lacks it.
#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub base: &'a [Profile],
    pub new: &'a [Profile],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    Total,
    Typical,
}

#[derive(Clone, Copy, Debug)]
pub struct Finding {
    pub basis: Basis,
    pub base_ns: f64,
    pub new_ns: f64,
    /// The part of the change that the machine's drift does not explain.
    pub own: f64,
    /// How large `own` could be from noise alone.
    pub margin: f64,
}

impl Finding {
    pub fn is_certain(&self) -> bool {
        self.own.abs() > self.margin
    }
}

/// What is being judged.
#[derive(Clone, Copy)]
pub enum Subject {
    /// One kernel or copy, by its index. The other kernels are its controls.
    Operation(usize),
    /// A sum of operations, which would be its own control.
    Work,
    /// Elapsed time suffers from load in ways that kernels do not show.
    ElapsedTime,
}

/// How the machine behaved, as the largest kernels show it.
pub struct Machine {
    controls: Vec<Control>,
    /// The usual scatter of a kernel's total within a pair of runs.
    unrest: f64,
    /// On the side that has fewer.
    runs: usize,
}

/// Arrays go by [`Basis`].
struct Control {
    index: usize,
    scatter: f64,
    /// The duration of a launch in each run, against the middle of the base's runs.
    levels: [Vec<f64>; 2],
    /// The change in each stretch, against the change overall.
    wander: [[f64; STRETCHES]; 2],
}

/// What the controls of one operation agree on.
struct Consensus {
    scatter: f64,
    levels: Vec<f64>,
    wander: [f64; STRETCHES],
}

impl Machine {
    /// `kernels` holds each one's index, with its profiles before they were scaled to a step.
    pub fn observe(mut kernels: Vec<(usize, Sides)>, runs: usize) -> Self {
        kernels.retain(|(_, sides)| sides.distinct_stretches() > 1);
        kernels.sort_by(|(_, a), (_, b)| b.base[0].total.ns.total_cmp(&a.base[0].total.ns));
        kernels.truncate(MAX_CONTROLS);
        let unrest = kernels.iter().map(|(_, sides)| (sides.unrest(), sides.base[0].total.ns));
        let control = |&(index, sides): &(usize, Sides)| {
            let levels = [Basis::Total, Basis::Typical].map(|basis| {
                let launches = sides.runs().map(|run| ln(basis.of(run).ns) - ln(run.count as f64));
                let launches: Vec<_> = launches.collect();
                let usual = median(&launches[..sides.base.len()]);
                launches.iter().map(|level| level - usual).collect()
            });
            let wander = [Basis::Total, Basis::Typical].map(|basis| {
                let changes = sides.changes(basis);
                changes.map(|change| change - median(&changes))
            });
            Control {
                index,
                scatter: scatter(&sides.changes(Basis::Typical)).max(LEAST_MARGIN),
                levels,
                wander,
            }
        };
        let unrest = weighted_median(unrest.collect()).unwrap_or(0.0);
        Self { controls: kernels.iter().map(control).collect(), unrest, runs }
    }

    /// `chance` is the risk of a false alarm that this one thing may take. `unit` is what its times were
    /// divided by.
    pub fn judge(&self, sides: Sides, subject: Subject, chance: f64, unit: f64) -> Finding {
        let [total, typical] = [Basis::Total, Basis::Typical]
            .map(|basis| self.judge_by(basis, sides, subject, chance / 2.0, unit));
        // The total is the truth, and also sees a slow tail. It yields only where it is the blunter tool.
        let agree = (total.own > 0.0) == (typical.own > 0.0);
        match (total.is_certain(), typical.is_certain()) {
            (true, false) => total,
            (true, true) if !agree => total,
            (false, true) => typical,
            _ if total.margin <= 2.0 * typical.margin => total,
            _ => typical,
        }
    }

    fn judge_by(&self, basis: Basis, sides: Sides, subject: Subject, chance: f64, unit: f64) -> Finding {
        let levels: Vec<_> = sides.runs().map(|run| ln(basis.of(run).ns)).collect();
        let raw = Runs::split(&levels, sides.base.len());
        let (base_ns, new_ns) = (median(raw.base).exp(), median(raw.new).exp());
        let mut finding = Finding { basis, base_ns, new_ns, own: raw.shift(), margin: raw.margin(chance) };

        let lone = (LONE_FACTOR + LONE_DELAY_NS / (base_ns.min(new_ns) * unit)).ln();
        let margin_within = |scatter: f64| match (sides.distinct_stretches(), levels.len()) {
            (0 | 1, 2) => lone,
            (0 | 1, _) => self.drift(MOST_HOST_DRIFT),
            (stretches, _) => {
                let error = scatter / (stretches.min(INDEPENDENT_STRETCHES) as f64).sqrt();
                let margin = critical_value(stretches - 1, chance) * error;
                // Two or three durations make t enormous, but cannot tell less than one.
                if stretches < INDEPENDENT_STRETCHES { margin.min(lone) } else { margin }
            }
        };
        let changes = sides.changes(basis);
        let within = margin_within(scatter(&changes));
        let least = match (subject, self.consensus(basis, subject)) {
            (Subject::ElapsedTime, _) => within.max(self.drift(MOST_HOST_DRIFT)),
            (Subject::Work, _) => within.max(self.drift(MOST_KERNEL_DRIFT)),
            (Subject::Operation(_), None) => within.max(self.drift(MOST_KERNEL_DRIFT) / DRIFT_PER_UNREST),
            (Subject::Operation(_), Some(others)) => {
                let common = Runs::split(&others.levels, raw.base.len());
                // If all kernels moved further than the machine could move them, the program did it.
                if common.shift().abs() > self.drift(MOST_KERNEL_DRIFT).max(common.margin(chance)) {
                    within
                } else {
                    let corrected = difference(&levels, &others.levels);
                    let corrected = Runs::split(&corrected, raw.base.len());
                    // If the middle runs met the machine in different states, the least disturbed may not have.
                    let mut drift = common.shift().abs();
                    let (base, new) = common.lowest();
                    let drift_at_best = (common.new[new] - common.base[base]).abs();
                    if drift > drift_at_best + LEAST_DRIFT.ln() {
                        (finding.base_ns, finding.new_ns) = (raw.base[base].exp(), raw.new[new].exp());
                        drift = drift_at_best;
                    }
                    // An unchanged kernel among faster ones is not slower, so the correction can only shrink.
                    finding.own = nearer_zero((finding.new_ns / finding.base_ns).ln(), corrected.shift());
                    finding.margin = corrected.margin(chance);
                    let own_scatter = scatter(&changes).min(scatter(&difference(&changes, &others.wander)));
                    let jumpiness = (own_scatter / others.scatter).max(1.0);
                    margin_within(own_scatter) + UNEVEN_DRIFT * jumpiness * drift
                }
            }
        };
        finding.margin = finding.margin.max(least).max(LEAST_MARGIN);
        finding
    }

    /// How far the machine may have moved all of one side against the other.
    fn drift(&self, most: f64) -> f64 {
        (self.unrest * DRIFT_PER_UNREST).clamp(LEAST_DRIFT.ln(), most.ln()) / (self.runs as f64).sqrt()
    }

    fn consensus(&self, basis: Basis, subject: Subject) -> Option<Consensus> {
        let Subject::Operation(index) = subject else { return None };
        let others = || self.controls.iter().filter(|control| control.index != index);
        // Steady kernels are the better witnesses.
        let agreed = |figure: &dyn Fn(&Control) -> f64| {
            weighted_median(others().map(|other| (figure(other), 1.0 / other.scatter)).collect())
                .unwrap_or(0.0)
        };
        let (runs, basis) = (others().next()?.levels[0].len(), basis as usize);
        Some(Consensus {
            scatter: agreed(&|other| other.scatter),
            levels: (0..runs).map(|run| agreed(&|other| other.levels[basis][run])).collect(),
            wander: std::array::from_fn(|stretch| agreed(&|other| other.wander[basis][stretch])),
        })
    }
}

impl Basis {
    pub fn of(self, profile: &Profile) -> &Level {
        match self {
            Self::Total => &profile.total,
            Self::Typical => &profile.typical,
        }
    }
}

impl<'a> Sides<'a> {
    pub fn split(all: &'a [Profile], base_runs: usize) -> Self {
        let (base, new) = all.split_at(base_runs);
        Self { base, new }
    }

    fn runs(&self) -> impl Iterator<Item = &Profile> {
        self.base.iter().chain(self.new)
    }

    fn distinct_stretches(&self) -> usize {
        self.runs().map(|run| run.distinct_stretches).min().unwrap_or(0)
    }

    /// The change in each stretch. Like is paired with like, so a warm-up or a deep layer that
    /// is slow on both sides is not noise.
    fn changes(&self, basis: Basis) -> [f64; STRETCHES] {
        let usual = |runs: &[Profile], stretch: usize| {
            runs.iter().map(|run| ln(basis.of(run).stretches[stretch])).sum::<f64>() / runs.len() as f64
        };
        std::array::from_fn(|at| usual(self.new, at) - usual(self.base, at))
    }

    /// The scatter of totals, as one pair of runs would show it.
    fn unrest(&self) -> f64 {
        let averaging = (1.0 / self.base.len() as f64 + 1.0 / self.new.len() as f64) / 2.0;
        scatter(&self.changes(Basis::Total)) / averaging.sqrt()
    }
}

/// One figure for each run.
struct Runs<'a> {
    base: &'a [f64],
    new: &'a [f64],
}

impl<'a> Runs<'a> {
    fn split(all: &'a [f64], base_runs: usize) -> Self {
        let (base, new) = all.split_at(base_runs);
        Self { base, new }
    }

    fn shift(&self) -> f64 {
        median(self.new) - median(self.base)
    }

    /// The index of the run with the lowest figure, on each side.
    fn lowest(&self) -> (usize, usize) {
        let lowest = |runs: &[f64]| (0..runs.len()).min_by(|&a, &b| runs[a].total_cmp(&runs[b])).unwrap_or(0);
        (lowest(self.base), lowest(self.new))
    }

    /// A two-sample t interval. With one run on each side there is no scatter to see.
    fn margin(&self, chance: f64) -> f64 {
        let freedom = self.base.len() + self.new.len() - 2;
        let variance = (squares(self.base) + squares(self.new)) / freedom.max(1) as f64;
        let error = (variance * (1.0 / self.base.len() as f64 + 1.0 / self.new.len() as f64)).sqrt();
        critical_value(freedom + PRIOR_FREEDOM, chance) * error
    }
}

/// A time of zero counts as a tiny one, so that ratios stay finite.
fn ln(ns: f64) -> f64 {
    ns.max(1e-3).ln()
}

fn nearer_zero(a: f64, b: f64) -> f64 {
    0f64.clamp(a.min(b), a.max(b))
}

fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

/// The sample standard deviation.
fn scatter(values: &[f64]) -> f64 {
    (squares(values) / (values.len() - 1) as f64).sqrt()
}

/// The sum of squared distances from the mean.
fn squares(values: &[f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter().map(|value| (value - mean).powi(2)).sum()
}

pub fn median(values: &[f64]) -> f64 {
    weighted_median(values.iter().map(|&value| (value, 1.0)).collect()).unwrap_or(0.0)
}

fn weighted_median(mut values: Vec<(f64, f64)>) -> Option<f64> {
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let half = values.iter().map(|(_, weight)| weight).sum::<f64>() / 2.0;
    let halfway = |order: &mut dyn Iterator<Item = &(f64, f64)>| {
        let mut passed = 0.0;
        let is_past = |(_, weight): &&(f64, f64)| {
            passed += weight;
            passed >= half
        };
        order.filter(is_past).map(|&(value, _)| value).next()
    };
    Some((halfway(&mut values.iter())? + halfway(&mut values.iter().rev())?) / 2.0)
}
