//! AMD's own `libroctx64`, which the tests and a benchmark set beside ours.
//!
//! Debian 12 lacks it, but Debian 13's runs there. It is unpacked under `target/vendor`, not installed.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::Run;
use crate::workspace::Workspace;

const SUITE: &str = "trixie";
const PACKAGE: &str = "libroctx64-4=5.7.1-1";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// Where it cannot be had, what needs it is skipped. In CI that is a failure.
pub fn unpack(workspace: &Workspace) -> Result<()> {
    match download(workspace) {
        Err(error) if std::env::var_os("CI").is_none() => {
            eprintln!("xtask: what needs AMD's ROC-TX will be skipped: {error:#}");
            Ok(())
        }
        result => result,
    }
}

fn download(workspace: &Workspace) -> Result<()> {
    let folder = workspace.target.join("vendor/roctx");
    let (receipt, state) = (folder.join("installed-packages.txt"), folder.join("apt"));
    if fs::read_to_string(&receipt).is_ok_and(|installed| installed == PACKAGE) {
        return Ok(());
    }
    eprintln!("xtask: unpacking {PACKAGE} into {}", folder.display());
    fs::create_dir_all(state.join("lists/partial"))?;
    fs::write(state.join("sources.list"), format!("deb [signed-by={KEYRING}] {} {SUITE} main\n", mirror()?))?;
    for arguments in [&["update"][..], &["download", PACKAGE]] {
        let places = [
            ("Etc::SourceList", "sources.list"),
            ("Etc::SourceParts", "none"),
            ("State::Lists", "lists"),
            ("Cache", ""),
        ];
        Command::new("apt-get")
            .current_dir(&state)
            .args(places.map(|(option, name)| format!("-oDir::{option}={}", state.join(name).display())))
            .args(["-qq", "-oAcquire::Languages=none"])
            .args(arguments)
            .run()?;
    }
    let mut files = fs::read_dir(&state)?.filter_map(|entry| Some(entry.ok()?.path()));
    let archive = files.find(|file| file.extension().is_some_and(|ending| ending == "deb"));
    Command::new("dpkg-deb")
        .arg("--extract")
        .arg(archive.context("apt-get saved no package")?)
        .arg(&folder)
        .run()?;
    fs::remove_dir_all(state)?;
    Ok(fs::write(receipt, PACKAGE)?)
}

/// The mirror of Debian's main archive that this machine uses.
fn mirror() -> Result<String> {
    let list =
        Command::new("apt-get").args(["indextargets", "--format", "$(REPO_URI)", "Label: Debian"]).read()?;
    let mirror = list.lines().next().map(String::from);
    mirror.context("apt knows no Debian mirror; on Debian, run `apt-get update`")
}
