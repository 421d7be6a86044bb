//! One side of a comparison: the tensors of a dump, or reference files.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use crate::payload::Payload;
use crate::source::Source;
use crate::tensor::element_count;
use crate::{
    Body, Dtype, Dump, InputFile, Launch, Note, Occurrences, Record, Severity, Step, Steps, Stream, Tensor,
    Visitor, inputs, npy,
};

/// A dumped tensor has all three. A file has those that its name gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    pub label: Option<u32>,
    pub block: Option<u32>,
    pub occurrence: Option<u64>,
}

/// The name under which a comparison finds a tensor again.
pub fn file_name(label: u32, block: u32, occurrence: u64) -> String {
    format!("label_{label}_block_{block}_occurrence_{occurrence}.npy")
}

impl Identity {
    /// Reads `label_3`, `block_0` and `occurrence_1` from among other words; `3.npy` is label 3.
    fn of_file(path: &Path) -> Self {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        let number_after = |word| {
            stem.match_indices(word).find_map(|(at, _)| {
                let rest = stem[at + str::len(word)..].trim_start_matches(['_', '-', ' ']);
                let starts_a_word = !stem[..at].ends_with(char::is_alphabetic);
                rest.split(|next: char| !next.is_ascii_digit()).next()?.parse().ok().filter(|_| starts_a_word)
            })
        };
        Self {
            label: number_after("label").or_else(|| stem.parse().ok()),
            block: number_after("block"),
            occurrence: number_after("occurrence").map(u64::from),
        }
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.label.map(|label| format!("label {label}")),
            self.block.map(|block| format!("block {block}")),
            self.occurrence.map(|occurrence| format!("occurrence {occurrence}")),
        ];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        if parts.is_empty() { f.write_str("the tensor") } else { f.write_str(&parts.join(", ")) }
    }
}

#[derive(Debug)]
pub struct Item {
    pub identity: Identity,
    /// `None` for a reference file.
    pub core: Option<u32>,
    pub step: Step,
    pub file: Arc<Path>,
    pub tensor: Tensor,
}

/// What a raw file does not say about itself.
#[derive(Clone, Debug, Default)]
pub struct RawFormat {
    pub dtype: Option<Dtype>,
    pub shape: Option<Vec<u64>>,
}

#[derive(Debug, Default)]
pub struct Side {
    pub(super) items: Vec<Item>,
}

enum Content {
    Dump,
    Npy,
    Raw,
}

impl Side {
    /// Content tells what a file is. A folder that holds a dump is a dump, whatever else lies in it.
    pub fn open(path: &Path, raw: &RawFormat, on_note: &mut dyn FnMut(&Path, Note)) -> Result<Self> {
        let ends_with = |name: &[u8], end: &[u8]| {
            name.last_chunk::<4>().is_some_and(|last| last.eq_ignore_ascii_case(end))
        };
        let files = inputs::search(path, |name| ends_with(name, b".bin") || ends_with(name, b".npy"))?;
        ensure!(!files.is_empty(), "no dump, .npy or .bin file in {} or below it", path.display());
        let about = |file: &InputFile| format!("cannot use {}", file.path.display());
        let mut references = Vec::new();
        let mut dumps = Vec::new();
        for file in &files {
            match content(file, raw).with_context(|| about(file))? {
                Content::Dump => dumps.push(file),
                content => references.push((file, content)),
            }
        }
        if !dumps.is_empty() {
            return Self::of_dumps(&dumps, on_note);
        }
        let item = |(file, content): (&InputFile, Content)| {
            let tensor = match content {
                Content::Npy => npy::read(&file.path, file.size, raw.dtype),
                _ => read_raw(file, raw),
            };
            let (identity, tensor) = (Identity::of_file(&file.path), tensor.with_context(|| about(file))?);
            Ok(Item { identity, core: None, step: Step::default(), file: file.path.as_path().into(), tensor })
        };
        Ok(Self { items: references.into_iter().map(item).collect::<Result<_>>()? })
    }

    fn of_dumps(files: &[&InputFile], on_note: &mut dyn FnMut(&Path, Note)) -> Result<Self> {
        let mut collector = Collector {
            side: Self::default(),
            on_note,
            file: Path::new("").into(),
            occurrences: Occurrences::default(),
            steps: Steps::default(),
        };
        for file in files {
            collector.file = file.path.as_path().into();
            match file.open() {
                Ok(dump) => dump.read(&mut collector)?,
                Err(note) => collector.note(note)?,
            }
        }
        if let Some(other) = files.iter().find(|file| file.path.parent() != files[0].path.parent()) {
            let text = "this side has dumps in several folders, and occurrences count on from one to the next; \
                        give one run's folder to compare that run alone";
            (collector.on_note)(&other.path, Note::on_file(Severity::Warning, text));
        }
        Ok(collector.side)
    }

    pub(super) fn is_one_file(&self) -> bool {
        matches!(&self.items[..], [only] if only.core.is_none())
    }
}

fn content(file: &InputFile, raw: &RawFormat) -> Result<Content> {
    let mut start = Vec::new();
    File::open(&file.path)?.take(npy::MAGIC.len() as u64).read_to_end(&mut start)?;
    if start == npy::MAGIC {
        return Ok(Content::Npy);
    }
    let named_npy = file.path.as_os_str().as_bytes().to_ascii_lowercase().ends_with(b".npy");
    Ok(match Dump::open(&file.path)? {
        _ if file.kind_and_core().is_some() => Content::Dump,
        Some(dump) if raw.dtype.is_none() || dump.is_certain()? => Content::Dump,
        _ if named_npy => bail!("it does not start as a .npy file does; save it with numpy.save"),
        _ => Content::Raw,
    })
}

fn read_raw(file: &InputFile, raw: &RawFormat) -> Result<Tensor> {
    let dtype =
        raw.dtype.context("it is neither a dump nor a .npy file; if it is raw data, give its --dtype")?;
    let shape = raw.shape.clone().unwrap_or_else(|| vec![dtype.count_in(file.size)]);
    let count = element_count(&shape);
    ensure!(
        dtype.bytes_for(count) == file.size,
        "it has {} bytes, but {} of shape {shape:?} takes {}; check --dtype and --shape",
        file.size,
        dtype.name(),
        dtype.bytes_for(count)
    );
    let payload = Payload::new(Arc::new(Source::Closed(file.path.clone())), 0, file.size);
    Ok(Tensor { dtype: Some(dtype), shape, count, payload })
}

struct Collector<'a> {
    side: Side,
    on_note: &'a mut dyn FnMut(&Path, Note),
    file: Arc<Path>,
    occurrences: Occurrences,
    steps: Steps,
}

impl Visitor for Collector<'_> {
    fn begin(&mut self, _: &Stream) -> Result<()> {
        self.steps.set_launch(None);
        Ok(())
    }

    fn launch(&mut self, launch: &Launch) -> Result<()> {
        self.steps.set_launch(Some(launch.number));
        Ok(())
    }

    fn record(&mut self, stream: &Stream, Record { block, body, .. }: Record) -> Result<()> {
        let Body::Tensor(record) = body else { return Ok(()) };
        let occurrence = Some(self.occurrences.next(record.label, block));
        self.side.items.push(Item {
            identity: Identity { label: Some(record.label), block: Some(block), occurrence },
            core: Some(stream.core),
            step: self.steps.next(block),
            file: self.file.clone(),
            tensor: record.tensor,
        });
        Ok(())
    }

    fn note(&mut self, note: Note) -> Result<()> {
        (self.on_note)(&self.file, note);
        Ok(())
    }
}

#[test]
fn names_give_identities() {
    let of = |name: &str| Identity::of_file(Path::new(name)).to_string();
    assert_eq!(of(&file_name(7, 2, 1)), "label 7, block 2, occurrence 1");
    assert_eq!(of("label_9/Golden-Label3.block 04.NPY"), "label 3, block 4");
    assert_eq!(of("12.bin"), "label 12");
    assert_eq!(of("relabel_3_blocks_output_0.bin"), "the tensor");
}
