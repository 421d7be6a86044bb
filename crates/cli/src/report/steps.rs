//! The tables of steps.

use kernscope_analysis::{Report, Step, StepKind, StepSource};

use super::page::Page;
use super::table::{Column, Table};
use super::units::{count, counted, duration, percent};

pub fn kinds(report: &Report, limit: usize, page: &mut Page) {
    let is_inferred = report.steps.iter().all(|kind| kind.source == StepSource::Inferred);
    Table::<StepKind> {
        title: if is_inferred { "STEPS, INFERRED" } else { "STEPS" },
        name: &|kind, _| format!("{}, {}", kind.name, counted(kind.kernels, "kernel", "kernels")),
        columns: &[
            Column("count", &|kind| count(kind.count)),
            Column("p50", &|kind| duration(kind.p50_ns)),
            Column("p99", &|kind| duration(kind.p99_ns)),
            Column("outliers", &|kind| count(kind.outliers.len() as u64)),
            Column("p50 busy", &|kind| duration(kind.busy_p50_ns)),
            Column("p50 idle", &|kind| duration(kind.idle_p50_ns)),
        ],
    }
    .print(&report.steps, limit, page);
    if let left_out @ 1.. = report.steps_left_out {
        page.sentence(&format!(
            "{} left out; --from reaches them.",
            counted(left_out, "later step is", "later steps are")
        ));
    }
    if let Some(warm_up) = report.dominant_warm_up() {
        let from = match report
            .start_ns
            .filter(|_| report.selection.as_ref().is_none_or(|part| part.ranks.is_empty()))
        {
            Some(start_ns) => format!("{}us", warm_up.end_ns.abs_diff(start_ns) / 1000),
            None => format!("@{}", warm_up.end_ns),
        };
        let share = percent(warm_up.idle_ns, report.idle.total_ns);
        page.sentence(&format!("Warm-up holds {share} of the idle time; --from {from} leaves it out."));
    }
}

pub fn with_outliers(report: &Report, limit: usize, page: &mut Page) {
    kinds(report, limit, page);
    page.gap();
    let mut outliers: Vec<_> =
        report.steps.iter().flat_map(|kind| kind.outliers.iter().map(move |step| (kind, step))).collect();
    outliers.sort_by_key(|(kind, step)| std::cmp::Reverse(step.duration_ns - kind.p50_ns));
    let several_processes = report.steps.iter().any(|kind| kind.processes > 1);
    Table::<(&StepKind, &Step)> {
        title: "OUTLIERS",
        name: &|(kind, step), _| match several_processes {
            true => {
                format!("{} {} of {}", kind.name, step.number, report.processes[step.process].owner.label)
            }
            false => format!("{} {}", kind.name, step.number),
        },
        columns: &[
            Column("took", &|(_, step)| duration(step.duration_ns)),
            Column("p50", &|(kind, _)| duration(kind.p50_ns)),
            Column("busy", &|(_, step)| duration(step.busy_ns)),
            Column("idle", &|(_, step)| duration(step.idle_ns)),
            Column("start", &|(_, step)| format!("@{}", step.start_ns)),
        ],
    }
    .print(&outliers, limit, page);
}
