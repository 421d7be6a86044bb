//! NumPy's `.npy` files: a magic, a version, a Python dictionary as text, then the elements.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use crate::payload::Payload;
use crate::source::{Fields, Source};
use crate::tensor::element_count;
use crate::{Dtype, Tensor, limits};

pub(crate) const MAGIC: &[u8; 6] = b"\x93NUMPY";

/// The types that NumPy has, with its codes less the byte order.
const CODES: [(Dtype, &str); 12] = [
    (Dtype::Bool, "b1"),
    (Dtype::Int8, "i1"),
    (Dtype::Int16, "i2"),
    (Dtype::Int32, "i4"),
    (Dtype::Int64, "i8"),
    (Dtype::Uint8, "u1"),
    (Dtype::Uint16, "u2"),
    (Dtype::Uint32, "u4"),
    (Dtype::Uint64, "u8"),
    (Dtype::Float16, "f2"),
    (Dtype::Float32, "f4"),
    (Dtype::Float64, "f8"),
];

/// Writes every value, in the tensor's actual shape. A float type that NumPy lacks becomes float32,
/// which holds each of its values exactly; an unknown type becomes its bytes.
pub fn write(tensor: &Tensor, out: &mut dyn Write) -> Result<()> {
    let Some(dtype) = tensor.dtype else {
        write_header("u1", &[tensor.byte_len()], out)?;
        return tensor.for_each_bytes(|bytes| Ok(out.write_all(bytes)?));
    };
    let code = CODES.iter().find(|(known, _)| *known == dtype).map(|(_, code)| *code);
    write_header(code.unwrap_or("f4"), &tensor.actual_shape(), out)?;
    let mut converted = Vec::new();
    tensor.for_each_chunk(|chunk| {
        converted.clear();
        match code {
            Some("b1") => converted.extend(chunk.bytes.iter().map(|&byte| u8::from(byte != 0))),
            Some(_) => return Ok(out.write_all(chunk.bytes)?),
            None => {
                converted.extend(chunk.numbers().flat_map(|number| (number.to_f64() as f32).to_le_bytes()))
            }
        }
        Ok(out.write_all(&converted)?)
    })
}

fn write_header(code: &str, shape: &[u64], out: &mut dyn Write) -> Result<()> {
    let order = if code.ends_with('1') { '|' } else { '<' };
    let shape: String = shape.iter().map(|extent| format!("{extent},")).collect();
    let text = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({shape}), }}");
    // The data starts at a multiple of 64, after ten bytes of prefix and a line end.
    let width = (10 + text.len() + 1).next_multiple_of(64) - 11;
    let len = (width as u16 + 1).to_le_bytes();
    Ok(out.write_all(&[MAGIC, &[1, 0][..], &len, format!("{text:width$}\n").as_bytes()].concat())?)
}

/// `opaque` is the type of elements that NumPy saved as plain bytes, as it does with bfloat16.
pub fn read(path: &Path, size: u64, opaque: Option<Dtype>) -> Result<Tensor> {
    read_source(Source::Closed(path.into()), size, opaque)
}

pub fn from_bytes(bytes: Vec<u8>, opaque: Option<Dtype>) -> Result<Tensor> {
    let size = bytes.len() as u64;
    read_source(Source::Memory(bytes), size, opaque)
}

fn read_source(source: Source, size: u64, opaque: Option<Dtype>) -> Result<Tensor> {
    const CUT: &str = "it is cut inside its header; save it again";
    let mut prefix = [0; 12];
    ensure!(size >= 12, CUT);
    source.read(0, &mut prefix)?;
    let (start, len) = match prefix[6] {
        1 => (10, u64::from(prefix.u16_at(8))),
        2 | 3 => (12, u64::from(prefix.u32_at(8))),
        version => bail!("it has format version {version}; save it with numpy.save"),
    };
    ensure!(len <= limits::HEADER, "its header of {len} bytes is past the limit of {}", limits::HEADER);
    ensure!(start + len <= size, CUT);
    let mut text = vec![0; len as usize];
    source.read(start, &mut text)?;
    let text = String::from_utf8_lossy(&text);
    let header = Header::parse(&text)
        .context("its header does not describe an array of numbers; save one plain array with numpy.save")?;

    let dtype = header.dtype(opaque)?;
    let (needed, room) = (dtype.bytes_for(element_count(&header.shape)), size - start - len);
    ensure!(
        needed == room,
        "its shape needs {needed} bytes of data, and it has {room}; save it again, as one array"
    );
    let mut payload = Payload::new(Arc::new(source), start + len, needed);
    if header.descr.starts_with('>') || header.fortran_order {
        payload = Payload::from_bytes(header.rearrange(&payload, dtype.bytes_for(1) as usize)?);
    }
    Ok(Tensor::new(Some(dtype), header.shape, payload))
}

struct Header<'a> {
    descr: &'a str,
    fortran_order: bool,
    shape: Vec<u64>,
}

impl<'a> Header<'a> {
    /// NumPy's own limit.
    const RANK: usize = 64;

    fn parse(text: &'a str) -> Option<Self> {
        const QUOTES: [char; 2] = ['\'', '"'];
        let value_of = |key| {
            let rest = text.split_once(key)?.1.strip_prefix(QUOTES)?;
            Some(rest.trim_start().strip_prefix(':')?.trim_start())
        };
        let extents = value_of("shape")?.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim);
        let extents = extents.filter(|extent| !extent.is_empty()).map(|extent| extent.trim_end_matches('L'));
        let shape: Vec<u64> = extents.map(|extent| extent.parse().ok()).collect::<Option<_>>()?;
        let descr = value_of("descr")?.strip_prefix(QUOTES)?.split_once(QUOTES)?.0;
        let fortran_order = value_of("fortran_order")?.starts_with("True");
        (shape.len() <= Self::RANK).then_some(Self { descr, fortran_order, shape })
    }

    fn dtype(&self, opaque: Option<Dtype>) -> Result<Dtype> {
        let code = self.descr.trim_start_matches(['<', '>', '|', '=']);
        let bits = match code {
            "V1" | "f1" => 8,
            "V2" => 16,
            _ => {
                let known = CODES.iter().find(|(_, known)| *known == code).map(|(dtype, _)| *dtype);
                return known.with_context(|| {
                    format!("its type {:.20} is not supported; save integers, booleans or floats", self.descr)
                });
            }
        };
        opaque.filter(|dtype| dtype.bits() == bits).with_context(|| {
            format!("NumPy saved its {bits}-bit elements without their type; name it with --dtype")
        })
    }

    /// The elements in row-major order and little-endian. Only this rare case loads a whole array.
    fn rearrange(&self, payload: &Payload, width: usize) -> Result<Vec<u8>> {
        let mut stored = vec![0; payload.len() as usize];
        payload.read(0, &mut stored)?;
        if self.descr.starts_with('>') {
            stored.chunks_exact_mut(width).for_each(<[u8]>::reverse);
        }
        if !self.fortran_order {
            return Ok(stored);
        }
        let mut rows = vec![0; stored.len()];
        for (index, element) in stored.chunks_exact(width).enumerate() {
            let (mut rest, mut place) = (index, 0);
            for extent in self.shape.iter().map(|&extent| extent as usize) {
                (rest, place) = (rest / extent, place * extent + rest % extent);
            }
            rows[place * width..][..width].copy_from_slice(element);
        }
        Ok(rows)
    }
}
