//! `kernscope start` and `kernscope stop`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use crate::console::say;

#[derive(clap::Args)]
pub struct Args {
    /// The folder of a recording that is running on this host
    capture: PathBuf,
    /// Switch back after this long, such as 500ms, 5s or 2m. The command itself returns at once
    #[arg(long = "for", value_name = "TIME", value_parser = parse_duration)]
    duration: Option<Duration>,
}

pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration = humantime::parse_duration(text).ok().filter(|duration| !duration.is_zero());
    duration.ok_or_else(|| "give a time above zero with its unit, such as 500ms, 5s or 2m".into())
}

pub fn run(args: Args, recording: bool) -> anyhow::Result<ExitCode> {
    for warning in kernscope_recorder::switch(&args.capture, recording, args.duration)? {
        say(format_args!("warning: {warning}"));
    }
    let length =
        args.duration.map_or(String::new(), |time| format!(" for {}", humantime::format_duration(time)));
    say(format_args!("recording is {}{length}", if recording { "on" } else { "paused" }));
    Ok(ExitCode::SUCCESS)
}
