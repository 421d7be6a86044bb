//! Rows of the timeline. A `pid` or `tid` may be any number or text, where the model wants small numbers.

use foldhash::{HashMap, HashSet};

use super::record::TraceEvent;
use crate::import::decimal;
use crate::import::json::Value;

/// Ids that are made up count down from here. Linux's own are far smaller.
const LAST_MADE_UP: u32 = i32::MAX as u32;

pub struct Track {
    pub pid: Box<[u8]>,
    pub tid: Box<[u8]>,
    pub name: Option<String>,
    thread: Option<u32>,
}

#[derive(Default)]
pub struct Tracks {
    all: Vec<Track>,
    by_key: HashMap<Vec<u8>, u32>,
    key: Vec<u8>,
    last: u32,
    process_names: HashMap<Box<[u8]>, String>,
    threads: Numbering,
    devices: HashMap<(Box<[u8]>, Option<u32>), u32>,
    device_numbers: HashSet<u32>,
    next_free_device: u32,
}

#[derive(Default)]
struct Numbering {
    taken: HashSet<u32>,
    made_up: u32,
}

impl Numbering {
    fn claim(&mut self, mut wanted: Option<u32>) -> u32 {
        loop {
            if let Some(number) = wanted.filter(|&number| self.taken.insert(number)) {
                return number;
            }
            wanted = Some(LAST_MADE_UP - self.made_up);
            self.made_up += 1;
        }
    }
}

impl Tracks {
    pub fn of(&mut self, event: &TraceEvent) -> u32 {
        let (pid, tid) = (event.pid.raw(), event.tid.raw());
        if self.all.get(self.last as usize).is_some_and(|last| (&*last.pid, &*last.tid) == (pid, tid)) {
            return self.last;
        }
        self.key.clear();
        [pid, b"\0", tid].iter().for_each(|part| self.key.extend_from_slice(part));
        self.last = self.by_key.get(&self.key).copied().unwrap_or_else(|| {
            self.by_key.insert(self.key.clone(), self.all.len() as u32);
            self.all.push(Track { pid: pid.into(), tid: tid.into(), name: None, thread: None });
            self.all.len() as u32 - 1
        });
        self.last
    }

    pub fn get(&self, track: u32) -> &Track {
        &self.all[track as usize]
    }

    pub fn len(&self) -> u32 {
        self.all.len() as u32
    }

    pub fn take_metadata(&mut self, event: &TraceEvent) {
        let name = || event.args.field("name").text().trim().to_owned();
        match event.name.raw() {
            b"process_name" => drop(self.process_names.insert(event.pid.raw().into(), name())),
            b"thread_name" => {
                let track = self.of(event);
                self.all[track as usize].name = Some(name());
            }
            _ => {}
        }
    }

    pub fn process_name(&self, track: u32) -> &str {
        self.process_names.get(&self.get(track).pid).map_or("", String::as_str)
    }

    /// The `tid`, unless it is no small number or another process's thread has it.
    pub fn thread(&mut self, track: u32) -> u32 {
        let track = &mut self.all[track as usize];
        *track.thread.get_or_insert_with(|| self.threads.claim(Value(&track.tid).unsigned()))
    }

    /// The number `wanted`, unless another `pid` has it, as in ranks' traces that were merged into one.
    pub fn device(&mut self, track: u32, wanted: Option<u32>) -> u32 {
        *self.devices.entry((self.all[track as usize].pid.clone(), wanted)).or_insert_with(|| {
            let mut number = wanted.unwrap_or(0);
            while !self.device_numbers.insert(number) {
                number = self.next_free_device;
                self.next_free_device += 1;
            }
            number
        })
    }

    /// The number in a `tid` such as `7` or `stream 7`.
    pub fn number(&self, track: u32) -> u32 {
        last_number(&self.get(track).tid).unwrap_or(LAST_MADE_UP - track)
    }

    /// A `tid` that is text is a name too.
    pub fn thread_names(&self) -> impl Iterator<Item = (u32, String)> {
        self.all.iter().filter_map(|track| {
            let is_text = !track.tid.is_empty() && decimal::scaled(&track.tid, 0).is_none();
            let name = track.name.clone().or_else(|| is_text.then(|| Value(&track.tid).text()))?;
            Some((track.thread?, name))
        })
    }
}

pub fn last_number(text: &[u8]) -> Option<u32> {
    let digits = text.rsplit(|byte| !byte.is_ascii_digit()).find(|digits| !digits.is_empty())?;
    Value(digits).unsigned()
}
