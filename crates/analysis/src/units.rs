//! Figures for the eye: three significant digits and a unit.

/// Stands for what was not measured.
pub const UNKNOWN: &str = "-";

pub fn duration(ns: u64) -> String {
    scaled(ns as f64, 1000.0, &["ns", "us", "ms", "s"])
}

pub fn bytes(bytes: u64) -> String {
    scaled(bytes as f64, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"])
}

/// Decimal, as the speeds of links are quoted.
pub fn bandwidth(bytes_per_second: f64) -> String {
    scaled(bytes_per_second, 1000.0, &["B/s", "kB/s", "MB/s", "GB/s", "TB/s"])
}

pub fn percent(part: u64, whole: u64) -> String {
    let share = 100.0 * part as f64 / whole as f64;
    match whole {
        0 => UNKNOWN.into(),
        _ if part > 0 && share < 0.05 => "<0.1%".into(),
        _ => format!("{share:.1}%"),
    }
}

pub fn count(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

pub fn counted(number: u64, one: &str, many: &str) -> String {
    format!("{} {}", count(number), if number == 1 { one } else { many })
}

fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= 999.5 && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    let decimals = match value {
        _ if unit == 0 => 0,
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$} {}", units[unit])
}

#[test]
fn figures_round_into_the_next_unit() {
    let durations = [0, 999, 1000, 9_996, 999_499, 999_500, 7_200_000_000_000].map(duration);
    assert_eq!(durations, ["0 ns", "999 ns", "1.00 us", "10.0 us", "999 us", "1.00 ms", "7200 s"]);
    assert_eq!([512, 1 << 20, u64::MAX].map(bytes), ["512 B", "1.00 MiB", "16.0 EiB"]);
    assert_eq!([7, 1000, 1_002_030].map(count), ["7", "1,000", "1,002,030"]);
    assert_eq!(
        [percent(0, 0), percent(0, 9), percent(1, 9999), percent(1, 3)],
        ["-", "0.0%", "<0.1%", "33.3%"]
    );
}
