//! OpenCL's calls, as their twins.
//!
//! A queue stands for a stream, a kernel for a function, and a buffer's handle for its address.

use crate::hip::direction::{DEVICE_TO_DEVICE, DEVICE_TO_HOST, HOST_TO_DEVICE, INFERRED};
use crate::hip::{self, ARGUMENT_BYTES, Function};

const HIP_MEM_ATTACH_GLOBAL: u64 = 1;
/// An OpenCL queue never waits for a default one.
const HIP_STREAM_NON_BLOCKING: u64 = 1;

pub type Translation = (&'static Function, [u8; ARGUMENT_BYTES]);

/// The twin of a call that is about to be made, if it has one. What the call returns is to be stored
/// at `result`, since HIP gives a new object through a pointer.
///
/// # Safety
/// `arguments` are the program's, for the function `name`. The upper half of a 32-bit one is undefined.
pub unsafe fn translate(name: &str, arguments: &[usize], result: *const usize) -> Option<Translation> {
    let word = |place: usize| arguments[place] as u64;
    let address = |buffer: usize, offset: usize| word(buffer).wrapping_add(word(offset));
    let twin = |function: &'static Function, values: &[u64]| {
        Some((function, function.lay_out(values.iter().copied())))
    };
    let copy = |blocking: Option<usize>, [to, from, bytes, direction]: [u64; 4]| {
        let blocks = blocking.is_some_and(|place| word(place) as u32 != 0);
        twin(
            if blocks { &hip::hipMemcpyWithStream } else { &hip::hipMemcpyAsync },
            &[to, from, bytes, direction, word(0)],
        )
    };
    let launch = |[x, y, z]: [u64; 3], [a, b, c]: [u64; 3]| {
        twin(&hip::hipModuleLaunchKernel, &[word(1), x, y, z, a, b, c, 0, word(0), 0, 0])
    };
    let fill = |to: u64, bytes: u64| {
        let function = match word(3) {
            1 => &hip::hipMemsetAsync,
            2 => &hip::hipMemsetD16Async,
            4 => &hip::hipMemsetD32Async,
            _ => return None,
        };
        // SAFETY: the caller's promise: the pattern has the size that the call says.
        twin(function, &[to, unsafe { read(arguments[2], 0, arguments[3]) }?, bytes / word(3), word(0)])
    };
    let result = result as u64;
    match name {
        "clEnqueueNDRangeKernel" => {
            // SAFETY: the caller's promise.
            let (grid, block) = unsafe { shape(word(2) as u32 as usize, arguments[4], arguments[5]) }?;
            launch(grid, block)
        }
        "clEnqueueTask" => launch([1; 3], [1; 3]),
        "clEnqueueReadBuffer" => copy(Some(2), [word(5), address(1, 3), word(4), DEVICE_TO_HOST]),
        "clEnqueueWriteBuffer" => copy(Some(2), [address(1, 3), word(5), word(4), HOST_TO_DEVICE]),
        "clEnqueueCopyBuffer" => copy(None, [address(2, 4), address(1, 3), word(5), DEVICE_TO_DEVICE]),
        "clEnqueueSVMMemcpy" => copy(Some(1), [word(2), word(3), word(4), INFERRED]),
        "clEnqueueFillBuffer" => fill(address(1, 4), word(5)),
        "clEnqueueSVMMemFill" => fill(word(1), word(4)),
        "clFinish" => twin(&hip::hipStreamSynchronize, &[word(0)]),
        "clWaitForEvents" if word(0) as u32 == 1 => {
            // SAFETY: the caller's promise: the list has one event.
            twin(&hip::hipEventSynchronize, &[unsafe { read(arguments[1], 0, 8) }?])
        }
        "clCreateBuffer" => twin(&hip::hipMalloc, &[result, word(2)]),
        "clCreateBufferWithProperties" => twin(&hip::hipMalloc, &[result, word(3)]),
        "clSVMAlloc" => twin(&hip::hipMallocManaged, &[result, word(2), HIP_MEM_ATTACH_GLOBAL]),
        "clReleaseMemObject" => twin(&hip::hipFree, &[word(0)]),
        "clSVMFree" => twin(&hip::hipFree, &[word(1)]),
        "clCreateCommandQueue" | "clCreateCommandQueueWithProperties" => {
            twin(&hip::hipStreamCreateWithFlags, &[result, HIP_STREAM_NON_BLOCKING])
        }
        "clReleaseCommandQueue" => twin(&hip::hipStreamDestroy, &[word(0)]),
        "clCreateKernel" => twin(&hip::hipModuleGetFunction, &[result, word(0), word(1)]),
        _ => None,
    }
}

/// Element `index` of a list of numbers, each of `size` bytes, at most 8.
///
/// # Safety
/// `list` is null, or has that element.
unsafe fn read(list: usize, index: usize, size: usize) -> Option<u64> {
    let mut word = [0; 8];
    // SAFETY: the caller's promise.
    (list != 0).then(|| unsafe { (list as *const u8).add(index * size).copy_to(word.as_mut_ptr(), size) })?;
    Some(u64::from_le_bytes(word))
}

/// The grid in groups, and a group's size. Where the driver chooses that, the grid in work items, and zeros.
///
/// # Safety
/// `global` and `local` are null, or have `dimensions` sizes.
unsafe fn shape(dimensions: usize, global: usize, local: usize) -> Option<([u64; 3], [u64; 3])> {
    let (mut grid, mut block) = ([1; 3], [u64::from(local != 0); 3]);
    for axis in 0..Some(dimensions).filter(|count| (1..=3).contains(count))? {
        // SAFETY: the caller's promise.
        let (items, group) = unsafe { (read(global, axis, 8)?, read(local, axis, 8).unwrap_or(0)) };
        (grid[axis], block[axis]) = (items.div_ceil(group.max(1)), group);
    }
    grid.iter().chain(&block).all(|&extent| extent <= u32::MAX.into()).then_some((grid, block))
}

#[test]
fn a_launch_that_hip_cannot_express_has_no_twin() {
    let shape = |dimensions, global: &[u64], local: Option<&[u64]>| {
        // SAFETY: no case that is read has fewer sizes than dimensions.
        unsafe {
            shape(dimensions, global.as_ptr() as usize, local.map_or(0, |local| local.as_ptr() as usize))
        }
    };
    assert_eq!(shape(2, &[64, 9], Some(&[8, 2])), Some(([8, 5, 1], [8, 2, 1])));
    assert_eq!(shape(1, &[64], None), Some(([64, 1, 1], [0; 3])));
    assert_eq!(shape(1, &[1 << 40], Some(&[64])), None);
    assert_eq!(shape(4, &[1], None), None);
}
