//! Steps through one stream's records, and finds its way back to them after damage.

use anyhow::Result;

use super::decode::Decoder;
use super::fifo::{self, Ring};
use super::layout::{self, FILLER, FIRST_PIECE, HEAD, Head, LATER_PIECE, SIMT_UNFINISHED};
use crate::source::{Unreadable, Window};
use crate::{Container, CoreKind, Severity, Stream, Visitor};

/// Returns the offset of a second FIFO header, if one ends the stream.
pub fn read(window: &mut Window, stream: &Stream, visitor: &mut dyn Visitor) -> Result<Option<u64>> {
    visitor.begin(stream)?;
    let mut walk = Walk { decoder: Decoder::new(stream, visitor), window, stream, reported: None };
    let result = walk.all();
    if result.as_ref().err().is_none_or(|error| error.is::<Unreadable>()) {
        walk.decoder.finish()?;
        visitor.end(stream)?;
    }
    result
}

struct Walk<'a> {
    window: &'a mut Window,
    stream: &'a Stream,
    decoder: Decoder<'a>,
    /// The type of the last record that was passed over with a note; a series of them needs only one.
    reported: Option<u32>,
}

impl Walk<'_> {
    fn all(&mut self) -> Result<Option<u64>> {
        let (mut offset, end) = (self.stream.records.start, self.stream.records.end);
        let mut ring = Ring::of(self.stream);
        let mut previous: Option<Head> = None;
        // No byte is searched twice, which keeps the time linear whatever the damage.
        let mut searched_to = 0;
        while offset < end {
            if let Some(ring) = &mut ring {
                let after_piece = previous.is_some_and(|head| matches!(head.tag, FIRST_PIECE | LATER_PIECE));
                let stray = ring.stray_bytes(self.window, self.stream, offset, after_piece)?;
                if stray > 0 {
                    (offset, previous) = (offset + stray, None);
                    continue;
                }
            }
            let Some(head) = Head::read(self.window, offset, end)? else {
                let text = "the data is cut inside a record's head; the whole records before it were read";
                self.decoder.note(offset, Severity::Damage, text)?;
                break;
            };
            let fixed = layout::fixed_part(head.tag, self.stream.container);
            if fixed.is_none() && self.is_header(offset)? {
                return Ok(Some(offset));
            }

            let problem = if head.end() > end {
                format!("a record of {} bytes has room for only {}", head.len, end - head.value())
            } else if let Some(fixed) = fixed {
                match self.decoder.decode(self.window, head, fixed)? {
                    Ok(()) => {
                        (offset, previous) = (head.end(), Some(head));
                        continue;
                    }
                    Err(problem) => problem,
                }
            } else {
                self.pass_over(head)?;
                (offset, previous) = (head.end(), Some(head));
                continue;
            };

            // Where the head itself is nonsense, the fault may be the length of the record before it,
            // which then hides whole records.
            let suspect = previous.take().filter(|before| fixed.is_none() && before.offset >= searched_to);
            let from = suspect.filter(|before| before.tag != FILLER).map_or(offset + 1, Head::value);
            searched_to = searched_to.max(offset);
            offset = self.recover(head, from, &problem)?;
        }
        Ok(None)
    }

    fn is_header(&mut self, offset: u64) -> Result<bool, Unreadable> {
        let fifo = matches!(self.stream.container, Container::Fifo { .. });
        Ok(fifo && fifo::is_header(self.window, offset, self.stream.records.end)?)
    }

    /// Reports a bad record and returns where to go on.
    #[cold]
    fn recover(&mut self, bad: Head, from: u64, problem: &str) -> Result<u64> {
        let end = self.stream.records.end;
        let mut next = from;
        while next < end && (next == bad.offset || !self.can_resume_at(next)?) {
            next += 1;
        }
        self.decoder.forget_shape();
        let (severity, text) = if next < end {
            (Severity::Damage, format!("{problem}: the file is damaged; reading goes on at offset {next}"))
        } else if self.is_unused_ring(bad) {
            (
                Severity::Warning,
                format!("the last {} bytes were taken for unused ring space", end - bad.offset),
            )
        } else {
            let cure = "the whole records before it were read; if the run has ended, copy the file again";
            (Severity::Damage, format!("{problem}: the file is cut or damaged; {cure}"))
        };
        self.decoder.note(bad.offset, severity, text)?;
        Ok(next)
    }

    fn can_resume_at(&mut self, offset: u64) -> Result<bool, Unreadable> {
        let end = self.stream.records.end;
        let Some(head) = Head::read(self.window, offset, end)? else { return Ok(false) };
        Ok(layout::is_convincing(self.window, head, end, self.stream.container)? || self.is_header(offset)?)
    }

    /// After a large tensor the host can copy the rest of the ring. A record of a known type is never
    /// taken for that, or a cut file would pass as whole.
    fn is_unused_ring(&self, head: Head) -> bool {
        let Container::Fifo { ring } = self.stream.container else { return false };
        self.decoder.large_tensor_is_whole()
            && layout::fixed_part(head.tag, self.stream.container).is_none()
            && self.stream.records.end - head.offset <= ring.into()
    }

    fn pass_over(&mut self, head: Head) -> Result<()> {
        use layout::{META, READ_CURSOR, WRITE_CURSOR};
        let fifo = matches!(self.stream.container, Container::Fifo { .. });
        if fifo && matches!(head.tag, FILLER | META | READ_CURSOR | WRITE_CURSOR) {
            return Ok(());
        }
        if self.reported.replace(head.tag) == Some(head.tag) {
            return Ok(());
        }
        if self.stream.kind == Some(CoreKind::Simt) && matches!(head.tag, 0 | SIMT_UNFINISHED) {
            let text = "the host saved a record before its thread had finished it; the messages that \
                        follow may appear twice";
            return self.decoder.note(head.offset, Severity::Warning, text);
        }
        let text = format!(
            "unknown record type {:#x} ({} bytes); records of this type are passed over",
            head.tag,
            head.len + HEAD
        );
        self.decoder.note(head.offset, Severity::Unknown, text)
    }
}
