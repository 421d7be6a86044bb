//! Results on their way to a session. Its sink may be a client's code, so they wait here until no gate is held.

use std::cell::Cell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use kernscope_collector::{guard, locked};
use kernscope_measure::{Dispatch, Loss, Measurement, Refusal, Value};

/// A launch that is to be measured.
pub struct Selected {
    pub measurement: Arc<Measurement>,
    pub kernel: Vec<u8>,
    pub dispatch: Dispatch<'static>,
}

enum Message {
    Values(Box<Selected>, Vec<Value>),
    Lost(u64, String),
    Note(String),
    Refused(Refusal),
}

#[derive(Default)]
pub struct Outbox {
    messages: Mutex<Vec<(Arc<Measurement>, Message)>>,
    deliverers: AtomicU32,
}

thread_local! {
    static DELIVERING: Cell<u32> = const { Cell::new(0) };
}

impl Outbox {
    fn post(&self, measurement: &Arc<Measurement>, message: Message) {
        locked(&self.messages).push((Arc::clone(measurement), message));
    }

    pub fn values(&self, mut launch: Selected, duration_ns: Option<u64>, values: Vec<Value>) {
        launch.dispatch.duration_ns = duration_ns;
        self.post(&Arc::clone(&launch.measurement), Message::Values(Box::new(launch), values));
    }

    /// `which` ends the sentence "no counters for launches".
    pub fn lose(&self, measurement: &Arc<Measurement>, launches: usize, which: &str) {
        self.post(measurement, Message::Lost(launches as u64, format!("no counters for launches {which}")));
    }

    pub fn note(&self, measurement: &Arc<Measurement>, text: String) {
        self.post(measurement, Message::Note(text));
    }

    pub fn refuse(&self, measurement: &Arc<Measurement>, refusal: Refusal) {
        self.post(measurement, Message::Refused(refusal));
    }

    pub fn deliver(&self) {
        let messages = {
            let mut messages = locked(&self.messages);
            if messages.is_empty() {
                return;
            }
            self.deliverers.fetch_add(1, SeqCst);
            std::mem::take(&mut *messages)
        };
        DELIVERING.set(DELIVERING.get() + 1);
        for (measurement, message) in messages {
            guard(|| match message {
                Message::Values(launch, values) => {
                    measurement.dispatch(&Dispatch { kernel: &launch.kernel, ..launch.dispatch }, &values)
                }
                Message::Lost(launches, why) => {
                    measurement.lost(Loss::Dispatches, launches);
                    measurement.note(true, &why);
                }
                Message::Note(text) => measurement.note(true, &text),
                Message::Refused(refusal) => measurement.refuse(&refusal),
            });
        }
        DELIVERING.set(DELIVERING.get() - 1);
        self.deliverers.fetch_sub(1, SeqCst);
    }

    /// Also waits for what other threads are delivering.
    pub fn deliver_all(&self, patience: Duration) {
        self.deliver();
        let began = Instant::now();
        while self.deliverers.load(SeqCst) > DELIVERING.get() && began.elapsed() < patience {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
