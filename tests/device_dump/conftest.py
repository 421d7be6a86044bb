import os

import pytest


@pytest.fixture(autouse=True)
def no_ascend_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("ASCEND_")]:
        monkeypatch.delenv(name)
