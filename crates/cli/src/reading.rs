//! A line on the terminal while foreign traces take a while to read.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use kernscope_engine::Progress;

/// A shorter reading is over before the line could be read.
const SILENCE: Duration = Duration::from_millis(400);

static STARTED: Mutex<Option<Instant>> = Mutex::new(None);

pub fn show_progress() {
    if io::stderr().is_terminal() {
        kernscope_engine::watch_reading(show);
    }
}

fn show(progress: Option<Progress>) {
    let Ok(mut started) = STARTED.lock() else { return };
    let is_long = started.get_or_insert_with(Instant::now).elapsed() > SILENCE;
    let text = match progress {
        Some(Progress { done, total }) => {
            format!("kernscope: reading {} MB, {}%", total.div_ceil(1_000_000), done * 100 / total.max(1))
        }
        None => {
            *started = None;
            String::new()
        }
    };
    if is_long {
        let _ = io::stderr().write_all(format!("\r\x1b[K{text}").as_bytes());
    }
}
