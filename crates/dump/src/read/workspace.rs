//! Workspace dumps: a slot of equal size for each core, of which only the busy ones are initialised.

use std::ops::Range;

use anyhow::Result;
use memchr::memmem;

use super::layout::{self, Head, META, THREAD_PRINTF};
use super::records;
use crate::source::{Fields, Unreadable, Window};
use crate::{Container, CoreKind, Note, Severity, Stream, Visitor, limits};

const HEADER: u64 = 32;
const MAGIC: [u8; 4] = 0x5AA5_BCCD_u32.to_le_bytes();
const MAGIC_AT: usize = 16;
const USUAL_SIZE: u64 = 1 << 20;
const OVERFLOWED: u32 = 7;
/// The older SIMT area comes after at least this many slots, in blocks of this size.
const FEWEST_SLOTS: u64 = 75;
const THREAD_BLOCK: u64 = 2048;

struct Header {
    size: u64,
    core: u32,
    unused: u64,
    overflowed: bool,
}

impl Header {
    fn read(window: &mut Window, offset: u64) -> Result<Option<Self>, Unreadable> {
        let bytes = window.get(offset, 24)?;
        Ok(has_magic(bytes).then(|| Self {
            size: bytes.u32_at(0).into(),
            core: bytes.u32_at(4),
            unused: bytes.u32_at(12).into(),
            overflowed: bytes.u32_at(20) == OVERFLOWED,
        }))
    }

    fn is_sound(&self) -> bool {
        self.size >= HEADER + self.unused
    }

    fn is_in_thread_area(&self, place: u64) -> bool {
        self.size == THREAD_BLOCK && place >= FEWEST_SLOTS * USUAL_SIZE && place.is_multiple_of(THREAD_BLOCK)
    }
}

pub fn has_magic(start: &[u8]) -> bool {
    start.get(MAGIC_AT..MAGIC_AT + 4) == Some(&MAGIC)
}

/// The first block at or after `from`, while the size of a slot is unknown. Idle slots hold stale
/// memory, so the magic counts only where the block's own size and number, or the usual size, put it.
pub fn find_block(window: &mut Window, space: &Range<u64>, from: u64) -> Result<Option<u64>, Unreadable> {
    const STEP: u64 = 128 << 10;
    let end = space.end.min(space.start + limits::FIRST_BLOCK_SEARCH);
    for start in (from..end).step_by(STEP as usize) {
        let bytes = window.get(start, (end - start).min(STEP + HEADER) as usize)?;
        let hits: Vec<_> =
            memmem::find_iter(bytes, &MAGIC).filter_map(|at| at.checked_sub(MAGIC_AT)).collect();
        for offset in hits.into_iter().map(|at| start + at as u64).filter(|offset| offset + HEADER < end) {
            let place = offset - space.start;
            let in_its_slot = |header: Header| {
                header.is_sound()
                    && (place == header.size * u64::from(header.core) || header.is_in_thread_area(place))
            };
            if place.is_multiple_of(USUAL_SIZE) || Header::read(window, offset)?.is_some_and(in_its_slot) {
                return Ok(Some(offset));
            }
        }
    }
    Ok(None)
}

pub fn read(window: &mut Window, declared: &Range<u64>, size: u64, visitor: &mut dyn Visitor) -> Result<()> {
    let space = declared.start.min(size)..declared.end.min(size);
    // Where the last block ends, or would have.
    let mut reach = declared.end;
    let mut slot_size = None;
    let mut among_threads = false;
    let mut offset = space.start;
    loop {
        if slot_size.is_none() {
            let Some(found) = find_block(window, &space, offset)? else { break };
            offset = found;
        }
        if offset + HEADER > space.end {
            break;
        }
        let step = slot_size.unwrap_or(1);
        match Header::read(window, offset)? {
            Some(header) if header.is_sound() => {
                among_threads |= header.size == THREAD_BLOCK && step > THREAD_BLOCK;
                among_threads |= header.is_in_thread_area(offset - space.start);
                let stream = stream(window, offset, &header, space.end)?;
                let is_thread = matches!(stream.container, Container::ThreadBlock { .. });
                among_threads |= is_thread;
                // A thread that printed nothing has only its id, which looks like a core's meta record.
                let silent = among_threads && stream.records.end - stream.records.start <= 16;
                if !silent {
                    records::read(window, &stream, visitor)?;
                }
                if header.overflowed {
                    let text = format!(
                        "the block of core {} overflowed, so records were lost; dump less, or build the \
                         kernel with a larger dump size",
                        header.core
                    );
                    visitor.note(Note::at(offset, Severity::Loss, text))?;
                }
                slot_size = Some(header.size);
                offset += header.size;
                reach = reach.max(offset);
            }
            Some(Header { size, unused, core, .. }) => {
                let text = format!(
                    "the block of core {core} is damaged and was passed over: it claims {size} bytes, \
                     {unused} of them unused"
                );
                visitor.note(Note::at(offset, Severity::Damage, text))?;
                offset += step;
            }
            None if offset - space.start >= FEWEST_SLOTS * step => {
                let slot = offset..space.end.min(offset + step);
                offset = first_thread_block(window, slot)?.unwrap_or(offset + step);
            }
            None => offset += step,
        }
    }
    let tail = space.end.saturating_sub(offset);
    if (1..=HEADER).contains(&tail) && has_magic(window.get(offset, tail as usize)?) {
        let size = window.get(offset, 4)?.u32_at(0);
        reach = reach.max(offset + u64::from(size).max(HEADER));
    }
    if reach > space.end {
        let text = format!("the workspace is cut: it should reach offset {reach}; copy the file again");
        visitor.note(Note::at(space.end, Severity::Damage, text))?;
    }
    Ok(())
}

/// If the SIMT area starts with idle threads, a step of a whole slot would jump over busy ones.
fn first_thread_block(window: &mut Window, slot: Range<u64>) -> Result<Option<u64>, Unreadable> {
    for offset in (slot.start..slot.end.saturating_sub(HEADER)).step_by(THREAD_BLOCK as usize) {
        if Header::read(window, offset)?
            .is_some_and(|header| header.size == THREAD_BLOCK && header.is_sound())
        {
            return Ok(Some(offset));
        }
    }
    Ok(None)
}

fn stream(window: &mut Window, offset: u64, header: &Header, end: u64) -> Result<Stream, Unreadable> {
    let records = offset + HEADER..end.min(offset + header.size - header.unused);
    let mut stream = Stream { core: header.core, kind: None, container: Container::Workspace, records };
    let Range { start, end } = stream.records;
    let Some(first) = Head::read(window, start, end)?.filter(|head| head.end() <= end) else {
        return Ok(stream);
    };
    let second = Head::read(window, start + 2 * layout::HEAD, end)?;
    // In a thread's block the first record's type is not documented, so only its size counts.
    if header.size == THREAD_BLOCK && first.len == 8 && second.is_some_and(|head| head.tag == THREAD_PRINTF) {
        stream.kind = Some(CoreKind::Simt);
        stream.container = Container::ThreadBlock { thread: window.get(first.value(), 4)?.u32_at(0) };
        stream.records.start = first.end();
    } else if first.tag == META && first.len >= 8 {
        stream.kind = match window.get(first.value(), 4)?[2] {
            1 => Some(CoreKind::Cube),
            2 => Some(CoreKind::Vector),
            _ => None,
        };
    }
    Ok(stream)
}
