//! What a reader finds in a dump.

use std::fmt;
use std::ops::Range;

use anyhow::Result;

use crate::Tensor;

/// Receives a dump's content in the order of the file. An error stops the reading.
pub trait Visitor {
    fn begin(&mut self, _stream: &Stream) -> Result<()> {
        Ok(())
    }

    /// The records that follow are this launch's. Only files that kernscope wrote say so.
    fn launch(&mut self, _launch: &Launch) -> Result<()> {
        Ok(())
    }

    fn record(&mut self, stream: &Stream, record: Record) -> Result<()>;

    fn end(&mut self, _stream: &Stream) -> Result<()> {
        Ok(())
    }

    fn note(&mut self, note: Note) -> Result<()>;
}

/// The records of one core, in the order that it wrote them: a FIFO file, or a block of a workspace.
#[derive(Clone, Debug)]
pub struct Stream {
    pub core: u32,
    pub kind: Option<CoreKind>,
    pub container: Container,
    /// Where its records lie. A second FIFO header can end them sooner.
    pub(crate) records: Range<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Fifo {
        ring: u32,
    },
    Workspace,
    /// The older SIMT area of a workspace has a block for each thread.
    ThreadBlock {
        thread: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CoreKind {
    Cube,
    Vector,
    Simt,
}

impl CoreKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cube => "aic",
            Self::Vector => "aiv",
            Self::Simt => "simt",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// From 1, among the launches of its process that were given a dump.
    pub number: u32,
    /// In blocks, along x and y.
    pub grid: [u32; 2],
    /// As in the capture's tables. This and the symbol are known only under `kernscope record`.
    pub correlation: Option<u64>,
    pub symbol: Option<String>,
}

#[derive(Debug)]
pub struct Record<'a> {
    pub offset: u64,
    /// The logical block. A workspace does not store it, so there the slot number stands in;
    /// for a SIMT message it is the block's x index, or its linear index where a launch gives the grid.
    pub block: u32,
    pub body: Body<'a>,
}

#[derive(Debug)]
pub enum Body<'a> {
    Message(Message<'a>),
    Tensor(TensorRecord),
    Timestamp(Timestamp),
    Meta(Meta),
}

#[derive(Debug)]
pub struct Message<'a> {
    /// Formatted, and in whatever encoding the kernel's source had.
    pub text: &'a [u8],
    pub is_assert: bool,
    pub thread: Option<Thread>,
}

/// A SIMT thread: its block's index and its own, as x, y, z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Thread {
    pub block: [u32; 3],
    pub index: [u32; 3],
}

#[derive(Clone, Debug)]
pub struct TensorRecord {
    /// The caller's `desc`.
    pub label: u32,
    /// The low half of the source address.
    pub address: u32,
    pub position: Position,
    pub type_code: u32,
    pub tensor: Tensor,
}

/// The memory that a tensor was read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position(pub u32);

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match ["GM", "UB", "L1", "L0A", "L0B", "L0C", "BIAS", "FIXBUF", "REG"].get(self.0 as usize) {
            Some(name) => f.write_str(name),
            None => self.0.fmt(f),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timestamp {
    pub id: u32,
    pub cycle: u64,
    pub pc: u64,
    /// The cycle at kernel entry, where the writer stored it.
    pub entry: Option<u64>,
}

impl Timestamp {
    /// The library's name for an id, without the prefix `TIME_STAMP_`.
    pub fn name_of(id: u32) -> Option<&'static str> {
        Some(match id {
            0x00 => "WRAP_FIRST",
            0x01 => "WRAP_MC2_CTX",
            0x02 => "WRAP_WK_SPACE",
            0x03 => "WRAP_INIT_DUMP",
            0x04 => "WRAP_FFTS_ADDR",
            0x05 => "WRAP_CLEAR_WK_SPAC",
            0x30 => "TPIPE",
            0x31 => "BUFFER",
            0x32 => "MTE2_DATACOPY",
            0x60 => "MATMUL_SERVER",
            0x61 => "MATMUL_SERVER_INIT",
            0x62 => "MATMUL_SERVER_OBJ",
            0x63 => "MATMUL_MATRIX_KFC",
            0x64 => "MATMUL_CLIENT_KFC",
            0x65 => "MATMUL_WAIT_EVE",
            0x66 => "MATMUL_OBJ",
            0x90 => "TILING_DATA",
            0x91 => "TILING_DATA_STRUCT",
            0x92 => "TILING_DATA_MEMBER",
            0xffff => "MAX",
            _ => return None,
        })
    }
}

/// The first record of a workspace block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Meta {
    pub blocks: u16,
    pub core_type: u8,
    pub mixed: bool,
}

/// Something that the user should know about a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub severity: Severity,
    pub offset: Option<u64>,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Unusual, but everything was read.
    Warning,
    /// The file is sound, but data is missing from it.
    Loss,
    /// A record was passed over, as its type means nothing to this reader.
    Unknown,
    /// The file is cut or damaged, or goes past a limit.
    Damage,
}

impl Note {
    pub(crate) fn at(offset: u64, severity: Severity, text: impl Into<String>) -> Self {
        Self { severity, offset: Some(offset), text: text.into() }
    }

    pub(crate) fn on_file(severity: Severity, text: impl Into<String>) -> Self {
        Self { severity, offset: None, text: text.into() }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(offset) = self.offset {
            write!(f, "offset {offset}: ")?;
        }
        f.write_str(&self.text)
    }
}
