//! The recorder's main loop: it takes in processes, passes on signals, and obeys `start`, `stop` and `keep`.

use std::collections::BTreeMap;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant, UNIX_EPOCH};

use kernscope_capture::{CaptureWriter, host_name};
use kernscope_model::{Ending, Note, Process};
use kernscope_ring::Ring;
use kernscope_ring::handover::{self, Message};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::sockopt::socket_peercred;
use rustix::process::{Pid, geteuid};

use crate::code_reader::CodeFolders;
use crate::evidence::{Evidence, Seen};
use crate::flight::Flight;
use crate::host_clock::HostClock;
use crate::links::{Links, Subscriber};
use crate::remote::{DONE, NOT_DONE};
use crate::rendezvous::Rendezvous;
use crate::signals::Signals;
use crate::tap::{Order, Tap, Watch};
use crate::timetable::{Now, Schedule, Timetable};
use crate::{quote, survivors};

/// How long a process has to obey a switch. It may be stopped, or stuck in its driver.
const LONGEST_SWITCH: Duration = Duration::from_secs(3);
/// How long the program's other processes have to end after it, before they count as outliving it.
const GRACE: Duration = Duration::from_millis(500);
const MOST_JOB_NOTES: usize = 32;

struct TapHandle {
    orders: Sender<Order>,
    thread: JoinHandle<Seen>,
}

pub struct Session<'a> {
    rendezvous: &'a mut Rendezvous,
    capture: &'a CaptureWriter,
    clock: HostClock,
    program: Pid,
    /// Connected, with their message still to come.
    callers: Vec<UnixStream>,
    /// The newest of each process, and those that `exec` has replaced.
    taps: BTreeMap<i32, TapHandle>,
    retired: Vec<TapHandle>,
    recording: bool,
    timetable: Timetable,
    evidence: Evidence,
    pub code: Option<CodeFolders>,
    pub links: Option<Arc<Links>>,
    pub flight: Option<Flight>,
}

impl<'a> Session<'a> {
    pub fn new(
        rendezvous: &'a mut Rendezvous,
        capture: &'a CaptureWriter,
        clock: HostClock,
        program: &Child,
        evidence: Evidence,
        schedule: Option<Schedule>,
    ) -> Self {
        Self {
            rendezvous,
            capture,
            clock,
            program: Pid::from_child(program),
            callers: Vec::new(),
            taps: BTreeMap::new(),
            retired: Vec::new(),
            recording: evidence.ever_recording,
            timetable: Timetable::new(evidence.ever_recording, schedule, Now::read()),
            evidence,
            code: None,
            links: None,
            flight: None,
        }
    }

    pub fn run(
        mut self,
        program: &mut Child,
        signals: &mut Signals,
    ) -> std::io::Result<(ExitStatus, Evidence)> {
        let status = loop {
            let steady = self.follow_timetable();
            self.wait(Some(signals), steady.min(Duration::from_secs(1)));
            signals.forward(self.program);
            let status = program.try_wait()?;
            // After the wait, so that an ended program's last messages are seen.
            self.answer_callers();
            self.keep_socket();
            if let Some(status) = status {
                break status;
            }
            self.reap_taps();
        };
        let ending = match status.signal() {
            Some(signal) => Ending::Killed { signal: Some(signal) },
            None => Ending::Exited { status: status.code() },
        };
        self.retire(self.program, ending);
        self.part_with_survivors();
        for tap in std::mem::take(&mut self.retired) {
            self.join(tap);
        }
        for failure in self.flight.take().into_iter().flat_map(|flight| flight.finish(ending)) {
            self.note(false, failure);
        }
        Ok((status, self.evidence))
    }

    /// Gives the time until it may next have to switch.
    fn follow_timetable(&mut self) -> Duration {
        let now = Now::read();
        if self.timetable.is_recording(now) == self.recording {
            return self.timetable.steady_for(now);
        }
        // A process that is exiting or stopped never obeys, and must not hold up signals or the next window.
        self.switch(!self.recording);
        Duration::ZERO
    }

    fn wait(&self, signals: Option<&Signals>, longest: Duration) {
        let mut sources = vec![PollFd::new(&self.rendezvous.listener, PollFlags::IN)];
        sources.extend(signals.map(|signals| PollFd::new(signals, PollFlags::IN)));
        sources.extend(self.callers.iter().map(|caller| PollFd::new(caller, PollFlags::IN)));
        let _ = poll(&mut sources, Timespec::try_from(longest).ok().as_ref());
    }

    fn keep_socket(&mut self) {
        if !matches!(self.rendezvous.repair(), Ok(false)) {
            self.rendezvous.set_paused(!self.recording);
            let text = "the recorder's socket was removed, and processes that started while it was gone were not \
                        recorded; set TMPDIR for `kernscope record` to a folder that the job does not clear";
            self.note(true, text.into());
        }
    }

    fn answer_callers(&mut self) {
        for caller in std::mem::take(&mut self.callers) {
            self.answer(caller);
        }
        loop {
            match self.rendezvous.listener.accept() {
                Ok((caller, _)) if caller.set_nonblocking(true).is_ok() => self.answer(caller),
                Ok(_) => {}
                Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => return,
                // Out of descriptors. The caller stays queued, and must not make us spin.
                Err(_) => return std::thread::sleep(Duration::from_millis(10)),
            }
        }
    }

    fn answer(&mut self, mut caller: UnixStream) {
        let Some(pid) =
            socket_peercred(&caller).ok().filter(|peer| peer.uid == geteuid()).map(|peer| peer.pid)
        else {
            return;
        };
        let mut unrecorded = |reason: String| {
            self.note(true, format!("process {} was not recorded: {reason}", pid.as_raw_pid()))
        };
        match handover::receive(&caller) {
            Err(Errno::AGAIN) => self.callers.push(caller),
            Err(Errno::PROTO) => unrecorded("it loaded another version of libkernscope.so".into()),
            Err(Errno::MFILE) => unrecorded("the recorder has too many open files; raise ulimit -n".into()),
            Err(_) => {}
            Ok(Message::NoRing(Errno::FBIG)) => {
                unrecorded("its file size limit is below 300 KiB; raise ulimit -f".into())
            }
            Ok(Message::NoRing(errno)) => {
                unrecorded(format!("it could not get 32 MiB of shared memory: {errno}"))
            }
            Ok(Message::Ring(memory)) => {
                if let Err(error) = self.take_in(pid, &memory) {
                    self.note(true, format!("process {} was not recorded: {error}", pid.as_raw_pid()));
                }
            }
            Ok(Message::LibraryLoaded(path)) => _ = self.evidence.libraries.insert(path),
            Ok(Message::Keep { time_ns }) => self.keep(caller, time_ns),
            Ok(Message::Switch { recording, for_ns }) => {
                let obeyed = self.switch_and_wait(recording);
                self.timetable.obey(recording, for_ns.map(Duration::from_nanos), Now::read());
                let _ = caller.write_all(&[if obeyed { DONE } else { NOT_DONE }]);
            }
        }
    }

    fn keep(&self, mut caller: UnixStream, time_ns: u64) {
        let mut reply = move |outcome: Result<String, String>| {
            let (first, text) = outcome.map_or_else(|trouble| (NOT_DONE, trouble), |path| (DONE, path));
            let _ = caller.write_all(&[&[first], text.as_bytes()].concat());
        };
        match &self.flight {
            Some(flight) => flight.request(UNIX_EPOCH + Duration::from_nanos(time_ns), Box::new(reply)),
            None => reply(Err(
                "this recording keeps everything, as it has no --keep-last; read it as it is".into()
            )),
        }
    }

    fn take_in(&mut self, pid: Pid, memory: &OwnedFd) -> std::io::Result<()> {
        let ring = Ring::open(memory)?;
        let control = ring.control();
        let process = Process {
            host: host_name(),
            pid: pid.as_raw_pid() as u32,
            rank: control.rank(),
            command: quote(&control.arguments()),
            ending: Ending::Running,
            ..Process::default()
        };
        let (orders, received) = mpsc::channel();
        if control.began_recording() != self.recording {
            let _ = orders.send(Order::Switch { recording: self.recording, done: mpsc::channel().0 });
        }
        // The program's own end comes as an order, with its status.
        let watch = (pid != self.program).then(|| Watch::new(pid));
        let (clock, writer) = (self.clock.clone(), self.capture.add_process(&process));
        let (code, links) = (self.code.clone(), self.links.clone().map(Subscriber::new));
        let lookout = self.flight.as_ref().map(Flight::lookout);
        let thread = Builder::new().name("tap".into()).spawn(move || {
            let tap = Tap::new(ring, clock, process, writer).reading_code_from(code).storing_links(links);
            tap.watched_by(lookout).run(&received, watch)
        })?;
        self.retire(pid, Ending::Replaced);
        self.taps.insert(pid.as_raw_pid(), TapHandle { orders, thread });
        Ok(())
    }

    fn retire(&mut self, pid: Pid, ending: Ending) {
        if let Some(tap) = self.taps.remove(&pid.as_raw_pid()) {
            let _ = tap.orders.send(Order::End(ending));
            self.retired.push(tap);
        }
    }

    fn reap_taps(&mut self) {
        let ended = self.taps.extract_if(.., |_, tap| tap.thread.is_finished()).map(|(_, tap)| tap);
        let ended: Vec<_> =
            ended.chain(self.retired.extract_if(.., |tap| tap.thread.is_finished())).collect();
        ended.into_iter().for_each(|tap| self.join(tap));
    }

    fn join(&mut self, tap: TapHandle) {
        match tap.thread.join() {
            Ok(seen) => self.evidence.add(seen),
            Err(_) => self
                .note(true, "a fault in the recorder cut a process's trace short; please report it".into()),
        }
    }

    /// False if some process has not obeyed yet.
    fn switch_and_wait(&mut self, recording: bool) -> bool {
        self.switch(recording).recv_timeout(LONGEST_SWITCH) != Err(RecvTimeoutError::Timeout)
    }

    /// The channel closes once every process has obeyed.
    fn switch(&mut self, recording: bool) -> Receiver<()> {
        self.recording = recording;
        self.evidence.ever_recording |= recording;
        self.rendezvous.set_paused(!recording);
        let (done, all_done) = mpsc::channel();
        for tap in self.taps.values() {
            let _ = tap.orders.send(Order::Switch { recording, done: done.clone() });
        }
        all_done
    }

    fn part_with_survivors(&mut self) {
        let deadline = Instant::now() + GRACE;
        let mut others = survivors::find(&self.rendezvous.socket());
        while Instant::now() < deadline && !(self.taps.is_empty() && others.is_empty()) {
            self.wait(None, Duration::from_millis(5));
            others.retain(|&(pid, _)| survivors::is_running(pid));
            if others.is_empty() {
                // One that has just ended may have left a child.
                others = survivors::find(&self.rendezvous.socket());
            }
            self.answer_callers();
            self.reap_taps();
        }
        self.answer_callers();
        others.retain(|(pid, _)| !self.taps.contains_key(&pid.as_raw_pid()));
        for (pid, name) in others {
            self.note(
                false,
                format!("{name} (pid {}) outlived the program, and runs on unrecorded", pid.as_raw_pid()),
            );
        }
        // A pause makes them send the work that has finished.
        self.switch_and_wait(false);
        for pid in self.taps.keys().filter_map(|&pid| Pid::from_raw(pid)).collect::<Vec<_>>() {
            self.retire(pid, Ending::Outlived);
        }
    }

    pub fn note(&mut self, incomplete: bool, text: String) {
        let note = match self.evidence.notes.len() {
            _ if self.evidence.notes.contains(&text) => return,
            ..MOST_JOB_NOTES => Note { text, incomplete },
            MOST_JOB_NOTES => Note { text: "more processes went unrecorded".into(), incomplete: true },
            _ => return,
        };
        self.evidence.seen.needs_no_reason |= note.incomplete;
        self.evidence.notes.push(note.text.clone());
        self.capture.add_note(note);
    }
}
