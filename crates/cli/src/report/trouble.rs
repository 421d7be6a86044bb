//! The report's sentences: what never finished, and what is missing.

use kernscope_analysis::{Health, LaunchState, Owner, Report, UnfinishedLaunch};
use kernscope_model::Ending;
use kernscope_symbols::shorten;

use super::page::{clip, escape};
use super::units::{count, counted, duration};

/// Of each kind of trouble; `--json` has them all.
const MAX_SENTENCES: usize = 5;
const MAX_WARNINGS: usize = 20;
const NAME_WIDTH: usize = 80;

pub fn warning_lines(health: &Health) -> Vec<String> {
    let warnings = health.warnings.iter().map(|warning| format!("warning: {}", escape(warning)));
    let caveats = health.caveats.iter().map(|caveat| format!("note: {}", escape(caveat)));
    [at_most(MAX_WARNINGS, caveats.collect()), at_most(MAX_WARNINGS, warnings.collect())].concat()
}

pub fn loss_line(health: &Health) -> Option<String> {
    match (health.complete, health.lost_records) {
        (true, _) => None,
        (false, 0) => Some("The trace is incomplete.".into()),
        (false, lost) => {
            Some(format!("The trace is incomplete: {} lost.", counted(lost, "record was", "records were")))
        }
    }
}

pub fn adjustment_lines(health: &Health) -> impl Iterator<Item = String> {
    health.adjustments.iter().map(|kept| format!("note: {} {}", count(kept.count), kept.explanation))
}

/// One sentence for each kernel that some process is stuck in.
pub fn hang_lines(report: &Report) -> Vec<String> {
    let stuck = report.unfinished.iter().filter(|launch| launch.state == LaunchState::Stuck);
    let sentences = group_by_name(stuck, |launch| &launch.name).into_iter().map(|launches| {
        let oldest = launches[0];
        let (name, age) = (shorten(&escape(&oldest.name), NAME_WIDTH), duration(oldest.age_ns));
        let verdict = match is_running(report, &oldest.owner) {
            true => format!("has not finished yet, {age} after its launch"),
            false => format!("never finished, and is the likely hang: it was launched {age} before the end"),
        };
        let mut sentence = format!(
            "{name} {verdict}, by {}{}{}.",
            oldest.owner.label,
            origin(oldest),
            ranges_around(oldest)
        );
        let behind =
            |launch: &&UnfinishedLaunch| launch.state == LaunchState::Queued && launch.owner == oldest.owner;
        if let queued @ 1.. = report.unfinished.iter().filter(behind).count() {
            sentence +=
                &format!(" {} queued behind it.", counted(queued as u64, "launch was", "launches were"));
        }
        if let others @ 1.. = launches.len() as u64 - 1 {
            sentence += &format!(
                " {} at the same kernel.",
                counted(others, "other process is", "other processes are")
            );
        }
        sentence
    });
    at_most(MAX_SENTENCES, sentences.collect())
}

pub fn in_flight_line(report: &Report) -> Option<String> {
    let mut in_flight = report.unfinished.iter().filter(|launch| launch.state == LaunchState::InFlight);
    let oldest = in_flight.next()?;
    let oldest = shorten(&escape(&oldest.name), NAME_WIDTH) + &origin(oldest);
    let launches = counted(1 + in_flight.count() as u64, "launch was", "launches were");
    Some(format!("{launches} in flight when the trace ends, starting with {oldest}."))
}

pub fn open_call_lines(report: &Report) -> Vec<String> {
    let sentences = group_by_name(report.open_calls.iter(), |call| &call.name).into_iter().map(|calls| {
        let oldest = calls[0];
        let verdict =
            if is_running(report, &oldest.owner) { "has not returned yet" } else { "never returned" };
        let others = match calls.len() as u64 - 1 {
            0 => String::new(),
            others => format!(", and on {}", counted(others, "other thread", "other threads")),
        };
        let (name, age) = (clip(&oldest.name, NAME_WIDTH), duration(oldest.age_ns));
        format!(
            "{name} {verdict}, after {age}, on thread {} of {}{}{others}.",
            oldest.thread,
            oldest.owner.label,
            oldest.location.suffix()
        )
    });
    at_most(MAX_SENTENCES, sentences.collect())
}

fn origin(launch: &UnfinishedLaunch) -> String {
    let operator = launch.operator.as_ref().map(|name| format!(" in {}", clip(name, NAME_WIDTH)));
    operator.unwrap_or_default() + &launch.location.suffix()
}

fn ranges_around(launch: &UnfinishedLaunch) -> String {
    let ranges: Vec<_> = launch.ranges.iter().map(|range| clip(range, NAME_WIDTH)).collect();
    if ranges.is_empty() { String::new() } else { format!(", inside {}", ranges.join(" > ")) }
}

fn is_running(report: &Report, owner: &Owner) -> bool {
    (report.processes.iter()).any(|process| {
        process.owner == *owner && matches!(process.ending, Ending::Running | Ending::Outlived | Ending::Kept)
    })
}

/// Keeps the order, both of the groups and within them.
fn group_by_name<'a, T>(rows: impl Iterator<Item = &'a T>, name: impl Fn(&T) -> &String) -> Vec<Vec<&'a T>> {
    let mut groups: Vec<Vec<&T>> = Vec::new();
    for row in rows {
        match groups.iter_mut().find(|group| name(group[0]) == name(row)) {
            Some(group) => group.push(row),
            None => groups.push(vec![row]),
        }
    }
    groups
}

fn at_most(limit: usize, mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > limit {
        let left_out = count((lines.len() - limit) as u64);
        lines.truncate(limit);
        lines.push(format!("And {left_out} more; `kernscope report --json` lists them all."));
    }
    lines
}
