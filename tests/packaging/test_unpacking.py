"""Where and how `mstx` unpacks the collector that it carries."""

import contextlib
import os
from pathlib import Path

import pytest

from harness import MSTX, run, spawn

pytestmark = pytest.mark.native

PRINT = [MSTX, "install-sdk", "--print-collector"]


class Machine:
    """A home and a temporary folder of the test's own."""

    def __init__(self, root):
        self.home, self.temporary = root / "home", root / "temporary"
        self.home.mkdir(0o700)
        self.temporary.mkdir()
        self.temporary.chmod(0o1777)
        self.env = {"HOME": self.home, "TMPDIR": self.temporary}

    def unpack(self, *wrapper, **env):
        return Path(run([*wrapper, *PRINT], env=self.env | env, umask=0).stdout.removesuffix("\n"))

    def falls_back(self, *wrapper, **env):
        return self.unpack(*wrapper, **env).parents[1] == self.temporary / f"mstx-cache-{os.geteuid()}"


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_it_is_unpacked_once_into_a_private_folder(machine):
    path = machine.unpack()
    assert path.parents[1] == machine.home / ".cache" / "mstx"
    assert [folder.stat().st_mode & 0o777 for folder in list(path.parents)[:3]] == [0o700] * 3
    before = path.stat()
    assert before.st_mode & 0o022 == 0
    assert machine.unpack() == path
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_xdg_cache_home_comes_first_unless_relative(machine, tmp_path):
    assert machine.unpack(XDG_CACHE_HOME=tmp_path / "new" / "cache").is_relative_to(tmp_path / "new")
    assert machine.unpack(XDG_CACHE_HOME="relative").is_relative_to(machine.home)


@pytest.mark.parametrize("damage", ["cut", "altered", "writable", "linked"])
def test_a_damaged_copy_is_replaced(machine, tmp_path, damage):
    path = machine.unpack()
    whole = path.read_bytes()
    if damage == "cut":
        os.truncate(path, len(whole) // 2)
    elif damage == "altered":
        path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    elif damage == "writable":
        path.chmod(0o777)
    else:
        path.symlink_to(path.rename(tmp_path / "elsewhere"))
    assert machine.unpack() == path
    assert path.read_bytes() == whole and path.lstat().st_mode & 0o777 == 0o755
    assert list(path.parent.iterdir()) == [path]


def test_rival_launchers_agree_on_one_file(machine):
    with contextlib.ExitStack() as stack:
        rivals = [stack.enter_context(spawn(PRINT, env=machine.env)) for _ in range(8)]
        [(printed, errors)] = {rival.communicate() for rival in rivals}
    path = machine.unpack()
    assert (printed, errors) == (f"{path}\n", "")
    assert list(path.parent.iterdir()) == [path]


def test_without_a_home_it_falls_back(machine, tmp_path):
    assert machine.falls_back("env", "-u", "HOME")
    assert machine.falls_back(HOME=tmp_path / "absent")
    assert not (tmp_path / "absent").exists()


@pytest.mark.parametrize(("level", "mode"), [(0, 0o1777), (1, 0o770), (3, 0o707)])
def test_a_folder_that_others_can_write_is_passed_over(machine, level, mode):
    machine.unpack().parents[level].chmod(mode)
    assert machine.falls_back()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_another_users_home_is_left_alone(machine):
    os.chown(machine.home, 12345, 12345)
    assert machine.falls_back()
    assert not list(machine.home.iterdir())


@pytest.mark.parametrize("option", ["ro", "noexec"])
def test_a_home_on_an_unfit_mount_is_passed_over(machine, option):
    script = f'mount -t tmpfs -o {option},mode=700 none "$HOME" && exec "$@"'
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    wrapper = ["unshare", *as_root, "--mount", "sh", "-c", script, "sh"]
    if run([*wrapper, "true"], env=machine.env, status=None).returncode != 0:
        pytest.skip("this user cannot have a mount namespace")
    assert machine.unpack(*wrapper).is_relative_to(machine.temporary)


def test_with_nowhere_to_go_it_gives_each_reason(machine):
    (machine.home / ".cache").touch()
    machine.temporary.chmod(0o777)
    [line] = run(PRINT, env=machine.env, status=2).stderr.splitlines()
    assert "Not a directory" in line and "other users can write" in line and "XDG_CACHE_HOME" in line
