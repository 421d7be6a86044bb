//! Names that outlive a scan, since explanations are put into words only after it.

use kernscope_model::{NameId, Names};

use crate::tally::Memo;

/// The default stands for nothing, which keeps the structures that hold several small.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Label(pub u32);

#[derive(Default)]
pub(crate) struct Labels {
    texts: Names,
    by_id: Memo<Label>,
}

impl Labels {
    #[inline]
    pub fn of(&mut self, id: NameId, names: &Names) -> Label {
        *self.by_id.get_or_insert_with(id, || Label(self.texts.intern(&names[id]).0 + 1))
    }

    pub fn of_text(&mut self, text: &str) -> Label {
        Label(self.texts.intern(text).0 + 1)
    }

    pub fn text(&self, label: Label) -> Option<&str> {
        Some(&self.texts[NameId(label.0.checked_sub(1)?)])
    }

    pub fn owned(&self, label: Label) -> Option<String> {
        self.text(label).map(str::to_owned)
    }
}

/// The same in every process and every run.
pub(crate) fn fingerprint(text: &str) -> u64 {
    scramble(
        text.bytes()
            .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)),
    )
}

/// Spreads the bits, so that sums and remainders of the results seldom collide.
#[inline]
pub(crate) fn scramble(value: u64) -> u64 {
    let product = (value ^ value >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ product >> 29
}
