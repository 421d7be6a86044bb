//! Decimal text into integers. A float cannot hold `1704161511420306.491`, so none is used.

/// `text` times ten to the `scale`, to the nearest integer; halves round away from zero.
pub fn scaled(text: &[u8], scale: i32) -> Option<i64> {
    let (negative, text) = sign(text);
    let (mut mantissa, mut exponent) = (0u64, scale);
    let (mut has_digits, mut in_fraction, mut first_dropped) = (false, false, None);
    for (at, &byte) in text.iter().enumerate() {
        match byte {
            b'0'..=b'9' => {
                has_digits = true;
                if mantissa < 10u64.pow(18) {
                    mantissa = mantissa * 10 + u64::from(byte - b'0');
                    exponent -= i32::from(in_fraction);
                } else {
                    first_dropped.get_or_insert(byte);
                    exponent += i32::from(!in_fraction);
                }
            }
            b'.' if !in_fraction => in_fraction = true,
            b'e' | b'E' => {
                exponent += power(&text[at + 1..])?;
                break;
            }
            _ => return None,
        }
    }
    let magnitude = match exponent {
        _ if mantissa == 0 => 0,
        0 => mantissa + u64::from(first_dropped >= Some(b'5')),
        1.. => mantissa.checked_mul(10u64.checked_pow(exponent.unsigned_abs())?)?,
        _ => 10u64
            .checked_pow(exponent.unsigned_abs())
            .map_or(0, |unit| mantissa / unit + u64::from(mantissa % unit >= unit / 2)),
    };
    let magnitude = i64::try_from(magnitude).ok().filter(|_| has_digits)?;
    Some(if negative { -magnitude } else { magnitude })
}

/// An id, size or address: decimal, or hexadecimal after `0x`. Re-saved files spell 7 as `7.0`.
pub fn unsigned(text: &[u8]) -> Option<u64> {
    if let Some(hex) = text.strip_prefix(b"0x") {
        return u64::from_str_radix(str::from_utf8(hex).ok()?, 16).ok();
    }
    digits(text).or_else(|| scaled(text, 0)?.try_into().ok())
}

fn digits(text: &[u8]) -> Option<u64> {
    let add = |sum: u64, byte: &u8| sum.checked_mul(10)?.checked_add(char::from(*byte).to_digit(10)?.into());
    text.iter().try_fold(0, add).filter(|_| !text.is_empty())
}

fn sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

fn power(text: &[u8]) -> Option<i32> {
    let (negative, text) = sign(text);
    let power = digits(text)?.min(1 << 28) as i32;
    Some(if negative { -power } else { power })
}
