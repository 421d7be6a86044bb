//! Which kinds of record to dump, in the words of Ascend's `dump_kernel_data`.

use std::fmt;
use std::str::FromStr;

/// In the order of their bits.
const NAMES: [&str; 4] = ["printf", "assert", "tensor", "timestamp"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kinds(u32);

impl Kinds {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << NAMES.len()) - 1);

    /// Bit 0 is `printf`, then come `assert`, `tensor` and `timestamp`.
    pub fn bits(self) -> u32 {
        self.0
    }
}

impl FromStr for Kinds {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        list.split(',').try_fold(Self::NONE, |kinds, word| {
            let is = |name: &str| name.eq_ignore_ascii_case(word.trim());
            match NAMES.into_iter().position(is) {
                Some(bit) => Ok(Self(kinds.0 | 1 << bit)),
                None if is("all") => Ok(Self::ALL),
                None => Err(format!("the word {word:?}; choose from all, printf, tensor, assert, timestamp")),
            }
        })
    }
}

impl fmt::Display for Kinds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let chosen = NAMES.into_iter().enumerate().filter(|(bit, _)| self.0 >> bit & 1 == 1);
        f.write_str(&chosen.map(|(_, name)| name).collect::<Vec<_>>().join(","))
    }
}
