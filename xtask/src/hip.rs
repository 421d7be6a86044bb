//! AMD's real runtimes, one for each generation of HIP's hook. They run over the stand-in in `tests/amd`.

use std::fs;
use std::process::Command;

use anyhow::Result;

use crate::debian;
use crate::process::Run;
use crate::workspace::Workspace;

/// HIP 5.2.3 on Debian 12, and the compiler. They share their LLVM with PoCL.
const DEBIAN: &[&str] = &["hipcc", "libamdhip64-dev", "libhsa-runtime-dev", "rocm-device-libs"];
const CONDA_FORGE: &[&str] = &["hip-runtime-amd=6.3.3", "rocr-runtime=6.3.3", "rocm-comgr=6.3.3"];

/// `purpose` reads on from "needed". With no micromamba, what needs the newer HIP skips, or fails in CI.
pub fn install(workspace: &Workspace, purpose: &str) -> Result<()> {
    debian::install(purpose, DEBIAN)?;
    let folder = workspace.target.join("vendor/hip6");
    let (receipt, wanted) = (folder.join("installed-packages.txt"), CONDA_FORGE.join(" "));
    if fs::read_to_string(&receipt).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    if Command::new("micromamba").arg("--version").probe() != Some(0) {
        eprintln!(
            "xtask: skipping HIP 6.3.3, needed {purpose}: install micromamba to get it from conda-forge"
        );
        return Ok(());
    }
    eprintln!("xtask: installing {wanted} into {}", folder.display());
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    Command::new("micromamba")
        .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"])
        .arg(&folder)
        .args(CONDA_FORGE)
        .run()?;
    Ok(fs::write(receipt, wanted)?)
}
