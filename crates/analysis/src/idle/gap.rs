//! Why one gap between device operations was there.

use kernscope_model::Interval;
use serde::Serialize;

use crate::host::Launch;
use crate::tally::Merge;
use crate::wire;

/// A GPU starts queued work within a few microseconds, and a CPU device's worker wakes within tens.
const MAX_LAUNCH_COST_NS: u64 = 50_000;
/// With no launch to go by, only a gap that no host could have caused is put down to launching.
const MAX_BLIND_LAUNCH_COST_NS: u64 = 5_000;
/// A longer wait is put down to another stream only if a call says that it waited for one.
const MAX_HANDOVER_NS: u64 = 1_000_000;

/// They add up to the idle time, exactly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct IdleParts {
    /// The host had not launched the next operation yet.
    pub host_ns: u64,
    /// It was launched, and waited for another stream.
    pub stream_wait_ns: u64,
    /// It was launched, and took the usual moment to start.
    pub launch_ns: u64,
    /// Its launch was not recorded, or it was held up by something that the trace does not show.
    pub unknown_ns: u64,
}

wire!(IdleParts { host_ns, stream_wait_ns, launch_ns, unknown_ns });

impl IdleParts {
    pub fn total_ns(&self) -> u64 {
        crate::statistics::total([self.host_ns, self.stream_wait_ns, self.launch_ns, self.unknown_ns])
    }

    /// `launch` is that of the operation after the gap. `other_stream` ran the one before it.
    #[inline]
    pub(crate) fn of(gap: Interval, launch: Option<&Launch>, other_stream: bool) -> Self {
        let queued_at = match launch.map(|launch| launch.time) {
            // A call that began in time and outlasts the gap blocks, or launches a graph: it was not late.
            Some(call) if call.start >= gap.start || call.end <= gap.end => {
                call.end.clamp(gap.start, gap.end)
            }
            _ => gap.start,
        };
        let mut parts = Self { host_ns: queued_at.abs_diff(gap.start), ..Self::default() };
        let queued_ns = gap.end.abs_diff(queued_at);
        let part = match launch {
            None if queued_ns <= MAX_BLIND_LAUNCH_COST_NS => &mut parts.launch_ns,
            Some(_) if other_stream && parts.host_ns == 0 && queued_ns <= MAX_HANDOVER_NS => {
                &mut parts.stream_wait_ns
            }
            Some(_) if queued_ns <= MAX_LAUNCH_COST_NS => &mut parts.launch_ns,
            Some(launch) if launch.follows_stream_wait => &mut parts.stream_wait_ns,
            _ => &mut parts.unknown_ns,
        };
        *part = queued_ns;
        parts
    }
}

impl Merge for IdleParts {
    #[inline]
    fn merge(&mut self, other: Self) {
        self.host_ns.merge(other.host_ns);
        self.stream_wait_ns.merge(other.stream_wait_ns);
        self.launch_ns.merge(other.launch_ns);
        self.unknown_ns.merge(other.unknown_ns);
    }
}
