//! A file that was recognised as a trace.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use tempfile::NamedTempFile;

use super::Context;
use super::recognise::{self, Format, Refusal, Severity};
use super::source::Source;
use super::store::{self, Builder};
use super::trouble::Trouble;

/// How many folders above a file may name its rank, as in `rank0_ascend_pt/ASCEND_PROFILER_OUTPUT/`.
const RANK_FOLDERS: usize = 2;

pub struct TraceFile {
    /// As the user spelled it.
    pub(super) path: PathBuf,
    pub(super) format: Format,
    pub(super) bytes: u64,
    /// The user gave this file, rather than a folder that holds it.
    pub(super) was_named: bool,
    /// What came through a pipe, which can be read only once.
    piped: Option<NamedTempFile>,
}

impl TraceFile {
    /// Looks at the start of the content. The name plays no part.
    pub fn recognise(path: &Path) -> Result<Self, Refusal> {
        let unreadable =
            |error: io::Error| Refusal::new(Severity::Broken, format!("cannot be read: {error}"));
        let kind = fs::metadata(path).map_err(unreadable)?.file_type();
        let piped = kind.is_fifo().then(|| copy_of(path)).transpose().map_err(unreadable)?;
        if piped.is_none() && !kind.is_file() {
            return Err(Refusal::unknown());
        }
        let content = piped.as_ref().map_or(path, NamedTempFile::path);
        let bytes = fs::metadata(content).map_err(unreadable)?.len();
        Ok(Self {
            path: path.into(),
            format: recognise::format(content, path)?,
            bytes,
            was_named: true,
            piped,
        })
    }

    /// Its failure is then no error, as long as other files can be read.
    pub fn found_in_folder(self) -> Self {
        Self { was_named: false, ..self }
    }

    pub(super) fn content_path(&self) -> &Path {
        self.piped.as_ref().map_or(&self.path, NamedTempFile::path)
    }

    pub(super) fn open(&self, context: &Context) -> io::Result<Source> {
        Source::open(self.content_path(), &context.bytes_read)
    }

    pub(super) fn conclude(&self, processes: Vec<Builder>, trouble: Trouble) -> Result<Vec<Builder>> {
        Self::conclude_all(processes, vec![(self, trouble)])
    }

    /// Refuses files that gave no events, and otherwise tells the first process what was wrong with them.
    pub(super) fn conclude_all(
        mut processes: Vec<Builder>,
        troubles: Vec<(&Self, Trouble)>,
    ) -> Result<Vec<Builder>> {
        processes.retain(|process| !process.is_empty());
        let Some(first) = processes.first_mut() else {
            match troubles.iter().find_map(|(_, trouble)| trouble.reason()) {
                Some(reason) => bail!("it {reason}, and no event survives; copy or record it again"),
                None => bail!("it holds no timed events; record again with tracing on"),
            }
        };
        for (file, trouble) in troubles {
            trouble.report(&file.path.display().to_string(), &mut first.process);
        }
        Ok(processes)
    }

    /// For formats that do not store it: from Ascend's `profiler_info_3.json`, or a name such as `rank3`.
    pub(super) fn rank_by_path(&self) -> Option<u32> {
        let path = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        let ascend_folder = path.parent().filter(|folder| folder.ends_with("ASCEND_PROFILER_OUTPUT"));
        let stated = ascend_folder.and_then(|folder| {
            fs::read_dir(folder.parent()?).ok()?.flatten().find_map(|entry| {
                entry
                    .file_name()
                    .to_str()?
                    .strip_prefix("profiler_info_")?
                    .strip_suffix(".json")?
                    .parse()
                    .ok()
            })
        });
        stated.or_else(|| path.iter().rev().take(1 + RANK_FOLDERS).find_map(|name| rank_in(name.to_str()?)))
    }
}

fn rank_in(name: &str) -> Option<u32> {
    let name = name.to_ascii_lowercase();
    name.match_indices("rank").find_map(|(at, word)| {
        let starts_word = !name[..at].ends_with(|before: char| before.is_ascii_alphanumeric());
        let rest = name[at + word.len()..].trim_start_matches(['-', '_']);
        rest.split(|next: char| !next.is_ascii_digit()).next()?.parse().ok().filter(|_| starts_word)
    })
}

fn copy_of(pipe: &Path) -> io::Result<NamedTempFile> {
    let mut copy = store::temporary_file()?;
    io::copy(&mut File::open(pipe)?, &mut copy)?;
    Ok(copy)
}

#[test]
fn only_a_word_of_its_own_names_a_rank() {
    for (name, rank) in [
        ("rank0_ascend_pt", Some(0)),
        ("trace.Rank-12.json", Some(12)),
        ("dlrm-8rank", None),
        ("lora_crank8", None),
        ("ranks", None),
    ] {
        assert_eq!(rank_in(name), rank, "{name}");
    }
}
