//! A comparison for programs. Lists are complete.

use std::io::Write;

use anyhow::Result;
use kernscope_dump::compare::{Cause, Comparison, Difference, Identity, Outcome, Tally, Tolerance};
use kernscope_dump::{Dtype, Number};
use serde_json::{Value, json};

use crate::dump::values::Json;
use crate::dump::warnings::Warnings;

pub fn print(
    comparison: &Comparison,
    tolerance: Tolerance,
    warnings: &Warnings,
    out: &mut dyn Write,
) -> Result<()> {
    let Tally { elements, mismatches } = comparison.tally();
    let totals = json!({
        "schema": 1,
        "equal": comparison.is_equal(),
        "complete": warnings.is_complete(),
        "warnings": warnings.for_json(),
        "atol": tolerance.absolute,
        "rtol": tolerance.relative,
        "elements": elements,
        "mismatches": mismatches,
        "first_difference": comparison.first_difference().map(difference),
        "worst_error": comparison.worst_error().map(difference),
    })
    .to_string();
    // The lists are streamed into the same object, as a tree of them would be many times their size.
    write!(out, "{}", &totals[..totals.len() - 1])?;

    let blocks = comparison.by_label().into_iter().flat_map(|(label, blocks)| {
        blocks.into_iter().map(move |(block, Tally { elements, mismatches })| {
            json!({"label": label, "block": block, "elements": elements, "mismatches": mismatches})
        })
    });
    print_list("blocks", blocks, out)?;
    print_list("tensors", comparison.pairs.iter().map(tensor), out)?;
    let unpaired = comparison.unpaired.iter().map(|alone| {
        identified(alone.identity, json!({"side": alone.side, "file": alone.file.to_string_lossy()}))
    });
    print_list("unpaired", unpaired, out)?;
    Ok(writeln!(out, "}}")?)
}

fn print_list(key: &str, items: impl Iterator<Item = Value>, out: &mut dyn Write) -> Result<()> {
    write!(out, ",\n\"{key}\":[")?;
    for (place, item) in items.enumerate() {
        write!(out, "{}\n{item}", if place == 0 { "" } else { "," })?;
    }
    Ok(write!(out, "]")?)
}

fn identified(Identity { label, block, occurrence }: Identity, mut object: Value) -> Value {
    (object["label"], object["block"], object["occurrence"]) =
        (label.into(), block.into(), occurrence.into());
    object
}

fn tensor(pair: &Outcome) -> Value {
    let (Tally { elements, mismatches }, [dtype_a, dtype_b]) = (pair.tally(), pair.dtypes);
    let fields = json!({
        "dtype_a": dtype_a.map(Dtype::name),
        "dtype_b": dtype_b.map(Dtype::name),
        "shape": pair.shape,
        "tiles": pair.joined.as_ref().map_or(1, |joined| joined.tiles),
        "grid": pair.joined.as_ref().and_then(|joined| joined.grid.as_ref()),
        "elements": elements,
        "mismatches": mismatches,
        "first_difference": pair.first.as_ref().map(difference),
        "worst_error": pair.worst.as_ref().map(difference),
    });
    identified(pair.identity, fields)
}

fn difference(Difference { identity, core, cause, .. }: &Difference) -> Value {
    let fields = match cause {
        Cause::Incomparable(reason) => json!({"reason": reason}),
        Cause::Element { element, coordinates } => json!({
            "core": core,
            "index": element.index,
            "coordinates": coordinates,
            "tile_index": element.tile_index,
            "a": Json(element.a),
            "b": Json(element.b),
            "abs_error": Json(Number::Float(element.error)),
            "rel_error": Json(Number::Float(element.relative_error())),
        }),
    };
    identified(*identity, fields)
}
