//! The compilers and linkers of one build.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone)]
pub struct Toolchain {
    /// The program that stands for cargo.
    pub cargo: OsString,
    /// The value of `--target`. With none, the build is for this machine.
    pub triple: Option<String>,
    /// Set for every tool.
    pub environment: Vec<(OsString, OsString)>,
    pub target_folder: PathBuf,
    /// A C compiler and its first arguments. It links the libraries.
    pub linker: Vec<OsString>,
    /// A program and its first arguments, which `-o OUTPUT INPUT` follow. With none, cargo has stripped.
    pub strip: Option<Vec<OsString>>,
}

impl Toolchain {
    pub fn host(target_folder: &Path) -> Self {
        Self {
            cargo: std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()),
            triple: None,
            environment: Vec::new(),
            target_folder: target_folder.into(),
            linker: vec!["cc".into()],
            strip: Some(vec!["strip".into()]),
        }
    }

    pub fn cargo_build(&self) -> Command {
        let mut command = self.command(&[self.cargo.clone(), "build".into()]);
        command.env("CARGO_TARGET_DIR", &self.target_folder);
        command.args(self.triple.iter().flat_map(|triple| ["--target", triple]));
        command
    }

    pub fn linker(&self) -> Command {
        self.command(&self.linker)
    }

    pub fn strip(&self, input: &Path, output: &Path) -> Command {
        let mut command = self.command(self.strip.as_deref().unwrap_or(&["cp".into()]));
        match self.strip {
            Some(_) => command.arg("-o").arg(output).arg(input),
            None => command.arg(input).arg(output),
        };
        command
    }

    fn command(&self, words: &[OsString]) -> Command {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).envs(self.environment.iter().cloned());
        command
    }
}
