//! JSON as profilers leave it: too large to hold, cut short, or not quite valid.

mod parser;
mod stream;
mod value;

pub use parser::{Fault, Parser};
pub use stream::{Record, Stream};
pub use value::Value;
