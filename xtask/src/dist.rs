//! `cargo xtask dist`: a release build for this machine, in `target/dist`.

use anyhow::Result;
use kernscope_layout::{Build, Toolchain};

use crate::workspace::Workspace;

pub fn host(workspace: &Workspace) -> Build {
    let toolchain = Toolchain::host(&workspace.target);
    Build { sources: workspace.root.clone(), toolchain, output: workspace.dist() }
}

pub fn build(workspace: &Workspace) -> Result<()> {
    host(workspace).all()
}
