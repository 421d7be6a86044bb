//! What the report says across ranks.

use kernscope_analysis::{ClockOffset, Report, Worker};

use super::page::Page;
use super::table::{Column, Table};
use super::units::{count, counted, duration};

/// Less than this may be only a rank that always finishes its collectives later.
const NOTABLE_OFFSET_NS: u64 = 100_000;

pub fn summary_line(report: &Report) -> Option<String> {
    let all = report.collectives.as_ref()?;
    let matched = counted(all.matched, "collective", "collectives");
    let verdict = match &all.straggler {
        Some(late) => format!("the others each waited {} for {}", duration(late.cost_ns), late.worker.name),
        None => "none is a straggler".into(),
    };
    let clock = all.clocks.iter().max_by_key(|clock| clock.offset_ns.unsigned_abs());
    let clock = clock
        .filter(|clock| clock.offset_ns.unsigned_abs() > clock.error_ns.max(NOTABLE_OFFSET_NS))
        .map(|clock| {
            let (name, offset, error) = (&clock.name, signed(clock.offset_ns), duration(clock.error_ns));
            format!(" The clock of {name} is {offset} (within {error}) from that of {}.", clock.reference)
        });
    let workers = count(all.workers.len() as u64);
    Some(format!("{matched} matched across {workers} workers: {verdict}.{}", clock.unwrap_or_default()))
}

pub fn workers(report: &Report, limit: usize, page: &mut Page) {
    let Some(all) = &report.collectives else { return };
    Table::<Worker> {
        title: "RANKS",
        name: &|worker, _| worker.name.clone(),
        columns: &[
            Column("kept others", &|worker| duration(worker.caused_wait_ns)),
            Column("waited", &|worker| duration(worker.waited_ns)),
            Column("last in", &|worker| count(worker.last)),
            Column("of", &|worker| count(worker.matched)),
            Column("compute", &|worker| duration(report.devices[worker.summary].compute_ns)),
            Column("exposed comm", &|worker| duration(report.devices[worker.summary].exposed_comm_ns)),
        ],
    }
    .print(&all.workers, limit, page);
    summary_line(report).iter().for_each(|line| page.sentence(line));
    if let left_out @ 1.. = all.left_out {
        page.sentence(&format!(
            "{} left out; --from reaches them.",
            counted(left_out, "later one is", "later ones are")
        ));
    }
    page.gap();
    Table::<ClockOffset> {
        title: "CLOCKS",
        name: &|clock, _| format!("{} against {}", clock.name, clock.reference),
        columns: &[
            Column("offset", &|clock| signed(clock.offset_ns)),
            Column("error", &|clock| duration(clock.error_ns)),
            Column("collectives", &|clock| count(clock.collectives)),
        ],
    }
    .print(&all.clocks, limit, page);
}

fn signed(ns: i64) -> String {
    format!("{}{}", if ns < 0 { '-' } else { '+' }, duration(ns.unsigned_abs()))
}
