//! A database that someone else wrote, which may be compressed, cut short, or of another release.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context as _, Result};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, Row};
use tempfile::NamedTempFile;

use super::cell::Cell;
use super::limits::Exceeded;
use super::store::{self, NO_ROOM};
use super::trouble::Trouble;
use super::{Context, TraceFile};

/// A view can loop for ever. Reading a real file takes about one of SQLite's instructions for each byte.
const INSTRUCTIONS_PER_BYTE: u64 = 100;
const INSTRUCTIONS_PER_CHECK: i32 = 10_000;

pub struct Database {
    connection: Connection,
    pub trouble: Trouble,
    _decompressed: Option<NamedTempFile>,
}

impl Database {
    pub fn open(file: &TraceFile, context: &Context) -> Result<Self> {
        let (mut source, mut trouble) = (file.open(context)?, Trouble::default());
        let mut decompressed = None;
        if source.is_compressed {
            let copy = decompressed.insert(store::temporary_file().context(NO_ROOM)?);
            let mut buffer = vec![0; 1 << 20];
            while let filled @ 1.. = source.fill(&mut buffer)? {
                copy.write_all(&buffer[..filled]).context(NO_ROOM)?;
            }
            trouble.shortfall = source.fault_message();
        }
        let path = decompressed.as_ref().map_or(file.content_path(), NamedTempFile::path);
        let mut connection = Connection::open_with_flags(
            uri(path)?,
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
        )?;
        // With a writable schema, SQLite opens a file that is shorter than its header says.
        connection.execute_batch("PRAGMA trusted_schema = OFF; PRAGMA writable_schema = ON")?;

        let bytes = path.metadata()?.len() + log_of(path).metadata().map_or(0, |log| log.len());
        let mut checks_left = 100 + bytes * INSTRUCTIONS_PER_BYTE / INSTRUCTIONS_PER_CHECK as u64;
        let is_spent = move || {
            checks_left = checks_left.saturating_sub(1);
            checks_left == 0
        };
        connection.progress_handler(INSTRUCTIONS_PER_CHECK, Some(is_spent))?;
        connection
            .query_row("SELECT count(*) FROM sqlite_master", [], |_| Ok(()))
            .context("its list of tables is damaged; copy or export it again")?;
        if decompressed.is_none() {
            context.bytes_read.fetch_add(file.bytes / 2, Relaxed);
        }
        Ok(Self { connection, trouble, _decompressed: decompressed })
    }

    /// None, if there is no such table or view.
    pub fn columns(&self, table: &str) -> Vec<String> {
        let statement = self.connection.prepare(&format!("SELECT * FROM \"{table}\""));
        statement.map_or(Vec::new(), |it| it.column_names().map(str::to_owned).collect())
    }

    pub fn has(&self, table: &str) -> bool {
        !self.columns(table).is_empty()
    }

    /// Visits each row of `table`, if there is one. A column that it lacks is absent.
    pub fn rows<const N: usize>(
        &mut self,
        table: &str,
        columns: [&str; N],
        mut visit: impl FnMut([Cell; N]) -> Result<Option<()>>,
    ) -> Result<()> {
        let present = self.columns(table);
        let select = |column: &str| match present.iter().any(|name| name.eq_ignore_ascii_case(column)) {
            true => format!("\"{column}\""),
            false => "NULL".to_owned(),
        };
        if present.is_empty() {
            return Ok(());
        }
        let sql = format!("SELECT {} FROM \"{table}\"", columns.map(select).join(", "));
        self.query(table, &sql, |row| visit(std::array::from_fn(|index| cell(row, index))))
    }

    /// `visit` gives `None` for a row that it cannot use. Damage ends this query, and leaves the others.
    pub fn query(
        &mut self,
        table: &str,
        sql: &str,
        mut visit: impl FnMut(&Row) -> Result<Option<()>>,
    ) -> Result<()> {
        let mut read = 0u64;
        let mut run = || -> Result<()> {
            let mut statement = self.connection.prepare(sql)?;
            let mut rows = statement.query([])?;
            while let Some(row) = rows.next()? {
                read += 1;
                if visit(row)?.is_none() {
                    self.trouble.unreadable(|| format!("in row {read} of {table}"));
                }
            }
            Ok(())
        };
        let Err(error) = run() else { return Ok(()) };
        let error: rusqlite::Error = error.downcast()?;
        if error.sqlite_error_code() == Some(ErrorCode::OperationInterrupted) {
            return Err(Exceeded::QueryWork.into());
        }
        let text =
            format!("is cut short or damaged after row {read} of {table} ({error}); the rest of it is lost");
        self.trouble.shortfall.get_or_insert(text);
        Ok(())
    }
}

pub fn cell<'a>(row: &'a Row, index: usize) -> Cell<'a> {
    match row.get_ref(index) {
        Ok(ValueRef::Integer(value)) => Cell::Integer(value),
        Ok(ValueRef::Real(value)) if value.fract() == 0.0 => Cell::Integer(value as i64),
        Ok(ValueRef::Text(text) | ValueRef::Blob(text)) => Cell::Text(text),
        _ => Cell::Absent,
    }
}

fn log_of(database: &Path) -> std::path::PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push("-wal");
    name.into()
}

/// `immutable` needs no lock and leaves no file beside the user's, but would miss the log that a kill leaves.
fn uri(path: &Path) -> Result<String> {
    let escaped: String =
        path.canonicalize()?.as_os_str().as_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
    Ok(format!("file:{escaped}{}", if log_of(path).exists() { "" } else { "?immutable=1" }))
}
