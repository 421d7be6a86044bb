//! The name behind each of a session's kernel ids, in 8 bytes a dispatch.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use kernscope_collector::locked;
use kernscope_rocprofiler_types::*;

use crate::arguments::out;
use crate::ids::next_record_id;
use crate::lifecycle::{initialized, registry};

/// Small enough that growing never copies much.
const PAGE_ENTRIES: usize = 4096;

struct Page {
    first_id: u64,
    /// In order: an id's distance from the first, and its name's place.
    entries: Vec<(u32, u32)>,
}

#[derive(Default)]
struct Names {
    pages: Vec<Page>,
    names: Vec<Arc<[u8]>>,
    places: foldhash::HashMap<Arc<[u8]>, u32>,
}

#[derive(Default)]
pub struct Kernels {
    names: Mutex<Names>,
    /// See `tool::SELECTION_PROPERTY`.
    pub shows_numbers: AtomicBool,
}

impl Kernels {
    pub fn new_id(&self, mangled: &[u8]) -> u64 {
        let mut names = locked(&self.names);
        // Under the lock, so that they rise.
        let id = next_record_id();
        names.add(id, mangled);
        id
    }
}

impl Names {
    fn add(&mut self, id: u64, name: &[u8]) {
        let place = self.places.get(name).copied().unwrap_or_else(|| {
            let (name, place) = (Arc::<[u8]>::from(name), self.names.len() as u32);
            self.names.push(name.clone());
            self.places.insert(name, place);
            place
        });
        let last = self.pages.last_mut().filter(|page| page.entries.len() < PAGE_ENTRIES);
        match last.and_then(|page| Some((u32::try_from(id - page.first_id).ok()?, page))) {
            Some((distance, page)) => page.entries.push((distance, place)),
            None => self.pages.push(Page { first_id: id, entries: vec![(0, place)] }),
        }
    }

    fn find(&self, id: u64) -> Option<Arc<[u8]>> {
        let page = &self.pages[self.pages.partition_point(|page| page.first_id <= id).checked_sub(1)?];
        let distance = u32::try_from(id - page.first_id).ok()?;
        let found = page.entries.binary_search_by_key(&distance, |entry| entry.0).ok()?;
        Some(self.names[page.entries[found].1 as usize].clone())
    }
}

fn name(kind: u32, id: u64) -> Outcome<Arc<[u8]>> {
    let name = registry()?.sessions().find_map(|session| locked(&session.kernels.names).find(id));
    let name = name.ok_or(Error::KernelNotFound)?;
    (kind == kernel_info::NAME).then_some(name).ok_or(Error::KernelInformationMissing)
}

pub unsafe fn rocprofiler_query_kernel_info_size(kind: u32, kernel: u64, size: *mut usize) -> Outcome {
    // SAFETY: it is null or valid.
    let size = initialized().and_then(|()| unsafe { out(size) })?;
    name(kind, kernel).map(|name| *size = name.len())
}

pub unsafe fn rocprofiler_query_kernel_info(kind: u32, kernel: u64, data: *mut *const c_char) -> Outcome {
    // SAFETY: `data` is null or valid. The pointer and length are the name's.
    unsafe {
        let data = initialized().and_then(|()| out(data))?;
        let name = name(kind, kernel)?;
        *data = std::ptr::NonNull::new(libc::strndup(name.as_ptr().cast(), name.len()))
            .ok_or(Error::Failed)?
            .as_ptr();
    }
    Ok(())
}

#[test]
fn ids_are_found_across_pages_and_long_gaps() {
    let ids: Vec<u64> = (1..10_000).map(|step| step * 3 + (step / 5000) * (1 << 40)).collect();
    let mut names = Names::default();
    ids.iter().for_each(|&id| names.add(id, &[id as u8]));
    for &id in &ids {
        assert_eq!([names.find(id).as_deref(), names.find(id - 1).as_deref()], [Some(&[id as u8][..]), None]);
    }
}
