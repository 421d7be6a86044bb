//! The order of the report's parts. Trouble comes last, where the eye lands.

use kernscope_analysis::Report;

use super::page::Page;
use super::units::{bytes, counted};
use super::{findings, tables};

type PrintTable = fn(&Report, usize, &mut Page);

/// Each with the rows that it gets by default, so that all fit one screen.
const TABLES: [(PrintTable, usize); 6] = [
    (tables::devices, 8),
    (tables::kernels, 10),
    (tables::copies, 5),
    (tables::calls, 5),
    (tables::ranges, 5),
    (tables::marks, 5),
];

pub fn full(report: &Report, top: Option<usize>, mut page: Page) -> String {
    page.line(&heading(report));
    pause_line(report).iter().for_each(|line| page.sentence(line));
    page.gap();
    for (print, rows) in TABLES {
        print(report, top.unwrap_or(rows), &mut page);
        page.gap();
    }
    allocation_line(report).iter().for_each(|line| page.sentence(line));
    findings::adjustment_lines(&report.health).for_each(|line| page.sentence(&line));
    page.gap();
    print_trouble(report, &mut page);
    page.into_text()
}

pub fn brief(report: &Report, mut page: Page) -> String {
    tables::devices(report, 4, &mut page);
    tables::kernels(report, 3, &mut page);
    print_trouble(report, &mut page);
    page.into_text()
}

fn print_trouble(report: &Report, page: &mut Page) {
    let no_work = match (report.devices.is_empty(), report.unfinished.is_empty()) {
        (false, _) => None,
        (true, true) => Some("No device work was recorded.".to_owned()),
        (true, false) => Some("No device work finished.".to_owned()),
    };
    (no_work.into_iter())
        .chain(findings::loss_line(&report.health))
        .chain(findings::warning_lines(&report.health))
        .chain(findings::in_flight_line(report))
        .chain(findings::hang_lines(report))
        .chain(findings::open_call_lines(report))
        .for_each(|line| page.sentence(&line));
}

/// Names a process that used a device, since the first is often only a launcher.
fn heading(report: &Report) -> String {
    let worker = report.devices.first().map(|device| &device.owner);
    let worker = report.processes.iter().rfind(|process| Some(&process.owner) == worker);
    match (worker.or(report.processes.first()), report.processes.len() as u64) {
        (None, _) => "No process was recorded.".into(),
        (Some(only), 1) => format!("pid {} on {}: {}", only.owner.pid, only.owner.host, only.command),
        (Some(one), all) => format!("{}, among them: {}", counted(all, "process", "processes"), one.command),
    }
}

fn pause_line(report: &Report) -> Option<String> {
    let windows =
        report.processes.iter().filter_map(|process| Some(process.windows.as_ref()?.len())).max()?;
    Some(match windows as u64 {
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
