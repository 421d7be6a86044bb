//! The wheel's files. `packaging/wheel_file.py` adds its metadata, and packs it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use kernscope_placement::{Entry, Tree};

use super::{Job, PRIVATE, VERSION, licences};
use crate::process::Run;

pub fn make(job: &Job) -> Result<Vec<PathBuf>> {
    let mut tree = Tree::default();
    tree.add_folder(Path::new(""), &job.build.sources.join("python"))?;
    // A checkout may also hold caches.
    tree.0.retain(|path, _| {
        let is_source = path
            .extension()
            .is_some_and(|ending| ["py", "pyi", "typed"].iter().any(|known| ending == *known));
        is_source && !path.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
    });
    tree.add("kernscope/_native.abi3.so", Entry::read(&job.build.python_module()?)?);

    let (data, information) = (format!("kernscope-{VERSION}.data"), format!("kernscope-{VERSION}.dist-info"));
    for (path, entry) in job.contents.without_links()?.0 {
        // Every one of pip's schemes has the scripts' folder directly under that of the data.
        let place = match (path.strip_prefix("bin"), path.strip_prefix(licences::FOLDER)) {
            (Ok(command), _) => Path::new(&data).join("scripts").join(command),
            (_, Ok(licence)) => Path::new(&information).join("licenses").join(licence),
            // pip would leave their folders behind, and the prefix has the files for build systems too.
            _ if path.starts_with("share") => continue,
            _ => Path::new(&data).join("data").join(&path),
        };
        tree.add(place, entry);
    }
    // pip removes a folder only if a file lay directly in it.
    tree.add(format!("{data}/data/{PRIVATE}/VERSION"), Entry::data(format!("{VERSION}\n")));
    let folder = job.stage("wheel", &tree)?;
    let platform = format!("manylinux_{}_{}", job.glibc(&folder, &tree)?.replace('.', "_"), job.arch);
    let name = Command::new(std::env::var_os("PYTHON").unwrap_or_else(|| "python3".into()))
        .arg(job.build.sources.join("packaging/wheel_file.py"))
        .args([&folder, &job.scratch])
        .arg(platform)
        .read()?;
    Ok(vec![job.scratch.join(name.trim())])
}
