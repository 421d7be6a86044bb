//! The names under `/opt/rocm` that builds expect, as links to our files.

use std::path::Path;

use anyhow::Result;

use crate::{Entry, Tree};

pub const RECEIPT: &str = ".kernscope-links";

/// Each library's soname, and the name that a linker looks for.
const LIBRARIES: [(&str, &str); 3] = [
    ("libroctx64.so.4", "libroctx64.so"),
    ("libroctracer64.so.4", "libroctracer64.so"),
    ("librocprofiler64.so.2", "librocprofiler64v2.so"),
];
/// Each folder of headers, and its place in our prefix.
const HEADERS: [(&str, &str); 3] = [
    ("roctracer/include", "include/roctracer"),
    ("include/roctracer", "include/roctracer"),
    ("include/rocprofiler", "include/rocprofiler"),
];

/// `program` is `kernscope`, which acts as each of `commands` when it is called by that name.
pub fn links(prefix: &Path, program: &Path, commands: &[&str]) -> Result<Tree> {
    let mut tree = Tree::default();
    for (soname, alias) in LIBRARIES {
        for name in [soname, alias] {
            tree.add(Path::new("lib").join(name), Entry::Link(prefix.join("lib").join(soname)));
        }
    }
    // A link for each file. Through a link to a folder, a later ROCm would overwrite our own headers.
    for (place, ours) in HEADERS {
        let mut headers = Tree::default();
        headers.add_folder(Path::new(""), &prefix.join(ours))?;
        for header in headers.0.keys() {
            tree.add(Path::new(place).join(header), Entry::Link(prefix.join(ours).join(header)));
        }
    }
    for name in commands {
        tree.add(Path::new("bin").join(name), Entry::Link(program.into()));
    }
    Ok(tree)
}
