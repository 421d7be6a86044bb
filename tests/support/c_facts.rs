//! Holds what we assume of a vendor's interface against its real header, with the C compiler as judge.

use std::io::Write;
use std::process::{Command, Stdio};

/// `facts` are constant C++ expressions, each of which must be true after `preamble`.
pub fn assert_all(flags: &[String], preamble: &str, facts: &[String]) {
    let mut source = format!("#include <cstddef>\n{preamble}\n");
    for fact in facts {
        source += &format!("static_assert({fact}, {fact:?});\n");
    }
    let mut compiler = Command::new("c++")
        .args(["-fsyntax-only", "-w", "-x", "c++", "-"])
        .args(flags)
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("a C++ compiler");
    compiler.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let output = compiler.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Where `cargo xtask test` has installed vendors' packages. Without it a test skips, but not in CI.
pub fn vendor_folder() -> Option<String> {
    let folder = std::env::var("KERNSCOPE_TEST_VENDOR").ok();
    if folder.is_none() {
        assert!(std::env::var_os("CI").is_none(), "run the tests with `cargo xtask test`");
        eprintln!("skipped: `cargo xtask test` installs the headers that this test needs");
    }
    folder
}
