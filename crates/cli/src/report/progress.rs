//! A line on the terminal while a long analysis runs.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use kernscope_analysis::Progress;

use super::units::count;
use crate::console;

const INTERVAL: Duration = Duration::from_millis(250);
/// A shorter analysis is over before the line could be read.
const SILENT_INTERVALS: u32 = 2;

/// Says something on a line of its own.
pub fn interrupt_with(message: &str) {
    if io::stderr().is_terminal() {
        replace_line("");
    }
    console::say(message);
}

fn replace_line(text: &str) {
    let _ = io::stderr().write_all(format!("\r\x1b[K{text}").as_bytes());
}

/// The line is gone when `work` returns.
pub fn shown_during<T>(progress: &Progress, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    let (working, done) = mpsc::channel::<()>();
    let show = move || {
        let mut intervals = 0;
        while done.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
            // Until there are events, the line belongs to whatever is reading the inputs.
            intervals += u32::from(progress.events() > 0);
            if intervals > SILENT_INTERVALS {
                replace_line(&format!("kernscope: analysed {} events", count(progress.events())));
            }
        }
        if intervals > SILENT_INTERVALS {
            replace_line("");
        }
    };
    thread::scope(|scope| {
        let _working = working;
        let _ = thread::Builder::new().spawn_scoped(scope, show);
        work()
    })
}
