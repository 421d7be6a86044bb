//! `cargo xtask`: the project's build, test and benchmark commands.

mod amd_roctx;
mod bench;
mod browser;
mod conda;
mod debian;
mod demo;
mod dist;
mod hip;
mod install;
mod package;
mod portable;
mod python;
mod test;
mod workspace;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use kernscope_layout::process;

use workspace::Workspace;

const USAGE: &str = "\
usage: cargo xtask COMMAND

  demo              record an example and print its report
  dist [lib]        lay a release build out in target/dist; with lib, only libraries and headers
  portable [ARCH]   build for glibc 2.28, on x86_64 or aarch64, in target/portable/ARCH/dist
  install --prefix DIR
                    build for this machine, and install or upgrade in DIR
  uninstall --prefix DIR
                    remove what install put there
  package [wheel] [deb] [tarball] [--arch ARCH | --host] [--output DIR]
                    pack the portable build in target/packages; with --host, target/dist as it is
  test [ARG...]     run all tests that need no GPU; the arguments go to pytest
  test-release [ARG...]
                    run the slow tests, which build from scratch
  bench [NAME...]   measure overhead, size and memory against their targets; `flight` only if named
";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()).unwrap_or_else(|error| {
        eprintln!("xtask: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(arguments: &[&str]) -> Result<ExitCode> {
    let workspace = Workspace::find()?;
    match arguments {
        ["demo"] => demo::run(&workspace)?,
        ["dist"] => dist::build(&workspace)?,
        ["dist", "lib"] => dist::host(&workspace).libraries_and_headers()?,
        ["portable"] => _ = portable::build(&workspace, portable::Arch::host()?)?,
        ["portable", arch] => _ = portable::build(&workspace, arch.parse()?)?,
        ["install", "--prefix", root] => install::install(&workspace, Path::new(root))?,
        ["uninstall", "--prefix", root] => install::uninstall(Path::new(root))?,
        ["package", options @ ..] => package::run(&workspace, options)?,
        ["test-release", for_pytest @ ..] => test::run_slow(&workspace, for_pytest)?,
        ["test", for_pytest @ ..] => test::run(&workspace, for_pytest)?,
        ["bench", names @ ..] => bench::run(&workspace, names)?,
        ["help" | "--help" | "-h"] => print!("{USAGE}"),
        _ => {
            eprint!("{USAGE}");
            return Ok(ExitCode::from(2));
        }
    }
    Ok(ExitCode::SUCCESS)
}
