//! `kernscope start`, `stop` and `keep`: orders to a running recording from outside.

use std::io::Read;
use std::os::fd::BorrowedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, bail, ensure};
use kernscope_capture::{host_name, is_process_folder, live_recorders};
use kernscope_ring::handover::{self, Message};

const LONGEST_SWITCH: Duration = Duration::from_secs(10);
/// Without hard links, the whole window is copied.
const LONGEST_KEEP: Duration = Duration::from_secs(600);

/// The first byte of a reply. After a `keep`, text follows: the window's path, or the trouble.
pub const DONE: u8 = 1;
pub const NOT_DONE: u8 = 2;

/// Switches this host's recorders of `capture`, and back after `duration`. Gives warnings.
pub fn switch(capture: &Path, recording: bool, duration: Option<Duration>) -> Result<Vec<String>> {
    let for_ns = duration.map(|duration| duration.as_nanos().clamp(1, u64::MAX.into()) as u64);
    let (replies, elsewhere) = ask(capture, || Message::Switch { recording, for_ns }, LONGEST_SWITCH)?;
    let mut warnings = Vec::new();
    for reply in replies {
        if reply?.0 != DONE {
            warnings.push("a process is stopped or stuck, and will switch when it runs again".into());
        }
    }
    warnings.extend(elsewhere);
    Ok(warnings)
}

/// Has each of this host's recorders of `capture` keep its window. Gives where, and warnings.
pub fn keep(capture: &Path) -> Result<(Vec<Result<PathBuf>>, Vec<String>)> {
    let time_ns = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
    let (replies, elsewhere) = ask(capture, || Message::Keep { time_ns }, LONGEST_KEEP)?;
    let root = if is_process_folder(capture) { capture.join("..") } else { capture.into() };
    let window = |reply: Result<Reply>| match reply? {
        (DONE, path) => Ok(root.join(path)),
        (_, trouble) => bail!(trouble),
    };
    Ok((replies.into_iter().map(window).collect(), elsewhere.into_iter().collect()))
}

type Reply = (u8, String);

/// Also gives a warning if some recorders are out of reach.
fn ask<'a>(
    capture: &Path,
    message: impl Fn() -> Message<BorrowedFd<'a>, &'a [u8]>,
    patience: Duration,
) -> Result<(Vec<Result<Reply>>, Option<String>)> {
    let recorders = live_recorders(capture)?;
    ensure!(!recorders.is_empty(), "{} is not being recorded: its program has ended", capture.display());
    let (here, elsewhere): (Vec<_>, Vec<_>) =
        recorders.into_iter().partition(|recorder| recorder.host == host_name());
    let mut hosts: Vec<String> = elsewhere.into_iter().map(|recorder| recorder.host).collect();
    hosts.sort();
    hosts.dedup();
    if here.is_empty() {
        bail!("{} is being recorded on {}; run this command there", capture.display(), hosts.join(", "));
    }

    let send = |socket: &Path| -> std::io::Result<UnixStream> {
        let line = UnixStream::connect(socket)?;
        line.set_read_timeout(Some(patience))?;
        handover::send(&line, message())?;
        Ok(line)
    };
    let receive = |mut line: UnixStream| {
        let (mut first, mut text) = ([0], String::new());
        line.read_exact(&mut first)?;
        line.read_to_string(&mut text).map(|_| (first[0], text))
    };
    // All are asked before any is waited for, so that ranks act together.
    let lines: Vec<_> = here.iter().map(|recorder| send(&recorder.socket)).collect();
    let replies = lines.into_iter().zip(&here).map(|(line, recorder)| {
        line.and_then(receive).with_context(|| {
            let socket = recorder.socket.display();
            format!("the recorder at {socket} does not answer; it may be stopped, or be another user's")
        })
    });
    let warning = format!("the job also runs on {}; run this command there too", hosts.join(", "));
    Ok((replies.collect(), (!hosts.is_empty()).then_some(warning)))
}
