//! C's `printf` over the 8-byte argument slots of a dump. Slots carry no type: only the format tells.

mod float;
mod spec;

use memchr::memchr;

use crate::source::Fields;
use crate::{Severity, limits};
use spec::Spec;

/// One call: the distance to its format, the slots, the format, and the strings that slots point at.
pub struct Call<'a> {
    bytes: &'a [u8],
    format_at: usize,
    next_slot: usize,
}

/// The worst thing that went wrong in a message. The conversion at fault is shown as it stands.
#[derive(Debug)]
pub struct Problem {
    pub severity: Severity,
    pub text: String,
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    Unknown,
    NoArgument,
    TooWide,
    StringOutside,
}

impl<'a> Call<'a> {
    /// Whether a call of `len` bytes can have its format at that distance.
    pub fn fits(format_at: u64, len: u64) -> bool {
        (8..len).contains(&format_at)
    }

    #[inline]
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let format_at = u64::from_le_bytes(*bytes.first_chunk()?);
        Self::fits(format_at, bytes.len() as u64).then_some(Self {
            bytes,
            format_at: format_at as usize,
            next_slot: 8,
        })
    }

    pub fn format_into(mut self, out: &mut Vec<u8>) -> Option<Problem> {
        let mut rest = &self.bytes[self.format_at..];
        let mut problem: Option<Problem> = None;
        while let conversion @ [b'%', ..] = copy_literal(rest, out) {
            rest = &conversion[1..];
            if let Err(fault) = self.convert(&mut rest, out) {
                let conversion = &conversion[..conversion.len() - rest.len()];
                out.extend_from_slice(conversion);
                if problem.as_ref().is_none_or(|known| known.severity < fault.severity()) {
                    problem = Some(fault.explain(conversion));
                }
            }
            if out.len() > limits::MESSAGE_TEXT {
                out.truncate(limits::MESSAGE_TEXT);
                let text = format!("a message was cut at the limit of {} bytes", limits::MESSAGE_TEXT);
                return Some(Problem { severity: Severity::Damage, text });
            }
        }
        problem
    }

    #[inline]
    fn slot(&mut self) -> Result<u64, Fault> {
        if self.next_slot + 8 > self.format_at {
            return Err(Fault::NoArgument);
        }
        self.next_slot += 8;
        Ok(self.bytes.u64_at(self.next_slot - 8))
    }

    /// Takes one conversion, less its `%`, off the front of `format`. Writes nothing if it fails.
    #[inline]
    fn convert(&mut self, format: &mut &[u8], out: &mut Vec<u8>) -> Result<(), Fault> {
        // Most conversions are these two, bare.
        if let [letter @ (b'd' | b'u'), rest @ ..] = *format {
            *format = rest;
            let slot = self.slot()?;
            match slot as i64 {
                0..10 => out.push(b'0' + slot as u8),
                signed @ ..0 if *letter == b'd' => {
                    out.extend_from_slice(itoa::Buffer::new().format(signed).as_bytes())
                }
                _ => out.extend_from_slice(itoa::Buffer::new().format(slot).as_bytes()),
            }
            return Ok(());
        }
        let spec = Spec::parse(format, || self.slot())?;
        if spec.letter == b'%' {
            out.push(b'%');
            return Ok(());
        }
        let slot = self.slot()?;
        if spec.width.max(spec.precision.unwrap_or(0)) > limits::FIELD_WIDTH {
            return Err(Fault::TooWide);
        }
        let start = out.len();
        let zeros_at = match spec.letter {
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' | b'p' => integer(&spec, slot, out),
            b'c' => {
                out.push(slot as u8);
                None
            }
            b's' => {
                let at = slot.saturating_add(self.next_slot as u64 - 8);
                let text = self.bytes.get(at as usize..).ok_or(Fault::StringOutside)?;
                out.extend_from_slice(until_nul(
                    &text[..text.len().min(spec.precision.unwrap_or(usize::MAX))],
                ));
                None
            }
            _ => float::push(&spec, slot, out),
        };
        spec.pad(out, start, zeros_at);
        Ok(())
    }
}

/// Copies up to the next `%` or NUL, and returns the rest. Literal parts are short, so eight bytes at
/// a time beats calling a search and then a copy.
#[inline]
fn copy_literal<'a>(mut format: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    // Sets the top bit of the first zero byte, and of none before it.
    let zeros = |word: u64| word.wrapping_sub(ONES) & !word & (ONES << 7);
    while let Some(bytes) = format.first_chunk() {
        let word = u64::from_le_bytes(*bytes);
        let plain = (zeros(word) | zeros(word ^ (ONES * u64::from(b'%')))).trailing_zeros() as usize / 8;
        push_start(out, bytes, plain);
        format = &format[plain..];
        if plain < 8 {
            return format;
        }
    }
    let plain = format.iter().take_while(|&&byte| byte != b'%' && byte != 0).count();
    out.extend_from_slice(&format[..plain]);
    &format[plain..]
}

/// Appends the first `len` of `bytes`. A copy of fixed size needs no call.
#[inline]
fn push_start<const N: usize>(out: &mut Vec<u8>, bytes: &[u8; N], len: usize) {
    let end = out.len() + len;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr(0, bytes).unwrap_or(bytes.len())]
}

/// Returns where in `out` the `0` flag may insert its zeros.
#[inline]
fn integer(spec: &Spec, slot: u64, out: &mut Vec<u8>) -> Option<usize> {
    let unused = 64 - spec.bits;
    let mut size = slot << unused >> unused;
    match spec.letter {
        b'd' | b'i' => {
            let signed = (slot << unused) as i64 >> unused;
            spec.push_sign(out, signed < 0);
            size = signed.unsigned_abs();
        }
        b'p' => out.extend_from_slice(b"0x"),
        b'x' | b'X' if spec.alternate && size != 0 => out.extend_from_slice(&[b'0', spec.letter]),
        _ => {}
    }
    let digits_at = out.len();
    match spec.letter {
        _ if size == 0 && spec.precision == Some(0) => {}
        b'x' | b'p' => push_digits(out, size, 4, b"0123456789abcdef"),
        b'X' => push_digits(out, size, 4, b"0123456789ABCDEF"),
        b'o' => push_digits(out, size, 3, b"0123456789abcdef"),
        _ => out.extend_from_slice(itoa::Buffer::new().format(size).as_bytes()),
    }
    if let Some(precision) = spec.precision {
        spec::insert(out, digits_at, b'0', precision.saturating_sub(out.len() - digits_at));
    }
    if spec.letter == b'o' && spec.alternate && out.get(digits_at) != Some(&b'0') {
        out.insert(digits_at, b'0');
    }
    spec.precision.is_none().then_some(digits_at)
}

#[inline]
fn push_digits(out: &mut Vec<u8>, value: u64, bits: u32, digits: &[u8; 16]) {
    let count = value.checked_ilog2().unwrap_or(0) / bits + 1;
    out.extend((0..count).rev().map(|place| digits[(value >> (place * bits) & ((1 << bits) - 1)) as usize]));
}

impl Fault {
    fn severity(self) -> Severity {
        match self {
            Self::Unknown => Severity::Warning,
            _ => Severity::Damage,
        }
    }

    #[cold]
    fn explain(self, conversion: &[u8]) -> Problem {
        let why = match self {
            Self::Unknown => "is no conversion (write %% for a per cent sign)".into(),
            Self::NoArgument => "has no argument (pass one, or write %% for a per cent sign)".into(),
            Self::TooWide => format!("is past the limit of {} for a width or precision", limits::FIELD_WIDTH),
            Self::StringOutside => "points outside its record (pass it a string)".to_string(),
        };
        let conversion = conversion[..conversion.len().min(40)].escape_ascii();
        Problem { severity: self.severity(), text: format!("`{conversion}` {why}; it is shown as it stands") }
    }
}
