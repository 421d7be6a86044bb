//! A query's answer in aligned columns.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use kernscope_formats::export::sqlite::{Cell, Rows};
use kernscope_symbols::shorten;
use unicode_width::UnicodeWidthStr;

use crate::report::escape;
use crate::report::page::{Page, clip};

/// Widths come from this many rows, so that an answer of any length streams.
const MEASURED_ROWS: usize = 1000;
const MIN_TEXT_WIDTH: usize = 24;
/// In a file or a pipe nothing is cut, but one long name does not pad all the others.
const MAX_PADDED_WIDTH: usize = 80;
const SPACING: &str = "  ";

struct Column {
    width: usize,
    holds_text: bool,
}

pub fn print(mut rows: Rows, out: &mut dyn Write) -> Result<()> {
    let titles: Vec<_> = rows.columns.iter().cloned().map(Cell::Text).collect();
    let head = rows.by_ref().take(MEASURED_ROWS).collect::<Result<Vec<_>>>()?;
    let measure = |(index, title): (usize, &Cell)| {
        let cells = || head.iter().map(|row| &row[index]);
        Column {
            width: cells()
                .chain([title])
                .map(|cell| shown(cell).width().min(MAX_PADDED_WIDTH))
                .fold(0, usize::max),
            holds_text: cells().any(|cell| matches!(cell, Cell::Text(_))),
        }
    };
    let mut columns: Vec<_> = titles.iter().enumerate().map(measure).collect();
    let on_terminal = io::stdout().is_terminal();
    if on_terminal {
        narrow(&mut columns, Page::fitting(io::stdout()).width());
    }
    // `take` may have read to the end, and SQLite would then start again.
    let rest = (head.len() == MEASURED_ROWS).then_some(rows).into_iter().flatten();
    for row in [titles].into_iter().chain(head).map(Ok).chain(rest) {
        let cells: Vec<_> =
            row?.iter().zip(&columns).map(|(cell, column)| column.fit(cell, on_terminal)).collect();
        writeln!(out, "{}", cells.join(SPACING).trim_end())?;
    }
    Ok(())
}

/// Takes room from the widest text. Numbers are never cut.
fn narrow(columns: &mut [Column], room: usize) {
    let used: usize = columns.iter().map(|column| column.width + SPACING.len()).sum();
    for _ in room + SPACING.len()..used {
        let texts = columns.iter_mut().filter(|column| column.holds_text && column.width > MIN_TEXT_WIDTH);
        let Some(widest) = texts.max_by_key(|column| column.width) else { break };
        widest.width -= 1;
    }
}

impl Column {
    fn fit(&self, cell: &Cell, may_cut: bool) -> String {
        let mut text = shown(cell);
        if may_cut && matches!(cell, Cell::Text(_)) && text.width() > self.width {
            text = clip(&shorten(&text, self.width), self.width);
        }
        let padding = " ".repeat(self.width.saturating_sub(text.width()));
        if self.holds_text { text + &padding } else { padding + &text }
    }
}

fn shown(cell: &Cell) -> String {
    match cell {
        Cell::Null => "-".into(),
        Cell::Integer(number) => number.to_string(),
        Cell::Real(number) => format!("{number:?}"),
        Cell::Text(text) => escape(text),
    }
}
