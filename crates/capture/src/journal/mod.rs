//! The journal: one append-only file for each segment, made of frames that are each whole or ignored.
//!
//! ```text
//! frame    "KSJ1", payload length (u32), CRC-32 of the payload (u32), payload
//! payload  id of the first new string, count of strings, each string (length, UTF-8), sections
//! section  table * 2 + provisional, cells in a row, length, rows
//! row      mask of the cells that differ from the row before, the zigzag difference of each
//! ```
//!
//! Integers of no stated size are varints. Every section starts from a row of zeros, so a frame that is lost
//! takes only its own rows and strings with it.

mod decode;
mod encode;

pub use decode::{Fault, Segment, decode};
pub use encode::{Batch, Strings, encode_frame};

pub const MAGIC: &[u8; 4] = b"KSJ1";
const HEADER_BYTES: usize = 12;
