//! Turns the bytes of one record into what the kernel meant.

use anyhow::Result;

use super::layout::{self, Head};
use super::pieces::{About, LargeTensor, Piece, State};
use crate::payload::Payload;
use crate::source::{Fields, Window};
use crate::{
    Body, Container, Dtype, Launch, Message, Meta, Note, Position, Record, Severity, Stream, Tensor,
    TensorRecord, Thread, Timestamp, Visitor, limits, printf,
};

/// `Err` says why the bytes cannot be the record that their head announces.
pub type Verdict = Result<(), String>;

const FORMAT_OUTSIDE: &str = "a message's format lies outside its record";

pub struct Decoder<'a> {
    stream: &'a Stream,
    visitor: &'a mut dyn Visitor,
    fifo: bool,
    /// From a shape record, for the next tensor.
    shape: Vec<u64>,
    large: Option<LargeTensor>,
    text: Vec<u8>,
    /// From a launch record: the grid's x and y extents, and what a 16-bit block number counts from.
    grid: [u32; 2],
    first_block: u32,
}

impl<'a> Decoder<'a> {
    pub fn new(stream: &'a Stream, visitor: &'a mut dyn Visitor) -> Self {
        let fifo = matches!(stream.container, Container::Fifo { .. });
        Self {
            stream,
            visitor,
            fifo,
            shape: Vec::new(),
            large: None,
            text: Vec::new(),
            grid: [0; 2],
            first_block: 0,
        }
    }

    pub fn note(&mut self, offset: u64, severity: Severity, text: impl Into<String>) -> Result<()> {
        self.visitor.note(Note::at(offset, severity, text))
    }

    /// After damage, a waiting shape may belong to a tensor that was lost.
    pub fn forget_shape(&mut self) {
        self.shape.clear();
    }

    pub fn large_tensor_is_whole(&self) -> bool {
        self.large.as_ref().is_some_and(|large| large.state == State::Whole)
    }

    pub fn finish(&mut self) -> Result<()> {
        self.close_large_tensor(Some("its last piece is missing"))
    }

    #[inline]
    pub fn decode(&mut self, window: &mut Window, head: Head, fixed: usize) -> Result<Verdict> {
        if head.len < fixed as u64 {
            return Ok(Err(format!("a record of type {} has {} bytes, not {fixed}", head.tag, head.len)));
        }
        match head.tag {
            layout::TENSOR => self.tensor(window, head, fixed),
            layout::FIRST_PIECE | layout::LATER_PIECE => self.piece(window, head, fixed),
            layout::SHAPE => Ok(shape(window.get(head.value(), fixed)?).map(|shape| self.shape = shape)),
            layout::TIMESTAMP => self.timestamp(head, window.get(head.value(), fixed)?).map(Ok),
            layout::META => self.meta(head, window.get(head.value(), fixed)?).map(Ok),
            layout::LAUNCH | layout::LOSS if head.len - fixed as u64 > limits::NAME => {
                Ok(Err(format!("a name of {} bytes is past the limit of {}", head.len, limits::NAME)))
            }
            layout::LAUNCH => self.launch(window.get(head.value(), head.len as usize)?, fixed).map(Ok),
            layout::LOSS => {
                let text = padded_text(window.get(head.value(), head.len as usize)?);
                self.note(head.offset, Severity::Loss, text).map(Ok)
            }
            _ if head.len > limits::MESSAGE_RECORD => Ok(Err(format!(
                "a message of {} bytes is past the limit of {}",
                head.len,
                limits::MESSAGE_RECORD
            ))),
            // Look before reading much, or a series of damaged records would each cost their claimed size.
            _ if head.len > 4096
                && !printf::Call::fits(
                    window.get(head.value(), fixed + 8)?.u64_at(fixed),
                    head.len - fixed as u64,
                ) =>
            {
                Ok(Err(FORMAT_OUTSIDE.into()))
            }
            _ => self.message(head, window.get(head.value(), head.len as usize)?, fixed),
        }
    }

    #[inline]
    fn message(&mut self, head: Head, value: &[u8], fixed: usize) -> Result<Verdict> {
        let triple = |at: usize| [value.u32_at(at), value.u32_at(at + 4), value.u32_at(at + 8)];
        let core = self.stream.core;
        let (block, thread) = match (self.stream.container, head.tag) {
            (_, layout::SIMT_PRINTF | layout::SIMT_ASSERT) => {
                let ([x, y, z], [width, height]) = (triple(0), self.grid);
                let linear = z.wrapping_mul(height).wrapping_add(y).wrapping_mul(width).wrapping_add(x);
                (linear, Some(Thread { block: [x, y, z], index: triple(12) }))
            }
            (Container::Fifo { .. }, _) => (value.u32_at(0), None),
            (Container::Workspace, _) => (core, None),
            (Container::ThreadBlock { thread }, _) => {
                (core, Some(Thread { block: [core, 0, 0], index: [thread, 0, 0] }))
            }
        };
        let Some(call) = printf::Call::parse(&value[fixed..]) else {
            return Ok(Err(FORMAT_OUTSIDE.into()));
        };
        self.text.clear();
        let problem = call.format_into(&mut self.text);
        let is_assert = matches!(head.tag, layout::ASSERT | layout::SIMT_ASSERT);
        let body = Body::Message(Message { text: &self.text, is_assert, thread });
        self.visitor.record(self.stream, Record { offset: head.offset, block, body })?;
        if let Some(problem) = problem {
            self.note(head.offset, problem.severity, problem.text)?;
        }
        Ok(Ok(()))
    }

    fn launch(&mut self, value: &[u8], fixed: usize) -> Result<()> {
        self.first_block = value.u32_at(4) & !0xffff;
        self.grid = [value.u32_at(8), value.u32_at(12)];
        self.visitor.launch(&Launch {
            number: value.u32_at(0),
            grid: self.grid,
            correlation: Some(value.u64_at(16)).filter(|&correlation| correlation != 0),
            symbol: Some(padded_text(&value[fixed..])).filter(|symbol| !symbol.is_empty()),
        })
    }

    fn timestamp(&mut self, head: Head, value: &[u8]) -> Result<()> {
        let (block, entry) = if self.fifo {
            (self.first_block | u32::from(value.u16_at(4)), value.u64_at(24))
        } else {
            (self.stream.core, 0)
        };
        let body = Body::Timestamp(Timestamp {
            id: value.u32_at(0),
            cycle: value.u64_at(8),
            pc: value.u64_at(16),
            entry: (entry != 0).then_some(entry),
        });
        self.visitor.record(self.stream, Record { offset: head.offset, block, body })
    }

    fn meta(&mut self, head: Head, value: &[u8]) -> Result<()> {
        let body = Body::Meta(Meta { blocks: value.u16_at(0), core_type: value[2], mixed: value[3] != 0 });
        self.visitor.record(self.stream, Record { offset: head.offset, block: self.stream.core, body })
    }

    /// The fields that a tensor record and a first piece share. The shape is the record's own.
    fn about(&mut self, head: Head, value: &[u8]) -> Result<About> {
        let mut about = About {
            block: self.stream.core,
            label: value.u32_at(8),
            address: value.u32_at(0),
            position: Position(value.u32_at(16)),
            type_code: value.u32_at(4),
            shape: Vec::new(),
        };
        if self.fifo {
            about.position = Position(value.u16_at(16).into());
            about.block = self.first_block | u32::from(value.u16_at(18));
            match shape(&value[20..]) {
                Ok(shape) => about.shape = shape,
                Err(problem) => self.note(head.offset, Severity::Damage, problem + "; it was left out")?,
            }
        }
        Ok(about)
    }

    fn take_waiting_shape(&mut self, about: &mut About) {
        let waiting = std::mem::take(&mut self.shape);
        if about.shape.is_empty() {
            about.shape = waiting;
        }
    }

    fn tensor(&mut self, window: &mut Window, head: Head, fixed: usize) -> Result<Verdict> {
        let value = window.get(head.value(), fixed)?;
        let room = head.len - fixed as u64;
        // Bytes in a FIFO record, elements in a workspace.
        let stated = u64::from(value.u32_at(fixed - 4));
        if self.fifo && stated > room {
            return Ok(Err(format!("a tensor of {stated} bytes is in a record with room for {room}")));
        }
        let mut about = self.about(head, value)?;
        self.take_waiting_shape(&mut about);

        let (mut bytes, mut count) = (if self.fifo { stated } else { room }, None);
        if self.fifo && stated == 0 && room > 0 {
            let text =
                format!("tensor {} has size 0, so the {room} bytes after it are left out", about.label);
            self.note(head.offset, Severity::Warning, text)?;
        } else if let Some(dtype) = Dtype::from_code(about.type_code).filter(|_| !self.fifo && stated > 0) {
            if dtype.bytes_for(stated) <= room {
                (bytes, count) = (dtype.bytes_for(stated), Some(stated));
            } else {
                let text =
                    format!("tensor {} claims {stated} elements, but has only {room} bytes", about.label);
                self.note(head.offset, Severity::Loss, text)?;
            }
        }
        let data = Payload::new(window.source().clone(), head.value() + fixed as u64, bytes);
        self.emit_tensor(head.offset, about, data, count).map(Ok)
    }

    fn emit_tensor(&mut self, offset: u64, about: About, data: Payload, count: Option<u64>) -> Result<()> {
        let About { block, label, address, position, type_code, mut shape } = about;
        if shape.contains(&0) {
            shape.clear();
        }
        let mut tensor = Tensor::new(Dtype::from_code(type_code), shape, data);
        tensor.count = count.unwrap_or(tensor.count);
        match tensor.dtype {
            None => {
                let text = format!(
                    "tensor {label} has the unknown data type {type_code}; its values are not decoded"
                );
                self.note(offset, Severity::Warning, text)?;
            }
            Some(dtype) if dtype.bytes_for(tensor.count) != tensor.byte_len() => {
                let (bytes, name) = (tensor.byte_len(), dtype.name());
                let text = format!("tensor {label} has {bytes} bytes, not a whole number of {name} values");
                self.note(offset, Severity::Damage, text)?;
            }
            Some(_) => {}
        }
        let body = Body::Tensor(TensorRecord { label, address, position, type_code, tensor });
        self.visitor.record(self.stream, Record { offset, block, body })
    }

    fn piece(&mut self, window: &mut Window, head: Head, fixed: usize) -> Result<Verdict> {
        let source = window.source().clone();
        let value = window.get(head.value(), fixed)?;
        let (len, room) = (u64::from(value.u32_at(fixed - 8)), head.len - fixed as u64);
        if len > room {
            return Ok(Err(format!("a piece of {len} bytes is in a record with room for {room}")));
        }
        let offset = head.value() + fixed as u64;
        let (total, place) = (value.u64_at(fixed - 24), value.u64_at(fixed - 16));
        let piece = Piece { total, place, offset, data: Payload::new(source.clone(), offset, len) };

        if head.tag == layout::FIRST_PIECE {
            let mut about = self.about(head, value)?;
            if let Some(large) = self.large.as_ref().filter(|large| large.state == State::Open)
                && (large.about.label, large.about.block) == (about.label, about.block)
                && large.is_repeated_by(&piece)?
            {
                return Ok(Ok(()));
            }
            self.finish()?;
            self.take_waiting_shape(&mut about);
            let data = Payload::new(source, offset, 0);
            self.large = Some(LargeTensor {
                offset: head.offset,
                about,
                total,
                data,
                reach: offset,
                state: State::Open,
            });
        }
        match &mut self.large {
            Some(large) if large.state == State::Broken => {}
            Some(large) if head.tag == layout::LATER_PIECE && large.is_repeated_by(&piece)? => {}
            Some(large) if large.state == State::Open => match large.add(&piece) {
                Ok(()) if large.data.len() == large.total => self.close_large_tensor(None)?,
                Ok(()) => {}
                Err(problem) => self.close_large_tensor(Some(&problem))?,
            },
            _ => {
                let text = "a piece of a large tensor has no first piece before it, and was passed over";
                self.note(head.offset, Severity::Damage, text)?;
            }
        }
        Ok(Ok(()))
    }

    /// Hands over the open large tensor, if any: all of it, or its start together with the `problem`.
    fn close_large_tensor(&mut self, problem: Option<&str>) -> Result<()> {
        let Some(large) = self.large.as_mut().filter(|large| large.state == State::Open) else {
            return Ok(());
        };
        large.state = if problem.is_some() { State::Broken } else { State::Whole };
        let (offset, total, about, data) =
            (large.offset, large.total, large.about.clone(), large.data.clone());
        if let Some(problem) = problem {
            let text = format!(
                "large tensor {} is incomplete: {problem}; only the first {} of its {total} bytes were kept",
                about.label,
                data.len()
            );
            self.note(offset, Severity::Damage, text)?;
        }
        self.emit_tensor(offset, about, data, None)
    }
}

fn padded_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\0').into()
}

/// A rank, then room for eight extents.
fn shape(bytes: &[u8]) -> Result<Vec<u64>, String> {
    match bytes.u32_at(0) as usize {
        rank @ ..=limits::RANK => Ok((1..=rank).map(|axis| bytes.u32_at(4 * axis).into()).collect()),
        rank => Err(format!("a shape has {rank} dimensions, and the limit is {}", limits::RANK)),
    }
}
