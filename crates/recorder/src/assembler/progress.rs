//! What a flight recorder needs to know of a process, and may make it forget.

use kernscope_model::RangeKind;

use super::ranges::OpenRange;
use super::{Assembler, Sink};
use crate::flight::Activity;

impl Assembler {
    #[inline]
    pub(super) fn close_range(&mut self, sink: &mut impl Sink, range: &OpenRange, end: i64) {
        let window = self.windows.open_since();
        range.store(sink, window, end, false);
        if let (Some(steps), Some(since)) = (&mut self.steps, window) {
            let start = (range.kind != RangeKind::Mark).then_some(range.start);
            steps.see(&range.message.text, range.thread, start, end, since);
        }
    }

    pub fn activity(&self, is_rank: bool) -> Activity {
        let is_in_call = self.threads.values().any(|thread| !thread.calls.0.is_empty());
        Activity {
            is_recording: self.is_recording(),
            finished: self.finished_work,
            launched: self.launched_work,
            has_unfinished: self.launches.has_unfinished(),
            owes_work: is_rank
                || is_in_call
                || self.steps.as_ref().is_some_and(|steps| steps.has_seen_steps()),
        }
    }

    /// Reads on from a sentence which says that no device work finishes.
    pub fn stuck_at(&self) -> String {
        let call = self.threads.values().flat_map(|thread| &thread.calls.0).min_by_key(|call| call.enter);
        match (self.launches.unfinished(1).first(), call) {
            (Some((_, launch)), _) => {
                format!("with {} unfinished", kernscope_symbols::shorten(&launch.name.demangled().text, 80))
            }
            (None, Some(call)) => format!("while it waited in {}", call.function.raw.text),
            (None, None) => "and launched none: it was busy or waiting on the host".into(),
        }
    }

    pub fn forget_windows(&mut self, before: i64) {
        self.windows.forget(before);
    }
}
