"""What can be checked without root. scripts/arm64/check.sh runs the installer itself."""

import re
import shlex
import shutil
import subprocess
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from fightcam.cli.commands import run
from support.command import fightcam


@pytest.fixture(scope="module")
def unit(repository):
    return (repository / "systemd/fightcam.service").read_text()


def test_systemd_finds_no_fault_in_the_unit(unit, tmp_path):
    path = tmp_path / "fightcam.service"
    path.write_text(unit.replace("/opt/fightcam/current/bin/fightcam", shutil.which("true")))
    command = ["systemd-analyze", "verify", "--recursive-errors=no", path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_the_unit_runs_the_camera_and_releases_the_relay_after_it(unit):
    options = {}
    for key, line in re.findall(r"(?m)^(Exec\w+)=(.*)", unit):
        _, name, *arguments = shlex.split(line)
        options[key] = (name, run.command.make_context(name, arguments).params["release_relay"])
    assert options == {"ExecStart": ("run", False), "ExecStopPost": ("run", True)}


def test_the_lock_file_has_every_dependency_at_a_version_that_fits(repository):
    locked = {
        canonicalize_name(one.name): next(iter(one.specifier)).version
        for one in map(Requirement, (repository / "requirements.lock").read_text().splitlines())
    }
    project = tomllib.loads((repository / "pyproject.toml").read_text())
    for needed in map(Requirement, project["project"]["dependencies"] + project["build-system"]["requires"]):
        assert locked[canonicalize_name(needed.name)] in needed.specifier, "run: make lock"


def test_the_changelog_begins_with_the_version_that_the_command_gives(repository):
    newest = re.search(r"(?m)^## (\d.*)", (repository / "CHANGELOG.md").read_text())[1]
    assert fightcam("--version").stdout.split()[-1] == newest


def test_the_shell_scripts_pass_shellcheck(repository):
    scripts = sorted((repository / "scripts").rglob("*.sh"))
    result = subprocess.run(["shellcheck", *scripts], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
