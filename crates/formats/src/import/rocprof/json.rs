//! v3's JSON: for each process, tables of names and then records that refer to them by number.

use anyhow::Result;
use foldhash::HashMap;

use super::columns::{Column, Layout, Row};
use super::rows::Run;
use crate::import::cell::Cell;
use crate::import::json::{Fault, Parser, Record, Stream, Value};
use crate::import::limits::{Exceeded, PROCESSES_IN_A_FILE};
use crate::import::store::Builder;
use crate::import::trouble::Trouble;
use crate::import::{Context, TraceFile};

pub const TOP_KEY: &str = "rocprofiler-sdk-tool";
const GPU: u32 = 2;

pub fn read(file: &TraceFile, context: &Context) -> Result<Vec<Builder>> {
    let mut processes = Vec::new();
    let mut trouble = pass(file, context, &mut processes, false)?;
    // A tool that sorts keys puts the records before their names.
    if processes.iter().any(|process| process.has_waiting_records) {
        trouble = pass(file, context, &mut processes, true)?;
    }
    file.conclude(processes.into_iter().flat_map(Process::finish).collect(), trouble)
}

fn pass(
    file: &TraceFile,
    context: &Context,
    processes: &mut Vec<Process>,
    is_second: bool,
) -> Result<Trouble> {
    let mut stream = Stream::new(file.open(context)?, context.threads);
    let mut index = 0;
    let mut entry = |stream: &mut Stream| {
        if index == PROCESSES_IN_A_FILE {
            return Err(Exceeded::Processes.into());
        } else if index == processes.len() {
            processes.push(Process {
                run: Run::new(context),
                names: Names::default(),
                has_waiting_records: false,
            });
        }
        index += 1;
        stream.object(|stream, key| processes[index - 1].member(stream, key, is_second))
    };
    stream.object(|stream, key| match stream.peek()? {
        _ if key != TOP_KEY.as_bytes() => stream.skip(),
        Some(b'{') => entry(stream),
        _ => stream.array(&mut entry),
    })?;
    stream.finish()
}

struct Process {
    run: Run,
    names: Names,
    has_waiting_records: bool,
}

#[derive(Default)]
struct Names {
    pid: u32,
    host: String,
    command: String,
    /// By handle: the logical node, and the name if it is a GPU.
    agents: HashMap<u64, (u32, Option<String>)>,
    kernels: Option<HashMap<u64, Symbol>>,
    /// Each kind of record, with its operations.
    kinds: Option<Vec<(String, Vec<String>)>>,
    /// By correlation.
    messages: HashMap<u64, Vec<u8>>,
}

struct Symbol {
    name: Vec<u8>,
    mangled: Vec<u8>,
    registers: Option<i64>,
}

impl Process {
    fn member(&mut self, stream: &mut Stream, key: &[u8], is_second: bool) -> Result<()> {
        if !matches!(key, b"buffer_records" | b"callback_records") {
            return if is_second { stream.skip() } else { self.names.member(stream, key) };
        }
        self.has_waiting_records |=
            !is_second && (self.names.kernels.is_none() || self.names.kinds.is_none());
        if self.has_waiting_records != is_second {
            return stream.skip();
        }
        let is_buffered = key == b"buffer_records";
        stream.object(|stream, table| {
            let layout = match table {
                b"counter_collection" => Layout::Counters,
                b"kernel_dispatch" if is_buffered => Layout::Dispatches,
                b"memory_copy" if is_buffered => Layout::Copies,
                b"memory_allocation" if is_buffered => Layout::Allocations,
                _ if is_buffered && table.ends_with(b"_api") => Layout::Calls,
                _ => return stream.skip(),
            };
            // With no pid in a row, there is no limit for it to pass.
            stream.records::<Entry>(|entry| {
                matches!(self.run.push(layout, &self.names.row(entry)), Ok(Some(())))
            })
        })
    }

    fn finish(self) -> Vec<Builder> {
        let Names { pid, host, command, agents, .. } = self.names;
        let devices = agents.into_values().filter_map(|(node, name)| Some((node, name?))).collect();
        let mut built = self.run.finish();
        if let Some(Builder { process, .. }) = built.first_mut() {
            (process.pid, process.host, process.command, process.devices) = (pid, host, command, devices);
        }
        built
    }
}

impl Names {
    fn member(&mut self, stream: &mut Stream, key: &[u8]) -> Result<()> {
        match key {
            b"metadata" => stream.value(|metadata| {
                let [pid, node, command] = metadata.fields(["pid", "node", "command"]);
                (self.pid, self.host) = (pid.unsigned().unwrap_or(0), node.field("hostname").text());
                self.command = texts(command).join(" ");
            }),
            b"agents" => each(stream, |agent| {
                let [id, kind, node, name] = agent.fields(["id", "type", "logical_node_id", "product_name"]);
                let name = (kind.unsigned() == Some(GPU)).then(|| name.text());
                self.agents.extend(handle(id).unsigned().zip(node.unsigned().zip(Some(name))));
            }),
            b"kernel_symbols" => {
                let kernels = self.kernels.get_or_insert_default();
                each(stream, |symbol| {
                    let [id, name, mangled, registers] = symbol.fields([
                        "kernel_id",
                        "formatted_kernel_name",
                        "kernel_name",
                        "arch_vgpr_count",
                    ]);
                    let name = if name.raw().is_empty() { mangled } else { name };
                    let (name, mangled) = (name.unescaped().into(), mangled.unescaped().into());
                    kernels.extend(id.unsigned().zip(Some(Symbol {
                        name,
                        mangled,
                        registers: registers.signed(),
                    })));
                })
            }
            b"strings" => {
                let kinds = self.kinds.get_or_insert_default();
                stream.object(|stream, key| match key {
                    b"buffer_records" => each(stream, |kind| {
                        let [name, operations] = kind.fields(["kind", "operations"]);
                        kinds.push((name.text(), texts(operations)));
                    }),
                    b"marker_api" => each(stream, |message| {
                        let [id, text] = message.fields(["key", "value"]);
                        self.messages.extend(id.unsigned().zip(Some(text.unescaped().into())));
                    }),
                    _ => stream.skip(),
                })
            }
            _ => stream.skip(),
        }
    }

    fn row<'a>(&'a self, entry: &Entry<'a>) -> Row<'a> {
        use Column::*;
        let mut row = Row::default();
        // A counter record wraps the record of its dispatch.
        let [wrapped, thread] = entry.0.fields(["dispatch_data", "thread_id"]);
        #[rustfmt::skip]
        let [start, end, correlation, kind, operation, stream, info, source, destination, bytes, size, address] =
            wrapped.or(entry.0).fields([
                "start_timestamp", "end_timestamp", "correlation_id", "kind", "operation", "stream_id",
                "dispatch_info", "src_agent_id", "dst_agent_id", "bytes", "allocation_size", "address",
            ]);
        let correlation = correlation.field("internal");
        let [agent, queue, kernel, dispatch, shared, workgroup, grid] = info.fields([
            "agent_id",
            "queue_id",
            "kernel_id",
            "dispatch_id",
            "group_segment_size",
            "workgroup_size",
            "grid_size",
        ]);
        let ([x, y, z], [width, height, depth]) =
            (grid.fields(["x", "y", "z"]), workgroup.fields(["x", "y", "z"]));
        #[rustfmt::skip]
        let numbers = [
            (Start, start), (End, end), (Correlation, correlation), (Thread, thread), (Stream, handle(stream)),
            (Queue, handle(queue)), (Dispatch, dispatch), (SharedBytes, shared), (Bytes, bytes.or(size)),
            (Address, handle(address)), (Grid, x), (GridY, y), (GridZ, z),
            (Workgroup, width), (WorkgroupY, height), (WorkgroupZ, depth),
        ];
        numbers.into_iter().for_each(|(column, value)| row[column] = Cell::Text(value.raw()));

        for (column, agent) in [(Device, agent), (Source, source), (Destination, destination)] {
            let known = handle(agent).unsigned().and_then(|handle| self.agents.get(&handle));
            row[column] =
                known.map_or(Cell::Text(handle(agent).raw()), |&(node, _)| Cell::Integer(node.into()));
        }
        if let Some(symbol) = kernel.unsigned().and_then(|id| self.kernels.as_ref()?.get(&id)) {
            (row[Kernel], row[Symbol]) = (Cell::Text(&symbol.name), Cell::Text(&symbol.mangled));
            row[Registers] = symbol.registers.map_or(Cell::Absent, Cell::Integer);
        }
        if let Some((kind, operations)) =
            kind.unsigned().and_then(|kind: usize| self.kinds.as_ref()?.get(kind))
        {
            let name = operation.unsigned().and_then(|index: usize| operations.get(index)).unwrap_or(kind);
            let message = correlation.unsigned().and_then(|id| self.messages.get(&id));
            let message = message.filter(|_| kind.starts_with("MARKER"));
            (row[Domain], row[Operation]) = (Cell::Text(kind.as_bytes()), Cell::Text(name.as_bytes()));
            row[Function] = message.map_or(row[Operation], |message| Cell::Text(message));
        }
        row
    }
}

struct Entry<'a>(Value<'a>);

impl Record for Entry<'_> {
    type Parsed<'a> = Entry<'a>;

    fn parse<'a>(parser: &mut Parser<'a>) -> Result<Entry<'a>, Fault> {
        if parser.peek()? == b'{' { parser.value().map(Entry) } else { Err(Fault::Syntax) }
    }

    fn is_whole(entry: &Entry) -> bool {
        entry.0.fields(["start_timestamp", "dispatch_data"]).into_iter().any(Value::is_present)
    }
}

fn each(stream: &mut Stream, mut take: impl FnMut(Value)) -> Result<()> {
    stream.array(|stream| stream.value(&mut take))
}

fn texts(array: Value) -> Vec<String> {
    array.items().into_iter().map(Value::text).collect()
}

/// An id is written as `{"handle": 7}`, or in some releases as the bare number.
fn handle(id: Value) -> Value {
    id.field("handle").or(id)
}
