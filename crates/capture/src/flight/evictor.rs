//! Turns what is due into totals, and deletes it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use kernscope_model::{Ending, Evicted, Process, Table};

use super::carried::{CARRIED_TABLES, Carried};
use super::fold::fold;
use super::queue::{Entry, Item};
use super::{Folded, Ledger, Queue};
use crate::metadata::{Document, Manifest};
use crate::write::{ProcessFolder, Shared, lock};
use crate::{files, host_name, layout};

/// The one thread that evicts also keeps windows, so that the two never meet.
pub struct Evictor {
    pub(super) shared: Arc<Shared>,
    pub(super) queue: Arc<Queue>,
    /// As they are on disk, by serial number.
    ledgers: BTreeMap<u64, Ledger>,
    /// The processes that were evicted whole are shown as one, with pid 0.
    pub(super) earlier_folder: ProcessFolder,
    earlier: Evicted,
    pub rank: Option<u32>,
}

impl Evictor {
    pub(crate) fn new(shared: Arc<Shared>, queue: Arc<Queue>, rank: Option<u32>) -> Self {
        let earlier_folder = ProcessFolder::new(shared.clone(), host_name(), 0);
        Self { shared, queue, ledgers: BTreeMap::new(), earlier_folder, earlier: Evicted::default(), rank }
    }

    /// A window of time is longer by `grace` for now. What fails stays as it was, for the next call.
    pub fn evict(&mut self, grace: Duration) -> Result<()> {
        let mut by_process = BTreeMap::<u64, Vec<Entry>>::new();
        self.queue
            .due(grace)
            .into_iter()
            .for_each(|entry| by_process.entry(entry.serial).or_default().push(entry));
        let (ended, running): (BTreeMap<_, _>, BTreeMap<_, _>) = (by_process.into_iter())
            .partition(|(_, entries)| entries.iter().any(|entry| matches!(entry.item, Item::End(_))));
        let mut outcome = self.evict_processes(&ended);
        for (serial, entries) in running {
            outcome = outcome.and(self.evict_segments(serial, &entries));
        }
        outcome
    }

    fn folded(&self, serial: u64, folder: &Path, entries: &[Entry]) -> Result<(Ledger, Carried)> {
        let (mut ledger, mut carried) =
            (self.ledgers.get(&serial).cloned().unwrap_or_default(), Carried::default());
        for entry in entries {
            if let Item::Segment(segment, tally) = &entry.item {
                fold(folder, *segment, tally, &mut ledger, &mut carried)?;
            }
        }
        Ok((ledger, carried))
    }

    fn evict_segments(&mut self, serial: u64, entries: &[Entry]) -> Result<()> {
        let Some(folder) = self.queue.member(serial).folder else { return Ok(()) };
        let (mut ledger, carried) = self.folded(serial, &folder, entries)?;
        carried.write(&folder, ledger.first_segment, &mut ledger.carried)?;
        files::write_atomically(&folder.join(layout::LEDGER), &ledger.to_json())?;

        for entry in entries {
            if let Item::Segment(segment, _) = entry.item {
                let tables = Table::ALL.iter().map(|&table| layout::table_file(&folder, table, segment));
                tables.chain([layout::journal(&folder, segment)]).for_each(|path| _ = fs::remove_file(path));
            }
        }
        // The new files get their names last, so that no glob finds a row twice.
        for table in CARRIED_TABLES {
            let [old, new] = [self.ledgers.get(&serial), Some(&ledger)]
                .map(|ledger| Some(layout::carried(&folder, table, *ledger?.carried.get(table.name())?)));
            if old != new {
                old.into_iter().for_each(|path| _ = fs::remove_file(path));
                new.into_iter().for_each(|path| _ = fs::rename(layout::temporary(&path), path));
            }
        }
        self.queue.update(serial, |member| member.evicted_until = ledger.evicted.until_ns);
        self.queue.evicted([(serial, entries.len())].into());
        self.ledgers.insert(serial, ledger);
        Ok(())
    }

    fn evict_processes(&mut self, ended: &BTreeMap<u64, Vec<Entry>>) -> Result<()> {
        if ended.is_empty() {
            return Ok(());
        }
        let (members, below) = self.queue.members();
        let (mut earlier, mut folders) = (self.earlier.clone(), Vec::<PathBuf>::new());
        for (serial, entries) in ended {
            if let Some(folder) = members.get(serial).and_then(|member| member.folder.clone()) {
                earlier.merge(&self.folded(*serial, &folder, entries)?.0.evicted);
                earlier.totals.limit();
                folders.push(folder);
            }
            if let Some(Entry { item: Item::End(process), .. }) = entries.last() {
                let misses_work =
                    process.ending.shortfall().is_some() || process.notes.iter().any(|note| note.incomplete);
                earlier.count(&process.counters);
                earlier.processes += 1;
                earlier.incomplete_processes += u64::from(misses_work);
            }
        }
        let manifest = Manifest {
            process: Process {
                host: host_name(),
                rank: self.rank,
                command: "(processes that ended before the window)".into(),
                ending: Ending::Exited { status: None },
                evicted: Some(earlier.clone().into()),
                ..Process::default()
            },
            recorder: self.shared.recorder.clone(),
            finished: true,
            stands_for: Some(Folded {
                below,
                except: members.into_keys().filter(|serial| !ended.contains_key(serial)).collect(),
            }),
            ..Manifest::default()
        };
        files::write_atomically(&self.earlier_folder.path()?.join(layout::MANIFEST), &manifest.to_json())?;

        self.earlier = earlier;
        self.ledgers.retain(|serial, _| !ended.contains_key(serial));
        self.queue.evicted(ended.iter().map(|(&serial, entries)| (serial, entries.len())).collect());
        // Before the folders go, since a new process may then take one's name.
        lock(&self.shared.outcome).folders.retain(|folder| !folders.contains(folder));
        folders.iter().for_each(|folder| _ = files::remove_process(folder, || ()));
        Ok(())
    }
}
