//! `kernscope query`: SQL over a trace.

mod grid;

use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use kernscope_engine::Query;
use kernscope_formats::export::csv::text_field;
use kernscope_formats::export::sqlite::{Cell, Rows};

use crate::report::escape;
use crate::{console, selection};

const TABLES: &str = "\
Tables of events: kernels, copies, calls, ranges, unfinished. Each has process, rank, name, start_ns,
duration_ns, end_ns and more; `PRAGMA table_info(kernels)` lists them. Measurements are in dispatches,
counters, samples, instructions and readings. Beside them are stacks, python_samples, memory,
processes, devices, threads, windows, quantities, code_objects and warnings.

  kernscope query run.kscope --sql 'SELECT name, sum(duration_ns) FROM kernels GROUP BY 1 ORDER BY 2 DESC'";

#[derive(clap::Args)]
#[command(after_help = TABLES)]
pub struct Args {
    /// Captures, other profilers' traces, or folders of either; or one database that `export` wrote
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// One statement in SQLite's dialect, which may only read
    #[arg(long, allow_hyphen_values = true)]
    sql: String,
    /// Print an array with an object for each row
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Print CSV, safe to open in a spreadsheet
    #[arg(long)]
    csv: bool,
    #[command(flatten)]
    selection: selection::Args,
}

pub fn run(args: Args) -> Result<ExitCode> {
    match answer(args) {
        Ok(()) => Ok(ExitCode::SUCCESS),
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe) => {
            Ok(ExitCode::SUCCESS)
        }
        // SQLite's messages quote values, which may be the traced program's text.
        Err(error) => Err(anyhow!(escape(&format!("{error:#}")))),
    }
}

fn answer(args: Args) -> Result<()> {
    let query = Query::prepare(&args.inputs, &args.selection.into(), &args.sql)?;
    for warning in query.warnings()? {
        console::say(format_args!("warning: {}", escape(&warning)));
    }
    let print = match (args.json, args.csv) {
        (true, _) => print_json,
        (_, true) => print_csv,
        _ => grid::print,
    };
    let mut out = BufWriter::new(io::stdout().lock());
    query.run(|rows| print(rows, &mut out))?;
    Ok(out.flush()?)
}

fn print_json(rows: Rows, out: &mut dyn Write) -> Result<()> {
    let mut keys: Vec<String> = Vec::new();
    for column in &rows.columns {
        // A join can give two columns one name, and a reader of JSON would keep only the last.
        let numbered = (2..).map(|number| format!("{column}:{number}"));
        keys.extend([column.clone()].into_iter().chain(numbered).find(|key| !keys.contains(key)));
    }
    write!(out, "[")?;
    for (index, row) in rows.enumerate() {
        let fields = keys.iter().zip(row?).map(|(key, cell)| {
            let value = match cell {
                Cell::Null => serde_json::Value::Null,
                Cell::Integer(number) => number.into(),
                Cell::Real(number) => number.into(),
                Cell::Text(text) => text.into(),
            };
            format!("{}: {value}", serde_json::Value::from(key.as_str()))
        });
        write!(out, "{}\n  {{{}}}", if index > 0 { "," } else { "" }, fields.collect::<Vec<_>>().join(", "))?;
    }
    Ok(writeln!(out, "\n]")?)
}

fn print_csv(rows: Rows, out: &mut dyn Write) -> Result<()> {
    let on_terminal = io::stdout().is_terminal();
    let field = |cell: Cell| match cell {
        Cell::Null => String::new(),
        Cell::Integer(number) => number.to_string(),
        Cell::Real(number) => format!("{number:?}"),
        Cell::Text(text) => text_field(&if on_terminal { escape(&text) } else { text }),
    };
    let titles = rows.columns.iter().cloned().map(Cell::Text).collect();
    for row in [Ok(titles)].into_iter().chain(rows) {
        writeln!(out, "{}", row?.into_iter().map(field).collect::<Vec<_>>().join(","))?;
    }
    Ok(())
}
