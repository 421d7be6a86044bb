//! The names, types and places of arguments, read from the tables beside this file.
//!
//! A line is `ID FUNCTION ARGUMENT... [=RESULT]`. An argument is `NAME:FIELD`, followed by `>FIELD` where
//! the data has room for a copy of what it points to. A field is a kind's letter, a size and `@OFFSET`.

use std::ffi::{CStr, c_int, c_void};
use std::sync::LazyLock;

use kernscope_subscribers::domain;

/// Where `hsa_api_data_t` keeps the result.
const RESULT_OFFSET: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
    Pointer,
    /// A pointer to a C string.
    Text,
    /// Three 32-bit sizes.
    Dimensions,
    /// One of HSA's structs around a word.
    Handle,
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub kind: Kind,
    pub offset: usize,
    pub size: usize,
}

impl Field {
    fn parse(text: &str) -> Option<Self> {
        let (type_, offset) = text.split_once('@')?;
        let (letter, size) = type_.split_at_checked(1)?;
        let kind = match letter {
            "i" => Kind::Signed,
            "u" => Kind::Unsigned,
            "f" => Kind::Float,
            "p" => Kind::Pointer,
            "s" => Kind::Text,
            "d" => Kind::Dimensions,
            "h" => Kind::Handle,
            "x" => Kind::Opaque,
            _ => return None,
        };
        Some(Self { kind, offset: offset.parse().ok()?, size: size.parse().ok()? })
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.size
    }

    /// The field's first eight bytes, or all of a smaller one, as a number.
    pub fn word(self, data: &[u8]) -> u64 {
        let mut word = [0; 8];
        let size = self.size.min(8);
        word[..size].copy_from_slice(&data[self.offset..][..size]);
        u64::from_le_bytes(word)
    }
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub name: &'static str,
    pub field: Field,
    /// HIP's `__val` member.
    pub pointee: Option<Field>,
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub name: &'static str,
    pub arguments: Vec<Argument>,
    /// `None` for HSA's `void`, and for HIP, which never tells.
    pub result: Option<Field>,
    /// How many bytes of the data reach to the end of its last field.
    pub extent: usize,
}

impl Signature {
    /// `None` for a function that is newer than the tables.
    pub fn of(domain: u32, op: u32) -> Option<&'static Self> {
        static HSA: LazyLock<Table> = LazyLock::new(|| table(&[include_str!("hsa.txt")]));
        static HIP: LazyLock<Table> = LazyLock::new(|| {
            table(&[include_str!("hip.txt"), if hip_5_is_loaded() { include_str!("hip5.txt") } else { "" }])
        });
        let table = if domain == domain::HSA_API { &HSA } else { &HIP };
        table.get(op as usize)?.as_ref()
    }

    fn parse(line: &'static str) -> Option<(usize, Self)> {
        let mut words = line.split(' ');
        let (id, name) = (words.next()?.parse().ok()?, words.next()?);
        let (mut arguments, mut result) = (Vec::new(), None);
        for word in words {
            if let Some(type_) = word.strip_prefix('=') {
                result = Field::parse(&format!("{type_}@{RESULT_OFFSET}"));
            } else {
                let (name, fields) = word.split_once(':')?;
                let mut fields = fields.split('>').map(Field::parse);
                arguments.push(Argument { name, field: fields.next()??, pointee: fields.next().flatten() });
            }
        }
        let fields = arguments.iter().flat_map(|argument| [Some(argument.field), argument.pointee]);
        let extent = fields.chain([result]).flatten().map(|field| field.range().end).max();
        Some((id, Self { name, arguments, result, extent: extent.unwrap_or(RESULT_OFFSET) }))
    }
}

type Table = Vec<Option<Signature>>;

/// Later files override earlier ones.
fn table(files: &[&'static str]) -> Table {
    let mut table = Table::new();
    for (id, signature) in files.iter().flat_map(|file| file.lines()).filter_map(Signature::parse) {
        table.resize(table.len().max(id + 1), None);
        table[id] = Some(signature);
    }
    table
}

fn hip_5_is_loaded() -> bool {
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
        // SAFETY: the loader describes an object, whose name is a C string.
        let path = unsafe { CStr::from_ptr((*object).dlpi_name) };
        path.to_string_lossy().contains("libamdhip64.so.5").into()
    }
    // SAFETY: `visit` has the type that the loader expects, and uses no argument of ours.
    unsafe { libc::dl_iterate_phdr(Some(visit), std::ptr::null_mut()) != 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_the_tables_is_read_and_fits_its_data() {
        let sizes = [
            (include_str!("hip.txt"), 1512),
            (include_str!("hip5.txt"), 832),
            (include_str!("hsa.txt"), 112),
        ];
        for (file, size) in sizes {
            for line in file.lines().skip(1) {
                let (_, signature) = Signature::parse(line).expect(line);
                assert!(signature.extent <= size, "{line}");
                assert_eq!(signature.arguments.len(), line.matches(':').count(), "{line}");
            }
        }
    }
}
