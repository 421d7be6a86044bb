//! The `kernscope` command: arguments and messages. Other crates do the computing.

mod console;
mod counters;
mod diff;
mod doctor;
mod dump;
mod export;
mod flight;
mod inquiry;
mod installation;
mod manuals;
mod measuring;
mod probe;
mod query;
mod reading;
mod record;
mod report;
mod rocprof;
mod selection;
mod switch;
mod view;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Shows what a program did on its accelerator, and why it was slow.
#[derive(Parser)]
#[command(name = "kernscope", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a program, and record what it does on its accelerators
    Record(record::Args),
    /// Turn a running recording on
    Start(switch::Args),
    /// Pause a running recording
    Stop(switch::Args),
    /// Keep the window of a running flight recording, and print where it is
    Keep(flight::KeepArgs),
    /// Summarise captures or other profilers' traces: how busy each device was, and where the time went
    Report(report::Args),
    /// Show a trace of any size in the browser: findings, timeline, kernels and dumps
    View(view::Args),
    /// Compare runs: what got slower or faster, and what is only noise
    Diff(diff::Args),
    /// Run SQL on the events of a trace
    Query(query::Args),
    /// Write a trace in another tool's format
    Export(export::Args),
    /// Read and compare what kernels printed and dumped from inside
    Dump(dump::Args),
    /// List the counters, metrics and presets that this machine can measure
    Counters(counters::Args),
    /// Try recording each runtime on this machine, and give the cure for any that fails
    Doctor,
    /// Print the folder that holds lib/ and include/
    Prefix,
    /// Link ROCm's names for ROCTracer, ROC-TX and ROCProfiler to ours, in a folder such as /opt/rocm
    RocmLinks(installation::LinkArgs),
    /// Print the script that completes this command in a shell
    Completions(manuals::CompletionArgs),
    /// Write this command's man pages
    #[command(hide = true)]
    ManPages(manuals::ManualArgs),
    /// The small programs that `doctor` records
    #[command(hide = true)]
    Probe(probe::Args),
}

fn main() -> ExitCode {
    installation::offer_carried_files();
    if let Some(code) = rocprof::run_if_called() {
        return code;
    }
    reading::show_progress();
    let result = match Cli::parse().command {
        Command::Record(args) => Ok(record::run(args)),
        Command::Start(args) => switch::run(args, true),
        Command::Stop(args) => switch::run(args, false),
        Command::Keep(args) => flight::keep(args),
        Command::Counters(args) => counters::run(args),
        Command::Doctor => doctor::run(),
        Command::Prefix => installation::print_prefix(),
        Command::RocmLinks(args) => installation::link_rocm(args),
        Command::Completions(args) => manuals::print_completions(args, Cli::command()),
        Command::ManPages(args) => manuals::write_man_pages(args, Cli::command()),
        Command::Probe(args) => Ok(probe::run(args)),
        Command::Report(args) => report::run(args),
        Command::View(args) => view::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Query(args) => query::run(args),
        Command::Export(args) => export::run(args),
        Command::Dump(args) => dump::run(args),
    };
    result.unwrap_or_else(|error| {
        console::say(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}
