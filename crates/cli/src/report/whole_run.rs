//! What the report says of a flight recording: which part it holds, and the totals of the whole run.

use std::time::{Duration, UNIX_EPOCH};

use kernscope_analysis::{KernelTotals, Named, OTHER_NAMES, Report, WholeRun};
use kernscope_model::MOST_NAMES;
use kernscope_symbols::shorten;

use super::page::{Page, escape};
use super::table::{Column, Table};
use super::tables;
use super::units::{UNKNOWN, count, counted, duration};

const MOST_REASONS: usize = 3;

pub fn heading_lines(report: &Report) -> Vec<String> {
    let what = if report.whole_run.is_some() { "all but WHOLE RUN" } else { "all" };
    let held = report.evicted_until_ns.map(|ns| {
        let time = humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_nanos(ns.max(0) as u64));
        format!("A flight recording: {what} is of the time since {time}.")
    });
    let kept = report.whole_run.iter().flat_map(|run| &run.kept);
    kept.take(MOST_REASONS).map(|kept| kept.text.clone()).chain(held).collect()
}

/// Nothing while the other tables are the whole run's.
pub fn summary(report: &Report, limit: usize, page: &mut Page) {
    let Some(run) = report.whole_run.as_ref().filter(|run| run.evicted_until_ns.is_some()) else { return };
    Table::<Named<KernelTotals>> {
        title: "WHOLE RUN",
        name: &|kernel, room| shorten(&escape(&kernel.name), room),
        columns: &[
            Column("total", &|row| {
                if row.totals.timed() > 0 { duration(row.totals.sum_ns) } else { UNKNOWN.into() }
            }),
            Column("count", &|row| count(row.totals.count)),
        ],
    }
    .print(&run.kernels, limit, page);
    print_losses(run, report, page);
}

pub fn in_depth(report: &Report, limit: usize, page: &mut Page) {
    let Some(run) = &report.whole_run else { return };
    page.line("WHOLE RUN");
    let WholeRun { kernels, copies, calls, ranges, marks, .. } = run.clone();
    let all = Report { kernels, copies, calls, ranges, marks, ..report.clone() };
    for print in [tables::kernels, tables::copies, tables::calls, tables::ranges, tables::marks] {
        print(&all, limit, page);
        page.gap();
    }
    if !run.folded.is_empty() {
        page.sentence(&format!(
            "The {} had more than {} names; the rest are added up as {OTHER_NAMES}.",
            run.folded.join(" and "),
            count(MOST_NAMES as u64)
        ));
    }
    if run.evicted_processes > 0 {
        let processes = counted(run.evicted_processes, "process", "processes");
        page.sentence(&format!("These totals are all that is left of {processes}."));
    }
    print_losses(run, report, page);
}

fn print_losses(run: &WholeRun, report: &Report, page: &mut Page) {
    match run.lost_records - report.health.lost_records {
        0 if run.complete || !report.health.complete => {}
        0 => page.sentence("A process that ended before the window was killed, or not recorded in full."),
        lost => {
            page.sentence(&format!("{} lost before the window.", counted(lost, "record was", "records were")))
        }
    }
}
