use std::collections::BTreeMap;

use kernscope_model::{Ending, Interval, Kernel, Names, Process};
use kernscope_ring::Frame;
use kernscope_ring::record::{CallEnter, DeviceOp, expect, timebase};
use proptest::prelude::*;

use super::*;

mod framework;
mod measured;

const FUNCTION: u64 = 100;
const KERNEL: u64 = 101;
const KILLED: Ending = Ending::Killed { signal: None };
const EXITED: Ending = Ending::Exited { status: None };

#[derive(Default)]
struct Rows {
    names: Names,
    events: Vec<Event>,
}

impl Sink for Rows {
    fn intern(&mut self, text: &str) -> NameId {
        self.names.intern(text)
    }

    fn segment(&self) -> u64 {
        0
    }

    fn append(&mut self, event: &Event) {
        self.events.push(*event);
    }
}

/// A process on which a tick is a nanosecond.
struct Script {
    assembler: Assembler,
    rows: Rows,
}

impl Script {
    fn new(recording: bool) -> Self {
        let mut script = Self { assembler: Assembler::new(0, recording), rows: Rows::default() };
        script.at(0, Record::Name { key: FUNCTION, text: b"launch" });
        script.at(0, Record::Name { key: KERNEL, text: b"_Z4spinv" });
        script
    }

    fn on(&mut self, thread: u32, tick: u64, record: Record) {
        self.assembler.accept(&mut self.rows, &HostClock::identity(), thread, tick, record);
    }

    fn at(&mut self, tick: u64, record: Record) {
        self.on(1, tick, record);
    }

    fn push(&mut self, tick: u64, message: &str) {
        self.at(tick, Record::Push { domain: 0, message: message.as_bytes() });
    }

    fn pop(&mut self, tick: u64) {
        self.at(tick, Record::Pop { domain: 0 });
    }

    fn enter(&mut self, tick: u64, correlation: u64, expect: u16) {
        self.at(
            tick,
            Record::Enter(&CallEnter {
                correlation,
                function: FUNCTION,
                kernel: KERNEL,
                kind: 1,
                expect,
                stack: 0,
            }),
        );
    }

    fn exit(&mut self, tick: u64, correlation: u64) {
        self.at(tick, Record::Exit { correlation, error: 0, allocation: None });
    }

    fn launch(&mut self, tick: u64, correlation: u64, expect: u16) {
        self.enter(tick, correlation, expect);
        self.exit(tick + 5, correlation);
    }

    fn ran(&mut self, correlation: u64, graph_node: u64, start: u64, end: u64) {
        let op = DeviceOp { correlation, graph_node, start, end, kernel: KERNEL, ..DeviceOp::default() };
        self.on(2, 10_000, Record::DeviceOp(&op));
    }

    fn finish(&mut self, ending: Ending) -> BTreeMap<String, u64> {
        self.assembler.finish(&mut self.rows, 20_000, ending);
        let mut process = Process::default();
        self.assembler.describe(&mut process, |_| 0);
        process.counters
    }

    fn text(&self, id: Option<NameId>) -> &str {
        id.map_or("", |id| &self.rows.names[id])
    }

    fn kernels(&self) -> Vec<Kernel> {
        self.rows
            .events
            .iter()
            .filter_map(|event| if let Event::Kernel(kernel) = event { Some(*kernel) } else { None })
            .collect()
    }

    fn ranges(&self) -> Vec<(&str, i64, i64)> {
        let ranges = self
            .rows
            .events
            .iter()
            .filter_map(|event| if let Event::Range(range) = event { Some(range) } else { None });
        ranges.map(|range| (self.text(Some(range.name)), range.time.start, range.time.end)).collect()
    }

    fn unfinished(&self) -> Vec<u64> {
        let id = |event: &Event| {
            if let Event::Unfinished(launch) = event { Some(launch.correlation) } else { None }
        };
        self.rows.events.iter().filter_map(id).collect()
    }
}

#[test]
fn work_is_charged_to_the_ranges_of_its_launch_not_of_its_run() {
    let mut script = Script::new(true);
    script.on(7, 5, Record::Start { domain: 0, id: 1, message: b"epoch" });
    script.push(10, "forward");
    script.launch(20, 1, expect::ONE);
    script.pop(30);
    script.push(40, "backward");
    script.ran(1, 0, 50, 60);
    let kernel = script.kernels()[0];
    assert_eq!(script.text(kernel.placement.ranges), r#"["epoch","forward"]"#);
    assert_eq!(script.text(Some(kernel.name)), "spin()");
}

#[test]
fn the_backward_pass_is_charged_to_the_ranges_of_the_thread_that_waits_for_it() {
    for (name, expected) in [("pt_autograd_0", r#"["step","backward"]"#), ("worker", "")] {
        let mut script = Script::new(true);
        script.push(10, "step");
        script.launch(20, 1, expect::ONE);
        script.push(30, "backward");
        script.on(3, 40, Record::ThreadStart { name: name.as_bytes() });
        let call = CallEnter {
            correlation: 2,
            function: FUNCTION,
            kernel: KERNEL,
            kind: 1,
            expect: expect::ONE,
            stack: 0,
        };
        script.on(3, 41, Record::Enter(&call));
        script.ran(2, 0, 50, 60);
        assert_eq!(script.text(script.kernels()[0].placement.ranges), expected);
    }
}

#[test]
fn a_graph_captured_in_a_pause_keeps_its_ranges_through_instantiation() {
    let mut script = Script::new(false);
    script.push(10, "attention");
    script.at(11, Record::GraphNode { node: 5, original: 0, stack: 0 });
    script.pop(12);
    script.push(13, "instantiate");
    script.at(14, Record::GraphNode { node: 9, original: 0, stack: 0 });
    script.at(15, Record::GraphNode { node: 9, original: 5, stack: 0 });
    script.pop(16);
    script.at(100, Record::Window { recording: true });
    script.launch(110, 1, expect::ANY);
    script.ran(1, 9, 120, 130);
    assert_eq!(script.text(script.kernels()[0].placement.captured_ranges), r#"["attention"]"#);
    assert_eq!(script.ranges(), []);
}

#[test]
fn a_captured_launch_is_not_awaited() {
    let mut script = Script::new(true);
    script.enter(10, 1, expect::ONE);
    script.at(11, Record::GraphNode { node: 5, original: 0, stack: 0 });
    script.exit(12, 1);
    assert!(script.finish(EXITED).is_empty());
    assert!(script.unfinished().is_empty());
}

#[test]
fn a_range_has_a_row_in_each_window_and_paused_work_has_none() {
    let mut script = Script::new(true);
    script.push(10, "long");
    script.at(20, Record::Window { recording: false });
    script.at(50, Record::Window { recording: true });
    script.pop(60);
    script.ran(8, 0, 30, 40);
    assert_eq!(script.ranges(), [("long", 10, 20), ("long", 50, 60)]);
    assert_eq!(script.kernels(), []);
}

#[test]
fn a_kill_leaves_launches_unfinished_and_an_exit_leaves_only_those_seen_in_flight() {
    for (ending, unfinished, missing) in [(KILLED, vec![2, 3], None), (EXITED, vec![2], Some(&1))] {
        let mut script = Script::new(true);
        (1..=3).for_each(|correlation| script.launch(correlation * 10, correlation, expect::ONE));
        script.ran(1, 0, 50, 60);
        script.at(70, Record::InFlight { correlation: 2, graph_node: 0, kernel: KERNEL });
        assert_eq!(script.finish(ending).get("completion_missing"), missing);
        assert_eq!(script.unfinished(), unfinished);
    }
}

#[test]
fn dropped_pushes_and_pops_do_not_shift_later_ranges() {
    let mut script = Script::new(true);
    script.push(1, "outer");
    script.push(2, "end lost");
    script.at(50, Record::Gap { closed: 1, opened: 2 });
    script.push(60, "inner");
    [61, 62, 63, 64].into_iter().for_each(|tick| script.pop(tick));
    assert_eq!(script.ranges(), [("inner", 60, 61), ("outer", 1, 64)]);
}

#[test]
fn a_nested_call_is_counted_in_its_caller_once() {
    let mut script = Script::new(true);
    script.enter(10, 1, expect::NOTHING);
    script.launch(20, 1, expect::ONE);
    script.exit(40, 1);
    let [Event::Call(inner), Event::Call(outer)] = script.rows.events[..] else { panic!() };
    assert_eq!((inner.time, inner.correlation), (Interval::new(20, 25), Some(1)));
    assert_eq!((outer.nested_ns, outer.correlation), (5, None));
}

#[test]
fn work_never_starts_before_its_launch_or_overlaps_its_predecessor_by_adjustment() {
    let mut script = Script::new(true);
    script.launch(100, 1, expect::ONE);
    script.launch(106, 2, expect::ONE);
    script.ran(1, 0, 90, 120);
    script.ran(2, 0, 121, 131);
    let times: Vec<_> = script.kernels().iter().map(|kernel| kernel.time).collect();
    assert_eq!(times, [Interval::new(100, 130), Interval::new(130, 140)]);
    assert_eq!(script.finish(EXITED)["time_adjusted"], 2);
}

#[test]
fn a_device_with_its_own_epoch_lands_between_launch_and_sighting() {
    let mut script = Script::new(true);
    script.launch(1_000, 1, expect::ONE);
    let (sync_device, start, end) = (77_000_000, 77_000_200, 77_000_900);
    let op = DeviceOp {
        correlation: 1,
        sync_device,
        start,
        end,
        kernel: KERNEL,
        timebase: timebase::DEVICE,
        ..DeviceOp::default()
    };
    script.at(2_000, Record::DeviceOp(&op));
    let time = script.kernels()[0].time;
    assert!((1_200..=1_205).contains(&time.start) && time.duration() == 700, "{time:?}");
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn nonsense_gives_sound_rows_and_no_panic(
        frames in prop::collection::vec(
            (prop_oneof![0..20u8, 40..43u8], prop_oneof![0..3u32, any::<u32>()], prop::sample::select(vec![0, 1, 2, 3, 4, 6, 15]),
             prop::array::uniform15(prop_oneof![0..4u64, any::<u64>()]), prop_oneof![0..1000u64, any::<u64>()]),
            0..300,
        )
    ) {
        let mut script = Script::new(true);
        for (tag, small, length, fields, tick) in frames {
            if let Some(record) = Record::decode(Frame { tag, small, fields: &fields[..length], text: b"\xff" }) {
                script.on(small % 2, tick, record);
            }
        }
        script.finish(KILLED);
        prop_assert!(script.rows.events.iter().all(|event| event.time().start <= event.time().end));
    }
}
