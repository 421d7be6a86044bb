"""Dumps from inside kernels, with programs/dump/ and examples/kernel-dump."""

import json
import shutil
from pathlib import Path

from case import ALONE, ROOT, Skip, gpu_case, python_program
from tables import read_table

COUNTED = 256 * 256
SMALL_BUFFER = 4096


def scenes(case):
    prefix = case.kernscope.parents[1]
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Xlinker=-rpath={prefix}/lib", "-lkernscope-dump"]
    return case.program("dump/scenes.cu", *flags)


def show(case, path):
    return json.loads(case.run(case.kernscope, "dump", "show", path, "--json").stdout)


def play(case, *words, status=0):
    """Runs a scene with no recorder. Gives the process and its dump."""
    folder = case.folder / "-".join(map(str, words))
    process = case.run(scenes(case), *words, env={"ASCEND_DUMP_PATH": folder}, status=status)
    return process, show(case, folder)


def of_kind(dump, kind):
    return [record for record in dump["records"] if record["kind"] == kind]


def texts(dump, kind):
    return [record["text"] for record in of_kind(dump, kind)]


def expect_in(case, what, part, text):
    case.expect(what, part in text, f"something with {part!r}", text)


@gpu_case()
def known_values_name_their_launches(case):
    case.record(scenes(case), "values", options=["--dump", "all"])
    dump = show(case, case.capture)
    case.equal("complete", dump["complete"], True)
    line = "round {}: -7 4000000000 -1099511627776 1.50 0.1000000000 text| x 2\n"
    case.equal(
        "messages",
        [
            (r["launch"]["number"], r["block"], r["block_index"], r["thread_index"], r["text"])
            for r in of_kind(dump, "printf")
        ],
        [(n + 1, b, [b % 2, b // 2, 0], [1, 2, 0], line.format(n)) for n in range(3) for b in range(4)],
    )
    keys = ["label", "block", "position", "dtype", "shape", "min", "max", "mean"]
    tensors = [
        [1, 3, "GM", "int32", [2, 3, 4], -5, 18, 6.5],
        [2, 3, "UB", "float16", [3], 0.5, 2.5, 1.5],
        [3, 3, "REG", "uint8", [5], 1, 5, 3],
    ]
    case.equal("tensors", [[r[key] for key in keys] for r in of_kind(dump, "tensor")], tensors * 3)
    case.equal(
        "launches",
        sorted({(r["launch"]["correlation"], r["launch"]["kernel"]) for r in dump["records"]}),
        sorted((k.correlation, k.name) for k in read_table(case.capture, "kernels") if "values" in k.name),
    )


@gpu_case()
def replays_count_as_the_captured_launch(case):
    case.record(scenes(case), "graph", options=["--dump", "printf", "--api", "all"])
    launches = [(r["launch"]["number"], r["launch"]["kernel"]) for r in show(case, case.capture)["records"]]
    case.equal("launches", launches, [(1, "count(kernscope::DumpHandle)")] * 2)


@gpu_case()
def every_message_arrives_or_is_counted(case):
    _, dump = play(case, "count")
    case.equal("distinct messages", sorted(map(int, texts(dump, "printf"))) == list(range(COUNTED)), True)
    process, dump = play(case, "count", SMALL_BUFFER)
    facts = process.facts()
    case.equal("saved and lost", (len(dump["records"]) + facts["lost"], facts["failed"]), (COUNTED, 0))
    for where, text in [("standard error", process.stderr), ("warnings", str(dump["warnings"]))]:
        expect_in(case, where, f"{facts['lost']} of {COUNTED} records did not fit", text)


def expect_the_assert(case, process, dump):
    message = "`id % 100000000 < first_to_fail` failed. id is 63\n"
    case.equal("asserts", [text.split(": ", 1)[1] for text in texts(dump, "assert")], [message])
    expect_in(case, "standard error", message, process.stderr)


@gpu_case()
def an_assert_and_all_before_it_survive_the_trap(case):
    process, dump = play(case, "assert")
    expect_the_assert(case, process, dump)
    facts = {"saved": COUNTED + 65, "lost": 0, "failed_asserts": 1, "failed": 0, "device_failed": 1}
    case.equal("result", process.facts(), facts)
    case.equal("distinct messages", len(set(texts(dump, "printf"))), COUNTED + 64)


@gpu_case()
def an_assert_survives_a_full_buffer_and_an_exit(case):
    expect_the_assert(case, *play(case, "assert", SMALL_BUFFER))
    expect_the_assert(case, *play(case, "exit", status=3))


@gpu_case()
def an_assert_is_said_with_dumping_off_and_named_in_a_capture(case):
    expect_in(case, "standard error", "id is 63", case.run(scenes(case), "assert").stderr)
    case.record(scenes(case), "assert", options=["--dump", "assert"])
    kernels = [record["launch"]["kernel"] for record in show(case, case.capture)["records"]]
    case.equal("kernels", kernels, ["fail(kernscope::DumpHandle, unsigned int)"])


@gpu_case()
def a_million_threads_fail_at_once(case):
    process, dump = play(case, "all-fail", 1 << 22)
    case.between("asserts", len(texts(dump, "assert")), 1, 1 << 20)
    case.equal("failed", process.facts()["failed"], 0)
    for record in of_kind(dump, "assert")[:100]:
        expect_in(
            case, "text", f"id is {record['block'] * 256 + record['thread_index'][0]}\n", record["text"]
        )


@gpu_case()
def a_fault_is_reported(case):
    process, dump = play(case, "fault")
    case.equal("failed, complete", (process.facts()["failed"], dump["complete"]), (1, False))
    expect_in(case, "warnings", "illegal memory access", str(dump["warnings"]))


@gpu_case(turn=ALONE)
def an_assert_rescues_100_mb_within_seconds(case):
    facts = case.run(scenes(case), "late-assert", 128 << 20, env={"ASCEND_DUMP_PATH": "out"}).facts()
    case.equal("saved", facts["saved"], 8192 * 256 + 65)
    case.between("seconds to the trap", facts["seconds_to_trap"], 0, 5)
    case.note(f"seconds to the trap: {facts['seconds_to_trap']}")


@gpu_case(turn=ALONE)
def timestamps_count_nanoseconds(case):
    (interval,) = play(case, "clock")[1]["intervals"]
    case.equal("intervals", (interval["from"], interval["to"], interval["count"]), (1000, 1001, 2))
    for key in ("min_cycles", "max_cycles"):
        case.between(key, interval[key], 2_000_000, 2_200_000)


def run_example(case, target, *variables, env=None):
    shutil.copytree(ROOT / "examples/kernel-dump", case.folder, dirs_exist_ok=True)
    case.run("make", target, f"KERNSCOPE_PREFIX={case.kernscope.parents[1]}", *variables)
    case.run(f"./{target}", env=env)
    dump = show(case, "dump.json")
    case.equal("messages", texts(dump, "printf"), ["the sum is 1734.3\n", "the sum is inf\n"])
    first = [[dump[key][part] for part in ("label", "block", "index")] for key in ("first_inf", "first_nan")]
    case.equal("first infinity and NaN", first, [[1, 1, 5], [2, 1, 5]])
    case.equal("intervals", [row["count"] for row in dump["intervals"]], [2])
    expect_in(case, "standard error", "no column 8", case.run(f"./{target}", "9", env=env, status=1).stderr)


@gpu_case()
def example_in_cuda(case):
    run_example(case, "softmax-cuda")


@gpu_case()
def example_in_opencl(case):
    toolkit = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc").resolve().parents[1]
    if not any((root / "include/CL/cl.h").exists() for root in (toolkit, Path("/usr"))):
        raise Skip("needs OpenCL's headers")
    env = {"OCL_ICD_FILENAMES": "libnvidia-opencl.so.1", "OCL_ICD_VENDORS": "libnvidia-opencl.so.1"}
    run_example(case, "softmax-opencl", f"CFLAGS=-I{toolkit}/include -L{toolkit}/lib64", env=env)


@gpu_case(slow=True, needs=["torch"])
def pytorch_extension(case):
    command = [*python_program("dump/torch_op.py"), case.kernscope.parents[1]]
    case.record(*command, options=["--dump", "tensor,printf"], timeout=180)
    tensor, message = show(case, case.capture)["records"]
    case.equal("tensor", [tensor[key] for key in ("dtype", "shape", "max")], ["bfloat16", [2, 3], 2.5])
    case.equal("message", message["text"], "second is 0.5\n")
    expect_in(case, "kernel", "peek_kernel", message["launch"]["kernel"])
