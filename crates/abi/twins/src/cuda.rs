//! CUDA's runtime and driver calls, as their twins.
//!
//! The two interfaces share the values of every flag and enumeration that is passed on here. A test
//! holds the parameters of every variant against NVIDIA's headers.

use crate::hip::{self, ARGUMENT_BYTES, Function, Type};

/// `hipStreamPerThread`, which a null stream means in the `_ptsz` variants.
const STREAM_PER_THREAD: u64 = 2;

/// Each argument of the twin is a CUDA parameter, a member of the launch configuration that the
/// first parameter points to, or a number. Parameters and members are in CUDA's order.
macro_rules! twins {
    ($($($name:ident)|+ => $twin:ident($($source:expr),*);)+) => {
        pub static TWINS: &[(&[&str], &Function, &[&str])] =
            &[$((&[$(stringify!($name)),+], &hip::$twin, &[$(stringify!($source)),*]),)+];
    };
}

twins! {
    cudaGetDevice => hipGetDevice(device);
    cudaSetDevice => hipSetDevice(device);
    cudaGetDeviceCount | cuDeviceGetCount => hipGetDeviceCount(count);
    cudaDeviceSynchronize => hipDeviceSynchronize();
    cudaDeviceReset => hipDeviceReset();
    cuCtxSynchronize => hipCtxSynchronize();
    cudaGetLastError => hipGetLastError();
    cudaPeekAtLastError => hipPeekAtLastError();

    cudaMalloc => hipMalloc(devPtr, size);
    cuMemAlloc_v2 => hipMalloc(dptr, bytesize);
    cudaMallocManaged => hipMallocManaged(devPtr, size, flags);
    cuMemAllocManaged => hipMallocManaged(dptr, bytesize, flags);
    cudaMallocPitch => hipMallocPitch(devPtr, pitch, width, height);
    cudaMallocAsync => hipMallocAsync(devPtr, size, hStream);
    cuMemAllocAsync => hipMallocAsync(dptr, bytesize, hStream);
    cudaFree => hipFree(devPtr);
    cuMemFree_v2 => hipFree(dptr);
    cudaFreeAsync => hipFreeAsync(devPtr, hStream);
    cuMemFreeAsync => hipFreeAsync(dptr, hStream);
    cudaMallocHost => hipHostMalloc(ptr, size, 0);
    cudaHostAlloc => hipHostMalloc(pHost, size, flags);
    cuMemAllocHost_v2 => hipHostMalloc(pp, bytesize, 0);
    cuMemHostAlloc => hipHostMalloc(pp, bytesize, Flags);
    cudaFreeHost => hipHostFree(ptr);
    cuMemFreeHost => hipHostFree(p);
    cudaHostRegister => hipHostRegister(ptr, size, flags);
    cuMemHostRegister_v2 => hipHostRegister(p, bytesize, Flags);
    cudaHostUnregister => hipHostUnregister(ptr);
    cuMemHostUnregister => hipHostUnregister(p);
    cudaMemGetInfo | cuMemGetInfo_v2 => hipMemGetInfo(free, total);

    cudaMemcpy => hipMemcpy(dst, src, count, kind);
    cuMemcpy => hipMemcpy(dst, src, ByteCount, 4);
    cudaMemcpyAsync => hipMemcpyAsync(dst, src, count, kind, stream);
    cuMemcpyAsync => hipMemcpyAsync(dst, src, ByteCount, 4, hStream);
    cudaMemcpy2D => hipMemcpy2D(dst, dpitch, src, spitch, width, height, kind);
    cudaMemcpy2DAsync => hipMemcpy2DAsync(dst, dpitch, src, spitch, width, height, kind, stream);
    cudaMemcpyPeer => hipMemcpyPeer(dst, dstDevice, src, srcDevice, count);
    cudaMemcpyPeerAsync => hipMemcpyPeerAsync(dst, dstDevice, src, srcDevice, count, stream);
    cudaMemcpyToSymbol => hipMemcpyToSymbol(symbol, src, count, offset, kind);
    cudaMemcpyToSymbolAsync => hipMemcpyToSymbolAsync(symbol, src, count, offset, kind, stream);
    cudaMemcpyFromSymbol => hipMemcpyFromSymbol(dst, symbol, count, offset, kind);
    cudaMemcpyFromSymbolAsync => hipMemcpyFromSymbolAsync(dst, symbol, count, offset, kind, stream);
    cuMemcpyHtoD_v2 => hipMemcpyHtoD(dstDevice, srcHost, ByteCount);
    cuMemcpyDtoH_v2 => hipMemcpyDtoH(dstHost, srcDevice, ByteCount);
    cuMemcpyDtoD_v2 => hipMemcpyDtoD(dstDevice, srcDevice, ByteCount);
    cuMemcpyHtoDAsync_v2 => hipMemcpyHtoDAsync(dstDevice, srcHost, ByteCount, hStream);
    cuMemcpyDtoHAsync_v2 => hipMemcpyDtoHAsync(dstHost, srcDevice, ByteCount, hStream);
    cuMemcpyDtoDAsync_v2 => hipMemcpyDtoDAsync(dstDevice, srcDevice, ByteCount, hStream);

    cudaMemset => hipMemset(devPtr, value, count);
    cudaMemsetAsync => hipMemsetAsync(devPtr, value, count, stream);
    cudaMemset2D => hipMemset2D(devPtr, pitch, value, width, height);
    cudaMemset2DAsync => hipMemset2DAsync(devPtr, pitch, value, width, height, stream);
    cuMemsetD8_v2 => hipMemsetD8(dstDevice, uc, N);
    cuMemsetD8Async => hipMemsetD8Async(dstDevice, uc, N, hStream);
    cuMemsetD16_v2 => hipMemsetD16(dstDevice, us, N);
    cuMemsetD16Async => hipMemsetD16Async(dstDevice, us, N, hStream);
    cuMemsetD32_v2 => hipMemsetD32(dstDevice, ui, N);
    cuMemsetD32Async => hipMemsetD32Async(dstDevice, ui, N, hStream);

    cudaLaunchKernel => hipLaunchKernel(func, gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y,
        blockDim.z, args, sharedMem, stream);
    cudaLaunchKernelExC => hipLaunchKernel(func, config.gridDim.x, config.gridDim.y, config.gridDim.z,
        config.blockDim.x, config.blockDim.y, config.blockDim.z, args, config.dynamicSmemBytes, config.stream);
    cudaLaunchCooperativeKernel => hipLaunchCooperativeKernel(func, gridDim.x, gridDim.y, gridDim.z,
        blockDim.x, blockDim.y, blockDim.z, args, sharedMem, stream);
    cuLaunchKernel => hipModuleLaunchKernel(f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ,
        sharedMemBytes, hStream, kernelParams, extra);
    cuLaunchKernelEx => hipModuleLaunchKernel(f, config.gridDimX, config.gridDimY, config.gridDimZ,
        config.blockDimX, config.blockDimY, config.blockDimZ, config.sharedMemBytes, config.hStream,
        kernelParams, extra);
    cuModuleLoadData => hipModuleLoadData(module, image);
    cuModuleGetFunction => hipModuleGetFunction(hfunc, hmod, name);
    cuModuleUnload => hipModuleUnload(hmod);

    cudaGraphLaunch => hipGraphLaunch(graphExec, stream);
    cuGraphLaunch => hipGraphLaunch(hGraph, hStream);
    cudaGraphDestroy => hipGraphDestroy(graph);
    cuGraphDestroy => hipGraphDestroy(hGraph);
    cudaGraphExecDestroy => hipGraphExecDestroy(graphExec);
    cuGraphExecDestroy => hipGraphExecDestroy(hGraphExec);
    cudaStreamBeginCapture => hipStreamBeginCapture(stream, mode);
    cuStreamBeginCapture_v2 => hipStreamBeginCapture(hStream, mode);
    cudaStreamEndCapture => hipStreamEndCapture(stream, pGraph);
    cuStreamEndCapture => hipStreamEndCapture(hStream, phGraph);

    cudaStreamCreate => hipStreamCreate(pStream);
    cudaStreamCreateWithFlags => hipStreamCreateWithFlags(pStream, flags);
    cuStreamCreate => hipStreamCreateWithFlags(phStream, Flags);
    cudaStreamCreateWithPriority => hipStreamCreateWithPriority(pStream, flags, priority);
    cuStreamCreateWithPriority => hipStreamCreateWithPriority(phStream, flags, priority);
    cudaStreamDestroy => hipStreamDestroy(stream);
    cuStreamDestroy_v2 => hipStreamDestroy(hStream);
    cudaStreamSynchronize => hipStreamSynchronize(stream);
    cuStreamSynchronize => hipStreamSynchronize(hStream);
    cudaStreamQuery => hipStreamQuery(stream);
    cuStreamQuery => hipStreamQuery(hStream);
    cudaStreamWaitEvent => hipStreamWaitEvent(stream, event, flags);
    cuStreamWaitEvent => hipStreamWaitEvent(hStream, hEvent, Flags);

    cudaEventCreate => hipEventCreate(event);
    cudaEventCreateWithFlags => hipEventCreateWithFlags(event, flags);
    cuEventCreate => hipEventCreateWithFlags(phEvent, Flags);
    cudaEventRecord => hipEventRecord(event, stream);
    cuEventRecord => hipEventRecord(hEvent, hStream);
    cudaEventSynchronize => hipEventSynchronize(event);
    cuEventSynchronize => hipEventSynchronize(hEvent);
    cudaEventQuery => hipEventQuery(event);
    cuEventQuery => hipEventQuery(hEvent);
    cudaEventElapsedTime | cudaEventElapsedTime_v2 => hipEventElapsedTime(ms, start, end);
    cuEventElapsedTime | cuEventElapsedTime_v2 => hipEventElapsedTime(pMilliseconds, hStart, hEnd);
    cudaEventDestroy => hipEventDestroy(event);
    cuEventDestroy_v2 => hipEventDestroy(hEvent);
}

/// Where one argument of the twin comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Parameter { name: &'static str, offset: usize },
    Configuration { name: &'static str, offset: usize },
    Fixed(u64),
}

pub struct Twin {
    pub function: &'static Function,
    pub sources: Vec<Source>,
    null_stream: u64,
}

impl Twin {
    /// `name` is CUPTI's, such as `cuMemcpyHtoDAsync_v2_ptsz` or `cudaMemcpy_ptds_v7000`.
    pub fn of(name: &str) -> Option<Self> {
        // A runtime function ends with the release that added it. A driver function's `_v2` is its shape.
        let is_release = |ending: &str| ending.len() >= 4 && ending.bytes().all(|byte| byte.is_ascii_digit());
        let name =
            name.rsplit_once("_v").filter(|(_, ending)| is_release(ending)).map_or(name, |(name, _)| name);
        let per_thread = name.strip_suffix("_ptsz").or_else(|| name.strip_suffix("_ptds"));
        let &(_, function, names) = TWINS.iter().find(|twin| twin.0.contains(&per_thread.unwrap_or(name)))?;

        let configured = names.iter().any(|name| name.starts_with("config."));
        let (mut parameters_end, mut configuration_end) = (if configured { 8 } else { 0 }, 0);
        let sources = names.iter().zip(function.parameters).map(|(&name, (_, kind))| {
            let next = |end: &mut usize| {
                *end = end.next_multiple_of(kind.size()) + kind.size();
                *end - kind.size()
            };
            match (name.parse(), name.strip_prefix("config.")) {
                (Ok(value), _) => Source::Fixed(value),
                (_, Some(name)) => Source::Configuration { name, offset: next(&mut configuration_end) },
                _ => Source::Parameter { name, offset: next(&mut parameters_end) },
            }
        });
        let null_stream = if per_thread.is_some() { STREAM_PER_THREAD } else { 0 };
        Some(Self { function, sources: sources.collect(), null_stream })
    }

    /// The twin's arguments, or `None` if the call has a null pointer in place of some.
    ///
    /// # Safety
    /// `parameters` is null, or CUPTI's for a call of this function.
    pub unsafe fn translate(&self, parameters: *const u8) -> Option<[u8; ARGUMENT_BYTES]> {
        let read = |base: *const u8, offset: usize, size: usize| {
            let mut word = [0; 8];
            // SAFETY: the caller's promise; the offsets are those of NVIDIA's headers.
            (!base.is_null()).then(|| unsafe { base.add(offset).copy_to(word.as_mut_ptr(), size) })?;
            Some(u64::from_le_bytes(word))
        };
        let mut complete = true;
        let values = self.sources.iter().zip(self.function.parameters).map(|(source, &(_, kind))| {
            let value = match *source {
                Source::Parameter { offset, .. } => read(parameters, offset, kind.size()),
                Source::Configuration { offset, .. } => {
                    read(parameters, 0, 8).and_then(|config| read(config as *const u8, offset, kind.size()))
                }
                Source::Fixed(value) => Some(value),
            };
            complete &= value.is_some();
            if (kind, value) == (Type::Stream, Some(0)) { self.null_stream } else { value.unwrap_or(0) }
        });
        let arguments = self.function.lay_out(values);
        complete.then_some(arguments)
    }
}

#[test]
fn a_variant_shares_its_twin_unless_its_shape_differs() {
    for (name, twin) in [
        ("cudaMalloc_v3020", Some("hipMalloc")),
        ("cudaMemcpy_ptds_v7000", Some("hipMemcpy")),
        ("cuMemcpyHtoDAsync_v2_ptsz", Some("hipMemcpyHtoDAsync")),
        ("cuMemAlloc", None),
        ("cudaMemcpy3D_v3020", None),
    ] {
        assert_eq!(Twin::of(name).map(|twin| twin.function.name), twin, "{name}");
    }
}

#[test]
fn a_configured_launch_is_flattened_and_a_null_configuration_is_refused() {
    let twin = Twin::of("cuLaunchKernelEx_ptsz").unwrap();
    let configuration: [u32; 10] = [1, 2, 3, 4, 5, 6, 7, 99, 0, 0];
    let translate = |configuration: *const u32| {
        // SAFETY: four words, as `cuLaunchKernelEx` takes.
        unsafe { twin.translate([configuration as u64, 0xF, 0xA, 0xE].as_ptr().cast()) }
    };
    let expected =
        hip::hipModuleLaunchKernel.lay_out([0xF, 1, 2, 3, 4, 5, 6, 7, STREAM_PER_THREAD, 0xA, 0xE]);
    assert_eq!(translate(configuration.as_ptr()), Some(expected));
    assert_eq!(translate(std::ptr::null()), None);
}
