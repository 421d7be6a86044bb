//! Scans on one core while another analyses, for jobs with fewer processes than the machine has cores.

use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::{panic, thread};

use kernscope_model::{Damage, Event, NameId, Names, ProcessTrace, Table};

/// Small enough to stay in the cache between the two cores.
const BATCH_EVENTS: usize = 1024;
/// Enough to go on analysing while the scan decodes its next file.
const BATCHES_AHEAD: usize = 64;

#[derive(Default)]
struct Batch {
    /// Interned in this order, they get the ids that the scan gave them.
    new_names: Vec<String>,
    events: Vec<Event>,
}

/// As [`ProcessTrace::scan`].
pub(crate) fn scan(
    trace: &dyn ProcessTrace,
    tables: &[Table],
    mut visit: impl FnMut(&Event, &Names) -> ControlFlow<()>,
) -> Vec<Damage> {
    let (full_in, full_out) = mpsc::sync_channel::<Batch>(BATCHES_AHEAD);
    let (empty_in, empty_out) = mpsc::channel();
    thread::scope(|scope| {
        let read = move || fill_batches(trace, tables, &full_in, &empty_out);
        let Ok(reader) = thread::Builder::new().spawn_scoped(scope, read) else {
            return trace.scan(tables, &mut visit);
        };
        let mut names = Names::default();
        for mut batch in full_out {
            batch.new_names.drain(..).for_each(|name| _ = names.intern(&name));
            if batch.events.iter().try_for_each(|event| visit(event, &names)).is_break() {
                break;
            }
            batch.events.clear();
            let _ = empty_in.send(batch);
        }
        reader.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}

fn fill_batches(
    trace: &dyn ProcessTrace,
    tables: &[Table],
    full: &SyncSender<Batch>,
    empty: &Receiver<Batch>,
) -> Vec<Damage> {
    let (mut batch, mut names_sent) = (Batch::default(), 0);
    let damage = trace.scan(tables, &mut |event, names| {
        if names_sent < names.count() {
            batch.new_names.extend((names_sent..names.count()).map(|id| names[NameId(id)].to_owned()));
            names_sent = names.count();
        }
        batch.events.push(*event);
        let batch_is_full = batch.events.len() == BATCH_EVENTS;
        let mut hand_over = || full.send(std::mem::replace(&mut batch, empty.try_recv().unwrap_or_default()));
        if batch_is_full && hand_over().is_err() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    let _ = full.send(batch);
    damage
}
