//! Finds the rows of one process, segment by segment, and accounts for those that are gone.
//!
//! A segment's journal is always tried before its Parquet files. The compactor deletes it only once those
//! are all in place, so whenever that happens, the segment is found in one form or the other.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};

use kernscope_model::{Damage, Names, Table};

use super::held::Held;
use super::merge::{Run, Source};
use crate::columns::Columns;
use crate::journal::{self, Fault};
use crate::metadata::Manifest;
use crate::schema::TABLES;
use crate::table_file::{self, Seal};
use crate::{files, layout};

/// A listing can miss a segment that is compacted meanwhile, so the numbers before a listed one are tried too.
const UNLISTED_SEGMENTS: u64 = 256;

pub struct Scan<'a> {
    folder: &'a Path,
    manifest: &'a Manifest,
    held: &'a Held,
    being_written: bool,
    tables: Vec<Table>,
    names: Names,
    /// How many rows each run should have, readable or not.
    found: BTreeMap<(Table, u64), u64>,
    damage: BTreeMap<PathBuf, Damage>,
    /// For each table, a damaged file that holds an unknown number of its rows.
    suspects: [Option<PathBuf>; TABLES],
}

impl<'a> Scan<'a> {
    pub fn new(
        folder: &'a Path,
        manifest: &'a Manifest,
        held: &'a Held,
        being_written: bool,
        tables: &[Table],
    ) -> Self {
        Self {
            folder,
            manifest,
            held,
            being_written,
            tables: Table::ALL.iter().copied().filter(|table| tables.contains(table)).collect(),
            names: Names::default(),
            found: BTreeMap::new(),
            damage: BTreeMap::new(),
            suspects: Default::default(),
        }
    }

    pub fn plan(&mut self) -> Vec<Run> {
        let mut segments = self.segments();
        // The last segment is read first, so that all before it are closed, and the scan sees one moment.
        let mut last = segments.pop_last().unwrap_or(self.held.first_segment);
        let last_runs = loop {
            match self.read_journal(last) {
                Some(bytes) => break self.plan_last_journal(last, &bytes),
                None if last < u64::MAX && self.held.store.has_segment(self.folder, last + 1) => {
                    segments.insert(last)
                }
                None => break self.plan_tables(last),
            };
            last += 1;
        };
        let mut runs = self.plan_carried();
        for segment in segments {
            runs.extend(match self.read_journal(segment) {
                Some(bytes) => self.plan_closed_journal(segment, &bytes),
                None => self.plan_tables(segment),
            });
        }
        runs.extend(last_runs);
        runs
    }

    fn segments(&mut self) -> BTreeSet<u64> {
        let names = self.held.store.list(self.folder).unwrap_or_else(|error| {
            self.report_uncounted(self.folder.into(), format_args!("cannot be read: {error}"), Table::ALL);
            Vec::new()
        });
        let mut known: BTreeSet<_> = names.iter().filter_map(|name| layout::segment_of(name)).collect();
        known.insert(self.manifest.last_segment);
        let mut segments = BTreeSet::new();
        let mut unseen = self.held.first_segment;
        for segment in known.split_off(&unseen) {
            segments.extend(segment.saturating_sub(UNLISTED_SEGMENTS).max(unseen)..=segment);
            unseen = segment;
        }
        segments
    }

    fn read_journal(&mut self, segment: u64) -> Option<Vec<u8>> {
        let path = layout::journal(self.folder, segment);
        let error = match self.held.store.read(&path) {
            Ok(bytes) => return Some(bytes),
            Err(error) => error,
        };
        if !files::is_gone(&error) {
            self.report_uncounted(path, format_args!("cannot be read: {error}"), Table::ALL);
        }
        None
    }

    fn plan_last_journal(&mut self, segment: u64, bytes: &[u8]) -> Vec<Run> {
        let mut decoded = journal::decode(bytes, &self.tables);
        decoded.fault.take_if(|fault| self.being_written && matches!(fault, Fault::Cut { .. }));
        self.account_for_journal(segment, &decoded);
        if !self.manifest.finished {
            decoded.tables.append(&mut decoded.provisional);
        }
        let held = self.with_names(decoded).into_iter();
        held.map(|rows| Run { table: rows.table, segment, first_start: rows.key(0).0, held: Some(rows) })
            .collect()
    }

    fn plan_closed_journal(&mut self, segment: u64, bytes: &[u8]) -> Vec<Run> {
        let decoded = journal::decode(bytes, &self.tables);
        self.account_for_journal(segment, &decoded);
        let tables = decoded.tables.iter();
        tables
            .map(|rows| Run { table: rows.table, segment, first_start: rows.key(0).0, held: None })
            .collect()
    }

    fn account_for_journal(&mut self, segment: u64, decoded: &journal::Segment) {
        self.found
            .extend(decoded.tables.iter().map(|columns| ((columns.table, segment), columns.rows as u64)));
        if let Some(fault) = decoded.fault {
            self.report_uncounted(layout::journal(self.folder, segment), fault, Table::ALL);
        }
    }

    fn with_names(&mut self, decoded: journal::Segment) -> Vec<Columns> {
        decoded.with_names(&mut self.names).into_iter().map(|rows| self.cut(rows)).collect()
    }

    fn cut(&self, mut rows: Columns) -> Columns {
        rows.start_no_earlier_than(self.held.earliest(rows.table));
        rows
    }

    fn plan_carried(&mut self) -> Vec<Run> {
        let (held, mut runs) = (self.held, Vec::new());
        for (&table, path) in &held.carried {
            if let Some(rows) = self.tables.contains(&table).then(|| self.load_file(table, path, 0)).flatten()
            {
                runs.push(Run { table, segment: 0, first_start: rows.key(0).0, held: Some(rows) });
            }
        }
        runs
    }

    fn load_file(&mut self, table: Table, path: &Path, rows: u64) -> Option<Columns> {
        let problem =
            match self.held.store.read(path).map(|file| table_file::decode(file, table, &mut self.names)) {
                Ok(Ok(columns)) => return Some(self.cut(columns)),
                Ok(Err(error)) => format!("is damaged: {error}"),
                Err(error) => format!("cannot be read: {error}"),
            };
        self.report(path.into(), problem, rows);
        None
    }

    fn plan_tables(&mut self, segment: u64) -> Vec<Run> {
        let mut runs = Vec::new();
        for table in self.tables.clone() {
            let path = layout::table_file(self.folder, table, segment);
            match self.held.store.read_head(&path, Seal::BYTES).map(|head| Seal::parse(&head)) {
                Ok(Some(Seal { rows, first_start, .. })) => {
                    self.found.insert((table, segment), rows);
                    runs.push(Run { table, segment, first_start, held: None });
                }
                Ok(None) => {
                    self.report_uncounted(path, "is damaged, or was rewritten by another tool", &[table])
                }
                Err(error) if files::is_gone(&error) => {}
                Err(error) => self.report_uncounted(path, format_args!("cannot be read: {error}"), &[table]),
            }
        }
        runs
    }

    fn report(&mut self, path: PathBuf, problem: impl Display, lost_records: u64) {
        let message = format!("{} {problem}", path.display());
        self.damage.entry(path).or_insert(Damage { message, lost_records });
    }

    fn report_uncounted(&mut self, path: PathBuf, problem: impl Display, tables: &[Table]) {
        for &table in tables {
            self.suspects[table as usize].get_or_insert_with(|| path.clone());
        }
        self.report(path, problem, 0);
    }

    /// Rows that the manifest counts and no file accounts for are lost too.
    pub fn into_damage(mut self) -> Vec<Damage> {
        let mut missing_files = Vec::new();
        for &table in &self.tables {
            let found = self.found.range((table, 0)..=(table, u64::MAX)).map(|(_, &rows)| rows);
            let expected = self.manifest.rows.get(table.name()).copied().unwrap_or(0);
            let lost_records = found.fold(expected, u64::saturating_sub);
            match self.suspects[table as usize].as_ref().and_then(|path| self.damage.get_mut(path)) {
                Some(damage) => damage.lost_records = damage.lost_records.saturating_add(lost_records),
                None if lost_records > 0 => {
                    let (folder, table) = (self.folder.display(), table.name());
                    let message = format!(
                        "{folder} lacks {lost_records} of its {expected} rows of {table}: a file is missing or \
                         cut short"
                    );
                    missing_files.push(Damage { message, lost_records });
                }
                None => {}
            }
        }
        self.damage.into_values().chain(missing_files).collect()
    }
}

impl Source for Scan<'_> {
    fn load(&mut self, table: Table, segment: u64) -> Option<Columns> {
        if let Some(bytes) = self.read_journal(segment) {
            return self.with_names(journal::decode(&bytes, &[table])).pop();
        }
        let rows = self.found.get(&(table, segment)).copied().unwrap_or(0);
        self.load_file(table, &layout::table_file(self.folder, table, segment), rows)
    }

    fn names(&self) -> &Names {
        &self.names
    }
}
