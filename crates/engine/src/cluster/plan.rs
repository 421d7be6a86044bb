//! A job's inputs, in pieces that a worker can open alone, and what is known of each.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kernscope_analysis::{Part, Selection, Whole};
use kernscope_formats::import::{self, Failure, Recording};
use kernscope_model::{Ending, Note, Process};

use super::messages::{Input, Parsed};
use crate::inputs::{self, Found};

/// About 0.3 s of work, beside which the 10 ms that a task costs the scheduler and the client are small.
const EVENTS_IN_A_TASK: u64 = 1_000_000;
/// A running capture does not know its events.
const INPUTS_IN_A_TASK: usize = 16;
/// A small job is still spread over the workers.
const FEWEST_TASKS: u64 = 64;
/// Of a foreign trace: they cost about as much to parse as one event costs to summarise.
const BYTES_IN_AN_EVENT: u64 = 50;

pub(super) struct Plan {
    pub working_folder: PathBuf,
    pieces: Vec<Piece>,
    /// Those of the captures, and those of the search for foreign traces.
    found_notes: [Vec<Note>; 2],
    all_notes: Vec<Note>,
}

struct Piece {
    input: Input,
    events: u64,
    known: Known,
    is_given_up: bool,
}

enum Known {
    /// As it was when the plan was made, so that every round sees the same processes of a running job.
    Process(Box<Process>),
    Recording {
        was_named: bool,
        parsed: Option<Parsed>,
    },
}

impl Plan {
    /// It reads manifests, and only the starts of foreign traces.
    pub fn of(inputs: &[PathBuf], selection: &Selection) -> Result<Self> {
        let Found { captured, folders, foreign } = inputs::find(inputs)?;
        let (files, foreign_notes) = foreign.into_files()?;
        if files.is_empty() {
            selection.check(&captured)?;
        }
        selection.check_times()?;

        let mut pieces = Vec::new();
        let is_running = captured.processes.iter().any(|trace| trace.process().ending == Ending::Running);
        for (trace, folder) in captured.processes.iter().zip(folders) {
            // A flight recorder may evict the whole process before a worker comes to it.
            let may_go = is_running && trace.process().evicted.is_some();
            let must_open = vec![folder.parent().filter(|_| may_go).unwrap_or(&folder).into()];
            let input =
                Input { number: pieces.len(), process_folder: Some(folder), recording: vec![], must_open };
            let known = Known::Process(trace.process().clone().into());
            pieces.push(Piece::new(input, trace.expected_events().unwrap_or(0), known)?);
        }
        for recording in Recording::all(files) {
            let input = Input {
                number: pieces.len(),
                process_folder: None,
                recording: recording.paths(),
                must_open: recording.paths().concat(),
            };
            let known = Known::Recording { was_named: recording.was_named(), parsed: None };
            pieces.push(Piece::new(input, recording.bytes() / BYTES_IN_AN_EVENT, known)?);
        }
        let working_folder = match inputs.iter().any(|input| input.is_relative()) {
            true => std::env::current_dir().context("cannot tell the working folder")?,
            false => "/".into(),
        };
        Ok(Self {
            working_folder,
            pieces,
            found_notes: [captured.notes, foreign_notes],
            all_notes: Vec::new(),
        })
    }

    pub fn input(&self, number: usize) -> &Input {
        &self.pieces[number].input
    }

    /// The inputs of each task. With no selection, it is all that can be read.
    pub fn batches(&self, selection: Option<&Selection>) -> Vec<Vec<usize>> {
        let is_wanted = |process| selection.is_none_or(|selection| selection.includes(process));
        let wanted = self.pieces.iter().filter(|piece| {
            !piece.is_given_up && piece.processes().is_none_or(|processes| processes.iter().any(is_wanted))
        });
        let all_events = wanted.clone().fold(0, |sum, piece| piece.events.saturating_add(sum));
        let most = (all_events / FEWEST_TASKS).min(EVENTS_IN_A_TASK);
        let (mut batches, mut events) = (Vec::<Vec<usize>>::new(), 0u64);
        for piece in wanted {
            events = events.saturating_add(piece.events);
            match batches.last_mut().filter(|batch| batch.len() < INPUTS_IN_A_TASK && events < most) {
                Some(batch) => batch.push(piece.input.number),
                None => {
                    batches.push(vec![piece.input.number]);
                    events = piece.events;
                }
            }
        }
        batches
    }

    /// Exact once all recordings have been parsed.
    pub fn selected_processes(&self, selection: &Selection) -> usize {
        let known = self.pieces.iter().filter_map(Piece::processes).flatten();
        let unparsed = self.pieces.iter().filter(|piece| piece.processes().is_none()).count();
        let most = if selection.ranks.is_empty() { usize::MAX } else { selection.ranks.len() };
        known.filter(|process| selection.includes(process)).count() + unparsed.min(most)
    }

    /// False unless there is one of either for each input of the batch.
    pub fn learn(&mut self, batch: &[usize], recordings: Vec<Parsed>, captured: Vec<Process>) -> bool {
        let (mut recordings, mut captured) = (recordings.into_iter(), captured.into_iter());
        for &number in batch {
            match &mut self.pieces[number].known {
                Known::Recording { parsed, .. } => {
                    let Some(next) = recordings.next() else { return false };
                    *parsed = Some(next);
                }
                // A running one has moved on: it may have lost more records, or evicted the count of some.
                Known::Process(process) => {
                    let Some(Process { counters, losses, windows, .. }) = captured.next() else {
                        return false;
                    };
                    (process.counters, process.losses, process.windows) = (counters, losses, windows);
                }
            }
        }
        recordings.next().is_none() && captured.next().is_none()
    }

    /// The report then names it, as it does any input that cannot be read.
    pub fn give_up(&mut self, number: usize) {
        let piece = &mut self.pieces[number];
        let path = piece.input.paths().next().map_or(Path::new(""), PathBuf::as_path).display();
        let text = format!(
            "{path} is left out, since workers died each time they read it; give them more memory, or report \
             on it without a cluster to see why"
        );
        piece.is_given_up = true;
        match &mut piece.known {
            Known::Process(process) => process.notes.push(Note { text, incomplete: true }),
            known => *known = Known::Recording { was_named: false, parsed: Some(Err((text, false))) },
        }
    }

    /// The processes and notes are those of [`crate::open`], in its order.
    pub fn whole(&mut self, selection: &Selection, part: Part) -> Result<Whole<'_>> {
        let (mut processes, mut recordings) = (Vec::new(), Vec::new());
        for (number, piece) in self.pieces.iter().enumerate() {
            let keyed = piece.processes().unwrap_or_default().iter().enumerate();
            let keyed = keyed.map(|(place, process)| ((number, place), process));
            match &piece.known {
                Known::Process(_) => processes.extend(keyed),
                Known::Recording { was_named, parsed } => {
                    let outcome = match parsed.as_ref().context("no worker read one of the inputs")? {
                        Ok((_, note)) => Ok((keyed.collect(), note.clone())),
                        Err((text, is_harmless)) => {
                            Err(Failure { text: text.clone(), is_harmless: *is_harmless })
                        }
                    };
                    recordings.push((*was_named, outcome));
                }
            }
        }
        let (foreign, notes) = import::gather(recordings, |(_, process)| process.rank)?;
        processes.extend(foreign);
        selection.check_ranks(processes.iter().map(|&(_, process)| process))?;
        processes.retain(|(_, process)| selection.includes(process));
        self.all_notes = [&self.found_notes[0][..], &notes, &self.found_notes[1]].concat();
        Ok(Whole { notes: &self.all_notes, processes, part })
    }
}

impl Piece {
    fn new(mut input: Input, events: u64, known: Known) -> Result<Self> {
        for path in input.paths() {
            let is_private = ["/dev/stdin", "/dev/fd", "/proc"].iter().any(|start| path.starts_with(start));
            ensure!(
                !is_private && (path.is_file() || path.is_dir()),
                "workers cannot read {}, which is a pipe or belongs to this process; save it in a shared folder",
                path.display()
            );
        }
        input.must_open.retain(|path| File::open(path).is_ok());
        Ok(Self { input, events, known, is_given_up: false })
    }

    /// `None` until it has been parsed.
    fn processes(&self) -> Option<&[Process]> {
        match &self.known {
            Known::Process(process) => Some(std::slice::from_ref(process)),
            Known::Recording { parsed, .. } => {
                Some(parsed.as_ref()?.as_ref().map_or(&[], |(processes, _)| processes))
            }
        }
    }
}
