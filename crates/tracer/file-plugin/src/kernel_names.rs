//! Kernels' names as the files show them. Each symbol is demangled once.

use std::collections::HashMap;
use std::ffi::{CStr, CString};

use kernscope_symbols::{bare_name, demangle};

pub struct KernelNames {
    truncate_launches: bool,
    known: HashMap<CString, String>,
}

impl KernelNames {
    pub fn new(truncate_launches: bool) -> Self {
        Self { truncate_launches, known: HashMap::new() }
    }

    pub fn of_dispatch(&mut self, symbol: &CStr) -> &str {
        if !self.known.contains_key(symbol) {
            self.known.insert(symbol.into(), demangle(&symbol.to_string_lossy()));
        }
        &self.known[symbol]
    }

    pub fn of_launch(&mut self, symbol: &CStr) -> &str {
        let truncate = self.truncate_launches;
        let name = self.of_dispatch(symbol);
        if truncate { bare_name(name) } else { name }
    }
}
