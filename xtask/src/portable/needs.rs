//! What a build needs of the system that it runs on, read from its symbols.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use object::elf::{DT_NEEDED, ELFMAG};
use object::read::elf::{ElfFile64, Sym};
use object::{Architecture, Endianness, Object};

use super::{Arch, GLIBC};

/// Every system has them. Anything else is opened at run time, if it is there.
const SYSTEM_LIBRARIES: [&str; 9] = [
    "ld-linux-aarch64.so.1",
    "ld-linux-x86-64.so.2",
    "libc.so.6",
    "libdl.so.2",
    "libgcc_s.so.1",
    "libm.so.6",
    "libpthread.so.0",
    "librt.so.1",
    "libutil.so.1",
];
/// The newest symbol version of each family. RHEL 8's `libgcc_s` ends at this one.
const NEWEST: [(&str, &str); 2] = [("GLIBC_", GLIBC), ("GCC_", "7.0.0")];
/// The interpreter gives these to the wheel's native module.
const FROM_PYTHON: [&str; 2] = ["Py", "_Py"];

/// Fails unless each ELF file at or under `path` is for `arch`, and would load on the oldest system.
pub fn check(path: &Path, arch: Arch) -> Result<()> {
    let files = files(path)?;
    let ours: BTreeSet<_> = files.iter().filter_map(|file| file.file_name()?.to_str()).collect();
    let (mut checked, mut lines) = (0, String::new());
    for file in files.iter().filter(|file| !file.is_symlink()) {
        let unreadable = || format!("cannot read {}", file.display());
        let content = fs::read(file).with_context(unreadable)?;
        if content.starts_with(&ELFMAG) {
            checked += 1;
            let faults = faults(&content, arch, &ours).with_context(unreadable)?;
            lines.extend(faults.iter().map(|fault| format!("\n  {} {fault}", file.display())));
        }
    }
    ensure!(checked > 0, "{} holds no program or library to check", path.display());
    ensure!(lines.is_empty(), "this build would not run on every {arch} system with glibc {GLIBC}:{lines}");
    Ok(())
}

fn files(path: &Path) -> Result<Vec<PathBuf>> {
    if path.is_symlink() || !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(path).with_context(|| format!("cannot list {}", path.display()))? {
        found.extend(files(&entry?.path())?);
    }
    found.sort();
    Ok(found)
}

fn faults(content: &[u8], arch: Arch, ours: &BTreeSet<&str>) -> Result<BTreeSet<String>> {
    let elf = ElfFile64::<Endianness>::parse(content)?;
    let (endian, sections, symbols) = (elf.endian(), elf.elf_section_table(), elf.elf_dynamic_symbol_table());
    let mut faults = BTreeSet::new();

    let wanted = match arch {
        Arch::X86_64 => Architecture::X86_64,
        Arch::Aarch64 => Architecture::Aarch64,
    };
    if elf.architecture() != wanted {
        faults.insert(format!("is for {:?}", elf.architecture()));
    }

    let dynamic = sections.dynamic_table(endian, content)?;
    for entry in dynamic.iter().filter(|entry| entry.tag == DT_NEEDED) {
        let library = str::from_utf8(dynamic.string(entry)?)?;
        if !SYSTEM_LIBRARIES.contains(&library) && !ours.contains(library) {
            faults.insert(format!("needs the library {library}"));
        }
    }

    let versions = sections.versions(endian, content)?.unwrap_or_default();
    let mut imports = Vec::new();
    for (index, symbol) in symbols.enumerate().skip(1) {
        let name = str::from_utf8(symbols.symbol_name(endian, symbol)?)?;
        match versions.version(versions.version_index(endian, index).index())? {
            Some(version) => imports.push((version.name(), name)),
            // A shared library may link with a function that the oldest glibc lacks, and then fail to load.
            None if symbol.is_undefined(endian)
                && !symbol.is_weak()
                && !FROM_PYTHON.iter().any(|prefix| name.starts_with(prefix)) =>
            {
                faults.insert(format!("needs {name}, which none of its libraries gave it"));
            }
            None => {}
        }
    }

    // Some versions, such as GLIBC_ABI_DT_RELR, are needed with no symbol.
    if let Some((mut libraries, strings)) = sections.gnu_verneed(endian, content)? {
        let strings = sections.strings(endian, content, strings)?;
        while let Some((_, mut needed)) = libraries.next()? {
            while let Some(version) = needed.next()? {
                let version = str::from_utf8(version.name(endian, strings)?)?;
                if is_too_new(version) {
                    let users = imports.iter().filter(|(of, _)| *of == version.as_bytes());
                    let users: String = users.map(|(_, name)| format!(", for {name}")).collect();
                    faults.insert(format!("needs {version}{users}"));
                }
            }
        }
    }
    Ok(faults)
}

fn is_too_new(version: &str) -> bool {
    let numbers = |text: &str| text.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u32>>>();
    NEWEST.iter().any(|(family, newest)| {
        version
            .strip_prefix(family)
            .is_some_and(|own| numbers(own).is_none_or(|own| Some(own) > numbers(newest)))
    })
}

#[test]
fn versions_are_compared_as_numbers() {
    for old in ["GLIBC_2.2.5", "GLIBC_2.3", "GLIBC_2.9", "GLIBC_2.28", "GCC_4.2.0", "ROCTX_4.1"] {
        assert!(!is_too_new(old), "{old}");
    }
    for new in ["GLIBC_2.29", "GLIBC_2.100", "GLIBC_3.0", "GLIBC_PRIVATE", "GLIBC_ABI_DT_RELR", "GCC_12.0.0"]
    {
        assert!(is_too_new(new), "{new}");
    }
}

#[test]
fn a_library_that_an_old_system_could_not_load_fails_the_check() {
    use std::process::Command;

    use crate::process::Run;

    let host = Arch::host().unwrap();
    let outcome = |source: &str, flags: &[&str], arch| {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("it.c"), source).unwrap();
        let mut compiler = Command::new("cc");
        compiler.current_dir(&folder).args(["-shared", "-fPIC", "it.c", "-o", "libit.so"]);
        compiler.args(flags).run().unwrap();
        check(folder.path(), arch).map_or_else(|error| error.to_string(), |()| "passes".into())
    };
    let calling = |name| format!("int {name}(void); int it(void) {{ return {name}(); }}");

    assert_eq!(outcome(&calling("getpid"), &[], host), "passes");
    assert_eq!(outcome(&calling("Py_IsInitialized"), &[], host), "passes");
    // On a system that is itself too old to have it, it has no version.
    let too_new = outcome(&calling("gettid"), &[], host);
    assert!(
        too_new.ends_with("needs GLIBC_2.30, for gettid") || too_new.contains("needs gettid"),
        "{too_new}"
    );
    assert!(outcome(&calling("gettid"), &["-nostdlib"], host).contains("libit.so needs gettid, which none"));
    assert!(outcome("", &["-Wl,--no-as-needed", "-lresolv"], host).ends_with("the library libresolv.so.2"));
    let other = Arch::ALL.into_iter().find(|&arch| arch != host).unwrap();
    assert!(outcome("", &[], other).contains("libit.so is for"));
    assert!(outcome("", &["-fsyntax-only"], host).contains("no program or library"));
}
