"""The wheel, installed. scripts/test-install covers the ways that compile everything."""

import sys

import pytest

from harness import MSTX, run
from installed import check_python_environment
from languages import wheel

pytestmark = pytest.mark.native


def test_the_wheel_gives_the_module_and_the_command(tmp_path):
    environment = tmp_path / "environment"
    run([sys.executable, "-m", "venv", "--without-pip", environment])
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin" / "python"]
    run([*pip, "install", "--no-index", wheel()])
    assert (environment / "bin" / "mstx").read_bytes() == MSTX.read_bytes()
    check_python_environment(environment, tmp_path)
