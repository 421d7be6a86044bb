//! Keeps an intercepted queue of HSA 5.2 from filling, since that runtime then aborts or hangs.
//!
//! It hides the device's place in the queue, so a barrier with a signal of ours goes in now and then.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::Hsa;
use super::packets::Packet;
use super::signals::{Lease, Purpose};

const MARKERS_IN_A_FULL_QUEUE: u64 = 16;
/// For a marker, for the slot that the runtime keeps free, and for a device that signals before it moves on.
const SPARE_SLOTS: u64 = 4;
const NAP: Duration = Duration::from_micros(50);

/// Positions count the packets that have been written.
pub struct Backlog {
    slots: u64,
    written: u64,
    marked: u64,
    passed: u64,
    markers: VecDeque<(u64, Arc<Lease>)>,
}

impl Backlog {
    pub fn new(slots: u32) -> Self {
        Self { slots: slots.into(), written: 0, marked: 0, passed: 0, markers: VecDeque::new() }
    }

    /// Waits, as the program would at a full queue, until `packets` fit. Gives a marker to write before them.
    pub fn make_room(&mut self, hsa: &'static Hsa, packets: u64) -> Option<Packet> {
        while let Some((position, marker)) = self.markers.front() {
            if marker.has_finished() {
                self.passed = *position;
                self.markers.pop_front();
            } else if self.written - self.passed + packets + SPARE_SLOTS > self.slots {
                std::thread::sleep(NAP);
            } else {
                break;
            }
        }
        let is_due = self.written - self.marked >= self.slots / MARKERS_IN_A_FULL_QUEUE;
        let marker = is_due.then(|| hsa.signals.lease(hsa, Purpose::Dispatch)).flatten().map(|lease| {
            self.written += 1;
            self.marked = self.written;
            let packet = Packet::marker(lease.handle);
            self.markers.push_back((self.written, lease));
            packet
        });
        self.written += packets;
        marker
    }
}
