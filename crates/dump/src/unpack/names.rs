//! The paths of one stream's output. A dump contributes only numbers to them, so it cannot steer a write.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::{Container, CoreKind, InputFile, Stream, Thread};

pub struct Names {
    /// The core's folder.
    pub folder: PathBuf,
    core: u32,
    /// `asc_kernel_data_<kind>_<core>`
    prefix: OsString,
    workspace: bool,
    pub has_thread_files: bool,
}

impl Names {
    pub fn new(tree: &Path, file: &InputFile, stream: &Stream) -> Self {
        let core = stream.core.to_string();
        let from_header = (stream.kind.map_or("fifo", CoreKind::name).as_ref(), core.as_ref());
        let fifo = matches!(stream.container, Container::Fifo { .. });
        let (kind, number) = file.kind_and_core().filter(|_| fifo).unwrap_or(from_header);
        Self {
            folder: tree.join(&core),
            core: stream.core,
            prefix: ["asc_kernel_data".as_ref(), kind, number].join("_".as_ref()),
            workspace: !fifo,
            has_thread_files: kind == "simt",
        }
    }

    /// A workspace has a folder for each label.
    pub fn label_folder(&self, label: u32) -> Option<PathBuf> {
        self.workspace.then(|| self.folder.join(format!("index_{label}")))
    }

    pub fn tensor(&self, label: u32, repeat: u64, extension: &str) -> PathBuf {
        let end = format!("_index_{label}_loop_{repeat}.{extension}");
        match self.label_folder(label) {
            Some(folder) => folder.join(format!("core_{}{end}", self.core)),
            None => self.prefixed(end),
        }
    }

    pub fn timestamps(&self) -> PathBuf {
        self.folder.join(format!("time_stamp_core_{}.csv", self.core))
    }

    pub fn thread(&self, Thread { block: [a, b, c], index: [x, y, z] }: Thread, with_block: bool) -> PathBuf {
        let block = if with_block { format!("_block_{a}_{b}_{c}") } else { String::new() };
        self.prefixed(format!("{block}_thread_{x}_{y}_{z}.txt"))
    }

    fn prefixed(&self, end: String) -> PathBuf {
        let mut name = self.prefix.clone();
        name.push(end);
        self.folder.join(name)
    }
}
