//! `cargo install` copies only programs, so a release build carries the libraries and headers within it.
//! `cargo xtask dist` lays them out beside it instead, and turns the feature off.

use std::env;
use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let code = String::from("None");
    #[cfg(feature = "self-contained")]
    let code = if env::var("PROFILE").is_ok_and(|profile| profile == "release")
        && env::var_os("CLIPPY_ARGS").is_none()
    {
        kernscope_layout::carried::build(&out)
            .unwrap_or_else(|error| panic!("cannot build the libraries: {error:#}"))
    } else {
        code
    };
    std::fs::write(out.join("carried.rs"), code).expect("OUT_DIR can be written");
}
