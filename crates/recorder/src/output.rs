//! Choosing and claiming the capture's folder.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use kernscope_capture::{CaptureWriter, Claim};

/// Runs that start in the same second get a number each.
const MOST_NAMESAKES: u32 = 100;

pub fn claim(output: Option<&Path>, program: &OsStr, claim: Claim) -> Result<(PathBuf, CaptureWriter)> {
    if let Some(path) = output {
        return Ok((path.into(), CaptureWriter::claim(path, claim)?));
    }
    let name = Path::new(program).file_name().unwrap_or(OsStr::new("program")).to_string_lossy();
    let stem = format!("{}-{}", name.chars().take(48).collect::<String>(), local_time());
    let mut path = PathBuf::from(format!("{stem}.kscope"));
    let mut number = 1;
    loop {
        number += 1;
        match CaptureWriter::claim(&path, Claim { force: false, ..claim.clone() }) {
            Ok(capture) => return Ok((path, capture)),
            Err(error) if number > MOST_NAMESAKES || path.symlink_metadata().is_err() => return Err(error),
            Err(_) => path = format!("{stem}.{number}.kscope").into(),
        }
    }
}

fn local_time() -> String {
    let mut text = [0u8; 32];
    // SAFETY: zeros are a valid `tm`, and the length is the buffer's.
    let length = unsafe {
        let mut time = std::mem::zeroed();
        libc::localtime_r(&libc::time(std::ptr::null_mut()), &mut time);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), c"%Y%m%d-%H%M%S".as_ptr(), &time)
    };
    String::from_utf8_lossy(&text[..length]).into()
}
