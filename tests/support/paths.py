"""Where `cargo xtask test` has put things."""

import os
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
ROOT = TESTS.parent
PROGRAMS = TESTS / "programs"
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
DIST = TARGET / "dist"
KERNSCOPE = DIST / "bin" / "kernscope"
VENDOR = Path(os.environ.get("KERNSCOPE_TEST_VENDOR", TARGET / "vendor"))
