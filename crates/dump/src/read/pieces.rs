//! Joins the pieces of a tensor that was too large for the ring.

use crate::payload::Payload;
use crate::source::Unreadable;
use crate::tensor::chunks;
use crate::{Position, limits};

/// What a tensor record says, apart from its data.
#[derive(Clone, Debug, PartialEq)]
pub struct About {
    pub block: u32,
    pub label: u32,
    pub address: u32,
    pub position: Position,
    pub type_code: u32,
    pub shape: Vec<u64>,
}

pub struct Piece {
    /// Bytes in the whole tensor.
    pub total: u64,
    /// Where in the tensor this piece belongs.
    pub place: u64,
    /// Where in the file its bytes are.
    pub offset: u64,
    pub data: Payload,
}

pub struct LargeTensor {
    /// Of its first record.
    pub offset: u64,
    pub about: About,
    pub total: u64,
    pub data: Payload,
    /// The offset after its last piece.
    pub reach: u64,
    pub state: State,
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Open,
    /// Handed over, and kept because its last piece may be repeated.
    Whole,
    /// Handed over in part. Its remaining pieces need no further complaint.
    Broken,
}

impl LargeTensor {
    /// Whether `piece` only says again what has arrived already.
    pub fn is_repeated_by(&self, piece: &Piece) -> Result<bool, Unreadable> {
        let inside = piece.place.checked_add(piece.data.len()).is_some_and(|end| end <= self.data.len());
        if piece.total != self.total || !inside {
            return Ok(false);
        }
        for range in chunks(piece.data.len(), 64 << 10) {
            let mut known = vec![0; (range.end - range.start) as usize];
            let mut new = known.clone();
            self.data.read(piece.place + range.start, &mut known)?;
            piece.data.read(range.start, &mut new)?;
            if known != new {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Adds the next piece, or says why it does not fit.
    pub fn add(&mut self, piece: &Piece) -> Result<(), String> {
        let have = self.data.len();
        if piece.total != self.total {
            Err(format!("a piece belongs to a tensor of {} bytes", piece.total))
        } else if piece.place > have {
            Err(format!("bytes {have} to {} are missing", piece.place))
        } else if piece.place < have {
            Err(format!("two pieces disagree on the bytes from {} on", piece.place))
        } else if piece.offset < self.reach {
            Err("a piece's length is wrong, as the next one lies inside it".into())
        } else if piece.data.len() > self.total - have {
            Err("a piece goes past its end".into())
        } else if self.data.runs() >= limits::IRREGULAR_PIECES {
            Err(format!("it has more than {} irregular pieces, the limit", limits::IRREGULAR_PIECES))
        } else {
            self.data.append(piece.offset, piece.data.len());
            self.reach = piece.offset + piece.data.len();
            Ok(())
        }
    }
}
