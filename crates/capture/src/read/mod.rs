//! Reading a capture, which may be damaged or still being written.

mod held;
mod merge;
mod open;
mod recognise;
mod scan;
mod store;

pub use open::{LiveRecorder, live_recorders, open, open_process, open_with_folders};
pub use recognise::{is_capture, is_process_folder};
pub use store::visit_segments;
