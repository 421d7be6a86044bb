//! Summaries as bytes, between two processes of the same version. It is no stored format.
//!
//! Serde cannot do this, since the rows' one `Serialize` is the report's JSON, which drops and flattens fields.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use kernscope_model::{Damage, Interval, Note, Process, Real};
use regex::Regex;

pub trait Wire: Sized {
    /// Writes at least one byte, so that a list is never longer than its bytes.
    fn put(&self, out: &mut Vec<u8>);

    /// `None` for bytes that `put` did not write, if using them could do harm.
    fn take(input: &mut &[u8]) -> Option<Self>;
}

/// Implements [`Wire`] for a struct. A field that is not listed is a compile error. After `if` comes a test of
/// whatever the struct's methods rely on.
#[macro_export]
macro_rules! wire {
    ($name:ident { $($field:ident),+ $(,)? } $(if $is_sound:expr)?) => {
        impl $crate::wire::Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $($crate::wire::Wire::put(&self.$field, out);)+
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: $crate::wire::Wire::take(input)?),+ }) $(.filter($is_sound))?
            }
        }
    };
}

/// Implements [`Wire`] for a struct of one unnamed field.
macro_rules! wire_newtype {
    ($name:ident $(<$parameter:ident>)?) => {
        impl $(<$parameter: $crate::wire::Wire>)? $crate::wire::Wire for $name $(<$parameter>)? {
            fn put(&self, out: &mut Vec<u8>) {
                $crate::wire::Wire::put(&self.0, out);
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                $crate::wire::Wire::take(input).map(Self)
            }
        }
    };
}

/// Implements [`Wire`] for a type that comes back whole from its JSON.
macro_rules! wire_as_json {
    ($name:ty) => {
        impl $crate::wire::Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                $crate::wire::put_bytes(&serde_json::to_vec(self).unwrap_or_default(), out);
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                serde_json::from_slice($crate::wire::take_bytes(input)?).ok()
            }
        }
    };
}

pub(crate) use {wire_as_json, wire_newtype};

pub fn to_bytes(value: &impl Wire) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.put(&mut bytes);
    bytes
}

pub fn from_bytes<T: Wire>(mut bytes: &[u8]) -> Option<T> {
    T::take(&mut bytes).filter(|_| bytes.is_empty())
}

pub(crate) fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    bytes.len().put(out);
    out.extend_from_slice(bytes);
}

pub(crate) fn take_bytes<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = usize::take(input)?;
    input.split_off(..length)
}

impl Wire for u64 {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        let mut rest = *self;
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }

    #[inline]
    fn take(input: &mut &[u8]) -> Option<Self> {
        let mut value = 0;
        for shift in (0..Self::BITS).step_by(7) {
            let byte = *input.split_off_first()?;
            value |= Self::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }
}

macro_rules! as_u64 {
    ($($name:ty),+) => {$(
        impl Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                (*self as u64).put(out);
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                u64::take(input)?.try_into().ok()
            }
        }
    )+};
}

macro_rules! as_own_bytes {
    ($($name:ty),+) => {$(
        impl Wire for $name {
            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_le_bytes());
            }

            #[inline]
            fn take(input: &mut &[u8]) -> Option<Self> {
                Some(Self::from_le_bytes(input.split_off(..size_of::<Self>())?.try_into().ok()?))
            }
        }
    )+};
}

as_u64!(u32, usize);
as_own_bytes!(i64, u128, f64);

impl Wire for bool {
    fn put(&self, out: &mut Vec<u8>) {
        out.push((*self).into());
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        input.split_off_first().filter(|&&byte| byte <= 1).map(|&byte| byte == 1)
    }
}

impl Wire for String {
    fn put(&self, out: &mut Vec<u8>) {
        put_bytes(self.as_bytes(), out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        str::from_utf8(take_bytes(input)?).ok().map(str::to_owned)
    }
}

impl Wire for PathBuf {
    fn put(&self, out: &mut Vec<u8>) {
        put_bytes(self.as_os_str().as_bytes(), out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Some(OsString::from_vec(take_bytes(input)?.into()).into())
    }
}

impl Wire for Regex {
    fn put(&self, out: &mut Vec<u8>) {
        put_bytes(self.as_str().as_bytes(), out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        String::take(input)?.parse().ok()
    }
}

impl Wire for Interval {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        (self.start, self.duration()).put(out);
    }

    #[inline]
    fn take(input: &mut &[u8]) -> Option<Self> {
        let (start, duration) = <(i64, u64)>::take(input)?;
        Some(Self { start, end: start.checked_add_unsigned(duration)? })
    }
}

wire_newtype!(Real);
wire!(Damage { message, lost_records });
wire!(Note { text, incomplete });
wire_as_json!(Process);

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        self.iter().for_each(|value| value.put(out));
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        if bool::take(input)? { T::take(input).map(Some) } else { Some(None) }
    }
}

impl<T: Wire, E: Wire> Wire for Result<T, E> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_ok().put(out);
        match self {
            Ok(value) => value.put(out),
            Err(error) => error.put(out),
        }
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        if bool::take(input)? { T::take(input).map(Ok) } else { E::take(input).map(Err) }
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
        self.1.put(out);
    }

    #[inline]
    fn take(input: &mut &[u8]) -> Option<Self> {
        Some((A::take(input)?, B::take(input)?))
    }
}

impl<T: Wire, const N: usize> Wire for [T; N] {
    fn put(&self, out: &mut Vec<u8>) {
        self.iter().for_each(|item| item.put(out));
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        (0..N).map(|_| T::take(input)).collect::<Option<Vec<_>>>()?.try_into().ok()
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.len().put(out);
        self.iter().for_each(|item| item.put(out));
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        let length = usize::take(input)?;
        // The length is not yet known to be true.
        let mut items = Self::with_capacity(length.min(input.len()).min(1 << 16));
        for _ in 0..length {
            items.push(T::take(input)?);
        }
        Some(items)
    }
}

impl<K: Wire + Ord, V: Wire> Wire for BTreeMap<K, V> {
    fn put(&self, out: &mut Vec<u8>) {
        self.len().put(out);
        for (key, value) in self {
            key.put(out);
            value.put(out);
        }
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        (0..usize::take(input)?).map(|_| <(K, V)>::take(input)).collect()
    }
}
