import os

import pytest

from support.paths import ROOT


@pytest.fixture
def traces():
    """The folder of real traces from other profilers, which is not part of the repository."""
    folder = ROOT.parent / "shared/data/traces/public"
    if not folder.is_dir():
        (pytest.fail if "CI" in os.environ else pytest.skip)(f"the real traces are missing from {folder}")
    return folder
