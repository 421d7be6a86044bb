//! `kernscope dump`: what kernels printed and dumped from inside.

mod compare;
mod output;
mod show;
mod values;
mod warnings;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use kernscope_dump::config::Config;
use kernscope_dump_command::escape;

use crate::console;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List a dump's messages, asserts, tensors and timestamps in the order that each core wrote them
    Show(show::Args),
    /// Find where a dump's tensors leave those of another dump or of reference files
    Compare(compare::Args),
}

pub fn run(args: Args) -> Result<ExitCode> {
    let result = match args.command {
        Command::Show(args) => show::run(args),
        Command::Compare(args) => compare::run(args),
    };
    // Messages quote file names and file content.
    result.map_err(|error| anyhow!(escape(format!("{error:#}").as_bytes())))
}

/// The newest run if `path` is a configuration file, the dumps if it is a capture, else `path` itself.
fn locate(path: &Path) -> Result<PathBuf> {
    if let Some(dumps) = kernscope_engine::dumps_in(path)? {
        return Ok(dumps);
    }
    let config = if path.is_file() { Config::load(path)? } else { None };
    let Some(config) = config else { return Ok(path.into()) };
    let run = config.newest_run(|name| std::env::var_os(name).map(PathBuf::from))?;
    say(&format!("the newest run, by {}, is {}", run.setting, run.folder.display()));
    Ok(run.folder)
}

fn say(text: &str) {
    console::say(escape(text.as_bytes()));
}
