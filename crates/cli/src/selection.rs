//! The flags that choose a part of a trace, for every command that reads one.

use kernscope_analysis::{Moment, Selection};
use regex::Regex;

#[derive(Clone, clap::Args)]
#[group(id = "selection")]
pub struct Args {
    /// Leave out what starts before T: 1.5s after the first event, or @NANOSECONDS on the trace's clock
    #[arg(long, value_name = "T", help_heading = HEADING)]
    from: Option<Moment>,
    /// Leave out what starts at T or later
    #[arg(long, value_name = "T", help_heading = HEADING)]
    to: Option<Moment>,
    /// Keep only what was launched inside a range whose message matches
    #[arg(long, value_name = "REGEX", help_heading = HEADING)]
    range: Option<Regex>,
    /// Keep only these ranks
    #[arg(long, value_name = "N,...", value_delimiter = ',', help_heading = HEADING)]
    rank: Vec<u32>,
}

const HEADING: &str = "Part of the trace";

impl From<Args> for Selection {
    fn from(args: Args) -> Self {
        Self { from: args.from, to: args.to, range: args.range, ranks: args.rank }
    }
}
