"""Drives programs/recording/puppet.c, a program of several processes, under the launcher or `mstx env`."""

import collections
import contextlib
import json
import time

import pytest

import harness

both_ways = pytest.mark.parametrize("way", ["collect", "env"])


def program():
    return harness.compile("recording/puppet.c")


class Puppet(harness.Recording):
    def __init__(self, path, child):
        super().__init__(path)
        self.child = child

    def send(self, line):
        self.child.stdin.write(line + "\n")
        self.child.stdin.flush()

    def answer(self):
        line = self.child.stdout.readline()
        assert line.endswith("done\n"), line
        return line.removesuffix("done\n").strip()

    def do(self, line):
        self.send(line)
        return self.answer()

    def everywhere(self, commands):
        """In four processes: the first, an old child, a new child and a new program."""
        return [self.do(who + commands) for who in ("", "peer ", "fork ", "exec ")]

    def finish(self):
        """Lets it end, and returns its standard error."""
        _, stderr = self.child.communicate(timeout=harness.TIMEOUT)
        assert self.child.returncode == 0, stderr
        return stderr

    def names(self):
        return collections.Counter(event["name"] for event in self.events())

    def size(self):
        """The apparent size of all files."""
        total = 0
        for path in self.path.glob("*/*"):
            with contextlib.suppress(FileNotFoundError):
                total += path.stat().st_size
        return total


@contextlib.contextmanager
def start(way, folder, *options):
    if way == "collect":
        argv, env = harness.collect_command(folder, program(), options=["--quiet", *options]), None
    else:
        printed = harness.mstx("env", "--output", folder, "--format", "json", *options).stdout
        argv, env = harness.command(program()), json.loads(printed)
    with harness.spawn(argv, env=env) as child:
        puppet = Puppet(folder, child)
        puppet.do("")
        yield puppet


def wait_until(condition):
    deadline = time.monotonic() + harness.TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def refusal(*args, status=2, **options):
    """The one line with which `mstx` refuses."""
    result = harness.mstx(*args, status=status, **options)
    assert result.stdout == ""
    (line,) = result.stderr.splitlines()
    assert line.startswith("mstx: ") and line.isprintable()
    return line
