//! What the text and the Markdown both say.

use kernscope_analysis::diff::{Diff, Kind, Row, RunSummary, Verdict};
use kernscope_symbols::shorten;

use crate::report::escape;
use crate::report::page::clip;
use crate::report::units::{UNKNOWN, count, counted, duration};

const MAX_WARNINGS: usize = 20;
const NAME_WIDTH_IN_SENTENCES: usize = 60;

pub type Figure = (&'static str, fn(&&Row) -> String);

/// The most important first.
pub const FIGURES: [Figure; 7] = [
    ("change", |row| change(row)),
    ("verdict", |row| verdict(row).into()),
    ("noise", |row| row.noise_percent.map_or(UNKNOWN.into(), percent)),
    ("effect", |row| format!("{}{}", sign(row.effect_ns as f64), duration(row.effect_ns.unsigned_abs()))),
    ("base", |row| row.base_ns.map_or(UNKNOWN.into(), duration)),
    ("new", |row| row.new_ns.map_or(UNKNOWN.into(), duration)),
    ("count", |row| counts(row)),
];

/// Each table's title and rows. What stayed the same, or is too small to matter, is left to the JSON.
pub fn tables(diff: &Diff) -> [(&'static str, Vec<&Row>); 3] {
    let is_overall = |row: &&Row| matches!(row.kind, Kind::Step | Kind::DeviceTime | Kind::Idle);
    let (mut overall, parts): (Vec<_>, Vec<_>) = diff.rows.iter().partition(is_overall);
    overall.sort_by_key(|row| row.kind);
    let parts = parts.into_iter().filter(|row| row.verdict != Verdict::Same);
    let (mut unclear, mut changed): (Vec<_>, Vec<_>) = parts.partition(|row| row.verdict == Verdict::Unclear);
    unclear.retain(|row| row.matters);
    changed.sort_by_key(|row| !row.failed);
    [("OVERALL", overall), ("CHANGED", changed), ("UNCLEAR", unclear)]
}

pub fn name(row: &Row, width: usize) -> String {
    let within = |before: &str, after: &str| {
        let room = width.saturating_sub(before.len() + after.len()).max(8);
        format!("{before}{}{after}", clip(&row.name, room))
    };
    match row.kind {
        Kind::Step if row.name.starts_with("step") => within("", ""),
        Kind::Step => within("step: ", ""),
        Kind::DeviceTime => "device time".into(),
        Kind::Idle => "idle time".into(),
        Kind::Kernel => shorten(&escape(&row.name), width),
        Kind::Copy => within("copy ", ""),
        Kind::Range => within("range ", " (host)"),
        Kind::RangeWork => within("range ", " (device)"),
    }
}

pub fn heading(diff: &Diff) -> String {
    let side = |runs: &[RunSummary]| {
        let steps = runs.iter().filter_map(|run| run.steps).filter(|_| diff.per_step);
        let steps = match steps.clone().min().zip(steps.max()) {
            None => String::new(),
            Some((least, most)) if least == most => format!(" of {}", counted(most, "step", "steps")),
            Some((least, most)) => format!(" of {} to {} steps", count(least), count(most)),
        };
        counted(runs.len() as u64, "run", "runs") + &steps
    };
    let unit = if diff.per_step { "one step" } else { "a whole run" };
    format!("Base: {}. New: {}. Times are for {unit}.", side(&diff.base), side(&diff.new))
}

pub fn warnings(diff: &Diff) -> impl Iterator<Item = String> {
    let rest = diff.warnings.len().saturating_sub(MAX_WARNINGS);
    let shown = diff.warnings.iter().take(MAX_WARNINGS).map(|warning| format!("warning: {warning}"));
    shown.chain((rest > 0).then(|| format!("and {rest} more; --json has them all")))
}

/// `quote` makes a row's name safe where the sentence goes.
pub fn outcome(diff: &Diff, quote: fn(&str) -> String) -> String {
    let failed: Vec<_> = diff.rows.iter().filter(|row| row.failed).collect();
    // A slower kernel also makes its ranges and steps slower, and is the better lead.
    let lead = failed.iter().find(|row| row.kind == Kind::Kernel).or(failed.first());
    let changed = diff.rows.iter().filter(|row| !matches!(row.verdict, Verdict::Same | Verdict::Unclear));
    match (diff.fail_above_percent, lead, changed.count() as u64) {
        (Some(gate), Some(lead), _) => {
            let name = quote(&name(lead, NAME_WIDTH_IN_SENTENCES));
            let what = match lead.change_percent {
                Some(change) => format!("is {} slower", percent(change)),
                None => format!("adds {}", duration(lead.effect_ns.unsigned_abs())),
            };
            let others = match failed.len() as u64 - 1 {
                0 => String::new(),
                others => format!(" {} too.", counted(others, "other row fails", "other rows fail")),
            };
            format!("FAILED: {name} {what}, past the limit of {gate}%.{others}")
        }
        (Some(gate), None, _) if diff.conclusive => format!("Passed: nothing is more than {gate}% slower."),
        (Some(gate), None, _) => {
            format!("Passed, in doubt: nothing is shown to be more than {gate}% slower.")
        }
        (None, _, 0) => "No change stands out from the noise.".into(),
        (None, _, changed) => {
            format!("{} by more than noise.", counted(changed, "row changed", "rows changed"))
        }
    }
}

/// What these runs cannot tell, and the cure.
pub fn doubts(diff: &Diff) -> Vec<String> {
    let mut doubts = Vec::new();
    let unclear = diff.rows.iter().filter(|row| row.matters && row.verdict == Verdict::Unclear).count();
    if unclear > 0 {
        doubts.push(format!(
            "These runs cannot tell change from noise in {}: a change as large as the noise could be \
             missed. Record more or longer runs, base and new in turn, or use a quieter machine.",
            counted(unclear as u64, "row", "rows")
        ));
    }
    if diff.base.len() == 1 && diff.new.len() == 1 {
        doubts.push(
            "With one run on each side, noise is judged only from within the runs. Give folders of three \
             or more runs to measure it between them."
                .into(),
        );
    }
    doubts
}

fn verdict(row: &Row) -> &'static str {
    match row.verdict {
        _ if row.failed => "FAILED",
        Verdict::Slower => "slower",
        Verdict::Faster => "faster",
        Verdict::Appeared => "appeared",
        Verdict::Vanished => "vanished",
        Verdict::Unclear => "unclear",
        Verdict::Same => "same",
    }
}

fn change(row: &Row) -> String {
    row.change_percent.map_or(UNKNOWN.into(), |change| format!("{}{}", sign(change), percent(change.abs())))
}

fn sign(number: f64) -> &'static str {
    match number {
        0.0 => "",
        ..0.0 => "-",
        _ => "+",
    }
}

fn percent(percent: f64) -> String {
    match percent {
        ..99.95 => format!("{percent:.1}%"),
        ..9999.5 => format!("{percent:.0}%"),
        _ => ">9999%".into(),
    }
}

fn counts(row: &Row) -> String {
    let shown = |number: Option<f64>| match number {
        None => UNKNOWN.into(),
        Some(..0.005) => "<0.01".into(),
        Some(number @ ..100.0) => ((number * 100.0).round() / 100.0).to_string(),
        Some(number) => count(number.round() as u64),
    };
    match (shown(row.base_count), shown(row.new_count)) {
        (base, new) if base == new => base,
        (base, new) => format!("{base} to {new}"),
    }
}
