//! Perfetto's protobuf trace format, written as a stream, one process after another.

mod describe;
mod flows;
mod lanes;
mod protobuf;
mod schema;
mod sequence;
mod tracks;

use std::io::{self, Write};
use std::ops::ControlFlow;

use kernscope_model::{Event, Interval, Names, ProcessTrace, RangeKind, Table, Trace, Window};

use self::describe::Description;
use self::flows::Flows;
use self::protobuf::Message;
use self::sequence::{Sequence, Slot, Text};
use self::tracks::{Identities, Row, Tracks};
use crate::Written;

/// Makes many small writes: give it a buffer.
pub fn write(trace: &Trace, out: &mut dyn Write) -> io::Result<Written> {
    // Perfetto drops negative times.
    let origin = trace.processes.iter().filter_map(|process| first_start(process.as_ref())).fold(0, i64::min);
    let mut identities = Identities::default();
    let mut written = Written::default();
    // A file with no packet would not be recognised.
    Sequence::start(out, 1, origin)?;
    for (process, id) in trace.processes.iter().zip(2..) {
        let mut out = Sequence::start(out, id, origin)?;
        let tracks = Tracks::new(&mut identities, process.process(), &mut out)?;
        let mut timeline =
            Timeline { out, tracks, flows: Flows::new(id), fields: Message::default(), extent: None };
        let mut result = Ok(());
        written.damage.push(process.scan(Table::ALL, &mut |event, names| {
            written.events += 1;
            result = timeline.add(event, names);
            if result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        }));
        result?;
        if let Some(windows) = &process.process().windows {
            timeline.add_pauses(windows)?;
        }
        timeline.flows.finish(&mut timeline.out)?;
    }
    Ok(written)
}

fn first_start(process: &dyn ProcessTrace) -> Option<i64> {
    let mut start = None;
    process.scan(Table::ALL, &mut |event, _| {
        start = Some(event.time().start);
        ControlFlow::Break(())
    });
    start
}

/// One process on its way out.
struct Timeline<'a> {
    out: Sequence<'a>,
    tracks: Tracks<'a>,
    flows: Flows,
    fields: Message,
    /// Of the events so far.
    extent: Option<Interval>,
}

impl Timeline<'_> {
    fn add(&mut self, event: &Event, names: &Names) -> io::Result<()> {
        let instant = matches!(event, Event::Range(range) if range.kind == RangeKind::Mark);
        let Interval { start, end } = event.time();
        let time = Interval::new(start, if instant { start } else { end });
        let extent = self.extent.get_or_insert(time);
        extent.end = extent.end.max(time.end);

        let (row, correlation) = row_and_correlation(event);
        let slot = Slot { track: self.tracks.place(row, time, &mut self.out)?, time, instant };
        Description { fields: &mut self.fields, out: &mut self.out, names }.event(event)?;
        match row {
            Row::Thread(_) => self.flows.add_thread_slice(slot, &self.fields, correlation, &mut self.out),
            _ => self.flows.add_work_slice(slot, &self.fields, correlation, &mut self.out),
        }
    }

    fn add_pauses(&mut self, windows: &[Window]) -> io::Result<()> {
        Description { fields: &mut self.fields, out: &mut self.out, names: &Names::default() }
            .title("paused", Text::Fixed("paused"))?;
        for time in pauses(windows, self.extent) {
            let track = self.tracks.place(Row::Pauses, time, &mut self.out)?;
            let slot = Slot { track, time, instant: time.duration() == 0 };
            self.flows.add_work_slice(slot, &self.fields, None, &mut self.out)?;
        }
        Ok(())
    }
}

fn row_and_correlation(event: &Event) -> (Row, Option<u64>) {
    let work = match event {
        Event::Kernel(kernel) => &kernel.placement,
        Event::MemoryOp(op) => &op.placement,
        Event::Call(call) => return (Row::Thread(call.thread), call.correlation),
        Event::Range(range) if range.kind == RangeKind::Process => return (Row::ProcessRanges, None),
        Event::Range(range) => return (Row::Thread(range.thread), None),
        Event::Unfinished(launch) => return (Row::Unfinished, Some(launch.correlation)),
    };
    (Row::Stream { device: work.device, stream: work.stream }, work.correlation)
}

/// The stretches between windows, and those before and after them as far as the events reach.
fn pauses(windows: &[Window], extent: Option<Interval>) -> Vec<Interval> {
    let mut pauses = Vec::new();
    let first_event = extent.map(|extent| extent.start);
    let mut paused_since =
        first_event.filter(|&start| windows.first().is_none_or(|first| start < first.start_ns));
    for window in windows {
        pauses.extend(paused_since.map(|since| Interval::new(since, window.start_ns)));
        paused_since = window.end_ns;
    }
    pauses.extend(paused_since.map(|since| Interval::new(since, extent.map_or(since, |extent| extent.end))));
    pauses
}

#[test]
fn pauses_fill_what_the_windows_leave() {
    let windows = [Window { start_ns: 10, end_ns: Some(20) }, Window { start_ns: 30, end_ns: Some(40) }];
    let pauses = |windows, start, end| -> Vec<_> {
        pauses(windows, Some(Interval::new(start, end)))
            .iter()
            .map(|pause| (pause.start, pause.end))
            .collect()
    };
    assert_eq!(pauses(&windows, 5, 45), [(5, 10), (20, 30), (40, 45)]);
    assert_eq!(pauses(&windows, 12, 35), [(20, 30), (40, 40)]);
    assert_eq!(pauses(&[Window { start_ns: 10, end_ns: None }], 12, 35), []);
    assert_eq!(pauses(&[], 12, 35), [(12, 35)]);
}
