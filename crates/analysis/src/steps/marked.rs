//! Steps that the program marked with ranges or marks.

use kernscope_model::{Interval, Names, Process, Range, RangeKind};
use regex::Regex;

use super::draft::{Draft, Drafts, Work};
use crate::labels::{Label, Labels};
use crate::tally::Memo;

/// How the ranges begin that are steps by default.
pub const PYTORCH_STEP: &str = "ProfilerStep#";

struct OpenStep {
    thread: u32,
    /// `None` for a mark, whose step lasts until the next.
    end: Option<i64>,
    index: Option<u32>,
}

pub(crate) struct MarkedSteps<'a> {
    pattern: Option<&'a Regex>,
    /// For the names that match, the name less its number, and the number.
    matches: Memo<Option<(Label, Option<u64>)>>,
    /// At most one for each thread, oldest first.
    open: Vec<OpenStep>,
    drafts: Drafts,
    /// For each draft, how many kernels the host launched.
    launches: Vec<u64>,
    begun: u64,
}

impl<'a> MarkedSteps<'a> {
    pub fn new(pattern: Option<&'a Regex>) -> Self {
        let (matches, drafts) = Default::default();
        Self { pattern, matches, open: Vec::new(), drafts, launches: Vec::new(), begun: 0 }
    }

    /// Whether there is no call to infer steps.
    #[inline]
    pub fn are_in_use(&self) -> bool {
        self.pattern.is_some() || self.begun > 0
    }

    /// If the range marks a step, gives its name less the number.
    pub fn add_range(
        &mut self,
        range: &Range,
        selected: bool,
        process: &Process,
        names: &Names,
        labels: &mut Labels,
    ) -> Option<Label> {
        let (name, number) = (*self.matches.get_or_insert_with(range.name, || {
            let text = &names[range.name];
            let is_step = self.pattern.map_or_else(|| text.starts_with(PYTORCH_STEP), |it| it.is_match(text));
            is_step.then(|| split_number(text)).map(|(name, number)| (labels.of_text(name), number))
        }))?;
        let now = range.time.start;
        self.open.retain(|step| step.end.is_none_or(|end| end > now));
        if let Some(position) = self.open.iter().position(|step| step.thread == range.thread) {
            if self.open[position].end.is_some() {
                return Some(name);
            }
            if let Some(index) = self.open.remove(position).index {
                let time = &mut self.drafts.kept[index as usize].time;
                time.end =
                    if process.window_at(time.start) == process.window_at(now) { now } else { time.start };
            }
        }
        if selected {
            let draft =
                Draft { name, number: number.unwrap_or(self.begun), time: range.time, ..Draft::default() };
            self.begun += 1;
            let index =
                if range.open || is_cut(range.time, process) { None } else { self.drafts.push(draft) };
            self.launches.resize(self.drafts.kept.len(), 0);
            let end = (range.kind != RangeKind::Mark).then_some(range.time.end);
            self.open.push(OpenStep { thread: range.thread, end, index });
        }
        Some(name)
    }

    /// The thread's own step, or else the latest of any thread.
    #[inline]
    pub fn step_at(&self, now: i64, thread: Option<u32>) -> Option<u32> {
        let open = || self.open.iter().rev().filter(|step| step.end.is_none_or(|end| now < end));
        open().find(|step| Some(step.thread) == thread).or_else(|| open().next())?.index
    }

    pub fn add_launch(&mut self, step: u32) {
        self.launches[step as usize] += 1;
    }

    #[inline]
    pub fn add_work(&mut self, step: u32, work: &Work) {
        self.drafts.kept[step as usize].add(work);
    }

    /// Leaves out the steps that have no end, or whose work had not all run when the scan stopped.
    pub fn finish(mut self, stopped_at: Option<i64>) -> Drafts {
        if let Some(stop) = stopped_at {
            let is_cut =
                |last: &Draft, launches: u64| last.time.end > stop || last.signature.kernels < launches;
            while let Some(launches) = self.launches.pop()
                && self.drafts.kept.pop_if(|last| is_cut(last, launches)).is_some()
            {}
        }
        self.drafts.kept.retain(|step| step.time.duration() > 0);
        self.drafts
    }
}

/// The recorder cuts a range where recording is paused or resumed.
fn is_cut(time: Interval, process: &Process) -> bool {
    let window =
        process.windows.as_ref().and_then(|all| all.get(process.window_at(time.start).checked_sub(1)?));
    window.is_some_and(|window| window.start_ns == time.start || window.end_ns == Some(time.end))
}

/// `ProfilerStep#12` is step 12 of `ProfilerStep`, and so is `step 12 (loss 0.3)` of `step`.
fn split_number(message: &str) -> (&str, Option<u64>) {
    const SEPARATORS: &[char] = &['#', ' ', '_', '-', ':', '=', '[', '(', '/', '.'];
    let starts_number = |&(at, c): &(usize, char)| c.is_ascii_digit() && message[..at].ends_with(SEPARATORS);
    let trailing = || Some(message.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let at = message.char_indices().find(starts_number).map(|(at, _)| at).or_else(trailing).unwrap_or(0);
    let (name, rest) = message.split_at(at);
    let number = rest.split(|c: char| !c.is_ascii_digit()).next().and_then(|digits| digits.parse().ok());
    match name.trim_end_matches(SEPARATORS) {
        _ if number.is_none() => (message, None),
        "" => ("step", number),
        name => (name, number),
    }
}

#[test]
fn a_step_loses_its_number() {
    let messages = ["ProfilerStep#12", "gpt2 step 3 (loss 0.5)", "iter7", "decode", "41", "fp8_decode"];
    let expected = [
        ("ProfilerStep", Some(12)),
        ("gpt2 step", Some(3)),
        ("iter", Some(7)),
        ("decode", None),
        ("step", Some(41)),
        ("fp8_decode", None),
    ];
    assert_eq!(messages.map(split_number), expected);
}
