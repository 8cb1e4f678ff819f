"""What some tests need from outside the checkout. Without it they skip; in CI they fail."""

import os
import shutil
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


def need(is_present, what):
    if is_present:
        return
    if os.environ.get("CI"):
        pytest.fail(f"CI must provide {what}")
    pytest.skip(f"needs {what}")


def need_program(name):
    path = shutil.which(name)
    need(path, f"the program {name}")
    return path
