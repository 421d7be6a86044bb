//! `rocprof`, `rocprofv2` and `rocsys` for a `bin/` that others share. Each becomes the `kernscope` beside
//! it, but gives way to ROCm's own command, so that installing kernscope hides nothing.
//!
//! Rust's start-up code and `Command::exec` would both change how the program takes SIGPIPE.

use std::env;
use std::ffi::{CString, c_char, c_int};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const NAME: &str = env!("CARGO_BIN_NAME");
/// As shells say it.
const CANNOT_RUN: c_int = 127;

#[unsafe(no_mangle)]
unsafe extern "C" fn main(count: c_int, arguments: *mut *const c_char) -> c_int {
    // Whoever gives a path has asked for this very one.
    let is_from_path = env::args_os().next().is_some_and(|called| called == NAME);
    let (program, called) = match is_from_path.then(rocms_own).flatten() {
        Some(theirs) => (theirs.clone(), theirs),
        None => (env::current_exe().unwrap_or_default().with_file_name("kernscope"), NAME.into()),
    };
    let [path, called] =
        [&program, &called].map(|path| CString::new(path.as_os_str().as_bytes()).unwrap_or_default());
    if count > 0 {
        // SAFETY: C's arguments may be changed, and end with a null. Both strings outlive the call.
        unsafe {
            *arguments = called.as_ptr();
            libc::execv(path.as_ptr(), arguments);
        }
    }
    let error = io::Error::last_os_error();
    let _ = writeln!(io::stderr(), "{NAME}: cannot run {}: {error}", program.display());
    CANNOT_RUN
}

fn rocms_own() -> Option<PathBuf> {
    let own = env::current_exe().ok()?;
    let mut commands =
        env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(NAME)).collect::<Vec<_>>();
    commands.retain(|command| {
        command.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    });
    commands.into_iter().find(|command| {
        command.canonicalize().is_ok_and(|file| {
            file != own && !file.ends_with("kernscope") && (is_in_rocm(command) || is_in_rocm(&file))
        })
    })
}

/// Any other command of this name may be a wrapper, such as pyenv's, that leads back to us.
fn is_in_rocm(command: &Path) -> bool {
    let prefix = command.ancestors().nth(2).unwrap_or(command);
    let folders =
        ["lib", "lib64", &format!("lib/{}-linux-gnu", env::consts::ARCH)].map(|lib| prefix.join(lib));
    let mut libraries = folders.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
    libraries.any(|library| library.file_name().as_bytes().starts_with(b"librocprofiler64"))
}
