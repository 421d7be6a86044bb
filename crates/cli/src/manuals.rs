//! Shell completions and man pages, made from the same definitions as `--help`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;

use crate::console;

#[derive(clap::Args)]
pub struct CompletionArgs {
    shell: Shell,
}

#[derive(clap::Args)]
pub struct ManualArgs {
    /// Where to write them, such as ~/.local/share/man/man1
    folder: PathBuf,
}

pub fn print_completions(args: CompletionArgs, command: Command) -> Result<ExitCode> {
    // The generator would offer hidden commands too.
    let shown = command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()).cloned();
    let mut command = Command::new("kernscope").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "kernscope", &mut script);
    console::print(&String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}

pub fn write_man_pages(args: ManualArgs, command: Command) -> Result<ExitCode> {
    std::fs::create_dir_all(&args.folder)
        .and_then(|()| clap_mangen::generate_to(command, &args.folder))
        .with_context(|| format!("cannot write man pages in {}", args.folder.display()))?;
    Ok(ExitCode::SUCCESS)
}
