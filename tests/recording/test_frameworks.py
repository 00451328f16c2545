"""`--framework`, against a stand-in with the gates of torch_npu and MindSpore, and their garbage."""

import json

import pytest

import harness

pytestmark = pytest.mark.native


@pytest.fixture
def framework():
    return harness.compile("memory/framework.c", mode="library")


def test_without_the_option_the_summary_suggests_it(collect, framework):
    assert "--framework" in collect(framework, "ptaCaching").result.stderr


def test_marks_open_only_their_own_gate(collect, framework):
    recording = collect(framework, "ptaCaching", options=["--framework", "marks"])
    assert [event["name"] for event in recording.events()] == ["optimizer"] * 5
    assert recording.memory()["pools"] == []


@pytest.mark.parametrize("domain", ["ptaCaching", "msleaks", "mindsporeMemPool"])
def test_pools_are_read_by_the_frameworks_rules(collect, framework, domain):
    report = collect(framework, domain, options=["--framework", "memory"]).memory()
    keys = "domain", "device", "peak_allocated_bytes", "peak_reserved_bytes", "live_bytes", "fragmentation"
    assert [tuple(pool[key] for key in keys) for pool in report["pools"]] == [
        (domain, 3, 6020, 12040, 5320, None),
        ("ptaWorkspace", 3, 500, 4096, 500, None),
    ]
    assert [(finding["kind"], finding["range"], finding["growth"]) for finding in report["findings"]] == [
        ("leak", "log loss", {"bytes_per_step": 64, "steps": 4})
    ]


def test_the_users_preload_stays_first_and_there_is_one_recorder(collect, framework):
    env = {"LD_PRELOAD": "libm.so.6 libdl.so.2"}
    result = collect(framework, "ptaCaching", options=["--framework", "marks"], env=env).result
    preload, collectors = result.stdout.splitlines()
    assert (preload.split(":")[:-1], collectors) == (["libm.so.6", "libdl.so.2"], "1")


def variables(output, kind, env=None):
    result = harness.mstx("env", "--output", output, "--format", "json", "--framework", kind, env=env)
    assert "already set" not in result.stderr
    return {name: value for name, value in json.loads(result.stdout).items() if value is not None}


def test_env_opens_the_gate_and_replaces_an_outer_one(tmp_path, framework):
    outer = variables(tmp_path / "outer", "memory", {"LD_PRELOAD": "libm.so.6"})
    inner = variables(tmp_path / "inner", "marks", outer)
    assert inner["LD_PRELOAD"] == f"libm.so.6:{inner['MSTX_INJECTION_PATH']}"
    assert harness.run_program(framework, "ptaCaching", env=inner).stdout.splitlines()[1] == "1"
    assert len(harness.Recording(tmp_path / "inner").events()) == 5


def test_a_path_that_the_loader_would_split_is_refused(tmp_path):
    env = {"XDG_CACHE_HOME": tmp_path / "my cache"}
    result = harness.mstx("env", "--output", tmp_path, "--framework", "marks", env=env, status=2)
    assert "XDG_CACHE_HOME" in result.stderr and result.stdout == ""
