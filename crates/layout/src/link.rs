//! From static libraries to shared ones.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::Build;
use crate::cargo::Artifacts;
use crate::contents::Library;
use crate::files::{link_name, refresh};
use crate::process::Run;

/// Each library calls `above`, which is in the folder above `lib`.
pub fn link_into(
    build: &Build,
    lib: &Path,
    libraries: &[Library],
    artifacts: &Artifacts,
    above: Option<&Path>,
) -> Result<()> {
    // The linker's flags are in this file, so it is an input too. So is a script that stands for the linker.
    let recipe = build.sources.join(file!());
    let script = Some(Path::new(&build.toolchain.linker[0])).filter(|linker| linker.is_absolute());
    for library in libraries {
        let folder = build.sources.join(library.folder);
        let archive = artifacts
            .file(&folder, ".a")
            .with_context(|| format!("{} is not a staticlib in {}", library.package, library.folder))?;
        let exports = folder.join("exports.map");
        refresh(
            &lib.join(library.soname),
            &[&archive, &exports, &recipe, script.unwrap_or(&recipe)],
            |output| link(build, library, &archive, &exports, above, output),
        )?;
        library.aliases.iter().try_for_each(|alias| link_name(&lib.join(alias), library.soname))?;
    }
    Ok(())
}

fn link(
    build: &Build,
    library: &Library,
    archive: &Path,
    exports: &Path,
    above: Option<&Path>,
    output: &Path,
) -> Result<()> {
    let mut linker = build.toolchain.linker();
    if let Some(above) = above {
        linker.arg("-Wl,--no-as-needed,--disable-new-dtags,-rpath,$ORIGIN/..").arg(above);
    }
    for alias in library.introduces {
        // The linker records a dependency's soname, so it is shown an empty library with the alias for one.
        let empty = build.toolchain.target_folder.join("injected").join(alias);
        fs::create_dir_all(build.toolchain.target_folder.join("injected"))?;
        build
            .toolchain
            .linker()
            .args(["-shared", "-xc", "/dev/null", &format!("-Wl,-soname,{alias}"), "-o"])
            .arg(&empty)
            .run()?;
        linker.arg("-Wl,--no-as-needed,--disable-new-dtags,-rpath,$ORIGIN").arg(empty);
    }
    linker
        .args(["-shared", "-s", "-o"])
        .arg(output)
        .arg(format!("-Wl,-soname,{}", library.soname))
        .args(["-Xlinker", "--version-script", "-Xlinker"])
        .arg(exports)
        // Loaders unload their plug-ins while our exit handlers and helper thread still need the code.
        .arg("-Wl,-z,nodelete")
        .arg("-Wl,-z,defs,-z,relro,-z,now,-z,noexecstack,--gc-sections,--whole-archive")
        .arg(archive)
        .args(["-Wl,--no-whole-archive,--as-needed", "-lgcc_s", "-lpthread", "-ldl", "-lm"])
        .run()
}
