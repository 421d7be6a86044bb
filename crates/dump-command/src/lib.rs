//! The `show_kernel_debug_data` command line: arguments, terminal and exit codes. It is a library so
//! that the binary and the wheel's command are the same code.

#![forbid(unsafe_code)]

mod escape;
mod progress;

use std::ffi::OsString;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, Result};
use kernscope_dump::unpack::{Host, LogLevel, unpack};

pub use escape::escape;
pub use progress::Progress;

const USAGE: &str = "\
Usage: show_kernel_debug_data <bin_file_path> [<output_path>]
Turns Ascend C kernel debug dumps into text: messages to standard output, the rest to files.
  bin_file_path  a dump file, or a folder that is searched at all depths for *.bin
  output_path    the folder in which PARSER_<time> is made; by default the current one
Exit code: 0 done, 1 bad arguments or output not written, 255 damaged input (whole records are saved)
";

/// The vendor's codes.
const REFUSED: u8 = 1;
const DAMAGED: u8 = 255;

/// Runs the command with the arguments after its name, and returns the exit code.
pub fn run(arguments: &[OsString]) -> u8 {
    let mut console = Console { progress: Progress::new(), on_terminal: io::stdout().is_terminal() };
    let is_help = |argument: &OsString| argument == "-h" || argument == "--help";
    let (input, output) = match arguments {
        [only] if is_help(only) => return console.usage(0),
        _ if arguments.iter().any(is_help) => return console.usage(REFUSED),
        [input] => (Path::new(input), Path::new(".")),
        [input, output] => (Path::new(input), Path::new(output)),
        _ => {
            console.complain(&format!("expected one or two paths, not {}", arguments.len()));
            return console.usage(REFUSED);
        }
    };
    match unpack(input, output, LogLevel::from_environment(), &mut console) {
        Ok(outcome) if outcome.failures.is_empty() => 0,
        Ok(_) => DAMAGED,
        Err(error) => {
            console.complain(&format!("{error:#}"));
            REFUSED
        }
    }
}

struct Console {
    progress: Progress,
    on_terminal: bool,
}

impl Console {
    fn usage(&mut self, code: u8) -> u8 {
        self.print(USAGE.as_bytes()).map_or(REFUSED, |()| code)
    }

    fn complain(&mut self, text: &str) {
        self.say(&format!("show_kernel_debug_data: {text}"));
    }

    /// With standard error closed there is nobody left to tell.
    fn say(&mut self, line: &str) {
        self.progress.clear();
        let _ = io::stderr().write_all(format!("{}\n", escape(line.as_bytes())).as_bytes());
    }
}

impl Host for Console {
    fn print(&mut self, text: &[u8]) -> Result<()> {
        let mut out = io::stdout().lock();
        let written = if self.on_terminal {
            self.progress.clear();
            out.write_all(escape(text).as_bytes())
        } else {
            out.write_all(text)
        };
        match written.and_then(|()| out.flush()) {
            // A reader such as `head` has seen enough, but the files are still wanted.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            result => result.context("cannot write to standard output"),
        }
    }

    fn warn(&mut self, line: &str) -> Result<()> {
        self.say(line);
        Ok(())
    }

    fn progress(&mut self, done: u64, total: u64) -> Result<()> {
        self.progress.show(done, total);
        Ok(())
    }
}
