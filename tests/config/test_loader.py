import traceback
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fightcam.config.loader import MAX_BYTES, ConfigError, load_config, parse_config
from fightcam.config.schema import Config

PATH = Path("/etc/fightcam/fightcam.yaml")
CLEAN = """\
name: front-door
mqtt:
  host: broker.local  # the hub
  password: s3cret
gpio:
  pin: 17
"""
seeded = settings(max_examples=200)


def parse(text):
    return parse_config(text, PATH)


def refusal(text):
    with pytest.raises(ConfigError) as caught:
        parse(text)
    return caught.value


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n", "mqtt:\ngpio: ~\ndetection:\n  zones:\n"])
def test_every_key_is_optional(text):
    assert parse(text) == Config()


@pytest.mark.parametrize(
    "typed", ["0123", "1e3", "1.10", "0x1F", "off", "22:30", "2024-01-01", "a#b", "pä ss"]
)
def test_a_password_is_the_text_that_was_typed(typed):
    assert parse(f"web:\n  password: {typed}  # mine\n").web.password.get_secret_value() == typed


@pytest.mark.parametrize("typed", ["007", "off", "no", "1_000", "1e3"])
def test_a_name_is_the_text_that_was_typed(typed):
    assert parse(f"name: {typed}").name == typed


def test_the_key_decides_the_type():
    config = parse(
        "mqtt: {home_assistant: off, tls: Yes}\n"
        "gpio: {pin: 017}\n"
        "detection: {threshold: 1e-3}\n"
        "camera: {rotation: 180}\n"
        "arming:\n  schedule:\n    - start: 22:30\n      end: 4:00\n"
    )
    assert (config.mqtt.home_assistant, config.mqtt.tls) == (False, True)
    assert (config.gpio.pin, config.detection.threshold, config.camera.rotation) == (17, 0.001, 180)
    assert (config.arming.schedule[0].start, config.arming.schedule[0].end) == ("22:30", "04:00")


def test_a_polygon_can_be_shared_through_an_anchor():
    config = parse("detection:\n  ignore: &tv [[[0, 0], [1, 0], [1, 1]]]\nprivacy:\n  masks: *tv\n")
    assert config.privacy.masks == config.detection.ignore == (((0, 0), (1, 0), (1, 1)),)


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\n"), ("utf-8", "\r\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r")]
)
def test_a_file_saved_on_another_system_reads_the_same(tmp_path, encoding, newline):
    path = tmp_path / "fightcam.yaml"
    path.write_text(CLEAN, encoding=encoding, newline=newline)
    assert load_config(path) == parse(CLEAN)
    path.write_text(CLEAN + "  mode: loud\n", encoding=encoding, newline=newline)
    with pytest.raises(ConfigError, match=r"line 7: gpio\.mode"):
        load_config(path)


@pytest.mark.parametrize(("encoding", "line"), [("utf-16", 1), ("cp1252", 7)])
def test_another_encoding_is_named(tmp_path, encoding, line):
    path = tmp_path / "fightcam.yaml"
    path.write_text(CLEAN + "# café\n", encoding=encoding)
    with pytest.raises(ConfigError, match=f"line {line}: is not UTF-8"):
        load_config(path)


def test_relative_paths_start_beside_the_file():
    assert parse("storage: {path: state}").storage.path == Path("/etc/fightcam/state")


def test_every_mistake_is_listed_with_its_key_and_line():
    error = refusal(
        "name: front door\n"
        "mqtt:\n"
        "  prot: 1883\n"
        "  host: a\n"
        "  host: b\n"
        "detection:\n"
        "  threshold: 80\n"
        "  ignore:\n"
        "    - - [0, 0]\n"
        "      - [1, 0]\n"
        "      - [1, 2]\n"
        "pin: 17\n"
    )
    assert [(line, key) for line, key, _ in error.mistakes] == [
        (1, "name"),
        (3, "mqtt.prot"),
        (5, "mqtt.host"),
        (7, "detection.threshold"),
        (11, "detection.ignore[0][2][1]"),
        (12, "pin"),
    ]
    assert str(error).splitlines()[1] == f"{PATH}, line 3: mqtt.prot: unknown key; did you mean port?"


@pytest.mark.parametrize(
    ("text", "line", "key", "words"),
    [
        ("mqtt:\n  host: a\nmqtt:\n  port: 1\n", 3, "mqtt", "already set on line 1"),
        ("mqtt:\nhost: a\n", 2, "host", "belongs under mqtt or web"),
        ("MQTT:\n  host: a\n", 1, "MQTT", "did you mean mqtt"),
        ("mqtt:\n\thost: a\n", 2, "host", "tab"),
        ("mqtt:\n  host: a\n   port: 1\n", 3, "port", "line it up"),
        ("mqtt:\n  host: a\n  port:1\ngpio:\n", 3, "port", "space after"),
        ("mqtt:\n  host:a\n", 1, "mqtt", "space after"),
        ("mqtt: off\n", 1, "mqtt", "must hold keys"),
        ("mqtt:\n  tls:\n", 2, "mqtt.tls", "has no value"),
        ("mqtt:\n  username: me\n    port:1\n", 2, "mqtt.username", "runs on"),
        ("mqtt:\n  username: 'me\n  port: 1\n", 2, "username", "quote is not closed"),
        ("mqtt:\n  username: \u201cme\u201d\n", 2, "mqtt.username", "curly"),
        ("mqtt:\n  username: me\u00a0\n", 2, "mqtt.username", "invisible"),
        ("mqtt:\n\u00a0\u00a0host: a\n", 2, "", "no-break space"),
        ("gpio:\u00a0\n  pin: 1\n", 1, "gpio", "no-break space"),
        ("```yaml\nname: a\n```\n", 1, "", "not part of the YAML"),
        ("gpio:\n  pin: off\n", 2, "gpio.pin", "whole number"),
        ("detection:\n  threshold: 0,8\n", 2, "detection.threshold", "point for decimals"),
        ("detection:\n  threshold: nan\n", 2, "detection.threshold", "must be"),
        ("detection:\n  ignore: [[[0, 0]\ngpio:\n", 2, "ignore", "bracket"),
        ("name: a\n---\nname: b\n", 2, "", "second document"),
        ("name: a\n\0\0\0", 2, "", "control character"),
        ("version: 2\n", 1, "version", "newer fightcam"),
        ("- name\n", 1, "", "must hold keys"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(text, line, key, words):
    [mistake] = refusal(text).mistakes
    assert (mistake.line, mistake.key) == (line, key)
    assert words in mistake.problem


@pytest.mark.parametrize(
    "template",
    [
        *(f"web:\n  password: {mark}SECRET\n" for mark in "#!&*@%`[{'\"|>"),
        "web:\n  password: [SECRET]\n",
        "web:\n  password: {SECRET}\n",
        "web:\n  password: a #SECRET\n",
        "web:\n  password: SECRET: b\n",
        'web:\n  password: "SECRET\\t"\n',
        'web:\n  password: "SECRET\\q"\n',
        "web:\n  password:SECRET\n",
        "web:\n  pasword: SECRET\n",
        "web:\n  password: SECRET\n  password: SECRET\n",
        "web: {password: a,SECRET}\n",
        "mqtt:\n  host: mqtt://me:SECRET@hub\n",
        "camera:\n  source: rtps://me:SECRET@cam\n",
    ],
)
def test_a_mistyped_secret_is_refused_and_never_shown(template):
    error = refusal(template.replace("SECRET", "hunter" + "2"))
    assert "hunter2" not in "".join(traceback.format_exception(error))


def test_input_beyond_the_limits_is_refused(tmp_path):
    assert "larger than the limit" in str(refusal("#" * (MAX_BYTES + 1)))
    assert "nested too deeply" in str(refusal("name: " + "[" * 600))
    assert "nested too deeply" in str(refusal("name: &a [*a]"))
    levels = "".join(f"  - &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
    assert "holds over" in str(refusal(f"name:\n  - &a0 [1]\n{levels}"))
    with pytest.raises(ConfigError, match="larger than the limit"):
        load_config(Path("/dev/zero"))
    with pytest.raises(ConfigError, match=r"absent\.yaml: cannot be read: No such file"):
        load_config(tmp_path / "absent.yaml")


passwords = st.text("ab01 #!&*:,-?|>%@[]{}'\"\\é", min_size=1, max_size=6)


@seeded
@given(passwords)
def test_any_password_survives_single_quotes(password):
    quoted = password.replace("'", "''")
    assert parse(f"web:\n  password: '{quoted}'\n").web.password.get_secret_value() == password


@seeded
@given(passwords.filter(lambda text: " " not in text and text[0] not in "'\""))
def test_a_bare_password_is_kept_whole_or_refused(password):
    try:
        kept = parse(f"web:\n  password: {password}\n").web.password
    except ConfigError:
        return
    assert kept is not None
    assert kept.get_secret_value() == password


@seeded
@given(st.integers(0, len(CLEAN)), st.integers(0, 8), st.text("\n\t :-#&*!|>%?'\"\\[]{},aU1\x85", max_size=5))
def test_any_slip_gives_a_config_or_one_line_for_each_mistake(place, removed, added):
    try:
        assert isinstance(parse(CLEAN[:place] + added + CLEAN[place + removed :]), Config)
    except ConfigError as error:
        assert len(str(error).splitlines()) == len(error.mistakes) > 0
