//! Events carry small ids in place of text.

use std::sync::Arc;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NameId(pub u32);

impl NameId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Gives each distinct text one dense id.
#[derive(Default)]
pub struct Names {
    texts: Vec<Arc<str>>,
    ids: foldhash::HashMap<Arc<str>, NameId>,
}

impl Names {
    pub fn intern(&mut self, text: &str) -> NameId {
        if let Some(&id) = self.ids.get(text) {
            return id;
        }
        let id = NameId(self.texts.len() as u32);
        let text: Arc<str> = text.into();
        self.texts.push(text.clone());
        self.ids.insert(text, id);
        id
    }

    /// The ids given so far are those below this.
    #[inline]
    pub fn count(&self) -> u32 {
        self.texts.len() as u32
    }
}

impl std::ops::Index<NameId> for Names {
    type Output = str;

    fn index(&self, id: NameId) -> &str {
        &self.texts[id.index()]
    }
}
