//! Running cargo, and finding what it made.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::Build;
use crate::process::Run;

/// Cargo's description of each thing that it built or found fresh.
pub struct Artifacts(Vec<Value>);

impl Artifacts {
    pub fn build<'a>(
        build: &Build,
        profile: &str,
        packages: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self> {
        let messages = build
            .toolchain
            .cargo_build()
            .current_dir(&build.sources)
            .args(["--message-format=json-render-diagnostics", "--profile", profile])
            // The command would otherwise build the libraries again, to carry them.
            .arg("--no-default-features")
            .args(packages.into_iter().flat_map(|package| ["--package", package]))
            .read()?;
        let messages = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        Ok(Self(messages.filter(|message| message["reason"] == "compiler-artifact").collect()))
    }

    pub fn programs(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter_map(|artifact| artifact["executable"].as_str()).map(Path::new)
    }

    /// The file with that ending, of the package in `folder`.
    pub fn file(&self, folder: &Path, ending: &str) -> Option<PathBuf> {
        let manifest = folder.join("Cargo.toml");
        self.0
            .iter()
            .filter(|artifact| artifact["manifest_path"].as_str() == manifest.to_str())
            .filter_map(|artifact| artifact["filenames"].as_array())
            .flatten()
            .filter_map(Value::as_str)
            .find(|file| file.ends_with(ending))
            .map(PathBuf::from)
    }
}
