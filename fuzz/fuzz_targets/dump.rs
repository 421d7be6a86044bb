#![no_main]

#[allow(dead_code, reason = "each target uses its own part")]
#[path = "../../crates/dump/tests/properties/exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| exercise::dump(bytes));
