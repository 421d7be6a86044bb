"""Packs a folder as a wheel, with the metadata of pyproject.toml: wheel_file.py FOLDER OUTPUT PLATFORM"""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import sys
import zipfile
from pathlib import Path
from typing import Any

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

ROOT = Path(__file__).resolve().parent.parent


def _toml(name: str) -> dict[str, Any]:
    return tomllib.loads((ROOT / name).read_text(encoding="utf-8"))


PROJECT = _toml("pyproject.toml")["project"]
VERSION: str = _toml("Cargo.toml")["workspace"]["package"]["version"]
STEM = f"{PROJECT['name']}-{VERSION}"


def metadata(licences: list[str]) -> bytes:
    lines = [
        "Metadata-Version: 2.4",
        f"Name: {PROJECT['name']}",
        f"Version: {VERSION}",
        f"Summary: {PROJECT['description']}",
        f"Requires-Python: {PROJECT['requires-python']}",
        f"License-Expression: {PROJECT['license']}",
        *(f"License-File: {name}" for name in licences),
        *(f"Requires-Dist: {requirement}" for requirement in PROJECT.get("dependencies", [])),
    ]
    for extra, requirements in PROJECT["optional-dependencies"].items():
        lines.append(f"Provides-Extra: {extra}")
        for requirement, _, marker in (text.partition(";") for text in requirements):
            condition = f"({marker.strip()}) and " if marker else ""
            lines.append(f'Requires-Dist: {requirement}; {condition}extra == "{extra}"')
    lines += ["Description-Content-Type: text/markdown", "", ""]
    return "\n".join(lines).encode() + Path(ROOT, PROJECT["readme"]).read_bytes()


def pack(folder: Path, output: Path, platform: str) -> str:
    """Gives the wheel's name."""
    tag, information = f"cp39-abi3-{platform}", folder / f"{STEM}.dist-info"
    licences = sorted(file.name for file in (information / "licenses").iterdir())
    (information / "METADATA").write_bytes(metadata(licences))
    (information / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: kernscope\nRoot-Is-Purelib: false\nTag: {tag}\n"
    )
    # The metadata comes last, where installers look for it first.
    files = sorted(
        filter(Path.is_file, folder.rglob("*")), key=lambda file: (information in file.parents, file)
    )
    name, record = f"{STEM}-{tag}.whl", io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    with zipfile.ZipFile(output / name, "w") as wheel:

        def add(path: str, content: bytes, mode: int) -> None:
            entry = zipfile.ZipInfo(path)
            entry.external_attr = mode << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)

        for file in files:
            path, content = file.relative_to(folder).as_posix(), file.read_bytes()
            add(path, content, 0o100755 if file.stat().st_mode & 0o100 else 0o100644)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
            rows.writerow([path, f"sha256={digest}", len(content)])
        rows.writerow([f"{information.name}/RECORD", "", ""])
        add(f"{information.name}/RECORD", record.getvalue().encode(), 0o100644)
    return name


if __name__ == "__main__":
    print(pack(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]))
