//! What a worker does with a task.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use kernscope_analysis::{Part, Progress, first_start};
use kernscope_formats::import::{self, Failure};
use kernscope_model::{Process, ProcessTrace};

use super::messages::{self, Answer, Input, Task};

/// On this thread alone, with one input open at a time. It ends early once `progress` is abandoned.
pub fn work(sealed: &[u8], progress: Arc<Progress>) -> Result<Vec<u8>> {
    let Task { folder, inputs, mut options, round } =
        messages::unseal(sealed).context("cannot use the task")?;
    options.progress = progress;
    let anchor = Anchor::at(&folder);
    let mut answer = Answer { task: messages::checksum(sealed), ..Answer::default() };
    for input in &inputs {
        let processes = open(input, &anchor, &mut answer)?;
        let all = processes.iter().enumerate().map(|(place, trace)| ((input.number, place), trace.as_ref()));
        if let Some(round) = round {
            // The plan has chosen among the processes of captures.
            let is_selected = |trace: &dyn ProcessTrace| {
                input.process_folder.is_some() || options.selection.includes(trace.process())
            };
            let selected: Vec<_> = all.filter(|&(_, trace)| is_selected(trace)).collect();
            answer.part.merge(Part::of(&selected, &options, round, 1));
        } else {
            answer.first_start =
                all.filter_map(|(_, trace)| first_start(trace)).chain(answer.first_start).min();
        }
        ensure!(!options.progress.is_abandoned(), "the task was cancelled");
    }
    answer.part.damage_mut().for_each(|damage| anchor.remove_from(&mut damage.message));
    answer.events = options.progress.events();
    Ok(messages::seal(&answer))
}

fn open(input: &Input, anchor: &Anchor, answer: &mut Answer) -> Result<Vec<Box<dyn ProcessTrace>>> {
    for path in input.must_open.iter().map(|path| anchor.find(path)) {
        File::open(&path).map_err(|error| {
            let path = path.components().collect::<PathBuf>();
            anyhow!(
                "cannot open {}: {error}; every worker needs the inputs at the paths that they have where the \
                 report is asked for, so put them in a shared folder",
                path.display()
            )
        })?;
    }
    if let Some(folder) = &input.process_folder {
        let trace = kernscope_capture::open_process(&anchor.find(folder))?;
        let Process { counters, losses, windows, .. } = trace.process().clone();
        answer.captured.push(Process { counters, losses, windows, ..Process::default() });
        return Ok(vec![trace]);
    }
    let find_all = |copy: &Vec<PathBuf>| copy.iter().map(|path| anchor.find(path)).collect();
    match import::read_alone(&input.recording.iter().map(find_all).collect::<Vec<_>>()) {
        Ok((traces, mut note)) => {
            let mut processes: Vec<_> = traces.iter().map(|trace| trace.process().clone()).collect();
            let notes = processes.iter_mut().flat_map(|process| &mut process.notes).chain(&mut note);
            notes.for_each(|note| anchor.remove_from(&mut note.text));
            answer.recordings.push(Ok((processes, note)));
            Ok(traces)
        }
        Err(Failure { mut text, is_harmless }) => {
            anchor.remove_from(&mut text);
            answer.recordings.push(Err((text, is_harmless)));
            Ok(Vec::new())
        }
    }
}

/// Warnings name files as the user spelled them, but a worker has another working folder, which its other threads
/// share. So relative paths get a start that is spelled like no other, and messages lose it again.
struct Anchor(PathBuf);

impl Anchor {
    fn at(folder: &Path) -> Self {
        Self(folder.join(".//.//.//"))
    }

    fn find(&self, path: &Path) -> PathBuf {
        self.0.join(path)
    }

    fn remove_from(&self, message: &mut String) {
        *message = message.replace(&*self.0.to_string_lossy(), "");
    }
}
