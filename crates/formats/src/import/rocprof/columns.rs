//! What a column holds, by any of the names that it has had, and what a table holds, by its columns.

use std::ops::{Index, IndexMut};

use crate::import::cell::Cell;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    Start,
    End,
    Duration,
    Pid,
    Thread,
    Correlation,
    Dispatch,
    Device,
    Queue,
    Stream,
    Kernel,
    Symbol,
    Grid,
    GridY,
    GridZ,
    Workgroup,
    WorkgroupY,
    WorkgroupZ,
    SharedBytes,
    Registers,
    Counter,
    Domain,
    Function,
    Operation,
    Direction,
    Source,
    Destination,
    Bytes,
    Address,
    Message,
    RangeId,
    AgentType,
    Node,
    LogicalNode,
    Product,
    Signal,
    /// Marks a table of totals or samples.
    Summary,
}

const COLUMNS: usize = Column::Summary as usize + 1;

impl Column {
    /// Case, spaces and punctuation play no part.
    pub fn named(header: &[u8]) -> Option<Self> {
        let name: Vec<_> =
            header.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase).collect();
        Some(match &name[..] {
            b"starttimestamp" | b"begintimestamp" | b"beginns" | b"timestamp" => Self::Start,
            b"endtimestamp" | b"stoptimestamp" | b"endns" => Self::End,
            b"durationns" => Self::Duration,
            b"processid" | b"pid" => Self::Pid,
            b"threadid" | b"tid" => Self::Thread,
            b"correlationid" => Self::Correlation,
            b"dispatchid" | b"index" => Self::Dispatch,
            b"agentid" | b"gpuid" | b"devid" => Self::Device,
            b"queueid" => Self::Queue,
            b"streamid" => Self::Stream,
            b"kernelname" => Self::Kernel,
            b"symbol" => Self::Symbol,
            b"gridsizex" | b"gridsize" | b"grd" => Self::Grid,
            b"gridsizey" => Self::GridY,
            b"gridsizez" => Self::GridZ,
            b"workgroupsizex" | b"workgroupsize" | b"wgr" => Self::Workgroup,
            b"workgroupsizey" => Self::WorkgroupY,
            b"workgroupsizez" => Self::WorkgroupZ,
            b"ldsblocksize" | b"groupsegmentsize" | b"ldsperworkgroup" | b"lds" => Self::SharedBytes,
            b"vgprcount" | b"archvgpr" | b"vgpr" => Self::Registers,
            b"countername" => Self::Counter,
            b"domain" => Self::Domain,
            b"function" | b"name" => Self::Function,
            b"operation" => Self::Operation,
            b"direction" => Self::Direction,
            b"sourceagentid" => Self::Source,
            b"destinationagentid" => Self::Destination,
            b"allocationsize" | b"bytes" => Self::Bytes,
            b"address" => Self::Address,
            b"message" => Self::Message,
            b"roctxid" => Self::RangeId,
            b"agenttype" => Self::AgentType,
            b"nodeid" => Self::Node,
            b"logicalnodeid" => Self::LogicalNode,
            b"productname" => Self::Product,
            b"sig" => Self::Signal,
            b"totaldurationns" | b"sampletimestamp" | b"pcsample" | b"allocflags" => Self::Summary,
            _ => return None,
        })
    }
}

/// In the order that the files of one run are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layout {
    Agents,
    Calls,
    Dispatches,
    /// A row for each dispatch and counter.
    Counters,
    /// Kernels and copies together.
    Operations,
    Copies,
    Allocations,
    /// v2's, with one time each.
    Markers,
    Untimed,
    /// A column that is needed was deleted or renamed.
    Partial,
    Summary,
}

/// The place of each column in a file's rows.
pub struct Header(Vec<(Column, usize)>);

impl Header {
    pub fn new<'a>(names: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut header = Self(Vec::new());
        for (place, name) in names.enumerate() {
            header.0.extend(Column::named(name).filter(|&column| !header.has(column)).zip(Some(place)));
        }
        header
    }

    pub fn place(&self, column: Column) -> Option<usize> {
        self.0.iter().find(|&&(found, _)| found == column).map(|&(_, place)| place)
    }

    pub fn has(&self, column: Column) -> bool {
        self.place(column).is_some()
    }

    pub fn layout(&self) -> Option<Layout> {
        use Column::*;
        let has = |columns: &[Column]| columns.iter().all(|&column| self.has(column));
        let layouts: [(&[Column], Layout); _] = [
            (&[Summary], Layout::Summary),
            (&[AgentType, Product], Layout::Agents),
            (&[Start, End, Kernel, Counter], Layout::Counters),
            (&[Start, End, Kernel, Operation], Layout::Operations),
            (&[Start, End, Kernel], Layout::Dispatches),
            (&[Start, End, Direction], Layout::Copies),
            (&[Start, End, Operation, Address], Layout::Allocations),
            (&[Start, End, Operation, Domain], Layout::Copies),
            (&[Start, End, Function, Domain], Layout::Calls),
            (&[Start, Message, RangeId], Layout::Markers),
            (&[Start, Dispatch], Layout::Partial),
            (&[End, Dispatch], Layout::Partial),
            (&[Function, Domain, Correlation], Layout::Partial),
            (&[Kernel, Dispatch], Layout::Untimed),
        ];
        layouts.into_iter().find(|(columns, _)| has(columns)).map(|(_, layout)| layout)
    }

    pub fn row<'a>(&self, cell: impl Fn(usize) -> Cell<'a>) -> Row<'a> {
        let mut row = Row::default();
        self.0.iter().for_each(|&(column, place)| row[column] = cell(place));
        row
    }
}

pub struct Row<'a>([Cell<'a>; COLUMNS]);

impl Default for Row<'_> {
    fn default() -> Self {
        Self([Cell::Absent; COLUMNS])
    }
}

impl<'a> Index<Column> for Row<'a> {
    type Output = Cell<'a>;

    fn index(&self, column: Column) -> &Cell<'a> {
        &self.0[column as usize]
    }
}

impl IndexMut<Column> for Row<'_> {
    fn index_mut(&mut self, column: Column) -> &mut Self::Output {
        &mut self.0[column as usize]
    }
}
