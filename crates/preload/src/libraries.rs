//! Telling the recorder which accelerator libraries an exiting process had loaded, so that it can
//! explain a capture with no device work.

use std::fs::File;
use std::io::Read;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_ring::handover::{self, Message};
use kernscope_ring::{linkage, loaded};

static FIRST_PID: AtomicU32 = AtomicU32::new(0);

pub fn remember_process() {
    FIRST_PID.store(std::process::id(), Relaxed);
}

pub extern "C" fn report() {
    if FIRST_PID.load(Relaxed) == std::process::id() {
        loaded::each(|object| report_one(object.path().to_bytes()));
    } else {
        // A forked child may have inherited the lock on the loader's list from a thread that it lacks.
        report_mapped_files();
    }
}

/// It allocates nothing, since the allocator's lock may be held too.
fn report_mapped_files() -> Option<()> {
    let mut maps = File::open("/proc/self/maps").ok()?;
    let (mut buffer, mut filled) = ([0; 2048], 0);
    loop {
        filled += maps.read(&mut buffer[filled..]).ok().filter(|&bytes| bytes > 0)?;
        let whole = buffer[..filled].iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        for line in buffer[..whole].split(|&byte| byte == b'\n') {
            let is_code =
                line.split(|&byte| byte == b' ').nth(1).is_some_and(|access| access.contains(&b'x'));
            if let Some(path) = line.iter().position(|&byte| byte == b'/').filter(|_| is_code) {
                report_one(&line[path..]);
            }
        }
        buffer.copy_within(whole..filled, 0);
        filled -= whole;
    }
}

fn report_one(path: &[u8]) {
    let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    if linkage::RUNTIME_LIBRARIES.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
        && let Some(Ok(socket)) = linkage::variable(linkage::SOCKET_VARIABLE).map(handover::connect)
    {
        let _ = handover::send(socket, Message::LibraryLoaded(path));
    }
}
