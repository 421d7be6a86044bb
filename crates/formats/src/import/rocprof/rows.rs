//! Rows into events.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use kernscope_model::{
    Call, CallKind, CopyKind, Counter, Event, Interval, Kernel, NameId, Placement, RangeKind,
};

use super::columns::{Column::*, Layout, Row};
use crate::import::processes::Processes;
use crate::import::store::Builder;
use crate::import::{Context, vocabulary};

/// One run of the profiler.
pub struct Run {
    pub processes: Processes,
    /// Several tables list the same kernels. The first to give one is the one that counts.
    kernels_from: Option<Layout>,
    counted_dispatches: HashSet<(Option<u64>, u64)>,
    started_ranges: HashMap<u64, (i64, NameId)>,
    /// Rows name an agent by its logical node, and in early releases by its node.
    logical_nodes: BTreeMap<u32, String>,
    nodes: BTreeMap<u32, String>,
}

impl Run {
    pub fn new(context: &Context) -> Self {
        Self {
            processes: Processes::new(&context.spool),
            kernels_from: None,
            counted_dispatches: HashSet::default(),
            started_ranges: HashMap::default(),
            logical_nodes: BTreeMap::new(),
            nodes: BTreeMap::new(),
        }
    }

    /// `None` if the row lacks what its table must have.
    pub fn push(&mut self, layout: Layout, row: &Row) -> Result<Option<()>> {
        if layout == Layout::Agents {
            if row[AgentType].text() == b"GPU" {
                self.logical_nodes.extend(row[LogicalNode].unsigned().zip(Some(row[Product].string())));
                self.nodes.extend(row[Node].unsigned().zip(Some(row[Product].string())));
            }
            return Ok(Some(()));
        }
        let end = if layout == Layout::Markers { Start } else { End };
        let (Some(start), Some(end)) = (row[Start].signed(), row[end].signed()) else { return Ok(None) };
        let pid = row[Pid].unsigned().filter(|&pid| pid != 0);
        let out = self.processes.get(pid)?;
        // Where times were rounded, the duration is still whole.
        let end = row[Duration].signed().and_then(|duration| start.checked_add(duration)).unwrap_or(end);
        let time = out.interval(start, end);

        let is_kernel = match layout {
            Layout::Operations => !row[Kernel].text().is_empty() && !is_copy_or_barrier(row),
            _ => matches!(layout, Layout::Dispatches | Layout::Counters),
        };
        if is_kernel {
            let dispatch = row[Dispatch].unsigned().filter(|_| layout == Layout::Counters);
            let is_new = dispatch.is_none_or(|dispatch| self.counted_dispatches.insert((pid, dispatch)));
            let counts = *self.kernels_from.get_or_insert(layout) == layout && is_new;
            return Ok(if counts { kernel(out, time, row) } else { Some(()) });
        }
        match layout {
            Layout::Calls => call_or_range(out, time, row),
            Layout::Operations if vocabulary::is_barrier(&operation(row)) => out.count(Counter::PassedOver),
            Layout::Operations if !is_copy_or_barrier(row) => {
                let name = out.name(row[Operation].text());
                out.push_device_work(time, name, placement(row));
            }
            Layout::Operations | Layout::Copies => copy(out, time, row),
            Layout::Allocations => allocation(out, time, row),
            _ => marker(out, start, row, &mut self.started_ranges),
        }
        Ok(Some(()))
    }

    pub fn finish(mut self) -> Vec<Builder> {
        self.nodes.extend(self.logical_nodes);
        for out in self.processes.iter_mut() {
            out.process.devices.clone_from(&self.nodes);
        }
        self.processes.finish(|pid| pid as u32)
    }
}

fn operation(row: &Row) -> String {
    [Direction, Operation].map(|column| row[column].string()).concat()
}

fn is_copy_or_barrier(row: &Row) -> bool {
    let name = operation(row);
    vocabulary::memory_operation(&name).is_some() || vocabulary::is_barrier(&name)
}

fn correlation(row: &Row) -> Option<u64> {
    row[Correlation].unsigned().filter(|&id| id != 0)
}

fn placement(row: &Row) -> Placement {
    // The stream is 0 where HIP was not traced, and then only the queue tells lanes apart.
    let stream = row[Stream].unsigned().filter(|&stream| stream != 0).or_else(|| row[Queue].unsigned());
    Placement {
        device: row[Device].unsigned().unwrap_or(0),
        stream: stream.unwrap_or(0),
        correlation: correlation(row),
        thread: row[Thread].unsigned().filter(|&thread| thread != 0),
        ..Placement::default()
    }
}

fn kernel(out: &mut Builder, time: Interval, row: &Row) -> Option<()> {
    let name = out.name(Some(row[Kernel].text()).filter(|name| !name.is_empty())?);
    let sizes = |[x, y, z]: [_; 3]| -> Option<[u64; 3]> {
        let sizes = [row[x].unsigned()?, row[y].unsigned().unwrap_or(1), row[z].unsigned().unwrap_or(1)];
        (!sizes.contains(&0)).then_some(sizes)
    };
    let block =
        sizes([Workgroup, WorkgroupY, WorkgroupZ]).filter(|block| block.iter().all(|&size| size >> 32 == 0));
    // AMD counts the grid in work items.
    let in_blocks = |items: [u64; 3]| {
        block.map_or(items, |block| [0, 1, 2].map(|axis| items[axis].div_ceil(block[axis])))
    };
    let kernel = Kernel {
        symbol: if row[Symbol].text().is_empty() { name } else { out.name(row[Symbol].text()) },
        grid: sizes([Grid, GridY, GridZ]).map(in_blocks),
        block: block.map(|block| block.map(|size| size as u32)),
        registers: row[Registers].unsigned(),
        shared_bytes: row[SharedBytes].unsigned(),
        ..out.kernel(time, name, placement(row))
    };
    out.push(&Event::Kernel(kernel));
    Some(())
}

fn call_or_range(out: &mut Builder, time: Interval, row: &Row) {
    let (name, thread) = (out.name(row[Function].text()), row[Thread].unsigned().unwrap_or(0));
    if row[Domain].text().starts_with(b"MARKER_CORE") {
        let kind = if time.duration() == 0 { RangeKind::Mark } else { RangeKind::Thread };
        out.push_range(time, name, kind, thread);
    } else {
        out.push_call(time, name, thread, correlation(row));
    }
}

fn copy(out: &mut Builder, time: Interval, row: &Row) {
    let kind = vocabulary::copy_kind(&operation(row));
    let side = if kind == CopyKind::HostToDevice { Destination } else { Source };
    let placement = placement(row);
    let device = row[side].unsigned().unwrap_or(placement.device);
    out.push_copy(time, kind, Placement { device, ..placement }, row[Bytes].unsigned());
}

fn allocation(out: &mut Builder, time: Interval, row: &Row) {
    let frees = row[Operation].text().ends_with(b"FREE");
    let call = Call {
        name: out.name(row[Operation].text()),
        kind: if frees { CallKind::Free } else { CallKind::Allocate },
        bytes: row[Bytes].unsigned().filter(|_| !frees),
        address: row[Address].unsigned(),
        ..Builder::nameless_call(time, row[Thread].unsigned().unwrap_or(0), None)
    };
    out.push(&Event::Call(call));
}

/// v2 writes a push just as it writes a mark, so only ranges with an id can be paired.
fn marker(out: &mut Builder, time: i64, row: &Row, started: &mut HashMap<u64, (i64, NameId)>) {
    let (id, message) = (row[RangeId].unsigned().unwrap_or(0), row[Message].text());
    if let Some((start, name)) = started.remove(&id) {
        let time = out.interval(start, time);
        out.push_range(time, name, RangeKind::Process, 0);
    } else if message.is_empty() {
        out.count(Counter::UnmatchedRangeEnd);
    } else if id == 0 {
        let name = out.name(message);
        out.push_range(Interval::new(time, time), name, RangeKind::Mark, 0);
    } else {
        started.insert(id, (time, out.name(message)));
    }
}
