//! Finding our libraries and headers, however kernscope was installed.

mod unpack;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};

pub use unpack::{Carried, Content};

pub const CORE: &str = "libkernscope.so";
pub const PRELOADED: [&str; 3] =
    ["libkernscope-preload.so", "libroctx64.so.4", "librocprofiler-sdk-roctx.so.1"];
/// A wheel's commands are in a `bin/` that others share, and the rest is here, seen from above that.
const BESIDE_SHARED_BIN: &str = "libexec/kernscope";

static CARRIED: OnceLock<&Carried> = OnceLock::new();

/// Says that this program holds the prefix's files within itself.
pub fn carry(files: &'static Carried) {
    let _ = CARRIED.set(files);
}

/// The folder that holds `lib/` and `include/`.
pub fn prefix() -> Result<PathBuf> {
    if let Some(files) = CARRIED.get() {
        return files.unpack();
    }
    let program = std::env::current_exe().context("cannot find kernscope's own path; mount /proc")?;
    let above = program.ancestors().nth(2).unwrap_or(Path::new("/"));
    let private = above.join(BESIDE_SHARED_BIN);
    let prefix = if private.is_dir() { private } else { above.into() };
    for library in [CORE].iter().chain(&PRELOADED).map(|name| prefix.join("lib").join(name)) {
        ensure!(
            library.is_file(),
            "{} is missing; install kernscope again, and move it only together with the folders beside its bin/",
            library.display()
        );
    }
    Ok(prefix)
}
