//! The HIP functions that have twins, and how their arguments lie in `hip_api_data_t`.
//!
//! A test holds them against HIP's header.

use kernscope_subscribers::{domain, names, wants};

/// Enough for the largest of these functions, `hipModuleLaunchKernel`.
pub const ARGUMENT_BYTES: usize = 80;

/// Values of `hipMemcpyKind`, which are also CUDA's.
pub mod direction {
    pub const HOST_TO_DEVICE: u64 = 1;
    pub const DEVICE_TO_HOST: u64 = 2;
    pub const DEVICE_TO_DEVICE: u64 = 3;
    pub const INFERRED: u64 = 4;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Byte,
    Short,
    Int,
    Word,
    Stream,
    /// A pointer, followed by room for a copy of the word that it points to. Clients fill that in.
    ToWord,
    ToInt,
    ToByte,
}

impl Type {
    pub fn size(self) -> usize {
        match self {
            Self::Byte => 1,
            Self::Short => 2,
            Self::Int => 4,
            _ => 8,
        }
    }

    fn room_for_copy(self) -> usize {
        match self {
            Self::ToWord => 8,
            Self::ToInt => 4,
            Self::ToByte => 1,
            _ => 0,
        }
    }
}

#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    pub id: u32,
    pub parameters: &'static [(&'static str, Type)],
}

impl Function {
    #[inline]
    pub fn is_wanted(&self) -> bool {
        wants(domain::HIP_API, self.id).any()
    }

    /// Where each parameter lies among the arguments.
    pub fn offsets(&self) -> impl Iterator<Item = usize> {
        self.parameters.iter().scan(0usize, |end, (_, kind)| {
            let offset = end.next_multiple_of(kind.size());
            *end = offset + kind.size() + kind.room_for_copy();
            Some(offset)
        })
    }

    /// Lays out one value for each parameter. Each is cut to its parameter's size.
    pub fn lay_out(&self, values: impl IntoIterator<Item = u64>) -> [u8; ARGUMENT_BYTES] {
        let mut bytes = [0; ARGUMENT_BYTES];
        for ((offset, (_, kind)), value) in self.offsets().zip(self.parameters).zip(values) {
            bytes[offset..][..kind.size()].copy_from_slice(&value.to_le_bytes()[..kind.size()]);
        }
        bytes
    }
}

macro_rules! functions {
    ($($name:ident($($($parameter:ident).+: $kind:ident),*);)+) => {
        $(#[allow(non_upper_case_globals)]
        pub static $name: Function = Function {
            name: stringify!($name),
            id: names::hip(stringify!($name)),
            parameters: &[$((stringify!($($parameter).+), Type::$kind)),*],
        };)+
        pub static FUNCTIONS: &[&Function] = &[$(&$name),+];
    };
}

functions! {
    hipGetDevice(deviceId: ToInt);
    hipSetDevice(deviceId: Int);
    hipGetDeviceCount(count: ToInt);
    hipDeviceSynchronize();
    hipDeviceReset();
    hipCtxSynchronize();
    hipGetLastError();
    hipPeekAtLastError();

    hipMalloc(ptr: ToWord, size: Word);
    hipMallocManaged(dev_ptr: ToWord, size: Word, flags: Int);
    hipMallocPitch(ptr: ToWord, pitch: ToWord, width: Word, height: Word);
    hipMallocAsync(dev_ptr: ToWord, size: Word, stream: Stream);
    hipFree(ptr: Word);
    hipFreeAsync(dev_ptr: Word, stream: Stream);
    hipHostMalloc(ptr: ToWord, size: Word, flags: Int);
    hipHostFree(ptr: Word);
    hipHostRegister(hostPtr: Word, sizeBytes: Word, flags: Int);
    hipHostUnregister(hostPtr: Word);
    hipMemGetInfo(free: ToWord, total: ToWord);

    hipMemcpy(dst: Word, src: Word, sizeBytes: Word, kind: Int);
    hipMemcpyAsync(dst: Word, src: Word, sizeBytes: Word, kind: Int, stream: Stream);
    hipMemcpyWithStream(dst: Word, src: Word, sizeBytes: Word, kind: Int, stream: Stream);
    hipMemcpy2D(dst: Word, dpitch: Word, src: Word, spitch: Word, width: Word, height: Word, kind: Int);
    hipMemcpy2DAsync(dst: Word, dpitch: Word, src: Word, spitch: Word, width: Word, height: Word, kind: Int,
        stream: Stream);
    hipMemcpyPeer(dst: Word, dstDeviceId: Int, src: Word, srcDeviceId: Int, sizeBytes: Word);
    hipMemcpyPeerAsync(dst: Word, dstDeviceId: Int, src: Word, srcDevice: Int, sizeBytes: Word, stream: Stream);
    hipMemcpyToSymbol(symbol: Word, src: Word, sizeBytes: Word, offset: Word, kind: Int);
    hipMemcpyToSymbolAsync(symbol: Word, src: Word, sizeBytes: Word, offset: Word, kind: Int, stream: Stream);
    hipMemcpyFromSymbol(dst: Word, symbol: Word, sizeBytes: Word, offset: Word, kind: Int);
    hipMemcpyFromSymbolAsync(dst: Word, symbol: Word, sizeBytes: Word, offset: Word, kind: Int, stream: Stream);
    hipMemcpyHtoD(dst: Word, src: Word, sizeBytes: Word);
    hipMemcpyDtoH(dst: Word, src: Word, sizeBytes: Word);
    hipMemcpyDtoD(dst: Word, src: Word, sizeBytes: Word);
    hipMemcpyHtoDAsync(dst: Word, src: Word, sizeBytes: Word, stream: Stream);
    hipMemcpyDtoHAsync(dst: Word, src: Word, sizeBytes: Word, stream: Stream);
    hipMemcpyDtoDAsync(dst: Word, src: Word, sizeBytes: Word, stream: Stream);

    hipMemset(dst: Word, value: Int, sizeBytes: Word);
    hipMemsetAsync(dst: Word, value: Int, sizeBytes: Word, stream: Stream);
    hipMemset2D(dst: Word, pitch: Word, value: Int, width: Word, height: Word);
    hipMemset2DAsync(dst: Word, pitch: Word, value: Int, width: Word, height: Word, stream: Stream);
    hipMemsetD8(dest: Word, value: Byte, count: Word);
    hipMemsetD8Async(dest: Word, value: Byte, count: Word, stream: Stream);
    hipMemsetD16(dest: Word, value: Short, count: Word);
    hipMemsetD16Async(dest: Word, value: Short, count: Word, stream: Stream);
    hipMemsetD32(dest: Word, value: Int, count: Word);
    hipMemsetD32Async(dst: Word, value: Int, count: Word, stream: Stream);

    hipLaunchKernel(function_address: Word, numBlocks.x: Int, numBlocks.y: Int, numBlocks.z: Int,
        dimBlocks.x: Int, dimBlocks.y: Int, dimBlocks.z: Int, args: ToWord, sharedMemBytes: Word, stream: Stream);
    hipLaunchCooperativeKernel(f: Word, gridDim.x: Int, gridDim.y: Int, gridDim.z: Int, blockDimX.x: Int,
        blockDimX.y: Int, blockDimX.z: Int, kernelParams: ToWord, sharedMemBytes: Int, stream: Stream);
    hipModuleLaunchKernel(f: Word, gridDimX: Int, gridDimY: Int, gridDimZ: Int, blockDimX: Int, blockDimY: Int,
        blockDimZ: Int, sharedMemBytes: Int, stream: Stream, kernelParams: ToWord, extra: ToWord);
    hipModuleLoadData(module: ToWord, image: Word);
    hipModuleGetFunction(function: ToWord, module: Word, kname: ToByte);
    hipModuleUnload(module: Word);

    hipGraphLaunch(graphExec: Word, stream: Stream);
    hipGraphDestroy(graph: Word);
    hipGraphExecDestroy(graphExec: Word);
    hipStreamBeginCapture(stream: Stream, mode: Int);
    hipStreamEndCapture(stream: Stream, pGraph: ToWord);

    hipStreamCreate(stream: ToWord);
    hipStreamCreateWithFlags(stream: ToWord, flags: Int);
    hipStreamCreateWithPriority(stream: ToWord, flags: Int, priority: Int);
    hipStreamDestroy(stream: Word);
    hipStreamSynchronize(stream: Stream);
    hipStreamQuery(stream: Stream);
    hipStreamWaitEvent(stream: Stream, event: Word, flags: Int);

    hipEventCreate(event: ToWord);
    hipEventCreateWithFlags(event: ToWord, flags: Int);
    hipEventRecord(event: Word, stream: Stream);
    hipEventSynchronize(event: Word);
    hipEventQuery(event: Word);
    hipEventElapsedTime(ms: ToInt, start: Word, stop: Word);
    hipEventDestroy(event: Word);
}
