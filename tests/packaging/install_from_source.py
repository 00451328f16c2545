"""Installs the last commit in each way that compiles it, deletes sources and builds, and uses what is left.

It is too slow for the usual run, so its name keeps it out. scripts/test-install runs it.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT
from installed import check_cmake_project, check_pkg_config_project, check_python_environment, recorded_names

PIP_WAYS = ["folder", "git", "wheel"]


class Installer:
    """Installs into `root`, from a clone and with a build folder that `scratch` holds."""

    def __init__(self, root):
        self.root, self.scratch = root, root / "scratch"
        self.source = self.scratch / "source"
        self.url = self.source.as_uri()
        # Cargo's checkouts must go too, but its downloads and settings are the user's.
        cargo_home = self.scratch / "cargo"
        cargo_home.mkdir(parents=True)
        for name in ("registry", "config.toml", ".package-cache", ".package-cache-mutate"):
            if (usual := Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"), name)).exists():
                (cargo_home / name).symlink_to(usual)
        self.env = os.environ | {"CARGO_HOME": cargo_home, "CARGO_TARGET_DIR": self.scratch / "target"}
        self.run("git", "clone", "--quiet", ROOT, self.source)

    def run(self, *argv, cwd=None):
        return subprocess.run(argv, cwd=cwd or self.root, env=self.env, check=True, stdout=sys.stderr)

    def pip(self, environment, *arguments):
        if not (self.root / environment).exists():
            self.run(sys.executable, "-m", "venv", environment)
        self.run(self.root / environment / "bin" / "pip", "--no-cache-dir", *arguments, cwd=self.source)

    def install_crate_user(self):
        project = self.scratch / "user"
        self.run("cargo", "new", "--vcs", "none", project)
        self.run("cargo", "add", "mstx", "--git", self.url, cwd=project)
        (project / "src" / "main.rs").write_text('fn main() { mstx::mark!("rust {}", 1 + 1); }\n')
        self.run("cargo", "install", "--path", project, "--root", "user")
        shutil.copy(project / "Cargo.lock", self.root / "user")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    installer = Installer(tmp_path_factory.mktemp("installed"))
    installer.run("cargo", "install", "--git", installer.url, "--root", "cargo")
    installer.install_crate_user()
    installer.pip("git", "install", f"git+{installer.url}")
    installer.pip("folder", "install", ".")
    installer.pip("wheel", "wheel", ".", "--wheel-dir", "dist")
    installer.pip("wheel", "install", *installer.source.glob("dist/*.whl"))
    shutil.rmtree(installer.scratch)
    return installer.root


@pytest.mark.parametrize("check", [check_cmake_project, check_pkg_config_project])
def test_cargo_install_gives_one_binary_that_serves_a_project(root, tmp_path, check):
    [command] = (root / "cargo" / "bin").iterdir()
    subprocess.run([command, "install-sdk", tmp_path / "sdk"], check=True)
    check(command, tmp_path / "sdk", tmp_path)


@pytest.mark.parametrize("way", PIP_WAYS)
def test_pip_gives_the_module_and_the_command(root, tmp_path, way):
    check_python_environment(root / way, tmp_path)


def test_a_rust_program_needs_nothing_of_the_collector(root, tmp_path):
    lock = (root / "user" / "Cargo.lock").read_text().splitlines()
    packages = {line.split('"')[1] for line in lock if line.startswith("name = ")}
    assert packages == {"user", "mstx", "mstx-macros", "mstx-sys", "libc"}
    command, program = root / "cargo" / "bin" / "mstx", root / "user" / "bin" / "user"
    assert recorded_names(command, tmp_path, program) == ["rust 2"]
