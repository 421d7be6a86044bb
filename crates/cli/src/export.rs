//! `kernscope export`: a trace in another tool's format.

use std::path::PathBuf;
use std::process::ExitCode;

use kernscope_engine::IfExists;

use crate::console;
use crate::report::{counted, warning_lines};

#[derive(clap::Args)]
pub struct Args {
    /// Captures, or folders of captures
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// The format to write
    #[arg(long, value_enum, default_value_t = Format::Perfetto)]
    format: Format,
    /// The file to write; - is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Replace OUT if it exists
    #[arg(long)]
    force: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For ui.perfetto.dev and Perfetto's trace processor
    Perfetto,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (format, next_step) = match args.format {
        Format::Perfetto => (kernscope_engine::Format::Perfetto, "open it at https://ui.perfetto.dev"),
    };
    let if_exists = if args.force { IfExists::Replace } else { IfExists::Refuse };
    let exported = kernscope_engine::export(&args.inputs, format, &args.output, if_exists)?;
    warning_lines(&exported.health).into_iter().for_each(console::say);
    let events = counted(exported.events, "event", "events");
    console::say(format_args!("wrote {events} to {}; {next_step}", args.output.display()));
    Ok(ExitCode::SUCCESS)
}
