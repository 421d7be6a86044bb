//! `cargo xtask package`: a wheel, Debian packages and a tarball.

mod contents;
mod deb;
mod glibc;
mod licences;
mod manuals;
mod wheel;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use kernscope_layout::Build;
use kernscope_placement::{Site, Tree};

use crate::dist;
use crate::portable::{self, Arch};
use crate::process::Run;
use crate::workspace::Workspace;
pub use contents::{Contents, PRIVATE};

const VERSION: &str = env!("CARGO_PKG_VERSION");

type Maker = fn(&Job) -> Result<Vec<PathBuf>>;
const KINDS: [(&str, Maker); 3] = [("wheel", wheel::make), ("deb", deb::make), ("tarball", tarball)];

struct Job {
    build: Build,
    contents: Contents,
    arch: Arch,
    /// Whether it promises to run on [`portable::GLIBC`].
    is_release: bool,
    /// Is removed afterwards.
    scratch: PathBuf,
    output: PathBuf,
}

pub fn run(workspace: &Workspace, arguments: &[&str]) -> Result<()> {
    let (mut is_release, mut arch, mut output) = (true, Arch::host()?, workspace.target.join("packages"));
    let mut makers = Vec::new();
    let mut words = arguments.iter().copied();
    while let Some(word) = words.next() {
        let mut value = || words.next().with_context(|| format!("{word} needs a value"));
        match (word, KINDS.iter().find(|(kind, _)| *kind == word)) {
            ("--host", _) => is_release = false,
            ("--arch", _) => arch = value()?.parse()?,
            ("--output", _) => output = std::path::absolute(value()?)?,
            (_, Some((_, maker))) => makers.push(*maker),
            _ => bail!("`package` takes wheel, deb, tarball, --host, --arch and --output, not `{word}`"),
        }
    }
    if makers.is_empty() {
        makers.extend(KINDS.map(|(_, maker)| maker));
    }
    let is_native = arch == Arch::host()?;
    ensure!(is_release || is_native, "--host packages this machine's build, which is not for {arch}");
    let build = if is_release { portable::build(workspace, arch)? } else { dist::host(workspace) };
    ensure!(
        build.output.join("bin/kernscope").exists(),
        "--host packages target/dist; run `cargo xtask dist`"
    );
    // The commands write their own man pages, so some must run here.
    let runnable = if is_native {
        build.output.clone()
    } else {
        dist::host(workspace).programs().map(|()| workspace.dist())?
    };

    let contents = Contents::gather(workspace, &build, &runnable, arch)?;
    let scratch = workspace.scratch("package")?;
    fs::create_dir_all(&output).with_context(|| format!("cannot make {}", output.display()))?;
    let job = Job { build, contents, arch, is_release, scratch: scratch.path().into(), output };
    for maker in makers {
        for file in maker(&job)? {
            println!("{}", job.deliver(&file)?.display());
        }
    }
    Ok(())
}

impl Job {
    /// Writes `tree` to a new folder.
    fn stage(&self, name: &str, tree: &Tree) -> Result<PathBuf> {
        let folder = self.scratch.join(name);
        let mut site = Site::open(&folder, "receipt")?;
        site.place(tree)?;
        site.forget()?;
        // Whatever the umask is.
        Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(&folder).run()?;
        Ok(folder)
    }

    /// The oldest glibc that the programs and libraries in `folder` run on.
    fn glibc(&self, folder: &Path, tree: &Tree) -> Result<String> {
        if self.is_release {
            portable::check(folder, self.arch).map(|()| portable::GLIBC.into())
        } else {
            glibc::needed_by(tree)
        }
    }

    fn deliver(&self, file: &Path) -> Result<PathBuf> {
        let delivered = self.output.join(file.file_name().context("a package needs a name")?);
        kernscope_layout::files::replace(&delivered, |partial| Ok(fs::copy(file, partial).map(drop)?))?;
        Ok(delivered)
    }
}

fn tarball(job: &Job) -> Result<Vec<PathBuf>> {
    let (name, tree) = (format!("kernscope-{VERSION}-{}-linux", job.arch), job.contents.with_links());
    job.glibc(&job.stage(&name, &tree)?, &tree)?;
    let file = job.scratch.join(format!("{name}.tar.gz"));
    Command::new("tar")
        .current_dir(&job.scratch)
        .args(["--create", "--gzip", "--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--file"])
        .arg(&file)
        .arg(name)
        .run()?;
    Ok(vec![file])
}
