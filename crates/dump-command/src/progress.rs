//! One line on standard error, only on a terminal and only once the work has proved long.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_millis(500);
const REDRAW: Duration = Duration::from_millis(100);

pub struct Progress {
    /// When to draw next; `None` if standard error is no terminal.
    due: Option<Instant>,
    drawn: bool,
}

impl Progress {
    #[allow(clippy::new_without_default, reason = "it starts a clock")]
    pub fn new() -> Self {
        Self { due: io::stderr().is_terminal().then(|| Instant::now() + PATIENCE), drawn: false }
    }

    /// In bytes.
    pub fn show(&mut self, done: u64, total: u64) {
        if self.due.is_some_and(|due| Instant::now() >= due) {
            let percent = 100.0 * done as f64 / total.max(done).max(1) as f64;
            draw(&format!("{percent:3.0}% of {} MiB", total >> 20));
            (self.due, self.drawn) = (Some(Instant::now() + REDRAW), true);
        }
    }

    /// Call this before writing to the terminal. The line stays away while other text flows, as it
    /// would land in the middle of it.
    pub fn clear(&mut self) {
        self.due = self.due.map(|_| Instant::now() + PATIENCE);
        if std::mem::take(&mut self.drawn) {
            draw("");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}

fn draw(line: &str) {
    let _ = io::stderr().write_all(format!("\r{line}\x1b[K").as_bytes());
}
