//! The names and ids of operations. None of it needs a runtime.

use std::ffi::CStr;

use crate::ids::kind;

/// One name to a line. A line's number, from zero, is its id; `-` stands where an id is not in use.
struct Table<const IDS: usize, const BYTES: usize> {
    /// The lines, each ended by a zero.
    text: [u8; BYTES],
    starts: [u16; IDS],
}

macro_rules! table {
    ($name:ident, $file:literal) => {
        static $name: Table<{ count_lines(include_bytes!($file)) }, { include_bytes!($file).len() }> =
            Table::new(*include_bytes!($file));
    };
}

table!(HIP, "hip.txt");
table!(HSA, "hsa.txt");

/// The highest id that has a name. A newer runtime may report higher ones.
pub const HIP_API_LAST: u32 = HIP.starts.len() as u32 - 1;
/// Where the functions of each of HSA's tables begin. They follow in the table's order, as of ROCr 6.3.
pub const HSA_CORE_FIRST: u32 = 0;
pub const HSA_AMD_FIRST: u32 = 125;
pub const HSA_IMAGE_FIRST: u32 = 196;
pub const HSA_API_DISPATCH: u32 = 209;
pub const HSA_API_COUNT: u32 = 210;

const fn count_lines(text: &[u8]) -> usize {
    let (mut at, mut lines) = (0, 0);
    while at < text.len() {
        lines += (text[at] == b'\n') as usize;
        at += 1;
    }
    lines
}

impl<const IDS: usize, const BYTES: usize> Table<IDS, BYTES> {
    const fn new(mut text: [u8; BYTES]) -> Self {
        let (mut starts, mut at, mut id) = ([0; IDS], 0, 0);
        while id < IDS {
            starts[id] = at as u16;
            while text[at] != b'\n' {
                at += 1;
            }
            text[at] = 0;
            (at, id) = (at + 1, id + 1);
        }
        Self { text, starts }
    }

    fn name(&self, id: u32) -> Option<&CStr> {
        let start = usize::from(*self.starts.get(id as usize)?);
        CStr::from_bytes_until_nul(&self.text[start..]).ok().filter(|&name| name != c"-")
    }

    const fn id(&self, name: &[u8]) -> Option<u32> {
        let mut id = 0;
        while id < IDS && name.len() > 1 {
            let (start, mut at) = (self.starts[id] as usize, 0);
            while at < name.len() && name[at] != 0 && self.text[start + at] == name[at] {
                at += 1;
            }
            if at == name.len() && self.text[start + at] == 0 {
                return Some(id as u32);
            }
            id += 1;
        }
        None
    }
}

pub fn hip_api_name(id: u32) -> Option<&'static CStr> {
    HIP.name(id)
}

pub const fn hip_api_id(name: &[u8]) -> Option<u32> {
    HIP.id(name)
}

/// For constants: a name that HIP lacks fails the build.
pub const fn hip(name: &str) -> u32 {
    hip_api_id(name.as_bytes()).expect("HIP has no such function")
}

pub fn hsa_api_name(id: u32) -> Option<&'static CStr> {
    HSA.name(id)
}

pub const fn hsa_api_id(name: &[u8]) -> Option<u32> {
    HSA.id(name)
}

/// For constants: a name that HSA lacks fails the build.
pub const fn hsa(name: &str) -> u32 {
    hsa_api_id(name.as_bytes()).expect("HSA has no such function")
}

pub fn hip_kind_name(kind: u32) -> Option<&'static CStr> {
    Some(match kind {
        0 => c"InternalMarker",
        kind::KERNEL => c"KernelExecution",
        kind::TASK => c"Task",
        kind::COPY_DEVICE_TO_HOST => c"CopyDeviceToHost",
        kind::COPY_HOST_TO_DEVICE => c"CopyHostToDevice",
        kind::COPY_DEVICE_TO_DEVICE => c"CopyDeviceToDevice",
        kind::MARKER => c"Marker",
        kind::COPY_DEVICE_TO_HOST_2D => c"CopyDeviceToHost2D",
        kind::COPY_HOST_TO_DEVICE_2D => c"CopyHostToDevice2D",
        kind::COPY_DEVICE_TO_DEVICE_2D => c"CopyDeviceToDevice2D",
        kind::FILL => c"FillBuffer",
        _ => return None,
    })
}

pub fn hsa_op_name(op: u32) -> Option<&'static CStr> {
    [c"DISPATCH", c"COPY", c"BARRIER", c"PCSAMPLE"].get(op as usize).copied()
}

pub fn hsa_event_name(op: u32) -> Option<&'static CStr> {
    [c"ALLOCATE", c"DEVICE", c"MEMCOPY", c"SUBMIT", c"KSYMBOL", c"CODEOBJ"].get(op as usize).copied()
}
