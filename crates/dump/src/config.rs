//! Ascend's configuration file (`acl.json`), and its rule for where a run's dumps land.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;

use crate::limits;

const KINDS: [&str; 5] = ["all", "printf", "tensor", "assert", "timestamp"];
/// In order of priority. Both come before the file's `dump_path`.
const VARIABLES: [&str; 2] = ["ASCEND_DUMP_PATH", "ASCEND_WORK_PATH"];

#[derive(Debug)]
pub struct Config {
    file: PathBuf,
    dump_path: Option<PathBuf>,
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
            false => dump_path(&text),
        };
        let dump_path =
            parsed.with_context(|| format!("{} is no usable dump configuration", file.display()))?;
        Ok(Some(Self { file: file.into(), dump_path }))
    }

    /// The run that started last, in the place that a program started now would write to.
    pub fn newest_run(&self, variable: impl Fn(&str) -> Option<PathBuf>) -> Result<Run> {
        // The runtime creates the folder that a variable names, and passes over one that it cannot use.
        for setting in VARIABLES {
            if let Some(root) = variable(setting).filter(|root| root.is_dir()) {
                let runs = root.join("printf");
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

fn dump_path(text: &str) -> Result<Option<PathBuf>> {
    let root: Value = serde_json::from_str(text).context("mend its JSON")?;
    ensure!(root.is_object(), r#"it must be an object such as {{"dump": {{"dump_path": "FOLDER"}}}}"#);
    let Some(dump) = member(&root, "dump") else { return Ok(None) };
    let string = |key| {
        let value = member(dump, key).filter(|value| !value.is_null());
        value.map(|value| value.as_str().with_context(|| format!("dump.{key} must be a string"))).transpose()
    };
    for word in string("dump_kernel_data")?.into_iter().flat_map(|list| list.split(',')) {
        ensure!(
            KINDS.iter().any(|kind| kind.eq_ignore_ascii_case(word.trim())),
            "dump.dump_kernel_data has the word {word:?}; choose from {}",
            KINDS.join(", ")
        );
    }
    Ok(string("dump_path")?.filter(|path| !path.is_empty()).map(PathBuf::from))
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
