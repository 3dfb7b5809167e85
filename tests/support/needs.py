"""What a test needs from outside: missing, it skips on a user's machine and fails in CI."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def shared(path):
    if not (SHARED / path).exists():
        missing(f"../shared/{path} is missing")
    return SHARED / path


def program(name):
    return shutil.which(name) or missing(f"{name} is not installed")
