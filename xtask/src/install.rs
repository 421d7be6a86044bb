//! `cargo xtask install` and `uninstall`: this machine's build, in a folder such as `~/.local`.

use std::path::Path;

use anyhow::Result;
use kernscope_layout::contents::OTHER_NAMES;
use kernscope_placement::Site;

use crate::dist;
use crate::package::{Contents, PRIVATE};
use crate::portable::Arch;
use crate::workspace::Workspace;

fn site(root: &Path) -> Result<Site> {
    Site::open(root, Path::new(PRIVATE).join("installed-files.txt"))
}

pub fn install(workspace: &Workspace, root: &Path) -> Result<()> {
    let mut site = site(root)?;
    let build = dist::host(workspace);
    build.all()?;
    let mut tree = Contents::gather(workspace, &build, &build.output, Arch::host()?)?.with_links();
    for command in OTHER_NAMES.map(|name| Path::new("bin").join(name)) {
        if site.is_taken(&command) {
            let ours = root.join(PRIVATE).join(&command);
            eprintln!(
                "xtask: {} is left as it is; ours is {}",
                root.join(&command).display(),
                ours.display()
            );
            tree.0.remove(&command);
        }
    }
    site.place(&tree)?;
    eprintln!("xtask: the commands are in {}", root.join("bin").display());
    Ok(())
}

pub fn uninstall(root: &Path) -> Result<()> {
    site(root)?.clear()
}
