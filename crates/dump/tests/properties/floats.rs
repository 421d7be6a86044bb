use kernscope_dump::Number;
use proptest::prelude::*;

use super::seeded;

/// Python's `repr`, from ryu's digits.
fn repr(value: f64) -> String {
    let text = ryu::Buffer::new().format_finite(value.abs()).to_owned();
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let all = mantissa.replace('.', "");
    let digits = all.trim_matches('0');
    let leading_zeros = all.len() - all.trim_start_matches('0').len();
    let whole_digits = mantissa.find('.').unwrap_or(mantissa.len());
    let exponent = exponent.parse::<i32>().unwrap() + whole_digits as i32 - leading_zeros as i32 - 1;
    let sign = if value.is_sign_negative() { "-" } else { "" };
    if value == 0.0 || (-4..16).contains(&exponent) {
        return format!("{sign}{text}");
    }
    let (first, rest) = digits.split_at(1);
    format!("{sign}{first}{}{rest}e{exponent:+03}", if rest.is_empty() { "" } else { "." })
}

#[test]
fn every_float16_has_the_reference_digits() {
    let values = (0..=u16::MAX).map(|bits| half::f16::from_bits(bits).to_f64());
    for value in values.filter(|value| value.is_finite()) {
        assert_eq!(Number::Float(value).to_string(), repr(value));
    }
}

proptest! {
    #![proptest_config(seeded(20_000))]

    #[test]
    fn wider_floats_have_the_reference_digits(narrow: f32, ordinary in -4.0..4.0f32, wide: f64, power in -20..20) {
        for value in [narrow.into(), ordinary.into(), wide, 10f64.powi(power)] {
            prop_assert_eq!(Number::Float(value).to_string(), repr(value));
        }
    }
}
