//! The order of the report's parts. Findings come first, and trouble last, where the eye lands.

use clap::ValueEnum;
use kernscope_analysis::Report;

use super::page::Page;
use super::section::Section;
use super::units::{bytes, counted, duration};
use super::{tables, trouble, whole_run};

/// An overview that would be longer shows less of each table.
const SCREEN_LINES: usize = 40;
const FINDINGS: usize = 3;
const SECTION_ROWS: usize = 20;

pub fn full(report: &Report, top: Option<usize>, mut page: Page) -> String {
    print_heading(report, &mut page);
    print_findings(report, top.unwrap_or(FINDINGS).max(FINDINGS), &mut page);
    let mut roomy = page.clone();
    print_overview(report, top, false, &mut roomy);
    if top.is_some() || roomy.lines() <= SCREEN_LINES {
        page = roomy;
    } else {
        print_overview(report, top, true, &mut page);
        let tables = match report.modes.is_empty() {
            true if !report.memory.is_empty() || !report.idle.gaps.is_empty() => {
                "lines,operators,gaps,memory,idle,waits,steps"
            }
            true => "idle,waits,steps,ranks,shapes,calls",
            false => "roofline,counters,source,instructions,readings",
        };
        page.sentence(&format!("More: --show {tables},... or --json"));
    }
    page.gap();
    print_trouble(report, &mut page);
    page.into_text()
}

pub fn sections(report: &Report, sections: &[Section], top: Option<usize>, mut page: Page) -> String {
    print_heading(report, &mut page);
    for section in sections {
        let lines = page.lines();
        section.print(report, top.unwrap_or(SECTION_ROWS), &mut page);
        if page.lines() == lines {
            page.sentence(section.absence(report));
        }
        page.gap();
    }
    print_trouble(report, &mut page);
    page.into_text()
}

fn print_heading(report: &Report, page: &mut Page) {
    page.line(&heading(report));
    whole_run::heading_lines(report).iter().for_each(|line| page.sentence(line));
    pause_line(report).iter().chain(&selection_line(report)).for_each(|line| page.sentence(line));
    page.gap();
}

fn print_findings(report: &Report, limit: usize, page: &mut Page) {
    for (number, finding) in (1..).zip(&report.findings).take(limit) {
        page.indented(&format!("{number}. "), &finding.text);
        page.indented("   ", &finding.advice);
    }
    page.gap();
}

fn print_overview(report: &Report, top: Option<usize>, crowded: bool, page: &mut Page) {
    for &section in Section::value_variants() {
        section.print_summary(report, top, crowded, page);
        // The sentence on idle time belongs to the table of devices.
        if section != Section::Devices {
            page.gap();
        }
    }
    allocation_line(report).iter().for_each(|line| page.sentence(line));
    trouble::adjustment_lines(&report.health).for_each(|line| page.sentence(&line));
}

pub fn brief(report: &Report, mut page: Page) -> String {
    tables::devices(report, 4, &mut page);
    tables::kernels(report, 3, &mut page);
    whole_run::summary(report, 3, &mut page);
    print_trouble(report, &mut page);
    page.into_text()
}

fn print_trouble(report: &Report, page: &mut Page) {
    let no_work = match (report.devices.is_empty() && report.kernels.is_empty(), report.unfinished.is_empty())
    {
        (false, _) => None,
        (true, true) if report.selection.is_some() => Some("The selection holds no device work.".to_owned()),
        (true, true) if report.whole_run.as_ref().is_some_and(|run| !run.kernels.is_empty()) => {
            Some("The window holds no device work.".to_owned())
        }
        (true, true) if report.modes.iter().any(|mode| mode.hides_timeline) => {
            Some("No kernel was measured.".to_owned())
        }
        (true, true) => Some("No device work was recorded.".to_owned()),
        (true, false) => Some("No device work finished.".to_owned()),
    };
    (no_work.into_iter())
        .chain(trouble::loss_line(&report.health))
        .chain(trouble::warning_lines(&report.health))
        .chain(trouble::in_flight_line(report))
        .chain(trouble::hang_lines(report))
        .chain(trouble::open_call_lines(report))
        .for_each(|line| page.sentence(&line));
}

/// Names a process that used a device, since the first is often only a launcher.
fn heading(report: &Report) -> String {
    let worker = report.devices.first().map(|device| &device.owner);
    let worker = report.processes.iter().rfind(|process| Some(&process.owner) == worker);
    let worker = worker.or(report.processes.iter().find(|process| process.is_measured));
    match (worker.or(report.processes.first()), report.processes.len() as u64) {
        (None, _) => "No process was recorded.".into(),
        (Some(only), 1) => {
            let known =
                |before, text: &str| if text.is_empty() { String::new() } else { format!("{before}{text}") };
            format!("pid {}{}{}", only.owner.pid, known(" on ", &only.owner.host), known(": ", &only.command))
        }
        (Some(one), all) if one.command.is_empty() => counted(all, "process", "processes"),
        (Some(one), all) => format!("{}, among them: {}", counted(all, "process", "processes"), one.command),
    }
}

fn pause_line(report: &Report) -> Option<String> {
    let windows =
        report.processes.iter().filter_map(|process| Some(process.windows.as_ref()?.len())).max()?;
    Some(match windows as u64 {
        1 if report.evicted_until_ns.is_some() => return None,
        0 => "Recording was paused throughout.".into(),
        windows => format!("Recorded in {}; paused time is left out.", counted(windows, "window", "windows")),
    })
}

fn allocation_line(report: &Report) -> Option<String> {
    let totals = &report.allocations;
    let size = totals.bytes.map(|size| format!(" of {} in all", bytes(size))).unwrap_or_default();
    let (made, freed) =
        (counted(totals.count, "allocation", "allocations"), counted(totals.frees, "free", "frees"));
    (totals.count > 0 || totals.frees > 0).then(|| format!("{made}{size}, {freed}."))
}

fn selection_line(report: &Report) -> Option<String> {
    let part = report.selection.as_ref()?;
    let moment = |ns: i64| match report.start_ns.filter(|&start_ns| start_ns <= ns && part.ranks.is_empty()) {
        Some(start_ns) => duration(ns.abs_diff(start_ns)),
        None => format!("@{ns}"),
    };
    let ranks: Vec<_> = part.ranks.iter().map(u32::to_string).collect();
    let limits = [
        part.from_ns.map(|ns| format!("from {}", moment(ns))),
        part.to_ns.map(|ns| format!("up to {}", moment(ns))),
        part.range.as_ref().map(|pattern| format!("inside ranges that match `{pattern}`")),
        (!ranks.is_empty()).then(|| format!("of rank {}", ranks.join(", "))),
    ];
    Some(format!("Only the work {}.", limits.into_iter().flatten().collect::<Vec<_>>().join(", ")))
}
