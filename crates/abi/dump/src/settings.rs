//! What to dump and where: `kernscope record --dump` first, then Ascend's rule.

use std::ffi::{CStr, OsStr};
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};

use anyhow::{Context, Result, anyhow, bail, ensure};
use kernscope_dump::Kinds;
use kernscope_dump::config::{self, Config, Destination};
use kernscope_ring::linkage;

use crate::{lock, say};

const DEFAULT_BUFFER_BYTES: u64 = 32 << 20;
/// One thread copies the buffer before a trap, and must be done within seconds.
const BUFFER_BYTES: RangeInclusive<u64> = 1 << 10..=256 << 20;
/// With dumping off, the buffer only carries the messages of failed asserts.
const IDLE_BUFFER_BYTES: u64 = 64 << 10;

pub struct Settings {
    pub kinds: Kinds,
    pub buffer_bytes: u64,
    /// This process's own. `None` if dumping is off.
    pub folder: Option<PathBuf>,
}

impl Settings {
    pub fn choose(config_file: Option<&Path>, asked_bytes: usize) -> Result<Self> {
        let config = config_file.map(load).transpose()?;
        let buffer_bytes = buffer_bytes(config_file.zip(config.as_ref()), asked_bytes as u64)?;
        let variable = |name: &CStr| std::env::var_os(OsStr::from_bytes(name.to_bytes()));
        if let Some((kinds, parent)) =
            variable(linkage::DUMP_KINDS_VARIABLE).zip(variable(linkage::DUMP_FOLDER_VARIABLE))
        {
            let kinds = kinds.to_string_lossy().parse().map_err(|word| anyhow!("--dump has {word}"))?;
            let folder = own_folder(parent.as_ref(), process_name).with_context(|| {
                format!("cannot create a folder in {}; record to another place with -o", parent.display())
            })?;
            return Ok(Self { kinds, buffer_bytes, folder: Some(folder) });
        }

        let kinds = config.as_ref().and_then(Config::kinds);
        let places = config::destinations(config.as_ref(), |name| std::env::var_os(name).map(PathBuf::from));
        if places.is_empty() {
            if let Some(file) = config_file.map(Path::display) {
                ensure!(kinds.is_none(), "{file} has no dump.dump_path; add one, or set ASCEND_DUMP_PATH");
                say(&format!("dumping is off, as {file} has no dump.dump_path"));
            }
            return Ok(Self { kinds: Kinds::NONE, buffer_bytes: IDLE_BUFFER_BYTES, folder: None });
        }
        Ok(Self { kinds: kinds.unwrap_or(Kinds::ALL), buffer_bytes, folder: Some(first_usable(&places)?) })
    }
}

fn load(file: &Path) -> Result<Config> {
    let shown = file.display();
    ensure!(file.exists(), "the dump configuration {shown} does not exist; create it, or give its full path");
    Config::load(file)?.with_context(|| {
        format!(
            r#"{shown} is no dump configuration; write JSON such as {{"dump": {{"dump_path": "FOLDER"}}}}"#
        )
    })
}

/// The file comes first, so that a full buffer can be cured without a build.
fn buffer_bytes(config: Option<(&Path, &Config)>, asked: u64) -> Result<u64> {
    let (bytes, what) = match config.and_then(|(file, config)| Some((file, config.buffer_bytes.as_ref()?))) {
        Some((file, value)) => (
            value.as_u64().or_else(|| value.as_str()?.trim().parse().ok()),
            format!("{}: simt_printf_fifo_size is {value}", file.display()),
        ),
        None if asked == 0 => return Ok(DEFAULT_BUFFER_BYTES),
        None => (Some(asked), format!("the dump buffer's size is {asked}")),
    };
    bytes.filter(|bytes| BUFFER_BYTES.contains(bytes)).with_context(|| {
        format!("{what}; give a number of bytes from {} to {}", BUFFER_BYTES.start(), BUFFER_BYTES.end())
    })
}

fn first_usable(places: &[Destination]) -> Result<PathBuf> {
    let mut failures = Vec::new();
    for Destination { runs, setting } in places {
        match own_folder(runs, run_name) {
            Ok(folder) => {
                failures.iter().for_each(|failure| say(&format!("{failure}; using {setting} instead")));
                return Ok(folder);
            }
            Err(error) => failures.push(format!("cannot write to {}, by {setting}: {error}", runs.display())),
        }
    }
    bail!("{}; name a folder that you can write to", failures.join("; "))
}

/// The folder that this process has in `parent`, made on first use under the first name that is free.
fn own_folder(parent: &Path, name: fn(u32) -> String) -> io::Result<PathBuf> {
    static MADE: Mutex<Vec<(u32, PathBuf)>> = Mutex::new(Vec::new());
    let (parent, pid) = (std::path::absolute(parent)?, std::process::id());
    let mut made = lock(&MADE);
    let is_ours = |(owner, folder): &&(u32, PathBuf)| {
        *owner == pid && folder.parent() == Some(&parent) && folder.is_dir()
    };
    if let Some((_, folder)) = made.iter().find(is_ours) {
        return Ok(folder.clone());
    }
    fs::create_dir_all(&parent)?;
    let folder = crate::session::first_free(|attempt| {
        let folder = parent.join(name(attempt));
        fs::create_dir(&folder).map(|()| folder)
    })?;
    made.push((pid, folder.clone()));
    Ok(folder)
}

fn process_name(attempt: u32) -> String {
    let (host, pid) = (rustix::system::uname(), std::process::id());
    let host = host.nodename().to_string_lossy().replace('/', "_");
    if attempt == 0 { format!("{host}-{pid}") } else { format!("{host}-{pid}.{attempt}") }
}

/// The local time. A run whose second is taken gets a later one, so that it is still the newest.
fn run_name(attempt: u32) -> String {
    let mut text = [0u8; 32];
    // SAFETY: zeros are a valid `tm`, and the length is the buffer's.
    let length = unsafe {
        let mut time = std::mem::zeroed();
        libc::localtime_r(&(libc::time(std::ptr::null_mut()) + libc::time_t::from(attempt)), &mut time);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), c"%Y%m%d%H%M%S".as_ptr(), &time)
    };
    String::from_utf8_lossy(&text[..length]).into()
}
