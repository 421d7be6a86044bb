//! Kernel debug dumps in Ascend's formats: what `printf`, `DumpTensor`, `assert` and `PrintTimeStamp`
//! wrote from inside a kernel.
//!
//! [`Inputs`] finds the files and [`Dump`] hands their records to a [`Visitor`]. A reader never gives
//! up on a file: what it cannot use becomes a [`Note`], and it goes on with the next whole record.
//! Tensor data stays in the file until someone asks for it, so memory does not follow the input's size.

#![forbid(unsafe_code)]

pub mod compare;
pub mod config;
mod dtype;
mod inputs;
pub mod intervals;
mod kinds;
pub mod limits;
pub mod npy;
mod occurrences;
mod payload;
mod printf;
mod read;
mod record;
mod source;
mod summary;
mod tensor;
pub mod text;
pub mod unpack;
pub mod write;

pub use dtype::{Dtype, Number};
pub use inputs::{InputFile, Inputs};
pub use kinds::Kinds;
pub use occurrences::{Occurrences, Step, Steps};
pub use read::Dump;
pub use record::{
    Body, Container, CoreKind, Launch, Message, Meta, Note, Position, Record, Severity, Stream, TensorRecord,
    Thread, Timestamp, Visitor,
};
pub use summary::Summary;
pub use tensor::Tensor;
