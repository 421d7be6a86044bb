//! Reading a capture, which may be damaged or still being written.

mod merge;
mod open;
mod recognise;
mod scan;

pub use open::{LiveRecorder, live_recorders, open, open_process, open_with_folders};
pub use recognise::{is_capture, is_process_folder};
