//! One conversion's flags, width, precision, length and letter.

use super::Fault;

#[derive(Default)]
pub struct Spec {
    pub left: bool,
    pub zero: bool,
    pub alternate: bool,
    /// What precedes a number that is not negative.
    pub plus: Option<u8>,
    pub width: usize,
    pub precision: Option<usize>,
    /// How much of the slot is the integer: all of it, unless `h` or `hh` says otherwise.
    pub bits: u32,
    pub letter: u8,
}

fn is_letter(byte: u8) -> bool {
    matches!(byte, b'd' | b'i' | b'u' | b'o' | b'p' | b'c' | b's' | b'%')
        || matches!(byte.to_ascii_lowercase(), b'x' | b'f' | b'e' | b'g' | b'a')
}

/// A width or precision.
enum Amount {
    Written(usize),
    Argument,
}

impl Spec {
    /// Takes the text after a `%` off the front of `format`. `slot` gives the argument for a `*`.
    #[inline]
    pub(super) fn parse(format: &mut &[u8], slot: impl FnMut() -> Result<u64, Fault>) -> Result<Self, Fault> {
        match **format {
            [letter, ref rest @ ..] if is_letter(letter) => {
                *format = rest;
                Ok(Self { bits: 64, letter, ..Self::default() })
            }
            _ => Self::parse_in_full(format, slot),
        }
    }

    fn parse_in_full(
        format: &mut &[u8],
        mut slot: impl FnMut() -> Result<u64, Fault>,
    ) -> Result<Self, Fault> {
        let mut spec = Self { bits: 64, ..Self::default() };
        while let Some(flag) = take(format, |byte| b"-+ #0".contains(&byte)) {
            match flag {
                b'-' => spec.left = true,
                b'0' => spec.zero = true,
                b'#' => spec.alternate = true,
                sign => spec.plus = spec.plus.max(Some(sign)),
            }
        }
        let width = amount(format);
        let precision = take(format, |byte| byte == b'.').map(|_| amount(format));
        for _ in 0..2 {
            if take(format, |byte| b"hlLqjzt".contains(&byte)) == Some(b'h') {
                spec.bits = if spec.bits == 64 { 16 } else { 8 };
            }
        }
        spec.letter = take(format, |byte| byte.is_ascii_alphabetic() || byte == b'%')
            .filter(|&letter| is_letter(letter))
            .ok_or(Fault::Unknown)?;

        spec.width = match width {
            Amount::Written(width) => width,
            Amount::Argument => {
                let width = slot()? as i64;
                spec.left |= width < 0;
                width.unsigned_abs() as usize
            }
        };
        spec.precision = match precision {
            Some(Amount::Written(precision)) => Some(precision),
            Some(Amount::Argument) => usize::try_from(slot()? as i64).ok(),
            None => None,
        };
        Ok(spec)
    }

    #[inline]
    pub fn push_sign(&self, out: &mut Vec<u8>, negative: bool) {
        if let Some(sign) = if negative { Some(b'-') } else { self.plus } {
            out.push(sign);
        }
    }

    /// Widens the field that begins at `start` and ends `out`.
    #[inline]
    pub fn pad(&self, out: &mut Vec<u8>, start: usize, zeros_at: Option<usize>) {
        let missing = self.width.saturating_sub(out.len() - start);
        match zeros_at {
            _ if missing == 0 => {}
            _ if self.left => insert(out, out.len(), b' ', missing),
            Some(at) if self.zero => insert(out, at, b'0', missing),
            _ => insert(out, start, b' ', missing),
        }
    }
}

pub fn insert(out: &mut Vec<u8>, at: usize, byte: u8, count: usize) {
    out.resize(out.len() + count, byte);
    out[at..].rotate_right(count);
}

fn take(format: &mut &[u8], wanted: impl Fn(u8) -> bool) -> Option<u8> {
    format.first().filter(|&&byte| wanted(byte))?;
    format.split_off_first().copied()
}

fn amount(format: &mut &[u8]) -> Amount {
    if take(format, |byte| byte == b'*').is_some() {
        return Amount::Argument;
    }
    let mut value = 0usize;
    while let Some(digit) = take(format, |byte| byte.is_ascii_digit()) {
        value = value.saturating_mul(10).saturating_add(usize::from(digit - b'0'));
    }
    Amount::Written(value)
}
