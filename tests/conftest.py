"""Fixtures for every test. The helpers behind them are in support/harness.py."""

import itertools

import pytest

pytest.register_assert_rewrite("harness", "workers")

import faults  # noqa: E402
import harness  # noqa: E402


def pytest_report_header():
    return f"artefacts: {harness.BUILD_DIR}; compiler: {harness.CC}; runner: {harness.RUNNER or 'none'}"


def pytest_sessionstart():
    if not harness.BUILD_DIR.is_dir():
        raise pytest.UsageError(
            f"{harness.BUILD_DIR} is missing: run `cargo build --release`, or set MSTX_BUILD_DIR"
        )


def pytest_runtest_setup(item):
    if harness.RUNNER and item.get_closest_marker("native"):
        pytest.skip("does not apply under MSTX_TEST_RUNNER")


@pytest.fixture(params=["header", "library"])
def mode(request):
    """Runs a test with each client: the header's own, and libms_tools_ext.so."""
    return request.param


@pytest.fixture
def collect(tmp_path):
    """`collect(program, *args, options=[...])` records into a new folder, and returns a `Recording`."""
    folders = (tmp_path / f"recording-{number}" for number in itertools.count(1))
    return lambda *args, **options: harness.collect(next(folders), *args, **options)


@pytest.fixture(params=faults.WAYS)
def recorder(request, tmp_path):
    """Runs a test with the launcher, without it, and without a pthread key for the collector."""
    (tmp_path / "session").mkdir()
    return faults.Recorder(request.param, tmp_path / "session")
