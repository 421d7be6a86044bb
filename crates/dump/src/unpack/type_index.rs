//! `index_dtype.json`: each label's type, over the whole run.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use foldhash::HashMap;

use super::cannot_write;
use crate::{Dtype, limits};

#[derive(Default)]
pub struct TypeIndex {
    /// In order of first appearance.
    labels: Vec<u32>,
    types: HashMap<u32, Option<Dtype>>,
}

impl TypeIndex {
    /// The last tensor sets the type. Returns false if the label is one too many.
    pub fn set(&mut self, label: u32, dtype: Option<Dtype>) -> bool {
        if !self.types.contains_key(&label) {
            if self.labels.len() == limits::LABELS {
                return false;
            }
            self.labels.push(label);
        }
        self.types.insert(label, dtype);
        true
    }

    pub fn write(&self, tree: &Path) -> Result<()> {
        if self.labels.is_empty() {
            return Ok(());
        }
        let path = tree.join("index_dtype.json");
        let write = || -> io::Result<()> {
            fs::create_dir_all(tree)?;
            let mut out =
                BufWriter::new(File::options().write(true).create_new(true).mode(0o640).open(&path)?);
            for (place, label) in self.labels.iter().enumerate() {
                let (before, name) =
                    (if place == 0 { '{' } else { ',' }, self.types[label].map_or("", Dtype::name));
                write!(out, "{before}\n    \"{label}\": \"{name}\"")?;
            }
            out.write_all(b"\n}")?;
            out.flush()
        };
        write().with_context(cannot_write(&path))
    }
}
