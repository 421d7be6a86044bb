//! Installing Debian and Ubuntu packages, never without saying so.

use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::process::Run;

/// OpenCL's headers, and the loader to link with.
pub const OPENCL_HEADERS: &str = "ocl-icd-opencl-dev";
/// An OpenCL device made of the host's processors.
pub const POCL: &str = "pocl-opencl-icd";

/// Installs those of `packages` that are missing. `purpose` reads on from "needed".
pub fn install(purpose: &str, packages: &[&str]) -> Result<()> {
    if Command::new("dpkg-query").arg("--version").probe().is_none() {
        let packages = packages.join(" ");
        eprintln!(
            "xtask: this system's equivalents of these Debian packages are needed {purpose}: {packages}"
        );
        return Ok(());
    }
    let missing: Vec<&str> = packages.iter().copied().filter(|package| !is_installed(package)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.join(" ");
    let advice =
        format!("run this as root, then try again:\n\n    apt-get update && apt-get install {names}\n");
    let is_root = Command::new("id").arg("-u").read()?.trim() == "0";
    if !is_root && Command::new("sudo").arg("--version").probe().is_none() {
        bail!("packages are needed {purpose}; {advice}");
    }
    eprintln!(
        "xtask: installing with {}apt-get, needed {purpose}: {names}",
        if is_root { "" } else { "sudo " }
    );
    // One unreachable repository fails an update, though the others may have all that we need.
    if let Err(error) = apt_get(is_root).arg("update").run() {
        eprintln!("xtask: {error:#}; trying to install all the same");
    }
    apt_get(is_root)
        .args(["install", "--yes", "--no-install-recommends"])
        .args(missing)
        .run()
        .with_context(|| format!("cannot install packages; {advice}"))
}

fn is_installed(package: &str) -> bool {
    let query =
        Command::new("dpkg-query").args(["--show", "--showformat=${db:Status-Status}\n", package]).output();
    query
        .is_ok_and(|query| String::from_utf8_lossy(&query.stdout).lines().any(|status| status == "installed"))
}

fn apt_get(is_root: bool) -> Command {
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    // A machine that has just booted may be running its own updates, so wait for the lock.
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-o", "DPkg::Lock::Timeout=300"]);
    command
}
