//! The process's command queues and their devices.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, RwLock};
use std::time::Duration;

use kernscope_collector::record::{DeviceKey, Record};
use kernscope_collector::{Backend, Occasion, PerProcess, Process, emit, locked, runtime};
use kernscope_subscribers::devices;
use kernscope_twins::Timeline;

use crate::functions::index;
use crate::pending::{Pending, Reach};
use crate::{cl, measure};

/// Most programs wait for their queues more often than this, and so harvest them themselves.
const TICKS_BETWEEN_HARVESTS: u32 = 5;

static QUEUES: PerProcess<Queues> = PerProcess::new();

pub struct Queue {
    pub stream: u32,
    pub device: usize,
    pub device_key: DeviceKey,
    /// The program did not ask for profiling.
    pub hides_profiling: AtomicBool,
    /// The list that the program gave, where we changed it.
    pub given_properties: Option<Vec<u64>>,
    pub pending: Arc<Pending>,
    pub out_of_order: bool,
    /// Held while a measured kernel and its brackets go in.
    pub enqueuing: Mutex<()>,
}

#[derive(Default)]
pub struct Queues {
    /// A released queue stays until its handle is reused, since its events may still be asked about.
    by_handle: RwLock<foldhash::HashMap<usize, Arc<Queue>>>,
    devices: Mutex<Vec<usize>>,
    pub timeline: Mutex<Timeline>,
    streams: AtomicU32,
    ticks: AtomicU32,
}

impl Queues {
    #[inline]
    pub fn of(process: &'static Process) -> &'static Self {
        QUEUES.get(process, |queues| process.register(queues))
    }

    /// Sends what has finished, and never calls a driver again.
    pub fn close(process: &Process) {
        process.flush();
        if let Ok(mut queues) = QUEUES.get(process, |_| {}).by_handle.write() {
            queues.clear();
        }
        // The helper may have been in a harvest: wait for it to come round.
        process.flush();
    }

    #[inline]
    pub fn find(&self, handle: usize) -> Option<Arc<Queue>> {
        self.by_handle.read().ok()?.get(&handle).cloned()
    }

    /// # Safety
    /// `handle` is a live queue.
    pub unsafe fn add(
        &self,
        handle: usize,
        hides_profiling: bool,
        given_properties: Option<Vec<u64>>,
    ) -> Option<Arc<Queue>> {
        // SAFETY: the caller's promise.
        let (device, properties) = unsafe {
            (
                cl::query::<usize>(index::clGetCommandQueueInfo, handle, cl::QUEUE_DEVICE)?,
                cl::query::<u64>(index::clGetCommandQueueInfo, handle, cl::QUEUE_PROPERTIES)?,
            )
        };
        let queue = Arc::new(Queue {
            stream: self.streams.fetch_add(1, Relaxed) + 1,
            device,
            // SAFETY: a live queue's device is live.
            device_key: unsafe { self.device_key(device) },
            hides_profiling: hides_profiling.into(),
            given_properties,
            // An earlier queue with this handle may have left commands.
            pending: self.find(handle).map(|earlier| earlier.pending.clone()).unwrap_or_default(),
            out_of_order: properties & cl::QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
            enqueuing: Mutex::default(),
        });
        self.by_handle.write().ok()?.insert(handle, queue.clone());
        if let Some(process) = Process::serving() {
            // SAFETY: a live queue's device is live.
            unsafe { measure::queue_created(process, device) };
        }
        Some(queue)
    }

    pub fn device_at(&self, key: DeviceKey) -> Option<usize> {
        locked(&self.devices).get(usize::from(key.ordinal)).copied()
    }

    /// As [`Self::device_key`], but it describes only a device that is new.
    ///
    /// # Safety
    /// `device` is live.
    pub unsafe fn known_device_key(&self, device: usize) -> DeviceKey {
        let known = locked(&self.devices).iter().position(|&known| known == device);
        let key = known.map(|ordinal| DeviceKey { runtime: runtime::OPENCL, ordinal: ordinal as u16 });
        // SAFETY: the caller's promise.
        key.unwrap_or_else(|| unsafe { self.device_key(device) })
    }

    /// Devices are numbered in the order of their first queues.
    ///
    /// # Safety
    /// `device` is live.
    pub unsafe fn device_key(&self, device: usize) -> DeviceKey {
        let ordinal = {
            let mut devices = locked(&self.devices);
            devices.iter().position(|&known| known == device).unwrap_or_else(|| {
                devices.push(device);
                devices.len() - 1
            })
        };
        let key = DeviceKey { runtime: runtime::OPENCL, ordinal: ordinal as u16 };
        // SAFETY: the caller's promise.
        unsafe {
            let is_cpu = measure::is_cpu(device);
            cl::query_text(index::clGetDeviceInfo, device, cl::DEVICE_NAME, |name| {
                devices::introduce(Some((key.runtime, key.ordinal)), None, name, is_cpu);
                emit(Record::Device { key, name })
            })
        };
        // SAFETY: as above.
        if let Some(address) = unsafe { pci_address(device) } {
            emit(Record::DeviceAddress { key, address: address.as_bytes() });
        }
        key
    }
}

/// # Safety
/// `device` is live.
pub unsafe fn pci_address(device: usize) -> Option<String> {
    // SAFETY: the caller's promise.
    let place = unsafe { cl::query::<[u32; 4]>(index::clGetDeviceInfo, device, cl::DEVICE_PCI_BUS_INFO_KHR) };
    place.map(|[domain, bus, slot, function]| format!("{domain:x}:{bus:x}:{slot:x}.{function:x}"))
}

impl Backend for Queues {
    fn collect(&self, occasion: Occasion) {
        let Some(process) = Process::existing() else { return };
        measure::collect(process, occasion);
        if occasion == Occasion::Tick
            && !self.ticks.fetch_add(1, Relaxed).is_multiple_of(TICKS_BETWEEN_HARVESTS)
        {
            return;
        }
        let queues: Vec<_> =
            self.by_handle.read().map_or(Vec::new(), |queues| queues.values().cloned().collect());
        for queue in queues {
            if occasion == Occasion::Tick {
                queue.pending.harvest(process, if queue.out_of_order { Reach::All } else { Reach::Front });
                continue;
            }
            for _ in 0..500 {
                if queue.pending.harvest(process, Reach::AllAndReport) {
                    break;
                }
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }
}
