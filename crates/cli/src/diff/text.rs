//! A comparison for a terminal. The outcome comes last, where the eye lands.

use kernscope_analysis::diff::{Diff, Row};

use super::wording::{self, FIGURES};
use crate::report::page::Page;
use crate::report::table::{Column, Table};

pub fn render(diff: &Diff, top: usize, mut page: Page) -> String {
    page.sentence(&wording::heading(diff));
    let columns: Vec<_> = FIGURES.iter().map(|(title, figure)| Column(title, figure)).collect();
    for (title, rows) in wording::tables(diff) {
        page.gap();
        let name = |row: &&Row, width| wording::name(row, width);
        Table { title, name: &name, columns: &columns }.print(&rows, top, &mut page);
    }
    page.gap();
    wording::warnings(diff).chain(wording::doubts(diff)).for_each(|line| page.sentence(&line));
    page.sentence(&wording::outcome(diff, str::to_owned));
    page.into_text()
}
