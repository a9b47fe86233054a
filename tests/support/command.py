"""Runs the real command line."""

import json
import subprocess
import sys


def fightcam(*arguments, status=0):
    result = subprocess.run(
        [sys.executable, "-m", "fightcam", *map(str, arguments)], capture_output=True, text=True
    )
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


def json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]
