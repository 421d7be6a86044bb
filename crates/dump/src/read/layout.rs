//! Record types, and the fixed part of each record. A record is a type, a length and that many bytes.

use crate::source::{Fields, Unreadable, Window};
use crate::{Container, limits};

pub const HEAD: u64 = 8;

pub const PRINTF: u32 = 1;
pub const TENSOR: u32 = 2;
pub const SHAPE: u32 = 3;
pub const ASSERT: u32 = 4;
pub const META: u32 = 5;
pub const TIMESTAMP: u32 = 6;
pub const THREAD_PRINTF: u32 = 7;
pub const READ_CURSOR: u32 = 8;
pub const WRITE_CURSOR: u32 = 9;
pub const FILLER: u32 = 10;
pub const FIRST_PIECE: u32 = 11;
pub const LATER_PIECE: u32 = 12;
pub const SIMT_PRINTF: u32 = 0xF0F0_0F0F;
pub const SIMT_ASSERT: u32 = 0xF0E0_0F0E;
pub const SIMT_UNFINISHED: u32 = 0xF0A5_5A0F;
/// kernscope's own two types, which the vendor's tool passes over; `docs/device-dumps.md` has their layout.
pub const LAUNCH: u32 = u32::from_le_bytes(*b"KSLA");
pub const LOSS: u32 = u32::from_le_bytes(*b"KSLO");

#[derive(Clone, Copy, Debug)]
pub struct Head {
    pub offset: u64,
    pub tag: u32,
    pub len: u64,
}

impl Head {
    /// `None` if fewer than eight bytes remain before `end`.
    #[inline]
    pub(crate) fn read(window: &mut Window, offset: u64, end: u64) -> Result<Option<Self>, Unreadable> {
        if offset + HEAD > end {
            return Ok(None);
        }
        let bytes = window.get(offset, HEAD as usize)?;
        Ok(Some(Self { offset, tag: bytes.u32_at(0), len: bytes.u32_at(4).into() }))
    }

    pub fn value(self) -> u64 {
        self.offset + HEAD
    }

    pub fn end(self) -> u64 {
        self.value() + self.len
    }
}

/// The bytes that a record has before its variable part, or `None` for a type that carries nothing
/// for the user in this container.
#[inline]
pub fn fixed_part(tag: u32, container: Container) -> Option<usize> {
    let fifo = matches!(container, Container::Fifo { .. });
    Some(match (tag, fifo) {
        (PRINTF | ASSERT, true) => 8,
        (PRINTF | ASSERT, false) => 0,
        (THREAD_PRINTF, _) if matches!(container, Container::ThreadBlock { .. }) => 0,
        (SIMT_PRINTF | SIMT_ASSERT, true) => 40,
        (TENSOR, true) => 64,
        (TENSOR, false) => 24,
        (SHAPE, _) => 36,
        (META, false) => 8,
        (TIMESTAMP, true) => 32,
        (TIMESTAMP, false) => 24,
        (FIRST_PIECE, true) => 88,
        (LATER_PIECE, true) => 32,
        (LAUNCH, true) => 24,
        (LOSS, true) => 0,
        _ => return None,
    })
}

/// Whether these bytes are, in every detail that can be checked, a record as the vendor's writers
/// make it. This is stricter than reading needs, because it has to tell records from stray bytes.
pub(crate) fn is_convincing(
    window: &mut Window,
    head: Head,
    end: u64,
    container: Container,
) -> Result<bool, Unreadable> {
    let Some(fixed) = fixed_part(head.tag, container) else { return Ok(false) };
    let Some(rest) = head.len.checked_sub(fixed as u64).filter(|_| head.end() <= end) else {
        return Ok(false);
    };
    let value = window.get(head.value(), head.len.min(fixed as u64 + 8) as usize)?;
    let holds = |size_at| u64::from(value.u32_at(size_at)).next_multiple_of(32) == rest;
    let fifo = matches!(container, Container::Fifo { .. });
    Ok(match head.tag {
        TENSOR if fifo => holds(60) && value.u32_at(20) as usize <= limits::RANK,
        TENSOR => rest % 32 == 0 && value.u32_at(12) == 0 && u64::from(value.u32_at(20)) <= rest * 2,
        SHAPE => head.len == 40 && value.u32_at(0) as usize <= limits::RANK,
        META => false,
        LAUNCH | LOSS => rest % 8 == 0 && rest <= limits::NAME,
        TIMESTAMP => head.len == if fifo { 40 } else { 24 },
        FIRST_PIECE => holds(80) && value.u64_at(72) == 0,
        LATER_PIECE => holds(24) && value.u64_at(16) < value.u64_at(8),
        _ => {
            let sized = rest > 8 && rest % 8 == 0 && head.len <= limits::MESSAGE_RECORD;
            sized && (8..rest).contains(&value.u64_at(fixed)) && value.u64_at(fixed) % 8 == 0
        }
    })
}
