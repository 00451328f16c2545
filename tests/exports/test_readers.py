"""Other people's tools get the right answer from an export. The large ones run only when named:

MSTX_TEST_MSPROF_ANALYZE=venv/bin/msprof-analyze MSTX_TEST_SPARK_PYTHON=other-venv/bin/python pytest
"""

import os
import sys

import pytest

import harness
from exported import export, read_csv
from puppet import replay

pytestmark = pytest.mark.native
MS = 1_000_000
LOCAL_SPARK = {
    "SPARK_LOCAL_IP": "127.0.0.1",
    "PYSPARK_SUBMIT_ARGS": "--master local[1] --conf spark.ui.enabled=false "
    "--conf spark.driver.host=127.0.0.1 --conf spark.driver.bindAddress=127.0.0.1 pyspark-shell",
}


def named_by(variable):
    return os.environ.get(variable) or pytest.skip(f"{variable} is not set")


def late(nanoseconds):
    return ("only", 2), ("late", nanoseconds), ("only",)


def step(number):
    """`forward` takes 2 ms, but 7 on rank 2, for which the others wait."""
    start = number * 20 * MS
    yield from [("at", start), ("start", 0, f"step {number}"), ("start", 1, "forward")]
    yield from [("at", start + 2 * MS), *late(5 * MS), ("end", 1)]
    yield from [("domain", "communication"), ("start", 2, "all_reduce"), *late(-5 * MS)]
    yield from [("at", start + 8 * MS), ("end", 2), ("domain",), ("mark", "save_start")]
    yield from [("at", start + 9 * MS), ("mark", "save_stop"), ("at", start + 10 * MS), ("end", 0)]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return replay(tmp_path_factory.mktemp("job"), [("ranks", 4), *step(1), *step(2), *step(3)])


@pytest.mark.parametrize("engine", ["duckdb", "spark"])
def test_the_example_finds_the_straggler(job, engine, tmp_path):
    python = sys.executable if engine == "duckdb" else named_by("MSTX_TEST_SPARK_PYTHON")
    words = [python, harness.EXAMPLES / "straggler.py", engine, export(job, "parquet")]
    lines = harness.run(words, cwd=tmp_path, env=LOCAL_SPARK, timeout=600).stdout.splitlines()
    assert lines[0] == "rank 2: 21.0 ms in 'forward' ('default'), +15.0 ms against the median"
    assert all("+0.0 ms" in line for line in lines[1:])


def test_msprof_analyze(job, tmp_path):
    words = [named_by("MSTX_TEST_MSPROF_ANALYZE"), "cluster", "-m", "mstx_sum", "--export_type", "text"]
    harness.run([*words, "-d", export(job, "msprof"), "-o", tmp_path], cwd=tmp_path, timeout=600)
    rows = read_csv(tmp_path / "cluster_analysis_output/MstxSum/mark_stats.csv")
    found = sorted((row["Name"], row["Rank"], row["StepId"], float(row["CannDuration(Ms)"])) for row in rows)
    durations = {"": [10] * 4, "::forward": [2, 2, 7, 2], "::all_reduce": [6, 6, 1, 6]}
    names = {(f"step {n}{inner}", n): times for n in "123" for inner, times in durations.items()}
    names |= {("save", n): [1] * 4 for n in "123"}
    assert found == sorted(
        (name, str(rank), n, times[rank]) for (name, n), times in names.items() for rank in range(4)
    )
