//! One table of one segment as a Parquet file: one row group, one data page for each column.

mod encodings;
mod pages;
mod read;
mod seal;
mod write;

pub use read::decode;
pub use seal::Seal;
pub use write::encode;

#[cfg(test)]
mod tests;
