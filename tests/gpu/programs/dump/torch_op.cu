// A PyTorch operator that dumps its input.

#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include <kernscope/dump.cuh>

__global__ void peek_kernel(kernscope::DumpHandle dump, const c10::BFloat16 *x, int64_t rows,
                            int64_t columns) {
    KERNSCOPE_DUMP_TENSOR(dump, 7, x, rows, columns);
    KERNSCOPE_PRINTF(dump, "second is %.1f\n", x[1]);
}

static void peek(const at::Tensor &x) {
    static kernscope::Dump dump;
    const c10::BFloat16 *data = x.data_ptr<c10::BFloat16>();
    peek_kernel<<<1, 1, 0, c10::cuda::getCurrentCUDAStream()>>>(dump.next_launch(), data, x.size(0),
                                                                x.size(1));
    dump.save();
}

TORCH_LIBRARY(dumping, library) { library.def("peek", peek); }
