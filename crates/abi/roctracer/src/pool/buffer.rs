//! One buffer. Records grow from its front, and kernels' names from its back.

use kernscope_subscribers::ids::EXTERNAL_ID_OP;
use kernscope_subscribers::{ActivityRecord, Entry, domain};

pub const RECORD_BYTES: usize = size_of::<ActivityRecord>();

/// `start <= records_end <= names_start <= end`, all addresses. The default has no room.
#[derive(Default)]
pub struct Buffer {
    start: usize,
    records_end: usize,
    names_start: usize,
    end: usize,
    entries: u64,
    /// A name that no buffer could hold. There is at most one, which bounds the memory.
    long_name: Option<Box<[u8]>>,
}

impl Buffer {
    /// # Safety
    /// The memory is the buffer's alone, for as long as it is used.
    pub unsafe fn new(start: usize, bytes: usize) -> Self {
        let end = start + bytes;
        Self { start, records_end: start, names_start: end, end, entries: 0, long_name: None }
    }

    pub fn entries(&self) -> u64 {
        self.entries
    }

    pub fn records(&self) -> (*const u8, *const u8) {
        (self.start as *const u8, self.records_end as *const u8)
    }

    pub fn clear(&mut self) {
        (self.records_end, self.names_start, self.entries, self.long_name) = (self.start, self.end, 0, None);
    }

    /// False if there is no room. An empty buffer has room for any entry.
    #[inline(always)]
    pub fn put(&mut self, entry: &Entry) -> bool {
        let record_bytes = RECORD_BYTES * (1 + usize::from(entry.external_id.is_some()));
        let Some(room) = (self.names_start - self.records_end).checked_sub(record_bytes) else {
            return false;
        };
        let mut record = *entry.record;
        if let Some(name) = entry.kernel_name {
            let Some(copy) = self.keep_name(name, room, record_bytes) else { return false };
            record.payload = copy as u64;
        }
        if let Some(origin) = entry.external_id {
            let (domain, op, correlation) = (domain::EXT_API, EXTERNAL_ID_OP, record.correlation);
            self.append(ActivityRecord { domain, op, correlation, origin, ..Default::default() });
        }
        self.append(record);
        self.entries += 1;
        true
    }

    #[inline(always)]
    fn append(&mut self, record: ActivityRecord) {
        // SAFETY: `put` has found room. A client's allocator may not align its memory.
        unsafe { (self.records_end as *mut ActivityRecord).write_unaligned(record) };
        self.records_end += RECORD_BYTES;
    }

    fn keep_name(&mut self, name: &[u8], room: usize, record_bytes: usize) -> Option<*const u8> {
        if name.len() < room {
            self.names_start -= name.len() + 1;
            let copy = self.names_start as *mut u8;
            // SAFETY: the room is the buffer's, and takes the name and a zero.
            unsafe {
                copy.copy_from_nonoverlapping(name.as_ptr(), name.len());
                copy.add(name.len()).write(0);
            }
            return Some(copy);
        }
        let never_fits = name.len() + record_bytes >= self.end - self.start;
        (never_fits && self.long_name.is_none())
            .then(|| self.long_name.insert([name, &[0]].concat().into()).as_ptr())
    }
}
