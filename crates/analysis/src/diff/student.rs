//! Student's t distribution, for whole degrees of freedom.

use std::f64::consts::FRAC_PI_2;

/// Past this the distribution hardly changes, and the series below only gets longer.
const MAX_FREEDOM: usize = 60;

/// The `t` that `|T|` exceeds with probability `chance`.
pub fn critical_value(freedom: usize, chance: f64) -> f64 {
    let freedom = freedom.clamp(1, MAX_FREEDOM);
    let (mut low, mut high) = (0.0, FRAC_PI_2);
    for _ in 0..40 {
        let angle = (low + high) / 2.0;
        *(if within(freedom, angle) < 1.0 - chance { &mut low } else { &mut high }) = angle;
    }
    (freedom as f64).sqrt() * high.tan()
}

/// The probability that `|T| < sqrt(freedom) * tan(angle)`, which is a finite series in the cosine.
fn within(freedom: usize, angle: f64) -> f64 {
    let (sin, cos) = angle.sin_cos();
    let is_odd = freedom % 2 == 1;
    let (mut term, mut sum) = (if is_odd { cos } else { 1.0 }, 0.0);
    for power in (freedom % 2..freedom - 1).step_by(2) {
        sum += term;
        term *= cos * cos * (power + 1) as f64 / (power + 2) as f64;
    }
    if is_odd { (angle + sin * sum) / FRAC_PI_2 } else { sin * sum }
}

#[test]
fn critical_values_match_the_printed_tables() {
    let table = [(1, 0.05, 12.706), (2, 0.05, 4.303), (3, 0.01, 5.841), (7, 0.001, 5.408), (30, 0.05, 2.042)];
    for (freedom, chance, expected) in table {
        assert!((critical_value(freedom, chance) - expected).abs() < 0.001, "{freedom} {chance}");
    }
}
