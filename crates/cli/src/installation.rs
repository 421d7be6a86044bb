//! The commands about kernscope's own files: `prefix` and `rocm-links`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use kernscope_placement::{Site, rocm};
use kernscope_recorder::Carried;

use crate::console;

/// See build.rs.
static CARRIED: Option<Carried> = include!(concat!(env!("OUT_DIR"), "/carried.rs"));

pub fn offer_carried_files() {
    CARRIED.iter().for_each(kernscope_recorder::carry);
}

pub fn print_prefix() -> Result<ExitCode> {
    console::print(&format!("{}\n", kernscope_recorder::prefix()?.display()))?;
    Ok(ExitCode::SUCCESS)
}

#[derive(clap::Args)]
pub struct LinkArgs {
    /// Where builds look for ROCm, such as /opt/rocm. If it has files of the same names, nothing is changed
    folder: PathBuf,
    /// Remove the links that this command made there
    #[arg(long)]
    remove: bool,
}

pub fn link_rocm(args: LinkArgs) -> Result<ExitCode> {
    let mut site = Site::open(&args.folder, rocm::RECEIPT)?;
    if args.remove {
        site.clear()?;
    } else {
        let (prefix, program) = (kernscope_recorder::prefix()?, std::env::current_exe()?);
        site.place(&rocm::links(&prefix, &program, &kernscope_rocprof_commands::NAMES)?)?;
    }
    Ok(ExitCode::SUCCESS)
}
