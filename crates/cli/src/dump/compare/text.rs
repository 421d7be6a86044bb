//! A comparison for people. The verdict and the first difference come last, where the eye lands.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;

use kernscope_dump::compare::{Cause, Comparison, Difference, Joined, Tally, Tolerance};
use kernscope_dump_command::escape;

use crate::dump::values::{counted, print_table, rounded, short};
use crate::dump::warnings::Warnings;

/// Lines in each list. `--json` has them all.
const LISTED: usize = 20;

pub fn print(
    comparison: &Comparison,
    tolerance: Tolerance,
    warnings: &Warnings,
    out: &mut dyn Write,
) -> io::Result<()> {
    print_tallies(comparison, out)?;
    let joins = comparison.pairs.iter().filter(|pair| pair.obstacle().is_none()).filter_map(|pair| {
        let Joined { tiles, grid } = pair.joined.as_ref()?;
        let how = grid.as_ref().map_or("end to end".into(), |grid| format!("as a grid of {grid:?}"));
        Some(format!("{}: {tiles} tiles {how}, into {:?}", pair.identity, pair.shape))
    });
    print_list("Joined", joins, out)?;
    let obstacles =
        comparison.pairs.iter().filter_map(|pair| Some(format!("{}: {}", pair.identity, pair.obstacle()?)));
    print_list("Not comparable", obstacles, out)?;
    let unpaired = comparison.unpaired.iter().map(|alone| {
        let (side, file) = (alone.side, escape(alone.file.as_os_str().as_bytes()));
        match alone.identity.label {
            Some(_) => format!("only in {side}: {} ({file})", alone.identity),
            None => format!("only in {side}: {file}, whose name gives no label, as label_3.npy does"),
        }
    });
    print_list("No partner", unpaired, out)?;

    let Tally { elements, mismatches } = comparison.tally();
    let pairs = comparison.pairs.len() as u64;
    let within = format!("(atol {}, rtol {})", tolerance.absolute, tolerance.relative);
    if comparison.is_equal() {
        let verdict =
            if warnings.is_complete() { "Equal" } else { "Equal in what was read, but records are missing" };
        writeln!(
            out,
            "{verdict}: {} in {} {within}.",
            counted(elements, "element"),
            counted(pairs, "tensor")
        )?;
    } else {
        let differing = comparison.pairs.iter().filter(|pair| pair.first.is_some()).count();
        writeln!(
            out,
            "Different: {differing} of {}, {mismatches} of {} {within}; {} without a partner.",
            counted(pairs, "tensor"),
            counted(elements, "element"),
            comparison.unpaired.len()
        )?;
    }
    if let Some(worst) = comparison.worst_error() {
        writeln!(out, "Worst error: {}", describe(worst))?;
    }
    if let Some(first) = comparison.first_difference() {
        writeln!(out, "First difference: {}", describe(first))?;
    }
    Ok(())
}

/// A row for each label, and under it one for each block that has a mismatch.
fn print_tallies(comparison: &Comparison, out: &mut dyn Write) -> io::Result<()> {
    let row =
        |name: String, tally: Tally| vec![name, tally.elements.to_string(), tally.mismatches.to_string()];
    let mut rows = vec![["", "elements", "mismatches"].map(String::from).to_vec()];
    for (label, blocks) in comparison.by_label() {
        let Some(label) = label else { continue };
        rows.push(row(format!("label {label}"), blocks.values().copied().sum()));
        let bad = blocks.iter().filter(|(_, tally)| tally.mismatches > 0);
        rows.extend(bad.filter_map(|(block, &tally)| Some(row(format!("  block {}", (*block)?), tally))));
    }
    if rows.len() > 1 {
        print_table(&rows, out)?;
        writeln!(out)?;
    }
    Ok(())
}

fn print_list(title: &str, mut lines: impl Iterator<Item = String>, out: &mut dyn Write) -> io::Result<()> {
    let listed: Vec<_> = lines.by_ref().take(LISTED).collect();
    if listed.is_empty() {
        return Ok(());
    }
    writeln!(out, "{title}:\n  {}", listed.join("\n  "))?;
    match lines.count() {
        0 => writeln!(out),
        more => writeln!(out, "  and {more} more, which --json lists\n"),
    }
}

fn describe(Difference { identity, cause, .. }: &Difference) -> String {
    match cause {
        Cause::Incomparable(reason) => format!("{identity}: {reason}"),
        Cause::Element { element, coordinates } => {
            let in_tile = (element.tile_index != element.index)
                .then(|| format!(" ({} in its tile)", element.tile_index));
            format!(
                "{identity}, element {coordinates:?}{}: A {}, B {}, off by {} (relative {})",
                in_tile.unwrap_or_default(),
                short(element.a),
                short(element.b),
                rounded(element.error),
                rounded(element.relative_error())
            )
        }
    }
}
