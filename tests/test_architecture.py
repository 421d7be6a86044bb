"""ARCHITECTURE.md names every crate, and the crates keep to its limits."""

import re

import pytest
import tomllib

from support.paths import ROOT

MEMBERS = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["members"]
CRATES = {
    path.removeprefix("crates/"): tomllib.loads((ROOT / path / "Cargo.toml").read_text())
    for path in MEMBERS
    if path.startswith("crates/")
}
FOLDERS = {manifest["package"]["name"]: crate for crate, manifest in CRATES.items()}
BACK_ENDS = {crate for crate in CRATES if crate.startswith("backends/")}
# Those with a version script become libraries in other people's processes.
INJECTED = [crate for crate in CRATES if (ROOT / "crates" / crate / "exports.map").exists()]


def linked_by(crate):
    """Our crates by their folders, and the others that those use by their names."""
    linked = set()
    for section in [CRATES[crate], *CRATES[crate].get("target", {}).values()]:
        for name in section.get("dependencies", {}):
            linked |= {FOLDERS[name], *linked_by(FOLDERS[name])} if name in FOLDERS else {name}
    return linked


def test_the_table_has_each_crate_once():
    table = (ROOT / "ARCHITECTURE.md").read_text().split("| Under `crates/` |")[1].split("\n\n")[0]
    named = []
    for cell in re.findall(r"^\| (`.*?) \|", table, re.MULTILINE):
        first, *beside = re.findall(r"`(.*?)`", cell)
        folder = first[: first.rfind("/") + 1]
        named += [first, *(folder + name for name in beside)]
    assert sorted(named) == sorted(CRATES)


def test_no_injected_library_links_what_stores_or_reads_traces():
    assert "runtime" in INJECTED
    for crate in INJECTED:
        heavy = {"analysis", "capture", "code", "formats", "recorder", "parquet", "rusqlite"}
        assert not linked_by(crate) & heavy, crate


@pytest.mark.parametrize(
    ("crate", "unknown"),
    [
        ("analysis", {"capture", "formats"}),
        ("capture", {"analysis"}),
        ("formats", {"analysis"}),
        ("encoders", {"model"}),
        ("python", {"collector"}),
        ("layout", set(CRATES)),
        *((crate, BACK_ENDS) for crate in ["measure", "stacks", "subscribers", "preload", "recorder"]),
    ],
)
def test_a_crate_links_nothing_that_it_must_not_know(crate, unknown):
    assert not linked_by(crate) & unknown
