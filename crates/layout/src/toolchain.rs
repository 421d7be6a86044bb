//! The compilers and linkers of one build.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone)]
pub struct Toolchain {
    /// The program that stands for cargo.
    pub cargo: OsString,
    /// Takes the arguments of `cargo build`.
    pub subcommand: &'static str,
    /// The value of `--target`. With none, the build is for this machine.
    pub triple: Option<String>,
    /// Set for every tool.
    pub environment: Vec<(OsString, OsString)>,
    pub target_folder: PathBuf,
    /// A C compiler and its first arguments. It links the libraries.
    pub linker: Vec<OsString>,
    /// A program and its first arguments, which `-o OUTPUT INPUT` follow.
    pub strip: Vec<OsString>,
}

impl Toolchain {
    pub fn host(target_folder: &Path) -> Self {
        Self {
            cargo: std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()),
            subcommand: "build",
            triple: None,
            environment: Vec::new(),
            target_folder: target_folder.into(),
            linker: vec!["cc".into()],
            strip: vec!["strip".into()],
        }
    }

    pub fn cargo_build(&self) -> Command {
        let mut command = self.command(&[self.cargo.clone(), self.subcommand.into()]);
        command.env("CARGO_TARGET_DIR", &self.target_folder);
        command.args(self.triple.iter().flat_map(|triple| ["--target", triple]));
        command
    }

    pub fn linker(&self) -> Command {
        self.command(&self.linker)
    }

    pub fn strip(&self, input: &Path, output: &Path) -> Command {
        let mut command = self.command(&self.strip);
        command.arg("-o").arg(output).arg(input);
        command
    }

    fn command(&self, words: &[OsString]) -> Command {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).envs(self.environment.iter().cloned());
        command
    }
}
