//! Finds where values begin and end in a slice, and decodes nothing.

use super::Value;
use crate::import::limits::DEPTH;

/// How far to look for the true end of a string that holds unescaped quotes.
const QUOTE_SEARCH_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The slice ends first.
    Short,
    Syntax,
    TooDeep,
}

pub struct Parser<'a> {
    bytes: &'a [u8],
    pub at: usize,
    depth: u32,
    /// Slips of syntax that were passed over with nothing lost.
    pub repairs: u64,
}

impl<'a> Parser<'a> {
    pub fn new(bytes: &'a [u8], at: usize) -> Self {
        Self { bytes, at, depth: 0, repairs: 0 }
    }

    pub fn since(&self, start: usize) -> &'a [u8] {
        &self.bytes[start..self.at]
    }

    /// The next byte that is not white space.
    #[inline(always)]
    pub fn peek(&mut self) -> Result<u8, Fault> {
        loop {
            match *self.bytes.get(self.at).ok_or(Fault::Short)? {
                byte @ 0x21.. => return Ok(byte),
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Ok(byte),
            }
        }
    }

    #[inline(always)]
    pub fn expect(&mut self, byte: u8) -> Result<(), Fault> {
        if self.peek()? != byte {
            return Err(Fault::Syntax);
        }
        self.at += 1;
        Ok(())
    }

    /// A key, without its quotes, and the colon after it.
    #[inline(always)]
    pub fn key(&mut self) -> Result<&'a [u8], Fault> {
        self.expect(b'"')?;
        let start = self.at;
        self.at = self.closing_quote(start)? + 1;
        let key = &self.bytes[start..self.at - 1];
        self.expect(b':')?;
        Ok(key)
    }

    #[inline(always)]
    pub fn value(&mut self) -> Result<Value<'a>, Fault> {
        let first = self.peek()?;
        let start = self.at;
        match first {
            b'"' => self.string()?,
            b'{' | b'[' => self.container(first)?,
            _ => self.bare_word()?,
        }
        Ok(Value(self.since(start)))
    }

    /// `member` must consume the value of the key that it is given.
    #[inline(always)]
    pub fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, &'a [u8]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut more = self.enter(b'{', b'}')?;
        while more {
            let key = self.key()?;
            member(self, key)?;
            more = self.separator(b'}')?;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn array(&mut self, mut element: impl FnMut(Value<'a>)) -> Result<(), Fault> {
        let mut more = self.enter(b'[', b']')?;
        while more {
            element(self.value()?);
            more = self.separator(b']')?;
        }
        Ok(())
    }

    fn container(&mut self, opening: u8) -> Result<(), Fault> {
        if opening == b'{' { self.object(|parser, _| parser.value().map(drop)) } else { self.array(drop) }
    }

    /// Whether the container holds anything.
    #[inline(always)]
    fn enter(&mut self, opening: u8, closing: u8) -> Result<bool, Fault> {
        self.expect(opening)?;
        self.depth += 1;
        if self.depth > DEPTH {
            return Err(Fault::TooDeep);
        }
        Ok(!self.leave(closing)?)
    }

    #[inline(always)]
    fn leave(&mut self, closing: u8) -> Result<bool, Fault> {
        let closes = self.peek()? == closing;
        if closes {
            self.at += 1;
            self.depth -= 1;
        }
        Ok(closes)
    }

    /// Whether another item follows.
    #[inline(always)]
    fn separator(&mut self, closing: u8) -> Result<bool, Fault> {
        match self.peek()? {
            b',' => self.at += 1,
            b'"' if closing == b'}' => self.repairs += 1,
            _ => return if self.leave(closing)? { Ok(false) } else { Err(Fault::Syntax) },
        }
        let trailing = self.leave(closing)?;
        self.repairs += u64::from(trailing);
        Ok(!trailing)
    }

    /// A number, `true`, `NaN` or the like; or nothing at all, which Kineto writes for an empty setting.
    #[inline(always)]
    fn bare_word(&mut self) -> Result<(), Fault> {
        let rest = &self.bytes[self.at..];
        let length = rest.iter().position(|&byte| !IN_WORD[usize::from(byte)]).ok_or(Fault::Short)?;
        if length == 0 {
            if !matches!(rest[0], b',' | b'}') {
                return Err(Fault::Syntax);
            }
            self.repairs += 1;
        }
        self.at += length;
        Ok(())
    }

    #[inline(always)]
    fn string(&mut self) -> Result<(), Fault> {
        self.at = self.closing_quote(self.at + 1)? + 1;
        match self.bytes.get(self.at) {
            Some(b',' | b'}' | b']' | b'\n' | b'\r') | None => Ok(()),
            Some(_) => self.pass_unescaped_quotes(),
        }
    }

    /// Kineto copies names into its file as they are, quotes included.
    #[cold]
    fn pass_unescaped_quotes(&mut self) -> Result<(), Fault> {
        let bytes = self.bytes;
        let after = |at: usize| Parser::new(bytes, at).peek();
        if matches!(after(self.at)?, b',' | b'}' | b']') {
            return Ok(());
        }
        for at in self.at..self.at + QUOTE_SEARCH_BYTES {
            match *bytes.get(at).ok_or(Fault::Short)? {
                b'\n' => break,
                b'"' => match after(at + 1)? {
                    b':' => break,
                    b',' | b'}' => {
                        self.at = at + 1;
                        self.repairs += 1;
                        break;
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        Ok(())
    }

    /// Looks at eight bytes at a time. Most strings are too short to repay a call to `memchr`.
    #[inline(always)]
    fn closing_quote(&self, mut at: usize) -> Result<usize, Fault> {
        const ONES: u64 = u64::MAX / 255;
        // The lowest bit set is the top bit of the first byte that matches.
        let matches = |word: u64, byte: u8| {
            let difference = word ^ (ONES * u64::from(byte));
            difference.wrapping_sub(ONES) & !difference & (ONES << 7)
        };
        loop {
            if let Some(word) = self.bytes.get(at..at + 8).and_then(<[u8]>::first_chunk) {
                let word = u64::from_le_bytes(*word);
                let found = matches(word, b'"') | matches(word, b'\\');
                if found == 0 {
                    at += 8;
                    continue;
                }
                at += found.trailing_zeros() as usize / 8;
            }
            match *self.bytes.get(at).ok_or(Fault::Short)? {
                b'"' => return Ok(at),
                b'\\' => at += 2,
                _ => at += 1,
            }
        }
    }
}

const IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'+' | b'_');
        byte += 1;
    }
    table
};
