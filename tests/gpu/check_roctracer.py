"""A ROCTracer client on CUDA and NVIDIA's OpenCL: examples/matrix-transpose, and programs/twins.cu."""

import runpy
import shutil

from case import ALONE, ROOT, gpu_case, python_program
from check_opencl import environment_with_layers
from expectations import by_name, expect_nothing_lost

Trace = runpy.run_path(str(ROOT / "tests/roctracer/printed_trace.py"))["Trace"]
CUDA = {"copy": "hipMemcpy", "launch": "hipLaunchKernel"}
OPENCL = {"copy": "hipMemcpyWithStream", "launch": "hipModuleLaunchKernel"}
# How well CUPTI ties the GPU's clock to the host's.
CUDA_SLACK_NS = 20_000


def make(case, target):
    nvcc = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    settings = [f"CMAKE_PREFIX_PATH={case.kernscope.parents[1]}", f"NVCC={nvcc}", "CFLAGS=-O1 -fPIC"]
    case.run("make", "-f", ROOT / "examples/matrix-transpose/Makefile", *settings, target)
    return case.folder / target


def client_library(case):
    library, folder = case.folder / "libclient.so", case.kernscope.parents[1] / "lib"
    case.run(
        "cc",
        "-shared",
        make(case, "tracer.o"),
        "-o",
        library,
        f"-L{folder}",
        f"-Wl,-rpath,{folder}",
        "-lroctracer64",
    )
    return library


def check_example(case, program, twins, slack_ns=0, env=None):
    for process in (case.run(program, env=env), case.record(program, env=env)):
        Trace(process.stdout).check_example(**twins, slack_ns=slack_ns).check_example_work(**twins)
    report = case.report()
    expect_nothing_lost(case, report)
    case.equal("recorded kernels", list(by_name(report["kernels"]).values()), [3])


@gpu_case()
def example_on_cuda(case):
    check_example(case, make(case, "transpose-cuda"), CUDA, CUDA_SLACK_NS)


@gpu_case()
def example_on_opencl(case):
    check_example(case, make(case, "transpose-opencl"), OPENCL, env=environment_with_layers(case))


@gpu_case()
def example_under_the_tool(case):
    tool = case.kernscope.parents[1] / "lib/roctracer/libroctracer_tool.so"
    settings = {"LD_PRELOAD": tool, "ROCTRACER_DOMAIN": "hip:roctx", "ROCP_OUTPUT_DIR": case.folder}
    case.run(make(case, "transpose-cuda-roctx"), env=settings)
    texts = {file.name.partition("_")[2]: file.read_text() for file in case.folder.glob("*_trace.txt")}
    for name, text in [
        ("roctx", '"transpose"'),
        ("hip_api", "hipLaunchKernel("),
        ("hcc_ops", "transpose_tiles"),
    ]:
        case.equal(f"{text} in the {name} file", texts.get(f"{name}_trace.txt", "").count(text), 3)


def check_twins(case, output):
    trace = Trace(output).check_calls()
    work = {
        ("hipMemsetAsync", "FillBuffer"): 1,
        ("hipLaunchKernel", "KernelExecution"): 5004,
        ("hipModuleLaunchKernel", "KernelExecution"): 1,
        ("hipGraphLaunch", "Task"): 6,
    }
    case.equal("work by its call", dict(trace.work_by_call()), work)
    case.equal("ranges", trace.ranges(), [("push", "storm"), ("pop", "")])
    launches = trace.of("enter", "hipLaunchKernel", "hipModuleLaunchKernel")
    shapes = [(line.name, line.grid, line.block) for line in launches if line.grid != "1x1x1"]
    expected = [("hipLaunchKernel", "2x3x4", "5x6x7"), ("hipModuleLaunchKernel", "7x6x5", "4x3x2")]
    case.equal("configured launches", shapes, expected)

    order = [line.text or line.what for line in trace.lines if line.what in ("device", "flushed")]
    case.equal(
        "the last deliveries",
        order[-6:],
        ["wait_for", "flushed", "nothing", "flushed", "wait_for", "flushed"],
    )
    short, long = (op for op in trace.of("device") if op.text == "wait_for")
    case.between("ns of the 2 ms kernel", short.end - short.begin, 1_995_000, 2_050_000)
    case.between("ns of the 1 s kernel", long.end - long.begin, 999_000_000, 1_002_000_000)
    margin = trace.of("call", "hipStreamSynchronize")[0].end - short.end
    case.between("ns from its end to the wait's", margin, -CUDA_SLACK_NS, 1_000_000)
    case.note(f"ns from a kernel's end to its wait's return: {margin}")
    trace.check_work()


@gpu_case(turn=ALONE)
def client_loaded_first(case):
    check_twins(case, case.run(case.program("twins.cu"), client_library(case), "early").stdout)


@gpu_case(turn=ALONE)
def client_loaded_late(case):
    check_twins(case, case.run(case.program("twins.cu"), client_library(case), "late").stdout)


@gpu_case(turn=ALONE)
def client_beside_a_recording(case):
    check_twins(case, case.record(case.program("twins.cu"), client_library(case), "late").stdout)
    report = case.report()
    expect_nothing_lost(case, report)
    case.equal("recorded kernels", by_name(report["kernels"]), {"nothing": 5010, "wait_for": 2})


@gpu_case(slow=True, needs=["torch"])
def client_in_pytorch(case):
    trace = Trace(case.run(*python_program("traced_torch.py"), client_library(case)).stdout).check_work()
    launches = [call.id for call in trace.of("call", "hipLaunchKernel", "hipModuleLaunchKernel")]
    case.between("launches", len(launches), 40, 400)
    case.equal(
        "kernels' ids", sorted(op.id for op in trace.of("device", "KernelExecution")), sorted(launches)
    )
    case.equal("launching threads", len({trace.calls[launch].tid for launch in launches}), 2)
