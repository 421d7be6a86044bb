//! `cargo xtask demo`: from a fresh checkout to a report on screen.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::process::Run;
use crate::workspace::Workspace;
use crate::{debian, dist};

/// The example's exit code on a machine with no OpenCL device.
const NO_DEVICE: i32 = 3;

pub fn run(workspace: &Workspace) -> Result<()> {
    dist::build(workspace)?;
    let folder = workspace.target.join("demo");
    fs::create_dir_all(&folder)?;
    let (example, capture) = (folder.join("heat"), folder.join("heat.kscope"));

    if compiler(workspace, &example).probe() != Some(0) {
        debian::install("to compile the example", &[debian::OPENCL_HEADERS])?;
        compiler(workspace, &example).run()?;
    }
    let finds_no_device = || Command::new(&example).probe() == Some(NO_DEVICE);
    if finds_no_device() {
        debian::install("because this machine has no OpenCL device", &[debian::POCL])?;
        // The first run compiles the kernels, which would fill the report with waiting.
        Command::new(&example).probe();
    }

    let from_root = |path: &Path| path.strip_prefix(&workspace.root).unwrap_or(path).to_owned();
    let kernscope = || workspace.command(workspace.dist().join("bin/kernscope"));
    let (example, capture) = (from_root(&example), from_root(&capture));
    show_and_run(kernscope().args(["record", "--force", "-o"]).arg(&capture).arg("--").arg(example))?;
    show_and_run(kernscope().arg("report").arg(&capture))
}

fn compiler(workspace: &Workspace, example: &Path) -> Command {
    let dist = workspace.dist();
    let mut cc = workspace.command("cc");
    cc.args(["-O2", "examples/opencl/heat.c", "-o"]).arg(example);
    cc.arg("-I").arg(dist.join("include")).arg("-L").arg(dist.join("lib"));
    cc.args(["-Wl,-rpath,$ORIGIN/../dist/lib", "-lroctx64", "-lOpenCL", "-lm"]);
    cc
}

fn show_and_run(command: &mut Command) -> Result<()> {
    eprintln!("\n$ {}", command.line());
    command.run()
}
