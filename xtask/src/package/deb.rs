//! The Debian packages `kernscope` and `kernscope-rocm`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use kernscope_layout::contents::OTHER_NAMES;
use kernscope_placement::{Entry, Tree};

use super::{Job, VERSION, licences};
use crate::portable::Arch;
use crate::process::Run;

const ABOUT: &str = "shows what a program did on its accelerator, and why it was slow
 Records unmodified CUDA, HIP and OpenCL programs, and reports on their traces.
 Its copies of ROC-TX, ROCTracer and ROCProfiler are in /usr/libexec/kernscope,
 where they hide nothing of ROCm's.";
const ABOUT_ROCM: &str = "kernscope's ROC-TX, ROCTracer and ROCProfiler under /opt/rocm
 Links for builds that expect them there. It refuses to replace ROCm's own.";

pub fn make(job: &Job) -> Result<Vec<PathBuf>> {
    let mut files = job.contents.with_links();
    // ROCm's packages claim these names in /usr/bin.
    files.0.retain(|path, _| !OTHER_NAMES.iter().any(|name| *path == Path::new("bin").join(name)));
    let mut main = Tree::default();
    for (path, entry) in files.0 {
        let path = path
            .strip_prefix("share/zsh/site-functions")
            .map_or(path.clone(), |name| Path::new("share/zsh/vendor-completions").join(name));
        let entry = match entry {
            Entry::Link(target) => Entry::Link(Path::new("usr").join(target)),
            file => file,
        };
        main.add(Path::new("usr").join(path), entry);
    }
    add_copyright(job, &mut main, "kernscope")?;
    let folder = job.stage("deb", &main)?;
    Command::new("gzip")
        .args(["--best", "--no-name", "--recursive"])
        .arg(folder.join("usr/share/man"))
        .run()?;
    let depends = format!("libc6 (>= {}), libgcc-s1 | libgcc1", job.glibc(&folder, &main)?);
    let main = pack(job, &folder, "kernscope", &depends, ABOUT)?;

    // It ships nothing in /opt. Where /opt/rocm is a link, dpkg would overwrite ROCm's files through
    // it, and remove the link along with the package.
    let mut rocm = Tree::default();
    rocm.add_folder(Path::new("DEBIAN"), &job.build.sources.join("packaging/kernscope-rocm"))?;
    for script in rocm.0.values_mut() {
        if let Entry::File { is_executable, .. } = script {
            *is_executable = true;
        }
    }
    add_copyright(job, &mut rocm, "kernscope-rocm")?;
    let depends = format!("kernscope (= {VERSION})");
    Ok(vec![main, pack(job, &job.stage("deb-rocm", &rocm)?, "kernscope-rocm", &depends, ABOUT_ROCM)?])
}

fn add_copyright(job: &Job, tree: &mut Tree, package: &str) -> Result<()> {
    let mut text = String::from("You may use kernscope under either of these two licences.\n");
    for name in licences::OURS {
        text += &format!("\n{}", std::fs::read_to_string(job.build.sources.join(name))?);
    }
    tree.add(format!("usr/share/doc/{package}/copyright"), Entry::data(text));
    Ok(())
}

fn pack(job: &Job, folder: &Path, package: &str, depends: &str, about: &str) -> Result<PathBuf> {
    let arch = match job.arch {
        Arch::X86_64 => "amd64",
        Arch::Aarch64 => "arm64",
    };
    let usage = Command::new("du").args(["-sk", "--apparent-size"]).arg(folder).read()?;
    let kibibytes = usage.split_whitespace().next().unwrap_or("0");
    let control = format!(
        "Package: {package}\nVersion: {VERSION}\nArchitecture: {arch}\nMaintainer: The kernscope developers\n\
         Installed-Size: {kibibytes}\nDepends: {depends}\nSection: devel\nPriority: optional\nDescription: {about}\n"
    );
    Command::new("install").arg("-d").arg(folder.join("DEBIAN")).run()?;
    std::fs::write(folder.join("DEBIAN/control"), control)?;
    let file = job.scratch.join(format!("{package}_{VERSION}_{arch}.deb"));
    // Old systems' dpkg cannot read zstd, which some choose by default.
    Command::new("dpkg-deb")
        .args(["--root-owner-group", "-Zgzip", "-z6", "--build"])
        .args([folder, &file])
        .read()?;
    Ok(file)
}
