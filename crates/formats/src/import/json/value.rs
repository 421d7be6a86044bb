//! A value as it stands in the file, decoded only when it is wanted.

use std::borrow::Cow;

use super::Parser;
use crate::import::decimal;

/// Empty where the value is absent. A number may be written as a string: the readers here take both.
#[derive(Clone, Copy, Default)]
pub struct Value<'a>(pub &'a [u8]);

impl<'a> Value<'a> {
    pub fn is_present(self) -> bool {
        !self.0.is_empty() && self.0 != b"null"
    }

    pub fn or(self, other: Self) -> Self {
        if self.is_present() { self } else { other }
    }

    /// Without quotes, but with escapes as they are.
    pub fn raw(self) -> &'a [u8] {
        match self.0 {
            [b'"', inner @ .., b'"'] => inner,
            other => other,
        }
    }

    pub fn unescaped(self) -> Cow<'a, [u8]> {
        let raw = self.raw();
        if raw.contains(&b'\\') { Cow::Owned(unescape(raw)) } else { Cow::Borrowed(raw) }
    }

    pub fn text(self) -> String {
        String::from_utf8_lossy(&self.unescaped()).into_owned()
    }

    pub fn signed(self) -> Option<i64> {
        decimal::scaled(self.raw(), 0)
    }

    pub fn unsigned<T: TryFrom<u64>>(self) -> Option<T> {
        decimal::unsigned(self.raw())?.try_into().ok()
    }

    pub fn microseconds_as_ns(self) -> Option<i64> {
        decimal::scaled(self.raw(), 3)
    }

    /// The values of `keys`, if this is an object.
    pub fn fields<const N: usize>(self, keys: [&str; N]) -> [Self; N] {
        let mut found = [Self::default(); N];
        // A value has been parsed once already, so the only fault is that it is no object.
        let _ = Parser::new(self.0, 0).object(|parser, key| {
            let value = parser.value()?;
            if let Some(index) = keys.iter().position(|wanted| wanted.as_bytes() == key) {
                found[index] = value;
            }
            Ok(())
        });
        found
    }

    pub fn field(self, key: &str) -> Self {
        self.fields([key])[0]
    }

    /// None, if this is no array.
    pub fn items(self) -> Vec<Self> {
        let mut items = Vec::new();
        let _ = Parser::new(self.0, 0).array(|item| items.push(item));
        items
    }

    /// An array of up to three sizes; those left out are 1.
    pub fn dimensions<T: TryFrom<u64>>(self) -> Option<[T; 3]> {
        let (mut sizes, mut count) = ([Value(b"1"); 3], 0);
        let store = |item| {
            sizes[count.min(2)] = item;
            count += 1;
        };
        Parser::new(self.raw(), 0).array(store).ok().filter(|()| (1..=3).contains(&count))?;
        Some([sizes[0].unsigned()?, sizes[1].unsigned()?, sizes[2].unsigned()?])
    }
}

/// An escape that JSON does not have stays as it is: it is usually part of a Windows path.
fn unescape(mut raw: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(raw.len());
    while let [first, rest @ ..] = raw {
        let mut units = Vec::new();
        while let Some(unit) = code_unit(raw) {
            units.push(unit);
            raw = &raw[6..];
        }
        if !units.is_empty() {
            text.extend(String::from_utf16_lossy(&units).bytes());
            continue;
        }
        let escaped = match raw {
            [b'\\', same @ (b'"' | b'\\' | b'/'), ..] => Some(*same),
            [b'\\', b'n', ..] => Some(b'\n'),
            [b'\\', b't', ..] => Some(b'\t'),
            [b'\\', b'r', ..] => Some(b'\r'),
            [b'\\', b'b', ..] => Some(0x08),
            [b'\\', b'f', ..] => Some(0x0c),
            _ => None,
        };
        text.push(escaped.unwrap_or(*first));
        raw = &rest[usize::from(escaped.is_some())..];
    }
    text
}

fn code_unit(raw: &[u8]) -> Option<u16> {
    let hex = raw.strip_prefix(b"\\u")?.get(..4)?;
    hex.iter().try_fold(0, |unit, &byte| Some(unit << 4 | char::from(byte).to_digit(16)? as u16))
}
