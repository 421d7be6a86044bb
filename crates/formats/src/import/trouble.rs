//! What was wrong with one file.

use kernscope_model::{Counter, Note, Process};

#[derive(Debug, Default)]
pub struct Trouble {
    pub repairs: u64,
    unreadable: u64,
    first_unreadable: Option<String>,
    /// Why the file was not read to its end; reads on from its name.
    pub shortfall: Option<String>,
}

impl Trouble {
    pub fn unreadable(&mut self, place: impl FnOnce() -> String) {
        self.unreadable += 1;
        self.first_unreadable.get_or_insert_with(place);
    }

    pub fn unreadable_at_byte(&mut self, offset: u64) {
        self.unreadable(|| format!("at byte {offset}"));
    }

    /// Why a file might have given no events.
    pub fn reason(&self) -> Option<String> {
        let shortfall = self.shortfall.as_ref().and_then(|text| text.split(';').next());
        let unreadable = || Some(format!("has an unreadable record {}", self.first_unreadable.as_ref()?));
        shortfall.map(str::to_owned).or_else(unreadable)
    }

    pub fn report(self, file: &str, process: &mut Process) {
        count(process, Counter::SyntaxRepaired, self.repairs);
        count(process, Counter::Unreadable, self.unreadable);
        let unreadable =
            self.first_unreadable.map(|place| format!("has its first unreadable record {place}"));
        for text in self.shortfall.into_iter().chain(unreadable) {
            process.notes.push(Note { text: format!("{file} {text}"), incomplete: true });
        }
    }
}

pub fn count(process: &mut Process, counter: Counter, records: u64) {
    if records > 0 {
        *process.counters.entry(counter.name().into()).or_default() += records;
    }
}
