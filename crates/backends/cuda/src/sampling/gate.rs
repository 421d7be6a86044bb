//! Keeps the program's launches and graph captures apart from our waits for the GPU.
//!
//! Waiting for a context spoils any capture that is open, and a launch during a switch of the
//! instruments can wedge CUPTI. No wait here is endless.

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use crate::waiting::wait_until;

/// Longer than the gate is ever closed, unless the driver is stuck.
const LONGEST_CLOSURE: Duration = Duration::from_secs(20);

thread_local! {
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

pub struct Gate {
    inside: AtomicU32,
    captures: AtomicU32,
    closed: AtomicBool,
}

/// No other thread is in a launch, and no capture is open. Dropping it opens the gate.
pub struct Closed<'a>(&'a Gate);

impl Gate {
    pub const fn new() -> Self {
        Self { inside: AtomicU32::new(0), captures: AtomicU32::new(0), closed: AtomicBool::new(false) }
    }

    /// This thread begins a call.
    pub fn enter(&self) {
        let entered = wait_until(LONGEST_CLOSURE, || {
            // Looking first keeps waiting threads out of the count, which `close` needs to see empty.
            !self.closed.load(SeqCst) && {
                self.admit();
                let is_open = !self.closed.load(SeqCst);
                if !is_open {
                    self.leave();
                }
                is_open
            }
        });
        if !entered {
            self.admit();
        }
    }

    fn admit(&self) {
        if !IS_INSIDE.replace(true) {
            self.inside.fetch_add(1, SeqCst);
        }
    }

    pub fn leave(&self) {
        if IS_INSIDE.replace(false) {
            self.inside.fetch_sub(1, SeqCst);
        }
    }

    /// Called from inside the gate.
    pub fn capture_began(&self) {
        self.captures.fetch_add(1, SeqCst);
    }

    pub fn capture_ended(&self) {
        let _ = self.captures.fetch_update(SeqCst, SeqCst, |open| open.checked_sub(1));
    }

    pub fn is_capturing(&self) -> bool {
        self.captures.load(SeqCst) > 0
    }

    /// `None` if a capture is open, or a call did not return within `limit`.
    pub fn close(&self, limit: Duration) -> Option<Closed<'_>> {
        if self.is_capturing() || !wait_until(limit, || !self.closed.swap(true, SeqCst)) {
            return None;
        }
        let closed = Closed(self);
        let is_empty = wait_until(limit, || self.inside.load(SeqCst) == u32::from(IS_INSIDE.get()));
        (is_empty && !self.is_capturing()).then_some(closed)
    }
}

impl Closed<'_> {
    /// Enters ahead of any thread that wants to close it again.
    pub fn enter(self) {
        self.0.admit();
    }
}

impl Drop for Closed<'_> {
    fn drop(&mut self) {
        self.0.closed.store(false, SeqCst);
    }
}

#[test]
fn a_closed_gate_has_no_call_and_no_capture_behind_it() {
    let (gate, busy, done) = (Gate::new(), AtomicU32::new(0), AtomicBool::new(false));
    let (mut closures, mut overlaps) = (0, 0);
    std::thread::scope(|scope| {
        for captures in [false, false, true] {
            let (gate, busy, done) = (&gate, &busy, &done);
            scope.spawn(move || {
                while !done.load(SeqCst) {
                    gate.enter();
                    busy.fetch_add(1, SeqCst);
                    if captures {
                        gate.capture_began();
                        gate.leave();
                    }
                    std::thread::yield_now();
                    busy.fetch_sub(1, SeqCst);
                    if captures {
                        gate.capture_ended();
                        std::thread::sleep(Duration::from_micros(50));
                    }
                    gate.leave();
                }
            });
        }
        while closures < 100 {
            if let Some(_closed) = gate.close(Duration::from_secs(5)) {
                std::thread::yield_now();
                (closures, overlaps) = (closures + 1, overlaps + busy.load(SeqCst));
            }
            std::thread::sleep(Duration::from_micros(50));
        }
        done.store(true, SeqCst);
    });
    assert_eq!(overlaps, 0);
}
