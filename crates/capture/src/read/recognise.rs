//! Telling a capture from any other folder, by its content.

use std::path::Path;

use crate::metadata::{Document, Manifest, Marker, RecorderRecord};
use crate::table_file::Seal;
use crate::{files, journal, layout};

/// Whether `path` is a capture or one of its process folders, of any version, even a damaged one.
pub fn is_capture(path: &Path) -> bool {
    is_root(path) || is_process_folder(path)
}

pub fn is_root(path: &Path) -> bool {
    let belongs = |name: &String| match layout::recorder_of(name) {
        Some(_) => RecorderRecord::is_at(&path.join(name)),
        None => layout::parse_process_name(name).is_some() && is_process_folder(&path.join(name)),
    };
    Marker::is_at(&path.join(layout::MARKER))
        || files::list(path).is_ok_and(|names| names.iter().any(belongs))
}

pub fn is_process_folder(path: &Path) -> bool {
    let holds_rows = |name: &String| {
        let file = path.join(name);
        layout::segment_of(name).is_some()
            && (matches!(Seal::read(&file), Ok(Some(_)))
                || files::read_head(&file, journal::MAGIC.len()).is_ok_and(|head| head == journal::MAGIC))
    };
    Manifest::is_at(&path.join(layout::MANIFEST))
        || files::list(path).is_ok_and(|names| names.iter().any(holds_rows))
}
