//! `ROCP_CTRL_RATE` and `ROCP_FLUSH_RATE`. Each has a thread, so that a slow flush delays no window.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use kernscope_tracer_calls::complain;

use crate::outbox::Outbox;
use crate::roctracer::{now, roctracer_start, roctracer_stop};
use crate::settings::Windows;
use crate::{Tool, threads};

/// How often a timer checks that there still is a program to trace.
const CHECK_NS: u64 = 200_000_000;

static ENDED: AtomicBool = AtomicBool::new(false);

pub fn start(tool: &'static Tool) {
    let mut started = true;
    if let Some(period_ns) = tool.settings.flush_period_ns {
        started &= threads::spawn(move || {
            let mut sleeper = Sleeper::default();
            while sleeper.sleep_until(now() + period_ns) {
                tool.collect();
                Outbox::of(tool).send();
            }
        });
    }
    if let Some(Windows::Periodic { delay_ns, length_ns, period_ns }) = tool.settings.windows {
        started &= threads::spawn(move || open_windows(tool.started_ns + delay_ns, length_ns, period_ns));
    }
    if !started {
        complain("cannot start a thread for ROCP_FLUSH_RATE or ROCP_CTRL_RATE. Raise the limit (ulimit -u)");
    }
}

pub fn end() {
    ENDED.store(true, Relaxed);
}

/// Windows lie on a fixed grid, so a late wake-up does not shift the ones after it.
fn open_windows(first_ns: u64, length_ns: u64, period_ns: u64) {
    let (mut sleeper, mut next_ns) = (Sleeper::default(), first_ns);
    while sleeper.sleep_until(next_ns) {
        roctracer_start();
        let opened_ns = first_ns + (now() - first_ns) / period_ns * period_ns;
        if length_ns == period_ns || !sleeper.sleep_until(opened_ns + length_ns) {
            return;
        }
        roctracer_stop();
        next_ns = opened_ns + period_ns;
    }
}

#[derive(Default)]
struct Sleeper {
    next_check_ns: u64,
}

impl Sleeper {
    /// False if the program ends first.
    fn sleep_until(&mut self, deadline_ns: u64) -> bool {
        while !ENDED.load(Relaxed) {
            let time = now();
            if time >= self.next_check_ns {
                self.next_check_ns = time + CHECK_NS;
                if threads::program_has_ended() {
                    break;
                }
            }
            if time >= deadline_ns {
                return true;
            }
            std::thread::sleep(Duration::from_nanos((deadline_ns - time).min(CHECK_NS)));
        }
        false
    }
}
