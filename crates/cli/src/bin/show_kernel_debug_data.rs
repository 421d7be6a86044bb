//! The drop-in for Ascend's parser of kernel debug dumps.

use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    kernscope_dump_command::run(&arguments).into()
}
