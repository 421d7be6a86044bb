//! Operator dump files: a length, a protobuf header, then inputs, outputs, buffers and workspaces.

use std::ops::Range;

use crate::limits;
use crate::source::{Fields, Unreadable, Window};

/// The header's repeated fields in the order of their payloads, each with the field that gives a size.
const PAYLOADS: [(u64, u64); 4] = [(4, 5), (3, 6), (5, 3), (WORKSPACE, 3)];
const WORKSPACE: u64 = 8;

/// Where the workspaces lie, or `None` if this is no operator dump with a workspace.
pub fn workspaces(window: &mut Window, size: u64) -> Result<Option<Vec<Range<u64>>>, Unreadable> {
    if size < 8 {
        return Ok(None);
    }
    let header_len = window.get(0, 8)?.u64_at(0);
    if header_len > limits::HEADER.min(size - 8) {
        return Ok(None);
    }
    Ok(locate(window.get(8, header_len as usize)?, 8 + header_len).filter(|spaces| !spaces.is_empty()))
}

fn locate(header: &[u8], mut offset: u64) -> Option<Vec<Range<u64>>> {
    let mut spaces = Vec::new();
    for (payload_field, size_field) in PAYLOADS {
        let mut fields = header;
        while !fields.is_empty() {
            let (number, Value::Bytes(mut about)) = next_field(&mut fields)? else { continue };
            let mut size = 0;
            while number == payload_field && !about.is_empty() {
                match next_field(&mut about)? {
                    (number, Value::Varint(value)) if number == size_field => size = value,
                    _ => {}
                }
            }
            let end = offset.checked_add(size)?;
            if number == WORKSPACE && size > 0 {
                spaces.push(offset..end);
            }
            offset = end;
        }
    }
    Some(spaces)
}

enum Value<'a> {
    Varint(u64),
    Bytes(&'a [u8]),
    Fixed,
}

fn next_field<'a>(bytes: &mut &'a [u8]) -> Option<(u64, Value<'a>)> {
    let key = varint(bytes).filter(|key| key >> 3 != 0)?;
    let value = match key & 7 {
        0 => Value::Varint(varint(bytes)?),
        1 => bytes.split_off(..8).map(|_| Value::Fixed)?,
        2 => {
            let len = varint(bytes)?.try_into().ok()?;
            Value::Bytes(bytes.split_off(..len)?)
        }
        5 => bytes.split_off(..4).map(|_| Value::Fixed)?,
        _ => return None,
    };
    Some((key >> 3, value))
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}
