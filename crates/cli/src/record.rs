//! `kernscope record`

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{bail, ensure};
use humantime::format_duration;
use kernscope_dump::Kinds;
use kernscope_recorder::{Failure, Options, Recording, Schedule, python_option, quote};

use crate::console::say;
use crate::switch::parse_duration;
use crate::{flight, measuring, report};

const OWN_FAILURE: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(clap::Args)]
pub struct Args {
    /// The capture's folder [default: PROGRAM-TIME.kscope]. The ranks of one job may share it
    #[arg(short, long, value_name = "CAPTURE")]
    output: Option<PathBuf>,
    /// Replace an existing capture
    #[arg(long)]
    force: bool,
    /// Which API calls to record
    #[arg(long, value_enum, default_value = "default")]
    api: Api,
    /// Save what kernels write with kernscope's dump headers: all, or some of printf,tensor,assert,timestamp
    #[arg(long, value_name = "KINDS", value_parser = kinds)]
    dump: Option<Kinds>,
    /// Record the Python stack of each launch, copy, allocation and wait, or the native one where there is no Python
    #[arg(long)]
    stacks: bool,
    /// Sample what each Python thread runs, and record garbage collections, to name the causes of idle time
    #[arg(long)]
    python_sampling: bool,
    /// Record the PyTorch operator behind each kernel, with its input shapes
    #[arg(long)]
    torch_ops: bool,
    /// Record allocations and frees of device memory, PyTorch's caching allocator included. Implies --stacks
    #[arg(long)]
    memory: bool,
    /// Record nothing until `kernscope start CAPTURE`
    #[arg(long)]
    start_paused: bool,
    /// Stay paused but for a window at each multiple of this on the clock, such as 10m. Needs --for
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    every: Option<Duration>,
    /// The length of each window of --every, such as 5s
    #[arg(long = "for", value_name = "TIME", value_parser = parse_duration)]
    window: Option<Duration>,
    /// Let the program say when to record
    #[arg(long, value_enum, value_name = "TRIGGER")]
    capture_range: Option<CaptureRange>,
    /// Leave LD_PRELOAD alone. ROC-TX ranges then need our library on the program's own path
    #[arg(long)]
    no_preload: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
    #[command(flatten)]
    flight: flight::Args,
    #[command(flatten)]
    measuring: measuring::Args,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Api {
    /// Those that launch, copy, allocate or wait
    Default,
    /// Every call, with CUDA's runtime calls around its driver calls
    All,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum CaptureRange {
    /// From each cudaProfilerStart to the next cudaProfilerStop
    CudaProfiler,
}

fn kinds(list: &str) -> Result<Kinds, String> {
    list.parse().map_err(|word| format!("it has {word}"))
}

impl Args {
    fn schedule(&self) -> anyhow::Result<Option<Schedule>> {
        let (every, length) = match (self.every, self.window) {
            (None, None) => return Ok(None),
            (Some(every), Some(length)) => (every, length),
            (Some(_), None) => bail!("--every needs the length of each window; add one, such as --for 5s"),
            (None, Some(_)) => bail!(
                "--for needs an interval; add one, such as --every 10m. For a single window, use \
                 --start-paused and then `kernscope start CAPTURE --for TIME`"
            ),
        };
        ensure!(
            length < every,
            "--for {} leaves no pause in --every {}; shorten it, or drop both to record all the time",
            format_duration(length),
            format_duration(every)
        );
        ensure!(
            self.capture_range.is_none(),
            "--every and --capture-range both say when to record; drop one of them"
        );
        Ok(Some(Schedule { every, length }))
    }
}

pub fn run(mut args: Args) -> ExitCode {
    let checked = args.schedule().and_then(|schedule| {
        Ok((schedule, args.flight.options(args.dump.is_some())?, args.measuring.checked_request()?))
    });
    let (schedule, flight, measure) = match checked {
        Ok(checked) => checked,
        Err(error) => {
            say(format_args!("{error:#}"));
            return ExitCode::from(OWN_FAILURE);
        }
    };
    let python = [
        (python_option::STACKS, args.stacks || args.memory),
        (python_option::SAMPLING, args.python_sampling),
        (python_option::TORCH_OPS, args.torch_ops),
        (python_option::MEMORY, args.memory),
    ];
    let options = Options {
        program: args.command.remove(0),
        arguments: args.command,
        output: args.output,
        force: args.force,
        start_paused: args.start_paused || schedule.is_some(),
        schedule,
        flight,
        program_windows: args.capture_range.is_some(),
        all_calls: args.api == Api::All,
        dump_kinds: args.dump.map(|kinds| kinds.to_string()),
        preload: !args.no_preload,
        measure,
        links: args.measuring.links(),
        python: python.into_iter().filter_map(|(option, is_set)| is_set.then_some(option)).collect(),
    };
    let started = |path: &Path| {
        if let Some(Schedule { every, length }) = schedule {
            let [every, length] = [every, length].map(format_duration);
            say(format_args!(
                "recording for {length} every {every}, after a first pause of at least {every}"
            ));
        } else if options.start_paused {
            say(format_args!("recording is paused; to begin: kernscope start {}", typed(path)));
        }
    };
    ExitCode::from(match kernscope_recorder::record(&options, started) {
        Ok(recording) => {
            summarise(&recording);
            let status = recording.status;
            status
                .code()
                .or(status.signal().map(|signal| 128 + signal))
                .map_or(OWN_FAILURE, |code| code as u8)
        }
        Err(Failure::Setup(error)) => {
            say(format_args!("{error:#}"));
            OWN_FAILURE
        }
        Err(Failure::Start(error)) if error.kind() == ErrorKind::NotFound => {
            say(format_args!(
                "{}: not found; check the name, PATH, and a script's #! line",
                options.program.display()
            ));
            NOT_FOUND
        }
        Err(Failure::Start(error)) => {
            say(format_args!("cannot run {}: {error}", options.program.display()));
            CANNOT_RUN
        }
    })
}

/// A path as it must be typed in a shell.
fn typed(path: &Path) -> String {
    let path = path.to_string_lossy();
    quote(&[if path.starts_with('-') { format!("./{path}") } else { path.into() }])
}

fn summarise(recording: &Recording) {
    let mut text = format!("recorded {}\n", typed(&recording.path));
    // This recorder's processes alone: the job's other ranks may still be running.
    if !recording.folders.is_empty() {
        match report::brief(&recording.folders) {
            Ok(brief) => text += &brief,
            Err(error) => text += &format!("the capture cannot be read back: {error:#}\n"),
        }
    }
    for message in &recording.messages {
        text += &format!("warning: {}\n", report::escape(message));
    }
    for window in &recording.kept {
        text += &format!("kept: kernscope report {}\n", typed(window));
    }
    if recording.has_dumps {
        text += &format!("dumps: kernscope dump show {}\n", typed(&recording.path));
    }
    say(format_args!("{text}next: kernscope report {}", typed(&recording.path)));
}
