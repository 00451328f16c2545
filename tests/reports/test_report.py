"""`mstx report`: its tables, its names, its filters and its errors."""

import csv
import io
import os
import pty
import re
import subprocess

import pytest

import exported
import harness
import puppet

MS = 1_000_000


def ranges(*spans):
    """The script for ranges `(name, start, end)`, in milliseconds."""
    calls = [(start, ("start", index, name)) for index, (name, start, _) in enumerate(spans)]
    calls += [(end, ("end", index)) for index, (*_, end) in enumerate(spans) if end is not None]
    return [step for time, call in sorted(calls) for step in (("at", time * MS), call)]


def text(recording, *options):
    return harness.mstx("report", recording.path, *options).stdout


def cells(recording, *options):
    return [re.split(r"  +", line.strip()) for line in text(recording, *options).splitlines()]


def counts(recording, *options):
    report = recording.report(*options)
    return {row["name"]: row["count"] for row in report["ranges"] + report["marks"]}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    script = [
        ("ranks", 2),
        *ranges(("outer", 0, 100), ("inner", 10, 40), ("inner", 50, 60), ("late", 5000, 5002)),
    ]
    return puppet.replay(tmp_path_factory.mktemp("job"), [*script, ("domain", "io"), ("mark", "saved")])


def test_the_table_has_a_head_and_readable_units(job):
    [head], _, _, outer, *_ = rows = cells(job)
    assert re.fullmatch(r"1 session, 2 processes, 2 threads over .*: 8 ranges, 2 marks", head)
    assert outer == ["outer", "2", "200 ms", "120 ms", *["100 ms"] * 6]
    assert ["saved", "io", "2"] in rows


def test_sort_and_top_choose_the_rows(job):
    rows = cells(job, "--sort", "count", "--top", "1")
    assert rows[3][0] == "inner"
    assert rows[4] == ["… and 2 more; `--top 0` shows all"]


def test_a_cut_tree_keeps_the_heaviest_paths(job):
    lines = text(job, "--view", "tree", "--top", "2").splitlines()
    assert [line[:7] for line in lines[3:]] == ["outer  ", "  inner", "… and 1"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--domain", "io"], {"saved": 2}),
        (["--name", "^in|ved$"], {"inner": 4, "saved": 2}),
        (["--rank", "1"], {"outer": 1, "inner": 2, "late": 1, "saved": 1}),
        (["--from", "3s"], {"late": 2, "saved": 2}),
        (["--to", "3"], {"outer": 2, "inner": 4}),
        (["--min-duration", "30ms"], {"outer": 2, "inner": 2}),
    ],
)
def test_filters(job, options, expected):
    assert counts(job, *options) == expected


def test_a_filter_changes_no_self_time(job):
    [first, _] = job.report("--view", "threads")["threads"]
    for option in ("--pid", "--tid"):
        [row] = job.report(option, first["pid"], "--name", "outer")["ranges"]
        assert (row["count"], row["self_ns"]) == (1, 60 * MS)


@pytest.mark.parametrize(
    ("options", "there_is"),
    [
        (["--domain", "IO"], '"default", "io"'),
        (["--name", "x"], '"inner", "late"'),
        (["--rank", "7"], "0, 1"),
    ],
)
def test_a_filter_that_matches_nothing_lists_what_there_is(job, options, there_is):
    assert re.search(f"nothing matches.*{there_is}", text(job, *options))


@pytest.mark.parametrize(
    "options",
    [["--name", "("], ["--group", "["], ["--from", "soon"], ["--to", "-1"], ["--rank", "a"], ["--view", "x"]],
)
def test_a_bad_value_gets_one_line(job, options):
    [line] = harness.mstx("report", job.path, *options, status=2).stderr.splitlines()
    assert all(word in line for word in options)


def test_a_bad_path_gets_one_line(tmp_path):
    (tmp_path / "notes.txt").write_text("not a trace")
    for name, cause in [
        ("absent", "No such file"),
        ("notes.txt", "not an mstx trace"),
        (".", "no mstx session"),
    ]:
        [line] = harness.mstx("report", tmp_path / name, status=2).stderr.splitlines()
        assert cause in line


def test_with_no_path_the_newest_session_is_read(tmp_path):
    for name in ("older", "newer"):
        recording = puppet.replay(tmp_path, [("mark", name)])
    assert counts(recording) == {"older": 1, "newer": 1}
    report = harness.mstx("report", cwd=recording.path).stdout
    assert "newer" in report and "older" not in report


def test_a_closed_pipe_is_no_error(job):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([harness.MSTX, "report", job.path], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")


def test_short_work_shows_no_progress_bar_in_a_terminal(job):
    terminal, program_side = pty.openpty()
    harness.mstx("report", job.path, stderr=program_side)
    os.write(program_side, b"end")
    assert os.read(terminal, 100) == b"end"


@pytest.fixture(scope="module")
def numbered(tmp_path_factory):
    spans = []
    for step in range(12):
        spans.append((f"step {step}", step * 100, step * 100 + 90))
        spans += [(f"layers.{n}.mlp", step * 100 + n * 4 + 1, step * 100 + n * 4 + 3) for n in range(20)]
    return puppet.replay(tmp_path_factory.mktemp("numbered"), [("ranks", 3), *ranges(*spans)])


@pytest.mark.parametrize("view", ["summary", "tree"])
def test_a_table_groups_unique_names_and_never_recurring_ones(numbered, view):
    rows = cells(numbered, "--view", view)
    assert {row[0]: row[1] for row in rows[3:-2]} == {"step #": "36"} | {
        f"layers.{n}.mlp": "36" for n in range(20)
    }
    assert 'grouped 12 names as "step #"' in rows[-1][0]


def test_a_name_that_is_spelt_as_its_group_shares_that_row(tmp_path):
    names = ["step #", *(f"step {number}" for number in range(12))]
    recording = puppet.replay(tmp_path, [("mark", name) for name in names])
    assert [row[-1] for row in cells(recording) if row[0] == "step #"] == ["13"]


def test_json_and_exact_names_group_nothing(numbered):
    assert counts(numbered)["step 7"] == 3
    assert ["step 7", "3"] in [row[:2] for row in cells(numbered, "--exact-names")]


def test_a_group_is_named_for_its_captures_or_its_pattern(numbered):
    assert counts(numbered, "--group", r"layers\.\d+\.(\w+)", "--group", "^step") == {"mlp": 720, "^step": 36}


def test_marks_can_be_read_as_spans(tmp_path):
    names = ["load_stop", "load_start", "tick", "load_stop", "save_start"]
    script = [step for at, name in enumerate(names) for step in (("at", at * MS), ("mark", name))]
    recording = puppet.replay(tmp_path, script)
    assert recording.report()["ranges"] == []
    report = recording.report("--spans")
    assert [(row["name"], row["total_ns"]) for row in report["ranges"]] == [("load", 2 * MS)]
    assert {row["name"] for row in report["marks"]} == {"load_stop", "tick", "save_start"}


def test_open_ranges_of_a_dead_process_are_aged_to_its_last_call(tmp_path):
    script = ranges(("train", 0, None), ("load", 1, 2), ("all_reduce", 30, None))
    recording = puppet.replay(tmp_path, [("name", "trainer"), *script, ("at", 50 * MS), ("mark",), ("die",)])
    rows = recording.report("--view", "open")["open"]
    assert [(row["name"], row["depth"], row["age_ns"]) for row in rows] == [
        ("train", 0, 50 * MS),
        ("all_reduce", 1, 20 * MS),
    ]
    assert re.search(
        r"trainer +gone .* train .* 50.0 ms\n +all_reduce .* 20.0 ms\n", text(recording, "--view", "open")
    )


def test_many_open_ranges_show_the_oldest_and_the_newest(tmp_path):
    recording = puppet.replay(tmp_path, [("start", index, f"r{index}") for index in range(100)])
    shown = re.findall(r"\br\d+\b|… \d+ more", text(recording, "--view", "open", "--top", "4"))
    assert shown == ["r0", "r1", "… 96 more", "r98", "r99"]


def test_paths_past_the_depth_limit_keep_their_time(tmp_path):
    recording = puppet.replay(tmp_path, ranges(*(("f", depth, 10_000 - depth) for depth in range(4100))))
    report = recording.report("--view", "tree")
    assert (len(report["tree"]), sum(row["self_ns"] for row in report["tree"])) == (4096, 10_000 * MS)
    assert [note["kind"] for note in report["notes"]] == ["deep_ranges"]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    script = [("name", "=\x1b[2J")]
    for index, name in enumerate([*exported.AWKWARD_NAMES, b"# a;b 12", b""]):
        script += [("domain", name[:200]), ("mark", name), ("at", 10 * index), ("start", 0, name)]
        script += [("at", 10 * index + 5), ("end", 0), ("start", 0, name)]
    return puppet.replay(tmp_path_factory.mktemp("awkward"), script)


@pytest.mark.parametrize("view", ["summary", "tree", "threads", "open"])
def test_names_stay_text_in_a_terminal_and_a_spreadsheet(awkward, view):
    table = harness.mstx("report", awkward.path, "--view", view, text=False).stdout.decode()
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", table)

    sheet = harness.mstx(
        "report", awkward.path, "--view", view, "--format", "csv", text=False
    ).stdout.decode()
    rows = list(csv.DictReader(io.StringIO(sheet, newline=""), strict=True))
    assert not [cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@\t"))]
    report = awkward.report("--view", view)
    expected = report["ranges"] + report["marks"] if view == "summary" else report[view]
    for row, fields in zip(rows, expected, strict=True):
        assert {key: row[key].removeprefix("'") for key in fields} == {
            key: "" if value is None else str(value) for key, value in fields.items()
        }


def test_each_folded_line_is_one_path_and_one_count(awkward):
    lines = exported.export(awkward, "folded").read_text().split("\n")[:-1]
    assert len(lines) == len(exported.AWKWARD_NAMES) + 2
    assert all(re.fullmatch(r"[^#;\x00-\x1f][^;\x00-\x1f]* 5", line) for line in lines)
    assert {"_ a,b_12:_ a,b_12 5", "(unnamed) 5"} <= set(lines)
