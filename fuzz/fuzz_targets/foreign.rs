#![no_main]

#[path = "../../crates/formats/tests/import/exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| exercise::any_file(bytes));
