//! Walks the outer levels of a document, and parses its long arrays one record at a time.

use std::thread;

use anyhow::Result;

use super::{Fault, Parser, Value};
use crate::import::limits::{DEPTH, Exceeded};
use crate::import::source::Source;
use crate::import::trouble::Trouble;
use crate::import::window::Window;

/// For each thread. It fits in a core's cache, with the records made from it.
const WINDOW_BYTES: usize = 512 << 10;
/// Records are consumed on one thread, which cannot keep up with more parsers than this.
const MOST_THREADS: usize = 6;

/// How the objects of an array are parsed.
pub trait Record {
    type Parsed<'a>: Send;

    fn parse<'a>(parser: &mut Parser<'a>) -> Result<Self::Parsed<'a>, Fault>;

    /// Tells a record from an object inside one, when looking for the next after damage.
    fn is_whole(record: &Self::Parsed<'_>) -> bool;
}

/// Once the content has ended or the outer levels make no sense, every container seems to end.
pub struct Stream {
    window: Window,
    threads: usize,
    depth: u32,
    stopped: bool,
    trouble: Trouble,
}

impl Stream {
    pub fn new(mut source: Source, threads: usize) -> Self {
        if threads > 1 && source.is_compressed {
            source.read_ahead();
        }
        let threads = threads.min(MOST_THREADS);
        let window = Window::new(source, WINDOW_BYTES * threads * threads.min(2));
        Self { window, threads, depth: 0, stopped: false, trouble: Trouble::default() }
    }

    pub fn finish(mut self) -> Result<Trouble> {
        // Reading on to the end also has a compressed file's checksum checked.
        if !self.stopped && self.peek()?.is_some() {
            let offset = self.window.offset();
            self.trouble.shortfall = Some(format!(
                "goes on at byte {offset}, after its JSON has ended; the rest was not read, so keep each trace \
                 in a file of its own"
            ));
        }
        self.trouble.shortfall = self.window.source.fault_message().or(self.trouble.shortfall);
        Ok(self.trouble)
    }

    /// The next byte that is not white space.
    pub fn peek(&mut self) -> Result<Option<u8>> {
        while !self.stopped {
            let mut parser = Parser::new(self.window.bytes(), 0);
            let next = parser.peek().ok();
            self.window.consume(parser.at);
            if next.is_some() || !self.window.extend()? {
                return Ok(next);
            }
        }
        Ok(None)
    }

    /// Calls `member` at the value of each key, which it must consume. Anything but an object is skipped.
    pub fn object(&mut self, mut member: impl FnMut(&mut Self, &[u8]) -> Result<()>) -> Result<()> {
        self.container(b'{', b'}', &mut |stream| match stream.parse(|parser| Ok(parser.key()?.to_vec()))? {
            Some(key) => member(stream, &key),
            None => Ok(()),
        })
    }

    /// Calls `element` at each one, which it must consume. Anything but an array is skipped.
    pub fn array(&mut self, mut element: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.container(b'[', b']', &mut element)
    }

    /// Reads the next value whole.
    pub fn value(&mut self, take: impl FnOnce(Value)) -> Result<()> {
        if let Some(bytes) = self.parse(|parser| Ok(parser.value()?.0.to_vec()))? {
            take(Value(&bytes));
        }
        Ok(())
    }

    /// Passes a value of any size.
    pub fn skip(&mut self) -> Result<()> {
        match self.peek()? {
            Some(b'{') => self.object(|stream, _| stream.skip()),
            Some(b'[') => self.array(Self::skip),
            _ => self.parse(|parser| parser.value().map(drop)).map(drop),
        }
    }

    fn container(
        &mut self,
        opening: u8,
        closing: u8,
        item: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.peek()? != Some(opening) {
            return self.skip();
        }
        self.window.consume(1);
        self.depth += 1;
        if self.depth > DEPTH {
            return Err(Exceeded::Depth { offset: self.window.offset() }.into());
        }
        let mut is_first = true;
        loop {
            match self.pass_commas(is_first, closing)? {
                Some(next) if next == closing => break self.window.consume(1),
                // The wrong bracket would pass for an empty value, again and again.
                Some(b'}' | b']') => break self.stop(Fault::Syntax),
                Some(_) => item(self)?,
                None => break self.stop(Fault::Short),
            }
            is_first = false;
        }
        self.depth -= 1;
        Ok(())
    }

    /// Takes any number of commas between items, and gives the byte after them.
    fn pass_commas(&mut self, is_first: bool, closing: u8) -> Result<Option<u8>> {
        let mut commas = 0;
        loop {
            match self.peek()? {
                Some(b',') => self.window.consume(1),
                Some(next) => {
                    self.trouble.repairs += u64::from(commas != u64::from(!is_first && next != closing));
                    return Ok(Some(next));
                }
                None => return Ok(None),
            }
            commas += 1;
        }
    }

    fn parse<T>(&mut self, parse: impl Fn(&mut Parser) -> Result<T, Fault>) -> Result<Option<T>> {
        if self.stopped {
            return Ok(None);
        }
        Ok(self.attempt(parse)?.map_err(|fault| self.stop(fault)).ok())
    }

    /// Consumes what was parsed, if it could be. `Short` here means that the content has ended.
    fn attempt<T>(
        &mut self,
        mut parse: impl FnMut(&mut Parser) -> Result<T, Fault>,
    ) -> Result<Result<T, Fault>> {
        loop {
            let mut parser = Parser::new(self.window.bytes(), 0);
            let (outcome, length, repairs) = (parse(&mut parser), parser.at, parser.repairs);
            match outcome {
                Ok(_) => {
                    self.trouble.repairs += repairs;
                    self.window.consume(length);
                }
                Err(Fault::TooDeep) => {
                    return Err(Exceeded::Depth { offset: self.window.offset() + length as u64 }.into());
                }
                Err(Fault::Short) if self.window.extend()? => continue,
                Err(_) => {}
            }
            return Ok(outcome);
        }
    }

    fn stop(&mut self, fault: Fault) {
        let offset = self.window.offset();
        self.stopped = true;
        self.trouble.shortfall.get_or_insert_with(|| match fault {
            Fault::Short => format!("is cut short after byte {offset}; all before that was read"),
            _ => format!("is not JSON from byte {offset} on; all before that was read"),
        });
    }

    /// Reads an array of objects, going on after those that are damaged.
    ///
    /// `take` says whether it could use the record.
    pub fn records<R: Record>(&mut self, mut take: impl FnMut(&R::Parsed<'_>) -> bool) -> Result<()> {
        match self.peek()? {
            Some(b'[') => self.window.consume(1),
            // rocprof leaves an array without its beginning.
            Some(b',') if self.depth == 0 => {}
            _ => return self.skip(),
        }
        let (mut is_first, mut shared_until) = (true, 0);
        loop {
            match self.pass_commas(is_first, b']')? {
                Some(b']') => {
                    self.window.consume(1);
                    return Ok(());
                }
                Some(_) => self.one_record::<R>(&mut take)?,
                None => {
                    self.stop(Fault::Short);
                    return Ok(());
                }
            }
            is_first = false;
            // Sharing out the same bytes again after each damaged record would take quadratic time.
            let threads = if self.window.offset() < shared_until { 1 } else { self.threads };
            shared_until = self.window.offset() + self.window.bytes().len() as u64;
            self.sound_records::<R>(threads, &mut take);
        }
    }

    /// The careful way: it extends the window, and after damage finds the next whole record.
    fn one_record<R: Record>(&mut self, take: &mut impl FnMut(&R::Parsed<'_>) -> bool) -> Result<()> {
        let mut after_damage = false;
        loop {
            let offset = self.window.offset();
            let outcome = self.attempt(|parser| {
                let record = R::parse(parser)?;
                Ok((!after_damage || R::is_whole(&record)).then(|| take(&record)))
            })?;
            match outcome {
                Ok(Some(true)) => return Ok(()),
                Ok(Some(false)) => {
                    self.trouble.unreadable_at_byte(offset);
                    return Ok(());
                }
                Ok(None) => {}
                Err(fault) => {
                    if !after_damage {
                        self.trouble.unreadable_at_byte(offset);
                    }
                    if fault == Fault::Short {
                        self.stop(fault);
                        return Ok(());
                    }
                    self.window.consume(1);
                }
            }
            after_damage = true;
            if !self.find_object()? {
                self.stop(Fault::Short);
                return Ok(());
            }
        }
    }

    fn find_object(&mut self) -> Result<bool> {
        loop {
            let found = memchr::memchr(b'{', self.window.bytes());
            self.window.consume(found.unwrap_or(self.window.bytes().len()));
            if found.is_some() || !self.window.extend()? {
                return Ok(found.is_some());
            }
        }
    }

    /// The quick way: takes the records that follow in the window, up to the first that needs care.
    ///
    /// Other threads parse later parts, each from a guess at where a record ends. A part counts only if the
    /// one before it ended exactly there, so a wrong guess costs time and nothing else.
    fn sound_records<R: Record>(&mut self, threads: usize, take: &mut impl FnMut(&R::Parsed<'_>) -> bool) {
        let (bytes, base, trouble) = (self.window.bytes(), self.window.offset(), &mut self.trouble);
        let mut take = |at: usize, record: &R::Parsed<'_>| {
            if !take(record) {
                trouble.unreadable_at_byte(base + at as u64);
            }
        };
        // This thread also consumes what it parses, so its part is the smallest.
        let share = bytes.len() * 3 / (3 * threads - 1);
        let guess = |later: usize| guess_record_end(bytes, bytes.len() - later * share);
        let mut ends: Vec<_> = (1..threads).rev().map(guess).collect();
        ends.push(bytes.len());

        let (end, repairs) = thread::scope(|scope| {
            let parse_part = |&[from, until]: &[usize; 2]| {
                let parse = move || {
                    let mut records = Vec::new();
                    let reached = parse_run::<R>(bytes, from, until, |at, record| records.push((at, record)));
                    (records, reached)
                };
                (from, scope.spawn(parse))
            };
            let parts: Vec<_> = ends.array_windows().map(parse_part).collect();
            let (mut end, mut repairs) = parse_run::<R>(bytes, 0, ends[0], |at, record| take(at, &record));
            for (from, part) in parts {
                let (records, (reached, more_repairs)) = part.join().expect("parsing does not panic");
                if from == end {
                    records.iter().for_each(|(at, record)| take(*at, record));
                    (end, repairs) = (reached, repairs + more_repairs);
                }
            }
            (end, repairs)
        });
        self.trouble.repairs += repairs;
        self.window.consume(end);
    }
}

/// Parses records that each follow one comma. Gives the end of the last, and the repairs in them.
fn parse_run<'a, R: Record>(
    bytes: &'a [u8],
    from: usize,
    until: usize,
    mut take: impl FnMut(usize, R::Parsed<'a>),
) -> (usize, u64) {
    let mut parser = Parser::new(bytes, from);
    let mut reached = (from, 0);
    while parser.at < until && parser.expect(b',').is_ok() && parser.peek().is_ok() {
        let start = parser.at;
        let Ok(record) = R::parse(&mut parser) else { break };
        take(start, record);
        reached = (parser.at, parser.repairs);
    }
    reached
}

fn guess_record_end(bytes: &[u8], from: usize) -> usize {
    let precedes_object = |&end: &usize| {
        let mut parser = Parser::new(bytes, end);
        parser.expect(b',').and_then(|()| parser.expect(b'{')).is_ok()
    };
    let mut ends = memchr::memchr_iter(b'}', &bytes[from..]).map(|at| from + at + 1);
    ends.find(precedes_object).unwrap_or(bytes.len())
}
