//! Finds a step that is much slower than those before it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

const HISTORY: usize = 64;
/// Warm-up is a minority of these, and so is not in their median.
const LEAST_HISTORY: usize = 10;
/// Anything less may be the scheduler's doing.
const LEAST_DELAY_NS: u64 = 50_000_000;
const MOST_LOOPS: usize = 256;

#[derive(Clone)]
pub struct StepRule {
    /// Whether a range or mark with this message is a step.
    pub is_step: Arc<dyn Fn(&str) -> bool + Send + Sync>,
    /// `None` if no step is too slow. Steps still show that a process owes work.
    pub factor: Option<f64>,
}

#[derive(Default)]
struct Loop {
    durations: VecDeque<u64>,
    /// A mark's step lasts until the next.
    last_mark: Option<(i64, String)>,
}

pub struct StepWatch {
    rule: StepRule,
    /// By thread, and the message up to its first digit.
    loops: foldhash::HashMap<(u32, String), Loop>,
    slow: Option<String>,
}

impl StepWatch {
    pub fn new(rule: StepRule) -> Self {
        Self { rule, loops: Default::default(), slow: None }
    }

    /// `start` is `None` for a mark. A step that began before `recording_since` is not whole.
    pub fn see(&mut self, message: &str, thread: u32, start: Option<i64>, end: i64, recording_since: i64) {
        if !(self.rule.is_step)(message) {
            return;
        }
        if self.loops.len() > MOST_LOOPS {
            self.loops.clear();
        }
        let stem = message.split(|c: char| c.is_ascii_digit()).next().unwrap_or_default();
        let Loop { durations, last_mark } = self.loops.entry((thread, stem.into())).or_default();
        let step =
            start.map(|start| (start, message.into())).or_else(|| last_mark.replace((end, message.into())));
        let Some((start, name)) = step.filter(|&(start, _)| start >= recording_since) else { return };
        let ns = end.abs_diff(start);
        if let Some(median) = self.rule.factor.and_then(|factor| outdone_median(durations, ns, factor)) {
            let [took, usual] = [ns, median].map(Duration::from_nanos);
            self.slow.get_or_insert_with(|| {
                format!("{name:.100} took {took:.1?} against a median of {usual:.1?}")
            });
        }
        if durations.len() == HISTORY {
            durations.pop_front();
        }
        durations.push_back(ns);
    }

    /// Records were dropped, so the next mark may not be the next step's.
    pub fn doubt(&mut self) {
        self.loops.values_mut().for_each(|steps| steps.last_mark = None);
    }

    pub fn has_seen_steps(&self) -> bool {
        !self.loops.is_empty()
    }

    pub fn take_slow(&mut self) -> Option<String> {
        self.slow.take()
    }
}

/// A long step that comes every few, as an optimizer's does, is usual: it is in the slowest tenth.
fn outdone_median(durations: &VecDeque<u64>, ns: u64, factor: f64) -> Option<u64> {
    if durations.len() < LEAST_HISTORY || ns < LEAST_DELAY_NS {
        return None;
    }
    let mut sorted = Vec::from(durations.clone());
    sorted.sort_unstable();
    let median = sorted[sorted.len() / 2];
    // Of the latest half, since warm-up may be as slow as anything.
    let mut latest: Vec<_> = durations.iter().skip(durations.len() / 2).collect();
    latest.sort_unstable();
    let slow_but_usual = *latest[latest.len() * 9 / 10] as f64 * factor.min(1.5);
    (ns as f64 > (median as f64 * factor).max(slow_but_usual) && ns - median >= LEAST_DELAY_NS)
        .then_some(median)
}

#[test]
fn warm_up_and_regular_long_steps_are_not_slow() {
    let slow_steps = |milliseconds: fn(i64) -> i64| {
        let mut watch = StepWatch::new(StepRule { is_step: Arc::new(|_| true), factor: Some(3.0) });
        let mut now = 0;
        watch.see("step 0", 1, None, now, 0);
        let is_slow = |&step: &i64| {
            now += milliseconds(step) * 1_000_000;
            watch.see(&format!("step {}", step + 1), 1, None, now, 0);
            watch
                .take_slow()
                .inspect(|text| assert!(text.starts_with(&format!("step {step} took"))))
                .is_some()
        };
        (0..200).filter(is_slow).collect::<Vec<_>>()
    };
    assert_eq!(slow_steps(|step| [9000, 100, 4000].get(step as usize).map_or(100, |&ms| ms)), [0; 0]);
    assert_eq!(slow_steps(|step| if step % 4 == 3 { 900 } else { 100 }), [0; 0]);
    assert_eq!(slow_steps(|step| if step == 50 { 20 } else { 1 }), [0; 0]);
    assert_eq!(
        slow_steps(|step| if step < 3 { 9000 } else { 100 + 300 * i64::from(step % 100 == 12) }),
        [12, 112]
    );
}
