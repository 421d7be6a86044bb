//! Rows that later rows depend on, and so outlast their segments: the frames of stacks, and the blocks of
//! memory that are still allocated.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use kernscope_model::{Allocation, Event, MemoryAction, NameId, Names, Table};

use crate::columns::Columns;
use crate::{files, layout, schema, table_file};

pub const CARRIED_TABLES: [Table; 2] = [Table::Stacks, Table::Memory];

#[derive(Default)]
pub struct Carried {
    names: Names,
    frames: Vec<Event>,
    /// Oldest first.
    memory: Vec<Allocation>,
    changed: BTreeSet<Table>,
}

impl Carried {
    pub fn add(&mut self, rows: &Columns, names: &Names) {
        self.changed.insert(rows.table);
        for row in 0..rows.rows {
            let mut cells = schema::to_row(&rows.event(row));
            for cell in schema::text_cells(rows.table, &cells) {
                cells[cell] = self.names.intern(&names[NameId(cells[cell] as u32)]).0.into();
            }
            match schema::to_event(rows.table, |cell| cells[cell]) {
                Event::Allocation(change) => self.memory.push(change),
                frame => self.frames.push(frame),
            }
        }
    }

    /// Writes the files under their temporary names, for the tables that have changed, and enters them in `files`.
    pub fn write(mut self, folder: &Path, number: u64, files: &mut BTreeMap<String, u64>) -> Result<()> {
        for table in std::mem::take(&mut self.changed) {
            let mut names = Names::default();
            let earlier = files.remove(table.name()).map(|number| layout::carried(folder, table, number));
            let newer = (std::mem::take(&mut self.frames), std::mem::take(&mut self.memory));
            if let Some(bytes) = earlier.map(|path| files::read_staged(&path)).transpose()?.flatten()
                && let Ok(rows) = table_file::decode(bytes, table, &mut names)
            {
                self.add(&rows, &names);
            }
            self.frames.extend(newer.0);
            self.memory.extend(newer.1);
            let mut rows = Columns::new(table);
            let events = if table == Table::Stacks { self.frames.clone() } else { self.live_blocks() };
            events.iter().for_each(|event| rows.push(&schema::to_row(event)));
            if rows.rows > 0 {
                rows.sort();
                let texts: Vec<_> = (0..self.names.count()).map(|id| Some(&self.names[NameId(id)])).collect();
                let path = layout::temporary(&layout::carried(folder, table, number));
                files::write_atomically(&path, &table_file::encode(&rows, &texts)?)?;
                files.insert(table.name().into(), number);
            }
        }
        Ok(())
    }

    /// An allocator's own totals are true only after all of them, so only its last row has them.
    fn live_blocks(&self) -> Vec<Event> {
        let (mut live, mut totals) = (BTreeMap::new(), BTreeMap::new());
        for (place, change) in self.memory.iter().enumerate() {
            if change.allocated_bytes.is_some() {
                let figures = (change.allocated_bytes, change.reserved_bytes);
                totals.insert((change.allocator, change.device), figures);
            }
            match change.action {
                MemoryAction::Allocate => live.insert((change.allocator, change.address), place),
                MemoryAction::Free => live.remove(&(change.allocator, change.address)),
                MemoryAction::OutOfMemory => None,
            };
        }
        let places: BTreeSet<_> = live.into_values().collect();
        let block = |place: usize| {
            let block = self.memory[place];
            let (allocated_bytes, reserved_bytes) =
                totals.remove(&(block.allocator, block.device)).unwrap_or_default();
            Event::Allocation(Allocation { allocated_bytes, reserved_bytes, ..block })
        };
        let mut blocks: Vec<_> = places.into_iter().rev().map(block).collect();
        blocks.reverse();
        blocks
    }
}
