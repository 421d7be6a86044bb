"""`kernscope dump show acl.json` finds the newest run by the runtime's rule."""

import json
from pathlib import Path

import pytest

from dump.commands import show
from dump.records import printf, save, save_run
from support.commands import kernscope

SETTINGS = json.dumps({"dump": {"dump_kernel_data": "printf,tensor", "dump_path": "../output"}}, indent=1)


@pytest.fixture(autouse=True)
def runs():
    for place in ("output", "dumps/printf", "work/printf"):
        for name, text in [("20260102000000", place), ("20260101235959", "old"), ("99", "no run")]:
            save_run(f"{place}/{name}", [printf(text)])


def shown(config):
    [found] = show(config)["records"]
    return found["text"]


def test_variables_come_before_the_file(monkeypatch):
    config = save("app/acl.json", SETTINGS.encode())
    assert shown(config) == "output"
    monkeypatch.setenv("ASCEND_WORK_PATH", "work")
    assert shown(config) == "work/printf"
    monkeypatch.setenv("ASCEND_DUMP_PATH", str(Path("dumps").resolve()))
    assert shown(config) == shown(save("empty.json", b"{}")) == "dumps/printf"
    monkeypatch.setenv("ASCEND_DUMP_PATH", "app/acl.json/unusable")
    assert shown(config) == "work/printf"


def test_an_older_run_elsewhere_does_not_stand_in_for_a_missing_one(monkeypatch):
    monkeypatch.setenv("ASCEND_DUMP_PATH", "output")
    refused = kernscope("dump", "show", save("app/acl.json", SETTINGS.encode()), status=1)
    assert "no run in output/printf, where ASCEND_DUMP_PATH" in refused.stderr


def test_a_relative_path_starts_at_the_working_folder_first():
    save_run("app/output/20270101000000", [printf("beside the file")])
    assert shown(save("app/acl.json", b'{"dump": {"dump_path": "output"}}')) == "output"


@pytest.mark.parametrize(
    "data",
    [
        SETTINGS.replace("\n", "\r\n").encode("utf-8-sig"),
        SETTINGS.encode("utf-16"),
        SETTINGS.replace("dump", "Dump").replace("printf,", "PRINTF, ").encode(),
    ],
)
def test_the_file_reads_the_same_however_it_was_saved(data):
    assert shown(save("app/settings", data)) == "output"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{"dump": {\n"dump_path": "output",}}', "line 2 column"),
        ("", "mend its JSON"),
        ("[]", "must be an object"),
        ('{"dump": {}}', "has no dump.dump_path"),
        ('{"dump": {"dump_path": 3}}', "dump.dump_path must be a string"),
        ('{"dump": {"dump_path": "work"}}', "no run (a folder named YYYYMMDDhhmmss) in work"),
        ('{"dump": {"dump_kernel_data": "tensors"}}', '"tensors"; choose from all, printf'),
    ],
)
def test_a_bad_configuration_is_explained(text, complaint):
    refused = kernscope("dump", "show", save("acl.json", text.encode()), status=1)
    assert complaint in refused.stderr
    assert "acl.json" in refused.stderr
