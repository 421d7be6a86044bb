//! `cargo xtask bench`: the figures that the docs quote and that need no GPU.

use anyhow::{Context, Result};

use crate::process::Run;
use crate::python::Environment;
use crate::workspace::Workspace;
use crate::{amd_roctx, browser, debian, dist, hip};

/// Each name, with what it measures. Its script is `benches/NAME.py`.
const BENCHMARKS: &[(&str, &str)] = &[
    ("launches", "a storm of empty kernels on PoCL"),
    ("dormant", "what a paused recording costs on PoCL and HIP, and while the program is idle"),
    ("ranges", "a recorded ROC-TX push and pop"),
    ("python_ranges", "kernscope.range and its kin in Python, with and without a recording"),
    ("callbacks", "a ROC-TX push and pop with no tracer and with a ROCTracer callback"),
    ("hip", "a HIP call with an activity record, on the real runtime"),
    ("sessions", "a ROCProfiler session of dispatch timestamps on PoCL, beside a recording"),
    ("finish", "from the program's exit to a readable capture"),
    ("size", "bytes for each event at rest"),
    ("memory", "peak memory at 1 and 10 million kernels"),
    ("flight", "memory, disk and totals of a flight recording, over 20 minutes of launch storm"),
    ("noise", "false alarms and misses of diff on PoCL"),
    ("report", "a report on 10 million events, beside DuckDB"),
    ("foreign", "the report of eight PyTorch ranks, beside Holistic Trace Analysis"),
    ("huge", "the report of one PyTorch trace of 5 GB"),
    ("ranks", "the report of 1,024 ranks, on one machine and on Dask's workers"),
    ("view", "the viewer's first picture, its pans and zooms, and its memory"),
    ("dump", "show_kernel_debug_data against copying its output"),
];

/// They take too long for a run of all.
const ONLY_BY_NAME: &[&str] = &["flight"];

pub fn run(workspace: &Workspace, names: &[&str]) -> Result<()> {
    let chosen: Vec<_> = match names {
        [] => BENCHMARKS.iter().copied().filter(|(name, _)| !ONLY_BY_NAME.contains(name)).collect(),
        _ => names.iter().map(|name| find(name)).collect::<Result<_>>()?,
    };
    debian::install("for the benchmarks", &["python3", debian::OPENCL_HEADERS, debian::POCL])?;
    amd_roctx::unpack(workspace)?;
    if chosen.iter().any(|(name, _)| matches!(*name, "hip" | "dormant")) {
        hip::install(workspace, "for the benchmark of HIP")?;
    }
    if chosen.iter().any(|(name, _)| *name == "view") {
        browser::install(workspace)?;
        let tests = workspace.root.join("tests");
        Environment::prepare(&workspace.target.join("venv"), &tests.join("requirements.txt"))?
            .unpack(&workspace.target.join("vendor/perfetto"), &tests.join("vendor/perfetto.txt"))?;
    }
    if chosen.iter().any(|(name, _)| matches!(*name, "python_ranges" | "ranks")) {
        Environment::prepare(&workspace.target.join("venv"), &workspace.root.join("tests/requirements.txt"))?;
    }
    dist::build(workspace)?;
    for (name, subject) in chosen {
        println!("\n{name}: {subject}");
        workspace.command("python3").arg(format!("benches/{name}.py")).run()?;
    }
    Ok(())
}

fn find(name: &str) -> Result<(&'static str, &'static str)> {
    BENCHMARKS.iter().copied().find(|(known, _)| *known == name).with_context(|| {
        let known: Vec<&str> = BENCHMARKS.iter().map(|(known, _)| *known).collect();
        format!("there is no benchmark `{name}`; choose from {}", known.join(", "))
    })
}
