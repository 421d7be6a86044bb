//! A level over time, in a bounded number of points.

use serde::Serialize;

use crate::wire;

const MAX_POINTS: usize = 256;

/// From `start_ns` until the next point, the most that was allocated, and what was at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct MemoryPoint {
    pub start_ns: i64,
    pub max_bytes: u64,
    pub end_bytes: u64,
}

wire!(MemoryPoint { start_ns, max_bytes, end_bytes });

#[derive(Default)]
pub(super) struct Series {
    points: Vec<MemoryPoint>,
    /// Changes closer than this to a point's start join it.
    width_ns: u64,
}

impl Series {
    pub fn add(&mut self, time: i64, bytes: u64) {
        self.join(MemoryPoint { start_ns: time, max_bytes: bytes, end_bytes: bytes });
        if self.points.len() > MAX_POINTS {
            self.width_ns = time.abs_diff(self.points[0].start_ns) / (MAX_POINTS as u64 / 2);
            std::mem::take(&mut self.points).into_iter().for_each(|point| self.join(point));
        }
    }

    fn join(&mut self, point: MemoryPoint) {
        match self.points.last_mut().filter(|last| last.start_ns.abs_diff(point.start_ns) <= self.width_ns) {
            Some(last) => {
                (last.max_bytes, last.end_bytes) = (last.max_bytes.max(point.max_bytes), point.end_bytes)
            }
            None => self.points.push(point),
        }
    }

    pub fn into_points(self) -> Vec<MemoryPoint> {
        self.points
    }
}
