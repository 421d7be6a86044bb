//! `%f`, `%e`, `%g` and `%a`.

use super::spec::Spec;

/// Returns where in `out` the `0` flag may insert its zeros.
#[inline]
pub fn push(spec: &Spec, slot: u64, out: &mut Vec<u8>) -> Option<usize> {
    // Cube and vector cores widen every float to an f32, and leave the slot's upper half zero.
    let narrow = u32::try_from(slot).ok().map(f32::from_bits);
    let value = narrow.map_or(f64::from_bits(slot), f64::from);
    spec.push_sign(out, value.is_sign_negative() && !value.is_nan());
    let (start, size) = (out.len(), value.abs());
    let precision = spec.precision.unwrap_or(6);
    let letter = spec.letter.to_ascii_lowercase();
    match letter {
        _ if value.is_nan() => out.extend_from_slice(b"nan"),
        _ if value.is_infinite() => out.extend_from_slice(b"inf"),
        b'f' if narrow.is_some() && (1..=9).contains(&precision) && size < 1e9 => {
            push_fixed_f32(out, size, precision);
        }
        b'f' => out.extend(with_point(format!("{size:.precision$}"), spec).bytes()),
        b'e' => {
            let (digits, exponent) = scientific(size, precision);
            out.extend(format!("{}e{exponent:+03}", with_point(digits, spec)).bytes());
        }
        b'g' => out.extend(general(size, precision.max(1), spec).bytes()),
        _ => out.extend(hexadecimal(size, spec).bytes()),
    }
    if spec.letter != letter {
        out[start..].make_ascii_uppercase();
    }
    value.is_finite().then_some(if letter == b'a' { start + 2 } else { start })
}

/// The common case without big numbers: 24 bits times 5^9 fit an `f64`, so the product is exact.
#[inline]
fn push_fixed_f32(out: &mut Vec<u8>, size: f64, precision: usize) {
    const POWERS: [f64; 10] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];
    let scaled = (size * POWERS[precision]).round_ties_even() as u64;
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(scaled).as_bytes();
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(precision));
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    out.push(b'.');
    out.resize(out.len() + precision - fraction.len(), b'0');
    out.extend_from_slice(fraction);
}

fn with_point(mut digits: String, spec: &Spec) -> String {
    if spec.alternate && !digits.contains('.') {
        digits.push('.');
    }
    digits
}

fn scientific(size: f64, precision: usize) -> (String, i32) {
    let text = format!("{size:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.into(), exponent.parse().unwrap_or(0))
}

fn general(size: f64, significant: usize, spec: &Spec) -> String {
    let tidy = |digits: String| match spec.alternate || !digits.contains('.') {
        true => with_point(digits, spec),
        false => digits.trim_end_matches('0').trim_end_matches('.').into(),
    };
    let (digits, exponent) = scientific(size, significant - 1);
    if (-4..significant as i32).contains(&exponent) {
        tidy(format!("{size:.*}", (significant as i32 - 1 - exponent) as usize))
    } else {
        format!("{}e{exponent:+03}", tidy(digits))
    }
}

fn hexadecimal(size: f64, spec: &Spec) -> String {
    const DIGITS: usize = 13;
    let (biased, fraction) = ((size.to_bits() >> 52) as i32, size.to_bits() & ((1 << 52) - 1));
    let exponent = if size == 0.0 { 0 } else { biased.max(1) - 1023 };
    let mut significand = fraction | u64::from(biased != 0) << 52;
    if let Some(precision) = spec.precision.filter(|&precision| precision < DIGITS) {
        let dropped = 4 * (DIGITS - precision);
        let to_even = (1 << (dropped - 1)) - 1 + (significand >> dropped & 1);
        significand = (significand + to_even) >> dropped << dropped;
    }
    let all = format!("{significand:014x}");
    let fraction = all[1..].trim_end_matches('0');
    let digits = format!("{}.{fraction:0<width$}", &all[..1], width = spec.precision.unwrap_or(0));
    format!("0x{}p{exponent:+}", with_point(digits.trim_end_matches('.').into(), spec))
}
