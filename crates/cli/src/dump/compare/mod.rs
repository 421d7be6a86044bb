//! `kernscope dump compare`.

mod json;
mod text;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use kernscope_dump::Dtype;
use kernscope_dump::compare::{Options, RawFormat, Selection, Side, TileOrder, Tiling, Tolerance, compare};

use super::locate;
use super::output::Screen;
use super::warnings::Warnings;

#[derive(clap::Args)]
#[command(after_help = "\
Tensors pair by label, block and occurrence. A file's name gives those, as in label_3.npy or
label_3_block_0_occurrence_1.npy; a file that names no block is compared with the blocks' tiles, joined.
The exit code is 1 if anything differs or has no partner. Damaged or lost records only give a warning.")]
pub struct Args {
    /// A dump (file, folder, capture or acl.json), a .npy or raw file, or a folder of such files
    a: PathBuf,
    /// The reference, in any of the same forms
    b: PathBuf,
    /// Values agree if |a - b| <= ATOL + RTOL * |b|
    #[arg(long, default_value_t = 0.0, value_parser = tolerance)]
    atol: f64,
    /// See --atol
    #[arg(long, default_value_t = 0.0, value_parser = tolerance)]
    rtol: f64,
    /// The element type of raw files, such as float16
    #[arg(long)]
    dtype: Option<Dtype>,
    /// The shape of raw files, such as 8,2048; flat if left out
    #[arg(long, requires = "dtype", value_parser = shape)]
    shape: Option<Shape>,
    /// Only tensors with these labels; for a single file, the label that it is the partner of
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    label: Vec<u32>,
    /// Only these logical blocks
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    block: Vec<u32>,
    /// Only these occurrences of each label in each block, counted from 0
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    occurrence: Vec<u64>,
    /// The order in which tiles are joined
    #[arg(long, value_enum, default_value_t = Order::Block, ignore_case = true)]
    tile_order: Order,
    /// Join tiles end to end, even if their shape fits the reference as a grid
    #[arg(long)]
    flat_tiles: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Order {
    /// All of block 0's tiles, then all of block 1's
    Block,
    /// Every block's first tile, then every block's second
    Occurrence,
}

#[derive(Clone)]
struct Shape(Vec<u64>);

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value| (0.0..=f64::MAX).contains(value))
        .ok_or("give a number of 0 or more, such as 1e-3")
}

/// Also as NumPy prints it, or with `x` between the extents.
fn shape(text: &str) -> Result<Shape, &'static str> {
    let extents = text.trim_matches(['(', ')', '[', ']', ' ']).split([',', 'x', 'X', ' ']);
    let extents: Option<Vec<_>> =
        extents.filter(|extent| !extent.is_empty()).map(|extent| extent.parse().ok()).collect();
    extents.filter(|extents| !extents.is_empty()).map(Shape).ok_or("give whole numbers, such as 8,2048")
}

pub fn run(args: Args) -> Result<ExitCode> {
    let raw = RawFormat { dtype: args.dtype, shape: args.shape.map(|shape| shape.0) };
    let mut warnings = Warnings::default();
    let mut open = |path| Side::open(&locate(path)?, &raw, &mut |file, note| warnings.add(file, &note));
    let (a, b) = (open(&args.a)?, open(&args.b)?);
    warnings.say();

    let order = match args.tile_order {
        Order::Block => TileOrder::Block,
        Order::Occurrence => TileOrder::Occurrence,
    };
    let options = Options {
        tolerance: Tolerance { absolute: args.atol, relative: args.rtol },
        selection: Selection { labels: args.label, blocks: args.block, occurrences: args.occurrence },
        tiling: Tiling { order, flat: args.flat_tiles },
    };
    let mut screen = Screen::new();
    let comparison = compare(a, b, &options, &mut |done, total| screen.progress.show(done, total))?;
    match args.json {
        true => json::print(&comparison, options.tolerance, &warnings, &mut screen)?,
        false => text::print(&comparison, options.tolerance, &warnings, &mut screen)?,
    }
    screen.flush()?;
    Ok(if comparison.is_equal() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
