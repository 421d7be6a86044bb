//! Our own export of several processes, which lists them before its events.

use anyhow::Result;
use foldhash::HashMap;

use super::Importer;
use super::record::TraceEvent;
use crate::import::Context;
use crate::import::json::Stream;
use crate::import::limits::{Exceeded, PROCESSES_IN_A_FILE};

#[derive(Default)]
pub struct ExportedProcesses {
    importers: Vec<Importer>,
    /// By the `pid` of the events, which stands in for the real one where two hosts share it.
    by_pid: HashMap<Box<[u8]>, usize>,
}

impl ExportedProcesses {
    pub fn read_list(&mut self, stream: &mut Stream, context: &Context) -> Result<()> {
        stream.array(|stream| {
            if self.importers.len() == PROCESSES_IN_A_FILE {
                return Err(Exceeded::Processes.into());
            }
            stream.value(|entry| {
                let [row, pid, host, command, rank, world_size, devices] =
                    entry.fields(["pid", "real_pid", "host", "command", "rank", "world_size", "devices"]);
                let mut importer = Importer::new(context);
                let process = &mut importer.out.process;
                (process.pid, process.host) = (pid.unsigned().unwrap_or(0), host.text());
                (process.rank, process.world_size) = (rank.unsigned(), world_size.unsigned());
                process.command = command.text();
                for device in devices.items() {
                    let [id, name] = device.fields(["id", "name"]);
                    process.devices.extend(id.unsigned::<u32>().map(|id| (id, name.text())));
                }
                self.by_pid.insert(row.raw().into(), self.importers.len());
                self.importers.push(importer);
            })
        })
    }

    #[inline]
    pub fn importer_of(&mut self, event: &TraceEvent) -> Option<&mut Importer> {
        self.importers.get_mut(*self.by_pid.get(event.pid.raw())?)
    }

    pub fn into_importers(self, epoch_ns: i64) -> impl Iterator<Item = Importer> + use<> {
        self.importers.into_iter().map(move |mut importer| {
            importer.out.epoch_ns = epoch_ns;
            importer
        })
    }
}
