//! Numbers and tables, for the eye and for JSON.

use std::io::{self, Write};

use kernscope_dump::Number;
use serde::{Serialize, Serializer};

/// The fewest digits that tell the value from its neighbours in float32, or in float64 if it needs that.
pub fn short(number: Number) -> String {
    match number {
        Number::Float(value) if value.is_finite() && f64::from(value as f32) == value => {
            format!("{:?}", value as f32)
        }
        _ => number.to_string(),
    }
}

/// Six significant digits, for figures that were computed.
pub fn rounded(value: f64) -> String {
    Number::Float(format!("{value:.5e}").parse().unwrap_or(value)).to_string()
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// JSON has no NaN or infinity, so those are the strings `nan`, `inf` and `-inf`.
pub struct Json(pub Number);

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Number::Int(value) => serializer.serialize_i128(value),
            Number::Float(value) if value.is_finite() => serializer.serialize_f64(value),
            other => serializer.collect_str(&other),
        }
    }
}

/// The first row is the heading. The first column is aligned to the left, the others to the right.
pub fn print_table(rows: &[Vec<String>], out: &mut dyn Write) -> io::Result<()> {
    let width = |column| rows.iter().map(|row: &Vec<String>| String::len(&row[column])).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    for row in rows {
        for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
            if column == 0 { write!(out, "{cell:width$}") } else { write!(out, "  {cell:>width$}") }?;
        }
        writeln!(out)?;
    }
    Ok(())
}
