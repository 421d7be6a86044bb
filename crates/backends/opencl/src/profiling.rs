//! Turning event profiling on for every queue, and hiding that from the program.
//!
//! It is turned on even while recording is paused, because it cannot be added later.

use std::ffi::CStr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use kernscope_collector::{Process, guard};

use crate::cl::{self, QUEUE_ON_DEVICE, QUEUE_PROFILING_ENABLE};
use crate::functions::index;
use crate::queues::Queues;

/// `clCreateCommandQueue`. `create` calls the driver with the properties that it is given.
pub fn create_queue(queues: &Queues, properties: usize, create: impl Fn(usize) -> usize) -> usize {
    let forced = properties | QUEUE_PROFILING_ENABLE as usize;
    create_and_add(queues, (forced != properties).then_some((forced, None)), properties, create)
}

/// As [`create_queue`], for a list of properties.
///
/// # Safety
/// `list` is null, or pairs of words that end with a zero.
pub unsafe fn create_queue_from_list(queues: &Queues, list: usize, create: impl Fn(usize) -> usize) -> usize {
    let mut given = Vec::new();
    let mut word = list as *const u64;
    // SAFETY: the caller's promise.
    unsafe {
        while word.as_ref().is_some_and(|&key| key != 0) {
            given.extend([*word, *word.add(1)]);
            word = word.add(2);
        }
    }
    let forced = with_profiling(&given);
    given.extend((list != 0).then_some(0));
    create_and_add(
        queues,
        forced.as_ref().map(|forced| (forced.as_ptr() as usize, Some(given))),
        list,
        create,
    )
}

/// The ended list to use in place of `pairs`, unless they are fine as they are.
fn with_profiling(pairs: &[u64]) -> Option<Vec<u64>> {
    let key = u64::from(cl::QUEUE_PROPERTIES);
    let mut list = pairs.to_vec();
    match list.chunks_exact_mut(2).find(|pair| pair[0] == key) {
        Some(pair) if pair[1] & (QUEUE_PROFILING_ENABLE | QUEUE_ON_DEVICE) != 0 => return None,
        Some(pair) => pair[1] |= QUEUE_PROFILING_ENABLE,
        None => list.extend([key, QUEUE_PROFILING_ENABLE]),
    }
    list.push(0);
    Some(list)
}

fn create_and_add(
    queues: &Queues,
    forced: Option<(usize, Option<Vec<u64>>)>,
    as_given: usize,
    create: impl Fn(usize) -> usize,
) -> usize {
    // If the driver refuses ours, the program gets the answer to its own request.
    let (handle, hidden, given) = match forced.map(|(properties, given)| (create(properties), given)) {
        Some((handle, given)) if handle != 0 => (handle, true, given),
        _ => (create(as_given), false, None),
    };
    if handle != 0 {
        // SAFETY: the driver has just made it.
        guard(|| unsafe { queues.add(handle, hidden, given) });
    }
    handle
}

/// `clGetCommandQueueInfo`.
///
/// # Safety
/// `arguments` are the program's.
pub unsafe fn queue_info(queues: &Queues, arguments: &[usize]) -> usize {
    let &[handle, name, size, value, size_out] = arguments else { return cl::INVALID_VALUE as usize };
    let queue = queues.find(handle);
    // SAFETY: the caller's promise. The driver's success says that `value` has room for the bits.
    unsafe {
        if name as u32 == cl::QUEUE_PROPERTIES_ARRAY
            && let Some(given) = queue.as_ref().and_then(|queue| queue.given_properties.as_ref())
            && cl::call(
                index::clGetCommandQueueInfo,
                &[handle, name, 0, 0, &mut 0usize as *mut usize as usize],
            ) as i32
                == cl::SUCCESS
        {
            let bytes: Vec<u8> = given.iter().flat_map(|word| word.to_ne_bytes()).collect();
            return cl::answer(&bytes, size, value as _, size_out as _) as usize;
        }
        let status = cl::call(index::clGetCommandQueueInfo, arguments);
        let hidden = queue.is_some_and(|queue| queue.hides_profiling.load(Relaxed));
        if hidden && status as i32 == cl::SUCCESS && name as u32 == cl::QUEUE_PROPERTIES && value != 0 {
            let bits = value as *mut u64;
            bits.write_unaligned(bits.read_unaligned() & !QUEUE_PROFILING_ENABLE);
        }
        status
    }
}

/// OpenCL 1.0's `clSetCommandQueueProperty`.
///
/// # Safety
/// `arguments` are the program's.
pub unsafe fn set_queue_property(queues: &Queues, arguments: &[usize]) -> usize {
    let &[handle, bits, enable, old] = arguments else { return cl::INVALID_VALUE as usize };
    let (profiling, enabling) = (QUEUE_PROFILING_ENABLE as usize, enable as u32 != 0);
    let queue = queues.find(handle);
    let passed = if enabling || queue.is_none() { bits } else { bits & !profiling };
    // SAFETY: the caller's promise.
    unsafe {
        let status = cl::call(index::clSetCommandQueueProperty, &[handle, passed, enable, old]);
        if let Some(queue) = queue.filter(|_| status as i32 == cl::SUCCESS) {
            if let Some(old) = (old as *mut usize).as_mut().filter(|_| queue.hides_profiling.load(Relaxed)) {
                *old &= !profiling;
            }
            if bits & profiling != 0 {
                queue.hides_profiling.store(!enabling, Relaxed);
            }
        }
        status
    }
}

/// `clGetEventProfilingInfo`.
///
/// # Safety
/// `arguments` are the program's.
pub unsafe fn profiling_info(queues: &Queues, arguments: &[usize]) -> usize {
    // SAFETY: the caller's promise.
    unsafe {
        let handle = cl::query(index::clGetEventInfo, arguments[0], cl::EVENT_COMMAND_QUEUE);
        if handle
            .and_then(|handle| queues.find(handle))
            .is_some_and(|queue| queue.hides_profiling.load(Relaxed))
        {
            return cl::PROFILING_INFO_NOT_AVAILABLE as usize;
        }
        cl::call(index::clGetEventProfilingInfo, arguments)
    }
}

/// `clGetExtensionFunctionAddressForPlatform`: OpenCL 1.2 drivers make queues through an extension too.
///
/// # Safety
/// `arguments` are the program's.
pub unsafe fn extension_function(process: &Process, arguments: &[usize]) -> usize {
    type Create = unsafe extern "C-unwind" fn(usize, usize, usize, usize) -> usize;
    static DRIVERS: AtomicUsize = AtomicUsize::new(0);
    unsafe extern "C-unwind" fn create(context: usize, device: usize, list: usize, status: usize) -> usize {
        // SAFETY: the address was stored before this function was handed out; the arguments are the program's.
        unsafe {
            let drivers = std::mem::transmute::<usize, Create>(DRIVERS.load(Relaxed));
            let create = |list| drivers(context, device, list, status);
            match Process::serving() {
                Some(process) => create_queue_from_list(Queues::of(process), list, create),
                None => create(list),
            }
        }
    }

    // SAFETY: the caller's promise. A name that the driver found is a C string.
    let (address, name) = unsafe {
        match cl::call(index::clGetExtensionFunctionAddressForPlatform, arguments) {
            0 => return 0,
            address => (address, CStr::from_ptr(arguments[1] as _)),
        }
    };
    if name == c"clEnqueueCommandBufferKHR" {
        process.note(
            false,
            "the program looked up cl_khr_command_buffer; commands run through it are not recorded",
        );
    }
    // One wrapper serves one driver. A second driver's queues are found at their first command.
    let ours = name == c"clCreateCommandQueueWithPropertiesKHR"
        && DRIVERS.compare_exchange(0, address, Relaxed, Relaxed).unwrap_or_else(|known| known ^ address)
            == 0;
    if ours { create as Create as usize } else { address }
}

#[test]
fn profiling_joins_the_properties_that_were_given() {
    assert_eq!(with_profiling(&[]), Some(vec![0x1093, 2, 0]));
    assert_eq!(with_profiling(&[0x1096, 0x1093, 0x1093, 1]), Some(vec![0x1096, 0x1093, 0x1093, 3, 0]));
    assert_eq!(with_profiling(&[0x1093, 2]), None);
    assert_eq!(with_profiling(&[0x1093, 5]), None);
}
