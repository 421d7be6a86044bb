//! What a recorded stack says of the user's code: which line it is, and what Python was doing.

use std::fmt;
use std::sync::LazyLock;

use kernscope_model::{FrameText, ProcessTrace, StackId, Stacks};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::wire::wire_as_json;
use crate::{CodeTotals, Named, short_line, user_code, wire};

/// A place in the user's code. All is `None` where there is none.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Location {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub function: Option<String>,
}

wire!(Location { file, line, function });

impl Location {
    /// From a frame's name: `file(line): function`, or `file: function`.
    pub(crate) fn parse(frame: &str) -> Self {
        let with_line = frame.match_indices("): ").find_map(|(at, _)| {
            let (file, line) = frame[..at].rsplit_once('(')?;
            Some((file, Some(line.parse().ok()?), &frame[at + 3..]))
        });
        match with_line.or_else(|| frame.split_once(": ").map(|(file, function)| (file, None, function))) {
            Some((file, line, function)) => {
                Self { file: Some(file.into()), line, function: Some(function.into()) }
            }
            None => Self { function: Some(frame.into()), ..Self::default() },
        }
    }

    pub fn is_known(&self) -> bool {
        self.function.is_some()
    }

    /// ` at train.py(12): step`, or nothing.
    pub fn suffix(&self) -> String {
        if self.is_known() { format!(" at {self}") } else { String::new() }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (function, file) = (self.function.as_deref().unwrap_or_default(), self.file.as_deref());
        let frame = FrameText { id: StackId(0), function, file, line: self.line, native: false };
        out.write_str(short_line(&frame.to_string()))
    }
}

/// What one line caused while it was the innermost of the user's code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Line {
    #[serde(flatten)]
    pub location: Location,
    pub device_ns: u64,
    pub wait_ns: u64,
    pub idle_ns: u64,
}

impl Line {
    /// Leaves out the lines that only call others.
    pub(crate) fn all(source_lines: &[Named<CodeTotals>]) -> Vec<Self> {
        let line = |Named { name, totals }: &Named<CodeTotals>| Self {
            location: Location::parse(name),
            device_ns: totals.self_device_ns,
            wait_ns: totals.wait_ns,
            idle_ns: totals.idle_ns,
        };
        source_lines.iter().filter(|row| row.totals.caused_ns() > 0).map(line).collect()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PythonActivity {
    GarbageCollection,
    DataLoader,
    Compilation,
    Import,
    Checkpoint,
    /// Any other code.
    #[default]
    Python,
}

wire_as_json!(PythonActivity);

impl PythonActivity {
    pub fn words(self) -> &'static str {
        match self {
            Self::GarbageCollection => "garbage collection",
            Self::DataLoader => "the data loader",
            Self::Compilation => "compilation",
            Self::Import => "importing",
            Self::Checkpoint => "saving or loading a checkpoint",
            Self::Python => "Python",
        }
    }

    fn of_file(file: &str) -> Option<Self> {
        const FILES: &[(&str, PythonActivity)] = &[
            ("torch/utils/data/", PythonActivity::DataLoader),
            ("/torchdata/", PythonActivity::DataLoader),
            ("/webdataset/", PythonActivity::DataLoader),
            ("-packages/datasets/", PythonActivity::DataLoader),
            ("nvidia/dali/", PythonActivity::DataLoader),
            ("torch/_dynamo/convert_frame.py", PythonActivity::Compilation),
            ("torch/_inductor/compile_fx.py", PythonActivity::Compilation),
            ("triton/compiler/", PythonActivity::Compilation),
            ("<frozen importlib", PythonActivity::Import),
            ("torch/serialization.py", PythonActivity::Checkpoint),
            ("torch/distributed/checkpoint/", PythonActivity::Checkpoint),
            ("/safetensors/", PythonActivity::Checkpoint),
        ];
        FILES.iter().find(|(part, _)| file.contains(part)).map(|&(_, activity)| activity)
    }
}

/// The names that people give a loader of their own. Not every `_batches`: `train_batches` may be the whole loop.
static LOADER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = concat!(
        r"(?i)(^|\.)_?(__(next|iter|getitem)__|((data|batch)_?)?loader|batches)$",
        r"|(^|[._])(load|next|read|fetch|get|iter|make|generate)_(batch(es)?|data|samples?)$",
    );
    Regex::new(pattern).expect("the rule is a valid pattern")
});

/// One process's stacks, and the rule for which frames are the user's.
pub(crate) struct Code<'a> {
    pub stacks: Stacks,
    pub rule: Option<&'a Regex>,
}

impl<'a> Code<'a> {
    pub fn read(trace: &dyn ProcessTrace, rule: Option<&'a Regex>) -> Self {
        Self { stacks: Stacks::read(trace), rule }
    }

    /// Innermost first.
    pub fn user_frames(&self, stack: StackId) -> Vec<FrameText<'_>> {
        let all = || self.stacks.frames(stack);
        let mut frames: Vec<_> = all().filter(|frame| user_code::is_user_frame(frame, self.rule)).collect();
        // A runtime that is linked in has no lines, and a program with debug information has.
        if frames.iter().any(|frame| frame.line.is_some()) {
            frames.retain(|frame| frame.line.is_some());
        }
        // `<string>` is generated code, unless it is the program itself, from `python -c`.
        let is_string = |frame: &FrameText| frame.file == Some("<string>");
        if frames.is_empty() && self.rule.is_none() && all().last().as_ref().is_some_and(is_string) {
            frames.extend(all().filter(is_string));
        }
        frames
    }

    pub fn location(&self, stack: Option<StackId>) -> Location {
        let frame = stack.and_then(|stack| self.user_frames(stack).first().copied());
        frame.map_or_else(Location::default, |frame| Location {
            file: frame.file.map(str::to_owned),
            line: frame.line,
            function: Some(frame.function.into()),
        })
    }

    /// The outermost library decides, but a program that runs while it is imported is not importing.
    pub fn activity(&self, stack: StackId) -> PythonActivity {
        let user_frames = self.user_frames(stack);
        let own = user_frames.first();
        let (mut found, mut is_callee) = (None, true);
        for frame in self.stacks.frames(stack) {
            is_callee &= own.is_none_or(|own| own.id != frame.id);
            let activity = frame.file.and_then(PythonActivity::of_file);
            found =
                activity.filter(|&activity| is_callee || activity == PythonActivity::DataLoader).or(found);
        }
        let is_loader = user_frames.iter().any(|frame| LOADER.is_match(frame.function));
        found.or(is_loader.then_some(PythonActivity::DataLoader)).unwrap_or_default()
    }
}

#[test]
fn a_frames_name_is_taken_apart() {
    let parts = |frame| {
        let Location { file, line, function } = Location::parse(frame);
        (file.unwrap_or_default(), line, function.unwrap_or_default())
    };
    assert_eq!(parts("/a (1)/b.py(12): f(3): g"), ("/a (1)/b.py".into(), Some(12), "f(3): g".into()));
    assert_eq!(parts("/bin/solver: run(int)"), ("/bin/solver".into(), None, "run(int)".into()));
}
