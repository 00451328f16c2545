"""Arguments, counters and thread names from Python, and reading a block's results there."""

import json

import pytest

from foreign import foreign_tool
from harness import Recording, mstx
from languages import run_python

pytestmark = pytest.mark.native


def recorded(tmp_path, code):
    run_python("mstx.collect(sys.argv[1]).__enter__()\nif True:" + code, tmp_path)
    return Recording(tmp_path)


def test_every_call_takes_arguments(tmp_path):
    code = """
        io = mstx.Domain("io")
        mstx.mark("mark", None, "io", args={"n": 1}); io.mark("method", args={"n": 2})
        started = mstx.range_start("start", None, domain="io", args={"n": 0, "k": 1})
        mstx.range_end(started, "io", args={"n": 3})
        io.range_end(io.range_start("methods", args={"k": 1}), args={"n": 4})
        io.range_push("push", args={"n": 5}); mstx.range_pop()
        with io.annotate("block", args={"n": 6}): pass
        changing = {"n": 0}
        decorated = mstx.annotate("decorated", domain="io", args=changing)(lambda: None)
        changing["n"] = 7
        decorated()
    """
    events = recorded(tmp_path, code).events()
    assert [event["args"].pop("n") for event in events] == [1, 2, 3, 4, 5, 6, 7]
    assert [event["name"] for event in events if event["args"] == {"k": 1}] == ["start", "methods"]
    assert all(event["domain"] == "io" and event["end_ns"] for event in events)


VALUES = r"""
        import enum, numpy, pathlib
        class Unprintable:
            def __str__(self):
                values.clear()
                raise ValueError
        values = {
            "low": -2**63, "high": 2**64 - 1, "huge": 2**64, "float": 0.5, "yes": True, "text": "é\0\udc80",
            "enum": enum.IntEnum("E", "A").A, "int32": numpy.int32(3), "float32": numpy.float32(0.25),
            "bool_": numpy.bool_(False), "one": numpy.ones(1), "many": numpy.arange(2), "none": None,
            "path": pathlib.Path("a/b"), "shape": (2, 3), "bad": Unprintable(), 7: "number as name",
        }
        mstx.mark("values", args=values)
"""


def test_a_value_is_a_number_or_else_its_text(tmp_path):
    [event] = recorded(tmp_path, VALUES).events()
    expected = {"low": -(2**63), "high": 2**64 - 1, "huge": str(2**64), "float": 0.5, "yes": True}
    expected |= {"text": "é\0\\udc80", "enum": 1, "int32": 3, "float32": 0.25, "bool_": False, "one": 1.0}
    expected |= {"many": "[0 1]", "none": "None", "path": "a/b", "shape": "(2, 3)", "bad": "<Unprintable>"}
    assert json.dumps(event["args"], sort_keys=True) == json.dumps(
        expected | {"7": "number as name"}, sort_keys=True
    )


def test_too_many_arguments_are_cut_with_a_note(tmp_path):
    recording = recorded(tmp_path, " mstx.mark('many', args={str(n): n for n in range(100)})")
    assert recording.events()[0]["args"] == {str(n): n for n in range(32)}
    assert any("argument" in note["text"] for note in recording.report()["notes"])


def test_counters_take_any_number(tmp_path):
    code = """
        import fractions, numpy
        mstx.counter("loss", 0.31, domain="train"); mstx.Domain("train").counter("loss", numpy.float32(0.25))
        for value in (3, True, numpy.int64(4), fractions.Fraction(1, 2), 2**70, numpy.arange(2)):
            mstx.counter(name="other", value=value)
    """
    lines = mstx(
        "export", recorded(tmp_path, code).path, "--table=counters", "--format=jsonl", "-o", "-"
    ).stdout
    rows = [(row["domain"], row["name"], row["value"]) for row in map(json.loads, lines.splitlines())]
    others = [("default", "other", value) for value in (3, 1, 4, 0.5, 2.0**70, None)]
    assert rows == [("train", "loss", 0.31), ("train", "loss", 0.25), *others]


@pytest.mark.parametrize("tool", ["none", "foreign", "collector"])
def test_the_same_calls_are_refused_under_any_tool(tmp_path, tool):
    code = """
        if sys.argv[1] == "collector": mstx.collect(sys.argv[2]).__enter__()
        for function in (mstx.mark, mstx.range_start, mstx.range_end, mstx.range_push, mstx.annotate):
            raises(TypeError, "args must be a dict or None, not list", function, args=[1])
        raises(TypeError, "value must be a number, not str", mstx.counter, "loss", "1")
        raises(TypeError, "value must be a number, not NoneType", mstx.counter, "loss", None)
        raises(TypeError, "name must be a str, not int", mstx.counter, 1, 1)
        raises(TypeError, "a name and a value", mstx.counter, "loss")
        mstx.range_pop()
    """
    run_python(code, tool, tmp_path, tool=tool == "foreign" and foreign_tool())


def test_another_tool_gets_the_event_alone_and_no_value_is_read():
    code = """
        class Tensor:
            ndim = 0
            item = __float__ = __str__ = lambda self: sys.exit("read")
        mstx.counter("loss", Tensor()); mstx.mark("a", args={"x": Tensor()})
        mstx.range_end(mstx.range_start("b", None, domain="default", args={"x": 1}), args={"x": Tensor()})
        mstx.range_end(mstx.range_start("c", None, domain="io"), domain="io")
    """
    assert run_python(code) == []
    assert run_python(code, tool=foreign_tool()) == [
        *("attach", "mark a 0", "start b 0", "end 0"),
        *("domain_create io", "domain_start 0xd0000000d c 0", "domain_end 0xd0000000d 0x100000001"),
    ]


def test_threads_have_their_python_names_and_processes_keep_theirs(tmp_path):
    code = """
        import os, pathlib, threading, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        process = pathlib.Path("/proc/self/comm")
        process.write_text("program")
        def run(name, then=lambda: None, first=lambda: None):
            thread = threading.Thread(name=name, target=lambda: (first(), mstx.mark("mark"), then()))
            thread.start(); thread.join()
        def fork():
            if os.fork() == 0: os._exit(process.read_text() != "program\\n")
            assert os.wait()[1] == 0
        mstx.mark("mark")
        run("loader", then=lambda: run("its child", then=fork))
        run("数据加载线程")
        run("ignored", first=lambda: pathlib.Path("/proc/thread-self/comm").write_text("its own"))
        assert process.read_text() == "program\\n"
    """
    threads = recorded(tmp_path, code).report("--view", "threads")["threads"]
    assert {it["name"] for it in threads} == {"program", "loader", "its child", "数据加载线", "its own"}


BLOCK = """
        with mstx.collect(sys.argv[1]) as session:
            assert repr(session) == f"<mstx.collect into {session.path}>"
            for number in range(3):
                with mstx.annotate("step", args={"n": [1, "two", 3.0][number]}):
                    with mstx.annotate("<img src=x>"): pass
            mstx.counter("loss", 0.5)
"""


def test_a_finished_block_shows_its_summary(tmp_path):
    code = """
        print(session)
        page = session._repr_html_()
        assert "&lt;img src=x&gt;" in page and "<img" not in page and "pyarrow" not in sys.modules
    """
    assert run_python(BLOCK + code, tmp_path) == mstx("report", tmp_path).stdout.splitlines()


def test_a_block_gives_tables_that_pandas_and_polars_take(tmp_path):
    code = """
        import pandas, polars, warnings
        summary = polars.from_arrow(session.table())
        assert summary.select("name", "count").rows() == [("step", 3), ("<img src=x>", 3)]
        assert session.table("summary", "--name", "step").to_pandas()["name"].tolist() == ["step"]
        assert session.table("steps", rows="processes")["name"].to_pylist() == ["step"]
        events = session.events()
        assert sorted(polars.from_arrow(events)["name"]) == ["<img src=x>"] * 3 + ["step"] * 3
        frame = events.to_pandas(types_mapper=pandas.ArrowDtype)
        assert frame["duration_ns"].sum() == sum(row["total_ns"] for row in session.report()["ranges"])
        assert frame["process"][0] == session.report("threads")["threads"][0]["process"]
        assert session.events(table="counters")["value"].to_pylist() == [0.5]
        for view, rows in dict(tree=2, threads=1, ranks=2, steps=3, open=0, calls=6, counters=1).items():
            table = session.table(view)
            assert len(polars.from_arrow(table)) == len(table.to_pandas()) == rows, view
        with warnings.catch_warnings(record=True) as caught:
            assert len(session.table("memory")) == 0
        assert [("no pool" in str(it.message), it.filename) for it in caught] == [(True, "<string>")]
        raises(RuntimeError, "possible values", session.table, "nonsense")
        raises(ValueError, "choose among ranges, marks", lambda: session.table(rows="totals"))
    """
    run_python(BLOCK + code, tmp_path)


def test_tables_say_what_they_lack(tmp_path):
    code = """
        sys.modules["pyarrow"] = None
        for function in (session.table, session.events):
            raises(ImportError, "pip install pyarrow", function)
        assert session.report()["totals"]["ranges"] == 6
        raises(RuntimeError, "no recording", mstx.collect().report)
    """
    run_python(BLOCK + code, tmp_path)
