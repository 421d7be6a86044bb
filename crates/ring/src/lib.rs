//! The contract between a traced process and the recorder.
//!
//! ```text
//!  one sealed memfd for each process
//! ┌─────────┬──────────────┬─────────┬─────────┬─────┬───────────┐
//! │ Control │ chunk states │ chunk 0 │ chunk 1 │ ... │ chunk 511 │
//! └─────────┴──────────────┴─────────┴─────────┴─────┴───────────┘
//! ```
//!
//! A thread borrows a chunk, appends records and publishes after each, so a kill loses nothing that
//! was written. The recorder reads behind it and gives chunks back. Neither side ever waits for the
//! other here: the worst outcome is a write that finds no room.
//!
//! Both sides come from one build, so nothing in this crate is a stable interface; [`handover`]
//! refuses a peer of another [`VERSION`].

mod chunks;
pub mod clock;
mod control;
pub mod forks;
pub mod forward;
pub mod framework;
pub mod handover;
pub mod linkage;
pub mod loaded;
mod mapping;
pub mod measured;
mod reader;
pub mod record;
mod writer;

pub use chunks::{Chunks, Frame, Geometry, Word};
pub use control::{Control, Farewell, Request};
pub use mapping::Ring;
pub use reader::{Drained, Reader};
pub use writer::Writer;

/// Raise it on any change to a layout in this crate.
pub const VERSION: u32 = 3;
