//! Kept windows: each is a finished capture of its own, made of links to the files that it shares.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use kernscope_model::{Ending, KeepReason, Kept, Note, Table};

use super::{CARRIED_TABLES, Evictor, Ledger};
use crate::columns::Columns;
use crate::metadata::{Document, Manifest, Marker, RecorderRecord};
use crate::read::visit_segments;
use crate::{files, journal, layout, table_file};

/// Oldest first.
fn all(root: &Path) -> Vec<String> {
    let names = files::list(&root.join(layout::KEPT)).unwrap_or_default();
    names.into_iter().filter(|name| layout::parse_kept_name(layout::final_name(name)).is_some()).collect()
}

/// Those that a kill left half made are among them.
pub fn kept_by(root: &Path, recorder: &str) -> Vec<PathBuf> {
    let is_its =
        |name: &String| layout::parse_kept_name(layout::final_name(name)).is_some_and(|it| it.1 == recorder);
    all(root).into_iter().filter(is_its).map(|name| root.join(layout::KEPT).join(name)).collect()
}

pub fn kept_note(root: &Path) -> Option<Note> {
    let names: Vec<_> = all(root).into_iter().filter(|name| !name.starts_with('.')).collect();
    let latest = root.join(layout::KEPT).join(names.last()?);
    let text = match names.len() {
        1 => format!("a window was kept: {}", latest.display()),
        count => format!("{count} windows were kept; the latest is {}", latest.display()),
    };
    Some(Note { text, incomplete: false })
}

impl Evictor {
    /// Copies all that this recorder holds, and gives the copy's path within the capture. `stamp` is the time, in
    /// a form that sorts and has no `-`.
    ///
    /// There are at most `most` for each reason. Past that, a request is refused, and any other takes the place
    /// of the newest.
    pub fn keep(&mut self, reason: KeepReason, kept: &Kept, stamp: &str, most: usize) -> Result<PathBuf> {
        let (root, recorder) = (&self.shared.root, &self.shared.recorder);
        let mut alike = kept_by(root, recorder);
        alike.retain(|path| {
            layout::parse_kept_name(&layout::file_name(path)).is_some_and(|it| it.0 == reason)
        });
        ensure!(
            reason != KeepReason::Request || alike.len() < most,
            "{} holds {} requested windows, which is all that --max-kept allows; move or delete one",
            root.join(layout::KEPT).display(),
            alike.len()
        );
        let name = Path::new(layout::KEPT).join(layout::kept_name(stamp, reason, recorder));
        let (path, partial) = (root.join(&name), layout::temporary(&root.join(&name)));
        let made = self.copy_to(&partial, kept).and_then(|()| Ok(fs::rename(&partial, &path)?));
        made.inspect_err(|_| _ = fs::remove_dir_all(&partial))
            .with_context(|| format!("cannot write {}", path.display()))?;
        if let Some(newest) = alike.last().filter(|_| alike.len() >= most) {
            // No reader may find half of it.
            let hidden = layout::temporary(newest);
            let _ = fs::rename(newest, &hidden).and_then(|()| fs::remove_dir_all(hidden));
        }
        Ok(name)
    }

    fn copy_to(&self, target: &Path, kept: &Kept) -> Result<()> {
        let (root, recorder) = (&self.shared.root, &self.shared.recorder);
        fs::create_dir_all(target)?;
        let mut record = RecorderRecord::read(&layout::recorder_record(root, recorder)).unwrap_or_default();
        record.processes.clear();
        let members = self.queue.members().0.into_values().filter_map(|member| member.folder);
        for folder in members.chain(self.earlier_folder.existing()) {
            // A full disk may have left it with none, and so with no rows.
            let Ok(mut manifest) = Manifest::read(&folder.join(layout::MANIFEST)) else { continue };
            let name = layout::file_name(&folder).into_owned();
            copy_process(&folder, &target.join(&name), &mut manifest)?;
            for id in manifest.process.measurement.code_objects.iter().filter(|it| it.1.stored).map(|it| it.0)
            {
                let file = Path::new(layout::CODE).join(format!("{id}.bin"));
                fs::create_dir_all(target.join(layout::CODE))?;
                if !target.join(&file).exists() {
                    files::link_or_copy(&root.join(&file), &target.join(&file))?;
                }
            }
            if manifest.process.ending == Ending::Running {
                manifest.process.ending = Ending::Kept;
            }
            (manifest.finished, manifest.process.kept) = (true, Some(kept.clone()));
            manifest.warn_older_readers();
            files::write_atomically(&target.join(&name).join(layout::MANIFEST), &manifest.to_json())?;
            record.processes.push(name);
        }
        files::write_atomically(&layout::recorder_record(target, recorder), &record.to_json())?;
        let marker = Marker { job: None, evicts: true, kept: Some(kept.clone()) };
        Ok(files::write_atomically(&target.join(layout::MARKER), &marker.to_json()).map(drop)?)
    }
}

/// Journals become Parquet, provisional rows included, so that other tools see everything.
fn copy_process(folder: &Path, target: &Path, manifest: &mut Manifest) -> Result<()> {
    fs::create_dir(target)?;
    let link = |path: &Path| files::link_or_copy(path, &target.join(&*layout::file_name(path)));
    let ledger = Ledger::of(folder).map_err(|error| anyhow!("{} {error}", layout::LEDGER))?;
    link(&folder.join(layout::LEDGER))?;
    for table in CARRIED_TABLES {
        if let Some(&number) = ledger.carried.get(table.name()) {
            link(&layout::carried(folder, table, number))?;
        }
    }
    let mut last = None;
    visit_segments(folder, ledger.first_segment, manifest.last_segment, |segment| {
        let is_last = *last.get_or_insert(segment) == segment;
        let Some(bytes) = files::read_if_present(&layout::journal(folder, segment))? else {
            Table::ALL
                .iter()
                .try_for_each(|&table| link(&layout::table_file(folder, table, segment)).map(drop))?;
            return Ok(false);
        };
        let journal::Segment { strings, tables, provisional, .. } = journal::decode(&bytes, Table::ALL);
        let provisional = provisional.iter().filter(|_| is_last && !manifest.finished);
        let write = |(segment, rows): (u64, &Columns)| -> Result<()> {
            let file = table_file::encode(rows, &strings)?;
            Ok(files::write_atomically(&layout::table_file(target, rows.table, segment), &file).map(drop)?)
        };
        let rows = tables.iter().map(|rows| (segment, rows));
        rows.chain(provisional.map(|rows| (segment + 1, rows))).try_for_each(write)?;
        Ok(true)
    })
}
