//! One buffer and its file.

use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result};
use kernscope_dump::write::{self, FifoWriter};
use kernscope_dump::{CoreKind, Kinds, Thread, Timestamp, limits};

use crate::buffer::{self, Body, Buffer, Record};
use crate::image::Image;
use crate::settings::Settings;
use crate::{launches, lock, say};

/// A kernel on its way to a trap copies the buffer this many bytes at a time.
const RESCUE_BATCH: u64 = 64;

/// `kernscope_dump_result`
#[repr(C)]
#[derive(Default)]
pub struct Outcome {
    pub saved: u64,
    pub lost: u64,
    pub failed_asserts: u64,
    pub no_clock: u32,
    pub failed: u32,
}

pub struct Session {
    pub image: Image,
    kinds: Kinds,
    buffer_bytes: u64,
    output: Option<Mutex<Output>>,
    pid: u32,
    /// The device's later errors all come from that trap, and lose nothing.
    trapped: AtomicBool,
}

struct Output {
    path: PathBuf,
    file: FifoWriter<BufWriter<File>>,
}

impl Session {
    pub fn open(config_file: Option<&Path>, buffer_bytes: usize) -> Result<Self> {
        let Settings { kinds, buffer_bytes, folder } = Settings::choose(config_file, buffer_bytes)?;
        let image = Image::new(kinds.bits(), (buffer_bytes.next_multiple_of(RESCUE_BATCH) / 4) as u32)
            .with_context(|| {
                format!("no memory for a dump buffer of {buffer_bytes} bytes; ask for a smaller one")
            })?;
        let create = |folder: PathBuf| {
            let output = first_free(|core| Output::create(&folder, core)).map(Mutex::new);
            output.with_context(|| {
                format!("cannot write to {}; make room, or name another folder", folder.display())
            })
        };
        let output = folder.map(create).transpose()?;
        Ok(Self { image, kinds, buffer_bytes, output, pid: std::process::id(), trapped: false.into() })
    }

    pub fn writes_a_file(&self) -> bool {
        self.output.is_some()
    }

    pub fn holds_rescued_records(&self) -> bool {
        self.pid == std::process::id() && Buffer(self.image.bytes()).was_rescued()
    }

    pub fn save(&self, failure: Option<&str>) -> Outcome {
        let buffer = Buffer(self.image.bytes());
        let mut outcome = Outcome::default();
        let (records, losses) = match failure {
            Some(_) if self.trapped.load(Relaxed) => return Outcome { failed: 1, ..outcome },
            Some(cause) => {
                outcome.failed = 1;
                let cure = "to keep them, guard the faulty step with KERNSCOPE_ASSERT";
                (
                    Vec::new(),
                    vec![format!(
                        "the records since the last save are lost, as the device failed ({cause}); {cure}"
                    )],
                )
            }
            None => self.take_stock(buffer, &mut outcome),
        };
        self.trapped.fetch_or(buffer.was_rescued(), Relaxed);
        if let Some(output) = &self.output {
            let mut output = lock(output);
            match output.append(&records, &losses, self.kinds) {
                Ok(saved) => outcome.saved = saved,
                Err(error) => {
                    outcome.failed = 1;
                    say(&format!(
                        "cannot write {}: {error}; make room, and run again",
                        output.path.display()
                    ));
                }
            }
            losses.iter().for_each(|loss| say(&format!("{}: {loss}", output.path.display())));
        }
        self.image.empty();
        outcome
    }

    /// Gives the records and a sentence on each loss, and says the first failed assert.
    fn take_stock<'a>(&self, buffer: Buffer<'a>, outcome: &mut Outcome) -> (Vec<Record<'a>>, Vec<String>) {
        let (mut records, mut whole) = buffer.records();
        let mut first_assert = None;
        records.retain(|record| match record.body(&mut [0; limits::RANK]) {
            Some(Body::Assert { call }) => {
                outcome.failed_asserts += 1;
                first_assert.get_or_insert_with(|| (record.thread(), assert_text(call)));
                true
            }
            Some(_) => true,
            None => {
                whole = false;
                false
            }
        });
        if let Some((Thread { block: [a, b, c], index: [x, y, z] }, text)) = first_assert {
            let others =
                (outcome.failed_asserts > 1).then(|| format!(" (and {} more)", outcome.failed_asserts - 1));
            let text = String::from_utf8_lossy(&text);
            say(&format!(
                "thread ({x},{y},{z}) of block ({a},{b},{c}): {}{}",
                text.trim_end(),
                others.unwrap_or_default()
            ));
        }

        (outcome.lost, outcome.no_clock) = (buffer.lost(), buffer.had_no_clock().into());
        let mut losses = Vec::new();
        if outcome.lost > 0 {
            losses.push(format!(
                "{} of {} records did not fit the dump buffer of {} bytes; raise simt_printf_fifo_size in the \
                 configuration or the size in the program, save more often, or dump less",
                outcome.lost,
                outcome.lost.saturating_add(records.len() as u64),
                self.buffer_bytes
            ));
        }
        if outcome.no_clock != 0 {
            losses.push(
                "timestamps were refused, as this device has no clock that a kernel can read; leave \
                         `timestamp` out of the kinds"
                    .into(),
            );
        }
        if !whole {
            outcome.failed = 1;
            losses.push(match buffer.was_rescued() {
                true => "some records are missing, as one was still being written when an assert ended the kernel".into(),
                false => "some records are missing, as the dump buffer was overwritten; look for a write out of bounds".into(),
            });
        }
        (records, losses)
    }
}

/// The headers cannot end an assert's line themselves, as its own text is optional.
fn assert_text(call: &[u8]) -> Vec<u8> {
    let text = write::formatted(call);
    let text = text.trim_ascii_end();
    [&text[..text.len().min(limits::MESSAGE_RECORD as usize / 2)], b"\n"].concat()
}

impl Output {
    /// Each buffer of a process gets a file, and a core number, of its own.
    fn create(folder: &Path, core: u32) -> io::Result<Self> {
        let path = folder.join(format!("asc_kernel_data_simt_{core}.bin"));
        let file = OpenOptions::new().append(true).create_new(true).mode(0o600).open(&path)?;
        let mut file = FifoWriter::new(BufWriter::with_capacity(1 << 18, file), CoreKind::Simt, core)?;
        file.flush()?;
        Ok(Self { path, file })
    }

    fn append(&mut self, records: &[Record], losses: &[String], kinds: Kinds) -> io::Result<u64> {
        let (mut saved, mut named) = (0, None);
        for record in records {
            let mut shape = [0; limits::RANK];
            let body = match record.body(&mut shape) {
                // A kernel writes its asserts whatever the kinds, so that standard error can have them.
                Some(Body::Assert { .. }) if kinds.bits() >> buffer::ASSERT & 1 == 0 => continue,
                Some(body) => body,
                None => continue,
            };
            let (first_block, block) = (record.block() & !0xffff, record.block() as u16);
            let context = (record.launch(), record.grid(), first_block);
            if named.replace(context) != Some(context) {
                self.file.launch(&launches::describe(record.launch(), record.grid()), first_block)?;
            }
            match body {
                Body::Printf { call } => self.file.thread_message(record.thread(), false, call),
                Body::Assert { call } => {
                    self.file.thread_message(record.thread(), true, &write::call_printing(&assert_text(call)))
                }
                Body::Tensor(tensor) => self.file.tensor(block, tensor),
                Body::Timestamp { id, cycle } => {
                    self.file.timestamp(block, Timestamp { id, cycle, pc: 0, entry: None })
                }
            }?;
            saved += 1;
        }
        losses.iter().try_for_each(|loss| self.file.loss(loss))?;
        self.file.flush().map(|()| saved)
    }
}

/// Tries numbers from 0 until `create` finds its name free.
pub fn first_free<T>(mut create: impl FnMut(u32) -> io::Result<T>) -> io::Result<T> {
    let is_taken =
        |result: &io::Result<T>| result.as_ref().is_err_and(|error| error.kind() == ErrorKind::AlreadyExists);
    (0..u32::MAX)
        .map(&mut create)
        .find(|result| !is_taken(result))
        .unwrap_or(Err(ErrorKind::AlreadyExists.into()))
}
