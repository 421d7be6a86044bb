//! Idle time by what the host was doing, in words that are the same in every process.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::host::{Host, Site};
use crate::tally::Merge;
use crate::wire::wire_newtype;
use crate::{Location, wire};

/// Where the host was. Each part is `None` if it was in none, or the trace has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub call: Option<String>,
    /// The outermost, which is the one that the program called.
    pub operator: Option<String>,
    /// The innermost, as is `line`.
    pub range: Option<String>,
    pub line: Option<String>,
}

wire!(Place { call, operator, range, line });

impl Place {
    pub(crate) fn of(site: Site, host: &Host) -> Self {
        Self {
            call: host.labels.owned(site.call),
            operator: host.operators.path(site.operator).last().and_then(|name| host.labels.owned(name)),
            range: host.labels.owned(site.range),
            line: host.labels.owned(host.lines.name(site.line)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Placed<T> {
    #[serde(flatten)]
    pub place: Place,
    #[serde(flatten)]
    pub totals: T,
}

#[derive(Default)]
pub(crate) struct Places<T>(BTreeMap<Place, T>);

wire_newtype!(Places<T>);

impl<T: Default + Merge> Places<T> {
    pub fn add(&mut self, place: Place, totals: T) {
        self.0.entry(place).or_default().merge(totals);
    }

    /// Largest first, and then by place.
    pub fn ranked<K: Ord>(self, size: impl Fn(&T) -> K) -> Vec<Placed<T>> {
        let mut rows: Vec<_> = self.0.into_iter().map(|(place, totals)| Placed { place, totals }).collect();
        rows.sort_by_key(|row| Reverse(size(&row.totals)));
        rows
    }
}

impl<T: Default + Merge> Merge for Places<T> {
    fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(place, totals)| self.add(place, totals));
    }
}

impl Place {
    pub fn location(&self) -> Location {
        self.line.as_deref().map(Location::parse).unwrap_or_default()
    }

    /// The part that the user can best find in their program.
    pub fn subject(&self) -> Option<&str> {
        [&self.line, &self.operator, &self.range, &self.call].into_iter().find_map(Option::as_deref)
    }
}

/// From the inside out, as in `cudaStreamSynchronize in aten::item at train.py(12): step`.
impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let range =
            self.range.as_ref().filter(|_| self.line.is_none()).map(|range| format!("range \"{range}\""));
        let mut parts = [&self.call, &self.operator, &range]
            .into_iter()
            .flatten()
            .cloned()
            .collect::<Vec<_>>()
            .join(" in ");
        if let Some(line) = &self.line {
            parts.extend([if parts.is_empty() { "" } else { " at " }, short_line(line)]);
        }
        out.write_str(if parts.is_empty() { "no recorded call or range" } else { &parts })
    }
}

/// A frame's name with no more of its path than one folder.
pub fn short_line(line: &str) -> &str {
    let path = &line[..line.find("): ").unwrap_or(0)];
    path.rmatch_indices('/').nth(1).map_or(line, |(at, _)| &line[at + 1..])
}
