//! Tells a hang from a program that is idle, paused or stopped.

use std::time::Duration;

/// A longer time between two looks means that the recorder itself stood still, as in a suspended job.
const LONGEST_LOOK: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Activity {
    pub is_recording: bool,
    /// Device operations, so far.
    pub finished: u64,
    pub launched: u64,
    pub has_unfinished: bool,
    /// It is in a call, in a loop of steps, or a rank of a job: more work is to be expected.
    pub owes_work: bool,
}

pub struct HangWatch {
    limit: Duration,
    last: Activity,
    stall: Duration,
    /// One stall is told once.
    told: bool,
}

impl HangWatch {
    pub fn new(limit: Duration) -> Self {
        Self { limit, last: Activity::default(), stall: Duration::ZERO, told: false }
    }

    /// Gives the limit, when a stall reaches it. `since` is the time since the last look.
    pub fn look(
        &mut self,
        now: Activity,
        since: Duration,
        is_stopped: impl Fn() -> bool,
    ) -> Option<Duration> {
        let last = std::mem::replace(&mut self.last, now);
        // Launches that only queue up behind a stuck one are no progress.
        let moved = now.finished != last.finished || (now.launched != last.launched && !last.has_unfinished);
        if moved || !(now.has_unfinished || (now.owes_work && now.launched > 0)) {
            (self.stall, self.told) = (Duration::ZERO, false);
        } else if now.is_recording && last.is_recording && !self.told && !is_stopped() {
            self.stall += since.min(LONGEST_LOOK);
            self.told = self.stall >= self.limit;
            return self.told.then_some(self.limit);
        }
        None
    }

    pub fn suspected_for(&self) -> Duration {
        if self.told { Duration::ZERO } else { self.stall }
    }
}

#[test]
fn only_a_recorded_process_that_owes_work_hangs() {
    let alarms = |at: fn(u64) -> Activity, is_stopped: bool| {
        let mut watch = HangWatch::new(Duration::from_secs(10));
        (0..100)
            .filter(|&second| watch.look(at(second), LONGEST_LOOK, || is_stopped).is_some())
            .collect::<Vec<_>>()
    };
    const IDLE: Activity =
        Activity { is_recording: true, finished: 5, launched: 5, has_unfinished: false, owes_work: false };
    const STUCK: Activity = Activity { has_unfinished: true, ..IDLE };
    assert_eq!(alarms(|_| IDLE, false), [0; 0]);
    assert_eq!(alarms(|_| STUCK, true), [0; 0]);
    assert_eq!(alarms(|_| Activity { is_recording: false, ..STUCK }, false), [0; 0]);
    assert_eq!(alarms(|second| Activity { finished: second / 5, ..STUCK }, false), [0; 0]);
    assert_eq!(alarms(|_| Activity { owes_work: true, finished: 0, launched: 0, ..IDLE }, false), [0; 0]);
    assert_eq!(alarms(|second| Activity { launched: second + 1, ..STUCK }, false), [10]);
    assert_eq!(alarms(|second| Activity { owes_work: true, finished: second / 50, ..IDLE }, false), [10, 60]);
    assert_eq!(alarms(|second| Activity { is_recording: second % 20 <= 5, ..STUCK }, false), [25]);
}
