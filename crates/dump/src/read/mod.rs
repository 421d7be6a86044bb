//! Tells the containers apart and walks their streams.

mod decode;
pub(crate) mod fifo;
pub(crate) mod layout;
mod pieces;
mod records;
mod workspace;
mod wrapper;

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::source::{Source, Unreadable, Window};
use crate::{Note, Severity, Stream, Visitor};

/// One dump file.
pub struct Dump {
    source: Arc<Source>,
    size: u64,
    content: Content,
}

enum Content {
    Fifo,
    /// One for a plain workspace file; an operator dump can wrap several, and can promise more bytes
    /// than the file has.
    Workspaces(Vec<Range<u64>>),
}

impl Dump {
    /// `None` if the file is no dump.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        Self::recognise(Source::Open(file), size)
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Result<Option<Self>> {
        let size = bytes.len() as u64;
        Self::recognise(Source::Memory(bytes), size)
    }

    fn recognise(source: Source, size: u64) -> Result<Option<Self>> {
        let source = Arc::new(source);
        let window = &mut Window::new(source.clone(), size);
        let start = window.get(0, size.min(20) as usize)?;
        let whole_file = || Content::Workspaces(std::iter::once(0..size).collect());
        let content = if fifo::has_magic(start) {
            Content::Fifo
        } else if workspace::has_magic(start) {
            whole_file()
        } else if let Some(spaces) = wrapper::workspaces(window, size)? {
            Content::Workspaces(spaces)
        } else if workspace::find_block(window, &(0..size), 0)?.is_some() {
            whole_file()
        } else {
            return Ok(None);
        };
        Ok(Some(Self { source, size, content }))
    }

    /// Whether more than the magic says that this is a dump. A FIFO file's magic is only two bytes,
    /// which are also an ordinary float16.
    pub(crate) fn is_certain(&self) -> Result<bool> {
        let fifo = matches!(self.content, Content::Fifo);
        Ok(!fifo || fifo::is_header(&mut self.window(), 0, self.size)?)
    }

    /// Fails only if the visitor does.
    pub fn read(&self, visitor: &mut dyn Visitor) -> Result<()> {
        let window = &mut self.window();
        let result = match &self.content {
            Content::Fifo => fifo::read(window, self.size, visitor),
            Content::Workspaces(spaces) => {
                spaces.iter().try_for_each(|space| workspace::read(window, space, self.size, visitor))
            }
        };
        note_if_unreadable(result, visitor)
    }

    /// Reads one stream again. A visitor may call this from [`Visitor::begin`] to look ahead.
    pub fn read_stream(&self, stream: &Stream, visitor: &mut dyn Visitor) -> Result<()> {
        let result = records::read(&mut self.window(), stream, visitor).map(drop);
        note_if_unreadable(result, visitor)
    }

    fn window(&self) -> Window {
        Window::new(self.source.clone(), self.size)
    }
}

fn note_if_unreadable(result: Result<()>, visitor: &mut dyn Visitor) -> Result<()> {
    let Err(error) = result else { return Ok(()) };
    let Unreadable { offset, cause } = error.downcast()?;
    visitor.note(Note::at(offset, Severity::Damage, format!("cannot read on: {cause}")))
}
