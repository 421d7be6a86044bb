//! Findings about device memory. They cost no time.

use super::{Cost, Finding, FindingKind};
use crate::units::{bytes, counted, percent};
use crate::{Holder, MemoryUse, Report};

/// A leak holds at least one part in this many of the peak.
const MIN_LEAK_DIVISOR: u64 = 10;
const RECORD_LINES: &str = " Record with --stacks to see the line.";

fn finding(kind: FindingKind, holder: &Holder, text: String, advice: &str) -> Finding {
    let advice = format!("{advice}{}", if holder.location.is_known() { "" } else { RECORD_LINES });
    let subject = Some(holder.to_string()).filter(|_| *holder != Holder::default());
    Cost { ns: 0, of_ns: 0, among: 1 }
        .finding(kind, subject.as_deref(), text, &advice)
        .at(holder.location.clone())
}

fn pools(report: &Report) -> impl Iterator<Item = &MemoryUse> {
    let by_process = report.memory.chunk_by(|a, b| a.owner == b.owner);
    by_process.flat_map(|own| own.iter().filter(|pool| !pool.is_behind_a_framework(own)))
}

/// The last of the first pool that had any.
pub(super) fn out_of_memory(report: &Report) -> Option<Finding> {
    // A caching allocator's request may fail, and succeed once it has given its cache back.
    let (pool, failure) = pools(report).find_map(|pool| Some((pool, pool.out_of_memory.last()?)))?;
    let request = failure.requested_bytes.map_or("memory".into(), bytes);
    let reserved =
        failure.reserved_bytes.map(|all| format!(" of {} reserved", bytes(all))).unwrap_or_default();
    let mut text = format!(
        "{} ran out of {}: {} asked for {request}, with {} allocated{reserved}.",
        pool.owner.label,
        pool.name,
        failure.holder,
        bytes(failure.allocated_bytes),
    );
    if let Some(most) = failure.holders.first() {
        let blocks = counted(most.blocks, "block", "blocks");
        text += &format!(" The most, {} in {blocks}, came from {}.", bytes(most.bytes), most.holder);
    }
    let advice = "Free what is no longer needed, or ask for less: --show memory lists who held the rest.";
    Some(finding(FindingKind::OutOfMemory, &failure.holder, text, advice))
}

pub(super) fn growth(report: &Report) -> Option<Finding> {
    let leaks = pools(report).filter_map(|pool| {
        let growing = pool.holders.iter().filter(|held| held.grows);
        let grown_bytes = crate::statistics::total(growing.clone().map(|held| held.bytes));
        Some((pool, growing.min_by_key(|held| std::cmp::Reverse(held.bytes))?))
            .filter(|_| grown_bytes >= pool.peak_bytes / MIN_LEAK_DIVISOR)
    });
    let (pool, leak) = leaks.max_by_key(|(_, leak)| leak.bytes)?;
    let text = format!(
        "Device memory keeps growing: {} in {} from {} were still held at the peak, {} of its {}.",
        bytes(leak.bytes),
        counted(leak.blocks, "block", "blocks"),
        leak.holder,
        percent(leak.bytes, pool.peak_bytes),
        bytes(pool.peak_bytes),
    );
    let advice =
        "Something keeps what is allocated there, such as a list: keep less, or move it to the host.";
    Some(finding(FindingKind::MemoryGrowth, &leak.holder, text, advice))
}
