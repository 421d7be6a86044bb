//! What every package holds, and where under its root.
//!
//! The libraries and headers bear ROCm's names. So they stay in a folder of their own, which no loader or
//! compiler searches unasked.

use std::path::Path;

use anyhow::{Context, Result};
use kernscope_layout::contents::{FOR_PACKAGES, OTHER_NAMES, ROCTX_ALIAS};
use kernscope_layout::{Build, build_systems};
use kernscope_placement::{Entry, Tree};

use super::{licences, manuals};
use crate::portable::Arch;
use crate::workspace::Workspace;

/// What `kernscope prefix` prints.
pub const PRIVATE: &str = "libexec/kernscope";
const PROGRAMS: [&str; 2] = ["kernscope", "show_kernel_debug_data"];

pub struct Contents {
    common: Tree,
    roctx_alias: Entry,
}

impl Contents {
    /// `runnable` holds a build for this machine.
    pub fn gather(workspace: &Workspace, build: &Build, runnable: &Path, arch: Arch) -> Result<Self> {
        let mut tree = Tree::default();
        for folder in ["bin", "include", "lib"] {
            tree.add_folder(&Path::new(PRIVATE).join(folder), &build.output.join(folder))?;
        }
        let spares = build.output.join(FOR_PACKAGES);
        for name in OTHER_NAMES {
            tree.add(format!("bin/{name}"), Entry::read(&spares.join(name))?);
        }
        for (path, text) in build_systems::files(&format!("../{PRIVATE}")) {
            tree.add(format!("share/{path}"), Entry::data(text));
        }
        manuals::add(&mut tree, workspace, &runnable.join("bin"))?;
        licences::add(&mut tree, workspace, arch)?;
        Ok(Self { common: tree, roctx_alias: Entry::read(&spares.join(ROCTX_ALIAS.soname))? })
    }

    pub fn with_links(&self) -> Tree {
        let mut tree = self.common.clone();
        for name in PROGRAMS {
            tree.add(format!("bin/{name}"), Entry::Link(format!("{PRIVATE}/bin/{name}").into()));
        }
        tree
    }

    /// The programs themselves are in `bin/`. A library's other names are copies of it: the stubs have no
    /// state, and each plugin acts alone. Only ROC-TX must be one in a process.
    pub fn without_links(&self) -> Result<Tree> {
        let (private, mut tree) = (Path::new(PRIVATE), Tree::default());
        for (path, entry) in &self.common.0 {
            match (entry, path.strip_prefix(private).ok().filter(|path| path.starts_with("bin"))) {
                (Entry::Link(_), Some(_)) => {}
                (Entry::Link(target), None) => {
                    tree.add(path, self.common.0.get(target).context("a link leads nowhere")?.clone());
                }
                (file, command) => tree.add(command.unwrap_or(path), file.clone()),
            }
        }
        tree.add(private.join("lib/libroctx64.so"), self.roctx_alias.clone());
        Ok(tree)
    }
}
