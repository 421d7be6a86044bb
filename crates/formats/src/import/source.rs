//! A file's content: decompressed, in UTF-8, and without a byte order mark.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver};

use anyhow::Result;

use super::limits::{EXPANSION, Exceeded, FREE_EXPANSION_BYTES};

const CHUNK_BYTES: usize = 256 << 10;
const CHUNKS_AHEAD: usize = 8;

type Reader = Box<dyn Read + Send>;

pub struct Source {
    reader: Reader,
    file_bytes: Arc<AtomicU64>,
    content_bytes: u64,
    pub is_compressed: bool,
    /// Why the content stopped short of its end.
    pub fault: Option<io::Error>,
}

impl Source {
    /// Adds the bytes that it takes from the file to `progress`.
    pub fn open(path: &Path, progress: &Arc<AtomicU64>) -> io::Result<Self> {
        let file_bytes = Arc::<AtomicU64>::default();
        let file = Counted { file: File::open(path)?, counters: [file_bytes.clone(), progress.clone()] };
        let (magic, file) = peek(Box::new(file))?;
        let buffered = |file| BufReader::with_capacity(32 << 10, file);
        let (is_compressed, reader): (_, Reader) = match magic[..] {
            [0x1f, 0x8b, ..] => (true, Box::new(flate2::bufread::MultiGzDecoder::new(buffered(file)))),
            // The second is a skippable frame, which parallel compressors put first.
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
                (true, Box::new(zstd::Decoder::with_buffer(buffered(file))?))
            }
            _ => (false, file),
        };
        let (mark, mut reader) = peek(reader)?;
        let mut skip = |bytes| reader.read_exact(&mut [0; 3][..bytes]);
        match mark[..] {
            [0xef, 0xbb, 0xbf, ..] => skip(3)?,
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
                skip(2)?;
                let unit = if mark[0] == 0xff { u16::from_le_bytes } else { u16::from_be_bytes };
                reader = Box::new(Utf16 { reader, unit, pending: Vec::new(), decoded: Cursor::default() });
            }
            _ => {}
        }
        Ok(Self { reader, file_bytes, content_bytes: 0, is_compressed, fault: None })
    }

    /// Moves decompression to a thread of its own.
    pub fn read_ahead(&mut self) {
        let (sender, chunks) = mpsc::sync_channel(CHUNKS_AHEAD);
        let ahead = Box::new(ReadAhead { chunks, chunk: Cursor::default() });
        let mut reader = std::mem::replace(&mut self.reader, ahead);
        std::thread::spawn(move || {
            loop {
                let mut chunk = Vec::with_capacity(CHUNK_BYTES);
                let outcome = reader.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk);
                if !chunk.is_empty() && sender.send(Ok(chunk)).is_err() {
                    return;
                }
                match outcome {
                    Ok(CHUNK_BYTES) => {}
                    Ok(_) => return,
                    Err(error) => return drop(sender.send(Err(error))),
                }
            }
        });
    }

    /// Fills `buffer`, unless the content ends. Damage ends it too, and is left in `fault`.
    pub fn fill(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() && self.fault.is_none() {
            match self.reader.read(&mut buffer[filled..]) {
                Ok(0) => break,
                Ok(bytes) => filled += bytes,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => self.fault = Some(error),
            }
        }
        self.content_bytes += filled as u64;
        if self.content_bytes > FREE_EXPANSION_BYTES.max(self.file_bytes.load(Relaxed) * EXPANSION) {
            return Err(Exceeded::Expansion.into());
        }
        Ok(filled)
    }

    /// What to tell the user about `fault`.
    pub fn fault_message(&self) -> Option<String> {
        let (fault, offset) = (self.fault.as_ref()?, self.content_bytes);
        Some(if fault.kind() == io::ErrorKind::UnexpectedEof {
            format!("is cut short at byte {offset} of its content; all before that was read")
        } else {
            format!(
                "is damaged at or before byte {offset} of its content ({fault}); copy it again if you can"
            )
        })
    }
}

/// The first four bytes, and a reader that still gives them.
fn peek(mut reader: Reader) -> io::Result<(Vec<u8>, Reader)> {
    let mut head = Vec::new();
    reader.by_ref().take(4).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(reader))))
}

struct Counted {
    file: File,
    counters: [Arc<AtomicU64>; 2],
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.file.read(buffer)?;
        for counter in &self.counters {
            counter.fetch_add(bytes as u64, Relaxed);
        }
        Ok(bytes)
    }
}

struct ReadAhead {
    chunks: Receiver<io::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
}

impl Read for ReadAhead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if is_spent(&self.chunk) {
            self.chunk = Cursor::new(self.chunks.recv().unwrap_or(Ok(Vec::new()))?);
        }
        self.chunk.read(buffer)
    }
}

/// Spreadsheets and PowerShell save text so.
struct Utf16 {
    reader: Reader,
    unit: fn([u8; 2]) -> u16,
    pending: Vec<u8>,
    decoded: Cursor<Vec<u8>>,
}

impl Read for Utf16 {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if is_spent(&self.decoded) {
            let read = self.reader.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut self.pending)?;
            let mut units: Vec<_> = self.pending.as_chunks().0.iter().copied().map(self.unit).collect();
            // The first half of a surrogate pair waits for the second.
            units.pop_if(|last| read == CHUNK_BYTES && (0xd800..0xdc00).contains(last));
            self.pending.drain(..2 * units.len());
            self.decoded = Cursor::new(String::from_utf16_lossy(&units).into_bytes());
        }
        self.decoded.read(buffer)
    }
}

fn is_spent(cursor: &Cursor<Vec<u8>>) -> bool {
    cursor.position() == cursor.get_ref().len() as u64
}
