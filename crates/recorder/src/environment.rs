//! The variables that make each runtime load us.

use std::env::var_os;
use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use kernscope_model::Note;
use kernscope_ring::clock::TickSource;
use kernscope_ring::linkage;

use crate::Options;
use crate::prefix::{CORE, PRELOADED, prefix};
use crate::rendezvous::{Rendezvous, listable_path};

/// With `-g` alone, PoCL 3.1 describes calls of built-ins in a way that LLVM rejects on standard error.
/// DWARF 3 has no such descriptions. PoCL passes that option on only after a tab; later versions ignore it there.
const POCL_LINE_TABLES: &str = "-g -DKERNSCOPE_LINE_TABLES\t-dwarf-version=3";

fn os(name: &CStr) -> &OsStr {
    OsStr::from_bytes(name.to_bytes())
}

fn joined(parts: impl IntoIterator<Item = Option<OsString>>) -> OsString {
    parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(OsStr::new(":"))
}

/// Gives notes on what it had to override.
pub fn prepare(
    command: &mut Command,
    options: &Options,
    rendezvous: &Rendezvous,
    ticks: TickSource,
) -> Result<Vec<Note>> {
    let libraries = listable_path(&prefix()?.join("lib"))?;
    let core = libraries.join(CORE);
    command
        .env(os(linkage::SOCKET_VARIABLE), rendezvous.socket())
        .env(os(linkage::PAUSE_FILE_VARIABLE), rendezvous.pause_file())
        .env(os(linkage::CORE_VARIABLE), &core)
        .env(os(linkage::CLOCK_VARIABLE), ticks.name());
    let flags = [
        (linkage::ALL_CALLS_VARIABLE, options.all_calls),
        (linkage::PROGRAM_WINDOWS_VARIABLE, options.program_windows),
    ];
    for (name, is_set) in flags {
        if is_set {
            command.env(os(name), "1")
        } else {
            command.env_remove(os(name))
        };
    }
    if options.python.is_empty() {
        command.env_remove(os(linkage::PYTHON_VARIABLE))
    } else {
        command.env(os(linkage::PYTHON_VARIABLE), options.python.join(","))
    };
    let (request, spool) = (os(linkage::MEASURE_VARIABLE), os(linkage::SPOOL_VARIABLE));
    if options.measure.is_empty() {
        command.env_remove(request).env_remove(spool)
    } else {
        command.env(request, options.measure.to_text()?).env(spool, rendezvous.spool())
    };
    let notes = inject(command, core);

    if options.measure.pc_sampling {
        // PoCL then gives its kernels line tables, and keeps the source files that those name.
        let flags = [var_os("POCL_EXTRA_BUILD_FLAGS"), Some(POCL_LINE_TABLES.into())].into_iter().flatten();
        command.env("POCL_EXTRA_BUILD_FLAGS", flags.collect::<Vec<_>>().join(OsStr::new(" ")));
        let keep = "POCL_LEAVE_KERNEL_COMPILER_TEMP_FILES";
        command.env(keep, var_os(keep).unwrap_or("1".into()));
    }

    if options.preload {
        preload(command, &libraries, &[]);
    }
    Ok(notes)
}

fn preload(command: &mut Command, libraries: &Path, tools: &[&str]) {
    let ours = PRELOADED.iter().chain(tools).map(|name| Some(libraries.join(name).into()));
    command.env("LD_PRELOAD", joined([var_os("LD_PRELOAD")].into_iter().chain(ours)));
    // AddressSanitizer otherwise refuses to start unless it is loaded first.
    command.env("ASAN_OPTIONS", joined([var_os("ASAN_OPTIONS"), Some("verify_asan_link_order=0".into())]));
}

/// Loads `tools`, which are paths under `lib/`, into a program that has no recorder.
pub fn prepare_tools(command: &mut Command, tools: &[&str]) -> Result<()> {
    let libraries = listable_path(&prefix()?.join("lib"))?;
    for tool in tools.iter().map(|tool| libraries.join(tool)) {
        ensure!(tool.is_file(), "{} is missing; install kernscope again", tool.display());
    }
    preload(command, &libraries, tools);
    prepare_unrecorded(command)
}

/// Has each runtime load us with no recorder, not even one that is recording this process.
pub fn prepare_unrecorded(command: &mut Command) -> Result<()> {
    let core = listable_path(&prefix()?.join("lib"))?.join(CORE);
    command.env_remove(os(linkage::SOCKET_VARIABLE)).env(os(linkage::CORE_VARIABLE), &core);
    inject(command, core);
    Ok(())
}

fn inject(command: &mut Command, core: PathBuf) -> Vec<Note> {
    let mut notes = Vec::new();
    for name in ["CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"] {
        if let Some(other) =
            var_os(name).filter(|other| !other.is_empty() && !Path::new(other).ends_with(CORE))
        {
            let text = format!("{name} takes one library, so {} was not loaded", other.display());
            notes.push(Note { text, incomplete: false });
        }
        command.env(name, &core);
    }
    // HSA's list has spaces between its entries. AMD's own builds ignore it once rocprofiler-sdk is in use.
    let tools = var_os("HSA_TOOLS_LIB").unwrap_or_default();
    let others = tools.as_bytes().split(|&byte| byte == b' ').map(OsStr::from_bytes);
    let others = others.filter(|tool| !tool.is_empty() && !Path::new(tool).ends_with(CORE));
    let tools = [core.as_os_str()].into_iter().chain(others).collect::<Vec<_>>().join(OsStr::new(" "));
    command.env("HSA_TOOLS_LIB", tools).env("HSA_TOOLS_ROCPROFILER_V1_TOOLS", "1");
    // First, because ocl-icd 2.3.1 cuts the list to one entry for child processes. An outer recording's is left out.
    let layers = var_os("OPENCL_LAYERS").unwrap_or_default();
    let others = std::env::split_paths(&layers).filter(|layer| !layer.ends_with(CORE));
    command.env("OPENCL_LAYERS", joined([core].into_iter().chain(others).map(|layer| Some(layer.into()))));
    notes
}

/// Sends the program's kernel dumps to `folder`, or leaves them to its own configuration.
pub fn direct_dumps(command: &mut Command, kinds: Option<&str>, folder: &Path) {
    let (kinds_name, folder_name) = (os(linkage::DUMP_KINDS_VARIABLE), os(linkage::DUMP_FOLDER_VARIABLE));
    // The program may change its working folder.
    let folder = std::path::absolute(folder).unwrap_or(folder.into());
    match kinds {
        Some(kinds) => command.env(kinds_name, kinds).env(folder_name, folder),
        None => command.env_remove(kinds_name).env_remove(folder_name),
    };
}
