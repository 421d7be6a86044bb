//! When recording was on.

use kernscope_model::{Interval, Window};

/// Of a flight recording, even if the process has no rows to evict.
const MOST_HELD: usize = 8192;

pub struct Windows {
    list: Vec<Window>,
    ever_paused: bool,
}

impl Windows {
    pub fn new(start_ns: i64, recording: bool) -> Self {
        let list = recording.then_some(Window { start_ns, end_ns: None }).into_iter().collect();
        Self { list, ever_paused: !recording }
    }

    /// The start of the open window, if recording is on.
    #[inline]
    pub fn open_since(&self) -> Option<i64> {
        self.list.last().filter(|window| window.end_ns.is_none()).map(|window| window.start_ns)
    }

    pub fn switch(&mut self, recording: bool, time: i64) {
        match self.list.last_mut().filter(|window| window.end_ns.is_none()) {
            Some(open) if !recording => {
                (open.end_ns, self.ever_paused) = (Some(time.max(open.start_ns)), true)
            }
            None if recording => self.list.push(Window { start_ns: time, end_ns: None }),
            _ => {}
        }
    }

    pub fn contain(&self, time: i64) -> bool {
        self.overlap(Interval { start: time, end: time })
    }

    pub fn overlap(&self, time: Interval) -> bool {
        let begun = self.list.partition_point(|window| window.start_ns <= time.end);
        self.list[..begun].last().is_some_and(|window| window.end_ns.is_none_or(|end| time.start <= end))
    }

    /// The part of `time` in the last window that it touches.
    pub fn clip(&self, time: Interval) -> Option<Interval> {
        let window = self.list[..self.list.partition_point(|window| window.start_ns <= time.end)].last()?;
        let (start, end) = (time.start.max(window.start_ns), time.end.min(window.end_ns.unwrap_or(i64::MAX)));
        (start <= end).then_some(Interval { start, end })
    }

    /// Drops those that had ended by `before`.
    pub fn forget(&mut self, before: i64) {
        let ended = self.list.partition_point(|window| window.end_ns.is_some_and(|end| end < before));
        self.list.drain(..ended.max(self.list.len().saturating_sub(MOST_HELD)));
    }

    pub fn describe(&self) -> Option<Vec<Window>> {
        self.ever_paused.then(|| self.list.clone())
    }
}
