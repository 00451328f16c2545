"""Programs that are built with a sanitizer, or linked statically."""

import pytest

from faults import program, totals
from harness import compile

pytestmark = pytest.mark.native

with_each_compiler = pytest.mark.parametrize("compiler", ["gcc", "clang"])


def under_thread_sanitizer(recorder, compiler, scenario, status):
    built = program("sanitized.c", compiler=compiler, flags=["-fsanitize=thread", "-g"])
    # Older runtimes cannot start where the kernel randomises addresses widely.
    return recorder.run("setarch", "-R", built, scenario, status=status)


@with_each_compiler
def test_thread_sanitizer_passes_a_clean_program(recorder, compiler):
    recording = under_thread_sanitizer(recorder, compiler, "clean", 0)
    assert recording.result.stderr == ""
    assert totals(recording) == {"processes": 1, "threads": 24, "ranges": 36_000}


@with_each_compiler
def test_thread_sanitizer_still_finds_the_programs_own_race(recorder, compiler):
    report = under_thread_sanitizer(recorder, compiler, "racy", 66).result.stderr
    assert report.count("WARNING: ThreadSanitizer") == 1 and "unguarded" in report


def test_address_sanitizer_accepts_the_gate_and_keeps_the_users_options(collect):
    built = compile("memory/framework.c", mode="library", flags=["-fsanitize=address"])
    env = {"ASAN_OPTIONS": "atexit=1:detect_leaks=0"}
    recording = collect("setarch", "-R", built, "ptaCaching", options=["--framework", "marks"], env=env)
    assert [event["name"] for event in recording.events()] == ["optimizer"] * 5
    assert "AddressSanitizer exit stats" in recording.result.stderr


@pytest.mark.parametrize("linking", ["-static", "-static-pie"])
def test_a_static_program_is_refused_once_and_runs_on(recorder, linking):
    built = program("volume.c", flags=[linking])
    result = recorder.run(built, "threads", 40).result
    assert result.stderr.count("cannot record a statically linked program") == 1
    assert all(path.name.endswith(".launcher.mstx") for path in recorder.folder.rglob("*.mstx"))
