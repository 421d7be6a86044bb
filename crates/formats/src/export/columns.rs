//! Events as rows. The CSV file, the SQLite tables and the arguments of Chrome's slices share these columns.

use kernscope_model::Table::{self, Calls, Copies, Kernels, Ranges, Unfinished};
use kernscope_model::{Event, NameId};

use self::Type::{Name, Number, Word};

#[derive(Clone, Copy)]
pub enum Value {
    Null,
    Signed(i64),
    Unsigned(u64),
    Word(&'static str),
    Name(NameId),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Number,
    /// One of a few short words of our own.
    Word,
    /// Text that may be the user's, and long.
    Name,
}

pub struct Column {
    pub name: &'static str,
    pub holds: Type,
    pub tables: &'static [Table],
    /// Null for an event of any other table.
    pub value: fn(&Event) -> Value,
}

const WORK: &[Table] = &[Kernels, Copies];

const fn column(
    name: &'static str,
    holds: Type,
    tables: &'static [Table],
    value: fn(&Event) -> Value,
) -> Column {
    Column { name, holds, tables, value }
}

/// `reader!(Kernel(kernel) => kernel.name, ...)` reads the kinds of event that it lists.
macro_rules! reader {
    ($($variant:ident($binding:ident) => $value:expr),+) => {
        |event| match event {
            $(Event::$variant($binding) => $value.into(),)+
            #[allow(unreachable_patterns, reason = "some columns list every kind")]
            _ => Value::Null,
        }
    };
}

/// Scripts read the CSV file by position: add new columns at the end.
#[rustfmt::skip]
pub const COLUMNS: &[Column] = &[
    column("name", Name, Table::ALL, reader!(
        Kernel(kernel) => kernel.name, MemoryOp(op) => op.kind.name(), Call(call) => call.name,
        Range(range) => range.name, Unfinished(launch) => launch.name
    )),
    column("start_ns", Number, Table::ALL, |event| event.time().start.into()),
    column("duration_ns", Number, Table::ALL, |event| event.time().duration().into()),
    column("kind", Word, &[Calls, Ranges], reader!(
        Call(call) => call.kind.name(), Range(range) => range.kind.name()
    )),
    column("device", Number, WORK, |event| event.placement().map(|work| work.device).into()),
    column("stream", Number, WORK, |event| event.placement().map(|work| work.stream).into()),
    column("thread", Number, Table::ALL, reader!(
        Kernel(kernel) => kernel.placement.thread, MemoryOp(op) => op.placement.thread,
        Call(call) => call.thread, Range(range) => range.thread, Unfinished(launch) => launch.thread
    )),
    column("correlation", Number, &[Kernels, Copies, Calls, Unfinished], reader!(
        Kernel(kernel) => kernel.placement.correlation, MemoryOp(op) => op.placement.correlation,
        Call(call) => call.correlation, Unfinished(launch) => launch.correlation
    )),
    column("ranges", Name, &[Kernels, Copies, Unfinished], reader!(
        Kernel(kernel) => kernel.placement.ranges, MemoryOp(op) => op.placement.ranges,
        Unfinished(launch) => launch.ranges
    )),
    column("captured_ranges", Name, WORK, |event| event.placement().map(|work| work.captured_ranges).into()),
    column("graph", Number, WORK, |event| event.placement().map(|work| work.graph).into()),
    column("graph_node", Number, WORK, |event| event.placement().map(|work| work.graph_node).into()),
    column("bytes", Number, &[Copies, Calls], reader!(MemoryOp(op) => op.bytes, Call(call) => call.bytes)),
    column("grid_x", Number, &[Kernels], reader!(Kernel(kernel) => kernel.grid.map(|grid| grid[0]))),
    column("grid_y", Number, &[Kernels], reader!(Kernel(kernel) => kernel.grid.map(|grid| grid[1]))),
    column("grid_z", Number, &[Kernels], reader!(Kernel(kernel) => kernel.grid.map(|grid| grid[2]))),
    column("block_x", Number, &[Kernels], reader!(Kernel(kernel) => kernel.block.map(|block| block[0]))),
    column("block_y", Number, &[Kernels], reader!(Kernel(kernel) => kernel.block.map(|block| block[1]))),
    column("block_z", Number, &[Kernels], reader!(Kernel(kernel) => kernel.block.map(|block| block[2]))),
    column("registers", Number, &[Kernels], reader!(Kernel(kernel) => kernel.registers)),
    column("shared_bytes", Number, &[Kernels], reader!(Kernel(kernel) => kernel.shared_bytes)),
    column("role", Word, &[Kernels], reader!(Kernel(kernel) => kernel.role.map(|role| role.name()))),
    column("process_group", Name, &[Kernels], reader!(Kernel(kernel) => kernel.group)),
    column("symbol", Name, &[Kernels], reader!(Kernel(kernel) => kernel.symbol)),
    column("nested_ns", Number, &[Calls], reader!(Call(call) => call.nested_ns)),
    column("address", Number, &[Calls], reader!(Call(call) => call.address)),
    column("error", Number, &[Calls], reader!(Call(call) => call.error.map(i64::from))),
    column("waiting_device", Number, &[Calls], reader!(Call(call) => call.stream_wait.map(|it| it.device))),
    column("waiting_stream", Number, &[Calls], reader!(Call(call) => call.stream_wait.map(|it| it.stream))),
    column("awaited_stream", Number, &[Calls], reader!(
        Call(call) => call.stream_wait.map(|wait| wait.awaited_stream)
    )),
    column("awaited_call", Number, &[Calls], reader!(
        Call(call) => call.stream_wait.map(|wait| wait.awaited_call)
    )),
    column("domain", Name, &[Ranges], reader!(Range(range) => range.domain)),
    column("detail", Name, &[Ranges], reader!(Range(range) => range.detail)),
    column("open", Number, &[Calls, Ranges], reader!(
        Call(call) => u64::from(call.open), Range(range) => u64::from(range.open)
    )),
];

pub fn of(table: Table) -> impl Iterator<Item = &'static Column> + Clone {
    COLUMNS.iter().filter(move |column| column.tables.contains(&table))
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),+) => {
        $(impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        })+
    };
}

value_from!(i64 => Signed, u32 => Unsigned, u64 => Unsigned, &'static str => Word, NameId => Name);

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
