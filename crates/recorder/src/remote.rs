//! `kernscope start` and `stop`: switching a running recording from outside.

use std::io::Read;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use kernscope_capture::{host_name, live_recorders};
use kernscope_ring::handover::{self, Message};

use crate::session::ALL_OBEYED;

const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// Switches this host's recorders of `capture`, and back after `duration`. Gives warnings.
pub fn switch(capture: &Path, recording: bool, duration: Option<Duration>) -> Result<Vec<String>> {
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

    let for_ns = duration.map(|duration| duration.as_nanos().clamp(1, u64::MAX.into()) as u64);
    let ask = |socket: &Path| -> std::io::Result<UnixStream> {
        let line = UnixStream::connect(socket)?;
        line.set_read_timeout(Some(LONGEST_WAIT))?;
        handover::send(&line, Message::Switch { recording, for_ns })?;
        Ok(line)
    };
    // All are asked before any is waited for, so that ranks switch together.
    let lines: Vec<_> = here.iter().map(|recorder| ask(&recorder.socket)).collect();
    let mut warnings = Vec::new();
    for (line, recorder) in lines.into_iter().zip(&here) {
        let mut reply = [0];
        line.and_then(|mut line| line.read_exact(&mut reply)).with_context(|| {
            let socket = recorder.socket.display();
            format!("the recorder at {socket} does not answer; it may be stopped, or be another user's")
        })?;
        if reply != [ALL_OBEYED] {
            warnings.push("a process is stopped or stuck, and will switch when it runs again".into());
        }
    }
    if !hosts.is_empty() {
        warnings.push(format!("the job also runs on {}; run this command there too", hosts.join(", ")));
    }
    Ok(warnings)
}
