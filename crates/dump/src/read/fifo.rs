//! FIFO files: a header, then one core's records as the host drained them from its ring.

use anyhow::Result;

use super::layout::{self, FILLER, HEAD, Head};
use super::records;
use crate::source::{Fields, Unreadable, Window};
use crate::{Container, CoreKind, Note, Severity, Stream, Visitor};

pub const HEADER: u64 = 56;
pub const MAGIC: u16 = 0xAE86;
/// What a device buffer holds besides its ring.
pub const BUFFER_OVERHEAD: u32 = 104;

pub fn has_magic(start: &[u8]) -> bool {
    start.len() >= 18 && start.u16_at(16) == MAGIC
}

/// Whether a whole header whose fields agree with each other lies at `offset`.
pub fn is_header(window: &mut Window, offset: u64, end: u64) -> Result<bool, Unreadable> {
    if offset + HEADER > end {
        return Ok(false);
    }
    let header = window.get(offset, 20)?;
    Ok(has_magic(header) && header.u32_at(0).checked_sub(BUFFER_OVERHEAD) == Some(header.u32_at(12)))
}

pub fn read(window: &mut Window, size: u64, visitor: &mut dyn Visitor) -> Result<()> {
    if size < HEADER {
        let text = format!("the file is cut inside its {HEADER}-byte header; copy it again");
        return visitor.note(Note::at(size, Severity::Damage, text));
    }
    let mut offset = 0;
    loop {
        let header = window.get(offset, HEADER as usize)?;
        let kinds = [CoreKind::Cube, CoreKind::Vector, CoreKind::Simt];
        let stream = Stream {
            core: header.u32_at(4),
            kind: kinds.get(usize::from(header.u16_at(18))).copied(),
            container: Container::Fifo { ring: header.u32_at(12) },
            records: offset + HEADER..size,
        };
        let Some(next) = records::read(window, &stream, visitor)? else { return Ok(()) };
        let text = "a second header: two processes shared this file, and from here on their records may \
                    alternate; give each process its own dump path";
        visitor.note(Note::at(next, Severity::Warning, text))?;
        offset = next;
    }
}

/// Knows where a file offset fell in the device's ring, and so which bytes were never a record.
///
/// That holds only for a file that copies the ring as it is. One written with a list of types leaves
/// records out, and nothing says which sort a file is; but in a copy no record crosses the ring's end.
pub struct Ring {
    len: u64,
    /// The offset at which the present lap ends.
    lap_end: u64,
}

impl Ring {
    /// `None` where records wrap byte by byte, or there is no ring.
    pub fn of(stream: &Stream) -> Option<Self> {
        let Container::Fifo { ring } = stream.container else { return None };
        let len = u64::from(ring);
        (len > HEAD && stream.kind != Some(CoreKind::Simt))
            .then(|| Self { len, lap_end: stream.records.start + len })
    }

    /// How many bytes at `offset` to pass over. Offsets should rise from call to call.
    #[inline]
    pub fn stray_bytes(
        &mut self,
        window: &mut Window,
        stream: &Stream,
        offset: u64,
        after_piece: bool,
    ) -> Result<u64, Unreadable> {
        if offset >= self.lap_end {
            self.lap_end = offset + self.len - (offset - self.lap_end) % self.len;
        }
        let end = stream.records.end;
        // Too little was left of the ring even for a filler record.
        if offset + HEAD == self.lap_end
            && self.lap_end <= end
            && evidence(window, stream, self.lap_end)? >= evidence(window, stream, offset)?
        {
            return Ok(HEAD);
        }
        // The writer of large tensors can leave a header's worth of bytes before its filler.
        if after_piece
            && let Some(filler) = Head::read(window, offset + HEADER, end)?
            && (filler.tag, filler.end()) == (FILLER, self.lap_end)
            && let Some(head) = Head::read(window, offset, end)?
            && !layout::is_convincing(window, head, end, stream.container)?
        {
            return Ok(HEADER);
        }
        Ok(0)
    }
}

/// How many of the next few records are convincing, if one starts at `offset`.
#[cold]
fn evidence(window: &mut Window, stream: &Stream, mut offset: u64) -> Result<u32, Unreadable> {
    const DEPTH: u32 = 4;
    let end = stream.records.end;
    let mut score = 0;
    for step in 0..DEPTH {
        if offset == end {
            return Ok(score + DEPTH - step);
        }
        let Some(head) = Head::read(window, offset, end)?.filter(|head| head.end() <= end) else { break };
        score += u32::from(layout::is_convincing(window, head, end, stream.container)?);
        offset = head.end();
    }
    Ok(score)
}
