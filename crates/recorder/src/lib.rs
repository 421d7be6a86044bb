//! Starts a program, drains its processes' rings, and writes the capture.
//!
//! Everything costly happens here, outside the traced process: pairing records, demangling,
//! compression and disk.

mod assembler;
mod code_reader;
mod environment;
mod evidence;
mod flight;
mod host_clock;
mod job;
mod launcher;
mod links;
mod losses;
mod output;
mod prefix;
mod program;
mod python_sampler;
mod remote;
mod rendezvous;
mod session;
mod signals;
mod survivors;
mod tap;
mod timetable;
mod unmatched;
mod witness;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use kernscope_capture::Claim;
pub use kernscope_capture::KeepLast;
use kernscope_measure::Request;
use kernscope_model::Note;
pub use kernscope_ring::clock::TickSource;
pub use kernscope_ring::linkage::python_option;

use crate::code_reader::{CodeFolders, Store};
pub use crate::environment::{prepare_tools, prepare_unrecorded};
use crate::evidence::Evidence;
use crate::flight::Flight;
pub use crate::flight::{FlightOptions, StepRule};
use crate::host_clock::HostClock;
pub use crate::launcher::Launcher;
use crate::links::Links;
pub use crate::prefix::{Carried, Content, carry, prefix};
pub use crate::remote::{keep, switch};
use crate::rendezvous::Rendezvous;
pub use crate::rendezvous::{scratch_folder, user_folder};
use crate::session::Session;
use crate::signals::Signals;
pub use crate::timetable::Schedule;

pub struct Options {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// `None` for `PROGRAM-TIME.kscope`.
    pub output: Option<PathBuf>,
    pub force: bool,
    pub start_paused: bool,
    pub schedule: Option<Schedule>,
    pub flight: Option<FlightOptions>,
    /// The program's own start and stop calls switch recording.
    pub program_windows: bool,
    pub all_calls: bool,
    /// A list for `dump_kernel_data`, to have kernel dumps saved in the capture.
    pub dump_kinds: Option<String>,
    pub preload: bool,
    pub measure: Request,
    /// The interval between readings of links and sensors.
    pub links: Option<Duration>,
    /// Some of [`kernscope_ring::linkage::python_option`].
    pub python: Vec<&'static str>,
}

pub enum Failure {
    /// Ours, before the program started.
    Setup(anyhow::Error),
    /// The program could not be started.
    Start(std::io::Error),
}

pub struct Recording {
    pub status: ExitStatus,
    pub path: PathBuf,
    /// The folders of this recorder's processes: a capture may have other recorders.
    pub folders: Vec<PathBuf>,
    /// About the whole run, and losses that could not even be stored.
    pub messages: Vec<String>,
    pub has_dumps: bool,
    /// The windows that a flight recorder kept, oldest first.
    pub kept: Vec<PathBuf>,
}

/// Runs the program to its end. Call it before any thread is started: it takes over signals.
///
/// `started` gets the capture's path once the program runs.
pub fn record(options: &Options, started: impl FnOnce(&Path)) -> Result<Recording, Failure> {
    program::check(&options.program).map_err(Failure::Start)?;
    let mut signals = Signals::take_over().context("cannot watch for signals").map_err(Failure::Setup)?;
    let mut rendezvous = Rendezvous::open().map_err(Failure::Setup)?;
    let clock = HostClock::start(TickSource::detect());
    let links =
        options.links.map(|interval| Links::start(interval, &options.measure.selection.devices, &clock));
    let links = links.transpose().map_err(Failure::Setup)?;
    let mut command = Command::new(&options.program);
    command.args(&options.arguments);
    let notes =
        environment::prepare(&mut command, options, &rendezvous, clock.source()).map_err(Failure::Setup)?;
    let recording = !options.start_paused && !options.program_windows;
    rendezvous.set_paused(!recording);

    let words: Vec<_> =
        [&options.program].into_iter().chain(&options.arguments).map(|word| word.to_string_lossy()).collect();
    let claim = Claim {
        job: job::id(|name| std::env::var(name).ok()),
        rank: kernscope_ring::linkage::rank(),
        force: options.force,
        socket: rendezvous.socket(),
        command: quote(&words),
        keep_last: options.flight.as_ref().map(|flight| flight.keep_last),
    };
    let (path, capture) =
        output::claim(options.output.as_deref(), &options.program, claim).map_err(Failure::Setup)?;
    let dumps = capture.dump_folder();
    environment::direct_dumps(&mut command, options.dump_kinds.as_deref(), &dumps);
    let flight = options
        .flight
        .clone()
        .zip(capture.evictor())
        .map(|(options, evictor)| Flight::start(options, evictor));
    let flight = match flight.transpose() {
        Ok(flight) => flight,
        Err(error) => {
            capture.abandon();
            return Err(Failure::Setup(anyhow::Error::new(error).context("cannot start a thread")));
        }
    };
    let mut program = match program::start(&mut command, signals.inherited) {
        Ok(program) => program,
        Err(error) => {
            capture.abandon();
            return Err(Failure::Start(error));
        }
    };
    started(&path);

    let evidence = Evidence {
        ever_recording: recording,
        program_windows: options.program_windows,
        scheduled: options.schedule.is_some(),
        preloaded: options.preload,
        ..Evidence::default()
    };
    let store = options.measure.code_objects.then(|| Arc::new(capture.code_store()) as Store);
    let code = options.measure.modes().code_objects.then(|| CodeFolders { spool: rendezvous.spool(), store });
    if code.is_some() {
        rendezvous.claim_spool();
    }
    let mut session = Session::new(&mut rendezvous, &capture, clock, &program, evidence, options.schedule);
    session.code = code;
    session.flight = flight;
    session.links = links.clone();
    notes.into_iter().for_each(|note| session.note(note.incomplete, note.text));
    let (status, evidence) = session
        .run(&mut program, &mut signals)
        .context("cannot wait for the program")
        .map_err(Failure::Setup)?;
    let mut messages = evidence.notes.clone();
    let unmatched = unmatched::explain(&options.measure, evidence.seen.measured)
        .filter(|_| evidence.seen.had_device_work);
    if let Some(text) = evidence.why_no_device_work().or(unmatched) {
        messages.push(text.clone());
        capture.add_note(Note { text, incomplete: false });
    }
    if let Some(text) =
        links.and_then(|links| links.why_nothing_was_read()).filter(|_| evidence.seen.had_device_work)
    {
        messages.push(text.clone());
        capture.add_note(Note { text, incomplete: false });
    }
    if let Some(text) =
        evidence.why_no_operators().filter(|_| options.python.contains(&python_option::TORCH_OPS))
    {
        messages.push(text.clone());
        capture.add_note(Note { text, incomplete: false });
    }
    let has_dumps = dumps.is_dir();
    if options.dump_kinds.is_some() && !has_dumps {
        messages.push(
            "--dump got nothing, as the program opened no dump; build its kernels with kernscope/dump.cuh or \
             kernscope/dump.clh, and without -DKERNSCOPE_DUMP=0"
                .into(),
        );
    }
    let kept = capture.kept_windows();
    let closed = capture.close();
    messages.extend(closed.unsaved);
    Ok(Recording { status, path, folders: closed.folders, messages, has_dumps, kept })
}

/// Words as a shell would need them typed.
pub fn quote(words: &[impl AsRef<str>]) -> String {
    let quote_one = |word: &str| {
        let plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-+=./:,@%".contains(c));
        if plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    words.iter().map(|word| quote_one(word.as_ref())).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases: 128, rng_seed, failure_persistence: None, ..Default::default() }
}
