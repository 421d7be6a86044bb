//! Sends each record of one file where the vendor's tool puts it.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result};
use foldhash::HashMap;

use super::names::Names;
use super::pool::Task;
use super::thread_files::ThreadFiles;
use super::{Job, LogLevel, cannot_write, survey};
use crate::{
    Body, Container, Dump, InputFile, Meta, Note, Record, Severity, Stream, TensorRecord, Timestamp, Visitor,
    limits,
};

/// Tensors that may wait for a worker. Each is only a place in the file.
const BACKLOG: usize = 16;
const PROGRESS_STEP: u64 = 256 << 10;

pub struct FileUnpacker<'a, 'job> {
    job: &'a mut Job<'job>,
    file: &'a InputFile,
    dump: &'a Dump,
    output: Option<Box<Output>>,
    /// The offset that progress was last shown for.
    shown: u64,
    fault: Option<Note>,
}

/// Of the stream being read.
struct Output {
    names: Names,
    has_text: bool,
    /// How many tensors each label has had.
    repeats: HashMap<u32, u64>,
    /// With the last cycle in it.
    timestamps: Option<(BufWriter<File>, u64)>,
    threads: Option<ThreadFiles>,
}

impl<'a, 'job> FileUnpacker<'a, 'job> {
    /// Returns the first damage, if there was any.
    pub fn run(job: &'a mut Job<'job>, file: &'a InputFile, dump: &'a Dump) -> Result<Option<Note>> {
        let mut unpacker = Self { job, file, dump, output: None, shown: 0, fault: None };
        dump.read(&mut unpacker)?;
        Ok(unpacker.fault)
    }

    #[inline]
    fn message(&mut self, output: &mut Output, stream: &Stream, text: &[u8]) -> Result<()> {
        if !output.has_text {
            output.has_text = true;
            self.job
                .print(format!("================ block.{} begin ==============\n", stream.core).as_bytes())?;
            if let Container::ThreadBlock { thread } = stream.container {
                self.job.print(format!("[Meta Info] thread id: {thread}\n").as_bytes())?;
            }
        }
        self.job.print(text)
    }

    fn tensor(&mut self, output: &mut Output, offset: u64, record: TensorRecord) -> Result<()> {
        let label = record.label;
        if !self.job.types.set(label, record.tensor.dtype) {
            let text = format!(
                "tensor {label} was not saved: a run may have {} different labels; \
                 `kernscope dump show` has no such limit",
                limits::LABELS
            );
            return self.note(Note::at(offset, Severity::Damage, text));
        }
        let shape = self.shape_for_text(offset, &record)?;
        let repeat = output.repeats.entry(label).or_default();
        if let Some(folder) = output.names.label_folder(label).filter(|_| *repeat == 0) {
            fs::create_dir_all(&folder).with_context(cannot_write(&folder))?;
        }
        let [bin, txt] = ["bin", "txt"].map(|extension| output.names.tensor(label, *repeat, extension));
        *repeat += 1;
        self.job.pool.submit(Task { tensor: record.tensor, shape, bin, txt })?;
        self.job.wait_for_workers(BACKLOG)
    }

    fn shape_for_text(&mut self, offset: u64, record: &TensorRecord) -> Result<Vec<u64>> {
        let TensorRecord { label, tensor, .. } = record;
        let mismatch = |&declared: &u64| declared != tensor.count && tensor.dtype.is_some();
        let Some(declared) = tensor.declared_count().filter(mismatch) else {
            return Ok(tensor.shape.clone());
        };
        let about = format!("tensor {label} has {} values, but the shape {:?}", tensor.count, tensor.shape);
        let missing = declared.saturating_sub(tensor.count);
        if missing > limits::FILL_PER_TENSOR.min(self.job.fill_left) {
            let text = format!(
                "{about}; its text is flat, as at most {} values of a tensor and {} of a run are shown as `-`",
                limits::FILL_PER_TENSOR,
                limits::FILL_PER_RUN
            );
            self.note(Note::at(offset, Severity::Warning, text))?;
            return Ok(Vec::new());
        }
        self.job.fill_left -= missing;
        // Dumping the start of a large tile is usual, so this warning has to be asked for.
        if self.job.log.wants(LogLevel::Warning) {
            self.note(Note::at(offset, Severity::Warning, about))?;
        }
        Ok(tensor.shape.clone())
    }

    fn dispatch(&mut self, output: &mut Output, stream: &Stream, record: Record) -> Result<()> {
        match record.body {
            Body::Message(message) => {
                if let Some((files, thread)) = output.threads.as_mut().zip(message.thread) {
                    files.add(&output.names, thread, message.text)?;
                }
                self.message(output, stream, message.text)
            }
            Body::Meta(meta) => self.message(output, stream, meta_line(meta).as_bytes()),
            Body::Tensor(tensor) => self.tensor(output, record.offset, tensor),
            Body::Timestamp(stamp) => {
                output.timestamp(stamp).with_context(|| output.cannot_write_timestamps())
            }
        }
    }
}

impl Visitor for FileUnpacker<'_, '_> {
    fn begin(&mut self, stream: &Stream) -> Result<()> {
        let mut names = Names::new(&self.job.tree, self.file, stream);
        if names.folder.exists() {
            self.job.wait_for_workers(0)?;
            if survey::stream_would_overwrite(self.file, self.dump, stream, &self.job.tree)? {
                self.job.start_another_tree(&self.file.path)?;
                names = Names::new(&self.job.tree, self.file, stream);
            }
        }
        fs::create_dir_all(&names.folder).with_context(cannot_write(&names.folder))?;
        self.job.log.if_wanted(LogLevel::Info, || format!("writing to {}", names.folder.display()))?;
        let threads = match names.has_thread_files {
            true => Some(ThreadFiles::new(survey::threads_need_their_block(self.dump, stream)?)),
            false => None,
        };
        let repeats = HashMap::default();
        self.output = Some(Box::new(Output { names, has_text: false, repeats, timestamps: None, threads }));
        Ok(())
    }

    fn record(&mut self, stream: &Stream, record: Record) -> Result<()> {
        if record.offset >= self.shown + PROGRESS_STEP {
            self.job.read += record.offset - self.shown;
            self.shown = record.offset;
            self.job.show_progress()?;
        }
        let mut output = self.output.take().context("a record outside a stream")?;
        let result = self.dispatch(&mut output, stream, record);
        self.output = Some(output);
        result
    }

    fn end(&mut self, stream: &Stream) -> Result<()> {
        let Some(mut output) = self.output.take() else { return Ok(()) };
        if let Some((file, _)) = &mut output.timestamps {
            file.flush().with_context(|| output.cannot_write_timestamps())?;
        }
        if let Some(files) = &mut output.threads {
            files.flush(&output.names)?;
        }
        if output.has_text {
            self.job
                .print(format!("================ block.{} end ================\n", stream.core).as_bytes())?;
        }
        Ok(())
    }

    fn note(&mut self, note: Note) -> Result<()> {
        self.job.report(&self.file.path, &note)?;
        if note.severity == Severity::Damage {
            self.fault.get_or_insert(note);
        }
        Ok(())
    }
}

impl Output {
    fn timestamp(&mut self, Timestamp { id, cycle, pc, .. }: Timestamp) -> io::Result<()> {
        let (file, last) = match &mut self.timestamps {
            Some(open) => open,
            none => {
                let mut file = BufWriter::new(File::create_new(self.names.timestamps())?);
                file.write_all("\u{feff}打点标识,Cycle,Cycle间隔,PC指针\r\n".as_bytes())?;
                none.insert((file, 0))
            }
        };
        match Timestamp::name_of(id) {
            Some(name) => write!(file, "TIME_STAMP_{name}")?,
            None => write!(file, "{id}")?,
        }
        let since = i128::from(cycle) - i128::from(std::mem::replace(last, cycle));
        write!(file, ",{cycle},{since},{pc}\r\n")
    }

    fn cannot_write_timestamps(&self) -> String {
        cannot_write(&self.names.timestamps())()
    }
}

fn meta_line(Meta { blocks, core_type, mixed }: Meta) -> String {
    let core_type = ["MIX", "AIC", "VEC"].get(usize::from(core_type)).unwrap_or(&"Unknown");
    let mixed = if mixed { "True" } else { "False" };
    format!("[Meta Info] block num: {blocks}, core type: {core_type}, isMix: {mixed}\n")
}
