"""Rust and Python programs, recorded by the collector and read back."""

import re
import stat
from collections import Counter

import pytest

from foreign import foreign_tool
from harness import CLIENT_LIBRARY, COLLECTOR, EXAMPLES, MSTX, PROGRAMS, Recording, compile, run
from languages import PYTHON, python_environment, run_python, rust_example

pytestmark = pytest.mark.native


def names(folder):
    return [event["name"] for event in Recording(folder).events()]


def finished(events):
    assert all(event["end_ns"] is not None for event in events)
    return Counter((event["domain"], event["name"]) for event in events)


@pytest.fixture(params=["launcher", "block"])
def record_script(request, collect, tmp_path):
    """Records a script that takes a folder for `mstx.collect` as its optional last argument."""

    def record(*argv):
        if request.param == "launcher":
            return collect(PYTHON, *argv, env=python_environment())
        return Recording(tmp_path, run([PYTHON, *argv, tmp_path], env=python_environment()))

    record.whole_run = request.param == "launcher"
    return record


PIPELINE = {("loader", "load"): 4} | {("loader", f"batch {number}"): 1 for number in range(4)}


def test_the_rust_example(collect):
    recording = collect(rust_example("pipeline"))
    events = recording.events()
    assert recording.result.stdout == "checksum 33423360\n"
    assert finished(events) == PIPELINE | {("default", "queued"): 4, ("default", "pipeline::checksum"): 4}
    assert {event["name"] for event in events if event["end_tid"] not in (None, event["tid"])} == {"queued"}


def test_the_python_example(record_script):
    recording = record_script(EXAMPLES / "pipeline.py")
    assert recording.result.stdout == "checksum 33423360\n"
    assert finished(recording.events()) == PIPELINE | {("default", "map"): 1, ("default", "checksum"): 4}


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing_workers(record_script, method):
    events = record_script(PROGRAMS / "python" / "workers.py", method).events()
    tasks = [event for event in events if event["name"].startswith("task ")]
    expected = {("default", "pool"): 1, ("work", "task"): 4} | {("work", task["name"]): 1 for task in tasks}
    assert finished(events) == expected | ({("work", "before"): 1} if record_script.whole_run else {})
    assert sorted(task["name"].split()[1] for task in tasks) == ["0", "1", "2", "3"]
    assert all(task["name"].endswith(f" in {task['pid']}") for task in tasks)
    assert len({event["process"] for event in events}) == 5


def test_a_process_that_mixes_languages_gives_one_trace(collect):
    code = """if True:
        import ctypes, mstx, sys
        c, cpp, rust = map(ctypes.CDLL, sys.argv[1:])
        handed_over = mstx.Domain("shared").range_start("from python")
        c.mstxMarkA(b"from c", None)
        cpp.mark_in_cpp()
        rust.finish_in_rust(ctypes.c_uint64(handed_over))
    """
    cpp, rust = (
        compile("python/plugin.cpp", shared=True),
        rust_example("test-plugin", file="libtest_plugin.so"),
    )
    events = collect(PYTHON, "-c", code, CLIENT_LIBRARY, cpp, rust, env=python_environment()).events()
    assert [(event["domain"], event["name"], event["id"]) for event in events] == [
        ("shared", "from python", 1),
        ("default", "from c", None),
        ("shared", "from c++", None),
        ("shared", "from rust", 2),
    ]
    assert len({event["thread"] for event in events}) == 1
    assert events[3]["start_ns"] <= events[0]["end_ns"] <= events[3]["end_ns"]


def test_pausing_from_rust_and_python(collect):
    code = """if True:
        import mstx
        with mstx.annotate("open"):
            mstx.pause(); mstx.mark("paused")
        mstx.resume(); mstx.mark("resumed")
    """
    for argv in [(rust_example("test-scenarios"), "pausing"), (PYTHON, "-c", code)]:
        events = collect(*argv, env=python_environment()).events()
        assert finished(events) == {("default", "open"): 1, ("default", "resumed"): 1}


def test_each_block_has_a_private_folder_and_only_its_own_events(tmp_path):
    code = """
        import os, subprocess
        early = mstx.Domain("early")
        decorated = early.annotate("decorated")(lambda: None)
        os.environ["MSTX_OUTPUT"] = "stray"
        environment = dict(os.environ)
        for name in ("first", "second"):
            early.mark("outside"); decorated()
            try:
                with mstx.collect("new/traces") as session:
                    early.mark(name); decorated()
                    subprocess.run([sys.executable, "-c", "import mstx; mstx.mark('child')"], cwd="/")
                    raise KeyError
            except KeyError:
                print(session.path)
            assert os.environ == environment
        early.mark("outside")
    """
    folders = [tmp_path / line for line in run_python(code, cwd=tmp_path)]
    assert sorted(tmp_path.glob("*/*/*")) == sorted(folders) and not (tmp_path / "stray").exists()
    for folder, name in zip(folders, ["first", "second"], strict=True):
        assert re.fullmatch(r"mstx-\d{8}-\d{6}-\w+", folder.name)
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        events = Recording(folder).events()
        assert finished(events) == {("early", name): 1, ("early", "decorated"): 1, ("default", "child"): 1}


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_follows_the_current_block(tmp_path, method):
    result = run([PYTHON, PROGRAMS / "python" / "reused_pool.py", method, tmp_path], env=python_environment())
    folders = dict(line.split(maxsplit=1) for line in result.stdout.splitlines())
    assert list(folders) == ["first", "second", "last"] and len(list(tmp_path.iterdir())) == 3
    for name, folder in folders.items():
        assert finished(Recording(folder).events()) == {("default", name): 20}


def test_a_heap_is_registered_anew_in_each_block(tmp_path):
    code = """
        heap = mstx.Heap(0x1000, 0x100)
        earlier = heap.region(0x1000, 1)
        with mstx.collect(sys.argv[1]):
            earlier.set_permissions(0); earlier.close()
            heap.region(0x1000, 2).close()
        with mstx.collect(sys.argv[1]):
            heap.close()
    """
    lines = run_python(code, tmp_path, tool=foreign_tool(as_collector=True))
    assert [line.split()[0] for line in lines[lines.index("begin") :]] == [
        *("begin", "heap_register", "regions_register", "regions_unregister", "finish"),
        *("begin", "finish"),
    ]


STANDS_ASIDE = """
import mstx, sys, warnings
def stand_aside(reason):
    with warnings.catch_warnings(record=True) as caught, mstx.collect(sys.argv[1]) as session:
        mstx.mark("inside")
    mstx.mark("after")
    assert [(reason in str(warning.message), warning.filename) for warning in caught] == [(True, "<string>")]
    print(session.path)
"""


def test_a_block_under_the_launcher_joins_its_recording(collect, tmp_path):
    code = STANDS_ASIDE + "stand_aside('already being recorded')"
    recording = collect(PYTHON, "-c", code, tmp_path / "unused", env=python_environment())
    assert names(recording.result.stdout.strip()) == ["inside", "after"]
    assert not list(tmp_path.glob("unused/*"))


def test_a_nested_block_joins_the_outer_one(tmp_path):
    code = STANDS_ASIDE + "with mstx.collect(sys.argv[1]): stand_aside('already being recorded')"
    (folder,) = run_python(code, tmp_path)
    assert list(map(str, tmp_path.iterdir())) == [folder]
    assert names(folder) == ["inside", "after"]


def test_a_block_under_another_tool_leaves_the_events_to_it(tmp_path):
    lines = run_python(STANDS_ASIDE + "stand_aside('0x1003')", tmp_path, tool=foreign_tool())
    assert lines == ["attach", "mark inside 0", "mark after 0", "None"]
    assert not list(tmp_path.iterdir())


def test_a_block_uses_an_idle_collector_without_the_command(tmp_path):
    code = "with mstx.collect(sys.argv[1]): mstx.mark('inside')"
    run_python(code, tmp_path, tool=COLLECTOR, env={"PATH": tmp_path})
    assert names(tmp_path) == ["inside"]


def test_a_block_that_cannot_record_says_why(tmp_path):
    code = """
        import os, pathlib
        enter = lambda folder: mstx.collect(folder).__enter__()
        raises(RuntimeError, "put mstx on PATH", enter, "traces")
        command = pathlib.Path("mstx")
        for script, reason in [("echo no room >&2; exit 2", "no room"), ("echo /absent.so", "/absent.so")]:
            command.write_text(f"#!/bin/sh\\n{script}\\n"); command.chmod(0o700)
            raises(RuntimeError, reason, enter, "traces")
        command.unlink(); command.symlink_to(sys.argv[1])
        raises(NotADirectoryError, "mstx/traces", enter, "mstx/traces")
        assert "MSTX_OUTPUT" not in os.environ and os.listdir() == ["mstx"]
        with mstx.collect() as session:
            raises(RuntimeError, "in use", session.__enter__)
    """
    run_python(code, MSTX, cwd=tmp_path, env={"PATH": tmp_path})
