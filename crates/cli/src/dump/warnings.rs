//! What was wrong with the input.

use std::path::Path;

use kernscope_dump::{Note, Severity};

/// Kept for JSON, and shown on standard error. A damaged file can have a fault in every record.
const KEPT: usize = 1000;
const SHOWN: usize = 20;

#[derive(Default)]
pub struct Warnings {
    texts: Vec<String>,
    count: usize,
    incomplete: bool,
}

impl Warnings {
    pub fn add(&mut self, file: &Path, note: &Note) {
        self.incomplete |= note.severity >= Severity::Loss;
        self.count += 1;
        if self.texts.len() < KEPT {
            self.texts.push(format!("{}: {note}", file.display()));
        }
    }

    /// Whether no record is known to be missing or unread.
    pub fn is_complete(&self) -> bool {
        !self.incomplete
    }

    pub fn for_json(&self) -> Vec<String> {
        self.first(KEPT).collect()
    }

    pub fn say(&self) {
        self.first(SHOWN).for_each(|text| super::say(&format!("warning: {text}")));
    }

    fn first(&self, limit: usize) -> impl Iterator<Item = String> {
        let rest = (self.count > limit).then(|| format!("and {} more", self.count - limit));
        self.texts.iter().take(limit).cloned().chain(rest)
    }
}
