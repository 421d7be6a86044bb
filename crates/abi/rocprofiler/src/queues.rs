//! Queue ids, and what they tell.

use std::sync::MutexGuard;

use kernscope_collector::{locked, runtime};
use kernscope_rocprofiler_types::*;

use crate::arguments::out;
use crate::lifecycle::{initialized, library};

/// Where ids begin for queues whose own number belongs to another.
const FIRST_SPARE_ID: u64 = 1 << 32;

/// A queue, by its runtime's own number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    Hsa(u64),
    /// By its device's id. HIP's records do not say which HSA queue lies beneath.
    HipStream(u64, u64),
    Twin((u16, u16), u64),
}

impl Key {
    pub fn of(device: (u16, u16), number: u64) -> Self {
        if device.0 == runtime::HIP { Self::Hsa(number) } else { Self::Twin(device, number) }
    }
}

#[derive(Default)]
pub struct Queue {
    pub id: u64,
    dispatches: u64,
    pub latest_end_ns: u64,
}

impl Queue {
    /// Stands for a packet's index where there are no packets.
    pub fn next_index(&mut self) -> u64 {
        self.dispatches += 1;
        self.dispatches - 1
    }
}

#[derive(Default)]
pub struct Queues {
    by_key: foldhash::HashMap<Key, Queue>,
    /// By id. Clients borrow them.
    sizes: foldhash::HashMap<u64, Option<&'static u32>>,
}

pub fn all() -> MutexGuard<'static, Queues> {
    locked(&library().queues)
}

impl Queues {
    #[inline]
    pub fn get(&mut self, key: Key) -> &mut Queue {
        self.by_key.entry(key).or_insert_with(|| {
            let id = match key {
                Key::Hsa(own) | Key::Twin(_, own)
                    if own < FIRST_SPARE_ID && !self.sizes.contains_key(&own) =>
                {
                    own
                }
                _ => FIRST_SPARE_ID + self.sizes.len() as u64,
            };
            self.sizes.insert(id, None);
            Queue { id, ..Queue::default() }
        })
    }

    pub fn set_size(&mut self, key: Key, packets: u32) {
        let id = self.get(key).id;
        self.sizes.insert(id, Some(Box::leak(Box::new(packets))));
    }
}

fn size_of_queue(kind: u32, id: u64) -> Outcome<&'static u32> {
    let size = *all().sizes.get(&id).ok_or(Error::QueueNotFound)?;
    size.filter(|_| kind == queue_info::SIZE).ok_or(Error::QueueInformationMissing)
}

pub unsafe fn rocprofiler_query_queue_info_size(kind: u32, queue: u64, size: *mut usize) -> Outcome {
    // SAFETY: it is null or valid.
    let size = initialized().and_then(|()| unsafe { out(size) })?;
    size_of_queue(kind, queue).map(|found| *size = size_of_val(found))
}

pub unsafe fn rocprofiler_query_queue_info(kind: u32, queue: u64, data: *mut *const c_char) -> Outcome {
    // SAFETY: it is null or valid.
    let data = initialized().and_then(|()| unsafe { out(data) })?;
    size_of_queue(kind, queue).map(|found| *data = std::ptr::from_ref(found).cast())
}
