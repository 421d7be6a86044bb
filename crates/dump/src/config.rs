//! Ascend's configuration file (`acl.json`), and its rule for where a run's dumps land.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;

use crate::{Kinds, limits};

/// In order of priority. Both come before the file's `dump_path`.
const VARIABLES: [&str; 2] = ["ASCEND_DUMP_PATH", "ASCEND_WORK_PATH"];

#[derive(Debug)]
pub struct Config {
    file: PathBuf,
    dump_path: Option<PathBuf>,
    kinds: Option<Kinds>,
    /// `simt_printf_fifo_size`, for a writer to check: its range is not the same on every device.
    pub buffer_bytes: Option<Value>,
}

/// A folder that holds runs.
#[derive(Debug, PartialEq, Eq)]
pub struct Destination {
    pub runs: PathBuf,
    /// The variable or key that names it.
    pub setting: &'static str,
}

/// Where a program may put its run, best first.
pub fn destinations(config: Option<&Config>, variable: impl Fn(&str) -> Option<PathBuf>) -> Vec<Destination> {
    let roots = VARIABLES.into_iter().filter_map(|setting| Some((setting, variable(setting)?)));
    roots
        .filter(|(_, root)| !root.as_os_str().is_empty())
        .map(|(setting, root)| Destination { runs: root.join("printf"), setting })
        .chain(
            config.and_then(|config| {
                Some(Destination { runs: config.dump_path.clone()?, setting: "dump_path" })
            }),
        )
        .collect()
}

#[derive(Debug, PartialEq, Eq)]
pub struct Run {
    pub folder: PathBuf,
    /// The variable or key that led there.
    pub setting: &'static str,
}

impl Config {
    /// `None` if the file is not text, or neither its name nor its content suggests a configuration.
    pub fn load(file: &Path) -> Result<Option<Self>> {
        let mut bytes = Vec::new();
        File::open(file)
            .and_then(|opened| opened.take(limits::HEADER + 1).read_to_end(&mut bytes))
            .with_context(|| format!("cannot read {}", file.display()))?;
        let text = decode(&bytes);
        let named_json = file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        // Raw bytes can start with a brace too.
        let reads_like_one = text.trim_start().starts_with('{') && text.to_lowercase().contains("\"dump");
        if text.contains('\0') || !(named_json || reads_like_one) {
            return Ok(None);
        }
        let parsed = match bytes.len() as u64 > limits::HEADER {
            true => Err(anyhow!("it is past the limit of {} bytes", limits::HEADER)),
            false => Self::parse(file, &text),
        };
        parsed.map(Some).with_context(|| format!("{} is no usable dump configuration", file.display()))
    }

    fn parse(file: &Path, text: &str) -> Result<Self> {
        let root: Value = serde_json::from_str(text).context("mend its JSON")?;
        ensure!(root.is_object(), r#"it must be an object such as {{"dump": {{"dump_path": "FOLDER"}}}}"#);
        let string = |key| {
            let value =
                member(&root, "dump").and_then(|dump| member(dump, key)).filter(|value| !value.is_null());
            value
                .map(|value| value.as_str().with_context(|| format!("dump.{key} must be a string")))
                .transpose()
        };
        let kinds = string("dump_kernel_data")?.map(str::parse).transpose();
        Ok(Self {
            file: file.into(),
            kinds: kinds.map_err(|word| anyhow!("dump.dump_kernel_data has {word}"))?,
            dump_path: string("dump_path")?.filter(|path| !path.is_empty()).map(PathBuf::from),
            buffer_bytes: member(&root, "simt_printf_fifo_size").filter(|value| !value.is_null()).cloned(),
        })
    }

    /// What `dump_kernel_data` chooses, if it is there.
    pub fn kinds(&self) -> Option<Kinds> {
        self.kinds
    }

    /// The run that started last, in the place that a program started now would write to.
    pub fn newest_run(&self, variable: impl Fn(&str) -> Option<PathBuf>) -> Result<Run> {
        // The runtime creates the folder that a variable names, and passes over one that it cannot use.
        for Destination { runs, setting } in destinations(None, variable) {
            if runs.parent().is_some_and(Path::is_dir) {
                return newest_in(&runs)?.map(|folder| Run { folder, setting }).with_context(|| {
                    format!(
                        "no run in {}, where {setting} sends the dumps; run the program, or unset {setting} \
                         to look in the next place",
                        runs.display()
                    )
                });
            }
        }
        let file = self.file.display();
        let Some(dump_path) = &self.dump_path else {
            bail!(
                r#"{file} has no dump.dump_path; add {{"dump": {{"dump_path": "FOLDER"}}}} or set {}"#,
                VARIABLES[0]
            );
        };
        // The runtime resolves it from the program's working folder, which is likely ours or the file's.
        for runs in [dump_path.clone(), self.file.with_file_name("").join(dump_path)] {
            if let Some(folder) = newest_in(&runs)? {
                return Ok(Run { folder, setting: "dump_path" });
            }
        }
        let cure = match dump_path.is_relative() {
            true => "run the program first, and run this command from the same working folder",
            false => "run the program first",
        };
        bail!(
            "no run (a folder named YYYYMMDDhhmmss) in {}, the dump_path of {file}; {cure}",
            dump_path.display()
        )
    }
}

/// Editors on Windows write a byte-order mark, and PowerShell writes UTF-16.
fn decode(bytes: &[u8]) -> String {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect::<Vec<_>>())
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into(),
    }
}

fn member<'a>(object: &'a Value, key: &str) -> Option<&'a Value> {
    let in_any_case = || object.as_object()?.iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
    object.get(key).or_else(|| in_any_case().map(|(_, value)| value))
}

fn newest_in(runs: &Path) -> Result<Option<PathBuf>> {
    if !runs.is_dir() {
        return Ok(None);
    }
    let mut newest = None;
    for entry in fs::read_dir(runs).with_context(|| format!("cannot list {}", runs.display()))? {
        let entry = entry?;
        let name = entry.file_name().into_encoded_bytes();
        if name.len() == 14 && name.iter().all(u8::is_ascii_digit) && entry.path().is_dir() {
            newest = newest.max(Some(entry.path()));
        }
    }
    Ok(newest)
}
