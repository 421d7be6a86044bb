//! Finding the program's processes that are still running after it has ended.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::process::Pid;

struct Status {
    name: String,
    running: bool,
    stopped: bool,
    started: u64,
}

fn status(process: &str) -> Option<Status> {
    let text = std::fs::read(format!("/proc/{process}/stat")).ok()?;
    let text = String::from_utf8_lossy(&text);
    let (name, fields) = text.split_once('(')?.1.rsplit_once(") ")?;
    let fields: Vec<&str> = fields.split(' ').collect();
    // A main thread that has ended shows as a zombie while other threads run.
    let running = !matches!(*fields.first()?, "Z" | "X") || fields.get(17)?.parse::<u32>().ok()? > 1;
    Some(Status {
        name: name.into(),
        running,
        stopped: matches!(fields[0], "T" | "t"),
        started: fields.get(19)?.parse().ok()?,
    })
}

pub fn is_running(pid: Pid) -> bool {
    status(&pid.as_raw_pid().to_string()).is_some_and(|status| status.running)
}

/// By a signal or a debugger.
pub fn is_stopped(pid: u32) -> bool {
    status(&pid.to_string()).is_some_and(|status| status.stopped)
}

/// Those that have `socket` in their environment, with their names.
pub fn find(socket: &Path) -> Vec<(Pid, String)> {
    let ours = status("self").map_or(0, |status| status.started);
    let socket = socket.as_os_str().as_bytes();
    let survivor = |entry: std::fs::DirEntry| {
        let number = entry.file_name().into_string().ok()?;
        let pid = Pid::from_raw(number.parse().ok()?)?;
        // Older processes are not ours, and reading a stuck one's memory could block.
        let status = status(&number).filter(|status| status.running && status.started >= ours)?;
        let environment = std::fs::read(entry.path().join("environ")).ok()?;
        environment
            .split(|&byte| byte == 0)
            .any(|entry| entry.ends_with(socket))
            .then_some((pid, status.name))
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(survivor).collect()
}
