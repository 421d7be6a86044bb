//! Puts files into a folder that others share, and takes them out again, without touching anyone else's.

mod paths;
mod receipt;
pub mod rocm;
mod site;
mod tree;

pub use site::Site;
pub use tree::{Entry, Tree};
