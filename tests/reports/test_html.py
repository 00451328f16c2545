"""The HTML report, in a real browser."""

import shlex
import signal

import pytest

import browser
import harness
from exported import HOSTILE_TEXT, REQUESTS
from puppet import replay

pytestmark = pytest.mark.native

HOSTILE_NAMES = [
    "</script><img src=x onerror=alert(1)>",
    "<!--<script>",
    "{data}{script}{style}",
    "\"'&amp;\\u003c\u2028",
    "前向传播 🚀",
]
# Pixels from the top of the timeline to the middle of a thread's first rows, if it has marks and if not.
ROW_UNDER_MARKS, FIRST_ROW, ROW_HEIGHT = 82, 68, 20


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as running:
        yield running


@pytest.fixture(scope="module")
def shapes():
    return harness.compile("html/shapes.c")


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    """Four ranks and twelve steps: rank 2 is slow, step 7 saves, and each step leaks 4 MiB."""
    folder = tmp_path_factory.mktemp("html") / "it's a $job"
    train = harness.compile("html/train.c", link=["-rdynamic"])
    return harness.collect(folder, train, 4, 12, options=["--clock=monotonic"])


@pytest.fixture
def report(chromium, training):
    with browser.open_report(chromium, browser.export(training)) as opened:
        yield opened


def number(text):
    return int(text.replace(",", ""))


def test_the_numbers_equal_the_json_report(report, training):
    expected = training.report()
    assert report.data["totals"] == expected["totals"]
    columns = {"Count": "count"} | {
        title: f"{title.lower()}_ns" for title in ["Total", "Self", "Mean", "p50", "p99", "Max"]
    }
    shown = {
        row["Name"]: {key: number(row[title]) for title, key in columns.items()}
        for row in report.rows("statistics")
    }
    expected_rows = {row["name"]: {key: row[key] for key in columns.values()} for row in expected["ranges"]}
    assert {name: shown[name] for name in shown if not name.startswith("step")} == {
        name: row for name, row in expected_rows.items() if not name.startswith("step")
    }
    steps = [row for name, row in shown.items() if name.startswith("step")]
    assert sum(row["count"] for row in steps) == 48
    for row in report.data["statistics"]["ranges"]["rows"]:
        assert sum(count for _, _, count in row["histogram"]) == row["count"]
    peaks = [pool["peak_allocated_bytes"] for pool in training.memory()["pools"]]
    assert [pool["peak_allocated_bytes"] for pool in report.data["memory"]["pools"]["rows"]] == peaks


def test_the_answers_name_what_was_planted(report):
    answers = report.answers()
    assert answers["Straggler"][0] == "rank 2"
    assert "attention grad" in answers["Straggler"][1]
    assert answers["Slowest step"][0] == "step 7"
    assert "save_checkpoint" in answers["Slowest step"][1]
    assert answers["Leaked"][0] == "192 MiB"
    assert "log metrics" in answers["Leaked"][1]
    assert report.sections() == ["Timeline", "Statistics", "Flame graph", "Steps", "Ranks", "Memory"]


def test_the_verdicts_are_those_of_the_report(report, training):
    for view in ["steps", "ranks"]:
        assert report.text(f"#{view} .verdict") == training.report("--view", view)["verdict"]
    # The heat map marks this rank's label.
    assert report.data["ranks"]["straggler"]["rank"] == 2


def test_the_heat_map_takes_waiting_out_of_each_step_and_leads_to_it(report, training):
    events = training.events()
    rows = report.data["ranks"]["heat"]["rows"]
    assert [row["rank"] for row in rows] == [0, 1, 2, 3]
    for row in rows:
        own = [
            (event["name"], event["end_ns"] - event["start_ns"])
            for event in events
            if event["rank"] == row["rank"]
        ]
        steps = [time for name, time in own if name.startswith("step")]
        waits = [time for name, time in own if name == "all_reduce"]
        assert [cell[2:] for cell in row["cells"]] == [
            [step, step - wait] for step, wait in zip(steps, waits, strict=True)
        ]
    heat = report.page.locator("#ranks canvas")
    heat.click(position={"x": heat.bounding_box()["width"] - 5, "y": 55})
    _, start, time, _ = rows[2]["cells"][-1]
    first, last = report.span()
    assert first < start < start + time <= last and last - first == pytest.approx(1.5 * time)


def test_a_step_can_be_any_range(training):
    data = browser.embedded_data(browser.export(training, "--step", "forward"))
    expected = training.report("--view", "steps", "--step", "forward")["steps"]
    assert [step["duration_ns"] for step in data["steps"]["columns"]] == [
        step["duration_ns"] for step in expected
    ]
    assert len(expected) == 12 and data["timeline"]["selection"].endswith("--step=forward'")


def test_keys_wheel_and_drags_move_the_view(report):
    page, whole = report.page, report.span()
    length = whole[1] - whole[0]
    page.locator(".scroller").focus()
    before = report.picture()
    page.keyboard.press("w")
    zoomed = report.span()
    assert zoomed[1] - zoomed[0] == pytest.approx(length / 1.5)
    assert report.picture() != before
    page.keyboard.press("d")
    assert report.span()[0] - zoomed[0] == pytest.approx(length / 1.5 / 8, rel=1e-3)
    page.keyboard.press("0")
    assert report.span() == whole

    anchor = whole[0] + length / 4
    x, y = report.point(anchor, 100)
    page.mouse.move(x, y)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    report.settle()
    first, last = report.span()
    assert last - first < 0.7 * length
    assert report.point(anchor, 100)[0] == pytest.approx(x, abs=2)

    def drag(start, pixels):
        page.mouse.move(*start)
        page.mouse.down()
        page.mouse.move(start[0] + pixels, start[1], steps=3)
        page.mouse.up()

    drag((x, y), -100)
    assert report.point(anchor, 100)[0] == pytest.approx(x - 100, abs=2)
    chosen = whole[0] + length * 0.3, whole[0] + length * 0.4
    start, end = (report.point(time, 10) for time in chosen)
    drag(start, end[0] - start[0])
    assert report.span() == pytest.approx(chosen, rel=0.01)


def test_a_search_dims_the_rest_and_steps_through_its_matches(report, training):
    before = report.picture()
    search = report.page.get_by_label("Search names")
    search.fill("CHECKPOINT")
    assert report.text("#timeline .status") == "4 matches"
    assert report.picture() != before
    search.press("Enter")
    assert report.text("#timeline .status") == "1 of 4"
    assert report.text(".selection strong") == "save_checkpoint"
    first = next(event for event in training.events() if event["name"] == "save_checkpoint")
    shown = report.span()
    assert shown[1] - shown[0] == pytest.approx(1.5 * (first["end_ns"] - first["start_ns"]))


def test_the_table_sorts_filters_and_jumps_to_the_slowest(report):
    page = report.page
    for descending in (True, False):
        page.locator("#statistics").get_by_role("button", name="Max").click()
        times = [number(row["Max"]) for row in report.rows("statistics")]
        assert times == sorted(times, reverse=descending) and len(times) > 10
    page.get_by_label("Filter names").fill("mlp")
    rows = {row["Name"]: row for row in report.rows("statistics")}
    assert sorted(rows) == ["mlp", "mlp grad"]
    page.locator("#statistics td[title='mlp grad']").click()
    assert report.text("#statistics aside h3") == report.text(".selection strong") == "mlp grad"
    first, last = report.span()
    assert last - first == pytest.approx(1.5 * number(rows["mlp grad"]["Max"]), abs=3)


def test_every_chart_explains_itself_in_both_themes(report):
    page = report.page
    for _ in range(2):
        for section in ["statistics", "flame", "steps", "ranks", "memory"]:
            chart = page.locator(f"#{section} canvas").first
            # Scrolling hides the tooltip, so it must be over first.
            chart.evaluate("chart => chart.scrollIntoView({block: 'center', behavior: 'instant'})")
            report.settle()
            chart.hover()
            assert page.locator(".tooltip").is_visible(), section
        before = report.picture()
        page.get_by_role("button", name="light and dark").click()
        assert report.picture() != before


def test_the_policy_forbids_requests(report):
    fetch = "fetch('data:,x').then(() => 'allowed', () => 'refused')"
    assert report.page.evaluate(fetch) == "refused"
    report.settle()
    assert any("Content Security Policy" in fault for fault in report.faults)
    report.faults.clear()


def test_names_stay_text(chromium, collect, shapes):
    with browser.open_report(chromium, browser.export(collect(shapes, "names", *HOSTILE_NAMES))) as report:
        for section, column in [
            ("statistics", "Name"),
            ("statistics", "Domain"),
            ("memory", "In range"),
            ("open", "Name"),
        ]:
            assert sorted(row[column] for row in report.rows(section)) == sorted(HOSTILE_NAMES)
        search = report.page.get_by_label("Search names")
        search.fill("onerror")
        search.press("Enter")
        assert report.text(".selection strong") == HOSTILE_NAMES[0]
        assert report.page.locator("img").count() == 0
        assert report.page.locator("script").count() == 2


def test_a_crash_shows_what_was_open_and_crossing_ranges_keep_their_own_row(chromium, collect, shapes):
    recording = collect(shapes, "crash", status=-signal.SIGKILL)
    with browser.open_report(chromium, browser.export(recording)) as report:
        assert report.answers()["Open at the crash"][0] == "doomed"
        assert not {"Steps", "Ranks", "Memory"} & set(report.sections())
        events = {event["name"]: event for event in recording.events()}
        origin = events["main loop"]["start_ns"] - report.span()[0]
        rows = {"main loop": 0, "first": 1, "second": 1, "doomed": 1, "crossing": 2, "handed over": 2}
        for name, row in rows.items():
            end = events[name]["end_ns"] or events["last words"]["start_ns"]
            middle = (events[name]["start_ns"] + end) // 2 - origin
            assert report.hover(middle, ROW_UNDER_MARKS + row * ROW_HEIGHT) == name
            assert ("never ended" in report.text(".tooltip")) == (events[name]["end_ns"] is None)


def test_a_dense_trace_keeps_the_slowest_and_its_command_gives_the_rest(chromium, collect, shapes, tmp_path):
    recording = collect(shapes, "dense", 100_000)
    recording.path = recording.path.rename(tmp_path / "it's a $job")
    with browser.open_report(chromium, browser.export(recording)) as report:
        assert "may be merged" in report.text("#timeline .footnote")
        [track] = report.data["timeline"]["processes"][0]["tracks"]
        assert sum(sum(row["bars"][3::5]) for row in track["rows"]) == 300_001
        for name in ["parse", "needle"]:
            report.page.locator(f"#statistics td[title={name}]").click()
            assert report.text(".selection strong") == name
        command = report.text(".command code")
    harness.run(["sh", "-c", shlex.quote(str(harness.MSTX)) + command.removeprefix("mstx")], cwd=tmp_path)
    with browser.open_report(chromium, tmp_path / "detail.html") as detail:
        assert "Every event is drawn" in detail.text("#timeline .footnote")
        assert "needle" in [row["Name"] for row in detail.rows("statistics")]


@pytest.mark.parametrize(
    ("scenario", "count", "section", "admission"),
    [
        ("unique", 20_000, "statistics", "names with the least time"),
        ("long", 100, "statistics", "…"),
        ("open", 50_000, "timeline", "share one merged row"),
        ("deep", 1000, "flame", "narrow or deep paths"),
        ("threads", 2100, "timeline", "quieter threads"),
    ],
)
def test_an_extreme_trace_fits_and_says_what_it_lacks(
    chromium, collect, shapes, scenario, count, section, admission
):
    path = browser.export(collect(shapes, scenario, count))
    assert path.stat().st_size < 25_000_000
    with browser.open_report(chromium, path) as report:
        assert admission in report.text(f"#{section}")


def test_names_past_the_limit_share_rows_and_none_is_lost(collect, shapes):
    data = browser.embedded_data(browser.export(collect(shapes, "long", 600)))
    counts = {row["name"]: row["count"] for row in data["statistics"]["ranges"]["rows"]}
    assert counts["(other names)"] > 1
    assert sum(counts.values()) == sum(node["count"] for node in data["flame"]["nodes"]) == 600
    assert [note["kind"] for note in data["notes"]["rows"]] == ["too_many_names"]


def test_host_counters_share_the_axis(chromium, collect, shapes):
    recording = collect(shapes, "sampled", options=["--host-sys=mem", "--interval=10ms"])
    with browser.open_report(chromium, browser.export(recording)) as report:
        assert report.hover(sum(report.span()) / 2, FIRST_ROW + 1.5 * ROW_HEIGHT) == "Host resident memory"


def test_the_command_repeats_the_filters(chromium, training):
    options = ["--rank=1-2", "--name=mlp|it's"]
    with browser.open_report(chromium, browser.export(training, *options, "--from=1ms")) as report:
        words = shlex.split(report.text(".command code"))
        assert words[:6] == ["mstx", "export", str(training.path), *sorted(options), "--from"]
        assert report.data["totals"] == training.report(*options, "--from=1ms")["totals"]


def test_a_filter_that_matches_nothing_gives_a_page_that_says_so(chromium, training):
    with browser.open_report(chromium, browser.export(training, "--domain", "absent")) as report:
        assert report.answers()["Events"][0] == "None"
        assert not {"Timeline", "Statistics", "Flame graph"} & set(report.sections())


def exact_bars(data):
    """The name, start and end of the bars in each row, by the name of its track."""

    def bars(row):
        now = 0
        for step, length, title in zip(*(row["bars"][at::5] for at in range(3)), strict=True):
            now += step
            yield data["titles"][title][1], now, now + length

    return {
        track["name"]: [list(bars(row)) for row in track["rows"]] for track in data["processes"][0]["tracks"]
    }


def test_tasks_are_drawn_apart_with_their_arguments_and_counters(chromium, tmp_path):
    with browser.open_report(chromium, browser.export(replay(tmp_path, REQUESTS))) as report:
        timeline = report.data["timeline"]
        tracks = exact_bars(timeline)
        assert {name: [[bar[0] for bar in row] for row in rows] for name, rows in tracks.items()} == {
            "server": [["serve"]],
            "tasks 1": [["first", "stuck"], ["query"]],
            "tasks 2": [["hit"], ["second"], ["render"]],
        }
        assert [(line["name"], line["values"]) for line in timeline["counters"]] == [
            ("=queue", [2, -1]),
            ("loss (train)", [0.3125, -0.001]),
        ]
        origin = tracks["server"][0][0][1] - 1000
        assert report.hover(origin + 3000, FIRST_ROW + 88) == "loss (train)"
        assert "0.3125" in report.text(".tooltip")
        report.page.mouse.click(*report.point(origin + 3000, FIRST_ROW + 128))
        assert report.text(".selection strong") == "first"
        facts = report.page.eval_on_selector_all(
            ".selection dt",
            "all => Object.fromEntries(all.map(dt => [dt.textContent, dt.nextSibling.textContent]))",
        )
        expected = {
            "Inside": "serve",
            "batch": "32",
            "status": "200",
            "cached": "true",
            HOSTILE_TEXT: HOSTILE_TEXT,
        }
        assert expected.items() <= facts.items()
        assert report.page.locator("img").count() == 0
        report.page.locator("#statistics tbody tr", has_text="render").click()
        assert report.text(".selection strong") == "render"
        # The two requests take 11 us inside a range of 10.
        report.page.locator("#flame canvas").hover(position={"x": 20, "y": 33})
        assert report.text(".tooltip strong") == "serve" and "With its tasks11.0 µs" in report.text(
            ".tooltip"
        )


def test_tasks_past_the_last_track_are_merged_and_counted(chromium, tmp_path):
    count = 200
    script = [
        step
        for n in range(count)
        for step in [("at", 10 * n), ("task", count, 0), ("enter", count), ("start", n, "request")]
    ]
    script += [step for n in range(count) for step in [("at", 5000 + 20 * n), ("end", n)]]
    with browser.open_report(chromium, browser.export(replay(tmp_path, script))) as report:
        *apart, rest = report.data["timeline"]["processes"][0]["tracks"]
        assert [[row["bars"][3::5] for row in track["rows"]] for track in apart] == [[[1]]] * 128
        assert [(row["kind"], row["bars"][3::5]) for row in rest["rows"]] == [("crowd", [71]), ("pins", [1])]
