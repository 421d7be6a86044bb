//! From a call's entry to the device work that it caused.

use kernscope_model::{CallKind, Counter};
use kernscope_ring::record::{CallEnter, DeviceOp, NO_NAME, expect};

use super::calls::{OpenCall, Outcome};
use super::device_work::Work;
use super::launches::Launch;
use super::ranges::Path;
use super::{Assembler, Sink};
use crate::host_clock::HostClock;

impl Assembler {
    #[inline]
    pub(super) fn enter(&mut self, thread: u32, enter: i64, call: &CallEnter) {
        let function = self.labels.symbol(call.function);
        let kind = CallKind::from_code(call.kind.into()).unwrap_or(CallKind::Other);
        let causes_work = call.expect != expect::NOTHING;
        let stack = self.stacks.get(call.stack);
        if causes_work {
            self.saw_device_work = true;
            self.launched_work += 1;
            let path = self.path(thread, kind == CallKind::Launch);
            self.count(Counter::RangesTooDeep, path.is_cut.into());
            let name =
                if call.kernel == NO_NAME { function.clone() } else { self.labels.symbol(call.kernel) };
            let launch = Launch {
                enter,
                exit: i64::MAX,
                thread: Some(thread),
                ranges: path.label,
                stack,
                operator: self.operator_of(thread),
                name,
                in_flight: false,
            };
            self.launches.add(call.correlation, launch, call.expect == expect::ONE);
        }
        let call = OpenCall {
            enter,
            function,
            kind,
            thread,
            correlation: call.correlation,
            causes_work,
            nested_ns: 0,
            stack,
        };
        self.threads.entry(thread).or_default().calls.enter(call);
    }

    #[inline]
    pub(super) fn path(&mut self, thread: u32, launching: bool) -> Path {
        let state = self.threads.entry(thread).or_default();
        let Some(lender) = self.last_launcher.filter(|&lender| state.is_autograd && lender != thread) else {
            if launching && !state.is_autograd {
                self.last_launcher = Some(thread);
            }
            return state.ranges.path(None, &self.process_ranges, &mut self.labels);
        };
        let [Some(state), lending] = self.threads.get_disjoint_mut([&thread, &lender]) else {
            return Path::default();
        };
        state.ranges.path(
            lending.map(|state| (lender, &state.ranges)),
            &self.process_ranges,
            &mut self.labels,
        )
    }

    #[inline]
    pub(super) fn exit(
        &mut self,
        sink: &mut impl Sink,
        thread: u32,
        time: i64,
        correlation: u64,
        outcome: Outcome,
    ) {
        let Some(call) =
            self.threads.get_mut(&thread).and_then(|thread| thread.calls.exit(correlation, time))
        else {
            return;
        };
        match (call.causes_work, outcome.error) {
            (true, 0) => self.launches.returned(correlation, time),
            (true, _) => self.launches.cancel(correlation),
            (false, _) => {}
        }
        call.store(sink, time, Some(outcome));
    }

    #[inline]
    pub(super) fn device_op(&mut self, sink: &mut impl Sink, clock: &HostClock, seen: i64, op: &DeviceOp) {
        let launch = self.launches.complete(op.correlation, op.graph_node);
        let (time, adjusted) = self.devices.place(op, launch.as_ref(), seen, clock);
        // A runtime goes on reporting for a moment after a pause.
        if launch.is_none() && !self.windows.contain(time.start) {
            return;
        }
        self.saw_device_work = true;
        self.finished_work += 1;
        self.count(Counter::WorkWithoutCall, launch.is_none().into());
        self.count(Counter::TimeAdjusted, adjusted.into());
        let kernel = (op.kernel != NO_NAME).then(|| self.labels.symbol(op.kernel));
        let captured_ranges = if op.graph_node == 0 {
            None
        } else {
            self.graph_nodes.get(op.graph_node).map(|ranges| &*ranges)
        };
        let captured_in = if op.graph_node == 0 { None } else { self.graph_operators.get(op.graph_node) };
        let operator = captured_in.map(|operator| &*operator).or_else(|| launch.as_ref()?.operator.as_ref());
        let device = self.devices.number(op.device);
        let stack = self.stacks.of_work(op.graph_node, launch.as_ref());
        Work {
            op,
            time,
            device,
            launch: launch.as_ref(),
            captured_ranges,
            stack,
            operator,
            kernel: kernel.as_deref(),
        }
        .store(sink);
    }

    pub(super) fn graph_node(&mut self, thread: u32, node: u64, original: u64) {
        let state = self.threads.entry(thread).or_default();
        // A launch into a capturing stream makes a node, and runs nothing.
        if let Some(call) = state.calls.0.last().filter(|call| call.causes_work) {
            self.launches.cancel(call.correlation);
        }
        self.capture_operator(thread, node, original);
        let ranges = match original {
            0 => self.path(thread, true).label,
            _ => self.graph_nodes.get(original).cloned(),
        };
        match ranges {
            Some(ranges) => self.graph_nodes.insert(node, ranges),
            None => self.graph_nodes.remove(node),
        }
    }
}
