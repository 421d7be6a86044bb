//! A call as text: `hipMalloc(ptr=0x7f00, size=64)`, or `hsa_signal_destroy({handle=12}) = 0`.

use std::ffi::{CStr, c_char};
use std::io::{Result, Write};

use kernscope_tracer_calls::{Argument, Field, Kind, Signature};

/// # Safety
/// Each string argument in `data` is null or a C string.
pub unsafe fn write_hip_call(out: &mut Vec<u8>, signature: &Signature, data: &[u8]) -> Result<()> {
    write!(out, "{}(", signature.name)?;
    for (index, argument) in signature.arguments.iter().enumerate() {
        write!(out, "{}{}=", if index == 0 { "" } else { ", " }, argument.name)?;
        let Argument { field, pointee, .. } = *argument;
        match pointee {
            Some(_) if field.word(data) == 0 => write!(out, "NULL")?,
            Some(_) if field.kind == Kind::Text => {
                // SAFETY: the caller's promise.
                let text = unsafe { CStr::from_ptr(field.word(data) as *const c_char) };
                // hipModuleLoad's file name, for one, may hold anything.
                out.extend(text.to_bytes().iter().map(|&byte| if byte == b'\n' { b' ' } else { byte }));
            }
            // A lone byte is only the start of a buffer.
            Some(pointee) if pointee.kind != Kind::Opaque && pointee.size > 1 => {
                write_value(out, pointee, data)?
            }
            _ => write_value(out, field, data)?,
        }
    }
    write!(out, ")")
}

pub fn write_hsa_call(out: &mut Vec<u8>, signature: &Signature, data: &[u8]) -> Result<()> {
    write!(out, "{}(", signature.name)?;
    let fields = signature.arguments.iter().flat_map(|argument| [Some(argument.field), argument.pointee]);
    for (index, field) in fields.flatten().enumerate() {
        write!(out, "{}", if index == 0 { "" } else { ", " })?;
        write_value(out, field, data)?;
    }
    write!(out, ") = ")?;
    match signature.result {
        Some(result) => write_value(out, result, data),
        None => write!(out, "void"),
    }
}

fn write_value(out: &mut Vec<u8>, field: Field, data: &[u8]) -> Result<()> {
    let word = field.word(data);
    match field.kind {
        Kind::Unsigned => write!(out, "{word}"),
        Kind::Signed => {
            let unused_bits = 64 - 8 * field.size;
            write!(out, "{}", (word << unused_bits) as i64 >> unused_bits)
        }
        Kind::Float if field.size == 4 => write!(out, "{}", f32::from_bits(word as u32)),
        Kind::Float => write!(out, "{}", f64::from_bits(word)),
        Kind::Pointer | Kind::Text if word == 0 => write!(out, "0"),
        Kind::Pointer | Kind::Text => write!(out, "{word:#x}"),
        Kind::Handle => write!(out, "{{handle={word}}}"),
        Kind::Dimensions => {
            let [x, y, z] =
                [0, 4, 8].map(|at| Field { offset: field.offset + at, size: 4, ..field }.word(data));
            write!(out, "{{z={z}, y={y}, x={x}}}")
        }
        Kind::Opaque => write!(out, "{{}}"),
    }
}
