//! What ends each frame and the trace: the things that are still open, and the manifest's facts.

use kernscope_model::{Counter, Ending, Process};

use super::{Assembler, Sink};

/// Of each kind, in every frame of the journal.
const MOST_PROVISIONAL: usize = 1024;

impl Assembler {
    /// What would be left open if the process and the recorder died now.
    pub fn store_provisional(&self, sink: &mut impl Sink, now: i64) {
        self.store_open(sink, now, MOST_PROVISIONAL);
        for (correlation, launch) in self.launches.unfinished(MOST_PROVISIONAL) {
            launch.store_unfinished(sink, correlation, now);
        }
    }

    fn store_open(&self, sink: &mut impl Sink, now: i64, most: usize) {
        self.open_ranges()
            .take(most)
            .for_each(|range| range.store(sink, self.windows.open_since(), now, true));
        let calls = self.threads.values().flat_map(|thread| &thread.calls.0);
        calls.take(most).for_each(|call| call.store(sink, now, None));
    }

    pub fn finish(&mut self, sink: &mut impl Sink, now: i64, ending: Ending) {
        self.store_open(sink, now, usize::MAX);
        // A process that ended in good order has reported all that was in flight.
        let orderly = ending.shortfall().is_none();
        let mut missing = 0;
        for (correlation, launch) in self.launches.unfinished(usize::MAX) {
            if orderly && !launch.in_flight && launch.exit != i64::MAX {
                missing += 1;
            } else {
                launch.store_unfinished(sink, correlation, now);
            }
        }
        self.count(Counter::CompletionMissing, missing);
        self.finish_measurements(orderly);
    }

    /// Fills in what the records have told. `counted` gives the process's own counts.
    pub fn describe(&self, process: &mut Process, counted: impl Fn(Counter) -> u64) {
        process.devices.clone_from(&self.devices.names);
        process.devices.extend(self.devices.labels.clone());
        process.threads.clone_from(&self.thread_names);
        process.notes.clone_from(&self.notes);
        process.windows = self.windows.describe();
        self.measurements.describe(&mut process.measurement);
        for &counter in Counter::ALL {
            let forgotten =
                if counter == Counter::GraphNodesForgotten { self.graph_nodes.forgotten } else { 0 };
            let total = counted(counter).saturating_add(self.counters[counter as usize] + forgotten);
            let total =
                if counter == Counter::CountersMissing { total.max(self.at_least_missing) } else { total };
            if total > 0 {
                process.counters.insert(counter.name().into(), total);
            }
        }
    }
}
