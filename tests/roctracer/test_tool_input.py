"""The tracer tool's input file as people save it, and settings that are wrong."""

import random
from pathlib import Path

import pytest

from roctracer.tracer_tool import files, lines, trace
from support.programs import puppet

PLAIN = """\
<metric range="" kernel="" metric="" gpu_index=""></metric>
<trace name="rocTX"></trace>
<trace name="HIP">
  <parameters api="hipModuleLaunchKernel, hipStreamSynchronize"></parameters>
</trace>
"""
SPELLINGS = {
    "plain": PLAIN.encode(),
    "windows": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "utf-16-be": PLAIN.encode("utf-16-be"),
    "rooted": f"""<?xml version="1.0" encoding="ISO-8859-1"?>
        <!DOCTYPE top [<!ELEMENT top ANY>]><!-- é <trace name="HSA"/> -->
        <top xmlns="urn:x">{PLAIN}</top>""".encode("latin-1"),
    "typed": """# <trace name="HSA">\r<TRACE Name = roctx/><trace name='hip'>\r# only these\r
        <parameters api=“hipModuleLaunchKernel,&#10;\thipStreamSynchronize,” /></trace >""".encode(),
    "twice": b"""<trace name="HIP"><parameters api="hipModuleLaunchKernel"/></trace><trace name="rocTX"/>
        <trace name="HIP"><parameters api="hipStreamSynchronize"/></trace>""",
}
WORK = "mark here upload 64 launch alpha 1 finish"


def with_input(content, script, **variables):
    Path("in.xml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return trace(puppet(script), ROCP_INPUT="in.xml", **variables)


def calls(file="hip_api_trace"):
    return {call.name for call in lines(file)}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_read_the_same(spelling):
    assert with_input(SPELLINGS[spelling], WORK).stderr == ""
    assert calls() == {"hipModuleLaunchKernel", "hipStreamSynchronize"}
    assert calls("hcc_ops_trace") == {"CopyHostToDevice", "alpha"}
    assert len(lines("roctx_trace")) == 1


def test_a_list_narrows_the_variable_and_skips_unknown_names():
    content = '<trace name="KFD"/>\n<trace name="HIP"><parameters api="hipMaloc hipMalloc"/></trace>'
    warnings = with_input(content, WORK, ROCTRACER_DOMAIN="hip,roctx").stderr
    assert 'in.xml:1:8: skipping the trace "KFD"' in warnings
    assert 'in.xml:2:31: skipping "hipMaloc"' in warnings
    assert (calls(), len(lines("roctx_trace"))) == ({"hipMalloc"}, 1)


def test_hsa_and_gpu(hip6):
    Path("in.xml").write_text(
        '<trace name="HSA"><parameters api="hsa_queue_create"/></trace><trace name="GPU"/>'
    )
    trace([hip6.build("scenes.hip"), "launches"], hip6.environment, ROCP_INPUT="in.xml")
    assert calls("hsa_api_trace") == {"hsa_queue_create"}
    assert files() == {"async_copy_trace", "begin_ts_file", "hsa_api_trace", "hsa_handles"}


def assert_refused(result, complaint):
    [line] = result.stderr.splitlines()
    assert complaint in line
    assert line.endswith("The program runs without being traced.")
    assert (result.stdout, files()) == ("ran\n", set())


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "in.xml selects nothing. Add"),
        ('\n <trace name="HIP">', "in.xml:2:2: <trace> is never closed. Add </trace>"),
        ('<trace name="HIP></trace>', 'in.xml:1:8: the value of name does not end. Add "'),
        ("<trace/>", "in.xml:1:1: <trace> has no name. Add name="),
        (
            '<trace name="HIP">\n<parameters>\n</trace>',
            "in.xml:3:1: </trace> comes while <parameters> of line 2",
        ),
        ('<trace name="HIP"><parameter/></trace>', "in.xml:1:19: <parameter> cannot be inside <trace>. List"),
        ('<trace name="HIP" api="hipFree"/>', "in.xml:1:19: <trace> takes no api. List"),
        (
            "<trace name=HIP><parameters api=hipFree, hipMalloc/></trace>",
            "in.xml:1:42: hipmalloc has no value",
        ),
        (
            "<trace name=HIP><parameters>hipFree</parameters></trace>",
            "in.xml:1:29: <parameters> takes no text",
        ),
        ("<!-- open", "in.xml:1:1: this never ends. Add -->"),
        ("<a>" * 100_000, "in.xml:1:193: elements are nested over 64 deep"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_file_gets_its_place_and_cure(content, complaint):
    assert_refused(with_input(content, "mark a say ran"), complaint)


def test_damaged_files_never_harm_the_program():
    chance = random.Random(1)
    for _ in range(60):
        content = bytearray(chance.choice(list(SPELLINGS.values())))
        for _ in range(3):
            at = chance.randrange(len(content))
            content[at : at + chance.randrange(4)] = chance.choice(
                [b"<", b">", b'"', b"&#", b"<!", b"\xe2", b""]
            )
        result = with_input(bytes(content), "say ran")
        assert result.stdout == "ran\n"
        assert all(line.startswith("kernscope tracer tool: in.xml") for line in result.stderr.splitlines())


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("ROCTRACER_DOMAIN", "cuda", 'ROCTRACER_DOMAIN is "cuda". Set it to one or more of roctx'),
        ("ROCTRACER_DOMAIN", "", "nothing is selected. Set ROCTRACER_DOMAIN"),
        ("ROCP_INPUT", "missing.xml", "ROCP_INPUT is missing.xml: No such file"),
        ("ROCP_INPUT", "/dev/zero", "over 16 MiB"),
        ("ROCP_OUTPUT_DIR", "missing", "ROCP_OUTPUT_DIR is missing: No such file"),
        ("ROCP_OUTPUT_DIR", "/dev/null", "Not a directory"),
        ("ROCP_CTRL_RATE", "0:20:10", "LENGTH <= PERIOD"),
        ("ROCP_CTRL_RATE", "10", "DELAY:LENGTH:PERIOD"),
        ("ROCP_FLUSH_RATE", "0", "microseconds above 0"),
        ("ROCP_FLUSH_RATE", "1s", "microseconds above 0"),
        ("ROCTRACER_BUFFER_SIZE", "2M", "bytes above 0"),
        ("ROCP_TRUNCATE_NAMES", "yes", "Set it to 1 or 0"),
        ("ROCTRACER_PLUGIN_LIB", "missing.so", "roctracer/missing.so: cannot open"),
        ("ROCTRACER_PLUGIN_LIB", "../libroctx64.so", "lacks roctracer_plugin_initialize"),
    ],
)
def test_a_bad_variable_gets_its_cure(name, value, complaint):
    assert_refused(trace(puppet("mark a say ran"), **{"ROCTRACER_DOMAIN": "roctx", name: value}), complaint)
