"""Other people's plugins under our tool, and our plugin under another tool."""

import os
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from amd.runtimes import built
from roctracer.tracer_tool import AMD_HEADERS, PROGRAMS, TOOL, files, trace
from support import paths
from support.commands import run
from support.programs import program, puppet

LIB = paths.DIST / "lib"


@pytest.fixture(scope="module")
def plugin():
    """Only `roctracer_plugin.h`, which Triton's copy of AMD's headers lacks, is ours."""
    source = PROGRAMS / "plugin.cpp"
    return built(
        "libplugin.so",
        [source],
        *["c++", "-shared", "-fPIC", "-fvisibility=hidden", "-D__HIP_PLATFORM_AMD__", source],
        *[f"-I{AMD_HEADERS}/roctracer", f"-I{AMD_HEADERS}", f"-I{paths.DIST}/include"],
        *[f"-L{LIB}", f"-Wl,-rpath,{LIB}", "-lroctracer64", "-lroctx64"],
    )


def test_a_plugin_gets_every_event_between_its_start_and_its_end(plugin):
    script = "launch alpha 200 " + "thread { marks 100 } " * 3 + "join finish push last pop"
    variables = {"ROCTRACER_DOMAIN": "hip roctx", "ROCTRACER_BUFFER_SIZE": 1024}
    result = trace(puppet(script), ROCTRACER_PLUGIN_LIB=plugin, **variables)
    log = result.stdout.splitlines()
    assert (log[0], log[-2:]) == ("initialize 4.1", ["finalize", "destroyed"])
    counts = Counter(log)
    assert counts["hipModuleLaunchKernel alpha"] == counts["dispatch alpha"] == 200
    assert counts["hipMalloc filled"] == counts["roctx last"] == counts["roctx NULL"] == 1
    assert sum(line.startswith("roctx") for line in log) == 302
    assert (files(), result.stderr) == (set(), "")


def test_a_plugin_sees_real_hip(plugin, hip6):
    command = [hip6.build("scenes.hip"), "launches", "9"]
    log = trace(
        command, hip6.environment, ROCTRACER_DOMAIN="hip", ROCTRACER_PLUGIN_LIB=plugin
    ).stdout.splitlines()
    assert log.count("hipLaunchKernel _Z5alphaPi") == log.count("dispatch _Z5alphaPi") == 9
    assert log[-2:] == ["finalize", "destroyed"]


def test_a_bare_name_is_found_beside_a_tool_that_was_moved(plugin):
    shutil.copytree(LIB, "moved", symlinks=True)
    shutil.copy(plugin, "moved/roctracer")
    variables = {"LD_PRELOAD": f"moved/roctracer/{TOOL.name}", "ROCTRACER_PLUGIN_LIB": plugin.name}
    assert "roctx here\n" in trace(puppet("mark here"), ROCTRACER_DOMAIN="roctx", **variables).stdout


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ("refuse", "roctracer_plugin_initialize of .* failed"),
        ("fail", "incomplete.* 500 events"),
        ("stall", "incomplete.* 500 events"),
    ],
)
def test_a_faulty_plugin_is_reported_and_the_program_finishes(plugin, fault, complaint):
    variables = {"ROCTRACER_PLUGIN_LIB": plugin, "PLUGIN_FAULT": fault, "ROCTRACER_BUFFER_SIZE": 1024}
    result = trace(puppet("marks 500 exit 7"), status=7, ROCTRACER_DOMAIN="roctx", **variables)
    [line] = result.stderr.splitlines()
    assert re.search(complaint, line)
    assert ("finalize" in result.stdout) == (fault == "fail")


def test_the_file_plugin_works_under_another_tool():
    linking = [f"-L{TOOL.parent}", f"-Wl,-rpath,{TOOL.parent}", "-lfile_plugin"]
    host = program(PROGRAMS / "plugin_host", f"-I{paths.PROGRAMS}", *linking)
    run(host, env=os.environ | {"ROCP_OUTPUT_DIR": ".", "ROCP_TRUNCATE_NAMES": "1"})
    [pid] = {file.name.split("_")[0] for file in Path().iterdir()}
    assert {file.name.split("_", 1)[1]: file.read_text() for file in Path().iterdir()} == {
        "pcs_trace.txt": "3 77 0xbeef PCSAMPLE\n",
        "hcc_ops_trace.txt": f"1:2 0:5 KernelExecution:0:{pid}\n",
        "hip_api_trace.txt": "0:0 0:0 unknown() kernel=fill :0\n",
    }
