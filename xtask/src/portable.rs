//! Builds for old systems and other processors. zig's linker knows the symbols of every glibc.

mod compiler;
mod needs;

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;

use anyhow::{Result, bail, ensure};
use kernscope_layout::{Build, Toolchain};

use crate::process::Run;
use crate::workspace::Workspace;
use crate::{conda, debian};
pub use needs::check;

/// The oldest glibc that a release runs on: that of RHEL 8 and Debian 10.
pub const GLIBC: &str = "2.28";
/// For a processor that the user's own Rust has no standard library for.
const RUST: &str = "1.94.0";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    X86_64,
    Aarch64,
}

impl Arch {
    pub const ALL: [Self; 2] = [Self::X86_64, Self::Aarch64];

    pub fn host() -> Result<Self> {
        std::env::consts::ARCH.parse()
    }

    /// As `uname -m` and wheels' tags spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::Aarch64 => "aarch64",
        }
    }

    pub fn triple(self) -> String {
        format!("{self}-unknown-linux-gnu")
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name())
    }
}

impl FromStr for Arch {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        match Self::ALL.into_iter().find(|arch| arch.name() == name) {
            Some(arch) => Ok(arch),
            None => bail!("there is no release build for `{name}`; choose x86_64 or aarch64"),
        }
    }
}

/// Installs what is missing. Any cargo command that is given the toolchain's environment builds for [`GLIBC`].
pub fn toolchain(workspace: &Workspace, arch: Arch) -> Result<Toolchain> {
    let folder = folder(workspace, arch);
    let tools = compiler::prepare(workspace, arch, &folder.join("tools"))?;
    let triple = arch.triple();
    let suffix = triple.replace('-', "_");
    let mut toolchain = Toolchain::host(&folder);
    let mut environment: Vec<(String, OsString)> = vec![
        (format!("CARGO_TARGET_{}_LINKER", suffix.to_uppercase()), tools.cc.clone().into()),
        (format!("CC_{suffix}"), tools.cc.clone().into()),
        (format!("AR_{suffix}"), tools.ar.into()),
        // The system's `strip` may know only its own processor.
        ("CARGO_PROFILE_RELEASE_STRIP".into(), "symbols".into()),
    ];
    if let Some(bin) = borrowed_rust(workspace, &triple)? {
        toolchain.cargo = bin.join("cargo").into();
        environment
            .extend([("CARGO".into(), bin.join("cargo").into()), ("RUSTC".into(), bin.join("rustc").into())]);
    }
    Ok(Toolchain {
        triple: Some(triple),
        environment: environment.into_iter().map(|(name, value)| (name.into(), value)).collect(),
        linker: vec![tools.cc.into()],
        strip: None,
        ..toolchain
    })
}

/// Lays a release out in `target/portable/ARCH/dist`, and checks what it needs.
pub fn build(workspace: &Workspace, arch: Arch) -> Result<Build> {
    let (toolchain, output) = (toolchain(workspace, arch)?, folder(workspace, arch).join("dist"));
    let build = Build { sources: workspace.root.clone(), toolchain, output };
    build.all()?;
    check(&build.output, arch)?;
    Ok(build)
}

/// Installs the systems that `tests/release/test_portable.py` tries the builds on.
pub fn install_test_systems(workspace: &Workspace) -> Result<()> {
    debian::install("to run the Arm build", &["qemu-user", "libc6-arm64-cross", "g++-aarch64-linux-gnu"])?;
    let oldest = [&*format!("sysroot_linux-64={GLIBC}"), "libgcc=16.2.0", "libstdcxx=16.2.0"];
    conda::install(workspace, &format!("glibc-{GLIBC}"), &oldest, "to run the build on the oldest glibc")
}

fn folder(workspace: &Workspace, arch: Arch) -> PathBuf {
    workspace.target.join("portable").join(arch.name())
}

/// The folder of another Rust's programs, unless the user's own can build for `triple`.
fn borrowed_rust(workspace: &Workspace, triple: &str) -> Result<Option<PathBuf>> {
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
    if Path::new(rustc.args(["--print", "target-libdir", "--target", triple]).read()?.trim()).is_dir() {
        return Ok(None);
    }
    let name = format!("rust-{triple}");
    let packages = [&*format!("rust={RUST}"), &*format!("rust-std-{triple}={RUST}")];
    conda::install(workspace, &name, &packages, &format!("to build for {triple}"))?;
    let bin = workspace.target.join("vendor").join(name).join("bin");
    ensure!(
        bin.join("rustc").exists(),
        "this Rust cannot build for {triple}; run `rustup target add {triple}`"
    );
    Ok(Some(bin))
}
