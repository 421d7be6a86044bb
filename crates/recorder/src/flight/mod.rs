//! The flight recorder: a thread that evicts what is old, and keeps a window when a process or the user asks.

mod hang;
mod lookout;
mod steps;

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Weak};
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use kernscope_capture::{Evictor, JobAlarm, KeepLast};
use kernscope_model::{Ending, KeepReason, Kept};

pub use self::hang::Activity;
pub use self::lookout::Lookout;
use self::lookout::Pulse;
pub use self::steps::{StepRule, StepWatch};

const PERIOD: Duration = Duration::from_millis(50);
/// Back ends hand over finished work within this time.
const SETTLING: Duration = Duration::from_millis(750);
/// A tap that takes longer to store what it has is stuck on the disk.
const LONGEST_STORE: Duration = Duration::from_secs(3);
const LONGEST_GAP: Duration = Duration::from_secs(30);
const GAP_WITH_A_SIZE: Duration = Duration::from_secs(5);
const LISTENING_PERIOD: Duration = Duration::from_millis(500);
/// Ranks whose alarms are this close saw the same thing, and give their windows the same name.
const SAME_MOMENT: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_secs(1);
/// As the compactors have it.
const NICENESS: i32 = 5;

#[derive(Clone)]
pub struct FlightOptions {
    pub keep_last: KeepLast,
    pub hang_after: Option<Duration>,
    pub steps: StepRule,
    /// For each reason.
    pub most_kept: usize,
}

/// Gets the window's path within the capture, or why there is none.
pub type Reply = Box<dyn FnOnce(Result<String, String>) + Send>;

struct Alarm {
    reason: KeepReason,
    /// Reads on from "because".
    why: String,
    time: SystemTime,
    reply: Option<Reply>,
}

impl Alarm {
    fn now(reason: KeepReason, why: String) -> Self {
        Self { reason, why, time: SystemTime::now(), reply: None }
    }

    fn time_ns(&self) -> u64 {
        self.time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
    }
}

enum News {
    Process(Weak<Pulse>),
    Alarm(Alarm),
}

pub struct Flight {
    options: FlightOptions,
    rank: Option<u32>,
    news: Sender<News>,
    thread: JoinHandle<Vec<String>>,
}

impl Flight {
    pub fn start(options: FlightOptions, evictor: Evictor) -> std::io::Result<Self> {
        let (news, received) = mpsc::channel();
        let rank = evictor.rank;
        let keeper = Keeper {
            options: options.clone(),
            heard: evictor.job_alarm(),
            listened: Instant::now(),
            evictor,
            pulses: Vec::new(),
            pending: Vec::new(),
            last_kept: Default::default(),
            failures: Default::default(),
        };
        let thread = Builder::new().name("evictor".into()).spawn(move || keeper.run(&received))?;
        Ok(Self { options, rank, news, thread })
    }

    pub fn lookout(&self) -> Lookout {
        Lookout::new(&self.options, self.news.clone())
    }

    /// `time` names the window, so that all recorders which get one request give it the same name.
    pub fn request(&self, time: SystemTime, reply: Reply) {
        let alarm = Alarm::now(KeepReason::Request, "`kernscope keep` asked for it".into());
        let _ = self.news.send(News::Alarm(Alarm { time, reply: Some(reply), ..alarm }));
    }

    /// Call it once every lookout is gone. Gives what went wrong on the way.
    pub fn finish(self, program: Ending) -> Vec<String> {
        let name = self.rank.map_or("the program".into(), |rank| format!("the program of rank {rank}"));
        let why = match program {
            // Somebody meant it to end.
            Ending::Killed { signal: Some(libc::SIGINT | libc::SIGTERM | libc::SIGHUP) } => None,
            Ending::Killed { signal: Some(signal) } => Some(format!("{name} was killed by signal {signal}")),
            Ending::Exited { status: Some(status @ 1..) } => {
                Some(format!("{name} exited with status {status}"))
            }
            _ => None,
        };
        let _ = why.map(|why| self.news.send(News::Alarm(Alarm::now(KeepReason::Crash, why))));
        drop(self.news);
        self.thread
            .join()
            .unwrap_or_else(|_| vec!["a fault in the recorder stopped eviction; please report it".into()])
    }
}

struct Pending {
    alarm: Alarm,
    raised: Instant,
    due: Instant,
}

struct Keeper {
    options: FlightOptions,
    evictor: Evictor,
    /// The job's latest alarm that has been dealt with.
    heard: Option<JobAlarm>,
    listened: Instant,
    pulses: Vec<Weak<Pulse>>,
    pending: Vec<Pending>,
    /// By reason.
    last_kept: [Option<Instant>; KeepReason::ALL.len()],
    /// The latest of keeping, and of evicting.
    failures: [Option<String>; 2],
}

impl Keeper {
    fn run(mut self, news: &Receiver<News>) -> Vec<String> {
        let _ = rustix::process::nice(NICENESS);
        let mut next_round = Instant::now();
        loop {
            match news.recv_timeout(next_round.saturating_duration_since(Instant::now())) {
                Ok(News::Process(pulse)) => self.pulses.push(pulse),
                Ok(News::Alarm(alarm)) => self.raise(alarm),
                Err(RecvTimeoutError::Timeout) => next_round = self.round(),
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        // A launcher ends the other ranks as soon as one has crashed.
        self.listen();
        std::mem::take(&mut self.pending).into_iter().for_each(|pending| self.keep(pending.alarm));
        self.failures.into_iter().flatten().collect()
    }

    fn is_pending(&self, reason: KeepReason) -> bool {
        self.pending.iter().any(|pending| pending.alarm.reason == reason)
    }

    /// Takes an alarm of this recorder's own, and passes it on to the other ranks.
    fn raise(&mut self, alarm: Alarm) {
        if alarm.reason != KeepReason::Request && !self.is_pending(alarm.reason) {
            // Before its own takes the place of another rank's.
            self.listen_for(|reason| reason != alarm.reason);
            let (reason, why) = (alarm.reason.name().into(), alarm.why.clone());
            self.evictor.tell_job(self.heard.insert(JobAlarm { time_ns: alarm.time_ns(), reason, why }));
        }
        self.queue(alarm);
    }

    fn listen(&mut self) {
        self.listen_for(|_| true);
    }

    fn listen_for(&mut self, is_wanted: impl Fn(KeepReason) -> bool) {
        self.listened = Instant::now();
        let Some(told) = self.evictor.job_alarm().filter(|told| Some(told) != self.heard.as_ref()) else {
            return;
        };
        let time = SystemTime::UNIX_EPOCH + Duration::from_nanos(told.time_ns);
        let age = time.elapsed().unwrap_or_default();
        let is_kept =
            |reason: KeepReason| self.last_kept[reason as usize].is_some_and(|then| then.elapsed() < age);
        if let Some(reason) = KeepReason::from_name(&told.reason).filter(|&it| is_wanted(it) && !is_kept(it))
        {
            self.queue(Alarm { reason, why: told.why.clone(), time, reply: None });
        }
        self.heard = Some(told);
    }

    /// Alarms of one reason that come close together share a window, which waits until half of it is new.
    fn queue(&mut self, alarm: Alarm) {
        let (raised, is_request) = (Instant::now(), alarm.reason == KeepReason::Request);
        if !is_request && self.is_pending(alarm.reason) {
            return;
        }
        let gap = match self.options.keep_last {
            KeepLast::Time(time) => (time / 2).min(LONGEST_GAP),
            KeepLast::Bytes(_) => GAP_WITH_A_SIZE,
        };
        let earliest = self.last_kept[alarm.reason as usize].filter(|_| !is_request).map(|then| then + gap);
        self.pending.push(Pending { alarm, raised, due: earliest.unwrap_or(raised).max(raised + SETTLING) });
    }

    /// Gives the time of the next.
    fn round(&mut self) -> Instant {
        if self.listened.elapsed() >= LISTENING_PERIOD {
            self.listen();
        }
        self.pulses.retain(|pulse| pulse.strong_count() > 0);
        let pulses: Vec<Arc<Pulse>> = self.pulses.iter().filter_map(Weak::upgrade).collect();
        let is_stored = |pending: &mut Pending| {
            let is_due = |wait| Instant::now() >= pending.due + wait;
            is_due(LONGEST_STORE)
                || (is_due(Duration::ZERO) && pulses.iter().all(|pulse| pulse.read().stored >= pending.due))
        };
        for pending in self.pending.extract_if(.., is_stored).collect::<Vec<_>>() {
            self.keep(pending.alarm);
        }
        // What led up to a possible hang, or to an alarm, stays until it is kept.
        let stall = pulses.iter().map(|pulse| pulse.read().stall).max().unwrap_or_default();
        let waited = self.pending.iter().map(|pending| pending.raised.elapsed()).max().unwrap_or_default();
        let hung = self.options.hang_after.filter(|_| self.is_pending(KeepReason::Hang)).unwrap_or_default();
        let outcome = self.evictor.evict(stall.max(waited.saturating_add(hung)));
        self.failures[1] = outcome.err().map(|error| format!("old rows could not be evicted: {error:#}"));
        Instant::now() + if self.failures[1].is_some() { RETRY } else { PERIOD }
    }

    fn keep(&mut self, alarm: Alarm) {
        let (time_ns, Alarm { reason, why, time, reply }) = (alarm.time_ns(), alarm);
        let is_same = |told: &JobAlarm| {
            told.reason == reason.name() && Duration::from_nanos(told.time_ns.abs_diff(time_ns)) < SAME_MOMENT
        };
        let shared = self.evictor.job_alarm().filter(is_same).inspect(|told| self.heard = Some(told.clone()));
        let named = shared.map_or(time, |told| SystemTime::UNIX_EPOCH + Duration::from_nanos(told.time_ns));
        let text =
            format!("This window was kept at {}, because {why}.", humantime::format_rfc3339_seconds(time));
        let stamp = humantime::format_rfc3339_millis(named).to_string().replace(['-', ':'], "");
        let kept = Kept { time_ns: time_ns as i64, reason: reason.name().into(), text };
        let outcome = self.evictor.keep(reason, &kept, &stamp, self.options.most_kept);
        self.last_kept[reason as usize] = Some(Instant::now());
        match (outcome, reply) {
            (outcome, Some(reply)) => {
                reply(
                    outcome.map(|path| path.to_string_lossy().into()).map_err(|error| format!("{error:#}")),
                );
            }
            (Err(error), None) => {
                self.failures[0] = Some(format!("{why}, but no window was kept: {error:#}"))
            }
            (Ok(_), None) => {}
        }
    }
}
