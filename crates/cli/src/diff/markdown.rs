//! A comparison in GitHub's Markdown. The outcome comes first, where a notification shows it.

use kernscope_analysis::diff::Diff;

use super::wording::{self, FIGURES};
use crate::report::escape;

const NAME_WIDTH: usize = 100;

pub fn render(diff: &Diff, top: usize) -> String {
    let mut blocks = vec![format!("**{}**", wording::outcome(diff, code)), wording::heading(diff)];
    for (title, rows) in wording::tables(diff).iter().filter(|(_, rows)| !rows.is_empty()) {
        let part = if rows.len() > top { format!(" ({top} of {})", rows.len()) } else { String::new() };
        let titles = FIGURES.map(|(title, _)| title).join(" | ");
        let mut table = format!("| {title}{part} | {titles} |\n|---|{}", "--:|".repeat(FIGURES.len()));
        for row in rows.iter().take(top) {
            // A bar ends a cell even inside code.
            let name = code(&wording::name(row, NAME_WIDTH)).replace('|', "\\|");
            table += &format!("\n| {name} | {} |", FIGURES.map(|(_, figure)| figure(row)).join(" | "));
        }
        blocks.push(table);
    }
    blocks.extend(wording::warnings(diff).map(|warning| code(&warning)).chain(wording::doubts(diff)));
    blocks.join("\n\n") + "\n"
}

/// As a code span, in which markup, HTML, links and mentions are only text.
fn code(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let padding = if longest_run > 0 || text.is_empty() { " " } else { "" };
    format!("{fence}{padding}{}{padding}{fence}", escape(text))
}

#[test]
fn text_cannot_leave_its_code_span() {
    assert_eq!(code("<b>@all *x*"), "`<b>@all *x*`");
    assert_eq!(code("`a``\n# b"), "``` `a``\\n# b ```");
}
