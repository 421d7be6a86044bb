//! Element types, and how their bits become numbers.

use std::fmt;
use std::str::FromStr;

use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dtype {
    Float32,
    Float16,
    Int8,
    Int32,
    Uint8,
    Int16,
    Uint16,
    Uint32,
    Int64,
    Uint64,
    Float64,
    Bool,
    Bfloat16,
    Hifloat8,
    Float8E5m2,
    Float8E4m3fn,
    Float8E8m0,
    Float4E2m1,
    Float4E1m2,
}

/// One element, exactly: 64-bit integers do not fit an `f64`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Number {
    Int(i128),
    Float(f64),
}

/// Type, code in a dump, name and bits, in the order of the enum.
const TYPES: [(Dtype, u32, &str, u64); 19] = [
    (Dtype::Float32, 0, "float32", 32),
    (Dtype::Float16, 1, "float16", 16),
    (Dtype::Int8, 2, "int8", 8),
    (Dtype::Int32, 3, "int32", 32),
    (Dtype::Uint8, 4, "uint8", 8),
    (Dtype::Int16, 6, "int16", 16),
    (Dtype::Uint16, 7, "uint16", 16),
    (Dtype::Uint32, 8, "uint32", 32),
    (Dtype::Int64, 9, "int64", 64),
    (Dtype::Uint64, 10, "uint64", 64),
    (Dtype::Float64, 11, "float64", 64),
    (Dtype::Bool, 12, "bool", 8),
    (Dtype::Bfloat16, 27, "bfloat16", 16),
    (Dtype::Hifloat8, 34, "hifloat8", 8),
    (Dtype::Float8E5m2, 35, "float8_e5m2", 8),
    (Dtype::Float8E4m3fn, 36, "float8_e4m3fn", 8),
    (Dtype::Float8E8m0, 37, "float8_e8m0", 8),
    (Dtype::Float4E2m1, 40, "float4_e2m1", 4),
    (Dtype::Float4E1m2, 41, "float4_e1m2", 4),
];

impl Dtype {
    pub const COUNT: usize = TYPES.len();

    pub fn all() -> impl Iterator<Item = Self> {
        TYPES.iter().map(|row| row.0)
    }

    pub fn from_code(code: u32) -> Option<Self> {
        Self::all().find(|dtype| dtype.code() == code)
    }

    pub fn code(self) -> u32 {
        TYPES[self as usize].1
    }

    pub fn name(self) -> &'static str {
        TYPES[self as usize].2
    }

    pub fn bits(self) -> u64 {
        TYPES[self as usize].3
    }

    pub fn is_integer(self) -> bool {
        use Dtype::*;
        matches!(self, Int8 | Int16 | Int32 | Int64 | Uint8 | Uint16 | Uint32 | Uint64 | Bool)
    }

    /// Whole elements in so many bytes.
    pub fn count_in(self, bytes: u64) -> u64 {
        bytes.saturating_mul(8) / self.bits()
    }

    pub fn bytes_for(self, count: u64) -> u64 {
        count.saturating_mul(self.bits()).div_ceil(8)
    }

    /// Element `index` of little-endian `bytes`. Of two 4-bit values, the low one comes first.
    #[inline(always)]
    pub(crate) fn get(self, bytes: &[u8], index: usize) -> Number {
        use Number::{Float, Int};
        macro_rules! load {
            ($type:ty) => {
                <$type>::from_le_bytes(bytes.as_chunks().0[index])
            };
        }
        let nibble = || bytes[index / 2] >> (index % 2 * 4) & 15;
        match self {
            Self::Int8 => Int(load!(i8).into()),
            Self::Int16 => Int(load!(i16).into()),
            Self::Int32 => Int(load!(i32).into()),
            Self::Int64 => Int(load!(i64).into()),
            Self::Uint8 => Int(load!(u8).into()),
            Self::Uint16 => Int(load!(u16).into()),
            Self::Uint32 => Int(load!(u32).into()),
            Self::Uint64 => Int(load!(u64).into()),
            Self::Bool => Int((bytes[index] != 0).into()),
            Self::Float64 => Float(load!(f64)),
            Self::Float32 => Float(load!(f32).into()),
            Self::Float16 => Float(f16::from_bits(load!(u16)).to_f64()),
            Self::Bfloat16 => Float(f32::from_bits(u32::from(load!(u16)) << 16).into()),
            Self::Hifloat8 => Float(hifloat8(bytes[index])),
            Self::Float8E5m2 => Float(f16::from_bits(u16::from(bytes[index]) << 8).to_f64()),
            Self::Float8E4m3fn if bytes[index] & 0x7f == 0x7f => Float(f64::NAN),
            Self::Float8E4m3fn => Float(small_float(bytes[index], 4, 3, 7)),
            Self::Float8E8m0 if bytes[index] == 0xff => Float(f64::NAN),
            Self::Float8E8m0 => Float(power_of_two(i32::from(bytes[index]) - 127)),
            Self::Float4E2m1 => Float(small_float(nibble(), 2, 1, 1)),
            Self::Float4E1m2 => Float(small_float(nibble(), 1, 2, 1)),
        }
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// A float with subnormals, and with no exponent set aside for infinities.
fn small_float(bits: u8, exponent_bits: u32, fraction_bits: u32, bias: i32) -> f64 {
    let fraction = bits & ((1 << fraction_bits) - 1);
    let exponent = i32::from(bits >> fraction_bits & ((1 << exponent_bits) - 1));
    let significand = fraction | u8::from(exponent != 0) << fraction_bits;
    let size = f64::from(significand) * power_of_two(exponent.max(1) - bias - fraction_bits as i32);
    if bits >> (exponent_bits + fraction_bits) == 0 { size } else { -size }
}

/// Huawei's tapered format: a prefix after the sign says how many bits the exponent takes.
fn hifloat8(byte: u8) -> f64 {
    let tapered = |exponent_bits: u32, fraction_bits: u32| {
        let fraction = byte & ((1 << fraction_bits) - 1);
        let field = i32::from(byte >> fraction_bits) & ((1 << exponent_bits) - 1);
        // The field's top bit is the exponent's sign, and stands where the implied 1 belongs.
        let top = (1 << exponent_bits) >> 1;
        let exponent = if field & top == 0 { field | top } else { -field };
        f64::from(fraction | 1 << fraction_bits) * power_of_two(exponent - fraction_bits as i32)
    };
    let size = match byte & 0x7f {
        0 => return if byte == 0 { 0.0 } else { f64::NAN },
        0x6f => f64::INFINITY,
        low @ 1..0x08 => power_of_two(i32::from(low) - 23),
        0x08..0x10 => tapered(0, 3),
        0x10..0x20 => tapered(1, 3),
        0x20..0x40 => tapered(2, 3),
        0x40..0x60 => tapered(3, 2),
        _ => tapered(4, 1),
    };
    if byte < 0x80 { size } else { -size }
}

impl FromStr for Dtype {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        let name = match text.as_str() {
            "half" | "fp16" | "f16" => "float16",
            "fp32" | "f32" => "float32",
            "double" | "fp64" | "f64" => "float64",
            "bf16" => "bfloat16",
            name => name,
        };
        Self::all().find(|dtype| dtype.name() == name).ok_or_else(|| {
            format!("the types are {}", Self::all().map(Self::name).collect::<Vec<_>>().join(", "))
        })
    }
}

impl Number {
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            // Nearly all fit, and converting an `i128` is a library call.
            Self::Int(value) => i64::try_from(value).map_or_else(|_| value as f64, |small| small as f64),
            Self::Float(value) => value,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        crate::text::push_number(&mut text, *self);
        f.pad(&String::from_utf8_lossy(&text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(dtype: Dtype, bytes: &[u8]) -> String {
        let count = dtype.count_in(bytes.len() as u64) as usize;
        (0..count).map(|index| dtype.get(bytes, index).to_string()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_table_follows_the_enum() {
        for (index, dtype) in Dtype::all().enumerate() {
            assert_eq!(dtype as usize, index);
            assert_eq!(dtype.name().to_uppercase().parse(), Ok(dtype));
        }
    }

    #[test]
    fn hifloat8_has_each_exponent_width() {
        let bytes = [0x00, 0x80, 0x6f, 0xef, 0x08, 0x0f, 0x10, 0x18, 0x28, 0x38, 0x43, 0x6e, 0x88];
        let expected = "0.0 nan inf -inf 1.0 1.875 2.0 0.5 8.0 0.125 28.0 32768.0 -1.0";
        assert_eq!(values(Dtype::Hifloat8, &bytes), expected);
        assert_eq!(hifloat8(0x01), 2f64.powi(-22));
        assert_eq!(hifloat8(0x7e), 2f64.powi(-15));
    }

    #[test]
    fn no_two_hifloat8_patterns_share_a_value() {
        let mut all: Vec<_> = (0..=255).map(|byte| hifloat8(byte).to_bits()).collect();
        all.sort_unstable();
        all.dedup();
        assert_eq!(all.len(), 256);
    }

    #[test]
    fn four_bit_values_come_low_half_first() {
        assert_eq!(values(Dtype::Float4E2m1, &[0x10, 0x72, 0xf8]), "0.0 0.5 1.0 6.0 -0.0 -6.0");
        assert_eq!(values(Dtype::Float4E1m2, &[0x10, 0x74, 0xfb]), "0.0 0.25 1.0 1.75 -0.75 -1.75");
    }
}
