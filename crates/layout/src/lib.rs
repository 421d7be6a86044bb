//! Lays a stripped release build out in a folder, which works wherever it is moved.

pub mod build_systems;
mod cargo;
pub mod carried;
pub mod contents;
pub mod files;
mod link;
pub mod process;
mod toolchain;

use std::path::PathBuf;

use anyhow::{Context, Result};

use cargo::Artifacts;
use contents::{FOR_PACKAGES, LIBRARIES, OTHER_NAMES, PROFILER_TOOL, ROCTX_ALIAS, TRACER_TOOL};
use files::{copy_tree, link_name, refresh, write_if_changed};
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
            let is_launcher = OTHER_NAMES.iter().any(|other| name == *other);
            let file = if is_launcher { self.output.join(FOR_PACKAGES).join(name) } else { bin.join(name) };
            refresh(&file, &[program], |output| self.toolchain.strip(program, output).run())?;
        }
        OTHER_NAMES.iter().try_for_each(|name| link_name(&bin.join(name), "kernscope"))
    }

    pub fn libraries_and_headers(&self) -> Result<()> {
        let packages = LIBRARIES
            .iter()
            .chain(TRACER_TOOL)
            .chain(PROFILER_TOOL)
            .chain([&ROCTX_ALIAS])
            .map(|library| library.package);
        let artifacts = Artifacts::build(self, "injected", packages)?;
        let lib = self.output.join("lib");
        link_into(self, &lib, LIBRARIES, &artifacts, None)?;
        let (profiler, tracer) = (lib.join("librocprofiler64.so.2"), lib.join("libroctracer64.so.4"));
        link_into(self, &lib.join("rocprofiler"), PROFILER_TOOL, &artifacts, Some(&profiler))?;
        link_into(self, &lib.join("roctracer"), TRACER_TOOL, &artifacts, Some(&tracer))?;
        link_into(self, &self.output.join(FOR_PACKAGES), &[ROCTX_ALIAS], &artifacts, None)?;
        for (path, text) in build_systems::files("..") {
            write_if_changed(&lib.join(path), &text)?;
        }
        copy_tree(&self.sources.join("include"), &self.output.join("include"))
    }

    /// Builds the wheel's native module, and gives its path.
    pub fn python_module(&self) -> Result<PathBuf> {
        let mut toolchain = self.toolchain.clone();
        // It uses the stable ABI. A search for an interpreter would mean a rebuild whenever PATH changed.
        toolchain.environment.push(("PYO3_NO_PYTHON".into(), "1".into()));
        let build = Self { sources: self.sources.clone(), toolchain, output: self.output.clone() };
        let artifacts = Artifacts::build(&build, "release", ["kernscope-python"])?;
        let built =
            artifacts.file(&self.sources.join("crates/python"), ".so").context("cargo built no module")?;
        let module = self.output.join(FOR_PACKAGES).join("_native.abi3.so");
        refresh(&module, &[&built], |output| self.toolchain.strip(&built, output).run())?;
        Ok(module)
    }
}
