//! The code objects that are loaded, for a session that runs now or starts later.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use kernscope_collector::locked;
use kernscope_measure::{CodeObject, Loss, Measurement};

use super::{Measuring, is_on};
use crate::hsa::Hsa;

const ELF_HEADER_BYTES: u64 = 64;
/// Read through this, an image that has been unmapped is an error and not a fault.
const OWN_MEMORY: &[u8] = b"/proc/self/mem";

/// As the loader describes it.
pub struct Loaded {
    pub agent: u64,
    pub uri: Vec<u8>,
    /// The image in the program's memory, which the program may free once it is loaded.
    pub image: u64,
    pub image_bytes: u64,
    pub address: u64,
    pub loaded_bytes: u64,
}

struct Object {
    id: u64,
    executable: u64,
    loaded: Loaded,
    /// Tells whether the image is still there.
    header: Option<Vec<u8>>,
    tick: u64,
}

#[derive(Default)]
pub struct Objects(Mutex<Vec<Arc<Object>>>);

fn now() -> u64 {
    kernscope_collector::Process::serving().map_or(0, |process| process.tick())
}

impl Objects {
    pub fn announce_all(&self, hsa: &'static Hsa) {
        let objects = locked(&self.0).clone();
        objects.iter().for_each(|object| object.announce(hsa));
    }
}

impl Measuring {
    pub fn loaded(&self, hsa: &'static Hsa, executable: u64, loaded: Loaded) {
        static IDS: AtomicU64 = AtomicU64::new(1);
        let header = read(OWN_MEMORY, loaded.image, ELF_HEADER_BYTES);
        let object =
            Arc::new(Object { id: IDS.fetch_add(1, Relaxed), executable, loaded, header, tick: now() });
        locked(&self.objects.0).push(object.clone());
        object.announce(hsa);
    }

    pub fn unloading(&self, hsa: &'static Hsa, executable: u64) {
        let gone: Vec<_> =
            locked(&self.objects.0).extract_if(.., |object| object.executable == executable).collect();
        for object in gone {
            object.wanted_by(hsa).inspect(|measurement| measurement.code_object_unloaded(object.id, now()));
        }
    }
}

impl Object {
    fn wanted_by(&self, hsa: &'static Hsa) -> Option<Arc<Measurement>> {
        let agent = hsa.agents.get(self.loaded.agent).filter(|agent| is_on() && agent.is_gpu())?;
        Some(hsa.measuring.on(hsa, agent)?.measurement.clone())
            .filter(|measurement| measurement.plan().code_objects)
    }

    fn announce(&self, hsa: &'static Hsa) {
        let Some(measurement) = self.wanted_by(hsa) else { return };
        let Loaded { image, image_bytes, address, loaded_bytes, .. } = self.loaded;
        let file = file_of(&self.loaded.uri);
        let is_it = |bytes: &Vec<u8>| self.header.as_ref().is_none_or(|header| bytes.starts_with(header));
        let in_memory = read(OWN_MEMORY, image, image_bytes).filter(is_it);
        let in_file =
            || file.as_ref().and_then(|(path, offset)| read(path, *offset, image_bytes)).filter(is_it);
        let Some(bytes) = in_memory.or_else(in_file) else { return measurement.lost(Loss::CodeObjects, 1) };
        let (path, origin) = file.unwrap_or((Vec::new(), image));
        let (id, tick) = (self.id, self.tick);
        measurement.code_object_loaded(&CodeObject {
            id,
            bytes: &bytes,
            path: &path,
            origin,
            address,
            loaded_bytes,
            tick,
        });
    }
}

fn read(path: &[u8], offset: u64, length: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(length as usize).ok().filter(|()| length != 0)?;
    bytes.resize(length as usize, 0);
    std::fs::File::open(OsStr::from_bytes(path)).ok()?.read_exact_at(&mut bytes, offset).ok()?;
    Some(bytes)
}

/// The path and offset in `file://PATH#offset=N&size=N`.
fn file_of(uri: &[u8]) -> Option<(Vec<u8>, u64)> {
    let uri = str::from_utf8(uri).ok()?.trim_end_matches('\0').strip_prefix("file://")?;
    let (encoded, range) = uri.split_once(['#', '?']).unwrap_or((uri, ""));
    let offset = match range.split('&').find_map(|field| field.strip_prefix("offset=")) {
        None => 0,
        Some(number) => match number.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok()?,
            None => number.parse().ok()?,
        },
    };
    let mut pieces = encoded.split('%');
    let mut path = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        path.push(u8::from_str_radix(digits, 16).ok()?);
        path.extend(rest.as_bytes());
    }
    Some((path, offset))
}

#[test]
fn a_uri_gives_its_file_and_offset() {
    assert_eq!(file_of(b"file:///a%20b/c%23#offset=0x1000&size=9\0"), Some((b"/a b/c#".into(), 4096)));
    assert_eq!(file_of(b"file:///k.co#offset=12&size=9"), Some((b"/k.co".into(), 12)));
    assert_eq!(file_of(b"file:///k.co"), Some((b"/k.co".into(), 0)));
    assert_eq!([&b"memory://7#offset=0x10&size=9"[..], b"file:///a%2"].map(file_of), [None, None]);
}
