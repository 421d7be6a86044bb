//! An idle process that does nothing but tell whether a signal reached it.

use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use libc::c_int;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

use crate::program::inherited_descriptors;
use crate::signals::take_pending;

pub struct Witness {
    pid: Pid,
    line: UnixStream,
}

impl Witness {
    /// The signals of interest must be blocked. It ends when the recorder does.
    pub fn start(in_own_group: bool) -> Option<Self> {
        unsafe extern "C" {
            static program_invocation_name: *mut u8;
        }
        let (line, mut theirs) = UnixStream::pair().ok()?;
        line.set_read_timeout(Some(Duration::from_secs(1))).ok()?;
        let command_bytes: usize = std::env::args_os().map(|argument| argument.len() + 1).sum();
        let descriptors = inherited_descriptors();
        // SAFETY: the child makes only async-signal-safe calls. The arguments lie end to end from the first.
        unsafe {
            match libc::fork() {
                0 => {}
                pid => return Some(Self { pid: Pid::from_raw(pid.max(0))?, line }),
            }
            if in_own_group {
                libc::setpgid(0, 0);
            }
            // Under our name, `pkill kernscope` would look like a signal to the whole job.
            let name = c"signal-witness";
            libc::prctl(libc::PR_SET_NAME, name.as_ptr());
            program_invocation_name.write_bytes(0, command_bytes);
            program_invocation_name
                .copy_from(name.as_ptr().cast(), name.count_bytes().min(command_bytes - 1));
            for &descriptor in descriptors.iter().chain([&line.as_raw_fd()]) {
                libc::close(descriptor);
            }
            let mut asked = [0];
            while theirs.read_exact(&mut asked).is_ok() {
                let _ = theirs.write_all(if take_pending(asked[0].into()) { &asked } else { &[0] });
            }
            libc::_exit(0)
        }
    }

    /// Whether `signal` has come since it was last asked about.
    pub fn got(&mut self, signal: c_int) -> bool {
        let (question, mut answer) = ([signal as u8], [0]);
        self.line.write_all(&question).and_then(|()| self.line.read_exact(&mut answer)).is_ok()
            && answer == question
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = kill_process(self.pid, Signal::KILL);
        let _ = waitpid(Some(self.pid), WaitOptions::empty());
    }
}
