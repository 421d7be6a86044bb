//! What a run has shown of itself, and so why it may have recorded no device work.

use std::collections::BTreeSet;

use kernscope_ring::record::runtime;

use crate::unmatched::Outcome;

/// What was seen of one process, or of several.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    /// A bit for each runtime that loaded its back end.
    pub runtimes: u32,
    /// It launched device work, or a note already says why none was recorded.
    pub needs_no_reason: bool,
    pub had_device_work: bool,
    pub had_operators: bool,
    pub measured: Outcome,
}

#[derive(Default)]
pub struct Evidence {
    /// Runtime libraries that exiting processes had loaded.
    pub libraries: BTreeSet<String>,
    pub seen: Seen,
    /// What was said about the whole job.
    pub notes: Vec<String>,
    pub ever_recording: bool,
    pub program_windows: bool,
    pub scheduled: bool,
    pub preloaded: bool,
}

impl Evidence {
    pub fn add(&mut self, seen: Seen) {
        self.seen.runtimes |= seen.runtimes;
        self.seen.needs_no_reason |= seen.needs_no_reason;
        self.seen.had_device_work |= seen.had_device_work;
        self.seen.had_operators |= seen.had_operators;
        self.seen.measured.merge(seen.measured, u64::saturating_add);
    }

    fn started(&self, runtime: u16) -> bool {
        self.seen.runtimes & 1 << runtime != 0
    }

    fn library(&self, prefix: &str) -> Option<&String> {
        self.libraries
            .iter()
            .find(|path| path.rsplit('/').next().is_some_and(|name| name.starts_with(prefix)))
    }

    pub fn why_no_device_work(&self) -> Option<String> {
        (!self.seen.needs_no_reason)
            .then(|| format!("no device work was recorded: {}", self.likeliest_cause()))
    }

    /// For a run that asked for them.
    pub fn why_no_operators(&self) -> Option<String> {
        let cause = match self.preloaded {
            true => "no process ran one through a libtorch_cpu.so that kernscope can read",
            false => "with --no-preload, PyTorch must be imported before the device's runtime starts",
        };
        (self.seen.had_device_work && !self.seen.had_operators)
            .then(|| format!("--torch-ops recorded no operator: {cause}"))
    }

    fn likeliest_cause(&self) -> String {
        if !self.ever_recording && self.program_windows {
            "the program launched nothing between cudaProfilerStart and cudaProfilerStop, or never called them".into()
        } else if !self.ever_recording && self.scheduled {
            "the program ended before the first window, which comes one to two intervals in; shorten --every"
                .into()
        } else if !self.ever_recording {
            "recording was paused throughout; `kernscope start CAPTURE` turns it on while the program runs"
                .into()
        } else if let Some(loader) = self.library("libOpenCL").filter(|_| !self.started(runtime::OPENCL)) {
            format!(
                "the program loaded {loader}, but our OpenCL layer never started: either it made no OpenCL call, \
                 or that loader ignores OPENCL_LAYERS (the CUDA toolkit's does; put ocl-icd's folder first in \
                 LD_LIBRARY_PATH)"
            )
        } else if self.seen.runtimes != 0 {
            let names = [(runtime::OPENCL, "OpenCL"), (runtime::HIP, "HIP or HSA")];
            let name = names.iter().find(|known| self.started(known.0)).map_or("CUDA", |known| known.1);
            format!("the program started {name}, but launched nothing on a device while recording was on")
        } else if self.library("libamdhip64").is_some() {
            "the program loaded HIP but did not start it, or found no AMD driver; `kernscope doctor` checks HIP here"
                .into()
        } else if self.library("libcuda.so").is_some() {
            "the program loaded the CUDA driver but did not start it, found no GPU, or could not be traced; \
             `kernscope doctor` checks CUDA here"
                .into()
        } else if self.library("libcudart").is_some() {
            "the program uses CUDA but never loaded NVIDIA's driver; `kernscope doctor` checks CUDA here"
                .into()
        } else {
            let doubt = if self.preloaded { "was seen to load" } else { "started" };
            format!(
                "no process {doubt} CUDA, HIP or OpenCL: either the program ended before that, or it passed \
                 through a cleared environment (sudo, ssh, a container), and `kernscope record` must run inside that"
            )
        }
    }
}
