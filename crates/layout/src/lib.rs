//! Lays a stripped release build out in a folder, which works wherever it is moved.

mod cargo;
pub mod contents;
pub mod files;
mod link;
pub mod process;
mod toolchain;

use std::path::PathBuf;

use anyhow::{Context, Result};

use cargo::Artifacts;
use contents::{LIBRARIES, OTHER_NAMES, PROFILER_TOOL, TRACER_TOOL};
use files::{copy_tree, link_name, refresh};
use link::link_into;
use process::Run;
pub use toolchain::Toolchain;

pub struct Build {
    /// The workspace's root.
    pub sources: PathBuf,
    pub toolchain: Toolchain,
    /// Gets `bin/`, `lib/` and `include/`.
    pub output: PathBuf,
}

impl Build {
    pub fn all(&self) -> Result<()> {
        self.programs()?;
        self.libraries_and_headers()
    }

    pub fn programs(&self) -> Result<()> {
        let bin = self.output.join("bin");
        for program in Artifacts::build(self, "release", ["kernscope"])?.programs() {
            let name = program.file_name().context("cargo built a program with no name")?;
            refresh(&bin.join(name), &[program], |output| self.toolchain.strip(program, output).run())?;
        }
        OTHER_NAMES.iter().try_for_each(|name| link_name(&bin.join(name), "kernscope"))
    }

    pub fn libraries_and_headers(&self) -> Result<()> {
        let packages =
            LIBRARIES.iter().chain(TRACER_TOOL).chain(PROFILER_TOOL).map(|library| library.package);
        let artifacts = Artifacts::build(self, "injected", packages)?;
        let lib = self.output.join("lib");
        link_into(self, &lib, LIBRARIES, &artifacts, None)?;
        let (profiler, tracer) = (lib.join("librocprofiler64.so.2"), lib.join("libroctracer64.so.4"));
        link_into(self, &lib.join("rocprofiler"), PROFILER_TOOL, &artifacts, Some(&profiler))?;
        link_into(self, &lib.join("roctracer"), TRACER_TOOL, &artifacts, Some(&tracer))?;
        copy_tree(&self.sources.join("include"), &self.output.join("include"))
    }
}
