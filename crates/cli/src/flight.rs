//! The flight recorder's flags, and `kernscope keep`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use kernscope_analysis::PYTORCH_STEP;
use kernscope_recorder::{FlightOptions, KeepLast, StepRule};
use regex::Regex;

use crate::console::{self, say};
use crate::switch::parse_duration;

const LEAST_TIME: Duration = Duration::from_secs(1);
const LEAST_BYTES: u64 = 256 << 10;
const HANG_AFTER: Duration = Duration::from_secs(60);
const SLOW_STEP: f64 = 3.0;
const MOST_KEPT: u16 = 5;
const NEVER: &str = "never";

#[derive(clap::Args)]
#[command(next_help_heading = "Flight recorder")]
#[group(id = "flight")]
pub struct Args {
    /// Hold only the last part of the run, such as 60s or 500MiB, and exact totals of all of it
    #[arg(long, value_name = "TIME|SIZE", value_parser = parse_keep_last)]
    keep_last: Option<KeepLast>,
    /// Keep the window when device work is due but none finishes for this long [default: 60s]
    #[arg(long, value_name = "TIME|never", value_parser = parse_hang)]
    hang_after: Option<OrNever<Duration>>,
    /// Keep the window when a step takes this many times the median [default: 3]
    #[arg(long, value_name = "FACTOR|never", value_parser = parse_factor)]
    slow_step: Option<OrNever<f64>>,
    /// Take the ranges or marks whose message matches as the steps, instead of those of kernscope.step()
    #[arg(long, value_name = "REGEX")]
    step: Option<Regex>,
    /// How many windows to keep for each reason [default: 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    max_kept: Option<u16>,
}

/// Clap would take a bare inner `Option` for a flag whose value may be left out.
#[derive(Clone, Copy)]
struct OrNever<T>(Option<T>);

fn parse_keep_last(text: &str) -> Result<KeepLast, String> {
    let units: [(&str, u64); 8] = [
        ("KiB", 1 << 10),
        ("MiB", 1 << 20),
        ("GiB", 1 << 30),
        ("TiB", 1 << 40),
        ("kB", 1_000),
        ("MB", 1_000_000),
        ("GB", 1_000_000_000),
        ("TB", 1_000_000_000_000),
    ];
    let bytes = units.into_iter().find_map(|(name, unit)| {
        Some((text.strip_suffix(name)?.trim().parse::<f64>().ok()? * unit as f64) as u64)
    });
    // To the parser of times, 500M is 500 months.
    let time = parse_duration(text).ok().filter(|_| !text.ends_with('M'));
    (bytes.filter(|&bytes| bytes >= LEAST_BYTES).map(KeepLast::Bytes))
        .or(time.filter(|&time| time >= LEAST_TIME).map(KeepLast::Time))
        .ok_or_else(|| {
            "give a time of at least 1s, such as 60s or 10m, or a size of at least 256KiB, such as 500MiB"
                .into()
        })
}

fn parse_hang(text: &str) -> Result<OrNever<Duration>, String> {
    let time = parse_duration(text).ok().filter(|&time| time >= LEAST_TIME);
    (time.is_some() || text == NEVER)
        .then_some(OrNever(time))
        .ok_or_else(|| "give a time of at least 1s, such as 60s or 10m, or `never`".into())
}

fn parse_factor(text: &str) -> Result<OrNever<f64>, String> {
    let factor =
        text.trim_end_matches('x').parse().ok().filter(|&factor: &f64| factor > 1.0 && factor.is_finite());
    (factor.is_some() || text == NEVER)
        .then_some(OrNever(factor))
        .ok_or_else(|| "give a number above 1, such as 3 or 1.5, or `never`".into())
}

impl Args {
    pub fn options(&self, dumps: bool) -> Result<Option<FlightOptions>> {
        let Some(keep_last) = self.keep_last else {
            let given = [
                ("--hang-after", self.hang_after.is_some()),
                ("--slow-step", self.slow_step.is_some()),
                ("--step", self.step.is_some()),
                ("--max-kept", self.max_kept.is_some()),
            ];
            if let Some((flag, _)) = given.into_iter().find(|&(_, is_given)| is_given) {
                bail!("{flag} is for the flight recorder; add --keep-last, such as --keep-last 60s");
            }
            return Ok(None);
        };
        ensure!(
            !dumps,
            "kernel dumps are never evicted, so --dump would fill the disk; drop it, or drop --keep-last"
        );
        let pattern = self.step.clone();
        let is_step = move |message: &str| {
            pattern.as_ref().map_or_else(|| message.starts_with(PYTORCH_STEP), |it| it.is_match(message))
        };
        Ok(Some(FlightOptions {
            keep_last,
            hang_after: self.hang_after.map_or(Some(HANG_AFTER), |time| time.0),
            steps: StepRule {
                is_step: Arc::new(is_step),
                factor: self.slow_step.map_or(Some(SLOW_STEP), |factor| factor.0),
            },
            most_kept: self.max_kept.unwrap_or(MOST_KEPT).into(),
        }))
    }
}

#[derive(clap::Args)]
pub struct KeepArgs {
    /// The folder of a `record --keep-last` that is running on this host
    capture: PathBuf,
}

/// Paths go to standard output, one to a line, for scripts.
pub fn keep(args: KeepArgs) -> Result<ExitCode> {
    let (windows, warnings) = kernscope_recorder::keep(&args.capture)?;
    let mut code = ExitCode::SUCCESS;
    for window in windows {
        match window {
            Ok(path) => console::print(&format!("{}\n", path.display()))?,
            Err(error) => {
                say(format_args!("{error:#}"));
                code = ExitCode::FAILURE;
            }
        }
    }
    warnings.iter().for_each(|warning| say(format_args!("warning: {warning}")));
    Ok(code)
}
