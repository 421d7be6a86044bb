//! Writing to the user's terminal or pipe, which may be closed or full: nothing here panics.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

/// One message on standard error, in one write, so that ranks do not interleave.
pub fn say(message: impl Display) {
    let _ = io::stderr().write_all(format!("kernscope: {message}\n").as_bytes());
}

/// A reader that left early, such as `head`, is no failure.
pub fn print(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}
