//! The SQLite export of Nsight Systems.
//!
//! A `globalTid` packs the machine, the pid and the tid; a `globalPid` is the same with no tid.

use anyhow::Result;
use foldhash::HashMap;
use kernscope_model::{
    Call, CopyKind, Counter, Event, Interval, Kernel, NameId, Note, Placement, Range, RangeKind, StreamWait,
};

use super::cell::Cell;
use super::json::Value;
use super::processes::Processes;
use super::sqlite::Database;
use super::store::Builder;
use super::{Context, vocabulary};

const ID_BITS: u32 = 24;
const ID_MASK: u64 = (1 << ID_BITS) - 1;
const STREAM_WAIT_EVENT: i64 = 2;

mod nvtx {
    pub const MARK: i64 = 34;
    pub const PUSH_POP: i64 = 59;
    pub const START_END: i64 = 60;
    pub const DOMAIN_CREATE: i64 = 75;
}

pub fn is_export(database: &Database) -> bool {
    ["StringIds", "CUPTI_ACTIVITY_KIND_KERNEL"].iter().any(|table| database.has(table))
}

pub fn read(database: &mut Database, context: &Context) -> Result<Vec<Builder>> {
    let mut export =
        Export { database, strings: Strings::default(), processes: Processes::new(&context.spool) };
    export.database.rows("StringIds", ["id", "value"], |[id, value]| {
        Ok(id.signed().map(|id| drop(export.strings.0.insert(id, value.text().into()))))
    })?;
    export.kernels()?;
    export.whole_graphs()?;
    export.copies()?;
    export.calls()?;
    export.stream_waits()?;
    export.ranges()?;
    export.descriptions()?;
    Ok(export.processes.finish(|key| (key & ID_MASK) as u32))
}

struct Export<'a> {
    database: &'a mut Database,
    strings: Strings,
    processes: Processes,
}

#[derive(Default)]
struct Strings(HashMap<i64, Box<[u8]>>);

impl Strings {
    fn get(&self, id: Cell) -> Option<&[u8]> {
        self.0.get(&id.signed()?).map(|text| &**text)
    }
}

fn process_key(global_id: Cell) -> Option<u64> {
    Some(global_id.signed()? as u64 >> ID_BITS)
}

fn thread(global_tid: Cell) -> u32 {
    (global_tid.signed().unwrap_or(0) as u64 & ID_MASK) as u32
}

fn interval(out: &mut Builder, start: Cell, end: Cell) -> Option<Interval> {
    Some(out.interval(start.signed()?, end.signed()?))
}

impl Export<'_> {
    /// Reads the columns that all device work has, and gives `push` the `N` others.
    fn device_work<const N: usize>(
        &mut self,
        table: &str,
        others: [&str; N],
        mut push: impl FnMut(&mut Builder, &Strings, Interval, Placement, [Cell; N]) -> Option<()>,
    ) -> Result<()> {
        const COMMON: [&str; 8] =
            ["globalPid", "start", "end", "deviceId", "streamId", "correlationId", "graphId", "graphNodeId"];
        const MOST: usize = 20;
        let columns = std::array::from_fn(|index| *COMMON.iter().chain(&others).nth(index).unwrap_or(&""));
        self.database.rows::<MOST>(table, columns, |cells| {
            let [pid, start, end, device, stream, correlation, graph, node, others @ ..] = cells;
            let out = self.processes.get(process_key(pid))?;
            let placement = Placement {
                device: device.unsigned().unwrap_or(0),
                stream: stream.unsigned().unwrap_or(0),
                correlation: correlation.unsigned().filter(|&id| id != 0),
                graph: graph.unsigned().filter(|&id| id != 0),
                graph_node: node.unsigned().filter(|&id| id != 0),
                ..Placement::default()
            };
            let others = std::array::from_fn(|index| others[index]);
            Ok(interval(out, start, end).and_then(|time| push(out, &self.strings, time, placement, others)))
        })
    }

    fn kernels(&mut self) -> Result<()> {
        #[rustfmt::skip]
        let columns = [
            "demangledName", "shortName", "mangledName", "gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ",
            "registersPerThread", "staticSharedMemory", "dynamicSharedMemory",
        ];
        self.device_work("CUPTI_ACTIVITY_KIND_KERNEL", columns, |out, strings, time, placement, cells| {
            let [full, short, mangled, gx, gy, gz, bx, by, bz, registers, fixed, dynamic] = cells;
            let name = out.name([full, short, mangled].into_iter().find_map(|id| strings.get(id))?);
            let shared_bytes = || fixed.unsigned::<u32>()?.checked_add(dynamic.unsigned()?);
            let kernel = Kernel {
                symbol: strings.get(mangled).map_or(name, |symbol| out.name(symbol)),
                grid: triple([gx, gy, gz]),
                block: triple([bx, by, bz]),
                registers: registers.unsigned(),
                shared_bytes: shared_bytes(),
                ..out.kernel(time, name, placement)
            };
            out.push(&Event::Kernel(kernel));
            Some(())
        })
    }

    /// By default the kernels of a graph are not in the file. Leaving the graph out would make it idle time.
    fn whole_graphs(&mut self) -> Result<()> {
        const NOTE: &str = "CUDA graphs were traced whole, so each counts as one kernel; \
                            record with `nsys profile --cuda-graph-trace=node` to see inside them";
        self.device_work("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", [], |out, _, time, placement, []| {
            let name = out.names.intern(&format!("CUDA graph {}", placement.graph?));
            out.push(&Event::Kernel(Kernel { time, name, symbol: name, placement, ..Kernel::default() }));
            if out.process.notes.is_empty() {
                out.process.notes.push(Note { text: NOTE.into(), incomplete: false });
            }
            Some(())
        })
    }

    fn copies(&mut self) -> Result<()> {
        let columns = ["copyKind", "bytes"];
        self.device_work("CUPTI_ACTIVITY_KIND_MEMCPY", columns, |out, _, time, placement, [kind, bytes]| {
            out.push_copy(time, copy_kind(kind), placement, bytes.unsigned());
            Some(())
        })?;
        self.device_work("CUPTI_ACTIVITY_KIND_MEMSET", ["bytes"], |out, _, time, placement, [bytes]| {
            out.push_copy(time, CopyKind::Set, placement, bytes.unsigned());
            Some(())
        })
    }

    fn calls(&mut self) -> Result<()> {
        let columns = ["globalTid", "start", "end", "nameId", "correlationId", "returnValue"];
        self.database.rows("CUPTI_ACTIVITY_KIND_RUNTIME", columns, |[tid, start, end, name, id, result]| {
            let out = self.processes.get(process_key(tid))?;
            Ok(interval(out, start, end).zip(self.strings.get(name)).map(|(time, name)| {
                let name = out.name(without_release(name));
                let call = out.call(time, name, thread(tid), id.unsigned());
                out.push(&Event::Call(Call { error: result.unsigned().filter(|&code| code != 0), ..call }));
            }))
        })
    }

    fn stream_waits(&mut self) -> Result<()> {
        let mut recorded = HashMap::default();
        let columns = ["globalPid", "eventSyncId", "streamId", "correlationId"];
        self.database.rows("CUPTI_ACTIVITY_KIND_CUDA_EVENT", columns, |[pid, event, stream, call]| {
            if let Some(event) = event.signed() {
                recorded.insert((process_key(pid), event), (stream.unsigned(), call.unsigned()));
            }
            Ok(Some(()))
        })?;
        let columns = ["globalPid", "syncType", "deviceId", "streamId", "correlationId", "eventSyncId"];
        self.database.rows("CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", columns, |cells| {
            let [pid, kind, device, stream, call, event] = cells;
            if let (Some(STREAM_WAIT_EVENT), Some(device), Some(stream), Some(call)) =
                (kind.signed(), device.unsigned(), stream.unsigned(), call.unsigned())
            {
                let awaited = event.signed().and_then(|event| recorded.get(&(process_key(pid), event)));
                let (awaited_stream, awaited_call) = awaited.copied().unwrap_or_default();
                let wait = StreamWait { device, stream, awaited_stream, awaited_call };
                self.processes.get(process_key(pid))?.stream_wait(call, wait);
            }
            Ok(Some(()))
        })
    }

    fn ranges(&mut self) -> Result<()> {
        let mut domains = HashMap::<_, NameId>::default();
        let columns = ["globalTid", "eventType", "start", "end", "text", "textId", "domainId"];
        self.database.rows("NVTX_EVENTS", columns, |[tid, kind, start, end, text, text_id, domain]| {
            let out = self.processes.get(process_key(tid))?;
            let (text, domain) =
                (self.strings.get(text_id).unwrap_or(text.text()), (process_key(tid), domain.signed()));
            let kind = match kind.signed() {
                Some(nvtx::MARK) => RangeKind::Mark,
                Some(nvtx::PUSH_POP) => RangeKind::Thread,
                Some(nvtx::START_END) => RangeKind::Process,
                Some(nvtx::DOMAIN_CREATE) => {
                    domains.insert(domain, out.name(text));
                    return Ok(Some(()));
                }
                _ => {
                    out.count(Counter::PassedOver);
                    return Ok(Some(()));
                }
            };
            let Some(start) = start.signed() else { return Ok(None) };
            let open = kind != RangeKind::Mark && end.signed().is_none();
            let time =
                out.interval(start, end.signed().unwrap_or(if open { out.end().max(start) } else { start }));
            let range = annotated(out, Builder::range(time, NameId::default(), kind, thread(tid)), text);
            out.push(&Event::Range(Range { open, domain: domains.get(&domain).copied(), ..range }));
            Ok(Some(()))
        })
    }

    fn descriptions(&mut self) -> Result<()> {
        let Self { database, strings, processes } = self;
        let mut describe = |global_id: Cell, set: &dyn Fn(&mut Builder)| {
            process_key(global_id).and_then(|key| processes.known(key)).map(set);
            Ok(Some(()))
        };
        database.rows("PROCESSES", ["globalPid", "name"], |[pid, name]| {
            describe(pid, &|out| out.process.command = name.string())
        })?;
        database.rows("MPI_RANKS", ["globalTid", "rank"], |[tid, rank]| {
            describe(tid, &|out| out.process.rank = rank.unsigned())
        })?;
        database.rows("ThreadNames", ["globalTid", "nameId"], |[tid, name]| {
            let name = strings.get(name).map(|name| (thread(tid), Cell::Text(name).string()));
            describe(tid, &|out| out.process.threads.extend(name.clone()))
        })?;

        let mut describe_all = |set: &dyn Fn(&mut Builder)| {
            processes.iter_mut().for_each(set);
            Ok(Some(()))
        };
        database.rows("TARGET_INFO_SESSION_START_TIME", ["utcEpochNs"], |[epoch]| {
            describe_all(&|out| out.epoch_ns = epoch.signed().unwrap_or(0).max(0))
        })?;
        database.rows("TARGET_INFO_SYSTEM_ENV", ["name", "value"], |[name, value]| match name.text() {
            b"Hostname" => describe_all(&|out| out.process.host = value.string()),
            _ => Ok(Some(())),
        })?;
        database.rows("TARGET_INFO_GPU", ["id", "name"], |[id, name]| {
            describe_all(&|out| out.process.devices.extend(id.unsigned().zip(Some(name.string()))))
        })
    }
}

fn triple<T: TryFrom<u64>>([x, y, z]: [Cell; 3]) -> Option<[T; 3]> {
    Some([x.unsigned()?, y.unsigned()?, z.unsigned()?])
}

/// CUPTI's numbers. Arrays lie on the device.
fn copy_kind(code: Cell) -> CopyKind {
    match code.signed() {
        Some(1 | 3) => CopyKind::HostToDevice,
        Some(2 | 4) => CopyKind::DeviceToHost,
        Some(5..=8) => CopyKind::DeviceToDevice,
        Some(9) => CopyKind::HostToHost,
        Some(10) => CopyKind::PeerToPeer,
        Some(11..=13) => CopyKind::Migrate,
        _ => CopyKind::Unknown,
    }
}

/// `cudaMemcpy_v3020` is `cudaMemcpy`, where the `_v2` of `cuMemAlloc_v2` is part of its name.
fn without_release(name: &[u8]) -> &[u8] {
    let digits = name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    name[..name.len() - digits].strip_suffix(b"_v").filter(|_| digits >= 4).unwrap_or(name)
}

/// PyTorch's `emit_nvtx` writes `aten::mm, seq = 4, op_id = 9, sizes = [[8, 8], [8, 8]]`: no two are alike.
fn annotated(out: &mut Builder, range: Range, message: &[u8]) -> Range {
    let find = |key: &str| memchr::memmem::find(message, key.as_bytes());
    let Some(numbers) = [", seq = ", ", op_id = "].into_iter().find_map(find) else {
        return Range { name: out.name(message), ..range };
    };
    let name = &message[..numbers];
    let is_operator = find("::").is_some_and(|at| at < numbers) || find(", seq = ").is_some();
    let detail = find(", sizes = ").filter(|_| is_operator).map(|at| {
        let sizes: Vec<_> =
            Value(&message[at + ", sizes = ".len()..]).items().into_iter().map(Value::text).collect();
        vocabulary::shapes(sizes.iter().map(|sizes| ("", sizes.as_str())))
    });
    Range {
        name: out.name(name),
        kind: if is_operator { RangeKind::Operator } else { range.kind },
        detail: detail.filter(|text| !text.is_empty()).map(|text| out.name(text.as_bytes())),
        ..range
    }
}
