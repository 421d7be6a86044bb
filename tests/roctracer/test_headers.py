"""Our headers compile wherever AMD's do, and on a machine with no ROCm, and agree with AMD's layouts."""

import re
import sys
from pathlib import Path

import pytest

from roctracer.tracer_tool import AMD_HEADERS as AMD
from support.commands import run
from support.paths import DIST, ROOT, VENDOR

INCLUDE = DIST / "include"
ROCR = VENDOR / "hip6/include"
HEADERS = ["roctx.h", "roctracer.h", "ext/prof_protocol.h", "hsa_prof_str.h"] + [
    f"roctracer_{part}.h" for part in ["ext", "hcc", "hip", "hsa", "plugin", "roctx"]
]
STRICT = ["-Wall", "-Wextra", "-Werror", "-fsyntax-only"]
NO_ROCM = ["-DROCTRACER_HSA_HEADERS=0", "-pedantic"]
WITH_AMD = ["-D__HIP_PLATFORM_AMD__", "-isystem", AMD]
LANGUAGES = pytest.mark.parametrize("compiler", [["cc", "-xc", "-std=c99"], ["c++", "-xc++", "-std=c++11"]])


def source(name, *lines):
    Path(name).write_text("\n".join([*lines, ""]))
    return name


def including(*headers):
    return [f"#include <{header}>" for header in headers]


def values(expressions, headers, *flags):
    """What each C expression gives."""
    printing = [f'printf("%lld\\n", (long long)({expression}));' for expression in expressions]
    source("facts.c", *including("stddef.h", "stdio.h", *headers), "int main(void) {", *printing, "}")
    run("cc", "-w", "facts.c", "-o", "facts", *flags)
    return dict(zip(expressions, map(int, run("./facts").stdout.split()), strict=True))


def layout(type_, members):
    return [f"sizeof({type_})", f"_Alignof({type_})"] + [
        fact
        for member in members
        for fact in [f"offsetof({type_}, {member})", f"sizeof((({type_} *)0)->{member})"]
    ]


def code_of(*files):
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", "".join(file.read_text() for file in files), flags=re.S)


@LANGUAGES
@pytest.mark.parametrize(
    ("folder", "prefix"), [(INCLUDE, "roctracer/"), (INCLUDE, ""), (INCLUDE / "roctracer", "")]
)
def test_each_header_stands_alone_with_no_rocm(compiler, folder, prefix):
    files = [source(f"{n}.c", *including(*[prefix + name] * 2), "int x;") for n, name in enumerate(HEADERS)]
    used = run(*compiler, *STRICT, *NO_ROCM, f"-I{folder}", "-H", *files).stderr
    assert not re.search("/(hip|hsa)/", used)


@LANGUAGES
@pytest.mark.parametrize("flags", [["-D__HIP_PLATFORM_AMD__"], WITH_AMD], ids=["hip5.2", "hip7.1"])
def test_they_use_real_hip_and_hsa_headers(hip6, compiler, flags):
    client = source(
        "client.c",
        *including(*HEADERS),
        "#if !ROCTRACER_HIP_HEADERS || !ROCTRACER_HSA_HEADERS\n#error\n#endif",
        "dim3 grid(const hip_api_data_t *data) { return data->args.hipLaunchKernel.numBlocks; }",
        "hsa_agent_t agent(const hsa_api_data_t *data) { return data->args.hsa_queue_create.agent; }",
    )
    run(*compiler[:2], *STRICT, *flags, f"-I{INCLUDE}", client)


@pytest.mark.parametrize("order", [1, -1])
def test_they_compile_beside_cuda_and_opencl(order):
    headers = ["roctracer_hip.h", "cuda_runtime.h", "CL/cl.h"][::order]
    [cuda] = {file.parent for file in (VENDOR / "cuda13").rglob("cuda_runtime.h")}
    client = source("client.cpp", *including(*headers), "hip_api_data_t data;")
    run("c++", *STRICT, "-DCL_TARGET_OPENCL_VERSION=300", "-isystem", cuda, f"-I{INCLUDE}", client)


@LANGUAGES
def test_the_newer_roctx_links_under_its_own_path(compiler):
    client = source(
        "client.c",
        *including("rocprofiler-sdk-roctx/roctx.h", "unistd.h"),
        "int main(void) {",
        "    roctx_thread_id_t thread;",
        "    if (roctxGetThreadId(&thread) || thread != (uint64_t)getpid()) return 1;",
        '    if (roctxRangePush("a")) return 1;',
        "    return roctxRangePop() | roctxProfilerPause(0) | roctxProfilerResume(0)",
        '        | roctxNameOsThread("a") | roctxNameHipDevice("a", 0) | roctxNameHipStream("a", NULL);',
        "}",
    )
    libraries = [f"-L{DIST}/lib", f"-Wl,-rpath,{DIST}/lib", "-lrocprofiler-sdk-roctx"]
    run(*compiler, "-Wall", "-Werror", f"-I{INCLUDE}", client, *libraries, "-o", "client")
    run("./client")


def test_constants_and_layouts_are_amds():
    text = code_of(*(AMD / "roctracer").rglob("*.h"))
    constants = set(re.findall(r"\b(?:ACTIVITY_|ROCTRACER_STATUS_|ROCTX_API_ID_|HIP_OP_ID_)\w+", text))
    assert len(constants) > 40
    record = "domain kind op correlation_id begin_ns end_ns pc_sample.se pc_sample.cycle pc_sample.pc "
    record += "device_id queue_id process_id thread_id external_id bytes kernel_name mark_message"
    properties = "mode buffer_size alloc_fun alloc_arg buffer_callback_fun buffer_callback_arg"
    annotation = "message id roctxMarkA.message roctxRangePushA.message roctxRangePop.message "
    annotation += "roctxRangeStartA.message roctxRangeStartA.id roctxRangeStop.message roctxRangeStop.id"
    facts = [
        *sorted(constants),
        *(f"{library}_VERSION_{part}" for library in ["ROCTRACER", "ROCTX"] for part in ["MAJOR", "MINOR"]),
        *layout("roctracer_record_t", record.split()),
        *layout("roctracer_properties_t", properties.split()),
        *layout("roctracer_ext_properties_t", ["start_cb", "stop_cb"]),
        *layout("roctx_api_data_t", [f"args.{member}" for member in annotation.split()]),
    ]
    headers = ["roctracer_ext.h", "roctracer_hip.h", "roctracer_roctx.h"]
    assert values(facts, headers, f"-I{INCLUDE}") == values(facts, headers, f"-I{AMD}/roctracer", *WITH_AMD)


def test_each_function_of_amds_is_declared_with_its_type():
    headers = [AMD / "roctracer" / name for name in ["roctracer.h", "roctracer_ext.h", "roctx.h"]]
    code = re.sub(r"^#.*", "", code_of(*headers), flags=re.M)
    declarations = re.findall(r"[^;{}]*\)\s*ROCT\w+_VERSION_4_1;", code)
    assert len(declarations) == 37
    # C++ refuses a second declaration of a C function with another type.
    theirs = [re.sub(r"\bROCT\w+_(API|VERSION_4_1)\b", "", text) for text in declarations]
    names = [re.search(r"(\w+)\(", text)[1] for text in theirs]
    uses = [f"auto *use_{name} = {name};" for name in names]
    client = source(
        "client.cpp", *including("roctracer_ext.h", "roctx.h"), *uses, 'extern "C" {', *theirs, "}"
    )
    run("c++", *STRICT, f"-I{INCLUDE}", client)


def hip_members():
    structs = re.findall(
        r"struct \{ (.*) \} (\w+);", (INCLUDE / "roctracer/detail/hip_arguments.h").read_text()
    )
    return [f"args.{call}.{name}" for body, call in structs for name in re.findall(r"(\w+);", body)]


def test_hip_data_with_no_rocm_is_that_of_hip_7():
    ids = set(re.findall(r"\b(HIP_API_ID_(?!RESERVED)\w+) =", code_of(AMD / "hip/amd_detail/hip_prof_str.h")))
    kinds = ["hipMemcpyHostToDevice", "hipMemcpyDeviceToHost", "hipMemcpyDeviceToDevice", "hipMemcpyDefault"]
    facts = [
        *sorted(ids),
        *kinds,
        *layout("hip_api_data_t", ["correlation_id", "phase", "phase_data", *hip_members()]),
        'hipApiIdByName("hipMalloc")',
        'hipApiIdByName("unknown")',
        "hip_api_name(69)[3]",
    ]
    assert len(facts) > 2000
    ours = values(facts, ["roctracer_hip.h"], f"-I{INCLUDE}")
    assert ours == values(facts, ["roctracer_hip.h"], f"-I{AMD}/roctracer", *WITH_AMD)


def test_each_twin_has_its_arguments_with_no_rocm():
    twins = set(re.findall(r"\b(hip\w+)\(\w+[.:]", (ROOT / "crates/abi/twins/src/hip.rs").read_text()))
    assert len(twins) > 30
    assert twins <= {member.split(".")[1] for member in hip_members()}


@pytest.mark.parametrize("flags", [NO_ROCM[:1], [], ["-isystem", ROCR], ["-isystem", AMD]])
def test_hsa_data_is_laid_out_as_for_rocr_6_3(hip6, flags):
    offsets = {
        "hsa_api_data_t": "correlation_id 0 phase 8 hsa_status_t_retval 16 args 24 phase_data 112",
        "hsa_evt_data_t": "allocate.size 8 allocate.segment 16 allocate.global_flag 20 allocate.is_code 24 "
        "device.id 4 device.agent 8 device.ptr 16 memcopy.src 8 memcopy.size 16 submit.queue 16 "
        "submit.device_id 28 ksymbol.name_length 16 ksymbol.unload 20 codeobj.storage_file 4 "
        "codeobj.load_base 24 codeobj.load_delta 40 codeobj.uri_length 48 codeobj.uri 56 codeobj.unload 64",
    }
    expected = {"sizeof(hsa_api_data_t)": 120, "sizeof(hsa_evt_data_t)": 72, "HSA_API_ID_NUMBER": 210}
    for type_, places in offsets.items():
        for member, offset in re.findall(r"(\S+) (\d+)", places):
            expected[f"offsetof({type_}, {member})"] = int(offset)
    assert values(list(expected), ["roctracer_hsa.h"], f"-I{INCLUDE}", *flags) == expected


def test_the_generated_files_are_what_amds_headers_give(hip6, tmp_path):
    run(sys.executable, ROOT / "xtask/amd_signatures.py", AMD, "/usr/include", ROCR, tmp_path)
    made = [file.relative_to(tmp_path) for file in tmp_path.rglob("*.*")]
    assert len(made) == 7
    assert [file for file in made if file.read_text() != (ROOT / file).read_text()] == []
