//! A time as the user writes it.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::wire::wire_as_json;

/// `1.5s` is an offset, and `@1700000000123456789` a timestamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Moment {
    /// Nanoseconds after the trace's first event.
    Offset(u64),
    /// On the trace's own clock, as `start_ns` is in reports and tables.
    Timestamp(i64),
}

wire_as_json!(Moment);

const UNITS: &[(&str, u128)] = &[
    ("ns", 1),
    ("us", 1_000),
    ("µs", 1_000),
    ("ms", 1_000_000),
    ("s", 1_000_000_000),
    ("m", 60_000_000_000),
    ("min", 60_000_000_000),
    ("h", 3_600_000_000_000),
];

impl Moment {
    pub(crate) fn on(self, origin: i64) -> i64 {
        match self {
            Self::Offset(ns) => origin.saturating_add_unsigned(ns),
            Self::Timestamp(ns) => ns,
        }
    }

    /// Whether that is so in any trace.
    pub(crate) fn is_not_after(self, other: Self) -> bool {
        match (self, other) {
            (Self::Offset(this), Self::Offset(other)) => this <= other,
            (Self::Timestamp(this), Self::Timestamp(other)) => this <= other,
            _ => false,
        }
    }
}

impl FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.strip_prefix('@') {
            Some(timestamp) => timestamp.parse().ok().map(Self::Timestamp),
            None if text == "0" => Some(Self::Offset(0)),
            None => nanoseconds(text).map(Self::Offset),
        }
        .ok_or("give the time since the first event with a unit, as in 1.5s or 200ms, or @ and a `start_ns`")
    }
}

/// In integers, since a float cannot hold every nanosecond of a long run.
fn nanoseconds(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    let &(_, unit) = UNITS.iter().find(|(name, _)| *name == unit.trim())?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    (digits.checked_mul(unit)? / 10u128.checked_pow(fraction.len() as u32)?).try_into().ok()
}

#[test]
fn times_are_read_exactly_or_refused() {
    let offsets = [("0", 0), ("1.5s", 1_500_000_000), (".25 ms", 250_000), ("2m", 120_000_000_000)];
    for (text, ns) in offsets.into_iter().chain([("17000000.000000001s", 17_000_000_000_000_001)]) {
        assert_eq!(text.parse(), Ok(Moment::Offset(ns)));
    }
    assert_eq!("@-5".parse(), Ok(Moment::Timestamp(-5)));
    for text in ["", "5", "s", "-1s", "1.2.3s", "1 day", "@1s", "99999999999999h"] {
        assert!(text.parse::<Moment>().is_err(), "{text}");
    }
}
