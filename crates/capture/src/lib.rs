//! The stored format: a folder for each process, whose events go first to a checksummed journal and then to
//! Parquet. `docs/capture-format.md` specifies it.
//!
//! ```
//! use std::ops::ControlFlow;
//! use kernscope_capture::{CaptureWriter, Claim};
//! use kernscope_model::{Event, Interval, Kernel, Process, Table};
//!
//! # let scratch = tempfile::tempdir()?;
//! # let path = scratch.path().join("run.kscope");
//! let capture = CaptureWriter::claim(&path, Claim::default())?;
//! let process = Process { host: kernscope_capture::host_name(), pid: 42, ..Process::default() };
//! let mut writer = capture.add_process(&process);
//! let name = writer.intern("saxpy");
//! let time = Interval::new(1_000, 3_500);
//! writer.append(&Event::Kernel(Kernel { time, name, symbol: name, ..Kernel::default() }));
//! writer.finish(&process, &[]);
//! capture.close();
//!
//! let mut busy_ns = 0;
//! let damage = kernscope_capture::open(&path)?.processes[0].scan(Table::ALL, &mut |event, _names| {
//!     busy_ns += event.time().duration();
//!     ControlFlow::Continue(())
//! });
//! assert_eq!((busy_ns, damage), (2_500, vec![]));
//! # anyhow::Ok(())
//! ```
#![forbid(unsafe_code)]

mod code_objects;
mod columns;
mod files;
mod flight;
mod journal;
mod layout;
mod liveness;
mod metadata;
mod read;
mod schema;
mod table_file;
mod varint;
mod write;

pub use code_objects::{code_object_id, stored_code_objects};
pub use flight::{Evictor, JobAlarm, KeepLast};
pub use layout::DUMPS;
pub use liveness::host_name;
pub use metadata::{ClockAnchor, FORMAT_VERSION};
pub use read::{
    LiveRecorder, is_capture, is_process_folder, live_recorders, open, open_process, open_with_folders,
};
pub use write::{CaptureWriter, Claim, Closed, Limits, ProcessWriter};
