//! Whether a trace can be trusted, and what it misses.

use std::collections::BTreeMap;

use kernscope_model::{Counter, Damage, Note, Process, Trace};
use serde::Serialize;

use crate::measured::{caveats, modes_of};
use crate::tally::Merge;

/// How many of the processes that share a warning it names.
const NAMED_PROCESSES: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Health {
    pub complete: bool,
    pub lost_records: u64,
    /// Processes with the same trouble share one.
    pub warnings: Vec<String>,
    pub adjustments: Vec<Adjustment>,
    /// What measuring did to the program and to its figures, as sentences.
    pub caveats: Vec<String>,
}

/// Records that were kept with a caveat.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Adjustment {
    pub name: &'static str,
    pub count: u64,
    pub explanation: String,
}

/// In the order that warnings are listed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Trouble<'a> {
    Shortfall(String),
    Loss(Counter),
    IncompleteNote(&'a str),
    Damage(&'a str),
    Note(&'a str),
    UnknownCounter(&'a str),
}

#[derive(Default)]
struct Affected<'a> {
    processes: Vec<&'a Process>,
    records: u64,
}

impl Health {
    /// `damage` holds what the scan of each process returned, in the trace's order.
    pub fn of(trace: &Trace, damage: &[Vec<Damage>]) -> Self {
        Self::of_part(&trace.notes, trace.processes.iter().map(|trace| trace.process()).zip(damage))
    }

    /// All that a reader of the figures should be told.
    pub fn warnings_and_caveats(self) -> Vec<String> {
        [self.warnings, self.caveats].concat()
    }

    pub(crate) fn of_part<'a>(
        notes: &'a [Note],
        processes: impl Iterator<Item = (&'a Process, &'a Vec<Damage>)>,
    ) -> Self {
        let mut troubles = BTreeMap::<Trouble, Affected>::new();
        let mut adjusted = BTreeMap::<Counter, u64>::new();
        for note in notes {
            troubles.entry(Trouble::of_note(note)).or_default();
        }
        let mut included = Vec::new();
        for (process, damage) in processes {
            included.push(process);
            let mut add = |trouble, records| troubles.entry(trouble).or_default().add(process, records);
            if let Some(reason) = process.ending.shortfall() {
                add(Trouble::Shortfall(reason), 0);
            }
            process.notes.iter().for_each(|note| add(Trouble::of_note(note), 0));
            damage.iter().for_each(|damage| add(Trouble::Damage(&damage.message), damage.lost_records));
            for (name, &count) in process.counters.iter().filter(|&(_, &count)| count > 0) {
                match Counter::from_name(name) {
                    Some(counter) if counter.is_loss() => add(Trouble::Loss(counter), count),
                    Some(counter) => adjusted.entry(counter).or_default().merge(count),
                    None => add(Trouble::UnknownCounter(name), count),
                }
            }
        }
        let losses = || troubles.iter().filter(|(trouble, _)| trouble.loses_work());
        Self {
            complete: losses().next().is_none(),
            lost_records: losses().fold(0, |sum, (_, affected)| affected.records.saturating_add(sum)),
            warnings: troubles.iter().map(|(trouble, affected)| trouble.warning(affected)).collect(),
            caveats: caveats(&modes_of(included.into_iter())),
            adjustments: (adjusted.into_iter())
                .map(|(counter, count)| Adjustment {
                    name: counter.name(),
                    count,
                    explanation: counter.explanation(count),
                })
                .collect(),
        }
    }
}

impl<'a> Trouble<'a> {
    fn of_note(note: &'a Note) -> Self {
        if note.incomplete { Self::IncompleteNote(&note.text) } else { Self::Note(&note.text) }
    }

    fn loses_work(&self) -> bool {
        !matches!(self, Self::Note(_) | Self::UnknownCounter(_))
    }

    fn warning(&self, affected: &Affected) -> String {
        let (who, records) = (affected.labels(), affected.records);
        let what = match self {
            Self::Shortfall(reason) if affected.processes.len() == 1 => return format!("{who} {reason}"),
            Self::Shortfall(reason) => format!("each {reason}"),
            Self::Loss(counter) => format!("{records} {}", counter.explanation(records)),
            Self::Damage(message) if records > 0 => {
                format!("{message} ({records} {} lost)", if records == 1 { "record" } else { "records" })
            }
            Self::IncompleteNote(text) | Self::Damage(text) | Self::Note(text) => (*text).to_owned(),
            Self::UnknownCounter(name) => {
                let were = if records == 1 { "record was" } else { "records were" };
                format!("{records} {were} counted as `{name}`; a newer kernscope can explain that")
            }
        };
        if who.is_empty() { what } else { format!("{who}: {what}") }
    }
}

impl<'a> Affected<'a> {
    fn add(&mut self, process: &'a Process, records: u64) {
        if !self.processes.last().is_some_and(|&last| std::ptr::eq(last, process)) {
            self.processes.push(process);
        }
        self.records.merge(records);
    }

    fn labels(&self) -> String {
        let named = self.processes.iter().take(NAMED_PROCESSES).map(|process| process.label());
        let named = named.collect::<Vec<_>>().join(", ");
        match self.processes.len().saturating_sub(NAMED_PROCESSES) {
            0 => named,
            others => format!("{named} and {others} more"),
        }
    }
}
