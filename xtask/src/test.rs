//! `cargo xtask test`: every test that needs no GPU, with all that it needs.

use std::{panic, thread};

use anyhow::Result;

use crate::process::Run;
use crate::python::Environment;
use crate::workspace::Workspace;
use crate::{amd_roctx, browser, conda, debian, dist, hip, portable};

const PACKAGES: &[&str] = &[
    "babeltrace2",
    "build-essential",
    "clblast-tests",
    "clinfo",
    "clpeak",
    debian::OPENCL_HEADERS,
    debian::POCL,
];

/// What reads the packages' CMake and pkg-config files, completions and man pages.
const FOR_PACKAGES: &[&str] = &["cmake", "fish", "groff-base", "pkg-config", "zsh"];

/// The build with OpenBLAS, which is a fraction of the size of that with MKL.
const PYTORCH: &[&str] = &["pytorch=2.13.0=cpu_generic_py311*"];

/// Other people's files that the tests read: `tests/vendor/NAME.txt` is unpacked in `target/vendor/NAME`.
const VENDORED: &[&str] = &["cuda12", "cuda13", "nvml", "perfetto", "rocm-bindings", "triton"];

/// Minor versions of Python 3: each that is supported, and one that is not.
const PYTHONS: std::ops::RangeInclusive<u8> = 9..=15;

/// Many tests mostly wait. More at once would starve those that compare processor times.
const TESTS_AT_ONCE: &str = "2";

pub fn run(workspace: &Workspace, for_pytest: &[&str]) -> Result<()> {
    debian::install("for the tests", PACKAGES)?;
    let environment = thread::scope(|scope| {
        let installing = scope.spawn(|| install_the_rest(workspace));
        let built = dist::build(workspace).and_then(|()| dist::host(workspace).python_module());
        let environment = installing.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
        built.and(environment)
    })?;

    let vendor = workspace.target.join("vendor");
    workspace.cargo().args(["test", "--workspace"]).env("KERNSCOPE_TEST_VENDOR", &vendor).run()?;
    let mut pytest = workspace.command(&environment.python);
    pytest.args(["-m", "pytest", "--numprocesses", TESTS_AT_ONCE, "--dist", "loadfile"]);
    pytest.args(for_pytest).env("KERNSCOPE_TEST_VENDOR", &vendor).run()
}

/// `cargo xtask test-release`: one test at a time, since each keeps every processor busy.
pub fn run_slow(workspace: &Workspace, for_pytest: &[&str]) -> Result<()> {
    debian::install("for the tests", &[PACKAGES, FOR_PACKAGES].concat())?;
    dist::build(workspace)?;
    portable::install_test_systems(workspace)?;
    let mut pytest = workspace.command(python(workspace)?.python);
    pytest.args(["-m", "pytest", "-o", "testpaths=tests/release"]).args(for_pytest);
    pytest.env("KERNSCOPE_TEST_VENDOR", workspace.target.join("vendor")).run()
}

fn python(workspace: &Workspace) -> Result<Environment> {
    Environment::prepare(&workspace.target.join("venv"), &workspace.root.join("tests/requirements.txt"))
}

/// What the tests need and the build does not.
fn install_the_rest(workspace: &Workspace) -> Result<Environment> {
    debian::install("for the tests of packages", FOR_PACKAGES)?;
    optional("HIP", hip::install(workspace, "for the tests of HIP"))?;
    // Debian's PoCL drops its kernels' source lines.
    optional(
        "PoCL 7",
        conda::install(workspace, "pocl7", &["pocl-cpu=7.1"], "for the tests of source lines"),
    )?;
    optional("PyTorch", conda::install(workspace, "torch", PYTORCH, "for the tests of --torch-ops"))?;
    amd_roctx::unpack(workspace)?;
    for minor in PYTHONS {
        let (name, package) = (format!("python3.{minor}"), format!("python=3.{minor}"));
        optional(&name, conda::install(workspace, &name, &[&package], "for the tests of Python's stacks"))?;
    }
    browser::install(workspace)?;
    let tests = workspace.root.join("tests");
    let environment = python(workspace)?;
    let vendor = workspace.target.join("vendor");
    for name in VENDORED {
        environment.unpack(&vendor.join(name), &tests.join(format!("vendor/{name}.txt")))?;
    }
    Ok(environment)
}

/// Outside CI, what could not be installed only makes its tests skip.
fn optional(what: &str, installed: Result<()>) -> Result<()> {
    match installed {
        Err(error) if std::env::var_os("CI").is_none() => {
            eprintln!("xtask: the tests that need {what} will be skipped: {error:#}");
            Ok(())
        }
        result => result,
    }
}
