"""`mstx install-sdk`, and projects built against what it writes."""

import json
import subprocess

import pytest

from harness import INCLUDE, MSTX, ROOT, mstx
from installed import check_cmake_project, check_pkg_config_project

pytestmark = pytest.mark.native


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("check", [check_cmake_project, check_pkg_config_project])
def test_a_moved_sdk_serves_a_project(tmp_path, check):
    mstx("install-sdk", "first/sdk", cwd=tmp_path)
    check(MSTX, (tmp_path / "first" / "sdk").rename(tmp_path / "moved here"), tmp_path)


def test_every_header_is_installed_for_all_to_read(tmp_path):
    mstx("install-sdk", tmp_path, umask=0o022)
    assert contents(tmp_path / "include") == contents(INCLUDE)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.rglob("*")} == {0o644, 0o755}


def test_installing_again_leaves_open_libraries_as_they_were(tmp_path):
    mstx("install-sdk", tmp_path)
    installed = contents(tmp_path)
    library = tmp_path / "lib64" / "libms_tools_ext.so"
    library.write_text("an earlier version")
    with library.open() as in_use:
        mstx("install-sdk", tmp_path)
        assert in_use.read() == "an earlier version"
    assert contents(tmp_path) == installed


def test_another_products_library_is_replaced_only_by_force(tmp_path):
    library = tmp_path / "lib64" / "libms_tools_ext.so"
    library.parent.mkdir()
    library.write_text("the vendor's")
    [line] = mstx("install-sdk", tmp_path, status=2).stderr.splitlines()
    assert str(library) in line and "--force" in line
    assert contents(tmp_path) == {"lib64/libms_tools_ext.so": b"the vendor's"}
    mstx("install-sdk", "--force", tmp_path)
    assert library.read_bytes().startswith(b"\x7fELF")


def test_a_prefix_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    [line] = mstx("install-sdk", tmp_path / "file", status=2).stderr.splitlines()
    assert str(tmp_path / "file") in line and "Not a directory" in line


def test_cargo_install_sees_one_binary():
    """`cargo install --git URL` looks in every folder that is not hidden, and refuses to choose."""
    manifests = [path for depth in ("*", "*/*") for path in ROOT.glob(f"[!.]{depth}/Cargo.toml")]
    binaries = set()
    for manifest in manifests:
        argv = ["cargo", "metadata", "--format-version=1", "--no-deps", "--manifest-path", manifest]
        for package in json.loads(subprocess.check_output(argv))["packages"]:
            binaries |= {target["name"] for target in package["targets"] if target["kind"] == ["bin"]}
    assert binaries == {"mstx"}
