//! rocprof v1, which keeps exact times in `args` and gives each kind of event a fixed `pid`.

use kernscope_model::{Placement, RangeKind};

use super::Importer;
use super::record::TraceEvent;
use crate::import::vocabulary;

const MARKERS: u32 = 0;
const COPIES: u32 = 1;
const FIRST_GPU: u32 = 6;

impl Importer {
    /// False if it is not rocprof's.
    pub(super) fn rocprof_slice(&mut self, event: &TraceEvent, track: u32) -> bool {
        if !event.begin_ns.is_present() {
            return false;
        }
        let [end, pid] = event.args.fields(["EndNs", "pid"]);
        let (Some(start), Some(end), Some(row)) =
            (event.begin_ns.signed(), end.signed(), event.pid.unsigned())
        else {
            return false;
        };
        if self.out.process.pid == 0 {
            self.out.process.pid = pid.unsigned().unwrap_or(0);
        }
        let (time, name) = (self.out.interval(start, end), self.name(event.name));
        let lane = self.tracks.number(track);
        let device = event.device.unsigned().unwrap_or(u32::saturating_sub(row, FIRST_GPU));
        let placement = Placement { device, stream: lane, ..Placement::default() };
        match row {
            MARKERS => self.out.push_range(time, name, RangeKind::Thread, lane),
            COPIES => self.out.push_copy(time, vocabulary::copy_kind(&self.out.names[name]), placement, None),
            FIRST_GPU.. => self.out.push_device_work(time, name, placement),
            _ => self.out.push_call(time, name, lane, None),
        }
        true
    }
}
