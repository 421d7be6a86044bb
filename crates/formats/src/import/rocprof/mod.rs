//! AMD's rocprof, v1 to v3. Its CSV files, databases and v3's JSON hold the same few tables, so each of them
//! is turned into the rows of [`columns`], which [`rows`] turns into events. v1's JSON is a Chrome trace.

mod columns;
pub mod csv;
pub mod database;
pub mod json;
mod rows;

pub use columns::Layout;
