//! Texts that outlive a journal segment, and their ids in the current one.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use kernscope_model::NameId;
use kernscope_ring::record::NameKey;

use super::Sink;

/// Past this, the cache of messages starts again: a program may number every range.
const MOST_CACHED_BYTES: usize = 4 << 20;

pub struct Label {
    pub text: Box<str>,
    /// A segment, and the id there.
    id: Cell<Option<(u64, NameId)>>,
}

impl Label {
    pub fn new(text: impl Into<Box<str>>) -> Self {
        Self { text: text.into(), id: Cell::new(None) }
    }

    #[inline]
    pub fn id(&self, sink: &mut impl Sink) -> NameId {
        match self.id.get() {
            Some((segment, id)) if segment == sink.segment() => id,
            _ => {
                let id = sink.intern(&self.text);
                self.id.set(Some((sink.segment(), id)));
                id
            }
        }
    }
}

/// The name of a function, kernel or domain.
pub struct Symbol {
    pub raw: Label,
    demangled: OnceCell<Label>,
}

impl Symbol {
    fn new(text: &str) -> Rc<Self> {
        Rc::new(Self { raw: Label::new(text), demangled: OnceCell::new() })
    }

    pub fn demangled(&self) -> &Label {
        self.demangled.get_or_init(|| Label::new(kernscope_symbols::demangle(&self.raw.text)))
    }
}

#[derive(Default)]
pub struct Labels {
    symbols: foldhash::HashMap<NameKey, Rc<Symbol>>,
    messages: foldhash::HashMap<Box<[u8]>, Rc<Label>>,
    cached_bytes: usize,
}

impl Labels {
    pub fn define(&mut self, key: NameKey, text: &[u8]) {
        self.symbols.entry(key).or_insert_with(|| Symbol::new(&String::from_utf8_lossy(text)));
    }

    #[inline]
    pub fn symbol(&self, key: NameKey) -> Rc<Symbol> {
        self.symbols.get(&key).cloned().unwrap_or_else(|| Symbol::new("(name lost)"))
    }

    #[inline]
    pub fn message(&mut self, text: &[u8]) -> Rc<Label> {
        if let Some(label) = self.messages.get(text) {
            return label.clone();
        }
        self.cached_bytes += text.len() + 64;
        if self.cached_bytes > MOST_CACHED_BYTES {
            self.messages.clear();
            self.cached_bytes = 0;
        }
        let label = Rc::new(Label::new(String::from_utf8_lossy(text)));
        self.messages.insert(text.into(), label.clone());
        label
    }
}
