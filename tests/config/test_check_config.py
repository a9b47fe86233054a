import json
import subprocess
import sys


def check_config(tmp_path, text, *options):
    (tmp_path / "fightcam.yaml").write_text(text)
    command = [sys.executable, "-m", "fightcam", "check-config", "fightcam.yaml", *options]
    return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)


def test_a_valid_file_passes(tmp_path):
    result = check_config(tmp_path, "gpio:\n  pin: 0\n  active_low: true\n")
    assert (result.returncode, result.stdout, result.stderr) == (0, "fightcam.yaml is valid.\n", "")


def test_the_mistakes_are_as_the_reference_page_shows_them(tmp_path):
    result = check_config(tmp_path, "mqtt:\n  host: hub\n  prot: 1\ngpio:\n  pin: GPIO17\n")
    assert result.returncode == 1
    assert result.stderr.splitlines() == [
        "error: fightcam.yaml, line 3: mqtt.prot: unknown key; did you mean port?",
        "fightcam.yaml, line 5: gpio.pin: must be a whole number",
    ]


def test_it_warns_of_a_missing_file_and_of_no_output(tmp_path):
    result = check_config(tmp_path, "detection:\n  model: absent.tflite\n")
    assert result.returncode == 0
    assert "detection.model names a file" in result.stderr
    assert "no alert output" in result.stderr


def test_json_shows_the_settings_without_secrets(tmp_path):
    text = "name: 007\ncamera:\n  source: rtsp://me:hunter2@cam/1\n"
    text += "  main_stream: rtsp://cam/hunter2\nweb:\n  password: hunter2\n"
    result = check_config(tmp_path, text, "--json")
    assert json.loads(result.stdout)["name"] == "007"
    assert "hunter2" not in result.stdout + result.stderr and "web.password is too easy" in result.stderr
