//! When recording should be on: by the schedule of `--every` and `--for`, and by `start` and `stop`.

use std::time::{Duration, Instant, SystemTime};

/// Windows begin at the wall clock's multiples of `every`, so that a job's recorders agree without talking.
#[derive(Clone, Copy)]
pub struct Schedule {
    pub every: Duration,
    pub length: Duration,
}

impl Schedule {
    fn since_beginning(&self, wall: Duration) -> Duration {
        Duration::from_nanos((wall.as_nanos() % self.every.as_nanos()) as u64)
    }

    fn next_beginning(&self, wall: Duration) -> Duration {
        (wall - self.since_beginning(wall)).saturating_add(self.every)
    }
}

#[derive(Clone, Copy)]
pub struct Now {
    steady: Instant,
    wall: Duration,
}

impl Now {
    pub fn read() -> Self {
        Self { steady: Instant::now(), wall: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() }
    }
}

pub struct Timetable {
    schedule: Option<Schedule>,
    /// Scheduled windows that begin before this are left out.
    first_window: Duration,
    started: bool,
    /// A switch with `--for` overrules all else until its end.
    timed: Option<(Instant, bool)>,
}

impl Timetable {
    pub fn new(recording: bool, schedule: Option<Schedule>, now: Now) -> Self {
        let pause = schedule.map_or(Duration::ZERO, |schedule| schedule.every);
        Self { schedule, first_window: now.wall.saturating_add(pause), started: recording, timed: None }
    }

    /// Takes a `start` or a `stop`. `start --for` ends in a pause; `stop --for` ends as things were.
    pub fn obey(&mut self, recording: bool, length: Option<Duration>, now: Now) {
        let end = length.and_then(|length| now.steady.checked_add(length));
        self.started = match end {
            Some(_) => !recording && self.overruled(now).unwrap_or(self.started),
            None => recording,
        };
        self.timed = end.map(|end| (end, recording));
        if !recording && end.is_none() {
            self.first_window = self.first_window.max(now.wall);
        }
    }

    pub fn is_recording(&self, now: Now) -> bool {
        let scheduled = self.schedule.is_some_and(|schedule| {
            let since = schedule.since_beginning(now.wall);
            since < schedule.length && now.wall - since >= self.first_window
        });
        self.overruled(now).unwrap_or(self.started || scheduled)
    }

    /// How long `is_recording` is sure to stay as it is.
    pub fn steady_for(&self, now: Now) -> Duration {
        let timed = self.timed.and_then(|(end, _)| end.checked_duration_since(now.steady));
        let scheduled = self.schedule.map(|schedule| {
            let left = schedule.length.saturating_sub(schedule.since_beginning(now.wall));
            if left.is_zero() { schedule.next_beginning(now.wall) - now.wall } else { left }
        });
        timed.into_iter().chain(scheduled).min().unwrap_or(Duration::MAX)
    }

    fn overruled(&self, now: Now) -> Option<bool> {
        self.timed.filter(|&(end, _)| now.steady < end).map(|(_, recording)| recording)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// A mark for each second from 100 to 150, under `--every 10s --for 3s`.
    fn chart(start: u32, orders: &[(u32, bool, Option<u32>)]) -> String {
        let origin = Instant::now();
        let at = |second: u32| Now { steady: origin + SECOND * second, wall: SECOND * second };
        let mut timetable =
            Timetable::new(false, Some(Schedule { every: SECOND * 10, length: SECOND * 3 }), at(start));
        let mark = |second| {
            for &(_, recording, length) in orders.iter().filter(|order| order.0 == second) {
                timetable.obey(recording, length.map(|length| SECOND * length), at(second));
            }
            let recording = timetable.is_recording(at(second));
            let steady = timetable.steady_for(at(second)).as_secs() as u32;
            assert!((0..steady).all(|later| timetable.is_recording(at(second + later)) == recording));
            if recording { '#' } else { '.' }
        };
        (100..150).map(mark).collect()
    }

    #[test]
    fn ranks_that_start_apart_record_the_same_moments() {
        assert_eq!(chart(91, &[]), "..........###.......###.......###.......###.......");
        assert_eq!(chart(99, &[]), chart(91, &[]));
    }

    #[test]
    fn start_and_stop_work_beside_the_schedule() {
        let started_then_stopped = chart(95, &[(105, true, None), (121, false, None)]);
        assert_eq!(started_then_stopped, ".....################.........###.......###.......");
        let timed = chart(95, &[(104, true, Some(2)), (111, false, Some(20))]);
        assert_eq!(timed, "....##....#....................##.......###.......");
    }
}
