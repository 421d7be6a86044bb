"""What pip calls to build from source (PEP 517). The wheel is that of `cargo xtask package --host`."""

from __future__ import annotations

import io
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from wheel_file import ROOT, STEM, metadata

SOURCES = [
    *[".cargo", "crates", "include", "packaging", "python", "xtask"],
    *["Cargo.lock", "Cargo.toml", "LICENSE-APACHE", "LICENSE-MIT", "README.md", "pyproject.toml"],
]


def _xtask(*arguments: str) -> str:
    for tool, what in [("cargo", "Rust 1.94 or later"), ("cc", "a C compiler")]:
        if not shutil.which(tool):
            sys.exit(f"kernscope: building from source needs {what}, and {tool} is not on PATH")
    environment = {**os.environ, "PYTHON": sys.executable}
    command = ["cargo", "run", "--quiet", "--package", "xtask", "--", *arguments]
    result = subprocess.run(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE)
    if result.returncode != 0:
        sys.exit(result.returncode)
    return os.fsdecode(result.stdout)


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    _xtask("dist")
    return Path(
        _xtask("package", "wheel", "--host", "--output", os.path.abspath(wheel_directory)).strip()
    ).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    def without_caches(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return None if Path(entry.name).name in ("__pycache__", ".mypy_cache") else entry

    name, information = f"{STEM}.tar.gz", metadata(["LICENSE-APACHE", "LICENSE-MIT"])
    with tarfile.open(Path(sdist_directory) / name, "w:gz", dereference=True) as archive:
        for source in SOURCES:
            archive.add(ROOT / source, f"{STEM}/{source}", filter=without_caches)
        entry = tarfile.TarInfo(f"{STEM}/PKG-INFO")
        entry.size = len(information)
        archive.addfile(entry, io.BytesIO(information))
    return name
