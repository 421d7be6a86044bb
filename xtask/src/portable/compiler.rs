//! A C compiler for one processor and the oldest glibc: scripts around zig.

use std::fmt::Write;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{Arch, GLIBC};
use crate::process::Run;
use crate::python::Environment;
use crate::workspace::Workspace;

/// The functions of `libgcc_s.so.1` that Rust's standard library and we call, by version.
#[rustfmt::skip]
const UNWINDER: [(&str, &[&str]); 3] = [
    ("GCC_3.0", &[
        "DeleteException", "GetDataRelBase", "GetIP", "GetLanguageSpecificData", "GetRegionStart",
        "GetTextRelBase", "RaiseException", "Resume", "SetGR", "SetIP",
    ]),
    ("GCC_3.3", &["Backtrace", "FindEnclosingFunction", "GetCFA"]),
    ("GCC_4.2.0", &["GetIPInfo"]),
];

pub struct Tools {
    pub cc: PathBuf,
    pub ar: PathBuf,
}

pub fn prepare(workspace: &Workspace, arch: Arch, folder: &Path) -> Result<Tools> {
    let home = workspace.target.join("vendor/zig");
    let python = Environment::prepare(&home, &workspace.root.join("xtask/portable-tools.txt"))?.python;
    let package = Command::new(python).args(["-c", "import ziglang; print(ziglang.__path__[0])"]).read()?;
    let zig = quoted(&Path::new(package.trim_end_matches('\n')).join("zig"))?;
    let cache = quoted(&home.join("cache"))?;
    let start = format!("#!/bin/sh\nexport ZIG_GLOBAL_CACHE_DIR={cache} ZIG_LOCAL_CACHE_DIR={cache}\n");

    // zig answers `-lgcc_s` with a private copy of LLVM's unwinder. A C++ exception or a thread's cancellation
    // comes through our frames in the system's unwinder, whose state that copy would misread.
    let unwinder = folder.join("libgcc_s.so.1");
    let library_start = folder.join("library_start.o");
    // cargo-zigbuild drops the flags of rustc's that zig does not know.
    let cc = format!(
        r#"{start}first=
for word do
    shift
    [ "$word" = -shared ] && first={library_start}
    [ "$word" = -lgcc_s ] && word={unwinder}
    set -- "$@" "$word"
done
CARGO_ZIGBUILD_ZIG_COMMAND={zig} exec {filter} zig cc -- -target {arch}-linux-gnu.{GLIBC} ${{first:+"$first"}} "$@"
"#,
        unwinder = quoted(&unwinder)?,
        library_start = quoted(&library_start)?,
        filter = quoted(&home.join("bin/cargo-zigbuild"))?,
    );

    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let tools = Tools { cc: folder.join("cc"), ar: folder.join("ar") };
    write_script(&tools.cc, &cc)?;
    write_script(&tools.ar, &format!("{start}exec {zig} ar \"$@\"\n"))?;
    let source = workspace.root.join("xtask/src/portable/library_start.c");
    Command::new(&tools.cc).args(["-c", "-O2", "-fPIC", "-o"]).args([library_start, source]).run()?;
    make_unwinder(&tools.cc, &unwinder)?;
    Ok(tools)
}

/// Empty functions, for the linker alone.
fn make_unwinder(cc: &Path, library: &Path) -> Result<()> {
    let (mut source, mut versions) = (String::new(), String::new());
    for (version, names) in UNWINDER {
        write!(versions, "{version} {{")?;
        for name in names {
            writeln!(source, "void _Unwind_{name}(void) {{}}")?;
            write!(versions, " _Unwind_{name};")?;
        }
        writeln!(versions, " }};")?;
    }
    let (source_file, versions_file) = (library.with_extension("c"), library.with_extension("map"));
    fs::write(&source_file, source)?;
    fs::write(&versions_file, versions)?;
    Command::new(cc)
        .args(["-shared", "-O2", "-Wl,-soname,libgcc_s.so.1", "-Xlinker", "--version-script", "-Xlinker"])
        .args([&versions_file, &source_file, Path::new("-o"), library])
        .run()
}

fn write_script(path: &Path, text: &str) -> Result<()> {
    if !fs::read_to_string(path).is_ok_and(|found| found == text) {
        fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(fs::set_permissions(path, Permissions::from_mode(0o755))?)
}

fn quoted(path: &Path) -> Result<String> {
    let text = path.to_str().with_context(|| format!("{} is not UTF-8", path.display()))?;
    Ok(format!("'{}'", text.replace('\'', r"'\''")))
}
