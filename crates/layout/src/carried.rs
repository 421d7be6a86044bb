//! For the command's build script: builds the libraries, and writes the Rust that includes them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::{Build, Toolchain};

/// Gives an expression of the type `Option<Carried>`.
pub fn build(out: &Path) -> Result<String> {
    ensure!(
        env::var("TARGET")? == env::var("HOST")?,
        "cargo can build kernscope only for this machine; for another, use `cargo xtask package --arch`"
    );
    let command = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").context("this is no build script")?);
    let sources = command.ancestors().nth(2).context("the command is not in the workspace")?.to_owned();
    for input in ["crates", "include", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={}", sources.join(input).display());
    }
    // The cargo that runs us holds the lock on its own folders.
    let mut toolchain = Toolchain::host(&out.join("target"));
    toolchain.environment.push(("CARGO_BUILD_BUILD_DIR".into(), out.join("target").into()));
    let build = Build { sources, toolchain, output: out.join("prefix") };
    if build.output.exists() {
        fs::remove_dir_all(&build.output)?;
    }
    build.libraries_and_headers()?;

    let (mut entries, mut digest) = (String::new(), DefaultHasher::new());
    for file in [files(&build.output.join("include"))?, files(&build.output.join("lib"))?].concat() {
        let path = file.strip_prefix(&build.output)?;
        (path, fs::read(&file)?).hash(&mut digest);
        entries += &match fs::read_link(&file) {
            Ok(target) => format!("({path:?}, kernscope_recorder::Content::Link({target:?})),\n"),
            Err(_) => format!("({path:?}, kernscope_recorder::Content::File(include_bytes!({file:?}))),\n"),
        };
    }
    let name = format!("{}-{:016x}", env!("CARGO_PKG_VERSION"), digest.finish());
    Ok(format!("Some(kernscope_recorder::Carried {{ name: {name:?}, files: &[\n{entries}] }})"))
}

fn files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(path)? {
        found.extend(files(&entry?.path())?);
    }
    found.sort();
    Ok(found)
}
