//! The CSV files of one run.

use anyhow::Result;
use kernscope_model::Note;

use super::columns::{Column, Header, Layout, Row};
use super::rows::Run;
use crate::import::cell::Cell;
use crate::import::csv::{self, Dialect, Fields};
use crate::import::recognise::Format;
use crate::import::store::Builder;
use crate::import::trouble::Trouble;
use crate::import::{Context, TraceFile};

/// A spreadsheet keeps 15 digits, and writes zeros for the rest.
const FIRST_OF_16_DIGITS: i64 = 10i64.pow(15);
/// This many different times do not all end in zero by chance.
const TIMES_THAT_PROVE_ROUNDING: u64 = 8;

pub fn recognise(head: &[u8]) -> Option<(Dialect, Layout)> {
    csv::find_header(head, |fields| Header::new(fields.iter()).layout())
}

/// `files` come in the order of their layouts.
pub fn read(files: &[TraceFile], context: &Context) -> Result<Vec<Builder>> {
    let (mut run, mut troubles, mut notes) = (Run::new(context), Vec::new(), Vec::new());
    for file in files {
        let Format::RocprofCsv(layout, dialect) = file.format else { continue };
        let mut reader = Reader {
            run: &mut run,
            layout,
            table: None,
            trouble: Trouble::default(),
            rounding: Rounding::default(),
        };
        let shortfall = csv::read(file.open(context)?, dialect, |fields| reader.line(fields))?;
        reader.trouble.shortfall = shortfall.or(reader.trouble.shortfall);
        notes.extend(reader.rounding.note(file));
        troubles.push((file, reader.trouble));
    }
    let mut processes = TraceFile::conclude_all(run.finish(), troubles)?;
    processes[0].process.notes.extend(notes);
    Ok(processes)
}

struct Reader<'a> {
    run: &'a mut Run,
    layout: Layout,
    /// The header, and how many fields it has.
    table: Option<(Header, usize)>,
    trouble: Trouble,
    rounding: Rounding,
}

impl Reader<'_> {
    fn line(&mut self, fields: &Fields) -> Result<()> {
        let Some((header, width)) = &self.table else {
            self.table = Some((Header::new(fields.iter()), fields.filled()));
            return Ok(());
        };
        let row = row_of(fields, header, *width);
        let (start, end) = (row[Column::Start].signed(), row[Column::End].signed());
        if start.is_none() && Header::new(fields.iter()).layout() == Some(self.layout) {
            // Files that were joined repeat their header.
            self.table = None;
            return self.line(fields);
        }
        if is_annotation(fields) {
            return Ok(());
        }
        let ends_early = header.has(Column::End) && end < start;
        let is_cut =
            !fields.is_terminated && (ends_early || fields.len() + missing(fields, header, *width) < *width);
        if is_cut {
            self.trouble.shortfall =
                Some(format!("is cut short in line {}; all before that was read", fields.line));
        }
        if is_cut || self.run.push(self.layout, &row)?.is_none() {
            self.trouble.unreadable(|| format!("in line {}", fields.line));
        } else if let (Some(start), Some(end)) = (start, end) {
            self.rounding.check(&row, start, end, fields.line);
        }
        Ok(())
    }
}

/// A row that someone added under the table: a total, or a remark.
fn is_annotation(fields: &Fields) -> bool {
    let is_total =
        |text: &[u8]| ["total", "sum"].iter().any(|word| text.eq_ignore_ascii_case(word.as_bytes()));
    let is_remark =
        fields.filled() == 1 && fields.is_terminated && Cell::Text(fields.get(0)).signed().is_none();
    is_remark || is_total(fields.get(0))
}

/// In ROCm 6.1 and 6.2, v2 writes v1's header over rows that lack `sig` and `obj`.
fn missing(fields: &Fields, header: &Header, width: usize) -> usize {
    let lacks = |signal| fields.filled() + 2 == width && !fields.get(signal).starts_with(b"0x");
    if header.place(Column::Signal).is_some_and(lacks) { 2 } else { 0 }
}

fn row_of<'a>(fields: &'a Fields, header: &Header, width: usize) -> Row<'a> {
    // Fields past the header's come from commas in a name that lost its quotes.
    let name =
        [Column::Kernel, Column::Function, Column::Message].into_iter().find_map(|it| header.place(it));
    let (name, surplus) = name.map_or((width, 0), |name| (name, fields.filled().saturating_sub(width)));
    let (signal, missing) = (header.place(Column::Signal).unwrap_or(width), missing(fields, header, width));
    header.row(|place| {
        let place = if place > signal { place.saturating_sub(missing) } else { place };
        let first = if place > name { place + surplus } else { place };
        Cell::Text(fields.joined(first, if place == name { first + surplus } else { first }))
    })
}

#[derive(Default)]
struct Rounding {
    rows: u64,
    first: Option<(u64, String)>,
    /// Of the long times that differ from the row before: how many there are, and how many end in zero.
    long_times: [u64; 2],
    previous: [i64; 2],
}

impl Rounding {
    fn check(&mut self, row: &Row, start: i64, end: i64, line: u64) {
        let disagrees =
            row[Column::Duration].signed().is_some_and(|duration| end.checked_sub(start) != Some(duration));
        let rounded =
            [Column::Start, Column::End].map(|it| row[it]).into_iter().find(|cell| cell.is_rounded());
        if disagrees || rounded.is_some() {
            self.rows += 1;
            self.first.get_or_insert_with(|| (line, rounded.unwrap_or(row[Column::Start]).string()));
        }
        for time in [start, end]
            .into_iter()
            .filter(|time| *time >= FIRST_OF_16_DIGITS && !self.previous.contains(time))
        {
            self.long_times[0] += 1;
            self.long_times[1] += u64::from(time % 10 == 0);
        }
        self.previous = [start, end];
    }

    fn note(self, file: &TraceFile) -> Option<Note> {
        const CURE: &str = "use the file that the profiler wrote";
        let (file, [times, ending_in_zero]) = (file.path.display(), self.long_times);
        if let Some((line, example)) = self.first {
            let text = format!(
                "{file} has rounded timestamps in {} rows, such as {example} in line {line}, so their times are \
                 wrong; a spreadsheet does that on saving: {CURE}",
                self.rows
            );
            return Some(Note { text, incomplete: true });
        }
        let text = format!(
            "every timestamp of {file} ends in 0, as when a spreadsheet has rounded them to 15 digits; if so, {CURE}"
        );
        (times >= TIMES_THAT_PROVE_ROUNDING && ending_in_zero == times)
            .then_some(Note { text, incomplete: false })
    }
}
