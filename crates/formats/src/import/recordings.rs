//! Which files belong together.

use anyhow::{Context as _, Result};

use super::store::{Builder, Imported};
use super::{Context, TraceFile, chrome};

pub struct Recording(TraceFile);

pub fn group(files: Vec<TraceFile>) -> Vec<Recording> {
    files.into_iter().map(Recording).collect()
}

impl Recording {
    pub fn bytes(&self) -> u64 {
        self.0.bytes
    }

    pub fn was_named(&self) -> bool {
        self.0.was_named
    }

    pub fn read(&self, context: &Context) -> Result<Vec<Imported>> {
        let file = &self.0;
        let builders = match file.format {
            super::recognise::Format::Chrome => chrome::read(file, context),
        };
        let finish = |mut builder: Builder| {
            builder.process.rank = builder.process.rank.or_else(|| file.rank_by_path());
            builder.finish()
        };
        builders
            .and_then(|builders| builders.into_iter().map(finish).collect())
            .with_context(|| format!("cannot read {}", file.path.display()))
    }
}
