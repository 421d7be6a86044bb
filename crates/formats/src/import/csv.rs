//! Rows of delimited text, as a profiler wrote them or as a spreadsheet saved them again.

use anyhow::Result;

use super::source::Source;
use super::window::Window;

const WINDOW_BYTES: usize = 256 << 10;
/// A quote still open after this many lines was never closed.
const MOST_LINES_IN_A_FIELD: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dialect {
    pub delimiter: u8,
    quote: u8,
    /// Where the header starts, after any title.
    header_offset: usize,
}

#[derive(Default)]
pub struct Fields {
    /// With the delimiters, so that neighbours can be taken as one.
    text: Vec<u8>,
    ends: Vec<usize>,
    pub line: u64,
    /// False for a last row with no line ending, which may have been cut.
    pub is_terminated: bool,
}

impl Fields {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, index: usize) -> &[u8] {
        self.joined(index, index)
    }

    pub fn joined(&self, first: usize, last: usize) -> &[u8] {
        let Some(&end) = self.ends.get(last) else { return b"" };
        self.text[first.checked_sub(1).map_or(0, |before| self.ends[before] + 1)..end].trim_ascii()
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Without the empty fields at its end.
    pub fn filled(&self) -> usize {
        (0..self.len()).rfind(|&index| !self.get(index).is_empty()).map_or(0, |last| last + 1)
    }

    /// Splits the row that `bytes` begin with, and gives its length; `None` if more bytes are needed.
    fn split(&mut self, bytes: &[u8], dialect: Dialect, is_last: bool) -> Option<usize> {
        let Dialect { delimiter, quote, .. } = dialect;
        self.text.clear();
        self.ends.clear();
        let mut at = 0;
        loop {
            let spaces = bytes[at..].iter().take_while(|&&byte| byte == b' ').count();
            if bytes.get(at + spaces) == Some(&quote) {
                let (inside, kept) = (at + spaces + 1, self.text.len());
                match self.quoted(&bytes[inside..], dialect) {
                    Ok(length) => at = inside + length,
                    Err(Unclosed::SoFar) if !is_last => return None,
                    Err(_) => self.text.truncate(kept),
                }
            }
            let length = memchr::memchr3(delimiter, b'\n', b'\r', &bytes[at..]).unwrap_or(bytes.len() - at);
            self.text.extend_from_slice(&bytes[at..at + length]);
            self.ends.push(self.text.len());
            self.text.push(delimiter);
            at += length;
            self.is_terminated = at < bytes.len();
            match bytes[at..] {
                [] | [b'\r'] => return is_last.then_some(bytes.len()),
                [b'\r', b'\n', ..] => return Some(at + 2),
                [b'\r' | b'\n', ..] => return Some(at + 1),
                _ => at += 1,
            }
        }
    }

    /// A quote closes the field only where a field can end: rocprof does not escape those in a name.
    fn quoted(&mut self, bytes: &[u8], dialect: Dialect) -> Result<usize, Unclosed> {
        let Dialect { delimiter, quote, .. } = dialect;
        let (mut at, mut lines) = (0, 0);
        loop {
            let length = memchr::memchr3(quote, delimiter, b'\n', &bytes[at..]).ok_or(Unclosed::SoFar)?;
            self.text.extend_from_slice(&bytes[at..at + length]);
            let found = bytes[at + length];
            at += length + 1;
            lines += usize::from(found == b'\n');
            if lines > MOST_LINES_IN_A_FIELD {
                return Err(Unclosed::Ever);
            } else if found == quote && bytes.get(at) == Some(&quote) {
                at += 1;
            } else if found == quote {
                let next = bytes[at..].iter().find(|&&byte| byte != b' ');
                if next.is_none_or(|next| [delimiter, b'\n', b'\r'].contains(next)) {
                    return Ok(at);
                } else if lines > 0 || self.text.last() == Some(&delimiter) {
                    // This one opens a later field.
                    return Err(Unclosed::Ever);
                }
            }
            self.text.push(found);
        }
    }
}

enum Unclosed {
    SoFar,
    Ever,
}

/// The first line of `head` that `understand` takes for a header, in any dialect.
pub fn find_header<T>(head: &[u8], understand: impl Fn(&Fields) -> Option<T>) -> Option<(Dialect, T)> {
    let (mut header_offset, mut fields) = (0, Fields::default());
    for line in head.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
        let quote = if line.starts_with(b"'") { b'\'' } else { b'"' };
        for delimiter in b",;\t|".iter().copied().filter(|delimiter| line.contains(delimiter)) {
            let dialect = Dialect { delimiter, quote, header_offset };
            if let Some(understood) = fields.split(line, dialect, true).and_then(|_| understand(&fields)) {
                return Some((dialect, understood));
            }
        }
        header_offset += line.len();
    }
    None
}

/// Visits the header and each row after it that is not blank. Gives the reason if the file stopped short.
pub fn read(
    source: Source,
    dialect: Dialect,
    mut visit: impl FnMut(&Fields) -> Result<()>,
) -> Result<Option<String>> {
    let (mut window, mut fields) = (Window::new(source, WINDOW_BYTES), Fields::default());
    let mut is_last = !window.extend()?;
    let title = &window.bytes()[..dialect.header_offset.min(window.bytes().len())];
    let mut line = 1 + lines_in(title);
    window.consume(title.len());
    while !(is_last && window.bytes().is_empty()) {
        let Some(length) = fields.split(window.bytes(), dialect, is_last) else {
            is_last = !window.extend()?;
            continue;
        };
        fields.line = line;
        line += lines_in(&window.bytes()[..length]).max(1);
        window.consume(length);
        // DOS ends a text with 0x1a.
        if fields.filled() > 0 && !matches!(fields.get(0), [b'#', ..] | [0x1a]) {
            visit(&fields)?;
        }
    }
    Ok(window.source.fault_message())
}

fn lines_in(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}
