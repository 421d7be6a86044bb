//! Samples and executions, by instruction and by source line.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kernscope_model::{Executions, NameId, Names, Samples, Site};
use serde::Serialize;

use crate::tally::Merge;
use crate::wire;
use crate::wire::wire_newtype;

/// What was not measured is `None`, and is left out of the JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Activity {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub samples: Option<u64>,
    /// Those of `samples` in which nothing else was issued either.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_issued: Option<u64>,
    /// `samples` by reason.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub stalls: BTreeMap<String, u64>,
    /// By warps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub executions: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread_executions: Option<u64>,
}

wire!(Activity { samples, not_issued, stalls, executions, thread_executions });

/// A kernel's instructions that have no line share one with no `file`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct SourceLine {
    pub kernel: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub source: Option<String>,
}

wire!(SourceLine { kernel, file, line, source });

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Instruction {
    #[serde(flatten)]
    pub line: SourceLine,
    pub code_object: Option<String>,
    pub function: Option<String>,
    pub pc: u64,
    #[serde(rename = "instruction")]
    pub text: Option<String>,
}

wire!(Instruction { line, code_object, function, pc, text });

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct HotLine {
    #[serde(flatten)]
    pub line: SourceLine,
    #[serde(flatten)]
    pub activity: Activity,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct HotInstruction {
    #[serde(flatten)]
    pub instruction: Instruction,
    #[serde(flatten)]
    pub activity: Activity,
}

impl Activity {
    /// The commonest first.
    pub fn ranked_stalls(&self) -> Vec<(&str, u64)> {
        let mut stalls: Vec<_> =
            self.stalls.iter().map(|(reason, &count)| (reason.as_str(), count)).collect();
        stalls.sort_by_key(|&(_, count)| Reverse(count));
        stalls
    }

    fn heat(&self) -> Reverse<(Option<u64>, Option<u64>)> {
        Reverse((self.samples, self.executions))
    }

    fn add_stall(&mut self, reason: &str, count: u64) {
        match self.stalls.get_mut(reason) {
            Some(sum) => sum.merge(count),
            None if count == 0 => {}
            None => _ = self.stalls.insert(reason.to_owned(), count),
        }
    }
}

impl Merge for Activity {
    fn merge(&mut self, other: Self) {
        self.samples.merge(other.samples);
        self.not_issued.merge(other.not_issued);
        other.stalls.iter().for_each(|(reason, &count)| self.add_stall(reason, count));
        self.executions.merge(other.executions);
        self.thread_executions.merge(other.thread_executions);
    }
}

/// The sites of one scan.
#[derive(Default)]
pub(super) struct SiteCounter(foldhash::HashMap<Site, (Instruction, Activity)>);

impl SiteCounter {
    pub fn add_samples(&mut self, samples: &Samples, names: &Names) {
        let activity = self.at(&samples.site, names);
        activity.samples.merge(Some(samples.count));
        activity.not_issued.merge(samples.not_issued);
        samples.reason.into_iter().for_each(|reason| activity.add_stall(&names[reason], samples.count));
    }

    pub fn add_executions(&mut self, executions: &Executions, names: &Names) {
        let activity = self.at(&executions.site, names);
        activity.executions.merge(Some(executions.count));
        activity.thread_executions.merge(executions.thread_count);
    }

    pub fn finish(self) -> SiteTotals {
        let mut totals = SiteTotals::default();
        self.0.into_values().for_each(|(instruction, activity)| totals.add(instruction, activity));
        totals
    }

    fn at(&mut self, site: &Site, names: &Names) -> &mut Activity {
        let text = |id: Option<NameId>| id.map(|id| names[id].to_owned());
        let new = || {
            let kernel = names[site.kernel].to_owned();
            let instruction = Instruction {
                line: SourceLine {
                    kernel,
                    file: text(site.file),
                    line: site.line,
                    source: text(site.source),
                },
                code_object: text(site.code_object),
                function: text(site.function),
                pc: site.offset,
                text: text(site.instruction),
            };
            (instruction, Activity::default())
        };
        &mut self.0.entry(Site { device: 0, correlation: None, ranges: None, ..*site }).or_insert_with(new).1
    }
}

#[derive(Default)]
pub(super) struct SiteTotals(BTreeMap<Instruction, Activity>);

wire_newtype!(SiteTotals);

impl SiteTotals {
    fn add(&mut self, instruction: Instruction, activity: Activity) {
        self.0.entry(instruction).or_default().merge(activity);
    }

    pub fn ranked(self) -> (Vec<HotLine>, Vec<HotInstruction>) {
        let (mut lines, mut instructions) = (Vec::<HotLine>::new(), Vec::new());
        for (instruction, activity) in self.0 {
            match lines.last_mut().filter(|last| last.line == instruction.line) {
                Some(last) => last.activity.merge(activity.clone()),
                None => lines.push(HotLine { line: instruction.line.clone(), activity: activity.clone() }),
            }
            instructions.push(HotInstruction { instruction, activity });
        }
        lines.sort_by_key(|line| line.activity.heat());
        instructions.sort_by_key(|instruction| instruction.activity.heat());
        (lines, instructions)
    }
}

impl Merge for SiteTotals {
    fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(instruction, activity)| self.add(instruction, activity));
    }
}
