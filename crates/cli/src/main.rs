//! The `kernscope` command: arguments and messages. Other crates do the computing.

mod console;
mod dump;
mod export;
mod report;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Shows what a program did on its accelerator, and why it was slow.
#[derive(Parser)]
#[command(name = "kernscope", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Summarise captures: how busy each device was, and where the time went
    Report(report::Args),
    /// Write captures in another tool's format
    Export(export::Args),
    /// Read and compare what kernels printed and dumped from inside
    Dump(dump::Args),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Report(args) => report::run(args),
        Command::Export(args) => export::run(args),
        Command::Dump(args) => dump::run(args),
    };
    result.unwrap_or_else(|error| {
        console::say(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}
