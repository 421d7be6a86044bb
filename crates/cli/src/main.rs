//! The `kernscope` command: arguments and messages. Other crates do the computing.

mod console;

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
enum Command {}

fn main() -> ExitCode {
    match Cli::parse().command {}
}
