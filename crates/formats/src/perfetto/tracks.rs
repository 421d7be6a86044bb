//! The tracks of each process, described as they are first used.

use std::io;

use kernscope_model::{Interval, Process};

use super::lanes::Lanes;
use super::protobuf::Message;
use super::schema::{packet, process, thread, track};
use super::sequence::Sequence;

/// Linux gives out no process or thread id this large.
const FIRST_STAND_IN: u32 = 1 << 22;

/// A row of the timeline. It has a track for each of its lanes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Row {
    Thread(u32),
    Stream { device: u32, stream: u32 },
    ProcessRanges,
    Unfinished,
    Pauses,
}

/// Numbers that must be unique in the whole file.
#[derive(Default)]
pub struct Identities {
    tracks: u64,
    system_ids: foldhash::HashSet<u32>,
    stand_ins: u32,
}

impl Identities {
    fn new_track(&mut self) -> u64 {
        self.tracks += 1;
        self.tracks
    }

    /// Perfetto merges processes or threads with equal ids, but ids repeat across hosts and after `exec`.
    fn claim(&mut self, system_id: u32) -> u32 {
        if (1..FIRST_STAND_IN).contains(&system_id) && self.system_ids.insert(system_id) {
            return system_id;
        }
        self.stand_ins += 1;
        FIRST_STAND_IN + self.stand_ins
    }
}

pub struct Tracks<'a> {
    identities: &'a mut Identities,
    process: &'a Process,
    process_track: u64,
    pid: u32,
    rows: foldhash::HashMap<Row, (Lanes, Vec<u64>)>,
}

impl<'a> Tracks<'a> {
    pub fn new(identities: &'a mut Identities, process: &'a Process, out: &mut Sequence) -> io::Result<Self> {
        let (process_track, pid) = (identities.new_track(), identities.claim(process.pid));
        let name = match process.host.as_str() {
            "" => process.label(),
            host => format!("{} on {host}", process.label()),
        };
        describe(out, process_track, |track| {
            track.nested(track::PROCESS, |fields| {
                fields.uint(process::PID, pid.into()).text(process::NAME, &name);
                fields.text(process::COMMAND_LINE, &process.command);
            });
        })?;
        Ok(Self { identities, process, process_track, pid, rows: Default::default() })
    }

    /// The track of `row` that has room for a slice. Slices must come in order of start.
    pub fn place(&mut self, row: Row, time: Interval, out: &mut Sequence) -> io::Result<u64> {
        let (lanes, tracks) = self.rows.entry(row).or_insert_with(|| match row {
            Row::Thread(_) => (Lanes::nesting(), Vec::new()),
            _ => (Lanes::flat(), Vec::new()),
        });
        if let Some(&track) = tracks.get(lanes.place(time)) {
            return Ok(track);
        }
        let (uuid, first_lane) = (self.identities.new_track(), tracks.first().copied());
        tracks.push(uuid);
        let name = row.name(self.process);
        describe(out, uuid, |track| match (row, first_lane) {
            (Row::Thread(id), None) => {
                let tid = if id == self.process.pid { self.pid } else { self.identities.claim(id) };
                track.nested(track::THREAD, |fields| {
                    fields.uint(thread::PID, self.pid.into()).uint(thread::TID, tid.into());
                    fields.text(thread::NAME, &if tid == id { name } else { format!("{name} (tid {id})") });
                });
            }
            (Row::Thread(_), Some(thread_track)) => {
                track.uint(track::PARENT_UUID, thread_track).text(track::NAME, "overlapping");
            }
            // Perfetto draws sibling tracks of one name as one row.
            _ => {
                track.uint(track::PARENT_UUID, self.process_track).text(track::NAME, &name);
            }
        })?;
        Ok(uuid)
    }
}

impl Row {
    fn name(self, process: &Process) -> String {
        match self {
            Self::Thread(id) => process.threads.get(&id).map_or("thread", String::as_str).to_owned(),
            Self::Stream { device, stream } => match process.devices.get(&device) {
                Some(name) => format!("device {device} stream {stream} ({name})"),
                None => format!("device {device} stream {stream}"),
            },
            Self::ProcessRanges => "process-wide ranges".into(),
            Self::Unfinished => "unfinished launches".into(),
            Self::Pauses => "recording".into(),
        }
    }
}

fn describe(out: &mut Sequence, uuid: u64, fill: impl FnOnce(&mut Message)) -> io::Result<()> {
    out.packet(|packet| {
        packet.nested(packet::TRACK_DESCRIPTOR, |track| fill(track.uint(track::UUID, uuid)));
    })
}
