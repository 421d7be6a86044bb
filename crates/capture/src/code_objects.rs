//! Kernels' binaries, each stored once for all processes under the SHA-256 of its content.

use std::path::{Path, PathBuf};
use std::{fs, io};

use sha2::{Digest, Sha256};

use crate::{files, layout};

const ID_DIGITS: usize = 32;

/// The first 32 digits of what `sha256sum` prints.
pub fn code_object_id(content: &[u8]) -> String {
    Sha256::digest(content)[..ID_DIGITS / 2].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The files of the code objects that the capture at `root` holds.
pub fn stored_code_objects(root: &Path) -> Vec<PathBuf> {
    list(root, |name| name.strip_suffix(".bin").is_some_and(is_id))
}

/// `recorder` keeps the temporary files of several ranks apart. `admit` may refuse one that is new.
pub fn store(
    root: &Path,
    recorder: &str,
    content: &[u8],
    admit: impl FnOnce() -> io::Result<()>,
) -> io::Result<String> {
    let (id, folder) = (code_object_id(content), root.join(layout::CODE));
    let path = folder.join(format!("{id}.bin"));
    if !path.exists() {
        admit()?;
        fs::create_dir_all(&folder)?;
        files::write_through(&folder.join(format!(".{id}.{recorder}.tmp")), &path, content)?;
    }
    Ok(id)
}

/// Leaves the files that kernscope did not write.
pub fn remove_all(root: &Path) -> io::Result<()> {
    let is_temporary = |name: &str| name.ends_with(".tmp") && name.split('.').nth(1).is_some_and(is_id);
    for path in stored_code_objects(root).into_iter().chain(list(root, is_temporary)) {
        files::remove_if_present(&path)?;
    }
    let _ = fs::remove_dir(root.join(layout::CODE));
    Ok(())
}

fn list(root: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let folder = root.join(layout::CODE);
    let names = if folder.is_symlink() { Vec::new() } else { files::list(&folder).unwrap_or_default() };
    names.iter().filter(|name| is_wanted(name)).map(|name| folder.join(name)).collect()
}

fn is_id(text: &str) -> bool {
    text.len() == ID_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
